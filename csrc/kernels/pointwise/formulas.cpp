// More element-wise formulas, which compile apart from those of elementwise.h.
#include "formulas.h"

#include "../simd/special.h"

namespace rushlight::RUSHLIGHT_ISA {

// Each case has a twin of the same name among the `TWINS` of _kernels/formulas.py.
void map_formula(Function function, const Loop& loop, const double* parameters) {
  const Vector p = broadcast(parameters[0]), q = broadcast(parameters[1]),
               r = broadcast(parameters[2]), zero{};
  switch (function) {
    case Function::rint:
      return map_loop<1>(loop, FORMULA(x, _, __) { return rint(x); });
    case Function::floor:
      return map_loop<1>(loop, FORMULA(x, _, __) { return floor(x); });
    case Function::ceil:
      return map_loop<1>(loop, FORMULA(x, _, __) { return -floor(-x); });
    case Function::trunc:
      return map_loop<1>(loop, FORMULA(x, _, __) { return trunc(x); });
    case Function::fmod:
      return map_loop<2>(loop, FORMULA(x, y, _) { return fmod(x, y); });
    case Function::remainder:
      return map_loop<2>(loop, FORMULA(x, y, _) {
        const Vector rest = fmod(x, y);
        return rest == zero ? with_sign_of(zero, y) : (rest < zero) != (y < zero) ? rest + y : rest;
      });
    case Function::floor_divide:
      return map_loop<2>(loop, FORMULA(x, y, _) {
        // The remainder is exact, where the rounded quotient might pass a whole number.
        const Vector rest = fmod(x, y), times = (x - rest) / y;
        const Vector rough = ((rest != zero) & ((rest < zero) != (y < zero))) ? times - 1 : times;
        const Vector below = floor(rough), result = rough - below > 0.5f ? below + 1 : below;
        return y == zero ? x / y : result == zero ? with_sign_of(zero, x / y) : result;
      });
    case Function::copysign:
      return map_loop<2>(loop, FORMULA(x, y, _) { return with_sign_of(abs(x), y); });
    case Function::nextafter:
      return map_loop<2>(loop, FORMULA(x, y, _) {
        const Integers grows = ((x < y) == (x > zero)) | (x == zero);
        const Vector moved = from_bits(bits(abs(x)) + (grows ? Integers{} + 1 : Integers{} - 1));
        return ((x != x) | (y != y)) ? x + y : x == y ? y : with_sign_of(moved, x == zero ? y : x);
      });
    case Function::step:
      return map_loop<2>(loop, FORMULA(x, y, _) { return x == zero ? y : x > zero ? zero + 1 : zero; });
    case Function::compare:
      return map_loop<2>(loop, FORMULA(x, y, _) { return x < y ? p : x == y ? q : x > y ? r : p * r; });
    case Function::nan_to_num:
      return map_loop<1>(loop, FORMULA(x, _, __) {
        return x != x ? p : x == kInfinity ? q : x == -kInfinity ? r : x;
      });
    case Function::hypot:
      return map_loop<2>(loop, FORMULA(x, y, _) { return hypot(x, y); });
    case Function::exp2:
      return map_loop<1>(loop, FORMULA(x, _, __) { return exp2(x); });
    case Function::expm1:
      return map_loop<1>(loop, FORMULA(x, _, __) { return exp_minus_one(x); });
    case Function::log1p:
      return map_loop<1>(loop, FORMULA(x, _, __) { return log1p(x); });
    case Function::log2:
      return map_loop<1>(loop, FORMULA(x, _, __) { return log_to_base(x, 1.4426950408889634, 1, 0); });
    case Function::log10:
      return map_loop<1>(loop, FORMULA(x, _, __) {
        return log_to_base(x, 0.4342944819032518, 0.301025390625, 4.605038981195214e-06);
      });
    case Function::logaddexp:
      return map_loop<2>(loop, FORMULA(x, y, _) {
        const Vector gap = x == y ? zero : -abs(x - y);
        return (x > y ? x : y) + log1p_of_fraction(exp(gap));
      });
    case Function::logaddexp2:
      return map_loop<2>(loop, FORMULA(x, y, _) {
        const Vector gap = x == y ? zero : -abs(x - y);
        return (x > y ? x : y) + (x == y ? zero + 1 : log1p_of_fraction(exp2(gap)) * (1 / kLog2));
      });
    case Function::logaddexp_gradient:
      return map_loop<3>(loop, FORMULA(grad, x, y) { return grad / (1 + exp(p * (y - x))); });
    case Function::logit:
      return map_loop<1>(loop, FORMULA(x, _, __) {
        x = x < p ? p : at_most(x, 1 - p);
        return log(x / (1 - x));
      });
    case Function::logit_gradient:
      return map_loop<2>(
          loop, FORMULA(grad, x, _) { return ((x < p) | (x > 1 - p)) ? q : grad / (x * (1 - x)); });
    case Function::xlogy:
      return map_loop<2>(loop, FORMULA(x, y, _) { return ((x == zero) & (y == y)) ? zero : x * log(y); });
    case Function::xlog1py:
      return map_loop<2>(loop, FORMULA(x, y, _) { return ((x == zero) & (y == y)) ? zero : x * log1p(y); });
    case Function::entropy:
      return map_loop<1>(loop, FORMULA(x, _, __) {
        return x < zero ? zero - kInfinity : x == zero ? zero : -x * log(x);
      });
    case Function::expectation:
      return map_loop<2>(loop, FORMULA(x, mass, _) { return mass == zero ? zero : x * mass; });
    case Function::tan:
      return map_loop<1>(loop, FORMULA(x, _, __) { return sine<0>(x) / sine<1>(x); });
    case Function::arcsin:
      return map_loop<1>(loop, FORMULA(x, _, __) { return asin(x); });
    case Function::arccos:
      return map_loop<1>(loop, FORMULA(x, _, __) { return acos(x); });
    case Function::arctan:
      return map_loop<1>(loop, FORMULA(x, _, __) { return atan2(x, zero + 1); });
    case Function::arctan2:
      return map_loop<2>(loop, FORMULA(y, x, _) { return atan2(y, x); });
    case Function::sinh:
      return map_loop<1>(loop, FORMULA(x, _, __) { return sinh(x); });
    case Function::cosh:
      return map_loop<1>(loop, FORMULA(x, _, __) { return cosh(x); });
    case Function::arcsinh:
      return map_loop<1>(loop, FORMULA(x, _, __) { return asinh(x); });
    case Function::arccosh:
      return map_loop<1>(loop, FORMULA(x, _, __) { return acosh(x); });
    case Function::arctanh:
      return map_loop<1>(loop, FORMULA(x, _, __) { return atanh(x); });
    case Function::erfc:
      return map_loop<1>(loop, FORMULA(x, _, __) { return erfc(x); });
    case Function::erfcx:
      return map_loop<1>(loop, FORMULA(x, _, __) { return erfcx(x); });
    case Function::erfinv:
      return map_loop<1>(loop, FORMULA(x, _, __) { return erfinv(x); });
    case Function::ndtri:
      return map_loop<1>(loop, FORMULA(x, _, __) { return ndtri(x); });
    case Function::log_ndtr:
      return map_loop<1>(loop, FORMULA(x, _, __) { return log_ndtr(x); });
    case Function::lgamma:
      return map_loop<1>(loop, FORMULA(x, _, __) { return lgamma(x); });
    case Function::digamma:
      return map_loop<1>(loop, FORMULA(x, _, __) { return digamma(x); });
    case Function::trigamma:
      return map_loop<1>(loop, FORMULA(x, _, __) { return trigamma(x); });
    case Function::bessel_i:
      return map_loop<1>(loop, FORMULA(x, _, __) {
        return p[0] == 0 ? bessel_i<0>(x, q[0] != 0) : bessel_i<1>(x, q[0] != 0);
      });
    case Function::threshold:
      return map_loop<1>(loop, FORMULA(x, _, __) { return x <= p ? q : x; });
    case Function::prelu:
      return map_loop<2>(loop, FORMULA(x, slope, _) { return x > zero ? x : slope * x; });
    case Function::softshrink:
      return map_loop<1>(loop, FORMULA(x, _, __) { return x - at_most(at_least(x, -p), p); });
    case Function::shrink_gradient:
      return map_loop<2>(loop, FORMULA(grad, x, _) { return abs(x) <= p ? zero : grad; });
    case Function::hardsigmoid:
      return map_loop<1>(loop, FORMULA(x, _, __) { return at_most(at_least(x + 3, zero), zero + 6) / 6; });
    case Function::hardsigmoid_gradient:
      return map_loop<2>(loop, FORMULA(grad, x, _) { return abs(x) < 3 ? grad * p : zero; });
    case Function::hardswish:
      return map_loop<1>(
          loop, FORMULA(x, _, __) { return x * at_most(at_least(x + 3, zero), zero + 6) / 6; });
    case Function::hardswish_gradient:
      return map_loop<2>(loop, FORMULA(grad, x, _) {
        return x <= -3 ? zero : x >= 3 ? grad : grad * (x / 3 + 0.5f);
      });
    case Function::lerp:
      return map_loop<3>(loop, FORMULA(start, end, weight) {
        const Vector span = end - start;
        return abs(weight) < 0.5f ? start + weight * span : end - (1 - weight) * span;
      });
    case Function::addcmul:
      return map_loop<3>(loop, FORMULA(x, y, z) { return x + p * y * z; });
    case Function::addcdiv:
      return map_loop<3>(loop, FORMULA(x, y, z) { return x + p * y / z; });
    case Function::huber:
      return map_loop<2>(loop, FORMULA(x, y, _) {
        const Vector slope = at_most(at_least(x - y, -p), p);
        return slope * (x - y - slope / 2) / q;
      });
    case Function::huber_gradient:
      return map_loop<3>(loop, FORMULA(grad, x, y) { return grad * at_most(at_least(x - y, -p), p) / q; });
    default:
      return;
  }
}

}  // namespace rushlight::RUSHLIGHT_ISA
