// Products of many small matrices. A tile would be mostly empty, so each product gets a lane.
#pragma once

#include "pack.h"

namespace rushlight::RUSHLIGHT_ISA {

// Beyond these, the tile is as fast (bmm_small, with other sizes).
constexpr Index kMostSmallSpan = 160, kMostSmallMultiplyAdds = 1000;

// How many elements lie from the first of a matrix to its last.
template <class Stored>
Index span_of(const Matrices<Stored>& m, Index rows, Index columns) {
  return (rows - 1) * m.row_step + (columns - 1) * m.column_step + 1;
}

template <class Stored>
bool has_small_matrices(const MatrixProduct<Stored>& p) {
  const auto is_small = [](const Matrices<Stored>& m, Index rows, Index columns) {
    return min(m.row_step, m.column_step) >= 0 && span_of(m, rows, columns) <= kMostSmallSpan;
  };
  return p.batch >= kLanes && p.bias == nullptr && is_small(p.left, p.rows, p.depth) &&
         is_small(p.right, p.depth, p.columns) &&
         1.0 * p.rows * p.depth * p.columns <= kMostSmallMultiplyAdds;
}

template <class Stored>
void multiply_small_matrices(const MatrixProduct<Stored>& product) {
  const auto multiply_range = [&](Range range) {
    const MatrixProduct<Stored> p = product;
    const Index left_span = span_of(p.left, p.rows, p.depth), size = p.rows * p.columns;
    const Index right_span = span_of(p.right, p.depth, p.columns);
    const Scratch<Real> left((left_span + right_span + size) * kLanes);
    Real *const right = left + left_span * kLanes, *const out = right + right_span * kLanes;
    for (Index first = range.first; first < range.end(); first += kLanes) {
      const Index count = min(kLanes, range.end() - first);
      transpose_block<true, Real, Stored>(left, kLanes, p.left.data + first * p.left.batch_step,
                                          p.left.batch_step, count, left_span);
      transpose_block<true, Real, Stored>(right, kLanes, p.right.data + first * p.right.batch_step,
                                          p.right.batch_step, count, right_span);
      for (Index row = 0; row < p.rows; ++row) {
        for (Index column = 0; column < p.columns; ++column) {
          const Real* a = left + row * p.left.row_step * kLanes;
          const Real* b = right + column * p.right.column_step * kLanes;
          Vector sum{};
          for (Index k = 0; k < p.depth; ++k) {
            sum = multiply_add(load(a + k * p.left.column_step * kLanes),
                               load(b + k * p.right.row_step * kLanes), sum);
          }
          store(out + (row * p.columns + column) * kLanes, sum);
        }
      }
      transpose_block<false, Stored, Real>(p.out + first * size, size, out, kLanes, size, count);
    }
  };
  parallel_ranges(product.batch, product.rows * product.columns * product.depth / 4 + 4,
                  multiply_range, kLanes);
}

}  // namespace rushlight::RUSHLIGHT_ISA
