"""The curved activations. Each keeps only its input for the backward pass, and finds its slope from that."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from .._core.recording import record
from .._core.tensor_base import peek
from .._core.writes import deliver, in_place
from .._kernels.arrays import Array
from .comparison import where
from .promotion import COMMON, compute, require_floating, widened

if TYPE_CHECKING:
    from .._tensor import Tensor

__all__ = ["celu", "celu_", "selu", "selu_"]

# With these, `selu` maps a standard normal input to an output of mean 0 and variance 1.
SELU_ALPHA, SELU_SCALE = 1.6732632423543772, 1.0507009873554805
# The normal distribution function is close to `sigmoid(_LINEAR * x + _CUBIC * x ** 3)`.
_LINEAR = 2 * math.sqrt(2 / math.pi)
_CUBIC = 0.044715 * _LINEAR


def _activate(name: str, input: Tensor, curve: Callable[[Tensor], Tensor], slope: Callable[[Tensor], Tensor]) -> Tensor:
    """`curve(input)`, recorded as one step whose derivative is `slope(input)`."""
    require_floating(name, input)
    result = curve(widened(peek(input))).to(input.dtype)
    node_name = f"{name.title().replace('_', '')}Backward0"
    return record(node_name, result, (input, lambda grad, x: grad * slope(widened(x)), input))


def _exponential_linear(name: str, input: Tensor, gain: float, depth: float, rate: float) -> Tensor:
    """`gain * input` where it is positive, and `depth * (exp(rate * input) - 1)` elsewhere."""

    def curve(x: Array) -> Any:
        return gain * np.maximum(x, 0) + depth * np.expm1(rate * np.minimum(x, 0))

    def slope(x: Tensor) -> Tensor:
        return where(x > 0, gain, depth * rate * (rate * x.clamp_max(0)).exp())

    return _activate(name, input, lambda x: compute(curve, COMMON, x), slope)


def elu(input: Tensor, alpha: float = 1.0) -> Tensor:
    """`input` where it is positive, and `alpha * (exp(input) - 1)` elsewhere."""
    return _exponential_linear("elu", input, 1.0, float(alpha), 1.0)


def celu(input: Tensor, alpha: float = 1.0) -> Tensor:
    """`input` where it is positive, and `alpha * (exp(input / alpha) - 1)` elsewhere."""
    if alpha == 0:
        raise RuntimeError("ZeroDivisionError: celu divides by alpha, which is 0")
    return _exponential_linear("celu", input, 1.0, float(alpha), 1 / float(alpha))


def selu(input: Tensor) -> Tensor:
    """`elu`, scaled to keep a mean of 0 and a variance of 1 from layer to layer."""
    return _exponential_linear("selu", input, SELU_SCALE, SELU_SCALE * SELU_ALPHA, 1.0)


def gelu(input: Tensor, *, approximate: str = "none", out: Tensor | None = None) -> Tensor:
    """`input` times the normal distribution function of it, which `approximate="tanh"` estimates."""
    if approximate == "none":
        result = _activate("gelu", input, lambda x: x * _normal_cdf(x), _gelu_slope)
    elif approximate == "tanh":
        result = _activate("gelu", input, lambda x: x * _estimated_cdf(x), _estimated_gelu_slope)
    else:
        raise RuntimeError(f"gelu: approximate argument must be either 'none' or 'tanh', but got {approximate!r}")
    return deliver(result, out)


def _normal_cdf(x: Tensor) -> Tensor:
    return 0.5 + 0.5 * (x * math.sqrt(0.5)).erf()


def _gelu_slope(x: Tensor) -> Tensor:
    return _normal_cdf(x) + x * (-0.5 * x * x).exp() / math.sqrt(2 * math.pi)


def _estimated_cdf(x: Tensor) -> Tensor:
    return (x * (_LINEAR + _CUBIC * x * x)).sigmoid()


def _estimated_gelu_slope(x: Tensor) -> Tensor:
    cdf = _estimated_cdf(x)
    return cdf + cdf * (1 - cdf) * x * (_LINEAR + 3 * _CUBIC * x * x)


def silu(input: Tensor) -> Tensor:
    """`input * sigmoid(input)`."""

    def slope(x: Tensor) -> Tensor:
        gate = x.sigmoid()
        return gate * (1 + x * (1 - gate))

    return _activate("silu", input, lambda x: x * x.sigmoid(), slope)


def _soft_ramp(x: Array) -> Any:
    """`log(1 + exp(x))`, in a form that cannot overflow."""
    return np.maximum(x, 0) + np.log1p(np.exp(-np.abs(x)))


def softplus(input: Tensor, beta: float = 1.0, threshold: float = 20.0, *, out: Tensor | None = None) -> Tensor:
    """`log(1 + exp(beta * input)) / beta`, or just `input` where `beta * input` is above the threshold."""
    beta = float(beta)

    def curve(x: Array) -> Any:
        scaled = beta * x
        return np.where(scaled > threshold, x, _soft_ramp(scaled) / beta)

    def slope(x: Tensor) -> Tensor:
        scaled = beta * x
        return where(scaled > threshold, 1, scaled.sigmoid())

    return deliver(_activate("softplus", input, lambda x: compute(curve, COMMON, x), slope), out)


def logsigmoid(input: Tensor, *, out: Tensor | None = None) -> Tensor:
    """`log(sigmoid(input))`, accurate for any input."""
    result = _activate("log_sigmoid", input, lambda x: -compute(_soft_ramp, COMMON, -x), lambda x: (-x).sigmoid())
    return deliver(result, out)


def mish(input: Tensor) -> Tensor:
    """`input * tanh(softplus(input))`."""

    def slope(x: Tensor) -> Tensor:
        gate = softplus(x).tanh()
        return gate + x * x.sigmoid() * (1 - gate * gate)

    return _activate("mish", input, lambda x: x * softplus(x).tanh(), slope)


elu_ = in_place(elu)
celu_ = in_place(celu)
selu_ = in_place(selu)
silu_ = in_place(silu)
mish_ = in_place(mish)
