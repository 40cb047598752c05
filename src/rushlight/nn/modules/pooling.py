"""Pooling layers. The forms for one, two and three dimensions differ by that number alone."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from ..._core.shapes import Dims
from ..._tensor import Tensor
from .. import functional as F
from ..functional._pooling import OutputSize, Ratio
from .module import Module
from .utils import _ntuple, _single

__all__ = [
    "AdaptiveAvgPool1d", "AdaptiveAvgPool2d", "AdaptiveAvgPool3d", "AdaptiveMaxPool1d", "AdaptiveMaxPool2d",
    "AdaptiveMaxPool3d", "AvgPool1d", "AvgPool2d", "AvgPool3d", "FractionalMaxPool2d", "FractionalMaxPool3d",
    "LPPool1d", "LPPool2d", "LPPool3d", "MaxPool1d", "MaxPool2d", "MaxPool3d", "MaxUnpool1d", "MaxUnpool2d",
    "MaxUnpool3d",
]  # fmt: skip


def _function(family: str, layer: Module) -> Callable[..., Tensor]:
    """That of `nn.functional` for the layer's number of dimensions."""
    return getattr(F, f"{family}{layer._axes}d")  # type: ignore[no-any-return]


class _MaxPoolNd(Module):
    _axes: int
    _shown_by_name = ("kernel_size", "stride", "padding", "dilation", "ceil_mode")

    def __init__(
        self,
        kernel_size: Dims,
        stride: Dims | None = None,
        padding: Dims = 0,
        dilation: Dims = 1,
        return_indices: bool = False,
        ceil_mode: bool = False,
    ) -> None:
        super().__init__()
        self.kernel_size, self.stride = kernel_size, kernel_size if stride is None else stride
        self.padding, self.dilation, self.return_indices, self.ceil_mode = padding, dilation, return_indices, ceil_mode

    def forward(self, input: Tensor) -> Any:
        window = self.kernel_size, self.stride, self.padding, self.dilation, self.ceil_mode
        return _function("max_pool", self)(input, *window, return_indices=self.return_indices)


class _FractionalMaxPoolNd(Module):
    _axes: int

    def __init__(
        self,
        kernel_size: Dims,
        output_size: Dims | None = None,
        output_ratio: Ratio | None = None,
        return_indices: bool = False,
        _random_samples: Tensor | None = None,
    ) -> None:
        super().__init__()
        if (output_size is None) == (output_ratio is None):
            raise ValueError(f"give either output_size or output_ratio, but got {output_size} and {output_ratio}")
        per_axis = _ntuple(self._axes)
        self.kernel_size, self.return_indices = per_axis(kernel_size), return_indices
        self.output_size = None if output_size is None else per_axis(output_size)
        self.output_ratio = None if output_ratio is None else per_axis(output_ratio)
        if not all(0 < share < 1 for share in self.output_ratio or ()):
            raise ValueError(f"output_ratio must be between 0 and 1, but got {output_ratio}")
        self.register_buffer("_random_samples", _random_samples)

    def forward(self, input: Tensor) -> Any:
        settings = self.kernel_size, self.output_size, self.output_ratio, self.return_indices, self._random_samples
        return _function("fractional_max_pool", self)(input, *settings)


class _MaxUnpoolNd(Module):
    _axes: int
    _shown_by_name = ("kernel_size", "stride", "padding")

    def __init__(self, kernel_size: Dims, stride: Dims | None = None, padding: Dims = 0) -> None:
        super().__init__()
        sizes = kernel_size, kernel_size if stride is None else stride, padding
        self.kernel_size, self.stride, self.padding = map(_ntuple(self._axes), sizes)

    def forward(self, input: Tensor, indices: Tensor, output_size: Sequence[int] | None = None) -> Tensor:
        return _function("max_unpool", self)(input, indices, self.kernel_size, self.stride, self.padding, output_size)


class _AvgPoolNd(Module):
    _axes: int
    _shown_by_name = ("kernel_size", "stride", "padding")
    kernel_size: Dims
    stride: Dims
    padding: Dims
    divisor_override: int | None = None

    def __init__(
        self,
        kernel_size: Dims,
        stride: Dims | None = None,
        padding: Dims = 0,
        ceil_mode: bool = False,
        count_include_pad: bool = True,
    ) -> None:
        super().__init__()
        sizes = kernel_size, kernel_size if stride is None else stride, padding
        self.kernel_size, self.stride, self.padding = map(_single, sizes) if self._axes == 1 else sizes
        self.ceil_mode, self.count_include_pad = ceil_mode, count_include_pad

    def forward(self, input: Tensor) -> Tensor:
        window = self.kernel_size, self.stride, self.padding, self.ceil_mode
        divisor = () if self._axes == 1 else (self.divisor_override,)
        return _function("avg_pool", self)(input, *window, self.count_include_pad, *divisor)


