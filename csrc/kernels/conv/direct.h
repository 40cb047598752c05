// Direct convolution of any geometry, as matrix products. Rows are results, and the depth is a run
// of channels for each tap.
//
// The source is read where it lies if its channels are adjacent. Results near an edge then have
// fewer taps, so the padding is never multiplied. Otherwise a task first copies its patch.
#pragma once

#include "../gemm/tile.h"
#include "regions.h"

namespace rushlight::RUSHLIGHT_ISA {

// The output or the input gradient.
class DirectCorrelation {
 public:
  explicit DirectCorrelation(const Correlation& correlation)
      : c_(correlation),
        passes_(c_),
        panels_(column_panels(c_.columns)),
        results_(c_.source.batch * passes_.reach.results()),
        channels_(c_.channels, divide_up(block_depth() * passes_.count, c_.taps),
                  c_.taps > 256 * passes_.count ? 1 : min(kLanes, c_.channels)),
        wanted_(tasks_worth(1.0 * results_ * c_.taps * c_.source.channels *
                            round_up(c_.columns, kLanes))),
        boxes_(choose_boxes()),
        // Narrow groups go together, so that the source is read in whole cache lines.
        groups_(c_.groups, channels_.count == 1 ? kPanelColumns / c_.channels : 1),
        panel_groups_(panels_.count, panels_together()),
        patch_(passes_.reach, boxes_, groups_.size * channels_.size),
        in_place_(!gathers() && !has_slivers(boxes_)),
        tap_offsets_(c_.taps),
        weight_rows_(channels_.size * c_.taps) {
    list_taps();
  }

  // Each thread packs the weights for itself and keeps them for its next boxes. One copy for all
  // took up to twice as long where the cores share no cache (layer sweep).
  void run() const {
    const Index tasks_per_group = boxes_.count * groups_.count;
    on_each_thread(panel_groups_.count * tasks_per_group, [&](Tasks& tasks) {
      const Index blocks = panel_groups_.size * channels_.count;
      Scratch<Real> weights((keeps_weights() ? c_.groups * blocks : 1) * block_size());
      Scratch<Index> packed_for(groups_.count);
      for (Index i = 0; i < groups_.count; ++i) packed_for[i] = -1;
      for (Index task; (task = tasks.take()) >= 0;) {
        const Index panels = task / tasks_per_group, groups = task % groups_.count;
        run_box(boxes_[task % tasks_per_group / groups_.count], groups_[groups],
                panel_groups_[panels], weights, keeps_weights() && packed_for[groups] == panels);
        packed_for[groups] = panels;
      }
    });
  }

 private:
  // Results in a box: enough to reuse each block of weights, few enough for the L2 cache. A
  // thread's weights should stay in that cache too (layer sweep).
  static constexpr Index kBoxResults = 512, kFewestBoxResults = 48, kBlockDepth = 4096;
  static constexpr Index kBriefWeights = 72 * 1024, kLeastRun = 128;
  static constexpr Index kFewResults = 256, kLeastRegionSums = 12, kKeptWeights = 128 * 1024;

  // Results of one pass that all have the same taps.
  struct Region {
    Index pass;
    Range rows, taps[kSpatial];
  };

  // A box's results in lists: where each reads and writes, region by region.
  struct Rows {
    explicit Rows(Index most) : windows(most), results(most), regions(most) {}
    Scratch<Index> windows, results;
    Scratch<Region> regions;
    Index count = 0, region_count = 0;
  };

  // Few results use a block of weights only briefly, so it should not leave the L2 cache while it
  // is packed (infer). Short runs of channels would cost more than that saves (layer sweep).
  Index block_depth() const {
    if (results_ > kFewResults) return kBlockDepth;
    return min(kBlockDepth, max(kBriefWeights / panels_.size, kLeastRun * c_.taps));
  }

  // Gathering a patch from planes is so slow that all the panels should share one.
  bool gathers() const { return c_.source.channel_step != 1; }

  Boxes boxes_for(Index tasks) const {
    const Index panels = gathers() ? min(panels_.count, 2) : panels_.count;
    return {passes_.reach, c_.source.batch,
            clamp(divide_up(results_ * c_.groups * panels, min(wanted_, tasks)),
                  results_ > kFewResults ? kFewestBoxResults : 24, kBoxResults)};
  }

