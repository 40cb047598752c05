// The types of elements, and the way from one that is known at run time to a template.
#pragma once

#include <cstdint>

#include "../kernels.h"

namespace rushlight::strided {

// `other` can only be moved, for which its size is enough.
enum class Kind { boolean, uint8, int8, int16, int32, int64, float32, float64, other };

struct Type {
  Kind kind;
  Index bytes;
};

struct Bytes16 {
  std::uint64_t halves[2];
};

// A pixel of three channels, or a point in space.
template <class Part>
struct Triple {
  Part parts[3];
};

// Each of these calls function(T{}) and returns true, if there is such a T.
template <class Function>
bool with_size(Index bytes, const Function& function) {
  if (bytes == 1) return function(std::uint8_t{}), true;
  if (bytes == 2) return function(std::uint16_t{}), true;
  if (bytes == 4) return function(std::uint32_t{}), true;
  if (bytes == 8) return function(std::uint64_t{}), true;
  if (bytes == 16) return function(Bytes16{}), true;
  return false;
}

template <class Function>
bool with_size_or_triple(Index bytes, const Function& function) {
  if (bytes == 3) return function(Triple<std::uint8_t>{}), true;
  if (bytes == 6) return function(Triple<std::uint16_t>{}), true;
  if (bytes == 12) return function(Triple<std::uint32_t>{}), true;
  return with_size(bytes, function);
}

// A bool is a byte here.
template <class Function>
bool with_integer(Kind kind, const Function& function) {
  if (kind == Kind::boolean || kind == Kind::uint8) return function(std::uint8_t{}), true;
  if (kind == Kind::int8) return function(std::int8_t{}), true;
  if (kind == Kind::int16) return function(std::int16_t{}), true;
  if (kind == Kind::int32) return function(std::int32_t{}), true;
  if (kind == Kind::int64) return function(std::int64_t{}), true;
  return false;
}

template <class Function>
bool with_float(Kind kind, const Function& function) {
  if (kind == Kind::float32) return function(float{}), true;
  if (kind == Kind::float64) return function(double{}), true;
  return false;
}

template <class Function>
bool with_number(Kind kind, const Function& function) {
  return with_integer(kind, function) || with_float(kind, function);
}

}  // namespace rushlight::strided
