// Cutting work into tasks. A cut of a sum depends on shapes alone, never on the number of threads.
//
// The standard library is not used in kernels: the linker keeps one copy of each of its templates,
// which might be the one compiled for a wider instruction set.
#pragma once

#include <type_traits>

#include "../runtime/memory.h"
#include "../runtime/thread_pool.h"
#include "simd/narrow.h"

namespace rushlight::RUSHLIGHT_ISA {

// Large jobs are cut into at least this many tasks, for machines with many cores.
constexpr Index kManyTasks = 32;
// The least work that repays handing a task to another thread (small_cnn and the layer sweep).
constexpr Index kTaskElements = 16 * 1024, kTaskMultiplyAdds = 256 * 1024;

constexpr Index min(Index a, Index b) { return a < b ? a : b; }
constexpr Index max(Index a, Index b) { return a > b ? a : b; }
constexpr Index clamp(Index value, Index low, Index high) { return max(low, min(value, high)); }
constexpr Index divide_up(Index a, Index b) { return (a + b - 1) / b; }
constexpr Index round_up(Index a, Index multiple) { return divide_up(a, multiple) * multiple; }

// How many tasks a job of so many multiply-adds is worth.
constexpr Index tasks_worth(double multiply_adds) {
  return max(1, multiply_adds < kManyTasks * kTaskMultiplyAdds
                    ? static_cast<Index>(multiply_adds) / kTaskMultiplyAdds
                    : kManyTasks);
}

struct Range {
  Index first, count;
  Index end() const { return first + count; }
  Range after(Index taken) const { return {first + taken, count - taken}; }
};

// `total` items in nearly equal blocks of about `most` or fewer, each a multiple of `grain`.
struct Blocks {
  Blocks() = default;
  Blocks(Index items, Index most, Index grain = 1) : total(items) {
    const Index wanted = max(1, divide_up(total, max(most, 1)));
    size = round_up(max(1, divide_up(total, wanted)), grain);
    count = max(1, divide_up(total, size));
  }
  Range operator[](Index block) const { return {block * size, min(size, total - block * size)}; }

  Index total, size, count;
};

// Calls body(tasks) on each thread, for work that keeps something from one task to the next.
template <class Body>
void on_each_thread(Index count, const Body& body) {
  run_tasks(
      count, [](const void* context, Tasks& tasks) { (*static_cast<const Body*>(context))(tasks); },
      &body);
}

template <class Body>
void parallel_for(Index count, const Body& body) {
  on_each_thread(count, [&](Tasks& tasks) {
    for (Index index; (index = tasks.take()) >= 0;) body(index);
  });
}

// Whether body(index) is true for every index. All of them run.
template <class Body>
bool all_of_tasks(Index count, const Body& body) {
  bool all = true;
  parallel_for(count, [&](Index index) {
    if (!body(index)) __atomic_store_n(&all, false, __ATOMIC_RELAXED);
  });
  return all;
}

// Calls body(range) over `count` items that each touch so many `elements`.
template <class Body>
void parallel_ranges(Index count, Index elements, const Body& body, Index grain = 1) {
  const Index least = divide_up(kTaskElements, max(elements, 1));
  const Blocks blocks(count, max(least, divide_up(count, 2 * kManyTasks)), grain);
  parallel_for(blocks.count, [&](Index block) { body(blocks[block]); });
}

// Calls body(first, count) for each vector of a run. `count` is a constant in all but the last.
template <class Body>
ALWAYS_INLINE void for_each_vector(Index length, const Body& body) {
  Index first = 0;
  for (; first + kLanes <= length; first += kLanes) body(first, kLanes);
  if (first < length) body(first, (length - first) % kLanes);
}

// Norms and other kernels that sweep large arrays ask for what lies this far ahead (mobile).
// That slows arrays in the cache, by little if a vector is a whole cache line, and by up to a
// quarter if it is not. Plain element-wise loops lose more there than they gain from memory.
constexpr Index kSweepAhead = 4096 / sizeof(Real);
constexpr bool kSweepsPrefetch = kVectorBytes == 64;

template <class Element>
ALWAYS_INLINE void prefetch_ahead(const Element* at, Index ahead = kSweepAhead) {
  if constexpr (kSweepsPrefetch) __builtin_prefetch(at + ahead);
}

template <class Element>
ALWAYS_INLINE Vector load_swept(const Element* source, Index lanes, Index ahead = kSweepAhead) {
  prefetch_ahead(source, ahead);
  return load(source, lanes);
}

template <class Element>
ALWAYS_INLINE void store_swept(Element* target, Vector value, Index lanes) {
  prefetch_ahead(target);
  store(target, value, lanes);
}

// Uninitialised memory that lasts until the end of its scope.
template <class Element>
class Scratch {
 public:
  explicit Scratch(Index count)
      : data_(static_cast<Element*>(push_scratch(count * sizeof(Element)))) {}
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() { pop_scratch(); }
  operator Element*() const { return data_; }

 private:
  Element* data_;
};

// For a parameter whose type is given, and not deduced, so that a `Scratch` may stand for it.
template <class Element>
using Given = typename std::enable_if<true, Element>::type;

// Sums `parts` consecutive arrays of `length` in a fixed order.
template <class Stored = Real>
void join_partial_sums(const Real* partials, Index parts, Index length, Given<Stored>* out) {
  const auto join = [=](Range range) {
    for_each_vector(range.count, [&](Index i, Index count) INLINE_LAMBDA {
      const Real* column = partials + range.first + i;
      Vector total = load(column, count);
      for (Index part = 1; part < parts; ++part) total += load(column + part * length, count);
      store(out + range.first + i, total, count);
    });
  };
  parallel_ranges(length, parts, join, kLanes);
}

}  // namespace rushlight::RUSHLIGHT_ISA
