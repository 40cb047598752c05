"""Reading and writing the elements at which a mask holds."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from ..._base.devices import contiguous_format
from ..._core.recording import Rule, record, require_tensor
from ..._core.shapes import broadcast_shapes_of, check_broadcasts_to
from ..._core.tensor_base import TensorBase, wrap
from ..._core.writes import check_no_overlap, check_writable, write
from ..._kernels.arrays import Array, copy_into, is_expanded
from ..._kernels.elementwise import choose
from ..._kernels.primitives import has_values
from ..checks import require_same_type
from ..promotion import Operand, checked_number
from ..shape.views import broadcast_tensors
from ..tensor.copying import clone
from .gather import into_exact_out
from .getitem_setitem import pick, put

if TYPE_CHECKING:
    from ..._tensor import Tensor

__all__ = ["masked_fill", "masked_scatter", "masked_select"]


def _check_mask(name: str, input: Tensor, mask: Tensor) -> None:
    require_tensor(name, input)
    require_tensor(name, mask, "mask")
    if mask._array.dtype.kind != "b":
        raise RuntimeError(f"{name} only supports boolean masks, but got mask with dtype {mask.dtype}")


def fill_value(name: str, input: Tensor, value: Operand) -> Array:
    """A number, or a tensor with no dimensions, in the type of the tensor that it will fill."""
    if not isinstance(value, TensorBase):
        return checked_number(value, input.dtype)
    if value._array.ndim:
        raise RuntimeError(f"{name} only supports a 0-dimensional value tensor, but got shape {list(value.shape)}")
    return checked_number(value.item(), input.dtype) if has_values(value._array) else value.to(input.dtype)._array


def fill_where(name: str, input: Tensor, mask: Tensor, value: Operand) -> Tensor:
    """`masked_fill_` for a mask that is known to fit, recorded under `name`."""
    number = fill_value("masked_fill_", input, value)

    def change(array: Array) -> None:
        if is_expanded(array):
            np.copyto(array, number, where=mask._array)
        elif (filled := choose(mask._array, number, array, reusable=array)) is not array:
            copy_into(array, filled)

    return write(name, input, change, *_fill_rules(input, mask, value), allow_expanded=True)


def _fill_rules(input: Tensor, mask: Tensor, value: Operand) -> tuple[Rule, Rule]:
    return (
        (input, lambda grad, mask: masked_fill(grad, mask, 0), mask),
        (value, lambda grad, mask: masked_fill(grad, ~mask, 0), mask),
    )


def masked_fill_(input: Tensor, mask: Tensor, value: Operand) -> Tensor:
    """Set the elements at which the mask, broadcast, holds."""
    _check_mask("masked_fill_", input, mask)
    check_broadcasts_to("masked_fill_", mask._array.shape, input._array.shape)
    check_no_overlap("masked_fill_", input, (mask,))
    return fill_where("MaskedFillBackward0", input, mask, value)


def masked_fill(input: Tensor, mask: Tensor, value: Operand) -> Tensor:
    """`value` where the mask holds, and `input` elsewhere."""
    _check_mask("masked_fill", input, mask)
    broadcast_shapes_of((input._array.shape, mask._array.shape))
    filled = choose(mask._array, fill_value("masked_fill", input, value), input._array)
    return record("MaskedFillBackward0", wrap(filled), *_fill_rules(input, mask, value))


def masked_select(input: Tensor, mask: Tensor, *, out: Tensor | None = None) -> Tensor:
    """A vector of the elements at which the mask holds. The two broadcast."""
    _check_mask("masked_select", input, mask)
    return into_exact_out("masked_select", pick(*broadcast_tensors(input, mask)), out, input, mask)


def masked_scatter_(input: Tensor, mask: Tensor, source: Tensor) -> Tensor:
    """Write the first elements of `source`, in order, to where the mask holds."""
    _check_mask("masked_scatter_", input, mask)
    require_same_type("masked_scatter_", input=input, source=source)
    check_writable("masked_scatter_", input, recorded=False)
    mask = mask.expand_as(input)
    if not has_values(mask._array):
        return masked_fill_(input, mask, source.sum().to(input.dtype))  # for the shapes, any use of `source` will do
    # A mask that is expanded over the last dimensions picks whole slices.
    while mask.ndim > 1 and mask.stride(-1) == 0 and mask.size(-1):
        mask = mask[..., 0]
    shape = int(np.count_nonzero(mask._array)), *input.shape[mask.ndim :]
    if source.numel() < (count := math.prod(shape)):
        raise RuntimeError(f"masked_scatter_: the mask holds {count} times, but source has {source.numel()} elements")
    values = source.reshape(-1)[:count].reshape(shape)
    return put(input, (mask,), values.clone() if values._storage is input._storage else values)


def masked_scatter(input: Tensor, mask: Tensor, source: Tensor) -> Tensor:
    """`masked_scatter_` on a copy."""
    _check_mask("masked_scatter", input, mask)
    input, mask = broadcast_tensors(input, mask)
    return masked_scatter_(clone(input, memory_format=contiguous_format), mask, source)
