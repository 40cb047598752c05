// Batch normalisation of a matrix with a row for each pixel and a column for each channel.
#pragma once

#include "reduce.h"

namespace rushlight::RUSHLIGHT_ISA {

// The mean and the biased variance. Squares are taken about a centre, or a large mean would cancel
// their digits. The mean of a few rows is nearly always close enough, which saves a second pass.
inline void moments(const float* input, Index rows, Index channels, float* mean, float* variance) {
  const Index samples = min(rows, 32);
  Scratch<float> scratch(channels);
  float* const centre = scratch;
  for_each_vector(channels, [=](Index column, Index lanes) INLINE_LAMBDA {
    Vector total{};
    // The odd multiplier keeps the samples from all falling on one pixel of different images.
    for (Index i = 0; i < samples; ++i) {
      const Index row = i * rows / samples + i * 37 % (rows / samples);
      total += load(input + row * channels + column, lanes);
    }
    store(centre + column, total / static_cast<float>(samples), lanes);
  });

  for (int attempt = 0; attempt < 2; ++attempt) {
    sum_columns<2>(
        1, rows, channels,
        [=](Vector* sums, Index row, Index column, Index lanes) INLINE_LAMBDA {
          const Vector centred =
              load(input + row * channels + column, lanes) - load(centre + column, lanes);
          sums[0] += centred;
          sums[1] = multiply_add(centred, centred, sums[1]);
        },
        [=](Index, Index column, const double* totals) {
          const double offset = totals[0] / rows, spread = totals[1] / rows - offset * offset;
          mean[column] = static_cast<float>(centre[column] + offset);
          variance[column] = static_cast<float>(spread < 0 ? 0 : spread);
        });
    bool centred_well = true;
    for (Index c = 0; c < channels; ++c) {
      centred_well &= !((mean[c] - centre[c]) * (mean[c] - centre[c]) > 4 * variance[c]);
      centre[c] = mean[c];
    }
    if (centred_well) return;
  }
}

// Stores formula(offset, column, lanes) for each vector of a matrix.
template <class Formula>
void map_rows(Index rows, Index channels, float* out, const Formula& formula) {
  parallel_ranges(rows, channels, [&](Range range) {
    const Formula local = formula;  // a local copy, whose captures can stay in registers
    float* const results = out;
    for (Index row = range.first, width = channels; row < range.end(); ++row) {
      for_each_vector(width, [&](Index column, Index lanes) INLINE_LAMBDA {
        store(results + row * width + column, local(row * width + column, column, lanes), lanes);
      });
    }
  });
}

inline void normalize(const Normalization& norm, float* out) {
  const Normalization n = norm;
  map_rows(n.rows, n.channels, out, [=](Index at, Index column, Index lanes) INLINE_LAMBDA {
    const Vector centred = load(n.input + at, lanes) - load(n.mean + column, lanes);
    return multiply_add(centred, load(n.scale + column, lanes), load(n.shift + column, lanes));
  });
}

// Writes the sums of g and of g * (x - mean) for each channel and, unless `out` is null, the input
// gradient for batch statistics: (g - mean(g) - (x - mean) * mean(g * (x - mean)) / variance) *
// scale.
inline void normalize_gradient(const Normalization& norm, const float* gradient,
                               const float* inverse_variance, float* sum, float* centred_sum,
                               float* out) {
  const Normalization n = norm;
  Scratch<float> scratch(2 * n.channels);
  float *const offset = scratch, *const slope = offset + n.channels;
  sum_columns<2>(
      1, n.rows, n.channels,
      [=](Vector* sums, Index row, Index column, Index lanes) INLINE_LAMBDA {
        const Index at = row * n.channels + column;
        const Vector g = load(gradient + at, lanes);
        sums[0] += g;
        sums[1] =
            multiply_add(g, load(n.input + at, lanes) - load(n.mean + column, lanes), sums[1]);
      },
      [=](Index, Index column, const double* totals) {
        sum[column] = static_cast<float>(totals[0]);
        centred_sum[column] = static_cast<float>(totals[1]);
        offset[column] = static_cast<float>(totals[0] / n.rows);
        slope[column] = static_cast<float>(totals[1] / n.rows * inverse_variance[column]);
      });
  if (out == nullptr) return;
  map_rows(n.rows, n.channels, out, [=](Index at, Index column, Index lanes) INLINE_LAMBDA {
    const Vector centred = load(n.input + at, lanes) - load(n.mean + column, lanes);
    const Vector explained =
        multiply_add(centred, load(slope + column, lanes), load(offset + column, lanes));
    return (load(gradient + at, lanes) - explained) * load(n.scale + column, lanes);
  });
}

}  // namespace rushlight::RUSHLIGHT_ISA
