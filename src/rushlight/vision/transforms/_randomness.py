"""Single draws from the default generator, and the ranges that they are drawn from."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeAlias

from ..._base.dtypes import get_default_dtype
from ..._core.generator import stream_of
from ..._functions import empty
from ...nn import Module
from ._functional.images import Picture, check_length

Range: TypeAlias = float | Sequence[float]


def _require_number(p: float) -> None:
    if not hasattr(p, "__float__"):
        raise TypeError(f"p must be a number, but got {p!r}")


def happens(probability: float) -> bool:
    """`rand(1) < probability`, without the tensors, because most samples pass through here."""
    _require_number(probability)
    return bool(stream_of(None).uniform(1, get_default_dtype()._numpy)[0] < probability)


def integer(low: int, high: int) -> int:
    """`randint(low, high, (1,)).item()`, likewise."""
    return int(stream_of(None).integers(1, low, high)[0])


def uniform(low: float, high: float) -> float:
    return float(empty(1).uniform_(low, high))


def check_probability(p: float) -> None:
    _require_number(p)
    if not 0 <= p <= 1:
        raise ValueError(f"p must be a probability in [0, 1], but got {p}")


def read_angles(name: str, given: Range, lengths: Sequence[int] = (2,)) -> list[float]:
    """[low, high], where one number is the largest angle in either direction."""
    if isinstance(given, Sequence):
        check_length(name, given, lengths)
        return [float(angle) for angle in given]
    if given < 0:
        raise ValueError(f"a single number as {name} must not be negative, but got {given}")
    return [float(-given), float(given)]


class Sometimes(Module):
    """A transform that changes an image with probability `p`."""

    _shown_by_name: tuple[str, ...] = ("p",)

    def __init__(self, p: float = 0.5) -> None:
        super().__init__()
        self.p = p

    def forward(self, img: Picture) -> Picture:
        return self._changed(img) if happens(self.p) else img

    def _changed(self, img: Picture) -> Picture:
        raise NotImplementedError
