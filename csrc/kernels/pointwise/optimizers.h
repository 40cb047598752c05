// Optimizer steps, each in one pass over a parameter and its state.
#pragma once

#include "../../typed_kernels.h"
#include "../simd/narrow.h"
#include "../simd/real_math.h"
#include "../work.h"

namespace rushlight::RUSHLIGHT_ISA {

// The state of a unit that gets no more gradient decays into the subnormal numbers and stays there,
// where many CPUs are a hundred times slower. So subnormal state is stored as zero.

template <class Update>
void update_elements(Index count, const Update& update) {
  const auto update_range = [&](Range range) {
    const Update local = update;  // a local copy, whose captures can stay in registers
    for_each_vector(range.count,
                    [&](Index i, Index lanes) INLINE_LAMBDA { local(range.first + i, lanes); });
  };
  parallel_ranges(count, 2, update_range, kLanes);
}

template <class Stored>
void sgd(const SgdStep<Stored>& step) {
  update_elements(step.count, [s = step](Index i, Index lanes) INLINE_LAMBDA {
    const Vector parameter = load(s.parameter + i, lanes);
    Vector gradient = s.sign * load(s.gradient + i, lanes);
    if (s.weight_decay != 0) gradient = multiply_add(s.weight_decay, parameter, gradient);
    if (s.velocity != nullptr) {
      const Vector velocity =
          multiply_add(s.gradient_share, gradient, s.momentum * load(s.velocity + i, lanes));
      store(s.velocity + i, zero_below(velocity, kLeastNormal), lanes);
      gradient = s.nesterov ? multiply_add(s.momentum, velocity, gradient) : velocity;
    }
    store(s.parameter + i, multiply_add(-s.learning_rate, gradient, parameter), lanes);
  });
}

template <class Stored>
void adam(const AdamStep<Stored>& step) {
  // Without an epsilon to hide it, even the root of a subnormal square counts.
  const Real least_square = step.epsilon >= 1e-15f ? kLeastNormal : 0;
  update_elements(step.count, [s = step, least_square](Index i, Index lanes) INLINE_LAMBDA {
    const Vector parameter = s.shrink * load(s.parameter + i, lanes);
    Vector gradient = s.sign * load(s.gradient + i, lanes);
    if (s.weight_decay != 0) gradient = multiply_add(s.weight_decay, parameter, gradient);
    Vector mean = load(s.mean + i, lanes);
    mean = multiply_add(s.mean_rate, gradient - mean, mean);
    const Vector square =
        multiply_add(s.square_rate * gradient, gradient, s.beta2 * load(s.square + i, lanes));
    const Vector scale = multiply_add(s.root_correction, sqrt(square), broadcast(s.epsilon));
    store(s.mean + i, zero_below(mean, kLeastNormal), lanes);
    store(s.square + i, zero_below(square, least_square), lanes);
    store(s.parameter + i, multiply_add(-s.step_size, mean / scale, parameter), lanes);
  });
}

}  // namespace rushlight::RUSHLIGHT_ISA
