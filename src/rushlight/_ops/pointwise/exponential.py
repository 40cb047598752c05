"""Exponentials and logarithms."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from ..._core.grad_mode import mode
from ..._core.recording import record
from ..._core.writes import in_place, into_out
from ..._kernels import formulas
from ..._kernels.elementwise import Function
from ..checks import require_constant, require_floating, require_some_tensor, require_tensors
from ..promotion import COMMON, FLOATING, Operand, as_operand, compute
from .comparison import where

if TYPE_CHECKING:
    from ..._tensor import Tensor

__all__ = [
    "exp", "exp2", "exp2_", "exp_", "expm1", "expm1_", "log", "log1p", "log1p_", "log2", "log2_", "log10", "log10_",
    "log_", "logaddexp", "logaddexp2", "logit", "logit_", "xlogy", "xlogy_",
]  # fmt: skip

_LOG_2, _LOG_10 = math.log(2), math.log(10)


def exp(input: Tensor, *, out: Tensor | None = None) -> Tensor:
    """`e ** input`."""
    result = compute(np.exp, FLOATING, input)
    return into_out(record("ExpBackward0", result, (input, lambda grad, y: grad * y, result)), out)


def exp2(input: Tensor, *, out: Tensor | None = None) -> Tensor:
    """`2 ** input`."""
    result = compute(np.exp2, FLOATING, input)
    return into_out(record("Exp2Backward0", result, (input, lambda grad, y: grad * y * _LOG_2, result)), out)


def expm1(input: Tensor, *, out: Tensor | None = None) -> Tensor:
    """`exp(input) - 1`, accurate near zero."""
    result = compute(np.expm1, FLOATING, input)
    return into_out(record("Expm1Backward0", result, (input, lambda grad, y: grad * (y + 1), result)), out)


def log(input: Tensor, *, out: Tensor | None = None) -> Tensor:
    """The natural logarithm."""
    result = compute(np.log, FLOATING, input)
    return into_out(record("LogBackward0", result, (input, lambda grad, x: grad / x, input)), out)


def log2(input: Tensor, *, out: Tensor | None = None) -> Tensor:
    """The logarithm to base 2."""
    result = compute(np.log2, FLOATING, input)
    return into_out(record("Log2Backward0", result, (input, lambda grad, x: grad / (x * _LOG_2), input)), out)


def log10(input: Tensor, *, out: Tensor | None = None) -> Tensor:
    """The logarithm to base 10."""
    result = compute(np.log10, FLOATING, input)
    return into_out(record("Log10Backward0", result, (input, lambda grad, x: grad / (x * _LOG_10), input)), out)


def log1p(input: Tensor, *, out: Tensor | None = None) -> Tensor:
    """`log(1 + input)`, accurate near zero."""
    result = compute(np.log1p, FLOATING, input)
    return into_out(record("Log1PBackward0", result, (input, lambda grad, x: grad / (x + 1), input)), out)


def logaddexp(input: Tensor, other: Tensor, *, out: Tensor | None = None) -> Tensor:
    """`log(exp(input) + exp(other))`, without overflow."""
    return into_out(_log_of_sum("Logaddexp", np.logaddexp, 1.0, input, other), out)


def logaddexp2(input: Tensor, other: Tensor, *, out: Tensor | None = None) -> Tensor:
    """`log2(2**input + 2**other)`, without overflow."""
    return into_out(_log_of_sum("Logaddexp2", np.logaddexp2, _LOG_2, input, other), out)


def _log_of_sum(name: str, function: np.ufunc, log_of_base: float, input: Tensor, other: Tensor) -> Tensor:
    require_tensors(name.lower(), input=input, other=other)
    result = compute(function, COMMON, input, other)
    require_floating(name.lower(), result)

    def share(grad: Tensor, own: Tensor, rival: Tensor) -> Tensor:
        own, rival = as_operand(own, grad), as_operand(rival, grad)
        if mode.enabled:
            return grad / (1 + exp(log_of_base * (rival - own)))
        return compute(formulas.logaddexp_gradient, COMMON, grad, own, rival, parameters=(log_of_base,))

    return record(f"{name}Backward0", result, (input, share, input, other), (other, share, other, input))


def logit(input: Tensor, eps: float | None = None, *, out: Tensor | None = None) -> Tensor:
    """The inverse of `sigmoid`. With `eps`, the input is first limited to [eps, 1 - eps]."""
    require_constant("logit", "eps", eps)
    margin = -math.inf if eps is None or eps < 0 else float(eps)

    def derivative(grad: Tensor, p: Tensor) -> Tensor:
        low, outside = (0.0, math.nan) if margin < 0 else (margin, 0.0)
        if mode.enabled:
            return where((p < low) | (p > 1 - low), outside, grad / (p * (1 - p)))
        return compute(formulas.logit_gradient, COMMON, grad, p, parameters=(low, outside))

    result = compute(formulas.logit, FLOATING, input, parameters=(margin,))
    return into_out(record("LogitBackward0", result, (input, derivative, input)), out)


def xlogy(input: Operand, other: Operand, *, out: Tensor | None = None) -> Tensor:
    """`input * log(other)`, and zero where `input` is zero, unless `other` is NaN."""
    require_some_tensor("xlogy", input, other)
    return into_out(_weighted_log("XlogyBackward0", formulas.xlogy, 0, input, other), out)


def xlog1py(input: Operand, other: Operand, *, out: Tensor | None = None) -> Tensor:
    """`input * log1p(other)`, and zero where `input` is zero, unless `other` is NaN."""
    require_some_tensor("xlog1py", input, other)
    return into_out(_weighted_log("SpecialXlog1PyBackward0", formulas.xlog1py, 1, input, other), out)


def _weighted_log(name: str, product: Function, shift: int, input: Operand, other: Operand) -> Tensor:
    """`product(x, y)` is `x * log(y + shift)`."""

    def by_weight(grad: Tensor, x: Tensor, y: Operand) -> Tensor:
        return where((x == 0) & (y <= -shift), 0, _weighted_log(name, product, shift, grad, y))

    return record(
        name,
        compute(product, FLOATING, input, other),
        (input, by_weight, input, other),
        (other, lambda grad, x, y: grad * x / (y + shift if shift else y), input, other),
    )


exp_ = in_place(exp, reuse=True, needs_input=False)
exp2_ = in_place(exp2, reuse=True, needs_input=False)
expm1_ = in_place(expm1, reuse=True, needs_input=False)
log_ = in_place(log, reuse=True)
log2_ = in_place(log2, reuse=True)
log10_ = in_place(log10, reuse=True)
log1p_ = in_place(log1p, reuse=True)
logit_ = in_place(logit)
xlogy_ = in_place(xlogy)
