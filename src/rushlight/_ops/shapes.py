"""Views that reshape, reorder or repeat dimensions."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from .._core.recording import identity, record, require_tensor
from .._core.shapes import Dims, axes_of, axis_of, integers, numpy_names
from .._core.tensor_base import settle, wrap
from .._core.views import record_view
from .._kernels.arrays import Shape, contiguous, inverse_permutation

if TYPE_CHECKING:
    from .._tensor import Tensor

__all__ = ["flatten", "permute", "reshape", "squeeze", "t", "transpose", "unsqueeze"]


def _infer(shape: Shape, input: Tensor) -> Shape:
    """Replace a -1 by the size that makes the shape fit."""
    count, known = input._array.size, math.prod(shape)
    if known == count and (not shape or min(shape) >= 0):
        return shape
    if shape.count(-1) == 1 and min(shape) == -1 and known != 0 and count % known == 0:
        return tuple(count // -known if size == -1 else size for size in shape)
    raise RuntimeError(f"shape '{list(shape)}' is invalid for input of size {count}, with shape {list(input.shape)}")


def _reshape(name: str, input: Tensor, shape: Shape, may_copy: bool = True) -> Tensor:
    array = settle(input)
    old = array.shape
    rule = input, lambda grad: _reshape("ViewBackward0", grad, old)
    try:
        reshaped = array.reshape(shape, copy=False)
    except ValueError:
        if may_copy:
            return record("UnsafeViewBackward0", wrap(contiguous(array).reshape(shape)), rule)
        raise RuntimeError(
            f"view size {list(shape)} is not compatible with input tensor's size {list(old)} and stride "
            f"{list(input.stride())}. Use .reshape(...) instead."
        ) from None
    return record_view(name, reshaped, rule)


def reshape(input: Tensor, *sizes: Dims, shape: Sequence[int] | None = None) -> Tensor:
    """The same elements in another shape: a view if the strides allow it, and otherwise a copy."""
    require_tensor("reshape", input)
    return _reshape("ViewBackward0", input, _infer(integers("reshape", sizes, shape), input))


def view(input: Tensor, *sizes: Dims, size: Sequence[int] | None = None) -> Tensor:
    """The same memory in another shape."""
    return _reshape("ViewBackward0", input, _infer(integers("view", sizes, size), input), may_copy=False)


def view_as(input: Tensor, other: Tensor) -> Tensor:
    """`view` with the shape of `other`."""
    return view(input, other._array.shape)


def reshape_as(input: Tensor, other: Tensor) -> Tensor:
    """`reshape` to the shape of `other`."""
    return reshape(input, other._array.shape)


def flatten(input: Tensor, start_dim: int = 0, end_dim: int = -1) -> Tensor:
    """Merge the dimensions from `start_dim` to `end_dim`."""
    require_tensor("flatten", input)
    shape = input._array.shape
    start, end = axis_of(start_dim, len(shape)), axis_of(end_dim, len(shape))
    if start > end:
        raise RuntimeError(f"flatten(): start_dim {start_dim} cannot come after end_dim {end_dim}")
    if start == end and shape:
        return input
    return _reshape("ViewBackward0", input, (*shape[:start], math.prod(shape[start : end + 1]), *shape[end + 1 :]))


@numpy_names
def squeeze(input: Tensor, dim: Dims | None = None, *more: int) -> Tensor:
    """Drop the dimensions of size 1: all of them, or those among `dim`."""
    require_tensor("squeeze", input)
    shape = input._array.shape
    dims = integers("squeeze", (dim, *more)) if dim is not None else None
    axes = () if dims == () else axes_of(dims, len(shape))
    kept = tuple(size for axis, size in enumerate(shape) if size != 1 or axis not in axes)
    return _reshape("SqueezeBackward0" if dim is None else "SqueezeBackward1", input, kept)


@numpy_names
def unsqueeze(input: Tensor, dim: int) -> Tensor:
    """Insert a dimension of size 1."""
    require_tensor("unsqueeze", input)
    shape = input._array.shape
    axis = axis_of(dim, len(shape) + 1)
    return _reshape("UnsqueezeBackward0", input, (*shape[:axis], 1, *shape[axis:]))


def _permute(name: str, input: Tensor, order: Sequence[int]) -> Tensor:
    rule = input, lambda grad: _permute(name, grad, inverse_permutation(order))
    return record_view(name, settle(input).transpose(order), rule)


def permute(input: Tensor, *order: Dims, dims: Sequence[int] | None = None) -> Tensor:
    """Reorder the dimensions."""
    require_tensor("permute", input)
    given = integers("permute", order, dims)
    axes = [axis_of(dim, len(given)) for dim in given] if len(given) == input.ndim else []
    if len(given) != input.ndim or len(set(axes)) != input.ndim:
        raise RuntimeError(f"permute: {list(given)} does not name each dimension of shape {list(input.shape)} once")
    return _permute("PermuteBackward0", input, axes)


def transpose(input: Tensor, dim0: int, dim1: int) -> Tensor:
    """Swap two dimensions."""
    require_tensor("transpose", input)
    order = list(range(input._array.ndim))
    first, second = axis_of(dim0, len(order)), axis_of(dim1, len(order))
    if order:
        order[first], order[second] = second, first
    return _permute("TransposeBackward0", input, order)


def t(input: Tensor) -> Tensor:
    """The transpose of a matrix. A vector or a number stays as it is."""
    if input._array.ndim > 2:
        raise RuntimeError(f"t() expects a tensor with <= 2 dimensions, but got shape {list(input.shape)}")
    return _permute("TBackward0", input, range(input._array.ndim)[::-1])


def reverse_dims(input: Tensor) -> Tensor:
    """The dimensions in reverse order."""
    return _permute("PermuteBackward0", input, range(input._array.ndim)[::-1])


def transpose_matrices(input: Tensor) -> Tensor:
    """The last two dimensions swapped."""
    if input._array.ndim == 1:
        raise RuntimeError(f"mT needs a matrix or a batch of them, but got shape {list(input.shape)}")
    return transpose(input, -2, -1) if input._array.ndim else input


def expand(input: Tensor, *sizes: Dims, size: Sequence[int] | None = None) -> Tensor:
    """Repeat dimensions of size 1, and add leading ones, without copying. A size of -1 keeps a dimension."""
    array, wanted = settle(input), integers("expand", sizes, size)
    new = len(wanted) - array.ndim
    shape = tuple(array.shape[axis - new] if n == -1 and axis >= new >= 0 else n for axis, n in enumerate(wanted))
    try:
        expanded = np.broadcast_to(array, shape)
    except ValueError:
        raise RuntimeError(
            f"The expanded size {list(wanted)} must match the existing size {list(array.shape)} in every "
            "non-singleton dimension"
        ) from None
    if array.flags.writeable:
        expanded.flags.writeable = True
    return record_view("ExpandBackward0", expanded, (input, identity))


def expand_as(input: Tensor, other: Tensor) -> Tensor:
    """`expand` to the shape of `other`."""
    return expand(input, other._array.shape)
