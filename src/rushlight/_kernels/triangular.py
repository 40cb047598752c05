"""Triangular systems, and the Cholesky factorization."""

from __future__ import annotations

import bisect

import numpy as np

from . import backend, blas
from .arrays import Array, as_pairs, empty, zeros
from .backend import quiet
from .matmul import matmul
from .primitives import primitive
from .stacks import INT32, as_systems, empty_transposed, has_kernels, stacked

# NumPy has no triangular solver. Its general one costs the cube of the size, so it gets only small blocks.
_LARGEST_BLOCK = 32


@primitive
def solve(triangles: Array, known: Array, *, upper: bool, unit: bool = False) -> Array:
    """Reads one triangle, and with `unit` takes its diagonal for ones. A zero on the diagonal gives infinities."""
    if has_kernels(triangles) and known.size:
        squares, sides, out = as_systems(triangles, known)
        backend.native.solve_triangular(squares, upper, unit, sides, out)
        return out.mT
    if has_kernels(triangles.real) and known.size:
        squares, sides, out = as_systems(triangles, known)
        backend.native.solve_complex_triangular(as_pairs(squares), upper, unit, as_pairs(sides), as_pairs(out))
        return out.mT
    # Reversing the equations and the unknowns turns a lower triangle into an upper one.
    step = 1 if upper else -1
    triangles = np.triu(triangles[..., ::step, ::step], int(unit))
    if unit:
        triangles += np.eye(triangles.shape[-1], dtype=triangles.dtype)
    return quiet().run(_back_substitute, triangles, known[..., ::step, :])[..., ::step, :]


def _back_substitute(upper: Array, known: Array) -> Array:
    """Solve for the lower half of the unknowns, and then the upper."""
    size = upper.shape[-1]
    if size == 1:
        return known / upper
    if size <= _LARGEST_BLOCK and np.diagonal(upper, 0, -2, -1).all():
        return blas.call(np.linalg.solve, upper, known)
    top, bottom = slice(size // 2), slice(size // 2, None)
    last = _back_substitute(upper[..., bottom, bottom], known[..., bottom, :])
    first = _back_substitute(upper[..., top, top], known[..., top, :] - matmul(upper[..., top, bottom], last))
    return np.concatenate([first, last], -2)


@primitive
def cholesky(matrices: Array) -> tuple[Array, Array]:
    """Of the lower triangles: the factor of the largest positive-definite leading block, and 0 or the next order."""
    info = zeros(matrices.shape[:-2], INT32)
    if has_kernels(matrices):
        out = empty_transposed(matrices.shape, matrices.dtype)
        backend.native.cholesky(stacked(matrices), out, info)
        return out.mT, info
    if (factors := _try_cholesky(matrices)) is None:
        factors = empty(matrices.shape, matrices.dtype)
        for index in np.ndindex(info.shape):
            factors[index], info[index] = _partial_cholesky(matrices[index])
    return factors, info


def _try_cholesky(matrices: Array) -> Array | None:
    factors = empty_transposed(matrices.shape, matrices.dtype).mT
    try:
        blas.call_routine("cholesky_lo", matrices, factors)
    except np.linalg.LinAlgError:
        return None
    # Not every LAPACK reports a NaN or an infinity as a failure.
    return factors if np.isfinite(factors).all() else None


def _partial_cholesky(matrix: Array) -> tuple[Array, int]:
    size, factor = len(matrix), zeros(matrix.shape, matrix.dtype)
    good = bisect.bisect_left(range(1, size + 1), True, key=lambda n: _try_cholesky(matrix[:n, :n]) is None)
    factor[:good, :good] = _try_cholesky(matrix[:good, :good])
    return factor, 0 if good == size else good + 1


@primitive
def cholesky_solve(factors: Array, known: Array) -> Array:
    """The `X` with `L @ L.mH @ X = known`, for the lower triangles `L`."""
    adjoints = factors.mT.conj() if factors.dtype.kind == "c" else factors.mT
    return solve(adjoints, solve(factors, known, upper=False), upper=True)


@primitive
def cholesky_inverse(factors: Array) -> Array:
    """The inverse of `L @ L.mH`."""
    if not has_kernels(factors):
        return cholesky_solve(factors, np.eye(factors.shape[-1], dtype=factors.dtype))
    out = empty_transposed(factors.shape, factors.dtype)
    backend.native.cholesky_inverse(stacked(factors), out)
    return out.mT
