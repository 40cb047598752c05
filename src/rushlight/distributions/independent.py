"""Turning dimensions of a batch into dimensions of an event."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Self

from .._tensor import Tensor
from . import constraints
from ._shared import alias
from .distribution import Distribution
from .utils import _sum_rightmost

__all__ = ["Independent"]


class Independent(Distribution):
    """`base_distribution`, with its last batch dimensions counted as one event, so that `log_prob` sums them."""

    arg_constraints: Mapping[str, constraints.Constraint] = {}
    _batched = ("base_dist",)

    def __init__(
        self, base_distribution: Distribution, reinterpreted_batch_ndims: int, validate_args: bool | None = None
    ) -> None:
        batch = base_distribution.batch_shape
        if not 0 <= reinterpreted_batch_ndims <= len(batch):
            raise ValueError(f"cannot reinterpret {reinterpreted_batch_ndims} dimensions of batch shape {list(batch)}")
        self.base_dist, self.reinterpreted_batch_ndims = base_distribution, reinterpreted_batch_ndims
        cut = len(batch) - reinterpreted_batch_ndims
        super().__init__(batch[:cut], (*batch[cut:], *base_distribution.event_shape), validate_args)

    def __class_getitem__(cls, _base: object) -> type[Self]:
        """Allows annotations such as `Independent[Normal]`."""
        return cls

    mean, mode, variance = alias("base_dist.mean"), alias("base_dist.mode"), alias("base_dist.variance")

    @property
    def has_rsample(self) -> bool:  # type: ignore[override]
        return self.base_dist.has_rsample

    @property
    def has_enumerate_support(self) -> bool:  # type: ignore[override]
        return self.base_dist.has_enumerate_support and not self.reinterpreted_batch_ndims

    @property
    def support(self) -> constraints.Constraint:
        each, count = self.base_dist.support, self.reinterpreted_batch_ndims
        return constraints.independent(each, count) if count else each

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        return self.base_dist.sample(sample_shape)

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        return self.base_dist.rsample(sample_shape)

    def log_prob(self, value: Tensor) -> Tensor:
        return _sum_rightmost(self.base_dist.log_prob(value), self.reinterpreted_batch_ndims)

    def entropy(self) -> Tensor:
        return _sum_rightmost(self.base_dist.entropy(), self.reinterpreted_batch_ndims)

    def enumerate_support(self, expand: bool = True) -> Tensor:
        if self.reinterpreted_batch_ndims:
            self._lacks("enumerate_support for events of several independent parts")
        return self.base_dist.enumerate_support(expand)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.base_dist}, {self.reinterpreted_batch_ndims})"
