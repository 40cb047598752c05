"""A key of masks and index arrays as one index along one axis, which is what the kernels take.

The functions here give None for a key that is unusual or wrong. NumPy then applies it, or explains.
"""

from __future__ import annotations

import functools
import math
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided

from . import backend, ufuncs
from .arrays import LARGE, Array, Key, Shape, broadcast, cast, empty
from .backend import quiet
from .integers import INT64

_ALL, _BOOL = slice(None), np.dtype(bool)


class OneIndex(NamedTuple):
    """`table.take(positions, axis)` is what the key picks. The table is a view, and the positions are in range."""

    table: Array
    positions: Array
    axis: int


def arrays_in(key: Key, shape: Shape) -> dict[int, Array] | None:
    """The masks and index arrays by their first axis, if the rest of the key takes everything."""
    found, axis = {}, 0
    for item in key:
        if type(item) is np.ndarray and item.ndim:
            found[axis] = item
            if item.dtype.kind == "b":
                if item.shape != shape[axis : axis + item.ndim]:
                    return None
                axis += item.ndim - 1
        elif type(item) is not slice or item != _ALL:
            return None
        axis += 1
    return found if found and axis <= len(shape) and backend.enabled else None


def picked_shape(shape: Shape, key: Key) -> Shape | None:
    """The shape of what a key picks, for one mask or for indices that are in range."""
    if (given := arrays_in(key, shape)) is None:
        return None
    axis, first = next(iter(given.items()))
    if len(given) == 1 and first.dtype.kind == "b":
        return (*shape[:axis], int(np.count_nonzero(first)), *shape[axis + first.ndim :])
    if not all(backend.native.all_within(index, -shape[axis], shape[axis]) for axis, index in given.items()):
        return None
    try:
        common = first.shape if len(given) == 1 else np.broadcast(*given.values()).shape
    except ValueError:
        return None
    kept, place = [size for axis, size in enumerate(shape) if axis not in given], _place(list(given))
    return (*kept[:place], *common, *kept[place:])


def _place(axes: list[int]) -> int:
    """The axes of the indices replace those that they pick from, or come first if those lie apart."""
    return axes[0] if axes[-1] - axes[0] < len(axes) else 0


def as_one_index(array: Array, key: Key) -> OneIndex | None:
    if (given := arrays_in(key, array.shape)) is None or not array.nbytes:
        return None
    shape, (axis, first) = array.shape, next(iter(given.items()))
    if len(given) == 1 and first.dtype.kind != "b":
        is_valid = backend.native.all_within(first, -shape[axis], shape[axis])
        return OneIndex(array, first, axis) if is_valid else None
    if len(given) == 1 and (first.ndim == 1 or array.flags.c_contiguous):
        table = array.reshape(*shape[:axis], first.size, *shape[axis + first.ndim :])
        return OneIndex(table, quiet().run(np.flatnonzero, first), axis)
    indices: dict[int, Array] = {}
    for axis, item in given.items():
        indices.update(enumerate(coordinates_of_nonzero(item) if item.dtype.kind == "b" else [item], axis))
    return _merged(array, indices)


def _merged(array: Array, indices: dict[int, Array]) -> OneIndex | None:
    """One axis in place of those that are picked from, which steps through all the memory that they span."""
    shape, strides = array.shape, array.strides
    if min(strides[axis] for axis in indices) < 0:
        return None
    unit, length, offsets = math.gcd(*[strides[axis] for axis in indices]) or array.itemsize, 1, []
    for axis, index in indices.items():
        size, step = shape[axis], strides[axis] // unit
        if not backend.native.all_within(index, 0, size):
            if not backend.native.all_within(index, -size, size):
                return None
            index = index + size * (index < 0)
        length += (size - 1) * step
        offsets.append(
            cast(index, INT64) if step == 1 else ufuncs.call(np.multiply, cast(index, INT64), np.array(step))
        )
    try:
        positions = functools.reduce(functools.partial(ufuncs.call, np.add), offsets)
    except ValueError:
        return None
    kept, place = [axis for axis in range(array.ndim) if axis not in indices], _place(list(indices))
    sizes, steps = [shape[axis] for axis in kept], [strides[axis] for axis in kept]
    sizes.insert(place, length)
    steps.insert(place, unit)
    return OneIndex(as_strided(array, sizes, steps), positions, place)


def repeated_positions(counts: Array, length: int) -> Array:
    """`np.arange(length).repeat(counts)`."""
    if backend.enabled and type(counts) is np.ndarray and counts.shape == (length,) and length:
        ends = counts.cumsum(dtype=INT64)
        if ends[-1] >= LARGE:
            backend.native.repeat_positions(ends, out := empty((int(ends[-1]),), INT64))
            return cast(out, counts.dtype)
    return np.arange(length, dtype=counts.dtype).repeat(counts)


def coordinates_of_nonzero(array: Array) -> Array:
    """A row for each axis, which is `array.nonzero()`. NumPy is five times quicker on flat bools."""
    rest = quiet().run(np.flatnonzero, cast(array, _BOOL)).astype(INT64, copy=False)
    if array.ndim == 1:
        return rest[None]
    if backend.enabled and type(rest) is np.ndarray and len(rest):
        backend.native.unravel(rest, array.shape, out := empty((array.ndim, len(rest)), INT64))
        return out
    inner = []
    for size in array.shape[:0:-1]:
        outer = rest // max(size, 1)
        inner.append(rest - outer * size)
        rest = outer
    return np.stack([rest, *reversed(inner)])


def unexpanded(array: Array) -> Array:
    """A view in which each axis that repeats one element has size 1."""
    strides = array.strides
    return array[tuple([_ALL if stride else slice(1) for stride in strides])] if 0 in strides else array


def long_indices(index: Array) -> Array:
    """As int64. What was expanded stays so."""
    return index if index.dtype == INT64 else broadcast(cast(unexpanded(index), INT64), index.shape)
