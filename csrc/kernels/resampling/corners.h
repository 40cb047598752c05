// Which pixels the points of a grid read, and with what weights. A vector holds adjacent points.
#pragma once

#include "../../resampling_kernels.h"
#include "../simd/elementary.h"
#include "../work.h"

namespace rushlight::RUSHLIGHT_ISA {

constexpr int kMostCorners = 16;

struct Corners {
  int count;
  Integers pixel[kMostCorners];  // negative outside the image
  Vector weight[kMostCorners];
  Vector slope[3][kMostCorners];  // of the weight, by each coordinate
};

// A position in pixels, and its derivative by the coordinate.
struct Place {
  Vector position, slope;
};

// A point exactly on the border gets no gradient.
ALWAYS_INLINE Place brought_inside(Place place, Padding padding, Real length, Real low, Real span) {
  if (padding == Padding::zeros) return place;
  auto [position, slope] = place;
  if (padding == Padding::reflection && span > 0) {
    const Vector distance = fmod(abs(position - low), broadcast(2 * span));
    slope = position < low ? -slope : slope;
    slope = distance < span ? slope : -slope;
    position = (distance < span ? distance : 2 * span - distance) + low;
  }
  slope = position > 0 ? slope : Vector{}, position = position > 0 ? position : Vector{};
  return {position < length - 1 ? position : broadcast(length - 1),
          position < length - 1 ? slope : Vector{}};
}

// The same as `Corners`, along one axis.
template <int Count>
struct Taps {
  Integers cell[Count];
  Vector weight[Count], slope[Count];
};

template <int Count>
ALWAYS_INLINE Taps<Count> taps_at(const GridSampling<Real>& how, int axis, Vector coordinate) {
  const Real length = how.size[axis], low = how.aligns_corners ? 0 : -0.5f;
  const Real span = length - how.aligns_corners;
  Place place{(coordinate + 1) * (span / 2) + low, broadcast(span / 2)};
  if (Count < 4) place = brought_inside(place, how.padding, length, low, span);
  const Vector first = Count == 1 ? rint(place.position) : floor(place.position);
  const Vector t = place.position - first;
  Taps<Count> taps;
  UNROLL for (int i = 0; i < Count; ++i) {
    Vector cell = first + Real(Count == 4 ? i - 1 : i);
    if constexpr (Count == 1) {
      taps.weight[i] = broadcast(1), taps.slope[i] = Vector{};
    } else if constexpr (Count == 2) {
      taps.weight[i] = i ? t : 1 - t, taps.slope[i] = i ? place.slope : -place.slope;
    } else {
      // Keys' cubic convolution kernel.
      constexpr Real a = -0.75;
      const Vector d = i < 2 ? t + Real(1 - i) : Real(i - 1) - t;
      const bool is_near = i == 1 || i == 2;
      taps.weight[i] =
          is_near ? ((a + 2) * d - (a + 3)) * d * d + 1 : ((a * d - 5 * a) * d + 8 * a) * d - 4 * a;
      const Vector bend =
          is_near ? (3 * (a + 2) * d - 2 * (a + 3)) * d : (3 * a * d - 10 * a) * d + 8 * a;
      taps.slope[i] = bend * (i < 2 ? place.slope : -place.slope);
      cell = brought_inside({cell, Vector{}}, how.padding, length, low, span).position;
    }
    cell = cell >= 0 ? cell : broadcast(-1);
    taps.cell[i] = __builtin_convertvector(cell < length ? cell : broadcast(-1), Integers);
  }
  return taps;
}

template <int Axis>
struct EveryOther {
  static constexpr int from(int i) { return 2 * i + Axis; }
};

template <int Axes, int Count>
void find_corners_of(const GridSampling<Real>& how, const Real* grid, Index points,
                     bool with_slopes, Corners& corners) {
  Taps<Count> taps[Axes];
  if constexpr (Axes == 2) {
    const Vector low = load(grid, 2 * points);
    const Vector high = 2 * points > kLanes ? load(grid + kLanes, 2 * points - kLanes) : Vector{};
    taps[0] = taps_at<Count>(how, 0, shuffle<EveryOther<0>>(low, high));
    taps[1] = taps_at<Count>(how, 1, shuffle<EveryOther<1>>(low, high));
  } else {
    const Integers places =
        lane_numbers() < Integer(points) ? lane_numbers() * Axes : Integers{} - 1;
    for (int a = 0; a < Axes; ++a) taps[a] = taps_at<Count>(how, a, load_at(grid + a, places));
  }
  constexpr int kCorners = Count * Count * (Axes == 3 ? Count : 1),
                kPeriods[] = {1, Count, Count * Count};
  corners.count = kCorners;
  UNROLL for (int k = 0; k < kCorners; ++k) {
    Integers pixel{}, signs{};
    Vector weight = broadcast(1);
    UNROLL for (int a = Axes - 1; a >= 0; --a) {
      const Integers cell = taps[a].cell[k / kPeriods[a] % Count];
      pixel = a == Axes - 1 ? cell : pixel * Integer(how.size[a]) + cell;
      signs |= cell, weight *= taps[a].weight[k / kPeriods[a] % Count];
    }
    corners.pixel[k] = signs < 0 ? signs : pixel, corners.weight[k] = weight;
  }
  for (int k = 0; with_slopes && k < kCorners; ++k) {
    UNROLL for (int by = 0; by < Axes; ++by) {
      Vector slope = broadcast(1);
      UNROLL for (int a = 0; a < Axes; ++a) {
        // GCC 12 miscompiles `(c ? a : b)[tap]` under UBSan.
        const int tap = k / kPeriods[a] % Count;
        slope *= a == by ? taps[a].slope[tap] : taps[a].weight[tap];
      }
      corners.slope[by][k] = slope;
    }
  }
}

// For up to a vector of points, from the one numbered `point` among those of all images.
inline void find_corners(const GridSampling<Real>& how, Index point, Index count, bool with_slopes,
                         Corners& corners) {
  const bool is_flat = how.axes == 2;
  const auto find = how.interpolation == Interpolation::cubic ? find_corners_of<2, 4>
                    : how.interpolation == Interpolation::linear
                        ? (is_flat ? find_corners_of<2, 2> : find_corners_of<3, 2>)
                        : (is_flat ? find_corners_of<2, 1> : find_corners_of<3, 1>);
  find(how, how.grid + point * how.axes, count, with_slopes, corners);
}

}  // namespace rushlight::RUSHLIGHT_ISA
