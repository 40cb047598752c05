// Element-wise functions of arrays with any steps, broadcasting included.
#pragma once

#include "pack.h"
#include "vector_math.h"

namespace rushlight::RUSHLIGHT_ISA {

// Walks the positions of a loop's axes from `first_axis` outwards.
class Odometer {
 public:
  Odometer(const Loop& loop, int first_axis, Index position) : loop_(loop), first_(first_axis) {
    for (int o = 0; o < loop.operands; ++o) data[o] = loop.data[o];
    for (int a = first_; a < loop.dims; position /= loop.size[a++]) {
      move(a, digits_[a] = position % loop.size[a]);
    }
  }

  ALWAYS_INLINE void advance() {
    for (int a = first_; a < loop_.dims; ++a) {
      if (++digits_[a] < loop_.size[a]) return move(a, 1);
      digits_[a] = 0;
      move(a, 1 - loop_.size[a]);
    }
  }

  float* data[kMaxOperands];

 private:
  ALWAYS_INLINE void move(int axis, Index distance) {
    for (int o = 0; o < loop_.operands; ++o) data[o] += distance * loop_.step[axis][o];
  }

  const Loop& loop_;
  const int first_;
  Index digits_[kMaxDims];
};

inline Index positions_from(const Loop& loop, int first_axis) {
  Index positions = 1;
  for (int a = first_axis; a < loop.dims; ++a) positions *= loop.size[a];
  return positions;
}

ALWAYS_INLINE Vector load_stepped(const float* source, Index step, Index count) {
  if (step == 1) return load(source, count);
  if (step == 0) return broadcast(*source);
  float lanes[kLanes] = {};
  for (Index lane = 0; lane < count; ++lane) lanes[lane] = source[lane * step];
  return load(lanes);
}

// One run along the innermost axis. Each formula is also given vectors that it does not use.
template <int Inputs, bool Contiguous, class Formula>
ALWAYS_INLINE void map_run(float* const* data, const Index* operand_steps, Range run,
                           const Formula formula) {
  Index steps[Inputs + 1];
  float* start[Inputs + 1];
  UNROLL for (int o = 0; o <= Inputs; ++o) {
    steps[o] = Contiguous ? 1 : operand_steps[o];
    start[o] = data[o] + run.first * steps[o];
  }
  for_each_vector(run.count, [&](Index i, Index count) INLINE_LAMBDA {
    Vector inputs[kMaxOperands] = {};
    UNROLL for (int o = 1; o <= Inputs; ++o) {
      inputs[o] = load_stepped(start[o] + i * steps[o], steps[o], count);
    }
    const Vector result = formula(inputs[1], inputs[2], inputs[3]);
    if (steps[0] == 1) return store(start[0] + i, result, count);
    for (Index lane = 0; lane < count; ++lane) start[0][(i + lane) * steps[0]] = result[lane];
  });
}

template <int Inputs, class Formula>
void map_loop(const Loop& loop, const Formula& formula) {
  bool contiguous = true;
  for (int o = 0; o <= Inputs; ++o) contiguous &= loop.step[0][o] == 1;
  const Index length = loop.size[0];
  const auto map_range = [&](Range range) {
    Odometer line(loop, 1, range.first / length);
    for (Index first = range.first % length, left = range.count; left > 0; first = 0) {
      const Range run{first, min(left, length - first)};
      if (contiguous) {
        map_run<Inputs, true>(line.data, loop.step[0], run, formula);
      } else {
        map_run<Inputs, false>(line.data, loop.step[0], run, formula);
      }
      left -= run.count;
      line.advance();
    }
  };
  parallel_ranges(positions_from(loop, 0), 1, map_range, kLanes);
}

// A copy whose source is contiguous along another axis than its target goes square by square.
inline bool copy_transposed(const Loop& original) {
  if (original.step[0][0] != 1 || original.step[0][1] <= 1) return false;
  int across = 1;
  while (across < original.dims && original.step[across][1] != 1) ++across;
  if (across == original.dims) return false;

  Loop loop = original;
  for (int o = 0; o < 2; ++o) {
    loop.step[1][o] = original.step[across][o];
    loop.step[across][o] = original.step[1][o];
  }
  loop.size[1] = original.size[across];
  loop.size[across] = original.size[1];

  // Long runs on the side that is written were the fastest on 56x56 and 75x75 images (layer sweep).
  const Blocks rows(loop.size[0], 512, kLanes), columns(loop.size[1], 32, kLanes);
  const Index blocks = rows.count * columns.count;
  parallel_ranges(positions_from(loop, 2) * blocks, rows.size * columns.size, [&](Range range) {
    for (Index i = range.first; i < range.end(); ++i) {
      const Odometer plane(loop, 2, i / blocks);
      const Range r = rows[i % rows.count], c = columns[i % blocks / rows.count];
      transpose_block<false>(plane.data[0] + c.first * loop.step[1][0] + r.first, loop.step[1][0],
                             plane.data[1] + r.first * loop.step[0][1] + c.first, loop.step[0][1],
                             r.count, c.count);
    }
  });
  return true;
}

#define FORMULA(a, b, c) \
  [=]([[maybe_unused]] Vector a, [[maybe_unused]] Vector b, [[maybe_unused]] Vector c) INLINE_LAMBDA

// Each case has a twin of the same name in _kernels/elementwise.py.
inline void map(Function function, const Loop& loop, const float* parameters) {
  const Vector p = broadcast(parameters[0]), q = broadcast(parameters[1]),
               r = broadcast(parameters[2]), zero{};
  switch (function) {
    case Function::copy:
      if (copy_transposed(loop)) return;
      return map_loop<1>(loop, FORMULA(x, _, __) { return x; });
    case Function::add:
      return map_loop<2>(loop, FORMULA(x, y, _) { return x + y; });
    case Function::subtract:
      return map_loop<2>(loop, FORMULA(x, y, _) { return x - y; });
    case Function::multiply:
      return map_loop<2>(loop, FORMULA(x, y, _) { return x * y; });
    case Function::divide:
      return map_loop<2>(loop, FORMULA(x, y, _) { return x / y; });
    case Function::negative:
      return map_loop<1>(loop, FORMULA(x, _, __) { return -x; });
    case Function::absolute:
      return map_loop<1>(loop, FORMULA(x, _, __) { return abs(x); });
    case Function::sqrt:
      return map_loop<1>(loop, FORMULA(x, _, __) { return sqrt(x); });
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
    case Function::scaled_exp:
      return map_loop<2>(loop, FORMULA(x, scale, _) { return scale * exp(x); });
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
        const Vector power = r * x;
        const Vector bent = power > 1
                                ? exp(power) - 1.0f
                                : expm1(at_most(at_least(power, broadcast(-20)), broadcast(1)));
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
    case Function::logistic_loss:
      return map_loop<2>(loop, FORMULA(x, y, _) {
        const Vector factor = (x > zero ? 1.0f - y : -y);
        return (factor == zero ? zero : factor * x) + log1p_of_fraction(exp(-abs(x)));
      });
    case Function::logistic_loss_gradient:
      return map_loop<3>(loop, FORMULA(grad, x, y) { return (sigmoid(x) - y) * grad; });
  }
}

#undef FORMULA

}  // namespace rushlight::RUSHLIGHT_ISA
