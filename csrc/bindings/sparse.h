// Bindings of the products with a sparse matrix. Each returns whether all indices were in range.
#pragma once

#include <algorithm>

#include "../dispatch.h"
#include "../sparse_kernels.h"
#include "array.h"

namespace rushlight {

// Those of the instruction set that is selected.
template <class Real>
const SparseKernels<Real>& sparse_kernels() {
  if constexpr (std::is_same_v<Real, float>) return *kernels().sparse_float32;
  if constexpr (std::is_same_v<Real, double>) return *kernels().sparse_float64;
}

inline bool are_below(const Indices& indices, Index limit) {
  const std::int64_t* first = indices.contiguous();
  return std::all_of(first, first + indices.count(), [=](Index i) { return 0 <= i && i < limit; });
}

template <class Real, class Stored>
void bind_sparse_product(nanobind::module_& module,
                         bool (*SparseKernels<Real>::*kernel)(const SparseProduct<Real, Stored>&)) {
  module.def("sparse_product", [=](Indices starts, Indices sources, InputOf<Real> weights,
                                   AtAnyAddress<InputOf<Stored>> dense, OutputOf<Real> out) {
    require(
        (dense.dims() == 1 || dense.dims() == 2) && out.dims() == dense.dims() && out.count() > 0,
        "a product takes a matrix or a vector, and has a result that is not empty");
    const Index rows = out.size(0), columns = out.count() / rows, entries = weights.count();
    require(dense.count() == dense.size(0) * columns, "the result has the wrong columns");
    const SparseProduct<Real, Stored> product{starts.contiguous({rows + 1}),
                                              sources.contiguous({entries}),
                                              weights.contiguous(),
                                              dense.contiguous(),
                                              out.contiguous(),
                                              entries,
                                              rows,
                                              dense.size(0),
                                              columns};
    Unlocked unlocked;
    return (sparse_kernels<Real>().*kernel)(product);
  });
}

// Each element type is an overload of the same names.
template <class Real, int Type>
void bind_sparse_for(nanobind::module_& module) {
  using Operand = Array<Real, Type, false>;
  using Result = Array<Real, Type, true>;

  module.def("sampled_product",
             [](Indices rows, Indices columns, Operand left, Operand right, Result out) {
               require(left.dims() == 2 && right.dims() == 2, "a product takes matrices");
               const Index entries = out.count(), depth = left.size(1);
               const SampledProduct<Real> product{rows.contiguous({entries}),
                                                  columns.contiguous({entries}),
                                                  left.contiguous(),
                                                  right.contiguous({right.size(0), depth}),
                                                  out.contiguous(),
                                                  entries,
                                                  left.size(0),
                                                  right.size(0),
                                                  depth};
               Unlocked unlocked;
               return sparse_kernels<Real>().sampled_product(product);
             });

  module.def(
      "sparse_sparse_product",
      [](Indices left_starts, Indices left_columns, Operand left_values, Indices right_starts,
         Indices right_columns, Operand right_values, Index columns, Index multiply_adds,
         WrittenIndices starts, WrittenIndices out_columns, Result out_values) {
        const Index rows = left_starts.count() - 1, entries = out_values.count();
        require(rows > 0 && columns > 0, "a product has a result that is not empty");
        const SparseSparseProduct<Real> product{
            {left_starts.contiguous(), left_columns.contiguous({left_values.count()}),
             left_values.contiguous()},
            {right_starts.contiguous(), right_columns.contiguous({right_values.count()}),
             right_values.contiguous()},
            starts.contiguous({rows + 1}),
            entries > 0 ? out_columns.contiguous({entries}) : nullptr,
            out_values.contiguous(),
            rows,
            columns,
            multiply_adds};
        if (!(are_below(left_starts, left_values.count() + 1) &&
              are_below(right_starts, right_values.count() + 1) &&
              are_below(left_columns, right_starts.count() - 1) &&
              are_below(right_columns, columns) && are_below({starts.array}, entries + 1))) {
          return false;
        }
        Unlocked unlocked;
        return sparse_kernels<Real>().sparse_sparse_product(product);
      });
}

inline void bind_sparse(nanobind::module_& module) {
  bind_sparse_product(module, &SparseKernels<float>::product);
  bind_sparse_product(module, &SparseKernels<double>::product);
  bind_sparse_product(module, &SparseKernels<float>::bfloat16_product);
  bind_sparse_product(module, &SparseKernels<float>::float16_product);
  bind_sparse_for<float, NPY_FLOAT32>(module);
  bind_sparse_for<double, NPY_FLOAT64>(module);

  module.def("sort_by_row", [](Indices rows, WrittenIndices starts, WrittenIndices order) {
    require(starts.count() > 0, "there is one more start than there are rows");
    const RowSort sort{rows.contiguous(), starts.contiguous(), order.contiguous({rows.count()}),
                       rows.count(), starts.count() - 1};
    Unlocked unlocked;
    return sparse_kernels<float>().sort_by_row(sort);
  });
}

}  // namespace rushlight
