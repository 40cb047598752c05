"""What all element-wise ops share: type promotion and broadcasting."""

from __future__ import annotations

import enum
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy import ndarray

from .._base import dtypes
from .._base.dtypes import FROM_NUMPY, dtype, promote_types
from .._base.limits import finfo
from .._core.shapes import broadcast_shapes_of
from .._core.tensor_base import TensorBase, is_strided, wrap
from .._kernels import quiet
from .._kernels.arrays import (
    FLOAT32,
    FLOAT_CODES,
    AllocationError,
    Array,
    cast,
    is_half,
)
from .._kernels.elementwise import KERNELS, Function, evaluate
from .._kernels.fast_paths import fast_path
from .._kernels.primitives import StandIn
from .layout import like_operands

if TYPE_CHECKING:
    from .._tensor import Tensor

__all__ = ["result_type"]

Number: TypeAlias = bool | int | float
Operand: TypeAlias = "Tensor | Number"


_ARRAYS: Any = ndarray, StandIn
# Up to so many elements, a comparison is done before it would be shared among the threads.
_MOST_UNSHARED = 2**16
_SPANS = {
    each: (np.iinfo(each._numpy).min, np.iinfo(each._numpy).max) for each in dtypes.ALL if each._kind == dtypes.INTEGER
}
_LARGEST = {each: finfo(each).max for each in dtypes.ALL if each._kind >= dtypes.FLOATING}


class Result(enum.Enum):
    """How the type of a result follows from the common type of the operands."""

    COMMON = enum.auto()
    FLOATING = enum.auto()  # integers become the default floating-point type
    BOOLEAN = enum.auto()


COMMON, FLOATING, BOOLEAN = Result.COMMON, Result.FLOATING, Result.BOOLEAN


@fast_path
def common_type(*operands: object) -> dtype:
    """Tensors with dimensions decide. Those without, and then numbers, count only if of a higher kind."""
    ranked: list[dtype | None] = [None, None, None]
    for operand in operands:
        array = operand._array if isinstance(operand, TensorBase) else operand
        if isinstance(array, _ARRAYS):
            rank, own = int(array.ndim == 0), FROM_NUMPY[array.dtype]
        else:
            rank, own = 2, dtypes.of_number(operand)
        ranked[rank] = promote_types(ranked[rank] or own, own)
    result, *weaker = (each for each in ranked if each is not None)
    for other in weaker:
        if other._kind > result._kind:
            result = result.to_complex() if result.is_floating_point else other
    return result


def result_type(tensor: Operand, other: Operand) -> dtype:
    """The type that arithmetic on these two would have."""
    return common_type(tensor, other)


@fast_path
def compute(function: Function, kind: Result, *operands: Any, parameters: Sequence[float] = ()) -> Tensor:
    """Apply a function of arrays to tensors and numbers. The result has no history yet."""
    # The usual case, float32 tensors in their plain layout and Python numbers, needs no promotion.
    arrays: list[Any] = []
    first, usual, strided = None, FLOAT32, False
    for operand in operands:
        if isinstance(operand, TensorBase):
            array = operand._array
            if array.dtype is not usual:
                # A kernel also takes the other floats, and promotes all but float64 by itself.
                if function not in KERNELS or array.dtype.char not in FLOAT_CODES:
                    break
                if first is not None and 8 in (array.itemsize, usual.itemsize):
                    break
                usual = array.dtype
            if type(array) is not ndarray:
                break
            if not (operand._private or array.flags.c_contiguous):
                if function not in KERNELS or (operand if first is None else first)._storage.is_donated:
                    break
                strided = True
            arrays.append(array)
            if first is None:
                first = operand
        elif type(operand) is float or type(operand) is int:
            arrays.append(operand)
        else:
            break
    else:
        if first is not None:
            reusable = first._array if first._storage.is_donated and kind is not BOOLEAN else None
            try:
                if function in KERNELS:
                    result = wrap(quiet().run(KERNELS[function], arrays, parameters, reusable))
                    return like_operands(result, *operands) if strided else result
                if reusable is None and first._array.size <= _MOST_UNSHARED:
                    return wrap(quiet().run(function, *arrays, *parameters))
                return wrap(evaluate(function, arrays, parameters, reusable))
            except ValueError:
                _explain_shapes(arrays)
                raise
            except MemoryError as error:
                raise AllocationError(error) from None
    return _compute_promoted(function, kind, operands, parameters)


