// Bindings of probability_kernels.h and of samplers.h.
#include <algorithm>

#include "../probability_kernels.h"
#include "../samplers.h"
#include "../selected_table.h"
#include "draws.h"
#include "typed.h"

namespace rushlight {

RUSHLIGHT_DECLARE_TABLES(namespace float64 { extern const ProbabilityKernels probability_kernels; })

namespace {

using Doubles = InputOf<double>;
using WrittenDoubles = OutputOf<double>;

const ProbabilityKernels& probability_kernels() {
  return RUSHLIGHT_SELECTED(float64::probability_kernels);
}

const std::int64_t* up_to(Index most, const Indices& indices, std::initializer_list<Index> shape) {
  const std::int64_t* first = indices.contiguous(shape);
  require(std::all_of(first, first + indices.count(), [=](Index i) { return 0 <= i && i <= most; }),
          "a class or a length is out of range");
  return first;
}

template <class Stored>
CtcLattice<Stored> lattice_of(InputOf<Stored> scores, Indices emitted, Indices frame_counts,
                              Indices label_counts, WrittenDoubles prefixes,
                              WrittenDoubles likelihoods) {
  require_filled(scores, 3);
  require_filled(emitted, 2);
  const Index frames = scores.size(0), batch = scores.size(1), classes = scores.size(2),
              states = emitted.size(1);
  return {scores.contiguous(),
          up_to(classes - 1, emitted, {batch, states}),
          up_to(frames, frame_counts, {batch}),
          up_to((states - 1) / 2, label_counts, {batch}),
          prefixes.contiguous({frames + 1, batch, states}),
          likelihoods.contiguous({batch}),
          frames,
          batch,
          classes,
          states};
}

template <class Stored>
void bind_ctc(nanobind::module_& module, CtcKernels<Stored> ProbabilityKernels::* ctc) {
  module.def("ctc_likelihoods",
             [=](InputOf<Stored> scores, Indices emitted, Indices frame_counts,
                 Indices label_counts, WrittenDoubles prefixes, WrittenDoubles likelihoods) {
               const auto lattice =
                   lattice_of(scores, emitted, frame_counts, label_counts, prefixes, likelihoods);
               Unlocked unlocked;
               (probability_kernels().*ctc).likelihoods(lattice);
             });
  module.def(
      "ctc_subtract_shares",
      [=](InputOf<Stored> scores, Indices emitted, Indices frame_counts, Indices label_counts,
          WrittenDoubles prefixes, WrittenDoubles likelihoods, OutputOf<Stored> out) {
        const auto lattice =
            lattice_of(scores, emitted, frame_counts, label_counts, prefixes, likelihoods);
        Stored* target = out.contiguous({lattice.frames, lattice.batch, lattice.classes});
        Unlocked unlocked;
        (probability_kernels().*ctc).subtract_shares(lattice, target);
      });
}

// Calls kernel(inputs..., count, out) on vectors of one length.
template <class Kernel, class... Inputs>
void on_vectors(const Kernel& kernel, const WrittenDoubles& out, const Inputs&... inputs) {
  const Index count = out.count();
  [&](double* target, const auto*... sources) {
    Unlocked unlocked;
    if (count > 0) kernel(sources..., count, target);
  }(out.contiguous({count}), inputs.contiguous({count})...);
}

// These keep the GIL, which costs more to hand over than a few draws do.
template <class Stored>
void bind_draws(nanobind::module_& module) {
  module.def("draw_uniforms", [](Words state, OutputOf<Stored> out) {
    draw_uniforms(twister_of(state), out.count(), out.contiguous());
  });
  module.def("box_muller", [](OutputOf<Stored> blocks) {
    require(blocks.dims() == 2, "the blocks must be a matrix");
    Stored* values = blocks.contiguous({blocks.size(0), kNormalBlock});
    if constexpr (std::is_same_v<Stored, float>) {
      kernels().in_float32->box_muller(values, blocks.size(0));
    } else {
      kernels().in_float64->box_muller(values, blocks.size(0));
    }
  });
  module.def("draw_categories", [](Words state, InputOf<Stored> weights, WrittenIndices out) {
    require_filled(weights, 2);
    const Index rows = weights.size(0);
    return draw_categories(twister_of(state), weights.contiguous(), rows, weights.size(1),
                           out.contiguous({rows, 1}));
  });
}

}  // namespace

void bind_probability(nanobind::module_& module) {
  using nanobind::arg;
  if (PyArray_ImportNumPyAPI() < 0) throw nanobind::python_error();
  bind_ctc(module, &ProbabilityKernels::ctc_float32);
  bind_ctc(module, &ProbabilityKernels::ctc_float64);

  module.def("gamma_slope", [](Doubles x, Doubles a, WrittenDoubles out) {
    on_vectors(probability_kernels().gamma_slope, out, x, a);
  });
  module.def("beta_slope", [](Doubles x, Doubles a, Doubles b, WrittenDoubles out) {
    on_vectors(probability_kernels().beta_slope, out, x, a, b);
  });
  module.def("incomplete_gamma", [](Doubles a, Doubles x, bool upper, WrittenDoubles out) {
    const auto kernel = [=](const double* shapes, const double* limits, Index count,
                            double* target) {
      probability_kernels().incomplete_gamma(shapes, limits, count, upper, target);
    };
    on_vectors(kernel, out, a, x);
  });

  bind_draws<float>(module);
  bind_draws<double>(module);
  module.def(
      "draw_normals",
      [](Words state, std::optional<double> spare_normal, WrittenDoubles out) {
        Twister& twister = twister_of(state);
        on_vectors([&](auto... rest) { draw_normals(twister, spare_normal, rest...); }, out);
        return spare_normal;
      },
      arg(), arg().none(), arg());
  module.def(
      "draw_gammas",
      [](Words state, std::optional<double> spare_normal, Doubles shapes, WrittenDoubles out) {
        Twister& twister = twister_of(state);
        on_vectors([&](auto... rest) { draw_gammas(twister, spare_normal, rest...); }, out, shapes);
        return spare_normal;
      },
      arg(), arg().none(), arg(), arg());
  module.def("draw_poissons", [](Words state, Doubles rates, WrittenDoubles out) {
    Twister& twister = twister_of(state);
    on_vectors([&](auto... rest) { draw_poissons(twister, rest...); }, out, rates);
  });
  module.def("draw_binomials", [](Words state, Doubles trials, Doubles probabilities,
                                  WrittenDoubles out) {
    Twister& twister = twister_of(state);
    on_vectors([&](auto... rest) { draw_binomials(twister, rest...); }, out, trials, probabilities);
  });
}

}  // namespace rushlight
