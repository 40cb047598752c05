// Bindings of the normalisations.
#pragma once

#include "../dispatch.h"
#include "array.h"

namespace rushlight {

// Images of any number of axes, as matrices with a row for each pixel, or else for each channel.
template <class Any>
float* dense_like(const Any& images, const Input& like, bool planar) {
  require(images.dims() >= 2 && images.dims() == like.dims() && images.count() > 0,
          "images are empty or have the wrong axes");
  Index expected = 1;
  for (int i = 0, last = images.dims() - 1; i <= last; ++i) {
    const int axis = planar ? last - i : i == 0 ? 1 : i == last ? 0 : last + 1 - i;
    require(images.size(axis) == like.size(axis) &&
                (images.size(axis) == 1 || images.step(axis) == expected),
            "images must have one shape, and be dense in the stated layout");
    expected *= images.size(axis);
  }
  return images.data();
}

// With no groups it is batch norm, which takes the whole batch as one sample.
inline ChannelNorm channel_norm_of(const Input& input, Index groups, const Output& mean,
                                   const Output& variance, const std::optional<Input>& weight,
                                   float epsilon, bool measures, bool planar) {
  require(groups != 0 || !planar, "batch norm takes no planes");
  const float* rows = dense_like(input, input, planar);
  const Index samples = groups ? input.size(0) : 1, channels = input.size(1);
  require(groups == 0 || (groups > 0 && channels % groups == 0),
          "the groups must divide the channels");
  return {rows,
          samples,
          input.count() / channels / samples,
          channels,
          groups ? channels / groups : 1,
          mean.contiguous({samples, channels}),
          variance.contiguous({samples, channels}),
          contiguous_or_null(weight, {channels}),
          nullptr,
          epsilon,
          measures,
          planar};
}

inline RowNorm row_norm_of(const Input& input, const Output& mean, const Output& inverse_std,
                           const std::optional<Input>& weight, bool centres) {
  require_filled(input, 2);
  const Index rows = input.size(0), columns = input.size(1);
  return {input.contiguous(),
          rows,
          columns,
          mean.contiguous({rows, 1}),
          inverse_std.contiguous({rows, 1}),
          contiguous_or_null(weight, {columns}),
          nullptr,
          0,
          centres};
}

inline void bind_norms(nanobind::module_& module) {
  using namespace nanobind::literals;

  module.def(
      "channel_norm",
      [](Input input, Index groups, Output mean, Output variance, std::optional<Input> weight,
         std::optional<Input> bias, float epsilon, bool measures, bool planar,
         std::optional<Output> running_mean, std::optional<Output> running_variance, float momentum,
         Output out) {
        ChannelNorm norm =
            channel_norm_of(input, groups, mean, variance, weight, epsilon, measures, planar);
        norm.bias = contiguous_or_null(bias, {norm.channels});
        require(!running_mean == !running_variance, "running statistics come as a pair");
        const RunningStatistics running{contiguous_or_null(running_mean, {norm.channels}),
                                        contiguous_or_null(running_variance, {norm.channels}),
                                        momentum};
        float* target = dense_like(out, input, planar);
        Unlocked unlocked;
        kernels().channel_norm(norm, running, target);
      },
      "input"_a, "groups"_a, "mean"_a, "variance"_a, "weight"_a.none(), "bias"_a.none(),
      "epsilon"_a, "measures"_a, "planar"_a, "running_mean"_a.none(), "running_variance"_a.none(),
      "momentum"_a, "out"_a);

  module.def(
      "channel_norm_gradients",
      [](Input gradient, Input input, Index groups, Output mean, Output variance,
         std::optional<Input> weight, float epsilon, bool measures, bool planar,
         std::optional<Output> by_input, Output by_weight, Output by_bias) {
        const ChannelNorm norm =
            channel_norm_of(input, groups, mean, variance, weight, epsilon, measures, planar);
        const NormGradients gradients{dense_like(gradient, input, planar),
                                      by_input ? dense_like(*by_input, input, planar) : nullptr,
                                      by_weight.contiguous({norm.samples, norm.channels}),
                                      by_bias.contiguous({norm.samples, norm.channels})};
        Unlocked unlocked;
        kernels().channel_norm_gradients(norm, gradients);
      },
      "gradient"_a, "input"_a, "groups"_a, "mean"_a, "variance"_a, "weight"_a.none(), "epsilon"_a,
      "measures"_a, "planar"_a, "by_input"_a.none(), "by_weight"_a, "by_bias"_a);

  module.def(
      "row_norm",
      [](Input input, Output mean, Output inverse_std, std::optional<Input> weight,
         std::optional<Input> bias, float epsilon, bool centres, Output out) {
        RowNorm norm = row_norm_of(input, mean, inverse_std, weight, centres);
        norm.bias = contiguous_or_null(bias, {norm.columns});
        norm.epsilon = epsilon;
        float* target = out.contiguous({norm.rows, norm.columns});
        Unlocked unlocked;
        kernels().row_norm(norm, target);
      },
      "input"_a, "mean"_a, "inverse_std"_a, "weight"_a.none(), "bias"_a.none(), "epsilon"_a,
      "centres"_a, "out"_a);

  module.def(
      "row_norm_gradients",
      [](Input gradient, Input input, Output mean, Output inverse_std, std::optional<Input> weight,
         bool centres, std::optional<Output> by_input, std::optional<Output> by_weight,
         std::optional<Output> by_bias) {
        const RowNorm norm = row_norm_of(input, mean, inverse_std, weight, centres);
        require(!by_weight == !by_bias, "the gradients of the weight and the bias come as a pair");
        const NormGradients gradients{gradient.contiguous({norm.rows, norm.columns}),
                                      contiguous_or_null(by_input, {norm.rows, norm.columns}),
                                      contiguous_or_null(by_weight, {norm.columns}),
                                      contiguous_or_null(by_bias, {norm.columns})};
        Unlocked unlocked;
        kernels().row_norm_gradients(norm, gradients);
      },
      "gradient"_a, "input"_a, "mean"_a, "inverse_std"_a, "weight"_a.none(), "centres"_a,
      "by_input"_a.none(), "by_weight"_a.none(), "by_bias"_a.none());
}

}  // namespace rushlight
