"""The product of float32 rows with int8 weights. On every instruction set it gives the very bits of its twin."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from . import backend, blas
from .arrays import FLOAT32, Array, as_array, contiguous, copy, copy_into, dense_or_none, empty, zeros
from .backend import quiet
from .elementwise import clamp, evaluate
from .formulas import nan_to_num
from .primitives import primitive

# The layout of `csrc/int8.h`.
_GROUP, _PANEL, _PADDING = 4, 16, 64
# Activations get seven bits; `csrc/kernels/int8/bytes.h` says why.
_HIGHEST_LEVEL = 127
# The most weights that the twin widens at once.
_TWIN_WEIGHTS = 2**20


class Packed(NamedTuple):
    """A weight of (columns, depth), as the kernels read it."""

    panels: Array
    # Each column's sum and scale.
    sums: Array
    scales: Array
    columns: int
    depth: int


def pack(weight: Array, scales: Array) -> Packed:
    """`scales` has one value, or one for each column."""
    columns, depth = weight.shape
    # Only a very deep weight can overflow, so only that pays for the test.
    if 128 * _HIGHEST_LEVEL * depth >= 2**31:
        largest = max((int(np.abs(row, dtype=np.int16).sum(dtype=np.int64)) for row in weight), default=0)
        if largest * _HIGHEST_LEVEL >= 2**31:
            raise RuntimeError(f"with {depth} input features, the sums of this int8 weight could overflow 32 bits")
    width, length = (-(-size // _PADDING) * _PADDING for size in weight.shape)
    padded, padded_scales = zeros((width, length), weight.dtype), zeros((width,))
    padded[:columns, :depth], padded_scales[:columns] = weight, scales
    # A group of four bytes moves as one word.
    words = padded.view(np.int32).reshape(width // _PANEL, _PANEL, length // _GROUP)
    panels = empty((width // _PANEL, length // _GROUP, _PANEL, _GROUP), weight.dtype)
    panels.view(np.int32)[..., 0] = words.transpose(0, 2, 1)
    return Packed(panels, padded.sum(1, np.int32), padded_scales, columns, depth)


def unpack(packed: Packed) -> Array:
    """A new copy of the weight."""
    count, groups = packed.panels.shape[:2]
    words = packed.panels.view(np.int32)[..., 0].transpose(0, 2, 1).copy()
    return contiguous(words.view(np.int8).reshape(count * _PANEL, groups * _GROUP)[: packed.columns, : packed.depth])


@primitive
def linear(input: Array, weight: Packed, bias: Array | None) -> Array:
    """`input @ weight.T + bias`, with each row of `input` first rounded to 128 levels of its own range."""
    out = empty((*input.shape[:-1], weight.columns))
    if out.size == 0 or weight.depth == 0:
        out[...] = 0 if bias is None else bias
        return out
    rows, results = contiguous(input).reshape(-1, weight.depth), out.reshape(-1, weight.columns)
    if backend.enabled:
        backend.native.int8_linear(rows, *weight[:3], dense_or_none(bias), results)
    else:
        quiet().run(_linear_twin, rows, weight, bias, results)
    return out


@primitive
def recurrence(
    projections: Array, hidden: Array, cell: Array | None, weight: Packed, bias: Array | None, reverse: bool
) -> list[Array]:
    """The outputs and last state of an LSTM, or without `cell` a GRU. The twin is the loop of `_QuantizedSweep`."""
    outputs, cell = empty((len(projections), *hidden.shape)), None if cell is None else contiguous(copy(cell))
    backend.native.int8_recurrence(
        contiguous(hidden), *weight[:3], dense_or_none(bias), contiguous(projections), cell, reverse, outputs
    )
    return [outputs, copy(outputs[0 if reverse else -1]), *(() if cell is None else (cell,))]


def quantize(values: Array, scales: Array, zero_points: Array, dtype: np.dtype[np.integer]) -> Array:
    """The nearest integers to `values / scales + zero_points`, within the type's range. NaN becomes its highest."""
    factors, limits = quiet().run(np.reciprocal, scales.astype(FLOAT32)), np.iinfo(dtype)
    levels = as_array(evaluate(np.multiply, (values, as_array(factors))))
    levels = as_array(evaluate(np.add, (levels, zero_points.astype(FLOAT32)), (), levels))
    for function, parameters in (
        (nan_to_num, (limits.max,) * 2 + (limits.min,)),
        (clamp, (limits.min, limits.max)),
        (np.rint, ()),
    ):
        levels = as_array(evaluate(function, (levels,), parameters, levels))
    return copy_into(empty(values.shape, dtype), levels)


def dequantize(integers: Array, scales: Array, zero_points: Array) -> Array:
    """`(integers - zero_points) * scales`, in float32."""
    values = copy(integers, FLOAT32)
    for function, operand in (np.subtract, zero_points), (np.multiply, scales):
        values = as_array(evaluate(function, (values, operand.astype(FLOAT32)), (), values))
    return values


def _quantize_rows(rows: Array) -> tuple[Array, Array]:
    """Each row as whole numbers and a scale. A row that is not finite gets NaN for its scale."""
    is_finite = np.isfinite(rows).all(1, keepdims=True)
    rows = np.where(is_finite, rows, 0)
    low, high = rows.min(1, keepdims=True, initial=0), rows.max(1, keepdims=True, initial=0)
    step = ((high.astype(np.float64) - low) / _HIGHEST_LEVEL).astype(np.float32)
    scale = np.where(high == low, 1, np.maximum(step, np.finfo(np.float32).tiny))
    zero = np.rint(-low * (1 / scale))
    levels = np.minimum(np.rint(rows * (1 / scale)) + zero, _HIGHEST_LEVEL)
    return levels - zero, np.where(is_finite, scale, np.nan)


def _linear_twin(rows: Array, weight: Packed, bias: Array | None, out: Array) -> None:
    levels, scale = _quantize_rows(rows)
    integers, step = unpack(weight), max(1, _TWIN_WEIGHTS // weight.depth)
    for first in range(0, weight.columns, step):
        # In float64 these sums of integers are exact.
        out[:, first : first + step] = blas.call(np.matmul, levels, integers[first : first + step].T.astype(np.float64))
    out *= scale * weight.scales[: weight.columns]
    out += 0 if bias is None else bias
