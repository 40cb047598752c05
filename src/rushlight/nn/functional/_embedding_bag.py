"""Sums, means and maxima over bags of a table's rows."""

from __future__ import annotations

import numpy as np

from ..._base.dtypes import int64
from ..._base.warning import warn
from ..._core.recording import needs_grad, record, require_tensor
from ..._core.tensor_base import wrap
from ..._kernels import sparse as sparse_kernels
from ..._kernels.along_axis import take
from ..._kernels.arrays import Array, contiguous, wide_type, widen
from ..._kernels.primitives import has_values
from ..._kernels.sorting import largest_in_bags
from ..._ops.checks import require_same_type, require_tensors
from ..._ops.promotion import widened
from ..._tensor import Tensor
from ._embedding import (
    _add_rows,
    _check_lookup,
    _look_up,
    _padding_row,
    _require_indices,
    _shorten_rows,
    _table_gradient,
)

__all__ = ["embedding_bag"]


def embedding_bag(
    input: Tensor,
    weight: Tensor,
    offsets: Tensor | None = None,
    max_norm: float | None = None,
    norm_type: float = 2,
    scale_grad_by_freq: bool = False,
    mode: str = "mean",
    sparse: bool = False,
    per_sample_weights: Tensor | None = None,
    include_last_offset: bool = False,
    padding_idx: int | None = None,
) -> Tensor:
    """The "sum", "mean" or "max" of each bag of embeddings, leaving out `padding_idx`. An empty bag gives zeros.

    A bag is a row of a 2D input, or the part of a 1D input from one offset to the next.
    """
    require_tensors("embedding_bag", input=input, weight=weight)
    if weight.dtype is int64 and input.is_floating_point():
        warn("embedding_bag(weight, input) is deprecated; pass the indices first")
        input, weight = weight, input
    _check_bag_options(input, weight, mode, scale_grad_by_freq, per_sample_weights)
    if mode == "max" and sparse:
        raise ValueError("embedding_bag: mode 'max' does not support sparse=True")
    bounds = _bag_bounds(input, offsets, include_last_offset)
    _check_lookup("embedding_bag", input, weight, RuntimeError)
    padding_row = _padding_row(padding_idx, weight, RuntimeError)
    if max_norm is not None:
        _shorten_rows(weight, input, max_norm, norm_type)

    shape = len(bounds) - 1, weight.shape[1]
    if not has_values(input._array):
        # For the shapes, it does not matter which rows go to which bag.
        rows = _look_up(input.flatten(), weight, None, False)
        return (
            (rows if per_sample_weights is None else rows * per_sample_weights.reshape(-1, 1))
            .sum(0)
            .repeat(shape[0], 1)
        )
    indices = input._array.reshape(-1)[: bounds[-1]]
    factors = None if per_sample_weights is None else per_sample_weights.reshape(-1)[: bounds[-1]]
    if padding_row is not None:
        kept = np.flatnonzero(indices != padding_row)
        indices, bounds = indices[kept], np.searchsorted(kept, bounds)
        factors = None if factors is None else factors[wrap(kept)]
    if mode == "max" and len(indices):
        largest = weight.gather(0, wrap(take(indices, largest_in_bags(weight._array, indices, bounds), 0)))
        is_empty = np.diff(bounds) == 0
        return largest.masked_fill(wrap(is_empty[:, None]), 0) if is_empty.any() else largest
    if sparse_kernels.sums_rows_of(weight._array, indices, None if factors is None else factors._array):
        result = _weighted_sums(weight, indices, bounds, factors, scale_grad_by_freq, sparse)
    else:
        rows = widened(_look_up(wrap(indices.copy()), weight, None, scale_grad_by_freq, sparse))
        if factors is not None:
            rows = rows * factors.unsqueeze(1)
        result = _add_rows(rows, _owners(bounds), shape)
    if mode == "mean":
        result = result / wrap(np.maximum(np.diff(bounds), 1)[:, None])
    return result.to(weight.dtype)


