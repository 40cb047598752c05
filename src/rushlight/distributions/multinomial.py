"""The multinomial distribution."""

from __future__ import annotations

import math
from collections.abc import Sequence

from .._tensor import Tensor
from . import constraints
from ._shared import weighted
from ._vectors import OverCategories
from .binomial import Binomial

__all__ = ["Multinomial"]


class Multinomial(OverCategories):
    """How often each category comes up in `total_count` draws. `log_prob` takes the total from its value."""

    def __init__(
        self,
        total_count: int = 1,
        probs: Tensor | None = None,
        logits: Tensor | None = None,
        validate_args: bool | None = None,
    ) -> None:
        if not isinstance(total_count, int):
            raise NotImplementedError(f"total_count must be one int for the whole batch, but got {total_count!r}")
        if total_count < 0:
            raise ValueError(f"total_count must not be negative, but got {total_count}")
        self.total_count = total_count
        super().__init__(probs, logits, validate_args)

    @property
    def support(self) -> constraints.Constraint:
        return constraints.multinomial(self.total_count)

    @property
    def mean(self) -> Tensor:
        return self.total_count * self.probs

    @property
    def variance(self) -> Tensor:
        return self.mean * (1 - self.probs)

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        picks = self._categorical.sample((self.total_count, *sample_shape)).movedim(0, -1)
        counts = picks.new_zeros(self._extended_shape(sample_shape))
        return counts.scatter_add_(-1, picks, picks.new_ones(picks.shape)).to(self._param.dtype)

    def log_prob(self, value: Tensor) -> Tensor:
        counts = self._checked(value)
        orders = (counts.sum(-1) + 1).lgamma() - (counts + 1).lgamma().sum(-1)
        return orders + weighted(counts, self.logits).sum(-1)

    def entropy(self) -> Tensor:
        marginals = Binomial(self.total_count, self.probs, validate_args=False)
        counts = marginals.enumerate_support(expand=False)
        mean_log_factorials = (marginals.log_prob(counts).exp() * (counts + 1).lgamma()).sum((0, -1))
        return mean_log_factorials + self.total_count * self._categorical.entropy() - math.lgamma(self.total_count + 1)
