"""Resizing one axis of an array. Each output is a weighted sum of a few inputs: a sparse matrix."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .._base.cache import cached
from . import backend
from .along_axis import around
from .arrays import (
    Array,
    NumpyType,
    along,
    cast,
    empty,
    inverse_permutation,
    memory_order,
    zeros,
)
from .backend import quiet
from .primitives import primitive


class Resampling(NamedTuple):
    """Resizing an axis by "nearest", "nearest-exact", "linear", "cubic" or "lanczos" interpolation.

    The method "area" takes the means of adaptive pooling, and "box" the sums in a sliding `window`.

    Positions are computed in `dtype`, because its rounding decides which cell is the nearest.
    """

    method: str
    inputs: int
    outputs: int
    factor: float | None
    align_corners: bool
    antialias: bool
    dtype: NumpyType
    # Its taps, stride and padding.
    window: tuple[int, ...] = ()
    is_adjoint: bool = False

    @property
    def adjoint(self) -> Resampling:
        return Resampling(*self[:-1], not self.is_adjoint)


@primitive
def resample(array: Array, axis: int, resampling: Resampling) -> Array:
    """The resized array, with its axes in the same memory order."""
    order = memory_order(array)
    result = _typed_matrix(resampling, array.dtype).apply(array.transpose(order), order.index(axis))
    return result.transpose(inverse_permutation(order))


class _Matrix(NamedTuple):
    """In CSR form: `output[i]` sums `weights[k] * input[sources[k]]` for `k` from `starts[i]` up to `starts[i + 1]`."""

    starts: Array
    sources: Array
    weights: Array
    # Dividing each sum, and not its weights, keeps the mean of equal whole numbers exact.
    divisors: Array | None = None
    # Bytes are mixed in fixed point, by weights with so many bits after the point.
    bits: int = 0

    def apply(self, array: Array, axis: int) -> Array:
        if not (backend.enabled and array.size):
            return quiet().run(self._twin, array, axis)
        out = empty((*array.shape[:axis], len(self.starts) - 1, *array.shape[axis + 1 :]), array.dtype)
        if array.dtype == np.uint8:
            backend.native.resample_bytes(around(array, axis), *self[:3], self.bits, around(out, axis))
        else:
            backend.native.resample_floats(around(array, axis), *self[:4], around(out, axis))
        return out

    def _twin(self, array: Array, axis: int) -> Array:
        sums = self._combine(array.astype(self.weights.dtype, copy=False), axis)
        if array.dtype == np.uint8:
            sums = ((sums + (1 << self.bits >> 1)) >> self.bits).clip(0, 255).astype(np.uint8)
        if self.divisors is not None:
            sums /= self.divisors.reshape(-1, *[1] * (array.ndim - axis - 1))
        return sums

    def _combine(self, array: Array, axis: int) -> Array:
        total: Array | None = None
        counts = self.starts[1:] - self.starts[:-1]
        # A round takes one term of every output that has one left, so no output is in a round twice.
        for rank in range(counts.max()):
            (targets,) = (counts > rank).nonzero()
            terms = self.starts[targets] + rank
            part = array.take(self.sources[terms], axis)
            if ((factors := self.weights[terms]) != 1).any():
                part *= factors.reshape(-1, *[1] * (array.ndim - axis - 1))
            is_whole = len(terms) == len(counts)
            if total is None and is_whole:
                total = part
                continue
            if total is None:
                total = zeros((*array.shape[:axis], len(counts), *array.shape[axis + 1 :]), array.dtype)
            total[along(axis, slice(None) if is_whole else targets)] += part
        assert total is not None
        return total


def cubic_near(distance: Any, a: float = -0.75) -> Any:
    """Keys' cubic convolution kernel, for arrays or tensors of distances up to 1."""
    return ((a + 2) * distance - (a + 3)) * distance * distance + 1


def cubic_far(distance: Any, a: float = -0.75) -> Any:
    """The same kernel, for distances from 1 to 2."""
    return ((a * distance - 5 * a) * distance + 8 * a) * distance - 4 * a


class _Filter(NamedTuple):
    radius: int
    weight_at: Callable[[Array], Array]


_ANTIALIAS_FILTERS = {
    "linear": _Filter(1, lambda d: 1 - d),
    "cubic": _Filter(2, lambda d: np.where(d < 1, cubic_near(d, -0.5), cubic_far(d, -0.5))),
    "lanczos": _Filter(3, lambda d: np.sinc(d) * np.sinc(d / 3)),
}


