"""The type in which a layer of several steps computes."""

from __future__ import annotations

from ..._kernels.arrays import is_half
from ..._tensor import Tensor


def widened(input: Tensor) -> Tensor:
    """A 16-bit tensor as float32, so that it is rounded once and not after each step. Others as they are."""
    return input.float() if is_half(input._array.dtype) else input
