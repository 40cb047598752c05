// Fast paths for reading sizes, dimensions and keys, and for broadcasting shapes.
#pragma once

#include <cstdint>

#include "classes.h"

namespace rushlight::core {

inline bool are_integers(PyObject* values) {
  return is_sequence(values) && std::all_of(items_of(values), items_of(values) + Py_SIZE(values),
                                            [](PyObject* each) { return PyLong_CheckExact(each); });
}

// The value of a plain integer in [-count, count), counted from the start. Otherwise -1.
inline Py_ssize_t position_in(PyObject* index, Py_ssize_t count) {
  int overflow = 1;
  const long long value =
      PyLong_CheckExact(index) ? PyLong_AsLongLongAndOverflow(index, &overflow) : 0;
  return overflow || value < -count || value >= count ? -1 : value < 0 ? value + count : value;
}

// `integers(name, given, named)`.
inline PyObject* integers(const Call& args) {
  if (!(args.has(2) || (args.has(3) && args[2] == Py_None))) return kDeclined;
  PyObject* values = args[1];
  if (!PyTuple_CheckExact(values) || Py_SIZE(values) == 0) return kDeclined;
  if (Py_SIZE(values) == 1 && is_sequence(items_of(values)[0])) values = items_of(values)[0];
  return are_integers(values) ? PySequence_Tuple(values) : kDeclined;
}

// `axis_of(dim, ndim)`.
inline PyObject* axis_of(const Call& args) {
  if (!args.has(2) || !PyLong_CheckExact(args[1])) return kDeclined;
  const Py_ssize_t axis = position_in(args[0], PyLong_AsSsize_t(args[1]));
  return axis < 0 ? kDeclined : PyLong_FromSsize_t(axis);
}

// `new_shape(name, given, named)`.
inline PyObject* new_shape(const Call& args) {
  Ref shape(integers(args));
  for (Py_ssize_t a = 0; shape && a < Py_SIZE(shape.get()); ++a) {
    int overflow;
    if (PyLong_AsLongLongAndOverflow(items_of(shape)[a], &overflow) < 0) return kDeclined;
  }
  return shape.release();
}

// `axes_of(dim, ndim)`, for None, an integer, or several that differ.
inline PyObject* axes_of(const Call& args) {
  if (!args.has(2) || !PyLong_CheckExact(args[1])) return kDeclined;
  const bool is_all = args[0] == Py_None, is_list = is_sequence(args[0]);
  const Py_ssize_t dims = PyLong_AsSsize_t(args[1]);
  const Py_ssize_t count = is_all ? dims : is_list ? Py_SIZE(args[0]) : 1;
  if (count <= 0 || dims > 64) return kDeclined;
  Ref axes(PyTuple_New(count));
  std::uint64_t seen = 0;
  for (Py_ssize_t i = 0; axes && i < count; ++i) {
    const Py_ssize_t axis =
        is_all ? i : position_in(is_list ? items_of(args[0])[i] : args[0], dims);
    if (axis < 0 || (seen >> axis & 1)) return kDeclined;
    seen |= std::uint64_t{1} << axis;
    items_of(axes)[i] = PyLong_FromSsize_t(axis);  // small integers exist already
  }
  return axes.release();
}

inline bool broadcasts_to(PyObject* shape, PyObject* target) {
  if (!are_integers(shape) || !are_integers(target)) return false;
  const Py_ssize_t added = Py_SIZE(target) - Py_SIZE(shape);
  bool fits = added >= 0;
  for (Py_ssize_t a = 0; fits && a < Py_SIZE(shape); ++a) {
    PyObject* size = items_of(shape)[a];
    fits = size == one || is_same_number(size, items_of(target)[added + a]);
  }
  return fits;
}

// `check_broadcasts_to(name, shape, target)`, which it does.
inline PyObject* check_broadcasts_to(const Call& args) {
  return args.has(3) && broadcasts_to(args[1], args[2]) ? Py_NewRef(Py_None) : kDeclined;
}

// `broadcast_shapes_of(shapes)`, where the result is one of them.
inline PyObject* broadcast_shapes_of(const Call& args) {
  if (!args.has(1) || !is_sequence(args[0])) return kDeclined;
  PyObject* result = no_items;
  for (Py_ssize_t i = 0; i < Py_SIZE(args[0]); ++i) {
    PyObject* shape = items_of(args[0])[i];
    if (broadcasts_to(shape, result)) continue;
    if (!broadcasts_to(result, shape)) return kDeclined;
    result = shape;
  }
  return PySequence_Tuple(result);
}

// `plain_key(key, shape)`.
inline PyObject* plain_key(const Call& args) {
  if (!args.has(2) || !PyTuple_Check(args[1])) return kDeclined;
  const bool is_tuple = PyTuple_CheckExact(args[0]);
  PyObject* const* const items = is_tuple ? items_of(args[0]) : args.args;
  const Py_ssize_t count = is_tuple ? Py_SIZE(args[0]) : 1, dims = Py_SIZE(args[1]);
  const Py_ssize_t added = std::count(items, items + count, Py_None);
  const Py_ssize_t ellipses = std::count(items, items + count, Py_Ellipsis);
  const Py_ssize_t unnamed = dims + added + ellipses - count;
  if (ellipses > 1 || unnamed < 0) Py_RETURN_NONE;
  if (dims + added > NPY_MAXDIMS) return kDeclined;
  PyObject *key[NPY_MAXDIMS + 1], **end = key, **size = items_of(args[1]);
  for (PyObject* const* item = items; item < items + count; ++item) {
    if (*item == Py_Ellipsis) {
      end = std::fill_n(end, unnamed, args.global(NAME("EVERYTHING")));
      size += unnamed;
      continue;
    }
    if ((*end++ = *item) == Py_None) continue;
    if (PySlice_Check(*item)) {
      PyObject* step = reinterpret_cast<PySliceObject*>(*item)->step;
      if (step != Py_None &&
          !(PyLong_CheckExact(step) && PyObject_RichCompareBool(step, zero, Py_GT) == 1)) {
        Py_RETURN_NONE;
      }
    } else if (position_in(*item, PyLong_AsSsize_t(*size)) < 0) {
      Py_RETURN_NONE;
    }
    ++size;
  }
  *end++ = Py_Ellipsis;
  return tuple_of(key, end - key).release();
}

}  // namespace rushlight::core
