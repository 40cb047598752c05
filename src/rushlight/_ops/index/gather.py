"""Picking elements by index along one dimension, and the adjoint: adding them back."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from ..._core.observers import announce, observers
from ..._core.recording import record, require_tensor
from ..._core.shapes import axis_of, broadcast_shapes_of
from ..._core.tensor_base import TensorBase, wrap
from ..._core.writes import check_no_overlap, check_writable, into_out
from ..._kernels import along_axis
from ..._kernels.arrays import Array, Shape
from ..._kernels.scatter import add_back
from ..._kernels.value_checks import first_outside

if TYPE_CHECKING:
    from ..._tensor import Tensor

__all__ = ["gather", "take", "take_along_dim"]


def _gather(name: str, input: Tensor, index: Tensor, axis: int, lifted: Shape) -> Tensor:
    """`lifted` is the shape that gives `index` as many dimensions as the input has, and at least one."""
    shape = input._array.shape
    picked = along_axis.gather(input._array.reshape(shape or (1,)), index._array.reshape(lifted), axis)
    rule = input, lambda grad, index: _add_back(grad, index, axis, lifted, shape), index
    return record(name, wrap(picked.reshape(index._array.shape)), rule)


def _add_back(values: Tensor, index: Tensor, axis: int, lifted: Shape, shape: Shape) -> Tensor:
    total = add_back(values._array.reshape(lifted), index._array.reshape(lifted), axis, shape or (1,))
    rule = values, lambda grad, index: _gather("GatherBackward0", grad, index, axis, lifted), index
    return record("ScatterAddBackward0", wrap(total.reshape(shape)), rule)


def take_along(name: str, input: Tensor, indices: Array, axis: int, squeeze: bool = False) -> tuple[Tensor, Tensor]:
    """The values at indices that an op such as `max` or `sort` has found, and those indices."""
    index = wrap(indices.squeeze(axis) if squeeze or input.ndim == 0 else indices)
    values = _gather(name, input, index, axis, indices.shape)
    return values, announce("indices", index, input) if observers else index


def check_out(name: str, result: Tensor, out: Tensor, sources: Sequence[object]) -> None:
    """Refuse an `out` that overlaps itself or a source, or that would have to grow in a source's memory."""
    require_tensor(name, out, "out")
    check_writable(name, out, recorded=False)
    check_no_overlap(name, out, sources, allow_same=False)
    is_shared = any(isinstance(source, TensorBase) and source._storage is out._storage for source in sources)
    if is_shared and out._array.size < result._array.size:
        raise RuntimeError(
            f"{name}: unsupported operation: out shares memory with an input, and would have to grow from "
            f"{list(out.shape)} to {list(result.shape)}"
        )


def into_exact_out(name: str, result: Tensor, out: Tensor | None, *sources: object) -> Tensor:
    """`into_out`, to an `out` that must have the result's dtype and must not overlap the sources."""
    if out is not None:
        check_out(name, result, out, sources)
        if out.dtype is not result.dtype:
            raise RuntimeError(f"{name}(): Expected out tensor to have dtype {result.dtype}, but got {out.dtype}")
    return into_out(result, out)


def check_range(name: str, index: Array, least: int, size: int, error: type[Exception] = IndexError) -> None:
    """Raise `error` unless every index is in [least, size)."""
    if (wrong := first_outside(index, least, size)) is not None:
        raise error(f"{name}(): index {wrong} is out of bounds for a dimension with size {size}")


def check_index(name: str, input: Tensor, axis: int, index: Tensor) -> None:
    """The rules that `gather` and `scatter` share."""
    require_tensor(name, index, "index")
    if index._array.size == 0:
        return
    if index._array.dtype not in (np.int64, np.int32):
        raise RuntimeError(f"{name}(): Expected dtype int32/int64 for index, but got {index.dtype}")
    shape, picks = input._array.shape or (1,), index._array.shape or (1,)
    others = (*picks[:axis], 0, *picks[axis + 1 :])
    if len(shape) != len(picks) or True in map(operator.gt, others, shape):
        raise RuntimeError(
            f"{name}(): index {list(picks)} must have as many dimensions as the input {list(shape)}, "
            f"and be no larger apart from dimension {axis}"
        )
    check_range(name, index._array, 0, shape[axis], RuntimeError)


def gather(input: Tensor, dim: int, index: Tensor, *, sparse_grad: bool = False, out: Tensor | None = None) -> Tensor:
    """For `dim=0`, `result[i][j] = input[index[i][j]][j]`."""
    if sparse_grad:
        raise NotImplementedError("gather: sparse_grad=True is not supported")
    require_tensor("gather", input)
    axis = axis_of(dim, input.ndim)
    check_index("gather", input, axis, index)
    if index._array.size == 0:
        result = input.reshape(-1)[:0].reshape(index.shape).clone()
    else:
        result = _gather("GatherBackward0", input, index, axis, index._array.shape or (1,))
    return into_exact_out("gather", result, out, input, index)


def _require_long(name: str, input: Tensor, index: Tensor) -> None:
    require_tensor(name, input)
    require_tensor(name, index, "index")
    if index._array.dtype != np.int64:
        raise RuntimeError(f"{name}(): Expected a long tensor for index, but got {index.dtype}")


def _from_the_start(index: Tensor, size: int) -> Tensor:
    """Indices with the negative ones, which count from the end, made positive."""
    return index + size * (index < 0) if first_outside(index._array, 0, 2**63) is not None else index


def take(input: Tensor, index: Tensor, *, out: Tensor | None = None) -> Tensor:
    """The elements at these positions of the flattened input, in the shape of `index`."""
    _require_long("take", input, index)
    size = input._array.size
    check_range("take", index._array, -size, size)
    result = _gather("TakeBackward0", input.reshape(-1), _from_the_start(index, size), 0, (index._array.size,))
    return into_exact_out("take", result, out, input, index)


def take_along_dim(input: Tensor, indices: Tensor, dim: int | None = None, *, out: Tensor | None = None) -> Tensor:
    """`gather`, with the other dimensions broadcast. Without `dim`, both tensors are flattened."""
    _require_long("take_along_dim", input, indices)
    if dim is None:
        return gather(input.reshape(-1), 0, indices.reshape(-1), out=out)
    if input.ndim != indices.ndim:
        raise RuntimeError(
            f"take_along_dim(): input {list(input.shape)} and indices {list(indices.shape)} should have the same "
            "number of dimensions"
        )
    axis, length = axis_of(dim, input.ndim), input.size(dim)
    common = broadcast_shapes_of((*each.shape[:axis], 1, *each.shape[axis + 1 :]) for each in (input, indices))
    shape = (*common[:axis], -1, *common[axis + 1 :])
    return gather(input.expand(shape), axis, _from_the_start(indices, length).expand(shape), out=out)
