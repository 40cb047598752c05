"""Dropout, of single elements and of whole channels."""

from __future__ import annotations

from ..._core.recording import require_tensor
from ..._ops.creation import empty_like
from ..._tensor import Tensor

__all__ = ["dropout", "dropout1d", "dropout2d", "dropout3d"]


def check_probability(p: float) -> None:
    if not 0 <= p <= 1:
        raise ValueError(f"dropout probability has to be between 0 and 1, but got {p}")


def _drop(input: Tensor, p: float, training: bool, inplace: bool, kept_dims: int | None = None) -> Tensor:
    """Multiply by a random mask that varies along the first `kept_dims` dimensions, or along all."""
    require_tensor("dropout", input)
    check_probability(p)
    if not training or p == 0 or input.numel() == 0:
        return input
    if not input.is_floating_point():
        raise RuntimeError(f"dropout needs a floating-point tensor, but got {input.dtype}")
    if p == 1:
        mask = input.new_zeros(())
    else:
        mask = (
            empty_like(input)
            if kept_dims is None
            else input.new_empty(input.shape[:kept_dims] + (1,) * (input.ndim - kept_dims))
        )
        mask.bernoulli_(1 - p).div_(1 - p)
    return input.mul_(mask) if inplace else input * mask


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
    if input.ndim < 2 and training:
        raise RuntimeError(f"dropout2d needs at least 2 dimensions, but got shape {list(input.shape)}")
    return _drop(input, p, training, inplace, 2)


def dropout3d(input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    """`dropout` of whole channels of ([N,] C, D, H, W)."""
    return _drop(input, p, training, inplace, 2 if input.ndim == 5 else 1)
