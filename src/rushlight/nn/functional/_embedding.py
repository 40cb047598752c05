"""Looking up rows of a table."""

from __future__ import annotations

import numpy as np

from ..._base import late
from ..._base.interceptors import calls
from ..._core.engine import TangentPass
from ..._core.recording import record, require_tensor
from ..._core.tensor_base import wrap
from ..._kernels.along_axis import take
from ..._kernels.arrays import Array, Shape, zeros
from ..._kernels.scatter import combine_at
from ..._kernels.value_checks import first_outside
from ..._ops.checks import as_integer, require_constant, require_floating
from ..._ops.promotion import widened
from ..._tensor import Tensor

__all__ = ["embedding"]


def embedding(
    input: Tensor,
    weight: Tensor,
    padding_idx: int | None = None,
    max_norm: float | None = None,
    norm_type: float = 2.0,
    scale_grad_by_freq: bool = False,
    sparse: bool = False,
) -> Tensor:
    """The rows of `weight` that `input` names. Row `padding_idx` gets no gradient.

    With `max_norm`, any of these rows that is longer is first shortened, in `weight` itself.
    With `sparse`, the gradient of `weight` is a sparse tensor that holds only these rows.
    """
    _check_lookup("embedding", input, weight, IndexError)
    padding_row = _padding_row(padding_idx, weight)
    if max_norm is not None:
        _shorten_rows(weight, input, max_norm, norm_type)
    return _look_up(input, weight, padding_row, scale_grad_by_freq, sparse)


def _look_up(
    indices: Tensor, weight: Tensor, padding_row: int | None, by_frequency: bool, sparse: bool = False
) -> Tensor:
    shape = weight._array.shape
    # The derivatives of dense ops take dense gradients, so a sparse one goes only straight to a leaf.
    sparse = sparse and weight.is_leaf and weight.is_cpu

    def derivative(grad: Tensor, indices: Tensor) -> Tensor:
        return _table_gradient(grad, indices._array.flatten(), shape, padding_row, by_frequency, sparse)

    rows = wrap(take(weight._array, indices._array, 0))
    return record("EmbeddingBackward0", rows, (weight, derivative, indices))


def _table_gradient(
    grad: Tensor, rows: Array, shape: Shape, padding_row: int | None, by_frequency: bool, sparse: bool
) -> Tensor:
    grad = grad.reshape(len(rows), shape[1])
    if isinstance(calls.running, TangentPass):
        # These options change the gradient alone. A tangent is looked up as the table is.
        padding_row, by_frequency, sparse = None, False, False
    if sparse:
        return _sparse_gradient(grad, rows, shape, padding_row, by_frequency)
    total = _add_rows(widened(grad), rows, shape)
    if by_frequency:
        total = total / _counts(rows, shape[0])
    if padding_row is not None:
        total[padding_row] = 0
    return total


def _sparse_gradient(grad: Tensor, rows: Array, shape: Shape, padding_row: int | None, by_frequency: bool) -> Tensor:
    from ..._ops.sparse.construction import sparse_coo_tensor  # noqa: PLC0415 - most programs never need it

    if by_frequency:
        raise RuntimeError("embedding: scale_grad_by_freq=True is not supported with sparse gradients")
    if padding_row is not None:
        kept = np.flatnonzero(rows != padding_row)
        grad, rows = grad.index_select(0, wrap(kept)), rows[kept]
    return sparse_coo_tensor(wrap(rows[None]), grad.contiguous(), shape)


def _add_rows(rows: Tensor, targets: Array, shape: Shape) -> Tensor:
    return rows.new_zeros(shape).index_add_(0, wrap(targets), rows)


def _counts(targets: Array, rows: int) -> Tensor:
    """A column of how often each row is a target, and at least 1."""
    return wrap(np.maximum(combine_at(zeros((rows, 1), np.dtype(np.int64), targets), targets, np.array(1)), 1))


def _shorten_rows(weight: Tensor, indices: Tensor, max_norm: float, norm_type: float) -> None:
    require_constant("embedding", "max_norm", max_norm)
    require_constant("embedding", "norm_type", norm_type)
    require_floating("embedding with max_norm", weight)
    table, used = weight.detach(), indices.flatten()
    rows = table[used]
    norms = rows.norm(norm_type, 1, keepdim=True)
    table[used] = (rows * (max_norm / (norms + 1e-7))).where(norms > max_norm, rows)


def _check_lookup(name: str, input: Tensor, weight: Tensor, out_of_range: type[Exception]) -> None:
    _require_indices(name, input, "input")
    require_tensor(name, weight, "weight")
    if weight.ndim != 2:
        raise RuntimeError(f"{name}: 'weight' must be 2-D, but got shape {list(weight.shape)}")
    if (wrong := first_outside(input._array, 0, len(weight))) is not None:
        raise out_of_range(f"{name}: index out of range: got {wrong} for a weight of {len(weight)} rows")


def _require_indices(name: str, indices: Tensor, argument: str) -> None:
    require_tensor(name, indices, argument)
    if indices._array.dtype not in (np.int64, np.int32):
        raise RuntimeError(f"{name}: Expected {argument} of dtype int32 or int64, but got {indices.dtype}")


def _padding_row(padding_idx: int | None, weight: Tensor, error: type[Exception] = AssertionError) -> int | None:
    if padding_idx is None:
        return None
    if type(padding_idx) is not int:
        padding_idx = as_integer("embedding", "padding_idx", padding_idx)
    if not -len(weight) <= padding_idx < len(weight):
        raise error(f"padding_idx must be within the {len(weight)} embeddings, but got {padding_idx}")
    return padding_idx % len(weight)


# Older pickles name it here.
late.load_on_first_use(__name__, names={"_embedding_bag": "embedding_bag"})
