// Batched matrix products: blocking, packing and threading around the tile.
#pragma once

#include "epilogue.h"
#include "pack.h"
#include "tile.h"

namespace rushlight::RUSHLIGHT_ISA {

// A task's block of the result. With a block of depth, it fits the L2 cache (1024x1024 product).
// With 64-byte vectors, a deeper block that stores its sums less often gains 4% (embed).
constexpr bool kIsDeep = kVectorBytes == 64;
constexpr Index kTaskRows = kIsDeep ? 96 : 144, kTaskColumns = kIsDeep ? 384 : 512;
constexpr Index kTaskDepth = kIsDeep ? 384 : kDepthBlock;
constexpr Index kMostKeptElements = 8 * 1024 * 1024 / sizeof(Real);
// Beyond this, finer tasks slow the products of gpt and mlp on two cores.
constexpr double kMostExtraMoves = 0.017;
// What a partial sum costs, in moves: it goes out to the L3 cache and back (lstm).
constexpr double kPartialSumMoves = 16;
// Turning a transposed left operand round pays beyond so many columns, if a block of its depth
// spans so many elements (the weight gradients of gpt, lstm and mlp), and if its lines are a
// multiple of so many apart, which crowds them into a few of the cache's sets.
constexpr Index kMostUnpackedColumns = 64, kMostUnpackedSpan = 32 * kDepthBlock;
constexpr Index kCrowdingStep = 1024 / sizeof(Real);
// A smaller product is done before its operands would reach another core (pinn at odd sizes).
constexpr double kLeastSharedMultiplyAdds = 1024 * 1024;

// The 16-bit floats are widened a block at a time as they are packed, and rounded once at the end.
template <class Stored>
class Matmul {
 public:
  explicit Matmul(const MatrixProduct<Stored>& product)
      : p_(product), panels_(column_panels(p_.columns)) {
    const Cuts cuts = choose_cuts();
    rows_ = Blocks(p_.rows, divide_up(p_.rows, cuts.rows), kTileRows);
    panel_groups_ = Blocks(panels_.count, divide_up(panels_.count, cuts.columns));
    parts_ = Blocks(p_.depth, divide_up(p_.depth, cuts.depth));
  }

  void run() const {
    const Index size = p_.batch * p_.rows * p_.columns, per_group = p_.batch * rows_.count;
    Scratch<Real> partials(parts_.count > 1 ? parts_.count * size : 0);
    // A thread keeps the panels that it has packed for its next rows. One copy for all was slower
    // where the cores share no cache (gpt).
    const Index group_elements = panel_groups_.size * parts_.size * panels_.size;
    const bool keeps = rows_.count > 2 && p_.batch == 1 && group_elements <= kMostKeptElements;
    const Axis outer = keeps && major_axis() == kRows ? kDepth : major_axis();
    on_each_thread(parts_.count * panel_groups_.count * per_group, [&](Tasks& tasks) {
      const Scratch<Real> kept(keeps ? group_elements : 0);
      for (Index index, previous = -1; (index = tasks.take()) >= 0; previous = index / per_group) {
        const Task task = task_at(index, outer);
        const Index matrix = task.block / rows_.count;
        const Range rows = rows_[task.block % rows_.count], group = panel_groups_[task.group];
        const KeptPanels panels{keeps ? static_cast<Real*>(kept) : nullptr,
                                keeps && index / per_group == previous};
        const Index first = panels_[group.first].first;
        const Index corner = (matrix * p_.rows + rows.first) * p_.columns + first;
        if (parts_.count > 1) {
          multiply_block(matrix, rows, parts_[task.part], group, panels,
                         partials + task.part * size + corner, p_.columns);
        } else if constexpr (kIsWide) {
          multiply_block(matrix, rows, parts_[0], group, panels, p_.out + corner, p_.columns);
        } else {
          const Index columns = panels_[group.end() - 1].end() - first;
          const Index pitch = spread_pitch(columns);
          const Scratch<Real> sums(rows.count * pitch);
          multiply_block(matrix, rows, parts_[0], group, panels, sums, pitch);
          store_sums<Stored>(p_.out + corner, p_.columns, sums, pitch, rows.count, columns,
                             nullptr);
        }
      }
    });
    if (parts_.count > 1) join_partial_sums<Stored>(partials, parts_.count, size, p_.out);
  }

 private:
  static constexpr bool kIsWide = std::is_same_v<Stored, Real>;

