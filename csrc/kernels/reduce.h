// Sums. Short stretches are added in float32 and the stretches are joined in float64, so the error
// does not grow with the length.
#pragma once

#include "pack.h"
#include "vector_math.h"

namespace rushlight::RUSHLIGHT_ISA {

constexpr Index kMostStretchRows = 1024;

// Sums `Sums` terms down each column of `matrices` matrices with `rows` rows each.
// add(sums, row, column, lanes) adds one vector of each term, with rows counted through all the
// matrices; finish(matrix, column, totals) takes the result.
template <int Sums, class Add, class Finish>
void sum_columns(Index matrices, Index rows, Index columns, const Add& add, const Finish& finish) {
  constexpr Index kRowsAtOnce = 8, kMostColumns = 1024;
  const Blocks strips(columns, kMostColumns, kLanes);
  const Index fewest_rows = max(64, kTaskElements / strips.size);
  const Blocks stretches(rows, clamp(matrices * rows / kManyTasks, fewest_rows, kMostStretchRows));
  const Index pitch = round_up(columns, kLanes), per_matrix = stretches.count * strips.count;

  Scratch<float> partials(matrices * stretches.count * Sums * pitch);
  parallel_ranges(matrices * per_matrix, stretches.size * strips.size, [&](Range range) {
    const Add add_terms = add;  // a local copy, whose captures can stay in registers
    for (Index task = range.first; task < range.end(); ++task) {
      const Range strip = strips[task % strips.count];
      const Range stretch = stretches[task % per_matrix / strips.count];
      const Index first = task / per_matrix * rows + stretch.first, end = first + stretch.count;
      float* partial = partials + task / strips.count * Sums * pitch;
      for (Index top = first; top < end; top += kRowsAtOnce) {
        const Index bottom = min(top + kRowsAtOnce, end);
        for_each_vector(strip.count, [&](Index i, Index lanes) INLINE_LAMBDA {
          Vector sums[Sums] = {};
          for (Index row = top; row < bottom; ++row) add_terms(sums, row, strip.first + i, lanes);
          UNROLL for (int s = 0; s < Sums; ++s) {
            float* place = partial + s * pitch + strip.first + i;
            store(place, top == first ? sums[s] : load(place) + sums[s]);
          }
        });
      }
    }
  });

  const Index vectors = pitch / kLanes;
  parallel_ranges(matrices * vectors, stretches.count * Sums * kLanes * 4, [&](Range range) {
    for (Index task = range.first; task < range.end(); ++task) {
      const Index matrix = task / vectors, column = task % vectors * kLanes;
      const float* partial = partials + matrix * stretches.count * Sums * pitch + column;
      double totals[Sums][kLanes] = {};
      for (Index stretch = 0; stretch < stretches.count; ++stretch) {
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

ALWAYS_INLINE float sum_run(const float* run, Index length) {
  constexpr int kChains = 4;
  Vector chains[kChains] = {};
  Index i = 0;
  for (; i + kChains * kLanes <= length; i += kChains * kLanes) {
    UNROLL for (int c = 0; c < kChains; ++c)
      chains[c] += load(run + i + c * kLanes);
  }
  for (; i < length; i += kLanes) chains[0] += load(run + i, length - i);
  return sum_lanes((chains[0] + chains[1]) + (chains[2] + chains[3]));
}

inline void sum_rows(const float* input, Index rows, Index length, float* out) {
  const Blocks stretches(length, 128 * kLanes, kLanes);
  Scratch<float> scratch(stretches.count > 1 ? rows * stretches.count : 0);
  float* partials = stretches.count > 1 ? static_cast<float*>(scratch) : out;
  parallel_ranges(rows * stretches.count, stretches.size, [&](Range range) {
    for (Index i = range.first; i < range.end(); ++i) {
      const Range stretch = stretches[i % stretches.count];
      partials[i] = sum_run(input + i / stretches.count * length + stretch.first, stretch.count);
    }
  });
  if (stretches.count == 1) return;
  for (Index row = 0; row < rows; ++row) {
    double total = 0;
    for (Index s = 0; s < stretches.count; ++s) total += partials[row * stretches.count + s];
    out[row] = static_cast<float>(total);
  }
}

// Sums the middle axis of a contiguous (outer, count, inner) array.
inline void sum(const float* input, Index outer, Index count, Index inner, float* out) {
  if (inner == 1) return sum_rows(input, outer, count, out);
  sum_columns<1>(
      outer, count, inner,
      [=](Vector* sums, Index row, Index column, Index lanes) INLINE_LAMBDA {
        sums[0] += load(input + row * inner + column, lanes);
      },
      [=](Index matrix, Index column, const double* totals) {
        out[matrix * inner + column] = static_cast<float>(totals[0]);
      });
}

inline void softmax(const float* input, Index rows, Index columns, bool logarithm, float* out) {
  parallel_ranges(rows, 4 * max(columns, kLanes), [=](Range range) {
    const Vector lowest = broadcast(-__builtin_inff());
    for (Index row = range.first; row < range.end(); ++row) {
      const float* logits = input + row * columns;
      float* results = out + row * columns;
      const auto read = [=](Index i, Index lanes) INLINE_LAMBDA {
        return lane_numbers() < static_cast<int>(lanes) ? load(logits + i, lanes) : lowest;
      };
      Vector highest = lowest, total{};
      for_each_vector(columns, [&](Index i, Index lanes) INLINE_LAMBDA {
        highest = at_least(highest, read(i, lanes));
      });
      float peak = highest[0];
      for (int lane = 1; lane < kLanes; ++lane) peak = highest[lane] > peak ? highest[lane] : peak;
      for_each_vector(columns, [&](Index i, Index lanes) INLINE_LAMBDA {
        const Vector weight = exp(read(i, lanes) - peak);
        total += weight;
        if (!logarithm) store(results + i, weight, lanes);
      });
      const float sum = sum_lanes(total), log_sum = __builtin_logf(sum);
      for_each_vector(columns, [&](Index i, Index lanes) INLINE_LAMBDA {
        store(results + i,
              logarithm ? load(logits + i, lanes) - peak - log_sum : load(results + i, lanes) / sum,
              lanes);
      });
    }
  });
}

}  // namespace rushlight::RUSHLIGHT_ISA
