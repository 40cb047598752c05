// The formula of each element-wise function.
#pragma once

#include "../simd/lanes.h"
#include "../simd/real_math.h"
#include "copy.h"
#include "formulas.h"
#include "narrow_arithmetic.h"

namespace rushlight::RUSHLIGHT_ISA {

// Below this, exp(x) - 1 rounds to -1.
constexpr Real kExpm1Floor = sizeof(Real) == 4 ? -20 : -40;

// The common exponents take a multiplication, a division or a root, as they do in PyTorch.
inline void map_power(const Loop& loop, double exponent) {
  if (exponent == 1) return map_loop<1>(loop, FORMULA(x, _, __) { return x; });
  if (exponent == 2) return map_loop<1>(loop, FORMULA(x, _, __) { return x * x; });
  if (exponent == 3) return map_loop<1>(loop, FORMULA(x, _, __) { return x * x * x; });
  if (exponent == -1) return map_loop<1>(loop, FORMULA(x, _, __) { return 1.0f / x; });
  if (exponent == -2) return map_loop<1>(loop, FORMULA(x, _, __) { return 1.0f / (x * x); });
  if (exponent == 0.5) return map_loop<1>(loop, FORMULA(x, _, __) { return sqrt(x); });
  if (exponent == -0.5) return map_loop<1>(loop, FORMULA(x, _, __) { return 1.0f / sqrt(x); });
  const Vector p = broadcast(exponent), zero{};
  const Real of_zero = BUILTIN_FOR_REAL(__builtin_pow)(0, p[0]);
  const Real of_minus_one = BUILTIN_FOR_REAL(__builtin_pow)(-1, p[0]);
  map_loop<1>(loop, FORMULA(x, _, __) {
    const Vector size = abs(x);
    const Integers is_usual = (size >= kLeastNormal) & (size < kInfinity) & (abs(p) < kInfinity);
    Vector result = power(is_usual ? size : zero + 1, p[0]);
    result = x > zero ? result : x < zero ? result * of_minus_one : broadcast(of_zero);
    const Integers is_done = is_usual | (bits(x) == 0);
    if (!any(~is_done)) return result;
    for (int lane = 0; lane < kLanes; ++lane) {
      if (!is_done[lane]) result[lane] = BUILTIN_FOR_REAL(__builtin_pow)(x[lane], p[0]);
    }
    return result;
  });
}

// Each case has a twin of the same name in _kernels/elementwise.py.
inline void map(Function function, const Loop& loop, const double* parameters) {
  const Vector p = broadcast(parameters[0]), q = broadcast(parameters[1]),
               r = broadcast(parameters[2]), zero{};
  switch (function) {
    case Function::copy:
      return copy(loop);
    case Function::add:
      return map_arithmetic(loop, FORMULA(x, y, _) { return x + y; });
    case Function::subtract:
      return map_arithmetic(loop, FORMULA(x, y, _) { return x - y; });
    case Function::multiply:
      return map_arithmetic(loop, FORMULA(x, y, _) { return x * y; });
    case Function::divide:
      return map_arithmetic(loop, FORMULA(x, y, _) { return x / y; });
    case Function::negative:
      if (has_narrow_runs(loop)) return copy_bits16(loop, 0xffff, 0x8000);
      return map_loop<1>(loop, FORMULA(x, _, __) { return -x; });
    case Function::absolute:
      if (has_narrow_runs(loop)) return copy_bits16(loop, 0x7fff, 0);
      return map_loop<1>(loop, FORMULA(x, _, __) { return abs(x); });
    case Function::sqrt:
      return map_loop<1>(loop, FORMULA(x, _, __) { return sqrt(x); });
    case Function::inverse_sqrt:
      return map_loop<1>(loop, FORMULA(x, _, __) { return 1.0f / sqrt(x); });
    case Function::sign:
      return map_loop<1>(loop, FORMULA(x, _, __) {
        return x > zero ? zero + 1 : x < zero ? zero - 1 : zero;
      });
    case Function::maximum:
      return map_loop<2>(loop, FORMULA(x, y, _) { return y != y ? y : at_least(x, y); });
    case Function::minimum:
      return map_loop<2>(loop, FORMULA(x, y, _) { return y != y ? y : at_most(x, y); });
    case Function::add_scaled:
      return map_loop<2>(loop, FORMULA(x, y, _) { return multiply_add(p, y, x); });
    case Function::scaled_product:
      return map_loop<3>(loop, FORMULA(x, y, z) { return x * y * (p * z); });
    case Function::select:
      return map_loop<3>(loop, FORMULA(mask, x, y) { return mask == zero ? y : x; });
    case Function::power:
      return map_power(loop, parameters[0]);
    case Function::sin:
      return map_loop<1>(loop, FORMULA(x, _, __) { return sine<0>(x); });
    case Function::cos:
      return map_loop<1>(loop, FORMULA(x, _, __) { return sine<1>(x); });
    case Function::clamp:
      return map_loop<1>(loop, FORMULA(x, _, __) { return at_most(at_least(x, p), q); });
    case Function::clamp_gradient:
      return map_loop<2>(loop, FORMULA(grad, x, _) {
        const Vector above = x <= p ? zero : grad;
        return x >= q ? zero : above;
      });
    case Function::leaky_relu:
      return map_loop<1>(loop, FORMULA(x, _, __) { return x > zero ? x : x * p; });
    case Function::leaky_relu_gradient:
      return map_loop<2>(loop, FORMULA(grad, x, _) { return x > zero ? grad : grad * p; });
    case Function::exp:
      return map_loop<1>(loop, FORMULA(x, _, __) { return exp(x); });
    case Function::log:
      return map_loop<1>(loop, FORMULA(x, _, __) { return log(x); });
    case Function::erf:
      return map_loop<1>(loop, FORMULA(x, _, __) { return erf(x); });
    case Function::sigmoid:
      return map_loop<1>(loop, FORMULA(x, _, __) { return sigmoid(x); });
    case Function::sigmoid_gradient:
      return map_loop<2>(loop, FORMULA(grad, y, _) { return grad * (1.0f - y) * y; });
    case Function::tanh:
      return map_loop<1>(loop, FORMULA(x, _, __) { return tanh(x); });
    case Function::tanh_gradient:
      return map_loop<2>(loop, FORMULA(grad, y, _) { return grad * (1.0f - y * y); });
    case Function::elu:
      return map_loop<1>(loop, FORMULA(x, _, __) {
        if (!any(~(x > zero))) return p * x;
        const Vector power = x > zero ? zero : r * x;
        Vector bent = expm1(at_most(at_least(power, broadcast(kExpm1Floor)), broadcast(1)));
        if (any(power > 1)) bent = power > 1 ? exp(power) - 1.0f : bent;
        return x > zero ? p * x : q * bent;
      });
    case Function::elu_gradient:
      return map_loop<2>(loop, FORMULA(grad, x, _) { return grad * (x > zero ? p : q * r * exp(r * x)); });
    case Function::gelu:
      return map_loop<1>(loop, FORMULA(x, _, __) { return x * normal(x).below; });
    case Function::gelu_gradient:
      return map_loop<2>(loop, FORMULA(grad, x, _) {
        const Normal at = normal(x);
        return grad * multiply_add(x, at.density, at.below);
      });
    case Function::estimated_gelu:
      return map_loop<1>(loop, FORMULA(x, _, __) { return x * sigmoid(x * multiply_add(q * x, x, p)); });
    case Function::estimated_gelu_gradient:
      return map_loop<2>(loop, FORMULA(grad, x, _) {
        const Vector gate = sigmoid(x * multiply_add(q * x, x, p));
        return grad *
               multiply_add(gate * (1.0f - gate) * x, multiply_add(3.0f * q * x, x, p), gate);
      });
    case Function::silu:
      return map_loop<1>(loop, FORMULA(x, _, __) { return x / (1.0f + exp(-x)); });
    case Function::silu_gradient:
      return map_loop<2>(loop, FORMULA(grad, x, _) {
        const Vector gate = sigmoid(x);
        return grad * gate * multiply_add(x, 1.0f - gate, broadcast(1));
      });
    case Function::softplus:
      return map_loop<1>(loop, FORMULA(x, _, __) {
        const Vector scaled = p * x;
        return scaled > q ? x : (at_least(scaled, zero) + log1p_of_fraction(exp(-abs(scaled)))) / p;
      });
    case Function::softplus_gradient:
      return map_loop<2>(loop, FORMULA(grad, x, _) { return p * x > q ? grad : grad * sigmoid(p * x); });
    case Function::squared_error:
      return map_loop<2>(loop, FORMULA(x, y, _) { return (x - y) * (x - y); });
    case Function::squared_error_gradient:
      return map_loop<3>(loop, FORMULA(grad, x, y) { return 2.0f * (x - y) * grad; });
    case Function::log_loss:
      return map_loop<2>(loop, FORMULA(x, y, _) {
        // The first logarithm is corrected for what the subtraction rounded away.
        const Vector rest = 1.0f - x, lost = x < 0.5f ? (1.0f - rest) - x : zero;
        return (y - 1.0f) * at_least(log(rest) + lost, p) - y * at_least(log(x), p);
      });
    case Function::logistic_loss:
      return map_loop<2>(loop, FORMULA(x, y, _) {
        const Vector factor = (x > zero ? 1.0f - y : -y);
        return (factor == zero ? zero : factor * x) + log1p_of_fraction(exp(-abs(x)));
      });
    case Function::logistic_loss_gradient:
      return map_loop<3>(loop, FORMULA(grad, x, y) { return (sigmoid(x) - y) * grad; });
    default:
      return map_formula(function, loop, parameters);
  }
}

}  // namespace rushlight::RUSHLIGHT_ISA
