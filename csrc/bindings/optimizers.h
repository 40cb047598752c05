// Bindings of the optimizer steps.
#pragma once

#include "typed.h"

namespace rushlight {

template <class Any, class Parameter>
auto* flat_like(const Any& array, const Parameter& parameter) {
  require(array.count() == parameter.count(), "state must have the size of its parameter");
  return array.contiguous();
}

template <class Stored>
void bind_optimizers(nanobind::module_& module) {
  using namespace nanobind::literals;

  module.def(
      "sgd",
      [](AtAnyAddress<OutputOf<Stored>> parameter, InputOf<Stored> gradient,
         std::optional<OutputOf<Stored>> velocity, Wide<Stored> learning_rate,
         Wide<Stored> momentum, Wide<Stored> gradient_share, Wide<Stored> weight_decay,
         Wide<Stored> sign, bool nesterov) {
        const SgdStep<Stored> step{parameter.contiguous(),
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
        kernels_for<Stored>().sgd(step);
      },
      "parameter"_a, "gradient"_a, "velocity"_a.none(), "learning_rate"_a, "momentum"_a,
      "gradient_share"_a, "weight_decay"_a, "sign"_a, "nesterov"_a);

  module.def("adam", [](AtAnyAddress<OutputOf<Stored>> parameter, InputOf<Stored> gradient,
                        OutputOf<Stored> mean, OutputOf<Stored> square, Wide<Stored> step_size,
                        Wide<Stored> mean_rate, Wide<Stored> beta2, Wide<Stored> square_rate,
                        Wide<Stored> root_correction, Wide<Stored> epsilon,
                        Wide<Stored> weight_decay, Wide<Stored> shrink, Wide<Stored> sign) {
    const AdamStep<Stored> step{parameter.contiguous(),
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
    kernels_for<Stored>().adam(step);
  });
}

}  // namespace rushlight
