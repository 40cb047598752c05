"""Softmax and its logarithm."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from .._core.recording import record
from .._core.shapes import axis_of, numpy_names
from .._core.tensor_base import wrap
from .._core.writes import deliver
from .._kernels import elementwise, reduce
from .._kernels.arrays import cast, widen
from .promotion import require_floating

if TYPE_CHECKING:
    from .._dtypes import dtype as DType
    from .._tensor import Tensor

__all__ = ["log_softmax", "softmax"]


@numpy_names
def softmax(input: Tensor, dim: int, dtype: DType | None = None, *, out: Tensor | None = None) -> Tensor:
    """`exp(input)`, scaled to sum to 1 along `dim`."""
    input = input if dtype is None else input.to(dtype)
    require_floating("softmax", input)
    axis = axis_of(dim, input._array.ndim)
    logarithms = reduce.log_softmax(widen(input._array), axis)
    result = wrap(cast(np.asarray(elementwise.evaluate(np.exp, (logarithms,), (), logarithms)), input._array.dtype))
    rule = input, lambda grad, y: y * (grad - (grad * y).sum(axis, keepdim=True)), result
    return deliver(record("SoftmaxBackward0", result, rule), out)


@numpy_names
def log_softmax(input: Tensor, dim: int, dtype: DType | None = None, *, out: Tensor | None = None) -> Tensor:
    """`log(softmax(input))`, finite however far apart the inputs are."""
    input = input if dtype is None else input.to(dtype)
    require_floating("log_softmax", input)
    axis = axis_of(dim, input._array.ndim)
    result = wrap(reduce.log_softmax(input._array, axis))
    rule = input, lambda grad, y: grad - y.exp() * grad.sum(axis, keepdim=True), result
    return deliver(record("LogSoftmaxBackward0", result, rule), out)