def _owners(bounds: Array) -> Array:
    """The bag of each index."""
    return np.repeat(np.arange(len(bounds) - 1), np.diff(bounds))


def _weighted_sums(
    weight: Tensor, indices: Array, bounds: Array, factors: Tensor | None, by_frequency: bool, sparse: bool
) -> Tensor:
    """The bags are the rows of a sparse matrix, whose product with the table never writes out what it looks up."""
    shape, sparse = weight._array.shape, sparse and weight.is_leaf
    scales = (
        np.ones(len(indices), wide_type(weight._array.dtype)) if factors is None else contiguous(widen(factors._array))
    )
    # Copies, since the caller may refill these before the backward pass.
    indices, bounds = indices.astype(np.int64, copy=needs_grad(weight, factors)), bounds.copy()

    def by_weight(grad: Tensor, factors: Tensor | None) -> Tensor:
        rows = grad.index_select(0, wrap(_owners(bounds)))
        rows = rows if factors is None else rows * widened(factors).unsqueeze(1)
        return _table_gradient(rows, indices, shape, None, by_frequency, sparse)

    def by_factors(grad: Tensor, weight: Tensor) -> Tensor:
        return (grad.index_select(0, wrap(_owners(bounds))) * weight.index_select(0, wrap(indices))).sum(1)

    table, rows = weight._array, contiguous(indices)
    if not table.flags.c_contiguous and len(rows) < len(table):
        table, rows = take(table, rows, 0), np.arange(len(rows))  # less to copy than the whole table
    sums = wrap(sparse_kernels.compressed_product(bounds, rows, scales, table))
    return record("EmbeddingBagBackward0", sums, (weight, by_weight, factors), (factors, by_factors, weight))


def _bag_bounds(input: Tensor, offsets: Tensor | None, include_last_offset: bool) -> Array:
    """Where each bag starts in the flattened input, and then where the last one ends."""
    if input.ndim == 2 and offsets is None:
        return np.arange(len(input) + 1) * input.shape[1]
    if offsets is not None:
        require_tensor("embedding_bag", offsets, "offsets")
    if input.ndim != 1 or offsets is None or offsets.ndim != 1:
        raise ValueError(
            "embedding_bag takes a 2D input and no offsets, or a 1D input and 1D offsets, but got input "
            f"{list(input.shape)} and offsets {None if offsets is None else list(offsets.shape)}"
        )
    _require_indices("embedding_bag", offsets, "offsets")
    bounds = np.asarray(offsets._array, np.int64) if offsets.is_cpu else np.zeros(len(offsets), np.int64)
    if not include_last_offset:
        bounds = np.append(bounds, len(input) if len(bounds) else 0)
    if not len(bounds) or bounds[0] != 0 or bounds[-1] > len(input) or (bounds[1:] < bounds[:-1]).any():
        raise RuntimeError(f"embedding_bag: offsets must rise from 0 to at most {len(input)}, but got {offsets}")
    return bounds


def _check_bag_options(input: Tensor, weight: Tensor, mode: str, by_frequency: bool, factors: Tensor | None) -> None:
    if not weight.is_floating_point():
        raise RuntimeError(f"embedding_bag: Expected a floating-point weight, but got {weight.dtype}")
    if weight.ndim != 2:
        raise ValueError(f"embedding_bag: weight has to be 2D, but got shape {list(weight.shape)}")
    if mode not in ("sum", "mean", "max"):
        raise ValueError(f"embedding_bag: mode has to be 'sum', 'mean' or 'max', but got {mode!r}")
    if mode == "max" and by_frequency:
        raise ValueError("embedding_bag: mode 'max' does not support scale_grad_by_freq=True")
    if factors is not None:
        require_same_type("embedding_bag", weight=weight, per_sample_weights=factors)
        if factors.shape != input.shape:
            raise ValueError(
                f"embedding_bag: per_sample_weights {list(factors.shape)} must be shaped as input {list(input.shape)}"
            )
        if mode != "sum":
            raise NotImplementedError(f"embedding_bag: per_sample_weights needs mode 'sum', but got {mode!r}")
