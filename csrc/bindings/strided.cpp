// Bindings of the kernels for arrays of any type and strides.
//
// Each returns false, having done nothing, for arrays that its kernel does not take: those of
// another type, misaligned or empty ones, and a result that overlaps itself or an input.
#include "../strided/strided.h"

#include "array.h"
// It needs the definitions above.
#include <numpy/ufuncobject.h>

namespace rushlight {
namespace {

using nanobind::handle;
using strided::Kind;
using strided::Nest;
using Any = PyArrayObject*;

// Up to this many elements, a kernel is done before another thread could use the GIL.
constexpr Index kFewElements = 4096;

// Null unless it is an array of plain data, with elements.
Any readable_at_any_address(handle object) {
  const auto array = reinterpret_cast<Any>(object.ptr());
  const bool is_plain =
      PyArray_Check(object.ptr()) && is_walkable(array) && !PyDataType_REFCHK(PyArray_DESCR(array));
  return is_plain && PyArray_NBYTES(array) > 0 ? array : nullptr;
}

Any readable(handle object) {
  const Any array = readable_at_any_address(object);
  return array && PyArray_ISALIGNED(array) ? array : nullptr;
}

Any writable(handle object, Any (*read)(handle) = readable) {
  const Any array = read(object);
  if (!array || !PyArray_ISWRITEABLE(array)) return nullptr;
  for (int a = 0; a < PyArray_NDIM(array); ++a) {
    if (PyArray_STRIDE(array, a) == 0 && PyArray_DIM(array, a) > 1) return nullptr;
  }
  return array;
}

strided::Type type_of(Any array) {
  constexpr std::pair<int, Kind> kKinds[] = {
      {NPY_FLOAT32, Kind::float32}, {NPY_FLOAT64, Kind::float64}, {NPY_BOOL, Kind::boolean},
      {NPY_INT64, Kind::int64},     {NPY_INT32, Kind::int32},     {NPY_UINT8, Kind::uint8},
      {NPY_INT8, Kind::int8},       {NPY_INT16, Kind::int16},
  };
  for (const auto& [number, kind] : kKinds) {
    if (has_type(array, number)) return {kind, PyArray_ITEMSIZE(array)};
  }
  return {Kind::other, PyArray_ITEMSIZE(array)};
}

bool same_type(Any a, Any b) { return has_type(a, PyArray_TYPE(b)); }

// An element-wise result may be one of its inputs.
bool suits_input(Any input, Any out) { return input && (input == out || !may_overlap(input, out)); }

// The loop over the elements of `shaped`, with its axes as they are. The operands broadcast.
Nest nest_over(Any shaped, std::initializer_list<Any> operands) {
  Nest nest;
  nest.dims = PyArray_NDIM(shaped);
  for (int a = 0; a < nest.dims; ++a) nest.axes[a] = {PyArray_DIM(shaped, a), {}};
  int o = 0;
  for (const Any operand : operands) {
    if (operand) nest.data[o] = PyArray_BYTES(operand);
    for (int own = 0; operand && own < PyArray_NDIM(operand); ++own) {
      if (PyArray_DIM(operand, own) == 1) continue;
      const int a = own + nest.dims - PyArray_NDIM(operand);
      require(a >= 0 && PyArray_DIM(operand, own) == nest.axes[a].size,
              "an operand does not broadcast to the others");
      nest.axes[a].step[o] = PyArray_STRIDE(operand, own);
    }
    ++o;
  }
  return nest;
}

template <class Kernel>
bool run(Nest& nest, const Kernel& kernel) {
  nest.simplify();
  std::optional<Unlocked> unlocked;
  if (nest.elements() > kFewElements) unlocked.emplace();
  return kernel();
}

template <class Kernel>
bool run_in_order_of(int operand, Nest nest, const Kernel& kernel) {
  nest.sort_by(operand);
  return run(nest, [&] { return kernel(nest); });
}

// ---- indexing

// Makes a table an operand of the nest. It may be larger, and stands still along `axis`.
strided::Indexed add_table(Nest& nest, int operand, Any table, int axis) {
  require(PyArray_NDIM(table) == nest.dims && 0 <= axis && axis < nest.dims,
          "a table has the wrong axes");
  nest.data[operand] = PyArray_BYTES(table);
  for (int a = 0; a < nest.dims; ++a) {
    require(a == axis || nest.axes[a].size <= PyArray_DIM(table, a), "a table is too small");
    nest.axes[a].step[operand] = a == axis ? 0 : PyArray_STRIDE(table, a);
  }
  return {PyArray_DIM(table, axis), PyArray_STRIDE(table, axis)};
}

bool all_within(handle given, Index least, Index end) {
  const Any indices = readable(given);
  const Kind kind = indices ? type_of(indices).kind : Kind::other;
  if (kind != Kind::int64 && kind != Kind::int32) return false;
  Nest nest = nest_over(indices, {indices});
  for (int a = 0; a < nest.dims; ++a) {
    if (nest.axes[a].step[0] == 0) nest.axes[a].size = 1;
  }
  return run_in_order_of(
      0, nest, [=](const Nest& loop) { return strided::all_within(loop, kind, least, end); });
}

bool gather(handle given_table, handle given_indices, int axis, handle given_out) {
  const Any table = readable_at_any_address(given_table), indices = readable(given_indices),
            out = writable(given_out);
  if (!table || !indices || !out || !has_type(indices, NPY_INT64) || !same_type(table, out) ||
      may_overlap(out, table) || may_overlap(out, indices))
    return false;
  Nest nest = nest_over(out, {out, indices});
  const strided::Indexed along = add_table(nest, 2, table, axis);
  const strided::Type type = type_of(table);
  return run_in_order_of(0, nest,
                         [=](const Nest& loop) { return strided::gather(loop, along, type); });
}

bool scatter(handle given_table, handle given_indices, int axis, handle given_values, int join,
             int threads) {
  require(0 <= join && join <= int(strided::Join::minimum) && threads > 0, "no such scatter");
  const Any table = writable(given_table, readable_at_any_address),
            indices = readable(given_indices), values = readable(given_values);
  if (!table || !indices || !values || !has_type(indices, NPY_INT64) || !same_type(table, values) ||
      may_overlap(table, values) || may_overlap(table, indices))
    return false;
  Nest nest = nest_over(values, {nullptr, indices, values});
  const strided::Indexed along = add_table(nest, 0, table, axis);
  // The loop follows the table's memory, for which a spare operand keeps the step along `axis`.
  for (int a = 0; a < nest.dims; ++a) nest.axes[a].step[3] = PyArray_STRIDE(table, a);
  nest.sort_by(3);
  for (int a = 0; a < nest.dims; ++a) nest.axes[a].step[3] = 0;
  const strided::Type type = type_of(table);
  return run(nest,
             [&] { return strided::scatter(nest, along, type, strided::Join(join), threads); });
}

// ---- copying

bool copy(handle target, handle given) {
  const Any out = writable(target), source = readable(given);
  if (!out || !source || may_overlap(out, source)) return false;
  const strided::Type to = type_of(out), from = type_of(source);
  const bool converts = !same_type(out, source);
  Nest nest = nest_over(out, {out, source});
  nest.sort_by(0);
  if (converts) return run(nest, [&] { return strided::convert(nest, to.kind, from.kind); });
  const strided::Type moved = strided::merge_short_lines(nest, to);
  return run(nest, [&] { return strided::copy(nest, moved); });
}

bool look_up(handle given_table, handle given, handle target) {
  const Any table = readable(given_table), keys = readable(given), out = writable(target);
  if (!table || !keys || !out || may_overlap(out, keys) || may_overlap(out, table)) return false;
  const bool by_bytes = PyArray_ITEMSIZE(keys) == 1;
  require(by_bytes || (has_type(keys, NPY_FLOAT32) && PyArray_ITEMSIZE(out) == 1),
          "neither the keys nor the results are bytes");
  require(PyArray_IS_C_CONTIGUOUS(table) && same_type(table, out) &&
              PyArray_SIZE(table) == (by_bytes ? 256 : 65536),
          "the table does not have a result for each key");
  const auto entries = static_cast<const std::uint8_t*>(PyArray_DATA(table));
  const strided::Type type = type_of(out);
  return run_in_order_of(0, nest_over(out, {out, keys}), [=](const Nest& loop) {
    if (by_bytes) return strided::look_up_bytes(loop, entries, type);
    strided::look_up_floats(loop, entries);
    return true;
  });
}

bool choose(handle given_mask, handle given_first, handle given_second, handle given_out) {
  const Any out = writable(given_out), mask = readable(given_mask), first = readable(given_first),
            second = readable(given_second);
  if (!out || !suits_input(mask, out) || !suits_input(first, out) || !suits_input(second, out) ||
      PyArray_ITEMSIZE(mask) != 1 || !same_type(first, out) || !same_type(second, out))
    return false;
  const strided::Type type = type_of(out);
  return run_in_order_of(0, nest_over(out, {out, mask, first, second}),
                         [=](const Nest& loop) { return strided::select(loop, type); });
}

// Contiguous arrays, each seen as a matrix of so many rows. A tuple, which no thread can change.
bool concatenate(nanobind::tuple arrays, Index rows, handle given_out) {
  const Any out = writable(given_out);
  if (!out || !PyArray_IS_C_CONTIGUOUS(out)) return false;
  std::vector<strided::Piece> pieces;
  Index bytes = 0;
  for (const handle each : arrays) {
    const Any array = readable(each);
    if (!array || !PyArray_IS_C_CONTIGUOUS(array) || !same_type(array, out) ||
        may_overlap(array, out))
      return false;
    require(rows > 0 && PyArray_SIZE(array) % rows == 0, "an array does not have those rows");
    pieces.push_back({PyArray_BYTES(array), PyArray_NBYTES(array) / rows});
    bytes += PyArray_NBYTES(array);
  }
  require(bytes == PyArray_NBYTES(out), "the arrays do not fill the result");
  Unlocked unlocked;
  strided::concatenate(pieces, rows, PyArray_BYTES(out));
  return true;
}

// ---- integers

// The loop of a NumPy function for inputs of one type, which must need neither Python nor the GIL.
std::optional<strided::Ufunc> loop_of(handle function, int inputs, Any input, Any out) {
  require(PyObject_TypeCheck(function.ptr(), &PyUFunc_Type), "the function is not a ufunc");
  const auto* ufunc = reinterpret_cast<PyUFuncObject*>(function.ptr());
  require(ufunc->nin == inputs && ufunc->nout == 1 && !ufunc->core_enabled,
          "the function takes other operands");
  const bool is_number = type_of(input).kind != Kind::other || PyArray_ISCOMPLEX(input);
  for (int i = 0; i < ufunc->ntypes && is_number; ++i) {
    const char* types = ufunc->types + i * ufunc->nargs;
    if (has_type(input, types[0]) && has_type(input, types[inputs - 1]) &&
        has_type(out, types[inputs]) && ufunc->functions[i])
      return strided::Ufunc{ufunc->functions[i], ufunc->data ? ufunc->data[i] : nullptr, inputs};
  }
  return std::nullopt;
}

bool apply(handle function, nanobind::tuple operands, handle given_out) {
  const int inputs = static_cast<int>(operands.size());
  require(inputs == 1 || inputs == 2, "a function takes one or two operands");
  const Any out = writable(given_out), first = readable(operands[0]),
            last = readable(operands[inputs - 1]);
  if (!out || !suits_input(first, out) || !suits_input(last, out) || !same_type(first, last))
    return false;
  const auto ufunc = loop_of(function, inputs, first, out);
  return ufunc && run_in_order_of(0, nest_over(out, {out, first, last}), [&](const Nest& loop) {
           return strided::apply(loop, *ufunc), true;
         });
}

bool clamp(handle given_x, handle given_low, handle given_high, handle given_out) {
  const Any out = writable(given_out), x = readable(given_x), low = readable(given_low),
            high = readable(given_high);
  if (!out || !suits_input(x, out) || !suits_input(low, out) || !suits_input(high, out) ||
      !same_type(x, out) || !same_type(low, out) || !same_type(high, out))
    return false;
  const Kind kind = type_of(out).kind;
  return run_in_order_of(0, nest_over(out, {out, x, low, high}),
                         [=](const Nest& loop) { return strided::clamp(loop, kind); });
}

// Joins each term into the total that broadcasts to it. With no function, adds it to an int64.
bool fold(handle function, handle given_terms, handle given_totals, int threads) {
  require(threads > 0, "the thread count must be positive");
  const Any totals = writable(given_totals), terms = readable(given_terms);
  if (!totals || !terms || may_overlap(totals, terms)) return false;
  const Nest nest = nest_over(terms, {totals, terms});
  if (function.is_none()) {
    const Kind kind = type_of(terms).kind;
    return has_type(totals, NPY_INT64) && run_in_order_of(1, nest, [=](const Nest& loop) {
             return strided::add_to_int64(loop, kind, threads);
           });
  }
  const auto ufunc = loop_of(function, 2, terms, totals);
  return ufunc && same_type(terms, totals) && run_in_order_of(1, nest, [&](const Nest& loop) {
           return strided::fold(loop, *ufunc, threads), true;
         });
}

bool limits(handle given, handle given_out) {
  const Any values = readable(given), out = writable(given_out);
  if (!values || !out || !same_type(values, out)) return false;
  require(PyArray_IS_C_CONTIGUOUS(values) && PyArray_IS_C_CONTIGUOUS(out) && PyArray_SIZE(out) == 2,
          "the limits of a contiguous array are two adjacent numbers");
  const Kind kind = type_of(values).kind;
  const Index count = PyArray_SIZE(values);
  void *const source = PyArray_DATA(values), *const target = PyArray_DATA(out);
  Unlocked unlocked;
  return strided::limits(source, kind, count, target);
}

bool count_up(std::int64_t first, std::int64_t step, handle given_out) {
  const Any out = writable(given_out);
  if (!out || !PyArray_IS_C_CONTIGUOUS(out)) return false;
  const Kind kind = type_of(out).kind;
  const Index count = PyArray_SIZE(out);
  void* const target = PyArray_DATA(out);
  Unlocked unlocked;
  return strided::count_up(first, step, kind, count, target);
}

// The totals have size 1 along the axis, and hold what the sums start from.
bool running_sum(handle given_terms, handle given_totals, handle given_out, int threads) {
  require(threads > 0, "the thread count must be positive");
  const Any terms = readable(given_terms), totals = writable(given_totals),
            out = writable(given_out);
  if (!terms || !totals || !out || !has_type(totals, NPY_INT64) || !has_type(out, NPY_INT64) ||
      may_overlap(totals, terms) || may_overlap(out, terms) || may_overlap(out, totals))
    return false;
  const Kind kind = type_of(terms).kind;
  return run_in_order_of(2, nest_over(out, {totals, terms, out}), [=](const Nest& loop) {
    return strided::running_sum(loop, kind, threads);
  });
}

void repeat_positions(Indices given, WrittenIndices out) {
  const Index count = given.count(), total = out.count();
  const std::int64_t* ends = given.contiguous({count});
  require(
      count > 0 && ends[0] >= 0 && ends[count - 1] == total && std::is_sorted(ends, ends + count),
      "the ends must rise to the length of the result");
  std::int64_t* positions = out.contiguous({total});
  Unlocked unlocked;
  strided::repeat_positions(ends, count, positions);
}

void unravel(Indices positions, nanobind::tuple sizes, WrittenIndices out) {
  std::vector<Index> shape;
  for (const handle size : sizes) shape.push_back(nanobind::cast<Index>(size));
  require(!shape.empty() && *std::min_element(shape.begin(), shape.end()) > 0,
          "the shape is empty");
  const Index count = positions.count();
  const std::int64_t* flat = positions.contiguous({count});
  std::int64_t* coordinates = out.contiguous({static_cast<Index>(shape.size()), count});
  Unlocked unlocked;
  strided::unravel(flat, count, shape, coordinates);
}

// ---- sorting

bool extreme_positions(handle given, bool largest, WrittenIndices out) {
  const Any values = readable(given);
  if (!values || may_overlap(values, out.array)) return false;
  require(PyArray_NDIM(values) == 3 && PyArray_IS_C_CONTIGUOUS(values) &&
              PyArray_DIM(values, 1) <= INT32_MAX,
          "the values are not a contiguous array of three axes, with a short one in the middle");
  const strided::Around shape{PyArray_DIM(values, 0), PyArray_DIM(values, 1),
                              PyArray_DIM(values, 2)};
  const Kind kind = type_of(values).kind;
  const void* source = PyArray_DATA(values);
  std::int64_t* positions = out.contiguous({shape.outer, shape.inner});
  Unlocked unlocked;
  return strided::extreme_positions(source, kind, shape, largest, positions);
}

template <class Number>
void largest_in_bags(InputOf<Number> table, Indices rows, Indices starts,
                     std::optional<InputOf<Number>> weights, bool nan_wins, WrittenIndices out) {
  require_filled(table, 2);
  require_filled(out, 2);
  const Index count = out.size(0), entries = rows.count();
  const strided::Bags<Number> bags{table.contiguous(),
                                   contiguous_or_null(weights, {entries}),
                                   rows.contiguous({entries}),
                                   starts.contiguous({count + 1}),
                                   count,
                                   table.size(1)};
  require(0 <= bags.starts[0] && std::is_sorted(bags.starts, bags.starts + count + 1) &&
              bags.starts[count] <= entries && entries <= INT32_MAX &&
              all_within(reinterpret_cast<PyObject*>(rows.array), 0, table.size(0)),
          "a bag or a row is out of range");
  std::int64_t* winners = out.contiguous({count, bags.columns});
  Unlocked unlocked;
  strided::largest_in_bags(bags, nan_wins, winners);
}

template <class Numbers>
void bind_sorting(nanobind::module_& module) {
  module.def("argsort", [](Numbers values, bool descending, WrittenIndices out) {
    static const auto sort =
        PyDataType_GetArrFuncs(PyArray_DescrFromType(NPY_UINT64))->sort[NPY_QUICKSORT];
    require(sort != nullptr, "NumPy has no sort for 64-bit words");
    require_filled(values, 2);
    const Index rows = values.size(0), columns = values.size(1);
    const auto* numbers = values.contiguous();
    std::int64_t* indices = out.contiguous({rows, columns});
    Unlocked unlocked;
    strided::argsort(numbers, rows, columns, descending, sort, indices);
  });

  module.def("running_extremes", [](Numbers values, bool largest, WrittenIndices out) {
    require_filled(values, 2);
    const Index rows = values.size(0), columns = values.size(1);
    const auto* numbers = values.contiguous();
    std::int64_t* places = out.contiguous({rows, columns});
    Unlocked unlocked;
    strided::running_extremes(numbers, rows, columns, largest, places);
  });

  module.def("bisect", [](Numbers sequences, Numbers values, bool right, WrittenIndices out) {
    require_filled(sequences, 2);
    require_filled(values, 2);
    const Index rows = sequences.size(0), length = sequences.size(1), count = values.size(1);
    const auto *sorted = sequences.contiguous(), *wanted = values.contiguous({rows, count});
    std::int64_t* positions = out.contiguous({rows, count});
    Unlocked unlocked;
    strided::bisect(sorted, rows, length, wanted, count, right, positions);
  });
}

}  // namespace

void bind_strided(nanobind::module_& module) {
  // Each translation unit has its own pointers to NumPy's functions.
  if (PyArray_ImportNumPyAPI() < 0 || PyUFunc_ImportUFuncAPI() < 0) throw nanobind::python_error();
  using nanobind::arg;
  module.def("all_within", all_within);
  module.def("strided_gather", gather);
  module.def("strided_scatter", scatter);
  module.def("strided_copy", copy);
  module.def("look_up", look_up);
  module.def("strided_select", choose);
  module.def("concatenate", concatenate);
  module.def("apply_ufunc", apply);
  module.def("clamp_integers", clamp);
  module.def("running_sum", running_sum);
  module.def("repeat_positions", repeat_positions);
  module.def("unravel", unravel);
  module.def("limits", limits);
  module.def("count_up", count_up);
  module.def("extreme_positions", extreme_positions);
  module.def("fold", fold, arg().none(), arg(), arg(), arg());
  const auto for_bags = [&](auto function) {
    module.def("largest_in_bags", function, arg(), arg(), arg(), arg().none(), arg(), arg());
  };
  for_bags(largest_in_bags<float>);
  for_bags(largest_in_bags<double>);
  bind_sorting<Input>(module);
  bind_sorting<InputOf<double>>(module);
  bind_sorting<Indices>(module);
}

}  // namespace rushlight
