"""The negative binomial distribution."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from .._core.grad_mode import no_grad
from .._rarer_functions import poisson
from .._tensor import Tensor
from ..nn.functional import logsigmoid
from . import constraints
from ._draws import _standard_gamma
from ._shared import CountedTrials

__all__ = ["NegativeBinomial"]


class NegativeBinomial(CountedTrials):
    """The number of successes before `total_count` failures. That count need not be whole."""

    arg_constraints: Mapping[str, constraints.Constraint] = {
        "total_count": constraints.greater_than_eq(0),
        "probs": constraints.half_open_interval(0.0, 1.0),
        "logits": constraints.real,
    }
    support = constraints.nonnegative_integer

    @property
    def mean(self) -> Tensor:
        return self.logits.exp() * self.total_count

    @property
    def mode(self) -> Tensor:
        return (self.logits.exp() * (self.total_count - 1)).floor().clamp(min=0)

    @property
    def variance(self) -> Tensor:
        return self.mean * (1 + self.logits.exp())

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        with no_grad():
            rates = _standard_gamma(self.total_count.expand(self._extended_shape(sample_shape))) * self.logits.exp()
            return poisson(rates)

    def log_prob(self, value: Tensor) -> Tensor:
        n, k = self.total_count, self._checked(value)
        orders = ((n + k).lgamma() - n.lgamma() - (k + 1).lgamma()).masked_fill(n + k == 0, 0)
        return orders + k * logsigmoid(self.logits) + n * logsigmoid(-self.logits)
