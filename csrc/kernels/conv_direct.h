// Direct convolution of any geometry, as matrix products over patches of the source.
#pragma once

#include "gemm_tile.h"
#include "patch.h"

namespace rushlight::RUSHLIGHT_ISA {

// Results in a box: enough to reuse each panel of weights, few enough for the L2 cache (layer
// sweep).
constexpr Index kBoxResults = 256, kFewestBoxResults = 48;

// The output or the input gradient. Rows are results, depth is (channel, tap).
class DirectCorrelation {
 public:
  explicit DirectCorrelation(const Correlation& correlation)
      : c_(correlation), panels_(column_panels(c_.columns)) {}

  void run() const {
    // With few results, each task packs the weights that it needs and they never leave its cache.
    const bool shares = c_.passes() > 1 || c_.source.batch * c_.pass(0).results() > kBoxResults;
    Scratch<float> packed(shares ? c_.groups * panels_.count * panel_size() : 0);
    if (shares) pack_all(packed);
    for (Index pass = 0; pass < c_.passes(); ++pass) {
      run_pass(c_.pass(pass), shares ? static_cast<float*>(packed) : nullptr);
    }
  }

 private:
  // What all tasks of a pass share.
  struct Plan {
    const Pass& pass;
    const Patch& patch;
    Blocks channel_blocks;
    const Index *tap_offsets, *weight_offsets;  // for each (channel, tap) of one block
    const float* packed;
  };

  Index channel_size() const { return c_.taps * panels_.size; }
  Index panel_size() const { return c_.channels * channel_size(); }

  void pack_all(float* packed) const {
    const Blocks blocks(c_.channels, kLanes, kLanes);
    const Index count = c_.groups * panels_.count * blocks.count;
    parallel_ranges(count, blocks[0].count * channel_size(), [&](Range range) {
      for (Index i = range.first; i < range.end(); ++i) {
        const Index panel = i / blocks.count;
        const Range channels = blocks[i % blocks.count];
        c_.pack_weights(packed + panel * panel_size() + channels.first * channel_size(),
                        panels_.size, panel / panels_.count, channels,
                        panels_[panel % panels_.count]);
      }
    });
  }

  void run_pass(const Pass& pass, const float* packed) const {
    const Index results = c_.source.batch * pass.results(), taps = max(pass.taps(), 1);
    const Index wanted =
        tasks_worth(1.0 * results * taps * c_.source.channels * round_up(c_.columns, kLanes));
    const Index box_results = results * c_.groups * panels_.count / wanted;
    const Boxes boxes(pass, c_.source.batch,
                      packed ? clamp(box_results, kFewestBoxResults, kBoxResults) : kBoxResults);
    const Blocks panel_groups(panels_.count, panels_.count * boxes.count * c_.groups / wanted);
    const Patch patch(pass, boxes, c_.channels);

    const Blocks channel_blocks(c_.channels, divide_up(kDepthBlock, taps), taps > 16 ? 1 : kLanes);
    Scratch<Index> tap_offsets(channel_blocks.size * taps),
        weight_offsets(channel_blocks.size * taps);
    Index k = 0;
    for (Index channel = 0; channel < channel_blocks[0].count; ++channel) {
      patch.for_each_tap([&](Index z, Index y, Index x, Index offset) {
        tap_offsets[k] = offset + channel;
        weight_offsets[k++] = (channel * c_.taps + c_.kernel_index(pass, z, y, x)) * panels_.size;
      });
    }

    const Plan plan{pass, patch, channel_blocks, tap_offsets, weight_offsets, packed};
    parallel_for(boxes.count * c_.groups * panel_groups.count, [&](Index task) {
      const Index box_and_group = task / panel_groups.count;
      run_box(plan, boxes[box_and_group / c_.groups], boxes.size, box_and_group % c_.groups,
              panel_groups[task % panel_groups.count]);
    });
  }

