// Bindings of attention and of the recurrent layers.
#pragma once

#include <nanobind/stl/string_view.h>

#include "../dispatch.h"
#include "array.h"

namespace rushlight {

template <class Any>
void require_contiguous_rows(const Any& array) {
  const int last = array.dims() - 1;
  require(array.size(last) == 1 || array.step(last) == 1, "an array's rows are not contiguous");
}

template <class Element, int Type, bool Written>
Heads heads_of(const Array<Element, Type, Written>& array, const Attention& a, Index rows,
               Index columns) {
  array.require_shape({a.batch, a.heads, rows, columns});
  if (Written) require_contiguous_rows(array);
  return {array.data(), array.step(0), array.step(1), array.step(2), array.step(3)};
}

inline Attention attention_of(Input query, Input key, Input value, std::optional<Input> mask,
                              float scale, bool causal, Output out, Output statistics) {
  require_filled(query, 4);
  require_filled(value, 4);
  Attention a{};
  a.batch = query.size(0), a.heads = query.size(1), a.queries = query.size(2),
  a.width = query.size(3);
  a.keys = value.size(2), a.value_width = value.size(3), a.scale = scale, a.causal = causal;
  a.query = heads_of(query, a, a.queries, a.width);
  a.key = heads_of(key, a, a.keys, a.width);
  a.value = heads_of(value, a, a.keys, a.value_width);
  a.out = heads_of(out, a, a.queries, a.value_width);
  if (mask) a.mask = heads_of(*mask, a, a.queries, a.keys);
  a.peaks = statistics.contiguous({2, a.batch, a.heads, a.queries});
  a.inverses = a.peaks + statistics.count() / 2;
  return a;
}

template <class Any>
Steps steps_of(const Any& array, Index length, Index batch, Index columns) {
  array.require_shape({length, batch, columns});
  require_contiguous_rows(array);
  return {array.data(), array.step(0), array.step(1)};
}

inline Recurrence recurrence_of(std::string_view name, Input weight, Output gates, Output hiddens,
                                Output extras) {
  require_filled(weight, 2);
  require_filled({gates.array}, 3);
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

inline void bind_sequences(nanobind::module_& module) {
  using namespace nanobind::literals;

  module.def(
      "attention",
      [](Input query, Input key, Input value, std::optional<Input> mask, float scale, bool causal,
         Output out, Output statistics) {
        const Attention a = attention_of(query, key, value, mask, scale, causal, out, statistics);
        Unlocked unlocked;
        kernels().attention(a);
      },
      "query"_a, "key"_a, "value"_a, "mask"_a.none(), "scale"_a, "causal"_a, "out"_a,
      "statistics"_a);

  module.def(
      "attention_gradients",
      [](Input query, Input key, Input value, std::optional<Input> mask, float scale, bool causal,
         Output out, Output statistics, Input by_out, Output by_query, Output by_key,
         Output by_value) {
        const Attention a = attention_of(query, key, value, mask, scale, causal, out, statistics);
        const AttentionGradients by{heads_of(by_out, a, a.queries, a.value_width),
                                    heads_of(by_query, a, a.queries, a.width),
                                    heads_of(by_key, a, a.keys, a.width),
                                    heads_of(by_value, a, a.keys, a.value_width)};
        Unlocked unlocked;
        kernels().attention_gradients(a, by);
      },
      "query"_a, "key"_a, "value"_a, "mask"_a.none(), "scale"_a, "causal"_a, "out"_a,
      "statistics"_a, "by_out"_a, "by_query"_a, "by_key"_a, "by_value"_a);

  module.def(
      "recurrence",
      [](std::string_view cell, Input weight, Output gates, Output hiddens, Output extras,
         Input projections, std::optional<Input> bias) {
        const Recurrence r = recurrence_of(cell, weight, gates, hiddens, extras);
        const Steps inputs = steps_of(projections, r.length, r.batch, weight.size(0));
        const float* offsets = contiguous_or_null(bias, {weight.size(0)});
        Unlocked unlocked;
        kernels().recurrence(r, inputs, offsets);
      },
      "cell"_a, "weight"_a, "gates"_a, "hiddens"_a, "extras"_a, "projections"_a, "bias"_a.none());

  module.def(
      "recurrence_gradients",
      [](std::string_view cell, Input weight, Output gates, Output hiddens, Output extras,
         std::optional<Input> by_outputs, Output by_projections, Output by_feedbacks,
         Output by_hidden, Output by_extra) {
        const Recurrence r = recurrence_of(cell, weight, gates, hiddens, extras);
        const RecurrenceGradients by{
            by_outputs ? steps_of(*by_outputs, r.length, r.batch, r.units) : Steps{},
            steps_of(by_projections, r.length, r.batch, weight.size(0)),
            steps_of(by_feedbacks, r.length, r.batch, weight.size(0)),
            by_hidden.contiguous({r.batch, r.units}), by_extra.contiguous({r.batch, r.units})};
        Unlocked unlocked;
        kernels().recurrence_gradients(r, by);
      },
      "cell"_a, "weight"_a, "gates"_a, "hiddens"_a, "extras"_a, "by_outputs"_a.none(),
      "by_projections"_a, "by_feedbacks"_a, "by_hidden"_a, "by_extra"_a);
}

}  // namespace rushlight
