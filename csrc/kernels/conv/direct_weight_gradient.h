// The weight gradient of any geometry, as matrix products over patches of the source.
#pragma once

#include "../gemm/tile.h"
#include "patch.h"

namespace rushlight::RUSHLIGHT_ISA {

// Rows are (tap, channel), and the depth runs along each line of results.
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

    Scratch<Real> partials(parts.count > 1 ? parts.count * size : 0);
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
  // A task's sums stay in the L2 cache, and a box of the gradient in the L1 cache. CPUs with
  // narrower vectors have smaller L2 caches, and narrower panels (layer sweep, autoencoder).
  static constexpr Index kMostRows = kVectorBytes == 64 ? 576 : 288, kMostColumns = 128;
  static constexpr Index kBoxDepth = kVectorBytes == 64 ? 96 : 192;
  // Each part of the depth writes its own copy of the weights, which takes this many to repay.
  static constexpr Index kLeastPartDepth = 512;

  void sum_block(Range some_boxes, Index group, Range channels, Range columns, Real* out) const {
    const Index rows = channels.count * c_.taps, pitch = spread_pitch(columns.count);
    const Blocks panels = column_panels(columns.count);
    Scratch<Real> sums(rows * pitch), patch(patch_.size()), gradients(boxes_.size * panels.size);
    Scratch<Index> taps(rows), sum_rows(rows);
    Scratch<PanelOfRuns::Run> lines(boxes_.size);

    // A tile takes adjacent channels of one tap, which share a cache line of the patch.
    for (Index tap = 0, row = 0; tap < c_.taps; ++tap) {
      for (Index channel = 0; channel < channels.count; ++channel, ++row) {
        taps[row] = patch_.tap_offset(passes_.tap(tap)) + channel;
        sum_rows[row] = (channel * c_.taps + tap) * pitch;
      }
    }

    PanelOfRuns panel{};
    panel.left = patch;
    panel.left_rows = {taps};
    panel.left_step = patch_.window_offset(0, 0, 0, 1);
    panel.right = gradients;
    panel.right_step = panels.size;
    panel.out_rows = {sum_rows};
    panel.rows = rows;
    panel.runs = lines;
    for (Index index = some_boxes.first; index < some_boxes.end(); ++index) {
      const Box box = boxes_[index];
      patch_.fill(patch, c_.source, box, {group * c_.channels + channels.first, channels.count});
      panel.length = box.axis[2].count;
      panel.run_count = 0;
      box.for_each_line([&](Index image, Index z, Index y) {
        const Index line = panel.run_count++;
        lines[line] = {patch_.window_offset(image, z, y, 0), line * panel.length * panels.size};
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

  void pack_gradients(Real* packed, Index pitch, const Box& box, Range columns) const {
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
