"""The helpers of `torch._utils` that projects import, and what a tensor that PyTorch pickled asks for there."""

from __future__ import annotations

from collections.abc import Sequence

from ._functions import cat
from ._tensor import Tensor
from .serialization import _rebuild
from .serialization._plain_pickles import _load_from_bytes  # noqa: F401

_rebuild_tensor = _rebuild.tensor_v1
_rebuild_tensor_v2 = _rebuild.tensor_v2
_rebuild_tensor_v3 = _rebuild.tensor_v3
_rebuild_meta_tensor_no_storage = _rebuild.on_meta
_rebuild_parameter = _rebuild.parameter
_rebuild_parameter_with_state = _rebuild.parameter_with_state


def _flatten_dense_tensors(tensors: Sequence[Tensor]) -> Tensor:
    flat = [tensor.contiguous().view(-1) for tensor in tensors]
    return flat[0] if len(flat) == 1 else cat(flat)


def _unflatten_dense_tensors(flat: Tensor, tensors: Sequence[Tensor]) -> tuple[Tensor, ...]:
    sizes = [tensor.numel() for tensor in tensors]
    parts = flat[: sum(sizes)].split(sizes)
    return tuple(part.view_as(tensor) for part, tensor in zip(parts, tensors, strict=True))
