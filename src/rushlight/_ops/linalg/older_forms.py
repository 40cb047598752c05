"""The forms of `linalg` functions that are also methods of a tensor, with their older conventions."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

from ..._core.writes import into_out, into_row_major_out
from ..checks import require_constant, require_dimensions, require_tensors
from ..layout import column_major
from ..pointwise.comparison import where
from ..return_types import triangular_solve as TriangularSolution
from . import decompositions, determinants, least_squares, matrix_functions, return_types, solvers
from . import lu as factored

if TYPE_CHECKING:
    from ..._tensor import Tensor

__all__ = [
    "chain_matmul", "cholesky", "det", "inverse", "logdet", "lu", "lu_solve", "pinverse", "qr", "slogdet", "svd",
    "triangular_solve", "vander",
]  # fmt: skip


def inverse(input: Tensor, *, out: Tensor | None = None) -> Tensor:
    """`linalg.inv`."""
    return solvers.inv(input, out=out)


def pinverse(input: Tensor, rcond: float = 1e-15) -> Tensor:
    """`linalg.pinv`, with a smaller default tolerance."""
    require_constant("pinverse", "rcond", rcond)
    return least_squares.pinv(input, rcond)


def det(input: Tensor) -> Tensor:
    """`linalg.det`."""
    return determinants.det(input)


def slogdet(input: Tensor, *, out: Sequence[Tensor] | None = None) -> return_types.slogdet:
    """`linalg.slogdet`."""
    return return_types.slogdet._of(determinants.slogdet(input), out)


def logdet(input: Tensor) -> Tensor:
    """The logarithm of the determinant, which is NaN if that is negative."""
    sign, logarithm = determinants.slogdet(input)
    return sign.log() + logarithm if sign.is_complex() else where(sign < 0, math.nan, logarithm)


def cholesky(input: Tensor, upper: bool = False, *, out: Tensor | None = None) -> Tensor:
    """`linalg.cholesky`."""
    return into_row_major_out(decompositions.cholesky(input, upper=upper), out)


def qr(input: Tensor, some: bool = True, *, out: Sequence[Tensor] | None = None) -> return_types.qr:
    """`linalg.qr`: reduced with `some`, and otherwise complete."""
    return return_types.qr._of(decompositions.qr(input, "reduced" if some else "complete"), out)


def svd(
    input: Tensor, some: bool = True, compute_uv: bool = True, *, out: Sequence[Tensor] | None = None
) -> return_types.svd:
    """`linalg.svd`, but reduced by default and with `V` for `Vh`. Without `compute_uv`, the vectors are zeros."""
    if compute_uv:
        U, S, Vh = decompositions.svd(input, full_matrices=not some)
        return return_types.svd._of((U, S, Vh.mH), out)
    S = decompositions.svdvals(input)
    U, V = (input.new_zeros(*input.shape[:-2], size, size) for size in input.shape[-2:])
    return return_types.svd._of((U, S, V), out)


def lu(
    A: Tensor, pivot: bool = True, get_infos: bool = False, out: Sequence[Tensor] | None = None
) -> tuple[Tensor, ...]:
    """`linalg.lu_factor_ex`, without its `info` unless asked."""
    results = factored.lu_factor_ex(A, pivot=pivot)[: 2 + get_infos]
    return results if out is None else tuple(into_row_major_out(*pair) for pair in zip(results, out, strict=True))


def lu_solve(input: Tensor, LU_data: Tensor, LU_pivots: Tensor, *, out: Tensor | None = None) -> Tensor:
    """`linalg.lu_solve`, with the right-hand side first."""
    return factored.lu_solve(LU_data, LU_pivots, input, out=out)


def triangular_solve(
    input: Tensor,
    A: Tensor,
    upper: bool = True,
    transpose: bool = False,
    unitriangular: bool = False,
    *,
    out: Sequence[Tensor] | None = None,
) -> TriangularSolution:
    """`linalg.solve_triangular` with the right-hand side first, and a copy of `A`."""
    require_dimensions("triangular_solve", A, 2)
    matrix = A.mT if transpose else A
    X = solvers.solve_triangular(matrix, input, upper=upper != transpose, unitriangular=unitriangular)
    return TriangularSolution._of((X, column_major(A.expand(*X.shape[:-2], -1, -1).clone())), out)


def chain_matmul(*matrices: Tensor, out: Tensor | None = None) -> Tensor:
    """`linalg.multi_dot` of matrices alone, of which one is enough."""
    require_tensors("chain_matmul", **{f"matrix {place}": each for place, each in enumerate(matrices)})
    if any(each.ndim != 2 for each in matrices):
        raise RuntimeError(f"chain_matmul: expected matrices, but got shapes {[list(x.shape) for x in matrices]}")
    return into_out(matrices[0].clone() if len(matrices) == 1 else matrix_functions.multi_dot(matrices), out)


def vander(x: Tensor, N: int | None = None, increasing: bool = False) -> Tensor:
    """`linalg.vander` of a vector, by default with the highest power first."""
    require_tensors("vander", x=x)
    if x.ndim != 1 or (N or 0) < 0:
        raise RuntimeError(f"vander: expected a vector and N >= 0, but got shape {list(x.shape)} and N={N}")
    rising = matrix_functions.powers(x, len(x) if N is None else N)
    return rising if increasing else rising.flip(-1)
