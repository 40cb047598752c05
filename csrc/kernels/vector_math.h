// Transcendental functions of a vector, accurate to a few units in the last place.
#pragma once

#include "simd.h"

namespace rushlight::RUSHLIGHT_ISA {

// Both return `value` when it is NaN.
ALWAYS_INLINE Vector at_least(Vector value, Vector low) { return low > value ? low : value; }
ALWAYS_INLINE Vector at_most(Vector value, Vector high) { return high < value ? high : value; }
ALWAYS_INLINE Vector abs(Vector value) { return from_bits(bits(value) & 0x7fffffff); }

// Coefficients run from the highest power down.
template <int Terms>
ALWAYS_INLINE Vector polynomial(Vector x, const float (&coefficients)[Terms]) {
  Vector total = broadcast(coefficients[0]);
  UNROLL for (int i = 1; i < Terms; ++i)
    total = multiply_add(total, x, broadcast(coefficients[i]));
  return total;
}

// exp(x) = 2^exponent * (1 + fraction).
struct SplitExp {
  Integers exponent;
  Vector fraction;
};

// x = n ln 2 + r with |r| <= ln 2 / 2, where Taylor's series needs seven terms.
ALWAYS_INLINE SplitExp split_exp(Vector x) {
  // Adding 1.5 * 2^23 leaves the nearest integer in the low bits.
  const Vector rounder = broadcast(12582912.0f);
  const Vector shifted = multiply_add(1.44269504f, x, rounder), n = shifted - rounder;
  // ln 2 in two parts, of which the first multiplies any n exactly.
  const Vector r = multiply_add(-1.42860682e-6f, n, multiply_add(-0.693145751953125f, n, x));
  const Vector tail =
      polynomial(r, {1.0f / 5040, 1.0f / 720, 1.0f / 120, 1.0f / 24, 1.0f / 6, 1.0f / 2});
  return {bits(shifted) - bits(rounder), multiply_add(r * r, tail, r)};
}

ALWAYS_INLINE Vector power_of_two(Integers exponent) {
  return from_bits(((exponent + 127) & 255) << 23);
}

ALWAYS_INLINE Vector exp(Vector x) {
  // Lanes that underflow are computed as exp(0) and cleared: rounding to zero is slow in hardware.
  const Vector lowest = broadcast(-104.0f);
  const SplitExp split = split_exp(x < lowest ? Vector{} : at_most(x, broadcast(89.0f)));
  // Two factors reach the subnormal numbers and infinity, which one power of two cannot.
  const Integers half = split.exponent >> 1;
  const Vector result =
      (split.fraction + 1.0f) * power_of_two(half) * power_of_two(split.exponent - half);
  return x < lowest ? Vector{} : result;
}

ALWAYS_INLINE Vector sigmoid(Vector x) { return 1.0f / (1.0f + exp(-x)); }

// tanh |x| = m / (m + 2) with m = exp(2|x|) - 1, which stays accurate near zero.
ALWAYS_INLINE Vector tanh(Vector x) {
  const SplitExp split = split_exp(2.0f * at_most(abs(x), broadcast(10.0f)));
  const Vector scale = power_of_two(split.exponent);
  const Vector m = multiply_add(scale, split.fraction, scale - 1.0f);
  return from_bits(bits(m / (m + 2.0f)) | (bits(x) & ~0x7fffffff));
}

// log(1 + u) for u in [0, 1], as 2 atanh(u / (2 + u)).
ALWAYS_INLINE Vector log1p_of_fraction(Vector u) {
  const Vector s = u / (2.0f + u);
  // Below this the series is its first term, and the square would be a slow subnormal number.
  const Vector floored = at_least(s, broadcast(1e-10f));
  return s * polynomial(floored * floored,
                        {2.0f / 13, 2.0f / 11, 2.0f / 9, 2.0f / 7, 2.0f / 5, 2.0f / 3, 2.0f});
}

}  // namespace rushlight::RUSHLIGHT_ISA
