// Products of a few vectors with one large matrix, such as a layer's weight when decoding. Packing
// would cost more than the arithmetic, so the matrix is read once, where it lies, in memory order.
//
//   its lines run along the depth:   each result is a dot product      `dot_products`
//   they run across it:              the result is a sum of its rows   `add_weighted_rows`
#pragma once

#include "../../runtime/read_ahead.h"
#include "epilogue.h"

namespace rushlight::RUSHLIGHT_ISA {

// A tile of dot products keeps its sums and a vector of each of the few in registers. SSE2 needs
// one more for each product.
constexpr int kDotLines = 4, kDotVectors = kRegisters == 32 ? 6 : kVectorBytes > 16 ? 3 : 2;

// Writes the sums of the lanes of a, b, c and d, `step` apart.
template <int Lanes = kLanes>
ALWAYS_INLINE void store_lane_sums(Real* out, Index step, Vector a, Vector b, Vector c, Vector d) {
  if constexpr (Lanes < 4) {
    out[0] = sum_lanes(a), out[step] = sum_lanes(b);
    out[2 * step] = sum_lanes(c), out[3 * step] = sum_lanes(d);
  } else {
    const auto join = [](Vector x, Vector y) INLINE_LAMBDA {
      return shuffle<Interleave<0>>(x, y) + shuffle<Interleave<1>>(x, y);
    };
    Vector sums = join(join(a, c), join(b, d));
    if constexpr (Lanes > 4) sums += shuffle<Exchange<Lanes / 2>>(sums, sums);
    if constexpr (Lanes > 8) sums += shuffle<Exchange<Lanes / 4>>(sums, sums);
    UNROLL for (int i = 0; i < 4; ++i)
      out[i * step] = sums[i];
  }
}

template <class Element>
struct Rows {
  const Element* operator[](Index row) const { return data + row * step; }

  const Element* data;
  Index count, step;
};

// Where a tile sends for the lines that come next, and how far it moves on at each step.
struct Lookahead {
  Index bytes, step;
};

template <int Few, class Stored>
ALWAYS_INLINE void dot_tile(const Stored* const (&lines)[kDotLines], Rows<Real> few, Index depth,
                            Lookahead ahead, Real* out, Index pitch, Index apart) {
  if constexpr (Few > 1) {
    if (few.count < Few) return dot_tile<Few - 1>(lines, few, depth, ahead, out, pitch, apart);
  }
  Vector sums[Few][kDotLines] = {};
  for_each_vector(depth, [&](Index k, Index count) INLINE_LAMBDA {
    Vector shared[Few];
    UNROLL for (int f = 0; f < Few; ++f) {
      shared[f] = load(few[f] + k, count);
      keep_in_register(shared[f]);
    }
    UNROLL for (int line = 0; line < kDotLines; ++line) {
      __builtin_prefetch(reinterpret_cast<const char*>(lines[line]) + ahead.bytes, 0, 2);
      Vector own = load(lines[line] + k, count);
      keep_in_register(own);
      UNROLL for (int f = 0; f < Few; ++f)
        sums[f][line] = multiply_add(own, shared[f], sums[f][line]);
    }
    ahead.bytes += ahead.step;
  });
  UNROLL for (int f = 0; f < Few; ++f)
    store_lane_sums(out + f * pitch, apart, sums[f][0], sums[f][1], sums[f][2], sums[f][3]);
}

// out[f * pitch + m] = few[f] . many[m]. It writes to the next multiple of four in each row.
template <class Stored>
void dot_products(Rows<Stored> many, Rows<Real> few, Index depth, Real* out, Index pitch) {
  const Blocks groups(few.count, kDotVectors);
  // A tile takes a line from each quarter of a band, so that it follows four long streams. Adjacent
  // short lines, which share their pages, come from DRAM up to 40% slower (decode).
  constexpr Index kBytes = sizeof(Stored), kStreamBytes = 8192;
  const Blocks bands(many.count, kDotLines * divide_up(kStreamBytes, depth * kBytes), kDotLines);
  const Index distance = bands.size * many.step * kBytes;
  for (Index band = 0; band < bands.count; ++band) {
    const Index apart = divide_up(bands[band].count, kDotLines);
    for (Index first = bands[band].first, end = first + apart; first < end; ++first) {
      const Stored* lines[kDotLines];
      UNROLL for (int line = 0; line < kDotLines; ++line)
        lines[line] = many[min(first + line * apart, many.count - 1)];
      // Each group of the few fetches its share of the next band, so memory is busy all the time.
      for (Index g = 0; g < groups.count; ++g) {
        const Lookahead ahead{distance + g * depth * kBytes / groups.count,
                              divide_up(kLanes * kBytes, groups.count)};
        dot_tile<kDotVectors>(lines, {few[groups[g].first], groups[g].count, few.step}, depth,
                              ahead, out + groups[g].first * pitch + first, pitch, apart);
      }
    }
  }
}

// out[f * pitch + c] = sum over k of weights[f][k] * many[k][c]. Its rows end in a whole vector.
template <class Stored>
void add_weighted_rows(Rows<Stored> many, Rows<Real> weights, Index columns, Real* out,
                       Index pitch) {
  constexpr int kAtOnce = 8;
  for (Index f = 0; f < weights.count; ++f) zero_run(out + f * pitch, round_up(columns, kLanes));
  const auto add = [&](Index first, auto at_once) INLINE_LAMBDA {
    constexpr int kRows = decltype(at_once)::value;
    for_each_vector(columns, [&](Index column, Index count) INLINE_LAMBDA {
      Vector own[kRows];
      UNROLL for (int k = 0; k < kRows; ++k) {
        __builtin_prefetch(many[first + kAtOnce + k] + column, 0, 2);
        own[k] = load(many[first + k] + column, count);
      }
      for (Index f = 0; f < weights.count; ++f) {
        Vector sum = load(out + f * pitch + column);
        UNROLL for (int k = 0; k < kRows; ++k)
          sum = multiply_add(load_one(weights[f] + first + k), own[k], sum);
        store(out + f * pitch + column, sum);
      }
    });
  };
  Index first = 0;
  for (; first + kAtOnce <= many.count; first += kAtOnce)
    add(first, std::integral_constant<int, kAtOnce>{});
  for (; first < many.count; ++first) add(first, std::integral_constant<int, 1>{});
}

// One matrix of a product, as the few vectors and the many. With `flipped`, the few are the columns
// of the right operand.
template <class Stored>
class FewRows {
 public:
  FewRows(const MatrixProduct<Stored>& product, bool flipped)
      : p_(product),
        flipped_(flipped),
        few_(flipped ? p_.columns : p_.rows),
        many_(flipped ? p_.rows : p_.columns),
        takes_dots_(flipped ? p_.left.column_step == 1 : p_.right.row_step == 1) {}

