"""RoI pooling (Girshick, 2015)."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ... import fx, nn
from ..._core.argument_errors import explain_errors
from ..._core.shapes import Dims
from ..._core.tensor_base import wrap
from ..._kernels.arrays import Array
from ..._tensor import Tensor
from ._regions import Regions, pool_each

__all__ = ["RoIPool", "roi_pool"]


@fx.wrap
def roi_pool(input: Tensor, boxes: Regions, output_size: Dims, spatial_scale: float = 1.0) -> Tensor:
    """Round each box to whole pixels, cut it into `output_size` bins, and take their maxima: (K, C, *output_size)."""
    return pool_each("roi_pool", input, boxes, output_size, spatial_scale, _pool)


def _pool(image: Tensor, corners: Array, size: Sequence[int]) -> Tensor:
    left, top, right, bottom = np.trunc(corners + np.copysign(0.5, corners))
    rows, row_taps, has_rows = _bins(top, bottom, size[0], image.shape[1])
    columns, column_taps, has_columns = _bins(left, right, size[1], image.shape[2])
    # Along the rows first, so that the first of equal maxima in reading order gets the gradient.
    maxima: Tensor = image[:, rows, columns][:, :, column_taps].max(3)[0][:, row_taps].max(2)[0]
    return maxima.where(has_rows[:, None] & has_columns, 0)


def _bins(first: Array, last: Array, bins: int, pixels: int) -> tuple[slice, Tensor, Tensor]:
    """Along one axis: the pixels read, those of each bin among them, and whether each bin meets the image at all.

    A short bin repeats its last pixel.
    """
    edges = np.arange(bins + 1, dtype=first.dtype) * (np.maximum(last - first + 1, 1) / bins)
    starts, ends = (
        (each + first).clip(0, pixels).astype(np.int64) for each in (np.floor(edges[:-1]), np.ceil(edges[1:]))
    )
    taps = np.minimum(starts[:, None] + np.arange(max((ends - starts).max(), 1)), ends[:, None] - 1).clip(0)
    low = int(taps.min())
    return slice(low, int(taps.max()) + 1), wrap(taps - low), wrap(ends > starts)


class RoIPool(nn.Module):
    """See `roi_pool`."""

    _shown_by_name = ("output_size", "spatial_scale")

    def __init__(self, output_size: Dims, spatial_scale: float) -> None:
        super().__init__()
        self.output_size, self.spatial_scale = output_size, spatial_scale

    def forward(self, input: Tensor, rois: Regions) -> Tensor:
        return roi_pool(input, rois, self.output_size, self.spatial_scale)


explain_errors(globals(), "ops.")
