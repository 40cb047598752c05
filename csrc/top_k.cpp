#include "top_k.h"

#include <algorithm>
#include <iterator>
#include <vector>

#include "runtime/thread_pool.h"

namespace rushlight {
namespace {

// Up to this count, inserting into a sorted list beats partitioning (op sweep).
constexpr Index kFewInserted = 64, kTaskElements = 4096;

// False if a tie decides the choice or its order.
template <class Number, class Beats>
bool select_distinct(const Number* values, Index columns, Index count, Beats beats,
                     std::int64_t* out) {
  const Index kept = std::min(count + 1, columns);
  Index best[kFewInserted + 1];
  Number last{};
  for (Index i = 0; i < columns; ++i) {
    if (i >= kept && !beats(values[i], last)) continue;
    Index place = std::min(i, kept - 1);
    for (; place > 0 && beats(values[i], values[best[place - 1]]); --place)
      best[place] = best[place - 1];
    best[place] = i;
    last = values[best[std::min(i, kept - 1)]];
  }
  std::copy_n(best, count, out);
  const auto ties = [&](Index a, Index b) { return !beats(values[a], values[b]); };
  return std::adjacent_find(best, best + kept, ties) == best + kept;
}

template <class Number>
struct Entry {
  Number value;
  Index place;
};

// Reads a row as entries.
template <class Number>
struct Entries {
  using iterator_category = std::input_iterator_tag;
  using value_type = Entry<Number>;
  using difference_type = Index;
  using pointer = void;
  using reference = Entry<Number>;

  Entry<Number> operator*() const { return {values[place], place}; }
  Entries& operator++() { return ++place, *this; }
  bool operator==(const Entries& other) const { return place == other.place; }
  bool operator!=(const Entries& other) const { return place != other.place; }

  const Number* values;
  Index place;
};

// The standard library's selections, with this crossover, break ties as PyTorch does. That decides
// which experts a router picks whose weights start at zero.
template <class Number, class Beats>
void select_in_row(const Number* values, Index columns, Index count, Beats beats,
                   std::vector<Entry<Number>>& ranked, std::int64_t* out) {
  const auto by_value = [&](Entry<Number> a, Entry<Number> b) { return beats(a.value, b.value); };
  if (64 * count <= columns) {
    ranked.resize(count);
    std::partial_sort_copy(Entries<Number>{values, 0}, Entries<Number>{values, columns},
                           ranked.begin(), ranked.end(), by_value);
  } else {
    if (count <= kFewInserted && select_distinct(values, columns, count, beats, out)) return;
    ranked.resize(columns);
    for (Index i = 0; i < columns; ++i) ranked[i] = {values[i], i};
    std::nth_element(ranked.begin(), ranked.begin() + count - 1, ranked.end(), by_value);
    std::sort(ranked.begin(), ranked.begin() + count - 1, by_value);
  }
  for (Index i = 0; i < count; ++i) out[i] = ranked[i].place;
}

template <class Number, class Beats>
void select_in_rows(const Number* input, Index rows, Index columns, Index count, Beats beats,
                    std::int64_t* out) {
  const Index together = kTaskElements / columns + 1;
  const auto work = [&](Tasks& tasks) {
    std::vector<Entry<Number>> ranked;
    for (Index task; (task = tasks.take()) >= 0;) {
      for (Index row = task * together; row < std::min(rows, (task + 1) * together); ++row)
        select_in_row(input + row * columns, columns, count, beats, ranked, out + row * count);
    }
  };
  using Work = decltype(work);
  run_tasks((rows + together - 1) / together,
            [](const void* context, Tasks& tasks) { (*static_cast<Work*>(context))(tasks); },
            &work);
}

}  // namespace

template <class Number>
void top_k(const Number* input, Index rows, Index columns, Index count, bool largest,
           std::int64_t* out) {
  const auto above = [](Number a, Number b) { return !(a <= b) && b == b; };
  const auto below = [](Number a, Number b) { return !(a >= b) && a == a; };
  largest ? select_in_rows(input, rows, columns, count, above, out)
          : select_in_rows(input, rows, columns, count, below, out);
}

template void top_k(const float*, Index, Index, Index, bool, std::int64_t*);
template void top_k(const double*, Index, Index, Index, bool, std::int64_t*);
template void top_k(const std::int64_t*, Index, Index, Index, bool, std::int64_t*);

}  // namespace rushlight
