"""Activation functions."""

from __future__ import annotations

import warnings

from ..._dtypes import dtype as DType
from ..._ops import activations
from ..._tensor import Tensor

__all__ = ["hardtanh", "leaky_relu", "log_softmax", "relu", "relu6", "softmax"]


def relu(input: Tensor, inplace: bool = False) -> Tensor:
    """`max(input, 0)`."""
    return activations.relu_(input) if inplace else activations.relu(input)


def hardtanh(input: Tensor, min_val: float = -1.0, max_val: float = 1.0, inplace: bool = False) -> Tensor:
    """`input`, limited to [min_val, max_val]."""
    return (activations.hardtanh_ if inplace else activations.hardtanh)(input, min_val, max_val)


def relu6(input: Tensor, inplace: bool = False) -> Tensor:
    """`input`, limited to [0, 6]."""
    return hardtanh(input, 0.0, 6.0, inplace)


def leaky_relu(input: Tensor, negative_slope: float = 0.01, inplace: bool = False) -> Tensor:
    """`input` where it is positive, and `negative_slope * input` elsewhere."""
    return (activations.leaky_relu_ if inplace else activations.leaky_relu)(input, negative_slope)


def _class_dim(input: Tensor, dim: int | None, stacklevel: int) -> int:
    if dim is not None:
        return dim
    guess = 0 if input.ndim in (0, 1, 3) else 1
    warnings.warn(f"softmax was given no dim and uses dim={guess}; pass it to be sure", stacklevel=stacklevel)
    return guess


def softmax(input: Tensor, dim: int | None = None, _stacklevel: int = 3, dtype: DType | None = None) -> Tensor:
    """`exp(input)`, scaled to sum to 1 along `dim`."""
    return input.softmax(_class_dim(input, dim, _stacklevel), dtype)


def log_softmax(input: Tensor, dim: int | None = None, _stacklevel: int = 3, dtype: DType | None = None) -> Tensor:
    """`log(softmax(input))`, finite however far apart the inputs are."""
    return input.log_softmax(_class_dim(input, dim, _stacklevel), dtype)
