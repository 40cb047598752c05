// A linear layer with int8 weights, as one job: each task quantizes its rows, multiplies, scales
// and adds the bias. The sums are of integers, so neither the cuts nor the instruction set change a
// bit. The twin is in _kernels/int8.py.
#pragma once

#include "../../runtime/read_ahead.h"
#include "tile.h"

namespace rushlight::RUSHLIGHT_ISA {

// A task's weights stay in the second-level cache while its rows pass by.
constexpr Index kTaskWeightBytes = 384 * 1024, kMostTaskRows = 4 * kBlockRows;
// Bytes multiply about this much faster than floats, so a task needs more of them.
constexpr Index kSpeedOverFloats = 4;

// A row is `scale * (level - zero)`.
struct RowScale {
  float scale;
  std::int32_t zero;
};

// To the nearest, and to even. A float of this size has its units in its last bit.
ALWAYS_INLINE Integers round_to_integers(Vector value) {
  const Vector shift = broadcast(0x1.8p23f);
  return bits(value + shift) - bits(shift);
}

inline RowScale quantize_row(const float* row, Index depth, std::uint8_t* levels) {
  const auto lesser = [](Vector a, Vector b) INLINE_LAMBDA { return a < b ? a : b; };
  const auto greater = [](Vector a, Vector b) INLINE_LAMBDA { return a > b ? a : b; };
  Vector lows{}, highs{};
  Integers not_finite{};
  for_each_vector(depth, [&](Index i, Index count) INLINE_LAMBDA {
    const Vector x = load(row + i, count);
    lows = lesser(lows, x), highs = greater(highs, x), not_finite |= bits(x - x);
  });
  if (sum_lanes(from_bits(not_finite)) != 0) {
    __builtin_memset(levels, 0, depth);
    return {__builtin_nanf(""), 0};
  }
  const float low = join_lanes(lows, lesser), high = join_lanes(highs, greater);
  const float step = (double{high} - low) / kHighestLevel;
  const float scale = high == low ? 1 : step < __FLT_MIN__ ? __FLT_MIN__ : step;
  const Vector inverse = broadcast(1 / scale);
  const Integers zero = round_to_integers(-low * inverse), highest = Integers{} + kHighestLevel;
  for_each_vector(depth, [&](Index i, Index count) INLINE_LAMBDA {
    const Integers level = round_to_integers(load(row + i, count) * inverse) + zero;
    store_levels(levels + i, level < highest ? level : highest);
  });
  return {scale, zero[0]};
}

// The epilogue, from a block's sums to its part of the result.
inline void scale_block(const Int8Product& product, const BlockSums& sums,
                        const RowScale* row_scales, Range rows, Range columns) {
  const std::int32_t* weight_sums = product.weight_sums + columns.first;
  const float* scales = product.scales + columns.first;
  alignas(64) float bias[kStrip] = {};
  for (Index i = 0; product.bias != nullptr && i < columns.count; i += kLanes)
    store(bias + i, load(product.bias + columns.first + i, columns.count - i));
  const Index out_step = product.columns;
  float* out = product.out + rows.first * out_step + columns.first;
  for (Index r = 0; r < rows.count; ++r, out += out_step) {
    const RowScale row = row_scales[r];
    for_each_vector(columns.count, [&](Index i, Index count) INLINE_LAMBDA {
      const Integers sum = load_integers(sums[r] + i) - row.zero * load_integers(weight_sums + i);
      const Vector scale = row.scale * load(scales + i);
      store(out + i, __builtin_convertvector(sum, Vector) * scale + load(bias + i), count);
      // Fetching the lines of the next strip overlaps with its products.
      if (i % 16 == 0) __builtin_prefetch(out + i + kStrip, 1, 2);
    });
  }
}

struct Cuts {
  explicit Cuts(const Int8Product& product) {
    // With few rows the time goes to reading the weights, which costs as much as some more rows.
    const double work = double(product.rows + 8) * product.depth * product.columns;
    const Index tasks = tasks_worth(work / kSpeedOverFloats);
    // Rows are cut first, since tasks that share rows must each quantize them.
    const Index row_tasks = tasks < kManyTasks ? tasks : 2 * kManyTasks;
    const Index cached_columns = max(kStrip, kTaskWeightBytes / product.depth);
    // Weights that outgrow the caches are read again for each block of rows, so those are tall.
    const Index least_rows = product.columns > 4 * cached_columns ? kMostTaskRows : kBlockRows;
    const Index task_rows = clamp(divide_up(product.rows, row_tasks), least_rows, kMostTaskRows);
    rows = Blocks(product.rows, task_rows, kBlockRows);
    const Index task_columns = divide_up(product.columns, divide_up(tasks, rows.count));
    columns = Blocks(product.columns, min(task_columns, cached_columns), kStrip);
  }

  Blocks rows, columns;
};

inline void take_tasks(const Int8Product& product, const Cuts& cuts, Tasks& tasks,
                       void (*multiply)(const Block&, Index, BlockSums&)) {
  const Index depth = product.depth, padded_depth = round_up(depth, kInt8Padding);
  // An odd number of cache lines, so that the rows do not crowd into a few of the cache's sets.
  const Index row_step = padded_depth | 64;
  const Scratch<std::uint8_t> levels(cuts.rows.size * row_step);
  RowScale row_scales[kMostTaskRows];
  alignas(64) BlockSums sums;

  for (Index task, quantized = -1; (task = tasks.take()) >= 0;) {
    const Range rows = cuts.rows[task / cuts.columns.count];
    const Range columns = cuts.columns[task % cuts.columns.count];
    for (Index r = 0; r < rows.count && quantized != rows.first; ++r) {
      const float* row = product.input + (rows.first + r) * depth;
      row_scales[r] = quantize_row(row, depth, levels + r * row_step);
    }
    quantized = rows.first;
    for (Index r = 0; r < rows.count; r += kBlockRows) {
      const Range some{rows.first + r, min(kBlockRows, rows.count - r)};
      for (Index column = columns.first; column < columns.end(); column += kStrip) {
        const Range strip{column, min(kStrip, columns.end() - column)};
        const Block block{levels + r * row_step,
                          product.weights + column * padded_depth,
                          some.count,
                          depth,
                          row_step,
                          kInt8Panel * padded_depth};
        multiply(block, strip.count, sums);
        scale_block(product, sums, row_scales + r, some, strip);
      }
    }
  }
}

inline void linear(const Int8Product& product, [[maybe_unused]] bool may_use_amx) {
  const Cuts cuts(product);
  on_each_thread(cuts.rows.count * cuts.columns.count, [&](Tasks& tasks) {
#ifdef __AMX_INT8__
    if (may_use_amx && product.rows > kTileRows) {
      const AmxTiles configured;
      return take_tasks(product, cuts, tasks, multiply_on_amx);
    }
#endif
    take_tasks(product, cuts, tasks, multiply_on_vectors);
  });
  if (product.rows <= kBlockRows) note_streamed(product.weights, product.columns * product.depth);
}

}  // namespace rushlight::RUSHLIGHT_ISA
