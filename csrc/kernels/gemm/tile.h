// The micro-kernel under every matrix product and every dense convolution.
//
//   out[r][c] += sum over k of left[r][k] * right[k][c]
//
// Elements of `left` are broadcast one at a time, so they may lie anywhere: each row has its own
// start, and each step of the depth its offset from there. For a matrix both are multiples of a
// step. For a convolution they are lists, of where each window starts and of where each tap lies in
// a window, and that is why no im2col copy is needed.
#pragma once

#include "pack.h"

namespace rushlight::RUSHLIGHT_ISA {

// The sums of a tile take up to three quarters of the registers; the operands need the rest.
constexpr int kTileRows = 6;
constexpr int kTileVectors = kRegisters / 8;
constexpr Index kPanelColumns = kTileVectors * kLanes;
// How much depth a tile sums before it stores (1024x1024 product).
constexpr Index kDepthBlock = 256;

// The narrowest tile is taller, for enough independent sums to hide the latency of an addition.
constexpr int tile_rows(int vectors) { return vectors == 1 ? 8 : kTileRows; }

// Memory to prefetch. Each of the first `tiles` asks for one cache line at each step of the depth.
struct Upcoming {
  static Upcoming run(const Real* start, Index elements, Index depth) {
    return {start, divide_up(elements, depth * kLineElements), depth * kLineElements,
            kLineElements};
  }

  // One of `count` equal shares.
  Upcoming share(Index index, Index count) const {
    const Index each = divide_up(tiles, count), before = index * each;
    return {start + before * tile_step, clamp(tiles - before, 0, each), tile_step, line_step};
  }

  const Real* start;
  Index tiles, tile_step, line_step;
};

// A product with at most kPanelColumns columns. Rows of `right` must end in a whole vector.
template <class Offsets>
struct Panel {
  static constexpr bool kPrefetches = true;

  // Calls visit(offset in a row of `left`, row of `right`) all along the depth.
  template <class Visit>
  ALWAYS_INLINE void for_each_step(const Visit& visit) const {
    const Offsets along_left = left_depth, along_right = right_depth;
    const Real* const start = right;
    _Pragma("GCC unroll 2") for (Index k = 0, end = depth; k < end; ++k)
        visit(along_left[k], start + along_right[k]);
  }

  const Real* left;
  Offsets left_rows, left_depth;
  const Real* right;
  Offsets right_depth;
  Real* out;
  Offsets out_rows;
  Index rows, depth, columns;
  bool accumulate;   // add to `out`; otherwise start from the bias
  const Real* bias;  // or null
  // What later panels read, if that may be outside the core's cache.
  Upcoming upcoming[2] = {};
};

// A product whose depth is several runs of one length, such as the channels under each tap.
struct PanelOfRuns {
  static constexpr bool kPrefetches = false;

  // Where a run starts in a row of `left`, and in `right`.
  struct Run {
    Index left, right;
  };

  template <class Visit>
  ALWAYS_INLINE void for_each_step(const Visit& visit) const {
    const Index along_left = left_step, along_right = right_step, span = length * left_step;
    for (const Run *run = runs, *end = runs + run_count; run < end; ++run) {
      const Real* row = right + run->right;
      Index offset = run->left;
      const Index last = offset + span;
      do {
        visit(offset, row);
        row += along_right;
      } while ((offset += along_left) != last);
    }
  }

