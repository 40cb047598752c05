"""Element-wise functions. Any function of arrays will do; those in `KERNELS` also have a kernel."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from . import backend, formulas, ufuncs
from .arrays import (
    FLOAT_CODES,
    LARGE,
    Array,
    NumpyType,
    as_array,
    as_pairs,
    cast,
    empty_in_order,
    from_pairs,
    is_half,
    memory_order,
    widen,
)
from .backend import quiet
from .chunks import PIECE, read_span, spans, write_span
from .primitives import primitive
from .special import erf, erfc

Function: TypeAlias = Callable[..., Any]


def inverse_sqrt(x: Array) -> Any:
    return 1 / np.sqrt(x)


def sign(x: Array) -> Any:
    if x.dtype.kind in "iu":
        return ufuncs.call(np.sign, x)
    return x.copy("K") if x.dtype.kind == "b" else (x > 0).astype(x.dtype) - (x < 0)


def add_scaled(x: Array, y: Array, scale: float) -> Any:
    return x + scale * y


def scaled_product(x: Array, y: Array, z: Array, scale: float) -> Any:
    return x * y * (scale * z)


def select(mask: Array, x: Array, y: Array) -> Any:
    return np.where(mask, x, y)


def power(x: Array, exponent: float) -> Any:
    if exponent in (2, 3):
        return x * x if exponent == 2 else x * x * x
    if exponent in (-1, -2):
        return 1 / (x if exponent == -1 else x * x)
    if exponent in (0.5, -0.5):
        return np.sqrt(x) if exponent > 0 else 1 / np.sqrt(x)
    return np.power(x, exponent if x.dtype.kind in "fc" else np.array(exponent).astype(x.dtype))


def clamp(x: Array, low: float, high: float) -> Any:
    return np.minimum(np.maximum(x, low), high)


def clamp_gradient(grad: Array, x: Array, low: float, high: float) -> Any:
    return np.where((x <= low) | (x >= high), 0, grad)


def leaky_relu(x: Array, slope: float) -> Any:
    return np.where(x > 0, x, x * slope)


def leaky_relu_gradient(grad: Array, x: Array, slope: float) -> Any:
    return np.where(x > 0, grad, grad * slope)


def sigmoid(x: Array) -> Any:
    return 1 / (1 + np.exp(-x))


def sigmoid_gradient(grad: Array, y: Array) -> Any:
    return grad * (1 - y) * y


def tanh_gradient(grad: Array, y: Array) -> Any:
    return grad * (1 - y * y)


def elu(x: Array, gain: float, depth: float, rate: float) -> Any:
    return np.where(x > 0, gain * x, depth * np.expm1(rate * x))


def elu_gradient(grad: Array, x: Array, gain: float, depth: float, rate: float) -> Any:
    return grad * np.where(x > 0, gain, depth * rate * np.exp(rate * x))


def gelu(x: Array) -> Any:
    return x * (erfc(x * -math.sqrt(0.5)) / 2)


def gelu_gradient(grad: Array, x: Array) -> Any:
    return grad * (erfc(x * -math.sqrt(0.5)) / 2 + x * np.exp(-0.5 * x * x) / math.sqrt(2 * math.pi))


def estimated_gelu(x: Array, linear: float, cubic: float) -> Any:
    return x * sigmoid(x * (linear + cubic * x * x))


def estimated_gelu_gradient(grad: Array, x: Array, linear: float, cubic: float) -> Any:
    gate = sigmoid(x * (linear + cubic * x * x))
    return grad * (gate + gate * (1 - gate) * x * (linear + 3 * cubic * x * x))


def silu(x: Array) -> Any:
    return x * sigmoid(x)


def silu_gradient(grad: Array, x: Array) -> Any:
    gate = sigmoid(x)
    return grad * gate * (1 + x * (1 - gate))


def softplus(x: Array, beta: float, threshold: float) -> Any:
    """`log(1 + exp(beta * x)) / beta`, in a form that cannot overflow."""
    scaled = beta * x
    return np.where(scaled > threshold, x, (np.maximum(scaled, 0) + np.log1p(np.exp(-np.abs(scaled)))) / beta)


def softplus_gradient(grad: Array, x: Array, beta: float, threshold: float) -> Any:
    return np.where(beta * x > threshold, grad, grad * sigmoid(beta * x))


def squared_error(x: Array, y: Array) -> Any:
    return np.square(x - y)


def squared_error_gradient(grad: Array, x: Array, y: Array) -> Any:
    return 2 * (x - y) * grad


def log_loss(x: Array, y: Array, lowest: float) -> Any:
    """The cross entropy of the probabilities x and y, with no logarithm below `lowest`."""
    return (y - 1) * np.maximum(np.log1p(-x), lowest) - y * np.maximum(np.log(x), lowest)


def logistic_loss(x: Array, y: Array) -> Any:
    """The cross entropy of sigmoid(x) and y, in a form that cannot overflow."""
    factor = np.where(x > 0, 1 - y, -y)
    return np.where(factor == 0, 0, factor * x) + np.log1p(np.exp(-np.abs(x)))


def logistic_loss_gradient(grad: Array, x: Array, y: Array) -> Any:
    return (sigmoid(x) - y) * grad


_TWINS: list[Function] = [
    np.add, np.subtract, np.multiply, np.divide, np.negative, np.absolute, np.sqrt, inverse_sqrt, sign,
    np.maximum, np.minimum, add_scaled, scaled_product, select, power,
    np.sin, np.cos, np.exp, np.log, erf,
    clamp, clamp_gradient, leaky_relu, leaky_relu_gradient, sigmoid, sigmoid_gradient, np.tanh, tanh_gradient,
    elu, elu_gradient, gelu, gelu_gradient, estimated_gelu, estimated_gelu_gradient, silu, silu_gradient,
    softplus, softplus_gradient, squared_error, squared_error_gradient,
    log_loss, logistic_loss, logistic_loss_gradient, *formulas.TWINS,
]  # fmt: skip
# The kernels in use. Each takes floating-point arrays and numbers, the parameters, and an array that it may overwrite.
# The arrays may mix float32 and the 16-bit types, which the kernel promotes as PyTorch does.
KERNELS: dict[Function, Callable[..., Array]] = {}
# What each comparison gives where its first operand is below, equal to, and above the second.
_OUTCOMES: dict[Function, tuple[int, int, int]] = {
    np.less: (1, 0, 0), np.less_equal: (1, 1, 0), np.equal: (0, 1, 0),
    np.not_equal: (1, 0, 1), np.greater_equal: (0, 1, 1), np.greater: (0, 0, 1),
}  # fmt: skip


def _list_kernels() -> None:
    KERNELS.clear()
    KERNELS.update({twin: backend.native.elementwise[twin.__name__] for twin in _TWINS if backend.enabled})


_list_kernels()
backend.after_select.append(_list_kernels)


@primitive
def evaluate(
    function: Function, operands: Sequence[Any], parameters: Sequence[float] = (), reusable: Array | None = None
) -> Any:
    """`function(*operands, *parameters)`, for arrays of one dtype and Python numbers.

    Arrays of a 16-bit type are computed in float32, and may come with float32 arrays of no dimensions.
    The result may be written over `reusable`, which is one of the operands.
    """
    arrays = [operand for operand in operands if type(operand) is np.ndarray]
    if function in KERNELS and arrays[0].dtype.char in FLOAT_CODES:
        return quiet().run(KERNELS[function], operands, parameters, reusable)
    for array in arrays:
        if is_half(array.dtype):
            if function in _OUTCOMES and array.size >= LARGE and backend.enabled:
                truths = quiet().run(KERNELS[formulas.compare], operands, _OUTCOMES[function], None)
                bits = truths.view(f"i{truths.itemsize}")
                return ufuncs.call(np.not_equal, bits, np.zeros((), bits.dtype))
            return _in_float32(function, operands, parameters, array.dtype)
    if function is np.negative and arrays[0].dtype.kind == "c" and arrays[0].size >= LARGE:
        return from_pairs(evaluate(function, [as_pairs(arrays[0])]))
    if (shared := ufuncs.apply(function, operands, reusable)) is not None:
        return shared
    if reusable is not None and isinstance(function, np.ufunc) and np.broadcast(*arrays).shape == reusable.shape:
        return quiet().run(function, *operands, out=reusable)
    return quiet().run(function, *operands, *parameters)


def _in_float32(function: Function, operands: Sequence[Any], parameters: Sequence[float], narrow: NumpyType) -> Array:
    """A function without a kernel, of arrays of the 16-bit type `narrow`. Big ones are widened a piece at a time."""

    def apply(values: Sequence[Any]) -> Array:
        wide = [widen(each) if type(each) is np.ndarray else each for each in values]
        result = ufuncs.apply(function, wide)
        result = as_array(quiet().run(function, *wide, *parameters)) if result is None else result
        return result if result.dtype.kind == "b" else cast(result, narrow)

    arrays = {place: each for place, each in enumerate(operands) if type(each) is np.ndarray and each.ndim}
    if all(array.size < 2 * PIECE for array in arrays.values()):
        return apply(operands)
    shape = np.broadcast_shapes(*(array.shape for array in arrays.values()))
    order = memory_order(np.broadcast_to(max(arrays.values(), key=np.size), shape))
    arrays = {place: np.broadcast_to(array, shape).transpose(order) for place, array in arrays.items()}
    out = None
    for start, stop in spans(math.prod(shape)):
        piece = apply([read_span(arrays[i], start, stop) if i in arrays else each for i, each in enumerate(operands)])
        out = empty_in_order(shape, piece.dtype, order) if out is None else out
        write_span(out.transpose(order), start, piece)
    assert out is not None
    return out


@primitive
def choose(mask: Array, x: Array, y: Array, reusable: Array | None = None) -> Array:
    """`np.where`, whose branches are slow on an irregular mask."""
    if x.dtype.char in FLOAT_CODES and backend.enabled:
        return quiet().run(KERNELS[select], (mask, x, y), (), reusable)
    chosen = ufuncs.select(mask, x, y, reusable)
    return quiet().run(np.where, mask, x, y) if chosen is None else chosen
