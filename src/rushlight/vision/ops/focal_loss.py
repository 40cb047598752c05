"""The focal loss (Lin et al., 2017)."""

from __future__ import annotations

from ..._core.argument_errors import explain_errors
from ..._tensor import Tensor
from ...nn.functional import binary_cross_entropy_with_logits
from ...nn.functional._reduction import chosen_reduction, reduced

__all__ = ["sigmoid_focal_loss"]


def sigmoid_focal_loss(
    inputs: Tensor, targets: Tensor, alpha: float = 0.25, gamma: float = 2, reduction: str = "none"
) -> Tensor:
    """Binary cross entropy of logits, scaled by `chance of a mistake ** gamma`.

    Positive targets weigh `alpha` and negative ones `1 - alpha`, unless it is -1.
    """
    if not (0 <= alpha <= 1 or alpha == -1):
        raise ValueError(f"alpha must be in [0, 1], or -1 for no weighting, but got {alpha}")
    positive = inputs.sigmoid()
    mistaken = positive * (1 - targets) + (1 - positive) * targets
    terms = binary_cross_entropy_with_logits(inputs, targets, reduction="none") * mistaken**gamma
    if alpha != -1:
        terms = terms * (alpha * targets + (1 - alpha) * (1 - targets))
    return reduced(terms, chosen_reduction(None, None, reduction))


explain_errors(globals(), "ops.")
