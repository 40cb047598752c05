// The Mersenne Twister MT19937 (Matsumoto and Nishimura, 1998), in loops that the compiler
// vectorises.
#pragma once

#include "work.h"

namespace rushlight::RUSHLIGHT_ISA {

using Word = std::uint32_t;

inline void twist(Word* words) {
  constexpr int kAhead = 397, kBehind = kTwisterWords - kAhead, kLast = kTwisterWords - 1;
  const auto mixed = [](Word high, Word low, Word far) INLINE_LAMBDA {
    return far ^ (((high & 0x80000000) | (low & 0x7fffffff)) >> 1) ^ (-(low & 1) & 0x9908b0df);
  };
  for (int i = 0; i < kBehind; ++i) words[i] = mixed(words[i], words[i + 1], words[i + kAhead]);
  for (int i = kBehind; i < kLast; ++i)
    words[i] = mixed(words[i], words[i + 1], words[i - kBehind]);
  words[kLast] = mixed(words[kLast], words[0], words[kLast - kBehind]);
}

ALWAYS_INLINE Word tempered(Word word) {
  word ^= word >> 11;
  word ^= (word << 7) & 0x9d2c5680;
  word ^= (word << 15) & 0xefc60000;
  return word ^ (word >> 18);
}

template <bool Tempers>
void next_words(Twister& twister, Index count, Word* out) {
  while (count > 0) {
    if (twister.used >= kTwisterWords) {
      twist(twister.words);
      twister.used = 0;
    }
    const Index taken = min(count, kTwisterWords - twister.used);
    const Word* source = twister.words + twister.used;
    for (Index i = 0; i < taken; ++i) out[i] = Tempers ? tempered(source[i]) : source[i];
    twister.used += taken;
    out += taken;
    count -= taken;
  }
}

inline void random_words(Twister& twister, Index count, Word* out) {
  next_words<true>(twister, count, out);
}

// `kept` where the low 53 bits of two words, the high one first, are below the threshold; else
// zero.
inline void random_mask(Twister& twister, Index count, std::uint64_t threshold, float kept,
                        float* out) {
  const auto high_limit = static_cast<std::int32_t>(threshold >> 32);
  const auto low_limit = static_cast<Word>(threshold);
  constexpr Index kAtOnce = 1024;
  Word words[2 * kAtOnce];
  for (Index first = 0; first < count; first += kAtOnce) {
    const Index taken = min(kAtOnce, count - first);
    next_words<false>(twister, 2 * taken, words);
    const auto high = [&](Index i) INLINE_LAMBDA {
      return static_cast<std::int32_t>(tempered(words[2 * i]) & 0x1fffff);
    };
    // The low word decides once in two million draws, so only then is it tempered.
    int ties = 0;
    for (Index i = 0; i < taken; ++i) {
      const std::int32_t own = high(i);
      out[first + i] = own < high_limit ? kept : 0;
      ties += own == high_limit;
    }
    for (Index i = 0; ties > 0 && i < taken; ++i) {
      if (high(i) == high_limit && tempered(words[2 * i + 1]) < low_limit) out[first + i] = kept;
    }
  }
}

// The numbers below `count`, after a forward Fisher-Yates shuffle.
inline void shuffle_range(Twister& twister, Index count, std::int64_t* out) {
  const Scratch<Word> words(count);
  random_words(twister, count - 1, words);
  for (Index i = 0; i < count; ++i) out[i] = i;
  for (Index i = 0; i + 1 < count; ++i) {
    const Index other = i + words[i] % (count - i), value = out[other];
    out[other] = out[i];
    out[i] = value;
  }
}

}  // namespace rushlight::RUSHLIGHT_ISA
