// Normal numbers from uniform ones. _kernels/random_stream.py has the twin.
#pragma once

#include "../../typed_kernels.h"
#include "../simd/real_math.h"
#include "../work.h"

namespace rushlight::RUSHLIGHT_ISA {

// In place. In each block, element j of the first half gives the radius and j of the second the
// angle.
inline void box_muller(Real* values, Index blocks) {
  constexpr Index kHalf = kNormalBlock / 2, kAtOnce = 32;
  parallel_ranges(blocks, 4 * kNormalBlock, [=](Range range) {
    Real first[kAtOnce * kHalf], second[kAtOnce * kHalf];
    for (; range.count > 0; range = range.after(kAtOnce)) {
      const Index taken = min(kAtOnce, range.count);
      Real* const own = values + range.first * kNormalBlock;
      for (Index b = 0; b < taken; ++b) {
        __builtin_memcpy(first + b * kHalf, own + 2 * b * kHalf, kHalf * sizeof(Real));
        __builtin_memcpy(second + b * kHalf, own + (2 * b + 1) * kHalf, kHalf * sizeof(Real));
      }
      for_each_vector(taken * kHalf, [&](Index i, Index count) INLINE_LAMBDA {
        const Vector radius = sqrt(Real(-2) * log(Real(1) - load(first + i, count)));
        const Vector angle = Real(6.283185307179586) * load(second + i, count);
        store(first + i, radius * sine<1>(angle), count);
        store(second + i, radius * sine<0>(angle), count);
      });
      for (Index b = 0; b < taken; ++b) {
        __builtin_memcpy(own + 2 * b * kHalf, first + b * kHalf, kHalf * sizeof(Real));
        __builtin_memcpy(own + (2 * b + 1) * kHalf, second + b * kHalf, kHalf * sizeof(Real));
      }
    }
  });
}

}  // namespace rushlight::RUSHLIGHT_ISA
