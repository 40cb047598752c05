"""Sums and the softmax."""

from __future__ import annotations

import math

import numpy as np

from . import backend
from .arrays import (
    FLOAT32,
    Array,
    Shape,
    cast,
    contiguous,
    empty,
    inverse_permutation,
    is_half,
    memory_order,
    runs_natively,
    widen,
)
from .backend import quiet

# Up to this many terms, NumPy's plain float32 sum is accurate, and quicker to call than the kernel.
_FEW_TERMS = 1024


def sum(array: Array, axes: Shape) -> Array:
    """Sum over `axes`, which stay with size 1. The error does not grow with their length."""
    if array.dtype is not FLOAT32 and is_half(array.dtype):
        return cast(sum(widen(array), axes), array.dtype)
    if array.size <= _FEW_TERMS or array.dtype != FLOAT32:
        return np.asarray(quiet().run(np.add.reduce, array, axes, array.dtype, None, True))
    if not backend.enabled:
        return cast(np.asarray(quiet().run(np.add.reduce, array, axes, np.float64, None, True)), FLOAT32)

    # Take the axes as they lie in memory, and sum each run of adjacent ones, innermost first.
    order = memory_order(array)
    result = contiguous(array.transpose(order))
    shape = list(result.shape)
    summed = [axis in axes or array.shape[axis] == 1 for axis in order]
    end = len(shape)
    while end > 0:
        start = end
        while start > 0 and summed[start - 1]:
            start -= 1
        if math.prod(shape[start:end]) > 1:
            outer, inner = math.prod(shape[:start]), math.prod(shape[end:])
            terms, result = result.reshape(outer, -1, inner), empty((outer, inner))
            backend.native.sum(terms, result)
            shape[start:end] = [1] * (end - start)
        end = start - 1
    if result.size == array.size:
        result = result.copy()
    return result.reshape(shape).transpose(inverse_permutation(order))


def softmax(array: Array, axis: int, logarithm: bool) -> Array:
    if is_half(array.dtype):
        return cast(softmax(widen(array), axis, logarithm), array.dtype)
    if not runs_natively(array) or array.ndim == 0:
        return np.asarray(quiet().run(_softmax_twin, array, axis, logarithm))
    rows = array.swapaxes(axis, -1)
    if not rows.flags.c_contiguous:
        order = [*(other for other in range(array.ndim) if other != axis), axis]
        result = softmax(contiguous(array.transpose(order)), array.ndim - 1, logarithm)
        return result.transpose(inverse_permutation(order))
    out = empty(rows.shape)
    backend.native.softmax(rows.reshape(-1, rows.shape[-1]), logarithm, out.reshape(-1, rows.shape[-1]))
    return out.swapaxes(axis, -1)


def _softmax_twin(array: Array, axis: int, logarithm: bool) -> Array:
    axes = (axis,) if array.ndim else ()
    shifted = np.asarray(array - array.max(axes, keepdims=True, initial=-np.inf))
    weights = np.asarray(np.exp(shifted))
    result: Array = shifted - np.log(sum(weights, axes)) if logarithm else weights / sum(weights, axes)
    return result
