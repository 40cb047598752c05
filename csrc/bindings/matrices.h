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

inline Normalization normalization_of(const Input& input, const Input& mean, const Input& scale) {
  require_filled(input, 2);
  const Index channels = input.size(1);
  return {input.contiguous(),           input.size(0), channels, mean.contiguous({channels}),
          scale.contiguous({channels}), nullptr};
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

  module.def("log_softmax", [](Input input, Output out) {
    require_filled(input, 2);
    const Index rows = input.size(0), columns = input.size(1);
    float *source = input.contiguous(), *target = out.contiguous({rows, columns});
    Unlocked unlocked;
    kernels().log_softmax(source, rows, columns, target);
  });

  module.def("moments", [](Input input, Output mean, Output variance) {
    require_filled(input, 2);
    const Index rows = input.size(0), channels = input.size(1);
    float *source = input.contiguous(), *means = mean.contiguous({channels});
    float* variances = variance.contiguous({channels});
    Unlocked unlocked;
    kernels().moments(source, rows, channels, means, variances);
  });

  module.def("normalize", [](Input input, Input mean, Input scale, Input shift, Output out) {
    Normalization norm = normalization_of(input, mean, scale);
    norm.shift = shift.contiguous({norm.channels});
    float* target = out.contiguous({norm.rows, norm.channels});
    Unlocked unlocked;
    kernels().normalize(norm, target);
  });

  module.def(
      "normalize_gradient",
      [](Input gradient, Input input, Input mean, Input scale, Input inverse_variance, Output sum,
         Output centred_sum, std::optional<Output> out) {
        const Normalization norm = normalization_of(input, mean, scale);
        float* gradients = gradient.contiguous({norm.rows, norm.channels});
        float* inverse = inverse_variance.contiguous({norm.channels});
        float* sums = sum.contiguous({norm.channels});
        float* centred_sums = centred_sum.contiguous({norm.channels});
        float* target = contiguous_or_null(out, {norm.rows, norm.channels});
        Unlocked unlocked;
        kernels().normalize_gradient(norm, gradients, inverse, sums, centred_sums, target);
      },
      "gradient"_a, "input"_a, "mean"_a, "scale"_a, "inverse_variance"_a, "sum"_a, "centred_sum"_a,
      "out"_a.none());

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
