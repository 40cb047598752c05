// Turning broadcast arrays of any types into one loop nest, and the binding of copies.
#pragma once

#include <algorithm>
#include <cstdlib>

#include "typed.h"

namespace rushlight {

// Up to this many elements, a kernel is done before another thread could use the GIL.
constexpr Index kFewElements = 4096;

// An array at any address, of a type that the loops know, or if `array` is null, a number.
struct Operand {
  // Null for anything else.
  static Operand of(nanobind::handle object) {
    constexpr std::pair<int, Type> kTypes[] = {
        {NPY_FLOAT32, Type::float32}, {kBFloat16, Type::bfloat16}, {NPY_FLOAT16, Type::float16},
        {NPY_FLOAT64, Type::float64}, {NPY_BOOL, Type::boolean},   {NPY_UINT8, Type::uint8},
        {NPY_INT64, Type::int64},
    };
    auto* array = reinterpret_cast<PyArrayObject*>(object.ptr());
    if (!PyArray_Check(object.ptr()) || !is_walkable(array)) return {};
    for (const auto& [number, type] : kTypes) {
      if (has_type(array, number)) return {array, type};
    }
    return {};
  }

  int dims() const { return PyArray_NDIM(array); }
  Index size(int axis) const { return PyArray_DIM(array, axis); }
  Index step(int axis) const {
    return size(axis) == 1 ? 0
                           : PyArray_STRIDE(array, axis) >> __builtin_ctz(PyArray_ITEMSIZE(array));
  }
  Index count() const { return PyArray_SIZE(array); }
  bool is_floating() const { return type >= Type::bfloat16; }
  bool is_narrow() const { return type == Type::bfloat16 || type == Type::float16; }

  PyArrayObject* array = nullptr;
  Type type = Type::float32;
  union {
    double in_float64;
    float in_float32;
  } number = {};
};

inline Index broadcast_step(const Operand& input, const Operand& out, int out_axis) {
  if (input.array == nullptr) return 0;
  const int axis = out_axis - (out.dims() - input.dims());
  if (axis < 0) return 0;
  require(input.size(axis) == 1 || input.size(axis) == out.size(out_axis),
          "an input does not broadcast to the result");
  return input.step(axis);
}

// Orders the axes as the result lies in memory, and merges those that every operand runs through.
inline Loop loop_of(const Operand& out, Operand* inputs, int count) {
  Loop loop;
  loop.operands = count + 1;
  loop.data[0] = PyArray_DATA(out.array);
  loop.type[0] = out.type;
  for (int o = 1; o < loop.operands; ++o) {
    Operand& input = inputs[o - 1];
    for (int a = 0; input.array && a < input.dims() - out.dims(); ++a)
      require(input.size(a) == 1, "an input has more axes than the result");
    loop.data[o] = input.array ? PyArray_DATA(input.array) : &input.number;
    loop.type[o] = input.type;
  }
  int order[kMaxDims];
  for (int a = 0; a < out.dims(); ++a) order[a] = a;
  std::sort(order, order + out.dims(),
            [&](int a, int b) { return std::abs(out.step(a)) < std::abs(out.step(b)); });

  loop.dims = 0;
  for (int i = 0; i < out.dims(); ++i) {
    Index* steps = loop.step[loop.dims];
    steps[0] = out.step(order[i]);
    for (int o = 1; o < loop.operands; ++o) steps[o] = broadcast_step(inputs[o - 1], out, order[i]);
    if (out.size(order[i]) == 1) continue;
    const int last = loop.dims - 1;
    bool merges = last >= 0;
    for (int o = 0; merges && o < loop.operands; ++o) {
      merges = steps[o] == loop.step[last][o] * loop.size[last];
    }
    if (merges) {
      loop.size[last] *= out.size(order[i]);
    } else {
      loop.size[loop.dims++] = out.size(order[i]);
    }
  }
  if (loop.dims == 0) {
    loop.size[loop.dims++] = 1;
    std::fill_n(loop.step[0], loop.operands, 1);
  }
  return loop;
}

// `working` is the type of the arithmetic: float32 or float64.
inline void run_map(Function function, Type working, const Operand& out, Operand* inputs, int count,
                    const double* parameters) {
  const Loop loop = loop_of(out, inputs, count);
  const auto map = working == Type::float64 ? kernels().in_float64->map : kernels().in_float32->map;
  const Index elements = out.count();
  std::optional<Unlocked> unlocked;
  if (elements > kFewElements) unlocked.emplace();
  if (elements > 0) map(function, loop, parameters);
}

// Broadcasts and converts. Returns false, having done nothing, for arrays that no kernel takes.
inline bool copy(nanobind::handle target, nanobind::handle source) {
  Operand to = Operand::of(target), from = Operand::of(source);
  if (!to.array || !from.array || !PyArray_ISWRITEABLE(to.array) || to.count() == 0 ||
      may_overlap(to.array, from.array))
    return false;
  if (!to.is_floating() && !from.is_floating()) {
    const Loop loop = loop_of(to, &from, 1);
    if (loop.dims > 1 || loop.step[0][0] != 1 || loop.step[0][1] != 1) return false;
    Unlocked unlocked;
    kernels().in_float32->convert(loop.data[1], from.type, loop.data[0], to.type, loop.size[0]);
    return true;
  }
  // As in PyTorch, whatever becomes a 16-bit float is first rounded to float32.
  const bool in_float64 = (to.type == Type::float64 || from.type == Type::float64) &&
                          !to.is_narrow() && !from.is_narrow();
  if (to.is_narrow() && to.type == from.type) to.type = from.type = Type::bits16;
  const double no_parameters[kMaxParameters] = {};
  run_map(Function::copy, in_float64 ? Type::float64 : Type::float32, to, &from, 1, no_parameters);
  return true;
}

inline nanobind::object checked(PyObject* result) {
  if (result == nullptr) throw nanobind::python_error();
  return nanobind::steal(result);
}

inline PyArray_Descr* new_reference(PyArray_Descr* dtype) {
  Py_INCREF(dtype);
  return dtype;
}

inline nanobind::object empty_like(PyArrayObject* model, PyArray_Descr* dtype) {
  return checked(PyArray_NewLikeArray(model, NPY_KEEPORDER, new_reference(dtype), 0));
}

// A copy of a contiguous array in another type, allocated here too. None if no kernel makes it.
inline nanobind::object converted(nanobind::handle source, nanobind::handle dtype) {
  require(PyArray_DescrCheck(dtype.ptr()), "a conversion takes a dtype");
  const Operand from = Operand::of(source);
  if (!from.array || !PyArray_IS_C_CONTIGUOUS(from.array)) return nanobind::none();
  const nanobind::object result =
      empty_like(from.array, reinterpret_cast<PyArray_Descr*>(dtype.ptr()));
  return copy(result, source) ? result : nanobind::none();
}

}  // namespace rushlight
