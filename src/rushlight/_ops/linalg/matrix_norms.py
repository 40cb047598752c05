"""Norms of matrices, and `linalg.norm`, which chooses between them and norms of vectors."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

from ..._base import dtypes
from ..._core.recording import require_tensor
from ..._core.shapes import Dims, axes_of, integers
from ..._core.writes import into_out
from ..checks import require_constant, require_floating
from ..reduce.norms import vector_norm, without_narrowing
from ..reduce.sum_mean import kept_shape
from .common import require_lapack_matrices, require_matrices
from .decompositions import svdvals
from .solvers import inv_ex

if TYPE_CHECKING:
    from ..._tensor import Tensor


def _extreme(values: Tensor, largest: bool) -> Tensor:
    """The largest or smallest along the last dimension. Of no values, the largest is 0."""
    if largest and not values.shape[-1]:
        return values.sum(-1)
    return values.amax(-1) if largest else values.amin(-1)


def matrix_norm(
    input: Tensor,
    ord: float | str = "fro",
    dim: Sequence[int] = (-2, -1),
    keepdim: bool = False,
    *,
    dtype: dtypes.dtype | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """The norm "fro" or "nuc", or the largest column sum (1), singular value (2) or row sum (inf).

    The negatives of those numbers give the smallest instead.
    """
    require_constant("linalg.matrix_norm", "ord", ord)
    require_matrices("linalg.matrix_norm", input)
    require_floating("linalg.matrix_norm", input)
    dims = integers("linalg.matrix_norm", (dim,))
    if len(dims) != 2:
        raise RuntimeError(f"linalg.matrix_norm: dim must be a 2-tuple, but got {list(dims)}")
    if ord not in ("fro", "nuc", 1, -1, 2, -2, math.inf, -math.inf):
        raise RuntimeError(f"linalg.matrix_norm: order {ord!r} is not supported")
    input = without_narrowing("linalg.matrix_norm", input, dtype)
    axes = axes_of(dims, input.ndim)
    if ord == "fro":
        return vector_norm(input, 2, axes, keepdim, out=out)

    matrices = input.permute(*[axis for axis in range(input.ndim) if axis not in axes], *axes)
    if isinstance(ord, str):
        result = svdvals(matrices).sum(-1)
    elif abs(ord) == 2:
        result = _extreme(svdvals(matrices), ord > 0)
    else:
        result = _extreme(vector_norm(matrices, 1, -2 if abs(ord) == 1 else -1), ord > 0)
    return into_out(result.reshape(kept_shape(input.shape, axes)) if keepdim else result, out)


def norm(
    input: Tensor,
    ord: float | str | None = None,
    dim: Dims | None = None,
    keepdim: bool = False,
    *,
    dtype: dtypes.dtype | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """`vector_norm` over one dimension or `matrix_norm` over two. By default, the 2-norm of all elements."""
    require_tensor("linalg.norm", input)
    dims = tuple(range(input.ndim)) if dim is None else integers("linalg.norm", (dim,))
    if len(dims) not in (1, 2) and not (dim is None and ord is None):
        raise RuntimeError(
            f"linalg.norm: expected 1 or 2 dimensions to reduce, but got {list(dims)} of shape {list(input.shape)}"
        )
    if isinstance(ord, str) or (ord is not None and len(dims) == 2):
        return matrix_norm(input, ord, dims, keepdim, dtype=dtype, out=out)
    return vector_norm(input, 2 if ord is None else ord, dim, keepdim, dtype=dtype, out=out)


def cond(input: Tensor, p: float | str | None = None, *, out: Tensor | None = None) -> Tensor:
    """The condition number: `matrix_norm` of a matrix times that of its inverse. By default, `p` is 2."""
    require_constant("linalg.cond", "p", p)
    p = 2 if p is None else p
    require_lapack_matrices("linalg.cond", input, square=p not in (2, -2))
    if p in (2, -2):
        S = svdvals(input)
        if not S.shape[-1]:
            return into_out(S.sum(-1), out)
        return into_out(S[..., -1] / S[..., 0] if p == -2 else S[..., 0] / S[..., -1], out)
    inverse, info = inv_ex(input)
    singular = info > 0
    result = matrix_norm(input, p) * matrix_norm(inverse.masked_fill(singular[..., None, None], 0), p)
    return into_out(result.masked_fill(singular | result.isnan(), math.inf), out)
