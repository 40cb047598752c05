// Bindings of the kernels along one axis, and of evenly spaced numbers.
#pragma once

#include "../dispatch.h"
#include "../strided/strided.h"
#include "../top_k.h"
#include "array.h"

namespace rushlight {

template <class Float>
void scan(InputOf<Float> input, int join, bool from_end, OutputOf<Float> out) {
  require_filled(input, 3);
  require(0 <= join && join <= int(strided::Running::log_sum_exp), "no such scan");
  const strided::Around shape{input.size(0), input.size(1), input.size(2)};
  const Float* terms = input.contiguous();
  Float* totals = out.contiguous({shape.outer, shape.count, shape.inner});
  Unlocked unlocked;
  strided::scan(terms, shape, strided::Running(join), from_end, totals);
}

template <class Out, class Real>
void bind_ramps(nanobind::module_& module, Ramps<Real> Kernels::* ramps) {
  module.def("ramp", [=](double first, double step, Index offset, Out out) {
    (kernels().*ramps).plain(first, step, offset, out.count(), out.contiguous());
  });
  module.def("ramp_in_vectors", [=](double first, double step, Index in_vectors, Out out) {
    require(0 <= in_vectors && in_vectors <= out.count(), "the count is out of range");
    (kernels().*ramps).in_vectors(first, step, in_vectors, out.count(), out.contiguous());
  });
}

template <class Numbers>
void select_top(Numbers input, bool largest, WrittenIndices out) {
  require_filled(input, 2);
  require(out.dims() == 2 && 0 < out.size(1) && out.size(1) <= input.size(1),
          "the count is out of range");
  const Index rows = input.size(0), columns = input.size(1), count = out.size(1);
  const auto* values = input.contiguous();
  std::int64_t* indices = out.contiguous({rows, count});
  Unlocked unlocked;
  top_k(values, rows, columns, count, largest, indices);
}

inline void bind_along_axis(nanobind::module_& module) {
  module.def("scan", scan<float>);
  module.def("scan", scan<double>);
  module.def("top_k", select_top<Input>);
  module.def("top_k", select_top<InputOf<double>>);
  module.def("top_k", select_top<Indices>);

  bind_ramps<Output>(module, &Kernels::float_ramps);
  bind_ramps<Array<double, NPY_FLOAT64, true>>(module, &Kernels::double_ramps);
}

}  // namespace rushlight
