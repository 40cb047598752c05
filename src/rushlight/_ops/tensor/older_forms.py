"""What older programs still call: an inclusive `arange`, reshaping by another name, and Python loops over elements."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from ..._base.devices import Device, layout
from ..._core.shapes import Dims, new_shape
from ..checks import require_same_type, require_tensors
from ..promotion import Operand
from .creation import arange, as_constant_number, chosen_type, created

if TYPE_CHECKING:
    from ..._base.dtypes import dtype as DType
    from ..._tensor import Tensor

__all__ = ["range"]


def range(
    start: Operand,
    end: Operand,
    step: Operand = 1,
    *,
    out: Tensor | None = None,
    dtype: DType | None = None,
    layout: layout | None = None,
    device: Device = None,
    requires_grad: bool = False,
) -> Tensor:
    """`arange` that includes `end`, and has the default floating-point type whatever its limits."""
    first, last, stride = (as_constant_number("range", "start, end or step", each) for each in (start, end, step))
    if stride == 0 or not 0 <= (last - first) / stride < 2**63:
        raise RuntimeError(f"range: cannot step from {first} to {last} by {stride}")
    positions = arange(int((last - first) / stride) + 1, device=device).double()
    return created((positions * stride + first).to(chosen_type(dtype, out)), out, device, layout, requires_grad)


def resize(self: Tensor, *sizes: Dims) -> Tensor:
    """A contiguous `reshape`."""
    if math.prod(shape := new_shape("resize", sizes)) != self.numel():
        raise RuntimeError(f"resize: cannot turn shape {list(self.shape)} into {list(shape)}; use resize_")
    return self.contiguous().view(shape)


def resize_as(self: Tensor, tensor: Tensor) -> Tensor:
    """`resize` to the shape of another tensor."""
    require_tensors("resize_as", tensor=tensor)
    return resize(self, tensor.shape)


def _for_each(name: str, function: Callable[..., Any], self: Tensor, *others: Tensor) -> Tensor:
    if any(each.requires_grad for each in (self, *others)):
        raise RuntimeError(f"{name}() has no derivative, but a tensor requires grad; detach() it first")
    columns = [each.expand(self.shape).reshape(-1).tolist() for each in (self, *others)]
    return self.copy_(self.new_tensor(list(map(function, *columns))).view(self.shape))


def apply_(self: Tensor, callable: Callable[[Any], Any]) -> Tensor:
    """Replace each element with what a Python function gives for it."""
    return _for_each("apply_", callable, self)


def map_(self: Tensor, other: Tensor, callable: Callable[[Any, Any], Any]) -> Tensor:
    """`apply_` with a second argument, from `other`."""
    require_same_type("map_", self=self, other=other)
    return _for_each("map_", callable, self, other)
