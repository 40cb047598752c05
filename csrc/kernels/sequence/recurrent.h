// A recurrent layer over a whole sequence. The weight is packed once, and each step is a product
// followed by the cell, on a block of samples and units that stays in the cache.
#pragma once

#include "../../recurrent_kernels.h"
#include "../gemm/pack.h"
#include "../gemm/tile.h"
#include "recurrent_cells.h"

namespace rushlight::RUSHLIGHT_ISA {

using Steps = rushlight::Steps<Real>;
using Recurrence = rushlight::Recurrence<Real>;
using RecurrenceGradients = rushlight::RecurrenceGradients<Real>;

// A weight up to this size stays in each core's L2 cache (lstm and its neighbours).
constexpr Index kCachedWeightElements = 640 * 1024 / sizeof(Real);
// One up to this size comes fast enough from the L3 cache, given so many samples (lstm at widths
// from 232 to 512).
constexpr Index kStreamedWeightElements = 4096 * 1024 / sizeof(Real), kLeastStreamingSamples = 16;
// A tile of fewer rows takes as long, since it waits for its own additions.
constexpr Index kFewestTaskSamples = 4;
// Units a task when a larger weight is shared out (lstm at width 232, with AVX-512).
constexpr Index kUnitsPerTask = 128;

ALWAYS_INLINE Real* at(const Steps& steps, Index time, Index row, Index column) {
  return steps.data + time * steps.time_step + row * steps.row_step + column;
}

template <class AnyCell>
class Layer {
 public:
  explicit Layer(const Recurrence& recurrence)
      : r_(recurrence),
        panels_(column_panels(r_.units)),
        packed_(panels_.count * kGates * r_.units * panels_.size) {}

  void forward(const Steps& projections, const Real* bias) const {
    pack_weight(1, r_.units);
    walk(r_.length, [&](Index t, Range rows, Range panels) {
      const Range units = units_of(panels);
      const Index gate_step = round_up(units.count, kLanes),
                  pitch = spread_pitch(kGates * gate_step);
      const Scratch<Real> scratch(rows.count * pitch);
      Real* const feedbacks = scratch;
      for (Index i = 0; i < panels.count; ++i) {
        const Index panel = panel_at(panels, i, t);
        for (int gate = 0; gate < kGates; ++gate) {
          const Index unit = panels_[panel].first;
          multiply(feedbacks + gate * gate_step + unit - units.first, pitch,
                   at(r_.hiddens, t, rows.first, 0), r_.hiddens.row_step, rows.count, panel,
                   {gate * r_.units, r_.units}, bias ? bias + gate * r_.units + unit : nullptr,
                   false);
        }
      }
      for_each_unit(rows, units, [=, r = r_](Index row, Index unit, Index lanes) INLINE_LAMBDA {
        Vector projection[kGates], gates[kGates];
        prefetch_gates(projections, t, row, unit, r.units);
        prefetch_gates(r.gates, t, row, unit, r.units);
        load_gates(projection, at(projections, t, row, unit), r.units, lanes);
        load_gates(gates, feedbacks + (row - rows.first) * pitch + unit - units.first, gate_step,
                   lanes);
        const State now = AnyCell::step(projection, gates, state(r, t, row, unit, lanes));
        store_gates(at(r.gates, t, row, unit), gates, r.units, lanes);
        store(at(r.hiddens, t + 1, row, unit), now.hidden, lanes);
        store(at(r.extras, t + 1, row, unit), now.extra, lanes);
      });
    });
  }

