// Complex matrices written out as real ones, so that the real kernels can multiply and solve them.
#pragma once

#include "../../linalg_kernels.h"
#include "triangular.h"

namespace rushlight::RUSHLIGHT_ISA {

// Of complex numbers whose parts lie in turn.
ALWAYS_INLINE Vector times_i(Vector parts) {
  const Vector swapped = shuffle<Exchange<1>>(parts, parts);
  return (lane_numbers() & 1) == 0 ? -swapped : swapped;
}

enum class RowPart { whole, to_diagonal, from_diagonal };

// Each row, times its complex scale unless those are null, and then i times that.
inline void write_real_factor(const Stack<Real>& complex, const Real* scales, Real* out,
                              RowPart part = RowPart::whole) {
  const Matrices<Real> m = complex.matrices;
  const Index rows = complex.rows, width = 2 * complex.columns;
  parallel_ranges(complex.batch * rows, 2 * width, [=](Range range) {
    for (Index index = range.first; index < range.end(); ++index) {
      const Index first = part == RowPart::from_diagonal ? index : 0;
      const Index length = part == RowPart::to_diagonal ? 2 * index + 2 : width - 2 * first;
      const Real* row =
          m.data + index / rows * m.batch_step + index % rows * m.row_step + first * m.column_step;
      Real* const own = out + 2 * index * width + 2 * first;
      if (m.column_step != 2) {
        for (Index i = 0; i < length; i += 2, row += m.column_step)
          own[i] = row[0], own[i + 1] = row[1];
        row = own;
      }
      for_each_vector(length, [=](Index i, Index count) INLINE_LAMBDA {
        Vector z = load(row + i, count);
        if (scales) z = multiply_add(scales[2 * index], z, times_i(z) * scales[2 * index + 1]);
        store(own + i, z, count), store(own + width + i, times_i(z), count);
      });
    }
  });
}

// 1 / z, without the overflow of a sum of squares.
inline void write_reciprocal(const Real* z, Real* out) {
  const bool is_flat =
      BUILTIN_FOR_REAL(__builtin_fabs)(z[0]) >= BUILTIN_FOR_REAL(__builtin_fabs)(z[1]);
  const Real larger = z[!is_flat], smaller = z[is_flat];
  const Real ratio = smaller / larger, scale = 1 / (larger + smaller * ratio);
  out[0] = is_flat ? scale : ratio * scale;
  out[1] = is_flat ? -ratio * scale : -scale;
}

// As a real system of twice the size, which is triangular once the columns are scaled to a diagonal
// of ones. `out` is column-major.
inline void solve_complex(const Triangle& triangle, const Matrix& known, Real* out) {
  const Index size = known.rows;
  const Matrix t = triangle.matrix;
  const Scratch<Real> scales(2 * size), parts(4 * size * size);
  for (Index k = 0; k < size && !triangle.unit; ++k) write_reciprocal(&t(k, k), scales + 2 * k);
  write_real_factor({{t.data, 0, t.column_step, t.row_step}, 1, size, size},
                    triangle.unit ? nullptr : static_cast<Real*>(scales), parts,
                    triangle.upper ? RowPart::to_diagonal : RowPart::from_diagonal);
  const Matrix reals = Matrix::column_major(parts, 2 * size, 2 * size);
  for (Index k = 0; k < 2 * size; k += 2) reals(k, k + 1) = reals(k + 1, k) = 0;

  const Matrix unknown = Matrix::column_major(out, 2 * size, known.columns);
  for (Index c = 0; c < known.columns; ++c) {
    for (Index k = 0; k < size; ++k)
      __builtin_memcpy(unknown.column(c) + 2 * k, &known(k, c), 2 * sizeof(Real));
  }
  solve_in_place({reals, triangle.upper, true}, unknown);
  for (Index c = 0; c < known.columns && !triangle.unit; ++c) {
    Real* const column = unknown.column(c);
    for_each_vector(2 * size, [&](Index i, Index count) INLINE_LAMBDA {
      const Vector z = load(column + i, count), scale = load(scales + i, count);
      const Vector swapped = shuffle<Exchange<1>>(scale, scale);
      const Integers is_real = (lane_numbers() & 1) == 0;
      store(column + i,
            multiply_add(is_real ? scale : swapped, z, (is_real ? swapped : scale) * times_i(z)),
            count);
    });
  }
}

}  // namespace rushlight::RUSHLIGHT_ISA
