"""Bounding boxes. Unless a format is named, a box is its corners (x1, y1, x2, y2)."""

from __future__ import annotations

import numpy as np

from ..._base.dtypes import float32
from ..._core.argument_errors import explain_errors
from ..._core.tensor_base import wrap
from ..._functions import arange, cat, stack
from ..._kernels import quiet
from ..._kernels.arrays import Array
from ..._tensor import Tensor
from . import _overlap
from ._overlap import check_boxes, widened

__all__ = [
    "batched_nms", "box_area", "box_convert", "box_iou", "clip_boxes_to_image", "complete_box_iou", "distance_box_iou",
    "generalized_box_iou", "masks_to_boxes", "nms", "remove_small_boxes",
]  # fmt: skip


def _check_format(fmt: str) -> None:
    if fmt in ("xywhr", "cxcywhr", "xyxyxyxy"):
        raise NotImplementedError(f"rotated boxes are not supported, but got the format {fmt!r}")
    if fmt not in ("xyxy", "xywh", "cxcywh"):
        raise ValueError(f"the format of boxes must be 'xyxy', 'xywh' or 'cxcywh', but got {fmt!r}")


def _corners(boxes: Tensor, fmt: str) -> Tensor:
    _check_format(fmt)
    if fmt == "xyxy":
        return boxes
    point, size = boxes[..., :2], boxes[..., 2:]
    return cat([point, point + size] if fmt == "xywh" else [point - 0.5 * size, point + 0.5 * size], -1)


def box_convert(boxes: Tensor, in_fmt: str, out_fmt: str) -> Tensor:
    """Convert between corners ("xyxy"), a corner and a size ("xywh"), and the centre and a size ("cxcywh")."""
    check_boxes(boxes)
    _check_format(out_fmt)
    if in_fmt == out_fmt:
        return boxes.clone()
    corners = _corners(boxes, in_fmt)
    if out_fmt == "xyxy":
        return corners
    low, high = corners[..., :2], corners[..., 2:]
    return cat([low if out_fmt == "xywh" else (low + high) / 2, high - low], -1)


def box_area(boxes: Tensor, fmt: str = "xyxy") -> Tensor:
    """The area of each box of (..., 4)."""
    _check_format(fmt)
    boxes = widened(boxes)
    return _overlap.area(_overlap.sides(boxes) if fmt == "xyxy" else boxes[..., 2:])


def _all_pairs(boxes1: Tensor, boxes2: Tensor, fmt: str = "xyxy") -> tuple[Tensor, Tensor]:
    return _corners(widened(boxes1), fmt)[..., :, None, :], _corners(widened(boxes2), fmt)[..., None, :, :]


def _box_inter_union(boxes1: Tensor, boxes2: Tensor, fmt: str = "xyxy") -> tuple[Tensor, Tensor]:
    """Private in torchvision too, but detectors import it."""
    return _overlap.intersection_and_union(*_all_pairs(boxes1, boxes2, fmt))


def box_iou(boxes1: Tensor, boxes2: Tensor, fmt: str = "xyxy") -> Tensor:
    """The intersection over the union, (..., N, M), of each of (..., N, 4) with each of (..., M, 4)."""
    return _overlap.iou(*_all_pairs(boxes1, boxes2, fmt))


def generalized_box_iou(boxes1: Tensor, boxes2: Tensor) -> Tensor:
    """`box_iou`, less the share of the box around both that neither covers (Rezatofighi et al., 2019)."""
    return _overlap.generalized_iou(*_all_pairs(boxes1, boxes2))


def distance_box_iou(boxes1: Tensor, boxes2: Tensor, eps: float = 1e-7) -> Tensor:
    """`box_iou`, less a penalty for the distance between the centres (Zheng et al., 2020)."""
    a, b = _all_pairs(boxes1, boxes2)
    return _overlap.iou(a, b) - _overlap.distance_penalty(a, b, eps)


def complete_box_iou(boxes1: Tensor, boxes2: Tensor, eps: float = 1e-7) -> Tensor:
    """`distance_box_iou`, less a penalty for different proportions."""
    a, b = _all_pairs(boxes1, boxes2)
    overlap = _overlap.iou(a, b)
    return overlap - _overlap.distance_penalty(a, b, eps) - _overlap.aspect_penalty(a, b, overlap, eps)


