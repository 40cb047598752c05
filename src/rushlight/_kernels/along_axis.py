"""Work along one axis: running sums and products, joining, and gathers."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from . import backend, integers
from .arrays import (
    LARGE,
    Array,
    Key,
    NumpyType,
    Shape,
    along,
    as_array,
    as_pairs,
    cast,
    contiguous,
    copy_into,
    empty,
    empty_like,
    from_pairs,
    has_typed_kernels,
    is_half,
    widen,
)
from .backend import quiet
from .index_keys import as_one_index, long_indices
from .primitives import primitive

# NumPy takes so many elements before a kernel has been called.
_FEW_PICKED = 4096
_FORWARDS, _BACKWARDS = slice(None), slice(None, None, -1)
# As `Running` in csrc/strided/strided.h.
_RUNNING = (np.add, np.multiply, np.logaddexp)


def around(array: Array, axis: int) -> Array:
    """The elements as a contiguous (outer, axis, inner) array."""
    return contiguous(array).reshape(math.prod(array.shape[:axis]), array.shape[axis], -1)


@primitive
def accumulate(join: np.ufunc, array: Array, axis: int, from_end: bool) -> Array:
    """Floats accumulate in float64, or a long float32 sum would stop growing."""
    if is_half(array.dtype):
        return cast(_accumulate_widened(join, widen(array), axis, from_end), array.dtype)
    if join is np.add and array.dtype.kind == "c" and has_typed_kernels(array.real):
        return from_pairs(accumulate(join, as_pairs(array), axis, from_end))
    if has_typed_kernels(array):
        out = empty(array.shape, array.dtype)
        backend.native.scan(around(array, axis), _RUNNING.index(join), from_end, around(out, axis))
        return out
    if join is np.add and not from_end and (sums := integers.running_sum(array, axis)) is not None:
        return cast(sums, array.dtype)
    dtype = np.dtype(np.float64) if array.dtype.kind == "f" else array.dtype
    return cast(_accumulate_in(dtype, join, array, axis, from_end), array.dtype)


def _accumulate_in(dtype: NumpyType, join: np.ufunc, array: Array, axis: int, from_end: bool) -> Array:
    totals, direction = empty(array.shape, dtype), along(axis, _BACKWARDS if from_end else _FORWARDS)
    quiet().run(join.accumulate, array[direction], axis, dtype, totals[direction])
    if join is not np.multiply and dtype.kind in "fc":
        totals += 0  # NumPy starts from the first element and not from zero, which would keep the sign of -0.0
    return totals


def _accumulate_widened(join: np.ufunc, array: Array, axis: int, from_end: bool) -> Array:
    """PyTorch keeps a 16-bit product in float32, so once it has left that range it does not come back."""
    totals = accumulate(join, array, axis, from_end)
    # With fractions alone, as of masks and probabilities, it cannot come back anyway.
    may_grow = join is np.multiply and not -1 <= array.min(initial=0) <= array.max(initial=0) <= 1
    if may_grow and not (np.isfinite(totals).all() and totals.all()):
        return _accumulate_in(array.dtype, join, array, axis, from_end)
    return totals


def concatenate_into(whole: Array, arrays: Sequence[Array], axis: int) -> bool:
    """Fill `whole` with contiguous arrays of its type, end to end along an axis. False if they are not such."""
    return backend.enabled and backend.native.concatenate(tuple(arrays), math.prod(whole.shape[:axis]), whole)


def flip_into(out: Array, array: Array, axes: Shape) -> None:
    mirrored = array[*[_BACKWARDS if axis in axes else _FORWARDS for axis in range(array.ndim)], ...]
    # This kernel reads backwards in vectors, which the one behind `copy_into` does not.
    if not (backend.enabled and array.size >= LARGE and backend.native.strided_copy(out, mirrored)):
        copy_into(out, mirrored)


def key_along(index: Array, axis: int) -> tuple[Array, ...]:
    """The NumPy key that picks `index` along `axis`, and each element's own position elsewhere."""
    key: list[Array] = list(np.indices(index.shape, sparse=True))
    key[axis] = index
    return tuple(key)


@primitive
def gather(array: Array, index: Array, axis: int) -> Array:
    """For axis 0, `array[index[i, j], j]`. The indices are in range."""
    if backend.enabled:
        out = empty(index.shape, array.dtype)
        if backend.native.strided_gather(array, long_indices(index), axis, out):
            return out
    return quiet().run(array.__getitem__, key_along(index, axis))


def take(array: Array, index: Array, axis: int) -> Array:
    """`np.take`: the slices along `axis` at indices of any shape, which are in range."""
    before, after = array.shape[:axis], array.shape[axis + 1 :]
    is_plain = type(array) is type(index) is np.ndarray
    if is_plain and backend.enabled and index.size * array.size >= _FEW_PICKED * array.shape[axis]:
        # In the memory order of the array, so that nothing is read across its lines.
        shape = (*before, index.size, *after)
        out = empty(shape, array.dtype) if array.flags.c_contiguous else empty_like(array, shape=shape)
        if backend.native.strided_gather(array, long_indices(index).reshape(index.size, *(1,) * len(after)), axis, out):
            return out if index.ndim == 1 else out.reshape((*before, *index.shape, *after))
    if not is_plain:
        return as_array(quiet().run(np.take, array, index, axis))
    # `take` is the faster, but would first copy the whole of an array that is strided or misaligned.
    if array.flags.c_contiguous and array.flags.aligned:
        return as_array(quiet().run(array.take, index, axis))
    return as_array(quiet().run(array.__getitem__, along(axis, index)))


def is_worth_a_kernel(array: Array, key: Key) -> bool:
    """Whether a key may pick enough, going by the sizes of its arrays."""
    slice_size, axis, sizes = array.size, 0, {}
    for item in key:
        if type(item) is np.ndarray and item.dtype.kind == "b":
            axis += item.ndim - 1
        elif type(item) is np.ndarray and axis < array.ndim:
            slice_size //= array.shape[axis] or 1
            # Indices of one shape pick in pairs, and others mostly in all combinations.
            sizes[item.shape] = item.size
        axis += 1
    return slice_size * math.prod(sizes.values()) >= LARGE


@primitive
def pick(array: Array, key: Key) -> Array:
    """`array[key]`, for a key of slices, index arrays and masks."""
    if is_worth_a_kernel(array, key) and (where := as_one_index(array, key)):
        return take(*where)
    return as_array(quiet().run(array.__getitem__, key))
