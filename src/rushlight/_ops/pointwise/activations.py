"""The activations that have kernels. Each gradient is a one-pass op with derivatives of its own."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from ..._core.recording import reads_gradient_once, record, require_tensor
from ..._core.writes import in_place, into_out, zero_gradient
from ..._kernels import elementwise
from ..checks import as_constant, require_floating
from ..promotion import COMMON, FLOATING, compute, is_boolean

if TYPE_CHECKING:
    from ..._tensor import Tensor

__all__ = ["relu", "relu_", "sigmoid", "sigmoid_", "tanh", "tanh_"]


def relu(input: Tensor) -> Tensor:
    """`max(input, 0)`. Its derivative at zero is zero."""
    if is_boolean(input):
        raise RuntimeError("Boolean inputs not supported for relu")
    require_tensor("relu", input)
    if not input.is_floating_point():
        return input.clamp_min(0)
    result = compute(elementwise.clamp, COMMON, input, parameters=(0, math.inf))
    # Save the output, so that the input can be freed.
    return record("ReluBackward0", result, (input, _relu_gradient, result))


@reads_gradient_once
def _relu_gradient(grad: Tensor, y: Tensor) -> Tensor:
    return between(grad, y, 0, math.nan)  # no value is at least NaN, not even infinity


def hardtanh(input: Tensor, min_val: float = -1.0, max_val: float = 1.0) -> Tensor:
    """`clamp`, except that its derivative at the limits is zero."""
    if min_val > max_val:
        raise ValueError(f"min_val cannot be greater than max_val, but got {min_val} and {max_val}")
    require_tensor("hardtanh", input)
    if not input.is_floating_point():
        if is_boolean(input) or (min_val <= -1 and input._array.dtype.kind == "u"):
            raise RuntimeError(f"hardtanh cannot limit {input.dtype} values to [{min_val}, {max_val}]")
        return input.clamp(int(min_val), int(max_val))
    min_val, max_val = as_constant("hardtanh", "min_val", min_val), as_constant("hardtanh", "max_val", max_val)
    result = compute(elementwise.clamp, COMMON, input, parameters=(min_val, max_val))
    derivative = reads_gradient_once(lambda grad, x: between(grad, x, min_val, max_val))
    return record("HardtanhBackward0", result, (input, derivative, input))


def between(grad: Tensor, x: Tensor, low: float, high: float) -> Tensor:
    """`grad` where `x` is strictly between the limits, and zero elsewhere."""
    return record(
        "ThresholdBackwardBackward0",
        compute(elementwise.clamp_gradient, COMMON, grad, x, parameters=(low, high)),
        (grad, lambda second, x: between(second, x, low, high), x),
        (x, zero_gradient),
    )


def leaky_relu(input: Tensor, negative_slope: float = 0.01) -> Tensor:
    """`input` where it is positive, and `negative_slope * input` elsewhere."""
    return _leaky_relu(input, negative_slope, saves_output=False)


def _leaky_relu(input: Tensor, slope: float, saves_output: bool) -> Tensor:
    require_floating("leaky_relu", input)
    slope = as_constant("leaky_relu", "negative_slope", slope)
    result = compute(elementwise.leaky_relu, COMMON, input, parameters=(slope,))
    derivative = reads_gradient_once(lambda grad, x: _leak(grad, x, slope))
    return record("LeakyReluBackward0", result, (input, derivative, result if saves_output else input))


def _leak(grad: Tensor, x: Tensor, slope: float) -> Tensor:
    return record(
        "LeakyReluBackwardBackward0",
        compute(elementwise.leaky_relu_gradient, COMMON, grad, x, parameters=(slope,)),
        (grad, lambda second, x: _leak(second, x, slope), x),
        (x, zero_gradient),
    )


def leaky_relu_(input: Tensor, negative_slope: float = 0.01) -> Tensor:
    """`leaky_relu`, in place."""
    # The output has the input's sign, and can stand in for it, unless the slope is negative.
    keeps_sign = negative_slope >= 0
    return (_leaky_relu_on_output if keeps_sign else _leaky_relu_on_copy)(input, negative_slope, keeps_sign)


def sigmoid(input: Tensor, *, out: Tensor | None = None) -> Tensor:
    """`1 / (1 + exp(-input))`."""
    result = compute(elementwise.sigmoid, FLOATING, input)
    return into_out(record("SigmoidBackward0", result, (input, _sigmoid_gradient, result)), out)


def _sigmoid_gradient(grad: Tensor, y: Tensor) -> Tensor:
    """`grad * (1 - y) * y`."""
    return record(
        "SigmoidBackwardBackward0",
        compute(elementwise.sigmoid_gradient, COMMON, grad, y),
        (grad, _sigmoid_gradient, y),
        (y, lambda second, grad, y: second * grad * (1 - 2 * y), grad, y),
    )


def tanh(input: Tensor, *, out: Tensor | None = None) -> Tensor:
    """The hyperbolic tangent."""
    result = compute(np.tanh, FLOATING, input)
    return into_out(record("TanhBackward0", result, (input, _tanh_gradient, result)), out)


def _tanh_gradient(grad: Tensor, y: Tensor) -> Tensor:
    """`grad * (1 - y * y)`."""
    return record(
        "TanhBackwardBackward0",
        compute(elementwise.tanh_gradient, COMMON, grad, y),
        (grad, _tanh_gradient, y),
        (y, _tanh_bend, grad, y),
    )


def _tanh_bend(a: Tensor, b: Tensor, c: Tensor) -> Tensor:
    """`-2 * a * b * c`, as one op, since networks that solve differential equations spend their time here."""
    result = compute(elementwise.scaled_product, COMMON, a, b, c, parameters=(-2.0,))
    return record("MulBackward0", result, (a, _tanh_bend, b, c), (b, _tanh_bend, a, c), (c, _tanh_bend, a, b))


relu_ = in_place(relu, reuse=True, needs_input=False)
hardtanh_ = in_place(hardtanh, reuse=True)
sigmoid_ = in_place(sigmoid, reuse=True, needs_input=False)
tanh_ = in_place(tanh, reuse=True, needs_input=False)
_leaky_relu_on_output = in_place(_leaky_relu, reuse=True, needs_input=False)
_leaky_relu_on_copy = in_place(_leaky_relu, reuse=True)
