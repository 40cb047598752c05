"""The element-wise functions that have no kernel, as of integers and complex numbers, on all threads.

NumPy's own inner loops are shared out, so the twin of each function is that function. Each one here gives None for
arrays that it does not take, or that are too small to repay it.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Collection, Sequence
from typing import Any

import numpy as np

from . import backend
from .arrays import Array, NumpyType, as_array, cast, empty, empty_like, is_expanded
from .backend import quiet

_BOOL, _NUMBERS = np.dtype(bool), (int, float)

# With fewer bytes than this in its largest operand, NumPy is done before a second thread has started.
SHARED_BYTES = 1 << 17

# None of the loops that are shared can raise, which would need the GIL.
_LOGICAL = {np.logical_and, np.logical_or, np.logical_xor, np.logical_not}
_PREDICATES = _LOGICAL | {np.equal, np.not_equal, np.less, np.less_equal, np.greater, np.greater_equal}
_CLASSES = {np.isnan, np.isinf, np.isfinite, np.signbit}
_OF_INTEGERS = _PREDICATES | {
    np.add, np.subtract, np.multiply, np.floor_divide, np.remainder, np.fmod, np.negative, np.absolute,
    np.maximum, np.minimum, np.gcd, np.lcm, np.sign,
    np.bitwise_and, np.bitwise_or, np.bitwise_xor, np.invert, np.left_shift, np.right_shift,
}  # fmt: skip
_OF_FLOATS = _PREDICATES | _CLASSES | {np.power}
_OF_COMPLEX = _LOGICAL | {
    np.equal, np.not_equal, np.add, np.subtract, np.multiply, np.divide, np.conjugate, np.power, np.sqrt,
    np.exp, np.exp2, np.expm1, np.log, np.log2, np.log10, np.log1p, np.sin, np.cos, np.tan, np.sinh, np.cosh, np.tanh,
    np.arcsin, np.arccos, np.arctan, np.arcsinh, np.arccosh, np.arctanh,
}  # fmt: skip
_GIVES_BOOLS = _PREDICATES | _CLASSES


def clamp(x: Array, low: Array, high: Array) -> Any:
    return np.minimum(np.maximum(x, low), high)


# By the kind of the operands.
_SHARED: dict[str, Collection[Callable[..., Any]]] = {
    **dict.fromkeys("biu", _OF_INTEGERS | {clamp}),
    "f": _OF_FLOATS,
    "c": _OF_COMPLEX,
}


def _result(operands: Sequence[Array], dtype: NumpyType, reusable: Array | None) -> Array | None:
    """Memory for an element-wise result, in the order of the first operand that has its shape."""
    first, elements, is_usual = operands[0], 1, operands[0].flags.c_contiguous
    for operand in operands:
        if type(operand) is not np.ndarray:
            return None
        elements *= operand.size
        is_usual = is_usual and (not operand.ndim or operand.shape == first.shape)
    if elements * operands[-1].itemsize < SHARED_BYTES or not backend.enabled:
        return None
    common = first if is_usual else np.broadcast(*operands)
    if common.size * operands[-1].itemsize < SHARED_BYTES:
        return None
    if reusable is not None and reusable.shape == common.shape and reusable.dtype == dtype:
        return reusable
    whole = not is_usual and [each for each in operands if each.shape == common.shape and not is_expanded(each)]
    return empty_like(whole[0], dtype) if whole else empty(common.shape, dtype)


def apply(function: Callable[..., Any], operands: Sequence[Any], reusable: Array | None = None) -> Array | None:
    """`function(*operands)`, for arrays of one type and numbers that fit it. The result may overwrite `reusable`."""
    model = operands[0] if type(operands[0]) is np.ndarray else operands[-1]
    if type(model) is not np.ndarray or function not in _SHARED.get(kind := model.dtype.kind, ()):
        return None
    if function is clamp:
        return _clamp(operands, reusable)
    if type(operands[0]) in _NUMBERS or type(operands[-1]) in _NUMBERS:
        operands = [quiet().run(np.array, each, model.dtype) if type(each) in _NUMBERS else each for each in operands]
    if (out := _result(operands, _BOOL if function in _GIVES_BOOLS else model.dtype, reusable)) is None:
        return None
    if kind == "f" and function in _LOGICAL:
        # NumPy has no vectors for the truth of floats.
        return call(function, *[cast(operand, _BOOL) for operand in operands])
    if function in (np.maximum, np.minimum) and operands[1].size == 1 and kind != "b":
        least, greatest = _span(model.dtype)
        low, high = (operands[1], greatest) if function is np.maximum else (least, operands[1])
        return out if backend.native.clamp_integers(operands[0], low, high, out) else None
    return out if backend.native.apply_ufunc(function, tuple(operands), out) else None


@functools.cache  # of eight types
def _span(dtype: NumpyType) -> tuple[Array, Array]:
    return np.array(np.iinfo(dtype).min, dtype), np.array(np.iinfo(dtype).max, dtype)


def call(function: Callable[..., Any], *operands: Array, reusable: Array | None = None) -> Array:
    """`apply`, or else the function itself."""
    result = apply(function, operands, reusable)
    return as_array(quiet().run(function, *operands)) if result is None else result


def _clamp(operands: Sequence[Array], reusable: Array | None) -> Array | None:
    x, low, high = operands
    out = _result(operands, x.dtype, reusable)
    return out if out is not None and backend.native.clamp_integers(x, low, high, out) else None


def select(mask: Array, x: Array, y: Array, reusable: Array | None = None) -> Array | None:
    """`np.where`."""
    out = _result((mask, x, y), x.dtype, reusable)
    return out if out is not None and backend.native.strided_select(mask, x, y, out) else None
