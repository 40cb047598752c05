"""The half-Cauchy distribution."""

from __future__ import annotations

from ._folded import Folded
from ._shared import alias
from .cauchy import Cauchy

__all__ = ["HalfCauchy"]


class HalfCauchy(Folded):
    """The absolute value of a `Cauchy(0, scale)`."""

    _whole = Cauchy

    # Both are infinite.
    mean = variance = alias("base_dist.variance")
