// Arithmetic on integers and bools. NumPy's loops already use vectors, and lack only the threads.
#include <type_traits>

#include "../dispatch.h"
#include "strided.h"

namespace rushlight::strided {
namespace {

// `order` lists which of the block's operands the loop takes.
void call_on_lines(const Block& block, const Ufunc& ufunc, std::initializer_list<int> order) {
  char* data[kMostOperands];
  std::intptr_t steps[kMostOperands];
  const std::intptr_t length = block.along.size;
  for (Index line = 0; line < block.across.size; ++line) {
    int place = 0;
    for (const int o : order) {
      data[place] = block.data[o] + line * block.across.step[o];
      steps[place++] = block.along.step[o];
    }
    ufunc.loop(data, &length, steps, ufunc.extra);
  }
}

template <class Integer>
void add_block(const Block block) {
  const auto& [length, step] = block.along;
  constexpr Index kSize = sizeof(Integer), kTotal = sizeof(std::uint64_t);
  for (Index line = 0; line < block.across.size; ++line) {
    char* __restrict totals = block.data[0] + line * block.across.step[0];
    const char* __restrict terms = block.data[1] + line * block.across.step[1];
    const auto loop = [=, length = length](Index to, Index from) {
      for (Index i = 0; i < length; ++i) {
        write<std::uint64_t>(totals + i * to, read<std::uint64_t>(totals + i * to) +
                                                  read<Integer>(terms + i * from));
      }
    };
    if (step[0] == 0 && step[1] == kSize) {
      // A block's line is too short to overflow the narrower sum, of which a vector holds more.
      std::conditional_t<kSize <= 2, std::int32_t, std::uint64_t> sum = 0;
      for (Index i = 0; i < length; ++i) sum += read<Integer>(terms + i * kSize);
      write<std::uint64_t>(totals, read<std::uint64_t>(totals) + sum);
    } else {
      step[0] == kTotal&& step[1] == kSize ? loop(kTotal, kSize) : loop(step[0], step[1]);
    }
  }
}

template <class Integer>
void running_sum_block(const Block block) {
  const auto& [length, step] = block.along;
  for (Index line = 0; line < block.across.size; ++line) {
    const auto start = [&](int o) { return block.data[o] + line * block.across.step[o]; };
    char *totals = start(0), *out = start(2);
    const char* terms = start(1);
    std::uint64_t total = read<std::uint64_t>(totals);
    if (step[0] == 0) {
      for (Index i = 0; i < length; ++i)
        write(out + i * step[2], total += read<Integer>(terms + i * step[1]));
      write(totals, total);
      continue;
    }
    for (Index i = 0; i < length; ++i) {
      total = read<std::uint64_t>(totals + i * step[0]) + read<Integer>(terms + i * step[1]);
      write(totals + i * step[0], total);
      write(out + i * step[2], total);
    }
  }
}

// NumPy's maximum and minimum use no vectors against a single number.
template <class Integer>
void clamp_block(const Block block) {
  const auto& [length, step] = block.along;
  constexpr Index kSize = sizeof(Integer);
  for (Index line = 0; line < block.across.size; ++line) {
    const auto start = [&](int o) { return block.data[o] + line * block.across.step[o]; };
    char* out = start(0);
    const char *x = start(1), *low = start(2), *high = start(3);
    const auto limited = [](Integer value, Integer least, Integer most) {
      const Integer raised = value < least ? least : value;
      return raised > most ? most : raised;
    };
    if (step[0] == kSize && step[1] == kSize && step[2] == 0 && step[3] == 0) {
      const Integer least = read<Integer>(low), most = read<Integer>(high);
      for (Index i = 0; i < length; ++i)
        write(out + i * kSize, limited(read<Integer>(x + i * kSize), least, most));
      continue;
    }
    for (Index i = 0; i < length; ++i) {
      write(out + i * step[0],
            limited(read<Integer>(x + i * step[1]), read<Integer>(low + i * step[2]),
                    read<Integer>(high + i * step[3])));
    }
  }
}

template <class Integer>
void find_limits(const Integer* values, Index count, Integer* out) {
  Integer least = values[0], greatest = least;
  for (Index i = 0; i < count; ++i) {
    const Integer value = values[i];
    least = value < least ? value : least;
    greatest = value > greatest ? value : greatest;
  }
  out[0] = least, out[1] = greatest;
}

#ifdef RUSHLIGHT_X86
template <auto Function, class... Arguments>
[[gnu::target("avx2"), gnu::flatten]] void call_with_avx2(Arguments... arguments) {
  Function(arguments...);
}
#endif

// SSE2 lacks the minimum, the maximum, the comparison or the widening of most integers.
template <auto Function, class... Arguments>
void call_widely(Arguments... arguments) {
#ifdef RUSHLIGHT_X86
  if (&kernels() != &baseline::table) return call_with_avx2<Function>(arguments...);
#endif
  Function(arguments...);
}

}  // namespace

void apply(const Nest& nest, const Ufunc& ufunc) {
  walk(nest, [&](const Block& block) {
    ufunc.inputs == 1 ? call_on_lines(block, ufunc, {1, 0})
                      : call_on_lines(block, ufunc, {1, 2, 0});
  });
}

bool clamp(const Nest& nest, Kind kind) {
  return with_integer(kind, [&](auto integer) {
    walk(nest, [](const Block& block) { call_widely<clamp_block<decltype(integer)>>(block); });
  });
}

void fold(const Nest& nest, const Ufunc& ufunc, int threads) {
  walk_by_target(nest, threads,
                 [&](const Block& block) { call_on_lines(block, ufunc, {0, 1, 0}); });
}

bool add_to_int64(const Nest& nest, Kind kind, int threads) {
  return with_integer(kind, [&](auto integer) {
    walk_by_target(nest, threads,
                   [](const Block& block) { call_widely<add_block<decltype(integer)>>(block); });
  });
}

bool running_sum(const Nest& nest, Kind kind, int threads) {
  return with_integer(kind, [&](auto integer) {
    walk_by_target(nest, threads,
                   [](const Block& block) { running_sum_block<decltype(integer)>(block); });
  });
}

bool limits(const void* values, Kind kind, Index count, void* out) {
  return with_integer(kind, [=](auto integer) {
    using Integer = decltype(integer);
    const Index parts = tasks_worth(count * sizeof(Integer) / 8), each = count / parts;
    std::vector<Integer> found(2 * parts);
    in_parts(parts, parts, [&](Index part, Index) {
      call_widely<find_limits<Integer>>(static_cast<const Integer*>(values) + part * each,
                                        part + 1 < parts ? each : count - part * each,
                                        &found[2 * part]);
    });
    find_limits(found.data(), 2 * parts, static_cast<Integer*>(out));
  });
}

bool count_up(std::int64_t first, std::int64_t step, Kind kind, Index count, void* out) {
  return with_integer(kind, [=](auto integer) {
    using Bits = std::make_unsigned_t<decltype(integer)>;
    in_parts(count, tasks_worth(count * sizeof(Bits) / 8), [=](Index from, Index end) {
      Bits* const numbers = static_cast<Bits*>(out);
      const Bits stride = static_cast<Bits>(step);
      Bits value = static_cast<Bits>(first + std::uint64_t(from) * step);
      for (Index i = from; i < end; ++i, value += stride) numbers[i] = value;
    });
  });
}

void repeat_positions(const std::int64_t* ends, Index count, std::int64_t* out) {
  in_parts(ends[count - 1], tasks_worth(ends[count - 1]), [=](Index first, Index end) {
    for (Index position = std::upper_bound(ends, ends + count, first) - ends; first < end;) {
      const Index stop = std::clamp<Index>(ends[position], first, end);
      // Whole blocks, so that there are few branches to guess. The next runs overwrite the excess.
      constexpr Index kBlock = 16;
      for (; first < stop && first + kBlock <= end; first += kBlock)
        std::fill_n(out + first, kBlock, position);
      for (; first < stop; ++first) out[first] = position;
      first = stop, ++position;
    }
  });
}

void unravel(const std::int64_t* positions, Index count, const std::vector<Index>& shape,
             std::int64_t* out) {
  const int last = static_cast<int>(shape.size()) - 1;
  in_parts(count, tasks_worth(count * shape.size()), [&, count, last](Index first, Index end) {
    // Division is slow, and needed only where a new line starts.
    const Index length = shape[last];
    while (first < end) {
      Index line = positions[first] / length, stop = first;
      const Index start = line * length;
      do {
        out[last * count + stop] = positions[stop] - start;
      } while (++stop < end && positions[stop] - start < length);
      for (int axis = last - 1; axis >= 0; --axis) {
        const Index outer = axis > 0 ? line / shape[axis] : 0;
        std::fill(out + axis * count + first, out + axis * count + stop,
                  line - outer * shape[axis]);
        line = outer;
      }
      first = stop;
    }
  });
}

}  // namespace rushlight::strided
