// Bindings of the recurrent layers.
#pragma once

#include <nanobind/stl/string_view.h>

#include "../recurrent_kernels.h"
#include "typed.h"

namespace rushlight {

template <class Real, int Type, bool Writable>
Steps<Real> steps_of(const Array<Real, Type, Writable>& array, Index length, Index batch,
                     Index columns) {
  array.require_shape({length, batch, columns});
  require_contiguous_rows(array);
  return {array.data(), array.step(0), array.step(1)};
}

template <class Real>
Recurrence<Real> recurrence_of(std::string_view name, InputOf<Real> weight, OutputOf<Real> gates,
                               OutputOf<Real> hiddens, OutputOf<Real> extras) {
  require_filled(weight, 2);
  require_filled(gates, 3);
  const Cell cell = name == "lstm"   ? Cell::lstm
                    : name == "gru"  ? Cell::gru
                    : name == "relu" ? Cell::relu
                                     : Cell::tanh;
  require(cell != Cell::tanh || name == "tanh", "there is no such cell");
  const Index length = gates.size(0), batch = gates.size(1), units = weight.size(1);
  const Index width = units * (cell == Cell::lstm ? 4 : cell == Cell::gru ? 3 : 1);
  return {cell,
          length,
          batch,
          units,
          weight.contiguous({width, units}),
          steps_of(gates, length, batch, width),
          steps_of(hiddens, length + 1, batch, units),
          steps_of(extras, length + 1, batch, units)};
}

template <class Real>
void bind_sequences(nanobind::module_& module) {
  using namespace nanobind::literals;
  using Input = InputOf<Real>;
  using Output = OutputOf<Real>;

  module.def(
      "recurrence",
      [](std::string_view cell, AtAnyAddress<Input> weight, Output gates, Output hiddens,
         Output extras, Input projections, std::optional<Input> bias) {
        const auto r = recurrence_of<Real>(cell, weight, gates, hiddens, extras);
        const Steps<Real> inputs = steps_of(projections, r.length, r.batch, weight.size(0));
        const Real* offsets = contiguous_or_null(bias, {weight.size(0)});
        Unlocked unlocked;
        in_precision<Real>(kernels().recurrent).run(r, inputs, offsets);
      },
      "cell"_a, "weight"_a, "gates"_a, "hiddens"_a, "extras"_a, "projections"_a, "bias"_a.none());

  module.def(
      "recurrence_gradients",
      [](std::string_view cell, AtAnyAddress<Input> weight, Output gates, Output hiddens,
         Output extras, std::optional<Input> by_outputs, Output by_projections, Output by_feedbacks,
         Output by_hidden, Output by_extra) {
        const auto r = recurrence_of<Real>(cell, weight, gates, hiddens, extras);
        const RecurrenceGradients<Real> by{
            by_outputs ? steps_of(*by_outputs, r.length, r.batch, r.units) : Steps<Real>{},
            steps_of(by_projections, r.length, r.batch, weight.size(0)),
            steps_of(by_feedbacks, r.length, r.batch, weight.size(0)),
            by_hidden.contiguous({r.batch, r.units}), by_extra.contiguous({r.batch, r.units})};
        Unlocked unlocked;
        in_precision<Real>(kernels().recurrent).gradients(r, by);
      },
      "cell"_a, "weight"_a, "gates"_a, "hiddens"_a, "extras"_a, "by_outputs"_a.none(),
      "by_projections"_a, "by_feedbacks"_a, "by_hidden"_a, "by_extra"_a);
}

}  // namespace rushlight
