// The kernels that serve every floating-point type. Compiled for each instruction set, once to
// compute in float32 and once in float64.
#include "norm/channel_norm.h"
#include "norm/class_loss.h"
#include "norm/row_norm.h"
#include "norm/softmax.h"
#include "pointwise/box_muller.h"
#include "pointwise/elementwise.h"
#include "pointwise/optimizers.h"
#include "reduce/folds.h"
#include "reduce/reduce.h"

namespace rushlight::RUSHLIGHT_ISA {

template <class Stored>
constexpr TypedKernels<Stored> kKernelsOf = {
    sum,
    extremes,
    product,
    softmax,
    softmax_gradient,
    class_loss,
    class_loss_gradient,
    channel_norm,
    channel_norm_gradients,
    row_norm,
    row_norm_gradients,
    sgd,
    adam,
};

#ifdef RUSHLIGHT_FLOAT64
extern const Float64Kernels typed_table = {map, box_muller, kKernelsOf<double>};
#else
extern const Float32Kernels typed_table = {
    map, box_muller, convert, kKernelsOf<float>, kKernelsOf<BFloat16>, kKernelsOf<Float16>};
#endif

}  // namespace rushlight::RUSHLIGHT_ISA
