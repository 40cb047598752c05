"""The complete IoU loss."""

from __future__ import annotations

from ..._core.argument_errors import explain_errors
from ..._tensor import Tensor
from . import _overlap
from ._losses import as_floats, reduced_over_boxes

__all__ = ["complete_box_iou_loss"]


def complete_box_iou_loss(boxes1: Tensor, boxes2: Tensor, reduction: str = "none", eps: float = 1e-7) -> Tensor:
    """One minus `complete_box_iou`, of each box with its counterpart."""
    a, b = as_floats(boxes1), as_floats(boxes2)
    overlap = _overlap.iou(a, b, eps)
    penalty = _overlap.distance_penalty(a, b, eps) + _overlap.aspect_penalty(a, b, overlap, eps)
    return reduced_over_boxes(1 - overlap + penalty, reduction)


explain_errors(globals(), "ops.")
