// Bindings of matrix products and attention. Each element type is an overload of the one name.
#pragma once

#include <atomic>

#include "../products.h"
#include "../runtime/product_unit.h"
#include "typed.h"

namespace rushlight {

// How many bfloat16 pieces a float32 product may be taken in; zero for the full precision.
inline std::atomic<int> float32_pieces{0};

template <class Stored>
const ProductsOf<Stored>& products_of() {
  const Products& all = *kernels().products;
  if constexpr (std::is_same_v<Stored, float>) return all.float32;
  if constexpr (std::is_same_v<Stored, BFloat16>) return all.bfloat16;
  if constexpr (std::is_same_v<Stored, Float16>) return all.float16;
  if constexpr (std::is_same_v<Stored, double>) return all.float64;
}

// A stack of matrices, or one matrix that serves the whole batch.
template <class Stored>
Matrices<Stored> matrices_of(const InputOf<Stored>& array, Index batch, Index rows, Index columns) {
  const int stacked = array.dims() == 3;
  stacked ? array.require_shape({batch, rows, columns}) : array.require_shape({rows, columns});
  return {array.data(), stacked ? array.step(0) : 0, array.step(stacked), array.step(stacked + 1)};
}

template <class Stored>
MatrixProduct<Stored> product_of(const InputOf<Stored>& left, const InputOf<Stored>& right,
                                 const std::optional<InputOf<Stored>>& bias,
                                 const OutputOf<Stored>& out) {
  require(out.dims() >= 2 && left.dims() >= 2 && out.count() > 0 && left.count() > 0,
          "a product takes matrices, or stacks of them, that are not empty");
  const Index depth = left.size(left.dims() - 1), columns = out.size(out.dims() - 1);
  // A contiguous stack times one matrix is a single tall product.
  const bool is_tall = left.dims() > 2 && right.dims() == 2;
  const Index batch = is_tall || out.dims() == 2 ? 1 : out.size(0);
  const Index rows = out.count() / columns / batch;
  require(is_tall ? left.count() == rows * depth : out.dims() <= 3,
          "the operands of a product do not fit its result");
  return {is_tall
              ? Matrices<Stored>{left.contiguous(), 0, rows == 1 ? 0 : depth, depth == 1 ? 0 : 1}
              : matrices_of<Stored>(left, batch, rows, depth),
          matrices_of<Stored>(right, batch, depth, columns),
          out.contiguous(),
          contiguous_or_null(bias, {columns}),
          batch,
          rows,
          depth,
          columns};
}

template <class Stored>
void multiply(AtAnyAddress<InputOf<Stored>> left, AtAnyAddress<InputOf<Stored>> right,
              std::optional<InputOf<Stored>> bias, OutputOf<Stored> out) {
  const MatrixProduct<Stored> product = product_of<Stored>(left, right, bias, out);
  Unlocked unlocked;
  const int pieces =
      std::is_same_v<Stored, float> ? float32_pieces.load() : std::is_same_v<Stored, BFloat16>;
  products_of<Stored>().matmul(product, pieces > 0 ? product_unit() : ProductUnit::kVectors,
                               pieces);
}

template <class Element, int Type, bool Written>
Heads<Element> heads_of(const Array<Element, Type, Written>& array,
                        std::initializer_list<Index> shape) {
  array.require_shape(shape);
  if (Written) require_contiguous_rows(array);
  return {array.data(), array.step(0), array.step(1), array.step(2), array.step(3)};
}

using Bytes = Array<std::uint8_t, NPY_UINT8, false>;

template <class Stored>
Attention<Stored> attention_of(InputOf<Stored> query, InputOf<Stored> key, InputOf<Stored> value,
                               std::optional<WideInput<Stored>> mask, Wide<Stored> scale,
                               bool causal, std::optional<Bytes> kept, Wide<Stored> kept_scale,
                               OutputOf<Stored> out, WideOutput<Stored> statistics) {
  require_filled(query, 4);
  require_filled(value, 4);
  Attention<Stored> a{};
  a.batch = query.size(0), a.heads = query.size(1), a.queries = query.size(2);
  a.width = query.size(3), a.keys = value.size(2), a.value_width = value.size(3);
  a.scale = scale, a.kept_scale = kept_scale, a.causal = causal;
  const Index shared = value.size(1);
  require(a.heads % shared == 0, "the heads of the value must divide those of the query");
  a.group = a.heads / shared;
  a.query = heads_of(query, {a.batch, a.heads, a.queries, a.width});
  a.key = heads_of(key, {a.batch, shared, a.keys, a.width});
  a.value = heads_of(value, {a.batch, shared, a.keys, a.value_width});
  a.out = heads_of(out, {a.batch, a.heads, a.queries, a.value_width});
  if (mask) a.mask = heads_of(*mask, {a.batch, a.heads, a.queries, a.keys});
  if (kept) {
    a.kept = heads_of(*kept, {a.batch, a.heads, a.queries, (a.keys + 7) / 8 + 3});
    require_contiguous_rows(*kept);
  }
  a.peaks = statistics.contiguous({2, a.batch, a.heads, a.queries});
  a.inverses = a.peaks + statistics.count() / 2;
  return a;
}

template <class Stored>
void bind_products_of(nanobind::module_& module) {
  using namespace nanobind::literals;
  module.def("matmul", multiply<Stored>, "left"_a, "right"_a, "bias"_a.none(), "out"_a);
  module.def(
      "attention",
      [](InputOf<Stored> query, InputOf<Stored> key, InputOf<Stored> value,
         std::optional<WideInput<Stored>> mask, Wide<Stored> scale, bool causal,
         std::optional<Bytes> kept, Wide<Stored> kept_scale, OutputOf<Stored> out,
         WideOutput<Stored> statistics) {
        const auto a = attention_of<Stored>(query, key, value, mask, scale, causal, kept,
                                            kept_scale, out, statistics);
        Unlocked unlocked;
        products_of<Stored>().attention(a);
      },
      "query"_a, "key"_a, "value"_a, "mask"_a.none(), "scale"_a, "causal"_a, "kept"_a.none(),
      "kept_scale"_a, "out"_a, "statistics"_a);
}

template <class Real>
void bind_attention_gradients(nanobind::module_& module) {
  using namespace nanobind::literals;
  using Input = InputOf<Real>;
  using Output = OutputOf<Real>;
  module.def(
      "attention_gradients",
      [](Input query, Input key, Input value, std::optional<Input> mask, Real scale, bool causal,
         std::optional<Bytes> kept, Real kept_scale, Output out, Output statistics, Input by_out,
         Output by_query, Output by_key, Output by_value) {
        const auto a = attention_of<Real>(query, key, value, mask, scale, causal, kept, kept_scale,
                                          out, statistics);
        const Index shared = a.heads / a.group;
        const AttentionGradients<Real> by{
            heads_of(by_out, {a.batch, a.heads, a.queries, a.value_width}),
            heads_of(by_query, {a.batch, a.heads, a.queries, a.width}),
            heads_of(by_key, {a.batch, shared, a.keys, a.width}),
            heads_of(by_value, {a.batch, shared, a.keys, a.value_width})};
        Unlocked unlocked;
        if constexpr (sizeof(Real) == 4) kernels().products->float32_gradients(a, by);
        if constexpr (sizeof(Real) == 8) kernels().products->float64_gradients(a, by);
      },
      "query"_a, "key"_a, "value"_a, "mask"_a.none(), "scale"_a, "causal"_a, "kept"_a.none(),
      "kept_scale"_a, "out"_a, "statistics"_a, "by_out"_a, "by_query"_a, "by_key"_a, "by_value"_a);
}

inline void bind_products(nanobind::module_& module) {
  bind_products_of<float>(module);
  bind_products_of<BFloat16>(module);
  bind_products_of<Float16>(module);
  bind_products_of<double>(module);

  module.def("set_float32_pieces", [](int pieces) {
    require(0 <= pieces && pieces <= 2, "a float32 is taken whole, or in one or two pieces");
    float32_pieces = pieces;
  });

  bind_attention_gradients<float>(module);
  bind_attention_gradients<double>(module);
}

}  // namespace rushlight
