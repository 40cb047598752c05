// Compiled once for each instruction set, with RUSHLIGHT_ISA naming the namespace.
#include "batch_norm.h"
#include "conv.h"
#include "elementwise.h"
#include "matmul.h"
#include "optimizers.h"
#include "pooling.h"
#include "reduce.h"

namespace rushlight::RUSHLIGHT_ISA {

const Kernels table = {
    matmul,
    conv_output,
    conv_input_gradient,
    conv_weight_gradient,
    max_pool,
    max_pool_gradient,
    map,
    sum,
    softmax,
    batch_norm,
    batch_norm_gradients,
    sgd,
    adam,
    multiply_adds,
};

}  // namespace rushlight::RUSHLIGHT_ISA
