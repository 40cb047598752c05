// Bindings of the Mersenne Twister's draws.
#pragma once

#include "../dispatch.h"
#include "array.h"

namespace rushlight {

inline Twister& twister_of(const Words& state) {
  return *reinterpret_cast<Twister*>(state.contiguous({kTwisterWords + 1}));
}

inline void bind_draws(nanobind::module_& module) {
  module.def("seed_twister", [](std::uint32_t seed, Words state) {
    Twister& twister = twister_of(state);
    for (std::uint32_t i = 0; i < kTwisterWords; seed = 1812433253 * (seed ^ seed >> 30) + ++i)
      twister.words[i] = seed;
    twister.used = kTwisterWords;
  });
  // Draws keep the GIL, which is what guards the generator's state.
  module.def("random_words", [](Words state, Words out) {
    kernels().random_words(twister_of(state), out.count(), out.contiguous());
  });
  module.def("shuffle_range", [](Words state, WrittenIndices out) {
    kernels().shuffle_range(twister_of(state), out.count(), out.contiguous());
  });
  module.def("random_mask", [](Words state, std::uint64_t threshold, float kept, Output out) {
    kernels().random_mask(twister_of(state), out.count(), threshold, kept, out.contiguous());
  });
}

}  // namespace rushlight
