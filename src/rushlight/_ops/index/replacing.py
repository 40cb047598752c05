"""Copies of a tensor in which a part is replaced, and writes by position in the flattened tensor."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from ..._base import dtypes
from ..._core.shapes import axis_of
from ..._core.writes import in_place, into_row_major_out
from ..._kernels.arrays import along
from ..checks import require_same_type, require_tensors
from ..layout import like_operands
from ..shape.diagonals import diagonal
from ..tensor.as_strided_resize import as_strided
from .gather import check_range
from .getitem_setitem import select

if TYPE_CHECKING:
    from ..._tensor import Tensor

__all__ = ["as_strided_scatter", "diagonal_scatter", "put", "select_scatter", "slice_scatter"]


def _copy_of(input: Tensor) -> Tensor:
    """As in PyTorch, it keeps even the gaps between the elements."""
    if input.is_contiguous() or min(input.stride()) <= 0:
        return input.clone()
    return input.new_empty_strided(input.shape, input.stride()).copy_(input)


def _replace(name: str, result: Tensor, src: Tensor, view: Callable[[Tensor], Tensor]) -> Tensor:
    """`view` calls no public op. Under `vmap`, one that went sample by sample would give a copy."""
    part = view(result)
    if part.shape != src.shape:
        raise RuntimeError(f"{name}: src has shape {list(src.shape)}, but the part to replace has {list(part.shape)}")
    part.copy_(src)
    return result


def select_scatter(input: Tensor, src: Tensor, dim: int, index: int) -> Tensor:
    """A copy with `src` in place of `input.select(dim, index)`."""
    require_tensors("select_scatter", input=input, src=src)
    return _replace("select_scatter", _copy_of(input), src, lambda copy: select(copy, dim, index))


def slice_scatter(
    input: Tensor,
    src: Tensor,
    dim: int = 0,
    start: int | None = None,
    end: int | None = None,
    step: int = 1,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """A copy with `src` in place of the slice `start:end:step` along `dim`."""
    require_tensors("slice_scatter", input=input, src=src)
    key = along(axis_of(dim, input.ndim), slice(start, end, step))
    return into_row_major_out(_replace("slice_scatter", _copy_of(input), src, lambda copy: copy[key]), out)


def diagonal_scatter(input: Tensor, src: Tensor, offset: int = 0, dim1: int = 0, dim2: int = 1) -> Tensor:
    """A copy with `src` in place of `input.diagonal(offset, dim1, dim2)`."""
    require_tensors("diagonal_scatter", input=input, src=src)
    return _replace("diagonal_scatter", _copy_of(input), src, lambda copy: diagonal(copy, offset, dim1, dim2))


def as_strided_scatter(
    input: Tensor, src: Tensor, size: Sequence[int], stride: Sequence[int], storage_offset: int | None = None
) -> Tensor:
    """A copy with `src` in place of `input.as_strided(size, stride, storage_offset)`."""
    require_tensors("as_strided_scatter", input=input, src=src)
    # The view is of the memory under the input, so the copy must lie in its own memory in the same way.
    block = input.new_zeros(input.untyped_storage().nbytes() // input.itemsize)
    result, geometry = _copy_of(input), (input.shape, input.stride(), input.storage_offset())
    if result.stride() != input.stride():
        return _replace("as_strided_scatter", result, src, lambda copy: as_strided(copy, size, stride, storage_offset))
    block.as_strided(*geometry).copy_(input)
    offset = input.storage_offset() if storage_offset is None else storage_offset
    _replace("as_strided_scatter", block, src, lambda copy: as_strided(copy, size, stride, offset))
    return block.as_strided(*geometry)


def put(input: Tensor, index: Tensor, source: Tensor, accumulate: bool = False) -> Tensor:
    """A copy with `source` written, or added, at these positions of the flattened input: the reverse of `take`."""
    require_tensors("put", input=input, index=index, source=source)
    require_same_type("put", input=input, source=source)
    if index.dtype is not dtypes.int64:
        raise RuntimeError(f"put(): expected int64 indices, but got {index.dtype}")
    if index.numel() != source.numel():
        raise IndexError(f"put(): got {index.numel()} indices for {source.numel()} values")
    check_range("put", index._array, -input.numel(), input.numel(), IndexError)
    flat = input.reshape(-1).index_put((index.reshape(-1),), source.reshape(-1), accumulate)
    return like_operands(flat.view(input.shape), input)


put_ = in_place(put, needs_input=False)
