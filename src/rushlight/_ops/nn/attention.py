"""Attention, as ordinary ops and as one kernel. `mask` is added to the scores."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from ..._core.fusion import record_fused
from ..._core.generator import stream_of
from ..._core.tensor_base import is_strided, peek, wrap, wrap_shared
from ..._kernels import attention as kernel
from ..._kernels.arrays import Array, broadcast, cast
from ..._kernels.value_checks import extremes
from ..promotion import widened

if TYPE_CHECKING:
    from ..._tensor import Tensor


def attention_weights(query: Tensor, key: Tensor, mask: Tensor | None, scale: float, causal: bool) -> Tensor:
    """The whole matrix of weights. A query whose scores are all -inf has zeros."""
    scores = (query * scale) @ key.mT
    if causal:
        future = scores.new_zeros(scores.shape[-2:]).where(wrap(np.tri(*scores.shape[-2:], dtype=bool)), -math.inf)
        mask = future if mask is None else mask + future
    if mask is not None:
        scores = scores + mask
    # The first key alone mostly shows that each query sees something.
    if any(extremes((peek(scores)[..., :1] == -math.inf)._array)):
        blind = (scores == -math.inf).all(-1, keepdim=True)
        if any(extremes(blind._array)):
            return scores.masked_fill(blind, 0).softmax(-1).masked_fill(blind, 0)
    return scores.softmax(-1)


def attend(
    query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, scale: float, causal: bool, dropout: float = 0.0
) -> Tensor:
    """`dropout(attention_weights(...)) @ value`, for non-empty (batch, head, position, feature) and a constant mask.

    Each head of the key and the value serves a group of the query's. Without dropout, the result lies like the query.
    """
    scores = (*query._array.shape[:3], key._array.shape[2])
    kept = kernel.draw_kept(stream_of(None), scores, 1 - dropout) if dropout else None

    def arrays(query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None) -> kernel.Inputs:
        offsets = None if mask is None else broadcast(mask._array, scores)
        return kernel.Inputs(query._array, key._array, value._array, offsets, scale, causal, kept, 1 / (1 - dropout))

    def forward(query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None) -> tuple[Array, Array]:
        # The gradient subtracts a product with the result, which magnifies its rounding. With dropout, PyTorch keeps
        # the result in float32.
        inputs = arrays(query, key, value, mask)
        return kernel.attend(inputs.widened() if dropout else inputs)

    def composite(query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None) -> Tensor:
        each_key, each_value = (widened(each).repeat_interleave(scores[1] // each.shape[1], 1) for each in (key, value))
        weights = attention_weights(widened(query), each_key, mask, scale, causal)
        if dropout:
            weights = weights * wrap(kernel.kept_factors(arrays(query, key, value, mask)))
        return (weights @ each_value).to(query.dtype)

    def first_order(
        grad: Tensor, _needed: object, query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, *saved: Array
    ) -> Sequence[Tensor | None]:
        out, statistics = saved
        if storage.writes() != 0:
            # The result may have been overwritten, which the unfused op allows too.
            out, statistics = forward(query, key, value, mask)
        found = kernel.gradients(arrays(query, key, value, mask), out, statistics, grad._array)
        # Their layout is kept, so that undoing a transpose makes them contiguous.
        return [*map(wrap_shared, found), None]

    out, statistics = forward(query, key, value, mask)
    rounded = cast(out, query._array.dtype)
    result = wrap_shared(rounded) if is_strided(query) else wrap(rounded)
    storage = result._storage
    name = "ScaledDotProductFlashAttentionForCpuBackward0"
    record_fused(name, (result,), (query, key, value, mask), first_order, composite, out, statistics)
    return result
