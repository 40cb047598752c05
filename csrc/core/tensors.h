// Fast paths for making tensors and views, and for reading their shapes.
#pragma once

#include "classes.h"

namespace rushlight::core {

inline Ref new_storage() {
  Ref made = make(storage.type);
  if (!made) return made;
  for (const Slot* slot : {&storage.version, &storage.other_writes}) slot->set(made, zero);
  for (const Slot* slot : {&storage.is_exposed, &storage.is_donated}) slot->set(made, Py_False);
  for (const Slot* slot : {&storage.owner, &storage.moved}) slot->set(made, Py_None);
  storage.write_lines.set(made, no_items);
  PyObject_GC_UnTrack(made);  // it leads to no tensor, and so is in no cycle
  return made;
}

// With None for `shared`, the tensor gets a new storage.
inline Ref new_tensor(PyObject* array, PyObject* shared, PyObject* is_private) {
  const Ref own = shared == Py_None ? new_storage() : hold(shared);
  Ref made = own ? make(tensor.type) : Ref();
  if (!made) return made;
  tensor.array.set(made, array);
  tensor.storage.set(made, own);
  tensor.is_private.set(made, is_private);
  tensor.requires_grad.set(made, Py_False);
  for (const Slot* slot :
       {&tensor.edge, &tensor.view, &tensor.grad, &tensor.gradient_hooks, &tensor.marks}) {
    slot->set(made, Py_None);
  }
  return made;
}

// An ndarray, or the scalar that NumPy gives for zero dimensions.
inline Ref wrap_values(PyObject* values) {
  const Ref array =
      PyArray_CheckExact(values) ? hold(values) : Ref(PyArray_FromScalar(values, nullptr));
  return array ? new_tensor(array, Py_None, Py_True) : Ref();
}

inline bool can_wrap(PyObject* values) {
  return PyArray_CheckExact(values) || PyArray_IsScalar(values, Generic);
}

inline PyObject* wrap(const Call& args) {
  return args.has(1) && can_wrap(args[0]) ? wrap_values(args[0]).release() : kDeclined;
}

inline PyObject* wrap_shared(const Call& args) {
  if (!args.has(1) && !args.has(2)) return kDeclined;
  return new_tensor(args[0], args.has(2) ? args[1] : Py_None, Py_False).release();
}

inline PyObject* settle(const Call& args) {
  PyArrayObject* array = args.has(1) ? array_of(args[0]) : nullptr;
  if (array == nullptr) return kDeclined;
  if (tensor.is_private(args[0]) == Py_True) {
    const int last = PyArray_NDIM(array) - 1;
    const bool is_in_order = last < 2 || PyArray_STRIDE(array, 1) > PyArray_STRIDE(array, last);
    if (!PyArray_IS_C_CONTIGUOUS(array) || !is_in_order) return kDeclined;
    tensor.is_private.set(args[0], Py_False);
  }
  return Py_NewRef(array);
}

inline PyObject* view_of(const Call& args) {
  if (!(args.has(2) || args.has(3)) || array_of(args[0]) == nullptr) return kDeclined;
  PyObject *const without_grad = args.global(NAME("MADE_WITHOUT_GRAD")), *source = args[0];
  const bool is_recording = has_flag(args.global(NAME("mode")), NAME("enabled"), true);
  Ref result = new_tensor(args[1], hold(tensor.storage(source)), Py_False);
  const Ref record = result ? make(view.type) : Ref();
  if (!record) return nullptr;
  PyObject* restriction = args.has(3) ? args[2] : Py_None;
  if (PyObject* origin = tensor.view(source); origin != Py_None) {
    const bool inherits = view.restriction(origin) != Py_None;
    const bool is_leaf = tensor.requires_grad(source) == Py_True && tensor.edge(source) == Py_None;
    if (inherits) restriction = view.restriction(origin);
    if (!is_leaf || inherits) source = view.root(origin);
  }
  if (!is_recording || restriction == without_grad) {
    restriction = without_grad;
    tensor.requires_grad.set(result, tensor.requires_grad(source));
  }
  view.root.set(record, source);
  view.restriction.set(record, restriction);
  view.version_seen.set(record, storage.version(tensor.storage(source)));
  tensor.view.set(result, record);
  return result.release();
}

inline PyObject* shape(const Call& args) {
  PyArrayObject* array = args.has(1) ? array_of(args[0]) : nullptr;
  return array == nullptr ? kDeclined : shape_of(array, tensor.size).release();
}

// `Size.__getitem__`.
inline PyObject* size_at(const Call& args) {
  if (!args.has(2) || !PyTuple_Check(args[0])) return kDeclined;
  Ref item(PyTuple_Type.tp_as_mapping->mp_subscript(args[0], args[1]));
  if (item && PySlice_Check(args[1])) item = call(reinterpret_cast<PyObject*>(tensor.size), item);
  return item.release();
}

inline PyObject* ndim(const Call& args) {
  PyArrayObject* array = args.has(1) ? array_of(args[0]) : nullptr;
  return array == nullptr ? kDeclined : PyLong_FromLong(PyArray_NDIM(array));
}

inline bool is_strided(PyObject* value, PyArrayObject* array) {
  return tensor.is_private(value) != Py_True && !PyArray_IS_C_CONTIGUOUS(array);
}

inline PyObject* is_strided(const Call& args) {
  PyArrayObject* array = args.has(1) ? array_of(args[0]) : nullptr;
  return array == nullptr ? kDeclined : Py_NewRef(boolean(is_strided(args[0], array)));
}

// `like_operands(result, *operands)`, for slices and broadcasts of row-major tensors, which give a
// row-major result. One operand has to move along every axis, or the order of some would be open.
inline PyObject* like_operands(const Call& args) {
  PyArrayObject* result = args.count > 0 && !args.keywords ? array_of(args[0]) : nullptr;
  if (result == nullptr || is_strided(args[0], result)) return kDeclined;
  bool any_is_strided = false, are_in_order = true, any_is_whole = false;
  for (Py_ssize_t o = 1; o < args.count; ++o) {
    if (is_plain_number(args[o])) continue;
    PyArrayObject* array = array_of(args[o]);
    if (array == nullptr) return kDeclined;
    bool is_whole = PyArray_SAMESHAPE(array, result);
    if (is_strided(args[o], array)) {
      any_is_strided = true;
      npy_intp inner = 0;
      for (int a = PyArray_NDIM(array) - 1; a >= 0; --a) {
        if (PyArray_DIM(array, a) == 1) continue;
        const npy_intp step = PyArray_STRIDE(array, a);
        is_whole &= step != 0;
        are_in_order &= step == 0 || step > inner;
        inner = std::max(inner, step);
      }
    }
    any_is_whole |= is_whole;
  }
  const bool is_row_major = !any_is_strided || (are_in_order && any_is_whole);
  return is_row_major ? Py_NewRef(args[0]) : kDeclined;
}

}  // namespace rushlight::core
