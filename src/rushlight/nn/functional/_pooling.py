"""Pooling. The forms for one, two and three dimensions differ by that number alone."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, TypeAlias

from ..._core.shapes import Dims, per_axis
from ..._core.writes import into_out
from ..._ops.nn.pooling import adaptive_avg_pool, adaptive_max_pool, avg_pool, max_pool
from ..._tensor import Tensor

__all__ = [
    "adaptive_avg_pool1d", "adaptive_avg_pool2d", "adaptive_avg_pool3d", "adaptive_max_pool1d", "adaptive_max_pool2d",
    "adaptive_max_pool3d", "avg_pool1d", "avg_pool2d", "avg_pool3d", "lp_pool1d", "lp_pool2d", "lp_pool3d",
    "max_pool1d", "max_pool2d", "max_pool3d",
]  # fmt: skip

Ratio: TypeAlias = float | Sequence[float]
# None keeps the input's size along that dimension.
OutputSize: TypeAlias = int | Sequence[int | None]


def max_pool1d(
    input: Tensor,
    kernel_size: Dims,
    stride: Dims | None = None,
    padding: Dims = 0,
    dilation: Dims = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Any:
    """The maximum of each window of ([N,] C, L), and with `return_indices` also its flat position."""
    pooled = max_pool(1, input, kernel_size, stride, padding, dilation, ceil_mode, return_indices)
    return pooled if return_indices else pooled[0]


def max_pool2d(
    input: Tensor,
    kernel_size: Dims,
    stride: Dims | None = None,
    padding: Dims = 0,
    dilation: Dims = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Any:
    """The maximum of each window of ([N,] C, H, W), and with `return_indices` also its flat position."""
    pooled = max_pool(2, input, kernel_size, stride, padding, dilation, ceil_mode, return_indices)
    return pooled if return_indices else pooled[0]


def max_pool3d(
    input: Tensor,
    kernel_size: Dims,
    stride: Dims | None = None,
    padding: Dims = 0,
    dilation: Dims = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Any:
    """The maximum of each window of ([N,] C, D, H, W), and with `return_indices` also its flat position."""
    pooled = max_pool(3, input, kernel_size, stride, padding, dilation, ceil_mode, return_indices)
    return pooled if return_indices else pooled[0]


def avg_pool1d(
    input: Tensor,
    kernel_size: Dims,
    stride: Dims | None = None,
    padding: Dims = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
) -> Tensor:
    """The mean of each window of ([N,] C, L)."""
    return avg_pool(1, input, kernel_size, stride, padding, ceil_mode, count_include_pad, None)


def avg_pool2d(
    input: Tensor,
    kernel_size: Dims,
    stride: Dims | None = None,
    padding: Dims = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """The mean of each window of ([N,] C, H, W)."""
    result = avg_pool(2, input, kernel_size, stride, padding, ceil_mode, count_include_pad, divisor_override)
    return result if out is None else into_out(result, out)


def avg_pool3d(
    input: Tensor,
    kernel_size: Dims,
    stride: Dims | None = None,
    padding: Dims = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """The mean of each window of ([N,] C, D, H, W)."""
    result = avg_pool(3, input, kernel_size, stride, padding, ceil_mode, count_include_pad, divisor_override)
    return result if out is None else into_out(result, out)


def adaptive_max_pool1d(input: Tensor, output_size: OutputSize, return_indices: bool = False) -> Any:
    """`max_pool1d` with windows chosen to give `output_size`."""
    pooled = adaptive_max_pool(1, input, output_size, return_indices)
    return pooled if return_indices else pooled[0]


def adaptive_max_pool2d(input: Tensor, output_size: OutputSize, return_indices: bool = False) -> Any:
    """`max_pool2d` with windows chosen to give `output_size`."""
    pooled = adaptive_max_pool(2, input, output_size, return_indices)
    return pooled if return_indices else pooled[0]


def adaptive_max_pool3d(input: Tensor, output_size: OutputSize, return_indices: bool = False) -> Any:
    """`max_pool3d` with windows chosen to give `output_size`."""
    pooled = adaptive_max_pool(3, input, output_size, return_indices)
    return pooled if return_indices else pooled[0]


def adaptive_avg_pool1d(input: Tensor, output_size: OutputSize) -> Tensor:
    """`avg_pool1d` with windows chosen to give `output_size`."""
    return adaptive_avg_pool(1, input, output_size)


def adaptive_avg_pool2d(input: Tensor, output_size: OutputSize) -> Tensor:
    """`avg_pool2d` with windows chosen to give `output_size`."""
    return adaptive_avg_pool(2, input, output_size)


def adaptive_avg_pool3d(input: Tensor, output_size: OutputSize) -> Tensor:
    """`avg_pool3d` with windows chosen to give `output_size`."""
    return adaptive_avg_pool(3, input, output_size)


def lp_pool1d(
    input: Tensor, norm_type: float, kernel_size: Dims, stride: Dims | None = None, ceil_mode: bool = False
) -> Tensor:
    """`sum(x ** norm_type) ** (1 / norm_type)` over each window of ([N,] C, L)."""
    return lp_pool(1, input, norm_type, kernel_size, stride, ceil_mode)


def lp_pool2d(
    input: Tensor, norm_type: float, kernel_size: Dims, stride: Dims | None = None, ceil_mode: bool = False
) -> Tensor:
    """`sum(x ** norm_type) ** (1 / norm_type)` over each window of ([N,] C, H, W)."""
    return lp_pool(2, input, norm_type, kernel_size, stride, ceil_mode)


def lp_pool3d(
    input: Tensor, norm_type: float, kernel_size: Dims, stride: Dims | None = None, ceil_mode: bool = False
) -> Tensor:
    """`sum(x ** norm_type) ** (1 / norm_type)` over each window of ([N,] C, D, H, W)."""
    return lp_pool(3, input, norm_type, kernel_size, stride, ceil_mode)


def lp_pool(axes: int, input: Tensor, power: float, kernel_size: Dims, stride: Dims | None, ceil_mode: bool) -> Tensor:
    if math.isinf(power):
        sign = math.copysign(1, power)
        return sign * max_pool(axes, sign * input.abs(), kernel_size, stride, 0, 1, ceil_mode, False)[0]
    taps = math.prod(per_axis(f"lp_pool{axes}d", "kernel_size", kernel_size, axes, 1))
    sums = avg_pool(axes, input.pow(power), kernel_size, stride, 0, ceil_mode, True, None) * taps
    # The root is infinitely steep at zero, so such a window gets no gradient.
    return sums.where(sums != 0, 0).pow(1 / power)
