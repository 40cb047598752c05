// Depthwise convolution: each channel has its own kernel, so a vector holds adjacent channels.
// It is bound by memory, and reads the source in place instead of through a patch.
#pragma once

#include "correlation.h"

namespace rushlight::RUSHLIGHT_ISA {

// One line of results along the last axis, and the lines of the source that it reads.
struct Line {
  Line(const Correlation& c, const Pass& pass, Index index) {
    const PassAxis &deep = pass.axis[0], &high = pass.axis[1];
    const Index y = index % high.results, z = index / high.results % deep.results;
    const Index image = index / high.results / deep.results;
    const Index front = deep.origin + z * deep.stride, top = high.origin + y * high.stride;
    results = c.result(pass, image, z, y, 0);
    source = pixel_offset(c.source, image, front, top, 0);
    taps[0] = inside(front, deep.dilation, deep.taps, c.source.size[0]);
    taps[1] = inside(top, high.dilation, high.taps, c.source.size[1]);
  }

  // Calls visit(z, y, offset of the source line) for each row of taps that is not in the padding.
  template <class Visit>
  void for_each_tap_row(const Correlation& c, const Pass& pass, const Visit& visit) const {
    for (Index z = taps[0].first; z < taps[0].end(); ++z)
      for (Index y = taps[1].first; y < taps[1].end(); ++y)
        visit(z, y,
              source + pixel_offset(c.source, 0, z * pass.axis[0].dilation,
                                    y * pass.axis[1].dilation, 0));
  }

  float* results;
  Index source;
  Range taps[2];
};

class DepthwiseCorrelation {
 public:
  explicit DepthwiseCorrelation(const Correlation& correlation)
      : c_(correlation), pitch_(round_up(c_.groups, kLanes)) {}

  void run() const {
    Scratch<float> weights(c_.taps * pitch_);
    pack_block(weights, pitch_, c_.weight, c_.taps, 1, c_.groups, c_.taps);
    Scratch<Pass> passes(c_.passes());
    for (Index p = 0; p < c_.passes(); ++p) passes[p] = c_.pass(p);

    // A task takes the same share of every pass, so it reads its part of the source once.
    const Index shares = c_.source.batch * passes[0].axis[0].results * passes[0].axis[1].results;
    const Index elements = c_.target.size[2] * pitch_ * max(1, c_.taps / 4);
    parallel_ranges(shares, elements, [&](Range range) {
      Scratch<Tap> taps(c_.taps);
      for (Index p = 0; p < c_.passes(); ++p) {
        const Pass& pass = passes[p];
        const Index lines = c_.source.batch * pass.axis[0].results * pass.axis[1].results;
        for (Index line = range.first * lines / shares; line < range.end() * lines / shares;
             ++line) {
          run_line(pass, Line(c_, pass, line), weights, taps);
        }
      }
    });
  }

 private:
  // Results computed side by side, to hide the latency of the additions.
  static constexpr int kRun = 8;

  struct Tap {
    Index source;  // offset of what the first result of the line reads
    const float* weights;
  };

  void run_line(const Pass& pass, const Line& line, const float* weights, Tap* taps) const {
    const PassAxis& wide = pass.axis[2];
    const Index width = c_.source.size[2], reach = (wide.taps - 1) * wide.dilation;
    const auto list_taps = [&](Range across) {
      Index count = 0;
      line.for_each_tap_row(c_, pass, [&](Index z, Index y, Index row) {
        for (Index x = across.first; x < across.end(); ++x) {
          taps[count++] = {row + (wide.origin + x * wide.dilation) * c_.source.step[2],
                           weights + c_.kernel_index(pass, z, y, x) * pitch_};
        }
      });
      return count;
    };
    const auto run_edge = [&](Index first, Index end) {
      for (Index x = first; x < end; ++x) {
        const Range across = inside(wide.origin + x * wide.stride, wide.dilation, wide.taps, width);
        run_results<1>(wide, line, {x, 1}, taps, list_taps(across));
      }
    };
    const Range whole = inside(wide.origin, wide.stride, wide.results, width - reach);
    run_edge(0, whole.first);
    run_results<kRun>(wide, line, whole, taps, list_taps({0, wide.taps}));
    run_edge(whole.end(), wide.results);
  }

