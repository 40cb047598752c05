"""Softmax, its logarithm, and the logarithm of its denominator."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ..._base import dtypes
from ..._base.dtypes import float16
from ..._core.grad_mode import mode
from ..._core.recording import record, require_tensor
from ..._core.shapes import Dims, axes_of, axis_of
from ..._core.tensor_base import peek, wrap
from ..._core.writes import into_out
from ..._kernels import reduce
from ..._kernels import softmax as kernel
from ..._kernels.arrays import cast
from ..checks import require_floating, require_same_type
from ..layout import row_major
from ..promotion import widened
from ..reduce.sum_mean import finish, spread_over

if TYPE_CHECKING:
    from ..._base.dtypes import dtype as DType
    from ..._tensor import Tensor

__all__ = ["_softmax_backward_data", "log_softmax", "logsumexp", "softmax"]


def softmax(input: Tensor, dim: int, dtype: DType | None = None, *, out: Tensor | None = None) -> Tensor:
    """`exp(input)`, scaled to sum to 1 along `dim`."""
    input = input if dtype is None else input.to(dtype=dtype)
    require_floating("softmax", input)
    axis = axis_of(dim, input._array.ndim)
    result = wrap(kernel.softmax(input._array, axis, logarithm=False))

    def derivative(grad: Tensor, y: Tensor) -> Tensor:
        if not mode.enabled:
            return wrap(kernel.gradient(grad._array, y._array, axis, logarithm=False))
        # A constant shift changes nothing, as y sums to 1, but keeps second derivatives from cancelling.
        return _softmax_backward_data(grad - (peek(grad) * peek(y)).sum(axis, keepdim=True), y, axis, y.dtype)

    return into_out(record("SoftmaxBackward0", result, (input, derivative, result)), out)


def _softmax_backward_data(grad_output: Tensor, output: Tensor, dim: int, input_dtype: DType) -> Tensor:
    """The gradient of the input of a `softmax` that gave `output`."""
    require_floating("_softmax_backward_data", grad_output)
    require_same_type("_softmax_backward_data", grad_output=grad_output, output=output)
    result = output * (grad_output - (grad_output * output).sum(dim, keepdim=True))
    # As in PyTorch, the input's type counts only where the softmax widened it from float16.
    return row_major(result).to(input_dtype if input_dtype is float16 else result.dtype)


def log_softmax(input: Tensor, dim: int, dtype: DType | None = None, *, out: Tensor | None = None) -> Tensor:
    """`log(softmax(input))`, finite however far apart the inputs are."""
    input = input if dtype is None else input.to(dtype=dtype)
    require_floating("log_softmax", input)
    axis = axis_of(dim, input._array.ndim)
    result = wrap(kernel.softmax(input._array, axis, logarithm=True))

    def derivative(grad: Tensor, y: Tensor) -> Tensor:
        if not mode.enabled:
            return wrap(kernel.gradient(grad._array, y._array, axis, logarithm=True))
        return grad - y.exp() * grad.sum(axis, keepdim=True)

    return into_out(record("LogSoftmaxBackward0", result, (input, derivative, result)), out)


def logsumexp(input: Tensor, dim: Dims, keepdim: bool = False, *, out: Tensor | None = None) -> Tensor:
    """`log(sum(exp(input)))`, without overflow."""
    require_tensor("logsumexp", input)
    input = input if input.is_floating_point() else input.to(dtypes.get_default_dtype())
    shape, axes = input._array.shape, axes_of(dim, input.ndim)

    def derivative(grad: Tensor, x: Tensor, y: Tensor) -> Tensor:
        return spread_over(grad, shape, axes) * (x - spread_over(y, shape, axes)).exp()

    x = widened(peek(input))
    largest = reduce.extreme(x._array, axes, True) if x.numel() else np.zeros((), x._array.dtype)
    # Shifting by an infinity would make NaN of a result that is just that infinity.
    shift = wrap(np.where(np.isinf(largest), 0, largest))
    kept = (x - shift).exp().sum(axes, keepdim=True).log() + shift
    result = finish(cast(kept._array, input._array.dtype), axes, keepdim)
    return into_out(record("LogsumexpBackward0", result, (input, derivative, input, result)), out)
