"""The one hook through which tools watch the library. While nobody watches, it costs one test of an empty list."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .._tensor import Tensor
    from .graph import Gradient, Node


class Observer:
    """Override what is of interest. It hears from every thread."""

    def before_derivative(self, node: Node, grads: Sequence[Tensor | None]) -> None:
        """A node is about to run, on the gradients of its results."""

    def after_derivative(self, node: Node, results: Sequence[Gradient]) -> None:
        """It has found those of its inputs."""


observers: list[Observer] = []
