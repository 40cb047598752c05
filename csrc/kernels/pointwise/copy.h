// Copies between any steps and types. A conversion passes through `Real`.
#pragma once

#include "loop_nest.h"

namespace rushlight::RUSHLIGHT_ISA {

// to[column][row] = from[row][column], for a block of any types that fits a staging buffer.
inline void transpose_staged(const Region& to, const Region& from, Index rows, Index columns) {
  alignas(64) Real given[kStagedElements], turned[kStagedElements];
  widen_block(given, columns, from, columns, rows);
  transpose_block<false>(turned, rows, given, columns, rows, columns);
  round_block(to, turned, rows, rows, columns);
}

// A copy whose source is contiguous along another axis than its target goes square by square.
inline bool copy_transposed(const Loop& original) {
  if (original.step[0][0] != 1 || original.step[0][1] <= 1) return false;
  int across = 1;
  while (across < original.dims && original.step[across][1] != 1) ++across;
  if (across == original.dims) return false;
  const bool staged = original.type[0] != kRealType || original.type[1] != kRealType;
  // Staging lines shorter than a vector costs more than reading them with a stride.
  if (staged && original.size[across] < kLanes) return false;

  Loop loop = original;
  for (int o = 0; o < 2; ++o) {
    loop.step[1][o] = original.step[across][o];
    loop.step[across][o] = original.step[1][o];
  }
  loop.size[1] = original.size[across];
  loop.size[across] = original.size[1];

  // Long runs on the side that is written were the fastest on 56x56 and 75x75 images (layer sweep).
  const Blocks rows(loop.size[0], staged ? kStagedElements / 32 : 512, kLanes),
      columns(loop.size[1], 32, kLanes);
  const Index blocks = rows.count * columns.count, to_step = loop.step[1][0],
              from_step = loop.step[0][1];
  parallel_ranges(positions_from(loop, 2) * blocks, rows.size * columns.size, [&](Range range) {
    for (Index i = range.first; i < range.end(); ++i) {
      const Odometer plane(loop, 2, i / blocks);
      const Range r = rows[i % rows.count], c = columns[i % blocks / rows.count];
      void* to =
          element_at(loop.data[0], loop.type[0], plane.offset[0] + c.first * to_step + r.first);
      void* from =
          element_at(loop.data[1], loop.type[1], plane.offset[1] + r.first * from_step + c.first);
      if (staged) {
        transpose_staged({to, loop.type[0], 1, to_step}, {from, loop.type[1], 1, from_step},
                         r.count, c.count);
      } else {
        transpose_block<false>(static_cast<Real*>(to), to_step, static_cast<Real*>(from), from_step,
                               r.count, c.count);
      }
    }
  });
  return true;
}

// Whether a function of one operand reads and writes runs of the same 16-bit type.
inline bool has_narrow_runs(const Loop& loop) {
  return loop.type[0] == loop.type[1] && Type::bits16 <= loop.type[0] &&
         loop.type[0] <= Type::float16 && loop.step[0][0] == 1 && loop.step[0][1] == 1;
}

// Keeps some bits of each 16-bit element, and then flips some. That is all that a sign takes.
inline void copy_bits16(const Loop& loop, std::uint16_t kept, std::uint16_t flipped) {
  using Bits = std::uint16_t;
  using Run = Bits __attribute__((vector_size(kVectorBytes)));
  constexpr Index kRun = kVectorBytes / sizeof(Bits);
  for_each_block(loop, false, [=](const LoopBlock& block) {
    const Region to = block.operand[0], from = block.operand[1];
    const Index length = block.length;
    const Index in_runs =
        to.step == 1 && (from.step == 1 || from.step == 0) ? length / kRun * kRun : 0;
    for (Index line = 0, lines = block.lines; line < lines; ++line) {
      Bits* const target = static_cast<Bits*>(to.data) + line * to.line_step;
      const Bits* const source = static_cast<Bits*>(from.data) + line * from.line_step;
      Run run = Run{} + load_one(source);
      for (Index i = 0; i < in_runs; i += kRun) {
        if (from.step == 1) __builtin_memcpy(&run, source + i, sizeof run);
        const Run changed = (run & kept) ^ flipped;
        __builtin_memcpy(target + i, &changed, sizeof changed);
      }
      for (Index i = in_runs; i < length; ++i)
        store_one<Bits>(target + i * to.step, (load_one(source + i * from.step) & kept) ^ flipped);
    }
  });
}

// Where one side is made of runs of `Real`, it takes the place of the staging buffer.
inline void copy(const Loop& loop) {
  if (copy_transposed(loop)) return;
  if (loop.type[0] == Type::bits16) return copy_bits16(loop, 0xffff, 0);
  const bool to_runs = is_direct(loop, 0), from_runs = is_direct(loop, 1) && loop.step[0][1] == 1;
  for_each_block(loop, !to_runs && !from_runs, [=](const LoopBlock& block) {
    const Region &to = block.operand[0], &from = block.operand[1];
    const Index length = block.length, lines = block.lines;
    if (to_runs) return widen_block(static_cast<Real*>(to.data), to.line_step, from, length, lines);
    if (from_runs)
      return round_block(to, static_cast<Real*>(from.data), from.line_step, length, lines);
    alignas(64) Real buffer[kStagedElements];
    widen_block(buffer, length, from, length, lines);
    round_block(to, buffer, length, length, lines);
  });
}

}  // namespace rushlight::RUSHLIGHT_ISA
