"""Matrices that need not have an inverse: their rank, their pseudoinverse, and least squares."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from ..._base.dtypes import bool as bool_
from ..._base.dtypes import int64
from ..._core.recording import handles_complex, needs_grad, record
from ..._core.shapes import broadcast_shapes_of
from ..._core.tensor_base import peek, wrap
from ..._core.writes import into_out
from ..._kernels import quiet
from ..._kernels.arrays import Array
from ..._kernels.value_checks import extremes
from ..checks import require_constant, require_same_type
from ..layout import column_major
from ..reduce.norms import vector_norm
from ..return_types import linalg_lstsq
from ..shape.cat_split import cat
from .common import LinAlgError, identity_like, in_double, require_lapack_matrices
from .decompositions import eigh, eigvalsh, qr, svd, svdvals
from .solvers import holds_vectors, solve_triangular

if TYPE_CHECKING:
    from ..._tensor import Tensor

Tolerance: TypeAlias = "float | Tensor | None"


def _default_rtol(A: Tensor) -> float:
    return float(np.finfo(A._array.dtype).eps) * max(A.shape[-2:])


def _as_column(tolerance: float | Tensor) -> Array:
    values = np.array(tolerance) if isinstance(tolerance, int | float | np.number) else tolerance._array
    return values.astype(np.float64)[..., None]


def _significant(A: Tensor, values: Tensor, atol: Tolerance, rtol: Tolerance) -> Tensor:
    """Which of the singular values of `A` count as not zero."""
    absolute = _as_column(0.0 if atol is None else atol)
    relative = np.where(absolute > 0, 0.0, _default_rtol(A)) if rtol is None else _as_column(rtol)
    least = quiet().run(np.multiply, relative, values._array.max(-1, keepdims=True, initial=0))
    return wrap(values._array > np.maximum(absolute, least))


def matrix_rank(
    input: Tensor,
    tol: Tolerance = None,
    hermitian: bool = False,
    *,
    atol: Tolerance = None,
    rtol: Tolerance = None,
    out: Tensor | None = None,
) -> Tensor:
    """How many singular values exceed both `atol` and `rtol` times the largest."""
    require_lapack_matrices("linalg.matrix_rank", input, square=hermitian)
    if tol is not None:
        if atol is not None or rtol is not None:
            raise TypeError(f"linalg.matrix_rank() takes tol={tol} or atol={atol} and rtol={rtol}, but not both")
        atol, rtol = tol, 0.0
    values = eigvalsh(peek(input)).abs() if hermitian else svdvals(peek(input))
    return into_out(_significant(input, values, atol, rtol).sum(-1), out)


def pinv(
    input: Tensor,
    rcond: Tolerance = None,
    hermitian: bool = False,
    *,
    atol: Tolerance = None,
    rtol: Tolerance = None,
    out: Tensor | None = None,
) -> Tensor:
    """The pseudoinverse. Singular values up to `atol`, or to `rtol` times the largest, count as zero."""
    if needs_grad(rcond, atol, rtol):
        raise RuntimeError(f"linalg.pinv: a tolerance cannot require grad, but got {rcond=}, {atol=} and {rtol=}")
    require_lapack_matrices("linalg.pinv", input, square=hermitian)
    if rcond is not None:
        if atol is not None or rtol is not None:
            raise TypeError(f"linalg.pinv() takes rcond={rcond} or atol={atol} and rtol={rtol}, but not both")
        rtol = rcond
    if hermitian:
        values, U = eigh(peek(input))
        Vh = U.mH
    else:
        U, values, Vh = svd(peek(input), full_matrices=False)
    return into_out(_pseudoinverse(input, U, values, Vh, _significant(input, values.abs(), atol, rtol)), out)


def _pseudoinverse(A: Tensor, U: Tensor, values: Tensor, Vh: Tensor, kept: Tensor) -> Tensor:
    inverses = wrap(np.where(kept._array, quiet().run(np.reciprocal, values._array), 0)[..., None, :])
    result = (Vh.mH * inverses) @ U.mH
    return record("LinalgPinvBackward0", result, (A, _pinv_derivative, A, result))


@handles_complex
def _pinv_derivative(grad: Tensor, A: Tensor, P: Tensor) -> Tensor:
    """That of an inverse, plus the turning of the column and row spaces. The rank is taken as constant."""
    if A.shape[-2] < A.shape[-1]:
        # The square products below then have the smaller of the two sizes.
        return _pinv_derivative(grad.mH, A.mH, P.mH).mH
    columns, rows = grad.mH @ (P @ P.mH), P.mH @ (P @ grad.mH)
    result: Tensor = columns - A @ (P @ columns) + rows - rows @ (P @ A) - P.mH @ (grad @ P.mH)
    return result


def _solve_full_rank(A: Tensor, B: Tensor, rcond: float) -> Tensor | None:
    """The least-squares solution by QR, if it is certain that no singular value counts as zero."""
    if not A.numel():
        return None
    is_tall = A.shape[-2] >= A.shape[-1]
    if is_tall and B.shape[:-2] == A.shape[:-2] and B.shape[-1] <= A.shape[-1] and not needs_grad(A, B):
        # Beside A, B meets the same reflections and becomes `Q.mH @ B`, so Q is never formed.
        top = qr(cat([A, B], -1), "r").R[..., : A.shape[-1], :]
        R, projected = top.split([A.shape[-1], B.shape[-1]], -1)
    else:
        Q, R = qr(A if is_tall else A.mH)
        projected = Q.mH @ B if is_tall else B
    # The Frobenius norms of a matrix and of its inverse bound its largest and its smallest singular value.
    inverse = solve_triangular(peek(R), identity_like(R), upper=True)
    bound = vector_norm(peek(R), dim=(-2, -1)) * vector_norm(inverse, dim=(-2, -1))
    if not all(extremes((bound * max(rcond, float(np.finfo(A._array.dtype).eps)) < 1)._array)):
        return None
    return solve_triangular(R, projected, upper=True) if is_tall else Q @ solve_triangular(R.mH, B, upper=False)


def lstsq(
    input: Tensor,
    b: Tensor,
    rcond: float | None = None,
    *,
    driver: str | None = None,
    out: Sequence[Tensor] | None = None,
) -> linalg_lstsq:
    """The smallest `X` that minimizes the norm of `input @ X - b`.

    The method is QR, or if the rank may not be full, the singular value decomposition. `driver` decides which of
    the other results are filled in, and "gels" demands full rank.
    """
    require_constant("linalg.lstsq", "rcond", rcond)
    require_lapack_matrices("linalg.lstsq", input)
    require_same_type("linalg.lstsq", input=input, b=b)
    driver = "gelsy" if driver is None else driver.lower()
    if driver not in ("gels", "gelsy", "gelsd", "gelss"):
        raise RuntimeError(f"linalg.lstsq: driver must be 'gels', 'gelsy', 'gelsd' or 'gelss', but got {driver!r}")
    vectors = holds_vectors(input, b)
    targets = b.unsqueeze(-1) if vectors else b
    rows, columns = input.shape[-2:]
    if input.ndim - b.ndim not in (0, 1) or targets.ndim < 2 or targets.shape[-2] != rows:
        raise RuntimeError(f"linalg.lstsq: incompatible shapes of input {list(input.shape)} and b {list(b.shape)}")
    batch = broadcast_shapes_of((input.shape[:-2], targets.shape[:-2]))

    if driver == "gels" or (rcond is not None and rcond < 0):
        rcond = float(np.finfo(np.float64 if driver == "gels" else input._array.dtype).eps)
    A, values = input, None
    if (solution := _solve_full_rank(A, targets, _default_rtol(A) if rcond is None else rcond)) is not None:
        kept = A.new_ones(min(rows, columns), dtype=bool_)
    else:
        # Multiplying by a pseudoinverse loses more digits than solving does, so it is done in float64.
        A, targets = in_double(input), in_double(targets)
        U, values, Vh = svd(peek(A), full_matrices=False)
        kept = _significant(input, values, None, rcond)
        if driver == "gels" and not kept.all():
            raise LinAlgError(f"linalg.lstsq: 'gels' needs full rank, which the input of shape {list(A.shape)} lacks")
        solution = _pseudoinverse(A, U, values, Vh, kept) @ targets

    real = input.dtype.to_real()
    # Even when there are no residuals, they require a gradient if the solution does.
    residuals = solution.flatten()[:0].real.to(real, copy=True)
    rank, singular_values = input.new_empty(0, dtype=int64), input.new_empty(0, dtype=real)
    if driver != "gelsy" and rows > columns and kept.all():
        residuals = (A @ solution - targets).abs().square().sum(-2).to(real)
    if driver != "gels":
        rank = kept.sum(-1).expand(batch).contiguous()
    if driver in ("gelsd", "gelss"):
        values = svdvals(peek(A)) if values is None else values
        singular_values = values.to(real).expand(*batch, -1).contiguous()
    solution = (solution.squeeze(-1) if vectors else column_major(solution)).to(input.dtype)
    return linalg_lstsq._of((solution, residuals, rank, singular_values), out)
