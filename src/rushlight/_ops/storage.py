"""Ops that see past a tensor's own elements, to the block of memory that holds them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from .._core.recording import needs_grad, record
from .._core.shapes import new_shape
from .._core.tensor_base import settle
from .._core.views import Placement, view_of
from .._kernels.arrays import Array, address, is_dense, memory_order

if TYPE_CHECKING:
    from .._tensor import Tensor

__all__ = ["as_strided"]


def storage_of(array: Array) -> Array:
    """The largest dense block that the array is part of, flat and in the array's own type."""
    block, owner = None, array
    while isinstance(owner, np.ndarray):
        if is_dense(owner) and owner.nbytes % array.itemsize == 0:
            block = owner
        owner = owner.base  # type: ignore[assignment]
    if block is None:
        raise RuntimeError(f"the memory under this tensor of shape {list(array.shape)} belongs to another library")
    return block.transpose(memory_order(block)).reshape(-1).view(array.dtype)


def storage_offset(self: Tensor) -> int:
    """How many elements lie in memory before this tensor's first."""
    array = settle(self)
    return (address(array) - address(storage_of(array))) // array.itemsize if array.size else 0


def as_strided(input: Tensor, size: Sequence[int], stride: Sequence[int], storage_offset: int | None = None) -> Tensor:
    """A view with any shape and strides, which must stay inside the tensor's block of memory."""
    array = settle(input)
    shape, steps, block = new_shape("as_strided", (size,)), new_shape("as_strided", (stride,)), storage_of(array)
    start = input.storage_offset() if storage_offset is None else storage_offset
    if len(shape) != len(steps) or start < 0:
        raise RuntimeError(f"as_strided: size {list(shape)}, stride {list(steps)} and offset {start} do not make a view")
    if 0 in shape:
        start = 0
    elif start + sum((n - 1) * step for n, step in zip(shape, steps, strict=True)) >= block.size:
        raise RuntimeError(
            f"as_strided: size {list(shape)}, stride {list(steps)} and offset {start} are out of bounds "
            f"for storage of {block.size} elements"
        )
    bytes_ = block.view(np.uint8)
    strided = np.ndarray(shape, array.dtype, bytes_, start * array.itemsize, [step * array.itemsize for step in steps])
    result = view_of(input, strided)
    return record("AsStridedBackward0", result, (input, Placement(array, strided).spread)) if needs_grad(input) else result
