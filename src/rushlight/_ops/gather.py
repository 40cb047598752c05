"""Picking elements by index along one dimension, and the adjoint: adding them back."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from .._core.recording import record, require_tensor
from .._core.shapes import axis_of, numpy_names
from .._core.tensor_base import wrap
from .._core.writes import check_no_overlap, deliver
from .._kernels import quiet
from .._kernels.arrays import Array, Shape, cast, widen, zeros

if TYPE_CHECKING:
    from .._tensor import Tensor

__all__ = ["gather"]


def key_along(index: Array, axis: int) -> tuple[Any, ...]:
    """The NumPy key that picks `index` along `axis`, and each element's own position elsewhere."""
    key: list[Array] = list(np.indices(index.shape, sparse=True))
    key[axis] = index
    return tuple(key)


def add_at(shape: Shape, key: tuple[Any, ...], values: Array) -> Array:
    """Zeros, with `values` added at a key of one non-negative index array for each axis."""
    wide = widen(values)
    total = zeros(shape, wide.dtype)
    if values.size:
        # NumPy has a fast path for one flat index only.
        flat = sum(index * (step // total.itemsize) for index, step in zip(key, total.strides, strict=True))
        quiet().run(np.add.at, total.reshape(-1), np.broadcast_to(flat, values.shape).ravel(), wide.ravel())
    return cast(total, values.dtype)


def _gather(name: str, input: Tensor, index: Tensor, axis: int, lifted: Shape) -> Tensor:
    """`lifted` is the shape that gives `index` as many dimensions as the input has, and at least one."""
    shape = input._array.shape
    picked = np.atleast_1d(input._array)[key_along(index._array.reshape(lifted), axis)]
    rule = input, lambda grad, index: _add_back(grad, index, axis, lifted, shape), index
    return record(name, wrap(picked.reshape(index._array.shape)), rule)


def _add_back(values: Tensor, index: Tensor, axis: int, lifted: Shape, shape: Shape) -> Tensor:
    total = add_at(shape or (1,), key_along(index._array.reshape(lifted), axis), values._array.reshape(lifted))
    rule = values, lambda grad, index: _gather("GatherBackward0", grad, index, axis, lifted), index
    return record("ScatterAddBackward0", wrap(total.reshape(shape)), rule)


def take_along(name: str, input: Tensor, indices: Array, axis: int, squeeze: bool = False) -> tuple[Tensor, Tensor]:
    """The values at indices that an op such as `max` or `sort` has found, and those indices."""
    index = wrap(indices.squeeze(axis) if squeeze or input.ndim == 0 else indices)
    return _gather(name, input, index, axis, indices.shape), index


def check_index(name: str, input: Tensor, axis: int, index: Tensor) -> None:
    """The rules that `gather` and `scatter` share."""
    require_tensor(name, index, "index")
    if index._array.size == 0:
        return
    if index._array.dtype not in (np.int64, np.int32):
        raise RuntimeError(f"{name}(): Expected dtype int32/int64 for index, but got {index.dtype}")
    shape, picks = input._array.shape or (1,), index._array.shape or (1,)
    if len(shape) != len(picks) or any(picks[a] > shape[a] for a in range(len(shape)) if a != axis):
        raise RuntimeError(
            f"{name}(): index {list(picks)} must have as many dimensions as the input {list(shape)}, "
            f"and be no larger apart from dimension {axis}"
        )
    for extreme in (index._array.min(), index._array.max()):
        if not 0 <= extreme < shape[axis]:
            raise RuntimeError(
                f"{name}(): index {extreme} is out of bounds for dimension {axis} with size {shape[axis]}"
            )


@numpy_names
def gather(input: Tensor, dim: int, index: Tensor, *, sparse_grad: bool = False, out: Tensor | None = None) -> Tensor:
    """For `dim=0`, `result[i][j] = input[index[i][j]][j]`."""
    if sparse_grad:
        raise NotImplementedError("gather: sparse_grad=True is not supported, since there are no sparse tensors")
    axis = axis_of(dim, input.ndim)
    check_index("gather", input, axis, index)
    if out is not None:
        check_no_overlap("gather", out, (input, index), allow_same=False)
    if index._array.size == 0:
        return deliver(input.reshape(-1)[:0].reshape(index.shape).clone(), out)
    return deliver(_gather("GatherBackward0", input, index, axis, index._array.shape or (1,)), out)
