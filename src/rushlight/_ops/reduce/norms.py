"""Lengths of vectors."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from ..._base import dtypes
from ..._core.grad_mode import mode
from ..._core.recording import record
from ..._core.shapes import Dims, axes_of, axis_of
from ..._core.tensor_base import peek
from ..._core.writes import in_place, into_out, zero_gradient
from ..._kernels import reduce
from ..._kernels.arrays import Shape
from ..checks import as_constant, require_dimensions
from ..layout import row_major
from ..pointwise.comparison import where
from ..promotion import widened
from .min_max import amax, amin
from .sum_mean import check_out_type, finish, kept_shape, require_floats

if TYPE_CHECKING:
    from ..._base.dtypes import dtype as DType
    from ..._tensor import Tensor

__all__ = ["dist", "norm", "renorm"]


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
    order, axes = as_constant("vector_norm", "ord", ord), axes_of(dim, x.ndim)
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
    if order and kept_shape(x._array.shape, axes) == x._array.shape:
        order = 1  # the same for one element, whose powers could leave the type's range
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
    require_dimensions("renorm", input, 2)
    axis, x = axis_of(dim, input.ndim), widened(input)
    lengths = vector_norm(x, p, [other for other in range(x.ndim) if other != axis], keepdim=True)
    return into_out(row_major(x * where(lengths > maxnorm, maxnorm / (lengths + 1e-7), 1)).to(input.dtype), out)


def dist(input: Tensor, other: Tensor, p: float = 2) -> Tensor:
    """The norm of `input - other`."""
    return vector_norm(input - other, p)


renorm_ = in_place(renorm)
