// The softmax along the middle axis of a contiguous (outer, count, inner) array, or its logarithm,
// and the gradient of either.
#pragma once

#include "../reduce/reduce.h"

namespace rushlight::RUSHLIGHT_ISA {

// A longer row of a 16-bit type takes its exponentials twice, so that its scratch stays small.
constexpr Index kMostKeptWeights = 64 * 1024;

template <class Stored>
void row_softmax(const Stored* input, Index rows, Index columns, bool logarithm, Stored* out) {
  // Weights wait for their sum in the result, unless that would round them.
  constexpr bool kRounds = !__is_same(Stored, Real);
  const bool keeps = !logarithm && (!kRounds || columns <= kMostKeptWeights);
  parallel_ranges(rows, 4 * max(columns, kLanes), [=](Range range) {
    const Scratch<Real> scratch(kRounds && keeps ? columns : 0);
    const Vector lowest = broadcast(-kInfinity);
    // Memory would idle during the exponentials, so they prefetch a later row.
    const Index ahead = max(columns, kSweepAhead);
    for (Index row = range.first; row < range.end(); ++row) {
      const Stored* logits = input + row * columns;
      Stored* results = out + row * columns;
      Real* weights = scratch;
      if constexpr (!kRounds) weights = results;
      const auto read = [=](Index i, Index lanes) INLINE_LAMBDA {
        return first_lanes(load(logits + i, lanes), lanes, lowest);
      };
      Vector highest = lowest, total{};
      for_each_vector(columns, [&](Index i, Index lanes) INLINE_LAMBDA {
        highest = at_least(highest, read(i, lanes));
      });
      const Real peak =
          join_lanes(highest, [](Vector a, Vector b) INLINE_LAMBDA { return at_least(a, b); });
      for_each_vector(columns, [&](Index i, Index lanes) INLINE_LAMBDA {
        prefetch_ahead(logits + i, ahead);
        prefetch_ahead(results + i);
        const Vector weight = exp(read(i, lanes) - peak);
        total += weight;
        if (keeps) store(weights + i, weight, lanes);
      });
      const Real sum = sum_lanes(total),
                 correction = logarithm ? BUILTIN_FOR_REAL(__builtin_log)(sum) : 1 / sum;
      for_each_vector(columns, [&](Index i, Index lanes) INLINE_LAMBDA {
        if (logarithm)
          return store(results + i, load(logits + i, lanes) - peak - correction, lanes);
        const Vector weight =
            !kRounds || keeps ? load(weights + i, lanes) : exp(read(i, lanes) - peak);
        store(results + i, weight * correction, lanes);
      });
    }
  });
}

// y * (g - sum(g * y)) for the softmax y, and g - exp(y) * sum(g) for its logarithm y.
template <class Stored>
void row_softmax_gradient(const Stored* gradient, const Stored* result, Index rows, Index columns,
                          bool logarithm, Stored* out) {
  parallel_ranges(rows, 2 * max(columns, kLanes), [=](Range range) {
    for (Index row = range.first; row < range.end(); ++row) {
      const Stored *gs = gradient + row * columns, *ys = result + row * columns;
      Real total[1];
      sum_run(columns, total, [=](Vector* sums, Index i, Index lanes) INLINE_LAMBDA {
        const Vector g = load_swept(gs + i, lanes), y = load_swept(ys + i, lanes);
        sums[0] += logarithm ? g : g * y;
      });
      for_each_vector(columns, [&](Index i, Index lanes) INLINE_LAMBDA {
        const Vector g = load(gs + i, lanes), y = load(ys + i, lanes);
        store_swept(out + row * columns + i, logarithm ? g - exp(y) * total[0] : y * (g - total[0]),
                    lanes);
      });
    }
  });
}

// Calls body(offset, lanes) for each vector of columns. A task takes neighbours, which share lines
// of the cache.
template <class Body>
void for_each_column_vector(Index outer, Index count, Index inner, const Body& body) {
  const Index vectors = divide_up(inner, kLanes);
  parallel_ranges(outer * vectors, 4 * count * kLanes, [=](Range range) {
    for (Index task = range.first; task < range.end(); ++task) {
      const Index column = task % vectors * kLanes;
      body(task / vectors * count * inner + column, inner - column);
    }
  });
}

// Long columns are summed in blocks of this many, or their last terms would be rounded away.
constexpr Index kColumnBlock = 64;

template <class Term>
ALWAYS_INLINE Vector sum_column(Index count, const Term& term) {
  Vector total{};
  for (Index first = 0; first < count; first += kColumnBlock) {
    Vector part{};
    for (Index i = first, end = min(first + kColumnBlock, count); i < end; ++i) part += term(i);
    total += part;
  }
  return total;
}

template <class Stored>
void softmax(const Stored* input, Index outer, Index count, Index inner, bool logarithm,
             Stored* out) {
  if (inner == 1) return row_softmax(input, outer, count, logarithm, out);
  for_each_column_vector(outer, count, inner, [=](Index at, Index lanes) {
    // Rows that are a power of two apart would push each other out of the cache, hence the copy.
    const Scratch<Real> scratch(count * kLanes);
    Real* const kept = scratch;
    Vector peak = broadcast(-kInfinity);
    for (Index i = 0; i < count; ++i) {
      const Vector logits = load(input + at + i * inner, lanes);
      store(kept + i * kLanes, logits);
      peak = at_least(peak, logits);
    }
    const Vector total = sum_column(count, [&](Index i) INLINE_LAMBDA {
      const Vector shifted = load(kept + i * kLanes) - peak, weight = exp(shifted);
      store(kept + i * kLanes, logarithm ? shifted : weight);
      return weight;
    });
    const Vector correction = logarithm ? log(total) : 1 / total;
    for (Index i = 0; i < count; ++i) {
      const Vector value = load(kept + i * kLanes);
      store(out + at + i * inner, logarithm ? value - correction : value * correction, lanes);
    }
  });
}

template <class Stored>
void softmax_gradient(const Stored* gradient, const Stored* result, Index outer, Index count,
                      Index inner, bool logarithm, Stored* out) {
  if (inner == 1) return row_softmax_gradient(gradient, result, outer, count, logarithm, out);
  for_each_column_vector(outer, count, inner, [=](Index at, Index lanes) {
    const Vector total = sum_column(count, [=](Index i) INLINE_LAMBDA {
      const Vector g = load(gradient + at + i * inner, lanes);
      return logarithm ? g : g * load(result + at + i * inner, lanes);
    });
    for (Index i = at; i < at + count * inner; i += inner) {
      const Vector g = load(gradient + i, lanes), y = load(result + i, lanes);
      store(out + i, logarithm ? g - exp(y) * total : y * (g - total), lanes);
    }
  });
}

}  // namespace rushlight::RUSHLIGHT_ISA
