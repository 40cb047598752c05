"""Running sums, products and extremes along a dimension; and `prod`, whose derivative needs them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from ..._core.recording import record
from ..._core.shapes import axes_of, axis_of
from ..._core.tensor_base import wrap
from ..._core.writes import in_place, into_out
from ..._kernels import along_axis, reduce
from ..._kernels.arrays import along, at_least_1d
from ..._kernels.sorting import running_extremes
from ..._kernels.value_checks import has_no_zero
from .. import return_types
from ..checks import require_floating
from ..index.gather import take_along
from ..shape.cat_split import cat
from .min_max import comparable
from .sum_mean import accumulating, check_out_type, finish, spread_over

if TYPE_CHECKING:
    from ..._base.dtypes import dtype as DType
    from ..._tensor import Tensor

__all__ = ["cummax", "cummin", "cumprod", "cumsum", "logcumsumexp", "prod"]


def _accumulate(join: np.ufunc, input: Tensor, axis: int, from_end: bool = False) -> Tensor:
    totals = along_axis.accumulate(join, at_least_1d(input._array), axis, from_end)
    return wrap(totals.reshape(input._array.shape))


def _running_sum(input: Tensor, axis: int, from_end: bool) -> Tensor:
    result = _accumulate(np.add, input, axis, from_end)
    return record("CumsumBackward0", result, (input, lambda grad: _running_sum(grad, axis, not from_end)))


def _shifted(input: Tensor, axis: int, steps: int, fill: float) -> Tensor:
    """`result[i] = input[i + steps]` along `axis`, and `fill` where that is outside."""
    padding = input.new_full((*input.shape[:axis], abs(steps), *input.shape[axis + 1 :]), fill)
    if steps > 0:
        return cat([input[along(axis, slice(steps, None))], padding], axis)
    return cat([padding, input[along(axis, slice(steps))]], axis)


def _discounted_sums(terms: Tensor, factors: Tensor, axis: int) -> Tensor:
    """Solve `r[i] = terms[i] + factors[i] * r[i + 1]`. Each round doubles how far every sum reaches."""
    reach = 1
    while reach < terms.shape[axis]:
        terms = terms + factors * _shifted(terms, axis, reach, 0)
        factors = factors * _shifted(factors, axis, reach, 0)
        reach *= 2
    return terms


def cumsum(input: Tensor, dim: int, *, dtype: DType | None = None, out: Tensor | None = None) -> Tensor:
    """The sum of each element and all before it along `dim`."""
    input = accumulating("cumsum", input, dtype, out)
    return into_out(_running_sum(input, axis_of(dim, input.ndim), from_end=False), out)


def cumprod(input: Tensor, dim: int, *, dtype: DType | None = None, out: Tensor | None = None) -> Tensor:
    """The product of each element and all before it along `dim`."""
    input = accumulating("cumprod", input, dtype, out)
    axis = axis_of(dim, input.ndim)

    def derivative(grad: Tensor, x: Tensor, y: Tensor) -> Tensor:
        if x.numel() <= 1:
            return grad
        if has_no_zero(x._array):
            return _running_sum(grad * y, axis, from_end=True) / x
        # A zero cannot be divided out, so multiply what comes before each element by what comes after.
        return _shifted(y, axis, -1, 1) * _discounted_sums(grad, _shifted(x, axis, 1, 0), axis)

    result = _accumulate(np.multiply, input, axis)
    return into_out(record("CumprodBackward0", result, (input, derivative, input, result)), out)


def prod(
    input: Tensor,
    dim: int | None = None,
    keepdim: bool = False,
    *,
    dtype: DType | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """The product along `dim`, or of everything."""
    input = accumulating("prod", input, dtype, out)
    shape = input._array.shape
    axes = axes_of(dim if dim is None else axis_of(dim, len(shape)), len(shape))

    def derivative(grad: Tensor, x: Tensor, y: Tensor) -> Tensor:
        if not x.numel() or has_no_zero(x._array):
            return spread_over(grad, shape, axes) * (spread_over(y, shape, axes) / x)
        line, axis = (x, axes[0]) if len(axes) == 1 else (x.reshape(-1), 0)
        before, after = (cumprod(_shifted(each, axis, -1, 1), axis) for each in (line, line.flip(axis)))
        return spread_over(grad, shape, axes) * (before * after.flip(axis)).reshape(shape)

    result = finish(reduce.product(input._array, axes), axes, keepdim)
    name = "ProdBackward0" if dim is None else "ProdBackward1"
    return into_out(record(name, result, (input, derivative, input, result)), out)


def logcumsumexp(input: Tensor, dim: int, *, out: Tensor | None = None) -> Tensor:
    """`log(cumsum(exp(input)))`, without overflow."""
    require_floating("logcumsumexp", input)
    check_out_type("logcumsumexp", out, input.dtype)
    axis = axis_of(dim, input.ndim)

    def derivative(grad: Tensor, x: Tensor, y: Tensor) -> Tensor:
        if x.numel() <= 1:
            return grad
        # The sum of `grad[j] * exp(x[i] - y[j])` over j >= i, in factors that are all at most 1.
        # From an infinite total on they are zero, for a NaN would spread to the elements before it.
        steps = (y - _shifted(y, axis, 1, math.inf)).masked_fill(y == math.inf, -math.inf)
        return (x - y).exp() * _discounted_sums(grad, steps.exp(), axis)

    result = _accumulate(np.logaddexp, input, axis)
    return into_out(record("LogcumsumexpBackward0", result, (input, derivative, input, result)), out)


def cummax(input: Tensor, dim: int, *, out: Sequence[Tensor] | None = None) -> return_types.cummax:
    """The largest value so far along `dim`, and where it was last seen."""
    return return_types.cummax._of(_running_extreme("cummax", input, dim, largest=True), out)


def cummin(input: Tensor, dim: int, *, out: Sequence[Tensor] | None = None) -> return_types.cummin:
    """The smallest value so far along `dim`, and where it was last seen."""
    return return_types.cummin._of(_running_extreme("cummin", input, dim, largest=False), out)


def _running_extreme(name: str, input: Tensor, dim: int, largest: bool) -> tuple[Tensor, Tensor]:
    array, axis = comparable(name, input, dim)
    return take_along(f"{name.title()}Backward0", input, running_extremes(array, axis, largest), axis)


cumsum_ = in_place(cumsum, needs_input=False)
cumprod_ = in_place(cumprod)
