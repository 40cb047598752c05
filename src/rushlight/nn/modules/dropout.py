"""Dropout layers, which do nothing in evaluation mode."""

from __future__ import annotations

from collections.abc import Callable

from ..._tensor import Tensor
from .. import functional as F
from ..functional._dropout import check_probability
from .module import Module

__all__ = ["AlphaDropout", "Dropout", "Dropout1d", "Dropout2d", "Dropout3d", "FeatureAlphaDropout"]


class _DropoutNd(Module):
    _shown_by_name = ("p", "inplace")

    def __init__(self, p: float = 0.5, inplace: bool = False) -> None:
        super().__init__()
        check_probability(p)
        self.p, self.inplace = p, inplace


class _Zeroing(_DropoutNd):
    _drop: Callable[[Tensor, float, bool, bool], Tensor]

    def forward(self, input: Tensor) -> Tensor:
        return self._drop(input, self.p, self.training, self.inplace)


class _Saturating(_DropoutNd):
    _drop: Callable[[Tensor, float, bool], Tensor]

    def forward(self, input: Tensor) -> Tensor:
        # As in PyTorch, these layers leave their input as it is, even with `inplace`.
        return self._drop(input, self.p, self.training)


class Dropout(_Zeroing):
    """See `functional.dropout`."""

    _drop = staticmethod(F.dropout)


class Dropout1d(_Zeroing):
    """See `functional.dropout1d`."""

    _drop = staticmethod(F.dropout1d)


class Dropout2d(_Zeroing):
    """See `functional.dropout2d`."""

    _drop = staticmethod(F.dropout2d)


class Dropout3d(_Zeroing):
    """See `functional.dropout3d`."""

    _drop = staticmethod(F.dropout3d)


class AlphaDropout(_Saturating):
    """See `functional.alpha_dropout`."""

    _drop = staticmethod(F.alpha_dropout)


class FeatureAlphaDropout(_Saturating):
    """See `functional.feature_alpha_dropout`."""

    _drop = staticmethod(F.feature_alpha_dropout)
