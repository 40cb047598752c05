// Attention, a block of queries and a block of keys at a time, so that no whole matrix of scores
// ever exists. The backward pass computes each block of weights again.
//
// Everything is transposed, so that the lanes of a vector are queries: scores = key @ query.T, and
// out.T = value.T @ weights. The softmax then runs down the columns with no sums across lanes, and
// keys and values are left operands, which the tile reads where they lie.
#pragma once

#include "../gemm/tile.h"
#include "heads.h"

namespace rushlight::RUSHLIGHT_ISA {

// A block of scores stays in the L1 cache (gpt, and the op sweep).
constexpr Index kQueryBlock = kPanelColumns, kKeyBlock = 12 * kTileRows;

// out (+)= left @ right, where the rows of `right` end in a whole vector.
inline void multiply_blocks(Matrix<Real> out, Matrix<Real> left, Matrix<Real> right, Index rows,
                            Index depth, Index columns, bool accumulate,
                            Upcoming first_upcoming = {}, Upcoming second_upcoming = {}) {
  for (Index first = 0; first < columns; first += kPanelColumns) {
    multiply_panel(Panel<Stepped>{left.data,
                                  {left.row_step},
                                  {left.column_step},
                                  right.data + first,
                                  {right.row_step},
                                  out.data + first,
                                  {out.row_step},
                                  rows,
                                  depth,
                                  min(kPanelColumns, columns - first),
                                  accumulate,
                                  nullptr,
                                  {first_upcoming, second_upcoming}});
    first_upcoming = second_upcoming = {};
  }
}

// A block of the queries of one head.
template <class Stored>
class Queries {
 public:
  Queries(const Attention<Stored>& attention, Index head, Range range)
      : a_(attention),
        head_(head),
        sample_(head / a_.heads),
        head_in_sample_(head % a_.heads),
        shared_head_(head_in_sample_ / a_.group),
        range_(range),
        columns_(round_up(range.count, kLanes)),
        transposed_(a_.width, columns_),
        scores_(kKeyBlock, columns_),
        mask_(a_.mask.data ? kKeyBlock : 0, columns_),
        kept_(a_.kept.data ? kKeyBlock : 0, columns_),
        widened_(in_place(a_.key.data) ? 0 : kKeyBlock, max(a_.width, a_.value_width)),
        keys_(a_.causal ? min(a_.keys, range.end()) : a_.keys, kKeyBlock, kTileRows) {
    transposed_.pack(own_rows(a_.query).transposed(), a_.width, range.count);
  }

  // Keeps a running softmax: when a block raises the highest score, the sums so far are scaled
  // down.
  void attend() const {
    const Block out(a_.value_width, columns_);
    Real peaks[kQueryBlock], totals[kQueryBlock] = {};
    fill_run(peaks, columns_, -kInfinity);
    for (Index block = 0; block < keys_.count; ++block) {
      const Range keys = keys_[block];
      multiply(keys);
      for (Index q = 0; q < columns_; q += kLanes) {
        const Vector peak = at_least(load(peaks + q), score(keys, q)), shift = finite(peak);
        const Vector shrink = decay(load(peaks + q) - shift, kLowestScore);
        Vector total{};
        Real *const scores = scores_.at(0, q), *const kept = dropout_factors(q);
        for (Index i = 0, step = columns_, end = keys.count * step; i < end; i += step) {
          const Vector weight = decay(load(scores + i) - shift, kLowestScore);
          store(scores + i, kept ? weight * load(kept + i) : weight);
          total += weight;
        }
        store(peaks + q, peak);
        store(totals + q, multiply_add(load(totals + q), shrink, total));
        if (block > 0) scale_columns(out, a_.value_width, q, shrink);
      }
      multiply_blocks(out, rows_of(a_.value, keys, a_.value_width).transposed(), scores_,
                      a_.value_width, keys.count, columns_, block > 0,
                      next_head(a_.value, keys, a_.value_width),
                      next_head(a_.out, keys, a_.value_width));
    }
    for_each_vector(range_.count, [&](Index q, Index lanes) INLINE_LAMBDA {
      // A query that may see nothing gets zeros.
      const Vector total = load(totals + q), inverse = total == 0 ? Vector{} : 1.0f / total;
      scale_columns(out, a_.value_width, q, inverse);
      store(own(a_.peaks) + q, finite(load(peaks + q)), lanes);
      store(own(a_.inverses) + q, inverse, lanes);
    });
    unpack(own_rows(a_.out), out, a_.value_width);
  }

