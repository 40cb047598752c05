// The kernels that serve every floating-point type: what they take, and their tables.
//
// `Stored` is the type of the big arrays. Statistics, weights and all arithmetic have the type
// `Wide<Stored>`. Like kernels.h, this header holds plain data only.
#pragma once

#include "kernels.h"
#include "narrow_types.h"

namespace rushlight {

// Element-wise functions of up to three inputs and three parameters; see
// kernels/pointwise/elementwise.h.
enum class Function {
  copy,
  add,
  subtract,
  multiply,
  divide,
  negative,
  absolute,
  sqrt,
  inverse_sqrt,
  sign,
  maximum,
  minimum,
  add_scaled,
  scaled_product,
  select,
  power,
  sin,
  cos,
  clamp,
  clamp_gradient,
  leaky_relu,
  leaky_relu_gradient,
  exp,
  log,
  erf,
  sigmoid,
  sigmoid_gradient,
  tanh,
  tanh_gradient,
  elu,
  elu_gradient,
  gelu,
  gelu_gradient,
  estimated_gelu,
  estimated_gelu_gradient,
  silu,
  silu_gradient,
  softplus,
  softplus_gradient,
  squared_error,
  squared_error_gradient,
  log_loss,
  logistic_loss,
  logistic_loss_gradient,
  // These are in kernels/pointwise/formulas.cpp.
  rint,
  floor,
  ceil,
  trunc,
  fmod,
  remainder,
  floor_divide,
  copysign,
  nextafter,
  step,
  compare,
  nan_to_num,
  hypot,
  exp2,
  expm1,
  log1p,
  log2,
  log10,
  logaddexp,
  logaddexp2,
  logaddexp_gradient,
  logit,
  logit_gradient,
  xlogy,
  xlog1py,
  entropy,
  expectation,
  tan,
  arcsin,
  arccos,
  arctan,
  arctan2,
  sinh,
  cosh,
  arcsinh,
  arccosh,
  arctanh,
  erfc,
  erfcx,
  erfinv,
  ndtri,
  log_ndtr,
  lgamma,
  digamma,
  trigamma,
  bessel_i,
  threshold,
  prelu,
  softshrink,
  shrink_gradient,
  hardsigmoid,
  hardsigmoid_gradient,
  hardswish,
  hardswish_gradient,
  lerp,
  addcmul,
  addcdiv,
  huber,
  huber_gradient,
};

// `bits16` is any 16-bit type in a copy that converts nothing. The floats follow it.
enum class Type { boolean, uint8, int64, bits16, bfloat16, float16, float32, float64 };

// PyTorch makes this many normal numbers at a time.
constexpr Index kNormalBlock = 16;

constexpr int kMaxDims = 64;
constexpr int kMaxOperands = 4;
constexpr int kMaxParameters = 3;

// Operand 0 is the result. Axes are sorted by its steps, and axis 0 is the innermost.
struct Loop {
  int dims, operands;
  Index size[kMaxDims];
  void* data[kMaxOperands];
  Type type[kMaxOperands];
  Index step[kMaxDims][kMaxOperands];
};

// Batch, group and instance norm, of `samples` contiguous matrices with a row for each pixel and a
// column for each channel. Each has statistics of its own, so for batch norm there is just one.
template <class Stored>
struct ChannelNorm {
  const Stored* input;
  Index samples, rows, channels;
  Index group;                   // how many adjacent channels share their statistics
  Wide<Stored>*mean, *variance;  // (samples, channels); written by the forward pass if `measures`
  const Wide<Stored>*weight, *bias;  // either may be null
  Wide<Stored> epsilon;
  bool measures;
  bool planar;  // each matrix is transposed, with a plane for each channel
};

template <class Stored>
struct RunningStatistics {
  Wide<Stored>*mean, *variance;  // both null if there are none
  Wide<Stored> momentum;
};

// Layer norm of each row of a contiguous matrix, or without `centres`, RMS norm.
template <class Stored>
struct RowNorm {
  const Stored* input;
  Index rows, columns;
  Wide<Stored>*mean, *inverse_std;   // of each row; written by the forward pass
  const Wide<Stored>*weight, *bias;  // either may be null
  Wide<Stored> epsilon;
  bool centres;
};

template <class Stored>
struct NormGradients {
  const Stored* output;
  Stored* input;  // null, or perhaps the same as `output`
  Wide<Stored>*weight, *bias;
};

// The losses of class indices, for contiguous log-probabilities (rows / inner, classes, inner).
template <class Stored>
struct ClassLoss {
  const Stored* scores;
  const std::int64_t* labels;
  const Wide<Stored>* class_weights;  // or null
  Index rows, classes, inner, ignored;
  bool mean;
  Wide<Stored>*factors, *losses;  // for each row: what its entry is multiplied by, and the product
};

template <class Stored>
struct SgdStep {
  Stored *parameter, *velocity;  // `velocity` is null without momentum
  const Stored* gradient;
  Index count;
  Wide<Stored> learning_rate, momentum, gradient_share, weight_decay, sign;
  bool nesterov;
};

template <class Stored>
struct AdamStep {
  Stored *parameter, *mean, *square;
  const Stored* gradient;
  Index count;
  Wide<Stored> step_size, mean_rate, beta2, square_rate, root_correction, epsilon;
  Wide<Stored> weight_decay, shrink, sign;
};

template <class Stored>
struct TypedKernels {
  void (*sum)(const Stored* input, Index outer, Index count, Index inner, bool squares,
              const Wide<Stored>* centres, Wide<Stored>* out);
  void (*extremes)(const Stored* input, Index outer, Index count, Index inner, bool largest,
                   Wide<Stored>* out);
  void (*product)(const Stored* input, Index outer, Index count, Index inner, Wide<Stored>* out);
  void (*softmax)(const Stored* input, Index outer, Index count, Index inner, bool logarithm,
                  Stored* out);
  void (*softmax_gradient)(const Stored* gradient, const Stored* result, Index outer, Index count,
                           Index inner, bool logarithm, Stored* out);
  double (*class_loss)(const ClassLoss<Stored>&);
  void (*class_loss_gradient)(const ClassLoss<Stored>&, const Wide<Stored>* gradient,
                              Index gradient_step, bool through_softmax, Stored* out);
  void (*channel_norm)(const ChannelNorm<Stored>&, const RunningStatistics<Stored>&, Stored* out);
  void (*channel_norm_gradients)(const ChannelNorm<Stored>&, const NormGradients<Stored>&);
  void (*row_norm)(const RowNorm<Stored>&, Stored* out);
  void (*row_norm_gradients)(const RowNorm<Stored>&, const NormGradients<Stored>&);
  void (*sgd)(const SgdStep<Stored>&);
  void (*adam)(const AdamStep<Stored>&);
};

// One table for each type that the arithmetic can have.
struct Float32Kernels {
  void (*map)(Function, const Loop&, const double* parameters);
  void (*box_muller)(float* values, Index blocks);
  void (*convert)(const void* source, Type from, void* target, Type to, Index count);
  TypedKernels<float> float32;
  TypedKernels<BFloat16> bfloat16;
  TypedKernels<Float16> float16;
};

struct Float64Kernels {
  void (*map)(Function, const Loop&, const double* parameters);
  void (*box_muller)(double* values, Index blocks);
  TypedKernels<double> float64;
};

}  // namespace rushlight
