"""Joining tensors and cutting them apart."""

from __future__ import annotations

import functools
import itertools
import operator
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ..._base.dtypes import FROM_NUMPY, promote_types
from ..._core.grad_mode import mode
from ..._core.graph import edge_of
from ..._core.observers import observers
from ..._core.recording import record_jointly, require_tensor
from ..._core.shapes import axis_of
from ..._core.tensor_base import TensorBase, settle, wrap, wrap_shared
from ..._core.views import ONE_OF_SEVERAL, view_of
from ..._core.writes import into_out, into_row_major_out
from ..._kernels import quiet
from ..._kernels.along_axis import concatenate_into
from ..._kernels.arrays import LARGE, Array, along, copy_into, empty, empty_channels_last, is_channels_last
from ..._kernels.fast_paths import fast_path
from ..._kernels.primitives import first_stand_in
from ..index.gather import check_out
from ..layout import channels_last_order, laid_out, suggests_channels_last

if TYPE_CHECKING:
    from ..._tensor import Tensor

__all__ = ["cat", "chunk", "concat", "concatenate", "split", "split_with_sizes", "stack", "unbind"]

# Beyond this, the kernels' threads copy faster than NumPy.
_FEW_ELEMENTS = 2**17


@fast_path
def check_tensor_list(name: str, tensors: Sequence[Tensor], if_empty: type[Exception] = RuntimeError) -> None:
    if not isinstance(tensors, tuple | list):
        raise TypeError(
            f"{name}(): argument 'tensors' must be a tuple or list of Tensors, not {type(tensors).__name__}"
        )
    if not tensors:
        raise if_empty(f"{name}(): expected a non-empty list of Tensors")
    for position, tensor in enumerate(tensors):
        if not isinstance(tensor, TensorBase):
            raise TypeError(f"{name}(): expected a Tensor as element {position}, but got {type(tensor).__name__}")


def _join(
    name: str, tensors: Sequence[Tensor], shape: tuple[int, ...], keys: list[Any], axis: int, last: bool = False
) -> Tensor:
    """A new tensor in which each key holds a tensor. They follow each other along `axis`; a key of None skips one."""
    arrays = [tensor._array for tensor in tensors]
    dtype = functools.reduce(promote_types, [FROM_NUMPY[each] for each in {array.dtype for array in arrays}])._numpy
    like = None if set(map(type, arrays)) == {np.ndarray} else first_stand_in(arrays)
    whole = (empty_channels_last if last else empty)(shape, dtype, like)
    if not concatenate_into(whole, arrays, axis):
        _copy_each(whole, arrays, keys)

    def cut(grad: Tensor, needed: Sequence[object]) -> list[Tensor | None]:
        return [_part(grad, key) if wanted else None for key, wanted in zip(keys, needed, strict=True)]

    result = wrap(whole)
    record_jointly(name, (result,), tensors, cut)
    return result


def _copy_each(whole: Array, arrays: list[Array], keys: list[Any]) -> None:
    if type(keys[0]) is int and whole.ndim > 1 and arrays[0].size < LARGE:
        # A batch of small samples, for which one call is quicker than a copy of each.
        rows = whole.reshape(len(whole) * whole.shape[1], *whole.shape[2:])
        quiet().run(np.concatenate, arrays, 0, rows, casting="unsafe")
        return
    for array, key in zip(arrays, keys, strict=True):
        if key is not None and array.size < LARGE and array.dtype is whole.dtype:
            whole[key] = array
        elif key is not None:
            copy_into(whole[key, ...] if type(key) is int else whole[key], array)


def _part(grad: Tensor, key: Any) -> Tensor:
    if key is None:
        return grad.new_zeros(0)
    # Outside `create_graph`, slice the array itself, which leaves a channels-last gradient as it lies.
    if mode.enabled:
        return grad[key]
    part = wrap_shared(grad._array[key, ...] if type(key) is int else grad._array[key], grad._storage)
    part._private = grad._private
    return part


@fast_path
def _joined_by_numpy(tensors: Sequence[Tensor], dim: int) -> Array | None:
    """Small tensors of one type with nothing to record, in a third of the time. Decoding joins four in each layer."""
    first, arrays, size = tensors[0]._array, [], 0
    for tensor in tensors:
        array = tensor._array
        if type(array) is not np.ndarray or array.dtype is not first.dtype or (tensor._requires_grad and mode.enabled):
            return None
        if tensor._view is not None and mode.enabled and edge_of(tensor):
            return None
        arrays.append(array)
        size += array.size
    if size > _FEW_ELEMENTS or observers or type(dim) is not int or suggests_channels_last(tensors[0]):
        return None
    try:
        return quiet().run(np.concatenate, arrays, dim)
    except ValueError:  # the general way says what is wrong, or leaves an empty tensor out
        return None


def cat(tensors: Sequence[Tensor], dim: int = 0, *, out: Tensor | None = None) -> Tensor:
    """Join tensors along a dimension that they have. Any of shape (0,) is left out."""
    check_tensor_list("cat", tensors, ValueError)
    if out is None and (joined := _joined_by_numpy(tensors, dim)) is not None:
        return wrap(joined)
    shapes = [tensor._array.shape for tensor in tensors]
    if () in shapes:
        raise RuntimeError(f"zero-dimensional tensor (at position {shapes.index(())}) cannot be concatenated")
    first = next((shape for shape in shapes if shape != (0,)), None)
    axis = axis_of(dim, len(first)) if first else 0
    first = first or (0,)
    keys: list[Any] = []
    end = 0
    for position, shape in enumerate(shapes):
        if shape == (0,):
            keys.append(None)
            continue
        if len(shape) != len(first) or shape[:axis] != first[:axis] or shape[axis + 1 :] != first[axis + 1 :]:
            raise RuntimeError(
                f"Sizes of tensors must match except in dimension {axis}, but got {list(first)} and, "
                f"at position {position}, {list(shape)}"
            )
        keys.append(along(axis, slice(end, end := end + shape[axis])))

    last = [
        len(first) > 2 and t._array.ndim > 2 and not t._array.flags.c_contiguous and is_channels_last(t._array)
        for t in tensors
    ]
    result = _join("CatBackward0", tensors, (*first[:axis], end, *first[axis + 1 :]), keys, axis, any(last))
    if all(map(suggests_channels_last, tensors)):
        laid_out(result, channels_last_order(len(first)))
    if out is not None:
        check_out("cat", result, out, tensors)
    return into_out(result, out)


