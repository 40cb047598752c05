"""Losses on the distance between a prediction and its target."""

from __future__ import annotations

import math

from ..._base.warning import warn
from ..._core.observers import Observer, notify, observers
from ..._kernels.value_checks import extremes
from ..._ops.checks import as_constant, require_tensors
from ..._ops.nn import losses
from ..._ops.nn.similarity import at_least
from ..._ops.pointwise.comparison import where
from ..._ops.promotion import common_type, widened
from ..._tensor import Tensor
from ._reduction import chosen_reduction, reduced

__all__ = ["gaussian_nll_loss", "huber_loss", "l1_loss", "mse_loss", "poisson_nll_loss", "smooth_l1_loss"]


def _check_pair(name: str, input: Tensor, target: Tensor, allow_integers: bool = False) -> None:
    require_tensors(name, input=input, target=target)
    if observers:
        notify(Observer.on_loss, name, input, target, "")
    if input.shape != target.shape:
        notify(Observer.on_broadcast_loss, input, target)
        warn(
            f"Using a target size ({target.shape}) that is different to the input size ({input.shape}): "
            f"{name} broadcasts them, which is rarely what was meant"
        )
    if not allow_integers and not common_type(input, target).is_floating_point:
        raise NotImplementedError(f"{name} is not implemented for {input.dtype} and {target.dtype}")


def _times_weight(terms: Tensor, weight: Tensor) -> Tensor:
    if weight.shape != terms.shape:
        raise ValueError(f"weight of size {list(weight.shape)} must have the input's size {list(terms.shape)}")
    return terms * weight


def _weighted(terms: Tensor, weight: Tensor | None, reduction: str) -> Tensor:
    if weight is None:
        return reduced(terms, reduction)
    terms = _times_weight(terms, weight)
    return terms.sum() / weight.sum() if reduction == "mean" else reduced(terms, reduction)


def mse_loss(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    weight: Tensor | None = None,
) -> Tensor:
    """The squared difference."""
    _check_pair("mse_loss", input, target)
    reduction = chosen_reduction(size_average, reduce, reduction)
    return _weighted(losses.squared_error(input, target), weight, reduction)


def l1_loss(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    weight: Tensor | None = None,
) -> Tensor:
    """The absolute difference."""
    _check_pair("l1_loss", input, target, allow_integers=True)
    reduction = chosen_reduction(size_average, reduce, reduction)
    return _weighted((input - target).abs(), weight, reduction)


def smooth_l1_loss(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    beta: float = 1.0,
) -> Tensor:
    """The absolute difference less `beta / 2`, rounded into a parabola within `beta` of zero."""
    _check_pair("smooth_l1_loss", input, target, allow_integers=beta == 0)
    reduction = chosen_reduction(size_average, reduce, reduction)
    if not beta >= 0:
        raise RuntimeError(f"smooth_l1_loss: beta must not be negative, but got {beta}")
    x, y = widened(input), widened(target)
    beta = as_constant("smooth_l1_loss", "beta", beta) if beta else 0
    terms = losses.huber(x, y, beta, beta) if beta else (x - y).abs()
    return reduced(terms, reduction).to(common_type(input, target))


def huber_loss(
    input: Tensor, target: Tensor, reduction: str = "mean", delta: float = 1.0, weight: Tensor | None = None
) -> Tensor:
    """Half the squared difference up to `delta`, and straight lines beyond. The mean does not divide by weights."""
    _check_pair("huber_loss", input, target)
    reduction = chosen_reduction(None, None, reduction)
    if not delta > 0:
        raise RuntimeError(f"huber_loss: delta must be positive, but got {delta}")
    terms = losses.huber(input, target, as_constant("huber_loss", "delta", delta))
    return reduced(terms if weight is None else _times_weight(terms, weight), reduction)


def poisson_nll_loss(
    input: Tensor,
    target: Tensor,
    log_input: bool = True,
    full: bool = False,
    size_average: bool | None = None,
    eps: float = 1e-8,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """Minus the Poisson log-likelihood of counts `target`, given the rate or its logarithm.

    With `full`, it includes Stirling's estimate of `log(target!)`.
    """
    reduction = chosen_reduction(size_average, reduce, reduction)
    require_tensors("poisson_nll_loss", input=input, target=target)
    terms = input.exp() - target * input if log_input else input - target * (input + eps).log()
    if full:
        stirling = target * target.log() - target + 0.5 * (2 * math.pi * target).log()
        terms = terms + where(target <= 1, 0, stirling).to(terms.dtype)
    return reduced(terms, reduction)


def gaussian_nll_loss(
    input: Tensor,
    target: Tensor,
    var: Tensor | float,
    full: bool = False,
    eps: float = 1e-6,
    reduction: str = "mean",
) -> Tensor:
    """Minus the normal log-likelihood of `target`, given the mean `input` and a variance of at least `eps`.

    `var` may lack the last dimension, or have a size of 1 in one. With `full`, the constant term is included.
    """
    reduction = chosen_reduction(None, None, reduction)
    require_tensors("gaussian_nll_loss", input=input, target=target)
    var = _lined_up(var, input) if isinstance(var, Tensor) else input.new_ones(()) * var
    if any(extreme < 0 for extreme in extremes(var._array)):
        raise ValueError(f"gaussian_nll_loss: var must not be negative, but it goes down to {var.min().item()}")
    var = at_least(var, eps)
    terms = 0.5 * (var.log() + (input - target).square() / var)
    return reduced(terms + 0.5 * math.log(2 * math.pi) if full else terms, reduction)


def _lined_up(var: Tensor, input: Tensor) -> Tensor:
    """The variances, with as many dimensions as the input."""
    if var.ndim == input.ndim:
        if [own for own, size in zip(var.shape, input.shape, strict=True) if own != size] in ([], [1]):
            return var
    elif var.shape == input.shape[:-1]:
        return var.unsqueeze(-1)
    raise ValueError(f"gaussian_nll_loss: var is of incorrect size {list(var.shape)} for input {list(input.shape)}")
