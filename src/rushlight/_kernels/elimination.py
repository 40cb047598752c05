"""Gaussian elimination with pivoting. Factors and pivots are packed as by LAPACK."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from . import backend, blas, triangular
from .arrays import Array, as_array, contiguous, empty
from .backend import quiet
from .complex_products import as_real_factor
from .matmul import matmul
from .primitives import primitive
from .stacks import INT32, as_systems, empty_transposed, has_kernels, stacked

# This many columns are eliminated one by one. More are halved, which puts most of the work into matrix products.
_PANEL = 8
# Bunch and Kaufman's threshold, at which elements grow least.
_ALPHA = (1 + math.sqrt(17)) / 8

# Up to this size, LAPACK solves one complex system faster on one thread than our kernels do on two.
# The second is for vectors of 64 bytes.
_MOST_ALONE, _MOST_ALONE_IF_WIDE = 512, 160


def _magnitude(values: Array) -> Array:
    """The measure by which LAPACK chooses a pivot."""
    return np.abs(values.real) + np.abs(values.imag) if values.dtype.kind == "c" else np.abs(values)


@primitive
def lu(matrices: Array) -> tuple[Array, Array, Array]:
    """L below the diagonal with U in the rest; for each step, the row that it swapped in, counted from 1; and for
    each matrix 0 or the first step whose pivot is zero."""
    *batch, rows, columns = matrices.shape
    pivots = empty((*batch, min(rows, columns)), INT32)
    if has_kernels(matrices):
        transposed, info = empty_transposed(matrices.shape, matrices.dtype), empty(batch, INT32)
        backend.native.lu(stacked(matrices), transposed, pivots, info)
        return transposed.mT, pivots, info
    packed = matrices.copy()
    if packed.size:
        quiet().run(_eliminate, stacked(packed), stacked(pivots, 1), 0, columns)
    is_zero = packed.diagonal(0, -2, -1) == 0
    return packed, pivots, np.array(((is_zero.cumsum(-1) == 0).sum(-1) + 1) * is_zero.any(-1), INT32)


def _eliminate(A: Array, pivots: Array, start: int, stop: int) -> None:
    """Factor the columns from `start` to `stop`, which those before have already updated."""
    steps = pivots.shape[1]
    if stop - start <= _PANEL:
        each = np.arange(len(A))
        for k in range(start, min(stop, steps)):
            row = k + _magnitude(A[:, k:, k]).argmax(1)
            pivots[:, k] = row + 1
            A[:, k], A[each, row] = A[each, row], A[:, k].copy()
            pivot, below = A[:, k, k, None, None], A[:, k + 1 :, k, None]
            below /= np.where(pivot == 0, 1, pivot)
            A[:, k + 1 :, k + 1 : stop] -= below * A[:, None, k, k + 1 : stop]
        return
    middle = min((start + stop) // 2, steps)
    left, right = slice(start, middle), slice(middle, stop)
    _eliminate(A, pivots, start, middle)
    A[:, left, right] = triangular.solve(A[:, left, left], A[:, left, right], upper=False, unit=True)
    if middle < steps:
        A[:, middle:, right] -= matmul(A[:, middle:, left], A[:, left, right])
        _eliminate(A, pivots, middle, stop)


@primitive
def row_order(pivots: Array, rows: int) -> Array:
    """For each row of `L @ U`, the row of the matrix that it equals."""
    swaps = stacked(pivots, 1)
    order, each = np.tile(np.arange(rows, dtype=np.int64), (len(swaps), 1)), np.arange(len(swaps))
    if backend.enabled:
        backend.native.row_order(contiguous(swaps), order)
    else:
        for k, row in enumerate(swaps.T - 1):
            order[:, k], order[each, row] = order[each, row], order[:, k].copy()
    return order.reshape(*pivots.shape[:-1], rows)


@primitive
def lu_solve(packed: Array, pivots: Array, known: Array, *, transposed: bool) -> Array:
    """Solve with the matrices whose `lu` this is, or with their transposes. The pivots of each are a column."""
    if has_kernels(packed) and known.size:
        squares, sides, out = as_systems(packed, known)
        if pivots.size * packed.shape[-1] != squares.size:
            pivots = np.broadcast_to(pivots, (*out.shape[:-2], *pivots.shape[-2:]))
        backend.native.lu_solve(squares, contiguous(pivots), transposed, sides, out)
        return out.mT
    shape = np.broadcast_shapes(packed.shape[:-2], known.shape[:-2]) + known.shape[-2:]
    order = np.broadcast_to(row_order(pivots[..., 0], packed.shape[-1])[..., None], shape)
    if transposed:
        halfway = triangular.solve(packed.mT, known, upper=False)
        return np.take_along_axis(triangular.solve(packed.mT, halfway, upper=True, unit=True), order.argsort(-2), -2)
    ordered = np.take_along_axis(np.broadcast_to(known, shape), order, -2)
    return triangular.solve(packed, triangular.solve(packed, ordered, upper=False, unit=True), upper=True)


def solve_if_regular(matrices: Array, known: Array) -> Array | None:
    """Faster than the twins of `lu` and `lu_solve`, but it cannot tell where a matrix is singular."""
    # As real systems, complex ones take twice the arithmetic, which pays only where threads and lanes share it.
    size, is_wide = matrices.shape[-1], backend.instruction_set().startswith(("avx512", "amx"))
    is_shared = matrices.size > size**2 or size > (_MOST_ALONE_IF_WIDE if is_wide else _MOST_ALONE)
    if is_shared and has_kernels(matrices.real) and matrices.dtype.kind == "c":
        packed, pivots, info = lu(as_real_factor(matrices.mT).mT)
        if info.any():
            return None
        parts = lu_solve(packed, pivots[..., None], contiguous(known.mT).view(packed.dtype).mT, transposed=False)
        return contiguous(parts.mT).view(known.dtype).mT
    out = empty_transposed(np.broadcast_shapes(matrices.shape[:-2], known.shape[:-2]) + known.shape[-2:], known.dtype)
    try:
        blas.call_routine("solve", matrices, known, out.mT)
    except np.linalg.LinAlgError:
        return None
    return out.mT


@primitive
def det(matrices: Array) -> Array:
    if not has_kernels(matrices):
        return as_array(blas.call(np.linalg.det, matrices))
    out = empty(matrices.shape[:-2], matrices.dtype)
    backend.native.determinant(stacked(matrices), out, None)
    return out


@primitive
def slogdet(matrices: Array) -> tuple[Array, Array]:
    """The signs of the determinants, and the logarithms of their absolute values."""
    if not has_kernels(matrices):
        signs, logarithms = map(as_array, blas.call(np.linalg.slogdet, matrices))
    else:
        signs, logarithms = (empty(matrices.shape[:-2], matrices.dtype) for _ in range(2))
        backend.native.determinant(stacked(matrices), logarithms, signs)
    return signs, logarithms


def _adjoint(matrix: Array, hermitian: bool) -> Array:
    return matrix.T.conj() if hermitian else matrix.T


def _block_inverse(block: Array, hermitian: bool) -> Array:
    """Of a block of D, from its lower triangle."""
    if len(block) == 1:
        return 1 / block
    (first, _), (below, last) = block
    # Scaled by the largest element, the determinant cannot overflow.
    scale = abs(below)
    first, below, last = first / scale, below / scale, last / scale
    above = below.conj() if hermitian else below
    inverse: Array = np.array([[last, -above], [-below, first]]) / (first * last - above * below) / scale
    return inverse


def _choose_block(rest: Array) -> tuple[int, int]:
    """The size of the next block of D, and the row to swap into its last."""
    column = _magnitude(rest[:, 0])
    if not column[0] < _ALPHA * column.max():
        return 1, 0
    row = int(column.argmax())
    across = _magnitude(rest[row])
    rival = np.delete(across, row).max()
    if column[0] >= _ALPHA * column[row] * (column[row] / rival):
        return 1, 0
    return 1 if across[row] >= _ALPHA * rival else 2, row


@primitive
def ldl(matrices: Array, hermitian: bool) -> tuple[Array, Array]:
    """Bunch and Kaufman's L and D of the lower triangles, and their pivots. Those of a 2x2 block are negative."""
    packed, pivots = np.tril(matrices), np.empty(matrices.shape[:-1], np.int32)
    for index in np.ndindex(matrices.shape[:-2]):
        A, k = packed[index], 0
        A += _adjoint(np.tril(A, -1), hermitian)
        while k < len(A):
            rest = A[k:, k:]
            if hermitian:
                np.fill_diagonal(rest, rest.diagonal().real.copy())
            size, row = _choose_block(rest)
            pair = [size - 1, row]
            rest[pair] = rest[pair[::-1]]
            rest[:, pair] = rest[:, pair[::-1]]
            pivots[index][k : k + size] = (k + row + 1) * (1 if size == 1 else -1)
            if (below := rest[size:, :size]).any():
                factors = matmul(below, _block_inverse(rest[:size, :size], hermitian))
                rest[size:, size:] -= matmul(factors, _adjoint(below, hermitian))
                below[...] = factors
            k += size
    return np.tril(packed), pivots


