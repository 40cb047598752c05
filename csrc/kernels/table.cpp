// Compiled once for each instruction set, with RUSHLIGHT_ISA naming the namespace.
#include "gemm/tile.h"
#include "pointwise/ramps.h"
#include "twister.h"

namespace rushlight::RUSHLIGHT_ISA {

// The parts that compile on their own, in the other .cpp files.
extern const Products products;
extern const Float32Kernels typed_table;
extern const WindowKernels<float> window_kernels;
extern const RecurrentKernels<float> recurrent_kernels;
extern const SparseKernels<float> sparse_kernels;
namespace float64 {
extern const Float64Kernels typed_table;
extern const WindowKernels<double> window_kernels;
extern const RecurrentKernels<double> recurrent_kernels;
extern const SparseKernels<double> sparse_kernels;
}  // namespace float64

const Kernels table = {
    {ramp<float>, ramp_in_vectors<float>},
    {ramp<double>, ramp_in_vectors<double>},
    random_words,
    random_mask,
    shuffle_range,
    multiply_adds,
    &typed_table,
    &float64::typed_table,
    &products,
    {&window_kernels, &float64::window_kernels},
    {&recurrent_kernels, &float64::recurrent_kernels},
    &sparse_kernels,
    &float64::sparse_kernels,
};

}  // namespace rushlight::RUSHLIGHT_ISA
