"""The twins of the element-wise kernels in `csrc/kernels/pointwise/formulas.cpp`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from . import special
from .arrays import Array


def step(x: Array, at_zero: Array) -> Any:
    return np.where(x == 0, at_zero, x > 0)


def compare(x: Array, y: Array, below: float, equal: float, above: float) -> Any:
    """What is not ordered counts as both below and above."""
    return np.select([x < y, x == y, x > y], [below, equal, above], below * above).astype(np.result_type(x, y))


def nan_to_num(x: Array, nan: float, high: float, low: float) -> Any:
    return np.nan_to_num(x, nan=nan, posinf=high, neginf=low)


def logaddexp_gradient(grad: Array, x: Array, y: Array, log_of_base: float) -> Any:
    return grad / (1 + np.exp(log_of_base * (y - x)))


def logit(x: Array, margin: float) -> Any:
    x = np.where(x < margin, margin, np.minimum(x, 1 - margin))
    return np.log(x / (1 - x))


def logit_gradient(grad: Array, x: Array, margin: float, outside: float) -> Any:
    return np.where((x < margin) | (x > 1 - margin), outside, grad / (x * (1 - x)))


def xlogy(x: Any, y: Any) -> Any:
    return np.where((x == 0) & ~np.isnan(y), 0, x * np.log(y, dtype=np.result_type(x, y)))


def xlog1py(x: Any, y: Any) -> Any:
    return np.where((x == 0) & ~np.isnan(y), 0, x * np.log1p(y, dtype=np.result_type(x, y)))


def entropy(x: Array) -> Any:
    return np.where(x < 0, -np.inf, np.where(x == 0, 0, -x * np.log(x)))


def expectation(x: Array, mass: Array) -> Any:
    return np.where(mass == 0, 0, x * mass)


def threshold(x: Array, limit: float, value: float) -> Any:
    return np.where(x <= limit, value, x)


def prelu(x: Array, slope: Array) -> Any:
    return np.where(x > 0, x, slope * x)


def softshrink(x: Array, size: float) -> Any:
    return x - np.clip(x, -size, size)


def shrink_gradient(grad: Array, x: Array, size: float) -> Any:
    return np.where(np.abs(x) <= size, 0, grad)


def hardsigmoid(x: Array) -> Any:
    return np.clip(x + 3, 0, 6) / 6


def hardsigmoid_gradient(grad: Array, x: Array, slope: float) -> Any:
    return np.where(np.abs(x) < 3, grad * slope, 0)


def hardswish(x: Array) -> Any:
    return x * np.clip(x + 3, 0, 6) / 6


def hardswish_gradient(grad: Array, x: Array) -> Any:
    return np.where(x <= -3, 0, np.where(x >= 3, grad, grad * (x / 3 + 0.5)))


def lerp(start: Array, end: Array, weight: Any) -> Any:
    """It starts from the nearer end, so both ends are exact."""
    span = end - start
    if np.ndim(weight) == 0:
        return start + weight * span if abs(weight) < 0.5 else end - (1 - weight) * span
    return np.where(np.abs(weight) < 0.5, start + weight * span, end - (1 - weight) * span)


def addcmul(x: Array, y: Array, z: Array, scale: float) -> Any:
    return x + scale * y * z


def addcdiv(x: Array, y: Array, z: Array, scale: float) -> Any:
    return x + scale * y / z


def huber(x: Array, y: Array, delta: float, divisor: float) -> Any:
    slope = np.clip(x - y, -delta, delta)
    return slope * (x - y - slope / 2) / divisor


def huber_gradient(grad: Array, x: Array, y: Array, delta: float, divisor: float) -> Any:
    return grad * np.clip(x - y, -delta, delta) / divisor


TWINS: list[Callable[..., Any]] = [
    np.rint, np.floor, np.ceil, np.trunc, np.fmod, np.remainder, np.floor_divide,
    np.copysign, np.nextafter, step, compare, nan_to_num, np.hypot,
    np.exp2, np.expm1, np.log1p, np.log2, np.log10, np.logaddexp, np.logaddexp2, logaddexp_gradient,
    logit, logit_gradient, xlogy, xlog1py, entropy, expectation,
    np.tan, np.arcsin, np.arccos, np.arctan, np.arctan2, np.sinh, np.cosh, np.arcsinh, np.arccosh, np.arctanh,
    special.erfc, special.erfcx, special.erfinv, special.ndtri, special.log_ndtr,
    special.lgamma, special.digamma, special.trigamma, special.bessel_i,
    threshold, prelu, softshrink, shrink_gradient, hardsigmoid, hardsigmoid_gradient, hardswish, hardswish_gradient,
    lerp, addcmul, addcdiv, huber, huber_gradient,
]  # fmt: skip
