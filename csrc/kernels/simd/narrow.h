// `load` and `store` for the 16-bit floats, so that a loop over float32 serves them unchanged.
//
// A load widens exactly, and a store rounds to the nearest, ties to even. Every instruction set
// gives the same bits. That rules out AVX-512's own rounding to bfloat16, which flushes subnormals.
#pragma once

#include "../../narrow_types.h"
#include "simd.h"

namespace rushlight::RUSHLIGHT_ISA {

ALWAYS_INLINE Real widen(Real value) { return value; }

#ifndef RUSHLIGHT_FLOAT64

// A vector's worth of 16-bit patterns, as they lie in memory, and with one in each lane.
using Halves = std::uint16_t __attribute__((vector_size(kVectorBytes / 2)));
using Patterns = std::uint32_t __attribute__((vector_size(kVectorBytes)));

// The first `count`, or all if there are fewer; the rest are zero. `count` is positive.
template <class Narrow>
ALWAYS_INLINE Halves load_halves(const Narrow* source, Index count) {
  Halves halves{};
  if (count >= kLanes) {
    __builtin_memcpy(&halves, source, sizeof halves);
    return halves;
  }
#if defined(__AVX512F__)
  return Halves(_mm256_maskz_loadu_epi16((1u << count) - 1, source));
#else
  UNROLL for (int lane = 0; lane < kLanes - 1; ++lane) {
    if (lane < count) halves[lane] = source[lane].bits;
  }
  return halves;
#endif
}

template <class Narrow>
ALWAYS_INLINE void store_halves(Narrow* target, Halves halves, Index count) {
  if (count >= kLanes) return void(__builtin_memcpy(target, &halves, sizeof halves));
#if defined(__AVX512F__)
  _mm256_mask_storeu_epi16(target, (1u << count) - 1, __m256i(halves));
#else
  UNROLL for (int lane = 0; lane < kLanes - 1; ++lane) {
    if (lane < count) target[lane].bits = halves[lane];
  }
#endif
}

// GCC's own conversions between these two work on half a vector at a time.
ALWAYS_INLINE Patterns extend(Halves halves) {
#if defined(__AVX512F__)
  return Patterns(_mm512_maskz_cvtepu16_epi32(0xffff, __m256i(halves)));
#elif defined(RUSHLIGHT_AVX2)
  return Patterns(_mm256_cvtepu16_epi32(__m128i(halves)));
#else
  return __builtin_convertvector(halves, Patterns);
#endif
}

// Each pattern must be below 2^16.
ALWAYS_INLINE Halves shorten(Patterns patterns) {
#if defined(__AVX512F__)
  return Halves(_mm512_maskz_cvtepi32_epi16(0xffff, __m512i(patterns)));
#elif defined(RUSHLIGHT_AVX2)
  return Halves(_mm_packus_epi32(_mm256_castsi256_si128(__m256i(patterns)),
                                 _mm256_extracti128_si256(__m256i(patterns), 1)));
#else
  return __builtin_convertvector(patterns, Halves);
#endif
}

ALWAYS_INLINE Vector from_bfloat16(Halves halves) { return Vector(extend(halves) << 16); }

// The bfloat16 in the upper half of each lane. A NaN becomes quiet, since that half alone might
// read as an infinity.
ALWAYS_INLINE Patterns rounded_to_upper_half(Vector value) {
  const Patterns exact = Patterns(value), rounded = exact + 0x7fff + (exact >> 16 & 1);
  return value == value ? rounded : exact | 0x400000;
}

ALWAYS_INLINE Halves to_bfloat16(Vector value) {
#if defined(__AVX512F__)
  // Masks save a third of those instructions, and one permutation picks the upper halves.
  const __m512i exact = __m512i(value);
  const __mmask16 is_odd = _mm512_test_epi32_mask(exact, _mm512_set1_epi32(0x10000));
  __m512i rounded = _mm512_add_epi32(exact, _mm512_set1_epi32(0x7fff));
  rounded = _mm512_mask_add_epi32(rounded, is_odd, exact, _mm512_set1_epi32(0x8000));
  rounded = _mm512_mask_or_epi32(rounded, _mm512_cmp_ps_mask(value, value, _CMP_UNORD_Q), exact,
                                 _mm512_set1_epi32(0x400000));
  const __m512i upper = __m512i(lane_numbers() * 0x40004 + 0x30001);
  rounded = _mm512_permutexvar_epi16(upper, rounded);
  Halves halves;
  __builtin_memcpy(&halves, &rounded, sizeof halves);
  return halves;
#else
  return shorten(rounded_to_upper_half(value) >> 16);
#endif
}

// The exponents' biases are 127 and 15.
constexpr std::uint32_t kRebias = (127 - 15) << 23;

ALWAYS_INLINE Vector from_float16(Halves halves) {
#if defined(__AVX512F__)
  return _mm512_maskz_cvtph_ps(0xffff, __m256i(halves));
#elif defined(RUSHLIGHT_AVX2) && defined(__F16C__)
  return _mm256_cvtph_ps(__m128i(halves));
#elif defined(__aarch64__)
  return vcvt_f32_f16(float16x4_t(halves));
#else
  const Patterns given = extend(halves), moved = (given & 0x7fff) << 13;
  const Integers size = Integers(given & 0x7fff);
  const Vector subnormal = __builtin_convertvector(size, Vector) * 0x1p-24f;
  Patterns wide = size < 0x400 ? Patterns(subnormal) : moved + kRebias;
  wide |= (Patterns(size >= 0x7c00) & 0x7f800000) | (Patterns(size > 0x7c00) & 0x400000);
  return Vector(wide | (given & 0x8000) << 16);
#endif
}

ALWAYS_INLINE Halves to_float16(Vector value) {
#if defined(__AVX512F__)
  return Halves(_mm512_maskz_cvtps_ph(0xffff, value, _MM_FROUND_TO_NEAREST_INT));
#elif defined(RUSHLIGHT_AVX2) && defined(__F16C__)
  return Halves(_mm256_cvtps_ph(value, _MM_FROUND_TO_NEAREST_INT));
#elif defined(__aarch64__)
  return Halves(vcvt_f16_f32(value));
#else
  const Patterns exact = Patterns(value) & 0x7fffffff;
  const Vector size = Vector(exact);
  // Beside 0.5, the last place of a float32 is that of a subnormal float16.
  const Patterns subnormal = Patterns(size + 0.5f) - Patterns(broadcast(0.5f));
  const Patterns normal = (exact - kRebias + 0xfff + (exact >> 13 & 1)) >> 13;
  const Patterns beyond = (Patterns(size != size) & (0x200 | (exact >> 13 & 0x3ff))) | 0x7c00;
  const Patterns rounded = size < 0x1p-14f ? subnormal : size < 0x1p16f ? normal : beyond;
  return shorten(rounded | (Patterns(value) >> 16 & 0x8000));
#endif
}

ALWAYS_INLINE Vector load(const BFloat16* source, Index count = kLanes) {
  return from_bfloat16(load_halves(source, count));
}

ALWAYS_INLINE Vector load(const Float16* source, Index count = kLanes) {
  return from_float16(load_halves(source, count));
}

ALWAYS_INLINE void store(BFloat16* target, Vector value, Index count = kLanes) {
  store_halves(target, to_bfloat16(value), count);
}

ALWAYS_INLINE void store(Float16* target, Vector value, Index count = kLanes) {
  store_halves(target, to_float16(value), count);
}

ALWAYS_INLINE Real widen(BFloat16 value) {
  return __builtin_bit_cast(float, std::uint32_t{value.bits} << 16);
}

ALWAYS_INLINE Real widen(Float16 value) { return from_float16(Halves{value.bits})[0]; }

#endif

}  // namespace rushlight::RUSHLIGHT_ISA
