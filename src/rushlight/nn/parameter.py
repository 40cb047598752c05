"""The tensors that a module owns."""

from __future__ import annotations

from typing import Any, Self

from .._core.tensor_base import settle, wrap_shared
from .._ops.creation import empty
from .._tensor import Tensor


class Parameter(Tensor):
    """A leaf that a module lists in `parameters()` when it is assigned as an attribute."""

    _is_parameter = True

    def __new__(cls, data: Tensor | None = None, requires_grad: bool = True) -> Self:
        if not isinstance(data, Tensor | None):
            raise TypeError(f"Parameter data must be a Tensor, but got {type(data).__name__}")
        source = empty(0) if data is None else data
        result: Any = wrap_shared(settle(source), source._writes, cls)
        return result.requires_grad_(requires_grad)  # type: ignore[no-any-return]

    def __repr__(self) -> str:
        return f"Parameter containing:\n{super().__repr__()}"
