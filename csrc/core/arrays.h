// Fast paths for allocating and copying arrays, and for calling the kernels of products
// and reductions.
#pragma once

#include "recording.h"
#include "shapes.h"

namespace rushlight::core {

// What `make` allocates comes from our own memory. Null with no error if it fails, which Python
// then reports.
template <class Make>
Ref quietly(const Call& args, const Make& make) {
  const Ref context = call(args.global(NAME("quiet")));
  if (!context || PyContext_Enter(context) < 0) return Ref();
  Ref array(make());
  if (!array) PyErr_Clear();
  return PyContext_Exit(context) < 0 ? Ref() : std::move(array);
}

inline Ref new_array(const Call& args, int dims, const npy_intp* shape, PyObject* dtype) {
  return quietly(args, [&] {
    return PyArray_Empty(dims, shape, reinterpret_cast<PyArray_Descr*>(Py_NewRef(dtype)), false);
  });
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

// `empty_like(array, dtype)`, of a contiguous one.
inline PyObject* empty_like(const Call& args) {
  if (!(args.has(1) || args.has(2)) || !is_contiguous(args[0])) return kDeclined;
  PyArrayObject* model = as_array(args[0]);
  PyObject* dtype = args.has(2) && args[1] != Py_None ? args[1] : dtype_of(model);
  if (!PyArray_DescrCheck(dtype)) return kDeclined;
  return new_array(args, PyArray_NDIM(model), PyArray_DIMS(model), dtype).release();
}

// `copy_into(target, source)`, of one type and too small for a kernel.
inline PyObject* copy_into(const Call& args) {
  if (!args.has(2) || !PyArray_CheckExact(args[0]) || !PyArray_CheckExact(args[1]))
    return kDeclined;
  PyArrayObject *target = as_array(args[0]), *source = as_array(args[1]);
  if (dtype_of(target) != dtype_of(source) ||
      PyArray_SIZE(target) >= PyLong_AsLong(args.global(NAME("LARGE")))) {
    return kDeclined;
  }
  return PyArray_CopyInto(target, source) < 0 ? nullptr : Py_NewRef(args[0]);
}

// `has_typed_kernels(array)`.
inline PyObject* has_typed_kernels(const Call& args) {
  if (!args.has(1) || !PyArray_CheckExact(args[0])) return kDeclined;
  return PyBool_FromLong(is_float(as_array(args[0])) && PyArray_SIZE(as_array(args[0])) > 0);
}

// `address(array)`, for which NumPy would build a whole dictionary.
inline PyObject* address(const Call& args) {
  if (!args.has(1) || !PyArray_CheckExact(args[0])) return kDeclined;
  return PyLong_FromVoidPtr(PyArray_DATA(as_array(args[0])));
}

// `matmul(left, right, bias)`, of some rows and one matrix, or of two equally long stacks.
inline PyObject* matmul(const Call& args) {
  if (!args.has(2) && !args.has(3)) return kDeclined;
  PyObject* bias = args.has(3) ? args[2] : Py_None;
  if (!PyArray_CheckExact(args[0]) || !PyArray_CheckExact(args[1])) return kDeclined;
  PyArrayObject *left = as_array(args[0]), *right = as_array(args[1]);
  const int dims = PyArray_NDIM(left);
  const bool is_tall =
      PyArray_NDIM(right) == 2 && (dims == 2 || (dims > 2 && is_contiguous(args[0])));
  const bool are_stacks =
      dims == 3 && PyArray_NDIM(right) == 3 && PyArray_DIM(left, 0) == PyArray_DIM(right, 0);
  if (!(is_tall || are_stacks) || !is_float(left) || PyArray_SIZE(left) == 0 ||
      PyArray_SIZE(right) == 0 ||
      !(bias == Py_None ? PyArray_DIM(left, dims - 1) > 1 : is_contiguous(bias))) {
    return kDeclined;
  }
  npy_intp shape[NPY_MAXDIMS];
  std::copy_n(PyArray_DIMS(left), dims, shape);
  shape[dims - 1] = PyArray_DIM(right, PyArray_NDIM(right) - 1);
  Ref out = new_array(args, dims, shape, dtype_of(left));
  return out && call_method(extension, NAME("matmul"), args[0], args[1], bias, out) ? out.release()
                                                                                    : nullptr;
}

inline Ref reshaped(PyObject* array, int dims, npy_intp* shape) {
  PyArray_Dims sizes{shape, dims};
  return Ref(PyArray_Newshape(as_array(array), &sizes, NPY_CORDER));
}

// `_by_runs(array, axes, first, later)`, of a contiguous array whose axes make one run.
inline PyObject* by_runs(const Call& args) {
  if (!args.has(4) || !is_contiguous(args[0]) || !are_integers(args[1]) || Py_SIZE(args[1]) == 0)
    return kDeclined;
  PyArrayObject* array = as_array(args[0]);
  const int dims = PyArray_NDIM(array);
  const Py_ssize_t first = position_in(items_of(args[1])[0], dims), end = first + Py_SIZE(args[1]);
  for (Py_ssize_t a = first; a < end; ++a) {
    if (a < 0 || position_in(items_of(args[1])[a - first], dims) != a) return kDeclined;
  }
  npy_intp kept[NPY_MAXDIMS], sizes[] = {1, 1, 1};
  for (int a = 0; a < dims; ++a) {
    sizes[(a >= first) + (a >= end)] *= PyArray_DIM(array, a);
    kept[a] = first <= a && a < end ? 1 : PyArray_DIM(array, a);
  }
  const npy_intp results[] = {sizes[0], sizes[2]};
  PyObject* wide = PyArray_ITEMSIZE(array) == 2 ? args.global(NAME("FLOAT32")) : dtype_of(array);
  const Ref out = new_array(args, 2, results, wide);
  const Ref terms = out ? reshaped(args[0], 3, sizes) : Ref();
  return terms && call(args[2], terms, out) ? reshaped(out, dims, kept).release() : nullptr;
}

// `_joined_by_numpy(tensors, dim)`, of tensors that cannot be channels-last images.
inline PyObject* joined_by_numpy(const Call& args) {
  if (!args.has(2) || !is_sequence(args[0]) || !is_empty(args, NAME("observers"))) return kDeclined;
  PyObject** tensors = items_of(args[0]);
  PyArrayObject* first = Py_SIZE(args[0]) > 0 ? array_of(tensors[0]) : nullptr;
  if (first == nullptr || (PyArray_NDIM(first) >= 4 && tensor.is_private(tensors[0]) != Py_True))
    return kDeclined;
  const Py_ssize_t axis = position_in(args[1], PyArray_NDIM(first));
  const bool records = is_recording(args);
  const Ref arrays(PyTuple_New(Py_SIZE(args[0])));
  npy_intp size = 0;
  for (Py_ssize_t i = 0; arrays && i < Py_SIZE(args[0]); ++i) {
    PyArrayObject* array = array_of(tensors[i]);
    if (!array || dtype_of(array) != dtype_of(first) ||
        (records && need_of(tensors[i]) != Need::no))
      return kDeclined;
    items_of(arrays)[i] = Py_NewRef(array);
    size += PyArray_SIZE(array);
  }
  if (!arrays || axis < 0 || size > PyLong_AsLong(args.global(NAME("_FEW_ELEMENTS"))))
    return kDeclined;
  return quietly(args, [&] { return PyArray_Concatenate(arrays, axis); }).release();
}

}  // namespace rushlight::core