  // Each turn first adds what the later step's feedback passes back. One more turn reaches the
  // initial state.
  void backward(const RecurrenceGradients& gradients) const {
    pack_weight(r_.units, 1);
    walk(r_.length + 1, [&](Index turn, Range rows, Range panels) {
      const Range units = units_of(panels);
      const Index t = r_.length - 1 - turn;
      for (Index i = 0; turn > 0 && i < panels.count; ++i) {
        const Index panel = panel_at(panels, i, turn);
        multiply(gradients.hidden + rows.first * r_.units + panels_[panel].first, r_.units,
                 at(gradients.feedbacks, t + 1, rows.first, 0), gradients.feedbacks.row_step,
                 rows.count, panel, {0, kGates * r_.units}, nullptr, true);
      }
      if (t < 0) return;
      for_each_unit(rows, units,
                    [t, r = r_, by = gradients](Index row, Index unit, Index lanes) INLINE_LAMBDA {
                      Real *hidden = by.hidden + row * r.units + unit,
                           *extra = by.extra + row * r.units + unit;
                      prefetch_gates(by.projections, t, row, unit, r.units);
                      prefetch_gates(r.gates, t, row, unit, r.units);
                      State by_now{load(hidden, lanes), load(extra, lanes)};
                      if (by.outputs.data)
                        by_now.hidden += load(at(by.outputs, t, row, unit), lanes);
                      Vector gates[kGates], projection[kGates], feedback[kGates];
                      load_gates(gates, at(r.gates, t, row, unit), r.units, lanes);
                      const State by_old = AnyCell::gradient(
                          gates, state(r, t, row, unit, lanes), state(r, t + 1, row, unit, lanes),
                          {flushed(by_now.hidden), flushed(by_now.extra)}, projection, feedback);
                      store_gates(at(by.projections, t, row, unit), projection, r.units, lanes);
                      if (by.feedbacks.data != by.projections.data)
                        store_gates(at(by.feedbacks, t, row, unit), feedback, r.units, lanes);
                      store(hidden, by_old.hidden, lanes);
                      store(extra, by_old.extra, lanes);
                    });
    });
  }

 private:
  static constexpr int kGates = AnyCell::kGates;

  // A gradient that fades over a long sequence would otherwise spend many steps among the slow
  // subnormal numbers.
  static ALWAYS_INLINE Vector flushed(Vector gradient) {
    return zero_below(gradient, sizeof(Real) == 4 ? 1e-30 : 1e-290);
  }

  static ALWAYS_INLINE State state(const Recurrence& r, Index t, Index row, Index unit,
                                   Index lanes) {
    return {load(at(r.hiddens, t, row, unit), lanes), load(at(r.extras, t, row, unit), lanes)};
  }

  // A step's gates are new to the cache, so those two samples ahead are sent for.
  static ALWAYS_INLINE void prefetch_gates(const Steps& gates, Index t, Index row, Index unit,
                                           Index step) {
    UNROLL for (int gate = 0; gate < kGates; ++gate)
      __builtin_prefetch(at(gates, t, row + 2, unit + gate * step));
  }

  static ALWAYS_INLINE void load_gates(Vector* gates, const Real* first, Index step, Index lanes) {
    UNROLL for (int gate = 0; gate < kGates; ++gate)
      gates[gate] = load(first + gate * step, lanes);
  }

  static ALWAYS_INLINE void store_gates(Real* first, const Vector* gates, Index step, Index lanes) {
    UNROLL for (int gate = 0; gate < kGates; ++gate)
      store(first + gate * step, gates[gate], lanes);
  }

  template <class Body>
  static ALWAYS_INLINE void for_each_unit(Range rows, Range units, const Body body) {
    for (Index row = rows.first; row < rows.end(); ++row) {
      for_each_vector(units.count,
                      [&](Index i, Index lanes) INLINE_LAMBDA { body(row, units.first + i, lanes); });
    }
  }

  // Every other turn goes backwards, and so starts on what is still in the cache.
  static Index panel_at(Range panels, Index i, Index turn) {
    return turn % 2 ? panels.end() - 1 - i : panels.first + i;
  }

  Range units_of(Range panels) const {
    return {panels_[panels.first].first,
            panels_[panels.end() - 1].end() - panels_[panels.first].first};
  }

