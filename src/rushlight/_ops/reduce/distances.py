"""The distances between all pairs of points."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from ..._core.grad_mode import mode
from ..._core.recording import needs_grad, record, require_tensor
from ..._core.shapes import broadcast_shapes_of
from ..._core.tensor_base import peek, wrap
from ..._kernels import distances
from ..._kernels.stacks import has_kernels
from ..checks import as_constant, require_constant, require_same_type
from ..pointwise.comparison import where
from ..promotion import widened
from ..shape.cat_split import cat
from .norms import vector_norm
from .sum_mean import require_floats

if TYPE_CHECKING:
    from ..._tensor import Tensor

__all__ = ["cdist", "pdist"]

# The number of rows above which each `compute_mode` of `cdist` takes a matrix product.
_ROWS_FOR_PRODUCT = {
    "use_mm_for_euclid_dist_if_necessary": 25,
    "use_mm_for_euclid_dist": 0,
    "donot_use_mm_for_euclid_dist": math.inf,
}
# `cdist` makes about this many differences at a time, which bounds its memory when no graph keeps them.
_DIFFERENCES_AT_ONCE = 1 << 22
# Up to so many points, `pdist` picks from the whole square of distances, which then takes 64 MB in float32.
_MOST_POINTS_SQUARED = 4096


def pdist(input: Tensor, p: float = 2) -> Tensor:
    """The distance between each two rows: what lies above the diagonal of `cdist(input, input)`."""
    require_constant("pdist", "p", p)
    require_floats("pdist", input)
    if input.ndim != 2 or not p >= 0:
        raise RuntimeError(f"pdist(): expected a matrix and p >= 0, but got shape {list(input.shape)} and {p=}")
    if _suits_kernel(p, input, input) and len(input) <= _MOST_POINTS_SQUARED:
        return _by_kernel(input, input, float(p) == 2)[wrap(~np.tri(len(input), dtype=bool))]
    rows, columns = map(wrap, np.triu_indices(len(input), 1))
    p = p if input.shape[1] else 1  # rows of nothing are no distance apart, whatever the norm
    pairs = max(1, _DIFFERENCES_AT_ONCE // max(1, input.shape[1]))
    pieces = zip(rows.split(pairs), columns.split(pairs), strict=True)
    return cat([vector_norm(input[first] - input[second], p, 1) for first, second in pieces])


def cdist(x1: Tensor, x2: Tensor, p: float = 2.0, compute_mode: str = "use_mm_for_euclid_dist_if_necessary") -> Tensor:
    """The distance from each row of `x1` to each row of `x2`: (..., n, d) and (..., m, d) give (..., n, m)."""
    if compute_mode not in _ROWS_FOR_PRODUCT:
        raise ValueError(f"cdist(): compute_mode must be one of {list(_ROWS_FOR_PRODUCT)}, but got {compute_mode!r}")
    require_floats("cdist", x1)
    require_tensor("cdist", x2, "x2")
    require_same_type("cdist", x1=x1, x2=x2)
    if x1.ndim < 2 or x2.ndim < 2 or x1.shape[-1] != x2.shape[-1]:
        raise RuntimeError(f"cdist(): expected matrices of equal width, but got {list(x1.shape)} and {list(x2.shape)}")
    if not p >= 0:
        raise RuntimeError(f"cdist(): p must not be negative, but got {p}")
    batch, p = broadcast_shapes_of((x1.shape[:-2], x2.shape[:-2])), as_constant("cdist", "p", p)
    left, right = widened(x1), widened(x2)
    if p == 2 and max(x1.shape[-2], x2.shape[-2]) > _ROWS_FOR_PRODUCT[compute_mode]:
        return _euclidean_by_product(left, right).to(x1.dtype)
    if _suits_kernel(p, left, right) and 0 not in batch:
        left, right = (each.expand(batch + each.shape[-2:]) if batch else each for each in (left, right))
        return _by_kernel(left, right, p == 2).to(x1.dtype)
    rows = max(1, _DIFFERENCES_AT_ONCE // max(1, math.prod(batch + x2.shape[-2:])))
    blocks = [_row_lengths(block.unsqueeze(-2) - right.unsqueeze(-3), p) for block in left.split(rows, -2)]
    return cat(blocks, -2).to(x1.dtype)


def _suits_kernel(p: float, *operands: Tensor) -> bool:
    return p in (1, 2) and all(type(each._array) is np.ndarray and has_kernels(each._array) for each in operands)


def _by_kernel(x1: Tensor, x2: Tensor, is_euclidean: bool) -> Tensor:
    def by_first(grad: Tensor, x: Tensor, y: Tensor, lengths: Tensor) -> Tensor:
        # The root has no derivative at zero.
        weights = grad / where(lengths == 0, math.inf, lengths) if is_euclidean else grad
        if not mode.enabled and type(weights._array) is np.ndarray:
            return wrap(distances.weighted_gaps(x._array, y._array, is_euclidean, weights._array))
        gaps = x.unsqueeze(-2) - y.unsqueeze(-3)
        return (weights.unsqueeze(-1) * (gaps if is_euclidean else gaps.sign())).sum(-2)

    result = wrap(distances.between(x1._array, x2._array, is_euclidean))
    if x1 is x2:
        rule = x1, lambda grad, x, lengths: by_first(grad + grad.mT, x, x, lengths), x1, result
        return record("CdistBackward0", result, rule)
    return record(
        "CdistBackward0",
        result,
        (x1, by_first, x1, x2, result),
        (x2, lambda grad, x, y, lengths: by_first(grad.mT, y, x, lengths.mT), x1, x2, result),
    )


def _row_lengths(differences: Tensor, p: float) -> Tensor:
    if differences.shape[-1] == 0:
        return differences.sum(-1)
    if p != math.inf:
        return vector_norm(differences, p, -1)

    def derivative(grad: Tensor, x: Tensor, length: Tensor) -> Tensor:
        # Unlike in `vector_norm`, each of several largest differences gets the whole gradient.
        return grad.unsqueeze(-1) * x.sign() * (x.abs() == length.unsqueeze(-1))

    result = vector_norm(peek(differences), p, -1)
    return record("CdistBackward0", result, (differences, derivative, differences, result))


def _euclidean_by_product(x1: Tensor, x2: Tensor) -> Tensor:
    # With two more columns, one product gives all of `-2 a.b + |a|^2 + |b|^2`.
    own1, own2 = (x1 * x1).sum(-1, keepdim=True), (x2 * x2).sum(-1, keepdim=True)
    left, right = cat([-2 * x1, own1, own1.new_ones(own1.shape)], -1), cat([x2, own2.new_ones(own2.shape), own2], -1)
    squares = left.matmul(right.mT)

    def derivative(grad: Tensor, roots: Tensor) -> Tensor:
        # The root has no derivative at zero.
        same = roots == 0
        return (grad / (roots.masked_fill(same, 1) if needs_grad(grad, roots) else roots)).masked_fill_(same, 0).div_(2)

    # Rounding can take a square below zero.
    roots = wrap(peek(squares).clamp_min(0).sqrt_()._array)
    return record("SqrtBackward0", roots, (squares, derivative, roots))
