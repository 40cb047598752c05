// Winograd convolution: transform, one matrix product for each point, and transform back.
//
// A transform mixes all the pixels of a tile, so one infinity or NaN would spoil its neighbours.
// Both drivers therefore report whether their results are finite, and conv.h starts again with
// the direct algorithm if they are not.
#pragma once

#include "../gemm/tile.h"
#include "winograd_stages.h"

namespace rushlight::RUSHLIGHT_ISA {

// Block sizes at which a task's transformed tiles, weights and sums share a 1 MB cache. They were
// chosen on the 3x3 layers of resnet and infer, where half or double each cost 2% to 20%.
constexpr Index kWinogradChannels = 64;
constexpr Index kTaskFloats = 128 * 1024, kFewestTaskTiles = 24, kMostTaskTiles = 66;
constexpr Index kGradientTiles = 48, kLeastPartTiles = 256;

// The output or the input gradient. At each point, rows are tiles and depth is channels.
class WinogradCorrelation {
 public:
  WinogradCorrelation(const Correlation& c, const WinogradStages& stages)
      : stages_(stages),
        shares_tiles_(stages_.tiles() <= max(kMostTaskTiles, c.columns)),
        panels_(shares_tiles_
                    ? panels_as_tasks(c.columns, divide_up(stages_.tiles(), kMostTaskTiles))
                    : column_panels(c.columns)),
        channels_(c.channels, shares_tiles_ ? kWinogradChannels : kDepthBlock, kLanes),
        slices_(channels_.count * stages_.pass.axis[0].taps) {
    const Index fitting =
        kTaskFloats / (stages_.points * (slices_ * channels_.size + panels_.size));
    const Index balanced = min(fitting, stages_.tiles() / 8) / kTileRows * kTileRows;
    tiles_ =
        Blocks(stages_.tiles(),
               shares_tiles_ ? kMostTaskTiles : clamp(balanced, kFewestTaskTiles, kMostTaskTiles),
               kTileRows);
    tile_step_ = Planes::step_for(tiles_.size, channels_.size);
    weight_step_ = Planes::step_for(channels_.size, panels_.size);
  }

  bool run() const {
    Scratch<Real> shared(
        stages_.points * slices_ *
        (shares_tiles_ ? tiles_.count * tile_step_ : panels_.count * weight_step_));
    shares_tiles_ ? transform_all_tiles(shared) : transform_all_weights(shared);
    const Blocks panel_groups(panels_.count, shares_tiles_ ? 1 : panels_.count);
    return all_of_tasks(tiles_.count * panel_groups.count, [&](Index task) {
      return run_block(task / panel_groups.count, panel_groups[task % panel_groups.count], shared);
    });
  }

 private:
  // A slice is a block of channels at one tap along the depth.
  Index depth_tap(Index slice) const { return slice / channels_.count; }
  Range channels(Index slice) const { return channels_[slice % channels_.count]; }

  Planes tile_planes(Real* data, Index index) const {
    return {data + index * stages_.points * tile_step_, channels_.size, tile_step_};
  }
  Planes weight_planes(Real* data, Index index) const {
    return {data + index * stages_.points * weight_step_, panels_.size, weight_step_};
  }

  void transform_all_tiles(Real* shared) const {
    parallel_ranges(tiles_.count * slices_, stages_.points * tile_step_, [&](Range range) {
      for (Index i = range.first; i < range.end(); ++i) {
        const Index slice = i % slices_;
        stages_.transform_source(tiles_[i / slices_], depth_tap(slice), channels(slice),
                                 tile_planes(shared, i));
      }
    });
  }

  void transform_all_weights(Real* shared) const {
    const Index pieces = channels_.size / kLanes;
    parallel_for(panels_.count * slices_ * pieces, [&](Index task) {
      const Index i = task / pieces, slice = i % slices_, first = task % pieces * kLanes;
      Planes planes = weight_planes(shared, i);
      planes.data = planes.row(first);
      stages_.transform_weights(
          depth_tap(slice),
          {channels(slice).first + first, min(kLanes, channels(slice).count - first)},
          panels_[i / slices_], planes);
    });
  }

