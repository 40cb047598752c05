// Arithmetic on bfloat16 that skips the staging buffers, which cost more than a cheap formula.
//
// A lane holds two neighbours. The upper one is already a float32 once the lower is cleared, and
// the lower becomes one by a shift, so nothing moves between lanes.
#pragma once

#include "loop_nest.h"

namespace rushlight::RUSHLIGHT_ISA {

#ifdef RUSHLIGHT_FLOAT64

template <class Formula>
void map_arithmetic(const Loop& loop, const Formula& formula) {
  map_loop<2>(loop, formula);
}

#else

constexpr Index kPairedElements = 2 * kLanes;

// Whether each operand is a long run of bfloat16, or an input that repeats one element.
inline bool has_bfloat16_runs(const Loop& loop) {
  for (int o = 0; o < loop.operands; ++o) {
    const bool is_run = loop.type[o] == Type::bfloat16 && loop.step[0][o] == 1;
    if (!is_run && (o == 0 || loop.step[0][o] != 0)) return false;
  }
  return loop.size[0] >= kPairedElements;
}

struct PairedLine {
  PairedLine(const Region& region, Index line) : is_run(region.step != 0) {
    void* const start = element_at(region.data, region.type, line * region.line_step);
    run = static_cast<BFloat16*>(start);
    Real element = 0;
    if (!is_run) widen_block(&element, 1, {start, region.type, 0, 0}, 1, 1);
    repeated = broadcast(element);
  }

  ALWAYS_INLINE void read(Index first, Vector& lower, Vector& upper) const {
    lower = upper = repeated;
    if (!is_run) return;
    Patterns pairs;
    __builtin_memcpy(&pairs, run + first, sizeof pairs);
    lower = Vector(pairs << 16), upper = Vector(pairs & 0xffff0000);
  }

  ALWAYS_INLINE Vector read_few(Index first, Index count) const {
    return is_run ? load(run + first, count) : repeated;
  }

  BFloat16* run;
  Vector repeated;
  bool is_run;
};

template <class Formula>
void map_arithmetic(const Loop& loop, const Formula& formula) {
  if (!has_bfloat16_runs(loop)) return map_loop<2>(loop, formula);
  for_each_block(loop, false, [&](const LoopBlock& block) {
    const Formula apply = formula;
    for (Index line = 0, length = block.length; line < block.lines; ++line) {
      const PairedLine x(block.operand[1], line), y(block.operand[2], line);
      BFloat16* const out =
          static_cast<BFloat16*>(block.operand[0].data) + line * block.operand[0].line_step;
      Index i = 0;
      for (; i + kPairedElements <= length; i += kPairedElements) {
        Vector x_lower, x_upper, y_lower, y_upper;
        x.read(i, x_lower, x_upper), y.read(i, y_lower, y_upper);
        const Patterns pairs =
            rounded_to_upper_half(apply(x_lower, y_lower, Vector{})) >> 16 |
            (rounded_to_upper_half(apply(x_upper, y_upper, Vector{})) & 0xffff0000);
        __builtin_memcpy(out + i, &pairs, sizeof pairs);
      }
      for (; i < length; i += kLanes) {
        const Index count = length - i;
        store(out + i, apply(x.read_few(i, count), y.read_few(i, count), Vector{}), count);
      }
    }
  });
}

#endif

}  // namespace rushlight::RUSHLIGHT_ISA