@cached(megabytes=64)
def _typed_matrix(resampling: Resampling, dtype: NumpyType) -> _Matrix:
    starts, sources, weights, divisors, _ = _matrix(resampling)
    if dtype != np.uint8:
        return _Matrix(starts, sources, cast(weights, dtype), None if divisors is None else cast(divisors, dtype))
    # As many bits as let each weight fit an int16.
    largest = weights.max()
    bits = max(bits for bits in range(23) if largest * 2.0**bits + 0.5 < 2**15)
    return _Matrix(
        starts, sources, np.trunc(weights * 2.0**bits + np.copysign(0.5, weights)).astype(np.int32), None, bits
    )


def adaptive_spans(inputs: int, outputs: int) -> Array:
    """A row for each output of adaptive pooling: its first input, and the end."""
    edges = np.arange(outputs + 1) * inputs
    return np.stack([edges[:-1] // max(outputs, 1), -(-edges[1:] // max(outputs, 1))], 1)


def _matrix(resampling: Resampling) -> _Matrix:
    if resampling.is_adjoint:
        starts, sources, weights, divisors, _ = _matrix(resampling.adjoint)
        order = np.argsort(sources, stable=True)
        targets = np.repeat(np.arange(resampling.outputs), np.diff(starts))
        weights = weights if divisors is None else weights / divisors[targets]
        return _Matrix(_starts(sources, resampling.inputs), targets[order], weights[order])
    if resampling.method == "area":
        firsts, ends = adaptive_spans(resampling.inputs, resampling.outputs).T
        return _sums(firsts, ends)._replace(divisors=ends - firsts)
    if resampling.method == "box":
        taps, stride, padding = resampling.window
        firsts = np.arange(resampling.outputs) * stride - padding
        return _sums(np.maximum(firsts, 0), np.minimum(firsts + taps, resampling.inputs))
    targets, sources, weights = _terms(resampling)
    # Join the terms that meet at a border.
    is_first = np.append(True, (targets[1:] != targets[:-1]) | (sources[1:] != sources[:-1]))
    joined = np.bincount(np.cumsum(is_first) - 1, weights).astype(weights.dtype)
    return _Matrix(_starts(targets[is_first], resampling.outputs), sources[is_first], joined)


def _sums(firsts: Array, ends: Array) -> _Matrix:
    starts = np.append(0, np.cumsum(counts := ends - firsts))
    return _Matrix(starts, np.arange(starts[-1]) + np.repeat(firsts - starts[:-1], counts), np.ones(starts[-1]))


def _starts(rows: Array, count: int) -> Array:
    return np.append(0, np.bincount(rows, minlength=count).cumsum())


def _terms(resampling: Resampling) -> tuple[Array, Array, Array]:
    """The output, the input and the weight of each term, sorted by the first two."""
    method, inputs, outputs, factor, align_corners, antialias, dtype, *_ = resampling
    if align_corners:
        step = dtype.type((inputs - 1) / (outputs - 1) if outputs > 1 else 0)
    else:
        step = dtype.type(1 / factor if factor else inputs / outputs)
    places = np.arange(outputs, dtype=dtype)[:, None]
    centres = (places + 0.5) * step

    if antialias:
        sources, weights = _filtered(_ANTIALIAS_FILTERS[method], centres, max(float(step), 1), inputs)
        kept = weights != 0
    else:
        if method in ("nearest", "nearest-exact"):
            positions = places * step if method == "nearest" else centres
            sources, weights = np.floor(positions.astype(np.float32)), np.ones_like(places)
        else:
            sources, weights = _neighbours(method, places * step if align_corners else centres - 0.5)
        kept = np.ones(weights.shape, bool)
    return kept.nonzero()[0], sources.clip(0, inputs - 1).astype(np.int64)[kept], weights[kept]


def _neighbours(method: str, positions: Array) -> tuple[Array, Array]:
    """A row for each position: the two or four cells around it, and their weights."""
    first = np.floor(positions)
    t = positions - first
    if method == "linear":
        return first + np.arange(2), np.hstack([1 - t, t])
    return first + np.arange(-1, 3), np.hstack([cubic_far(t + 1), cubic_near(t), cubic_near(1 - t), cubic_far(2 - t)])


def _filtered(filter: _Filter, centres: Array, scale: float, inputs: int) -> tuple[Array, Array]:
    """Like `_neighbours`, with the filter stretched to cover every input, and cut off at the borders."""
    reach = filter.radius * scale
    sources = np.floor(centres - reach) + np.arange(2 * math.ceil(reach) + 2, dtype=centres.dtype)
    distances = np.abs(sources + 0.5 - centres) / scale
    weights = np.where(
        (distances < filter.radius) & (sources >= 0) & (sources < inputs), filter.weight_at(distances), 0
    )
    totals = weights.sum(1, keepdims=True)
    return sources, weights / np.where(totals == 0, 1, totals)
