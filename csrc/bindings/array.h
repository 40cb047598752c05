// NumPy arrays as arguments, and the checks that keep a wrong one from reaching a kernel.
//
// This reads NumPy's own structure: the buffer protocol and DLPack each cost more for one argument
// than a small kernel takes to run.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>

#include <initializer_list>
#include <optional>
#include <stdexcept>
#include <string>
#include <type_traits>

#include "../kernels.h"
#include "../narrow_types.h"
#include "misaligned.h"
#include "unlocked.h"

namespace rushlight {

inline void require(bool condition, const char* message) {
  if (!condition) throw std::invalid_argument(message);
}

// bfloat16 comes from ml_dtypes, and has whichever number NumPy gave it. This one stands for that.
constexpr int kBFloat16 = -1;

inline bool has_type(PyArrayObject* array, int type) {
  const int own = PyArray_TYPE(array);
  if (type == kBFloat16)
    return own >= NPY_USERDEF && PyArray_DESCR(array)->type == 'E' && PyArray_ITEMSIZE(array) == 2;
  // Only integers have several names, such as `long` and `long long`.
  return own == type || (PyTypeNum_ISINTEGER(own) && PyTypeNum_ISINTEGER(type) &&
                         PyArray_EquivTypenums(own, type));
}

// An array that kernels can walk. `Type` is NumPy's number for its elements.
template <class Element, int Type, bool Writable>
struct Array {
  static bool accepts(PyObject* object) {
    if (!PyArray_Check(object)) return false;
    auto* array = reinterpret_cast<PyArrayObject*>(object);
    return has_type(array, Type) && is_walkable(array) && (!Writable || PyArray_ISWRITEABLE(array));
  }

  Element* data() const { return static_cast<Element*>(PyArray_DATA(array)); }
  int dims() const { return PyArray_NDIM(array); }
  Index size(int axis) const { return PyArray_DIM(array, axis); }
  Index step(int axis) const {
    return size(axis) == 1 ? 0 : PyArray_STRIDE(array, axis) / Index{sizeof(Element)};
  }
  Index count() const { return PyArray_SIZE(array); }

  void require_shape(std::initializer_list<Index> shape) const {
    bool matches = dims() == static_cast<int>(shape.size());
    for (int a = 0; matches && a < dims(); ++a) matches = size(a) == shape.begin()[a];
    require(matches, "an array's shape does not fit the other arguments");
  }

  Element* contiguous() const {
    require(PyArray_IS_C_CONTIGUOUS(array), "an array is not contiguous");
    return data();
  }

  Element* contiguous(std::initializer_list<Index> shape) const {
    require_shape(shape);
    return contiguous();
  }

  PyArrayObject* array;
};

// An argument that its kernel takes in place even if it is misaligned.
template <class Any>
struct AtAnyAddress : Any {};

template <class Float>
constexpr int kNumpyType = std::is_same_v<Float, float>     ? NPY_FLOAT32
                           : std::is_same_v<Float, double>  ? NPY_FLOAT64
                           : std::is_same_v<Float, Float16> ? NPY_FLOAT16
                                                            : kBFloat16;

template <class Float>
using InputOf = Array<Float, kNumpyType<Float>, false>;
template <class Float>
using OutputOf = Array<Float, kNumpyType<Float>, true>;

using Input = InputOf<float>;
using Output = OutputOf<float>;
using Positions = Array<std::int32_t, NPY_INT32, true>;
using Indices = Array<std::int64_t, NPY_INT64, false>;
using WrittenIndices = Array<std::int64_t, NPY_INT64, true>;
using Words = Array<std::uint32_t, NPY_UINT32, true>;

template <class Any = Input>
void require_filled(const Any& array, int dims) {
  require(array.dims() == dims && array.count() > 0, "an array is empty or has the wrong axes");
}

template <class Any>
void require_contiguous_rows(const Any& array) {
  const int last = array.dims() - 1;
  require(array.size(last) == 1 || array.step(last) == 1, "an array's rows are not contiguous");
}

template <class Any>
auto* contiguous_or_null(const std::optional<Any>& array, std::initializer_list<Index> shape) {
  return array ? array->contiguous(shape) : nullptr;
}

}  // namespace rushlight

namespace nanobind::detail {

template <class Element, int Type, bool Writable>
struct type_caster<rushlight::Array<Element, Type, Writable>> {
  using Array = rushlight::Array<Element, Type, Writable>;
  NB_TYPE_CASTER(Array, const_name("numpy.ndarray"))

  bool from_python(handle source, uint32_t, cleanup_list* cleanup) noexcept {
    if (!Array::accepts(source.ptr())) return false;
    value.array = reinterpret_cast<PyArrayObject*>(source.ptr());
    if (!PyArray_ISALIGNED(value.array))
      value.array = rushlight::aligned_for_call(value.array, Writable, *cleanup);
    return value.array != nullptr;
  }
};

template <class Any>
struct type_caster<rushlight::AtAnyAddress<Any>> {
  NB_TYPE_CASTER(rushlight::AtAnyAddress<Any>, const_name("numpy.ndarray"))

  bool from_python(handle source, uint32_t, cleanup_list*) noexcept {
    value.array = reinterpret_cast<PyArrayObject*>(source.ptr());
    return Any::accepts(source.ptr());
  }
};

}  // namespace nanobind::detail
