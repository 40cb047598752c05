// Fast paths for writes that leave nothing in a graph.
#pragma once

#include "arrays.h"
#include "recording.h"

namespace rushlight::core {

// `check_writable(name, target, False)`.
inline PyObject* check_writable(const Call& args) {
  PyArrayObject* array = args.has(3) && args[2] == Py_False ? array_of(args[1]) : nullptr;
  return array && PyArray_ISWRITEABLE(array) && PyArray_IS_C_CONTIGUOUS(array) ? Py_NewRef(Py_None)
                                                                               : kDeclined;
}

// `check_no_overlap(name, target, sources)`, where no source shares the target's storage.
inline PyObject* check_no_overlap(const Call& args) {
  if (args.count < 3 || !is_tensor(args[1]) || !is_sequence(args[2])) return kDeclined;
  const bool is_apart =
      std::all_of(items_of(args[2]), items_of(args[2]) + Py_SIZE(args[2]), [&](PyObject* source) {
        return !is_tensor(source) || tensor.storage(source) != tensor.storage(args[1]);
      });
  return is_apart ? Py_NewRef(Py_None) : kDeclined;
}

// `Storage.count_write`. False after an error.
inline bool count_write(PyObject* shared) {
  const auto raise = [](const Slot& count, PyObject* object) {
    const Ref next(PyNumber_Add(count(object), one));
    if (next) count.set(object, next);
    return next != nullptr;
  };
  PyObject* owner = storage.owner(shared);
  return raise(storage.version, shared) && (owner == Py_None || raise(storage.other_writes, owner));
}

// `commit(target, None)`.
inline PyObject* commit(const Call& args) {
  if (!args.has(2) || args[1] != Py_None || array_of(args[0]) == nullptr) return kDeclined;
  return count_write(tensor.storage(args[0])) ? Py_NewRef(args[0]) : nullptr;
}

// `write(name, target, change, *rules)`, to memory that is not expanded and will not move.
inline PyObject* write(const Call& args) {
  PyArrayObject* array = args.count >= 3 ? array_of(args[1]) : nullptr;
  if (!array || !is_empty(args, NAME("observers")) || !PyArray_ISWRITEABLE(array)) return kDeclined;
  PyObject* const target = args[1];
  const npy_intp* const strides = PyArray_STRIDES(array);
  if (std::count(strides, strides + PyArray_NDIM(array), 0) > 0 ||
      (tensor.is_private(target) == Py_True && !PyArray_IS_C_CONTIGUOUS(array))) {
    return kDeclined;
  }
  const Ref values = hold(tensor.array(target));
  if (is_recording(args)) {
    if (need_of(target) != Need::no) return kDeclined;
    for (Py_ssize_t r = 3; r < args.count; ++r) {
      if (!PyTuple_CheckExact(args[r]) || need_of(items_of(args[r])[0]) != Need::no)
        return kDeclined;
    }
  }
  PyObject* const arguments[] = {values};
  const bool is_written = call_quietly(args.global(NAME("quiet")), args[2], arguments, 1);
  return is_written && count_write(tensor.storage(target)) ? Py_NewRef(target) : nullptr;
}

}  // namespace rushlight::core
