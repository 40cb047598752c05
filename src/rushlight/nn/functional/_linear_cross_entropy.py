"""A linear layer and its cross entropy as one step, which need not hold the logits of a whole batch."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from ... import autograd
from ..._base.dtypes import dtype as DType
from ..._core.fusion import record_fused
from ..._core.grad_mode import enable_grad, no_grad
from ..._ops.checks import require_constant
from ..._ops.linalg.matmul import linear
from ..._ops.promotion import widened
from ..._ops.shape.cat_split import cat
from ..._tensor import Tensor
from ._classification import cross_entropy
from ._reduction import chosen_reduction, reduced

__all__ = ["linear_cross_entropy"]

_POLICIES = ("auto", "accurate", "balanced", "compact")


class LinearCrossEntropyOptions(NamedTuple):
    """Asks for the logits of `batch_chunk_size` samples at a time, which the backward pass computes again.

    Without that size, "aspect_ratio:k" makes a chunk's logits a k-th as large as the input, and None makes one chunk.
    The graph can always be retained, and under each `acc_policy` sums are in `acc_dtype` or at least in float32.
    """

    allow_retain_graph: bool = False
    batch_chunk_size: int | None = None
    chunking_method: str | None = "auto"
    acc_policy: str = "auto"
    acc_dtype: DType | None = None


def _chunk_size(options: LinearCrossEntropyOptions, inputs: int, samples: int, logits_each: int) -> int:
    size = options.batch_chunk_size
    method = re.fullmatch(r"auto|aspect_ratio(?::([1-9]\d*))?", options.chunking_method or "auto")
    if not method or (size is not None and size < 1) or options.acc_policy not in _POLICIES:
        raise ValueError(
            f"linear_cross_entropy: batch_chunk_size, chunking_method or acc_policy is invalid in {options}"
        )
    if size is None and options.chunking_method is not None:
        size = math.ceil(inputs / max(logits_each, 1) / int(method[1] or 1))
    return max(size or samples, 1)


def _recomputed(compute: Callable[..., Tensor], *inputs: Tensor | None) -> Tensor:
    """`compute(*inputs)`, of which the graph keeps only the inputs."""

    def derivative(grad: Tensor, needed: Sequence[object], *saved: Tensor | None) -> list[Tensor | None]:
        leaves = [
            t if t is None else t.detach().requires_grad_(bool(wanted)) for t, wanted in zip(saved, needed, strict=True)
        ]
        with enable_grad():
            found = iter(
                autograd.grad(compute(*leaves), [t for t in leaves if t is not None and t.requires_grad], grad)
            )
        return [next(found) if wanted else None for wanted in needed]

    with no_grad():
        result = compute(*inputs)
    record_fused("LinearCrossEntropyBackward0", [result], inputs, derivative, compute)
    return result


def linear_cross_entropy(
    input: Tensor,
    linear_weight: Tensor,
    target: Tensor,
    *,
    linear_bias: Tensor | None = None,
    weight: Tensor | None = None,
    reduction: str = "mean",
    ignore_index: int | None = None,
    label_smoothing: float = 0.0,
    options: LinearCrossEntropyOptions | None = None,
) -> Tensor:
    """`cross_entropy` of the logits that `linear_weight` (C, ..., features) makes of `input` ([N,] features)."""
    outputs = linear_weight.shape[:-1]
    if input.ndim not in (1, 2) or not outputs or (linear_bias is not None and linear_bias.shape != outputs):
        raise RuntimeError(
            "linear_cross_entropy: expected input ([N,] features), linear_weight (C, ..., features) and linear_bias "
            f"(C, ...), but got {[None if t is None else list(t.shape) for t in (input, linear_weight, linear_bias)]}"
        )
    if input.ndim == 1 and len(outputs) > 1:
        raise RuntimeError(f"linear_cross_entropy: logits of shape {list(outputs)} need a batch dimension")
    if ignore_index is not None and target.is_floating_point():
        raise RuntimeError(f"linear_cross_entropy: ignore_index={ignore_index} needs class indices as the target")
    reduction, ignored = chosen_reduction(None, None, reduction), -100 if ignore_index is None else ignore_index

    def loss(x: Tensor, w: Tensor, b: Tensor | None, y: Tensor, weight: Tensor | None, how: str = "none") -> Tensor:
        logits = linear(x, w.flatten(0, -2), None if b is None else b.flatten()).unflatten(-1, outputs)
        return cross_entropy(logits, y, weight, None, ignored, None, how, label_smoothing)

    if options is None or input.ndim == 1:
        return loss(input, linear_weight, linear_bias, target, weight, reduction)

    def wide(t: Tensor) -> Tensor:
        return t if not t.is_floating_point() else widened(t.to(options.acc_dtype or t.dtype))

    require_constant("linear_cross_entropy", "label_smoothing", label_smoothing)
    if target.shape[:1] != input.shape[:1]:
        raise ValueError(f"linear_cross_entropy: {len(input)} samples need as many targets, not {list(target.shape)}")
    rows = _chunk_size(options, input.numel(), len(input), math.prod(outputs))
    w, b, weight = (None if t is None else wide(t) for t in (linear_weight, linear_bias, weight))
    chunks = zip(wide(input).split(rows), wide(target).split(rows), strict=True)
    losses = cat([_recomputed(loss, x, w, b, y, weight) for x, y in chunks])
    if reduction == "mean" and not target.is_floating_point():
        counted = target != ignored
        return (losses.sum() / (counted if weight is None else weight[target * counted] * counted).sum()).to(
            input.dtype
        )
    return reduced(losses, reduction).to(input.dtype)
