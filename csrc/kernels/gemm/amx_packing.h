// Laying 32 lines of an operand out as tiles. A `Vector` here holds 16 pairs of bfloat16.
#pragma once

#include "amx_tiles.h"

namespace rushlight::RUSHLIGHT_ISA {

template <class Stored>
struct Operand {
  const Stored* data;
  Index lines, line_step, depth, depth_step;
};

// With x = high + low, the product takes high * low, low * high and high * high, one after another
// along the depth. The fourth term is below float32's rounding of the rest.
constexpr int passes(int pieces) { return pieces == 1 ? 1 : 3; }

// Up to 16 elements of a run, rounded to bfloat16; or with `low`, what that rounding left.
template <class Stored>
ALWAYS_INLINE Halves piece_of(const Stored* source, Index step, Index count, bool low) {
  if (count <= 0) return Halves{};
  Stored gathered[kLanes];
  if (step != 1) {
    for (Index i = 0; i < min(count, kLanes); ++i) gathered[i] = load_one(source + i * step);
    source = gathered;
  }
  if constexpr (std::is_same_v<Stored, BFloat16>) {
    return load_halves(source, count);
  } else {
    const Vector exact = load(source, count);
    const Halves high = to_bfloat16(exact);
    return low ? to_bfloat16(exact - from_bfloat16(high)) : high;
  }
}

// The tile whose corner is at `source`, of which so many `lines` and so much `depth` exist.
template <bool IsRight, class Stored>
ALWAYS_INLINE void pack_tile(BFloat16* tile, const Operand<Stored>& from, const Stored* source,
                             Index lines, Index depth, bool low) {
  Vector pairs[kLanes];
  const bool runs_across = from.line_step == 1 && from.depth_step != 1;
  if (runs_across) {
    UNROLL for (int i = 0; i < kLanes; ++i) {
      const Stored* even = source + 2 * i * from.depth_step;
      pairs[i] = Vector(
          extend(piece_of(even, 1, 2 * i < depth ? lines : 0, low)) |
          extend(piece_of(even + from.depth_step, 1, 2 * i + 1 < depth ? lines : 0, low)) << 16);
    }
  } else if (std::is_same_v<Stored, BFloat16> && from.depth_step == 1 && depth >= kTileDepth &&
             lines >= kLanes) {
    UNROLL for (int i = 0; i < kLanes; ++i)
      __builtin_memcpy(pairs + i, source + i * from.line_step, sizeof(Vector));
  } else {
    for (int i = 0; i < kLanes; ++i) {
      for (int half = 0; half < 2; ++half) {
        const Halves piece = piece_of(source + i * from.line_step + half * kLanes * from.depth_step,
                                      from.depth_step, i < lines ? depth - half * kLanes : 0, low);
        __builtin_memcpy(tile + i * kTileDepth + half * kLanes, &piece, sizeof piece);
      }
    }
    if (!IsRight) return;
    UNROLL for (int i = 0; i < kLanes; ++i)
      __builtin_memcpy(pairs + i, tile + i * kTileDepth, sizeof(Vector));
  }
  if (runs_across != IsRight) transpose(pairs);
  UNROLL for (int i = 0; i < kLanes; ++i)
    __builtin_memcpy(tile + i * kTileDepth, pairs + i, sizeof(Vector));
}

// The lines from `first` on, as two tiles for each step of the depth. Zeros fill the edges.
template <bool IsRight, class Stored>
void pack_strip(BFloat16* tiles, Operand<Stored> from, Index first, int pieces) {
  for (int pass = 0; pass < passes(pieces); ++pass) {
    const bool low = pieces > 1 && pass == (IsRight ? 0 : 1);
    for (Index k = 0; k < from.depth; k += kTileDepth) {
      for (Index line = first; line < first + kBlockLines;
           line += kTileLines, tiles += kTileElements) {
        pack_tile<IsRight>(tiles, from, from.data + line * from.line_step + k * from.depth_step,
                           from.lines - line, from.depth - k, low);
      }
    }
  }
}

}  // namespace rushlight::RUSHLIGHT_ISA
