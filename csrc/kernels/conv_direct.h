// Direct convolution of any geometry, as matrix products over patches of the source.
#pragma once

#include "gemm_tile.h"
#include "patch.h"

namespace rushlight::RUSHLIGHT_ISA {

// Results in a box: enough to reuse each panel of weights, few enough for the L2 cache (layer
// sweep).
constexpr Index kBoxResults = 256, kFewestBoxResults = 48, kPatchFloats = 96 * 1024;

// The output or the input gradient. Rows are results, depth is (channel, tap).
class DirectCorrelation {
 public:
  explicit DirectCorrelation(const Correlation& correlation)
      : c_(correlation),
        passes_(c_),
        panels_(column_panels(c_.columns)),
        channels_(c_.channels, divide_up(kDepthBlock * passes_.count, c_.taps),
                  c_.taps > 16 * passes_.count ? 1 : kLanes),
        results_(c_.source.batch * passes_.reach.results()),
        wanted_(tasks_worth(1.0 * results_ * c_.taps * c_.source.channels *
                            round_up(c_.columns, kLanes))),
        boxes_(passes_.reach, c_.source.batch, box_results()),
        // With few boxes, each task packs its own weights, and they never leave its cache.
        shares_weights_(boxes_.count > 2),
        // Narrow groups share a patch, so that the source is copied in whole cache lines.
        groups_(c_.groups, kPanelColumns / c_.channels),
        slabs_(channels_.count,
               max(kPatchFloats / Patch(passes_.reach, boxes_, 1).size(), 32) / channels_.size),
        patch_(passes_.reach, boxes_,
               groups_.size * min(slabs_.size * channels_.size, c_.channels)),
        tap_offsets_(channels_.size * c_.taps) {
    Index k = 0;
    for (Index p = 0; p < passes_.count; ++p) {
      const Range taps = passes_.taps_of(p);
      for (Index t = 0; t < taps.count; ++t)
        tap_offsets_[k++] = patch_.tap_offset(passes_.tap(taps.first + t));
      for (Index i = taps.count; i < channels_[0].count * taps.count; ++i, ++k)
        tap_offsets_[k] = tap_offsets_[k - taps.count] + 1;
    }
  }

  void run() const {
    Scratch<float> packed(
        shares_weights_ ? c_.groups * panels_.count * channels_.count * block_size() : 0);
    if (shares_weights_) pack_all(packed);
    const Blocks panel_groups(panels_.count,
                              panels_.count * boxes_.count * groups_.count / wanted_);
    parallel_for(boxes_.count * groups_.count * panel_groups.count, [&](Index task) {
      const Index box_and_groups = task / panel_groups.count;
      run_box(boxes_[box_and_groups / groups_.count], groups_[box_and_groups % groups_.count],
              panel_groups[task % panel_groups.count], packed);
    });
  }

 private:
  // Few results are cut only as far as it takes to have a few tasks, since each cut packs again.
  Index box_results() const {
    const Index tasks = results_ > kBoxResults ? wanted_ : min(wanted_, 4);
    return clamp(divide_up(results_ * c_.groups * panels_.count, tasks),
                 results_ > kBoxResults ? kFewestBoxResults : 24, kBoxResults);
  }

  // A block holds the weights of some channels for one panel, with a row for each (pass, channel,
  // tap).
  Index block_size() const { return channels_[0].count * c_.taps * panels_.size; }

  void pack_weights(float* block, Index group, Range channels, Range columns) const {
    const Index width = panels_.size;
    if (passes_.count == 1 && passes_.tap_count() == c_.taps)
      return c_.pack_weights(block, width, group, channels, columns);
    Scratch<float> kernel(c_.taps * width);
    for (Index channel = 0; channel < channels.count; ++channel) {
      c_.pack_weights(kernel, width, group, {channels.first + channel, 1}, columns);
      for (Index p = 0; p < passes_.count; ++p) {
        const Range taps = passes_.taps_of(p);
        float* rows = block + (taps.first * channels.count + channel * taps.count) * width;
        for (Index t = 0; t < taps.count; ++t) {
          copy_run(rows + t * width, kernel + passes_.tap(taps.first + t).in_kernel * width,
                   round_up(columns.count, kLanes));
        }
      }
    }
  }

