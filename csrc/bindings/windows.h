// Bindings of the kernels that slide a window over images: convolution and pooling.
#pragma once

#include <nanobind/stl/optional.h>
#include <nanobind/stl/vector.h>

#include <climits>
#include <vector>

#include "../window_kernels.h"
#include "typed.h"

namespace rushlight {

using Sizes = std::vector<Index>;

template <class Element, int Type, bool Writable>
Images<Element> images_of(const Array<Element, Type, Writable>& array, int spatial) {
  require(spatial >= 1 && spatial <= kSpatial && array.dims() == spatial + 2,
          "images need a batch axis, a channel axis and the window's one to three axes");
  require(array.count() > 0, "images must not be empty");
  Images<Element> images{array.data(), array.size(0), array.size(1),
                         {1, 1, 1},    array.step(0), array.size(1) == 1 ? 1 : array.step(1),
                         {0, 0, 0}};
  for (int a = 0; a < spatial; ++a) {
    images.size[kSpatial - spatial + a] = array.size(2 + a);
    images.step[kSpatial - spatial + a] = array.step(2 + a);
  }
  return images;
}

template <class Any>
auto dense_channels_last(const Any& array, int spatial) {
  const auto images = images_of(array, spatial);
  bool dense = images.channel_step == 1;
  Index expected = images.channels;
  for (int a = kSpatial - 1; a >= 0; expected *= images.size[a--]) {
    dense &= images.size[a] == 1 || images.step[a] == expected;
  }
  require(dense && (images.batch == 1 || images.batch_step == expected),
          "images must be dense with their channels last");
  return images;
}

inline Window window_of(const Sizes& kernel, const Sizes& stride, const Sizes& dilation,
                        const Sizes& padding) {
  const std::size_t spatial = kernel.size();
  require(spatial <= kSpatial && stride.size() == spatial && dilation.size() == spatial &&
              padding.size() == spatial,
          "a window needs a kernel size, stride, dilation and padding for each axis");
  Window window{{{1, 1, 1, 0}, {1, 1, 1, 0}, {1, 1, 1, 0}}};
  double taps = 1;
  for (std::size_t a = 0; a < spatial; ++a) {
    for (Index value : {kernel[a], stride[a], dilation[a]}) {
      require(value >= 1 && value <= INT_MAX, "a window's sizes must be positive 32-bit numbers");
    }
    require(padding[a] >= 0 && padding[a] <= INT_MAX,
            "padding must be a non-negative 32-bit number");
    require((taps *= static_cast<double>(kernel[a])) <= INT_MAX, "a window has too many taps");
    window.axis[kSpatial - spatial + a] = {kernel[a], stride[a], dilation[a], padding[a]};
  }
  return window;
}

// A convolution multiplies its strides and reaches together, which must not overflow.
inline Window within_range(const Window& window) {
  double cells = 1;
  for (const WindowAxis& axis : window.axis)
    cells *= axis.stride + (axis.kernel - 1.0) * axis.dilation;
  require(cells <= INT_MAX, "a window's strides and dilations span too many cells");
  return window;
}

// The kernels treat whatever lies outside an image as padding, so any spatial sizes are safe.
template <class Real, class Weight>
Convolution<Real> convolution_of(const Images<Real>& input, const Weight& weight,
                                 const Images<Real>& output, Index groups, const Sizes& stride,
                                 const Sizes& dilation, const Sizes& padding) {
  require(weight.dims() >= 3, "a weight needs at least three axes");
  require(groups >= 1 && input.batch == output.batch && output.channels % groups == 0 &&
              input.channels % groups == 0 && weight.size(0) == output.channels &&
              weight.size(1) == input.channels / groups,
          "the batches, channels and groups of a convolution do not agree");
  Sizes kernel;
  for (int a = 2; a < weight.dims(); ++a) kernel.push_back(weight.size(a));
  return {input,   output, weight.contiguous(),
          nullptr, groups, within_range(window_of(kernel, stride, dilation, padding))};
}

// Integers of the size of `Real`.
template <class Real>
using PositionsFor = std::conditional_t<sizeof(Real) == 4, Positions, WrittenIndices>;

template <class Real>
Pooling<Real> pooling_of(const Images<Real>& input, const Images<Real>& output,
                         const std::optional<PositionsFor<Real>>& indices, const Window& window,
                         int spatial) {
  require(input.batch == output.batch && input.channels == output.channels,
          "pooling keeps the batch and the channels");
  require(input.size[0] * input.size[1] * input.size[2] <= INT_MAX, "an image has too many pixels");
  if (!indices) return {input, output, nullptr, window};
  const auto layout = dense_channels_last(*indices, spatial);
  bool same = layout.batch == output.batch && layout.channels == output.channels;
  for (int a = 0; a < kSpatial; ++a) same &= layout.size[a] == output.size[a];
  require(same, "the indices must have the shape of the pooled images");
  return {input, output, indices->data(), window};
}

template <class Real>
void bind_windows(nanobind::module_& module) {
  using namespace nanobind::literals;
  using Input = InputOf<Real>;
  using Output = OutputOf<Real>;

  module.def(
      "conv_output",
      [](Input input, AtAnyAddress<Input> weight, std::optional<Input> bias, Output output,
         Index groups, Sizes stride, Sizes dilation, Sizes padding, bool winograd) {
        const int spatial = weight.dims() - 2;
        Convolution<Real> conv =
            convolution_of(images_of(input, spatial), weight, dense_channels_last(output, spatial),
                           groups, stride, dilation, padding);
        conv.bias = contiguous_or_null(bias, {conv.output.channels});
        Unlocked unlocked;
        in_precision<Real>(kernels().windows).conv_output(conv, winograd);
      },
      "input"_a, "weight"_a, "bias"_a.none(), "output"_a, "groups"_a, "stride"_a, "dilation"_a,
      "padding"_a, "winograd"_a);

  module.def(
      "conv_input_gradient",
      [](Input output, AtAnyAddress<Input> weight, std::optional<Input> bias, Output input,
         Index groups, Sizes stride, Sizes dilation, Sizes padding, bool winograd) {
        const int spatial = weight.dims() - 2;
        Convolution<Real> conv =
            convolution_of(dense_channels_last(input, spatial), weight, images_of(output, spatial),
                           groups, stride, dilation, padding);
        conv.bias = contiguous_or_null(bias, {conv.input.channels});
        Unlocked unlocked;
        in_precision<Real>(kernels().windows).conv_input_gradient(conv, winograd);
      },
      "output"_a, "weight"_a, "bias"_a.none(), "input"_a, "groups"_a, "stride"_a, "dilation"_a,
      "padding"_a, "winograd"_a);

  module.def(
      "conv_weight_gradient", [](Input input, Input output, Output weight, Index groups,
                                 Sizes stride, Sizes dilation, Sizes padding, bool winograd) {
        const int spatial = weight.dims() - 2;
        const Convolution<Real> conv =
            convolution_of(images_of(input, spatial), weight, dense_channels_last(output, spatial),
                           groups, stride, dilation, padding);
        Unlocked unlocked;
        in_precision<Real>(kernels().windows).conv_weight_gradient(conv, winograd);
      });

  module.def(
      "max_pool",
      [](Input input, Output output, std::optional<PositionsFor<Real>> indices, Sizes kernel,
         Sizes stride, Sizes dilation, Sizes padding) {
        const int spatial = static_cast<int>(kernel.size());
        const Pooling<Real> pool =
            pooling_of(dense_channels_last(input, spatial), dense_channels_last(output, spatial),
                       indices, window_of(kernel, stride, dilation, padding), spatial);
        Unlocked unlocked;
        in_precision<Real>(kernels().windows).max_pool(pool);
      },
      "input"_a, "output"_a, "indices"_a.none(), "kernel"_a, "stride"_a, "dilation"_a, "padding"_a);

  module.def("max_pool_gradient", [](Output input, Input output, PositionsFor<Real> indices,
                                     Sizes kernel, Sizes stride, Sizes dilation, Sizes padding) {
    const int spatial = static_cast<int>(kernel.size());
    const Pooling<Real> pool =
        pooling_of(dense_channels_last(input, spatial), dense_channels_last(output, spatial),
                   indices, window_of(kernel, stride, dilation, padding), spatial);
    Unlocked unlocked;
    in_precision<Real>(kernels().windows).max_pool_gradient(pool);
  });
}

}  // namespace rushlight
