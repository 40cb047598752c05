// Transcendental functions of a vector, accurate to a few units in the last place.
#pragma once

#include "simd.h"

namespace rushlight::RUSHLIGHT_ISA {

constexpr float kInfinity = __builtin_inff();

ALWAYS_INLINE Vector abs(Vector value) { return from_bits(bits(value) & 0x7fffffff); }

ALWAYS_INLINE Vector zero_below(Vector x, float least) { return abs(x) < least ? Vector{} : x; }
ALWAYS_INLINE Vector with_sign_of(Vector size, Vector sign) {
  return from_bits(bits(size) | (bits(sign) & ~0x7fffffff));
}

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

// x = n ln 2 + r with |r| <= ln 2 / 2, where the polynomial was fitted to a relative error
// of 1.3e-8.
ALWAYS_INLINE SplitExp split_exp(Vector x) {
  // Adding 1.5 * 2^23 leaves the nearest integer in the low bits.
  const Vector rounder = broadcast(12582912.0f);
  const Vector shifted = multiply_add(1.44269504f, x, rounder), n = shifted - rounder;
  // ln 2 in two parts, of which the first multiplies any n exactly.
  const Vector r = multiply_add(-1.42860682e-6f, n, multiply_add(-0.693145751953125f, n, x));
  const Vector tail =
      polynomial(r, {0.00138825236f, 0.00836654101f, 0.0416672006f, 0.166665435f, 0.49999997f});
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

// exp(x) for x <= 0, but zero below `lowest`, which keeps what follows clear of subnormal numbers.
// It is 2^(n + r), with a polynomial in r that was fitted to a relative error of 9e-8. The rounding
// of log2(e) adds 1.3e-8 |x| to that, which is less than the rounding of x did.
ALWAYS_INLINE Vector decay(Vector x, float lowest) {
  // This leaves the biased exponent in the low bits.
  const Vector rounder = broadcast(12582912.0f + 127), floored = at_least(x, broadcast(lowest));
  const Vector shifted = multiply_add(1.44269504f, floored, rounder);
  const Vector r = multiply_add(1.44269504f, floored, rounder - shifted);
  const Vector scale = x < lowest ? Vector{} : from_bits((bits(shifted) & 255) << 23);
  return scale * polynomial(r, {0.0013264739f, 0.00967151672f, 0.0555073358f, 0.240222424f,
                                0.693147004f, 1.0f});
}

// exp(x) - 1 for |x| < 87, which stays accurate near zero.
ALWAYS_INLINE Vector expm1(Vector x) {
  const SplitExp split = split_exp(x);
  const Vector scale = power_of_two(split.exponent);
  return multiply_add(scale, split.fraction, scale - 1.0f);
}

ALWAYS_INLINE Vector sigmoid(Vector x) { return 1.0f / (1.0f + exp(-x)); }

ALWAYS_INLINE Vector tanh(Vector x) {
  const Vector m = expm1(2.0f * at_most(abs(x), broadcast(10.0f)));
  return with_sign_of(m / (m + 2.0f), x);
}

// log(1 + u) for u in [-1/2, 1], as 2 atanh(u / (2 + u)).
ALWAYS_INLINE Vector log1p_of_fraction(Vector u) {
  const Vector s = u / (2.0f + u);
  // Below this the series is its first term, and the square would be a slow subnormal number.
  const Vector floored = at_least(abs(s), broadcast(1e-10f));
  return s * polynomial(floored * floored,
                        {2.0f / 13, 2.0f / 11, 2.0f / 9, 2.0f / 7, 2.0f / 5, 2.0f / 3, 2.0f});
}

// x = 2^n m, with m between the roots of 1/2 and of 2.
ALWAYS_INLINE Vector log(Vector x) {
  const Integers subnormal = x < 0x1p-126f;
  const Integers pattern = bits(subnormal ? x * 0x1p23f : x) & 0x7fffffff;
  const Integers n = (pattern - bits(broadcast(0.707106781f))) >> 23;
  const Vector m = from_bits(pattern - n * (1 << 23));
  const Vector result =
      multiply_add(0.693147181f, __builtin_convertvector(n - (subnormal & 23), Vector),
                   log1p_of_fraction(m - 1.0f));
  const Vector at_or_below_zero = x == 0 ? broadcast(-kInfinity) : broadcast(__builtin_nanf(""));
  return x > 0 ? (x == kInfinity ? x : result) : at_or_below_zero;
}

// x^p for a normal x > 0, as 2^(p log2 x). That multiplies the logarithm's error, hence the
// doubles.
ALWAYS_INLINE Vector power(Vector x, float p) {
  using Doubles = double __attribute__((vector_size(2 * sizeof(Vector))));
  const auto wide = [](auto v) INLINE_LAMBDA { return __builtin_convertvector(v, Doubles); };
  const auto series = [](Doubles at, const auto& coefficients) INLINE_LAMBDA {
    Doubles total = at * coefficients[0] + coefficients[1];
    UNROLL for (unsigned i = 2; i < sizeof(coefficients) / sizeof(double); ++i)
      total = total * at + coefficients[i];
    return total;
  };
  constexpr double kAtanh[] = {2.0 / 13, 2.0 / 11, 2.0 / 9, 2.0 / 7, 2.0 / 5, 2.0 / 3, 2};
  constexpr double kExp[] = {1.0 / 40320, 1.0 / 5040, 1.0 / 720, 1.0 / 120, 1.0 / 24,
                             1.0 / 6,     0.5,        1,         1};
  constexpr double kLn2 = 0.6931471805599453;

  const Integers n = (bits(x) - bits(broadcast(0.707106781f))) >> 23;
  const Doubles m = wide(from_bits(bits(x) - n * (1 << 23))), s = (m - 1) / (m + 1);
  const Doubles exponent = (wide(n) + s * series(s * s, kAtanh) * (1 / kLn2)) * double{p};
  const Vector rough = __builtin_convertvector(exponent, Vector), rounder = broadcast(12582912.0f);
  const Integers whole =
      bits(at_most(at_least(rough, broadcast(-160)), broadcast(160)) + rounder) - bits(rounder);
  const Vector fraction =
      __builtin_convertvector(series((exponent - wide(whole)) * kLn2, kExp), Vector);
  const Vector result = fraction * power_of_two(whole >> 1) * power_of_two(whole - (whole >> 1));
  return rough < -160 ? Vector{} : rough > 160 ? broadcast(kInfinity) : result;
}

// sin(x + Quarters * pi / 2), from x = n pi / 2 + r and Taylor's series of sin r and cos r.
template <int Quarters>
ALWAYS_INLINE Vector sine(Vector x) {
  const Vector rounder = broadcast(12582912.0f);
  const Vector shifted = multiply_add(0.636619772f, x, rounder), n = shifted - rounder;
  // pi / 2 in four parts, of which the first three multiply any n below 2^13 exactly.
  constexpr float kParts[] = {0x1.92p0f, 0x1.fb4p-12f, 0x1.444p-24f, 0x1.68c234p-39f};
  Vector r = x;
  UNROLL for (const float part : kParts)
    r = multiply_add(-part, n, r);
  const Vector floored = at_least(abs(r), broadcast(1e-10f)), square = floored * floored;
  const Vector odd =
      r * polynomial(square, {1.0f / 362880, -1.0f / 5040, 1.0f / 120, -1.0f / 6, 1.0f});
  const Vector even =
      polynomial(square, {-1.0f / 3628800, 1.0f / 40320, -1.0f / 720, 1.0f / 24, -0.5f, 1.0f});
  const Integers quarter = (bits(shifted) & 3) + Quarters;
  Vector result = (quarter & 1) == 0 ? odd : even;
  result = (quarter & 2) == 0 ? result : -result;
  if (sum_lanes(abs(x) < 1e4f ? Vector{} : broadcast(1)) == 0) return result;
  for (int lane = 0; lane < kLanes; ++lane) {
    if (!(__builtin_fabsf(x[lane]) < 1e4f))
      result[lane] = Quarters ? __builtin_cosf(x[lane]) : __builtin_sinf(x[lane]);
  }
  return result;
}

// The standard normal distribution at x.
struct Normal {
  Vector density, below;
};

// The mass beyond |x| is exp(-x^2 / 2) times a smooth factor, here a polynomial in 1 / (1 + 0.3
// |x|) that was fitted to a relative error of 1.2e-7 up to |x| = 13.
ALWAYS_INLINE Normal normal(Vector x) {
  const Vector bell = decay(-0.5f * x * x, -60),
               t = 1.0f / multiply_add(0.3f, abs(x), broadcast(1));
  const Vector beyond = bell * t *
                        polynomial(t, {0.0361938852f, -0.15937432f, 0.210111565f, -0.0571610806f,
                                       0.130413103f, 0.0993481561f, 0.120845361f, 0.119623274f});
  return {0.398942280f * bell, bits(x) < 0 ? beyond : 1.0f - beyond};
}

// Up to 1 it is x times a polynomial in x^2, fitted to a relative error of 1.3e-9.
ALWAYS_INLINE Vector erf(Vector x) {
  const Vector size = abs(x), floored = at_least(size, broadcast(1e-10f));
  const Vector near = size * polynomial(floored * floored,
                                        {7.85372722e-05f, -0.000801015818f, 0.00518832423f,
                                         -0.0268538104f, 0.112835851f, -0.376126258f, 1.12837917f});
  return with_sign_of(size < 1 ? near : 1.0f - 2.0f * normal(-1.41421356f * floored).below, x);
}

}  // namespace rushlight::RUSHLIGHT_ISA
