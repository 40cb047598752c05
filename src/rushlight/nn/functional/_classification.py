"""Losses on predicted probabilities."""

from __future__ import annotations

import math

import numpy as np

from ..._base.warning import warn
from ..._core.grad_mode import mode
from ..._core.observers import Observer, notify, observers
from ..._core.recording import needs_grad, record, require_tensor
from ..._core.shapes import check_broadcasts_to
from ..._core.tensor_base import array_of, wrap
from ..._kernels import class_loss, quiet
from ..._kernels.arrays import Array, as_array, cast, has_typed_kernels, widen
from ..._kernels.primitives import has_values, unbatched
from ..._kernels.value_checks import extremes, first_outside
from ..._ops.checks import as_integer, require_floating, require_same_type, require_tensors
from ..._ops.layout import like_operands
from ..._ops.nn import losses
from ..._tensor import Tensor
from ._reduction import chosen_reduction, reduced

__all__ = ["binary_cross_entropy", "binary_cross_entropy_with_logits", "cross_entropy", "kl_div", "nll_loss"]

_LABEL = np.dtype(np.int64)


def nll_loss(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    ignore_index: int = -100,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """Minus the target class's entry of log-probabilities (N, C, ...) or (C,).

    The mean divides by the summed class weights of the targets that are not `ignore_index`.
    """
    reduction = chosen_reduction(size_average, reduce, reduction)
    if observers:
        notify(Observer.on_loss, "nll_loss", input, target, reduction)
    ignore_index = as_integer("nll_loss", "ignore_index", ignore_index)
    if _suits_kernel(input, target, weight):
        return _kernel_loss(input, target, weight, ignore_index, reduction, from_logits=False)
    return _Labels("nll_loss", input, target, weight, ignore_index).loss(input, reduction)


def cross_entropy(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    ignore_index: int = -100,
    reduce: bool | None = None,
    reduction: str = "mean",
    label_smoothing: float = 0.0,
) -> Tensor:
    """The cross entropy of logits (N, C, ...) or (C,), against class indices or against probabilities."""
    reduction = chosen_reduction(size_average, reduce, reduction)
    if observers:
        notify(Observer.on_loss, "cross_entropy", input, target, reduction)
    ignore_index = as_integer("cross_entropy", "ignore_index", ignore_index)
    smooths = label_smoothing != 0 or needs_grad(label_smoothing)
    if not smooths and _suits_kernel(input, target, weight):
        return _kernel_loss(input, target, weight, ignore_index, reduction, from_logits=True)
    require_floating("cross_entropy", input)
    require_tensor("cross_entropy", target, "target")
    if not 0 <= label_smoothing <= 1:
        raise RuntimeError(f"label_smoothing must be between 0.0 and 1.0, but got {label_smoothing}")
    axis = int(input.ndim > 1)
    # What smoothing gives to each class.
    share = label_smoothing / input.shape[axis] if input.ndim and input.shape[axis] else math.nan
    if input.ndim and target._array.shape == input._array.shape and (target.is_floating_point() or input.ndim > 1):
        if not target.is_floating_point() or ignore_index >= 0:
            raise RuntimeError(
                f"a target of the input's shape {list(input.shape)} holds probabilities, so it must be floating-point "
                f"and takes no ignore_index, but got {target.dtype} and ignore_index={ignore_index}"
            )
        if weight is not None:
            _check_class_weights("cross_entropy", weight, input.shape[axis])
        mass = target * (1 - label_smoothing) + share if smooths else target
        terms = losses.expectation(input.log_softmax(axis), _by_class(mass, weight, input))
        loss = reduced(-terms.sum(axis), reduction)
        return loss + math.nan if reduction == "mean" and not input.shape[axis] else loss

    labels = _Labels("cross_entropy", input, target, weight, ignore_index)
    log_probabilities = input.log_softmax(axis)
    loss = labels.loss(log_probabilities, reduction)
    if not smooths:
        return loss
    everywhere = _by_class(log_probabilities, weight, input).sum(axis)
    uniform = -losses.expectation(everywhere, wrap(labels.kept).to(input.dtype).reshape(everywhere.shape))
    uniform = uniform.sum() / labels.total if reduction == "mean" else reduced(uniform, reduction)
    return (1 - label_smoothing) * loss + share * uniform


def _suits_kernel(input: Tensor, target: Tensor, weight: Tensor | None) -> bool:
    """Whether these are scores (N, C, ...), labels (N, ...), and perhaps a constant weight for each class."""
    if not (isinstance(input, Tensor) and isinstance(target, Tensor)):
        return False
    scores, labels = input._array, target._array
    if weight is not None and (
        getattr(weight, "dtype", None) is not input.dtype or weight.shape != scores.shape[1:2] or weight.requires_grad
    ):
        return False
    if scores.ndim < 2 or labels.shape != scores.shape[:1] + scores.shape[2:] or labels.dtype != _LABEL:
        return False
    if scores.ndim > 2:  # `vmap` has a rule for matrices alone
        return has_typed_kernels(scores) and type(labels) is np.ndarray
    return has_typed_kernels(scores) or has_typed_kernels(unbatched(scores))


def _kernel_loss(
    input: Tensor, target: Tensor, weight: Tensor | None, ignore_index: int, reduction: str, from_logits: bool
) -> Tensor:
    # The history of the log-softmax stays out of this op's own. Only a second derivative follows it.
    scores = input.log_softmax(1) if from_logits else input
    result, terms = class_loss.loss(scores._array, target._array, array_of(weight), ignore_index, reduction)

    def derivative(grad: Tensor, target: Tensor, scores: Tensor) -> Tensor:
        labels, values = target._array, scores._array
        if not mode.enabled:
            return wrap(class_loss.gradient(grad._array, values, labels, ignore_index, terms, from_logits))
        grid: tuple[Array, ...] = np.indices(labels.shape, sparse=True)
        key, factors = (grid[0], labels * (labels != ignore_index), *grid[1:]), terms[0].reshape(labels.shape)
        placed = losses.place_picks(grad, key, cast(factors, values.dtype), values.shape, summed=reduction != "none")
        return placed - scores.exp() * placed.sum(1, keepdim=True) if from_logits else placed

    return record("NllLossBackward0", wrap(result), (input, derivative, target, scores))


def _by_class(values: Tensor, weight: Tensor | None, input: Tensor) -> Tensor:
    return values if weight is None else values * weight.reshape(-1, *(1,) * (input.ndim - 2))


def _check_class_weights(name: str, weight: Tensor, classes: int) -> None:
    require_tensor(name, weight, "weight")
    if weight.shape != (classes,):
        raise RuntimeError(
            f"{name}: weight must have one entry for each of {classes} classes, but has shape {list(weight.shape)}"
        )


def check_label_weights(name: str, input: Tensor, weight: Tensor, classes: int) -> None:
    """Class weights that are looked up by label must also be constants of the input's type."""
    _check_class_weights(name, weight, classes)
    require_same_type(name, input=input, weight=weight)
    if needs_grad(weight):
        raise RuntimeError(f"{name} is not differentiable with respect to weight, which requires grad")


class _Labels:
    """Checked class indices: which entries they pick, and what each counts for."""

    def __init__(self, name: str, input: Tensor, target: Tensor, weight: Tensor | None, ignore_index: int) -> None:
        require_floating(name, input)
        require_tensor(name, target, "target")
        shape, labels = input._array.shape, target._array
        if not shape:
            raise ValueError(f"{name}: the input needs a dimension of classes, but it has none")
        if len(shape) == 1 and labels.shape == (1,):
            labels = labels.reshape(())
        if labels.shape != (expected := shape[:1] + shape[2:] if len(shape) > 1 else ()):
            error = ValueError if labels.shape[:1] != expected[:1] else RuntimeError
            raise error(
                f"{name}: input {list(shape)} needs a target of size {list(expected)}, but got {list(labels.shape)}"
            )
        if labels.dtype not in (np.int64, np.uint8):
            raise RuntimeError(
                f"{name}: expected target dtype to be torch.int64 or torch.uint8, but got {target.dtype}"
            )
        axis = int(len(shape) > 1)
        if weight is not None:
            check_label_weights(name, input, weight, shape[axis])

        self.kept = as_array(labels != ignore_index)
        picked = as_array(labels * self.kept)
        if (wrong := first_outside(picked, 0, shape[axis])) is not None and self.kept.any():
            raise IndexError(f"Target {wrong} is out of bounds for {shape[axis]} classes")
        positions = np.indices(picked.shape, sparse=True)
        self.key = (*positions[:axis], picked, *positions[axis:])
        precision = np.float64 if input._array.dtype == np.float64 else np.float32
        self.weights = (
            self.kept.astype(precision)
            if weight is None or not shape[axis]
            else as_array(widen(weight._array)[picked] * self.kept)
        )
        # What the mean divides by. Without values, any number will do.
        self.total = float(self.weights.sum()) if has_values(self.weights) else 1.0

    def loss(self, log_probabilities: Tensor, reduction: str) -> Tensor:
        total = self.total if reduction == "mean" else 1.0
        factors = as_array(quiet().run(np.divide, self.weights, -(total or 1.0)))
        if factors.size and not log_probabilities._array.size:
            # There are no classes, so every target is ignored.
            loss = reduced(log_probabilities.sum(int(log_probabilities.ndim > 1)), reduction)
        else:
            loss = losses.weighted_picks(log_probabilities, self.key, factors, summed=reduction != "none")
        # The mean of nothing is NaN, but its gradient is zero.
        return loss if total else loss + float("nan")


def _check_probabilities(name: str, input: Tensor, target: Tensor, **weights: Tensor | None) -> None:
    require_floating(name, input)
    require_tensor(name, target, "target")
    if input.shape != target.shape:
        raise ValueError(f"{name}: Target size ({target.shape}) must be the same as input size ({input.shape})")
    if not target.is_floating_point():
        raise RuntimeError(f"{name}: the target holds probabilities and must be floating-point, but is {target.dtype}")
    for label, weight in weights.items():
        if weight is not None:
            require_tensor(name, weight, label)
            check_broadcasts_to(name, weight._array.shape, input._array.shape)


def binary_cross_entropy(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """The cross entropy of probabilities. No logarithm goes below -100, so it stays finite."""
    reduction = chosen_reduction(size_average, reduce, reduction)
    if observers:
        notify(Observer.on_loss, "binary_cross_entropy", input, target, reduction)
    _check_probabilities("binary_cross_entropy", input, target, weight=weight)
    require_same_type("binary_cross_entropy", input=input, target=target)
    for name, values in (("input", widen(input._array)), ("target", widen(target._array))):
        if not all(0 <= extreme <= 1 for extreme in extremes(values)):
            raise RuntimeError(
                f"all elements of {name} should be between 0 and 1, but they span {values.min()} to {values.max()}"
            )
    terms = losses.binary_cross_entropy(input, target)
    return reduced(terms if weight is None else (terms * weight).to(terms.dtype), reduction)


def binary_cross_entropy_with_logits(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    pos_weight: Tensor | None = None,
) -> Tensor:
    """`binary_cross_entropy` of `sigmoid(input)`, accurate for any logit. `pos_weight` scales the positive term."""
    reduction = chosen_reduction(size_average, reduce, reduction)
    if observers:
        notify(Observer.on_loss, "binary_cross_entropy_with_logits", input, target, reduction)
    _check_probabilities("binary_cross_entropy_with_logits", input, target, weight=weight, pos_weight=pos_weight)
    if pos_weight is None:
        terms = losses.logistic_loss(input, target)
    else:
        if_one, if_zero = (losses.logistic_loss(input, input.new_full((), label)) for label in (1, 0))
        terms = losses.expectation(if_one, pos_weight * target) + losses.expectation(if_zero, 1 - target)
    terms = (terms if weight is None else terms * weight).to(target.dtype)
    return like_operands(terms, target) if reduction == "none" else reduced(terms, reduction)


def kl_div(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    log_target: bool = False,
) -> Tensor:
    """`target * (log(target) - input)`, for log-probabilities `input`. "batchmean" gives the mean divergence."""
    reduction = chosen_reduction(size_average, reduce, reduction, also=("batchmean",))
    if observers:
        notify(Observer.on_loss, "kl_div", input, None if log_target else target, reduction)
    require_tensors("kl_div", input=input, target=target)
    if not (input.is_floating_point() and target.is_floating_point()):
        raise RuntimeError(f"kl_div needs floating-point tensors, but got {input.dtype} and {target.dtype}")
    if reduction == "mean" and size_average is None and reduce is None:
        warn("kl_div: reduction='mean' also divides by the number of classes; see 'batchmean'")
    terms = target.exp() * (target - input) if log_target else target.xlogy(target) - losses.expectation(input, target)
    if reduction == "batchmean":
        return terms.sum() / (input.shape[0] if input.ndim else 1)
    return reduced(terms, reduction)
