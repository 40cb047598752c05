"""The largest and smallest elements, and where they are."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ..._core.observers import announce, observers
from ..._core.recording import record, require_tensor
from ..._core.shapes import Dims, axes_of, axis_of
from ..._core.tensor_base import TensorBase, wrap
from ..._core.writes import into_out
from ..._kernels import integers, reduce
from ..._kernels.arrays import Array, Shape, at_least_1d, widen
from .. import return_types
from ..index.gather import take_along
from ..pointwise.comparison import maximum, minimum, where
from .sum_mean import check_out_type, finish, spread_over

if TYPE_CHECKING:
    from ..._tensor import Tensor

__all__ = ["amax", "amin", "aminmax", "argmax", "argmin", "max", "min"]

_FORMS = {"max": (maximum, True, return_types.max), "min": (minimum, False, return_types.min)}


def max(
    input: Tensor,
    dim: int | Tensor | None = None,
    keepdim: bool = False,
    *,
    other: Tensor | None = None,
    out: Tensor | Sequence[Tensor] | None = None,
) -> Any:
    """The largest element; with `dim`, the values and indices along it; with a tensor, `maximum`."""
    return _extreme("max", input, dim, keepdim, other, out)


def min(
    input: Tensor,
    dim: int | Tensor | None = None,
    keepdim: bool = False,
    *,
    other: Tensor | None = None,
    out: Tensor | Sequence[Tensor] | None = None,
) -> Any:
    """The smallest element; with `dim`, the values and indices along it; with a tensor, `minimum`."""
    return _extreme("min", input, dim, keepdim, other, out)


def argmax(input: Tensor, dim: int | None = None, keepdim: bool = False, *, out: Tensor | None = None) -> Tensor:
    """The index of the first largest element, along `dim` or in the flattened tensor."""
    return into_out(_position("argmax", True, input, dim, keepdim), out)


def argmin(input: Tensor, dim: int | None = None, keepdim: bool = False, *, out: Tensor | None = None) -> Tensor:
    """The index of the first smallest element, along `dim` or in the flattened tensor."""
    return into_out(_position("argmin", False, input, dim, keepdim), out)


def amax(input: Tensor, dim: Dims | None = (), keepdim: bool = False, *, out: Tensor | None = None) -> Tensor:
    """The largest values over any dimensions. Equal elements share the gradient."""
    return _over("amax", True, input, dim, keepdim, out)


def amin(input: Tensor, dim: Dims | None = (), keepdim: bool = False, *, out: Tensor | None = None) -> Tensor:
    """The smallest values over any dimensions. Equal elements share the gradient."""
    return _over("amin", False, input, dim, keepdim, out)


def aminmax(
    input: Tensor, *, dim: int | None = None, keepdim: bool = False, out: Sequence[Tensor] | None = None
) -> return_types.aminmax:
    """`amin` and `amax` together."""
    require_tensor("aminmax", input)
    if dim is None and out is None and not observers and (found := integers.limits(input._array)) is not None:
        shape = (1,) * input.ndim if keepdim else ()
        return return_types.aminmax._of([wrap(np.array(each).reshape(shape)) for each in found], None)
    return return_types.aminmax._of((amin(input, dim, keepdim), amax(input, dim, keepdim)), out)


def _over(name: str, largest: bool, input: Tensor, dim: Dims | None, keepdim: bool, out: Tensor | None) -> Tensor:
    require_tensor(name, input)
    check_out_type(name, out, input.dtype)
    shape, axes = input._array.shape, axes_of(dim, input.ndim)
    if dim in (None, (), []):
        _require_elements(name, input)
    for axis in axes:
        _require_filled(name, shape, axis, axis)

    def share(grad: Tensor, x: Tensor, extreme: Tensor) -> Tensor:
        # Unlike in `max`, nothing equals a NaN, so the gradient of its whole slice is NaN.
        wins = x == spread_over(extreme, shape, axes)
        return spread_over(grad / wins.sum(axes, keepdim), shape, axes) * wins

    result = finish(reduce.extreme(input._array, axes, largest), axes, keepdim)
    return into_out(record(f"{name.title()}Backward0", result, (input, share, input, result)), out)


def _require_elements(name: str, input: Tensor) -> None:
    require_tensor(name, input)
    if input._array.size == 0:
        raise RuntimeError(f"{name}(): a tensor of shape {list(input.shape)} has no elements; give a dim")


def _extreme(name: str, input: Tensor, dim: Any, keepdim: bool, other: Tensor | None, out: Any) -> Any:
    """The three forms of `max` or of `min`."""
    pairwise, largest, named = _FORMS[name]
    if other is None and isinstance(dim, TensorBase) and not keepdim:
        dim, other = None, dim
    if dim is not None and other is None:
        array, axis = filled_axis(name, input, dim)
        indices = reduce.extreme_position(array, axis, largest)
        return named._of(take_along(f"{name.title()}Backward0", input, indices, axis, squeeze=not keepdim), out)
    if keepdim or dim is not None:
        raise TypeError(f"{name}() takes keepdim only with a dim, and neither with other, but got {dim=}, {keepdim=}")
    if other is not None:
        return pairwise(input, other, out=out)
    _require_elements(name, input)
    value = reduce.extreme(input._array, tuple(range(input.ndim)), largest)
    return into_out(shared_extreme(f"{name.title()}Backward1", value, input), out)


def shared_extreme(name: str, value: Array, input: Tensor) -> Tensor:
    """A value that was picked from all elements, whose gradient is shared evenly among those that equal it."""

    def share(grad: Tensor, x: Tensor, extreme: Tensor) -> Tensor:
        wins = (x == extreme) | (x.isnan() & extreme.isnan())
        return where(wins, grad / wins.sum(), 0)

    result = wrap(value.reshape(()))
    return record(name, result, (input, share, input, result))


def comparable(name: str, input: Tensor, dim: int) -> tuple[Array, int]:
    """An array of at least one dimension to compare in, and the axis for `dim`."""
    require_tensor(name, input)
    return at_least_1d(widen(input._array)), axis_of(dim, input.ndim)


def filled_axis(name: str, input: Tensor, dim: int) -> tuple[Array, int]:
    """`comparable`, for an axis that must not be empty."""
    array, axis = comparable(name, input, dim)
    _require_filled(name, array.shape, axis, dim)
    return array, axis


def _require_filled(name: str, shape: Shape, axis: int, dim: int) -> None:
    if shape and shape[axis] == 0:
        raise IndexError(
            f"{name}(): Expected reduction dim {dim} to have non-zero size, but the shape is {list(shape)}"
        )


def _position(name: str, largest: bool, input: Tensor, dim: int | None, keepdim: bool) -> Tensor:
    require_tensor(name, input)
    if input._array.dtype.kind == "b":
        raise RuntimeError(f"{name}(): does not support bool input")
    if dim is None:
        array, axis = filled_axis(name, wrap(input._array.reshape(-1)), 0)
        result = wrap(reduce.extreme_position(array, axis, largest).reshape((1,) * input.ndim if keepdim else ()))
    else:
        array, axis = filled_axis(name, input, dim)
        result = finish(reduce.extreme_position(array, axis, largest), (axis,), keepdim and input.ndim > 0)
    return announce("indices", result, input) if observers else result
