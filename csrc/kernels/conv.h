// Chooses the algorithm for each of a convolution's three kernels.
#pragma once

#include "conv_depthwise.h"
#include "conv_direct.h"

namespace rushlight::RUSHLIGHT_ISA {

inline bool is_depthwise(const Correlation& c) {
  return c.channels == 1 && c.columns == 1 && (c.source.channel_step == 1 || c.groups == 1);
}

inline void correlate(const Correlation& c, bool) {
  if (is_depthwise(c)) return DepthwiseCorrelation(c).run();
  DirectCorrelation(c).run();
}

inline void conv_output(const Convolution& conv, bool allow_winograd) {
  correlate(Correlation(conv, Correlation::kForward), allow_winograd);
}

inline void conv_input_gradient(const Convolution& conv, bool allow_winograd) {
  correlate(Correlation(conv, Correlation::kBackward), allow_winograd);
}

inline void conv_weight_gradient(const Convolution& conv, bool) {
  const Correlation c(conv, Correlation::kForward);
  if (is_depthwise(c)) return depthwise_weight_gradient(c);
  DirectWeightGradient(c).run();
}

}  // namespace rushlight::RUSHLIGHT_ISA
