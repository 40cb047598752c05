// The vector type. This is the only file that knows which instruction set it is compiled for, and
// whether its elements, `Real`, are float32 or float64.
#pragma once

#include "../../kernels.h"

#if defined(__x86_64__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

#define ALWAYS_INLINE inline __attribute__((always_inline))
#define INLINE_LAMBDA __attribute__((always_inline))
// Arrays of vectors live in registers only if every loop over them is unrolled.
#define UNROLL _Pragma("GCC unroll 64")

namespace rushlight::RUSHLIGHT_ISA {

#ifdef RUSHLIGHT_FLOAT64
using Real = double;
using Integer = std::int64_t;
#define X86_FOR_REAL(intrinsic) intrinsic##_pd
#define NEON_FOR_REAL(intrinsic) intrinsic##_f64
#define BUILTIN_FOR_REAL(function) function
#else
using Real = float;
using Integer = std::int32_t;
#define X86_FOR_REAL(intrinsic) intrinsic##_ps
#define NEON_FOR_REAL(intrinsic) intrinsic##_f32
#define BUILTIN_FOR_REAL(function) function##f
#endif

#if defined(__AVX512F__) || defined(RUSHLIGHT_LOWERED_16_LANES)
constexpr int kVectorBytes = 64, kRegisters = 32;
#elif defined(__AVX2__)
constexpr int kVectorBytes = 32, kRegisters = 16;
#elif defined(__aarch64__)
constexpr int kVectorBytes = 16, kRegisters = 32;
#else
constexpr int kVectorBytes = 16, kRegisters = 16;
#endif
constexpr int kLanes = kVectorBytes / sizeof(Real);
constexpr Real kLeastNormal = sizeof(Real) == 4 ? 0x1p-126 : 0x1p-1022;

#if defined(__AVX2__) && !defined(__AVX512F__) && !defined(RUSHLIGHT_LOWERED_16_LANES)
#define RUSHLIGHT_AVX2
#endif

using Vector = Real __attribute__((vector_size(kVectorBytes)));
// Also the result of comparing two vectors, for use as `mask ? a : b`.
using Integers = Integer __attribute__((vector_size(kVectorBytes)));
// A typedef, because Clang drops the alignment from a `using`.
typedef Real UnalignedVector __attribute__((vector_size(kVectorBytes), aligned(1), may_alias));

// `load`, `store` and these two take any address; see Note [Misaligned arrays].
template <class Element>
struct __attribute__((packed)) Unaligned {
  Element value;
};

template <class Element>
ALWAYS_INLINE Element load_one(const Element* source) {
  return reinterpret_cast<const Unaligned<Element>*>(source)->value;
}

template <class Element>
ALWAYS_INLINE void store_one(Element* target, Element value) {
  reinterpret_cast<Unaligned<Element>*>(target)->value = value;
}

ALWAYS_INLINE Vector broadcast(Real value) { return value - Vector{}; }
ALWAYS_INLINE Integers bits(Vector value) { return reinterpret_cast<Integers>(value); }
ALWAYS_INLINE Vector from_bits(Integers value) { return reinterpret_cast<Vector>(value); }

ALWAYS_INLINE Integers lane_numbers() {
  Integers numbers{};
  UNROLL for (int lane = 0; lane < kLanes; ++lane)
    numbers[lane] = lane;
  return numbers;
}

ALWAYS_INLINE Vector load(const Real* source) {
  return *reinterpret_cast<const UnalignedVector*>(source);
}

ALWAYS_INLINE void store(Real* target, Vector value) {
  *reinterpret_cast<UnalignedVector*>(target) = value;
}

// For instruction sets without masks. Inline, they are a fifth of the size of the SSE2
// convolutions.
#if defined(__OPTIMIZE_SIZE__) && !defined(RUSHLIGHT_FLOAT64)
#define INLINE_UNLESS_SMALL inline __attribute__((noinline))
#else
#define INLINE_UNLESS_SMALL ALWAYS_INLINE
#endif

INLINE_UNLESS_SMALL Vector load_singly(const Real* source, Index count) {
  Vector value{};
  UNROLL for (int lane = 0; lane < kLanes - 1; ++lane) {
    if (lane < count) value[lane] = load_one(source + lane);
  }
  return value;
}

INLINE_UNLESS_SMALL void store_singly(Real* target, Vector value, Index count) {
  UNROLL for (int lane = 0; lane < kLanes - 1; ++lane) {
    if (lane < count) store_one<Real>(target + lane, value[lane]);
  }
}

// The first `count` lanes, or all if there are fewer; the rest are zero. `count` is positive.
ALWAYS_INLINE Vector load(const Real* source, Index count) {
  if (count >= kLanes) return load(source);
#if defined(__AVX512F__)
  return X86_FOR_REAL(_mm512_maskz_loadu)((1u << count) - 1, source);
#elif defined(RUSHLIGHT_AVX2)
  return X86_FOR_REAL(_mm256_maskload)(source, __m256i(lane_numbers() < static_cast<int>(count)));
#else
  return load_singly(source, count);
#endif
}

// The first `count` lanes of several vectors.
template <int Vectors>
ALWAYS_INLINE void store_each(Real* const (&targets)[Vectors], const Vector (&values)[Vectors],
                              Index count) {
  const auto each = [](const auto& body) INLINE_LAMBDA {
    UNROLL for (int i = 0; i < Vectors; ++i)
      body(i);
  };
  if (count >= kLanes) return each([&](int i) INLINE_LAMBDA { store(targets[i], values[i]); });
#if defined(__AVX512F__)
  each([&](int i) INLINE_LAMBDA {
    X86_FOR_REAL(_mm512_mask_storeu)(targets[i], (1u << count) - 1, values[i]);
  });
#elif defined(RUSHLIGHT_AVX2)
  // AVX2's masked store is microcoded on AMD, so the lanes go out in halves, quarters and singles.
  const auto words = [&](int i) INLINE_LAMBDA { return reinterpret_cast<float*>(targets[i]); };
  count *= sizeof(Real) / sizeof(float);
  __m128 parts[Vectors];
  each([&](int i) INLINE_LAMBDA { parts[i] = _mm256_castps256_ps128(__m256(values[i])); });
  if (count & 4) {
    each([&](int i) INLINE_LAMBDA {
      _mm_storeu_ps(words(i), parts[i]);
      parts[i] = _mm256_extractf128_ps(__m256(values[i]), 1);
    });
  }
  if (count & 2) {
    each([&](int i) INLINE_LAMBDA {
      _mm_storeu_si64(words(i) + (count & 4), _mm_castps_si128(parts[i]));
      parts[i] = _mm_movehl_ps(parts[i], parts[i]);
    });
  }
  if (count & 1) each([&](int i) INLINE_LAMBDA { store_one<float>(words(i) + (count & 6), parts[i][0]); });
#else
  each([&](int i) INLINE_LAMBDA { store_singly(targets[i], values[i], count); });
#endif
}

ALWAYS_INLINE void store(Real* target, Vector value, Index count) {
  store_each<1>({target}, {value}, count);
}

// Whether `multiply_add` rounds only once, and so can give the error of a product.
#if defined(__AVX512F__) || defined(RUSHLIGHT_AVX2) || defined(__aarch64__)
constexpr bool kIsFused = true;
#else
constexpr bool kIsFused = false;
#endif

// a * b + c. The compiler fuses nothing by itself, so every copy of a loop rounds alike.
ALWAYS_INLINE Vector multiply_add(Vector a, Vector b, Vector c) {
#if defined(__AVX512F__)
  return X86_FOR_REAL(_mm512_fmadd)(a, b, c);
#elif defined(RUSHLIGHT_AVX2)
  return X86_FOR_REAL(_mm256_fmadd)(a, b, c);
#elif defined(__aarch64__)
  return NEON_FOR_REAL(vfmaq)(c, a, b);
#else
  return a * b + c;
#endif
}

ALWAYS_INLINE Vector multiply_add(Real a, Vector b, Vector c) {
  return multiply_add(broadcast(a), b, c);
}

// Both return `value` when either is NaN. From the plain form, GCC makes a comparison and a blend.
ALWAYS_INLINE Vector at_least(Vector value, Vector low) {
#if defined(__AVX512F__)
  return X86_FOR_REAL(_mm512_maskz_max)((1u << kLanes) - 1, low, value);
#elif defined(RUSHLIGHT_AVX2)
  return X86_FOR_REAL(_mm256_max)(low, value);
#else
  return low > value ? low : value;
#endif
}

ALWAYS_INLINE Vector at_most(Vector value, Vector high) {
#if defined(__AVX512F__)
  return X86_FOR_REAL(_mm512_maskz_min)((1u << kLanes) - 1, high, value);
#elif defined(RUSHLIGHT_AVX2)
  return X86_FOR_REAL(_mm256_min)(high, value);
#else
  return high < value ? high : value;
#endif
}

ALWAYS_INLINE Vector sqrt(Vector value) {
#if defined(__AVX512F__)
  return X86_FOR_REAL(_mm512_maskz_sqrt)((1u << kLanes) - 1, value);
#elif defined(RUSHLIGHT_AVX2)
  return X86_FOR_REAL(_mm256_sqrt)(value);
#else
  UNROLL for (int lane = 0; lane < kLanes; ++lane)
    value[lane] = BUILTIN_FOR_REAL(__builtin_sqrt)(value[lane]);
  return value;
#endif
}

// The whole part. What does not fit becomes the lowest integer, where a C++ cast would be
// undefined.
ALWAYS_INLINE std::int64_t truncate(double value) {
#if defined(__x86_64__)
  return _mm_cvttsd_si64(_mm_set1_pd(value));
#else
  return __builtin_fabs(value) < 0x1p63 ? static_cast<std::int64_t>(value) : INT64_MIN;
#endif
}

// Pins a vector in a register, where GCC would otherwise load it again for each use.
ALWAYS_INLINE void keep_in_register([[maybe_unused]] Vector& value) {
#if defined(__AVX512F__) || defined(RUSHLIGHT_AVX2)
  asm("" : "+v"(value));
#endif
}

// The same for an address, which GCC would otherwise work out again from its parts.
ALWAYS_INLINE void keep_in_register(const Real*& address) { asm("" : "+r"(address)); }

// Lane i of the result is lane Pick::from(i) of `a` followed by `b`.
template <class Pick, int... Lanes>
ALWAYS_INLINE Vector shuffle(Vector a, Vector b) {
  if constexpr (sizeof...(Lanes) < kLanes) {
    return shuffle<Pick, Lanes..., sizeof...(Lanes)>(a, b);
  } else {
#ifdef __clang__
    return __builtin_shufflevector(a, b, Pick::from(Lanes)...);
#else
    return __builtin_shuffle(a, b, Integers{Pick::from(Lanes)...});
#endif
  }
}

template <int Distance>
struct Exchange {
  static constexpr int from(int i) { return i ^ Distance; }
};

// Joins all the lanes, by halves.
template <int Distance = kLanes / 2, class Join>
ALWAYS_INLINE Real join_lanes(Vector value, const Join& join) {
  value = join(value, shuffle<Exchange<Distance>>(value, value));
  if constexpr (Distance > 1) return join_lanes<Distance / 2>(value, join);
  return value[0];
}

ALWAYS_INLINE Real sum_lanes(Vector value) {
  return join_lanes(value, [](Vector a, Vector b) INLINE_LAMBDA { return a + b; });
}

// The first `count` lanes of `value`, and `rest` in the others.
ALWAYS_INLINE Vector first_lanes(Vector value, Index count, Vector rest = Vector{}) {
  return count >= kLanes ? value : lane_numbers() < static_cast<int>(count) ? value : rest;
}

// Within each group of four lanes: a0 b0 a1 b1, or with `High`, a2 b2 a3 b3.
template <int High>
struct Interleave {
  static constexpr int from(int i) { return i / 4 * 4 + High * 2 + i % 4 / 2 + i % 2 * kLanes; }
};

// The even blocks of `Size` lanes from a and b in turn, or with `High`, the odd ones.
template <int Size, int High>
struct AlternateBlocks {
  static constexpr int from(int i) { return (i & ~Size) + High * Size + (i & Size ? kLanes : 0); }
};

template <int Size>
ALWAYS_INLINE void swap_blocks(Vector (&rows)[kLanes]) {
  if constexpr (Size < kLanes) {
    UNROLL for (int i = 0; i < kLanes; ++i) {
      if (i & Size) continue;
      const Vector a = rows[i], b = rows[i | Size];
      rows[i] = shuffle<AlternateBlocks<Size, 0>>(a, b);
      rows[i | Size] = shuffle<AlternateBlocks<Size, 1>>(a, b);
    }
    swap_blocks<Size * 2>(rows);
  }
}

// Transposes each 4x4 block, which is cheap on every CPU, and then moves the blocks.
ALWAYS_INLINE void transpose(Vector (&rows)[kLanes]) {
#ifdef RUSHLIGHT_FLOAT64
  // Here 16 bytes hold a 2x2 block, and one swap transposes that.
  swap_blocks<1>(rows);
#else
  UNROLL for (int i = 0; i < kLanes; i += 4) {
    UNROLL for (int round = 0; round < 2; ++round) {
      const Vector a = rows[i], b = rows[i + 1], c = rows[i + 2], d = rows[i + 3];
      rows[i] = shuffle<Interleave<0>>(a, c);
      rows[i + 1] = shuffle<Interleave<1>>(a, c);
      rows[i + 2] = shuffle<Interleave<0>>(b, d);
      rows[i + 3] = shuffle<Interleave<1>>(b, d);
    }
  }
  swap_blocks<4>(rows);
#endif
}

}  // namespace rushlight::RUSHLIGHT_ISA
