"""The activations made of a few simple pieces."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from ..._base.dtypes import float64
from ..._core.grad_mode import mode
from ..._core.recording import reads_gradient_once, record, require_tensor
from ..._core.writes import in_place, into_out, zero_gradient
from ..._kernels import formulas
from ..._kernels.primitives import has_values
from ..checks import as_constant, require_constant, require_floating, require_same_type
from ..layout import row_major
from ..promotion import COMMON, check_integers_fit, checked_number, compute, is_boolean, widened
from .activations import between, leaky_relu
from .comparison import where

if TYPE_CHECKING:
    from ..._core.generator import Generator
    from ..._tensor import Tensor

__all__ = ["hardshrink", "prelu", "rrelu", "rrelu_", "threshold", "threshold_"]

# PyTorch rounds the slope of `hardsigmoid` to float32, even for float64 tensors.
_SIXTH = float(np.float32(1 / 6))


def threshold(input: Tensor, threshold: float, value: float, *, out: Tensor | None = None) -> Tensor:
    """`input` where it is above the threshold, and `value` elsewhere."""
    require_tensor("threshold", input)
    if is_boolean(input):
        raise NotImplementedError("threshold is not implemented for torch.bool")
    if not input.is_floating_point():
        threshold, value = int(threshold), int(value)
        check_integers_fit(input, threshold)
        return into_out(where(input <= threshold, value, input), out)
    threshold, value = as_constant("threshold", "threshold", threshold), as_constant("threshold", "value", value)
    result = compute(formulas.threshold, COMMON, input, parameters=(threshold, value))
    rule = input, lambda grad, x: between(grad, x, threshold, math.nan), input
    return into_out(record("ThresholdBackward0", result, rule), out)


def hardsigmoid(input: Tensor) -> Tensor:
    """`input / 6 + 1 / 2`, limited to [0, 1]."""
    require_floating("hardsigmoid", input)

    @reads_gradient_once
    def derivative(grad: Tensor, x: Tensor) -> Tensor:
        if mode.enabled:
            return where(x.abs() < 3, grad * _SIXTH, 0)
        return compute(formulas.hardsigmoid_gradient, COMMON, grad, x, parameters=(_SIXTH,))

    return record("HardsigmoidBackward0", compute(formulas.hardsigmoid, COMMON, input), (input, derivative, input))


def hardswish(input: Tensor) -> Tensor:
    """`input * hardsigmoid(input)`."""
    require_floating("hardswish", input)

    @reads_gradient_once
    def derivative(grad: Tensor, x: Tensor) -> Tensor:
        if mode.enabled:
            return where(x <= -3, 0, where(x >= 3, grad, grad * (widened(x) / 3 + 0.5)))
        return compute(formulas.hardswish_gradient, COMMON, grad, x)

    return record("HardswishBackward0", compute(formulas.hardswish, COMMON, input), (input, derivative, input))


def hardshrink(input: Tensor, lambd: float = 0.5, *, out: Tensor | None = None) -> Tensor:
    """Zero where `input` is within `lambd` of zero, and `input` elsewhere."""
    require_floating("hardshrink", input)
    size = float(checked_number(as_constant("hardshrink", "lambd", lambd), input.dtype))
    result = compute(formulas.shrink_gradient, COMMON, input, input, parameters=(size,))
    return into_out(record("HardshrinkBackward0", result, (input, _beyond, input, size)), out)


def softshrink(input: Tensor, lambd: float = 0.5, *, out: Tensor | None = None) -> Tensor:
    """`input`, moved towards zero by `lambd` but not past it."""
    require_floating("softshrink", input)
    if not lambd >= 0:
        raise RuntimeError(f"softshrink: lambda must not be negative, but got {lambd}")
    lambd = as_constant("softshrink", "lambd", lambd)
    result = compute(formulas.softshrink, COMMON, input, parameters=(lambd,))
    return into_out(record("SoftshrinkBackward0", result, (input, _beyond, input, lambd)), out)


def _beyond(grad: Tensor, x: Tensor, size: float) -> Tensor:
    """Zero where `x` is within `size` of zero, and `grad` elsewhere."""
    result = compute(formulas.shrink_gradient, COMMON, grad, x, parameters=(size,))
    return record("HardshrinkBackwardBackward0", result, (grad, _beyond, x, size), (x, zero_gradient))


def prelu(input: Tensor, weight: Tensor) -> Tensor:
    """`leaky_relu` with a learned slope: one for all of (N, C, ...), or one for each channel."""
    require_same_type("prelu", input=input, weight=weight)
    require_floating("prelu", input)
    channels = input.shape[1] if input.ndim > 1 else 1
    if weight.ndim > 1 or weight.numel() not in (1, channels):
        raise RuntimeError(
            f"prelu: input {list(input.shape)} needs one weight or a vector of {channels}, "
            f"but got shape {list(weight.shape)}"
        )
    slopes = weight.reshape((weight.numel(),) + (1,) * (input.ndim - 2) if input.ndim else ())
    return record(
        "PreluKernelBackward0",
        compute(formulas.prelu, COMMON, input, slopes),
        (input, lambda grad, x, slopes: where(x > 0, grad, grad * slopes), input, slopes),
        (slopes, lambda grad, x: where(x > 0, 0, grad * x), input),
    )


def rrelu(
    input: Tensor,
    lower: float = 1 / 8,
    upper: float = 1 / 3,
    training: bool = False,
    generator: Generator | None = None,
) -> Tensor:
    """`leaky_relu` with slopes drawn from [lower, upper] in training, and with their mean otherwise."""
    require_constant("rrelu", "lower", lower)
    require_constant("rrelu", "upper", upper)
    require_floating("rrelu", input)
    if not lower <= upper:
        raise RuntimeError(f"rrelu: the lower bound {lower} must not be above the upper bound {upper}")
    if not (training and has_values(input._array)):
        return row_major(leaky_relu(input, (lower + upper) / 2))
    leaks = input <= 0
    draws = input.new_empty(int(leaks.sum()), dtype=float64).uniform_(lower, upper, generator=generator)
    slopes = input.new_ones(input.shape)
    slopes[leaks] = draws.to(input.dtype)
    return row_major(input * slopes)


threshold_ = in_place(threshold)
hardsigmoid_ = in_place(hardsigmoid, reuse=True)
hardswish_ = in_place(hardswish, reuse=True)
rrelu_ = in_place(rrelu)