  const Real *left, *right, *bias;
  Real* out;
  Listed left_rows, out_rows;
  const Run* runs;
  Index rows, columns, run_count, length, left_step, right_step;
  bool accumulate;
};

template <class Element, int Rows>
ALWAYS_INLINE void find_rows(Element* (&rows)[Rows], Element* start, Stepped offsets, Index first) {
  UNROLL for (int r = 0; r < Rows; ++r)
    rows[r] = r == 0 ? start + offsets[first] : rows[r - 1] + offsets.step;
}

template <class Element, int Rows>
ALWAYS_INLINE void find_rows(Element* (&rows)[Rows], Element* start, Listed offsets, Index first) {
  UNROLL for (int r = 0; r < Rows; ++r)
    rows[r] = start + offsets[first + r];
}

// The epilogue: adds the bias or what `out` holds, and stores. Each choice is made once for all the
// rows, which gains shallow products up to 3%.
template <int Rows, int Vectors, class AnyPanel>
ALWAYS_INLINE void store_tile(const AnyPanel& panel, Index first_row,
                              Vector (&sums)[Rows][Vectors]) {
  constexpr int kLast = Vectors - 1;
  const Index last_lanes = panel.columns - kLast * kLanes;
  const auto lanes = [=](int v) INLINE_LAMBDA { return v < kLast ? kLanes : last_lanes; };
  Real* out[Rows];
  find_rows(out, panel.out, panel.out_rows, first_row);
  if (panel.accumulate) {
    UNROLL for (int r = 0; r < Rows; ++r) {
      UNROLL for (int v = 0; v < Vectors; ++v)
        sums[r][v] += load(out[r] + v * kLanes, lanes(v));
    }
  } else if (panel.bias != nullptr) {
    UNROLL for (int v = 0; v < Vectors; ++v) {
      const Vector bias = load(panel.bias + v * kLanes, lanes(v));
      UNROLL for (int r = 0; r < Rows; ++r)
        sums[r][v] += bias;
    }
  }
  Vector last[Rows];
  UNROLL for (int r = 0; r < Rows; ++r) {
    UNROLL for (int v = 0; v < kLast; ++v)
      store(out[r] + v * kLanes, sums[r][v]);
    out[r] += kLast * kLanes;
    last[r] = sums[r][kLast];
  }
  store_each(out, last, last_lanes);
}

template <int Rows, int Vectors, bool Prefetches, class AnyPanel>
ALWAYS_INLINE void gemm_tile(const AnyPanel& panel, Index first_row, const Real* prefetch = nullptr,
                             Index prefetch_step = 0) {
  const Real *left[Rows], *out[Rows];
  find_rows(left, panel.left, panel.left_rows, first_row);
  find_rows<const Real>(out, panel.out, panel.out_rows, first_row);
  Vector sums[Rows][Vectors];
  UNROLL for (int r = 0; r < Rows; ++r) {
    keep_in_register(left[r]);
    // Waiting for these lines at the end cost a third of a shallow product's time (gpt).
    UNROLL for (int column = 0; column < Vectors * kLanes; column += kLineElements)
      __builtin_prefetch(out[r] + column, 1);
    UNROLL for (int v = 0; v < Vectors; ++v)
      sums[r][v] = Vector{};
  }

  panel.for_each_step([&](Index offset, const Real* right_row) INLINE_LAMBDA {
    keep_in_register(right_row);
    Vector right[Vectors];
    UNROLL for (int v = 0; v < Vectors; ++v) {
      right[v] = load(right_row + v * kLanes);
      keep_in_register(right[v]);
    }
    if (Prefetches) {
      __builtin_prefetch(prefetch, 0, 2);
      prefetch += prefetch_step;
    }
    UNROLL for (int r = 0; r < Rows; ++r) {
      const Vector element = broadcast(load_one(left[r] + offset));
      UNROLL for (int v = 0; v < Vectors; ++v)
        sums[r][v] = multiply_add(element, right[v], sums[r][v]);
    }
  });
  store_tile(panel, first_row, sums);
}

// Covers the rows from `row` on with tiles of `Rows`, and what is left with one shorter tile.
template <int Rows, int Vectors, class AnyPanel>
__attribute__((noinline)) void multiply_rows(const AnyPanel& panel, Index row) {
  if constexpr (AnyPanel::kPrefetches && Rows == tile_rows(Vectors)) {
    const Upcoming &first = panel.upcoming[0], &second = panel.upcoming[1];
    for (Index tile = 0; tile < first.tiles + second.tiles && row + Rows <= panel.rows;
         ++tile, row += Rows) {
      const Upcoming& next = tile < first.tiles ? first : second;
      const Index own = tile < first.tiles ? tile : tile - first.tiles;
      gemm_tile<Rows, Vectors, true>(panel, row, next.start + own * next.tile_step, next.line_step);
    }
  }
  // A last tile of under four rows has too few independent sums, so the last two tiles share.
  const Index rest = (panel.rows - row) % Rows;
  const bool shares = Rows == kTileRows && 0 < rest && rest <= 3;
  for (const Index end = panel.rows - (shares ? Rows : 0); row + Rows <= end; row += Rows)
    gemm_tile<Rows, Vectors, false>(panel, row);
  if constexpr (Rows == kTileRows) {
    if (shares && rest < 3) return multiply_rows<4, Vectors>(panel, row);
  }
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

// A product with any number of columns. So few rows leave registers for a wider tile, and need its
// sums to hide the latency of an addition.
template <int Rows = 4>
void multiply_long_rows(Panel<Listed> panel) {
  if constexpr (Rows > 1) {
    if (panel.rows < Rows) return multiply_long_rows<Rows - 1>(panel);
  }
  constexpr int kVectors = min(8, (kRegisters - 1) / (Rows + 1));
  for (Index rest = panel.columns; rest > 0; rest -= panel.columns) {
    if (panel.rows == Rows && rest >= kVectors * kLanes) {
      panel.columns = kVectors * kLanes;
      gemm_tile<Rows, kVectors, false>(panel, 0);
    } else {
      panel.columns = min(rest, kPanelColumns);
      multiply_panel(panel);
    }
    panel.right += panel.columns;
    panel.out += panel.columns;
  }
}

inline Blocks column_panels(Index columns) { return Blocks(columns, kPanelColumns, kLanes); }

// Where each panel is a task, `times` over: narrower ones, if the threads then finish sooner. The
// width changes no sum.
inline Blocks panels_as_tasks(Index columns, Index times) {
  // A narrower tile loads more for each multiply-add, which costs about a third of a vector.
  const auto duration = [=](const Blocks& panels) {
    return divide_up(panels.count * times, thread_count()) * (3 * panels.size + kLanes);
  };
  Blocks best = column_panels(columns);
  for (Index width = kPanelColumns - kLanes; width > 0; width -= kLanes) {
    if (const Blocks panels(columns, width, kLanes); duration(panels) < duration(best))
      best = panels;
  }
  return best;
}

// Arithmetic and nothing else, on all threads: the peak that benchmarks compare with.
// Returns how many multiply-adds it did.
inline double multiply_adds(Index rounds) {
  constexpr int kSums = kTileRows * kTileVectors;
  parallel_for(kManyTasks, [=](Index task) {
    Vector sums[kSums], total{};
    const Vector factor = broadcast(1.0f / static_cast<Real>(task + 2));
    UNROLL for (int i = 0; i < kSums; ++i)
      sums[i] = broadcast(i);
    for (Index round = 0; round < rounds; ++round) {
      UNROLL for (int i = 0; i < kSums; ++i)
        sums[i] = multiply_add(sums[i], factor, factor);
    }
    UNROLL for (int i = 0; i < kSums; ++i)
      total += sums[i];
    [[maybe_unused]] volatile Real kept = sum_lanes(total);
  });
  return static_cast<double>(rounds) * kManyTasks * kSums * kLanes;
}

}  // namespace rushlight::RUSHLIGHT_ISA