  Boxes choose_boxes() const {
    // Few results are cut only as far as it takes to have a few tasks, since each cut packs again.
    if (results_ <= kFewResults) return boxes_for(4);
    // Small images are much edge, and it takes several of them to fill the tiles of each region.
    const Boxes many = boxes_for(kManyTasks), few = boxes_for(8);
    return !gathers() && has_slivers(many) && !has_slivers(few) ? few : many;
  }

  Index panels_together() const {
    const Index tasks = panels_.count * boxes_.count * groups_.count;
    if (gathers()) return tasks / min(wanted_, 4);
    const Index fitting = kKeptWeights / (channels_.count * block_size());
    return min(tasks / wanted_, max(fitting, divide_up(64, panels_.size)));
  }

  // Whether the edges would cut a box into regions with too few sums to keep a tile busy.
  bool has_slivers(const Boxes& boxes) const {
    Index regions = 0;
    Range taps[kSpatial];
    for_each_region(passes_[0], c_.source, boxes[0], taps, [&](auto, auto) { ++regions; });
    return regions > 1 && boxes.size * (panels_.size / kLanes) < kLeastRegionSums * regions;
  }

  bool keeps_weights() const { return boxes_.count > 2; }

  // A block holds the weights of some channels for one panel, with a row for each (tap, channel).
  Index block_size() const { return c_.taps * channels_.size * panels_.size; }

  void list_taps() const {
    // A tap that no pass has is packed all the same, into the last rows.
    for (Index tap = 0; tap < c_.taps; ++tap)
      weight_rows_[tap] = (c_.taps - 1) * channels_.size * panels_.size;
    for (Index index = 0; index < passes_.tap_count(); ++index) {
      const Passes::Tap& tap = passes_.tap(index);
      const auto along = [&](int a) {
        return passes_.reach.axis[a].origin + tap.in_reach[a] * passes_.reach.axis[a].dilation;
      };
      tap_offsets_[index] = in_place_ ? pixel_offset(c_.source, 0, along(0), along(1), along(2))
                                      : patch_.tap_offset(tap);
      weight_rows_[tap.in_kernel] = index * channels_.size * panels_.size;
    }
    for (Index i = c_.taps; i < channels_.size * c_.taps; ++i)
      weight_rows_[i] = weight_rows_[i - c_.taps] + panels_.size;
  }

  void pack_weights(Real* block, Index group, Range channels, Range columns) const {
    if (c_.taps == 1) return c_.pack_weights(block, panels_.size, group, channels, columns);
    const Index adjacent = c_.backward ? 1 : channels.count;
    for (Index c = 0; c < channels.count; c += adjacent) {
      transpose_to_listed(block, {weight_rows_ + c * c_.taps},
                          c_.weights(group, channels.first + c, columns.first), c_.column_step(),
                          columns.count, adjacent * c_.taps);
    }
  }

  // A patch holds the padding, so there the whole box is one region.
  void list_regions(const Box& box, Index p, Rows& rows) const {
    const Pass& pass = passes_[p];
    const auto list = [&](const Box& part, const Range* taps) {
      list_region(part, {p, {}, {taps[0], taps[1], taps[2]}}, rows);
    };
    Range taps[] = {{0, pass.axis[0].taps}, {0, pass.axis[1].taps}, {0, pass.axis[2].taps}};
    if (in_place_) return for_each_region(pass, c_.source, box.within(pass), taps, list);
    list(box.within(pass), taps);
  }

