"""Logical and bitwise ops. None has a derivative."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from .._core.writes import deliver, in_place
from .promotion import COMMON, Operand, common_type, compute

if TYPE_CHECKING:
    from .._tensor import Tensor

__all__ = ["bitwise_and", "bitwise_not", "bitwise_or", "bitwise_xor"]


def _bitwise(function: np.ufunc, *operands: Operand) -> Tensor:
    common = common_type(*operands)
    if common.is_floating_point:
        raise NotImplementedError(f"{function.__name__} is not implemented for {common}; it needs integers or bools")
    return compute(function, COMMON, *operands)


def bitwise_and(input: Operand, other: Operand, *, out: Tensor | None = None) -> Tensor:
    """`input & other`."""
    return deliver(_bitwise(np.bitwise_and, input, other), out)


def bitwise_or(input: Operand, other: Operand, *, out: Tensor | None = None) -> Tensor:
    """`input | other`."""
    return deliver(_bitwise(np.bitwise_or, input, other), out)


def bitwise_xor(input: Operand, other: Operand, *, out: Tensor | None = None) -> Tensor:
    """`input ^ other`."""
    return deliver(_bitwise(np.bitwise_xor, input, other), out)


def bitwise_not(input: Tensor, *, out: Tensor | None = None) -> Tensor:
    """`~input`."""
    return deliver(_bitwise(np.invert, input), out)


bitwise_and_ = in_place(bitwise_and, reuse=True)
bitwise_or_ = in_place(bitwise_or, reuse=True)
bitwise_xor_ = in_place(bitwise_xor, reuse=True)
bitwise_not_ = in_place(bitwise_not, reuse=True)
