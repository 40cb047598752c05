"""Padding layers. `padding` is one amount for all sides, or a pair for each dimension, starting from the last."""

from __future__ import annotations

from ..._core.shapes import Dims
from ..._tensor import Tensor
from .. import functional as F
from .module import Module
from .utils import _ntuple, _require_dims

__all__ = [
    "CircularPad1d", "CircularPad2d", "CircularPad3d", "ConstantPad1d", "ConstantPad2d", "ConstantPad3d",
    "ReflectionPad1d", "ReflectionPad2d", "ReflectionPad3d", "ReplicationPad1d", "ReplicationPad2d", "ReplicationPad3d",
    "ZeroPad1d", "ZeroPad2d", "ZeroPad3d",
]  # fmt: skip


class _PadNd(Module):
    _axes: int
    _mode: str
    _shown: tuple[str, ...] = ("padding",)

    def __init__(self, padding: Dims) -> None:
        super().__init__()
        self.padding = _ntuple(2 * self._axes)(padding)

    def forward(self, input: Tensor) -> Tensor:
        return F.pad(input, self.padding, self._mode)


class _ReflectionPadNd(_PadNd):
    _mode = "reflect"


class _ReplicationPadNd(_PadNd):
    _mode = "replicate"


class _CircularPadNd(_PadNd):
    _mode = "circular"

    def forward(self, input: Tensor) -> Tensor:
        _require_dims(input, self._axes + 1, self._axes + 2)
        return super().forward(input)


class _ConstantPadNd(_PadNd):
    def __init__(self, padding: Dims, value: float) -> None:
        super().__init__(padding)
        self.value = value

    def forward(self, input: Tensor) -> Tensor:
        return F.pad(input, self.padding, "constant", self.value)

    def extra_repr(self) -> str:
        return f"padding={self.padding}, value={self.value}"


class _ZeroPadNd(_ConstantPadNd):
    extra_repr = _PadNd.extra_repr

    def __init__(self, padding: Dims) -> None:
        super().__init__(padding, 0.0)


class ReflectionPad1d(_ReflectionPadNd):
    """Extends ([N,] C, L) with its mirror image, without repeating the edge."""

    _axes = 1


class ReflectionPad2d(_ReflectionPadNd):
    """Extends ([N,] C, H, W) with its mirror image, without repeating the edge."""

    _axes = 2


class ReflectionPad3d(_ReflectionPadNd):
    """Extends ([N,] C, D, H, W) with its mirror image, without repeating the edge."""

    _axes = 3


class ReplicationPad1d(_ReplicationPadNd):
    """Extends ([N,] C, L) by repeating its edge."""

    _axes = 1


class ReplicationPad2d(_ReplicationPadNd):
    """Extends ([N,] C, H, W) by repeating its edge."""

    _axes = 2


class ReplicationPad3d(_ReplicationPadNd):
    """Extends ([N,] C, D, H, W) by repeating its edge."""

    _axes = 3


class CircularPad1d(_CircularPadNd):
    """Extends ([N,] C, L) with values from the opposite side."""

    _axes = 1


class CircularPad2d(_CircularPadNd):
    """Extends ([N,] C, H, W) with values from the opposite side."""

    _axes = 2


class CircularPad3d(_CircularPadNd):
    """Extends ([N,] C, D, H, W) with values from the opposite side."""

    _axes = 3


class ConstantPad1d(_ConstantPadNd):
    """Surrounds (..., L) with `value`."""

    _axes = 1


class ConstantPad2d(_ConstantPadNd):
    """Surrounds (..., H, W) with `value`."""

    _axes = 2


class ConstantPad3d(_ConstantPadNd):
    """Surrounds (..., D, H, W) with `value`."""

    _axes = 3


class ZeroPad1d(_ZeroPadNd, ConstantPad1d):
    """`ConstantPad1d` with zeros."""


class ZeroPad2d(_ZeroPadNd, ConstantPad2d):
    """`ConstantPad2d` with zeros."""


class ZeroPad3d(_ZeroPadNd, ConstantPad3d):
    """`ConstantPad3d` with zeros."""