  void run_box(const Plan& plan, const Box& box, Index box_size, Index group, Range panels) const {
    Scratch<float> patch(plan.patch.size());
    if (plan.pass.taps() > 0) {
      plan.patch.fill(patch, c_.source, box, {group * c_.channels, c_.channels});
    }

    Scratch<Index> windows(box_size), results(box_size);
    Panel<Listed> panel{};
    box.for_each([&](Index image, Index z, Index y, Index x) {
      windows[panel.rows] = plan.patch.window_offset(image, z, y, x);
      results[panel.rows++] = c_.result(plan.pass, box.images.first + image, box.axis[0].first + z,
                                        box.axis[1].first + y, box.axis[2].first + x) -
                              c_.target.data;
    });
    panel.left_rows = {windows};
    panel.out_rows = {results};
    panel.left_depth = {plan.tap_offsets};
    panel.right_depth = {plan.weight_offsets};

    Scratch<float> own_weights(plan.packed ? 0 : plan.channel_blocks.size * channel_size());
    for (Index index = panels.first; index < panels.end(); ++index) {
      const Range columns = panels_[index];
      panel.columns = columns.count;
      panel.out = c_.target.data + group * c_.columns + columns.first;
      panel.bias = c_.bias ? c_.bias + group * c_.columns + columns.first : nullptr;
      for (Index block = 0; block < plan.channel_blocks.count; ++block) {
        const Range channels = plan.channel_blocks[block];
        if (plan.packed) {
          panel.right = plan.packed + (group * panels_.count + index) * panel_size() +
                        channels.first * channel_size();
          if (c_.passes() == 1) panel.upcoming = panel.right + channels.count * channel_size();
        } else {
          c_.pack_weights(own_weights, panels_.size, group, channels, columns);
          panel.right = own_weights;
        }
        panel.left = patch + channels.first;
        panel.depth = channels.count * plan.pass.taps();
        panel.accumulate = block > 0;
        multiply_panel(panel);
      }
    }
  }

  const Correlation& c_;
  const Blocks panels_;
};

// The weight gradient: the same patches with the two lists swapped, so that rows are
// (channel, tap) and depth runs over the results.
class DirectWeightGradient {
 public:
  explicit DirectWeightGradient(const Correlation& forward)
      : c_(forward),
        pass_(c_.pass(0)),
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
  static constexpr Index kMostRows = 576, kMostColumns = 128, kBoxDepth = 128;
  // Each part of the depth writes its own copy of the weights, which takes this many to repay.
  static constexpr Index kLeastPartDepth = 512;

  void sum_block(Range some_boxes, Index group, Range channels, Range columns, float* out) const {
    const Index rows = channels.count * c_.taps, pitch = spread_pitch(columns.count);
    const Blocks panels = column_panels(columns.count);
    Scratch<float> sums(rows * pitch), patch(patch_.size()), gradients(boxes_.size * panels.size);
    Scratch<Index> taps(rows), sum_rows(rows), windows(boxes_.size), gradient_rows(boxes_.size);

    // A tile takes adjacent channels of one tap, which share a cache line of the patch.
    Index row = 0;
    patch_.for_each_tap([&](Index z, Index y, Index x, Index offset) {
      for (Index channel = 0; channel < channels.count; ++channel, ++row) {
        taps[row] = offset + channel;
        sum_rows[row] = (channel * c_.taps + c_.kernel_index(pass_, z, y, x)) * pitch;
      }
    });
    for (Index k = 0; k < boxes_.size; ++k) gradient_rows[k] = k * panels.size;

    Panel<Listed> panel{patch,      {taps}, {windows}, gradients, {gradient_rows}, sums,
                        {sum_rows}, rows,   0,         0,         false,           nullptr};
    for (Index index = some_boxes.first; index < some_boxes.end(); ++index) {
      const Box box = boxes_[index];
      patch_.fill(patch, c_.source, box, {group * c_.channels + channels.first, channels.count});
      panel.depth = 0;
      box.for_each([&](Index image, Index z, Index y, Index x) {
        windows[panel.depth++] = patch_.window_offset(image, z, y, x);
      });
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

  void pack_gradients(float* packed, Index pitch, Box box, Range columns) const {
    const Index width = box.axis[2].count;
    box.axis[2].count = 1;
    box.for_each([&](Index image, Index z, Index y, Index) {
      const float* row = c_.result(pass_, box.images.first + image, box.axis[0].first + z,
                                   box.axis[1].first + y, box.axis[2].first);
      pack_block(packed, pitch, row + columns.first, width, c_.target.step[2], columns.count, 1);
      packed += width * pitch;
    });
  }

  const Correlation& c_;
  const Pass pass_;
  const Boxes boxes_;
  const Blocks channel_blocks_, column_blocks_;
  const Patch patch_;
};

}  // namespace rushlight::RUSHLIGHT_ISA
