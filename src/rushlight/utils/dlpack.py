"""Exchanging tensors with other libraries through DLPack."""

from __future__ import annotations

from typing import Any

from .._ops.exchange import from_dlpack
from .._tensor import Tensor

__all__ = ["from_dlpack", "to_dlpack"]


def to_dlpack(tensor: Tensor) -> Any:
    """A capsule over the tensor's memory."""
    return tensor.detach().__dlpack__()
