// The distances between all pairs of points, from their differences, which are never stored.
//
// The points of `left` are rows. Those of `right` are columns, so that a vector holds several.
#pragma once

#include "../../linalg_kernels.h"
#include "matrix.h"

namespace rushlight::RUSHLIGHT_ISA {

constexpr int kPointsAtOnce = 4;

// Calls body(points, the matrix of the other points, first row of the distances, rows).
// A last group that is short repeats a point.
template <class Body>
void for_each_few_points(const Distances<Real>& d, const Body& body) {
  const Index groups = divide_up(d.rows, kPointsAtOnce);
  parallel_ranges(d.batch * groups, d.columns * (d.width + 4), [&](Range range) {
    for (Index task = range.first; task < range.end(); ++task) {
      const Index matrix = task / groups, first = task % groups * kPointsAtOnce;
      const Index row = matrix * d.rows + first, rows = min(kPointsAtOnce, d.rows - first);
      const Real* points[kPointsAtOnce];
      for (int r = 0; r < kPointsAtOnce; ++r)
        points[r] = d.left + (row + min(r, rows - 1)) * d.width;
      body(points, d.right + matrix * d.width * d.columns, row, rows);
    }
  });
}

template <bool Euclidean>
void distances_by(const Distances<Real>& d, Real* out) {
  const Index width = d.width, columns = d.columns;
  for_each_few_points(d, [=](const Real* const* points, const Real* others, Index row, Index rows) {
    for_each_vector(columns, [&](Index column, Index lanes) INLINE_LAMBDA {
      Vector sums[kPointsAtOnce] = {};
      for (Index k = 0; k < width; ++k) {
        const Vector other = load(others + k * columns + column, lanes);
        UNROLL for (int r = 0; r < kPointsAtOnce; ++r) {
          const Vector gap = points[r][k] - other;
          sums[r] = Euclidean ? multiply_add(gap, gap, sums[r]) : sums[r] + magnitude(gap);
        }
      }
      UNROLL for (int r = 0; r < kPointsAtOnce; ++r) {
        if (r < rows)
          store(out + (row + r) * columns + column, Euclidean ? sqrt(sums[r]) : sums[r], lanes);
      }
    });
  });
}

template <bool Euclidean>
void weighted_gaps_by(const Distances<Real>& d, const Real* weights, Real* out) {
  const Index width = d.width, columns = d.columns;
  for_each_few_points(d, [=](const Real* const* points, const Real* others, Index row, Index rows) {
    for (Index k = 0; k < width; ++k) {
      Vector sums[kPointsAtOnce] = {};
      for_each_vector(columns, [&](Index column, Index lanes) INLINE_LAMBDA {
        const Vector other = load(others + k * columns + column, lanes);
        UNROLL for (int r = 0; r < kPointsAtOnce; ++r) {
          const Vector gap = first_lanes(points[r][k] - other, lanes), zero{};
          const Vector slope = Euclidean    ? gap
                               : gap > zero ? zero + 1
                               : gap < zero ? zero - 1
                                            : zero;
          const Vector weight = load(weights + (row + min(r, rows - 1)) * columns + column, lanes);
          sums[r] = multiply_add(weight, slope, sums[r]);
        }
      });
      UNROLL for (int r = 0; r < kPointsAtOnce; ++r) {
        if (r < rows) out[(row + r) * width + k] = sum_lanes(sums[r]);
      }
    }
  });
}

inline void distances(const Distances<Real>& d, Real* out) {
  d.is_euclidean ? distances_by<true>(d, out) : distances_by<false>(d, out);
}

inline void weighted_gaps(const Distances<Real>& d, const Real* weights, Real* out) {
  d.is_euclidean ? weighted_gaps_by<true>(d, weights, out)
                 : weighted_gaps_by<false>(d, weights, out);
}

}  // namespace rushlight::RUSHLIGHT_ISA
