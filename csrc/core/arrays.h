// Fast paths for allocating arrays, and for calling the kernel of a product.
#pragma once

#include "arguments.h"

namespace rushlight::core {

// From our own memory. Null with no error if there is none, which Python then reports.
inline Ref new_array(const Call& args, int dims, const npy_intp* shape, PyObject* dtype) {
  const Ref context = call(args.global(NAME("quiet")));
  if (!context || PyContext_Enter(context) < 0) return Ref();
  Ref array(PyArray_Empty(dims, shape, reinterpret_cast<PyArray_Descr*>(Py_NewRef(dtype)), false));
  if (!array) PyErr_Clear();
  return PyContext_Exit(context) < 0 ? Ref() : std::move(array);
}

// `empty(shape, dtype, like)`.
inline PyObject* empty(const Call& args) {
  if (args.count < 1 || args.count > 3 || args.keywords || !are_integers(args[0])) return kDeclined;
  PyObject* dtype = args.count > 1 ? args[1] : args.global(NAME("FLOAT32"));
  const bool has_values = args.count < 3 || args[2] == Py_None || PyArray_CheckExact(args[2]);
  if (!has_values || !PyArray_DescrCheck(dtype) || Py_SIZE(args[0]) > NPY_MAXDIMS) return kDeclined;
  npy_intp shape[NPY_MAXDIMS];
  for (int a = 0; a < Py_SIZE(args[0]); ++a) {
    int overflow;
    if ((shape[a] = PyLong_AsLongLongAndOverflow(items_of(args[0])[a], &overflow)) < 0)
      return kDeclined;
  }
  return new_array(args, Py_SIZE(args[0]), shape, dtype).release();
}

// `cast(array, dtype)`, with nothing to do.
inline PyObject* cast(const Call& args) {
  const bool is_done =
      args.has(2) && PyArray_CheckExact(args[0]) && dtype_of(as_array(args[0])) == args[1];
  return is_done ? Py_NewRef(args[0]) : kDeclined;
}

inline bool is_contiguous(PyObject* array) {
  return PyArray_CheckExact(array) && PyArray_IS_C_CONTIGUOUS(as_array(array));
}

// `contiguous(array)`, likewise.
inline PyObject* contiguous(const Call& args) {
  return args.has(1) && is_contiguous(args[0]) ? Py_NewRef(args[0]) : kDeclined;
}

// `address(array)`, for which NumPy would build a whole dictionary.
inline PyObject* address(const Call& args) {
  if (!args.has(1) || !PyArray_CheckExact(args[0])) return kDeclined;
  return PyLong_FromVoidPtr(PyArray_DATA(as_array(args[0])));
}

// `matmul(left, right, bias)`, of some rows and one matrix.
inline PyObject* matmul(const Call& args) {
  if (!args.has(2) && !args.has(3)) return kDeclined;
  PyObject* bias = args.has(3) ? args[2] : Py_None;
  if (!PyArray_CheckExact(args[0]) || !PyArray_CheckExact(args[1])) return kDeclined;
  PyArrayObject *left = as_array(args[0]), *right = as_array(args[1]);
  const int dims = PyArray_NDIM(left);
  if (dims < 2 || PyArray_NDIM(right) != 2 || !is_float(left) || PyArray_SIZE(left) == 0 ||
      PyArray_SIZE(right) == 0 || (dims > 2 && !is_contiguous(args[0])) ||
      !(bias == Py_None ? PyArray_DIM(right, 0) > 1 : is_contiguous(bias))) {
    return kDeclined;
  }
  npy_intp shape[NPY_MAXDIMS];
  std::copy_n(PyArray_DIMS(left), dims, shape);
  shape[dims - 1] = PyArray_DIM(right, 1);
  Ref out = new_array(args, dims, shape, dtype_of(left));
  return out && call_method(extension, NAME("matmul"), args[0], args[1], bias, out) ? out.release()
                                                                                    : nullptr;
}

}  // namespace rushlight::core
