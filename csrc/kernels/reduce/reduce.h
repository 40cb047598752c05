// Sums. Short chunks are added as `Real` and the chunks are joined in float64, so the error
// does not grow with the length.
#pragma once

#include "../../typed_kernels.h"
#include "../gemm/pack.h"
#include "../simd/narrow.h"
#include "../simd/real_math.h"

namespace rushlight::RUSHLIGHT_ISA {

constexpr Index kMostChunkRows = 1024, kRowsAtOnce = 8;

// How far to look ahead in a matrix whose columns are summed kRowsAtOnce rows at a time.
constexpr Index ahead_in_columns(Index columns) {
  return round_up(kSweepAhead, kRowsAtOnce * max(columns, 1));
}

// Sums `Sums` terms down each column of `matrices` matrices with `rows` rows each.
// add(sums, matrix, row, column, lanes) adds one vector of each term, with rows counted through all
// the matrices; finish(matrix, column, totals) takes the result.
template <int Sums, class Add, class Finish>
void sum_columns(Index matrices, Index rows, Index columns, const Add& add, const Finish& finish) {
  constexpr Index kMostColumns = 1024;
  const Blocks strips(columns, kMostColumns, kLanes);
  const Index fewest_rows = max(64, kTaskElements / strips.size);
  const Blocks chunks(rows, clamp(matrices * rows / kManyTasks, fewest_rows, kMostChunkRows));
  const Index pitch = round_up(columns, kLanes), per_matrix = chunks.count * strips.count;

  Scratch<Real> partials(matrices * chunks.count * Sums * pitch);
  parallel_ranges(matrices * per_matrix, chunks.size * strips.size, [&](Range range) {
    const Add add_terms = add;  // a local copy, whose captures can stay in registers
    for (Index task = range.first; task < range.end(); ++task) {
      const Range strip = strips[task % strips.count];
      const Range chunk = chunks[task % per_matrix / strips.count];
      const Index matrix = task / per_matrix, first = matrix * rows + chunk.first,
                  end = first + chunk.count;
      Real* partial = partials + task / strips.count * Sums * pitch;
      for (Index top = first; top < end; top += kRowsAtOnce) {
        const Index bottom = min(top + kRowsAtOnce, end);
        for_each_vector(strip.count, [&](Index i, Index lanes) INLINE_LAMBDA {
          Vector sums[Sums] = {};
          for (Index row = top; row < bottom; ++row)
            add_terms(sums, matrix, row, strip.first + i, lanes);
          UNROLL for (int s = 0; s < Sums; ++s) {
            Real* place = partial + s * pitch + strip.first + i;
            store(place, top == first ? sums[s] : load(place) + sums[s]);
          }
        });
      }
    }
  });

  const Index vectors = pitch / kLanes;
  parallel_ranges(matrices * vectors, chunks.count * Sums * kLanes * 4, [&](Range range) {
    for (Index task = range.first; task < range.end(); ++task) {
      const Index matrix = task / vectors, column = task % vectors * kLanes;
      const Real* partial = partials + matrix * chunks.count * Sums * pitch + column;
      double totals[Sums][kLanes] = {};
      for (Index chunk = 0; chunk < chunks.count; ++chunk) {
        for (int s = 0; s < Sums; ++s, partial += pitch) {
          for (int lane = 0; lane < kLanes; ++lane) totals[s][lane] += partial[lane];
        }
      }
      for (Index lane = 0; lane < min(kLanes, columns - column); ++lane) {
        double of_column[Sums];
        for (int s = 0; s < Sums; ++s) of_column[s] = totals[s][lane];
        finish(matrix, column + lane, of_column);
      }
    }
  });
}

// Sums `Sums` terms along one run, lane by lane. add(sums, first, lanes) adds one vector of each
// term.
template <int Sums, class Add>
ALWAYS_INLINE void sum_in_lanes(Index length, Vector (&totals)[Sums], const Add& add) {
  constexpr int kChains = 4;
  Vector chains[kChains][Sums] = {};
  Index i = 0;
  for (; i + kChains * kLanes <= length; i += kChains * kLanes) {
    UNROLL for (int c = 0; c < kChains; ++c)
      add(chains[c], i + c * kLanes, kLanes);
  }
  for (; i < length; i += kLanes) add(chains[0], i, length - i);
  UNROLL for (int s = 0; s < Sums; ++s)
    totals[s] = (chains[0][s] + chains[1][s]) + (chains[2][s] + chains[3][s]);
}

template <int Sums, class Add>
ALWAYS_INLINE void sum_run(Index length, Real (&totals)[Sums], const Add& add) {
  Vector lanes[Sums];
  sum_in_lanes(length, lanes, add);
  UNROLL for (int s = 0; s < Sums; ++s)
    totals[s] = sum_lanes(lanes[s]);
}

// Each row gives one sum, or with a `width` of 2, those of its even and of its odd elements.
template <class Stored, class Term>
void sum_rows(const Stored* input, Index rows, Index length, Index width, const Term& term,
              const Real* centres, Real* out) {
  const Blocks chunks(length, 128 * kLanes, kLanes);
  Scratch<Real> scratch(chunks.count > 1 ? rows * chunks.count * width : 0);
  Real* partials = chunks.count > 1 ? static_cast<Real*>(scratch) : out;
  parallel_ranges(rows * chunks.count, chunks.size, [&](Range range) {
    const Integers is_even = (lane_numbers() & 1) == 0;
    Index row = range.first / chunks.count, part = range.first % chunks.count;
    for (Index i = range.first; i < range.end(); ++i) {
      const Range chunk = chunks[part];
      const Stored* run = input + row * length + chunk.first;
      Vector centre{}, total[1];
      if (centres)
        centre =
            is_even ? broadcast(centres[row * width]) : broadcast(centres[row * width + width - 1]);
      sum_in_lanes(chunk.count, total, [&](Vector* sums, Index at, Index lanes) INLINE_LAMBDA {
        sums[0] += term(first_lanes(load(run + at, lanes) - centre, lanes));
      });
      if (width == 1) {
        partials[i] = sum_lanes(total[0]);
      } else {
        partials[2 * i] = sum_lanes(is_even ? total[0] : Vector{});
        partials[2 * i + 1] = sum_lanes(is_even ? Vector{} : total[0]);
      }
      if (++part == chunks.count) part = 0, ++row;
    }
  });
  for (Index row = 0; row < rows && chunks.count > 1; ++row) {
    for (Index column = 0; column < width; ++column) {
      double total = 0;
      for (Index s = 0; s < chunks.count; ++s)
        total += partials[(row * chunks.count + s) * width + column];
      out[row * width + column] = static_cast<Real>(total);
    }
  }
}

template <class Stored, class Term>
void sum_terms(const Stored* input, Index outer, Index count, Index inner, const Term term,
               const Real* centres, Real* out) {
  if (inner <= 2) return sum_rows(input, outer, count * inner, inner, term, centres, out);
  sum_columns<1>(
      outer, count, inner,
      [=, ahead = ahead_in_columns(inner)](Vector* sums, Index matrix, Index row, Index column,
                                           Index lanes) INLINE_LAMBDA {
        const Vector x = load_swept(input + row * inner + column, lanes, ahead);
        sums[0] += term(centres ? x - load(centres + matrix * inner + column, lanes) : x);
      },
      [=](Index matrix, Index column, const double* totals) {
        out[matrix * inner + column] = static_cast<Real>(totals[0]);
      });
}

// Sums the middle axis of a contiguous (outer, count, inner) array, or its squares. Unless
// `centres` is null, the terms are measured from those, which lie like `out`.
template <class Stored>
void sum(const Stored* input, Index outer, Index count, Index inner, bool squares,
         const Real* centres, Real* out) {
  if (squares)
    return sum_terms(
        input, outer, count, inner, [](Vector x) INLINE_LAMBDA { return x * x; }, centres, out);
  sum_terms(input, outer, count, inner, [](Vector x) INLINE_LAMBDA { return x; }, centres, out);
}

}  // namespace rushlight::RUSHLIGHT_ISA
