"""Lengths of vectors, and distances between them."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from ..._base import dtypes
from ..._core.grad_mode import mode
from ..._core.recording import needs_grad, record, require_tensor
from ..._core.shapes import Dims, axes_of, axis_of, broadcast_shapes_of
from ..._core.tensor_base import peek, wrap
from ..._core.writes import in_place, into_out, zero_gradient
from ..._kernels import reduce
from ..._kernels.arrays import Shape
from ..checks import require_same_type
from ..layout import row_major
from ..pointwise.comparison import where
from ..promotion import widened
from ..shape.cat_split import cat
from .min_max import amax, amin
from .sum_mean import check_out_type, finish, kept_shape, require_floats

if TYPE_CHECKING:
    from ..._base.dtypes import dtype as DType
    from ..._tensor import Tensor

__all__ = ["cdist", "dist", "norm", "pdist", "renorm"]

# The number of rows above which each `compute_mode` of `cdist` takes a matrix product.
_ROWS_FOR_PRODUCT = {
    "use_mm_for_euclid_dist_if_necessary": 25,
    "use_mm_for_euclid_dist": 0,
    "donot_use_mm_for_euclid_dist": math.inf,
}
# `cdist` makes about this many differences at a time, which bounds its memory when no graph keeps them.
_DIFFERENCES_AT_ONCE = 1 << 22


def vector_norm(
    x: Tensor,
    ord: float = 2,
    dim: Dims | None = None,
    keepdim: bool = False,
    *,
    dtype: DType | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """`sum(abs(x) ** ord) ** (1 / ord)` over `dim`, or its limit. Order 0 counts what is not zero."""
    require_floats("vector_norm", x)
    if isinstance(ord, str):
        raise TypeError(f"vector_norm(): ord must be a number, but got {ord!r}")
    if dtype is not None:
        x = without_narrowing("vector_norm", x, dtype)
    real = x.dtype.to_real()
    check_out_type("vector_norm", out, real)
    order, axes = float(ord), axes_of(dim, x.ndim)
    kept = kept_shape(x._array.shape, axes)
    if (order < 0 or order == math.inf) and any(x._array.shape[axis] == 0 for axis in axes):
        raise RuntimeError(f"vector_norm(): no norm of order {ord} exists over empty dims {axes} of {list(x.shape)}")

    def derivative(grad: Tensor, x: Tensor, length: Tensor) -> Tensor:
        return _norm_derivative(grad.reshape(kept), x, length.reshape(kept), order, axes)

    result = _length(peek(x).abs() if x.is_complex() else peek(x), order, axes, keepdim).to(real)
    return into_out(record("LinalgVectorNormBackward0", result, (x, derivative, x, result)), out)


def without_narrowing(name: str, x: Tensor, dtype: DType | None) -> Tensor:
    """`x` in the type that a norm's `dtype` argument asks for."""
    dtype = dtypes.resolve(dtype, x.dtype)
    if dtypes.promote_types(x.dtype, dtype) is not dtype:
        raise RuntimeError(f"{name}(): {x.dtype} cannot be converted to dtype={dtype} without narrowing")
    return x.to(dtype)


def _length(x: Tensor, order: float, axes: Shape, keepdim: bool) -> Tensor:
    if order == 2:
        return finish(reduce.sum(x._array, axes, squares=True, wide=True), axes, keepdim).sqrt()
    x = widened(x)
    if order == 1:
        return x.abs().sum(axes, keepdim)
    if order == 0:
        return (x != 0).sum(axes, keepdim)
    if math.isinf(order):
        return (amax if order > 0 else amin)(x.abs(), axes, keepdim)
    return x.abs().pow(order).sum(axes, keepdim).pow(1 / order)


def _norm_derivative(grad: Tensor, x: Tensor, length: Tensor, order: float, axes: Shape) -> Tensor:
    """Where the norm has a corner or a cusp, the derivative is taken to be zero."""
    if order == 2:
        if mode.enabled:
            return grad * where(length == 0, 0, x / length)
        # Dividing by infinity gives that zero, without a pass over `x` to choose it.
        return grad * (x / where(length == 0, math.inf, length))
    if order == 1:
        return grad * x.sgn()
    if order == 0:
        return zero_gradient(x)
    if math.isinf(order):
        wins = (x.abs() == length) | x.isnan()
        return x.sgn() * wins * (grad / wins.sum(axes, keepdim=True))
    if order < 1:
        return x.sgn() * where(x == 0, 0, x.abs().pow(order - 1)) * grad * length.pow(1 - order)
    slope = x.sgn() * x.abs().pow(order - 1) if order < 2 else x * x.abs().pow(order - 2)
    return slope * where(length == 0, 0, grad / length.pow(order - 1))


