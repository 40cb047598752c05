"""Writing and combining at indices. All ends in `scatter_along`, whose twin is NumPy's `ufunc.at`.

Values that meet at one element are joined in the order of their positions, on any number of threads.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from . import backend
from .along_axis import is_worth_a_kernel, key_along, take
from .arrays import (
    Array,
    Key,
    Shape,
    along,
    as_array,
    as_pairs,
    broadcast,
    cast,
    contiguous,
    copy_into,
    is_dense,
    is_expanded,
    is_half,
    widen,
    zeros,
)
from .backend import quiet
from .elementwise import choose
from .index_keys import OneIndex, arrays_in, as_one_index, long_indices, unexpanded
from .primitives import primitive

# As `Join` in csrc/strided/strided.h. None overwrites.
_JOINS = {None: 0, np.add: 1, np.multiply: 2, np.maximum: 3, np.minimum: 4}


def _by_kernel(table: Array, axis: int, index: Array, values: Array, join: np.ufunc | None) -> bool:
    """`scatter_along`, with an index that broadcasts to the values. False if no kernel takes these arrays."""
    if not (backend.enabled and type(table) is type(index) is type(values) is np.ndarray and join in _JOINS):
        return False
    if join is not None and is_half(table.dtype):
        is_done = _by_kernel(
            wide := widen(table), axis, index, broadcast(widen(unexpanded(values)), values.shape), join
        )
        if is_done:
            copy_into(table, wide)
        return is_done
    if join is np.add and table.dtype.kind == "c" and values.dtype == table.dtype:
        return _by_kernel(as_pairs(table), axis, index[..., None], as_pairs(values), join)
    threads = backend.get_num_threads()
    return backend.native.strided_scatter(table, long_indices(index), axis, values, _JOINS[join], threads)


def scatter_along(table: Array, axis: int, index: Array, values: Array, join: np.ufunc | None = None) -> None:
    """For axis 0, join `values[i, j]` into `table[index[i, j], j]`, or write it there. The indices are in range."""
    if not index.size or _by_kernel(table, axis, index, values, join):
        return
    if join is None:
        table[key_along(contiguous(index), axis)] = values  # in its memory order, the last write wins
    else:
        combine_at(table, flat_places(table.shape, key_along(index, axis)).ravel(), values.reshape(-1), join)


@primitive
def combine_at(array: Array, places: Array, values: Array, join: np.ufunc = np.add) -> Array:
    """Fold each value into its place in the flattened array, which is returned. A place may come several times."""
    flat, terms = contiguous(widen(array)).reshape(-1), np.broadcast_to(widen(values), places.shape).reshape(-1)
    if not _by_kernel(flat, 0, places.reshape(-1), terms, join):
        # NumPy is several times slower with any key but a flat one.
        quiet().run(join.at, flat, places.reshape(-1), terms)
    return array if np.may_share_memory(flat, array) else copy_into(array, flat.reshape(array.shape))


def flat_places(shape: Shape, key: Key) -> Array:
    """Where a key of one non-negative index array for each axis points in the flattened array."""
    return as_array(sum(index * np.int64(math.prod(shape[axis + 1 :])) for axis, index in enumerate(key)))


def _slices_by_kernel(where: OneIndex | None, values: Array, join: np.ufunc | None) -> bool:
    """The reverse of `along_axis.take`, for values that broadcast to what it gives."""
    if where is None or not type(values) is type(where.table) is type(where.positions) is np.ndarray:
        return False
    table, index, axis = where
    before, after = table.shape[:axis], table.shape[axis + 1 :]
    if values.shape != (shape := (*before, *index.shape, *after)):
        values = broadcast(values, shape)
    if index.ndim != 1:
        values = quiet().run(values.reshape, *before, index.size, *after)
    spread = index.size, *(1,) * len(after)
    is_narrow = join is not None and is_half(table.dtype) and values.size
    if not is_narrow or (4 * values.size >= table.size and is_dense(table)):
        return _by_kernel(table, axis, index.reshape(spread), values, join)
    # Only the slices in use are widened. In a table of merged axes the others may overlap them, and undo the sums.
    used, places = np.unique(index % table.shape[axis], return_inverse=True)
    if is_done := _by_kernel(part := take(table, used, axis), axis, places.reshape(spread), values, join):
        write_slices(table, axis, used, part)
    return is_done


@primitive
def add_slices(total: Array, axis: int, index: Array, values: Array) -> None:
    """Add slice `i` of `values` to slice `index[i]` of `total`."""
    if not _slices_by_kernel(OneIndex(total, index, axis), values, np.add):
        before, after = math.prod(total.shape[:axis]), math.prod(total.shape[axis + 1 :])
        starts = np.add.outer(np.arange(before) * total.shape[axis], index) * after
        combine_at(total, quiet().run(np.add.outer, starts, np.arange(after)).reshape(values.shape), values)


def write_slices(table: Array, axis: int, index: Array, values: Array) -> None:
    """Overwrite slice `index[i]` of `table` with slice `i` of `values`, which may be broadcast."""
    if not _slices_by_kernel(OneIndex(table, index, axis), values, None):
        table[along(axis, index)] = values


def _is_mask(item: object) -> bool:
    return isinstance(item, np.ndarray) and item.dtype.kind == "b"


def write_picked(table: Array, key: Key, values: Array) -> None:
    """`table[key] = values`, for a key of slices, index arrays and masks."""
    if type(table) is type(values) is np.ndarray and is_worth_a_kernel(table, key) and not is_expanded(table):
        mask = key[-1]
        is_one_mask = _is_mask(mask) and list(arrays_in(key, table.shape) or ()) == [len(key) - 1]
        if is_one_mask and values.size == 1 and len(key) - 1 + mask.ndim == table.ndim:
            if (filled := choose(mask, values.reshape(()), table, table)) is not table:
                copy_into(table, filled)
            return
        if _slices_by_kernel(as_one_index(table, key), values, None):
            return
    table[key] = values


@primitive
def add_picked(total: Array, key: Key, values: Array) -> None:
    """`total[key] += values`, for a key of slices, index arrays and masks."""
    if _slices_by_kernel(as_one_index(total, key), values, np.add):
        return
    given = [(axis, index) for axis, index in enumerate(key) if not isinstance(index, slice)]
    if all(index.dtype.kind == "b" for _, index in given):
        quiet().run(lambda: total.__setitem__(key, total[key] + values))  # a mask picks nothing twice
    elif len(given) == 1:
        [(axis, index)] = given
        before, after = total.shape[:axis], total.shape[axis + 1 :]
        slices = np.broadcast_to(values, (*before, *index.shape, *after)).reshape(*before, index.size, *after)
        add_slices(total, axis, index.ravel() % max(total.shape[axis], 1), slices)
    else:
        axes: Sequence[Array] = np.indices(total.shape, sparse=True)
        picked = tuple(np.broadcast_to(each, total.shape)[key] for each in axes)
        combine_at(total, flat_places(total.shape, picked), values)


@primitive
def add_back(values: Array, index: Array, axis: int, shape: Shape) -> Array:
    """The adjoint of `along_axis.gather`."""
    wide = widen(values)
    total = zeros(shape, wide.dtype)
    scatter_along(total, axis, index, wide, np.add)
    return cast(total, values.dtype)
