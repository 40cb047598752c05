// Which driver takes a matrix product on the vector units.
#pragma once

#include "few_rows.h"
#include "matmul.h"
#include "small_matrices.h"

namespace rushlight::RUSHLIGHT_ISA {

constexpr Index kMostDotRows = 32, kMostDotColumns = 4, kMostWeightedRows = 8;
// Summing a dot product's lanes costs less than turning the matrix round, beyond this depth a row.
constexpr Index kLeastDepthPerRow = 10;
// A smaller matrix is in the cache, where the tile is faster than a sum of rows.
constexpr Index kLeastStreamedElements = 128 * 1024;

template <class Stored>
void multiply(const MatrixProduct<Stored>& p) {
  if (has_small_matrices(p)) return multiply_small_matrices(p);
  const bool is_deep = p.depth >= 4 * kLanes;
  if (is_deep && p.left.column_step == 1 && p.columns <= kMostDotColumns && p.columns < p.rows)
    return FewRows(p, true).run();
  if (is_deep && p.right.row_step == 1 &&
      p.rows <= min(kMostDotRows, max(4, p.depth / kLeastDepthPerRow)))
    return FewRows(p, false).run();
  if (p.right.column_step == 1 && p.rows <= kMostWeightedRows && p.columns >= 4 * kLanes &&
      p.depth * p.columns >= kLeastStreamedElements)
    return FewRows(p, false).run();
  // A single column would fill one lane. As a row, it is the same numbers in the same order.
  if (p.columns == 1 && p.rows > 1 && p.left.row_step == 1 && p.bias == nullptr) {
    const auto transposed = [](const Matrices<Stored>& m) {
      return Matrices<Stored>{m.data, m.batch_step, m.column_step, m.row_step};
    };
    return multiply<Stored>(
        {transposed(p.right), transposed(p.left), p.out, nullptr, p.batch, 1, p.depth, p.rows});
  }
  Matmul(p).run();
}

}  // namespace rushlight::RUSHLIGHT_ISA
