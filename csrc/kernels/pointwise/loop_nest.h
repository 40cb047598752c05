// The loops that apply a formula to arrays with any steps and types, broadcasting included.
//
// A formula sees only contiguous runs of `Real`, or one repeated element. Any other operand is
// *staged*: converted a block at a time in a buffer that stays in the L1 cache. So each formula is
// compiled once, whatever mix of types and steps it meets.
#pragma once

#include "convert.h"

namespace rushlight::RUSHLIGHT_ISA {

// Walks the positions of a loop's axes from `first_axis` outwards.
class Odometer {
 public:
  Odometer(const Loop& loop, int first_axis, Index position) : loop_(loop), first_(first_axis) {
    for (int a = first_; a < loop.dims; position /= loop.size[a++]) {
      move(a, digits_[a] = position % loop.size[a]);
    }
  }

  // How many of so many positions lie ahead on the innermost axis.
  Index until_carry(Index most) const {
    return first_ < loop_.dims ? min(most, loop_.size[first_] - digits_[first_]) : 1;
  }

  ALWAYS_INLINE void advance(Index distance) {
    for (int a = first_; a < loop_.dims; ++a, distance = 1) {
      if ((digits_[a] += distance) < loop_.size[a]) return move(a, distance);
      digits_[a] = 0;
      move(a, distance - loop_.size[a]);
    }
  }

  Index offset[kMaxOperands] = {};

 private:
  ALWAYS_INLINE void move(int axis, Index distance) {
    for (int o = 0; o < loop_.operands; ++o) offset[o] += distance * loop_.step[axis][o];
  }

  const Loop& loop_;
  const int first_;
  Index digits_[kMaxDims];
};

inline Index positions_from(const Loop& loop, int first_axis) {
  Index positions = 1;
  for (int a = first_axis; a < loop.dims; ++a) positions *= loop.size[a];
  return positions;
}

// Leaves half of the smallest L1 cache to the operands themselves.
constexpr Index kStagedElements = 4096 / sizeof(Real);

// The same run of several lines along axis 1, in each operand.
struct LoopBlock {
  Region operand[kMaxOperands];
  Index length, lines;
};

// Where a formula can read or write an operand as it lies.
inline bool is_direct(const Loop& loop, int operand) {
  const Index step = loop.step[0][operand];
  return loop.type[operand] == kRealType && (step == 1 || (step == 0 && operand > 0));
}

// Calls body(block) on all threads. With `staged`, each block fits a staging buffer.
template <class Body>
void for_each_block(const Loop& loop, bool staged, const Body& body) {
  const Index length = loop.size[0], positions = positions_from(loop, 0);
  const Index most = staged ? kStagedElements : positions;
  bool is_strided = false;
  for (int o = 0; o < loop.operands; ++o) is_strided |= loop.step[0][o] < 0 || loop.step[0][o] > 1;
  const auto walk = [&](Range range) {
    Odometer line(loop, 1, range.first / length);
    for (Index first = range.first % length, left = range.count; left > 0;) {
      LoopBlock block;
      const Index room = min(left, most);
      block.length = min(room, length - first);
      block.lines = block.length == length ? line.until_carry(room / length) : 1;
      for (int o = 0; o < loop.operands; ++o) {
        block.operand[o] = {
            element_at(loop.data[o], loop.type[o], line.offset[o] + first * loop.step[0][o]),
            loop.type[o], loop.step[0][o], block.lines > 1 ? loop.step[1][o] : 0};
      }
      body(block);
      left -= block.lines * block.length;
      if ((first += block.length) < length) continue;
      first = 0;
      line.advance(block.lines);
    }
  };
  parallel_ranges(positions, is_strided ? 4 : 1, walk, kLanes);
}

// Calls apply(formula, block) with blocks in which every operand is direct.
inline void map_blocks(const Loop& loop, void (*apply)(const void*, const LoopBlock&),
                       const void* formula) {
  bool staged = false;
  for (int o = 0; o < loop.operands; ++o) staged |= !is_direct(loop, o);
  for_each_block(loop, staged, [&](const LoopBlock& given) {
    if (!staged) return apply(formula, given);
    alignas(64) Real buffers[kMaxOperands][kStagedElements];
    LoopBlock block = given;
    for (int o = 1; o < loop.operands; ++o) {
      if (is_direct(loop, o)) continue;
      // What a broadcast repeats is converted once.
      const Region& from = given.operand[o];
      const Index length = from.step ? block.length : 1, pitch = from.line_step ? length : 0;
      widen_block(buffers[o], pitch, from, length, pitch ? block.lines : 1);
      block.operand[o] = {buffers[o], kRealType, from.step != 0, pitch};
    }
    if (is_direct(loop, 0)) return apply(formula, block);
    block.operand[0] = {buffers[0], kRealType, 1, block.length};
    apply(formula, block);
    round_block(given.operand[0], buffers[0], block.length, block.length, block.lines);
  });
}

// A repeated element is read from a vector of copies, whose address a mask keeps from advancing.
// The formula is also given vectors that it does not use.
template <int Inputs, class Formula>
void map_lines(const void* erased, const LoopBlock& block) {
  const Formula formula = *static_cast<const Formula*>(erased);
  Real copies[Inputs + 1][kLanes];
  Real* line[Inputs + 1];
  Index masks[Inputs + 1], line_steps[Inputs + 1];
  UNROLL for (int o = 0; o <= Inputs; ++o) {
    masks[o] = -block.operand[o].step;
    line[o] = static_cast<Real*>(block.operand[o].data);
    line_steps[o] = block.operand[o].line_step;
  }
  for (Index lines = block.lines, length = block.length; lines > 0; --lines) {
    const Real* start[Inputs + 1];
    UNROLL for (int o = 1; o <= Inputs; ++o) {
      store(copies[o], broadcast(load_one(line[o])));
      start[o] = masks[o] ? line[o] : copies[o];
    }
    const auto apply = [&](Index i, Index count) INLINE_LAMBDA {
      Vector inputs[kMaxOperands] = {};
      UNROLL for (int o = 1; o <= Inputs; ++o)
        inputs[o] = load(start[o] + (i & masks[o]), count);
      store(line[0] + i, formula(inputs[1], inputs[2], inputs[3]), count);
    };
    for_each_vector(length, apply);
    UNROLL for (int o = 0; o <= Inputs; ++o)
      line[o] += line_steps[o];
  }
}

template <int Inputs, class Formula>
void map_loop(const Loop& loop, const Formula& formula) {
  map_blocks(loop, map_lines<Inputs, Formula>, &formula);
}

}  // namespace rushlight::RUSHLIGHT_ISA