  // Writes the gradient of these queries, and adds their share to those of the keys and values.
  void differentiate(const AttentionGradients<Real>& by) const {
    const Index count = range_.count;
    const Block query_rows(count, a_.width), gradient_rows(count, a_.value_width);
    const Block gradient(a_.value_width, columns_), out(a_.value_width, columns_);
    const Block by_scores(kKeyBlock, columns_), by_query(a_.width, columns_);
    query_rows.pack(own_rows(a_.query), count, a_.width);
    gradient_rows.pack(own_rows(by.out), count, a_.value_width);
    gradient.pack(gradient_rows.transposed(), a_.value_width, count);
    out.pack(own_rows(a_.out).transposed(), a_.value_width, count);
    // The softmax's gradient needs the weighted mean of the weights' gradients, which is out .
    // gradient.
    Real means[kQueryBlock];
    for (Index q = 0; q < columns_; q += kLanes) {
      Vector mean{};
      for (Index i = 0; i < a_.value_width; ++i)
        mean = multiply_add(load(out.at(i, q)), load(gradient.at(i, q)), mean);
      store(means + q, mean);
    }

    for (Index block = 0; block < keys_.count; ++block) {
      const Range keys = keys_[block];
      multiply(keys);
      multiply_blocks(by_scores, shared(a_.value, keys), gradient, keys.count, a_.value_width,
                      columns_, false, next_head(a_.value, keys, a_.value_width),
                      next_head(a_.out, keys, a_.value_width));
      for (Index q = 0; q < columns_; q += kLanes) {
        const Vector peak = load(own(a_.peaks) + q, count - q),
                     inverse = load(own(a_.inverses) + q, count - q);
        const Vector mean = load(means + q), scale = broadcast(a_.scale);
        score(keys, q);
        Real *const scores = scores_.at(0, q), *const kept = dropout_factors(q);
        Real* const slopes = by_scores.at(0, q);
        for (Index i = 0, step = columns_, end = keys.count * step; i < end; i += step) {
          const Vector weight = decay(load(scores + i) - peak, kLowestScore) * inverse;
          const Vector slope = kept ? load(slopes + i) * load(kept + i) : load(slopes + i);
          store(scores + i, kept ? weight * load(kept + i) : weight);
          store(slopes + i, (slope - mean) * weight * scale);
        }
      }
      multiply_blocks(shared(by.value, keys), scores_, gradient_rows, keys.count, count,
                      a_.value_width, true, next_head(by.out, keys, a_.value_width),
                      next_head(by.value, keys, a_.value_width));
      multiply_blocks(shared(by.key, keys), by_scores, query_rows, keys.count, count, a_.width,
                      true);
      multiply_blocks(by_query, shared(a_.key, keys).transposed(), by_scores, a_.width, keys.count,
                      columns_, block > 0, next_head(by.query, keys, a_.width),
                      next_head(by.key, keys, a_.width));
    }
    unpack(own_rows(by.query), by_query, a_.width);
  }

 private:
  template <class Element>
  Matrix<Element> own_rows(const Heads<Element>& heads) const {
    return head_of(heads, sample_, head_in_sample_).from_row(range_.first);
  }

  template <class Element>
  Matrix<Element> shared(const Heads<Element>& heads, Range keys) const {
    return head_of(heads, sample_, shared_head_).from_row(keys.first);
  }

  // Some keys or values in the wide type: where they lie, or widened until the next call.
  Matrix<Real> rows_of(const Heads<Stored>& heads, Range keys, [[maybe_unused]] Index width) const {
    if constexpr (std::is_same_v<Stored, Real>) {
      return shared(heads, keys);
    } else {
      widened_.pack(shared(heads, keys), keys.count, width);
      return widened_;
    }
  }

  // A head is a short piece of many long rows, which the CPU does not foresee. In self-attention,
  // each block of queries has its first products prefetch its own rows of the next head (embed).
  template <class Element>
  Upcoming next_head([[maybe_unused]] const Heads<Element>& heads, Range keys,
                     [[maybe_unused]] Index width) const {
    if (keys.first > 0 || a_.keys != a_.queries || a_.group > 1) return {};
    if constexpr (std::is_same_v<Element, Real>) {
      const bool is_last = head_in_sample_ + 1 == a_.heads;
      const Matrix<Real> next =
          head_of(heads, sample_ + is_last, is_last ? 0 : head_in_sample_ + 1);
      return {next.from_row(range_.first).data, divide_up(width, kLineElements), kLineElements,
              next.row_step};
    }
    return {};
  }

  Real* own(Real* statistics) const { return statistics + head_ * a_.queries + range_.first; }

  Real* dropout_factors(Index q) const { return a_.kept.data ? kept_.at(0, q) : nullptr; }

  static void scale_columns(const Block& block, Index rows, Index q, Vector factor) {
    Real* column = block.at(0, q);
    for (const Index step = block.row_step; rows > 0; --rows, column += step)
      store(column, load(column) * factor);
  }

  void unpack(Matrix<Stored> target, const Block& source, Index width) const {
    transpose_block<false, Stored>(target.data, target.row_step, source.data, source.row_step,
                                   width, range_.count);
  }

