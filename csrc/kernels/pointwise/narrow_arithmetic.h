// Arithmetic on 16-bit floats that skips the staging buffers, which cost more than a cheap formula.
#pragma once

#include "loop_nest.h"

namespace rushlight::RUSHLIGHT_ISA {

#ifndef RUSHLIGHT_FLOAT64

// Whether each operand is a long run of that type, or an input that repeats one element.
inline bool has_runs_of(Type type, const Loop& loop) {
  for (int o = 0; o < loop.operands; ++o) {
    const bool is_run = loop.type[o] == type && loop.step[0][o] == 1;
    if (!is_run && (o == 0 || loop.step[0][o] != 0)) return false;
  }
  return loop.size[0] >= 2 * kLanes;
}

// A line of one such operand.
template <class Narrow>
struct NarrowLine {
  NarrowLine(const Region& region, Index line) : is_run(region.step != 0) {
    void* const start = element_at(region.data, region.type, line * region.line_step);
    run = static_cast<Narrow*>(start);
    Real element = 0;
    if (!is_run) widen_block(&element, 1, {start, region.type, 0, 0}, 1, 1);
    repeated = broadcast(element);
  }

  ALWAYS_INLINE Vector read(Index first, Index count) const {
    return is_run ? load(run + first, count) : repeated;
  }

  // For bfloat16, with two neighbours in a lane. The upper one is a float32 once the lower is
  // cleared, and the lower becomes one by a shift, so nothing moves between lanes.
  ALWAYS_INLINE void read_pairs(Index first, Vector& lower, Vector& upper) const {
    lower = upper = repeated;
    if (!is_run) return;
    Patterns pairs;
    __builtin_memcpy(&pairs, run + first, sizeof pairs);
    lower = Vector(pairs << 16), upper = Vector(pairs & 0xffff0000);
  }

  Narrow* run;
  Vector repeated;
  bool is_run;
};

template <class Narrow, class Formula>
void map_narrow_lines(const void* erased, const LoopBlock& block) {
  const Formula formula = *static_cast<const Formula*>(erased);
  for (Index line = 0, length = block.length; line < block.lines; ++line) {
    const NarrowLine<Narrow> x(block.operand[1], line), y(block.operand[2], line);
    Narrow* const out =
        static_cast<Narrow*>(block.operand[0].data) + line * block.operand[0].line_step;
    Index done = 0;
    for (; __is_same(Narrow, BFloat16) && done + 2 * kLanes <= length; done += 2 * kLanes) {
      Vector x_lower, x_upper, y_lower, y_upper;
      x.read_pairs(done, x_lower, x_upper), y.read_pairs(done, y_lower, y_upper);
      const Patterns pairs =
          rounded_to_upper_half(formula(x_lower, y_lower, Vector{})) >> 16 |
          (rounded_to_upper_half(formula(x_upper, y_upper, Vector{})) & 0xffff0000);
      __builtin_memcpy(out + done, &pairs, sizeof pairs);
    }
    for_each_vector(length - done, [&](Index i, Index count) INLINE_LAMBDA {
      store(out + done + i, formula(x.read(done + i, count), y.read(done + i, count), Vector{}),
            count);
    });
  }
}

inline void map_unstaged(const Loop& loop, void (*apply)(const void*, const LoopBlock&),
                         const void* formula) {
  for_each_block(loop, false, [=](const LoopBlock& block) { apply(formula, block); });
}

#endif

template <class Formula>
void map_arithmetic(const Loop& loop, const Formula& formula) {
#ifndef RUSHLIGHT_FLOAT64
  if (has_runs_of(Type::bfloat16, loop))
    return map_unstaged(loop, map_narrow_lines<BFloat16, Formula>, &formula);
  if (has_runs_of(Type::float16, loop))
    return map_unstaged(loop, map_narrow_lines<Float16, Formula>, &formula);
#endif
  map_loop<2>(loop, formula);
}

}  // namespace rushlight::RUSHLIGHT_ISA
