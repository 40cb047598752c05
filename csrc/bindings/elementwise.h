// The binding of the element-wise kernels.
//
// It also allocates the result, since on small tensors the same logic in Python costs several times
// what the kernel does.
#pragma once

#include "loops.h"

namespace rushlight {

struct NamedFunction {
  const char* name;
  Function function;
  int inputs;
};

constexpr NamedFunction kFunctions[] = {
    {"add", Function::add, 2},
    {"subtract", Function::subtract, 2},
    {"multiply", Function::multiply, 2},
    {"divide", Function::divide, 2},
    {"clamp", Function::clamp, 1},
    {"clamp_gradient", Function::clamp_gradient, 2},
    {"leaky_relu", Function::leaky_relu, 1},
    {"leaky_relu_gradient", Function::leaky_relu_gradient, 2},
    {"exp", Function::exp, 1},
    {"sigmoid", Function::sigmoid, 1},
    {"sigmoid_gradient", Function::sigmoid_gradient, 2},
    {"tanh", Function::tanh, 1},
    {"tanh_gradient", Function::tanh_gradient, 2},
    {"negative", Function::negative, 1},
    {"absolute", Function::absolute, 1},
    {"sqrt", Function::sqrt, 1},
    {"inverse_sqrt", Function::inverse_sqrt, 1},
    {"sign", Function::sign, 1},
    {"maximum", Function::maximum, 2},
    {"minimum", Function::minimum, 2},
    {"add_scaled", Function::add_scaled, 2},
    {"scaled_product", Function::scaled_product, 3},
    {"select", Function::select, 3},
    {"power", Function::power, 1},
    {"sin", Function::sin, 1},
    {"cos", Function::cos, 1},
    {"log", Function::log, 1},
    {"erf", Function::erf, 1},
    {"elu", Function::elu, 1},
    {"elu_gradient", Function::elu_gradient, 2},
    {"gelu", Function::gelu, 1},
    {"gelu_gradient", Function::gelu_gradient, 2},
    {"estimated_gelu", Function::estimated_gelu, 1},
    {"estimated_gelu_gradient", Function::estimated_gelu_gradient, 2},
    {"silu", Function::silu, 1},
    {"silu_gradient", Function::silu_gradient, 2},
    {"softplus", Function::softplus, 1},
    {"softplus_gradient", Function::softplus_gradient, 2},
    {"squared_error", Function::squared_error, 2},
    {"squared_error_gradient", Function::squared_error_gradient, 3},
    {"log_loss", Function::log_loss, 2},
    {"logistic_loss", Function::logistic_loss, 2},
    {"logistic_loss_gradient", Function::logistic_loss_gradient, 3},
    {"rint", Function::rint, 1},
    {"floor", Function::floor, 1},
    {"ceil", Function::ceil, 1},
    {"trunc", Function::trunc, 1},
    {"fmod", Function::fmod, 2},
    {"remainder", Function::remainder, 2},
    {"floor_divide", Function::floor_divide, 2},
    {"copysign", Function::copysign, 2},
    {"nextafter", Function::nextafter, 2},
    {"step", Function::step, 2},
    {"compare", Function::compare, 2},
    {"nan_to_num", Function::nan_to_num, 1},
    {"hypot", Function::hypot, 2},
    {"exp2", Function::exp2, 1},
    {"expm1", Function::expm1, 1},
    {"log1p", Function::log1p, 1},
    {"log2", Function::log2, 1},
    {"log10", Function::log10, 1},
    {"logaddexp", Function::logaddexp, 2},
    {"logaddexp2", Function::logaddexp2, 2},
    {"logaddexp_gradient", Function::logaddexp_gradient, 3},
    {"logit", Function::logit, 1},
    {"logit_gradient", Function::logit_gradient, 2},
    {"xlogy", Function::xlogy, 2},
    {"xlog1py", Function::xlog1py, 2},
    {"entropy", Function::entropy, 1},
    {"expectation", Function::expectation, 2},
    {"tan", Function::tan, 1},
    {"arcsin", Function::arcsin, 1},
    {"arccos", Function::arccos, 1},
    {"arctan", Function::arctan, 1},
    {"arctan2", Function::arctan2, 2},
    {"sinh", Function::sinh, 1},
    {"cosh", Function::cosh, 1},
    {"arcsinh", Function::arcsinh, 1},
    {"arccosh", Function::arccosh, 1},
    {"arctanh", Function::arctanh, 1},
    {"erfc", Function::erfc, 1},
    {"erfcx", Function::erfcx, 1},
    {"erfinv", Function::erfinv, 1},
    {"ndtri", Function::ndtri, 1},
    {"log_ndtr", Function::log_ndtr, 1},
    {"lgamma", Function::lgamma, 1},
    {"digamma", Function::digamma, 1},
    {"trigamma", Function::trigamma, 1},
    {"bessel_i", Function::bessel_i, 1},
    {"threshold", Function::threshold, 1},
    {"prelu", Function::prelu, 2},
    {"softshrink", Function::softshrink, 1},
    {"shrink_gradient", Function::shrink_gradient, 2},
    {"hardsigmoid", Function::hardsigmoid, 1},
    {"hardsigmoid_gradient", Function::hardsigmoid_gradient, 2},
    {"hardswish", Function::hardswish, 1},
    {"hardswish_gradient", Function::hardswish_gradient, 2},
    {"lerp", Function::lerp, 3},
    {"addcmul", Function::addcmul, 3},
    {"addcdiv", Function::addcdiv, 3},
    {"huber", Function::huber, 2},
    {"huber_gradient", Function::huber_gradient, 3},
};

// The operands of one call, and the shape and the type of its result.
class Operands {
 public:
  Operands(nanobind::handle sequence, int count) : count_(count) {
    PyObject** objects = items(sequence, count, count);
    for (int o = 0; o < count; ++o) {
      all_[o] = Operand::of(objects[o]);
      require(all_[o].array || !PyArray_Check(objects[o]),
              "no kernel reads an operand of this type or with these strides");
      if (all_[o].array) dims_ = std::max(dims_, all_[o].dims());
    }
    promote();
    std::fill_n(shape_, dims_, 1);
    for (int o = 0; o < count; ++o) {
      if (all_[o].array == nullptr) hold(all_[o], number(objects[o]));
      for (int a = 0; all_[o].array && a < all_[o].dims(); ++a) {
        npy_intp& size = shape_[dims_ - all_[o].dims() + a];
        require(size == 1 || all_[o].size(a) == 1 || size == all_[o].size(a),
                "the operands do not broadcast");
        if (size == 1) size = all_[o].size(a);
      }
    }
  }

