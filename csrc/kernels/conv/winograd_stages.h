// The stages of a Winograd convolution that move between images and the transformed domain.
//
// In that domain there is one matrix for each point of the transform. A vector holds adjacent
// channels throughout, so the transforms never shuffle lanes.
#pragma once

#include "../gemm/tile.h"
#include "correlation.h"
#include "winograd_transforms.h"

namespace rushlight::RUSHLIGHT_ISA {

// A matrix for each point.
struct Planes {
  // The extra cache line keeps the planes, which a transform writes at once, in different sets.
  static Index step_for(Index rows, Index pitch) { return round_up(rows * pitch, 32) + 16; }
  Real* row(Index index) const { return data + index * pitch; }

  Real* data;
  Index pitch, step;
};

// How many tiles cover one axis. With dilation d, d tiles interleave over each chunk.
inline Index tiles_along(const PassAxis& axis, Index outputs) {
  const Index chunk = outputs * axis.dilation;
  return axis.results / chunk * axis.dilation + min(axis.dilation, axis.results % chunk);
}

// The tiles of one group of a correlation. In three dimensions, each tap along the depth is one
// more two-dimensional convolution to sum over.
class WinogradStages {
 public:
  Index tiles() const { return c.source.batch * pass.axis[0].results * down_ * across_; }

  // B d B', with a row for each tile.
  virtual void transform_source(Range some_tiles, Index depth_tap, Range channels,
                                Planes out) const = 0;
  // A dy A', with a row for each tile.
  virtual void transform_target(Range some_tiles, Range columns, Planes out) const = 0;
  // G g G', with a row for each channel.
  virtual void transform_weights(Index depth_tap, Range channels, Range columns,
                                 Planes out) const = 0;
  // Writes A' m A plus the bias to the target. Returns whether every result is finite.
  virtual bool restore_target(Range some_tiles, Range columns, Planes sums) const = 0;
  // Writes G' m G to an array shaped like one group's weights. Returns whether all are finite.
  virtual bool restore_weights(Index depth_tap, Range channels, Range columns, Planes sums,
                               Real* weights) const = 0;

  // The memory that some tiles are the first to need, for the products before them to prefetch:
  // their share of dense images, from one row of tiles further on. It is left out unless the
  // transform takes at least half of the channels.
  Upcoming upcoming(const Images& images, Range some_tiles, Index channels, Index depth) const {
    if (images.channels > 2 * channels) return {};
    const double elements =
        1.0 * images.batch * images.size[0] * images.size[1] * images.size[2] * images.channels;
    const auto offset = [&](Index tile) {
      return static_cast<Index>(elements * min(tile + across_, tiles()) / tiles());
    };
    const Index first = offset(some_tiles.first);
    return Upcoming::run(images.data + first, offset(some_tiles.end()) - first, depth);
  }

  const Correlation& c;
  const Pass pass;
  const Index group, points;

 protected:
  WinogradStages(const Correlation& correlation, Index own_group, Index outputs, Index size)
      : c(correlation),
        pass(c.pass(0)),
        group(own_group),
        points(size * size),
        down_(tiles_along(pass.axis[1], outputs)),
        across_(tiles_along(pass.axis[2], outputs)) {}
  ~WinogradStages() = default;

  const Index down_, across_;
};

// The transforms of one size of tile. Only these are compiled for each size, and the drivers once.
template <class F>
class StagesOf final : public WinogradStages {
 public:
  StagesOf(const Correlation& correlation, Index own_group)
      : WinogradStages(correlation, own_group, F::kOutputs, F::kSize),
        zeros_(max(c.channels, c.columns)) {
    zero_run(zeros_, max(c.channels, c.columns));
  }

