// Copies, conversions and choices, for the types that the floating-point kernels leave out.
#include <type_traits>
#include <utility>

#include "strided.h"

namespace rushlight::strided {
namespace {

// `last` is the first to be read. Not every CPU has a shuffle of bytes.
void reverse_bytes(char* out, const char* last, Index length) {
  Index i = 0;
#pragma GCC unroll 4
  for (; i + 8 <= length; i += 8)
    write(out + i, __builtin_bswap64(read<std::uint64_t>(last - i - 7)));
  for (; i < length; ++i) out[i] = last[-i];
}

// Each but the two ends moves as four bytes, of which the next overwrites the last.
void reverse_pixels(char* out, const char* last, Index length) {
  std::memcpy(out, last, 3);
#pragma GCC unroll 4
  for (Index i = 1; i < length - 1; ++i) std::memcpy(out + 3 * i, last - 3 * i, 4);
  std::memcpy(out + 3 * (length - 1), last - 3 * (length - 1), 3);
}

// The usual steps are constants in a loop of their own, which the compiler turns into vectors.
template <class To, class From, bool IsCopy, class Convert>
void map_block(const Block block, [[maybe_unused]] Convert convert) {
  const auto& [length, step] = block.along;
  constexpr Index kTo = sizeof(To), kFrom = sizeof(From);
  for (Index line = 0; line < block.across.size; ++line) {
    char* __restrict out = block.data[0] + line * block.across.step[0];
    const char* __restrict source = block.data[1] + line * block.across.step[1];
    const auto loop = [=, length = length](Index to, Index from) {
      for (Index i = 0; i < length; ++i) {
        // A triple that passed through a variable would be read back before its parts were stored.
        if constexpr (kTo % 3 == 0) {
          std::memcpy(out + i * to, source + i * from, kTo);
        } else {
          write<To>(out + i * to, convert(read<From>(source + i * from)));
        }
      }
    };
    if (step[0] == kTo && step[1] == kFrom) {
      IsCopy ? void(std::memcpy(out, source, length * kTo)) : loop(kTo, kFrom);
    } else if (IsCopy && step[0] == kTo && step[1] == -kFrom) {
      kTo == 1   ? reverse_bytes(out, source, length)
      : kTo == 3 ? reverse_pixels(out, source, length)
                 : loop(kTo, -kFrom);
    } else if (step[0] == kTo && step[1] == 0) {
      loop(kTo, 0);
    } else if (IsCopy) {
      // So short a loop would run at half the speed whenever it crossed a cache line of the code.
#pragma GCC unroll 4
      for (Index i = 0, end = length, to = step[0], from = step[1]; i < end; ++i)
        std::memcpy(out + i * to, source + i * from, kTo);
    } else {
      loop(step[0], step[1]);
    }
  }
}

template <class To, class From>
void convert_as(const Nest& nest) {
  walk(nest, [](const Block& block) {
    map_block<To, From, false>(block, [](From value) {
      // A float wraps around into a narrow integer, as it does in NumPy and PyTorch.
      constexpr bool kWraps = std::is_floating_point_v<From> && sizeof(To) < 4;
      using Between = std::conditional_t<kWraps && !std::is_same_v<To, bool>, std::int32_t, From>;
      return static_cast<To>(static_cast<Between>(value));
    });
  });
}

template <class Element>
void select_block(const Block block) {
  const auto& [length, step] = block.along;
  constexpr Index kSize = sizeof(Element);
  for (Index line = 0; line < block.across.size; ++line) {
    const auto start = [&](int o) { return block.data[o] + line * block.across.step[o]; };
    char* out = start(0);
    const char *mask = start(1), *first = start(2), *second = start(3);
    const auto loop = [=, length = length](Index to, Index by, Index from_first,
                                           Index from_second) {
    // The result overlaps an operand only by being that operand.
#if defined(__clang__)
#pragma clang loop vectorize(assume_safety)
#else
#pragma GCC ivdep
#endif
      for (Index i = 0; i < length; ++i) {
        // Bits, since a branch on an irregular mask is slow.
        const auto holds = static_cast<Element>(-Element{mask[i * by] != 0});
        write<Element>(out + i * to, (read<Element>(first + i * from_first) & holds) |
                                         (read<Element>(second + i * from_second) & ~holds));
      }
    };
    const auto steps_are = [&step = step](Index from_first, Index from_second) {
      return step[0] == kSize && step[1] == 1 && step[2] == from_first && step[3] == from_second;
    };
    steps_are(kSize, kSize) ? loop(kSize, 1, kSize, kSize)
    : steps_are(0, kSize)   ? loop(kSize, 1, 0, kSize)
    : steps_are(kSize, 0)   ? loop(kSize, 1, kSize, 0)
                            : loop(step[0], step[1], step[2], step[3]);
  }
}

// So many rows of a piece, into rows of the result.
void place(const Piece& piece, Index first, Index end, char* out, Index out_bytes) {
  const auto loop = [=](Index bytes) {
    for (Index row = first; row < end; ++row)
      std::memcpy(out + row * out_bytes, piece.data + row * bytes, bytes);
  };
  if (!with_size_or_triple(piece.row_bytes, [&](auto row) { loop(sizeof row); }))
    loop(piece.row_bytes);
}

}  // namespace

Type merge_short_lines(Nest& nest, Type type) {
  Nest::Axis* const line = std::find_if(nest.axes, nest.axes + nest.dims,
                                        [](const Nest::Axis& axis) { return axis.size > 1; });
  if (line == nest.axes + nest.dims || line->step[0] != type.bytes || line->step[1] != type.bytes ||
      !with_size_or_triple(line->size * type.bytes, [](auto) {}))
    return type;
  return {Kind::other, std::exchange(line->size, 1) * type.bytes};
}

bool copy(const Nest& nest, Type type) {
  return with_size_or_triple(type.bytes, [&](auto element) {
    using Element = decltype(element);
    walk(nest, [](const Block& block) {
      map_block<Element, Element, true>(block, [](Element value) { return value; });
    });
  });
}

bool convert(const Nest& nest, Kind to, Kind from) {
  return to != Kind::other && with_number(from, [&](auto source) {
           using From = decltype(source);
           if (to == Kind::boolean) return convert_as<bool, From>(nest);
           with_number(to, [&](auto target) { convert_as<decltype(target), From>(nest); });
         });
}

bool look_up_bytes(const Nest& nest, const void* table, Type type) {
  return with_size(type.bytes, [&](auto element) {
    using Element = decltype(element);
    walk(nest, [=](const Block& block) {
      map_block<Element, std::uint8_t, false>(block, [=](std::uint8_t byte) {
        return read<Element>(static_cast<const char*>(table) + byte * sizeof(Element));
      });
    });
  });
}

void look_up_floats(const Nest& nest, const std::uint8_t* table) {
  walk(nest, [=](const Block& block) {
    map_block<std::uint8_t, std::uint32_t, false>(block, [=](std::uint32_t bits) {
      return table[(bits | ((bits & 0xffff) + 0xffff)) >> 16];
    });
  });
}

bool select(const Nest& nest, Type type) {
  return type.bytes <= 8 && with_size(type.bytes, [&](auto element) {
           using Element = decltype(element);
           if constexpr (std::is_integral_v<Element>)
             walk(nest, [](const Block& block) { select_block<Element>(block); });
         });
}

void concatenate(const std::vector<Piece>& pieces, Index rows, char* out) {
  std::vector<Index> starts{0};
  for (const Piece& piece : pieces) starts.push_back(starts.back() + piece.row_bytes);
  const Index width = starts.back(), count = pieces.size();
  const Index parts = tasks_worth(rows * width / 4);
  if (rows >= parts) {
    // A few rows at a time, so that narrow pieces meet in the cache.
    const Index together = divide_up(kTaskElements, width) + 7;
    return in_parts(rows, parts, [&](Index first, Index end) {
      for (; first < end; first += together) {
        for (Index p = 0; p < count; ++p)
          place(pieces[p], first, std::min(end, first + together), out + starts[p], width);
      }
    });
  }
  in_parts(rows * width, parts, [&](Index first, Index end) {
    Index row = first / width, column = first % width;
    Index p = std::upper_bound(starts.begin(), starts.end(), column) - starts.begin() - 1;
    while (first < end) {
      const Index bytes = std::min(end - first, starts[p + 1] - column);
      std::memcpy(out + first, pieces[p].data + row * pieces[p].row_bytes + column - starts[p],
                  bytes);
      first += bytes, column += bytes;
      if (++p == count) p = 0, column = 0, ++row;
    }
  });
}

}  // namespace rushlight::strided