  bool run_block(Index block, Range panels, Real* shared) const {
    const Range tiles = tiles_[block];
    const Index sum_step = Planes::step_for(tiles.count, panels_.size);
    Scratch<Real> own(stages_.points * (shares_tiles_ ? weight_step_ : slices_ * tile_step_));
    Scratch<Real> sums(stages_.points * sum_step);
    bool finite = true;
    for (Index index = panels.first; index < panels.end(); ++index) {
      for (Index slice = 0; slice < slices_; ++slice) {
        const Planes left =
            shares_tiles_ ? tile_planes(shared, block * slices_ + slice) : tile_planes(own, slice);
        const Planes right =
            shares_tiles_ ? weight_planes(own, 0) : weight_planes(shared, index * slices_ + slice);
        if (shares_tiles_) {
          stages_.transform_weights(depth_tap(slice), channels(slice), panels_[index], right);
        } else if (index == panels.first) {
          stages_.transform_source(tiles, depth_tap(slice), channels(slice), left);
        }
        multiply_planes(left, right, {sums, panels_.size, sum_step}, tiles, index, slice);
      }
      finite &= stages_.restore_target(tiles, panels_[index], {sums, panels_.size, sum_step});
    }
    return finite;
  }

  // Meanwhile it prefetches the shared operand's next plane. Where tasks transform their own tiles,
  // it first prefetches where the results go, and the next task's source.
  void multiply_planes(Planes left, Planes right, Planes sums, Range tiles, Index index,
                       Index slice) const {
    const Correlation& c = stages_.c;
    Panel<Stepped> panel{left.data,
                         {left.pitch},
                         {1},
                         right.data,
                         {right.pitch},
                         sums.data,
                         {sums.pitch},
                         tiles.count,
                         channels(slice).count,
                         round_up(panels_[index].count, kLanes),
                         slice > 0,
                         nullptr};
    const auto own_share = [&](const Images& images, Range some_tiles, Index channels) {
      if (shares_tiles_) return Upcoming{};
      return stages_.upcoming(images, some_tiles, channels, panel.depth)
          .share(index * slices_ + slice, panels_.count * slices_);
    };
    const Upcoming pixels[] = {own_share(c.target, tiles, c.columns),
                               own_share(c.source, {tiles.end(), tiles.count}, c.channels)};
    const Index next = shares_tiles_ ? left.step : right.step;
    panel.upcoming[1] = Upcoming::run(nullptr, next, panel.depth);
    for (Index point = 0; point < stages_.points; ++point) {
      panel.upcoming[0] = pixels[point % 2].share(point / 2, stages_.points / 2);
      panel.upcoming[1].start = (shares_tiles_ ? panel.left : panel.right) + next;
      multiply_panel(panel);
      panel.left += left.step;
      panel.right += right.step;
      panel.out += sums.step;
    }
  }

  const WinogradStages& stages_;
  // With few tiles, they are transformed once for all tasks, and each task transforms its own
  // weights in cache. With many it is the other way round.
  const bool shares_tiles_;
  const Blocks panels_, channels_;
  const Index slices_;
  Blocks tiles_;
  Index tile_step_, weight_step_;
};

// The weight gradient. At each point, rows are channels and depth is tiles.
class WinogradWeightGradient {
 public:
  WinogradWeightGradient(const Correlation& c, const WinogradStages& stages)
      : stages_(stages),
        weights_(c.weights(stages.group, 0, 0)),
        channels_(c.channels, kWinogradChannels, kLanes),
        columns_(c.columns, kWinogradChannels, kLanes) {
    const Index tiles = stages_.tiles();
    const Index cuts = clamp(kManyTasks / block_count(), 1,
                             max(tiles / kLeastPartTiles / 2 * 2, block_count() == 1 ? 2 : 1));
    parts_ = Blocks(tiles, divide_up(tiles, cuts));
    fit_blocks_to_threads();
  }

