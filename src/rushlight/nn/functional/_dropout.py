"""Dropout, of single elements and of whole channels."""

from __future__ import annotations

import math

import numpy as np

from ..._base.dtypes import float32
from ..._core.generator import stream_of
from ..._core.observers import Observer, notify, observers
from ..._core.recording import require_tensor
from ..._core.tensor_base import is_strided, wrap
from ..._kernels.primitives import has_values
from ..._ops.pointwise.smooth_activations import SELU_ALPHA, SELU_SCALE
from ..._ops.tensor.creation import as_constant_number, empty_like
from ..._tensor import Tensor

__all__ = ["alpha_dropout", "dropout", "dropout1d", "dropout2d", "dropout3d", "feature_alpha_dropout"]


def check_probability(p: float) -> None:
    if not 0 <= p <= 1:
        raise ValueError(f"dropout probability has to be between 0 and 1, but got {p}")


def _is_active(input: Tensor, p: float, training: bool) -> bool:
    require_tensor("dropout", input)
    check_probability(p)
    if observers and training and p:
        notify(Observer.on_dropout)
    return training and p != 0 and input.numel() != 0


def _survivors(input: Tensor, p: float, kept_dims: int | None) -> Tensor:
    """Zeros with probability `p`, and ones otherwise."""
    if not input.is_floating_point():
        raise RuntimeError(f"dropout needs a floating-point tensor, but got {input.dtype}")
    if kept_dims is None:
        return empty_like(input).bernoulli_(1 - p)
    if input.ndim < kept_dims:
        raise RuntimeError(f"dropout of channels needs {kept_dims} or more dimensions, but got {list(input.shape)}")
    return input.new_empty(input.shape[:kept_dims] + (1,) * (input.ndim - kept_dims)).bernoulli_(1 - p)


def _drop(input: Tensor, p: float, training: bool, inplace: bool, kept_dims: int | None = None) -> Tensor:
    """Multiply by a random mask that varies along the first `kept_dims` dimensions, or along all."""
    p = as_constant_number("dropout", "p", p)
    if not _is_active(input, p, training):
        return input
    if p == 1:
        mask = input.new_zeros(())
    elif kept_dims is None and input.dtype is float32 and not is_strided(input) and has_values(input._array):
        # The same mask, made in one pass.
        drawn = stream_of(None).bernoulli(input.numel(), 1 - p, kept=float(1 / np.float32(1 - p)))
        mask = wrap(drawn.reshape(input._array.shape))
    else:
        mask = _survivors(input, p, kept_dims).div_(1 - p)
    return input.mul_(mask) if inplace else input * mask


def _saturate(input: Tensor, p: float, training: bool, inplace: bool, kept_dims: int | None = None) -> Tensor:
    """Like `_drop`, but to the lowest value of `selu`, and then restoring the mean and the variance."""
    p = as_constant_number("alpha_dropout", "p", p)
    if p == 1 or not _is_active(input, p, training):
        return _drop(input, p, training, inplace)
    lowest = -SELU_ALPHA * SELU_SCALE
    scale = 1 / math.sqrt((1 - p) * (1 + p * lowest**2))
    survivors = _survivors(input, p, kept_dims)
    shift = (1 - p - survivors).mul_(lowest * scale)
    mask = survivors.mul_(scale)
    return (input.mul_(mask) if inplace else input * mask).add_(shift)


def dropout(input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    """In training, zero each element with probability `p`, and scale the rest by `1 / (1 - p)`."""
    return _drop(input, p, training, inplace)


def dropout1d(input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    """`dropout` of whole channels of ([N,] C, L)."""
    if input.ndim not in (2, 3):
        raise RuntimeError(f"dropout1d: Expected 2D or 3D input, but got shape {list(input.shape)}")
    return _drop(input, p, training, inplace, input.ndim - 1)


def dropout2d(input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    """`dropout` of whole channels of (N, C, ...)."""
    return _drop(input, p, training, inplace, 2)


def dropout3d(input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    """`dropout` of whole channels of ([N,] C, D, H, W)."""
    return _drop(input, p, training, inplace, 2 if input.ndim == 5 else 1)


def alpha_dropout(input: Tensor, p: float = 0.5, training: bool = False, inplace: bool = False) -> Tensor:
    """The dropout to follow `selu`, which keeps a mean of 0 and a variance of 1."""
    return _saturate(input, p, training, inplace)


def feature_alpha_dropout(input: Tensor, p: float = 0.5, training: bool = False, inplace: bool = False) -> Tensor:
    """`alpha_dropout` of whole channels of (N, C, ...)."""
    return _saturate(input, p, training, inplace, 2)
