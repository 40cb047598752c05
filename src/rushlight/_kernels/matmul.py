"""Matrix products."""

from __future__ import annotations

import math

import numpy as np

from . import backend
from .arrays import Array, Shape, cast, contiguous, empty, is_half, runs_natively, widen
from .backend import quiet
from .elementwise import evaluate


def matmul(left: Array, right: Array, bias: Array | None = None) -> Array:
    """`left @ right + bias`, for matrices or broadcast stacks of them; `bias` has a value for each column."""
    if not (runs_natively(left) and right.size):
        if is_half(left.dtype):
            return cast(matmul(widen(left), widen(right), None if bias is None else widen(bias)), left.dtype)
        return quiet().run(_matmul_twin, left, right, bias)

    if left.ndim == 2 == right.ndim and (len(right) > 1 or bias is not None):
        out = empty((len(left), right.shape[1]))
        backend.native.matmul(left, right, bias if bias is None or bias.flags.c_contiguous else bias.copy(), out)
        return out
    if left.shape[-1] == 1 and bias is None:
        return contiguous(evaluate(np.multiply, (left, right)))
    if right.ndim == 2:
        # A stack times one matrix is a single tall product.
        out = empty((*left.shape[:-1], right.shape[1]))
        left, result = _as_rows(left), _as_rows(out)
    else:
        batch = left.shape[:-2]
        if batch != right.shape[:-2]:
            batch = np.broadcast_shapes(batch, right.shape[:-2])
        out = empty((*batch, left.shape[-2], right.shape[-1]))
        left, right, result = _as_stack(left, batch), _as_stack(right, batch), _as_stack(out, batch)
    backend.native.matmul(left, right, None if bias is None else contiguous(bias), result)
    return out


def _matmul_twin(left: Array, right: Array, bias: Array | None) -> Array:
    product: Array = np.matmul(left, right)
    return product if bias is None else product + bias


def _as_rows(array: Array) -> Array:
    return _reshaped(array, (-1, array.shape[-1]))


def _as_stack(array: Array, batch: Shape) -> Array:
    if array.ndim == 2:
        return array
    if array.shape[:-2] != batch:
        array = np.broadcast_to(array, batch + array.shape[-2:])
    return _reshaped(array, (math.prod(batch), *array.shape[-2:]))


def _reshaped(array: Array, shape: Shape) -> Array:
    try:
        return array.reshape(shape, copy=False)
    except ValueError:
        return contiguous(array).reshape(shape)
