"""The Gumbel-softmax, or concrete, distribution."""

from __future__ import annotations

import math
from collections.abc import Sequence

from .._tensor import Tensor
from . import constraints
from ._shared import alias, tensor_beside
from ._vectors import OverCategories
from .transformed_distribution import TransformedDistribution
from .transforms import ExpTransform
from .utils import clamp_probs

__all__ = ["ExpRelaxedCategorical", "RelaxedOneHotCategorical"]


class ExpRelaxedCategorical(OverCategories):
    """The logarithm of a `RelaxedOneHotCategorical`, which does not underflow."""

    support = constraints.real_vector
    has_rsample = True

    def __init__(
        self,
        temperature: Tensor | float,
        probs: Tensor | None = None,
        logits: Tensor | None = None,
        validate_args: bool | None = None,
    ) -> None:
        self.temperature = temperature
        super().__init__(probs, logits, validate_args)

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        waits = -clamp_probs(self._param.new_empty(self._extended_shape(sample_shape)).uniform_()).log()
        return ((self.logits - waits.log()) / self.temperature).log_softmax(-1)

    def log_prob(self, value: Tensor) -> Tensor:
        size, temperature = self.event_shape[0], tensor_beside(self.temperature, self._param)
        shares = (self.logits - self._checked(value) * temperature).log_softmax(-1)
        return shares.sum(-1) + (size - 1) * temperature.log() + math.lgamma(size)


class RelaxedOneHotCategorical(TransformedDistribution):
    """Differentiable shares that approach one-hot draws as `temperature` goes to 0."""

    arg_constraints = ExpRelaxedCategorical.arg_constraints
    support = constraints.simplex

    def __init__(
        self,
        temperature: Tensor | float,
        probs: Tensor | None = None,
        logits: Tensor | None = None,
        validate_args: bool | None = None,
    ) -> None:
        super().__init__(
            ExpRelaxedCategorical(temperature, probs, logits, validate_args), ExpTransform(), validate_args
        )

    temperature, probs, logits = alias("base_dist.temperature"), alias("base_dist.probs"), alias("base_dist.logits")