  enum Axis { kRows, kColumns, kDepth };

  struct Cuts {
    Index rows, columns, depth;
  };

  // A block of rows of some matrix, a group of panels, and a part of the depth.
  struct Task {
    Index block, group, part;
  };

  struct KeptPanels {
    Real* data;  // or null
    bool are_packed;
  };

  // The axis that moves slowest in the memory of the largest of the three matrices. Threads divide
  // this one, as they do in element-wise kernels, so that each finds its share in its own cache
  // (mlp).
  Axis major_axis() const {
    if (p_.batch > 1 || p_.depth <= min(p_.rows, p_.columns)) return kRows;
    if (p_.columns <= p_.rows) return p_.left.row_step == 1 ? kDepth : kRows;
    return p_.right.row_step == 1 ? kColumns : kDepth;
  }

  Task task_at(Index index, Axis outer) const {
    const Index blocks = p_.batch * rows_.count, groups = panel_groups_.count, parts = parts_.count;
    if (outer == kRows) return {index / parts / groups, index / parts % groups, index % parts};
    if (outer == kColumns) return {index % blocks, index / blocks / parts, index / blocks % parts};
    return {index % blocks, index / blocks % groups, index / blocks / groups};
  }

  Cuts choose_cuts() const {
    const double results = 1.0 * p_.batch * p_.rows * round_up(p_.columns, kLanes);
    if (results * max(p_.depth, 16) < kLeastSharedMultiplyAdds) return {1, 1, 1};
    const Index wanted = divide_up(tasks_worth(results * p_.depth), p_.batch);
    const Index task_columns = clamp(kMostKeptElements / 8 / max(p_.depth, 1), 128, kTaskColumns);
    Cuts cuts{divide_up(p_.rows, kTaskRows), divide_up(panels_.count, task_columns / panels_.size),
              1};
    if (p_.batch == 1 && major_axis() == kRows && p_.rows >= 4 * kTileRows)
      cuts.rows = max(cuts.rows, 2);
    if (major_axis() == kColumns && panels_.count > 1) cuts.columns = max(cuts.columns, 2);
    // A cut repeats the reading of an operand, or adds partial sums. These are its extra moves for
    // each multiply-add. The cheapest cut is doubled while more tasks are wanted and worth it.
    const double never = __builtin_inf(), left_moves = p_.left.row_step == 1 ? 3 : 1;
    for (Index tasks; (tasks = cuts.rows * cuts.columns * cuts.depth) < wanted;) {
      const double by_rows =
          p_.rows >= 4 * kTileRows * cuts.rows ? 2.0 * cuts.rows / p_.rows : never;
      const double by_columns =
          panels_.count > cuts.columns ? left_moves * cuts.columns / p_.columns : never;
      const double by_depth = p_.depth >= 2 * kDepthBlock * cuts.depth
                                  ? kPartialSumMoves * cuts.depth / p_.depth
                                  : never;
      const double cost = __builtin_fmin(by_rows, __builtin_fmin(by_columns, by_depth));
      if (cost == never || (cost > kMostExtraMoves && p_.batch * tasks >= 4)) break;
      (cost == by_columns ? cuts.columns : cost == by_rows ? cuts.rows : cuts.depth) *= 2;
    }
    return cuts;
  }

  const Stored* right_at(Index matrix, Index k, Index column) const {
    const Matrices<Stored>& right = p_.right;
    return right.data + matrix * right.batch_step + k * right.row_step + column * right.column_step;
  }

  // The CPU prefetches by itself unless a panel is a short piece of many long rows.
  Upcoming unpacked(Index matrix, Index k, Index column) const {
    if constexpr (kIsWide) {
      if (p_.right.column_step == 1 && p_.right.row_step > kPanelColumns) {
        return {right_at(matrix, k, column), divide_up(panels_.size, kLineElements), kLineElements,
                p_.right.row_step};
      }
    }
    return {};
  }

