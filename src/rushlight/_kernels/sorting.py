"""Sorting, selecting by rank, and binary search. NaN ranks above every number."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from . import backend
from .along_axis import take
from .arrays import FLOAT_CODES, Array, along, as_rows, cast, contiguous, empty, move_axis, wide_or_none, widen, zeros
from .backend import quiet
from .primitives import primitive

_INT64 = np.dtype(np.int64)
# NumPy sorts so many elements before a kernel has been called.
_FEW_SORTED = 64


def _has_kernel(array: Array) -> bool:
    return backend.enabled and array.size > 0 and array.dtype != np.uint64


def _comparable(array: Array) -> Array:
    """In a type that the kernels take."""
    return array if array.dtype.char in "fd" else cast(array, _INT64) if array.dtype.kind in "biu" else widen(array)


def _along_rows(kernel: Callable[[Array, bool, Array], None], array: Array, axis: int, option: bool) -> Array:
    """Run a kernel that gives an index for each element of a matrix, along any axis."""
    rows = _comparable(array.swapaxes(axis, -1))
    out = empty(rows.shape, _INT64)
    kernel(as_rows(rows, rows.shape[-1]), option, out.reshape(-1, rows.shape[-1]))
    return out.swapaxes(axis, -1)


@primitive
def argsort(array: Array, axis: int, descending: bool = False) -> Array:
    """The indices that sort `array`, leaving equal elements in the order they had."""
    if _has_kernel(array) and array.size > _FEW_SORTED:
        return _along_rows(backend.native.argsort, array, axis, descending)
    if not descending:
        return array.argsort(axis, kind="stable").astype(np.int64, copy=False)
    # Negating would misplace NaN and the smallest integer, so sort the mirror image instead.
    mirrored: Array = array.shape[axis] - 1 - argsort(np.flip(array, axis), axis)
    return np.flip(mirrored, axis).copy()


def lexical_order(rows: Array) -> Array:
    """The stable order of a matrix's rows, in which the first column counts most."""
    order = argsort(rows[:, -1], 0)
    for column in rows.T[-2::-1]:
        order = order[argsort(column[order], 0)]
    return order


@primitive
def top_k(array: Array, axis: int, k: int, largest: bool) -> Array:
    """The first `k` indices of `argsort`, except that the kernel breaks ties as PyTorch does."""
    size = array.shape[axis]
    if k and _has_kernel(array):
        rows = move_axis(_comparable(array), axis, -1)
        out = empty((*rows.shape[:-1], k), _INT64)
        backend.native.top_k(as_rows(rows, size), largest, out.reshape(-1, k))
        return move_axis(out, -1, axis)
    if k in (0, size):
        return argsort(array[along(axis, slice(k))], axis, largest)
    boundary, side = (size - k, slice(size - k, None)) if largest else (k - 1, slice(k))
    chosen = np.sort(array.argpartition(boundary, axis)[along(axis, side)], axis).astype(np.int64, copy=False)
    return np.take_along_axis(chosen, argsort(np.take_along_axis(array, chosen, axis), axis, largest), axis)


@primitive
def largest_in_bags(
    table: Array, rows: Array, starts: Array, weights: Array | None = None, nan_wins: bool = False
) -> Array:
    """For each bag and column, the first of its entries that has the largest element. An empty bag gives 0.

    Entry `k`, of which there are some, is `weights[k] * table[rows[k]]`. Bag `b` has those from `starts[b]` to
    `starts[b + 1]`. A NaN wins as the first of its bag, and with `nan_wins` anywhere.
    """
    shape, scales = (len(starts) - 1, table.shape[1]), wide_or_none(weights)
    if _has_kernel(table) and table.dtype.char in FLOAT_CODES:
        if table.dtype.char not in "fd" or not table.flags.c_contiguous:
            table, rows = contiguous(widen(take(table, rows, 0))), np.arange(len(rows))
        out = empty(shape, _INT64)
        backend.native.largest_in_bags(table, contiguous(cast(rows, _INT64)), contiguous(starts), scales, nan_wins, out)
        return out
    values = widen(table[rows]) if scales is None else quiet().run(np.multiply, scales[:, None], widen(table[rows]))
    out, lengths, is_nan = zeros(shape, _INT64), np.diff(starts), values != values
    firsts = starts[:-1][lengths > 0]
    largest = quiet().run((np.maximum if nan_wins else np.fmax).reduceat, values, firsts)
    is_largest = (values == np.repeat(largest, lengths[lengths > 0], 0)) | (is_nan & nan_wins)
    is_largest[firsts] |= is_nan[firsts]
    out[lengths > 0] = np.minimum.reduceat(np.where(is_largest, np.arange(len(rows))[:, None], len(rows)), firsts)
    return out


def running_extremes(array: Array, axis: int, largest: bool) -> Array:
    """For each position along `axis`, where the largest or smallest up to it was last seen. A NaN wins."""
    if type(array) is np.ndarray and _has_kernel(array):
        return _along_rows(backend.native.running_extremes, array, axis, largest)
    extremes = quiet().run((np.maximum if largest else np.minimum).accumulate, array, axis)
    return last_marked((array == extremes) | np.isnan(array), axis)


def last_marked(marks: Array, axis: int) -> Array:
    """For each position along `axis`, the latest one up to it that is marked, or 0."""
    return np.maximum.accumulate(marks * np.indices(marks.shape, np.int64, sparse=True)[axis], axis)


@primitive
def median(array: Array, skip_nan: bool) -> Array:
    """The lower median of all elements, with every axis kept."""
    numbers = array[~np.isnan(array)]
    is_nan = numbers.size == 0 or (numbers.size < array.size and not skip_nan)
    rank = (numbers.size - 1) // 2
    return np.full((1,) * array.ndim, np.nan if is_nan else np.partition(numbers, rank)[rank])


@primitive
def bisect(sequence: Array, values: Array, right: bool) -> Array:
    """Where each value would go in its row. The twin searches for all at once, since NumPy takes no batch."""
    size, rows = sequence.shape[-1], math.prod(sequence.shape[:-1])
    if values.size == 0:
        return np.zeros(values.shape, np.int64)
    if _has_kernel(sequence):
        out, width = empty(values.shape, _INT64), values.size // rows
        lines = as_rows(_comparable(sequence), size), as_rows(_comparable(values), width)
        backend.native.bisect(*lines, right, out.reshape(rows, width))
        return out
    flat, wanted = sequence.reshape(-1), values.reshape(rows, -1)
    starts = np.arange(rows)[:, None] * size
    low, count = starts + np.zeros(wanted.shape, np.int64), np.full(wanted.shape, size)
    for _ in range(size.bit_length()):
        half = count >> 1
        middle = flat.take(low + half, mode="clip")
        goes_after = ~(middle > wanted if right else middle >= wanted) & (count > 0)
        low += goes_after * (half + 1)
        count = (count - goes_after) >> 1
    positions: Array = low - starts
    return positions.reshape(values.shape)