  template <int Run>
  void run_results(const PassAxis& wide, const Line& line, Range range, const Tap* taps,
                   Index tap_count) const {
    const Index source_step = wide.stride * c_.source.step[2];
    const Index result_step = wide.result_step * c_.target.step[2];
    const float *source = c_.source.data, *bias = c_.bias;
    Index x = range.first;
    for (; x + Run <= range.end(); x += Run) {
      float* results = line.results + x * result_step;
      for_each_vector(c_.groups, [=](Index channel, Index count) INLINE_LAMBDA {
        Vector sums[Run];
        UNROLL for (int r = 0; r < Run; ++r)
          sums[r] = bias ? load(bias + channel, count) : Vector{};
        for (Index t = 0; t < tap_count; ++t) {
          const Vector weight = load(taps[t].weights + channel);
          const float* pixel = source + (taps[t].source + x * source_step + channel);
          UNROLL for (int r = 0; r < Run; ++r) {
            sums[r] = multiply_add(weight, load(pixel + r * source_step, count), sums[r]);
          }
        }
        UNROLL for (int r = 0; r < Run; ++r)
          store(results + r * result_step + channel, sums[r], count);
      });
    }
    if constexpr (Run > 1) run_results<Run / 2>(wide, line, {x, range.end() - x}, taps, tap_count);
  }

  const Correlation& c_;
  const Index pitch_;
};

// Adds to `sums` the products of `count` gradients with the source pixels that one tap gave them.
inline void add_tap_products(float* sums, const float* pixels, Index pixel_step,
                             const float* gradients, Index gradient_step, Index count,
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

inline void depthwise_weight_gradient(const Correlation& c) {
  const Pass pass = c.pass(0);
  const PassAxis& wide = pass.axis[2];
  const Index pitch = round_up(c.groups, kLanes), size = c.taps * pitch;
  const Index lines = c.source.batch * pass.axis[0].results * pass.axis[1].results;
  const Blocks parts(lines, divide_up(lines, tasks_worth(4.0 * lines * wide.results * size)));
  // A stretch of a line whose pixels and gradients stay in the L1 cache for all the taps.
  const Blocks stretches(wide.results, max(8, 2048 / pitch));

  Scratch<float> partials(parts.count * size), totals(size);
  parallel_for(parts.count, [&](Index part) {
    float* sums = partials + part * size;
    zero_run(sums, size);
    for (Index index = parts[part].first; index < parts[part].end(); ++index) {
      const Line line(c, pass, index);
      for (Index s = 0; s < stretches.count; ++s) {
        line.for_each_tap_row(c, pass, [&](Index z, Index y, Index row) {
          for (Index x = 0; x < wide.taps; ++x) {
            const Index origin = wide.origin + stretches[s].first * wide.stride + x * wide.dilation;
            const Range real = inside(origin, wide.stride, stretches[s].count, c.source.size[2]);
            if (real.count == 0) continue;
            add_tap_products(
                sums + c.kernel_index(pass, z, y, x) * pitch,
                c.source.data + (row + (origin + real.first * wide.stride) * c.source.step[2]),
                wide.stride * c.source.step[2],
                line.results + (stretches[s].first + real.first) * c.target.step[2],
                c.target.step[2], real.count, c.groups);
          }
        });
      }
    }
  });
  join_partial_sums(partials, parts.count, size, totals);
  transpose_block<false>(c.weight, c.taps, totals, pitch, c.taps, c.groups);
}

}  // namespace rushlight::RUSHLIGHT_ISA
