"""Fractional max pooling (Graham, 2014), whose windows lie at random, uneven steps."""

from __future__ import annotations

from typing import Any

from ..._core.shapes import Dims
from ..._ops.nn.pooling_fractional import fractional_max_pool
from ..._tensor import Tensor
from ._pooling import Ratio

__all__ = [
    "fractional_max_pool2d", "fractional_max_pool2d_with_indices", "fractional_max_pool3d",
    "fractional_max_pool3d_with_indices",
]  # fmt: skip


def fractional_max_pool2d(
    input: Tensor,
    kernel_size: Dims,
    output_size: Dims | None = None,
    output_ratio: Ratio | None = None,
    return_indices: bool = False,
    _random_samples: Tensor | None = None,
) -> Any:
    """The maxima of windows of ([N,] C, H, W), placed to give `output_size`, or `output_ratio` of the size."""
    pooled = fractional_max_pool(2, input, kernel_size, output_size, output_ratio, _random_samples)
    return pooled if return_indices else pooled[0]


def fractional_max_pool2d_with_indices(
    input: Tensor,
    kernel_size: Dims,
    output_size: Dims | None = None,
    output_ratio: Ratio | None = None,
    return_indices: bool = False,  # noqa: ARG001 - the name has decided
    _random_samples: Tensor | None = None,
) -> tuple[Tensor, Tensor]:
    """`fractional_max_pool2d`, always with the flat positions of the maxima."""
    return fractional_max_pool(2, input, kernel_size, output_size, output_ratio, _random_samples)


def fractional_max_pool3d(
    input: Tensor,
    kernel_size: Dims,
    output_size: Dims | None = None,
    output_ratio: Ratio | None = None,
    return_indices: bool = False,
    _random_samples: Tensor | None = None,
) -> Any:
    """The maxima of windows of ([N,] C, D, H, W), placed to give `output_size`, or `output_ratio` of the size."""
    pooled = fractional_max_pool(3, input, kernel_size, output_size, output_ratio, _random_samples)
    return pooled if return_indices else pooled[0]


def fractional_max_pool3d_with_indices(
    input: Tensor,
    kernel_size: Dims,
    output_size: Dims | None = None,
    output_ratio: Ratio | None = None,
    return_indices: bool = False,  # noqa: ARG001 - the name has decided
    _random_samples: Tensor | None = None,
) -> tuple[Tensor, Tensor]:
    """`fractional_max_pool3d`, always with the flat positions of the maxima."""
    return fractional_max_pool(3, input, kernel_size, output_size, output_ratio, _random_samples)
