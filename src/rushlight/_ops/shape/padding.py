"""Padding with a constant, or with elements from the tensor's own borders."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np

from ..._base.cache import cached
from ..._core.recording import record, require_tensor
from ..._core.shapes import integers, listed
from ..._core.tensor_base import wrap
from ..._kernels.along_axis import take
from ..._kernels.arrays import (
    LARGE,
    Array,
    Key,
    Shape,
    copy_into,
    empty,
    empty_channels_last,
    empty_like,
    memory_order,
    trailing,
    zeros,
)
from ..._kernels.scatter import add_slices, flat_places, write_slices
from ..checks import require_constant
from ..layout import laid_out, like_images, operand_order, row_major
from ..promotion import checked_number

if TYPE_CHECKING:
    from ..._tensor import Tensor

__all__ = ["constant_pad_nd"]

# How much to add before and after each dimension. A negative amount crops.
_Margins: TypeAlias = list[tuple[int, int]]
_NUMPY_MODES: dict[str, Any] = {"reflect": "reflect", "replicate": "edge", "circular": "wrap"}


def pad(input: Tensor, pad: Sequence[int], mode: str = "constant", value: float | None = None) -> Tensor:
    """Pad the last dimensions by (before, after) pairs, starting from the very last.

    `mode` is "constant", "reflect", "replicate" or "circular".
    """
    require_tensor("pad", input)
    amounts, shape = integers("pad", (pad,)), input._array.shape
    axes = len(amounts) // 2
    if len(amounts) % 2 or axes > len(shape):
        raise RuntimeError(f"pad: {list(amounts)} must be pairs, at most one for each dimension of {list(shape)}")
    margins = [(0, 0)] * (len(shape) - axes) + list(zip(amounts[::2], amounts[1::2], strict=True))[::-1]
    if any(size + before + after < 0 for size, (before, after) in zip(shape, margins, strict=True)):
        raise RuntimeError(f"pad: {list(amounts)} would leave a negative size of shape {list(shape)}")
    require_constant("pad", "value", value)
    if mode == "constant":
        result = _constant(input, margins, listed(value) or 0)
        # With nothing to add, this is a copy of a slice.
        return result if max(amounts, default=0) > 0 else laid_out(result, operand_order(shape, (input,)))

    if mode not in _NUMPY_MODES:
        raise NotImplementedError(f"Unrecognised padding mode {mode!r}")
    if value:
        raise RuntimeError(f"Padding mode {mode!r} takes no value, but got {value}")
    if not 1 <= axes <= 3 or len(shape) - axes not in (1, 2):
        raise NotImplementedError(
            f"{mode} padding of {axes} dimensions needs one or two more before them, but got {list(shape)}"
        )
    crops = [(min(before, 0), min(after, 0)) for before, after in margins]
    grows = [(max(before, 0), max(after, 0)) for before, after in margins]
    if min(amounts) < 0 and mode == "circular":
        input = _constant(input, crops, 0)
    for size, margin in zip(input.shape[-axes:], grows[-axes:], strict=True):
        if size == 0 or max(margin) > {"reflect": size - 1, "circular": size}.get(mode, max(margin)):
            raise RuntimeError(f"pad: {mode} padding {list(amounts)} is too large for an input of shape {list(shape)}")
    result = _from_borders(input, grows, mode)
    if mode == "circular":
        return row_major(result)
    return _constant(result, crops, 0) if min(amounts) < 0 else result


def constant_pad_nd(input: Tensor, pad: Sequence[int], value: float = 0) -> Tensor:
    """`nn.functional.pad` with a constant."""
    return _pad(input, pad, "constant", value)


# The argument of that name hides the function.
_pad = pad


@cached(megabytes=2)
def _placement(shape: Shape, margins: tuple[tuple[int, int], ...]) -> tuple[Shape, Key, Key]:
    """The padded shape, the key of what is kept, and the key of where that goes."""
    enlarged, kept, placed = [], [], []
    for size, (before, after) in zip(shape, margins, strict=True):
        enlarged.append(size + before + after)
        kept.append(slice(max(-before, 0), max(size + min(after, 0), 0)))
        placed.append(slice(max(before, 0), max(before, 0) + len(range(size)[kept[-1]])))
    return tuple(enlarged), trailing(kept), trailing(placed)


def _enlarged(array: Array, margins: _Margins, filler: Array | None = None) -> Array:
    """An array in the same memory order, with the elements in place, and in the margins `filler` or anything."""
    shape, kept, placed = _placement(array.shape, tuple(margins))
    result = empty_like(array, shape=shape)
    if filler is not None and array.ndim and max(margins[memory_order(array)[-1]]) > 0:
        # One fill of everything is quicker than a few elements on each line.
        copy_into(result, filler)
    elif filler is not None:
        for axis, (before, after) in enumerate(margins):
            if before > 0 or after > 0:
                along = result.swapaxes(0, axis)
                along[: max(before, 0)] = along[max(len(along) - max(after, 0), 0) :] = filler
    copy_into(result[placed], array[kept])
    return result


def _constant(input: Tensor, margins: _Margins, value: float) -> Tensor:
    result = _enlarged(input._array, margins, checked_number(value, input.dtype))
    undo = [(-before, -after) for before, after in margins]
    return record("ConstantPadNdBackward0", like_images(result, input), (input, lambda grad: _constant(grad, undo, 0)))


class _Borders(NamedTuple):
    """With the axes from `axis` on flattened: where the margins' elements lie, and which of the input they repeat.

    Where it does not pay to copy the inside apart from the margins, `places` is None, and all elements have a source.
    """

    axis: int
    places: Array | None
    sources: Array


@cached(megabytes=8)
def _borders(shape: Shape, margins: tuple[tuple[int, int], ...], mode: str) -> _Borders:
    first = next((axis for axis, margin in enumerate(margins) if any(margin)), len(shape) - 1)
    sources, inside, pieces = [], [], []
    for size, (before, after) in zip(shape[first:], margins[first:], strict=True):
        sources.append(np.pad(np.arange(size), (before, after), _NUMPY_MODES[mode]))
        inside.append(np.arange(before, before + size))
    inner, outer = math.prod(shape[first:]), math.prod(map(len, sources))
    if 4 * outer > 5 * inner or math.prod(shape) < LARGE:
        return _Borders(first, None, flat_places(shape[first:], np.ix_(*sources)).ravel())
    for axis, source in enumerate(sources):
        # The margins of one axis, without those of the axes before it.
        outside = np.delete(np.arange(len(source)), inside[axis])
        later = [np.arange(len(each)) for each in sources[axis + 1 :]]
        pieces.append(np.reshape(np.meshgrid(*inside[:axis], outside, *later, indexing="ij"), (len(sources), -1)))
    places = tuple(np.concatenate(pieces, 1))
    repeated = tuple(source[place] for source, place in zip(sources, places, strict=True))
    return _Borders(first, flat_places(tuple(map(len, sources)), places), flat_places(shape[first:], repeated))


def _resized(array: Array, margins: _Margins, axis: int) -> Array:
    """`_enlarged`, in a memory order that lets `_flattened` make a view."""
    shape, kept, placed = _placement(array.shape, tuple(margins))
    keeps_channels_last = axis > 1 and not array.flags.c_contiguous and memory_order(array)[-1] == 1
    result = (empty_channels_last if keeps_channels_last else empty)(shape, array.dtype, array)
    copy_into(result[placed], array[kept])
    return result


def _flattened(array: Array, axis: int) -> Array:
    return array.reshape((*array.shape[:axis], math.prod(array.shape[axis:])))


def _from_borders(input: Tensor, margins: _Margins, mode: str) -> Tensor:
    axis, places, sources = _borders(input._array.shape, tuple(margins), mode)
    repeated = take(_flattened(input._array, axis), sources, axis)
    if places is None:
        result = repeated.reshape(_placement(input._array.shape, tuple(margins))[0])
    else:
        result = _resized(input._array, margins, axis)
        write_slices(_flattened(result, axis), axis, places, repeated)
    rule = input, lambda grad: _onto_borders(grad, margins, mode)
    return record(f"{mode.title()}PadBackward0", like_images(result, input), rule)


def _onto_borders(padded: Tensor, margins: _Margins, mode: str) -> Tensor:
    """The adjoint of `_from_borders`: crop, and add each element of a margin to the one that it repeated."""
    undo = [(-before, -after) for before, after in margins]
    shape = _placement(padded._array.shape, tuple(undo))[0]
    axis, places, sources = _borders(shape, tuple(margins), mode)
    flat = _flattened(padded._array, axis)
    sums = zeros(shape, flat.dtype, flat) if places is None else _resized(padded._array, undo, axis)
    add_slices(_flattened(sums, axis), axis, sources, flat if places is None else take(flat, places, axis))
    rule = padded, lambda grad: _from_borders(grad, margins, mode)
    return record(f"{mode.title()}PadBackwardBackward0", wrap(sums), rule)
