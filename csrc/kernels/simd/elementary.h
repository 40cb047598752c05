// Rounding, remainders, logarithms, angles and hyperbolic functions, written once for float32 and
// float64.
#pragma once

#include "lanes.h"
#include "real_math.h"
#include "special_series.h"

namespace rushlight::RUSHLIGHT_ISA {

constexpr bool kIsSingle = sizeof(Real) == 4;
constexpr int kFractionBits = kIsSingle ? 23 : 52;
// From here on, every number is whole.
constexpr Real kAllWhole = Integer{1} << kFractionBits;
constexpr Real kPi = 3.141592653589793, kLog2 = 0.6931471805599453, kNan = __builtin_nanf("");

template <int Terms>
constexpr int terms_that_count(const double (&series)[Terms]) {
  const double least = series[0] / kAllWhole / 8;
  int count = Terms;
  while (series[count - 1] * series[count - 1] < least * least) --count;
  return count;
}

// The first terms of a Chebyshev series, by powers of t. No digits are lost in this form as long
// as each term is under 0.4 times the last.
template <int Terms>
struct Powers {
  constexpr explicit Powers(const double* series) : of() {
    double chebyshev[Terms + 1][Terms + 1] = {{1}, {0, 1}};
    for (int n = 2; n < Terms; ++n) {
      for (int k = 0; k <= n; ++k)
        chebyshev[n][k] = (k ? 2 * chebyshev[n - 1][k - 1] : 0) - chebyshev[n - 2][k];
    }
    for (int n = Terms - 1; n >= 0; --n) {
      for (int k = 0; k <= n; ++k) of[k] += series[n] * chebyshev[n][k];
    }
  }

