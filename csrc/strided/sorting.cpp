// Stable sorting, binary search, and finding the largest.
#include <limits>
#include <memory>
#include <type_traits>
#include <utility>

#include "strided.h"

namespace rushlight::strided {
namespace {

using Word = std::uint64_t;

// An unsigned integer that ranks as the number does. Both zeros have one key, as have all NaNs.
template <class Number>
Word key_of(Number value) {
  using Bits = std::conditional_t<sizeof(Number) == 4, std::uint32_t, Word>;
  constexpr int kSign = 8 * sizeof(Bits) - 1;
  if constexpr (std::is_integral_v<Number>) {
    return Bits(value) ^ Bits { 1 } << kSign;
  } else {
    const Bits bits = __builtin_bit_cast(Bits, Number(value + 0));
    return value != value ? ~Bits{0} : bits ^ (-(bits >> kSign) | Bits{1} << kSign);
  }
}

int bit_width(Word value) { return value == 0 ? 0 : 64 - __builtin_clzll(value); }

constexpr int kDigitBits = 11, kMostDigits = 4;
constexpr Index kLeastForDigits = 2048;

// A stable sort on `width` bits above the lowest `shift`, a digit at a time. For short keys it
// beats NumPy's sort, by most on Zen 4, which is slow at the instruction that NumPy partitions
// with.
void radix_sort(Word* words, Index count, int shift, int width) {
  const int passes = (width + kDigitBits - 1) / kDigitBits, bits = (width + passes - 1) / passes;
  const Word mask = (Word{1} << bits) - 1;
  const std::unique_ptr<Word[]> spare(new Word[count]);
  Word *from = words, *to = spare.get();
  for (int pass = 0; pass < passes; ++pass, shift += bits, std::swap(from, to)) {
    Index places[1 << kDigitBits] = {};
    for (Index i = 0; i < count; ++i) ++places[from[i] >> shift & mask];
    for (Index digit = 0, place = 0; digit <= Index(mask); ++digit)
      place += std::exchange(places[digit], place);
    for (Index i = 0; i < count; ++i) to[places[from[i] >> shift & mask]++] = from[i];
  }
  if (from != words) std::copy_n(from, count, words);
}

// The quickest sort is not stable, but words with a key above a position never tie. Where the two
// do not fit, the key's last bits are left out, and positions that then tie are sorted again.
template <class Number>
struct RowSorter {
  void operator()(Word* positions, Index count) const {
    const auto key = [this](Word position) { return key_of(values[position]) ^ flip; };
    Word least = ~Word{0}, most = 0;
    for (Index i = 0; i < count; ++i)
      least = std::min(least, key(positions[i])), most = std::max(most, key(positions[i]));
    if (least == most) return;
    const int width = bit_width(most - least), shift = position_bits;
    const int dropped = std::max(0, width + shift - 64);
    for (Index i = 0; i < count; ++i)
      positions[i] |= (key(positions[i]) - least) >> dropped << shift;
    if (count >= kLeastForDigits && width <= kMostDigits * kDigitBits) {
      radix_sort(positions, count, shift, width - dropped);
    } else {
      sort(positions, count, nullptr);
    }
    const Word mask = (Word{1} << shift) - 1;
    if (dropped == 0) {
      for (Index i = 0; i < count; ++i) positions[i] &= mask;
      return;
    }
    for (Index first = 0, end = 0; first < count; first = end) {
      const Word shared = positions[first] >> shift;
      for (; end < count && positions[end] >> shift == shared; ++end) positions[end] &= mask;
      if (end - first > 1) (*this)(positions + first, end - first);
    }
  }

