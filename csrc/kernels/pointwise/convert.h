// Conversions between element types. The compiler vectorises those that have no `load` and `store`.
#pragma once

#include "../../typed_kernels.h"
#include "../gemm/pack.h"
#include "../simd/narrow.h"

namespace rushlight::RUSHLIGHT_ISA {

constexpr Type kRealType = sizeof(Real) == 4 ? Type::float32 : Type::float64;

// A byte that is true if it is not zero. Reading any other byte as a C++ bool would be undefined.
struct __attribute__((packed)) Truth {
  template <class Number>
  explicit Truth(Number value) : byte(value != 0) {}
  operator std::int32_t() const { return byte != 0; }

  std::uint8_t byte;
};

template <class To, class From>
ALWAYS_INLINE void assign(To* target, const From* source) {
  const From value = load_one(source);
  constexpr bool kFromFloating = __is_same(From, float) || __is_same(From, double);
  if constexpr (kFromFloating && (__is_same(To, std::int64_t) || __is_same(To, std::uint8_t))) {
    store_one(target, static_cast<To>(truncate(value)));
  } else {
    store_one(target, static_cast<To>(value));
  }
}

// Calls body(data) with a pointer to its type, which is an integer or a boolean.
template <class Body>
ALWAYS_INLINE void with_whole_type(Type type, void* data, const Body& body) {
  if (type == Type::boolean) return body(static_cast<Truth*>(data));
  if (type == Type::uint8) return body(static_cast<std::uint8_t*>(data));
  body(static_cast<std::int64_t*>(data));
}

#ifndef RUSHLIGHT_FLOAT64
// It passes through a lane untouched, as a NaN might not.
struct __attribute__((packed)) Bits16 {
  std::uint16_t bits;
};

ALWAYS_INLINE Vector load(const Bits16* source, Index count) {
  return Vector(extend(load_halves(source, count)));
}

ALWAYS_INLINE void store(Bits16* target, Vector value, Index count) {
  store_halves(target, shorten(Patterns(value)), count);
}
#endif

// The same for any type. The 16-bit ones compute in float32, so they never meet the float64
// kernels.
template <class Body>
ALWAYS_INLINE void with_type(Type type, void* data, const Body& body) {
  if (type == Type::float32) return body(static_cast<float*>(data));
  if (type == Type::float64) return body(static_cast<double*>(data));
#ifndef RUSHLIGHT_FLOAT64
  if (type == Type::bfloat16) return body(static_cast<BFloat16*>(data));
  if (type == Type::float16) return body(static_cast<Float16*>(data));
  if (type == Type::bits16) return body(static_cast<Bits16*>(data));
#endif
  with_whole_type(type, data, body);
}

inline void* element_at(void* data, Type type, Index offset) {
  with_type(type, data, [&](auto* elements) { data = elements + offset; });
  return data;
}

template <class Element>
constexpr bool kHasVectors = sizeof(Element) == 2 || __is_same(Element, Real);

// While a staged block is computed, memory would idle. So its conversions send for the next block.
constexpr Index kPrefetchDistance = 1024;

template <class To, class From>
ALWAYS_INLINE void move_vectors(To* to, const From* from, Index length) {
  for_each_vector(length, [=](Index i, Index lanes) INLINE_LAMBDA {
    if constexpr (sizeof(From) == 2) __builtin_prefetch(from + i + kPrefetchDistance, 0);
    if constexpr (sizeof(To) == 2) __builtin_prefetch(to + i + kPrefetchDistance, 1);
    store(to + i, load(from + i, lanes), lanes);
  });
}

template <class From>
ALWAYS_INLINE void widen_run(Real* __restrict to, const From* __restrict from, Index step,
                             Index length) {
  if constexpr (kHasVectors<From>) {
    if (step == 0) return fill_run(to, length, load(from, 1)[0]);
    if (step == 1) {
      return move_vectors(to, from, length);
    }
  }
  if constexpr (sizeof(From) == 2) {
    for (Index first = 0; first < length; first += kLanes) {
      From picked[kLanes];
      UNROLL for (int lane = 0; lane < kLanes; ++lane)
        picked[lane] = from[min(first + lane, length - 1) * step];
      store(to + first, load(picked, kLanes), length - first);
    }
  } else if (step == 1) {
    for (Index i = 0; i < length; ++i) assign(to + i, from + i);
  } else {
    for (Index i = 0; i < length; ++i) assign(to + i, from + i * step);
  }
}

template <class To>
ALWAYS_INLINE void round_run(To* __restrict to, Index step, const Real* __restrict from,
                             Index length) {
  if constexpr (kHasVectors<To>) {
    if (step == 1) {
      return move_vectors(to, from, length);
    }
  }
  if constexpr (sizeof(To) == 2) {
    for (Index first = 0; first < length; first += kLanes) {
      To rounded[kLanes];
      store(rounded, load(from + first, length - first), kLanes);
      for (Index lane = 0; lane < min(kLanes, length - first); ++lane)
        to[(first + lane) * step] = rounded[lane];
    }
  } else if (step == 1) {
    for (Index i = 0; i < length; ++i) assign(to + i, from + i);
  } else {
    for (Index i = 0; i < length; ++i) assign(to + i * step, from + i);
  }
}

// Lines of elements of any type.
struct Region {
  void* data;
  Type type;
  Index step, line_step;
};

// Reads a region into runs of `Real` that start `pitch` apart.
inline void widen_block(Real* to, Index pitch, const Region from, Index length, Index lines) {
  if (pitch == length && from.line_step == length * from.step) length *= lines, lines = 1;
  with_type(from.type, from.data, [=](const auto* values) {
    for (Index line = 0; line < lines; ++line)
      widen_run(to + line * pitch, values + line * from.line_step, from.step, length);
  });
}

// The way back.
inline void round_block(const Region to, const Real* from, Index pitch, Index length, Index lines) {
  if (pitch == length && to.line_step == length * to.step) length *= lines, lines = 1;
  with_type(to.type, to.data, [=](auto* results) {
    for (Index line = 0; line < lines; ++line)
      round_run(results + line * to.line_step, to.step, from + line * pitch, length);
  });
}

// Between contiguous arrays of integers or booleans, whose values `Real` may not hold.
inline void convert(const void* source, Type from, void* target, Type to, Index count) {
  with_whole_type(from, const_cast<void*>(source), [=](const auto* values) {
    with_whole_type(to, target, [=](auto* out) {
      const auto convert_range = [=](Range range) {
        const auto* __restrict const first = values + range.first;
        auto* __restrict const results = out + range.first;
        for (Index i = 0; i < range.count; ++i) assign(results + i, first + i);
      };
      parallel_ranges(count, 1, convert_range, 64);
    });
  });
}

}  // namespace rushlight::RUSHLIGHT_ISA
