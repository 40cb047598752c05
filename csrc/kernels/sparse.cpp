// Products of a sparse matrix with dense ones. Each index is
// checked where it is read, and a kernel returns whether all were in range.
//
// Compiled once for each instruction set and element type.
#include "../sparse_kernels.h"
#include "work.h"

namespace rushlight::RUSHLIGHT_ISA {

// How many vectors of a result's row are summed in registers at once.
constexpr int kSparseVectors = 8;
// The rows of the dense matrix come in no order. If it is too large for a core's own cache, each is
// fetched so many entries ahead.
constexpr Index kPrefetchEntries = 16, kCachedBytes = 1 << 20;
constexpr int kLineBytes = 64;
// A narrow row of so many entries is cut into several sums, so that no addition waits for the last.
constexpr Index kLongRow = 16;

ALWAYS_INLINE bool is_below(Index index, Index limit) {
  return static_cast<std::size_t>(index) < static_cast<std::size_t>(limit);
}

// Some rows of the result, in the `Vectors` vectors that start at `column`.
template <class Stored, bool Prefetches, int Vectors = kSparseVectors>
bool sparse_product_block(const SparseProduct<Real, Stored> p, Range rows, Index column) {
  if constexpr (Vectors > 1) {
    if (p.columns - column <= (Vectors - 1) * kLanes) {
      return sparse_product_block<Stored, Prefetches, Vectors - 1>(p, rows, column);
    }
  }
  const Index last_lanes = p.columns - column - (Vectors - 1) * kLanes;
  const Stored* dense = p.dense + column;
  for (Index row = rows.first; row < rows.end(); ++row) {
    const Index start = p.starts[row], stop = p.starts[row + 1];
    if (start < 0 || stop > p.entries) return false;
    Vector sums[Vectors] = {};
    const auto add_entry = [&](Index k, Vector* totals) INLINE_LAMBDA {
      const Index source = p.sources[k];
      if (!is_below(source, p.depth)) return false;
      if constexpr (Prefetches) {
        // A prefetch cannot fault, so this index needs no check.
        const std::uintptr_t ahead = p.sources[min(k + kPrefetchEntries, p.entries - 1)];
        const auto address =
            reinterpret_cast<std::uintptr_t>(dense) + ahead * p.columns * sizeof(Stored);
        UNROLL for (int byte = 0; byte < Vectors * kLanes * int{sizeof(Stored)};
                        byte += kLineBytes)
          __builtin_prefetch(reinterpret_cast<const void*>(address + byte));
      }
      const Stored* line = dense + source * p.columns;
      const Vector weight = broadcast(p.weights[k]);
      UNROLL for (int v = 0; v < Vectors; ++v) {
        const Vector value = load(line + v * kLanes, v == Vectors - 1 ? last_lanes : kLanes);
        totals[v] = multiply_add(weight, value, totals[v]);
      }
      return true;
    };
    Index k = start;
    if (Vectors == 1 && stop - start >= kLongRow) {
      Vector odd{};
      for (; k + 1 < stop; k += 2) {
        if (!add_entry(k, sums) || !add_entry(k + 1, &odd)) return false;
      }
      sums[0] += odd;
    }
    for (; k < stop; ++k) {
      if (!add_entry(k, sums)) return false;
    }
    Real* out = p.out + row * p.columns + column;
    UNROLL for (int v = 0; v < Vectors; ++v)
      store(out + v * kLanes, sums[v], v == Vectors - 1 ? last_lanes : kLanes);
  }
  return true;
}

template <class Stored>
bool sparse_times_vector(const SparseProduct<Real, Stored> p, Range rows) {
  for (Index row = rows.first; row < rows.end(); ++row) {
    const Index stop = p.starts[row + 1];
    Index k = p.starts[row];
    if (k < 0 || stop > p.entries) return false;
    Real total = 0;
    if (stop - k >= kLongRow) {
      Real sums[4] = {};
      for (; k + 4 <= stop; k += 4) {
        UNROLL for (int i = 0; i < 4; ++i) {
          if (!is_below(p.sources[k + i], p.depth)) return false;
          sums[i] += p.weights[k + i] * widen(load_one(p.dense + p.sources[k + i]));
        }
      }
      total = (sums[0] + sums[1]) + (sums[2] + sums[3]);
    }
    for (; k < stop; ++k) {
      if (!is_below(p.sources[k], p.depth)) return false;
      total += p.weights[k] * widen(load_one(p.dense + p.sources[k]));
    }
    p.out[row] = total;
  }
  return true;
}

// Whether body(range) is true for all of `count` items that each touch so many `elements`.
template <class Body>
bool all_of_ranges(Index count, Index elements, const Body& body) {
  bool all = true;
  parallel_ranges(count, elements, [&](Range range) {
    if (!body(range)) __atomic_store_n(&all, false, __ATOMIC_RELAXED);
  });
  return all;
}

template <class Stored>
bool sparse_product(const SparseProduct<Real, Stored>& p) {
  auto* block = sparse_product_block<Stored, true>;
  // The 16-bit types are mostly large tables, and do without a second copy of the loops.
  if constexpr (std::is_same_v<Stored, Real>) {
    if (p.depth * p.columns <= kCachedBytes / Index{sizeof(Real)})
      block = sparse_product_block<Stored, false>;
  }
  return all_of_ranges(p.rows, (1 + p.entries / p.rows) * p.columns, [&](Range rows) {
    if (p.columns == 1) return sparse_times_vector(p, rows);
    for (Index column = 0; column < p.columns; column += kSparseVectors * kLanes) {
      if (!block(p, rows, column)) return false;
    }
    return true;
  });
}

inline bool sampled_product(const SampledProduct<Real>& p) {
  return all_of_ranges(p.entries, p.depth, [p](Range entries) {
    for (Index k = entries.first; k < entries.end(); ++k) {
      const Index row = p.rows[k], column = p.columns[k];
      if (!is_below(row, p.left_rows) || !is_below(column, p.right_rows)) return false;
      const Real *left = p.left + row * p.depth, *right = p.right + column * p.depth;
      Vector sum{};
      for_each_vector(p.depth, [&](Index i, Index count) INLINE_LAMBDA {
        sum = multiply_add(load(left + i, count), load(right + i, count), sum);
      });
      p.out[k] = sum_lanes(sum);
    }
    return true;
  });
}

// Gustavson's algorithm, for one row. `last_row` says for each column which row has met it last.
inline bool sparse_sparse_row(const SparseSparseProduct<Real> p, Index row, Index* last_row,
                              Real* sums) {
  const bool fills = p.out_columns != nullptr;
  const Index first = fills ? p.out_starts[row] : 0;
  Index place = first;
  for (Index k = p.left.starts[row]; k < p.left.starts[row + 1]; ++k) {
    const Index source = p.left.columns[k], stop = p.right.starts[source + 1];
    const Real weight = p.left.values[k];
    for (Index j = p.right.starts[source]; j < stop; ++j) {
      const Index column = p.right.columns[j];
      const bool is_new = last_row[column] != row;
      last_row[column] = row;
      if (fills && is_new) {
        if (place >= p.out_starts[row + 1]) return false;
        p.out_columns[place] = column;
        sums[column] = 0;
      }
      if (fills) sums[column] += weight * p.right.values[j];
      place += is_new;
    }
  }
  if (!fills) p.out_starts[row + 1] = place;
  for (Index k = first; fills && k < place; ++k) p.out_values[k] = sums[p.out_columns[k]];
  return true;
}

inline bool sparse_sparse_product(const SparseSparseProduct<Real>& p) {
  const Index tasks_wanted = clamp(p.multiply_adds / kTaskElements, 1, 2 * kManyTasks);
  const Blocks blocks(p.rows, divide_up(p.rows, tasks_wanted));
  bool all = true;
  on_each_thread(blocks.count, [&](Tasks& tasks) {
    const Scratch<Index> last_row(p.columns);
    const Scratch<Real> sums(p.columns);
    for (Index column = 0; column < p.columns; ++column) last_row[column] = -1;
    for (Index block; (block = tasks.take()) >= 0;) {
      for (Index row = blocks[block].first; row < blocks[block].end(); ++row) {
        if (!sparse_sparse_row(p, row, last_row, sums)) {
          __atomic_store_n(&all, false, __ATOMIC_RELAXED);
        }
      }
    }
  });
  return all;
}

// A counting sort of the entries by their row, which keeps their order within each.
inline bool sort_by_row(const RowSort c) {
  for (Index row = 0; row <= c.row_count; ++row) c.starts[row] = 0;
  for (Index k = 0; k < c.entries; ++k) {
    const Index row = c.rows[k];
    if (!is_below(row, c.row_count)) return false;
    ++c.starts[row + 1];
  }
  // For now `starts[row + 1]` is where the row's next entry goes, which ends as the row's end.
  for (Index row = 0, total = 0; row < c.row_count; ++row) {
    const Index count = c.starts[row + 1];
    c.starts[row + 1] = total;
    total += count;
  }
  for (Index k = 0; k < c.entries; ++k) {
    const Index row = c.rows[k];
    if (!is_below(row, c.row_count)) return false;
    const Index place = c.starts[row + 1]++;
    if (place >= c.entries) return false;
    c.order[place] = k;
  }
  return true;
}

extern const SparseKernels<Real> sparse_kernels = {
    sparse_product<Real>,
    sampled_product,
    sort_by_row,
    sparse_sparse_product,
#ifdef RUSHLIGHT_FLOAT64
    nullptr,
    nullptr,
#else
    sparse_product<BFloat16>, sparse_product<Float16>,
#endif
};

}  // namespace rushlight::RUSHLIGHT_ISA
