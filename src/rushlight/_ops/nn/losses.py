"""The losses that have derivatives of their own. `nn.functional` checks arguments and reduces."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ..._core.grad_mode import mode
from ..._core.recording import record
from ..._core.tensor_base import wrap
from ..._kernels import elementwise, formulas, quiet, reduce
from ..._kernels.arrays import Array, Shape, as_array, cast, widen, zeros
from ..pointwise.activations import hardtanh
from ..promotion import COMMON, compute

if TYPE_CHECKING:
    from ..._tensor import Tensor

# Binary cross entropy takes no logarithm below this, and divides by no variance below that.
_LOWEST_LOG, _LEAST_VARIANCE = -100.0, 1e-12


def squared_error(input: Tensor, target: Tensor) -> Tensor:
    return record(
        "MseLossBackward0",
        compute(elementwise.squared_error, COMMON, input, target),
        (input, _squared_error_gradient, input, target),
        (target, _squared_error_gradient, target, input),
    )


def _squared_error_gradient(grad: Tensor, x: Tensor, y: Tensor) -> Tensor:
    """`2 * (x - y) * grad`."""
    return record(
        "MseLossBackwardBackward0",
        compute(elementwise.squared_error_gradient, COMMON, grad, x, y),
        (grad, _squared_error_gradient, x, y),
        (x, lambda second, grad: 2 * second * grad, grad),
        (y, lambda second, grad: -2 * second * grad, grad),
    )


def huber(input: Tensor, target: Tensor, delta: float, divisor: float = 1.0) -> Tensor:
    """Half the squared error within `delta` of zero, continued in straight lines beyond, over `divisor`."""

    def derivative(grad: Tensor, x: Tensor, y: Tensor) -> Tensor:
        if mode.enabled:
            return grad * hardtanh(x - y, -delta, delta) / divisor
        return compute(formulas.huber_gradient, COMMON, grad, x, y, parameters=(delta, divisor))

    result = compute(formulas.huber, COMMON, input, target, parameters=(delta, divisor))
    return record("HuberLossBackward0", result, (input, derivative, input, target), (target, derivative, target, input))


def logistic_loss(logits: Tensor, target: Tensor) -> Tensor:
    """The cross entropy of `sigmoid(logits)` and the target probabilities."""
    return record(
        "BinaryCrossEntropyWithLogitsBackward0",
        compute(elementwise.logistic_loss, COMMON, logits, target),
        (logits, _logistic_loss_gradient, logits, target),
        (target, lambda grad, x: -grad * x, logits),
    )


def _logistic_loss_gradient(grad: Tensor, x: Tensor, y: Tensor) -> Tensor:
    """`(sigmoid(x) - y) * grad`."""
    return record(
        "BinaryCrossEntropyWithLogitsBackwardBackward0",
        compute(elementwise.logistic_loss_gradient, COMMON, grad, x, y),
        (grad, _logistic_loss_gradient, x, y),
        (x, lambda second, grad, x: second * grad * x.sigmoid() * (-x).sigmoid(), grad, x),
        (y, lambda second, grad: -second * grad, grad),
    )


def binary_cross_entropy(input: Tensor, target: Tensor) -> Tensor:
    def by_target(grad: Tensor, p: Tensor) -> Tensor:
        return grad * ((-p).log1p().clamp_min(_LOWEST_LOG) - p.log().clamp_min(_LOWEST_LOG))

    return record(
        "BinaryCrossEntropyBackward0",
        compute(elementwise.log_loss, COMMON, input, target, parameters=(_LOWEST_LOG,)),
        (input, lambda grad, p, y: grad * (p - y) / ((1 - p) * p).clamp_min(_LEAST_VARIANCE), input, target),
        (target, by_target, input),
    )


def expectation(log_probabilities: Tensor, mass: Tensor) -> Tensor:
    """`log_probabilities * mass`, where no mass gives zero even at a log-probability of minus infinity."""
    return record(
        "MulBackward0",
        compute(formulas.expectation, COMMON, log_probabilities, mass),
        (log_probabilities, lambda grad, mass: grad * mass, mass),
        (mass, lambda grad, x: grad * x, log_probabilities),
    )


def weighted_picks(input: Tensor, key: tuple[Array, ...], weights: Array, summed: bool) -> Tensor:
    """`input[key] * weights`, or its sum, for a key that picks no element twice."""

    def pick() -> Array:
        terms = as_array(np.where(weights == 0, 0, widen(as_array(input._array[key])) * weights))
        return reduce.sum(terms, tuple(range(terms.ndim))).reshape(()) if summed else terms

    shape = input._array.shape
    result = wrap(cast(quiet().run(pick), input._array.dtype))
    return record(
        "NllLossBackward0", result, (input, lambda grad, w: place_picks(grad, key, w, shape, summed), weights)
    )


def place_picks(values: Tensor, key: tuple[Array, ...], weights: Array, shape: Shape, summed: bool) -> Tensor:
    """The adjoint of `weighted_picks`."""
    whole = zeros(shape, values._array.dtype, values._array)
    quiet().run(lambda: whole.__setitem__(key, np.where(weights == 0, 0, widen(values._array) * weights)))
    rule = values, lambda grad, w: weighted_picks(grad, key, w, summed), weights
    return record("NllLossBackwardBackward0", wrap(whole), rule)
