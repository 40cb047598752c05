// Bindings of the kernels on matrices and flat arrays: products, sums, norms and optimizer steps.
#pragma once

#include <nanobind/stl/optional.h>

#include "../dispatch.h"
#include "array.h"

namespace rushlight {

// A stack of matrices, or one matrix that serves the whole batch.
inline Matrices matrices_of(const Input& array, Index batch, Index rows, Index columns) {
  const int stacked = array.dims() == 3;
  stacked ? array.require_shape({batch, rows, columns}) : array.require_shape({rows, columns});
  return {array.data(), stacked ? array.step(0) : 0, array.step(stacked), array.step(stacked + 1)};
}

inline void require_filled(const Input& array, int dims) {
  require(array.dims() == dims && array.count() > 0, "an array is empty or has the wrong axes");
}

// Images of any number of axes, as a matrix with a row for each pixel.
template <class Any>
float* pixel_rows(const Any& images, const Input& like) {
  require(images.dims() >= 2 && images.dims() == like.dims() && images.count() > 0,
          "images are empty or have the wrong axes");
  Index expected = 1;
  for (int i = 0; i < images.dims(); ++i) {
    const int axis = i == 0 ? 1 : i == images.dims() - 1 ? 0 : images.dims() - i;
    require(images.size(axis) == like.size(axis) &&
                (images.size(axis) == 1 || images.step(axis) == expected),
            "images must have one shape, and be dense with their channels last");
    expected *= images.size(axis);
  }
  return images.data();
}

inline BatchNorm batch_norm_of(const Input& input, const Output& mean, const Output& variance,
                               const std::optional<Input>& weight, float epsilon, bool uses_batch) {
  const float* rows = pixel_rows(input, input);
  const Index channels = input.size(1);
  return {rows,
          input.count() / channels,
          channels,
          mean.contiguous({channels}),
          variance.contiguous({channels}),
          contiguous_or_null(weight, {channels}),
          nullptr,
          epsilon,
          uses_batch};
}

template <class Any>
float* flat_like(const Any& array, const Output& parameter) {
  require(array.count() == parameter.count(), "state must have the size of its parameter");
  return array.contiguous();
}

inline void bind_matrices(nanobind::module_& module) {
  using namespace nanobind::literals;
  using Unlocked = nanobind::gil_scoped_release;

  module.def(
      "matmul",
      [](Input left, Input right, std::optional<Input> bias, Output out) {
        require((out.dims() == 2 || out.dims() == 3) && left.dims() >= 2 && out.count() > 0 &&
                    left.count() > 0,
                "a product takes matrices, or stacks of them, that are not empty");
        const Index batch = out.dims() == 3 ? out.size(0) : 1, rows = out.size(out.dims() - 2);
        const Index depth = left.size(left.dims() - 1), columns = out.size(out.dims() - 1);
        const MatrixProduct product{matrices_of(left, batch, rows, depth),
                                    matrices_of(right, batch, depth, columns),
                                    out.contiguous(),
                                    contiguous_or_null(bias, {columns}),
                                    batch,
                                    rows,
                                    depth,
                                    columns};
        Unlocked unlocked;
        kernels().matmul(product);
      },
      "left"_a, "right"_a, "bias"_a.none(), "out"_a);

  module.def("sum", [](Input input, Output out) {
    require_filled(input, 3);
    const Index outer = input.size(0), count = input.size(1), inner = input.size(2);
    float *source = input.contiguous(), *target = out.contiguous({outer, inner});
    Unlocked unlocked;
    kernels().sum(source, outer, count, inner, target);
  });

  module.def("softmax", [](Input input, bool logarithm, Output out) {
    require_filled(input, 2);
    const Index rows = input.size(0), columns = input.size(1);
    float *source = input.contiguous(), *target = out.contiguous({rows, columns});
    Unlocked unlocked;
    kernels().softmax(source, rows, columns, logarithm, target);
  });

  module.def(
      "batch_norm",
      [](Input input, Output mean, Output variance, std::optional<Input> weight,
         std::optional<Input> bias, float epsilon, bool uses_batch,
         std::optional<Output> running_mean, std::optional<Output> running_variance, float momentum,
         Output out) {
        BatchNorm norm = batch_norm_of(input, mean, variance, weight, epsilon, uses_batch);
        norm.bias = contiguous_or_null(bias, {norm.channels});
        require(!running_mean == !running_variance, "running statistics come as a pair");
        const RunningStatistics running{contiguous_or_null(running_mean, {norm.channels}),
                                        contiguous_or_null(running_variance, {norm.channels}),
                                        momentum};
        float* target = pixel_rows(out, input);
        Unlocked unlocked;
        kernels().batch_norm(norm, running, target);
      },
      "input"_a, "mean"_a, "variance"_a, "weight"_a.none(), "bias"_a.none(), "epsilon"_a,
      "uses_batch"_a, "running_mean"_a.none(), "running_variance"_a.none(), "momentum"_a, "out"_a);

  module.def(
      "batch_norm_gradients",
      [](Input gradient, Input input, Output mean, Output variance, std::optional<Input> weight,
         float epsilon, bool uses_batch, std::optional<Output> by_input, Output by_weight,
         Output by_bias) {
        const BatchNorm norm = batch_norm_of(input, mean, variance, weight, epsilon, uses_batch);
        const BatchNormGradients gradients{
            pixel_rows(gradient, input), by_input ? pixel_rows(*by_input, input) : nullptr,
            by_weight.contiguous({norm.channels}), by_bias.contiguous({norm.channels})};
        Unlocked unlocked;
        kernels().batch_norm_gradients(norm, gradients);
      },
      "gradient"_a, "input"_a, "mean"_a, "variance"_a, "weight"_a.none(), "epsilon"_a,
      "uses_batch"_a, "by_input"_a.none(), "by_weight"_a, "by_bias"_a);

  module.def(
      "sgd",
      [](Output parameter, Input gradient, std::optional<Output> velocity, float learning_rate,
         float momentum, float gradient_share, float weight_decay, float sign, bool nesterov) {
        const SgdStep step{parameter.contiguous(),
                           velocity ? flat_like(*velocity, parameter) : nullptr,
                           flat_like(gradient, parameter),
                           parameter.count(),
                           learning_rate,
                           momentum,
                           gradient_share,
                           weight_decay,
                           sign,
                           nesterov};
        Unlocked unlocked;
        kernels().sgd(step);
      },
      "parameter"_a, "gradient"_a, "velocity"_a.none(), "learning_rate"_a, "momentum"_a,
      "gradient_share"_a, "weight_decay"_a, "sign"_a, "nesterov"_a);

  module.def("adam",
             [](Output parameter, Input gradient, Output mean, Output square, float step_size,
                float mean_rate, float beta2, float square_rate, float root_correction,
                float epsilon, float weight_decay, float shrink, float sign) {
               const AdamStep step{parameter.contiguous(),
                                   flat_like(mean, parameter),
                                   flat_like(square, parameter),
                                   flat_like(gradient, parameter),
                                   parameter.count(),
                                   step_size,
                                   mean_rate,
                                   beta2,
                                   square_rate,
                                   root_correction,
                                   epsilon,
                                   weight_decay,
                                   shrink,
                                   sign};
               Unlocked unlocked;
               kernels().adam(step);
             });
}

}  // namespace rushlight
