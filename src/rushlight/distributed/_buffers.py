"""Handing tensors to MPI, which takes contiguous memory. As in PyTorch, autograd does not see these writes."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from .._core.recording import require_tensor
from .._core.tensor_base import settle
from .._core.writes import check_writable
from .._kernels.arrays import Array, contiguous, copy_into, empty
from .._tensor import Tensor


def describe(array: Array) -> str:
    return f"{array.size} {array.dtype} values"


def as_bytes(array: Array) -> Array:
    """A view of contiguous memory. Bytes travel alike, whether or not MPI knows the type."""
    return array.reshape(-1).view(np.uint8)


def readable(name: str, tensor: Tensor) -> Array:
    """The values, contiguous."""
    require_tensor(name, tensor, "tensor")
    return contiguous(tensor._array)


def writable(name: str, tensor: Tensor) -> Array:
    """The values, contiguous and in the tensor's own memory if can be. `store` them after a change."""
    require_tensor(name, tensor, "tensor")
    check_writable(name, tensor, recorded=False)
    return contiguous(settle(tensor))


def store(tensor: Tensor, values: Array) -> None:
    if values is not tensor._array:
        copy_into(tensor._array, values.reshape(tensor._array.shape))


def rows_for(name: str, tensors: Sequence[Tensor] | None, count: int, like: Array) -> Array:
    """Room for a list that must hold `count` tensors of the shape and type of `like`."""
    if not isinstance(tensors, list | tuple):
        error = ValueError if tensors is None else TypeError
        raise error(f"{name} needs a list with a tensor for each rank, but got {type(tensors).__name__}")
    if len(tensors) != count:
        raise RuntimeError(f"{name} needs a tensor for each of {count} ranks, but got {len(tensors)}")
    for tensor in tensors:
        require_tensor(name, tensor, "tensor_list")
        array = tensor._array
        if array.dtype != like.dtype or (array.shape or (1,)) != (like.shape or (1,)):
            raise (RuntimeError if array.dtype == like.dtype else ValueError)(
                f"{name} needs a list of {like.dtype} tensors of shape {list(like.shape)}, "
                f"but got a {array.dtype} one of shape {list(array.shape)}"
            )
    return empty((count, like.size), like.dtype)


def stacked(name: str, tensors: Sequence[Tensor] | None, count: int, like: Array) -> Array:
    """`rows_for`, filled with the tensors' values."""
    rows = rows_for(name, tensors, count, like)
    for row, tensor in zip(rows, tensors or (), strict=True):
        copy_into(row.reshape(tensor._array.shape), tensor._array)
    return rows


def store_rows(tensors: Sequence[Tensor], rows: Array) -> None:
    for tensor, row in zip(tensors, rows, strict=True):
        store(tensor, row)


def require_multiple(name: str, whole: Array, count: int, part: Array) -> None:
    if whole.dtype != part.dtype or whole.size != count * part.size:
        raise RuntimeError(f"{name}: {count} ranks with {describe(part)} each do not make {describe(whole)}")