  const Number* values;
  Word flip;
  int position_bits;
  SortWords sort;
};

constexpr Index kMostRanked = 12;

// Each element goes behind as many others as rank before it, which takes no branch.
template <class Number>
void rank_few(const Number* values, Index count, Word flip, std::int64_t* out) {
  Word keys[kMostRanked];
  for (Index i = 0; i < count; ++i) keys[i] = key_of(values[i]) ^ flip;
  for (Index i = 0; i < count; ++i) {
    Index rank = 0;
    for (Index j = 0; j < i; ++j) rank += keys[j] <= keys[i];
    for (Index j = i + 1; j < count; ++j) rank += keys[j] < keys[i];
    out[rank] = i;
  }
}

// Several searches advance together and without branches, so that none waits for its own load.
// They probe where PyTorch does, which decides the result in a sequence with a NaN.
template <int Together, bool Right, class Number>
void search(const Number* sequence, Index length, const Number* values, std::int64_t* out) {
  Index low[Together] = {}, count[Together];
  std::fill_n(count, Together, length);
  for (Index left = length; left > 0; left >>= 1) {
#pragma GCC unroll 8
    for (int k = 0; k < Together; ++k) {
      const Index half = count[k] >> 1;
      const Number middle = sequence[std::min(low[k] + half, length - 1)];
      const Index after = !(Right ? middle > values[k] : middle >= values[k]) & (count[k] > 0);
      low[k] += -after & (half + 1);
      count[k] = (count[k] - after) >> 1;
    }
  }
  std::copy_n(low, Together, out);
}

template <bool Right, class Number>
void search_all(const Number* sequence, Index length, const Number* values, Index count,
                std::int64_t* out) {
  constexpr int kTogether = 4;
  Index i = 0;
  for (; i + kTogether <= count; i += kTogether)
    search<kTogether, Right>(sequence, length, values + i, out + i);
  for (; i < count; ++i) search<1, Right>(sequence, length, values + i, out + i);
}

// About how many elements could be copied in the time that one is sorted or searched for.
constexpr Index kCost = 16;

}  // namespace

template <class Number>
void argsort(const Number* values, Index rows, Index columns, bool descending, SortWords sort,
             std::int64_t* out) {
  in_parts(rows, tasks_worth(kCost * rows * columns), [=](Index first, Index end) {
    for (Index row = first; row < end; ++row) {
      if (columns <= kMostRanked) {
        rank_few(values + row * columns, columns, -Word{descending}, out + row * columns);
        continue;
      }
      Word* positions = reinterpret_cast<Word*>(out + row * columns);
      for (Index i = 0; i < columns; ++i) positions[i] = i;
      RowSorter<Number>{values + row * columns, -Word{descending}, bit_width(columns - 1), sort}(
          positions, columns);
    }
  });
}

template <class Number>
void bisect(const Number* sequences, Index rows, Index length, const Number* values, Index count,
            bool right, std::int64_t* out) {
  const auto find = right ? search_all<true, Number> : search_all<false, Number>;
  in_parts(rows * count, tasks_worth(kCost * rows * count), [=](Index first, Index end) {
    for (Index row = first / count; first < end; ++row) {
      const Index stop = std::min(end, (row + 1) * count);
      find(sequences + row * length, length, values + first, stop - first, out + first);
      first = stop;
    }
  });
}

template <class Number>
void running_extremes(const Number* values, Index rows, Index columns, bool largest,
                      std::int64_t* out) {
  in_parts(rows, tasks_worth(rows * columns), [=](Index first, Index end) {
    for (Index row = first; row < end; ++row) {
      const Number* line = values + row * columns;
      Number best = line[0];
      for (Index i = 0, place = 0; i < columns; ++i) {
        if (line[i] != line[i] || (largest ? line[i] >= best : line[i] <= best))
          best = line[place = i];
        out[row * columns + i] = place;
      }
    }
  });
}

template <class Number>
void largest_in_bags(const Bags<Number>& bags, bool nan_wins, std::int64_t* out) {
  // As wide as a number, so that one comparison of vectors chooses both.
  using Rank = std::conditional_t<sizeof(Number) == 4, std::int32_t, std::int64_t>;
  const Index work = bags.starts[bags.count] * bags.columns;
  in_parts(bags.count, tasks_worth(work), [&, nan_wins](Index first, Index end) {
    const Index columns = bags.columns;
    std::vector<Number> best(columns);
    std::vector<Rank> ranks(columns);
    const Rank takes_nan = -Rank{nan_wins};
    for (Index bag = first; bag < end; ++bag) {
      const Index start = bags.starts[bag];
      const Rank count = static_cast<Rank>(bags.starts[bag + 1] - start);
      std::fill(ranks.begin(), ranks.end(), 0);
      for (Rank k = 0; k < count; ++k) {
        const Number* row = bags.table + bags.rows[start + k] * columns;
        const Number weight = bags.weights ? bags.weights[start + k] : 1;
        const Rank is_first = -Rank{k == 0};
        for (Index c = 0; c < columns; ++c) {
          const Number value = weight * row[c], old = best[c];
          const Rank wins = is_first | -Rank{value > old} |
                            (takes_nan & -Rank{value != value} & -Rank{old == old});
          ranks[c] = (k & wins) | (ranks[c] & ~wins);
          best[c] = __builtin_bit_cast(Number, (__builtin_bit_cast(Rank, value) & wins) |
                                                   (__builtin_bit_cast(Rank, old) & ~wins));
        }
      }
      for (Index c = 0; c < columns; ++c) out[bag * columns + c] = count > 0 ? start + ranks[c] : 0;
    }
  });
}

template void largest_in_bags(const Bags<float>&, bool, std::int64_t*);
template void largest_in_bags(const Bags<double>&, bool, std::int64_t*);

#define INSTANTIATE(Number)                                                           \
  template void argsort(const Number*, Index, Index, bool, SortWords, std::int64_t*); \
  template void running_extremes(const Number*, Index, Index, bool, std::int64_t*);   \
  template void bisect(const Number*, Index, Index, const Number*, Index, bool, std::int64_t*);
INSTANTIATE(float)
INSTANTIATE(double)
INSTANTIATE(std::int64_t)
#undef INSTANTIATE

}  // namespace rushlight::strided
