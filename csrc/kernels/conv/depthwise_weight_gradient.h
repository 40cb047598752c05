// The weight gradient of a depthwise convolution. The sums have a row of channels for each tap.
#pragma once

#include "depthwise.h"

namespace rushlight::RUSHLIGHT_ISA {

// Adds to `sums` the products of `count` gradients with the source pixels that one tap gave them.
inline void add_tap_products(Real* sums, const Real* pixels, Index pixel_step,
                             const Real* gradients, Index gradient_step, Index count,
                             Index channels) {
  constexpr int kChains = 4;
  for_each_vector(channels, [=](Index channel, Index lanes) INLINE_LAMBDA {
    Vector chains[kChains] = {};
    const auto add = [&](int chain, Index i) INLINE_LAMBDA {
      chains[chain] =
          multiply_add(load(pixels + i * pixel_step + channel, lanes),
                       load(gradients + i * gradient_step + channel, lanes), chains[chain]);
    };
    Index i = 0;
    for (; i + kChains <= count; i += kChains) {
      UNROLL for (int chain = 0; chain < kChains; ++chain)
        add(chain, i + chain);
    }
    for (; i < count; ++i) add(0, i);
    store(sums + channel,
          load(sums + channel) + ((chains[0] + chains[1]) + (chains[2] + chains[3])));
  });
}

// The same for adjacent taps at stride 1, which share their loads. `origin` is the pixel that the
// first tap gave the first gradient, in a line of `width`.
template <int Taps, int Run = 8>
ALWAYS_INLINE void add_run_products(Vector (&sums)[Taps], const Real* line, Index origin,
                                    std::size_t width, Index pixel_step, const Real* gradients,
                                    Index gradient_step, Index count, Index lanes) {
  for (; count >= Run; count -= Run, origin += Run, gradients += Run * gradient_step) {
    Vector run[Run];
    UNROLL for (int r = 0; r < Run; ++r)
      run[r] = load(gradients + r * gradient_step, lanes);
    UNROLL for (int i = 0; i < Run - 1 + Taps; ++i) {
      if (static_cast<std::size_t>(origin + i) >= width) continue;
      Vector pixel = load(line + (origin + i) * pixel_step, lanes);
      keep_in_register(pixel);
      UNROLL for (int t = 0; t < Taps; ++t) {
        if (i >= t && i - t < Run) sums[t] = multiply_add(pixel, run[i - t], sums[t]);
      }
    }
  }
  if constexpr (Run > 1) {
    add_run_products<Taps, Run / 2>(sums, line, origin, width, pixel_step, gradients, gradient_step,
                                    count, lanes);
  }
}

// Adds the products of some lines and channels. The sums of a row of taps stay in registers through
// a band of lines, which stays in the L1 cache for all the rows (convnext).
template <int Taps>
void add_by_tap_rows(const Correlation& c, const Pass& pass, Range some_lines, Range channels,
                     Real* totals, Index pitch) {
  const PassAxis &deep = pass.axis[0], &high = pass.axis[1], &wide = pass.axis[2];
  const Blocks bands(some_lines.count, max(2, 192 / wide.results));
  const Scratch<Line> lines(bands.size);
  for (Index band = 0; band < bands.count; ++band) {
    Line* const end = lines + bands[band].count;
    for (Line* line = lines; line < end; ++line)
      *line = Line(c, pass, some_lines.first + bands[band].first + (line - lines));
    for_each_vector(channels.count, [&](Index i, Index lanes) INLINE_LAMBDA {
      const Index channel = channels.first + i;
      Real* total = totals + channel;
      for (Index z = 0; z < deep.taps; ++z) {
        for (Index y = 0; y < high.taps; ++y) {
          const Index row = pixel_offset(c.source, 0, z * deep.dilation, y * high.dilation, 0);
          Vector sums[Taps] = {};
          for (const Line* line = lines; line < end; ++line) {
            if (!line->has_tap_row(z, y)) continue;
            add_run_products(sums, c.source.data + (line->source + row + channel), wide.origin,
                             c.source.size[2], c.source.step[2], line->results + channel,
                             c.target.step[2], wide.results, lanes);
          }
          UNROLL for (int t = 0; t < Taps; ++t, total += pitch)
            store(total, load(total) + sums[t]);
        }
      }
    });
  }
}

// The same for any geometry and all the channels, one tap at a time.
inline void add_by_taps(const Correlation& c, const Pass& pass, Range lines, Real* sums,
                        Index pitch) {
  const PassAxis& wide = pass.axis[2];
  // A chunk of a line whose pixels and gradients stay in the L1 cache for all the taps.
  const Blocks chunks(wide.results, max(8, 2048 / pitch));
  for (Index index = lines.first; index < lines.end(); ++index) {
    const Line line(c, pass, index);
    for (Index s = 0; s < chunks.count; ++s) {
      // Each tap sends for a share of what comes next (mobile). No result reads more pixels than
      // it has taps, however far it strides.
      const Index new_elements = min(wide.stride * pass.axis[1].stride, c.taps) * c.source.step[2];
      const Real* pixels = c.source.data + (line.below + chunks[s].first * new_elements);
      const Real* gradients = line.results + chunks[s].end() * c.target.step[2];
      const Index pixel_share = divide_up(chunks[s].count * new_elements, c.taps),
                  gradient_share = divide_up(chunks[s].count * c.target.step[2], c.taps);
      line.for_each_tap_row(c, pass, [&](Index z, Index y, Index row) {
        for (Index x = 0; x < wide.taps; ++x) {
          prefetch_run(pixels, pixel_share);
          prefetch_run(gradients, gradient_share);
          pixels += pixel_share;
          gradients += gradient_share;
          const Index origin = wide.origin + chunks[s].first * wide.stride + x * wide.dilation;
          const Range real = inside(origin, wide.stride, chunks[s].count, c.source.size[2]);
          if (real.count == 0) continue;
          add_tap_products(
              sums + c.kernel_index(pass, z, y, x) * pitch,
              c.source.data + (row + (origin + real.first * wide.stride) * c.source.step[2]),
              wide.stride * c.source.step[2],
              line.results + (chunks[s].first + real.first) * c.target.step[2], c.target.step[2],
              real.count, c.groups);
        }
      });
    }
  }
}

inline void depthwise_weight_gradient(const Correlation& c) {
  // Each part of the lines has its own copy of the sums, which takes so many results to repay.
  constexpr Index kLeastPartResults = 256;
  const Pass pass = c.pass(0);
  const PassAxis& wide = pass.axis[2];
  const Index pitch = round_up(c.groups, kLanes), size = c.taps * pitch;
  const Index lines = c.source.batch * pass.axis[0].results * pass.axis[1].results;
  // Fewer taps are bound by memory (mobile).
  const bool by_rows = wide.stride == 1 && wide.dilation == 1 && (wide.taps == 5 || wide.taps == 7);
  const Index wanted = tasks_worth(4.0 * lines * wide.results * size);
  const Index repaid = 2 * divide_up(lines * wide.results, 2 * kLeastPartResults);
  const Blocks parts(lines, divide_up(lines, by_rows ? min(wanted, repaid) : wanted));
  const Blocks channels(c.groups, by_rows ? c.groups * parts.count / wanted : c.groups,
                        kLineElements);

  Scratch<Real> partials(parts.count * size), totals(size);
  parallel_for(parts.count * channels.count, [&](Index task) {
    const Range some_lines = parts[task / channels.count], some = channels[task % channels.count];
    Real* const sums = partials + task / channels.count * size;
    for (Index tap = 0; tap < c.taps; ++tap)
      zero_run(sums + tap * pitch + some.first, round_up(some.count, kLanes));
    if (!by_rows) return add_by_taps(c, pass, some_lines, sums, pitch);
    (wide.taps == 5 ? add_by_tap_rows<5> : add_by_tap_rows<7>)(c, pass, some_lines, some, sums,
                                                               pitch);
  });
  join_partial_sums(partials, parts.count, size, totals);
  transpose_block<false>(c.weight, c.taps, totals, pitch, c.taps, c.groups);
}

}  // namespace rushlight::RUSHLIGHT_ISA