def _blocks(pivots: list[int]) -> Iterator[tuple[slice, list[int]]]:
    """The rows of each block of D, and the pair of rows that were swapped for it."""
    start = 0
    while start < len(pivots):
        stop = start + (1 if pivots[start] > 0 else 2)
        if stop > len(pivots) or pivots[stop - 1] != pivots[start]:
            raise RuntimeError(f"linalg.ldl_solve: negative pivots must come in equal pairs, but got {pivots}")
        yield slice(start, stop), [stop - 1, abs(pivots[start]) - 1]
        start = stop


@primitive
def ldl_solve(packed: Array, pivots: Array, known: Array, hermitian: bool) -> Array:
    """All three have the same batch."""
    unknown = known.copy()
    for index in np.ndindex(known.shape[:-2]):
        LD, X, blocks = packed[index], unknown[index], list(_blocks(pivots[index].tolist()))
        for rows, pair in blocks:
            X[pair] = X[pair[::-1]]
            X[rows.stop :] -= matmul(LD[rows.stop :, rows], X[rows])
            X[rows] = matmul(_block_inverse(LD[rows, rows], hermitian), X[rows])
        for rows, pair in reversed(blocks):
            X[rows] -= matmul(_adjoint(LD[rows.stop :, rows], hermitian), X[rows.stop :])
            X[pair] = X[pair[::-1]]
    return unknown
