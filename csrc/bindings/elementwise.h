// The binding of the element-wise kernels, which turns broadcast arrays into one loop nest.
#pragma once

#include <nanobind/stl/vector.h>

#include <algorithm>
#include <cstdlib>
#include <vector>

#include "../dispatch.h"
#include "array.h"

namespace rushlight {

struct NamedFunction {
  const char* name;
  Function function;
  std::size_t inputs;
};

constexpr NamedFunction kFunctions[] = {
    {"copy", Function::copy, 1},
    {"add", Function::add, 2},
    {"subtract", Function::subtract, 2},
    {"multiply", Function::multiply, 2},
    {"divide", Function::divide, 2},
    {"clamp", Function::clamp, 1},
    {"clamp_gradient", Function::clamp_gradient, 2},
    {"leaky_relu", Function::leaky_relu, 1},
    {"leaky_relu_gradient", Function::leaky_relu_gradient, 2},
    {"exp", Function::exp, 1},
    {"sigmoid", Function::sigmoid, 1},
    {"sigmoid_gradient", Function::sigmoid_gradient, 2},
    {"tanh", Function::tanh, 1},
    {"tanh_gradient", Function::tanh_gradient, 2},
    {"squared_error", Function::squared_error, 2},
    {"squared_error_gradient", Function::squared_error_gradient, 3},
    {"logistic_loss", Function::logistic_loss, 2},
    {"logistic_loss_gradient", Function::logistic_loss_gradient, 3},
};

inline Index broadcast_step(const Input& input, const Output& out, int out_axis) {
  const int axis = out_axis - (out.dims() - input.dims());
  if (axis < 0) return 0;
  require(input.size(axis) == 1 || input.size(axis) == out.size(out_axis),
          "an input does not broadcast to the result");
  return input.step(axis);
}

// Orders the axes as the result lies in memory, and merges those that every operand runs through.
inline Loop loop_of(const Output& out, const std::vector<Input>& inputs) {
  Loop loop;
  loop.operands = static_cast<int>(inputs.size()) + 1;
  loop.data[0] = out.data();
  for (int o = 1; o < loop.operands; ++o) {
    require(inputs[o - 1].dims() <= out.dims(), "an input has more axes than the result");
    loop.data[o] = inputs[o - 1].data();
  }
  int order[kMaxDims];
  for (int a = 0; a < out.dims(); ++a) order[a] = a;
  std::sort(order, order + out.dims(),
            [&](int a, int b) { return std::abs(out.step(a)) < std::abs(out.step(b)); });

  loop.dims = 0;
  for (int i = 0; i < out.dims(); ++i) {
    Index* steps = loop.step[loop.dims];
    steps[0] = out.step(order[i]);
    for (int o = 1; o < loop.operands; ++o) steps[o] = broadcast_step(inputs[o - 1], out, order[i]);
    if (out.size(order[i]) == 1) continue;
    const int last = loop.dims - 1;
    bool merges = last >= 0;
    for (int o = 0; merges && o < loop.operands; ++o) {
      merges = steps[o] == loop.step[last][o] * loop.size[last];
    }
    if (merges) {
      loop.size[last] *= out.size(order[i]);
    } else {
      loop.size[loop.dims++] = out.size(order[i]);
    }
  }
  if (loop.dims == 0) {
    loop.size[loop.dims++] = 1;
    std::fill_n(loop.step[0], loop.operands, 1);
  }
  return loop;
}

inline void bind_elementwise(nanobind::module_& module) {
  nanobind::dict functions;
  for (const NamedFunction& entry : kFunctions) {
    functions[entry.name] = nanobind::cpp_function(
        [entry](Output out, std::vector<Input> inputs, float first, float second) {
          require(inputs.size() == entry.inputs, "wrong number of inputs");
          const Loop loop = loop_of(out, inputs);
          if (out.count() == 0) return;
          nanobind::gil_scoped_release unlocked;
          kernels().map(entry.function, loop, first, second);
        });
  }
  module.attr("elementwise") = functions;
}

}  // namespace rushlight
