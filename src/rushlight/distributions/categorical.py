"""The categorical distribution."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence

from .._base.limits import finfo
from .._functions import arange, broadcast_shapes
from .._tensor import Tensor
from . import constraints
from ._shared import ProbsOrLogits, only_given

__all__ = ["Categorical"]


class Categorical(ProbsOrLogits):
    """An index into the last dimension of `probs` or `logits`, which need not be normalized."""

    arg_constraints: Mapping[str, constraints.Constraint] = {
        "probs": constraints.simplex,
        "logits": constraints.real_vector,
    }
    has_enumerate_support = True
    _is_binary = False

    def __init__(
        self, probs: Tensor | None = None, logits: Tensor | None = None, validate_args: bool | None = None
    ) -> None:
        name, given = only_given(probs=probs, logits=logits)
        if not isinstance(given, Tensor) or given.ndim == 0:
            raise ValueError(f"{name} must be a Tensor with a dimension for the categories, but got {given!r}")
        if name == "probs":
            self._keep(name, given / given.sum(-1, keepdim=True))
        else:
            logits = (given if given.is_floating_point() else given * 1.0).log_softmax(-1)
            # Users mask actions by writing into the logits, but the derivative needs them as they are now.
            self._keep(name, logits.clone() if logits.requires_grad else logits)
        *batch_shape, self._num_events = given._array.shape
        super().__init__(batch_shape, validate_args=validate_args)

    @property
    def support(self) -> constraints.Constraint:
        return constraints.integer_interval(0, self._num_events - 1)

    @property
    def mean(self) -> Tensor:
        """NaN, because categories cannot be averaged."""
        return self._param.new_full(self.batch_shape, math.nan)

    variance = mean

    @property
    def mode(self) -> Tensor:
        return self.probs.argmax(-1)

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        rows, count = self.probs.detach(), math.prod(sample_shape)
        picks = (rows if rows.ndim == 2 else rows.reshape(-1, self._num_events)).multinomial(count, replacement=True)
        return (picks if count == 1 else picks.t()).reshape(self._extended_shape(sample_shape))

    def log_prob(self, value: Tensor) -> Tensor:
        index, logits = self._checked(value).long(), self.logits
        if index._array.shape != self._batch_shape:
            shape = broadcast_shapes(index.shape, self._batch_shape)
            index, logits = index.expand(shape), logits.expand(*shape, -1)
        return logits.gather(-1, index.unsqueeze(-1)).squeeze(-1)

    def entropy(self) -> Tensor:
        finite = self.logits.clamp(min=finfo(self.logits.dtype).min)  # a masked category adds 0, not 0 * inf
        return -(self.probs * finite).sum(-1)

    def _events(self) -> Tensor:
        return arange(self._num_events)
