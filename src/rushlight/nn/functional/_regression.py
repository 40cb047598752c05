"""Losses on the distance between a prediction and its target."""

from __future__ import annotations

import warnings

from ..._core.recording import require_tensor
from ..._ops import losses
from ..._ops.promotion import common_type
from ..._tensor import Tensor
from ._reduction import chosen_reduction, reduced

__all__ = ["mse_loss"]


def _check_pair(name: str, input: Tensor, target: Tensor) -> None:
    require_tensor(name, input)
    require_tensor(name, target, "target")
    if input.shape != target.shape:
        warnings.warn(
            f"Using a target size ({target.shape}) that is different to the input size ({input.shape}): "
            f"{name} broadcasts them, which is rarely what was meant",
            stacklevel=3,
        )
    if not common_type(input, target).is_floating_point:
        raise NotImplementedError(f"{name} is not implemented for {input.dtype} and {target.dtype}")


def _weighted(terms: Tensor, weight: Tensor | None, reduction: str) -> Tensor:
    if weight is None:
        return reduced(terms, reduction)
    if weight.shape != terms.shape:
        raise ValueError(f"weight of size {list(weight.shape)} must have the input's size {list(terms.shape)}")
    return (terms * weight).sum() / weight.sum() if reduction == "mean" else reduced(terms * weight, reduction)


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
