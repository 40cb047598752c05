"""Mixtures of distributions of one kind."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Self

from .._tensor import Tensor
from . import constraints
from .categorical import Categorical
from .distribution import Distribution

__all__ = ["MixtureSameFamily"]


class MixtureSameFamily(Distribution):
    """`mixture_distribution` picks among the components, which lie along the last batch dimension."""

    arg_constraints: Mapping[str, constraints.Constraint] = {}
    _batched = ("component_distribution",)

    def __init__(
        self, mixture_distribution: Categorical, component_distribution: Distribution, validate_args: bool | None = None
    ) -> None:
        if not (isinstance(mixture_distribution, Categorical) and isinstance(component_distribution, Distribution)):
            kinds = f"{type(mixture_distribution).__name__} and {type(component_distribution).__name__}"
            raise ValueError(f"a mixture needs a Categorical and a Distribution, but got {kinds}")
        weights, components = mixture_distribution.logits.shape, component_distribution.batch_shape
        clash = any(1 != a != b != 1 for a, b in zip(weights[::-1], components[::-1], strict=False))
        if clash or weights[-1:] != components[-1:]:
            raise ValueError(
                f"weights of shape {list(weights)} do not fit components of batch shape {list(components)}"
            )
        self.mixture_distribution, self.component_distribution = mixture_distribution, component_distribution
        super().__init__(components[:-1], component_distribution.event_shape, validate_args)

    def expand(self, batch_shape: Sequence[int], _instance: Self | None = None) -> Self:
        new = super().expand(batch_shape, _instance)
        new.mixture_distribution = self.mixture_distribution.expand(batch_shape)
        return new

    @property
    def support(self) -> constraints.Constraint:
        return constraints.MixtureSameFamilyConstraint(self.component_distribution.support)

    @property
    def _axis(self) -> int:
        """Where the components lie in one of their draws."""
        return -1 - len(self.event_shape)

    def _averaged(self, values: Tensor) -> Tensor:
        weights = self.mixture_distribution.probs
        return (values * weights.reshape(*weights.shape, *[1] * len(self.event_shape))).sum(self._axis)

    @property
    def mean(self) -> Tensor:
        return self._averaged(self.component_distribution.mean)

    @property
    def variance(self) -> Tensor:
        parts = self.component_distribution
        return self._averaged(parts.variance + (parts.mean - self.mean.unsqueeze(self._axis)).square())

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        # Expanded, so that members of a batch that share their weights still pick separately.
        picks = self.mixture_distribution.expand(self.batch_shape).sample(sample_shape)
        draws = self.component_distribution.sample(sample_shape)
        return draws.take_along_dim(picks.reshape(*picks.shape, *[1] * -self._axis), self._axis).squeeze(self._axis)

    def log_prob(self, value: Tensor) -> Tensor:
        each = self.component_distribution.log_prob(self._checked(value).unsqueeze(self._axis))
        return (each + self.mixture_distribution.logits.log_softmax(-1)).logsumexp(-1)

    def cdf(self, x: Tensor) -> Tensor:
        return (self.component_distribution.cdf(x.unsqueeze(self._axis)) * self.mixture_distribution.probs).sum(-1)

    def __repr__(self) -> str:
        return f"MixtureSameFamily(\n  {self.mixture_distribution},\n  {self.component_distribution})"