  nanobind::object map(Function function, nanobind::handle parameters, nanobind::handle reusable) {
    double values[kMaxParameters] = {};
    PyObject** objects = items(parameters, 0, kMaxParameters);
    for (Index i = 0; i < Py_SIZE(parameters.ptr()); ++i) values[i] = number(objects[i]);
    const nanobind::object result =
        can_overwrite(Operand::of(reusable)) ? nanobind::borrow(reusable) : allocate();
    const Operand out = Operand::of(result);
    nanobind::object copies[kMaxOperands];
    for (int o = 0; o < count_; ++o) {
      if (!lies_across(all_[o], out)) continue;
      copies[o] = empty_like(out.array, PyArray_DESCR(all_[o].array));
      if (copy(copies[o], reinterpret_cast<PyObject*>(all_[o].array)))
        all_[o] = Operand::of(copies[o]);
    }
    run_map(function, working(), out, all_, count_, values);
    return result;
  }

 private:
  // PyTorch's rule among floats: arrays with dimensions decide, and two types make float32.
  void promote() {
    static PyArray_Descr* const float32 = PyArray_DescrFromType(NPY_FLOAT32);
    bool has_dimensions = false;
    for (const Operand* each = all_; each < all_ + count_; ++each) {
      if (each->array == nullptr || !each->is_floating()) continue;
      require(!dtype_ || (each->type == Type::float64) == (type_ == Type::float64),
              "float64 mixes with no other float");
      if (!dtype_ || (each->dims() > 0 && !has_dimensions)) {
        type_ = each->type, dtype_ = PyArray_DESCR(each->array), has_dimensions = each->dims() > 0;
      } else if (each->type != type_ && (each->dims() > 0) == has_dimensions) {
        type_ = Type::float32, dtype_ = float32;
      }
    }
    require(dtype_ != nullptr, "no operand is an array of floats");
  }