  // What a thread will most likely need of the left operand after this block: the rest of its
  // depth, and then the next rows. Fetching it early saves lstm and gpt 3% to 6%.
  Upcoming left_after(Index matrix, Range rows, Range part, Range depth) const {
    if constexpr (kIsWide) {
      const Matrices<Stored>& left = p_.left;
      const Real* const start = left.data + matrix * left.batch_step;
      if (left.column_step == 1 && left.row_step == part.count) {
        return Upcoming::run(
            start + rows.end() * left.row_step + rows.count * (depth.first - part.first),
            rows.count * depth.count, depth.count);
      }
      if (left.row_step == 1 && left.column_step > rows.count) {
        const Index corner = depth.end() < part.end() ? rows.first + depth.end() * left.column_step
                                                      : rows.end() + part.first * left.column_step;
        return {start + corner, divide_up(rows.count, kLineElements), kLineElements,
                left.column_step};
      }
    }
    return {};
  }

  void pack_right(Real* target, Index matrix, Range depth, Range columns) const {
    pack_block<Stored>(target, panels_.size, right_at(matrix, depth.first, columns.first),
                       depth.count, p_.right.row_step, columns.count, p_.right.column_step);
  }

  // `out` is the block's own corner.
  void multiply_block(Index matrix, Range rows, Range part, Range group, KeptPanels kept, Real* out,
                      Index out_pitch) const {
    const Matrices<Stored>& left = p_.left;
    const Blocks depths(part.count, kTaskDepth, kLanes);
    const bool packs_left =
        !kIsWide || (left.row_step == 1 && group.count * panels_.size > kMostUnpackedColumns &&
                     left.column_step * depths.size > kMostUnpackedSpan &&
                     left.column_step % kCrowdingStep == 0);
    const Index left_pitch = spread_pitch(depths.size);
    // The right operand is read in place if it is already compact, or is read only once.
    const bool right_is_usable = kIsWide && p_.right.column_step == 1 && p_.columns % kLanes == 0 &&
                                 (p_.right.row_step <= kPanelColumns || rows.count <= kTileRows);
    Scratch<Real> left_block(packs_left ? rows.count * left_pitch : 0);
    Scratch<Real> right_block(depths.size * panels_.size);

    Panel<Stepped> panel{};
    panel.rows = rows.count;
    panel.left_rows = {packs_left ? left_pitch : left.row_step};
    panel.left_depth = {packs_left ? 1 : left.column_step};
    panel.out_rows = {out_pitch};
    Real bias[kPanelColumns];
    for (Index block = 0; block < depths.count; ++block) {
      const Range depth{part.first + depths[block].first, depths[block].count};
      panel.depth = depth.count;
      panel.accumulate = block > 0;
      const Stored* corner = left.data + matrix * left.batch_step + rows.first * left.row_step +
                             depth.first * left.column_step;
      if (packs_left) {
        pack_block<Stored>(left_block, left_pitch, corner, rows.count, left.row_step, depth.count,
                           left.column_step);
      }
      panel.left = packs_left ? left_block : in_place(corner);
      const Upcoming next_left = left_after(matrix, rows, part, depth);
      for (Index index = group.first; index < group.end(); ++index) {
        const Range columns = panels_[index];
        panel.right_depth = {panels_.size};
        if (kept.data != nullptr) {
          if (!kept.are_packed) pack_right(kept.data, matrix, depth, columns);
          panel.right = kept.data;
          kept.data += depth.count * panels_.size;
        } else if (right_is_usable) {
          panel.right = in_place(right_at(matrix, depth.first, columns.first));
          panel.right_depth = {p_.right.row_step};
        } else {
          pack_right(right_block, matrix, depth, columns);
          panel.right = right_block;
        }
        if (kept.are_packed) {
          panel.upcoming[0] = Upcoming::run(kept.data, depth.count * panels_.size, depth.count);
        } else if (index + 1 < group.end()) {
          panel.upcoming[0] = unpacked(matrix, depth.first, columns.end());
        } else {
          panel.upcoming[0] = unpacked(matrix, depth.end(), panels_[group.first].first);
        }
        panel.upcoming[1] = next_left.share(index - group.first, group.count);
        panel.columns = columns.count;
        panel.bias = nullptr;
        if (p_.bias != nullptr && depth.first == 0) {
          if (!kIsWide)
            pack_block<Stored>(bias, 0, p_.bias + columns.first, 1, 0, columns.count, 1);
          panel.bias = kIsWide ? in_place(p_.bias + columns.first) : bias;
        }
        panel.out = out + columns.first - panels_[group.first].first;
        multiply_panel(panel);
      }
    }
  }

  const MatrixProduct<Stored> p_;
  Blocks panels_, panel_groups_, rows_, parts_;
};

}  // namespace rushlight::RUSHLIGHT_ISA
