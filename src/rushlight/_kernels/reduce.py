"""Sums along axes, and into the rows of a table."""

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


def sum(array: Array, axes: Shape, squares: bool = False) -> Array:
    """Sum the elements or their squares over `axes`, which stay with size 1. The error does not grow with length."""
    if array.dtype is not FLOAT32 and is_half(array.dtype):
        return cast(sum(widen(array), axes, squares), array.dtype)
    if squares and not (runs_natively(array) and array.size > _FEW_TERMS and any(array.shape[a] > 1 for a in axes)):
        return sum(np.asarray(quiet().run(np.square, array)), axes)
    if array.size <= _FEW_TERMS or array.dtype != FLOAT32:
        return np.asarray(quiet().run(np.add.reduce, array, axes, array.dtype, None, True))
    if not backend.enabled:
        return cast(np.asarray(quiet().run(np.add.reduce, array, axes, np.float64, None, True)), FLOAT32)

    if array.flags.c_contiguous and axes and sorted(axes) == list(range(first := min(axes), end := first + len(axes))):
        before, after = array.shape[:first], array.shape[end:]
        out, outer, inner = empty(before + (1,) * len(axes) + after), math.prod(before), math.prod(after)
        backend.native.sum(array.reshape(outer, -1, inner), squares, out.reshape(outer, inner))
        return out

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
            backend.native.sum(terms, squares, result)
            squares = False
            shape[start:end] = [1] * (end - start)
        end = start - 1
    if result.size == array.size:
        result = result.copy()
    return result.reshape(shape).transpose(inverse_permutation(order))


def sum_of_rows(array: Array) -> Array:
    """`sum` over the first axis, which goes."""
    if array.ndim == 2 and array.flags.c_contiguous and runs_natively(array):
        backend.native.sum(array[None], False, out := empty((1, array.shape[1])))
    else:
        out = sum(array, (0,))
    return out.reshape(array.shape[1:])


def add_rows(table: Array, targets: Array, rows: Array) -> None:
    """Add each row to the row of `table` that its target names. A target may come several times."""
    if runs_natively(rows) and table.dtype == FLOAT32 and table.flags.c_contiguous:
        backend.native.add_rows(contiguous(rows), np.ascontiguousarray(targets, np.int64), table)
    else:
        quiet().run(np.add.at, table, targets, rows)
