// Max pooling over channels-last images. Average pooling is a convolution, or a resampling.
#pragma once

#include "correlation.h"

namespace rushlight::RUSHLIGHT_ISA {

using Pooling = rushlight::Pooling<Real>;

// A pixel of the input: where it lies in memory, and its flat position in the image.
struct PoolTap {
  Index offset;
  Integer position;
};

// Calls visit(offset of the output pixel, taps, tap count) for each window of one output line.
// The taps leave out the padding, and come in the order that decides ties.
template <class Visit>
ALWAYS_INLINE void for_each_pool_window(const Pooling& pool, Index line, PoolTap* taps,
                                        const Visit& visit) {
  const Images &input = pool.input, &output = pool.output;
  const WindowAxis &deep = pool.window.axis[0], &high = pool.window.axis[1];
  const WindowAxis& wide = pool.window.axis[2];
  const Index out_y = line % output.size[1], out_z = line / output.size[1] % output.size[0];
  const Index image = line / output.size[1] / output.size[0];
  const Index front = out_z * deep.stride - deep.padding, top = out_y * high.stride - high.padding;
  const Range zs = inside(front, deep.dilation, deep.kernel, input.size[0]);
  const Range ys = inside(top, high.dilation, high.kernel, input.size[1]);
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
      const Range xs = inside(left, wide.dilation, wide.kernel, input.size[2]);
      count = 0;
      for (Index i = zs.first; i < zs.end(); ++i)
        for (Index j = ys.first; j < ys.end(); ++j)
          for (Index k = xs.first; k < xs.end(); ++k) {
            const Index z = front + i * deep.dilation, y = top + j * high.dilation;
            const Index x = left + k * wide.dilation;
            taps[count++] = {pixel_offset(input, image, z, y, x),
                             static_cast<Integer>((z * input.size[1] + y) * input.size[2] + x)};
          }
    }
    previous_was_whole = is_whole;
    visit(pixel_offset(output, image, out_z, out_y, out_x), count);
  }
}

// The same maximum as with indices, sooner: no comparison waits for the one before.
ALWAYS_INLINE Vector largest_at(const Real* input, const PoolTap* taps, Index tap_count,
                                Index lanes) {
  Vector best = broadcast(-__builtin_inff()), last_nan{};
  for (Index t = 0; t < tap_count; ++t) {
    const Vector value = load(input + taps[t].offset, lanes);
    best = at_least(best, value);
    last_nan = value != value ? value : last_nan;
  }
  return last_nan != last_nan ? last_nan : best;
}

inline void max_pool(const Pooling& pool) {
  const Images& output = pool.output;
  const Index most_taps = kernel_taps(pool.window);
  const Index lines = output.batch * output.size[0] * output.size[1];
  parallel_ranges(
      lines, output.size[2] * max(output.channels, kLanes) * most_taps, [&](Range range) {
        Scratch<PoolTap> scratch(most_taps);
        PoolTap* const taps = scratch;
        const Real* const input = pool.input.data;
        Real *const values = output.data, *const indices = static_cast<Real*>(pool.indices);
        for (Index line = range.first; line < range.end(); ++line) {
          for_each_pool_window(pool, line, taps, [&](Index pixel, Index tap_count) INLINE_LAMBDA {
            for_each_vector(output.channels, [=](Index channel, Index count) INLINE_LAMBDA {
              if (indices == nullptr) {
                const Vector best = largest_at(input + channel, taps, tap_count, count);
                return store(values + pixel + channel, best, count);
              }
              Vector best = broadcast(-__builtin_inff());
              Integers argmax = Integers{} + (tap_count > 0 ? taps[0].position : 0);
              for (Index t = 0; t < tap_count; ++t) {
                const Vector value = load(input + taps[t].offset + channel, count);
                // Two selections, because GCC turns a union of AVX-512 masks into slow code.
                const Integers position = Integers{} + taps[t].position;
                argmax = value > best ? position : argmax;
                argmax = value != value ? position : argmax;
                best = value > best ? value : best;
                best = value != value ? value : best;
              }
              store(values + pixel + channel, best, count);
              store(indices + pixel + channel, from_bits(argmax), count);
            });
          });
        }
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
