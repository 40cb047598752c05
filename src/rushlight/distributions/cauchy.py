"""The Cauchy distribution."""

from __future__ import annotations

import math

from .._tensor import Tensor
from ._shared import LocationScale

__all__ = ["Cauchy"]


class Cauchy(LocationScale):
    """A peak at `loc` of half-width `scale`, with tails so heavy that it has no mean."""

    @property
    def mean(self) -> Tensor:
        return self.loc.new_full(self.batch_shape, math.nan)

    @property
    def variance(self) -> Tensor:
        return self.loc.new_full(self.batch_shape, math.inf)

    def _standard_draws(self, blank: Tensor) -> Tensor:
        return blank.cauchy_()

    def log_prob(self, value: Tensor) -> Tensor:
        return -self._standardized(value).square().log1p() - (self.scale * math.pi).log()

    def cdf(self, value: Tensor) -> Tensor:
        return self._standardized(value).atan() / math.pi + 0.5

    def icdf(self, value: Tensor) -> Tensor:
        return self.loc + self.scale * ((value - 0.5) * math.pi).tan()

    def entropy(self) -> Tensor:
        return (self.scale * (4 * math.pi)).log()
