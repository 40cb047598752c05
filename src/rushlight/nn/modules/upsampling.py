"""Layers that resize images."""

from __future__ import annotations

from collections.abc import Sequence

from ..._core.shapes import Dims
from ..._tensor import Tensor
from .. import functional as F
from ..functional._resampling import Factors
from .module import Module

__all__ = ["Upsample", "UpsamplingBilinear2d", "UpsamplingNearest2d"]


class Upsample(Module):
    """Resizes (N, C, ...) to `size`, or by `scale_factor`; see `functional.interpolate`."""

    # Models pickled before PyTorch 1.11 lack this attribute.
    recompute_scale_factor: bool | None = None

    def __init__(
        self,
        size: Dims | None = None,
        scale_factor: Factors | None = None,
        mode: str = "nearest",
        align_corners: bool | None = None,
        recompute_scale_factor: bool | None = None,
    ) -> None:
        super().__init__()
        self.name, self.size, self.mode = type(self).__name__, size, mode
        self.scale_factor = _as_floats(scale_factor) if scale_factor else None
        self.align_corners, self.recompute_scale_factor = align_corners, recompute_scale_factor

    def forward(self, input: Tensor) -> Tensor:
        return F.interpolate(
            input, self.size, self.scale_factor, self.mode, self.align_corners, self.recompute_scale_factor
        )

    def extra_repr(self) -> str:
        target = "size" if self.scale_factor is None else "scale_factor"
        return f"{target}={getattr(self, target)!r}, mode={self.mode!r}"


def _as_floats(factors: Factors) -> Factors:
    return tuple(map(float, factors)) if isinstance(factors, Sequence) else float(factors)


class UpsamplingNearest2d(Upsample):
    """`Upsample` that repeats the nearest pixel."""

    def __init__(self, size: Dims | None = None, scale_factor: Factors | None = None) -> None:
        super().__init__(size, scale_factor, "nearest")


class UpsamplingBilinear2d(Upsample):
    """Bilinear `Upsample` with aligned corners."""

    def __init__(self, size: Dims | None = None, scale_factor: Factors | None = None) -> None:
        super().__init__(size, scale_factor, "bilinear", align_corners=True)
