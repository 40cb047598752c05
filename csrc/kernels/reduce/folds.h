// The largest element, the smallest, or the product along an axis. A NaN wins.
#pragma once

#include "reduce.h"

namespace rushlight::RUSHLIGHT_ISA {

// Each of these joins vectors, or single numbers.
struct Larger {
  static constexpr Real kNeutral = -kInfinity;

  template <class Value>
  ALWAYS_INLINE Value operator()(Value a, Value b) const {
    const Value of_numbers = b > a ? b : a;
    return b != b ? b : of_numbers;
  }
};

struct Times {
  static constexpr Real kNeutral = 1;

  template <class Value>
  ALWAYS_INLINE Value operator()(Value a, Value b) const {
    return a * b;
  }
};

// Up to this length, a run is done before the lanes of a vector would be joined.
constexpr Index kMostScalarTerms = 8;

// The smallest is the largest of the negated elements, so `sign` is 1 or -1.
template <class Join, class Stored>
ALWAYS_INLINE Real fold_run(const Stored* run, Index length, Real sign) {
  const Join join;
  const Vector neutral = broadcast(Join::kNeutral);
  const auto read = [=](Index i, Index lanes) INLINE_LAMBDA {
    return first_lanes(sign * load(run + i, lanes), lanes, neutral);
  };
  constexpr int kChains = 4;
  Vector chains[kChains] = {neutral, neutral, neutral, neutral};
  Index i = 0;
  for (; i + kChains * kLanes <= length; i += kChains * kLanes) {
    UNROLL for (int c = 0; c < kChains; ++c)
      chains[c] = join(chains[c], read(i + c * kLanes, kLanes));
  }
  for (; i < length; i += kLanes) chains[0] = join(chains[0], read(i, length - i));
  return sign * join_lanes(join(join(chains[0], chains[1]), join(chains[2], chains[3])), join);
}

template <class Join, class Stored>
void fold_short_rows(const Stored* input, Index rows, Index length, Real sign, Real* out) {
  parallel_ranges(rows, 2 * length, [=](Range range) {
    for (Index row = range.first; row < range.end(); ++row) {
      const Stored* run = input + row * length;
      Real total = sign * widen(load_one(run));
      for (Index i = 1; i < length; ++i) total = Join()(total, sign * widen(load_one(run + i)));
      out[row] = sign * total;
    }
  });
}

template <class Join, class Stored>
ALWAYS_INLINE void fold_columns(const Stored* top, Index rows, Index row_step, Index columns,
                                Real sign, Real* out) {
  for (Index first = 0; first < rows; first += kRowsAtOnce) {
    for_each_vector(columns, [=](Index i, Index lanes) INLINE_LAMBDA {
      Vector total = first ? sign * load(out + i, lanes) : broadcast(Join::kNeutral);
      for (Index row = first; row < min(first + kRowsAtOnce, rows); ++row)
        total = Join()(total, sign * load(top + row * row_step + i, lanes));
      store(out + i, sign * total, lanes);
    });
  }
}

// A long axis is cut into chunks, whose results are folded in turn.
template <class Join, class Stored>
void fold_with(const Stored* input, Index outer, Index count, Index inner, Real sign, Real* out) {
  if (inner == 1 && count <= kMostScalarTerms)
    return fold_short_rows<Join>(input, outer, count, sign, out);
  const Blocks strips(inner, 1024, kLanes);
  const Index width = min(inner, strips.size);
  const Blocks chunks(count, max(64, kTaskElements / width));
  const Scratch<Real> scratch(chunks.count > 1 ? outer * chunks.count * inner : 0);
  Real* const partials = chunks.count > 1 ? static_cast<Real*>(scratch) : out;
  parallel_ranges(outer * chunks.count * strips.count, chunks.size * width, [&](Range range) {
    for (Index task = range.first; task < range.end(); ++task) {
      const Index part = task / strips.count;
      const Range strip = strips[task % strips.count], chunk = chunks[part % chunks.count];
      const Stored* top = input + (part / chunks.count * count + chunk.first) * inner + strip.first;
      if (inner == 1) {
        partials[part] = fold_run<Join>(top, chunk.count, sign);
      } else {
        fold_columns<Join>(top, chunk.count, inner, strip.count, sign,
                           partials + part * inner + strip.first);
      }
    }
  });
  if (chunks.count > 1) fold_with<Join, Real>(partials, outer, chunks.count, inner, sign, out);
}

// Both work along the middle axis of a contiguous (outer, count, inner) array.
template <class Stored>
void extremes(const Stored* input, Index outer, Index count, Index inner, bool largest, Real* out) {
  fold_with<Larger>(input, outer, count, inner, largest ? 1 : -1, out);
}

template <class Stored>
void product(const Stored* input, Index outer, Index count, Index inner, Real* out) {
  fold_with<Times>(input, outer, count, inner, 1, out);
}

}  // namespace rushlight::RUSHLIGHT_ISA
