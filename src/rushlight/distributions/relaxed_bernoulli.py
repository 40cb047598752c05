"""The binary concrete distribution."""

from __future__ import annotations

from collections.abc import Sequence

from .._tensor import Tensor
from ..nn.functional import logsigmoid
from . import constraints
from ._shared import Trials, alias, tensor_beside
from .transformed_distribution import TransformedDistribution
from .transforms import SigmoidTransform
from .utils import probs_to_logits

__all__ = ["LogitRelaxedBernoulli", "RelaxedBernoulli"]


class LogitRelaxedBernoulli(Trials):
    """The log-odds of a `RelaxedBernoulli`, which do not saturate."""

    support = constraints.real

    def __init__(
        self,
        temperature: Tensor | float,
        probs: Tensor | float | None = None,
        logits: Tensor | float | None = None,
        validate_args: bool | None = None,
    ) -> None:
        self.temperature = temperature
        super().__init__(probs, logits, validate_args)

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        uniform = self._param.new_empty(self._extended_shape(sample_shape)).uniform_()
        noise, centre = probs_to_logits(uniform, is_binary=True), probs_to_logits(self.probs, is_binary=True)
        return (centre + noise) / self.temperature

    def log_prob(self, value: Tensor) -> Tensor:
        temperature = tensor_beside(self.temperature, self._param)
        noise = self._checked(value) * temperature - self.logits
        return logsigmoid(noise) + logsigmoid(-noise) + temperature.log()


class RelaxedBernoulli(TransformedDistribution):
    """Differentiable numbers in [0, 1] that approach Bernoulli draws as `temperature` goes to 0."""

    arg_constraints = LogitRelaxedBernoulli.arg_constraints
    support = constraints.unit_interval
    has_rsample = True

    def __init__(
        self,
        temperature: Tensor | float,
        probs: Tensor | float | None = None,
        logits: Tensor | float | None = None,
        validate_args: bool | None = None,
    ) -> None:
        base = LogitRelaxedBernoulli(temperature, probs, logits, validate_args)
        super().__init__(base, SigmoidTransform(), validate_args)

    temperature, probs, logits = alias("base_dist.temperature"), alias("base_dist.probs"), alias("base_dist.logits")
