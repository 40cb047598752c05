// Chooses the algorithm for each of a convolution's three kernels, from its shape alone.
#pragma once

#include "depthwise.h"
#include "depthwise_weight_gradient.h"
#include "direct.h"
#include "direct_weight_gradient.h"
#include "planar.h"
#include "winograd.h"

namespace rushlight::RUSHLIGHT_ISA {

// In products.cpp.
void matmul(const MatrixProduct<Real>&);

inline bool is_depthwise(const Correlation& c) {
  return c.channels == 1 && c.columns == 1 && c.source.channel_step == 1;
}

// A pointwise convolution of dense channels-last images is one matrix product.
inline bool is_pointwise(const Correlation& c) {
  bool pointwise = c.taps == 1 && c.groups == 1 && c.source.channel_step == 1;
  Index dense_step = c.channels;
  for (int a = kSpatial - 1; a >= 0; dense_step *= c.source.size[a--]) {
    pointwise &= c.window.axis[a].stride == 1 && c.window.axis[a].padding == 0 &&
                 c.source.size[a] == c.target.size[a] &&
                 (c.source.size[a] == 1 || c.source.step[a] == dense_step);
  }
  return pointwise && (c.source.batch == 1 || c.source.batch_step == dense_step);
}

// Costs are in multiply-adds of one vector. These are what it takes to move a vector through a
// transform, and through packing, and the slowdown of Winograd's short products (layer sweep).
constexpr double kTransformCost = 10, kPackingCost = 12, kShortProductFactor = 1.2;
// Besides packing each weight, the direct algorithm pays for the short tiles at the edges (infer).
constexpr double kDirectWeightCost = 22;
// Smaller convolutions gain nothing, and so they keep the exact sums of the direct algorithm.
constexpr double kLeastWinogradCost = 200e3;

inline double direct_cost(const Correlation& c) {
  const double weights = 1.0 * c.channels * c.taps * divide_up(c.columns, kLanes);
  return weights * (1.0 * c.source.batch * c.pass(0).results() + kDirectWeightCost);
}

// Whether a vector is better filled with adjacent pixels than with a group's few columns. Planes
// take transposing, and the ends of their lines are computed for nothing.
inline bool is_planar(const Correlation& c) {
  if (c.columns * 2 > kLanes || (is_depthwise(c) && c.groups * 2 > kLanes)) return false;
  const PlanarPlan plan(c);
  double vectors = 0;
  plan.patch.for_each_chunk(plan.boxes[0],
                            [&](Range chunk) { vectors += divide_up(chunk.count, kLanes); });
  const double products = vectors * c.groups * c.channels * c.taps * (c.columns + 1.5);
  const double moved =
      plan.patch.filled_vectors() *
          (c.source.channel_step == 1 ? round_up(c.source.channels, kLanes) : c.source.channels) +
      vectors * plan.passes.count * round_up(c.target.channels, 4);
  const double results = 1.0 * c.source.batch * plan.passes.reach.results();
  // A depthwise tile loads two operands for each multiply-add, and a direct one pays for each run.
  const double other =
      is_depthwise(c)
          ? 2 * results * c.taps
          : results * c.groups * ((c.channels + 4) * c.taps + kPackingCost * plan.passes.count);
  // The direct algorithm would first have to turn planes into pixels.
  const double gathered = c.source.channel_step == 1 ? 0 : 2 * results * c.source.channels;
  return plan.boxes.count * (products + moved * kPackingCost) < other + gathered;
}

inline double winograd_cost(const Correlation& c, Index outputs) {
  const Pass pass = c.pass(0);
  const Index size = outputs + pass.axis[2].taps - 1, depth_taps = pass.axis[0].taps;
  const Index tiles = c.source.batch * pass.axis[0].results * tiles_along(pass.axis[1], outputs) *
                      tiles_along(pass.axis[2], outputs);
  const double columns = divide_up(c.columns, kLanes), weights = columns * c.channels * depth_taps;
  const double transformed =
      tiles * (divide_up(c.channels, kLanes) * depth_taps + columns) + weights;
  // Seven points a side no longer quite fit the cache. Eight gained nothing (resnet at odd sizes).
  return (size == 7 ? 1.13 : 1) * size * size *
             (weights * max(tiles, kTileRows) * kShortProductFactor +
              transformed * kTransformCost) +
         weights * c.taps * kPackingCost;
}

// The side of the cheapest Winograd tile, or 0 if the direct algorithm is as cheap or is needed.
inline Index winograd_tile(const Correlation& c) {
  const WindowAxis &high = c.window.axis[1], &wide = c.window.axis[2];
  if (high.kernel != wide.kernel || (wide.kernel != 3 && wide.kernel != 5) || high.stride != 1 ||
      wide.stride != 1 || c.passes() != 1 || c.pass(0).taps() != c.taps ||
      c.source.channel_step != 1) {
    return 0;
  }
  double best = direct_cost(c);
  if (best < kLeastWinogradCost) return 0;
  Index side = 0;
  for (Index outputs = 2; outputs + wide.kernel - 1 <= (wide.kernel == 5 ? 6 : 7); ++outputs) {
    if (winograd_cost(c, outputs) >= best) continue;
    best = winograd_cost(c, side = outputs);
  }
  return side;
}

using WinogradDriver = bool (*)(const WinogradStages&);

template <class Driver>
bool drive(const WinogradStages& stages) {
  return Driver(stages.c, stages).run();
}

template <class F>
bool run_groups(const Correlation& c, WinogradDriver driver) {
  for (Index group = 0; group < c.groups; ++group) {
    if (!driver(StagesOf<F>(c, group))) return false;
  }
  return true;
}

// Returns whether the result is written.
inline bool try_winograd(const Correlation& c, WinogradDriver driver) {
  const Index side = winograd_tile(c);
  if (side == 0) return false;
  if (c.window.axis[2].kernel == 5) return run_groups<Filtering<2, 5>>(c, driver);
  if (side == 2) return run_groups<Filtering<2, 3>>(c, driver);
  if (side == 3) return run_groups<Filtering<3, 3>>(c, driver);
  if (side == 4) return run_groups<Filtering<4, 3>>(c, driver);
  return run_groups<Filtering<5, 3>>(c, driver);
}

inline void correlate(const Correlation& c, bool allow_winograd) {
  if (is_planar(c)) return PlanarCorrelation(c).run();
  if (is_depthwise(c)) return DepthwiseCorrelation(c).run();
  if (is_pointwise(c)) {
    return matmul({{c.source.data, 0, c.channels, 1},
                   {c.weight, 0, c.channel_step(), c.column_step()},
                   c.target.data,
                   c.bias,
                   1,
                   c.source.batch * c.pass(0).results(),
                   c.channels,
                   c.columns});
  }
  if (allow_winograd && try_winograd(c, drive<WinogradCorrelation>)) return;
  DirectCorrelation(c).run();
}

// Windows of one pixel cannot tell where a line ends, so dense images become one long line each.
inline Convolution with_lines_joined(const Convolution& conv) {
  Convolution joined = conv;
  for (int a = kSpatial - 1; a >= 0; --a) {
    const WindowAxis& axis = conv.window.axis[a];
    if (axis.kernel > 1 || axis.stride > 1 || axis.padding > 0 ||
        conv.input.size[a] != conv.output.size[a]) {
      return conv;
    }
    if (a == kSpatial - 1 || conv.input.size[a] == 1) continue;
    Images* const both[] = {&joined.input, &joined.output};
    for (Images* images : both) {
      if (images->step[a] != images->size[2] * images->step[2]) return conv;
      images->size[2] *= images->size[a];
      images->size[a] = 1;
    }
  }
  return joined;
}

inline void conv_output(const Convolution& conv, bool allow_winograd) {
  correlate(Correlation(with_lines_joined(conv), Correlation::kForward), allow_winograd);
}

inline void conv_input_gradient(const Convolution& conv, bool allow_winograd) {
  correlate(Correlation(with_lines_joined(conv), Correlation::kBackward), allow_winograd);
}

inline void conv_weight_gradient(const Convolution& conv, bool allow_winograd) {
  const Correlation c(with_lines_joined(conv), Correlation::kForward);
  if (is_planar(c)) return PlanarWeightGradient(c).run();
  if (is_depthwise(c)) return depthwise_weight_gradient(c);
  if (is_pointwise(c)) {
    return matmul({{c.target.data, 0, 1, c.columns},
                   {c.source.data, 0, c.channels, 1},
                   c.weight,
                   nullptr,
                   1,
                   c.columns,
                   c.source.batch * c.pass(0).results(),
                   c.channels});
  }
  if (allow_winograd && try_winograd(c, drive<WinogradWeightGradient>)) return;
  DirectWeightGradient(c).run();
}

}  // namespace rushlight::RUSHLIGHT_ISA
