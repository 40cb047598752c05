// Max pooling over channels-last images. Average pooling is a convolution, or a resampling.
#pragma once

#include "../simd/lanes.h"
#include "correlation.h"

namespace rushlight::RUSHLIGHT_ISA {

using Pooling = rushlight::Pooling<Real>;

// A pixel of the input: where it lies in memory, and its flat position in the image.
struct PoolTap {
  Index offset;
  Integer position;
};

// One line of the output, and the lines of the input that its windows meet.
class PoolLine {
 public:
  PoolLine(const Pooling& pool, Index line)
      : pool_(pool),
        image_(line / pool.output.size[1] / pool.output.size[0]),
        z_(line / pool.output.size[1] % pool.output.size[0]),
        y_(line % pool.output.size[1]),
        zs_(met(0, z_)),
        ys_(met(1, y_)) {}

  Index output_offset(Index x) const { return pixel_offset(pool_.output, image_, z_, y_, x); }

  // Calls visit(first pixel) for each line of the input, in the order that decides ties.
  template <class Visit>
  ALWAYS_INLINE void for_each_input(const Visit& visit) const {
    const Images& input = pool_.input;
    for (Index i = 0, z = zs_.first; i < zs_.count; ++i, z += pool_.window.axis[0].dilation) {
      for (Index j = 0, y = ys_.first; j < ys_.count; ++j, y += pool_.window.axis[1].dilation) {
        visit(PoolTap{pixel_offset(input, image_, z, y, 0),
                      static_cast<Integer>((z * input.size[1] + y) * input.size[2])});
      }
    }
  }

  // Along an axis, the first input in an output's window, and how many there are.
  Range met(int a, Index out) const {
    const WindowAxis& axis = pool_.window.axis[a];
    const Index origin = out * axis.stride - axis.padding;
    const Range taps = inside(origin, axis.dilation, axis.kernel, pool_.input.size[a]);
    return {origin + taps.first * axis.dilation, taps.count};
  }

 private:
  const Pooling& pool_;
  const Index image_, z_, y_;
  const Range zs_, ys_;
};

// Calls visit(offset of the output pixel, tap count) for each window of one output line, with its
// taps in `taps`. They leave out the padding.
template <class Visit>
ALWAYS_INLINE void for_each_pool_window(const Pooling& pool, Index line, PoolTap* taps,
                                        const Visit& visit) {
  const Images &input = pool.input, &output = pool.output;
  const WindowAxis& wide = pool.window.axis[2];
  const PoolLine lines(pool, line);
  const Index reach = (wide.kernel - 1) * wide.dilation;

  Index count = 0;
  bool previous_was_whole = false;
  for (Index out_x = 0; out_x < output.size[2]; ++out_x) {
    const Index left = out_x * wide.stride - wide.padding;
    const bool is_whole = left >= 0 && left + reach < input.size[2];
    if (is_whole && previous_was_whole) {
      for (Index t = 0; t < count; ++t) {
        taps[t].offset += wide.stride * input.step[2];
        taps[t].position += static_cast<Integer>(wide.stride);
      }
    } else {
      const Range xs = lines.met(2, out_x);
      count = 0;
      lines.for_each_input([&](PoolTap start) INLINE_LAMBDA {
        for (Index k = 0, x = xs.first; k < xs.count; ++k, x += wide.dilation)
          taps[count++] = {start.offset + x * input.step[2],
                           static_cast<Integer>(start.position + x)};
      });
    }
    previous_was_whole = is_whole;
    visit(lines.output_offset(out_x), count);
  }
}

// In each lane, the maximum so far. Of equal values the first wins, and a NaN beats every number.
template <bool HasIndices>
struct RunningMax {
  ALWAYS_INLINE void take(Vector value, Integers position) {
    if constexpr (HasIndices) {
      // Two selections, because GCC turns a union of AVX-512 masks into slow code.
      argmax = value > best ? position : argmax;
      argmax = value != value ? position : argmax;
      best = value > best ? value : best;
      best = value != value ? value : best;
    } else {
      // No comparison waits for the one before.
      best = at_least(best, value);
      last_nan = value != value ? value : last_nan;
    }
  }

  // Lanes at a negative position are in the padding.
  ALWAYS_INLINE void take_inside(Vector value, Integers position) {
    if constexpr (HasIndices) argmax = argmax < 0 ? position : argmax;
    take(position < 0 ? broadcast(-__builtin_inff()) : value, position);
  }

