"""Variances and covariances."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from ..._base.warning import warn
from ..._core.recording import record, require_tensor
from ..._core.shapes import Dims, axes_of
from ..._core.writes import into_out
from ..._kernels import quiet, reduce
from ..._kernels.arrays import as_array, cast, widen
from ..._kernels.value_checks import has_no_zero
from ..pointwise.comparison import where
from ..promotion import common_type, widened
from .sum_mean import finish, kept_shape, mean, require_floats

if TYPE_CHECKING:
    from ..._tensor import Tensor

__all__ = ["corrcoef", "cov", "std", "std_mean", "var", "var_mean"]


def var(
    input: Tensor,
    dim: Dims | None = None,
    unbiased: bool | None = None,
    keepdim: bool = False,
    *,
    correction: float | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """The squared deviations from the mean, summed and divided by their count less `correction` (1 by default)."""
    return into_out(_dispersion("var", input, dim, unbiased, keepdim, correction, root=False), out)


def std(
    input: Tensor,
    dim: Dims | None = None,
    unbiased: bool | None = None,
    keepdim: bool = False,
    *,
    correction: float | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """The square root of `var`. Where it is zero, so is its derivative."""
    return into_out(_dispersion("std", input, dim, unbiased, keepdim, correction, root=True), out)


def var_mean(
    input: Tensor,
    dim: Dims | None = None,
    unbiased: bool | None = None,
    keepdim: bool = False,
    *,
    correction: float | None = None,
) -> tuple[Tensor, Tensor]:
    """`var` and `mean` together."""
    variance = var(input, dim, unbiased, keepdim, correction=correction)
    return variance, mean_without_overflow(input, None if isinstance(dim, bool) else dim, keepdim)


def std_mean(
    input: Tensor,
    dim: Dims | None = None,
    unbiased: bool | None = None,
    keepdim: bool = False,
    *,
    correction: float | None = None,
) -> tuple[Tensor, Tensor]:
    """`std` and `mean` together."""
    deviation = std(input, dim, unbiased, keepdim, correction=correction)
    return deviation, mean_without_overflow(input, None if isinstance(dim, bool) else dim, keepdim)


def mean_without_overflow(input: Tensor, dim: Dims | None, keepdim: bool) -> Tensor:
    """Beside a variance, PyTorch's mean of finite elements is finite even if their sum is not."""
    means = mean(input, dim, keepdim)
    if has_no_zero(as_array(np.isfinite(widen(means._array)))):
        return means
    scale = 2.0 ** input.numel().bit_length()
    return where(means.isfinite(), means, (mean(widened(input) / scale, dim, keepdim) * scale).to(means.dtype))


def _dispersion(
    name: str,
    input: Tensor,
    dim: Dims | None,
    unbiased: bool | None,
    keepdim: bool,
    correction: float | None,
    root: bool,
) -> Tensor:
    require_floats(name, input)
    if isinstance(dim, bool):  # the form `var(input, unbiased)`
        if unbiased is not None:
            raise TypeError(f"{name}() got {dim} for dim, which must be an integer when unbiased={unbiased} follows")
        dim, unbiased = None, dim
    if correction is None:
        correction = 1 if unbiased is None else int(unbiased)
    elif unbiased is not None:
        raise TypeError(f"{name}() got both unbiased={unbiased} and correction={correction}")
    shape, axes = input._array.shape, axes_of(dim, input.ndim)
    count = math.prod([shape[axis] for axis in axes])
    freedom = max(count - correction, 0)
    if freedom == 0:
        message = f"{name}(): degrees of freedom is <= 0, with {count} elements and a correction of {correction}"
        warn(message)

    def by_variance(grad: Tensor, x: Tensor) -> Tensor:
        grad, deviations = grad.reshape(kept_shape(shape, axes)), x - mean(x, axes, keepdim=True)
        if freedom == 0:
            return grad * where(deviations == 0, math.nan, math.inf)
        return grad * (2 / freedom) * deviations

    def by_root(grad: Tensor, x: Tensor, y: Tensor) -> Tensor:
        return by_variance(where(y == 0, 0, grad / (2 * y)), x)

    variances = quiet().run(reduce.variances, input._array, axes, count, freedom)
    result = finish(cast(as_array(np.sqrt(variances) if root else variances), input._array.dtype), axes, keepdim)
    if root:
        return record("StdBackward0", result, (input, by_root, input, result))
    return record("VarBackward0", result, (input, by_variance, input))


def cov(
    input: Tensor, *, correction: int = 1, fweights: Tensor | None = None, aweights: Tensor | None = None
) -> Tensor:
    """The covariances of the rows. Each column can have a frequency (`fweights`) and an importance (`aweights`)."""
    require_tensor("cov", input)
    if input.ndim > 2 or input._array.dtype.kind == "b":
        raise RuntimeError(
            f"cov(): expected numbers in at most 2 dimensions, but got {input.dtype} {list(input.shape)}"
        )
    # With uneven weights, the degrees of freedom are a small difference of large sums.
    rows = input if input.ndim == 2 else input.reshape(1, input.numel())
    rows = rows.cdouble() if rows.is_complex() else rows.double()
    weights, dtype = rows.real.new_ones(rows.shape[1]), common_type(input, 1.0 if aweights is None else aweights)
    if fweights is not None:
        weights = weights * _checked_weights("fweights", fweights, rows, floating=False)
    if aweights is not None:
        aweights = _checked_weights("aweights", aweights, rows, floating=True)
        weights = weights * aweights
    total = weights.sum()
    if weights.numel() and total == 0:
        raise RuntimeError(f"cov(): the {weights.numel()} weights sum to zero, so they cannot be normalized")
    freedom = total - (correction if aweights is None else correction * (weights * aweights).sum() / total)
    if freedom <= 0:
        warn(f"cov(): degrees of freedom is <= 0, with a correction of {correction}")
        freedom = total.new_zeros(())
    deviations = rows - (rows * weights).sum(1, keepdim=True) / total
    covariances = deviations.mm((deviations * weights).mH) / freedom
    return covariances.squeeze().to(dtype)


def _checked_weights(name: str, weights: Tensor, rows: Tensor, floating: bool) -> Tensor:
    require_tensor("cov", weights, name)
    if weights.ndim > 1 or weights.numel() != rows.shape[1] or weights.is_floating_point() != floating:
        raise RuntimeError(
            f"cov(): {name} must be a vector of {rows.shape[1]} {'floats' if floating else 'integers'}, "
            f"but got {weights.dtype} {list(weights.shape)}"
        )
    if (weights < 0).any():
        raise RuntimeError(f"cov(): {name} cannot be negative, but include {weights.min().item()}")
    return weights.double()


def corrcoef(input: Tensor) -> Tensor:
    """Pearson's correlation between each pair of rows."""
    covariances = cov(input)
    if covariances.ndim == 0:
        return covariances / covariances
    deviations = covariances.diagonal().real.sqrt()
    result = covariances / deviations.unsqueeze(1) / deviations
    return result.real.clamp(-1, 1) + result.imag.clamp(-1, 1) * 1j if result.is_complex() else result.clamp(-1, 1)