def clip_boxes_to_image(boxes: Tensor, size: tuple[int, int]) -> Tensor:
    """Move the corners into an image of `size`, which is (height, width)."""
    height, width = size
    return stack([boxes[..., 0::2].clamp(0, width), boxes[..., 1::2].clamp(0, height)], -1).reshape(boxes.shape)


def remove_small_boxes(boxes: Tensor, min_size: float) -> Tensor:
    """The indices of the boxes whose sides are both at least `min_size`."""
    check_boxes(boxes)
    rows: Tensor = (_overlap.sides(boxes) >= min_size).all(-1).nonzero()
    return rows[:, 0]


def masks_to_boxes(masks: Tensor) -> Tensor:
    """The first and last column and row that each mask of (N, H, W) covers. An empty mask gives zeros."""
    if masks.numel() == 0:
        return masks.new_zeros((0, 4), dtype=float32)
    if masks.ndim != 3:
        raise ValueError(f"masks must have shape (N, H, W), but got {list(masks.shape)}")
    covered = masks != 0
    (left, right), (top, bottom) = _extent(covered.any(1)), _extent(covered.any(2))
    return stack([left, top, right, bottom], 1).to(float32)


def _extent(covered: Tensor) -> tuple[Tensor, Tensor]:
    places = arange(covered.shape[1], device=covered.device)
    last = (places * covered).amax(1)
    return places.where(covered, last[:, None]).amin(1), last


def nms(boxes: Tensor, scores: Tensor, iou_threshold: float) -> Tensor:
    """Non-maximum suppression: the indices, best first, of the boxes that no better survivor overlaps too much."""
    order, ranked = _ranked(boxes, scores)
    return wrap(order[quiet().run(_survivors, ranked, iou_threshold)])


def batched_nms(boxes: Tensor, scores: Tensor, idxs: Tensor, iou_threshold: float) -> Tensor:
    """`nms`, in which only boxes of the same category in `idxs` suppress each other."""
    if boxes.numel() == 0:
        return wrap(np.empty(0, np.int64))
    order, ranked = _ranked(boxes, scores)
    if idxs.shape != scores.shape:
        raise RuntimeError(f"batched_nms: {len(boxes)} boxes need as many categories, but got {list(idxs.shape)}")
    categories, kept = idxs.numpy(force=True)[order], np.zeros(len(order), bool)
    for category in np.unique(categories):
        members = np.flatnonzero(categories == category)
        kept[members[quiet().run(_survivors, ranked[members], iou_threshold)]] = True
    return wrap(order[kept])


def _ranked(boxes: Tensor, scores: Tensor) -> tuple[Array, Array]:
    """The indices by falling score, and the boxes in that order."""
    if boxes.ndim != 2 or boxes.shape[1] != 4 or scores.shape != boxes.shape[:1]:
        raise RuntimeError(
            f"nms takes boxes (N, 4) and scores (N,), but got {list(boxes.shape)} and {list(scores.shape)}"
        )
    order = scores.detach().sort(stable=True, descending=True)[1].numpy()
    return order, widened(boxes).numpy(force=True)[order]


def _survivors(ranked: Array, threshold: float) -> Array:
    left, top, right, bottom = np.ascontiguousarray(ranked.T)
    areas, alive = (right - left) * (bottom - top), np.ones(len(ranked), bool)
    for best in range(len(ranked)):
        if alive[best]:
            rest = slice(best + 1, None)
            width = np.minimum(right[rest], right[best]) - np.maximum(left[rest], left[best])
            height = np.minimum(bottom[rest], bottom[best]) - np.maximum(top[rest], top[best])
            shared = np.maximum(width, 0) * np.maximum(height, 0)
            # The threshold is not rounded to the boxes' type. NaN, from two empty boxes, suppresses nothing.
            alive[rest] &= ~(shared / (areas[best] + areas[rest] - shared) > np.float64(threshold))
    return np.flatnonzero(alive)


explain_errors(globals(), "ops.")