  Real* packed(Index panel, Index row) const {
    return packed_ + (panel * kGates * r_.units + row) * panels_.size;
  }

  // Each panel holds its columns of every gate's square block, which these steps read as it is or
  // transposed.
  void pack_weight(Index row_step, Index column_step) const {
    parallel_ranges(panels_.count * kGates, r_.units * panels_.size, [&](Range range) {
      for (Index i = range.first; i < range.end(); ++i) {
        const Range units = panels_[i / kGates];
        const Index first_row = i % kGates * r_.units;
        pack_block(packed(i / kGates, first_row), panels_.size,
                   r_.weight + first_row * r_.units + units.first * column_step, r_.units, row_step,
                   units.count, column_step);
      }
    });
  }

  // out (+)= left @ those rows of one packed panel.
  void multiply(Real* out, Index out_step, const Real* left, Index left_step, Index rows,
                Index panel, Range depth, const Real* bias, bool accumulate) const {
    const Blocks parts(depth.count, kDepthBlock);
    for (Index i = 0; i < parts.count; ++i) {
      const Real* const right = packed(panel, depth.first + parts[i].first);
      multiply_panel(Panel<Stepped>{left + parts[i].first,
                                    {left_step},
                                    {1},
                                    right,
                                    {panels_.size},
                                    out,
                                    {out_step},
                                    rows,
                                    parts[i].count,
                                    panels_[panel].count,
                                    accumulate || i > 0,
                                    bias});
    }
  }

  // Calls step(turn, rows, panels) for everything, turn after turn. Samples are independent, so
  // where the caches can supply the weight, each task takes a few through the whole sequence.
  // Otherwise the weight is shared out by units, and the threads meet after every turn.
  template <class Step>
  void walk(Index turns, const Step& step) const {
    const Index weights = kGates * r_.units * r_.units;
    const bool streams = r_.batch >= kLeastStreamingSamples;
    if (weights <= (streams ? kStreamedWeightElements : kCachedWeightElements)) {
      // Each task reads the whole weight at every turn, so there are no more than the threads need.
      const Index tasks = round_up(divide_up(r_.batch, 6 * kTileRows), thread_count());
      const Index fewest = min(kFewestTaskSamples, divide_up(r_.batch, 2));
      const Blocks rows(r_.batch, max(divide_up(r_.batch, tasks), fewest));
      return parallel_ranges(rows.count, turns * rows.size * weights / 16, [&](Range range) {
        for (Index block = range.first; block < range.end(); ++block) {
          for (Index turn = 0; turn < turns; ++turn) step(turn, rows[block], {0, panels_.count});
        }
      });
    }
    const Blocks rows(r_.batch, 8 * kTileRows, kTileRows),
        panels(panels_.count, kUnitsPerTask / panels_.size);
    for (Index turn = 0; turn < turns; ++turn) {
      parallel_for(panels.count * rows.count, [&](Index task) {
        step(turn, rows[task % rows.count], panels[task / rows.count]);
      });
    }
  }

  const Recurrence r_;
  const Blocks panels_;
  const Scratch<Real> packed_;
};

template <class Body>
void with_layer(const Recurrence& r, const Body& body) {
  switch (r.cell) {
    case Cell::tanh:
      return body(Layer<ElmanCell<false>>(r));
    case Cell::relu:
      return body(Layer<ElmanCell<true>>(r));
    case Cell::gru:
      return body(Layer<GruCell>(r));
    case Cell::lstm:
      return body(Layer<LstmCell>(r));
  }
}

inline void recurrence(const Recurrence& r, const Steps& projections, const Real* bias) {
  with_layer(r, [&](const auto& layer) { layer.forward(projections, bias); });
}

inline void recurrence_gradients(const Recurrence& r, const RecurrenceGradients& gradients) {
  with_layer(r, [&](const auto& layer) { layer.backward(gradients); });
}

}  // namespace rushlight::RUSHLIGHT_ISA