  Type working() const { return type_ == Type::float64 ? Type::float64 : Type::float32; }

  void hold(Operand& operand, double value) const {
    operand.type = working();
    if (operand.type == Type::float64) {
      operand.number.in_float64 = value;
    } else {
      operand.number.in_float32 = static_cast<float>(value);
    }
  }

  static PyObject** items(nanobind::handle sequence, int fewest, int most) {
    PyObject* object = sequence.ptr();
    require((PyList_Check(object) || PyTuple_Check(object)) && fewest <= Py_SIZE(object) &&
                Py_SIZE(object) <= most,
            "wrong number of operands or parameters");
    return PySequence_Fast_ITEMS(object);
  }

  static double number(PyObject* object) {
    const double value = PyFloat_AsDouble(object);
    if (value == -1 && PyErr_Occurred()) throw nanobind::python_error();
    return value;
  }

  // Whether it has the result's shape, with no axis that repeats one element.
  bool is_whole(const Operand& input) const {
    bool whole = input.array && input.dims() == dims_;
    for (int a = 0; whole && a < dims_; ++a)
      whole = input.size(a) == shape_[a] && (shape_[a] == 1 || input.step(a) != 0);
    return whole;
  }

  bool can_overwrite(const Operand& target) const {
    if (!target.array || target.type != type_ || !PyArray_ISWRITEABLE(target.array)) return false;
    return is_whole(target) && std::none_of(all_, all_ + count_, [&](const Operand& input) {
             return input.array && input.array != target.array &&
                    may_overlap(input.array, target.array);
           });
  }

  // The result follows an operand that is not in the ordinary order, so that channels-last stays
  // so.
  nanobind::object allocate() {
    for (int o = 0; o < count_; ++o) {
      if (is_whole(all_[o]) && !PyArray_IS_C_CONTIGUOUS(all_[o].array))
        return empty_like(all_[o].array, dtype_);
    }
    return checked(PyArray_SimpleNewFromDescr(dims_, shape_, new_reference(dtype_)));
  }

  // Such an operand is quicker to transpose first than to read a lane at a time.
  bool lies_across(const Operand& input, const Operand& out) const {
    for (int a = 0; a < dims_ && is_whole(input); ++a) {
      if (input.step(a) == 1 && out.step(a) != 1) return true;
    }
    return false;
  }

  Operand all_[kMaxOperands];
  const int count_;
  int dims_ = 0;
  npy_intp shape_[kMaxDims];
  Type type_ = Type::float32;
  PyArray_Descr* dtype_ = nullptr;
};

inline void bind_elementwise(nanobind::module_& module) {
  using nanobind::handle;
  nanobind::dict functions;
  for (const NamedFunction& entry : kFunctions) {
    functions[entry.name] = nanobind::cpp_function(
        [&entry](handle operands, handle parameters, handle reusable) {
          return Operands(operands, entry.inputs).map(entry.function, parameters, reusable);
        },
        nanobind::arg(), nanobind::arg(), nanobind::arg().none());
  }
  module.attr("elementwise") = functions;
  module.def("copy", copy);
  module.def("converted", converted);
}

}  // namespace rushlight
