// The functions of vector_math.h for float64: the same methods, with longer series.
#pragma once

#include "simd.h"

namespace rushlight::RUSHLIGHT_ISA {

constexpr double kInfinity = __builtin_inf();

ALWAYS_INLINE Vector abs(Vector value) { return from_bits(bits(value) & INT64_MAX); }

ALWAYS_INLINE Vector zero_below(Vector x, double least) { return abs(x) < least ? Vector{} : x; }
ALWAYS_INLINE Vector with_sign_of(Vector size, Vector sign) {
  return from_bits(bits(size) | (bits(sign) & INT64_MIN));
}

// Coefficients run from the highest power down.
template <int Terms>
ALWAYS_INLINE Vector polynomial(Vector x, const double (&coefficients)[Terms]) {
  Vector total = broadcast(coefficients[0]);
  UNROLL for (int i = 1; i < Terms; ++i)
    total = multiply_add(total, x, broadcast(coefficients[i]));
  return total;
}

// Adding this leaves the nearest integer in the low bits.
constexpr double kRounder = 0x1.8p52;
// ln 2 in two parts, of which the first multiplies any exponent exactly.
constexpr double kLn2High = 0x1.62e42feep-1, kLn2Low = 0x1.a39ef35793c76p-33;
constexpr double kLog2E = 1.4426950408889634;

// Shifts of these are single instructions, which signed ones are not before AVX-512.
using Unsigned = std::uint64_t __attribute__((vector_size(kVectorBytes)));

// For a whole number n from -1022 to 1023.
ALWAYS_INLINE Vector power_of_two(Vector n) {
  return Vector(Unsigned(n + (kRounder + 1023)) << 52);
}

// exp(x) = 2^exponent * (1 + fraction).
struct SplitExp {
  Vector exponent, fraction;
};

ALWAYS_INLINE Vector nearest_whole(Vector x, double factor) {
  return multiply_add(factor, x, broadcast(kRounder)) - kRounder;
}

// (exp(r) - 1 - r) / r^2 for |r| <= ln 2 / 2, where Taylor's series needs thirteen terms.
ALWAYS_INLINE Vector exp_tail(Vector r) {
  return polynomial(r,
                    {1.0 / 6227020800, 1.0 / 479001600, 1.0 / 39916800, 1.0 / 3628800, 1.0 / 362880,
                     1.0 / 40320, 1.0 / 5040, 1.0 / 720, 1.0 / 120, 1.0 / 24, 1.0 / 6, 1.0 / 2});
}

// x = n ln 2 + r.
ALWAYS_INLINE SplitExp split_exp(Vector x) {
  const Vector n = nearest_whole(x, kLog2E);
  const Vector r = multiply_add(-kLn2Low, n, multiply_add(-kLn2High, n, x));
  return {n, multiply_add(r * r, exp_tail(r), r)};
}

// Two factors reach the subnormal numbers and infinity, which one power of two cannot.
ALWAYS_INLINE Vector times_power_of_two(Vector x, Vector n) {
  const Vector half = nearest_whole(n, 0.5);
  return x * power_of_two(half) * power_of_two(n - half);
}

ALWAYS_INLINE Vector exp(Vector x) {
  // Lanes that underflow are computed as exp(0) and cleared: rounding to zero is slow in hardware.
  const Vector lowest = broadcast(-746);
  const SplitExp split = split_exp(x < lowest ? Vector{} : at_most(x, broadcast(710)));
  return x < lowest ? Vector{} : times_power_of_two(split.fraction + 1.0, split.exponent);
}

// exp(x) - 1 for |x| < 708, which stays accurate near zero.
ALWAYS_INLINE Vector expm1(Vector x) {
  const SplitExp split = split_exp(x);
  const Vector scale = power_of_two(split.exponent);
  return multiply_add(scale, split.fraction, scale - 1.0);
}

// `exp` of what is not positive, and zero below `lowest`.
ALWAYS_INLINE Vector decay(Vector x, double lowest) {
  return x < lowest ? Vector{} : exp(at_least(x, broadcast(lowest)));
}

ALWAYS_INLINE Vector sigmoid(Vector x) { return 1.0 / (1.0 + exp(-x)); }

ALWAYS_INLINE Vector tanh(Vector x) {
  const Vector m = expm1(2.0 * at_most(abs(x), broadcast(20)));
  return with_sign_of(m / (m + 2.0), x);
}

// log(1 + u) for u in [-1/2, 1], as 2 atanh(s) with s = u / (2 + u). Its first term, 2 s, is taken
// as u - u s, which keeps the division's rounding out of the leading digits.
ALWAYS_INLINE Vector log1p_of_fraction(Vector u) {
  const Vector s = u / (2.0 + u);
  // Below this the series is its first term, and the square would be a slow subnormal number.
  const Vector floored = at_least(abs(s), broadcast(1e-100)), square = floored * floored;
  const Vector tail = polynomial(
      square, {2.0 / 33, 2.0 / 31, 2.0 / 29, 2.0 / 27, 2.0 / 25, 2.0 / 23, 2.0 / 21, 2.0 / 19,
               2.0 / 17, 2.0 / 15, 2.0 / 13, 2.0 / 11, 2.0 / 9, 2.0 / 7, 2.0 / 5, 2.0 / 3});
  return multiply_add(s, multiply_add(square, tail, -u), u);
}

// x = 2^n (1 + u), with 1 + u between the roots of 1/2 and of 2.
struct SplitLog {
  Vector n, u;
};

// For a normal x > 0.
ALWAYS_INLINE SplitLog split_log(Vector x) {
  const Unsigned pattern = Unsigned(x), one = Unsigned(broadcast(1));
  const Unsigned biased = (pattern + (one - Unsigned(broadcast(0.7071067811865476)))) >> 52;
  return {Vector(biased + Unsigned(broadcast(kRounder))) - (kRounder + 1023),
          Vector(pattern - (biased << 52) + one) - 1.0};
}

ALWAYS_INLINE Vector log(Vector x) {
  const Integers subnormal = x < 0x1p-1022;
  const SplitLog split = split_log(abs(subnormal ? x * 0x1p52 : x));
  const Vector n = subnormal ? split.n - 52.0 : split.n;
  const Vector result =
      multiply_add(kLn2High, n, multiply_add(kLn2Low, n, log1p_of_fraction(split.u)));
  const Vector at_or_below_zero = x == 0 ? broadcast(-kInfinity) : broadcast(__builtin_nan(""));
  return x > 0 ? (x == kInfinity ? x : result) : at_or_below_zero;
}

// A double-double number: the sum of two, of which the second holds what the first has lost.
struct Extended {
  Vector high, low;
};

// Dekker's exact sum. The first is the larger in size, or else zero.
ALWAYS_INLINE Extended exact_sum(Vector large, Vector small) {
  const Vector sum = large + small;
  return {sum, small - (sum - large)};
}

// For a normal x > 0, with an error of about 2^-60. The method is that of `log1p_of_fraction`.
ALWAYS_INLINE Extended extended_log(Vector x) {
  const auto [n, u] = split_log(x);
  const Extended divisor = exact_sum(broadcast(2), u);
  const Vector inverse = 1.0 / divisor.high, s = u * inverse, square = s * s;
  const Vector s_low = multiply_add(-s, divisor.low, multiply_add(-s, divisor.high, u)) * inverse;
  const Vector tail = polynomial(square, {2.0 / 23, 2.0 / 21, 2.0 / 19, 2.0 / 17, 2.0 / 15,
                                          2.0 / 13, 2.0 / 11, 2.0 / 9, 2.0 / 7, 2.0 / 5, 2.0 / 3});
  const Extended leading = exact_sum(kLn2High * n, 2.0 * s);
  const Vector small =
      multiply_add(2.0 * s_low, 1.0 + square, multiply_add(kLn2Low, n, leading.low));
  return exact_sum(leading.high, multiply_add(s * square, tail, small));
}

// Up to this, the error before the last rounding is small enough that exact powers come out exact.
constexpr double kMostExtendedExponent = 16;

// x^p for a normal x > 0, as exp(p log x). That multiplies the logarithm's error, hence the
// double-doubles.
ALWAYS_INLINE Vector power(Vector x, double p) {
  if (!(kIsFused && __builtin_fabs(p) <= kMostExtendedExponent)) {
    for (int lane = 0; lane < kLanes; ++lane) x[lane] = __builtin_pow(x[lane], p);
    return x;
  }
  const Extended logarithm = extended_log(x);
  const Vector y = p * logarithm.high, lowest = broadcast(-746);
  const Vector y_low = multiply_add(p, logarithm.low, multiply_add(p, logarithm.high, -y));
  const Vector bounded = y < lowest ? Vector{} : at_most(y, broadcast(710));
  const Vector n = nearest_whole(bounded, kLog2E);
  const Extended r =
      exact_sum(multiply_add(-kLn2High, n, bounded), multiply_add(-kLn2Low, n, y_low));
  const Extended leading = exact_sum(broadcast(1), r.high);
  const Vector rest = multiply_add(r.high * r.high, exp_tail(r.high),
                                   multiply_add(r.low, leading.high, leading.low));
  return y < lowest ? Vector{} : times_power_of_two(leading.high + rest, n);
}

// sin(x + Quarters * pi / 2), from x = n pi / 2 + r and Taylor's series of sin r and cos r.
template <int Quarters>
ALWAYS_INLINE Vector sine(Vector x) {
  const Vector shifted = multiply_add(0.6366197723675814, x, broadcast(kRounder)),
               n = shifted - kRounder;
  // pi / 2 in four parts, of which the first three multiply any n below 2^20 exactly.
  constexpr double kParts[] = {0x1.921fb544p+0, 0x1.0b4611a6p-34, 0x1.3198a2ep-69,
                               0x1.b839a252049c1p-104};
  Vector r = x;
  UNROLL for (const double part : kParts)
    r = multiply_add(-part, n, r);
  const Vector floored = at_least(abs(r), broadcast(1e-100)), square = floored * floored;
  const Vector odd =
      r * polynomial(square, {-1.0 / 1307674368000, 1.0 / 6227020800, -1.0 / 39916800, 1.0 / 362880,
                              -1.0 / 5040, 1.0 / 120, -1.0 / 6, 1.0});
  const Vector even =
      polynomial(square, {1.0 / 20922789888000, -1.0 / 87178291200, 1.0 / 479001600, -1.0 / 3628800,
                          1.0 / 40320, -1.0 / 720, 1.0 / 24, -0.5, 1.0});
  const Integers quarter = (bits(shifted) & 3) + Quarters;
  Vector result = (quarter & 1) == 0 ? odd : even;
  result = (quarter & 2) == 0 ? result : -result;
  if (sum_lanes(abs(x) < 1e6 ? Vector{} : broadcast(1)) == 0) return result;
  for (int lane = 0; lane < kLanes; ++lane) {
    if (!(__builtin_fabs(x[lane]) < 1e6))
      result[lane] = Quarters ? __builtin_cos(x[lane]) : __builtin_sin(x[lane]);
  }
  return result;
}

// The standard normal distribution at x.
struct Normal {
  Vector density, below;
};

// The mass beyond |x| is exp(-x^2 / 2) times a smooth factor, here t = 5 / (5 + |x|) times
// Chebyshev's fit of a polynomial in 2 t - 1, whose error is 4e-18 up to |x| = 40.
ALWAYS_INLINE Normal normal(Vector x) {
  const Vector bell = exp(-0.5 * x * x), t = 5.0 / (5.0 + abs(x));
  const Vector beyond =
      bell * t *
      polynomial(2.0 * t - 1.0,
                 {-4.395120855957613e-10,  1.5096043940963038e-09, 2.125051860935922e-09,
                  -1.3295489913991234e-08, -8.778610333968467e-09, 8.685037092837885e-08,
                  6.753847749948064e-08,   -5.540472882484183e-07, -7.962633896194195e-07,
                  3.3363377496867055e-06,  9.952581029695959e-06,  -1.187517361950555e-05,
                  -0.00010897981491601787, -0.0001595738747184425, 0.000598675354133879,
                  0.0041590133594707306,   0.013823727741273526,   0.03300407323410312,
                  0.06270663133426015,     0.09906112319399475,    0.13307650057801135,
                  0.15383860995001258});
  return {0.3989422804014327 * bell, x < 0 ? beyond : 1.0 - beyond};
}

// Up to 1 it is x times a polynomial in x^2, fitted to an error of 8e-18.
ALWAYS_INLINE Vector erf(Vector x) {
  const Vector size = abs(x), floored = at_least(size, broadcast(1e-100));
  const Vector near =
      size * polynomial(floored * floored,
                        {-7.795898827002142e-10, 1.3720064546777686e-08, -1.6208483801871705e-07,
                         1.6447424703317362e-06, -1.492473690741966e-05, 0.00012055294904839707,
                         -0.0008548325975389692, 0.0052239776071164225, -0.02686617064323777,
                         0.11283791670945006, -0.37612638903183543, 1.1283791670955126});
  return with_sign_of(size < 1 ? near : 1.0 - 2.0 * normal(-1.4142135623730951 * floored).below, x);
}

}  // namespace rushlight::RUSHLIGHT_ISA
