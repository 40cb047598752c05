// Bindings of the reductions, the softmax and the loss of class indices.
#pragma once

#include "typed.h"

namespace rushlight {

template <class Stored>
ClassLoss<Stored> class_loss_of(const InputOf<Stored>& scores, const Indices& labels, Index ignored,
                                const WideOutput<Stored>& terms) {
  require_filled(scores, 3);
  const Index rows = scores.size(0) * scores.size(2);
  auto* factors = terms.contiguous({2, rows});
  return {scores.contiguous(),
          labels.contiguous({rows}),
          nullptr,
          rows,
          scores.size(1),
          scores.size(2),
          ignored,
          false,
          factors,
          factors + rows};
}

template <class Stored>
void bind_reductions(nanobind::module_& module) {
  using namespace nanobind::literals;

  module.def(
      "sum",
      [](AtAnyAddress<InputOf<Stored>> input, bool squares, WideOutput<Stored> out,
         std::optional<WideInput<Stored>> centres) {
        require_filled(input, 3);
        const Index outer = input.size(0), count = input.size(1), inner = input.size(2);
        const Stored* source = input.contiguous();
        auto *origins = contiguous_or_null(centres, {outer, inner}),
             *target = out.contiguous({outer, inner});
        Unlocked unlocked;
        kernels_for<Stored>().sum(source, outer, count, inner, squares, origins, target);
      },
      "input"_a, "squares"_a, "out"_a, "centres"_a = nanobind::none());

  module.def("extremes",
             [](AtAnyAddress<InputOf<Stored>> input, bool largest, WideOutput<Stored> out) {
               require_filled(input, 3);
               const Index outer = input.size(0), count = input.size(1), inner = input.size(2);
               const Stored* source = input.contiguous();
               auto* target = out.contiguous({outer, inner});
               Unlocked unlocked;
               kernels_for<Stored>().extremes(source, outer, count, inner, largest, target);
             });

  module.def("product", [](AtAnyAddress<InputOf<Stored>> input, WideOutput<Stored> out) {
    require_filled(input, 3);
    const Index outer = input.size(0), count = input.size(1), inner = input.size(2);
    const Stored* source = input.contiguous();
    auto* target = out.contiguous({outer, inner});
    Unlocked unlocked;
    kernels_for<Stored>().product(source, outer, count, inner, target);
  });

  module.def("softmax", [](InputOf<Stored> input, bool logarithm, OutputOf<Stored> out) {
    require_filled(input, 3);
    const Index outer = input.size(0), count = input.size(1), inner = input.size(2);
    auto *source = input.contiguous(), *target = out.contiguous({outer, count, inner});
    Unlocked unlocked;
    kernels_for<Stored>().softmax(source, outer, count, inner, logarithm, target);
  });

  module.def("softmax_gradient", [](InputOf<Stored> gradient, InputOf<Stored> result,
                                    bool logarithm, OutputOf<Stored> out) {
    require_filled(result, 3);
    const Index outer = result.size(0), count = result.size(1), inner = result.size(2);
    const auto *by_result = gradient.contiguous({outer, count, inner}),
               *values = result.contiguous();
    auto* target = out.contiguous({outer, count, inner});
    Unlocked unlocked;
    kernels_for<Stored>().softmax_gradient(by_result, values, outer, count, inner, logarithm,
                                           target);
  });

  module.def(
      "class_loss",
      [](InputOf<Stored> scores, Indices labels, std::optional<WideInput<Stored>> class_weights,
         Index ignored, bool mean, WideOutput<Stored> terms) {
        ClassLoss<Stored> loss = class_loss_of<Stored>(scores, labels, ignored, terms);
        loss.class_weights = contiguous_or_null(class_weights, {loss.classes});
        loss.mean = mean;
        for (Index row = 0; row < loss.rows; ++row) {
          if (const Index label = loss.labels[row];
              label != ignored && (label < 0 || label >= loss.classes)) {
            throw std::out_of_range("Target " + std::to_string(label) + " is out of bounds for " +
                                    std::to_string(loss.classes) + " classes");
          }
        }
        return kernels_for<Stored>().class_loss(loss);
      },
      "scores"_a, "labels"_a, "class_weights"_a.none(), "ignored"_a, "mean"_a, "terms"_a);

  module.def("class_loss_gradient", [](InputOf<Stored> scores, Indices labels, Index ignored,
                                       WideOutput<Stored> terms, WideInput<Stored> gradient,
                                       bool through_softmax, OutputOf<Stored> out) {
    const ClassLoss<Stored> loss = class_loss_of<Stored>(scores, labels, ignored, terms);
    if (gradient.dims() > 0) gradient.require_shape({loss.rows});
    const Index step = gradient.dims() > 0 ? gradient.step(0) : 0;
    auto* target = out.contiguous({scores.size(0), loss.classes, loss.inner});
    Unlocked unlocked;
    kernels_for<Stored>().class_loss_gradient(loss, gradient.data(), step, through_softmax, target);
  });
}

}  // namespace rushlight
