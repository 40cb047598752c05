// Note [Misaligned arrays]
// Many published safetensors files hold their floats at odd addresses, and a tensor shares the
// mapped file. The kernels that stream whole weights reach them only through `load`, `store`,
// `load_one` and `store_one`, and so take any address: products, convolution, recurrences,
// element-wise ops, copies, reductions, gather, scatter and optimizer steps. Any other kernel may
// use plain pointers, because its binding gets an aligned copy for the length of the call.
#pragma once

#include <nanobind/nanobind.h>

#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#define NPY_TARGET_VERSION NPY_2_0_API_VERSION
#include <numpy/arrayobject.h>

#include <cstring>

#include "../runtime/memory.h"

namespace rushlight {

// In native byte order, and with strides of whole elements.
inline bool is_walkable(PyArrayObject* array) {
  if (!PyArray_ISNOTSWAPPED(array)) return false;
  for (int a = 0; !PyArray_ISALIGNED(array) && a < PyArray_NDIM(array); ++a) {
    if (PyArray_DIM(array, a) > 1 && PyArray_STRIDE(array, a) % PyArray_ITEMSIZE(array) != 0)
      return false;
  }
  return true;
}

// The bytes from the lowest of an array that has elements to its highest, counted from its start.
struct Extent {
  explicit Extent(PyArrayObject* array) : end(PyArray_ITEMSIZE(array)) {
    for (int a = 0; a < PyArray_NDIM(array); ++a) {
      const npy_intp reach = PyArray_STRIDE(array, a) * (PyArray_DIM(array, a) - 1);
      (reach < 0 ? first : end) += reach;
    }
  }

  npy_intp first = 0, end;
};

inline bool may_overlap(PyArrayObject* a, PyArrayObject* b) {
  const Extent of_a(a), of_b(b);
  return PyArray_BYTES(a) + of_a.first < PyArray_BYTES(b) + of_b.end &&
         PyArray_BYTES(b) + of_b.first < PyArray_BYTES(a) + of_a.end;
}

// A copy with the same strides, which lasts as long as `cleanup`. If it `is_written`, its values
// then go back. Null if there is no memory for it.
__attribute__((noinline, cold)) inline PyArrayObject* aligned_for_call(
    PyArrayObject* array, bool is_written, nanobind::detail::cleanup_list& cleanup) noexcept {
  const auto held = [&](PyObject* object) {
    object ? cleanup.append(object) : PyErr_Clear();
    return object;
  };
  const Extent extent(array);
  const npy_intp bytes = extent.end - extent.first;
  char* const start = static_cast<char*>(allocate(bytes));
  if (start == nullptr) return nullptr;
  PyObject* const memory = held(PyCapsule_New(
      start, nullptr, [](PyObject* capsule) { release(PyCapsule_GetPointer(capsule, nullptr)); }));
  if (memory == nullptr) return release(start), nullptr;
  std::memcpy(start, PyArray_BYTES(array) + extent.first, bytes);
  Py_INCREF(PyArray_DESCR(array));
  auto* const copy = reinterpret_cast<PyArrayObject*>(held(PyArray_NewFromDescr(
      &PyArray_Type, PyArray_DESCR(array), PyArray_NDIM(array), PyArray_DIMS(array),
      PyArray_STRIDES(array), start - extent.first, NPY_ARRAY_WRITEABLE, nullptr)));
  if (copy == nullptr) return nullptr;
  PyArray_SetBaseObject(copy, Py_NewRef(memory));
  if (!is_written) return copy;

  PyObject* const writer = held(PyCapsule_New(copy, nullptr, [](PyObject* capsule) {
    const nanobind::error_scope pending;
    auto* const values = static_cast<PyArrayObject*>(PyCapsule_GetPointer(capsule, nullptr));
    if (PyArray_CopyInto(static_cast<PyArrayObject*>(PyCapsule_GetContext(capsule)), values) < 0)
      PyErr_WriteUnraisable(nullptr);
    Py_DECREF(values);
  }));
  if (writer == nullptr) return nullptr;
  PyCapsule_SetContext(writer, array);
  Py_INCREF(copy);
  return copy;
}

}  // namespace rushlight
