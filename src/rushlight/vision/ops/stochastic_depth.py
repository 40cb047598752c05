"""Stochastic depth (Huang et al., 2016), which drops whole residual branches."""

from __future__ import annotations

from ... import fx, nn
from ..._core.argument_errors import explain_errors
from ..._tensor import Tensor

__all__ = ["StochasticDepth", "stochastic_depth"]


@fx.wrap
def stochastic_depth(input: Tensor, p: float, mode: str, training: bool = True) -> Tensor:
    """In training, zero each sample ("row") or all of them ("batch") with probability `p`, and scale the rest up."""
    if not 0 <= p <= 1:
        raise ValueError(f"p must be a probability in [0, 1], but got {p}")
    if mode not in ("batch", "row"):
        raise ValueError(f"mode must be 'batch' or 'row', but got {mode!r}")
    if not training or p == 0:
        return input
    kept = input.new_empty([input.shape[0] if mode == "row" else 1] + [1] * (input.ndim - 1)).bernoulli_(1 - p)
    return input * (kept.div_(1 - p) if p < 1 else kept)


class StochasticDepth(nn.Module):
    """See `stochastic_depth`."""

    _shown_by_name = ("p", "mode")

    def __init__(self, p: float, mode: str) -> None:
        super().__init__()
        self.p, self.mode = p, mode

    def forward(self, input: Tensor) -> Tensor:
        return stochastic_depth(input, self.p, self.mode, self.training)


explain_errors(globals(), "ops.")
