"""RoI align over a feature pyramid."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence

from ... import nn
from ..._core.argument_errors import explain_errors
from ..._core.shapes import Dims
from ..._functions import cat
from ..._tensor import Tensor
from ...nn.modules.utils import _pair
from ._regions import as_rois
from .boxes import box_area
from .roi_align import roi_align

__all__ = ["LevelMapper", "MultiScaleRoIAlign"]


class LevelMapper:
    """Chooses a level for each box: `canonical_level` for a side of `canonical_scale`, and one more for twice that."""

    def __init__(
        self, k_min: int, k_max: int, canonical_scale: int = 224, canonical_level: int = 4, eps: float = 1e-6
    ) -> None:
        self.k_min, self.k_max, self.s0, self.lvl0, self.eps = k_min, k_max, canonical_scale, canonical_level, eps

    def __call__(self, boxlists: Sequence[Tensor]) -> Tensor:
        """The levels, counted from `k_min`."""
        side = box_area(cat(list(boxlists))).sqrt()
        level = ((side / self.s0).log2() + self.lvl0 + self.eps).floor()
        return level.clamp(self.k_min, self.k_max).long() - self.k_min


class MultiScaleRoIAlign(nn.Module):
    """`roi_align` of each box from the feature map that suits its size. The first call fixes the maps' scales."""

    _shown_by_name = ("featmap_names", "output_size", "sampling_ratio")

    def __init__(
        self,
        featmap_names: list[str],
        output_size: Dims,
        sampling_ratio: int,
        *,
        canonical_scale: int = 224,
        canonical_level: int = 4,
    ) -> None:
        super().__init__()
        self.featmap_names, self.output_size, self.sampling_ratio = featmap_names, _pair(output_size), sampling_ratio
        self.canonical_scale, self.canonical_level = canonical_scale, canonical_level
        self.scales: list[float] | None = None
        self.map_levels: LevelMapper | None = None

    def forward(self, x: Mapping[str, Tensor], boxes: list[Tensor], image_shapes: list[tuple[int, int]]) -> Tensor:
        """`x` has the maps from the finest to the coarsest, and `boxes` are in the pixels of images of those shapes."""
        maps = [features for name, features in x.items() if name in self.featmap_names]
        if not maps:
            raise ValueError(f"none of the feature maps {list(x)} is among {self.featmap_names}")
        if self.scales is None or self.map_levels is None:
            if not image_shapes:
                raise ValueError("image_shapes must hold the (height, width) of each image, but is empty")
            height = max(shape[0] for shape in image_shapes)
            halvings = [round(math.log2(height / features.shape[-2])) for features in maps]
            self.scales = [2.0**-count for count in halvings]
            self.map_levels = LevelMapper(halvings[0], halvings[-1], self.canonical_scale, self.canonical_level)
        rois = as_rois(boxes)
        if len(maps) == 1:
            return roi_align(maps[0], rois, self.output_size, self.scales[0], self.sampling_ratio)
        levels = self.map_levels(boxes)
        result = maps[0].new_zeros(len(rois), maps[0].shape[1], *self.output_size)
        for level, (features, scale) in enumerate(zip(maps, self.scales, strict=True)):
            chosen = (levels == level).nonzero()[:, 0]
            pooled = roi_align(features, rois[chosen], self.output_size, scale, self.sampling_ratio)
            result[chosen] = pooled.to(result.dtype)
        return result


explain_errors(globals(), "ops.")
