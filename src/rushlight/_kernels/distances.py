"""The Manhattan and Euclidean distances between all pairs of points, for stacks of one batch shape.

The twins are the forms made of ordinary ops in `_ops/reduce/distances.py`.
"""

from __future__ import annotations

from . import backend
from .arrays import Array, contiguous, empty
from .stacks import stacked


def between(left: Array, right: Array, is_euclidean: bool) -> Array:
    """From each row of (..., n, d) to each of (..., m, d)."""
    out = empty((*left.shape[:-1], right.shape[-2]), left.dtype)
    backend.native.distances(*_operands(left, right), is_euclidean, stacked(out))
    return out


def weighted_gaps(left: Array, right: Array, is_euclidean: bool, weights: Array) -> Array:
    """For each row `i`, the sum over `j` of `weights[i, j]` times `left[i] - right[j]`, or times its signs."""
    out = empty(left.shape, left.dtype)
    backend.native.weighted_gaps(*_operands(left, right), is_euclidean, stacked(contiguous(weights)), stacked(out))
    return out


def _operands(left: Array, right: Array) -> tuple[Array, Array]:
    return stacked(contiguous(left)), stacked(contiguous(right.mT))
