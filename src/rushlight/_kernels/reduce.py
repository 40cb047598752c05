"""Sums, products, extremes and variances along axes."""

from __future__ import annotations

import functools
import itertools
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
    broadcast,
    cast,
    contiguous,
    empty,
    from_pairs,
    has_typed_kernels,
    inverse_permutation,
    move_axis,
    runs_natively,
    wide_type,
    widen,
)
from .backend import quiet
from .fast_paths import fast_path
from .primitives import primitive

# Up to this many terms, NumPy's plain float32 sum is accurate.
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
    if _suits_kernel(array, axes, _FEW_TERMS):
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
    if _suits_kernel(array, axes):

        def kernel(terms: Array, out: Array) -> None:
            backend.native.extremes(terms, largest, out)

        return cast(_by_runs(array, axes, kernel, kernel), array.dtype)
    join = np.maximum if largest else np.minimum
    if (found := integers.reduce(join, array, axes)) is not None:
        return found
    return cast(as_array(quiet().run(join.reduce, widen(array), axes, keepdims=True)), array.dtype)


def product(array: Array, axes: Shape) -> Array:
    """The product over `axes`, which stay with size 1."""
    if _suits_kernel(array, axes):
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
    lines = move_axis(array, axis, -1)
    if backend.enabled and type(array) is np.ndarray and array.shape[axis] <= _MOST_SIDE_BY_SIDE:
        values = around(lines, -1) if lines.flags.c_contiguous else around(array, axis)
        out = empty(kept, integers.INT64)
        if backend.native.extreme_positions(values, largest, out.reshape(len(values), -1)):
            return out
    return as_array(find(contiguous(lines), -1)).reshape(kept).astype(np.int64, copy=False)


def _suits_kernel(array: Array, axes: Shape, least: int = LARGE) -> bool:
    """With under `least` elements, a strided array would spend longer on its copy than NumPy on the whole."""
    if has_typed_kernels(array) and (array.flags.c_contiguous or array.size >= least):
        shape = array.shape
        for axis in axes:
            if shape[axis] > 1:
                return True
    return False


def _add(terms: Array, out: Array) -> None:
    backend.native.sum(terms, False, out)


@fast_path
def _by_runs(array: Array, axes: Shape, first: _Kernel, later: _Kernel, *alongside: Array) -> Array:
    """Reduce each run of axes that are adjacent in memory, innermost first, into the wide type.

    A kernel takes (outer, count, inner) and writes (outer, inner). The first also takes the arrays `alongside`,
    which have the result's shape, in the shape that it writes.
    """
    dtype = wide_type(array.dtype)
    order, runs, inverse = _find_runs(array.shape, None if array.flags.c_contiguous else array.strides, tuple(axes))
    result, kernel = contiguous(array.transpose(order)), first
    for outer, inner, shape in runs:
        terms, result = result.reshape(outer, -1, inner), empty((outer, inner), dtype)
        if alongside:
            alongside = tuple([as_rows(broadcast(each.transpose(order), shape), inner) for each in alongside])
        kernel(terms, result, *alongside)
        kernel, alongside = later, ()
    return result.reshape(shape).transpose(inverse)


@functools.lru_cache(maxsize=256)  # of at most 32 shapes of 0.5 kB, and usually of five short ones
def _find_runs(shape: Shape, strides: Shape | None, axes: Shape) -> tuple[Shape, list[tuple[int, int, Shape]], Shape]:
    """The axes in memory order; for each run the sizes outside and inside it and the shape left; and the way back."""
    order = sorted(range(len(shape)), key=lambda axis: -abs(strides[axis]) if strides else 0)
    sizes, runs, end = [shape[axis] for axis in order], [], len(shape)
    for is_reduced, run in itertools.groupby(reversed(order), lambda axis: axis in axes or shape[axis] == 1):
        start = end - len(list(run))
        if is_reduced and math.prod(sizes[start:end]) > 1:
            sizes[start:end] = [1] * (end - start)
            runs.append((math.prod(sizes[:start]), math.prod(sizes[end:]), tuple(sizes)))
        end = start
    return tuple(order), runs, tuple(inverse_permutation(order))


def sum_of_rows(array: Array, dims: int = 1) -> Array:
    """`sum` over the first `dims` axes, which go."""
    shape = array.shape[dims:]
    if array.flags.c_contiguous and runs_natively(array):
        out = empty((1, math.prod(shape)))
        backend.native.sum(array.reshape(1, -1, out.size), False, out)
    else:
        out = sum(array, tuple(range(dims)))
    return out.reshape(shape)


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
