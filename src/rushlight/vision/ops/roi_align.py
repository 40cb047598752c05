"""RoI align (He et al., 2017). Bilinear samples on a grid are separable, so a region is two matrix products."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from ... import fx, nn
from ..._core.argument_errors import explain_errors
from ..._core.shapes import Dims
from ..._core.tensor_base import wrap
from ..._kernels.arrays import Array
from ..._tensor import Tensor
from ._regions import Regions, pool_each

__all__ = ["RoIAlign", "roi_align"]


@fx.wrap
def roi_align(
    input: Tensor,
    boxes: Regions,
    output_size: Dims,
    spatial_scale: float = 1.0,
    sampling_ratio: int = -1,
    aligned: bool = False,
) -> Tensor:
    """Cut each box into `output_size` bins, and average bilinear samples of `input` in each: (K, C, *output_size).

    A bin has `sampling_ratio` samples each way, or about one a pixel if that is not positive.
    With `aligned`, the centre of the first pixel is at 0.5 and not at 0.
    """

    def pool(image: Tensor, corners: Array, size: Sequence[int]) -> Tensor:
        corners = corners - 0.5 if aligned else corners
        left, top = corners[:2]
        width, height = corners[2:] - corners[:2] if aligned else np.maximum(corners[2:] - corners[:2], 1)
        rows, down = _bin_weights(top, height, size[0], sampling_ratio, image.shape[1])
        columns, across = _bin_weights(left, width, size[1], sampling_ratio, image.shape[2])
        return down @ (image[:, rows, columns] @ across.t())

    return pool_each("roi_align", input, boxes, output_size, spatial_scale, pool)


def _bin_weights(start: Array, length: Array, bins: int, ratio: int, pixels: int) -> tuple[slice, Tensor]:
    """Along one axis: the pixels that a region reads, and the weight (bins, those pixels) of each in each bin."""
    step = length / bins
    count = ratio if ratio > 0 else max(math.ceil(step), 0)
    first, last = 0, bins * count
    if last > 4 * pixels and step > 0:
        # A box may be far larger than the image, and only the samples near the image are worth placing.
        spacing = float(step) / count
        first = min(max(math.floor((-1 - float(start)) / spacing) - 1, 0), last)
        last = min(last, first + math.ceil((pixels + 1) / spacing) + 3)
    owner, place = np.divmod(float(first) + np.arange(last - first, dtype=np.float64), float(count))
    points = start + owner.astype(start.dtype) * step + (place.astype(start.dtype) + 0.5) * step / float(count)
    # A sample up to one pixel outside the image reads its edge. The others are zero.
    inside = (points >= -1) & (points <= pixels)
    owner, points = owner[inside].astype(np.int64), points[inside].clip(0, pixels - 1)
    below = points.astype(np.int64)
    above, fraction = np.minimum(below + 1, pixels - 1), points - below
    low, high = (int(below.min()), int(above.max()) + 1) if len(points) else (0, 0)
    cells = np.concatenate([below, above]) - low + np.tile(owner, 2) * (high - low)
    weights = np.bincount(cells, np.concatenate([1 - fraction, fraction]), bins * (high - low)) / float(max(count, 1))
    return slice(low, high), wrap(weights.reshape(bins, high - low).astype(start.dtype))


class RoIAlign(nn.Module):
    """See `roi_align`."""

    _shown_by_name = ("output_size", "spatial_scale", "sampling_ratio", "aligned")

    def __init__(self, output_size: Dims, spatial_scale: float, sampling_ratio: int, aligned: bool = False) -> None:
        super().__init__()
        self.output_size, self.spatial_scale = output_size, spatial_scale
        self.sampling_ratio, self.aligned = sampling_ratio, aligned

    def forward(self, input: Tensor, rois: Regions) -> Tensor:
        return roi_align(input, rois, self.output_size, self.spatial_scale, self.sampling_ratio, self.aligned)


explain_errors(globals(), "ops.")
