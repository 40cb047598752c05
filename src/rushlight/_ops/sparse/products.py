"""Matrix products with a sparse operand. `product` and `sampled_product` are each other's derivatives."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from ..._base.devices import sparse_coo, sparse_csr, strided
from ..._core.dispatch import publish
from ..._core.observers import observers
from ..._core.recording import needs_grad, record, require_tensor
from ..._core.shapes import check_broadcasts_to
from ..._core.sparse_array import SparseArray, is_sparse
from ..._core.tensor_base import wrap
from ..._kernels import sparse as kernel
from ..._kernels.along_axis import take
from ..._kernels.arrays import widen
from ..._kernels.sorting import largest_in_bags
from ..._kernels.sparse_pattern import Order, Pattern
from ..checks import require_constant, require_same_type
from .conversion import require_layout
from .entries import assemble, entries, reads_whole_gradient, stored, values_at

if TYPE_CHECKING:
    from ..._tensor import Tensor

__all__ = ["hspmm", "smm", "spmm", "sspaddmm"]


def product(pattern: Pattern, values: Tensor, dense: Tensor, name: str = "SparseAddmmBackward0") -> Tensor:
    """`sparse @ dense`, for matrices."""
    return record(
        name,
        wrap(kernel.product(pattern, values._array, dense._array)),
        (values, lambda grad, dense: sampled_product(pattern, grad, dense), dense),
        (dense, lambda grad, values: product(pattern.transposed(), values, grad), values),
    )


def sampled_product(pattern: Pattern, left: Tensor, right: Tensor) -> Tensor:
    """The values of `left @ right.T` at the entries of a pattern."""
    return record(
        "SparseSampledAddmmBackward0",
        wrap(kernel.sampled_product(pattern, left._array, right._array)),
        (left, lambda grad, right: product(pattern, grad, right), right),
        (right, lambda grad, left: product(pattern.transposed(), grad, left), left),
    )


def _sparse_sparse(left: Pattern, left_values: Tensor, right: Pattern, right_values: Tensor) -> tuple[Pattern, Tensor]:
    pattern, values = kernel.sparse_sparse_product(left, left_values._array, right, right_values._array)

    def at(wanted: Pattern, found: tuple[Pattern, Tensor]) -> Tensor:
        return values_at(assemble("SparseSparseMatmulBackward0", sparse_coo, *found), wanted)

    return pattern, record(
        "SparseSparseMatmulBackward0",
        wrap(values),
        (
            left_values,
            lambda grad, other: at(left, _sparse_sparse(pattern, grad, right.transposed(), other)),
            right_values,
        ),
        (
            right_values,
            lambda grad, other: at(right, _sparse_sparse(left.transposed(), other, pattern, grad)),
            left_values,
        ),
    )


def _check(name: str, left: Tensor, right: Tensor, dims: tuple[int, int] | None = None) -> None:
    # On the arrays, since each attribute of a sparse tensor passes a gate, and small products are common.
    require_tensor(name, left)
    require_tensor(name, right, "mat2")
    if left._array.dtype != right._array.dtype:
        require_same_type(name, input=left, mat2=right)
    first, second = left._array.shape, right._array.shape
    has_dims = (len(first), len(second)) == dims if dims else first and second
    if not has_dims or first[-1] != second[-2:][0]:
        raise RuntimeError(f"{name}: shapes {list(first)} and {list(second)} cannot be multiplied")
    for array, shape in ((left._array, first), (right._array, second)):
        if isinstance(array, SparseArray) and (len(shape) < 2 or array.values.ndim > 1):
            raise RuntimeError(
                f"{name}: a sparse operand must be a matrix or a batch of them, with no dense dimensions, "
                f"but got shape {list(shape)} with {array.values.ndim - 1}"
            )


def _times_matrix(sparse: Tensor, dense: Tensor, is_masked: bool) -> Tensor:
    if is_masked or not reads_whole_gradient(sparse):
        return product(*entries(sparse), dense, "SparseAddmmBackward0" if is_masked else "MmBackward0")
    # As in PyTorch, the gradient is dense wherever anything could tell.
    pattern, values = entries(sparse.detach())
    return record(
        "MmBackward0",
        wrap(kernel.product(pattern, values._array, dense._array)),
        (sparse, lambda grad, dense: grad @ dense.t(), dense),
        (dense, lambda grad, sparse: sparse.t() @ grad, sparse),
    )


def _times_dense(name: str, sparse: Tensor, dense: Tensor, is_masked: bool) -> Tensor:
    is_matrix, other = len(stored(sparse).pattern.shape) == 2, dense._array
    if other.ndim == 1:
        return _times_dense(name, sparse, dense.unsqueeze(1), is_masked).squeeze(-1)
    if is_matrix and other.ndim == 2:
        return _times_matrix(sparse, dense, is_masked)
    batch, (rows, depth), columns = sparse.shape[:-2], sparse.shape[-2:], dense.shape[-1]
    if not batch:
        # The dense matrices stand side by side.
        wide = dense.movedim(-2, 0).flatten(1)
        return _times_matrix(sparse, wide, is_masked).view(rows, *dense.shape[:-2], columns).movedim(0, -2).contiguous()
    check_broadcasts_to(name, dense.shape[:-2], batch)
    pattern, values = entries(sparse)
    tall = dense.expand(*batch, depth, columns).reshape(math.prod(batch) * depth, columns)
    return product(pattern.block_diagonal, values, tall).view(*batch, rows, columns)


def _is_plain_product(left: Tensor, right: Tensor, dims: tuple[int, int] | None) -> bool:
    """A sparse matrix times a dense matrix or vector that fits, with nothing to record. Small ones are common."""
    sparse, dense = getattr(left, "_array", None), getattr(right, "_array", None)
    if not isinstance(sparse, SparseArray) or type(dense) is not np.ndarray or dense.ndim > 2:
        return False
    values, shape = sparse.values, sparse.pattern.shape
    fits = values.ndim == 1 and values.dtype is dense.dtype and len(shape) == 2 and dense.shape[:1] == shape[1:]
    return fits and dims in (None, (2, dense.ndim)) and not (observers or needs_grad(left, right))


def multiply(
    name: str, left: Tensor, right: Tensor, dims: tuple[int, int] | None = None, is_masked: bool = False
) -> Tensor:
    """`left @ right`, which must have so many `dims`. If `is_masked`, only the entries get a gradient."""
    if _is_plain_product(left, right, dims):
        matrix = stored(left)
        return wrap(kernel.product(matrix.pattern, matrix.values, right._array))
    _check(name, left, right, dims)
    if not is_sparse(right):
        return _times_dense(name, left, right, is_masked) if is_sparse(left) else left @ right
    if is_sparse(left):
        _check(name, left, right, (2, 2))
        keeps_layout = left.layout is sparse_coo or (is_masked and left.layout is right.layout)
        layout = left.layout if keeps_layout else sparse_csr
        return assemble("SparseSparseMatmulBackward0", layout, *_sparse_sparse(*entries(left), *entries(right)))
    if left.ndim == 1:
        return _times_dense(name, right.mT, left, is_masked)
    return _times_dense(name, right.mT, left.mT, is_masked).mT.contiguous()


def matmul(input: Tensor, other: Tensor) -> Tensor:
    return multiply("matmul", input, other)


def mm(input: Tensor, mat2: Tensor) -> Tensor:
    return multiply("mm", input, mat2, (2, 2))


def mv(input: Tensor, vec: Tensor) -> Tensor:
    return multiply("mv", input, vec, (2, 1))


def bmm(input: Tensor, mat2: Tensor) -> Tensor:
    _check("bmm", input, mat2, (3, 3))
    if len(input) != len(mat2):
        raise RuntimeError(f"bmm: the batches of shapes {list(input.shape)} and {list(mat2.shape)} differ in size")
    return multiply("bmm", input, mat2)


def added(name: str, input: Tensor, product: Tensor, beta: float, alpha: float) -> Tensor:
    require_constant(name, "beta", beta)
    require_same_type(name, input=input, product=product)
    check_broadcasts_to(name, input.shape, product.shape)
    scaled = product if alpha == 1 and not needs_grad(alpha) else product * alpha
    # With a `beta` of zero the input is not read, so that a NaN in it does not spread.
    return scaled if beta == 0 else scaled.add(input, alpha=beta)


def addmm(input: Tensor, mat1: Tensor, mat2: Tensor, *, beta: float = 1, alpha: float = 1) -> Tensor:
    return added("addmm", input, multiply("addmm", mat1, mat2, (2, 2)), beta, alpha)


def addmv(input: Tensor, mat: Tensor, vec: Tensor, *, beta: float = 1, alpha: float = 1) -> Tensor:
    return added("addmv", input, multiply("addmv", mat, vec, (2, 1)), beta, alpha)


def linear(input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    result = multiply("linear", input, weight.t())
    return result if bias is None else added("linear", bias, result, 1, 1)


def reduced_product(sparse: Tensor, dense: Tensor, reduce: str) -> Tensor:
    """A product that joins the terms of each element in another way. A row with no entries gives zeros."""
    reduce = {"max": "amax", "min": "amin"}.get(reduce, reduce)
    if reduce not in ("sum", "mean", "amax", "amin"):
        raise RuntimeError(f"sparse.mm: reduce must be 'sum', 'mean', 'amax' or 'amin', but got {reduce!r}")
    require_layout("sparse.mm with reduce", sparse, sparse_csr)
    require_layout("sparse.mm with reduce", dense, strided)
    _check("sparse.mm", sparse, dense, (2, 2))
    pattern, values = entries(sparse)
    starts = pattern.by_rows.starts
    lengths = (starts[1:] - starts[:-1])[:, None]
    if reduce in ("sum", "mean") or not pattern.count:
        total = product(pattern, values, dense)
        return total / wrap(np.maximum(lengths, 1)) if reduce == "mean" else total
    columns, weights = pattern.coordinates[1], values._array if reduce == "amax" else -widen(values._array)
    winners = largest_in_bags(dense._array, columns, starts, weights, nan_wins=True)
    factors = values.take(wrap(winners)), dense.gather(0, wrap(take(columns, winners, 0)))
    # Both are masked, so that an empty row passes on no NaN, in either direction.
    first, second = factors if lengths.all() else [each.masked_fill(wrap(lengths == 0), 0) for each in factors]
    return first * second


def sampled_addmm(input: Tensor, mat1: Tensor, mat2: Tensor, beta: float, alpha: float) -> Tensor:
    name = "sampled_addmm"
    require_layout(name, input, sparse_csr)
    require_layout(name, mat1, strided)
    require_layout(name, mat2, strided)
    _check(name, mat1, mat2)
    batch = mat1.shape[:-2]
    if min(mat1.ndim, mat2.ndim) < 2 or mat2.shape[:-2] != batch or input.shape != (*mat1.shape[:-1], mat2.shape[-1]):
        raise RuntimeError(f"{name}: {list(mat1.shape)} @ {list(mat2.shape)} does not have shape {list(input.shape)}")
    pattern = stored(input).pattern
    sampled = sampled_product(pattern.block_diagonal if batch else pattern, mat1.flatten(0, -2), mat2.mT.flatten(0, -2))
    return added(name, input, assemble("SparseSampledAddmmBackward0", sparse_csr, pattern, sampled), beta, alpha)


def spmm(input: Tensor, mat2: Tensor) -> Tensor:
    """An older name of `mm`."""
    return mm(input, mat2)


def hspmm(mat1: Tensor, mat2: Tensor) -> Tensor:
    """The product of a COO matrix and a dense one, which stores a dense row for each row that has entries."""
    require_layout("hspmm", mat1, sparse_coo)
    require_layout("hspmm", mat2, strided)
    _check("hspmm", mat1, mat2, (2, 2))
    pattern, values = entries(mat1)
    rows, groups, _ = pattern.of_axes([0]).merged
    packed = Pattern(np.stack([groups, pattern.coordinates[1]]), (rows.count, len(mat2)))
    return assemble("HspmmBackward0", sparse_coo, rows, product(packed, values, mat2))


def smm(input: Tensor, mat2: Tensor) -> Tensor:
    """`hspmm`, with an entry for each element of those rows."""
    rows, values = entries(hspmm(input, mat2))
    columns = mat2.shape[1]
    coordinates = np.stack([np.repeat(rows.coordinates[0], columns), np.tile(np.arange(columns), rows.count)])
    return assemble(
        "SspaddmmBackward0", sparse_coo, Pattern(coordinates, (len(input), columns), Order.BY_ROWS), values.flatten()
    )


def sspaddmm(input: Tensor, mat1: Tensor, mat2: Tensor, *, beta: float = 1, alpha: float = 1) -> Tensor:
    """`beta * input + alpha * smm(mat1, mat2)`, for a COO input."""
    require_layout("sspaddmm", input, sparse_coo)
    return added("sspaddmm", input, smm(mat1, mat2), beta, alpha)


publish(globals(), "")
dsmm = spmm
