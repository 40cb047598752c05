// Moving blocks of a matrix into the order in which a kernel wants to read them.
#pragma once

#include "../work.h"

namespace rushlight::RUSHLIGHT_ISA {

// Two ways to say where the rows of a matrix start.
struct Stepped {
  Index step;
  ALWAYS_INLINE Index operator[](Index i) const { return i * step; }
};

struct Listed {
  const Index* offsets;
  ALWAYS_INLINE Index operator[](Index i) const { return offsets[i]; }
};

constexpr Index kLineElements = 64 / sizeof(Real);

// Sends for a run that may reach outside its array, which a prefetch does not mind.
ALWAYS_INLINE void prefetch_run(const Real* start, Index length) {
  for (Index i = 0; i < length; i += kLineElements) __builtin_prefetch(start + i, 0, 2);
}

ALWAYS_INLINE void copy_run(Real* target, const Real* source, Index length) {
  for_each_vector(length, [=](Index i, Index count) INLINE_LAMBDA {
    store(target + i, load(source + i, count), count);
  });
}

ALWAYS_INLINE void fill_run(Real* target, Index length, Real value) {
  for_each_vector(length,
                  [=](Index i, Index count) INLINE_LAMBDA { store(target + i, broadcast(value), count); });
}

ALWAYS_INLINE void zero_run(Real* target, Index length) { fill_run(target, length, 0); }

// Reads `rows` runs of `columns`, both at most kLanes, and writes `columns` runs of `written`.
template <class Offsets, class Target, class Source>
ALWAYS_INLINE void transpose_square(Target* target, Offsets target_rows, const Source* source,
                                    Index source_step, Index rows, Index columns, Index written) {
  Vector square[kLanes];
  UNROLL for (int i = 0; i < kLanes; ++i) {
    square[i] = i < rows ? load(source + i * source_step, columns) : Vector{};
  }
  transpose(square);
  UNROLL for (int i = 0; i < kLanes; ++i) {
    if (i < columns) store(target + target_rows[i], square[i], written);
  }
}

// target[column][row] = source[row][column]. With `Padded`, zeros fill each run's last vector.
template <bool Padded, class Target = Real, class Source = Real>
void transpose_block(Given<Target>* target, Index target_step, const Given<Source>* source,
                     Index source_step, Index rows, Index columns) {
  for_each_vector(rows, [=](Index row, Index height) INLINE_LAMBDA {
    for_each_vector(columns, [=](Index column, Index width) INLINE_LAMBDA {
      // The CPU does not foresee the jump to the next rows (conv1d in the layer sweep).
      UNROLL for (int i = 0; i < kLanes; ++i)
        __builtin_prefetch(source + (row + kLanes + i) * source_step + column, 0, 2);
      transpose_square(target + column * target_step + row, Stepped{target_step},
                       source + row * source_step + column, source_step, height, width,
                       Padded ? kLanes : height);
    });
  });
}

// The same with padding, to runs that may start anywhere.
inline void transpose_to_listed(Real* target, Listed target_rows, const Real* source,
                                Index source_step, Index rows, Index columns) {
  for_each_vector(rows, [=](Index row, Index height) INLINE_LAMBDA {
    for_each_vector(columns, [=](Index column, Index width) INLINE_LAMBDA {
      transpose_square(target + row, Listed{target_rows.offsets + column},
                       source + row * source_step + column, source_step, height, width, kLanes);
    });
  });
}

// Copies a block with any steps into rows that are `pitch` apart and end in a whole vector.
// The 16-bit floats are widened on the way.
template <class Source = Real>
void pack_block(Real* target, Index pitch, const Given<Source>* source, Index rows, Index row_step,
                Index columns, Index column_step) {
  if (column_step == 1 || columns == 1) {
    constexpr Index kRowsAhead = 32;  // the strided weight gradients of resnet
    for (Index row = 0; row < rows; ++row, target += pitch, source += row_step) {
      for_each_vector(columns, [=](Index i, Index count) INLINE_LAMBDA {
        store(target + i, load_swept(source + i, count, kRowsAhead * row_step));
      });
    }
  } else if (column_step == 0) {
    for (Index row = 0; row < rows; ++row)
      fill_run(target + row * pitch, round_up(columns, kLanes),
               widen(load_one(source + row * row_step)));
  } else if (row_step == 1) {
    transpose_block<true, Real, Source>(target, pitch, source, column_step, columns, rows);
  } else {
    // A few rows at a time, so that both sides stay in the cache whichever way the source runs.
    for (Index first = 0; first < rows; first += kLanes) {
      for (Index i = 0; i < round_up(columns, kLanes); ++i) {
        for (Index row = first; row < min(first + kLanes, rows); ++row) {
          target[row * pitch + i] =
              i < columns ? widen(load_one(source + row * row_step + i * column_step)) : 0;
        }
      }
    }
  }
}

// Elements where they lie, if they need no widening, and otherwise null.
template <class Stored>
ALWAYS_INLINE const Real* in_place([[maybe_unused]] const Stored* elements) {
  if constexpr (std::is_same_v<Stored, Real>) return elements;
  return nullptr;
}

// A pitch of whole vectors that is no multiple of 256 bytes, so rows spread over the cache's sets.
constexpr Index spread_pitch(Index length) {
  const Index pitch = round_up(length, kLanes);
  return pitch % (4 * kLineElements) == 0 ? pitch + kLineElements : pitch;
}

}  // namespace rushlight::RUSHLIGHT_ISA