  ALWAYS_INLINE void store_at(const Pooling& pool, Index offset, Index lanes) const {
    store(pool.output.data + offset, last_nan != last_nan ? last_nan : best, lanes);
    if constexpr (HasIndices) {
      const Integers indices = argmax < 0 ? Integers{} : argmax;
      store(static_cast<Real*>(pool.indices) + offset, from_bits(indices), lanes);
    }
  }

  Integers argmax = Integers{} - 1;
  Vector best = broadcast(-__builtin_inff()), last_nan{};
};

// A vector holds channels.
template <bool HasIndices>
void pool_channels(const Pooling& shared, Range lines) {
  const Pooling pool = shared;  // a local copy, whose members can stay in registers
  Scratch<PoolTap> scratch(kernel_taps(pool.window));
  PoolTap* const taps = scratch;
  for (Index line = lines.first; line < lines.end(); ++line) {
    for_each_pool_window(pool, line, taps, [&](Index pixel, Index tap_count) INLINE_LAMBDA {
      for_each_vector(pool.output.channels, [&](Index channel, Index lanes) INLINE_LAMBDA {
        RunningMax<HasIndices> running{Integers{} + (tap_count > 0 ? taps[0].position : 0)};
        for (Index t = 0; t < tap_count; ++t) {
          running.take(load(pool.input.data + taps[t].offset + channel, lanes),
                       Integers{} + taps[t].position);
        }
        running.store_at(pool, pixel + channel, lanes);
      });
    });
  }
}

// For one channel: a vector holds adjacent outputs.
template <bool HasIndices>
void pool_outputs(const Pooling& pool, const PoolLine& line, Range outputs) {
  const WindowAxis wide = pool.window.axis[2];
  const auto width = static_cast<Integer>(pool.input.size[2]);
  for (Index first = outputs.first; first < outputs.end(); first += kLanes) {
    const auto lanes = static_cast<Integer>(min(kLanes, outputs.end() - first));
    const Integers apart =
        (lane_numbers() < lanes ? lane_numbers() : Integers{}) * static_cast<Integer>(wide.stride);
    RunningMax<HasIndices> running;
    line.for_each_input([&](PoolTap start) INLINE_LAMBDA {
      const Real* const row = pool.input.data + start.offset;
      Index left = first * wide.stride - wide.padding;
      for (Index k = 0; k < wide.kernel; ++k, left += wide.dilation) {
        Integers xs = apart + static_cast<Integer>(left);
        if (wide.stride == 1 && left >= 0 && left + lanes <= width) {
          running.take_inside(load(row + left, lanes), xs + start.position);
        } else {
          xs = xs < width ? xs : Integers{} - 1;
          running.take_inside(load_at(row, xs), xs < 0 ? xs : xs + start.position);
        }
      }
    });
    running.store_at(pool, line.output_offset(first), lanes);
  }
}

// For one channel and wide windows without gaps: a vector holds adjacent taps.
inline void pool_taps(const Pooling& pool, const PoolLine& line, Range outputs) {
  for (Index x = outputs.first; x < outputs.end(); ++x) {
    const Range xs = line.met(2, x);
    RunningMax<true> running;
    line.for_each_input([&](PoolTap start) INLINE_LAMBDA {
      for_each_vector(xs.count, [&](Index k, Index lanes) INLINE_LAMBDA {
        const Integers positions =
            lane_numbers() + static_cast<Integer>(start.position + xs.first + k);
        running.take_inside(
            load(pool.input.data + start.offset + xs.first + k, lanes),
            lane_numbers() < static_cast<Integer>(lanes) ? positions : Integers{} - 1);
      });
    });
    int won = 0;
    for (int lane = 1; lane < min(kLanes, xs.count); ++lane) {
      const Real value = running.best[lane], best = running.best[won];
      const bool is_earlier = running.argmax[lane] < running.argmax[won];
      if (value != value ? best == best || !is_earlier
                         : value > best || (value == best && is_earlier))
        won = lane;
    }
    pool.output.data[line.output_offset(x)] = running.best[won];
    if (pool.indices != nullptr)
      static_cast<Integer*>(pool.indices)[line.output_offset(x)] = max(running.argmax[won], 0);
  }
}

// From so many taps on, in lines of so many, joining the lanes costs less than gathering them.
constexpr Index kLeastJoinedTaps = 64, kLeastJoinedLine = 8;

inline void max_pool(const Pooling& pool) {
  const Images& output = pool.output;
  const WindowAxis& wide = pool.window.axis[2];
  const Index taps = kernel_taps(pool.window), width = output.size[2];
  const Index lines = output.batch * output.size[0] * output.size[1];
  const bool has_indices = pool.indices != nullptr;
  // The lanes' positions, padding included, must fit their type.
  const Index extent = pool.input.size[0] * pool.input.size[1] * pool.input.size[2] +
                       2 * wide.padding + wide.stride + kLanes;
  if (output.channels > 1 || extent > INT32_MAX) {
    return parallel_ranges(lines, width * max(output.channels, kLanes) * taps, [&](Range range) {
      has_indices ? pool_channels<true>(pool, range) : pool_channels<false>(pool, range);
    });
  }
  const bool joins = taps >= kLeastJoinedTaps && wide.kernel >= kLeastJoinedLine &&
                     wide.dilation == 1 && (wide.stride > 1 || 2 * width < kLanes);
  const auto kernel = joins ? pool_taps : has_indices ? pool_outputs<true> : pool_outputs<false>;
  const Blocks pieces(width, divide_up(kTaskElements, taps), kLanes);
  parallel_ranges(lines * pieces.count, pieces.size * taps, [&](Range range) {
    for (Index task = range.first; task < range.end(); ++task)
      kernel(pool, PoolLine(pool, task / pieces.count), pieces[task % pieces.count]);
  });
}

// Writes `input` from the gradient in `output`. Windows may overlap, so a task owns whole images.
inline void max_pool_gradient(const Pooling& pool) {
  const Images &input = pool.input, &output = pool.output;
  const Index lines = output.size[0] * output.size[1];
  const Index pixels = input.size[0] * input.size[1] * input.size[2];
  const Blocks channel_blocks(input.channels, input.batch >= 4 ? input.channels : 16, 16);
  const Index line_pixels = input.size[1] * input.size[2];

  parallel_ranges(
      input.batch * channel_blocks.count, pixels * channel_blocks.size, [&](Range range) {
        Scratch<PoolTap> scratch(kernel_taps(pool.window));
        PoolTap* const taps = scratch;
        for (Index task = range.first; task < range.end(); ++task) {
          const Index image = task / channel_blocks.count;
          const Range channels = channel_blocks[task % channel_blocks.count];
          Real* const sums = input.data + channels.first;
          const Real* const gradients = output.data + channels.first;
          const Real* const indices = static_cast<const Real*>(pool.indices) + channels.first;

          // Pixels are cleared just ahead of the windows, so that they are in cache when summed
          // into.
          Index cleared = 0;
          const auto clear_until = [&](Index end) {
            const Index run = channel_blocks.count == 1 ? max(min(end, pixels) - cleared, 1) : 1;
            for (; cleared < min(end, pixels); cleared += run) {
              zero_run(sums + image * input.batch_step + cleared * input.channels,
                       run * channels.count);
            }
          };
          const auto last_read = [&](int a, Index out) {
            const WindowAxis& w = pool.window.axis[a];
            return min(out * w.stride - w.padding + (w.kernel - 1) * w.dilation, input.size[a] - 1);
          };
          for (Index line = 0; line < lines; ++line) {
            clear_until(last_read(0, line / output.size[1]) * line_pixels +
                        (last_read(1, line % output.size[1]) + 1) * input.size[2]);
            for_each_pool_window(
                pool, image * lines + line, taps, [&](Index pixel, Index tap_count) INLINE_LAMBDA {
                  for_each_vector(channels.count, [=](Index channel, Index count) INLINE_LAMBDA {
                    const Vector gradient = load(gradients + pixel + channel, count);
                    const Integers argmax = bits(load(indices + pixel + channel, count));
                    for (Index t = 0; t < tap_count; ++t) {
                      Real* sum = sums + taps[t].offset + channel;
                      store(sum,
                            load(sum, count) + (argmax == taps[t].position ? gradient : Vector{}),
                            count);
                    }
                  });
                });
          }
          clear_until(pixels);
        }
      });
}

}  // namespace rushlight::RUSHLIGHT_ISA