  bool run() const {
    const Index blocks = block_count(), size = stages_.c.columns * stages_.c.column_step();
    Scratch<Real> partials(parts_.count > 1 ? parts_.count * size : 0);
    const bool finite = all_of_tasks(parts_.count * blocks, [&](Index task) {
      const Index part = task / blocks, slice = task % blocks / columns_.count;
      return sum_block(parts_[part], slice / channels_.count, channels_[slice % channels_.count],
                       columns_[task % columns_.count],
                       parts_.count > 1 ? partials + part * size : weights_);
    });
    if (parts_.count > 1) join_partial_sums(partials, parts_.count, size, weights_);
    return finite;
  }

 private:
  Index block_count() const { return stages_.pass.axis[0].taps * channels_.count * columns_.count; }

  // Each operand is transformed again for each block of the other, so wide blocks do less work, and
  // narrow ones share it more evenly. Their sizes change no sum.
  void fit_blocks_to_threads() {
    // Transforming an element costs about so many multiply-adds (resnet, at widths of 48 to 72).
    constexpr Index kElementCost = 50, kWidest = 144;
    const auto duration = [&](const Blocks& channels, const Blocks& columns) {
      const Index tasks = parts_.count * stages_.pass.axis[0].taps * channels.count * columns.count;
      return divide_up(tasks, thread_count()) *
             (channels.size * columns.size + kElementCost * (channels.size + columns.size));
    };
    const auto narrower = [](const Blocks& b) { return Blocks(b.total, b.size - kLanes, kLanes); };
    for (Blocks channels(channels_.total, kWidest, kLanes);; channels = narrower(channels)) {
      for (Blocks columns(columns_.total, kWidest, kLanes);; columns = narrower(columns)) {
        if (duration(channels, columns) < duration(channels_, columns_))
          channels_ = channels, columns_ = columns;
        if (columns.size == kLanes) break;
      }
      if (channels.size == kLanes) break;
    }
  }

  bool sum_block(Range part, Index depth_tap, Range channels, Range columns, Real* out) const {
    const Blocks tiles(part.count, kGradientTiles), panels = column_panels(columns.count);
    const Index left_step = Planes::step_for(tiles.size, channels_.size);
    const Index right_step = Planes::step_for(tiles.size, columns_.size);
    const Index sum_step = Planes::step_for(channels.count, columns_.size);
    Scratch<Real> left(stages_.points * left_step), right(stages_.points * right_step),
        sums(stages_.points * sum_step);

    for (Index block = 0; block < tiles.count; ++block) {
      const Range some{part.first + tiles[block].first, tiles[block].count};
      stages_.transform_source(some, depth_tap, channels, {left, channels_.size, left_step});
      stages_.transform_target(some, columns, {right, columns_.size, right_step});
      const Range next{some.end(), some.count};
      const Upcoming source = stages_.upcoming(stages_.c.source, next, channels.count, some.count),
                     target = stages_.upcoming(stages_.c.target, next, columns.count, some.count);
      for (Index point = 0; point < stages_.points; ++point) {
        for (Index p = 0; p < panels.count; ++p) {
          const Index product = point * panels.count + p, products = stages_.points * panels.count;
          multiply_panel(
              Panel<Stepped>{left + point * left_step,
                             {1},
                             {channels_.size},
                             right + point * right_step + panels[p].first,
                             {columns_.size},
                             sums + point * sum_step + panels[p].first,
                             {columns_.size},
                             channels.count,
                             some.count,
                             round_up(panels[p].count, kLanes),
                             block > 0,
                             nullptr,
                             {source.share(product, products), target.share(product, products)}});
        }
      }
    }
    return stages_.restore_weights(depth_tap, channels, columns, {sums, columns_.size, sum_step},
                                   out);
  }

  const WinogradStages& stages_;
  Real* const weights_;
  Blocks channels_, columns_, parts_;
};

}  // namespace rushlight::RUSHLIGHT_ISA
