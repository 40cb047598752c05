"""Scaled dot-product attention."""

from __future__ import annotations

import math

import numpy as np

from ..._base.dtypes import bool as boolean
from ..._base.dtypes import dtype as DType
from ..._base.dtypes import float32
from ..._core.observers import Observer, notify, observers
from ..._core.recording import needs_grad, require_tensor
from ..._core.shapes import broadcast_shapes_of, check_broadcasts_to
from ..._core.tensor_base import wrap
from ..._kernels.arrays import LARGE, Shape, has_typed_kernels
from ..._ops.checks import as_constant, require_floating, require_same_type
from ..._ops.layout import strides_of
from ..._ops.nn.attention import attend, attention_weights
from ..._ops.promotion import widened
from ..._tensor import Tensor
from ._dropout import dropout

__all__ = ["scaled_dot_product_attention"]

_NAME = "scaled_dot_product_attention"
_OFFSETS = np.array([-np.inf, 0], np.float32)


def scaled_dot_product_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    *,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Tensor:
    """`softmax(query @ key.mT * scale + mask) @ value`, for query (..., L, E), key (..., S, E) and value (..., S, V).

    A boolean mask is True where a query may look. One that may look nowhere gives zeros.
    With `enable_gqa`, each head of `key` and `value` serves a group of query heads.
    """
    _check(query, key, value, attn_mask, dropout_p)
    dropout_p = as_constant(_NAME, "dropout_p", dropout_p)
    if observers and dropout_p:
        notify(Observer.on_dropout)
    may_fuse = query._array.ndim == 4 and strides_of(query)[-1] == 1 and not dropout_p and not needs_grad(attn_mask)
    if is_causal and attn_mask is not None and not may_fuse:
        raise RuntimeError(f"{_NAME}: attn_mask {list(attn_mask.shape)} should not be set when is_causal=True")
    scale = 1 / math.sqrt(query._array.shape[-1] or 1) if scale is None else as_constant(_NAME, "scale", scale)
    # The result of PyTorch's fused kernel lies like the query, any other is contiguous, and models `view` it as such.
    is_fused = may_fuse and _suits_fused_kernel(query, key, value, attn_mask, enable_gqa)
    if _suits_kernel(query, key, value, attn_mask, dropout_p, enable_gqa):
        if attn_mask is not None:
            wide = query.dtype if query._array.itemsize == 8 else float32
            attn_mask = _as_offsets(attn_mask, (*query._array.shape[:3], key._array.shape[2]), wide)
        result = attend(query, key, value, attn_mask, scale, bool(is_causal), dropout_p)
        return result if is_fused else result.contiguous()

    if enable_gqa:
        key, value = _share_heads(key, query), _share_heads(value, query)
    batch, dtype = query._array.shape[:-2], query.dtype
    if not batch == key._array.shape[:-2] == value._array.shape[:-2]:
        batch = broadcast_shapes_of(each._array.shape[:-2] for each in (query, key, value))
    query, key, value = widened(query), widened(key), widened(value)
    scores = (*batch, query.shape[-2], key.shape[-2])
    if attn_mask is not None:
        attn_mask = _as_offsets(attn_mask, scores, query.dtype)
    if dropout_p or needs_grad(attn_mask) or not (query._array.size and key._array.size and value._array.size):
        weights = attention_weights(query, key, attn_mask, scale, is_causal)
        return (dropout(weights, dropout_p) @ value).to(dtype)
    if attn_mask is not None and len(batch) > 2:
        attn_mask = _as_heads(attn_mask.expand(scores), batch)
    query, key, value = (_as_heads(each, batch) for each in (query, key, value))
    result = attend(query, key, value, attn_mask, scale, bool(is_causal))
    return (result if is_fused else result.contiguous().view(*batch, *result.shape[2:])).to(dtype)


def _suits_fused_kernel(query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, groups: bool) -> bool:
    """What PyTorch's kernel asks of the other operands, which is more than ours does."""
    q, k = query._array.shape, key._array.shape
    return (
        len(k) == 4
        and k == value._array.shape
        and q[0] == k[0]
        and (q[1] == k[1] or groups)
        and strides_of(key)[-1] == strides_of(value)[-1] == 1
        and (mask is None or (mask._array.ndim != 3 and not mask._requires_grad))
    )


def _suits_kernel(query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, dropout: float, groups: bool) -> bool:
    """Whether the tensors go to the kernel as they are, with nothing widened, repeated or broadcast first."""
    q, k, v = query._array, key._array, value._array
    return (
        q.ndim == k.ndim == v.ndim == 4
        and has_typed_kernels(q)
        and has_typed_kernels(k)
        and has_typed_kernels(v)
        and k.shape[:2] == v.shape[:2]
        and len(q) == len(k)
        and (q.shape[1] % k.shape[1] == 0 if groups else q.shape[1] == k.shape[1])
        and 0 <= dropout < 1
        and (mask is None or (type(mask._array) is type(q) and not needs_grad(mask)))
    )


def _as_heads(matrices: Tensor, batch: Shape) -> Tensor:
    """Broadcast to the batch, and with exactly two dimensions for it."""
    shape = matrices._array.shape
    matrices = matrices if shape[:-2] == batch else matrices.expand(*batch, *shape[-2:])
    return matrices if len(batch) == 2 else matrices.reshape(-1, batch[-1] if batch else 1, *shape[-2:])


def _as_offsets(mask: Tensor, scores: Shape, dtype: DType) -> Tensor:
    check_broadcasts_to(f"{_NAME}: attn_mask", mask._array.shape, scores)
    if mask.dtype is not boolean:
        return mask.to(dtype)
    if mask._array.size < LARGE and type(mask._array) is np.ndarray and dtype is float32 and not observers:
        # Every layer converts the same mask, and for a short sentence the op below costs as much as the attention.
        return wrap(_OFFSETS.take(mask._array))
    return mask.new_zeros((), dtype=dtype).where(mask, -math.inf)


def _share_heads(shared: Tensor, query: Tensor) -> Tensor:
    heads, wanted = shared.size(-3), query.size(-3)
    if heads in (1, wanted):
        return shared
    if not heads or wanted % heads:
        raise RuntimeError(f"{_NAME}: the {heads} heads of key and value must divide the {wanted} heads of query")
    return shared.repeat_interleave(wanted // heads, -3)


def _check(query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, dropout_p: float) -> None:
    require_same_type(_NAME, query=query, key=key, value=value)
    require_floating(_NAME, query)
    q, k, v = query._array.shape, key._array.shape, value._array.shape
    if min(len(q), len(k), len(v)) < 2 or q[-1] != k[-1] or k[-2] != v[-2]:
        raise RuntimeError(
            f"{_NAME}: Expected query (..., L, E), key (..., S, E) and value (..., S, V), but got "
            f"{list(query.shape)}, {list(key.shape)} and {list(value.shape)}"
        )
    if mask is not None:
        require_tensor(_NAME, mask, "attn_mask")
        if mask.dtype not in (boolean, float32, query.dtype):
            raise RuntimeError(f"{_NAME}: attn_mask must be bool, float32 or {query.dtype}, but is {mask.dtype}")
    if not 0 <= dropout_p <= 1:
        raise RuntimeError(f"{_NAME}: dropout_p has to be between 0 and 1, but got {dropout_p}")
