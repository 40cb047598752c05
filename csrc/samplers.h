// Draws that are made one at a time, on one thread. The twins are in _kernels/random_stream.py
// and, for the rejection samplers, in _kernels/samplers.py, which names the methods.
#pragma once

#include <optional>

#include "kernels.h"

namespace rushlight {

void draw_uniforms(Twister&, Index count, float* out);
void draw_uniforms(Twister&, Index count, double* out);
// A category for each row. If a row's weights are no distribution, it draws nothing and says false.
template <class Weight>
bool draw_categories(Twister&, const Weight* weights, Index rows, Index columns, std::int64_t* out);

// Box-Muller makes normal numbers in pairs, and the second waits in `spare_normal`.
void draw_normals(Twister&, std::optional<double>& spare_normal, Index count, double* out);
void draw_gammas(Twister&, std::optional<double>& spare_normal, const double* shapes, Index count,
                 double* out);
void draw_poissons(Twister&, const double* rates, Index count, double* out);
// Each probability is at most a half.
void draw_binomials(Twister&, const double* trials, const double* probabilities, Index count,
                    double* out);

}  // namespace rushlight
