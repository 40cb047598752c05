"""Losses that ask one score or distance to beat another by a margin."""

from __future__ import annotations

import functools
from collections.abc import Callable

import numpy as np

from ..._core.recording import needs_grad, require_tensor
from ..._core.shapes import check_broadcasts_to
from ..._core.tensor_base import wrap
from ..._kernels.scatter import add_back
from ..._kernels.value_checks import extremes, first_outside
from ..._ops.checks import as_constant, require_floating, require_tensors
from ..._ops.layout import like_operands
from ..._ops.nn.similarity import pairwise_distance
from ..._ops.pointwise.comparison import where
from ..._ops.pointwise.smooth_activations import logsigmoid
from ..._ops.promotion import widened
from ..._tensor import Tensor
from ._classification import check_label_weights
from ._reduction import chosen_reduction, reduced

__all__ = [
    "cosine_embedding_loss", "hinge_embedding_loss", "margin_ranking_loss", "multi_margin_loss",
    "multilabel_margin_loss", "multilabel_soft_margin_loss", "soft_margin_loss", "triplet_margin_loss",
    "triplet_margin_with_distance_loss",
]  # fmt: skip

# Added to each squared length, so that a zero vector has a cosine of zero.
_LEAST_SQUARED_LENGTH = 1e-12


def _require_same_ndim(name: str, **tensors: Tensor) -> None:
    require_tensors(name, **tensors)
    if len({tensor.ndim for tensor in tensors.values()}) > 1:
        shapes = ", ".join(f"{label} is {list(tensor.shape)}" for label, tensor in tensors.items())
        raise RuntimeError(f"{name}: expected the same number of dimensions throughout, but {shapes}")


