"""The base of distributions whose events have an element for each category."""

from __future__ import annotations

from .._core.shapes import Size
from .._tensor import Tensor
from ._shared import alias
from .categorical import Categorical
from .distribution import Distribution


class OverCategories(Distribution):
    """Keeps its `probs` and `logits` in a `Categorical`."""

    arg_constraints = Categorical.arg_constraints
    _batched = ("_categorical",)

    def __init__(
        self, probs: Tensor | None = None, logits: Tensor | None = None, validate_args: bool | None = None
    ) -> None:
        self._categorical = inner = Categorical(probs, logits, validate_args)
        super().__init__(inner.batch_shape, inner.param_shape[-1:], validate_args)

    def _validate_parameters(self) -> None:
        if self.arg_constraints is not Categorical.arg_constraints:  # those are checked already
            super()._validate_parameters()

    probs, logits, _param = alias("_categorical.probs"), alias("_categorical.logits"), alias("_categorical._param")

    @property
    def param_shape(self) -> Size:
        """The shape of `probs` and `logits`."""
        return self._param.shape
