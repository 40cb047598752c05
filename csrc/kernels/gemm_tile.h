// The micro-kernel under every matrix product and every dense convolution.
//
//   out[r][c] += sum over k of left[r][k] * right[k][c]
//
// Elements of `left` are broadcast one at a time, so they may lie anywhere: element (r, k) is at
// left_rows[r] + left_depth[k]. For a matrix both are multiples of a step. For a convolution they
// are lists, of where each window starts and of where each tap lies in a window, and that is why
// no im2col copy is needed.
#pragma once

#include "work.h"

namespace rushlight::RUSHLIGHT_ISA {

// The sums of a tile take up to three quarters of the registers; the operands need the rest.
constexpr int kTileRows = 6;
constexpr int kTileVectors = kRegisters / 8;
constexpr Index kPanelColumns = kTileVectors * kLanes;
// How much depth a tile sums before it stores (1024x1024 product).
constexpr Index kDepthBlock = 256;

// The narrowest tile is taller, for enough independent sums to hide the latency of an addition.
constexpr int tile_rows(int vectors) { return vectors == 1 ? 8 : kTileRows; }

struct Stepped {
  Index step;
  ALWAYS_INLINE Index operator[](Index i) const { return i * step; }
};

struct Listed {
  const Index* offsets;
  ALWAYS_INLINE Index operator[](Index i) const { return offsets[i]; }
};

// A product with at most kPanelColumns columns. Rows of `right` must end in a whole vector.
template <class Offsets, class RightOffsets = Stepped>
struct Panel {
  const float* left;
  Offsets left_rows, left_depth;
  const float* right;
  RightOffsets right_depth;
  float* out;
  Offsets out_rows;
  Index rows, depth, columns;
  bool accumulate;    // add to `out`; otherwise start from the bias
  const float* bias;  // or null
  // A block that the next panel reads and that may have left the core's cache.
  const float* upcoming = nullptr;
  Index upcoming_floats = 0;
};

// A prefetching tile asks for one cache line at each step of the depth.
constexpr Index kLineFloats = 16;

template <int Rows, int Vectors, bool Prefetches, class AnyPanel>
ALWAYS_INLINE void gemm_tile(const AnyPanel& panel, Index first_row, const float* prefetch) {
  const float* left[Rows];
  Vector sums[Rows][Vectors];
  UNROLL for (int r = 0; r < Rows; ++r) {
    left[r] = panel.left + panel.left_rows[first_row + r];
    keep_in_register(left[r]);
    // Waiting for these lines at the end cost a third of a shallow product's time (gpt).
    UNROLL for (int column = 0; column < Vectors * kLanes; column += kLineFloats)
      __builtin_prefetch(panel.out + panel.out_rows[first_row + r] + column, 1);
    UNROLL for (int v = 0; v < Vectors; ++v)
      sums[r][v] = Vector{};
  }

  const auto left_depth = panel.left_depth;
  const auto right_depth = panel.right_depth;
  const float* const right_start = panel.right;
  const Index depth = panel.depth;
  _Pragma("GCC unroll 2") for (Index k = 0; k < depth; ++k) {
    const float* right_row = right_start + right_depth[k];
    keep_in_register(right_row);
    Vector right[Vectors];
    UNROLL for (int v = 0; v < Vectors; ++v) {
      right[v] = load(right_row + v * kLanes);
      keep_in_register(right[v]);
    }
    if (Prefetches) __builtin_prefetch(prefetch + k * kLineFloats, 0, 2);
    UNROLL for (int r = 0; r < Rows; ++r) {
      const Vector element = broadcast(left[r][left_depth[k]]);
      UNROLL for (int v = 0; v < Vectors; ++v)
        sums[r][v] = multiply_add(element, right[v], sums[r][v]);
    }
  }

  const Index last_lanes = panel.columns - (Vectors - 1) * kLanes;
  const auto lanes = [=](int v) INLINE_LAMBDA { return v < Vectors - 1 ? kLanes : last_lanes; };
  const bool accumulate = panel.accumulate;
  const float* const bias = panel.bias;
  float* out[Rows];
  UNROLL for (int r = 0; r < Rows; ++r) {
    out[r] = panel.out + panel.out_rows[first_row + r];
    if (const float* start = accumulate ? out[r] : bias) {
      UNROLL for (int v = 0; v < Vectors; ++v)
        sums[r][v] += load(start + v * kLanes, lanes(v));
    }
  }
  UNROLL for (int r = 0; r < Rows; ++r) {
    UNROLL for (int v = 0; v < Vectors; ++v)
      store(out[r] + v * kLanes, sums[r][v], lanes(v));
  }
}

// Covers the rows from `row` on with tiles of `Rows`, and what is left with one shorter tile.
template <int Rows, int Vectors, class AnyPanel>
__attribute__((noinline)) void multiply_rows(const AnyPanel& panel, Index row) {
  if constexpr (Rows == tile_rows(Vectors)) {
    for (Index done = 0; done < panel.upcoming_floats && row + Rows <= panel.rows; row += Rows) {
      gemm_tile<Rows, Vectors, true>(panel, row, panel.upcoming + done);
      done += panel.depth * kLineFloats;
    }
  }
  // A last tile of one or two rows would have too few independent sums, so the last two tiles
  // share.
  const Index rest = (panel.rows - row) % Rows;
  const bool shares = Rows == kTileRows && 0 < rest && rest <= 2;
  for (const Index end = panel.rows - (shares ? Rows : 0); row + Rows <= end; row += Rows)
    gemm_tile<Rows, Vectors, false>(panel, row, nullptr);
  if constexpr (Rows > 1) {
    if (row < panel.rows) multiply_rows<Rows - 1, Vectors>(panel, row);
  }
}

template <class AnyPanel, int Vectors = kTileVectors>
ALWAYS_INLINE void multiply_panel(const AnyPanel& panel) {
  if constexpr (Vectors > 1) {
    if (panel.columns <= (Vectors - 1) * kLanes)
      return multiply_panel<AnyPanel, Vectors - 1>(panel);
  }
  multiply_rows<tile_rows(Vectors), Vectors>(panel, 0);
}

inline Blocks column_panels(Index columns) { return Blocks(columns, kPanelColumns, kLanes); }

// Arithmetic and nothing else, on all threads: the peak that benchmarks compare with.
// Returns how many multiply-adds it did.
inline double multiply_adds(Index rounds) {
  constexpr int kSums = kTileRows * kTileVectors;
  parallel_for(kManyTasks, [=](Index task) {
    Vector sums[kSums], total{};
    const Vector factor = broadcast(1.0f / static_cast<float>(task + 2));
    UNROLL for (int i = 0; i < kSums; ++i)
      sums[i] = broadcast(i);
    for (Index round = 0; round < rounds; ++round) {
      UNROLL for (int i = 0; i < kSums; ++i)
        sums[i] = multiply_add(sums[i], factor, factor);
    }
    UNROLL for (int i = 0; i < kSums; ++i)
      total += sums[i];
    [[maybe_unused]] volatile float kept = sum_lanes(total);
  });
  return static_cast<double>(rounds) * kManyTasks * kSums * kLanes;
}

}  // namespace rushlight::RUSHLIGHT_ISA
