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
    below = source + high.taps * high.dilation * c.source.step[1];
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

  bool has_tap_row(Index z, Index y) const {
    return taps[0].first <= z && z < taps[0].end() && taps[1].first <= y && y < taps[1].end();
  }

  Real* results;
  Index source, below;  // `below` starts the rows that only the next line reads
  Range taps[2];
};

class DepthwiseCorrelation {
 public:
  explicit DepthwiseCorrelation(const Correlation& correlation)
      : c_(correlation), pitch_(round_up(c_.groups, kLanes)) {}

  void run() const {
    Scratch<Real> weights(c_.taps * pitch_);
    pack_block(weights, pitch_, c_.weight, c_.taps, 1, c_.groups, c_.taps);
    const Passes passes(c_);

    // A task takes the same share of every pass, so it reads its part of the source once.
    const Index shares = c_.source.batch * passes[0].axis[0].results * passes[0].axis[1].results;
    const Index elements = c_.target.size[2] * pitch_ * max(1, c_.taps / 4);
    parallel_ranges(shares, elements, [&](Range range) {
      Scratch<Chunk> chunks(c_.taps);
      for (Index p = 0; p < passes.count; ++p) {
        const Pass& pass = passes[p];
        const Index lines = c_.source.batch * pass.axis[0].results * pass.axis[1].results;
        for (Index line = range.first * lines / shares; line < range.end() * lines / shares;
             ++line) {
          run_line(pass, Line(c_, pass, line), weights, chunks);
        }
      }
    });
  }

 private:
  // Results computed side by side, to hide the latency of the additions.
  static constexpr int kRun = 8;

  // Adjacent taps of one row of the kernel. Each pixel is loaded once for all of them.
  struct Chunk {
    Index line, origin;  // the first result's first tap reads pixel `origin` of that source line
    const Real* weights;
  };

  void run_line(const Pass& pass, const Line& line, const Real* weights, Chunk* chunks) const {
    const PassAxis& wide = pass.axis[2];
    Index length = 1, count = 0;
    for (Index taps = 2; taps <= 7 && wide.stride <= 2 && wide.dilation == 1;
         taps = taps + 1 + taps % 2) {
      if (wide.taps % taps == 0) length = taps;
    }
    line.for_each_tap_row(c_, pass, [&](Index z, Index y, Index row) {
      for (Index x = 0; x < wide.taps; x += length) {
        chunks[count++] = {row, wide.origin + x * wide.dilation,
                           weights + c_.kernel_index(pass, z, y, x) * pitch_};
      }
    });
    if (length == 1) return run_results<1, 0, kRun>(wide, line, 0, chunks, count);
    if (length == 2) return run_at_stride<2>(wide, line, chunks, count);
    if (length == 3) return run_at_stride<3>(wide, line, chunks, count);
    if (length == 5) return run_at_stride<5>(wide, line, chunks, count);
    run_at_stride<7>(wide, line, chunks, count);
  }

  template <int Taps>
  void run_at_stride(const PassAxis& wide, const Line& line, const Chunk* chunks,
                     Index count) const {
    if (wide.stride == 1) return run_results<Taps, 1, kRun>(wide, line, 0, chunks, count);
    run_results<Taps, 2, kRun>(wide, line, 0, chunks, count);
  }

  // Covers the line from result `x` on with runs of `Run`, and what is left with shorter ones.
  // A `Stride` of 0 stands for any, with chunks of one tap.
  template <int Taps, int Stride, int Run>
  void run_results(const PassAxis& wide, const Line& line, Index x, const Chunk* chunks,
                   Index count) const {
    const Index reach = (Run - 1) * wide.stride + (wide.taps - 1) * wide.dilation;
    for (; x + Run <= wide.results; x += Run) {
      const Index left = wide.origin + x * wide.stride;
      if (Run == kRun && left >= 0 && left + reach < c_.source.size[2]) {
        run<Taps, Stride, Run, false>(wide, line, x, chunks, count);
      } else {
        run<Taps, Stride, Run, true>(wide, line, x, chunks, count);
      }
    }
    if constexpr (Run > 1) run_results<Taps, Stride, Run / 2>(wide, line, x, chunks, count);
  }

  template <int Taps, int Stride, int Run, bool AtEdge>
  ALWAYS_INLINE void run(const PassAxis& wide, const Line& line, Index x, const Chunk* chunks,
                         Index count) const {
    // Successive results are `kApart` loads apart, and successive loads are `spacing` pixels apart.
    constexpr int kApart = Stride > 0 ? Stride : 1;
    const Index stride = wide.stride, spacing = Stride > 0 ? 1 : stride,
                pixel_step = c_.source.step[2];
    const Index result_step = wide.result_step * c_.target.step[2],
                weight_step = wide.tap_step * pitch_;
    const std::size_t width = c_.source.size[2];
    const Real *source = c_.source.data, *bias = c_.bias;
    Real* results = line.results + x * result_step;
    const Real* upcoming = source + (line.below + x * Stride * Stride * pixel_step);
    for_each_vector(c_.groups, [=](Index channel, Index lanes) INLINE_LAMBDA {
      // These loads hop between pixels, which the CPU does not foresee (the layer sweep).
      constexpr Index kNewPixels = Run * Stride * Stride;
      prefetch_run(upcoming + channel * kNewPixels, kNewPixels * kLanes);
      prefetch_run(results + 2 * Run * result_step + channel * Run, Run * kLanes);
      Vector sums[Run], weights[Taps];
      UNROLL for (int r = 0; r < Run; ++r)
        sums[r] = bias ? load(bias + channel, lanes) : Vector{};
      for (const Chunk* chunk = chunks; chunk < chunks + count; ++chunk) {
        UNROLL for (int t = 0; t < Taps; ++t)
          weights[t] = load(chunk->weights + t * weight_step + channel);
        Index position = chunk->origin + x * stride,
              offset = chunk->line + position * pixel_step + channel;
        UNROLL for (int i = 0; i < (Run - 1) * kApart + Taps;
                        ++i, position += spacing, offset += spacing * pixel_step) {
          if (AtEdge && static_cast<std::size_t>(position) >= width) continue;
          Vector pixel = load(source + offset, lanes);
          if (Taps > 1) keep_in_register(pixel);
          UNROLL for (int t = 0; t < Taps; ++t) {
            const int r = (i - t) / kApart;
            if (i >= t && (i - t) % kApart == 0 && r < Run)
              sums[r] = multiply_add(weights[t], pixel, sums[r]);
          }
        }
      }
      UNROLL for (int r = 0; r < Run; ++r)
        store(results + r * result_step + channel, sums[r], lanes);
    });
  }

  const Correlation& c_;
  const Index pitch_;
};

}  // namespace rushlight::RUSHLIGHT_ISA
