// Batch, group and instance normalisation. A sample is a matrix with a row for each pixel and a
// column for each channel, or its transpose.
#pragma once

#include "../pointwise/convert.h"
#include "../reduce/reduce.h"

namespace rushlight::RUSHLIGHT_ISA {

// The two loops over a sample. Their bodies take (read, of), where read(images) gives a vector of
// elements, and of(values) gives each lane the value of its own channel.

template <class Stored>
struct VectorAt {
  ALWAYS_INLINE Vector operator()(const Stored* images) const {
    return load_swept(images + offset, lanes, ahead);
  }

  Index offset, lanes, ahead = kSweepAhead;
};

// Calls finish(channel, totals) with two sums for each channel.
template <class Stored, class Terms, class Finish>
void sum_channels(const ChannelNorm<Stored>& n, const Terms& terms, const Finish& finish) {
  if (!n.planar) {
    return sum_columns<2>(
        1, n.rows, n.channels,
        [=, width = n.channels, ahead = ahead_in_columns(n.channels)](
            Vector* sums, Index, Index row, Index column, Index lanes) INLINE_LAMBDA {
          terms(sums, VectorAt<Stored>{row * width + column, lanes, ahead},
                [=](const Real* values) INLINE_LAMBDA { return load(values + column, lanes); });
        },
        [&](Index, Index channel, const double* totals) { finish(channel, totals); });
  }
  parallel_ranges(n.channels, n.rows, [&](Range range) {
    for (Index c = range.first; c < range.end(); ++c) {
      double totals[2] = {};
      // Longer sums of floats would lose digits.
      for (Index first = c * n.rows, end = first + n.rows; first < end; first += 2048) {
        Real part[2];
        sum_run(min(2048, end - first), part, [=](Vector* sums, Index i, Index lanes) INLINE_LAMBDA {
          terms(sums, VectorAt<Stored>{first + i, lanes}, [=](const Real* values) INLINE_LAMBDA {
            return first_lanes(broadcast(values[c]), lanes);
          });
        });
        for (int i = 0; i < 2; ++i) totals[i] += part[i];
      }
      finish(c, totals);
    }
  });
}

// Stores the formula's value for each vector.
template <class Stored, class Formula>
void map_sample(const ChannelNorm<Stored>& n, Stored* out, const Formula& formula) {
  const Index length = n.planar ? n.rows : n.channels;
  parallel_ranges(n.planar ? n.channels : n.rows, length, [&](Range range) {
    const Formula local = formula;  // a local copy, whose captures can stay in registers
    Stored* const results = out;
    const bool planar = n.planar;
    for (Index line = range.first, width = length; line < range.end(); ++line) {
      const auto map_line = [&](const auto& values_at) INLINE_LAMBDA {
        for_each_vector(width, [&](Index i, Index lanes) INLINE_LAMBDA {
          const auto of = [&](const Real* values) INLINE_LAMBDA { return values_at(values, i, lanes); };
          const Index at = line * width + i;
          store_swept(results + at, local(VectorAt<Stored>{at, lanes}, of), lanes);
        });
      };
      if (planar) {
        map_line([=](const Real* values, Index, Index) INLINE_LAMBDA { return broadcast(values[line]); });
      } else {
        map_line([](const Real* values, Index i, Index lanes) INLINE_LAMBDA {
          return load(values + i, lanes);
        });
      }
    }
  });
}

// The mean of a few pixels of each channel.
template <class Stored>
void estimate_means(const ChannelNorm<Stored>& n, Real* means) {
  const Index samples = min(n.rows, n.planar ? 8 : 32);
  const Scratch<Real> scratch(n.channels);
  Real* const values = scratch;
  zero_run(means, n.channels);
  for (Index i = 0; i < samples; ++i) {
    // The odd multiplier keeps the samples from all falling on one pixel of different images.
    const Index row = i * n.rows / samples + i * 37 % (n.rows / samples);
    const Stored* pixel = n.input + row * (n.planar ? 1 : n.channels);
    widen_run(values, pixel, n.planar ? n.rows : 1, n.channels);
    for_each_vector(n.channels, [=](Index c, Index lanes) INLINE_LAMBDA {
      const Vector total = load(means + c, lanes) + load(values + c, lanes);
      store(means + c, i + 1 < samples ? total : total / static_cast<Real>(samples), lanes);
    });
  }
}

// The mean and the biased variance. Squares are taken about a centre, or a large mean would cancel
// their digits. An estimate is nearly always close enough, which saves a second pass.
template <class Stored>
void measure_moments(const ChannelNorm<Stored>& n) {
  Scratch<Real> scratch(n.channels);
  Real *const centre = scratch, *const mean = n.mean, *const variance = n.variance;
  estimate_means(n, centre);
  for (int attempt = 0; attempt < 2; ++attempt) {
    sum_channels(
        n,
        [=, input = n.input](Vector* sums, auto read, auto of) INLINE_LAMBDA {
          const Vector centred = read(input) - of(centre);
          sums[0] += centred;
          sums[1] = multiply_add(centred, centred, sums[1]);
        },
        [=, rows = n.rows](Index c, const double* totals) {
          const double offset = totals[0] / rows, spread = totals[1] / rows - offset * offset;
          mean[c] = static_cast<Real>(centre[c] + offset);
          variance[c] = static_cast<Real>(spread < 0 ? 0 : spread);
        });
    bool centred_well = true;
    for (Index c = 0; c < n.channels; ++c) {
      centred_well &= !((mean[c] - centre[c]) * (mean[c] - centre[c]) > 4 * variance[c]);
      centre[c] = mean[c];
    }
    if (centred_well) return;
  }
}

template <class Stored>
Real inverse_std(const ChannelNorm<Stored>& n, Index c) {
  return 1 / BUILTIN_FOR_REAL(__builtin_sqrt)(n.variance[c] + n.epsilon);
}

// Gives every channel the moments of its whole group.
template <class Stored>
void pool_moments(const ChannelNorm<Stored>& n) {
  for (Index first = 0; first < n.channels; first += n.group) {
    double mean = 0, variance = 0;
    for (Index c = first; c < first + n.group; ++c) mean += n.mean[c];
    mean /= n.group;
    for (Index c = first; c < first + n.group; ++c) {
      variance += n.variance[c] + (n.mean[c] - mean) * (n.mean[c] - mean);
    }
    fill_run(n.mean + first, n.group, static_cast<Real>(mean));
    fill_run(n.variance + first, n.group, static_cast<Real>(variance / n.group));
  }
}

// Calls body(norm of one sample, its index). With many samples each is one task, and stays in that
// core's cache. With few, the body's own loops are threaded. The results are the same either way.
template <class Stored, class Body>
void for_each_sample(const ChannelNorm<Stored>& norm, const Body& body) {
  const auto run = [&](Range range) {
    for (Index sample = range.first; sample < range.end(); ++sample) {
      ChannelNorm<Stored> n = norm;
      n.input += sample * n.rows * n.channels;
      n.mean += sample * n.channels;
      n.variance += sample * n.channels;
      body(n, sample);
    }
  };
  if (norm.samples < 8) return run({0, norm.samples});
  parallel_ranges(norm.samples, norm.rows * norm.channels, run);
}

template <class Stored>
void normalize_sample(const ChannelNorm<Stored> n, Stored* out) {
  if (n.measures) measure_moments(n);
  if (n.group > 1) pool_moments(n);
  Scratch<Real> scratch(2 * n.channels);
  Real *const scale = scratch, *const shift = scale + n.channels;
  for (Index c = 0; c < n.channels; ++c) {
    scale[c] = inverse_std(n, c) * (n.weight ? n.weight[c] : 1);
    shift[c] = n.bias ? n.bias[c] : 0;
  }
  map_sample(n, out, [=](auto read, auto of) INLINE_LAMBDA {
    return multiply_add(read(n.input) - of(n.mean), of(scale), of(shift));
  });
}

template <class Stored>
void channel_norm(const ChannelNorm<Stored>& n, const RunningStatistics<Stored>& running,
                  Stored* out) {
  for_each_sample(n, [&](const ChannelNorm<Stored>& one, Index sample) {
    normalize_sample(one, out + sample * n.rows * n.channels);
  });
  const double share = running.momentum, unbiased = n.rows / (n.rows - 1.0);
  for (Index c = 0; running.mean != nullptr && c < n.channels; ++c) {
    running.mean[c] = static_cast<Real>((1 - share) * running.mean[c] + share * n.mean[c]);
    running.variance[c] =
        static_cast<Real>((1 - share) * running.variance[c] + share * unbiased * n.variance[c]);
  }
}

// With measured statistics, the part of the gradient g that a change of mean or of scale explains
// is taken out: h - mean(h) - (x - mean) * mean(h * (x - mean)) / variance, where h = g * scale.
template <class Stored>
void sample_gradients(const ChannelNorm<Stored> n, const NormGradients<Stored>& gradients) {
  const Stored* const gradient = gradients.output;
  Scratch<Real> scratch(3 * n.channels);
  Real *const scale = scratch, *const offset = scale + n.channels,
              *const slope = offset + n.channels;
  sum_channels(
      n,
      [=](Vector* sums, auto read, auto of) INLINE_LAMBDA {
        const Vector g = read(gradient);
        sums[0] += g;
        sums[1] = multiply_add(g, read(n.input) - of(n.mean), sums[1]);
      },
      [&](Index c, const double* totals) {
        const double inverse = inverse_std(n, c);
        gradients.bias[c] = static_cast<Real>(totals[0]);
        gradients.weight[c] = static_cast<Real>(totals[1] * inverse);
        scale[c] = static_cast<Real>(inverse * (n.weight ? n.weight[c] : 1));
        offset[c] = static_cast<Real>(scale[c] * totals[0] / n.rows);
        slope[c] = static_cast<Real>(scale[c] * totals[1] / n.rows * inverse * inverse);
      });
  if (gradients.input == nullptr) return;
  for (Index first = 0; n.group > 1 && first < 2 * n.channels; first += n.group) {
    double total = 0;  // of the offsets of a group, and then of the slopes, which follow them
    for (Index c = first; c < first + n.group; ++c) total += offset[c];
    fill_run(offset + first, n.group, static_cast<Real>(total / n.group));
  }
  map_sample(n, gradients.input, [=](auto read, auto of) INLINE_LAMBDA {
    const Vector h = read(gradient) * of(scale);
    if (!n.measures) return h;
    return h - multiply_add(read(n.input) - of(n.mean), of(slope), of(offset));
  });
}

// The gradients of the weight and the bias have a row for each sample.
template <class Stored>
void channel_norm_gradients(const ChannelNorm<Stored>& n, const NormGradients<Stored>& all) {
  for_each_sample(n, [&](const ChannelNorm<Stored>& one, Index sample) {
    const Index image = sample * n.rows * n.channels, row = sample * n.channels;
    sample_gradients(one, {all.output + image, all.input ? all.input + image : nullptr,
                           all.weight + row, all.bias + row});
  });
}

}  // namespace rushlight::RUSHLIGHT_ISA
