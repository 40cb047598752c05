// Batch, group and instance normalisation of matrices with a row for each pixel and a column for
// each channel.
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

inline float inverse_std(const ChannelNorm& n, Index c) {
  return 1 / __builtin_sqrtf(n.variance[c] + n.epsilon);
}

// Gives every channel the moments of its whole group.
inline void pool_moments(const ChannelNorm& n) {
  for (Index first = 0; first < n.channels; first += n.group) {
    double mean = 0, variance = 0;
    for (Index c = first; c < first + n.group; ++c) mean += n.mean[c];
    mean /= n.group;
    for (Index c = first; c < first + n.group; ++c) {
      variance += n.variance[c] + (n.mean[c] - mean) * (n.mean[c] - mean);
    }
    fill_run(n.mean + first, n.group, static_cast<float>(mean));
    fill_run(n.variance + first, n.group, static_cast<float>(variance / n.group));
  }
}

// Calls body(norm of one sample, its index). With many samples each is one task, and stays in that
// core's cache. With few, the body's own loops are threaded. The results are the same either way.
template <class Body>
void for_each_sample(const ChannelNorm& norm, const Body& body) {
  const auto run = [&](Range range) {
    for (Index sample = range.first; sample < range.end(); ++sample) {
      ChannelNorm n = norm;
      n.input += sample * n.rows * n.channels;
      n.mean += sample * n.channels;
      n.variance += sample * n.channels;
      body(n, sample);
    }
  };
  if (norm.samples < 8) return run({0, norm.samples});
  parallel_ranges(norm.samples, norm.rows * norm.channels, run);
}

inline void normalize_sample(const ChannelNorm n, float* out) {
  if (n.measures) moments(n.input, n.rows, n.channels, n.mean, n.variance);
  if (n.group > 1) pool_moments(n);
  Scratch<float> scratch(2 * n.channels);
  float *const scale = scratch, *const shift = scale + n.channels;
  for (Index c = 0; c < n.channels; ++c) {
    scale[c] = inverse_std(n, c) * (n.weight ? n.weight[c] : 1);
    shift[c] = n.bias ? n.bias[c] : 0;
  }
  map_rows(n.rows, n.channels, out, [=](Index at, Index column, Index lanes) INLINE_LAMBDA {
    const Vector centred = load(n.input + at, lanes) - load(n.mean + column, lanes);
    return multiply_add(centred, load(scale + column, lanes), load(shift + column, lanes));
  });
}

inline void channel_norm(const ChannelNorm& n, const RunningStatistics& running, float* out) {
  for_each_sample(n, [&](const ChannelNorm& one, Index sample) {
    normalize_sample(one, out + sample * n.rows * n.channels);
  });
  const double share = running.momentum, unbiased = n.rows / (n.rows - 1.0);
  for (Index c = 0; running.mean != nullptr && c < n.channels; ++c) {
    running.mean[c] = static_cast<float>((1 - share) * running.mean[c] + share * n.mean[c]);
    running.variance[c] =
        static_cast<float>((1 - share) * running.variance[c] + share * unbiased * n.variance[c]);
  }
}

// With measured statistics, the part of the gradient g that a change of mean or of scale explains
// is taken out: h - mean(h) - (x - mean) * mean(h * (x - mean)) / variance, where h = g * scale.
inline void sample_gradients(const ChannelNorm n, const NormGradients& gradients) {
  const float* const gradient = gradients.output;
  Scratch<float> scratch(3 * n.channels);
  float *const scale = scratch, *const offset = scale + n.channels,
               *const slope = offset + n.channels;
  sum_columns<2>(
      1, n.rows, n.channels,
      [=](Vector* sums, Index row, Index column, Index lanes) INLINE_LAMBDA {
        const Index at = row * n.channels + column;
        const Vector g = load(gradient + at, lanes);
        sums[0] += g;
        sums[1] =
            multiply_add(g, load(n.input + at, lanes) - load(n.mean + column, lanes), sums[1]);
      },
      [&](Index, Index c, const double* totals) {
        const double inverse = inverse_std(n, c);
        gradients.bias[c] = static_cast<float>(totals[0]);
        gradients.weight[c] = static_cast<float>(totals[1] * inverse);
        scale[c] = static_cast<float>(inverse * (n.weight ? n.weight[c] : 1));
        offset[c] = static_cast<float>(scale[c] * totals[0] / n.rows);
        slope[c] = static_cast<float>(scale[c] * totals[1] / n.rows * inverse * inverse);
      });
  if (gradients.input == nullptr) return;
  for (Index first = 0; n.group > 1 && first < 2 * n.channels; first += n.group) {
    double total = 0;  // of the offsets of a group, and then of the slopes, which follow them
    for (Index c = first; c < first + n.group; ++c) total += offset[c];
    fill_run(offset + first, n.group, static_cast<float>(total / n.group));
  }
  map_rows(n.rows, n.channels, gradients.input, [=](Index at, Index column, Index lanes) INLINE_LAMBDA {
    const Vector h = load(gradient + at, lanes) * load(scale + column, lanes);
    if (!n.measures) return h;
    const Vector centred = load(n.input + at, lanes) - load(n.mean + column, lanes);
    return h - multiply_add(centred, load(slope + column, lanes), load(offset + column, lanes));
  });
}

// The gradients of the weight and the bias have a row for each sample.
inline void channel_norm_gradients(const ChannelNorm& n, const NormGradients& all) {
  for_each_sample(n, [&](const ChannelNorm& one, Index sample) {
    const Index image = sample * n.rows * n.channels, row = sample * n.channels;
    sample_gradients(one, {all.output + image, all.input ? all.input + image : nullptr,
                           all.weight + row, all.bias + row});
  });
}

}  // namespace rushlight::RUSHLIGHT_ISA