class _AvgPoolWithDivisor(_AvgPoolNd):
    def __init__(
        self,
        kernel_size: Dims,
        stride: Dims | None = None,
        padding: Dims = 0,
        ceil_mode: bool = False,
        count_include_pad: bool = True,
        divisor_override: int | None = None,
    ) -> None:
        super().__init__(kernel_size, stride, padding, ceil_mode, count_include_pad)
        self.divisor_override = divisor_override


class _LPPoolNd(Module):
    _axes: int
    _shown_by_name = ("norm_type", "kernel_size", "stride", "ceil_mode")

    def __init__(
        self, norm_type: float, kernel_size: Dims, stride: Dims | None = None, ceil_mode: bool = False
    ) -> None:
        super().__init__()
        self.norm_type, self.kernel_size, self.stride, self.ceil_mode = norm_type, kernel_size, stride, ceil_mode

    def forward(self, input: Tensor) -> Tensor:
        return _function("lp_pool", self)(input, float(self.norm_type), self.kernel_size, self.stride, self.ceil_mode)


class _AdaptiveMaxPoolNd(Module):
    _axes: int
    _shown_by_name = ("output_size",)

    def __init__(self, output_size: OutputSize, return_indices: bool = False) -> None:
        super().__init__()
        self.output_size, self.return_indices = output_size, return_indices

    def forward(self, input: Tensor) -> Any:
        return _function("adaptive_max_pool", self)(input, self.output_size, self.return_indices)


class _AdaptiveAvgPoolNd(Module):
    _axes: int
    _shown_by_name = ("output_size",)

    def __init__(self, output_size: OutputSize) -> None:
        super().__init__()
        self.output_size = output_size

    def forward(self, input: Tensor) -> Tensor:
        return _function("adaptive_avg_pool", self)(input, self.output_size)


class MaxPool1d(_MaxPoolNd):
    """See `functional.max_pool1d`."""

    _axes = 1


class MaxPool2d(_MaxPoolNd):
    """See `functional.max_pool2d`."""

    _axes = 2


class MaxPool3d(_MaxPoolNd):
    """See `functional.max_pool3d`."""

    _axes = 3


class MaxUnpool1d(_MaxUnpoolNd):
    """See `functional.max_unpool1d`."""

    _axes = 1


class MaxUnpool2d(_MaxUnpoolNd):
    """See `functional.max_unpool2d`."""

    _axes = 2


class MaxUnpool3d(_MaxUnpoolNd):
    """See `functional.max_unpool3d`."""

    _axes = 3


class AvgPool1d(_AvgPoolNd):
    """See `functional.avg_pool1d`."""

    _axes = 1


class AvgPool2d(_AvgPoolWithDivisor):
    """See `functional.avg_pool2d`."""

    _axes = 2


class AvgPool3d(_AvgPoolWithDivisor):
    """See `functional.avg_pool3d`."""

    _axes = 3


class LPPool1d(_LPPoolNd):
    """See `functional.lp_pool1d`."""

    _axes = 1


class LPPool2d(_LPPoolNd):
    """See `functional.lp_pool2d`."""

    _axes = 2


class LPPool3d(_LPPoolNd):
    """See `functional.lp_pool3d`."""

    _axes = 3


class AdaptiveMaxPool1d(_AdaptiveMaxPoolNd):
    """See `functional.adaptive_max_pool1d`."""

    _axes = 1


class AdaptiveMaxPool2d(_AdaptiveMaxPoolNd):
    """See `functional.adaptive_max_pool2d`."""

    _axes = 2


class AdaptiveMaxPool3d(_AdaptiveMaxPoolNd):
    """See `functional.adaptive_max_pool3d`."""

    _axes = 3


class AdaptiveAvgPool1d(_AdaptiveAvgPoolNd):
    """See `functional.adaptive_avg_pool1d`."""

    _axes = 1


class AdaptiveAvgPool2d(_AdaptiveAvgPoolNd):
    """See `functional.adaptive_avg_pool2d`."""

    _axes = 2


class AdaptiveAvgPool3d(_AdaptiveAvgPoolNd):
    """See `functional.adaptive_avg_pool3d`."""

    _axes = 3


class FractionalMaxPool2d(_FractionalMaxPoolNd):
    """See `functional.fractional_max_pool2d`."""

    _axes = 2


class FractionalMaxPool3d(_FractionalMaxPoolNd):
    """See `functional.fractional_max_pool3d`."""

    _axes = 3