  void run() const {
    parallel_ranges(p_.batch, few_ * many_ * p_.depth, [&](Range range) {
      for (Index matrix = range.first; matrix < range.end(); ++matrix) multiply(matrix);
    });
    if (p_.batch == 1) note_streamed(operand(!flipped_, 0).data, many_ * p_.depth * sizeof(Stored));
  }

 private:
  // With both as (line, depth).
  Matrices<Stored> operand(bool is_right, Index matrix) const {
    const Matrices<Stored>& m = is_right ? p_.right : p_.left;
    const Stored* data = m.data + matrix * m.batch_step;
    return {data, 0, is_right ? m.column_step : m.row_step, is_right ? m.row_step : m.column_step};
  }

  void multiply(Index matrix) const {
    const Matrices<Stored> few = operand(flipped_, matrix), many = operand(!flipped_, matrix);
    // Each is read many times, so more than one tile's worth is moved to whole cache lines.
    const bool packs = !in_place(few.data) || few.column_step != 1 || few_ > kDotVectors;
    const Index few_pitch = packs ? spread_pitch(p_.depth) : few.row_step;
    const Scratch<Real> packed(packs ? few_ * few_pitch : 0);
    if (packs)
      pack_block<Stored>(packed, few_pitch, few.data, few_, few.row_step, p_.depth,
                         few.column_step);
    const Real* const vectors = packs ? packed : in_place(few.data);

    // A sum of rows is cut along the depth, so that each task reads long runs.
    const Index tasks = 2 * tasks_worth(1.0 * max(few_, 4) * many_ * p_.depth);
    const Blocks parts = takes_dots_ ? Blocks(p_.depth, 8192, 4 * kLanes)
                                     : Blocks(p_.depth, max(32 * few_, p_.depth / 8), 8);
    const Index least = takes_dots_ ? kLanes : 512, most = max(least, 8192 / few_);
    const Blocks blocks(many_, tasks == 2 ? most : clamp(many_ * parts.count / tasks, least, most),
                        kLanes);
    const Index pitch = round_up(blocks.size, max(kLanes, kDotLines)), size = few_ * pitch;
    const Scratch<Real> partials(parts.count > 1 ? parts.count * blocks.count * size : 0);

    const auto work = [&](Index task) {
      const Range depth = parts[task / blocks.count], lines = blocks[task % blocks.count];
      const Scratch<Real> own(parts.count > 1 ? 0 : size);
      Real* const sums = parts.count > 1 ? partials + task * size : own;
      const Stored* corner =
          many.data + lines.first * many.row_step + depth.first * many.column_step;
      const Rows<Real> part{vectors + depth.first, few_, few_pitch};
      if (takes_dots_) {
        dot_products<Stored>({corner, lines.count, many.row_step}, part, depth.count, sums, pitch);
      } else {
        add_weighted_rows<Stored>({corner, depth.count, many.column_step}, part, lines.count, sums,
                                  pitch);
      }
      if (parts.count == 1) finish(matrix, lines, sums, pitch);
    };
    parallel_ranges(parts.count * blocks.count, tasks == 2 ? 1 : kTaskElements, [&](Range range) {
      for (Index task = range.first; task < range.end(); ++task) work(task);
    });
    if (parts.count == 1) return;
    parallel_ranges(blocks.count, parts.count * size, [&](Range range) {
      for (Index block = range.first; block < range.end(); ++block) {
        Real* const sums = partials + block * size;
        for (Index part = 1; part < parts.count; ++part) {
          for (Index i = 0; i < size; i += kLanes)
            store(sums + i, load(sums + i) + load(sums + part * blocks.count * size + i));
        }
        finish(matrix, blocks[block], sums, pitch);
      }
    });
  }

  void finish(Index matrix, Range lines, const Real* sums, Index pitch) const {
    Stored* const out = p_.out + matrix * p_.rows * p_.columns;
    if (!flipped_) {
      store_sums(out + lines.first, p_.columns, sums, pitch, few_, lines.count,
                 p_.bias ? p_.bias + lines.first : nullptr);
    } else if (few_ == 1 && p_.bias == nullptr) {
      store_sums(out + lines.first, 0, sums, pitch, 1, lines.count, nullptr);
    } else {
      store_transposed_sums(out + lines.first * p_.columns, p_.columns, sums, pitch, lines.count,
                            few_, p_.bias);
    }
  }

  const MatrixProduct<Stored> p_;
  const bool flipped_;
  const Index few_, many_;
  const bool takes_dots_;
};

}  // namespace rushlight::RUSHLIGHT_ISA
