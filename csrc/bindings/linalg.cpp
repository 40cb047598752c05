// Bindings of the factorizations and solvers. An operand is a matrix or a stack of them. A result
// is given transposed, as a contiguous array with any axes for its batch.
#include <algorithm>
#include <numeric>

#include "../linalg_kernels.h"
#include "array.h"
#include "real_tables.h"

namespace rushlight {

RUSHLIGHT_SELECTED_TABLE(LinalgKernels, linalg_kernels)

namespace {

using Pivots = Array<std::int32_t, NPY_INT32, false>;

template <class Real>
Stack<Real> stack_of(const InputOf<Real>& array) {
  require((array.dims() == 2 || array.dims() == 3) && array.count() > 0,
          "expected a matrix, or a stack of them, that is not empty");
  const int stacked = array.dims() == 3;
  return {{array.data(), stacked ? array.step(0) : 0, array.step(stacked), array.step(stacked + 1)},
          stacked ? array.size(0) : 1,
          array.size(stacked),
          array.size(stacked + 1)};
}

template <class Real>
Stack<Real> squares_of(const InputOf<Real>& array) {
  const Stack<Real> stack = stack_of<Real>(array);
  require(stack.rows == stack.columns, "the matrices are not square");
  return stack;
}

// The last axis holds the two parts.
template <class Real>
Stack<Real> complex_stack_of(const InputOf<Real>& parts) {
  const int last = parts.dims() - 1, stacked = last == 3;
  require((last == 2 || last == 3) && parts.count() > 0 && parts.size(last) == 2 &&
              parts.step(last) == 1,
          "expected a matrix of pairs, or a stack of them, that is not empty");
  return {{parts.data(), stacked ? parts.step(0) : 0, parts.step(stacked), parts.step(stacked + 1)},
          stacked ? parts.size(0) : 1,
          parts.size(stacked),
          parts.size(stacked + 1)};
}

template <class Real>
Distances<Real> distances_of(const InputOf<Real>& left, const InputOf<Real>& right,
                             bool is_euclidean) {
  require_filled(left, 3);
  require_filled(right, 3);
  const Index batch = left.size(0), width = left.size(2), columns = right.size(2);
  return {left.contiguous(),
          right.contiguous({batch, width, columns}),
          batch,
          left.size(1),
          width,
          columns,
          is_euclidean};
}

template <class Any>
auto* dense(const Any& array, Index count) {
  require(array.count() == count, "an array's size does not fit the other arguments");
  return array.contiguous();
}

template <class Real>
Stack<Real> right_hand_sides(const InputOf<Real>& array, const Stack<Real>& squares) {
  const Stack<Real> known = stack_of<Real>(array);
  require(known.batch == squares.batch && known.rows == squares.rows,
          "the right-hand sides do not fit the matrices");
  return known;
}

const std::int32_t* checked_pivots(const Pivots& pivots, Index count, Index rows) {
  const std::int32_t* const first = dense(pivots, count);
  require(std::all_of(first, first + count, [=](Index row) { return 1 <= row && row <= rows; }),
          "a pivot is out of range");
  return first;
}

void row_order(Pivots pivots, WrittenIndices out) {
  require(pivots.dims() == 2 && out.dims() == 2 && pivots.size(0) == out.size(0) &&
              pivots.size(1) <= out.size(1),
          "the pivots do not fit the rows");
  const Index steps = pivots.size(1), rows = out.size(1);
  const std::int32_t* swaps = checked_pivots(pivots, pivots.count(), rows);
  std::int64_t* order = out.contiguous();
  for (Index matrix = 0; matrix < out.size(0); ++matrix, swaps += steps, order += rows) {
    std::iota(order, order + rows, 0);
    for (Index k = 0; k < steps; ++k) std::swap(order[k], order[swaps[k] - 1]);
  }
}

// Each element type is an overload of the same names.
template <class Real>
void bind_linalg_for(nanobind::module_& module) {
  using namespace nanobind::literals;
  using Operand = InputOf<Real>;
  using Result = OutputOf<Real>;

  module.def("solve_triangular",
             [](Operand triangles, bool upper, bool unit, Operand known, Result out) {
               const auto a = squares_of<Real>(triangles), b = right_hand_sides(known, a);
               Real* const unknown = dense(out, known.count());
               Unlocked unlocked;
               linalg_kernels<Real>().solve_triangular(a, upper, unit, b, unknown);
             });

  module.def("cholesky", [](Operand matrices, Result out, Positions info) {
    const auto a = squares_of<Real>(matrices);
    Real* const factors = dense(out, matrices.count());
    std::int32_t* const orders = dense(info, a.batch);
    Unlocked unlocked;
    linalg_kernels<Real>().cholesky(a, factors, orders);
  });

  module.def("cholesky_inverse", [](Operand factors, Result out) {
    const auto a = squares_of<Real>(factors);
    Real* const inverses = dense(out, factors.count());
    Unlocked unlocked;
    linalg_kernels<Real>().cholesky_inverse(a, inverses);
  });

  module.def("lu", [](Operand matrices, Result out, Positions pivots, Positions info) {
    const auto a = stack_of<Real>(matrices);
    Real* const factors = dense(out, matrices.count());
    std::int32_t* const swaps = dense(pivots, a.batch * std::min(a.rows, a.columns));
    std::int32_t* const zeros = dense(info, a.batch);
    Unlocked unlocked;
    linalg_kernels<Real>().lu(a, factors, swaps, zeros);
  });

  module.def("lu_solve",
             [](Operand factors, Pivots pivots, bool transposed, Operand known, Result out) {
               const auto a = squares_of<Real>(factors), b = right_hand_sides(known, a);
               const std::int32_t* const swaps = checked_pivots(pivots, a.batch * a.rows, a.rows);
               Real* const unknown = dense(out, known.count());
               Unlocked unlocked;
               linalg_kernels<Real>().lu_solve(a, swaps, transposed, b, unknown);
             });

  module.def(
      "determinant",
      [](Operand matrices, Result out, std::optional<Result> signs) {
        const auto a = squares_of<Real>(matrices);
        Real* const values = dense(out, a.batch);
        Real* const units = signs ? dense(*signs, a.batch) : nullptr;
        Unlocked unlocked;
        linalg_kernels<Real>().determinant(a, values, units);
      },
      "matrices"_a, "out"_a, "signs"_a.none());

  module.def("reflections", [](Operand matrices, Result out, Result tau) {
    const auto a = stack_of<Real>(matrices);
    Real* const stored = dense(out, matrices.count());
    Real* const factors = dense(tau, a.batch * std::min(a.rows, a.columns));
    Unlocked unlocked;
    linalg_kernels<Real>().reflections(a, stored, factors);
  });

  module.def("multiply_reflections", [](Operand stored, Operand tau, Index columns, Result out) {
    const auto a = stack_of<Real>(stored);
    require(a.columns <= columns && columns <= a.rows, "the columns do not fit the reflections");
    const Real* const factors = dense(tau, a.batch * a.columns);
    Real* const q = dense(out, a.batch * a.rows * columns);
    Unlocked unlocked;
    linalg_kernels<Real>().multiply_reflections(a, factors, columns, q);
  });

  module.def("solve_complex_triangular", [](Operand triangles, bool upper, bool unit, Operand sides,
                                            Result out) {
    const Stack<Real> squares = complex_stack_of<Real>(triangles),
                      known = complex_stack_of<Real>(sides);
    require(squares.rows == squares.columns && known.batch == squares.batch &&
                known.rows == squares.rows,
            "the right-hand sides do not fit the matrices");
    Real* const unknown = dense(out, sides.count());
    Unlocked unlocked;
    linalg_kernels<Real>().solve_complex_triangular(squares, upper, unit, known, unknown);
  });

  module.def("real_factor", [](Operand parts, Result out) {
    const Stack<Real> complex = complex_stack_of<Real>(parts);
    Real* const reals = dense(out, 2 * parts.count());
    Unlocked unlocked;
    linalg_kernels<Real>().real_factor(complex, reals);
  });

  module.def("distances", [](Operand left, Operand right, bool is_euclidean, Result out) {
    const Distances<Real> d = distances_of<Real>(left, right, is_euclidean);
    Real* const lengths = out.contiguous({d.batch, d.rows, d.columns});
    Unlocked unlocked;
    linalg_kernels<Real>().distances(d, lengths);
  });

  module.def("weighted_gaps",
             [](Operand left, Operand right, bool is_euclidean, Operand weights, Result out) {
               const Distances<Real> d = distances_of<Real>(left, right, is_euclidean);
               const Real* const factors = weights.contiguous({d.batch, d.rows, d.columns});
               Real* const sums = out.contiguous({d.batch, d.rows, d.width});
               Unlocked unlocked;
               linalg_kernels<Real>().weighted_gaps(d, factors, sums);
             });
}

}  // namespace

void bind_linalg(nanobind::module_& module) {
  if (PyArray_ImportNumPyAPI() < 0) throw nanobind::python_error();
  module.def("row_order", row_order);
  bind_linalg_for<float>(module);
  bind_linalg_for<double>(module);
}

}  // namespace rushlight