  double of[Terms];
};

// Sums as many terms as `Real` has digits for. The even and the odd powers do not wait for each
// other.
template <const auto& Series>
ALWAYS_INLINE Vector chebyshev(Vector t) {
  constexpr int kTerms = terms_that_count(Series);
  constexpr Powers<kTerms> kPowers(Series);
  Vector halves[2] = {};
  UNROLL for (int k = kTerms - 1; k > 0; --k) {
    const Vector coefficient = broadcast(kPowers.of[k]);
    halves[k % 2] = k + 2 < kTerms ? multiply_add(halves[k % 2], t * t, coefficient) : coefficient;
  }
  return multiply_add(multiply_add(halves[0], t, halves[1]), t, broadcast(kPowers.of[0]));
}

// Replaces the lanes that a formula cannot serve by scalar(lane).
template <class Scalar>
ALWAYS_INLINE Vector mended(Vector values, Integers is_wrong, const Scalar& scalar) {
  if (!any(is_wrong)) return values;
  for (int lane = 0; lane < kLanes; ++lane) {
    if (is_wrong[lane]) values[lane] = scalar(lane);
  }
  return values;
}

// Ties go to the even number.
ALWAYS_INLINE Vector rint(Vector x) {
  return abs(x) < kAllWhole ? with_sign_of((abs(x) + kAllWhole) - kAllWhole, x) : x;
}

ALWAYS_INLINE Vector floor(Vector x) {
  const Vector nearest = rint(x);
  return nearest > x ? nearest - 1 : nearest;
}

ALWAYS_INLINE Vector trunc(Vector x) { return with_sign_of(floor(abs(x)), x); }

// Exact, which takes a fused multiply-add and a quotient that is off by at most one.
ALWAYS_INLINE Vector fmod(Vector x, Vector y) {
  const bool is_fused =
      multiply_add(1 + 1 / kAllWhole, broadcast(kAllWhole - 1), broadcast(-kAllWhole))[0] != 0;
  const Vector size = abs(y), times = floor(abs(x) / size);
  const Vector rest = multiply_add(-times, size, abs(x));
  const Integers is_exact = (times < (is_fused ? kAllWhole : 3)) & (abs(rest) < kInfinity);
  return mended(with_sign_of(rest < 0 ? rest + size : rest, x), ~is_exact,
                [&](int lane) { return BUILTIN_FOR_REAL(__builtin_fmod)(x[lane], y[lane]); });
}

ALWAYS_INLINE Vector hypot(Vector x, Vector y) {
  const Vector square = multiply_add(x, x, y * y);
  const Integers is_safe = ((square > Real(1e-30)) & (square < kInfinity)) | ((x == 0) & (y == 0));
  return mended(sqrt(square), ~is_safe,
                [&](int lane) { return BUILTIN_FOR_REAL(__builtin_hypot)(x[lane], y[lane]); });
}

// The logarithm is corrected for what the sum rounded away.
ALWAYS_INLINE Vector log1p(Vector x) {
  const Vector sum = 1 + x, lost = abs(x) < kAllWhole ? x - (sum - 1) : Vector{};
  return sum == 1 ? x : lost == 0 ? log(sum) : log(sum) + lost / sum;
}

// `expm1` for any x.
ALWAYS_INLINE Vector exp_minus_one(Vector x) {
  const Vector near = expm1(at_most(at_least(x, broadcast(-40)), broadcast(40)));
  return x == 0 ? x : any(x > 40) ? (x > 40 ? exp(x) : near) : near;
}

// Exact for whole numbers.
ALWAYS_INLINE Vector exp2(Vector x) {
  constexpr Real kBias = kIsSingle ? 127 : 1023, kReach = kBias + 2 * kFractionBits;
  const auto two_to = [](Vector n) INLINE_LAMBDA {
    return from_bits((bits(n + (kAllWhole + kBias)) & Integer(2 * kBias + 1)) << kFractionBits);
  };
  x = at_most(at_least(x, broadcast(-kReach)), broadcast(kReach));
  const Vector whole = rint(x), half = rint(whole / 2);
  return (expm1((x - whole) * kLog2) + 1) * two_to(half) * two_to(whole - half);
}

// log(x) / log(base), where `high + low` is that of 2, and `high` multiplies any exponent exactly.
// So the powers of 2 and of 10 give whole numbers.
ALWAYS_INLINE Vector log_to_base(Vector x, Real of_e, Real high, Real low) {
  const Integers is_small = x < Real(1e-30);
  const Integers pattern = bits(abs(is_small ? x * kAllWhole : x));
  const Integers n = (pattern - bits(broadcast(0.7071067811865476))) >> kFractionBits;
  const Vector m = from_bits(pattern - n * (Integer{1} << kFractionBits));
  const Vector exponent =
      from_bits(bits(broadcast(1.5f * kAllWhole)) + n - (is_small & kFractionBits)) -
      1.5f * kAllWhole;
  const Vector result =
      high * exponent + multiply_add(of_e, log1p_of_fraction(m - 1), low * exponent);
  return x > 0 ? (x == kInfinity ? x : result) : x == 0 ? broadcast(-kInfinity) : broadcast(kNan);
}

// asin(|x|) up to a half, and beyond that, half of acos(|x|).
ALWAYS_INLINE Vector small_arcsine(Vector x) {
  const Vector size = abs(x), rest = (1 - size) / 2, floored = at_least(size, broadcast(1e-10));
  const Vector root = size > 0.5f ? sqrt(rest) : size,
               square = size > 0.5f ? rest : floored * floored;
  return multiply_add(root, square * chebyshev<kArcsine>(8 * square - 1), root);
}

ALWAYS_INLINE Vector asin(Vector x) {
  const Vector angle = small_arcsine(x);
  return with_sign_of(abs(x) > 0.5f ? kPi / 2 - 2 * angle : angle, x);
}

ALWAYS_INLINE Vector acos(Vector x) {
  const Vector angle = small_arcsine(x);
  return x > 0.5f ? 2 * angle : x < -0.5f ? kPi - 2 * angle : kPi / 2 - with_sign_of(angle, x);
}

ALWAYS_INLINE Vector atan2(Vector y, Vector x) {
  const Integers is_steep = abs(y) > abs(x);
  const Vector ratio = abs(is_steep ? x : y) / abs(is_steep ? y : x);
  // The floor keeps the square from being a slow subnormal number.
  const Vector floored = at_least(ratio, broadcast(1e-10)), square = floored * floored;
  Vector angle = multiply_add(ratio, square * chebyshev<kArctangent>(2 * square - 1), ratio);
  angle = abs(x) != abs(y) ? angle : x == 0 ? Vector{} : broadcast(kPi / 4);
  angle = is_steep ? kPi / 2 - angle : angle;
  return with_sign_of(bits(x) < 0 ? kPi - angle : angle, y);
}

// From here on, a hyperbolic function is half of exp(|x|), and `x * x + 1` is `x * x`.
constexpr Real kOneExponential = 40, kOneSquare = 1e9;

// Replaces `near` where the size is that large. The exponential itself would overflow too soon.
ALWAYS_INLINE Vector or_half_exp(Vector near, Vector size) {
  if (!any(size > kOneExponential)) return near;
  const Vector root = exp(size / 2);
  return size > kOneExponential ? root / 2 * root : near;
}

ALWAYS_INLINE Vector sinh(Vector x) {
  const Vector rise = expm1(at_most(abs(x), broadcast(kOneExponential)));
  return with_sign_of(abs(or_half_exp((rise + rise / (rise + 1)) / 2, abs(x))), x);
}

ALWAYS_INLINE Vector cosh(Vector x) {
  const Vector power = expm1(at_most(abs(x), broadcast(kOneExponential))) + 1;
  return or_half_exp(power / 2 + 0.5f / power, abs(x));
}

// log(1 + rise), or where that is log(2 * size), without the overflow.
ALWAYS_INLINE Vector log1p_or_of_twice(Vector rise, Vector size) {
  const Integers is_large = size > kOneSquare;
  return log1p(is_large ? size - 1 : rise) + (is_large ? broadcast(kLog2) : Vector{});
}

ALWAYS_INLINE Vector asinh(Vector x) {
  // The floor keeps the square from being a slow subnormal number.
  const Vector size = abs(x), floored = at_least(size, broadcast(1e-18));
  const Vector root = sqrt(multiply_add(floored, floored, broadcast(1)));
  return with_sign_of(abs(log1p_or_of_twice(size + size * (floored / (1 + root)), size)), x);
}

ALWAYS_INLINE Vector acosh(Vector x) {
  const Vector rise = x < 1 ? broadcast(kNan) : x - 1;
  return log1p_or_of_twice(rise + sqrt(rise * (x + 1)), x);
}

ALWAYS_INLINE Vector atanh(Vector x) {
  const Vector size = abs(x) > 1 ? broadcast(kNan) : abs(x);
  return with_sign_of(abs(log1p(2 * size / (1 - size))) / 2, x);
}

}  // namespace rushlight::RUSHLIGHT_ISA
