"""Transforms made of other transforms."""

from __future__ import annotations

import random
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeAlias

from ..._core.argument_errors import explain_errors
from ...nn import Module, ModuleList
from ._randomness import happens

__all__ = ["Compose", "Lambda", "RandomApply", "RandomChoice", "RandomOrder"]

Step: TypeAlias = Callable[..., Any]


def _chain(steps: Iterable[Step], img: Any) -> Any:
    for step in steps:
        img = step(img)
    return img


def _listing(container: object, lines: Iterable[object]) -> str:
    return "\n    ".join([f"{type(container).__name__}(", *map(str, lines)]) + "\n)"


def require_sequence(name: str, value: object) -> None:
    if not isinstance(value, Sequence | ModuleList):
        raise TypeError(f"{name} must be a sequence, but got {value!r}")


class Compose:
    """Apply each transform in turn."""

    def __init__(self, transforms: Sequence[Step]) -> None:
        self.transforms = transforms

    def __call__(self, img: Any) -> Any:
        return _chain(self.transforms, img)

    def __repr__(self) -> str:
        return _listing(self, self.transforms)


class Lambda:
    """Any function as a transform."""

    def __init__(self, lambd: Step) -> None:
        if not callable(lambd):
            raise TypeError(f"Lambda takes a function, but got {lambd!r}")
        self.lambd = lambd

    def __call__(self, img: Any) -> Any:
        return self.lambd(img)

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"


class RandomApply(Module):
    """With probability `p`, apply all the transforms; otherwise none."""

    def __init__(self, transforms: Sequence[Step] | ModuleList, p: float = 0.5) -> None:
        super().__init__()
        self.transforms, self.p = transforms, p

    def forward(self, img: Any) -> Any:
        return _chain(self.transforms, img) if happens(self.p) else img

    def __repr__(self) -> str:
        return _listing(self, [f"p={self.p}", *self.transforms])


class RandomOrder:
    """Apply the transforms in an order that Python's `random` draws."""

    def __init__(self, transforms: Sequence[Step]) -> None:
        require_sequence("transforms", transforms)
        self.transforms = transforms

    def __call__(self, img: Any) -> Any:
        steps = list(self.transforms)
        random.shuffle(steps)
        return _chain(steps, img)

    def __repr__(self) -> str:
        return _listing(self, self.transforms)


class RandomChoice:
    """Apply one of the transforms, which Python's `random` draws with the weights `p`."""

    def __init__(self, transforms: Sequence[Step], p: Sequence[float] | None = None) -> None:
        require_sequence("transforms", transforms)
        if p is not None:
            require_sequence("p", p)
        self.transforms, self.p = transforms, p

    def __call__(self, *args: Any) -> Any:
        return random.choices(self.transforms, self.p)[0](*args)

    def __repr__(self) -> str:
        return f"{_listing(self, self.transforms)}(p={self.p})"


explain_errors(globals(), "transforms.")
