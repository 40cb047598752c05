// The fast path of an element-wise call on tensors and Python's numbers.
#pragma once

#include <cstring>

#include "tensors.h"

namespace rushlight::core {

// Python shares a NumPy function of more than this among the threads.
constexpr npy_intp kMostBytes = 1 << 17, kMostFloats = 1 << 16;
constexpr Py_ssize_t kMostOperands = 4;

// A new result, laid out like the operands of `compute`.
inline PyObject* laid_out(Ref result, const Call& args) {
  if (!result || PyArray_NDIM(array_of(result)) < 2) return result.release();
  PyObject* given[1 + kMostOperands] = {result};
  std::copy_n(args.args + 2, args.count - 2, given + 1);
  return PyObject_Vectorcall(args.global(NAME("like_operands")), given, args.count - 1, nullptr);
}

// One of NumPy's ufuncs, on integers, bools or float64 values of one type. A number may be beside
// them only if it would not change that type.
inline PyObject* apply_ufunc(const Call& args) {
  const Py_ssize_t count = args.count - 2;
  if (count > 2 || args.keywords != nullptr) return kDeclined;
  if (std::strcmp(Py_TYPE(args[0])->tp_name, "numpy.ufunc") != 0) return kDeclined;
  PyArrayObject* first = array_of(args[2]);
  if (first == nullptr || is_donated(args[2])) return kDeclined;
  const bool is_double = PyArray_TYPE(first) == NPY_FLOAT64;
  const bool is_whole = PyArray_ISINTEGER(first) || PyArray_ISBOOL(first);
  if (!is_double && (!is_whole || args[1] == args.global(NAME("FLOATING")))) return kDeclined;

  PyObject* values[kMostOperands];
  double bytes = PyArray_ITEMSIZE(first);
  bool strided = false;
  for (Py_ssize_t o = 0; o < count; ++o) {
    PyObject* operand = values[o] = args[o + 2];
    if (PyArrayObject* array = array_of(operand)) {
      if (dtype_of(array) != dtype_of(first)) return kDeclined;
      strided |= is_strided(operand, array);
      if (!PyArray_SAMESHAPE(array, first) || o == 0) bytes *= PyArray_SIZE(array);
      values[o] = tensor.array(operand);
    } else if (PyLong_CheckExact(operand)) {
      int overflows;
      const long long number = PyLong_AsLongLongAndOverflow(operand, &overflows);
      const bool is_wide = is_double || (PyArray_ISSIGNED(first) && PyArray_ITEMSIZE(first) == 8);
      const bool always_fits = 0 <= number && number <= INT8_MAX && !PyArray_ISBOOL(first);
      if (overflows || !(is_wide || always_fits)) return kDeclined;
    } else if (!PyFloat_CheckExact(operand) || !is_double) {
      return kDeclined;
    }
  }
  const Ref arrays = tuple_of(values, count), type = hold(dtype_of(first));
  if (!arrays) return nullptr;
  PyObject* for_sharing[] = {args[0], arrays};
  const Ref result =
      bytes < kMostBytes
          ? call_quietly(args.global(NAME("quiet")), args[0], values, count)
          : Ref(PyObject_Vectorcall(args.global(NAME("evaluate")), for_sharing, 2, nullptr));
  if (!result && PyErr_ExceptionMatches(PyExc_Exception)) PyErr_Clear();
  Ref wrapped = result && can_wrap(result) ? wrap_values(result) : Ref();
  const bool is_right =
      wrapped && (args[1] == args.global(NAME("BOOLEAN")) || dtype_of(array_of(wrapped)) == type);
  if (!is_right) return kDeclined;
  return strided ? laid_out(std::move(wrapped), args) : wrapped.release();
}

// `compute(function, kind, *operands, parameters=())`.
inline PyObject* compute(const Call& args) {
  constexpr Py_ssize_t kMostParameters = 4;
  const Py_ssize_t count = args.count - 2;
  if (count < 1 || count > kMostOperands) return kDeclined;
  PyObject* parameters = no_items;
  if (args.keywords != nullptr) {
    if (Py_SIZE(args.keywords) != 1 || items_of(args.keywords)[0] != NAME("parameters"))
      return kDeclined;
    parameters = args[args.count];
    if (!PyTuple_CheckExact(parameters) || Py_SIZE(parameters) > kMostParameters) return kDeclined;
  }
  const Ref kernel = hold(PyDict_GetItem(args.global(NAME("KERNELS")), args[0]));

  PyObject *values[kMostOperands + kMostParameters], *first = nullptr;
  // Of the floats, the sizes in bytes as a set of bits. Kernels read three whole types beside them.
  int float_sizes = 0;
  bool strided = false, has_whole_numbers = false;
  for (Py_ssize_t o = 0; o < count; ++o) {
    PyObject* operand = values[o] = args[o + 2];
    if (is_plain_number(operand)) continue;
    PyArrayObject* array = array_of(operand);
    if (array == nullptr) return kDeclined;
    const int type = PyArray_TYPE(array);
    if (kernel && (type == NPY_BOOL || type == NPY_UINT8 || type == NPY_INT64)) {
      has_whole_numbers = true;
    } else if (kernel ? is_float(array) : type == NPY_FLOAT32) {
      float_sizes |= PyArray_ITEMSIZE(array);
    } else {
      return apply_ufunc(args);
    }
    if (!kernel && PyArray_SIZE(array) > kMostFloats) return kDeclined;
    if (first == nullptr) first = operand;
    strided |= is_strided(operand, array);
    values[o] = tensor.array(operand);
  }
  if (float_sizes == 0) return apply_ufunc(args);
  // A whole number would have to be rounded to 16 bits first.
  if (float_sizes > 8 || (has_whole_numbers && (float_sizes & 2))) return kDeclined;
  if (strided && is_donated(first)) return kDeclined;
  const bool reuses = is_donated(first) && args[1] != args.global(NAME("BOOLEAN"));
  if (reuses && !kernel) return kDeclined;

  // It also keeps the arrays alive, should another thread replace them.
  const Ref reusable = hold(reuses ? tensor.array(first) : Py_None),
            arrays = tuple_of(values, count);
  if (!arrays) return nullptr;
  PyObject* quiet = args.global(NAME("quiet"));
  PyObject* for_kernel[] = {arrays, parameters, reusable};
  std::copy_n(items_of(parameters), Py_SIZE(parameters), values + count);
  const Ref result = kernel ? call_quietly(quiet, kernel, for_kernel, 3)
                            : call_quietly(quiet, args[0], values, count + Py_SIZE(parameters));
  if (!result) {
    // Nothing has been written. Python meets the error again, and explains it.
    if (PyErr_ExceptionMatches(PyExc_ValueError) || PyErr_ExceptionMatches(PyExc_MemoryError))
      PyErr_Clear();
    return kDeclined;
  }
  Ref wrapped = can_wrap(result) ? wrap_values(result) : Ref();
  return strided ? laid_out(std::move(wrapped), args) : wrapped.release();
}

}  // namespace rushlight::core
