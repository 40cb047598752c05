"""Ops that see past a tensor's own elements, to the block of memory that holds them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ..._base.devices import channels_last, contiguous_format, memory_format, preserve_format
from ..._core.observers import announce
from ..._core.recording import needs_grad, require_tensor
from ..._core.shapes import Dims, new_shape
from ..._core.storage import Storage
from ..._core.tensor_base import is_strided, settle, wrap_shared
from ..._core.views import record_strided, view_of
from ..._kernels.arrays import Array, address, empty, is_dense, memory_order, strided_view
from .copying import allocate

if TYPE_CHECKING:
    from ..._base.dtypes import dtype as DType
    from ..._tensor import Tensor

__all__ = ["as_strided", "resize_as_"]


def storage_of(array: Array) -> Array:
    """The largest dense block that the array is part of, flat and in the array's own type."""
    if type(array) is np.ndarray and array.base is None and array.flags.c_contiguous:
        return array.reshape(-1)
    block: Any = None
    owner: Any = array
    while owner is not None:
        if hasattr(owner, "strides") and hasattr(owner, "flags") and is_dense(owner):
            block = owner
        # NumPy's stride tricks put an object that is not an array into this chain.
        owner = getattr(owner, "base", None)
    if block is None:
        raise RuntimeError(f"the memory under this tensor of shape {list(array.shape)} belongs to another library")
    memory: Array = block.transpose(memory_order(block)).reshape(-1).view(np.uint8)
    # Under `view(dtype)`, the block may start or end with part of an element.
    first = (address(array) - address(memory)) % array.itemsize
    return memory[first : memory.size - (memory.size - first) % array.itemsize].view(array.dtype)


def storage_offset(self: Tensor) -> int:
    """How many elements lie in memory before this tensor's first."""
    array = settle(self)
    return _offset_in(storage_of(array), array)


def _offset_in(block: Array, array: Array) -> int:
    offset = (address(array) - address(block)) // array.itemsize
    # NumPy may point an empty array anywhere.
    return offset if array.size or 0 <= offset <= block.size else 0


def as_strided(input: Tensor, size: Sequence[int], stride: Sequence[int], storage_offset: int | None = None) -> Tensor:
    """A view with any shape and strides, which must stay inside the tensor's block of memory."""
    require_tensor("as_strided", input)
    array = settle(input)
    shape, steps, block = new_shape("as_strided", (size,)), new_shape("as_strided", (stride,)), storage_of(array)
    start = storage_offset if storage_offset is not None else _offset_in(block, array)
    if len(shape) != len(steps) or start < 0:
        raise RuntimeError(
            f"as_strided: size {list(shape)}, stride {list(steps)} and offset {start} do not make a view"
        )
    if 0 in shape:
        start = min(start, block.size)
    elif start + sum((n - 1) * step for n, step in zip(shape, steps, strict=True)) >= block.size:
        raise RuntimeError(
            f"as_strided: size {list(shape)}, stride {list(steps)} and offset {start} are out of bounds "
            f"for storage of {block.size} elements"
        )
    strided = strided_view(block, shape, array.dtype, start * array.itemsize, [step * array.itemsize for step in steps])
    if not needs_grad(input):
        return announce("as_strided", view_of(input, strided), input)
    return record_strided(input, strided)


def reinterpret(input: Tensor, dtype: DType) -> Tensor:
    """The same bytes read as another type, which scales the last dimension. No gradient passes."""
    array, wanted = settle(input), dtype._numpy
    if wanted.itemsize != array.itemsize:
        ratio = max(wanted.itemsize // array.itemsize, 1)
        # In PyTorch, the memory of a tensor from NumPy starts where its array does.
        counts = (*array.shape[-1:], *input.stride()[:-1], 0 if input._storage.is_exposed else storage_offset(input))
        if input.stride()[-1:] != (1,) or any(count % ratio for count in counts):
            raise RuntimeError(
                f"cannot view {input.dtype} as {dtype}: the last dimension must be contiguous and hold whole elements, "
                f"but got shape {list(array.shape)}, stride {list(input.stride())} and offset {counts[-1]}"
            )
    return wrap_shared(array.view(wanted), input._storage)


def resize_(
    input: Tensor, *sizes: Dims, size: Sequence[int] | None = None, memory_format: memory_format | None = None
) -> Tensor:
    """Lay a new shape densely over the tensor's memory. If that is too small, move to a longer copy of it."""
    shape = new_shape("resize_", sizes, size)
    if input.requires_grad:
        raise RuntimeError(f"cannot resize variables that require grad (shape {list(input.shape)} to {list(shape)})")
    if shape == input._array.shape and memory_format is None:
        return input
    dtype, count = input._array.dtype, math.prod(shape)
    strides = allocate(shape, dtype, memory_format or contiguous_format, input._array)._array.strides
    memory = storage_of(settle(input))[storage_offset(input) :]
    input._storage.count_write()
    if memory.size < count:
        kept, memory = memory, empty((count,), dtype, memory)
        memory[: kept.size] = kept
        storage = Storage()
        storage.version = input._storage.version
        input._view, input._storage = None, storage
    input._array = strided_view(memory, shape, dtype, 0, strides)
    return input


def resize_as_(input: Tensor, the_template: Tensor, *, memory_format: memory_format | None = None) -> Tensor:
    """`resize_` to the shape of another tensor."""
    require_tensor("resize_as_", the_template, "the_template")
    if memory_format is preserve_format:
        is_last = is_strided(the_template) and the_template.is_contiguous(memory_format=channels_last)
        memory_format = channels_last if is_last else contiguous_format
    return resize_(input, the_template._array.shape, memory_format=memory_format)
