"""Sums, products, extremes and variances along axes."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from . import backend, integers
from .along_axis import around
from .arrays import (
    FLOAT32,
    LARGE,
    Array,
    Shape,
    as_array,
    as_pairs,
    as_rows,
    cast,
    contiguous,
    empty,
    from_pairs,
    has_typed_kernels,
    inverse_permutation,
    memory_order,
    runs_natively,
    wide_type,
    widen,
)
from .backend import quiet
from .primitives import primitive

# Up to this many terms, NumPy's plain float32 sum is accurate, and quicker to call than the kernel.
_FEW_TERMS = 1024

# Up to this length, NumPy spends longer on starting a line than on searching it.
_MOST_SIDE_BY_SIDE = 48

_Kernel = Callable[..., None]


@primitive
def sum(array: Array, axes: Shape, squares: bool = False, wide: bool = False) -> Array:
    """Sum the elements or their squares over `axes`, which stay with size 1. The error does not grow with length.

    With `wide`, the sums of a 16-bit type stay in float32.
    """
    if array.size >= LARGE and array.dtype.kind == "c" and not squares and _suits_kernel(array.real, axes):
        return from_pairs(contiguous(sum(as_pairs(array), axes)))
    if array.size > _FEW_TERMS and _suits_kernel(array, axes):
        total = _by_runs(array, axes, lambda terms, out: backend.native.sum(terms, squares, out), _add)
    else:
        terms = array if array.dtype is FLOAT32 else widen(array)
        terms = quiet().run(np.square, terms) if squares else terms
        if array.size > _FEW_TERMS and terms.dtype == FLOAT32:
            total = cast(np.asarray(quiet().run(np.add.reduce, terms, axes, np.float64, None, True)), FLOAT32)
        else:
            total = np.asarray(quiet().run(np.add.reduce, terms, axes, terms.dtype, None, True))
    return total if wide or total.dtype is array.dtype else cast(total, array.dtype)


def integer_sum(array: Array, axes: Shape) -> Array:
    """`sum` of integers or bools as int64, without a widened copy of a large array."""
    total = integers.reduce(np.add, array, axes)
    return sum(cast(array, integers.INT64), axes) if total is None else total


def test(join: np.ufunc, flags: Array, axes: Shape) -> Array:
    """Whether any or all of some bools hold, by `np.logical_or` or `np.logical_and`."""
    # Over everything, NumPy stops at the first element that settles it.
    found = integers.reduce(join, flags, axes) if len(axes) < flags.ndim else None
    return join.reduce(flags, axes, keepdims=True) if found is None else found


def extreme(array: Array, axes: Shape, largest: bool) -> Array:
    """The largest or the smallest element over `axes`, which stay with size 1. A NaN wins."""
    if array.size >= LARGE and _suits_kernel(array, axes):

        def kernel(terms: Array, out: Array) -> None:
            backend.native.extremes(terms, largest, out)

        return cast(_by_runs(array, axes, kernel, kernel), array.dtype)
    join = np.maximum if largest else np.minimum
    if (found := integers.reduce(join, array, axes)) is not None:
        return found
    return cast(as_array(quiet().run(join.reduce, widen(array), axes, keepdims=True)), array.dtype)


def product(array: Array, axes: Shape) -> Array:
    """The product over `axes`, which stay with size 1."""
    if array.size >= LARGE and _suits_kernel(array, axes):
        return cast(_by_runs(array, axes, backend.native.product, backend.native.product), array.dtype)
    if (found := integers.reduce(np.multiply, array, axes)) is not None:
        return found
    factors = widen(array)
    return cast(as_array(quiet().run(np.multiply.reduce, factors, axes, factors.dtype, keepdims=True)), array.dtype)


def extreme_position(array: Array, axis: int, largest: bool) -> Array:
    """Where the first largest or smallest element is along `axis`, which stays with size 1. A NaN wins."""
    find = np.argmax if largest else np.argmin
    if array.size < LARGE:
        return as_array(find(array, axis, keepdims=True)).astype(np.int64, copy=False)
    kept = (*array.shape[:axis], 1, *array.shape[axis + 1 :])
    # NumPy would make the same transposed copy, but ten times slower.
    lines = np.moveaxis(array, axis, -1)
    if backend.enabled and type(array) is np.ndarray and array.shape[axis] <= _MOST_SIDE_BY_SIDE:
        values = around(lines, -1) if lines.flags.c_contiguous else around(array, axis)
        out = empty(kept, integers.INT64)
        if backend.native.extreme_positions(values, largest, out.reshape(len(values), -1)):
            return out
    return as_array(find(contiguous(lines), -1)).reshape(kept).astype(np.int64, copy=False)


def _suits_kernel(array: Array, axes: Shape) -> bool:
    return has_typed_kernels(array) and math.prod([array.shape[axis] for axis in axes]) > 1


def _add(terms: Array, out: Array) -> None:
    backend.native.sum(terms, False, out)


def _by_runs(array: Array, axes: Shape, first: _Kernel, later: _Kernel, *alongside: Array) -> Array:
    """Reduce each run of axes that are adjacent in memory, innermost first, into the wide type.

    A kernel takes (outer, count, inner) and writes (outer, inner). The first also takes the arrays `alongside`,
    which have the result's shape, in the shape that it writes.
    """
    dtype = wide_type(array.dtype)
    if len(axes) == array.ndim and array.flags.c_contiguous and not alongside:
        first(array.reshape(1, -1, 1), out := empty((1, 1), dtype))
        return out.reshape((1,) * array.ndim)
    if array.flags.c_contiguous and sorted(axes) == list(range(start := min(axes), end := start + len(axes))):
        before, after = array.shape[:start], array.shape[end:]
        out, outer, inner = empty(before + (1,) * len(axes) + after, dtype), math.prod(before), math.prod(after)
        first(array.reshape(outer, -1, inner), out.reshape(outer, inner), *[as_rows(each, inner) for each in alongside])
        return out

    order = memory_order(array)
    result, kernel = contiguous(array.transpose(order)), first
    shape = list(result.shape)
    reduced = [axis in axes or array.shape[axis] == 1 for axis in order]
    end = len(shape)
    while end > 0:
        start = end
        while start > 0 and reduced[start - 1]:
            start -= 1
        if math.prod(shape[start:end]) > 1:
            outer, inner = math.prod(shape[:start]), math.prod(shape[end:])
            terms, result = result.reshape(outer, -1, inner), empty((outer, inner), dtype)
            shape[start:end] = [1] * (end - start)
            kernel(
                terms, result, *[as_rows(np.broadcast_to(each.transpose(order), shape), inner) for each in alongside]
            )
            kernel, alongside = later, ()
        end = start - 1
    return result.reshape(shape).transpose(inverse_permutation(order))


def sum_of_rows(array: Array) -> Array:
    """`sum` over the first axis, which goes."""
    if array.ndim == 2 and array.flags.c_contiguous and runs_natively(array):
        backend.native.sum(array[None], False, out := empty((1, array.shape[1])))
    else:
        out = sum(array, (0,))
    return out.reshape(array.shape[1:])


@primitive
def variances(array: Array, axes: Shape, count: int, freedom: float) -> Array:
    """The squared deviations of `count` elements, summed over `axes` and divided by `freedom`."""
    if array.size >= LARGE and _suits_kernel(array, axes):
        means = sum(array, axes, wide=True) / count

        def about_means(squares: bool) -> Array:
            return _by_runs(
                array, axes, lambda terms, out, at: backend.native.sum(terms, squares, out, at), _add, means
            )

        # The wide type will do unless the spread is near the mean's rounding error, or near the type's limits.
        squares, excess = about_means(True), np.square(about_means(False)) / count
        if ((excess < 1e-3 * squares) & (squares > 1e-30 * count) & (squares < np.inf)).all():
            return np.asarray((squares - excess) / freedom)
    # Measured from their first element, equal values have a variance of exactly zero.
    array = widen(array)
    first = array[tuple([slice(1 if axis in axes else None) for axis in range(array.ndim)])]
    deviations = np.asarray(np.subtract(array, first, dtype=np.float64))
    deviations -= deviations.sum(axes, keepdims=True) / count
    deviations *= deviations
    return np.asarray(deviations.sum(axes, keepdims=True) / freedom)