  // Turns dropout's bits into factors. Any word that starts in the right byte has 25 of them.
  void spread_kept(Range keys) const {
    const Matrix<std::uint8_t> bytes = own_rows(a_.kept);
    for (Index q = 0; q < columns_; q += kLanes) {
      for (Index first = 0; first < keys.count; first += 24) {
        const Index key = keys.first + first;
        alignas(64) Integer words[kLanes] = {};
        for (Index lane = 0; lane < min(kLanes, range_.count - q); ++lane)
          __builtin_memcpy(words + lane, bytes.from_row(q + lane).data + key / 8, 4);
        Integers flags;
        __builtin_memcpy(&flags, words, sizeof flags);
        flags >>= static_cast<int>(key % 8);
        for (Index k = first; k < min(first + 24, keys.count); ++k, flags >>= 1)
          store(kept_.at(k, q), (flags & 1) != 0 ? broadcast(a_.kept_scale) : Vector{});
      }
    }
  }

  // Fills `scores_` with products, and `mask_` and `kept_`, with a row for each of these keys.
  void multiply(Range keys) const {
    if (a_.kept.data != nullptr) spread_kept(keys);
    if (a_.mask.data != nullptr)
      mask_.pack(own_rows(a_.mask).transposed().from_row(keys.first), keys.count, range_.count);
    multiply_blocks(scores_, rows_of(a_.key, keys, a_.width), transposed_, keys.count, a_.width,
                    columns_, false, next_head(a_.query, keys, a_.width),
                    next_head(a_.key, keys, a_.width));
  }

  // Scales and masks the products of one vector of queries, and returns their highest scores.
  ALWAYS_INLINE Vector score(Range keys, Index q) const {
    Real *const scores = scores_.at(0, q), *const mask = a_.mask.data ? mask_.at(0, q) : nullptr;
    const Vector scale = broadcast(a_.scale), lowest = broadcast(-kInfinity);
    const Index step = columns_;
    const Index seen_by_all =
        a_.causal ? clamp(range_.first + q + 1 - keys.first, 0, keys.count) : keys.count;
    const auto scaled = [=](Index i) INLINE_LAMBDA {
      return mask ? load(scores + i) * scale + load(mask + i) : load(scores + i) * scale;
    };
    Vector peak = lowest;
    const auto keep = [&](Index i, Vector score) INLINE_LAMBDA {
      store(scores + i, score);
      peak = at_least(peak, score);
    };
    for (Index k = 0; k < seen_by_all; ++k) keep(k * step, scaled(k * step));
    const Integers last_visible =
        lane_numbers() + static_cast<int>(min(range_.first + q - keys.first, kKeyBlock));
    for (Index k = seen_by_all; k < keys.count; ++k)
      keep(k * step, last_visible < static_cast<int>(k) ? lowest : scaled(k * step));
    return peak;
  }

  const Attention<Stored> a_;
  const Index head_, sample_, head_in_sample_, shared_head_;
  const Range range_;
  const Index columns_;
  const Block transposed_, scores_, mask_, kept_, widened_;
  const Blocks keys_;
};

// What a block of queries costs, counted like the elements of an element-wise pass.
template <class Stored>
Index block_cost(const Attention<Stored>& a, const Blocks& queries) {
  return queries.size * a.keys * (a.width + a.value_width + 32) / 16;
}

template <class Stored>
void attention(const Attention<Stored>& a) {
  const Blocks queries(a.queries, kQueryBlock, kLanes);
  parallel_ranges(a.batch * a.heads * queries.count, block_cost(a, queries), [&](Range range) {
    for (Index i = range.first; i < range.end(); ++i)
      Queries(a, i / queries.count, queries[i % queries.count]).attend();
  });
}

// All the queries of a group of heads add to the same keys and values, so a group is not cut.
inline void attention_gradients(const Attention<Real>& a, const AttentionGradients<Real>& by) {
  const Blocks queries(a.queries, kQueryBlock, kLanes);
  const Index groups = a.heads / a.group,
              cost = 2 * a.group * queries.count * block_cost(a, queries);
  parallel_ranges(a.batch * groups, cost, [&](Range range) {
    for (Index i = range.first; i < range.end(); ++i) {
      for (Index k = 0; k < a.keys; ++k) {
        zero_run(head_of(by.key, i / groups, i % groups).from_row(k).data, a.width);
        zero_run(head_of(by.value, i / groups, i % groups).from_row(k).data, a.value_width);
      }
      for (Index head = i * a.group; head < (i + 1) * a.group; ++head) {
        for (Index block = 0; block < queries.count; ++block)
          Queries(a, head, queries[block]).differentiate(by);
      }
    }
  });
}

}  // namespace rushlight::RUSHLIGHT_ISA
