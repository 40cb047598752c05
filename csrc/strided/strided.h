// Kernels for arrays of any strides. One that returns false has no loop for the type, and has done
// nothing. A nest's operands are listed in brackets.
#pragma once

#include <vector>

#include "elements.h"
#include "nest.h"

namespace rushlight::strided {

// ---- indexing.cpp. A table stands still along the axis that the int64 indices pick from.

struct Indexed {
  Index size, step;
};

enum class Join { assign, add, multiply, maximum, minimum };

// Whether all are in [least, end). [indices]
bool all_within(const Nest& nest, Kind kind, Index least, Index end);
// These two count a negative index from the end, and throw std::out_of_range at a wrong one.
// [out, indices, table]
bool gather(const Nest& nest, Indexed axis, Type type);
// Values that meet are joined in the order of their positions. [table, indices, values]
bool scatter(const Nest& nest, Indexed axis, Type type, Join join, int threads);

// ---- along_axis.cpp, for the middle axis of a contiguous array

struct Around {
  Index outer, count, inner;
};

enum class Running { sum, product, log_sum_exp };

// Totals are kept in float64, or a long sum would stop growing.
template <class Float>
void scan(const Float* input, Around shape, Running join, bool from_end, Float* out);
// Where the first largest or smallest is, among fewer than 2^31. A NaN wins.
bool extreme_positions(const void* values, Kind kind, Around shape, bool largest,
                       std::int64_t* out);

// ---- copying.cpp

// Where the innermost lines of a sorted copy are short and contiguous, makes each one element, and
// gives its type.
Type merge_short_lines(Nest& nest, Type type);
// [out, source]
bool copy(const Nest& nest, Type type);
bool convert(const Nest& nest, Kind to, Kind from);
// Each byte picks one of a table's 256 elements. [out, bytes]
bool look_up_bytes(const Nest& nest, const void* table, Type type);
// Each float32 picks one of 65536 bytes by its upper half, rounded to odd. [out, floats]
void look_up_floats(const Nest& nest, const std::uint8_t* table);
// [out, mask, where it holds, elsewhere]
bool select(const Nest& nest, Type type);

struct Piece {
  const char* data;
  Index row_bytes;
};

// Contiguous matrices of so many rows, side by side.
void concatenate(const std::vector<Piece>& pieces, Index rows, char* out);

// ---- integers.cpp

// One of NumPy's inner loops, which takes the inputs and then the result.
struct Ufunc {
  void (*loop)(char** data, const std::intptr_t* count, const std::intptr_t* steps, void* extra);
  void* extra;
  int inputs;
};

// [out, inputs...]
void apply(const Nest& nest, const Ufunc& ufunc);
// [out, x, low, high]
bool clamp(const Nest& nest, Kind kind);
// Reductions, in which the totals stand still along the reduced axes. [totals, terms]
void fold(const Nest& nest, const Ufunc& ufunc, int threads);
bool add_to_int64(const Nest& nest, Kind kind, int threads);
// Also writes each total as it grows. [int64 totals, terms, int64 running totals]
bool running_sum(const Nest& nest, Kind kind, int threads);
// Writes the least and the greatest of contiguous integers to `out`, which has their type.
bool limits(const void* values, Kind kind, Index count, void* out);
// out[i] = first + i * step, which wraps around.
bool count_up(std::int64_t first, std::int64_t step, Kind kind, Index count, void* out);
// Each position from the end before its own up to that.
void repeat_positions(const std::int64_t* ends, Index count, std::int64_t* out);
// The coordinates of rising positions in a contiguous array. `out` has a row for each axis.
void unravel(const std::int64_t* positions, Index count, const std::vector<Index>& shape,
             std::int64_t* out);

// ---- sorting.cpp, for contiguous rows of float32, float64 or int64. NaN is above every number.

// Sorts unsigned 64-bit integers: NumPy's, which uses the widest vectors that the CPU has.
using SortWords = int (*)(void* words, std::intptr_t count, void* unused);

// Equal elements keep their order.
template <class Number>
void argsort(const Number* values, Index rows, Index columns, bool descending, SortWords sort,
             std::int64_t* out);

// Where each of a row's `count` values would go in that row of the sequences.
template <class Number>
void bisect(const Number* sequences, Index rows, Index length, const Number* values, Index count,
            bool right, std::int64_t* out);

// For each element, where the largest or smallest up to it was last seen. A NaN wins.
template <class Number>
void running_extremes(const Number* values, Index rows, Index columns, bool largest,
                      std::int64_t* out);

// Bag `b` has the entries from `starts[b]` to `starts[b + 1]`. Each is a row of a table, in range.
template <class Number>
struct Bags {
  const Number *table, *weights;  // one weight scales each entry, unless this is null
  const std::int64_t *rows, *starts;
  Index count, columns;
};

// For each bag and column, the first entry with the largest element, or 0 for an empty bag.
// A NaN wins as the first of its bag, and with `nan_wins` anywhere.
template <class Number>
void largest_in_bags(const Bags<Number>& bags, bool nan_wins, std::int64_t* out);

}  // namespace rushlight::strided
