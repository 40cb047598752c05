"""Attention over non-empty (batch, head, position, feature) arrays, in memory linear in the positions.

`mask` is added to the scores, and has their shape. Each head of the key and the value serves a group of the query's.
The twins take a block of queries at a time.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from . import backend
from .arrays import Array, Shape, cast, empty, empty_like, has_typed_kernels, wide_type, widen
from .backend import quiet
from .matmul import matmul
from .primitives import primitive
from .random_stream import Stream

_TWIN_QUERIES = 256
_DRAWS_AT_ONCE = 2**16


class Inputs(NamedTuple):
    query: Array
    key: Array
    value: Array
    mask: Array | None
    scale: float
    causal: bool
    # Which weights survive dropout, from `draw_kept`, and what those are multiplied by.
    kept: Array | None = None
    kept_scale: float = 1.0

    def widened(self) -> Inputs:
        return self._replace(query=widen(self.query), key=widen(self.key), value=widen(self.value))


def draw_kept(stream: Stream, shape: Shape, probability: float) -> Array:
    """Dropout's draws for scores of this shape, as a bit each. The kernel reads up to three bytes past a row's last."""
    rows, keys = math.prod(shape[:3]), shape[3]
    kept, step = np.zeros((rows, (keys + 7) // 8 + 3), np.uint8), max(1, _DRAWS_AT_ONCE // keys)
    with stream.lock:
        for part in np.split(kept, range(step, rows, step)):
            draws = stream.bernoulli(len(part) * keys, probability).reshape(-1, keys)
            part[:, :-3] = np.packbits(draws != 0, 1, "little")
    return kept.reshape(*shape[:3], -1)


def kept_factors(inputs: Inputs, rows: tuple[slice, ...] = ()) -> Array:
    """What dropout multiplies these rows of the weights by."""
    assert inputs.kept is not None
    bits = np.unpackbits(inputs.kept[rows], 3, inputs.key.shape[2], "little")
    factors: Array = bits * np.array(inputs.kept_scale, wide_type(inputs.query.dtype))
    return factors


@primitive
def attend(inputs: Inputs) -> tuple[Array, Array]:
    """The result, and for each query the highest score and one over the sum of the weights."""
    query, width = inputs.query, inputs.value.shape[3]
    # With dropout, PyTorch's result is contiguous.
    out = rows_like(query, width) if inputs.kept is None else empty((*query.shape[:3], width), query.dtype)
    statistics = empty((2, *query.shape[:3]), wide_type(query.dtype))
    if has_typed_kernels(query):
        backend.native.attention(*inputs, out, statistics)
    else:
        quiet().run(_attend_twin, _for_twin(inputs), out, statistics)
    return out, statistics


@primitive
def gradients(inputs: Inputs, out: Array, statistics: Array, grad: Array) -> list[Array]:
    """With respect to the query, the key and the value."""
    wide = inputs.widened()
    if has_typed_kernels(wide.query):
        results = [rows_like(each, each.shape[3]) for each in wide[:3]]
        backend.native.attention_gradients(*wide, widen(out), statistics, widen(grad), *results)
    else:
        wide = _for_twin(wide)
        results = [rows_like(each, each.shape[3]) for each in wide[:3]]
        quiet().run(_gradients_twin, wide, statistics, widen(grad), *results)
        if (heads := inputs.key.shape[1]) != wide.key.shape[1]:
            results[1:] = [each.reshape(len(each), heads, -1, *each.shape[2:]).sum(2) for each in results[1:]]
    return [cast(each, inputs.query.dtype) for each in results]


def _for_twin(inputs: Inputs) -> Inputs:
    """Widened, and with a key and a value for each head."""
    query, key, value = map(widen, inputs[:3])
    if (group := query.shape[1] // key.shape[1]) > 1:
        key, value = key.repeat(group, 1), value.repeat(group, 1)
    return inputs._replace(query=query, key=key, value=value)


def rows_like(model: Array, width: int) -> Array:
    """Laid out like `model`, which usually came from a transpose that will be undone, but with contiguous rows."""
    result = empty_like(model, shape=(*model.shape[:3], width))
    return result if result.strides[3] == result.itemsize else empty(result.shape, result.dtype, result)


def _score_blocks(inputs: Inputs) -> Iterator[tuple[tuple[slice, ...], Array]]:
    query, key, _, mask, scale, causal, *_ = inputs
    for first in range(0, query.shape[2], _TWIN_QUERIES):
        rows = np.s_[:, :, first : first + _TWIN_QUERIES]
        scores = matmul(query[rows], key.mT) * scale + (0 if mask is None else mask[rows])
        yield rows, np.where(np.tri(scores.shape[2], key.shape[2], first, bool), scores, -np.inf) if causal else scores


def _attend_twin(inputs: Inputs, out: Array, statistics: Array) -> None:
    peaks, inverses = statistics[..., None]
    for rows, scores in _score_blocks(inputs):
        # A query that may see nothing gets zeros.
        peak = scores.max(3, keepdims=True)
        peaks[rows] = np.where(peak == -np.inf, 0, peak)
        weights = np.exp(scores - peaks[rows])
        total = weights.sum(3, keepdims=True)
        inverses[rows] = np.where(total == 0, 0, 1 / total)
        if inputs.kept is not None:
            weights *= kept_factors(inputs, rows)
        out[rows] = matmul(weights, inputs.value) * inverses[rows]


def _gradients_twin(
    inputs: Inputs, statistics: Array, grad: Array, by_query: Array, by_key: Array, by_value: Array
) -> None:
    peaks, inverses = statistics[..., None]
    by_key[...] = by_value[...] = 0
    for rows, scores in _score_blocks(inputs):
        weights = np.exp(scores - peaks[rows]) * inverses[rows]
        kept = 1 if inputs.kept is None else kept_factors(inputs, rows)
        by_weights = matmul(grad[rows], inputs.value.mT) * kept
        by_scores = weights * (by_weights - (weights * by_weights).sum(3, keepdims=True)) * inputs.scale
        by_query[rows] = matmul(by_scores, inputs.key)
        by_key += matmul(by_scores.mT, inputs.query[rows])
        by_value += matmul((weights * kept).mT, grad[rows])
