"""Logical and bitwise ops. None has a derivative."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ..._core.observers import announce, observers
from ..._core.tensor_base import TensorBase
from ..._core.writes import in_place, into_out
from ..checks import require_integers, require_some_tensor, require_tensors
from ..promotion import BOOLEAN, COMMON, Operand, Result, common_type, compute

if TYPE_CHECKING:
    from ..._tensor import Tensor

__all__ = [
    "bitwise_and", "bitwise_left_shift", "bitwise_not", "bitwise_or", "bitwise_right_shift", "bitwise_xor",
    "logical_and", "logical_not", "logical_or", "logical_xor",
]  # fmt: skip


def _logical(function: np.ufunc, kind: Result, *operands: Operand) -> Tensor:
    result = compute(function, kind, *operands)
    return announce("comparison", result, *operands) if observers else result


def logical_and(input: Tensor, other: Tensor, *, out: Tensor | None = None) -> Tensor:
    """Where both are not zero."""
    require_tensors("logical_and", input=input, other=other)
    return into_out(_logical(np.logical_and, BOOLEAN, input, other), out)


def logical_or(input: Tensor, other: Tensor, *, out: Tensor | None = None) -> Tensor:
    """Where either is not zero."""
    require_tensors("logical_or", input=input, other=other)
    return into_out(_logical(np.logical_or, BOOLEAN, input, other), out)


def logical_xor(input: Tensor, other: Tensor, *, out: Tensor | None = None) -> Tensor:
    """Where exactly one is not zero."""
    require_tensors("logical_xor", input=input, other=other)
    return into_out(_logical(np.logical_xor, BOOLEAN, input, other), out)


def logical_not(input: Tensor, *, out: Tensor | None = None) -> Tensor:
    """Which elements are zero."""
    return into_out(_logical(np.logical_not, BOOLEAN, input), out)


def _is_integral(operand: Operand) -> bool:
    return isinstance(operand, TensorBase) and operand._array.dtype.kind in "biu"


def _bitwise(function: np.ufunc, *operands: Operand) -> Tensor:
    first, last = operands[0], operands[-1]
    if not (_is_integral(first) and _is_integral(last)):
        require_some_tensor(function.__name__, first, last)
        if (common := common_type(*operands)).is_floating_point:
            raise NotImplementedError(
                f"{function.__name__} is not implemented for {common}; it needs integers or bools"
            )
    return _logical(function, COMMON, *operands)


def bitwise_and(input: Operand, other: Operand, *, out: Tensor | None = None) -> Tensor:
    """`input & other`."""
    return into_out(_bitwise(np.bitwise_and, input, other), out)


def bitwise_or(input: Operand, other: Operand, *, out: Tensor | None = None) -> Tensor:
    """`input | other`."""
    return into_out(_bitwise(np.bitwise_or, input, other), out)


def bitwise_xor(input: Operand, other: Operand, *, out: Tensor | None = None) -> Tensor:
    """`input ^ other`."""
    return into_out(_bitwise(np.bitwise_xor, input, other), out)


def bitwise_not(input: Tensor, *, out: Tensor | None = None) -> Tensor:
    """`~input`."""
    return into_out(_bitwise(np.invert, input), out)


def _shift(function: np.ufunc, input: Operand, other: Operand) -> Tensor:
    require_some_tensor(function.__name__, input, other)
    require_integers(function.__name__, input, other)
    return compute(function, COMMON, input, other)


def bitwise_left_shift(input: Operand, other: Operand, *, out: Tensor | None = None) -> Tensor:
    """`input << other`."""
    return into_out(_shift(np.left_shift, input, other), out)


def bitwise_right_shift(input: Operand, other: Operand, *, out: Tensor | None = None) -> Tensor:
    """`input >> other`, which keeps the sign."""
    return into_out(_shift(np.right_shift, input, other), out)


logical_and_ = in_place(logical_and, needs_input=False)
logical_or_ = in_place(logical_or, needs_input=False)
logical_xor_ = in_place(logical_xor, needs_input=False)
logical_not_ = in_place(logical_not, needs_input=False)
bitwise_and_ = in_place(bitwise_and, reuse=True)
bitwise_or_ = in_place(bitwise_or, reuse=True)
bitwise_xor_ = in_place(bitwise_xor, reuse=True)
bitwise_not_ = in_place(bitwise_not, reuse=True)
bitwise_left_shift_ = in_place(bitwise_left_shift, reuse=True)
bitwise_right_shift_ = in_place(bitwise_right_shift, reuse=True)
