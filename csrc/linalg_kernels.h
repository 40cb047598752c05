// What the bindings know of the factorizations and solvers, which are in kernels/linalg/.
#pragma once

#include "kernels.h"

namespace rushlight {

// Matrices with any steps. A batch step of zero repeats one.
template <class Real>
struct Stack {
  Matrices<Real> matrices;
  Index batch, rows, columns;
};

// Contiguous stacks of (rows, width) and of (width, columns).
template <class Real>
struct Distances {
  const Real *left, *right;
  Index batch, rows, width, columns;
  bool is_euclidean;  // or else Manhattan
};

// Each result is dense, and its matrices are column-major. Factors, pivots, `tau` and `info` are as
// in LAPACK, so pivots and `info` count from 1.
template <class Real>
struct LinalgKernels {
  using In = const Stack<Real>&;
  void (*solve_triangular)(In triangles, bool upper, bool unit, In known, Real* out);
  void (*cholesky)(In matrices, Real* out, std::int32_t* info);
  void (*cholesky_inverse)(In factors, Real* out);
  void (*lu)(In matrices, Real* out, std::int32_t* pivots, std::int32_t* info);
  void (*lu_solve)(In factors, const std::int32_t* pivots, bool transposed, In known, Real* out);
  // With `signs`, `out` gets the logarithms of the absolute values.
  void (*determinant)(In matrices, Real* out, Real* signs);
  void (*reflections)(In matrices, Real* out, Real* tau);
  void (*multiply_reflections)(In reflections, const Real* tau, Index columns, Real* out);
  // The steps of these complex matrices count real numbers.
  void (*solve_complex_triangular)(In triangles, bool upper, bool unit, In known, Real* out);

  // The results from here on are row-major.
  // Each row of complex numbers, and then i times that.
  void (*real_factor)(In complex, Real* out);
  void (*distances)(const Distances<Real>&, Real* out);
  // For each point of `left`, the weighted sum of its differences from the others, or of their
  // signs.
  void (*weighted_gaps)(const Distances<Real>&, const Real* weights, Real* out);
};

}  // namespace rushlight
