"""The order in which a result lies in memory, as its strides tell the user.

It decides which views exist, and which element gets which random number. PyTorch has four rules:

    like_operands   element-wise ops, copies and indexing follow the strides of what they read
    like_images     ops on images keep channels last, if the strides of their source suggest that format
    column_major    the matrices that LAPACK writes
    row_major       everything else, which is what `wrap` reports

Only the last leaves a result private; see Note [Private layout]. Each rule takes a new result that nothing else
holds, and moves its elements only if they lie in another order.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING

from .._core.recording import identity, record
from .._core.tensor_base import TensorBase, is_strided, wrap
from .._kernels.arrays import Array, Shape, copy, in_order
from .._kernels.fast_paths import fast_path

if TYPE_CHECKING:
    from .._tensor import Tensor

# Orders list the axes from the outermost in memory to the innermost. Strides count elements.
Order = tuple[int, ...]
Strides = tuple[int, ...]
# An entry of the caches here is a few tuples for each operand, of at most 64 numbers each.
_remembered = functools.lru_cache(maxsize=1024)


def row_major_strides(shape: Shape) -> Strides:
    steps = [1] * len(shape)
    for axis in range(len(shape) - 1, 0, -1):
        steps[axis - 1] = steps[axis] * (shape[axis] or 1)
    return tuple(steps)


def channels_last_order(ndim: int) -> Order:
    return (0, *range(2, ndim), 1)


def strides_of(tensor: TensorBase) -> Strides:
    """The strides that the rules read. Those of dimensions of size 1 count too."""
    array = tensor._array
    return _strides(array.shape, None if tensor._private else array.strides, array.itemsize)


@_remembered
def _strides(shape: Shape, in_bytes: Strides | None, itemsize: int) -> Strides:
    if in_bytes is None:
        return row_major_strides(shape)
    strides, span = [abs(step) // itemsize for step in in_bytes], 1
    for axis in reversed(range(len(shape))):
        # NumPy gives a new axis no stride, where PyTorch lets it span the next one.
        if shape[axis] == 1 and strides[axis] == 0:
            strides[axis] = span
        span = shape[axis] * strides[axis]
    return tuple(strides)


def suggests_channels_last(tensor: Tensor, allow_1d: bool = False) -> bool:
    """Whether these are channels-last images, or a part of some. With `allow_1d`, (N, C, L) is images of one row."""
    array = tensor._array
    if tensor._private or not 4 - allow_1d <= array.ndim <= 5:
        return False
    return _rises_from_channels(array.shape, array.strides, array.itemsize)


@_remembered
def _rises_from_channels(shape: Shape, in_bytes: Strides, itemsize: int) -> bool:
    strides = _strides(shape, in_bytes, itemsize)
    span = strides[1]
    if span == 0 or 0 in shape:
        return False
    for axis in reversed(channels_last_order(len(shape))):
        # Images of one element fit both formats, and count as contiguous.
        if strides[axis] < span or (axis == 0 and span == strides[1]):
            return False
        span = strides[axis] * shape[axis]
    return True


@_remembered
def stride_order(shape: Shape, operands: tuple[tuple[Shape, Strides], ...]) -> Order:
    """The order of a result, from the shapes and strides of operands that broadcast to it.

    Of two axes, the first operand that moves along both says which is the inner one.
    """
    ndim = len(shape)
    broadcast = [
        (0,) * (ndim - len(own))
        + tuple(step * (size == full) for size, step, full in zip(own, steps, shape[ndim - len(own) :], strict=True))
        for own, steps in operands
    ]

    def belongs_inside(axis: int, other: int) -> bool | None:
        for steps in broadcast:
            if steps[axis] and steps[other] and (steps[axis] != steps[other] or shape[axis] < shape[other]):
                return steps[axis] <= steps[other]
        return None

    # Some pairs have no answer, so a library sort would give another order than this insertion sort.
    order = list(range(ndim))
    for start in reversed(range(ndim - 1)):
        place = start
        for inner in range(start + 1, ndim):
            verdict = belongs_inside(order[place], order[inner])
            if verdict:
                order[place], order[inner], place = order[inner], order[place], inner
            elif verdict is not None:
                break
    return tuple(order)


def operand_order(shape: Shape, operands: Sequence[object]) -> Order | None:
    """The order of an element-wise result, or None if that is row-major."""
    tensors = [operand for operand in operands if isinstance(operand, TensorBase)]
    if len(shape) < 2 or not any(map(is_strided, tensors)):  # type: ignore[arg-type]
        return None
    geometry = tuple([(tensor._array.shape, strides_of(tensor)) for tensor in tensors])
    return _elementwise_order(shape, geometry, len(tensors) < len(operands))


@_remembered
def _elementwise_order(shape: Shape, operands: tuple[tuple[Shape, Strides], ...], has_numbers: bool) -> Order | None:
    order = stride_order(shape, operands)
    # Whole channels-last images stay so, wherever their dimensions of size 1 claim to lie.
    last = channels_last_order(4)
    if len(shape) == 4 and not has_numbers and all(each[0] == shape and _is_dense(*each, last) for each in operands):
        order = last
    return unless_row_major(shape, order)


def _is_dense(shape: Shape, strides: Strides, order: Order) -> bool:
    dense = row_major_strides(tuple(shape[axis] for axis in order))
    return all(shape[axis] == 1 or strides[axis] == step for axis, step in zip(order, dense, strict=True))


def unless_row_major(shape: Shape, order: Order) -> Order | None:
    """None for an order that moves only dimensions of size 1."""
    axes = [axis for axis in order if shape[axis] > 1]
    return None if axes == sorted(axes) else order


def laid_out(result: Tensor, order: Order | None) -> Tensor:
    """A new result with its axes in that order. None stands for row-major."""
    if order is None and not is_strided(result):
        return result
    if result._view is not None:
        # A view must stay where it is in its root.
        result = record("CloneBackward0", wrap(copy(result._array)), (result, identity))
    if order is not None:
        result._array = in_order(result._array, order)
    result._private = order is None
    return result


@fast_path
def like_operands(result: Tensor, *operands: object) -> Tensor:
    return laid_out(result, operand_order(result._array.shape, operands))


def image_order(source: Tensor, allow_1d: bool = False) -> Order | None:
    return channels_last_order(source._array.ndim) if suggests_channels_last(source, allow_1d) else None


def like_images(images: Array, source: Tensor) -> Tensor:
    """A kernel's result as a tensor."""
    return wrap(images) if source._private else laid_out(wrap(images), image_order(source))


def column_major(result: Tensor) -> Tensor:
    ndim = result._array.ndim
    return laid_out(result, (*range(ndim - 2), ndim - 1, ndim - 2) if ndim > 1 else None)


def row_major(result: Tensor) -> Tensor:
    """For an op made of others, which would pass the layout of its input on."""
    return laid_out(result, None)