  void pack_all(float* packed) const {
    parallel_ranges(c_.groups * panels_.count * channels_.count, block_size(), [&](Range range) {
      for (Index i = range.first; i < range.end(); ++i) {
        const Index panel = i / channels_.count;
        pack_weights(packed + i * block_size(), panel / panels_.count,
                     channels_[i % channels_.count], panels_[panel % panels_.count]);
      }
    });
  }

  // Lists, for each pass, where each of its results in the box reads and writes.
  void list_rows(const Box& box, Index* counts, Index* windows, Index* results) const {
    for (Index p = 0; p < passes_.count; ++p) {
      const Box part = box.within(passes_[p]);
      counts[p] = patch_.list_windows(part, windows + p * boxes_.size);
      const Index width = part.axis[2].count,
                  step = passes_[p].axis[2].result_step * c_.target.step[2];
      Index* next = results + p * boxes_.size;
      part.for_each_line([&](Index image, Index z, Index y) {
        const Index line = part.result(c_, passes_[p], image, z, y) - c_.target.data;
        for (Index x = 0; x < width; ++x) *next++ = line + x * step;
      });
    }
  }

  void run_box(const Box& box, Range groups, Range panels, const float* packed) const {
    Scratch<float> patch(patch_.size()), own_weights(shares_weights_ ? 0 : block_size());
    Scratch<Index> counts(passes_.count), windows(passes_.count * boxes_.size),
        results(passes_.count * boxes_.size);
    list_rows(box, counts, windows, results);

    for (Index slab = 0; slab < slabs_.count; ++slab) {
      const Range blocks = slabs_[slab];
      const Index first = channels_[blocks.first].first,
                  count = channels_[blocks.end() - 1].end() - first;
      // Groups that share a patch are adjacent in the source only if they are whole.
      const Index together = slabs_.count == 1 ? groups.count : 1;
      for (Index group = groups.first; group < groups.end(); ++group) {
        const Index place = (group - groups.first) % together;
        if (place == 0)
          patch_.fill(patch, c_.source, box, {group * c_.channels + first, together * count});
        for (Index panel = panels.first; panel < panels.end(); ++panel) {
          for (Index block = blocks.first; block < blocks.end(); ++block) {
            const float* weights = own_weights;
            if (shares_weights_) {
              weights = packed +
                        ((group * panels_.count + panel) * channels_.count + block) * block_size();
            } else {
              pack_weights(own_weights, group, channels_[block], panels_[panel]);
            }
            multiply_passes(patch + place * count + channels_[block].first - first, weights,
                            channels_[block],
                            {group * c_.columns + panels_[panel].first, panels_[panel].count},
                            counts, windows, results);
          }
        }
      }
    }
  }

  void multiply_passes(const float* patch, const float* weights, Range channels, Range columns,
                       const Index* counts, const Index* windows, const Index* results) const {
    Panel<Listed> panel{};
    panel.left = patch;
    panel.right_depth = {panels_.size};
    panel.out = c_.target.data + columns.first;
    panel.columns = columns.count;
    panel.accumulate = channels.first > 0;
    panel.bias = c_.bias ? c_.bias + columns.first : nullptr;
    for (Index p = 0; p < passes_.count; ++p) {
      const Range taps = passes_.taps_of(p);
      panel.left_rows = {windows + p * boxes_.size};
      panel.left_depth = {tap_offsets_ + taps.first * channels_[0].count};
      panel.right = weights + taps.first * channels.count * panels_.size;
      panel.out_rows = {results + p * boxes_.size};
      panel.rows = counts[p];
      panel.depth = channels.count * taps.count;
      panel.upcoming_floats = shares_weights_ ? panel.depth * panels_.size : 0;
      panel.upcoming = panel.right + panel.upcoming_floats;
      multiply_panel(panel);
    }
  }

  const Correlation& c_;
  const Passes passes_;
  const Blocks panels_, channels_;
  const Index results_, wanted_;
  const Boxes boxes_;
  const bool shares_weights_;
  // A slab is as many blocks of channels as one patch holds.
  const Blocks groups_, slabs_;
  const Patch patch_;
  // For each (pass, channel, tap) of a block.
  const Scratch<Index> tap_offsets_;
};

// The weight gradient: the same patches with the two lists swapped, so that rows are
// (channel, tap) and depth runs over the results.
class DirectWeightGradient {
 public:
  explicit DirectWeightGradient(const Correlation& forward)
      : c_(forward),
        passes_(c_),
        pass_(passes_[0]),
        boxes_(pass_, c_.source.batch, kBoxDepth),
        channel_blocks_(c_.channels, max(kLanes, kMostRows / c_.taps), min(c_.channels, kLanes)),
        column_blocks_(c_.columns, kMostColumns, kLanes),
        patch_(pass_, boxes_, channel_blocks_.size) {}

