"""The curved activations. Each keeps only its input for the backward pass, and finds its slope from that."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeAlias

from ..._core.grad_mode import mode
from ..._core.recording import reads_gradient_once, record
from ..._core.tensor_base import peek
from ..._core.writes import in_place, into_out
from ..._kernels import elementwise
from ..._kernels.elementwise import Function
from ..checks import as_constant, require_floating
from ..layout import row_major
from ..promotion import COMMON, compute, widened
from .comparison import where

if TYPE_CHECKING:
    from ..._tensor import Tensor

__all__ = ["celu", "celu_", "selu", "selu_"]

# With these, `selu` maps a standard normal input to an output of mean 0 and variance 1.
SELU_ALPHA, SELU_SCALE = 1.6732632423543772, 1.0507009873554805
# The normal distribution function is close to `sigmoid(_LINEAR * x + _CUBIC * x ** 3)`.
_LINEAR = 2 * math.sqrt(2 / math.pi)
_CUBIC = 0.044715 * _LINEAR

_Slope: TypeAlias = "Callable[[Tensor], Tensor]"


def _activate(
    name: str, input: Tensor, curve: Function, gradient: Function, slope: _Slope, *parameters: float
) -> Tensor:
    """`curve(input)`. Its derivative is the one-pass `gradient`, or where that must be recorded, `slope` in ops."""
    require_floating(name, input)

    @reads_gradient_once
    def derivative(grad: Tensor, x: Tensor) -> Tensor:
        if mode.enabled:
            return grad * slope(widened(x))
        return compute(gradient, COMMON, grad, x, parameters=parameters)

    result = compute(curve, COMMON, input, parameters=parameters)
    return record(f"{name.title().replace('_', '')}Backward0", result, (input, derivative, input))


def _exponential_linear(name: str, input: Tensor, gain: float, depth: float, rate: float) -> Tensor:
    """`gain * input` where it is positive, and `depth * (exp(rate * input) - 1)` elsewhere."""

    def slope(x: Tensor) -> Tensor:
        return where(x > 0, gain, depth * rate * (rate * x.clamp_max(0)).exp())

    return _activate(name, input, elementwise.elu, elementwise.elu_gradient, slope, gain, depth, rate)


def elu(input: Tensor, alpha: float = 1.0) -> Tensor:
    """`input` where it is positive, and `alpha * (exp(input) - 1)` elsewhere."""
    return _exponential_linear("elu", input, 1.0, as_constant("elu", "alpha", alpha), 1.0)


def celu(input: Tensor, alpha: float = 1.0) -> Tensor:
    """`input` where it is positive, and `alpha * (exp(input / alpha) - 1)` elsewhere."""
    alpha = as_constant("celu", "alpha", alpha)
    if alpha == 0:
        raise RuntimeError("ZeroDivisionError: celu divides by alpha, which is 0")
    return _exponential_linear("celu", input, 1.0, alpha, 1 / alpha)


def selu(input: Tensor) -> Tensor:
    """`elu`, scaled to keep a mean of 0 and a variance of 1 from layer to layer."""
    return _exponential_linear("selu", input, SELU_SCALE, SELU_SCALE * SELU_ALPHA, 1.0)


def gelu(input: Tensor, *, approximate: str = "none", out: Tensor | None = None) -> Tensor:
    """`input` times the normal distribution function of it, which `approximate="tanh"` estimates."""
    if approximate == "none":
        result = _activate("gelu", input, elementwise.gelu, elementwise.gelu_gradient, _gelu_slope)
    elif approximate == "tanh":
        kernels = elementwise.estimated_gelu, elementwise.estimated_gelu_gradient
        result = _activate("gelu", input, *kernels, _estimated_gelu_slope, _LINEAR, _CUBIC)
    else:
        raise RuntimeError(f"gelu: approximate argument must be either 'none' or 'tanh', but got {approximate!r}")
    return into_out(result, out)


def _gelu_slope(x: Tensor) -> Tensor:
    return 0.5 + 0.5 * (x * math.sqrt(0.5)).erf() + x * (-0.5 * x * x).exp() / math.sqrt(2 * math.pi)


def _estimated_gelu_slope(x: Tensor) -> Tensor:
    cdf = (x * (_LINEAR + _CUBIC * x * x)).sigmoid()
    return cdf + cdf * (1 - cdf) * x * (_LINEAR + 3 * _CUBIC * x * x)


def silu(input: Tensor) -> Tensor:
    """`input * sigmoid(input)`."""

    def slope(x: Tensor) -> Tensor:
        gate = x.sigmoid()
        return gate * (1 + x * (1 - gate))

    return _activate("silu", input, elementwise.silu, elementwise.silu_gradient, slope)


def softplus(input: Tensor, beta: float = 1.0, threshold: float = 20.0, *, out: Tensor | None = None) -> Tensor:
    """`log(1 + exp(beta * input)) / beta`, or just `input` where `beta * input` is above the threshold."""
    beta, threshold = as_constant("softplus", "beta", beta), as_constant("softplus", "threshold", threshold)

    def slope(x: Tensor) -> Tensor:
        scaled = beta * x
        return where(scaled > threshold, 1, scaled.sigmoid())

    kernels = elementwise.softplus, elementwise.softplus_gradient
    return into_out(_activate("softplus", input, *kernels, slope, beta, threshold), out)


def logsigmoid(input: Tensor, *, out: Tensor | None = None) -> Tensor:
    """`log(sigmoid(input))`, accurate for any input."""
    kernels = elementwise.softplus, elementwise.softplus_gradient
    result = _activate("log_sigmoid", input, *kernels, lambda x: (-x).sigmoid(), -1.0, math.inf)
    return into_out(row_major(result), out)


def mish(input: Tensor) -> Tensor:
    """`input * tanh(softplus(input))`."""

    def slope(x: Tensor) -> Tensor:
        gate = softplus(x).tanh()
        return gate + x * x.sigmoid() * (1 - gate * gate)

    require_floating("mish", input)
    x = widened(peek(input))
    result = (x * softplus(x).tanh()).to(input.dtype)
    return record("MishBackward0", result, (input, lambda grad, x: grad * slope(widened(x)), input))


elu_ = in_place(elu)
celu_ = in_place(celu)
selu_ = in_place(selu)
silu_ = in_place(silu)
mish_ = in_place(mish)
