// The 16-bit floats. They are storage formats only: kernels/simd/narrow.h loads and stores them.
// They are packed, so that they may lie at any address.
#pragma once

#include <cstdint>

namespace rushlight {

// The upper half of a float32.
struct __attribute__((packed)) BFloat16 {
  std::uint16_t bits;
};

// IEEE 754 binary16.
struct __attribute__((packed)) Float16 {
  std::uint16_t bits;
};

// The type in which a stored one is computed.
template <class Stored>
struct WideOf {
  using Type = float;
};

template <>
struct WideOf<double> {
  using Type = double;
};

template <class Stored>
using Wide = typename WideOf<Stored>::Type;

}  // namespace rushlight