  void list_region(const Box& box, Region region, Rows& rows) const {
    const Pass& pass = passes_[region.pass];
    const auto window = [&](Index image, Index z, Index y, Index x) {
      if (!in_place_) return patch_.window_offset(image, z, y, x);
      const auto along = [&](int a, Index j) {
        return (box.axis[a].first + j) * pass.axis[a].stride;
      };
      return pixel_offset(c_.source, box.images.first + image, along(0, z), along(1, y),
                          along(2, x));
    };
    const Index width = box.axis[2].count, window_step = window(0, 0, 0, 1) - window(0, 0, 0, 0),
                result_step = pass.axis[2].result_step * c_.target.step[2];
    Index count = rows.count;
    box.for_each_line([&](Index image, Index z, Index y) {
      const Index first_window = window(image, z, y, 0),
                  first_result = box.result(c_, pass, image, z, y) - c_.target.data;
      for (Index x = 0; x < width; ++x, ++count) {
        rows.windows[count] = first_window + x * window_step;
        rows.results[count] = first_result + x * result_step;
      }
    });
    region.rows = {rows.count, count - rows.count};
    rows.regions[rows.region_count++] = region;
    rows.count = count;
  }

  void run_box(const Box& box, Range groups, Range panels, Real* weights, bool is_packed) const {
    Scratch<Real> patch(in_place_ ? 0 : patch_.size());
    Scratch<PanelOfRuns::Run> runs(c_.taps);
    Rows rows(passes_.count * boxes_.size);
    for (Index p = 0; p < passes_.count; ++p) list_regions(box, p, rows);

    PanelOfRuns panel{};
    panel.left_step = 1;
    panel.right_step = panels_.size;
    for (Index block = 0; block < channels_.count; ++block) {
      const Range channels = channels_[block];
      const Range read{groups.first * c_.channels + channels.first, groups.count * channels.count};
      if (!in_place_) patch_.fill(patch, c_.source, box, read);
      panel.left = in_place_ ? c_.source.data + read.first : patch;
      panel.accumulate = block > 0;
      for (Index group = groups.first; group < groups.end(); ++group) {
        for (Index p = 0; p < panels.count; ++p) {
          const Range columns = panels_[panels.first + p];
          const Index place = (group * channels_.count + block) * panel_groups_.size + p;
          Real* const packed = weights + (keeps_weights() ? place * block_size() : 0);
          if (!is_packed) pack_weights(packed, group, channels, columns);
          panel.right = packed;
          panel.columns = columns.count;
          panel.out = c_.target.data + group * c_.columns + columns.first;
          panel.bias = c_.bias ? c_.bias + group * c_.columns + columns.first : nullptr;
          for (Index r = 0; r < rows.region_count; ++r) {
            const Region& region = rows.regions[r];
            panel.left_rows = {rows.windows + region.rows.first};
            panel.out_rows = {rows.results + region.rows.first};
            panel.rows = region.rows.count;
            list_runs(region, channels.count, runs, panel);
            multiply_panel(panel);
          }
        }
        panel.left += channels.count;
      }
    }
  }

  void list_runs(const Region& region, Index channels, PanelOfRuns::Run* runs,
                 PanelOfRuns& panel) const {
    const PassAxis* axis = passes_[region.pass].axis;
    const Index first = passes_.taps_of(region.pass).first;
    const Range* taps = region.taps;
    // Where nothing lies between one tap's channels and the next one's, a row of taps is one run.
    const bool joins = taps[0].count * taps[1].count > 0 && taps[2].count > 1 &&
                       channels == channels_.size &&
                       tap_offsets_[first + 1] - tap_offsets_[first] == channels;
    const Index together = joins ? taps[2].count : 1;
    Index count = 0;
    for (Index z = taps[0].first; z < taps[0].end(); ++z) {
      for (Index y = taps[1].first; y < taps[1].end(); ++y) {
        for (Index x = taps[2].first; x < taps[2].end(); x += together) {
          const Index tap = first + (z * axis[1].taps + y) * axis[2].taps + x;
          runs[count++] = {tap_offsets_[tap], tap * channels_.size * panels_.size};
        }
      }
    }
    panel.runs = runs;
    panel.run_count = count;
    panel.length = together * channels;
  }

  const Correlation& c_;
  const Passes passes_;
  const Blocks panels_;
  const Index results_;
  const Blocks channels_;
  const Index wanted_;
  const Boxes boxes_;
  const Blocks groups_, panel_groups_;
  const Patch patch_;
  const bool in_place_;
  // Where each tap of the passes lies in a window, and each (channel, tap) of the kernel in a
  // block.
  const Scratch<Index> tap_offsets_, weight_rows_;
};

}  // namespace rushlight::RUSHLIGHT_ISA
