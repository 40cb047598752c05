"""The log-normal distribution."""

from __future__ import annotations

from .._tensor import Tensor
from . import constraints
from ._shared import alias
from .normal import Normal
from .transformed_distribution import TransformedDistribution
from .transforms import ExpTransform

__all__ = ["LogNormal"]


class LogNormal(TransformedDistribution):
    """The exponential of a `Normal(loc, scale)`."""

    arg_constraints = Normal.arg_constraints
    support = constraints.positive

    def __init__(self, loc: Tensor | float, scale: Tensor | float, validate_args: bool | None = None) -> None:
        super().__init__(Normal(loc, scale, validate_args), ExpTransform(), validate_args)

    loc, scale = alias("base_dist.loc"), alias("base_dist.scale")

    @property
    def mean(self) -> Tensor:
        return (self.loc + self.base_dist.variance / 2).exp()

    @property
    def mode(self) -> Tensor:
        return (self.loc - self.base_dist.variance).exp()

    @property
    def variance(self) -> Tensor:
        return self.base_dist.variance.expm1() * (2 * self.loc + self.base_dist.variance).exp()

    def entropy(self) -> Tensor:
        return self.loc + self.base_dist.entropy()