  void transform_source(Range some_tiles, Index depth_tap, Range channels,
                        Planes out) const override {
    const PassAxis &deep = pass.axis[0], &high = pass.axis[1], &wide = pass.axis[2];
    for (Index t = 0; t < some_tiles.count; ++t) {
      Corner corner = corner_of(some_tiles.first + t);
      corner.z = deep.origin + corner.z * deep.stride + depth_tap * deep.dilation;
      corner.y += high.origin;
      corner.x += wide.origin;
      Real* pixels[F::kPoints];
      locate<F::kSize>(c.source, corner, group * c.channels + channels.first, zeros_, pixels);
      transform_pixels<F::B>(pixels, next_tile(c.source), channels.count, out.row(t), out.step);
    }
  }

  void transform_target(Range some_tiles, Range columns, Planes out) const override {
    for (Index t = 0; t < some_tiles.count; ++t) {
      Real* pixels[F::kOutputs * F::kOutputs];
      locate<F::kOutputs>(c.target, corner_of(some_tiles.first + t),
                          group * c.columns + columns.first, zeros_, pixels);
      transform_pixels<F::A>(pixels, next_tile(c.target), columns.count, out.row(t), out.step);
    }
  }

  void transform_weights(Index depth_tap, Range channels, Range columns,
                         Planes out) const override {
    const Index width = round_up(columns.count, kLanes), step = out.step;
    Scratch<Real> packed(kLanes * c.taps * width);
    Index taps[kSquareTaps];
    for (int i = 0; i < kSquareTaps; ++i) {
      taps[i] = c.kernel_index(pass, depth_tap, i / F::kTaps, i % F::kTaps) * width;
    }
    for (Index first = 0; first < channels.count; first += kLanes) {
      const Index count = min(kLanes, channels.count - first);
      c.pack_weights(packed, width, group, {channels.first + first, count}, columns);
      for (Index channel = 0; channel < count; ++channel) {
        for (Index column = 0; column < width; column += kLanes) {
          const Real* from = packed + channel * c.taps * width + column;
          Real* to = out.row(first + channel) + column;
          prefetch_weights(
              c.weights(group, channels.first + first + kLanes, columns.first + column), channel);
          transform_square<F::G, false>(
              [&](int i) INLINE_LAMBDA { return load(from + taps[i]); },
              [=](int i, Vector value) INLINE_LAMBDA { store(to + i * step, value); });
        }
      }
    }
  }

  bool restore_target(Range some_tiles, Range columns, Planes sums) const override {
    Scratch<Real> discarded(columns.count);
    const Index first = group * c.columns + columns.first, step = sums.step;
    const Real* bias = c.bias ? c.bias + first : zeros_;
    const Index ahead = next_tile(c.target);
    Vector check{};
    for (Index t = 0; t < some_tiles.count; ++t) {
      Real* pixels[F::kOutputs * F::kOutputs];
      locate<F::kOutputs>(c.target, corner_of(some_tiles.first + t), first, discarded, pixels);
      for_each_vector(columns.count, [&](Index column, Index lanes) INLINE_LAMBDA {
        const Real* from = sums.row(t) + column;
        const Vector offset = load(bias + column, lanes);
        Vector total{};
        transform_square<F::A, true>([=](int i) INLINE_LAMBDA { return load(from + i * step); },
                                     [&](int i, Vector value) INLINE_LAMBDA {
                                       total += value;
                                       __builtin_prefetch(pixels[i] + column + ahead, 1, 2);
                                       store(pixels[i] + column, value + offset, lanes);
                                     });
        check += total - total;
      });
    }
    return sum_lanes(check) == 0;
  }