def _compute_promoted(function: Function, kind: Result, operands: Sequence[Any], parameters: Sequence[float]) -> Tensor:
    if len(operands) == 1 and not isinstance(operands[0], TensorBase):
        raise TypeError(f"expected a Tensor, but got {type(operands[0]).__name__}: {operands[0]!r}")
    common = common_type(*operands)
    if kind is FLOATING and common._kind < dtypes.FLOATING:
        common = dtypes.get_default_dtype()
    stored = common._numpy
    working = FLOAT32 if is_half(stored) else stored
    arrays = []
    for operand in operands:
        array = operand._array if isinstance(operand, TensorBase) else operand
        if type(array) is ndarray and array.ndim:
            arrays.append(cast(array, stored))  # `evaluate` widens as it reads
            continue
        if not isinstance(array, _ARRAYS):
            # Arithmetic keeps a number's full precision, but a comparison first rounds it to the type.
            array = number_as_array(array, common if kind is BOOLEAN else FROM_NUMPY[working])
        elif array.ndim or kind is BOOLEAN:
            array = cast(array, stored)
        arrays.append(cast(array, working))

    try:
        donor = operands[0]
        reuses = (
            isinstance(donor, TensorBase)
            and donor._storage.is_donated
            and donor._array is arrays[0]
            and kind is not BOOLEAN
        )
        values = evaluate(function, arrays, parameters, arrays[0] if reuses else None)
    except ValueError:
        _explain_shapes(arrays)
        raise
    result = wrap(values)
    if kind is not BOOLEAN:
        result._array = cast(result._array, stored)
    if reuses and values is arrays[0]:
        result._private = not is_strided(donor)
        return result
    return like_operands(result, *operands)


def _explain_shapes(arrays: Sequence[Any]) -> None:
    try:
        broadcast_shapes_of(np.shape(array) for array in arrays)
    except RuntimeError as error:
        raise error from None


@fast_path
def number_as_array(value: Any, to: dtype) -> Array:
    """A number as a zero-dimensional array. An integer that does not fit wraps around, as in C."""
    if isinstance(value, int) and not -(2**63) <= value < 2**64:
        raise OverflowError(f"{value} does not fit in 64 bits")
    return cast(np.array(value), to._numpy)


@fast_path
def checked_number(value: Any, to: dtype) -> Array:
    """Like `number_as_array`, for a value that is stored and so must fit."""
    if dtypes.of_number(value).is_complex and not to.is_complex:
        if value.imag and to is not dtypes.bool:
            raise RuntimeError(f"value {value} cannot be converted to type {to} without overflow")
        value = bool(value) if to is dtypes.bool else value.real
    if to._kind == dtypes.INTEGER:
        least, greatest = _SPANS[to]
        fits = (least or (-greatest if isinstance(value, int) else 0)) <= value <= greatest
    else:
        fits = to is dtypes.bool or not largest_finite(to) < float(abs(value)) < np.inf
    if not fits:
        raise RuntimeError(f"value {value} cannot be converted to type {to} without overflow")
    return number_as_array(value, to)


def check_integers_fit(*operands: object) -> None:
    """For ops such as `clamp`, where a number that wrapped around in the common type would mean something else."""
    if (common := common_type(*operands))._kind == dtypes.INTEGER:
        for operand in operands:
            if isinstance(operand, int | np.integer):
                checked_number(int(operand), common)


def largest_finite(of: dtype) -> float:
    return _LARGEST[of]


def is_boolean(operand: object) -> bool:
    return operand._array.dtype.kind == "b" if isinstance(operand, TensorBase) else isinstance(operand, bool | np.bool_)


def as_operand(value: Operand, like: Tensor) -> Tensor:
    """A tensor or a number, as a tensor of the type of `like`."""
    return value.to(like.dtype) if isinstance(value, TensorBase) else wrap(number_as_array(value, like.dtype))


def widened(input: Tensor) -> Tensor:
    """A 16-bit tensor as float32, so that a formula of several steps rounds only once. Others as they are."""
    return input.float() if is_half(input._array.dtype) else input