concat = concatenate = cat


def stack(tensors: Sequence[Tensor], dim: int = 0, *, out: Tensor | None = None) -> Tensor:
    """Join tensors of one shape along a new dimension."""
    check_tensor_list("stack", tensors)
    shape = tensors[0]._array.shape
    for position, tensor in enumerate(tensors):
        if tensor._array.shape != shape:
            raise RuntimeError(
                f"stack expects each tensor to be equal size, but got {list(shape)} at entry 0 "
                f"and {list(tensor.shape)} at entry {position}"
            )
    axis = axis_of(dim, len(shape) + 1)
    whole = (*shape[:axis], len(tensors), *shape[axis:])
    if out is None and axis < len(shape) and (joined := _joined_by_numpy(tensors, axis)) is not None:
        return wrap(joined.reshape(whole))
    keys = [along(axis, position) for position in range(len(tensors))] if axis else list(range(len(tensors)))
    result = _join("StackBackward0", tensors, whole, keys, axis)
    if axis < len(shape) and all(map(suggests_channels_last, tensors)):
        # As `cat` would lie, with that axis split in two.
        parts = [(old, old + 1) if old == axis else (old + (old > axis),) for old in channels_last_order(len(shape))]
        laid_out(result, sum(parts, ()))
    return into_row_major_out(result, out)


def _cut(name: str, input: Tensor, axis: int, keys: list[Any]) -> tuple[Tensor, ...]:
    """A view for each key. The keys cover the input once, so `_join` is the adjoint."""
    array = settle(input)
    shape = array.shape
    parts = tuple([view_of(input, array[key], ONE_OF_SEVERAL) for key in keys])
    shapes = [part._array.shape for part in parts] if mode.enabled else []

    def join(grad: Any, _needed: Sequence[object]) -> tuple[Tensor]:
        grads = grad if isinstance(grad, list) else [grad]
        some = next(each for each in grads if each is not None)
        filled = [some.new_zeros(size) if each is None else each for each, size in zip(grads, shapes, strict=True)]
        return (_join("CatBackward0", filled, shape, keys, axis),)

    record_jointly(name, parts, (input,), join)
    return parts


def unbind(input: Tensor, dim: int = 0) -> tuple[Tensor, ...]:
    """The slices along a dimension, as views."""
    require_tensor("unbind", input)
    if input.ndim == 0:
        raise IndexError(f"unbind: dimension {dim} was given, but the tensor has no dimensions")
    axis = axis_of(dim, input.ndim)
    return _cut("UnbindBackward0", input, axis, [along(axis, i) for i in range(input.shape[axis])])


def split(tensor: Tensor, split_size_or_sections: int | Sequence[int], dim: int = 0) -> tuple[Tensor, ...]:
    """Views of the given size along `dim`, the last perhaps shorter; or of each size in a list."""
    require_tensor("split", tensor, "tensor")
    if tensor.ndim == 0:
        raise RuntimeError("split expects at least a 1-dimensional tensor")
    axis, sizes = axis_of(dim, tensor.ndim), split_size_or_sections
    length = tensor._array.shape[axis]
    if not isinstance(sizes, int) and isinstance(sizes, Sequence):
        if sum(sizes) != length or min(sizes, default=0) < 0:
            raise RuntimeError(f"split expects non-negative sizes that sum to {length}, but got {list(sizes)}")
        ends = [0, *itertools.accumulate(map(operator.index, sizes))]
    elif sizes < 0 or (sizes == 0 and length > 0):
        raise RuntimeError(f"split expects a positive split_size for a dimension of size {length}, but got {sizes}")
    else:
        ends = [0, *range(sizes, length, max(sizes, 1)), length]
    return _cut("SplitBackward0", tensor, axis, [along(axis, slice(*pair)) for pair in itertools.pairwise(ends)])


def split_method(self: Tensor, split_size: int | Sequence[int], dim: int = 0) -> tuple[Tensor, ...]:
    """`split`, whose argument has another name in the method."""
    return split(self, split_size, dim)


def split_with_sizes(input: Tensor, split_sizes: Sequence[int], dim: int = 0) -> tuple[Tensor, ...]:
    """A view of each size along `dim`."""
    return split(input, list(split_sizes), dim)


def chunk(input: Tensor, chunks: int, dim: int = 0) -> tuple[Tensor, ...]:
    """At most `chunks` views of equal size along `dim`, the last perhaps shorter."""
    require_tensor("chunk", input)
    if input.ndim == 0 or chunks <= 0:
        raise RuntimeError(
            f"chunk expects at least a 1-dimensional tensor and `chunks` greater than 0, but got shape "
            f"{list(input.shape)} and {chunks}"
        )
    axis = axis_of(dim, input._array.ndim)
    length = input._array.shape[axis]
    size = -(-length // chunks)
    starts = range(0, length, size) if length else [0] * chunks
    return _cut("SplitBackward0", input, axis, [along(axis, slice(start, start + size)) for start in starts])
