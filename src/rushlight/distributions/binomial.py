"""The binomial distribution."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from .._functions import arange
from .._rarer_functions import binomial
from .._tensor import Tensor
from ..nn.functional import logsigmoid
from . import constraints
from ._shared import CountedTrials, Trials

__all__ = ["Binomial"]


class Binomial(CountedTrials):
    """The number of successes in `total_count` trials."""

    arg_constraints: Mapping[str, constraints.Constraint] = {
        "total_count": constraints.nonnegative_integer,
        **Trials.arg_constraints,
    }
    has_enumerate_support = True

    def __init__(
        self,
        total_count: Tensor | int = 1,
        probs: Tensor | float | None = None,
        logits: Tensor | float | None = None,
        validate_args: bool | None = None,
    ) -> None:
        super().__init__(total_count, probs, logits, validate_args)

    @property
    def support(self) -> constraints.Constraint:
        return constraints.integer_interval(0, self.total_count)

    @property
    def mean(self) -> Tensor:
        return self.probs * self.total_count

    @property
    def mode(self) -> Tensor:
        return (self.probs * (self.total_count + 1)).floor().clamp(max=self.total_count)

    @property
    def variance(self) -> Tensor:
        return self.mean * (1 - self.probs)

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        return binomial(self.total_count.expand(self._extended_shape(sample_shape)), self.probs)

    def log_prob(self, value: Tensor) -> Tensor:
        n, k = self.total_count, self._checked(value)
        orders = (n + 1).lgamma() - (k + 1).lgamma() - (n - k + 1).lgamma()
        return orders + k * logsigmoid(self.logits) + (n - k) * logsigmoid(-self.logits)

    def entropy(self) -> Tensor:
        logs = self.log_prob(self.enumerate_support(expand=False))
        return -(logs * logs.exp()).sum(0)

    def _events(self) -> Tensor:
        least, most = int(self.total_count.min()), int(self.total_count.max())
        if least != most:
            raise NotImplementedError(f"this needs one total_count for the whole batch, but got {least} to {most}")
        return arange(most + 1, dtype=self._param.dtype)
