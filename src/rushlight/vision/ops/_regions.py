"""What the poolings over regions of interest (RoIs) share: reading the boxes, and visiting each."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np

from ..._core.shapes import Dims, per_axis
from ..._functions import cat, stack
from ..._kernels.arrays import Array
from ..._ops.checks import as_constant
from ..._tensor import Tensor

# Rows (image index, x1, y1, x2, y2), or the rows (x1, y1, x2, y2) of each image.
Regions: TypeAlias = Tensor | Sequence[Tensor]


def as_rois(boxes: Regions) -> Tensor:
    """As one tensor (K, 5)."""
    if isinstance(boxes, Tensor):
        if boxes.ndim != 2 or boxes.shape[1] != 5:
            raise AssertionError(f"one tensor of boxes must have shape (K, 5), but got {list(boxes.shape)}")
        return boxes
    if any(each.ndim != 2 or each.shape[1] != 4 for each in boxes):
        raise AssertionError(f"each image's boxes must have shape (L, 4), but got {[list(b.shape) for b in boxes]}")
    return cat([cat([each.new_full((len(each), 1), index), each], 1) for index, each in enumerate(boxes)])


def pool_each(
    name: str,
    input: Tensor,
    boxes: Regions,
    output_size: Dims,
    spatial_scale: float,
    pool: Callable[[Tensor, Array, Sequence[int]], Tensor],
) -> Tensor:
    """Stack `pool(image, scaled corners, output size)` for each box."""
    rois, size = as_rois(boxes).detach(), per_axis(name, "output_size", output_size, 2, 1)
    if input.ndim != 4 or 0 in input.shape[2:] or not input.is_floating_point():
        raise RuntimeError(
            f"{name} takes floating-point images (N, C, H, W), but got {input.dtype} {list(input.shape)}"
        )
    if len(rois) == 0 or input.is_meta:
        # Without values to read, but still in the graph.
        return input[:0].sum() + input.new_zeros(len(rois), input.shape[1], *size)
    wide = input if input.element_size() >= 4 else input.float()
    rows = rois.to(wide.dtype).numpy()
    valid = np.isfinite(rows).all(1) & (rows[:, 0] >= 0) & (rows[:, 0] < len(input))
    if not valid.all():
        raise RuntimeError(
            f"{name}: a box needs finite corners and an image index in [0, {len(input)}), "
            f"but got {rows[~valid][0].tolist()}"
        )
    images = wide.unbind()
    scale = as_constant(name, "spatial_scale", spatial_scale)
    return stack([pool(images[int(row[0])], row[1:] * scale, size) for row in rows]).to(input.dtype)