def margin_ranking_loss(
    input1: Tensor,
    input2: Tensor,
    target: Tensor,
    margin: float = 0,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """`max(0, margin - target * (input1 - input2))`, where a target of 1 ranks `input1` higher, and -1 `input2`."""
    reduction = chosen_reduction(size_average, reduce, reduction)
    _require_same_ndim("margin_ranking_loss", input1=input1, input2=input2, target=target)
    margin = as_constant("margin_ranking_loss", "margin", margin)
    return reduced((margin - target * (input1 - input2)).clamp_min(0), reduction)


def hinge_embedding_loss(
    input: Tensor,
    target: Tensor,
    margin: float = 1.0,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """The distance `input` where the target is 1, and `max(0, margin - input)` where it is -1."""
    reduction = chosen_reduction(size_average, reduce, reduction)
    require_tensors("hinge_embedding_loss", input=input, target=target)
    shortfall = (as_constant("hinge_embedding_loss", "margin", margin) - input).clamp_min(0)
    return reduced(where(target != -1, input, 0) + where(target != 1, shortfall, 0), reduction)


def cosine_embedding_loss(
    input1: Tensor,
    input2: Tensor,
    target: Tensor,
    margin: float = 0,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """For vectors ([N,] D), `1 - cosine` where the target is 1, and `max(0, cosine - margin)` where it is -1."""
    reduction = chosen_reduction(size_average, reduce, reduction)
    _require_same_ndim("cosine_embedding_loss", input1=input1, input2=input2)
    require_tensor("cosine_embedding_loss", target, "target")
    if target.ndim > 1 or input1.ndim != target.ndim + 1:
        raise RuntimeError(
            "cosine_embedding_loss: expected inputs ([N,] D) and a target ([N]), but got "
            f"{list(input1.shape)}, {list(input2.shape)} and {list(target.shape)}"
        )
    first, second = ((x * x).sum(-1) + _LEAST_SQUARED_LENGTH for x in (input1, input2))
    cosine = (input1 * input2).sum(-1) / (first * second).sqrt()
    terms = where(target == 1, 1 - cosine, 0) + where(target == -1, (cosine - margin).clamp_min(0), 0)
    return reduced(terms, reduction)


def triplet_margin_loss(
    anchor: Tensor,
    positive: Tensor,
    negative: Tensor,
    margin: float = 1.0,
    p: float = 2,
    eps: float = 1e-6,
    swap: bool = False,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """`triplet_margin_with_distance_loss`, with distances measured by the `p`-norm."""
    reduction = chosen_reduction(size_average, reduce, reduction)
    distance = functools.partial(pairwise_distance, p=p, eps=eps)
    return triplet_margin_with_distance_loss(
        anchor, positive, negative, distance_function=distance, margin=margin, swap=swap, reduction=reduction
    )


def triplet_margin_with_distance_loss(
    anchor: Tensor,
    positive: Tensor,
    negative: Tensor,
    *,
    distance_function: Callable[[Tensor, Tensor], Tensor] | None = None,
    margin: float = 1.0,
    swap: bool = False,
    reduction: str = "mean",
) -> Tensor:
    """How far the negative is from being `margin` farther from the anchor than the positive is.

    With `swap`, the negative is measured from the positive if that is nearer to it.
    """
    reduction = chosen_reduction(None, None, reduction)
    if margin <= 0:
        raise ValueError(f"margin must be greater than 0, but got {margin}")
    _require_same_ndim("triplet_margin_loss", anchor=anchor, positive=positive, negative=negative)
    distance = pairwise_distance if distance_function is None else distance_function
    near, far = distance(anchor, positive), distance(anchor, negative)
    if swap:
        far = far.minimum(distance(positive, negative))
    return reduced((margin + near - far).clamp_min(0), reduction)


def soft_margin_loss(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """`log(1 + exp(-target * input))`, for targets of 1 and -1."""
    reduction = chosen_reduction(size_average, reduce, reduction)
    require_floating("soft_margin_loss", input)
    require_tensor("soft_margin_loss", target, "target")
    check_broadcasts_to("soft_margin_loss", target.shape, input.shape)
    if needs_grad(target):
        raise RuntimeError("soft_margin_loss is not differentiable with respect to target, which requires grad")
    terms = -logsigmoid(widened(input) * target)
    return (like_operands(terms, input) if reduction == "none" else reduced(terms, reduction)).to(input.dtype)


def multilabel_soft_margin_loss(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """The binary cross entropy of logits (..., C), averaged over each sample's classes."""
    reduction = chosen_reduction(size_average, reduce, reduction)
    require_tensor("multilabel_soft_margin_loss", target, "target")
    terms = -(target * logsigmoid(input) + (1 - target) * logsigmoid(-input))
    terms = terms if weight is None else terms * weight
    return reduced(terms.sum(input.ndim - 1) / input.size(-1), reduction)


def _score_rows(name: str, input: Tensor, target: Tensor) -> Tensor:
    """The checked scores, as a matrix (N, C)."""
    require_floating(name, input)
    require_tensor(name, target, "target")
    if input.ndim > 2 or input.shape[-1:] == (0,):
        raise RuntimeError(f"{name}: expected scores ([N,] C) with at least one class, but got {list(input.shape)}")
    if target._array.dtype != np.int64:
        raise RuntimeError(f"{name}: expected target dtype to be torch.int64, but got {target.dtype}")
    return widened(input if input.ndim == 2 else input.reshape(1, -1))


def _check_labels(name: str, target: Tensor, least: int, classes: int) -> None:
    if (wrong := first_outside(target._array, least, classes)) is not None:
        raise RuntimeError(f"{name}: target {wrong} is out of range for {classes} classes")


def multi_margin_loss(
    input: Tensor,
    target: Tensor,
    p: int = 1,
    margin: float = 1.0,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """For scores ([N,] C), `max(0, margin - target's score + score) ** p`, summed over the other classes, over C."""
    name, reduction = "multi_margin_loss", chosen_reduction(size_average, reduce, reduction)
    if p not in (1, 2):
        raise ValueError(f"{name}: p must be 1 or 2, but got {p}")
    if weight is not None and weight.ndim != 1:
        raise ValueError(f"{name}: weight must be one-dimensional, but has shape {list(weight.shape)}")
    scores = _score_rows(name, input, target)
    batch, classes = scores.shape
    if target.ndim > 1 or target.numel() != batch:
        raise RuntimeError(f"{name}: input {list(input.shape)} needs {batch} targets, but got {list(target.shape)}")
    _check_labels(name, target, 0, classes)
    if weight is not None:
        check_label_weights(name, input, weight, classes)

    labels = target.reshape(batch, 1)
    is_target = wrap(labels._array == np.arange(classes))
    hinges = where(is_target, 0, margin - scores.gather(1, labels) + scores).relu()
    terms = (hinges if p == 1 else hinges.square()).mean(1)
    if weight is not None:
        terms = terms * weight[labels[:, 0]]
    return reduced(terms.reshape(target.shape), reduction).to(input.dtype)


def multilabel_margin_loss(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """`multi_margin_loss` for several classes in a sample. Its row of `target` lists them, up to the first -1."""
    name, reduction = "multilabel_margin_loss", chosen_reduction(size_average, reduce, reduction)
    scores = _score_rows(name, input, target)
    batch, classes = scores.shape
    if (target.shape or (1,)) != (input.shape or (1,)):
        raise RuntimeError(f"{name}: target {list(target.shape)} must have the input's size {list(input.shape)}")
    _check_labels(name, target, -1, classes)

    labels = target._array.reshape(batch, classes)
    listed = np.logical_and.accumulate(labels >= 0, axis=1)
    labels = np.maximum(labels, 0)
    is_target = add_back(listed.astype(np.int64), labels, 1, labels.shape) > 0
    longest = max(extremes(listed.sum(1)), default=0)
    target_scores = scores.gather(1, wrap(labels[:, :longest]))
    is_pair = wrap(listed[:, :longest, None] & ~is_target[:, None])
    hinges = where(is_pair, 1 - target_scores[:, :, None] + scores[:, None], 0).relu()
    return reduced((hinges.sum((1, 2)) / classes).reshape(input.shape[:-1]), reduction).to(input.dtype)