  void run() const {
    const Index blocks = c_.groups * channel_blocks_.count * column_blocks_.count;
    const Index size = c_.groups * c_.columns * c_.channels * c_.taps;
    const Index results = c_.source.batch * pass_.results();
    const Index wanted =
        tasks_worth(1.0 * results * size / c_.columns * round_up(c_.columns, kLanes));
    const Index cuts =
        clamp(wanted / blocks, 1, max(results / kLeastPartDepth, blocks == 1 ? 2 : 1));
    const Blocks parts(boxes_.count, divide_up(boxes_.count, cuts));

    Scratch<float> partials(parts.count > 1 ? parts.count * size : 0);
    parallel_for(parts.count * blocks, [&](Index task) {
      const Index part = task / blocks, block = task % blocks / column_blocks_.count;
      sum_block(parts[part], block / channel_blocks_.count,
                channel_blocks_[block % channel_blocks_.count],
                column_blocks_[task % column_blocks_.count],
                parts.count > 1 ? partials + part * size : c_.weight);
    });
    if (parts.count > 1) join_partial_sums(partials, parts.count, size, c_.weight);
  }

 private:
  // A task's sums stay in the L2 cache, and a box of the gradient in the L1 cache (layer sweep).
  static constexpr Index kMostRows = 576, kMostColumns = 128, kBoxDepth = 96;
  // Each part of the depth writes its own copy of the weights, which takes this many to repay.
  static constexpr Index kLeastPartDepth = 512;

  void sum_block(Range some_boxes, Index group, Range channels, Range columns, float* out) const {
    const Index rows = channels.count * c_.taps, pitch = spread_pitch(columns.count);
    const Blocks panels = column_panels(columns.count);
    Scratch<float> sums(rows * pitch), patch(patch_.size()), gradients(boxes_.size * panels.size);
    Scratch<Index> taps(rows), sum_rows(rows), windows(boxes_.size);

    // A tile takes adjacent channels of one tap, which share a cache line of the patch.
    for (Index tap = 0, row = 0; tap < c_.taps; ++tap) {
      for (Index channel = 0; channel < channels.count; ++channel, ++row) {
        taps[row] = patch_.tap_offset(passes_.tap(tap)) + channel;
        sum_rows[row] = (channel * c_.taps + tap) * pitch;
      }
    }

    Panel<Listed> panel{patch,      {taps}, {windows}, gradients, {panels.size}, sums,
                        {sum_rows}, rows,   0,         0,         false,         nullptr};
    for (Index index = some_boxes.first; index < some_boxes.end(); ++index) {
      const Box box = boxes_[index];
      patch_.fill(patch, c_.source, box, {group * c_.channels + channels.first, channels.count});
      panel.depth = patch_.list_windows(box, windows);
      for (Index p = 0; p < panels.count; ++p) {
        pack_gradients(gradients, panels.size, box,
                       {group * c_.columns + columns.first + panels[p].first, panels[p].count});
        panel.columns = round_up(panels[p].count, kLanes);
        panel.out = sums + panels[p].first;
        multiply_panel(panel);
      }
      panel.accumulate = true;
    }
    transpose_block<false>(out + (c_.weights(group, channels.first, columns.first) - c_.weight),
                           c_.column_step(), sums, pitch, rows, columns.count);
  }

  void pack_gradients(float* packed, Index pitch, const Box& box, Range columns) const {
    const Index width = box.axis[2].count;
    box.for_each_line([&](Index image, Index z, Index y) {
      pack_block(packed, pitch, box.result(c_, pass_, image, z, y) + columns.first, width,
                 c_.target.step[2], columns.count, 1);
      packed += width * pitch;
    });
  }

  const Correlation& c_;
  const Passes passes_;
  const Pass& pass_;
  const Boxes boxes_;
  const Blocks channel_blocks_, column_blocks_;
  const Patch patch_;
};

}  // namespace rushlight::RUSHLIGHT_ISA
