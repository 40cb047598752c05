// Running totals of floats, and the positions of extremes.
#include <cmath>
#include <type_traits>

#include "strided.h"

namespace rushlight::strided {
namespace {

constexpr Index kStripColumns = 256;

// Calls body(outer index, first column, width) for strips of the inner axis, on all threads.
template <class Body>
void for_each_strip(Around shape, Index cost, const Body& body) {
  const Index strips = divide_up(shape.inner, kStripColumns);
  const Index work = cost * shape.outer * shape.count * shape.inner;
  in_parts(shape.outer * strips, tasks_worth(work), [=](Index first, Index end) {
    for (Index outer = first / strips, strip = first % strips; first < end; ++first) {
      const Index column = strip * kStripColumns;
      body(outer, column, std::min(kStripColumns, shape.inner - column));
      if (++strip == strips) strip = 0, ++outer;
    }
  });
}

// So few totals stay in registers. Two are the parts of a complex number.
template <int Inner, class Float, class Join>
void scan_rows(const Float* input, Around shape, bool from_end, Index cost, Join join,
               double identity, Float* out) {
  const Index count = shape.count, step = from_end ? -Inner : Inner;
  in_parts(shape.outer, tasks_worth(cost * shape.outer * count), [=](Index row, Index end) {
    for (; row < end; ++row) {
      Index at = (row * count + (from_end ? count - 1 : 0)) * Inner;
      double totals[Inner];
      std::fill_n(totals, Inner, identity);
      for (Index i = 0; i < count; ++i, at += step) {
        for (int c = 0; c < Inner; ++c)
          out[at + c] = static_cast<Float>(totals[c] = join(totals[c], input[at + c]));
      }
    }
  });
}

template <class Float, class Join>
void scan_with(const Float* input, Around shape, bool from_end, Index cost, Join join,
               double identity, Float* out) {
  const Index count = shape.count, inner = shape.inner, step = from_end ? -inner : inner;
  if (inner == 1) return scan_rows<1>(input, shape, from_end, cost, join, identity, out);
  if (inner == 2) return scan_rows<2>(input, shape, from_end, cost, join, identity, out);
  for_each_strip(shape, cost, [=](Index outer, Index column, Index width) {
    const Index start = (outer * count + (from_end ? count - 1 : 0)) * inner + column;
    double totals[kStripColumns];
    std::fill_n(totals, width, identity);
    for (Index i = 0, at = start; i < count; ++i, at += step) {
      for (Index c = 0; c < width; ++c)
        out[at + c] = static_cast<Float>(totals[c] = join(totals[c], input[at + c]));
    }
  });
}

double add_exponentials(double a, double b) {
  if (a == b) return a + std::log(2.0);
  return std::max(a, b) + std::log1p(std::exp(-std::abs(a - b)));
}

// The smallest is the largest in the reverse order.
template <class Number>
Number reversed_if(bool reverses, Number value) {
  if constexpr (std::is_floating_point_v<Number>) {
    return value * (reverses ? -1 : 1);
  } else {
    return static_cast<Number>(value ^ -Number{reverses});
  }
}

// Of so many candidates, each `step` apart, for columns that are `column_step` apart.
template <class Number>
[[gnu::always_inline]] inline void pick_in_strip(const Number* top, Index count, Index step,
                                                 Index width, Index column_step, bool largest,
                                                 std::int64_t* out) {
  Number best[kStripColumns];
  std::int32_t ranks[kStripColumns];
  for (Index c = 0; c < width; ++c)
    best[c] = reversed_if(!largest, top[c * column_step]), ranks[c] = 0;
  for (std::int32_t k = 1; k < count; ++k) {
    for (Index c = 0; c < width; ++c) {
      const Number value = reversed_if(!largest, top[k * step + c * column_step]), old = best[c];
      const bool wins = !(value <= old) & (old == old);
      ranks[c] = (k & -std::int32_t{wins}) | (ranks[c] & ~-std::int32_t{wins});
      best[c] = wins ? value : old;
    }
  }
  std::copy_n(ranks, width, out);
}

}  // namespace

template <class Float>
void scan(const Float* input, Around shape, Running join, bool from_end, Float* out) {
  const auto with = [=](Index cost, double identity, auto function) {
    scan_with(input, shape, from_end, cost, function, identity, out);
  };
  if (join == Running::sum) return with(2, 0, [](double a, double b) { return a + b; });
  if (join == Running::product) return with(2, 1, [](double a, double b) { return a * b; });
  with(32, -INFINITY, add_exponentials);
}

template void scan(const float*, Around, Running, bool, float*);
template void scan(const double*, Around, Running, bool, double*);

bool extreme_positions(const void* values, Kind kind, Around shape, bool largest,
                       std::int64_t* out) {
  return with_number(kind, [=](auto number) {
    const auto* numbers = static_cast<const decltype(number)*>(values);
    const Index count = shape.count, inner = shape.inner;
    if (inner > 1) {
      return for_each_strip(shape, 2, [=](Index outer, Index column, Index width) {
        pick_in_strip(numbers + outer * count * inner + column, count, inner, width, 1, largest,
                      out + outer * inner + column);
      });
    }
    // Rows are taken side by side, so that no comparison waits for the one before.
    for_each_strip({1, count, shape.outer}, 2, [=](Index, Index row, Index rows) {
      pick_in_strip(numbers + row * count, count, 1, rows, count, largest, out + row);
    });
  });
}

}  // namespace rushlight::strided
