// The Mersenne Twister MT19937 (Matsumoto and Nishimura, 1998).
#pragma once

#include "simd/lanes.h"
#include "work.h"

namespace rushlight::RUSHLIGHT_ISA {

using Word = std::uint32_t;
using Words = Word __attribute__((vector_size(kVectorBytes)));

ALWAYS_INLINE Words load_words(const Word* source, Index count = kLanes) {
  return Words(load(reinterpret_cast<const Real*>(source), count));
}

ALWAYS_INLINE void store_words(Word* target, Words words) {
  store(reinterpret_cast<Real*>(target), Vector(words));
}

// The state is the latest block of one long sequence, in which each word follows from three earlier
// ones. Written out as that sequence, the recurrence never wraps round, and takes whole vectors.
inline void extend(Word* sequence, Index count) {
  for (Word* at = sequence; at < sequence + count; at += kLanes) {
    const Words high = load_words(at), low = load_words(at + 1), far = load_words(at + 397);
    const Words joined = (high & 0x80000000) | (low & 0x7fffffff);
    store_words(at + kTwisterWords, far ^ (joined >> 1) ^ (-(low & 1) & 0x9908b0df));
  }
}

template <class WordOrWords>
ALWAYS_INLINE WordOrWords tempered(WordOrWords word) {
  word ^= word >> 11;
  word ^= (word << 7) & 0x9d2c5680;
  word ^= (word << 15) & 0xefc60000;
  return word ^ (word >> 18);
}

inline void copy_block(Word* target, const Word* source) {
  for (Index i = 0; i < kTwisterWords; i += kLanes) store_words(target + i, load_words(source + i));
}

// So many stay in the first cache.
constexpr Index kRunWords = 8 * kTwisterWords;

// Calls use(words, range) for runs of `count` draws, which each take `width` untempered words.
template <class Use>
ALWAYS_INLINE void for_each_run(Twister& twister, Index count, Index width, const Use& use) {
  alignas(kVectorBytes) Word sequence[kRunWords];
  const Word* block = twister.words;
  for (Index first = 0; first < count;) {
    const Index start = min(twister.used, kTwisterWords);
    const Index taken = min(count - first, (kRunWords - start) / width);
    const Index end = start + taken * width, added = (end - 1) / kTwisterWords * kTwisterWords;
    if (added > 0) {
      copy_block(sequence, block);
      extend(sequence, added);
    }
    use((added > 0 ? sequence : block) + start, Range{first, taken});
    if (added > 0) block = sequence + added;
    twister.used = static_cast<Word>(end - added);
    first += taken;
  }
  if (block != twister.words) copy_block(twister.words, block);
}

inline void random_words(Twister& twister, Index count, Word* out) {
  for_each_run(twister, count, 1, [=](const Word* words, Range run) INLINE_LAMBDA {
    const Index whole = run.count / kLanes * kLanes;
    for (Index i = 0; i < whole; i += kLanes)
      store_words(out + run.first + i, tempered(load_words(words + i)));
    for (Index i = whole; i < run.count; ++i) out[run.first + i] = tempered(words[i]);
  });
}

struct EvenLanes {
  static constexpr int from(int i) { return 2 * i; }
};

// `kept` where the low 53 bits of two words, the high one first, are below the threshold; else
// zero.
inline void random_mask(Twister& twister, Index count, std::uint64_t threshold, float kept,
                        float* out) {
  const auto high_limit = static_cast<std::int32_t>(threshold >> 32);
  const auto low_limit = static_cast<Word>(threshold);
  for_each_run(twister, count, 2, [=](const Word* words, Range run) INLINE_LAMBDA {
    Integers ties{};
    for_each_vector(run.count, [&](Index i, Index lanes) INLINE_LAMBDA {
      const Word* pairs = words + 2 * i;
      const Words first = load_words(pairs, 2 * lanes);
      const Words second =
          2 * lanes > kLanes ? load_words(pairs + kLanes, 2 * lanes - kLanes) : Words{};
      const auto evens = Words(shuffle<EvenLanes>(Vector(first), Vector(second)));
      const auto high = Integers(tempered(evens) & 0x1fffff);
      store(out + run.first + i, high < high_limit ? broadcast(kept) : Vector{}, lanes);
      ties |= high == high_limit;
    });
    // The low word decides once in two million draws, so only then is it tempered.
    if (!any(ties)) return;
    for (Index i = 0; i < run.count; ++i) {
      const bool is_tie = (tempered(words[2 * i]) & 0x1fffff) == threshold >> 32;
      if (is_tie && tempered(words[2 * i + 1]) < low_limit) out[run.first + i] = kept;
    }
  });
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
