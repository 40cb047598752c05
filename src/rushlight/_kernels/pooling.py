"""Max pooling. An index is the flat position, within its image, of a window's maximum."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from . import backend
from .arrays import (
    Array,
    Shape,
    along,
    cast,
    channels_last,
    contiguous,
    empty,
    empty_channels_last,
    has_typed_kernels,
    is_channels_last,
    is_half,
    move_channels_last,
    widen,
    zeros,
)
from .backend import quiet
from .primitives import primitive
from .resampling import adaptive_spans
from .scatter import combine_at
from .window import Window, is_oversized

# The kernels' indices are as wide as their values.
_INDICES: dict[int, np.dtype[np.signedinteger]] = {4: np.dtype(np.int32), 8: np.dtype(np.int64)}
# So few would leave most of a vector empty. The kernel fills it with pixels if it gets one plane at a time.
_FEW_CHANNELS = 4
# The gradient's kernel visits each tap in vectors. With more, it is quicker to add the elements one by one.
_MOST_VISITED_TAPS = 16


@primitive
def max_pool(input: Array, window: Window, with_indices: bool) -> tuple[Array, Array | None]:
    """Each window's maximum. Of equal values the first wins, and a NaN beats every number."""
    if is_half(input.dtype):
        values, indices = max_pool(widen(input), window, with_indices)
        return cast(values, input.dtype), indices
    if not has_typed_kernels(input) or is_oversized(window):
        return quiet().run(_max_pool_twin, input, window)
    if 1 < input.shape[1] <= _FEW_CHANNELS and input.size and input.flags.c_contiguous:
        values, indices = max_pool(input.reshape(-1, 1, *window.input_size), window, with_indices)
        shape = *input.shape[:2], *window.output_size
        return values.reshape(shape), None if indices is None else indices.reshape(shape)
    values = empty_channels_last((*input.shape[:2], *window.output_size), input.dtype)
    indices = empty_channels_last(values.shape, _INDICES[values.itemsize]) if with_indices else None
    backend.native.max_pool(channels_last(input), values, indices, *window[:4])
    return values, indices


@primitive
def max_pool_gradient(grad: Array, indices: Array, window: Window) -> Array:
    is_wasteful = grad.shape[1] <= _FEW_CHANNELS or math.prod(window.kernel) > _MOST_VISITED_TAPS
    is_dilated = max(window.dilation) > 1
    if (is_wasteful and not is_dilated) or not has_typed_kernels(grad) or is_oversized(window):
        return unpool(_where_reached(grad, window) if is_dilated else grad, indices, window.input_size)
    wide = channels_last(widen(grad))
    out = empty_channels_last((*grad.shape[:2], *window.input_size), wide.dtype)
    backend.native.max_pool_gradient(out, wide, channels_last(cast(indices, _INDICES[out.itemsize])), *window[:4])
    return cast(out, grad.dtype)


def _where_reached(grad: Array, window: Window) -> Array:
    """A dilated window may lie wholly in the padding, and then it has no maximum to take a gradient."""
    kept = zeros(grad.shape, grad.dtype)
    for _, _, outputs in window.taps():
        kept[outputs] = grad[outputs]
    return kept


def _max_pool_twin(input: Array, window: Window) -> tuple[Array, Array]:
    lowest = np.iinfo(input.dtype).min if input.dtype.kind in "iu" else -np.inf
    values = np.full((*input.shape[:2], *window.output_size), lowest, input.dtype)
    indices = np.full(values.shape, -1)
    positions = np.arange(math.prod(window.input_size)).reshape(window.input_size)
    for _, inputs, outputs in window.taps():
        candidates = input[inputs]
        wins = (candidates > values[outputs]) | (candidates != candidates) | (indices[outputs] < 0)
        np.copyto(values[outputs], candidates, where=wins)
        np.copyto(indices[outputs], positions[inputs], where=wins)
    return values, np.maximum(indices, 0)


@primitive
def unpool(values: Array, indices: Array, input_size: Shape) -> Array:
    """Images of zeros, with each value added at its index. It is also the twin of `max_pool_gradient`."""
    if _has_box_kernels(values, input_size):
        wide, (batch, channels) = widen(values), values.shape[:2]
        positions = cast(indices, _INDICES[wide.itemsize])
        if is_channels_last(indices):
            out = empty_channels_last((batch, channels, *input_size), wide.dtype)
            flat = [
                contiguous(move_channels_last(each)).reshape(batch, -1, channels) for each in (wide, positions, out)
            ]
        else:
            out = empty((batch, channels, *input_size), wide.dtype)
            flat = [contiguous(each).reshape(batch * channels, -1, 1) for each in (wide, positions, out)]
        backend.native.unpool(*flat)
        return cast(out, values.dtype)
    out = zeros((*values.shape[:2], *input_size), values.dtype)
    return combine_at(out, _flat_positions(indices, input_size), values.reshape(-1))


@primitive
def take_indices(images: Array, indices: Array) -> Array:
    """The adjoint of `unpool`."""
    return images.reshape(-1)[_flat_positions(indices, images.shape[2:])].reshape(indices.shape)


def _flat_positions(indices: Array, input_size: Shape) -> Array:
    planes = math.prod(indices.shape[:2])
    starts = np.arange(planes)[:, None] * math.prod(input_size)
    positions: Array = starts + indices.reshape(planes, math.prod(indices.shape[2:]))
    return positions.reshape(-1)


def _has_box_kernels(array: Array, input_size: Shape) -> bool:
    return has_typed_kernels(array) and math.prod(input_size) < 2**31


def _box_maxima(input: Array, spans: Sequence[Array]) -> tuple[Array, Array]:
    """Along each axis, an output takes the inputs in `range(*span)`."""
    values = empty_channels_last((*input.shape[:2], *map(len, spans)), input.dtype)
    indices = empty_channels_last(values.shape, _INDICES[input.itemsize])
    missing = 3 - len(spans)
    images, *results = (
        move_channels_last(each)[(slice(None), *[None] * missing)] for each in (channels_last(input), values, indices)
    )
    depths, rows, columns = [np.array([[0, 1]])] * missing + list(spans)
    backend.native.box_maxima(images, depths, rows, columns, *results)
    return values, indices


@primitive
def adaptive_max_pool(input: Array, size: Shape) -> tuple[Array, Array]:
    """The maximum in each window of adaptive pooling, and its index."""
    spans = [adaptive_spans(*lengths) for lengths in zip(input.shape[2:], size, strict=True)]
    if _has_box_kernels(input, input.shape[2:]) and 0 not in size:
        values, indices = _box_maxima(widen(input), spans)
        return cast(values, input.dtype), indices
    # The last axis goes first, so that the first of equal values wins, and the last NaN.
    values = widen(input)
    indices = np.broadcast_to(np.arange(math.prod(values.shape[2:])).reshape(values.shape[2:]), values.shape)
    for axis in reversed(range(2, input.ndim)):
        best = np.empty((*values.shape[:axis], size[axis - 2], *values.shape[axis + 1 :]), np.int64)
        for position, (first, end) in enumerate(spans[axis - 2]):
            box = values[along(axis, slice(first, end))]
            is_nan = np.flip(box != box, axis)
            best[along(axis, position)] = np.where(
                is_nan.any(axis), end - 1 - is_nan.argmax(axis), first + box.argmax(axis)
            )
        values, indices = np.take_along_axis(values, best, axis), np.take_along_axis(indices, best, axis)
    return cast(values, input.dtype), indices
