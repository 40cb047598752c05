"""Reversing, rotating and repeating elements, and sliding a window over them."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..._core.recording import record, require_tensor
from ..._core.shapes import Dims, axes_of, axis_of, integers, new_shape
from ..._core.tensor_base import TensorBase, settle, wrap
from ..._core.views import record_view
from ..._kernels.along_axis import flip_into
from ..._kernels.arrays import Shape, along, copy_into, empty, empty_like
from ..._kernels.index_keys import repeated_positions
from ..._kernels.primitives import has_values
from ..checks import require_dimensions
from ..index.index_select_add import index_add_, index_select
from ..layout import like_images, row_major
from ..tensor.copying import allocate_like, clone

if TYPE_CHECKING:
    from ..._tensor import Tensor

__all__ = ["flip", "fliplr", "flipud", "repeat_interleave", "roll", "rot90", "tile"]


def flip(input: Tensor, *axes: Dims, dims: Sequence[int] | None = None) -> Tensor:
    """A copy with the order reversed along these dimensions."""
    require_tensor("flip", input)
    given = integers("flip", axes, dims)
    flipped = axes_of(given, input.ndim) if given else ()
    result = allocate_like(input, input._array.dtype, None)
    flip_into(result._array, input._array, flipped)
    return record("FlipBackward0", result, (input, lambda grad: flip(grad, given)))


def fliplr(input: Tensor) -> Tensor:
    """A copy with the columns reversed."""
    require_dimensions("fliplr", input, 2)
    return flip(input, 1)


def flipud(input: Tensor) -> Tensor:
    """A copy with the rows reversed."""
    require_dimensions("flipud", input, 1)
    return flip(input, 0)


def rot90(input: Tensor, k: int = 1, dims: Sequence[int] = (0, 1)) -> Tensor:
    """A copy turned `k` quarter turns, from the first of two dimensions towards the second."""
    require_dimensions("rot90", input, 2)
    ndim = input.ndim
    if len(dims) != 2 or not all(-ndim <= dim < ndim for dim in dims) or (dims[0] - dims[1]) % ndim == 0:
        raise RuntimeError(f"rot90: expected two different dims of shape {list(input.shape)}, but got {list(dims)}")
    if operator.index(k) % 2 == 0:
        return flip(input, dims) if k % 4 else row_major(clone(input))
    return flip(input, dims[1] if k % 4 == 1 else dims[0]).transpose(*dims)


def roll(input: Tensor, shifts: Dims, dims: Dims | None = None) -> Tensor:
    """Shift elements along dimensions, wrapping round at the end. Without `dims`, as if flattened."""
    require_tensor("roll", input)
    steps, given = integers("roll", (shifts,)), () if dims is None else integers("roll", (dims,))
    if len(steps) != max(len(given), 1):
        raise RuntimeError(f"roll: shifts and dimensions must align, but got {list(steps)} and {list(given)}")
    if input._array.size == 0:
        return clone(input)
    if given and input.ndim == 0:
        raise IndexError(f"roll: dimensions {list(given)} were given, but the tensor has none")
    axes = [axis_of(dim, input.ndim) for dim in given]
    rolled = input._array if axes else input._array.reshape(-1)
    for step, axis in zip(steps, axes or [0], strict=True):
        source, rolled, moved = rolled, empty_like(rolled), step % rolled.shape[axis]
        kept = source.shape[axis] - moved
        copy_into(rolled[along(axis, slice(moved, None))], source[along(axis, slice(kept))])
        copy_into(rolled[along(axis, slice(moved))], source[along(axis, slice(kept, None))])
    # It lies as the `cat` of two parts would, and an empty part suggests no format.
    is_cut = axes and all(step % input._array.shape[axis] for step, axis in zip(steps, axes, strict=True))
    result = like_images(rolled, input) if is_cut else wrap(rolled.reshape(input._array.shape))
    return record("RollBackward0", result, (input, lambda grad: roll(grad, [-step for step in steps], given)))


def repeat(input: Tensor, *sizes: Dims, repeats: Sequence[int] | None = None) -> Tensor:
    """Copies of the whole tensor, this many along each dimension. Extra counts add leading dimensions."""
    counts, shape = new_shape("repeat", sizes, repeats), input._array.shape
    if len(counts) < len(shape):
        raise RuntimeError(f"repeat: needs a count for each dimension of shape {list(shape)}, but got {list(counts)}")
    pairs = list(zip(counts, (1,) * (len(counts) - len(shape)) + shape, strict=True))
    # Seen with an axis for the copies before each of its own, the result is just a broadcast.
    spread = [size for pair in pairs for size in pair]
    single = [size for _, length in pairs for size in (1, length)]
    result = empty([count * length for count, length in pairs], input._array.dtype, input._array)
    copy_into(result.reshape(spread), input._array.reshape(single))
    copies = tuple(range(0, len(spread), 2))
    return record(
        "RepeatBackward0", wrap(result), (input, lambda grad: grad.reshape(spread).sum(copies).reshape(shape))
    )


def tile(input: Tensor, *counts: Dims, dims: Sequence[int] | None = None) -> Tensor:
    """`repeat`, in which leading dimensions with no count are kept once."""
    require_tensor("tile", input)
    given = integers("tile", counts, dims)
    return repeat(input, (1,) * (input.ndim - len(given)) + given)


def _repeated_positions(counts: Tensor, length: int, output_size: int | None) -> Tensor:
    """Each of `length` positions, as often as its count says. One count serves them all."""
    array = counts._array
    if array.dtype not in (np.int64, np.int32):
        raise NotImplementedError(f"repeat_interleave is not implemented for repeats of {counts.dtype}")
    if array.ndim > 1 or array.size not in (1, length):
        raise RuntimeError(
            f"repeat_interleave: repeats must be one count or {length}, but got shape {list(array.shape)}"
        )
    if not has_values(array) and output_size is not None:
        return counts.new_empty(output_size)
    if (array < 0).any():
        raise RuntimeError(f"repeat_interleave: repeats can not be negative, but got {array.min()}")
    positions = repeated_positions(array, length)
    if output_size not in (None, positions.size):
        raise RuntimeError(f"repeat_interleave: output_size is {output_size}, but the repeats sum to {positions.size}")
    return wrap(positions)


def _repeat_slices(input: Tensor, count: int, axis: int) -> Tensor:
    """With one count for all, the result is a broadcast along a new axis after `axis`."""
    array = input._array
    before, size, after = array.shape[:axis], array.shape[axis], array.shape[axis + 1 :]
    spread = (*before, size, count, *after)
    result = copy_into(empty(spread, array.dtype, array), array[along(axis + 1, None)])
    rule = input, lambda grad: grad.reshape(spread).sum(axis + 1)
    return record("ViewBackward0", wrap(result.reshape(*before, size * count, *after)), rule)


def repeat_interleave(
    input: Tensor, repeats: int | Tensor | None = None, dim: int | None = None, *, output_size: int | None = None
) -> Tensor:
    """Repeat each slice along `dim`, or each element if there is none. Given only counts, repeat their positions."""
    require_tensor("repeat_interleave", input)
    if repeats is None:
        if input.ndim != 1:
            raise RuntimeError(f"repeat_interleave only accepts a vector of repeats, but got shape {list(input.shape)}")
        return _repeated_positions(input, len(input), output_size)
    if dim is None:
        input, dim = input.reshape(-1), 0
    if type(repeats) is int and repeats > 0 and output_size is None and input._array.ndim:
        return _repeat_slices(input, repeats, axis_of(dim, input._array.ndim))
    counts = repeats if isinstance(repeats, TensorBase) else wrap(np.int64(operator.index(repeats)))
    return index_select(input, dim, _repeated_positions(counts, input.size(dim), output_size))


def unfold(input: Tensor, dimension: int, size: int, step: int) -> Tensor:
    """A view of the windows of `size` elements, `step` apart, along a dimension. Their elements form a new last one."""
    array, shape = settle(input), input._array.shape
    axis = axis_of(dimension, len(shape))
    length = shape[axis] if shape else 1
    if not 0 <= size <= length or step <= 0:
        raise RuntimeError(f"unfold: needs a size from 0 to {length} and a positive step, but got {size} and {step}")
    if not shape:
        return input.reshape(1)[:size]
    windows = sliding_window_view(array, size, axis, writeable=array.flags.writeable)[
        along(axis, slice(None, None, step))
    ]
    return record_view("UnfoldBackward0", windows, (input, lambda grad: _add_windows(grad, shape, axis, step)))


def _add_windows(windows: Tensor, shape: Shape, axis: int, step: int) -> Tensor:
    """The adjoint of `unfold`."""
    places = np.add.outer(np.arange(windows.shape[axis]) * step, np.arange(windows.shape[-1]))
    in_a_row = windows.movedim(-1, axis + 1).flatten(axis, axis + 1)
    return index_add_(windows.new_zeros(shape), axis, wrap(places.ravel()), in_a_row)
