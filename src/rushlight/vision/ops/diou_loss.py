"""The distance IoU loss."""

from __future__ import annotations

from ..._core.argument_errors import explain_errors
from ..._tensor import Tensor
from . import _overlap
from ._losses import as_floats, reduced_over_boxes

__all__ = ["distance_box_iou_loss"]


def distance_box_iou_loss(boxes1: Tensor, boxes2: Tensor, reduction: str = "none", eps: float = 1e-7) -> Tensor:
    """One minus `distance_box_iou`, of each box with its counterpart."""
    a, b = as_floats(boxes1), as_floats(boxes2)
    return reduced_over_boxes(1 - _overlap.iou(a, b, eps) + _overlap.distance_penalty(a, b, eps), reduction)


explain_errors(globals(), "ops.")
