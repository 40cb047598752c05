// What the kernels take and the table that lists them.
//
// This header is seen by every instruction set, so it holds plain data only: an inline function
// here could be compiled with AVX-512 and then picked by the linker for a CPU that lacks it.
#pragma once

#include <cstddef>
#include <cstdint>

namespace rushlight {

// Every size, step and offset counts elements, never bytes.
using Index = std::ptrdiff_t;

template <class Real>
struct Matrices {
  const Real* data;
  Index batch_step, row_step, column_step;
};

// out = left @ right + bias, `batch` times. `out` is contiguous.
template <class Real>
struct MatrixProduct {
  Matrices<Real> left, right;
  Real* out;
  const Real* bias;
  Index batch, rows, depth, columns;
};

// The Mersenne Twister.
constexpr int kTwisterWords = 624;
struct Twister {
  std::uint32_t words[kTwisterWords];
  std::uint32_t used;
};

template <class Real>
struct Ramps {
  void (*plain)(double first, double step, Index offset, Index count, Real* out);
  void (*in_vectors)(double first, double step, Index in_vectors, Index count, Real* out);
};

// In typed_kernels.h.
struct Float32Kernels;
struct Float64Kernels;
// In products.h.
struct Products;
// In window_kernels.h, recurrent_kernels.h and sparse_kernels.h.
template <class Real>
struct WindowKernels;
template <class Real>
struct RecurrentKernels;
template <class Real>
struct SparseKernels;

// A table that is compiled for float32 and for float64.
template <template <class> class Table>
struct ByPrecision {
  const Table<float>* float32;
  const Table<double>* float64;
};

struct Kernels {
  Ramps<float> float_ramps;
  Ramps<double> double_ramps;
  void (*random_words)(Twister&, Index count, std::uint32_t* out);
  void (*random_mask)(Twister&, Index count, std::uint64_t threshold, float kept, float* out);
  void (*shuffle_range)(Twister&, Index count, std::int64_t* out);
  double (*multiply_adds)(Index rounds);
  const Float32Kernels* in_float32;
  const Float64Kernels* in_float64;
  const Products* products;
  ByPrecision<WindowKernels> windows;
  ByPrecision<RecurrentKernels> recurrent;
  const SparseKernels<float>* sparse_float32;
  const SparseKernels<double>* sparse_float64;
};

// One table for each compilation of kernels/table.cpp.
namespace baseline {
extern const Kernels table;
}
namespace avx2 {
extern const Kernels table;
}
namespace avx512 {
extern const Kernels table;
}
namespace lanes16 {
extern const Kernels table;
}

}  // namespace rushlight
