"""Square systems of linear equations, and inverses."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from ..._core.recording import handles_complex, record, record_jointly, require_tensor
from ..._core.shapes import broadcast_shapes_of
from ..._core.tensor_base import wrap
from ..._core.writes import into_out, into_row_major_out
from ..._kernels import elimination, triangular
from ..._kernels.arrays import Array, zeros
from ..._kernels.stacks import INT32, has_kernels
from ..._kernels.value_checks import extremes
from ..checks import require_same_type
from ..layout import column_major
from ..return_types import linalg_inv_ex, linalg_solve_ex
from .common import LinAlgError, identity_like, require_lapack_matrices, require_regular

if TYPE_CHECKING:
    from ..._tensor import Tensor

__all__ = ["cholesky_inverse", "cholesky_solve"]


def _solution(A: Array, B: Array) -> tuple[Array, Tensor, tuple[Tensor, ...]]:
    """The `X` of `A @ X = B`, the `info` of `lu_factor_ex`, and that factorization if it was made."""
    are_plain = type(A) is type(B) is np.ndarray
    if are_plain and not has_kernels(A) and (X := elimination.solve_if_regular(A, B)) is not None:
        return X, wrap(zeros(A.shape[:-2], INT32)), ()
    packed, pivots, info = elimination.lu(A)
    pivots = pivots[..., None]
    return elimination.lu_solve(packed, pivots, B, transposed=False), wrap(info), (wrap(packed), wrap(pivots))


def inv_ex(A: Tensor, *, check_errors: bool = False, out: Sequence[Tensor] | None = None) -> linalg_inv_ex:
    """`inv`, and the `info` of `lu_factor_ex`. The inverse of a singular matrix is not finite."""
    require_lapack_matrices("linalg.inv", A, square=True)
    inverse, info, _ = _solution(A._array, identity_like(A)._array)
    if check_errors:
        require_regular("linalg.inv", info, LinAlgError)
    result = column_major(wrap(inverse))
    record("LinalgInvExBackward0", result, (A, lambda grad, inverse: -(inverse.mT @ grad @ inverse.mT), result))
    return linalg_inv_ex._of((result, info), out)


def inv(A: Tensor, *, out: Tensor | None = None) -> Tensor:
    """The inverse of a square matrix."""
    return into_out(inv_ex(A, check_errors=True).inverse, out)


def holds_vectors(A: Tensor, B: Tensor) -> bool:
    """Whether the right-hand side is one vector, or one for each matrix, rather than matrices."""
    return B.ndim == 1 or B.shape == A.shape[:-1]


def check_system(name: str, A: Tensor, B: Tensor, left: bool) -> None:
    if B.ndim < 2 or A.shape[-1] != B.shape[-2 if left else -1]:
        equation = "AX = B" if left else "XA = B"
        raise RuntimeError(f"{name}: incompatible shapes of A {list(A.shape)} and B {list(B.shape)} for {equation}")
    if A.ndim > 2 and B.ndim > 2:
        broadcast_shapes_of((A.shape[:-2], B.shape[:-2]))


def _record_solution(
    name: str,
    X: Array,
    A: Tensor,
    B: Tensor,
    solve_transposed: Callable[..., Tensor],
    *factors: Tensor,
    part_read: Callable[[Tensor], Tensor] = lambda matrix: matrix,
) -> Tensor:
    """The `X` of `A @ X = B` as a tensor. Its derivative solves the transposed system."""

    def derivative(
        grad: Tensor, needed: Sequence[object], A: Tensor, X: Tensor | None, *factors: Tensor
    ) -> list[Tensor | None]:
        grad_B = solve_transposed(A.mT, grad, *factors)
        return [part_read(-grad_B @ X.mT) if needed[0] and X is not None else None, grad_B]

    result = column_major(wrap(X))
    record_jointly(name, (result,), (A, B), derivative, A, result if A.requires_grad else None, *factors)
    return result


def solve(A: Tensor, B: Tensor, *, left: bool = True, out: Tensor | None = None) -> Tensor:
    """The `X` with `A @ X = B`, or without `left`, with `X @ A = B`."""
    return into_out(solve_ex(A, B, left=left, check_errors=True).result, out)


def solve_ex(
    A: Tensor, B: Tensor, *, left: bool = True, check_errors: bool = False, out: Sequence[Tensor] | None = None
) -> linalg_solve_ex:
    """`solve`, and the `info` of `lu_factor_ex`. The solution for a singular matrix is not finite."""
    require_lapack_matrices("linalg.solve", A, square=True)
    require_same_type("linalg.solve", A=A, B=B)
    vectors = holds_vectors(A, B)
    if vectors and not left:
        raise RuntimeError(f"linalg.solve: left=False needs matrices, but B of shape {list(B.shape)} holds vectors")
    B = B.unsqueeze(-1) if vectors else B
    check_system("linalg.solve", A, B, left)
    A, B = (A, B) if left else (A.mT, B.mT)
    solution, info, factors = _solution(A._array, B._array)
    if check_errors:
        require_regular("linalg.solve", info, LinAlgError)
    X = _record_solve(solution, A, B, factors, transposed=False)
    return linalg_solve_ex._of((column_major(X.squeeze(-1)) if vectors else X if left else X.mT, info), out)


def _record_solve(X: Array, A: Tensor, B: Tensor, factors: Sequence[Tensor], transposed: bool) -> Tensor:
    """The factors, if any, are those of `A` or with `transposed` of `A.mT`. They serve every order of derivative."""

    def solve_transposed(matrices: Tensor, grad: Tensor, *factors: Tensor) -> Tensor:
        if not factors:
            return _record_solve(_solution(matrices._array, grad._array)[0], matrices, grad, (), False)
        solution = elimination.lu_solve(factors[0]._array, factors[1]._array, grad._array, transposed=not transposed)
        return _record_solve(solution, matrices, grad, factors, not transposed)

    return _record_solution("LinalgSolveExBackward0", X, A, B, solve_transposed, *factors)


def solve_triangular(
    input: Tensor, B: Tensor, *, upper: bool, left: bool = True, unitriangular: bool = False, out: Tensor | None = None
) -> Tensor:
    """`solve` that reads one triangle of `input`, and with `unitriangular` takes its diagonal for ones."""
    require_lapack_matrices("linalg.solve_triangular", input, square=True)
    require_same_type("linalg.solve_triangular", input=input, B=B)
    check_system("linalg.solve_triangular", input, B, left)
    if not left:
        transposed = solve_triangular(input.mT, B.mT, upper=not upper, unitriangular=unitriangular)
        return into_out(column_major(transposed.mT), out)

    skipped = int(unitriangular)
    result = _record_solution(
        "LinalgSolveTriangularBackward0",
        triangular.solve(input._array, B._array, upper=bool(upper), unit=bool(unitriangular)),
        input,
        B,
        lambda transposed, grad: solve_triangular(transposed, grad, upper=not upper, unitriangular=unitriangular),
        part_read=lambda matrix: matrix.triu(skipped) if upper else matrix.tril(-skipped),
    )
    return into_out(result, out)


def _solve_factored(name: str, B: Tensor | None, factor: Tensor, upper: bool) -> Tensor:
    """None stands for the identity.

    Only one triangle of the factor is read, but as in PyTorch the gradient is that of a full matrix.
    """

    @handles_complex
    def derivative(grad: Tensor, needed: Sequence[object], L: Tensor, X: Tensor) -> list[Tensor | None]:
        grad_B = X @ grad if is_inverse else _solve_factored(name, grad, L, upper=False)
        if not needed[1]:
            return [grad_B, None]
        if 2 * X.shape[-1] < X.shape[-2]:
            # With few right-hand sides, this order multiplies no two squares.
            return [grad_B, -(grad_B @ (X.mH @ L) + X @ (grad_B.mH @ L))]
        grad_product = grad_B @ X.mH
        return [grad_B, -(grad_product + grad_product.mH) @ L]

    L, is_inverse = factor.mH if upper else factor, B is None
    solution = triangular.cholesky_inverse(L._array) if B is None else triangular.cholesky_solve(L._array, B._array)
    result = column_major(wrap(solution))
    record_jointly(name, (result,), (B, L), derivative, L, result)
    return result


def cholesky_solve(input: Tensor, input2: Tensor, upper: bool = False, *, out: Tensor | None = None) -> Tensor:
    """The `X` with `A @ X = input`, where `input2` is the Cholesky factor of `A`."""
    require_lapack_matrices("cholesky_solve", input2, square=True)
    require_same_type("cholesky_solve", input=input, input2=input2)
    check_system("cholesky_solve", input2, input, left=True)
    return into_row_major_out(_solve_factored("CholeskySolveBackward0", input, input2, upper), out)


def cholesky_inverse(input: Tensor, upper: bool = False, *, out: Tensor | None = None) -> Tensor:
    """The inverse of the matrix whose Cholesky factor is `input`."""
    require_lapack_matrices("cholesky_inverse", input, square=True)
    if 0 in extremes(input._array.diagonal(0, -2, -1) != 0):
        raise LinAlgError(f"cholesky_inverse: the factor of shape {list(input.shape)} has a zero on its diagonal")
    return into_out(_solve_factored("CholeskyInverseBackward0", None, input, upper), out)


def _as_square(name: str, A: Tensor, split: int) -> Tensor:
    """The matrix whose rows are the dimensions before `split`."""
    rows, columns = math.prod(A.shape[:split]), math.prod(A.shape[split:])
    if rows != columns:
        raise RuntimeError(
            f"{name}: the sizes {list(A.shape[:split])} and {list(A.shape[split:])} must have the same product"
        )
    return A.reshape(rows, columns)


def tensorinv(input: Tensor, ind: int = 2, *, out: Tensor | None = None) -> Tensor:
    """The inverse with respect to `tensordot(result, input, ind)`."""
    require_tensor("linalg.tensorinv", input)
    if ind < 1:
        raise RuntimeError(f"linalg.tensorinv: ind must be positive, but got {ind}")
    inverse = inv(_as_square("linalg.tensorinv", input, ind))
    return into_row_major_out(inverse.reshape(input.shape[ind:] + input.shape[:ind]), out)


def tensorsolve(
    input: Tensor, other: Tensor, dims: Sequence[int] | None = None, *, out: Tensor | None = None
) -> Tensor:
    """The `X` with `tensordot(input, X, X.ndim) = other`, after `dims` of the input are moved to its end."""
    require_same_type("linalg.tensorsolve", input=input, other=other)
    A = input if dims is None else input.movedim(tuple(dims), tuple(range(-len(dims), 0)))
    X = solve(_as_square("linalg.tensorsolve", A, other.ndim), other.reshape(-1))
    return into_out(X.reshape(A.shape[other.ndim :]), out)
