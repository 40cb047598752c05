// Layer and RMS normalisation. A row is read several times, but from the cache.
#pragma once

#include "../reduce/reduce.h"

namespace rushlight::RUSHLIGHT_ISA {

template <class Stored>
void row_norm(const RowNorm<Stored>& norm, Stored* out) {
  parallel_ranges(norm.rows, 2 * max(norm.columns, kLanes), [&](Range range) {
    const RowNorm<Stored> n = norm;
    const Real share = Real{1} / n.columns;
    for (Index row = range.first; row < range.end(); ++row) {
      const Stored* x = n.input + row * n.columns;
      Real total[1] = {}, about_centre[2];
      if (n.centres) {
        sum_run(n.columns, total,
                [=](Vector* sums, Index i, Index lanes) INLINE_LAMBDA { sums[0] += load(x + i, lanes); });
      }
      // Squares are taken about the mean, and the same pass corrects that mean's rounding error.
      const Real centre = total[0] * share;
      sum_run(n.columns, about_centre, [=](Vector* sums, Index i, Index lanes) INLINE_LAMBDA {
        const Vector centred = first_lanes(load_swept(x + i, lanes) - centre, lanes);
        sums[0] += centred;
        sums[1] = multiply_add(centred, centred, sums[1]);
      });
      const Real error = n.centres ? about_centre[0] * share : 0, mean = centre + error;
      const Real variance = about_centre[1] * share - error * error;
      const Real inverse_std =
          1 / BUILTIN_FOR_REAL(__builtin_sqrt)((variance < 0 ? 0 : variance) + n.epsilon);
      n.mean[row] = mean;
      n.inverse_std[row] = inverse_std;
      Stored* y = out + row * n.columns;
      for_each_vector(n.columns, [=](Index i, Index lanes) INLINE_LAMBDA {
        Vector result = (load(x + i, lanes) - mean) * inverse_std;
        if (n.weight) result *= load(n.weight + i, lanes);
        store_swept(y + i, n.bias ? result + load(n.bias + i, lanes) : result, lanes);
      });
    }
  });
}

// With h = g * weight and the normalised row z, the input's is (h - mean(h) - z * mean(h * z)) /
// std.
template <class Stored>
void row_norm_gradients(const RowNorm<Stored>& norm, const NormGradients<Stored>& gradients) {
  const RowNorm<Stored> n = norm;
  const Stored* const gradient = gradients.output;
  const auto normalized = [=](Index row, Index i, Index lanes) INLINE_LAMBDA {
    return first_lanes(
        (load(n.input + row * n.columns + i, lanes) - n.mean[row]) * n.inverse_std[row], lanes);
  };
  const auto weighted = [=](Index row, Index i, Index lanes) INLINE_LAMBDA {
    const Vector g = load(gradient + row * n.columns + i, lanes);
    return n.weight ? g * load(n.weight + i, lanes) : g;
  };
  if (gradients.weight != nullptr) {
    sum_columns<2>(
        1, n.rows, n.columns,
        [=, ahead = ahead_in_columns(n.columns)](Vector* sums, Index, Index row, Index i,
                                                 Index lanes) INLINE_LAMBDA {
          const Vector g = load_swept(gradient + row * n.columns + i, lanes, ahead);
          prefetch_ahead(n.input + row * n.columns + i, ahead);
          sums[0] = multiply_add(g, normalized(row, i, lanes), sums[0]);
          sums[1] += g;
        },
        [&](Index, Index column, const double* totals) {
          gradients.weight[column] = static_cast<Real>(totals[0]);
          gradients.bias[column] = static_cast<Real>(totals[1]);
        });
  }
  if (gradients.input == nullptr) return;
  parallel_ranges(n.rows, 2 * max(n.columns, kLanes), [=, out = gradients.input](Range range) {
    for (Index row = range.first; row < range.end(); ++row) {
      Real totals[2];
      sum_run(n.columns, totals, [=](Vector* sums, Index i, Index lanes) INLINE_LAMBDA {
        prefetch_ahead(gradient + row * n.columns + i);
        prefetch_ahead(n.input + row * n.columns + i);
        const Vector h = weighted(row, i, lanes);
        sums[0] += h;
        sums[1] = multiply_add(h, normalized(row, i, lanes), sums[1]);
      });
      const Vector offset = broadcast(n.centres ? totals[0] / n.columns : 0);
      const Real slope = totals[1] / n.columns;
      for_each_vector(n.columns, [=](Index i, Index lanes) INLINE_LAMBDA {
        const Vector explained = multiply_add(slope, normalized(row, i, lanes), offset);
        store_swept(out + row * n.columns + i,
                    (weighted(row, i, lanes) - explained) * n.inverse_std[row], lanes);
      });
    }
  });
}

}  // namespace rushlight::RUSHLIGHT_ISA