def norm(
    input: Tensor,
    p: float | str | None = "fro",
    dim: Dims | None = None,
    keepdim: bool = False,
    out: Tensor | None = None,
    dtype: DType | None = None,
) -> Tensor:
    """The vector norm of order `p`, or the Frobenius ("fro") or nuclear ("nuc") norm of matrices."""
    if not isinstance(p, str):
        return vector_norm(input, 2 if p is None else p, dim, keepdim, dtype=dtype, out=out)
    require_floats("norm", input)
    axes = axes_of(dim, input.ndim)
    if p == "fro" and (dim is None or len(axes) <= 2):
        return vector_norm(input, 2, dim, keepdim, dtype=dtype, out=out)
    if p not in ("fro", "nuc"):
        raise RuntimeError(f"norm(): p must be a number, 'fro' or 'nuc', but got {p!r}")
    if len(axes) != 2:
        raise RuntimeError(f"norm(): p={p!r} is a norm of matrices, but got dims {axes} of shape {list(input.shape)}")
    check_out_type("norm", out, (dtype or input.dtype).to_real())
    matrices = input.to(dtype or input.dtype).permute(*(axis for axis in range(input.ndim) if axis not in axes), *axes)
    from ..linalg.decompositions import svdvals  # noqa: PLC0415 - most programs never need it

    result = svdvals(matrices).sum(-1)
    return into_out(result.reshape(kept_shape(input.shape, axes)) if keepdim else result, out)


def norm_method(
    self: Tensor,
    p: float | str | None = "fro",
    dim: Dims | None = None,
    keepdim: bool = False,
    dtype: DType | None = None,
) -> Tensor:
    """`norm`, which as a method has no `out` before its `dtype`."""
    return norm(self, p, dim, keepdim, dtype=dtype)


def renorm(input: Tensor, p: float, dim: int, maxnorm: float, *, out: Tensor | None = None) -> Tensor:
    """Scale down each slice along `dim` whose norm is above `maxnorm`."""
    require_floats("renorm", input)
    if p <= 0 or maxnorm < 0:
        raise RuntimeError(f"renorm(): p must be positive and maxnorm not negative, but got {p} and {maxnorm}")
    if input.ndim < 2:
        raise RuntimeError(f"renorm(): the input needs at least 2 dimensions, but has shape {list(input.shape)}")
    axis, x = axis_of(dim, input.ndim), widened(input)
    lengths = vector_norm(x, p, [other for other in range(x.ndim) if other != axis], keepdim=True)
    return into_out(row_major(x * where(lengths > maxnorm, maxnorm / (lengths + 1e-7), 1)).to(input.dtype), out)


def dist(input: Tensor, other: Tensor, p: float = 2) -> Tensor:
    """The norm of `input - other`."""
    return vector_norm(input - other, p)


def pdist(input: Tensor, p: float = 2) -> Tensor:
    """The distance between each two rows: what lies above the diagonal of `cdist(input, input)`."""
    require_floats("pdist", input)
    if input.ndim != 2 or not p >= 0:
        raise RuntimeError(f"pdist(): expected a matrix and p >= 0, but got shape {list(input.shape)} and {p=}")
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
    batch = broadcast_shapes_of((x1.shape[:-2], x2.shape[:-2]))
    left, right = widened(x1), widened(x2)
    if p == 2 and max(x1.shape[-2], x2.shape[-2]) > _ROWS_FOR_PRODUCT[compute_mode]:
        return _euclidean_by_product(left, right).to(x1.dtype)
    rows = max(1, _DIFFERENCES_AT_ONCE // max(1, math.prod(batch + x2.shape[-2:])))
    blocks = [_row_lengths(block.unsqueeze(-2) - right.unsqueeze(-3), p) for block in left.split(rows, -2)]
    return cat(blocks, -2).to(x1.dtype)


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


renorm_ = in_place(renorm)
