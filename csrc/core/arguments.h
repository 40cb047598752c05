// Fast paths for reading and checking an op's arguments.
#pragma once

#include <cmath>

#include "classes.h"

namespace rushlight::core {

// `require_tensor(name, value, argument)`.
inline PyObject* require_tensor(const Call& args) {
  return args.count >= 2 && is_tensor(args[1]) ? Py_NewRef(Py_None) : kDeclined;
}

inline bool are_tensors(PyObject* const* values, Py_ssize_t count) {
  return std::all_of(values, values + count, is_tensor);
}

// `require_tensors(name, **values)`.
inline PyObject* require_tensors(const Call& args) {
  const bool is_met = args.keywords && are_tensors(args.args + args.count, Py_SIZE(args.keywords));
  return is_met ? Py_NewRef(Py_None) : kDeclined;
}

// `check_tensor_list(name, tensors, if_empty)`.
inline PyObject* check_tensor_list(const Call& args) {
  const bool is_met = args.count >= 2 && is_sequence(args[1]) && Py_SIZE(args[1]) > 0 &&
                      are_tensors(items_of(args[1]), Py_SIZE(args[1]));
  return is_met ? Py_NewRef(Py_None) : kDeclined;
}

// `_check_operands(name, input, other)` of a product.
inline PyObject* check_operands(const Call& args) {
  if (!args.has(3)) return kDeclined;
  PyArrayObject *left = array_of(args[1]), *right = array_of(args[2]);
  const bool is_met = left && right && dtype_of(left) == dtype_of(right) && !PyArray_ISBOOL(left);
  return is_met ? Py_NewRef(Py_None) : kDeclined;
}

// `require_same_type(name, **tensors)`, which they have.
inline PyObject* require_same_type(const Call& args) {
  if (args.count != 1 || args.keywords == nullptr) return kDeclined;
  PyObject* shared = nullptr;
  for (Py_ssize_t place = 1; place <= Py_SIZE(args.keywords); ++place) {
    if (args[place] == Py_None) continue;
    PyArrayObject* array = array_of(args[place]);
    if (array == nullptr || (shared != nullptr && dtype_of(array) != shared)) return kDeclined;
    shared = dtype_of(array);
  }
  Py_RETURN_NONE;
}

// `common_type(*operands)`, for tensors of one type and numbers that do not change it.
inline PyObject* common_type(const Call& args) {
  PyArrayObject* first = args.count > 0 && !args.keywords ? array_of(args[0]) : nullptr;
  if (first == nullptr) return kDeclined;
  for (Py_ssize_t o = 1; o < args.count; ++o) {
    PyArrayObject* array = array_of(args[o]);
    const bool keeps_type = array ? dtype_of(array) == dtype_of(first)
                            : PyLong_CheckExact(args[o])
                                ? !PyArray_ISBOOL(first)
                                : PyFloat_CheckExact(args[o]) && is_float(first);
    if (!keeps_type) return kDeclined;
  }
  return Py_XNewRef(PyDict_GetItem(args.global(NAME("FROM_NUMPY")), dtype_of(first)));
}

template <class Element>
PyObject* scalar_array(int type, Element value) {
  PyObject* array = PyArray_SimpleNew(0, nullptr, type);
  if (array != nullptr) *static_cast<Element*>(PyArray_DATA(as_array(array))) = value;
  return array;
}

// `checked_number(value, to)` and `number_as_array`, for what fits float32 or int64.
inline PyObject* checked_number(const Call& args) {
  if (!args.has(2) || !is_plain_number(args[0])) return kDeclined;
  int overflows = 0;
  const bool is_whole = PyLong_CheckExact(args[0]);
  const long long whole = is_whole ? PyLong_AsLongLongAndOverflow(args[0], &overflows) : 0;
  const double value = is_whole ? whole : PyFloat_AS_DOUBLE(args[0]);
  const Ref dtype(PyObject_GetAttr(args[1], NAME("_numpy")));
  if (!dtype || !PyArray_DescrCheck(dtype) || overflows) return kDeclined;
  const int type = reinterpret_cast<PyArray_Descr*>(dtype.get())->type_num;
  if (type == NPY_INT64 && is_whole) return scalar_array<npy_int64>(type, whole);
  const bool fits = std::abs(value) < 0x1p53 || std::isinf(value);
  return type == NPY_FLOAT32 && fits ? scalar_array<float>(type, value) : kDeclined;
}

// `into_out(result, None)`.
inline PyObject* into_out(const Call& args) {
  return args.has(2) && args[1] == Py_None ? Py_NewRef(args[0]) : kDeclined;
}

}  // namespace rushlight::core
