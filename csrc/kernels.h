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

// Convolution and pooling always see three spatial axes; the missing leading ones have size 1.
constexpr int kSpatial = 3;

// Output o reads the input at o * stride + tap * dilation - padding, for each tap of the kernel.
struct WindowAxis {
  Index kernel, stride, dilation, padding;
};

struct Window {
  WindowAxis axis[kSpatial];
};

// A batch of images. Kernels write, and mostly read, channels last: `channel_step` is 1.
struct Images {
  float* data;
  Index batch, channels, size[kSpatial];
  Index batch_step, channel_step, step[kSpatial];
};

// The three tensors of one convolution. Each of its three kernels reads two and writes the third.
struct Convolution {
  Images input, output;
  float* weight;      // contiguous (output channels, input channels / groups, taps)
  const float* bias;  // for each channel of the images being written, or null
  Index groups;
  Window window;
};

struct Pooling {
  Images input, output;
  std::int32_t* winners;  // laid out like `output`: the position in its image of each maximum
  Window window;
};

struct Matrices {
  float* data;
  Index batch_step, row_step, column_step;
};

// out = left @ right + bias, `batch` times. `out` is contiguous.
struct MatrixProduct {
  Matrices left, right;
  float* out;
  const float* bias;
  Index batch, rows, depth, columns;
};

// Element-wise functions of up to three inputs and two parameters; see kernels/elementwise.h.
enum class Function {
  copy,
  add,
  subtract,
  multiply,
  divide,
  clamp,
  clamp_gradient,
  leaky_relu,
  leaky_relu_gradient,
  exp,
  sigmoid,
  sigmoid_gradient,
  tanh,
  tanh_gradient,
  squared_error,
  squared_error_gradient,
  logistic_loss,
  logistic_loss_gradient,
};

constexpr int kMaxDims = 64;
constexpr int kMaxOperands = 4;

// Operand 0 is the result. Axes are sorted by its steps, and axis 0 is the innermost.
struct Loop {
  int dims, operands;
  Index size[kMaxDims];
  float* data[kMaxOperands];
  Index step[kMaxDims][kMaxOperands];
};

// Batch norm of a contiguous matrix with a row for each pixel and a column for each channel.
struct BatchNorm {
  const float* input;
  Index rows, channels;
  float *mean, *variance;      // written by the forward pass if `uses_batch`, and otherwise read
  const float *weight, *bias;  // either may be null
  float epsilon;
  bool uses_batch;
};

struct RunningStatistics {
  float *mean, *variance;  // both null if there are none
  float momentum;
};

struct BatchNormGradients {
  const float* output;
  float *input, *weight, *bias;  // `input` may be null
};

struct SgdStep {
  float *parameter, *velocity;  // `velocity` is null without momentum
  const float* gradient;
  Index count;
  float learning_rate, momentum, gradient_share, weight_decay, sign;
  bool nesterov;
};

struct AdamStep {
  float *parameter, *mean, *square;
  const float* gradient;
  Index count;
  float step_size, mean_rate, beta2, square_rate, root_correction, epsilon;
  float weight_decay, shrink, sign;
};

struct Kernels {
  void (*matmul)(const MatrixProduct&);
  void (*conv_output)(const Convolution&, bool allow_winograd);
  void (*conv_input_gradient)(const Convolution&, bool allow_winograd);
  void (*conv_weight_gradient)(const Convolution&, bool allow_winograd);
  void (*max_pool)(const Pooling&);
  void (*max_pool_gradient)(const Pooling&);
  void (*map)(Function, const Loop&, float first, float second);
  void (*sum)(const float* input, Index outer, Index count, Index inner, float* out);
  void (*softmax)(const float* input, Index rows, Index columns, bool logarithm, float* out);
  void (*batch_norm)(const BatchNorm&, const RunningStatistics&, float* out);
  void (*batch_norm_gradients)(const BatchNorm&, const BatchNormGradients&);
  void (*sgd)(const SgdStep&);
  void (*adam)(const AdamStep&);
  double (*multiply_adds)(Index rounds);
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