  bool restore_weights(Index depth_tap, Range channels, Range columns, Planes sums,
                       Real* weights) const override {
    const Index width = round_up(columns.count, kLanes), step = sums.step;
    Scratch<Real> taps(kLanes * kSquareTaps * width);
    // Without a depth axis, the taps of adjacent channels are adjacent and can be written as one.
    const Index run = c.taps == kSquareTaps ? kLanes : 1;
    Vector check{};
    for (Index first = 0; first < channels.count; first += run) {
      const Index count = min(run, channels.count - first);
      Real* const corner = weights + columns.first * c.column_step() +
                           (channels.first + first) * c.taps + depth_tap * kSquareTaps;
      for (Index channel = 0; channel < count; ++channel) {
        for (Index column = 0; column < width; column += kLanes) {
          const Real* from = sums.row(first + channel) + column;
          if (run == kLanes) prefetch_weights(corner + column * c.column_step(), channel);
          Real* to = taps + channel * kSquareTaps * width + column;
          Vector total{};
          transform_square<F::G, true>([=](int i) INLINE_LAMBDA { return load(from + i * step); },
                                       [&](int i, Vector value) INLINE_LAMBDA {
                                         total += value;
                                         store(to + i * width, value);
                                       });
          check += total - total;
        }
      }
      transpose_block<false>(corner, c.column_step(), taps, width, count * kSquareTaps,
                             columns.count);
    }
    return sum_lanes(check) == 0;
  }

 private:
  static constexpr int kSquareTaps = F::kTaps * F::kTaps;

  struct Corner {
    Index image, z, y, x;
  };

  Corner corner_of(Index tile) const {
    const auto start = [](Index index, Index dilation) {
      return dilation == 1 ? index * F::kOutputs
                           : index / dilation * dilation * F::kOutputs + index % dilation;
    };
    const Index line = tile / across_, plane = line / down_, planes = pass.axis[0].results;
    return {plane / planes, plane % planes, start(line % down_, pass.axis[1].dilation),
            start(tile % across_, pass.axis[2].dilation)};
  }

  // How far on the tile to the right lies. Fetching it early saves resnet 5%.
  Index next_tile(const Images& images) const {
    return F::kOutputs * pass.axis[2].dilation * images.step[2];
  }

  // The weights of kLanes channels and as many columns lie in kLanes runs. Fetching one during each
  // transform saves resnet 3%.
  ALWAYS_INLINE void prefetch_weights(const Real* corner, Index run) const {
    prefetch_run(corner + run * (c.backward ? c.channel_step() : c.column_step()), kLanes * c.taps);
  }

  // Points at each pixel of a square, or at `outside` where the image has none.
  template <int Size>
  ALWAYS_INLINE void locate(const Images& images, Corner corner, Index channel, Real* outside,
                            Real** pixels) const {
    const auto within = [&](int a, Index i) {
      return static_cast<std::size_t>(i) < static_cast<std::size_t>(images.size[a]);
    };
    for (int i = 0; i < Size; ++i) {
      const Index y = corner.y + i * pass.axis[1].dilation;
      const bool has_row = within(0, corner.z) && within(1, y);
      const Index row = pixel_offset(images, corner.image, corner.z, y, 0) + channel;
      UNROLL for (int j = 0; j < Size; ++j) {
        const Index x = corner.x + j * pass.axis[2].dilation;
        pixels[i * Size + j] =
            has_row && within(2, x) ? images.data + (row + x * images.step[2]) : outside;
      }
    }
  }

  template <const auto& M>
  static ALWAYS_INLINE void transform_pixels(Real* const* pixels, Index ahead, Index channels,
                                             Real* out, Index step) {
    for_each_vector(channels, [=](Index channel, Index lanes) INLINE_LAMBDA {
      transform_square<M, false>(
          [=](int i) INLINE_LAMBDA {
            // The next tile's first columns are this one's last.
            if (i % M.kColumns >= M.kColumns - F::kOutputs)
              __builtin_prefetch(pixels[i] + channel + ahead, 0, 2);
            return load(pixels[i] + channel, lanes);
          },
          [=](int i, Vector value) INLINE_LAMBDA {
            // These are more streams than the CPU follows by itself (resnet).
            __builtin_prefetch(out + i * step + channel + kLineElements, 1);
            store(out + i * step + channel, value);
          });
    });
  }

  const Scratch<Real> zeros_;
};

}  // namespace rushlight::RUSHLIGHT_ISA
