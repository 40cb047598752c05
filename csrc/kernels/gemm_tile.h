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

// The sums of a tile take three quarters of the registers; the operands need the rest.
constexpr int kTileRows = 6;
constexpr int kTileVectors = kRegisters / 8;
constexpr Index kPanelColumns = kTileVectors * kLanes;
// How much depth a tile sums before it stores (1024x1024 product).
constexpr Index kDepthBlock = 256;

struct Stepped {
  Index step;
  ALWAYS_INLINE Index operator[](Index i) const { return i * step; }
};

struct Listed {
  const Index* offsets;
  ALWAYS_INLINE Index operator[](Index i) const { return offsets[i]; }
};

// A product with at most kPanelColumns columns. Rows of `right` must end in a whole vector.
template <class Offsets>
struct Panel {
  const float* left;
  Offsets left_rows, left_depth;
  const float* right;
  Offsets right_depth;
  float* out;
  Offsets out_rows;
  Index rows, depth, columns;
  bool accumulate;    // add to `out`; otherwise start from the bias
  const float* bias;  // or null
  // Where the next panel's `right` lies, if it is contiguous and may have left the core's cache.
  const float* upcoming = nullptr;
};

template <int Rows, int Vectors, class Offsets>
ALWAYS_INLINE void gemm_tile(const Panel<Offsets>& panel, Index first_row, const float* prefetch) {
  const Index last_lanes = panel.columns - (Vectors - 1) * kLanes;
  const auto lanes = [=](int v) INLINE_LAMBDA { return v < Vectors - 1 ? kLanes : last_lanes; };

  const float* left[Rows];
  Vector sums[Rows][Vectors];
  UNROLL for (int r = 0; r < Rows; ++r) {
    left[r] = panel.left + panel.left_rows[first_row + r];
    UNROLL for (int v = 0; v < Vectors; ++v)
      sums[r][v] = Vector{};
  }

  const Offsets left_depth = panel.left_depth, right_depth = panel.right_depth;
  const float* const right_start = panel.right;
  for (Index k = 0, depth = panel.depth; k < depth; ++k) {
    Vector right[Vectors];
    UNROLL for (int v = 0; v < Vectors; ++v) {
      right[v] = load(right_start + right_depth[k] + v * kLanes);
      keep_in_register(right[v]);
    }
    __builtin_prefetch(prefetch + k * kLanes, 0, 2);
    UNROLL for (int r = 0; r < Rows; ++r) {
      const Vector element = broadcast(left[r][left_depth[k]]);
      UNROLL for (int v = 0; v < Vectors; ++v) {
        sums[r][v] = multiply_add(element, right[v], sums[r][v]);
      }
    }
  }

  const bool accumulate = panel.accumulate;
  const float* const bias = panel.bias;
  UNROLL for (int r = 0; r < Rows; ++r) {
    float* out = panel.out + panel.out_rows[first_row + r];
    if (const float* start = accumulate ? out : bias) {
      UNROLL for (int v = 0; v < Vectors; ++v)
        sums[r][v] += load(start + v * kLanes, lanes(v));
    }
    UNROLL for (int v = 0; v < Vectors; ++v)
      store(out + v * kLanes, sums[r][v], lanes(v));
  }
}

// Covers the rows from `row` on with tiles of `Rows`, and what is left with one shorter tile.
template <int Rows, int Vectors, class Offsets>
__attribute__((noinline)) void multiply_rows(const Panel<Offsets>& panel, Index row) {
  for (; row + Rows <= panel.rows; row += Rows) {
    // The first few tiles each prefetch their share of the upcoming panel.
    const Index tile = row / kTileRows;
    const bool prefetches = panel.upcoming != nullptr && tile < Vectors;
    gemm_tile<Rows, Vectors>(
        panel, row, prefetches ? panel.upcoming + tile * panel.depth * kLanes : panel.right);
  }
  if constexpr (Rows > 1) {
    if (row < panel.rows) multiply_rows<Rows - 1, Vectors>(panel, row);
  }
}

template <class Offsets, int Vectors = kTileVectors>
ALWAYS_INLINE void multiply_panel(const Panel<Offsets>& panel) {
  if constexpr (Vectors > 1) {
    if (panel.columns <= (Vectors - 1) * kLanes) return multiply_panel<Offsets, Vectors - 1>(panel);
  }
  multiply_rows<kTileRows, Vectors>(panel, 0);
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
