// Factorizations and solvers for stacks of matrices, compiled once for each instruction set and
// type.
#include "../linalg_kernels.h"
#include "linalg/cholesky.h"
#include "linalg/distances.h"
#include "linalg/householder.h"
#include "linalg/lu.h"
#include "linalg/real_factor.h"
#include "linalg/small.h"

namespace rushlight::RUSHLIGHT_ISA {
namespace {

using In = const Stack<Real>&;

// What setting up a matrix costs, however small it is, in multiply-adds.
constexpr double kSetUpWork = 8 * 1024;
// A few matrices with this much work each keep more threads busy one after the other.
constexpr double kLeastWorkAlone = 64 * 1024 * 1024;

Matrix matrix_of(In stack, Index index) {
  const Matrices<Real>& all = stack.matrices;
  return {const_cast<Real*>(all.data) + index * all.batch_step, stack.rows, stack.columns,
          all.row_step, all.column_step};
}

Matrix result_like(In stack, Real* out, Index index) {
  return Matrix::column_major(out + index * stack.rows * stack.columns, stack.rows, stack.columns);
}

// Calls body(index) for each matrix. Within a task the pool is taken, so `body` then works alone.
template <class Body>
void for_each_matrix(In stack, const Body& body) {
  const double work = kSetUpWork + 1.0 * stack.rows * stack.rows * max(stack.columns, kLanes);
  const bool one_by_one = work >= kLeastWorkAlone && stack.batch < 8;
  const Blocks blocks(stack.batch,
                      divide_up(stack.batch, one_by_one ? 1 : tasks_worth(work * stack.batch)));
  parallel_for(blocks.count, [&](Index block) {
    for (Index index = blocks[block].first; index < blocks[block].end(); ++index) body(index);
  });
}

// Calls body(group) for each vector's worth of small matrices.
template <class Body>
void for_each_group(In stack, const Body& body) {
  const auto visit = [&](Range range) {
    for (; range.count > 0; range = range.after(kLanes))
      body(Range{range.first, min(range.count, kLanes)});
  };
  parallel_ranges(stack.batch, stack.rows * stack.columns, visit, kLanes);
}

void solve_triangular(In triangles, bool upper, bool unit, In known, Real* out) {
  if (is_small(known)) {
    return for_each_group(known, [&](Range group) {
      LaneGroup unknown(known, group);
      solve_in_lanes(LaneGroup(triangles, group), upper, unit, unknown);
      unknown.write(out);
    });
  }
  for_each_matrix(known, [&](Index index) {
    const Matrix unknown = result_like(known, out, index);
    copy_matrix(unknown, matrix_of(known, index));
    solve_in_place({matrix_of(triangles, index), upper, unit}, unknown);
  });
}

void solve_complex_triangular(In triangles, bool upper, bool unit, In known, Real* out) {
  for_each_matrix(known, [&](Index index) {
    solve_complex({matrix_of(triangles, index), upper, unit}, matrix_of(known, index),
                  out + 2 * index * known.rows * known.columns);
  });
}

void real_factor(In complex, Real* out) { write_real_factor(complex, nullptr, out); }

void cholesky(In matrices, Real* out, std::int32_t* info) {
  const auto report = [&](Index index, Index order) {
    info[index] = static_cast<std::int32_t>(order == matrices.rows ? 0 : order + 1);
  };
  if (is_small(matrices)) {
    return for_each_group(matrices, [&](Range group) {
      LaneGroup a(matrices, group);
      const Integers orders = cholesky_in_lanes(a);
      a.write(out);
      for (Index lane = 0; lane < group.count; ++lane) report(group.first + lane, orders[lane]);
    });
  }
  for_each_matrix(matrices, [&](Index index) {
    const Workspace a(matrix_of(matrices, index));
    const Index order = cholesky_in_place(a);
    report(index, order);
    const Matrix factor = result_like(matrices, out, index);
    for_columns(factor, [&](Range range) {
      for (Index c = range.first; c < range.end(); ++c) {
        for_each_vector(a.rows, [&](Index i, Index count) INLINE_LAMBDA {
          const Vector lower = lanes_after(c - 1, i) ? load(a.column(c) + i) : Vector{};
          store(factor.column(c) + i, first_lanes(lower, order - i), count);
        });
      }
    });
  });
}

void cholesky_inverse(In factors, Real* out) {
  for_each_matrix(factors, [&](Index index) {
    invert_factored(matrix_of(factors, index), result_like(factors, out, index));
  });
}

// Factors each matrix, and calls note(index, pivot, diagonal) with two functions of the step.
// `out` may be null.
template <class Note>
void eliminate(In matrices, Real* out, const Note& note) {
  if (is_small(matrices)) {
    return for_each_group(matrices, [&](Range group) {
      LaneGroup a(matrices, group);
      Integers pivots[kMostSmallSize];
      lu_in_lanes(a, pivots);
      if (out != nullptr) a.write(out);
      for (Index lane = 0; lane < group.count; ++lane) {
        note(
            group.first + lane, [&](Index k) { return pivots[k][lane]; },
            [&](Index k) { return a(k, k)[lane]; });
      }
    });
  }
  for_each_matrix(matrices, [&](Index index) {
    const Workspace a(matrix_of(matrices, index));
    const Scratch<std::int32_t> pivots(a.rows);
    lu_in_place(a, pivots);
    if (out != nullptr) copy_matrix(result_like(matrices, out, index), a);
    note(index, [&](Index k) { return pivots[k]; }, [&](Index k) { return a(k, k); });
  });
}

void lu(In matrices, Real* out, std::int32_t* pivots, std::int32_t* info) {
  const Index steps = min(matrices.rows, matrices.columns);
  eliminate(matrices, out, [&](Index index, const auto& pivot, const auto& diagonal) {
    info[index] = 0;
    for (Index k = steps - 1; k >= 0; --k) {
      pivots[index * steps + k] = static_cast<std::int32_t>(pivot(k) + 1);
      if (diagonal(k) == 0) info[index] = static_cast<std::int32_t>(k + 1);
    }
  });
}

void determinant(In matrices, Real* out, Real* signs) {
  eliminate(matrices, nullptr, [&](Index index, const auto& pivot, const auto& diagonal) {
    // With a power of two kept apart, the product cannot overflow on the way.
    double product = 1;
    int exponent = 0;
    const auto in_range = [&](double value) {
      if (__builtin_fabs(value) > 1e-100 && __builtin_fabs(value) < 1e100) return value;
      int own = 0;
      value = __builtin_frexp(value, &own);
      exponent += own;
      return value;
    };
    for (Index k = 0; k < matrices.rows; ++k)
      product = in_range(product * in_range(diagonal(k)) * (1 - 2 * (pivot(k) != k)));
    if (signs == nullptr) {
      out[index] = exponent == 0 ? product : __builtin_ldexp(product, exponent);
      return;
    }
    constexpr double kLogOfTwo = 0.693147180559945309;
    signs[index] = (product > 0) - (product < 0);
    out[index] = __builtin_log(__builtin_fabs(product)) + exponent * kLogOfTwo;
  });
}

void lu_solve(In factors, const std::int32_t* pivots, bool transposed, In known, Real* out) {
  const Index size = known.rows;
  if (is_small(known)) {
    return for_each_group(known, [&](Range group) {
      LaneGroup packed(factors, group), unknown(known, group);
      const auto swap = [&](Index k) {
        Integers rows = Integers{} + static_cast<Integer>(k);
        for (Index lane = 0; lane < group.count; ++lane)
          rows[lane] = pivots[(group.first + lane) * size + k] - 1;
        swap_in_lanes(unknown, k, rows);
      };
      const Lanes both = transposed ? packed.transposed() : Lanes(packed);
      for (Index k = 0; k < size && !transposed; ++k) swap(k);
      solve_in_lanes(both, false, !transposed, unknown);
      solve_in_lanes(both, true, transposed, unknown);
      for (Index k = size - 1; k >= 0 && transposed; --k) swap(k);
      unknown.write(out);
    });
  }
  for_each_matrix(known, [&](Index index) {
    const Matrix packed = matrix_of(factors, index), unknown = result_like(known, out, index);
    const Matrix both = transposed ? packed.transposed() : packed;
    copy_matrix(unknown, matrix_of(known, index));
    if (!transposed) swap_rows(unknown, pivots + index * size, size, 1);
    solve_in_place({both, false, !transposed}, unknown);
    solve_in_place({both, true, transposed}, unknown);
    if (transposed) swap_rows(unknown, pivots + index * size, size, 1, true);
  });
}

void reflections(In matrices, Real* out, Real* tau) {
  for_each_matrix(matrices, [&](Index index) {
    const Workspace a(matrix_of(matrices, index));
    qr_in_place(a, tau + index * min(a.rows, a.columns));
    copy_matrix(result_like(matrices, out, index), a);
  });
}

void multiply_reflections(In reflections, const Real* tau, Index columns, Real* out) {
  for_each_matrix(reflections, [&](Index index) {
    const Workspace stored(matrix_of(reflections, index)), q(stored.rows, columns);
    form_q(stored, tau + index * stored.columns, q);
    copy_matrix(Matrix::column_major(out + index * q.rows * columns, q.rows, columns), q);
  });
}

}  // namespace

extern const LinalgKernels<Real> linalg_kernels = {
    solve_triangular,
    cholesky,
    cholesky_inverse,
    lu,
    lu_solve,
    determinant,
    reflections,
    multiply_reflections,
    solve_complex_triangular,
    real_factor,
    distances,
    weighted_gaps,
};

}  // namespace rushlight::RUSHLIGHT_ISA
