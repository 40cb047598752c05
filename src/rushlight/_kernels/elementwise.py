"""Element-wise functions. Any function of arrays will do; those in `_NATIVE` also have a kernel."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from . import backend
from .arrays import FLOAT32, Array, Shape, copy_into, empty, empty_like, is_expanded
from .backend import quiet

Function: TypeAlias = Callable[..., Any]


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


def squared_error(x: Array, y: Array) -> Any:
    return np.square(x - y)


def squared_error_gradient(grad: Array, x: Array, y: Array) -> Any:
    return 2 * (x - y) * grad


def logistic_loss(x: Array, y: Array) -> Any:
    """The cross entropy of sigmoid(x) and y, in a form that cannot overflow."""
    factor = np.where(x > 0, 1 - y, -y)
    return np.where(factor == 0, 0, factor * x) + np.log1p(np.exp(-np.abs(x)))


def logistic_loss_gradient(grad: Array, x: Array, y: Array) -> Any:
    return (sigmoid(x) - y) * grad


_NATIVE: set[Function] = {
    np.add, np.subtract, np.multiply, np.divide, np.exp, np.tanh, tanh_gradient,
    clamp, clamp_gradient, leaky_relu, leaky_relu_gradient, sigmoid, sigmoid_gradient,
    squared_error, squared_error_gradient, logistic_loss, logistic_loss_gradient,
}  # fmt: skip


def evaluate(
    function: Function, operands: Sequence[Any], parameters: Sequence[float] = (), reusable: Array | None = None
) -> Any:
    """`function(*operands, *parameters)`, for arrays of one dtype and Python numbers.

    The result may be written over `reusable`, which is one of the operands.
    """
    arrays = [operand for operand in operands if type(operand) is np.ndarray]
    first = arrays[0]
    shape, alike = first.shape, len(arrays) == len(operands)
    for array in arrays[1:]:
        if array.shape != shape or array.strides != first.strides:
            shape, alike = np.broadcast(*arrays).shape, False
            break
    if reusable is not None and len(arrays) > 1 and not _can_overwrite(reusable, arrays, shape):
        reusable = None

    if function in _NATIVE and backend.enabled and first.dtype == FLOAT32:
        out = reusable if reusable is not None else empty_like(first) if alike else _empty_result(arrays, shape)
        inputs = arrays if alike else [_readable(operand, out) for operand in operands]
        backend.native.elementwise[function.__name__](out, inputs, *(*parameters, 0.0, 0.0)[:2])
        return out
    if reusable is not None and isinstance(function, np.ufunc):
        return quiet().run(function, *operands, out=reusable)
    return quiet().run(function, *operands, *parameters)


def _can_overwrite(target: Array, arrays: list[Array], shape: Shape) -> bool:
    return target.shape == shape and not any(a is not target and np.may_share_memory(a, target) for a in arrays)


def _empty_result(arrays: list[Array], shape: Shape) -> Array:
    """Follow an operand that is not in the ordinary order, so that channels-last stays so."""
    for array in arrays:
        if not array.flags.c_contiguous and array.shape == shape and not is_expanded(array):
            return empty_like(array)
    return empty(shape)


def _readable(operand: Any, out: Array) -> Array:
    """The operand as an array that the kernel can read a vector at a time along with `out`."""
    if type(operand) is not np.ndarray:
        return quiet().run(np.array, operand, FLOAT32)
    if operand.strides != out.strides and operand.shape == out.shape:
        for size, step, out_step in zip(out.shape, operand.strides, out.strides, strict=True):
            if size > 1 and step == FLOAT32.itemsize != out_step and not is_expanded(operand):
                return copy_into(empty_like(out), operand)
    return operand
