"""Writing or combining elements by index along one dimension: the reverse of `gather`."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from ..._base.devices import contiguous_format
from ..._core.observers import announce
from ..._core.recording import identity, needs_grad, record, record_jointly, require_tensor
from ..._core.shapes import axis_of
from ..._core.tensor_base import TensorBase, wrap
from ..._core.writes import check_no_overlap, in_place, write
from ..._kernels.along_axis import key_along
from ..._kernels.arrays import Array, along, at_least_1d, broadcast, copy_into, empty, zeros
from ..._kernels.primitives import has_values
from ..._kernels.scatter import flat_places, scatter_along
from ..._kernels.sorting import argsort
from ..._kernels.value_checks import first_failure
from ..checks import require_same_type
from ..layout import row_major
from ..promotion import Number, Operand, checked_number, is_boolean, widened
from ..shape.cat_split import cat
from ..tensor.copying import clone
from .gather import check_index, gather, into_exact_out

if TYPE_CHECKING:
    from ..._tensor import Tensor

__all__ = ["scatter", "scatter_add", "scatter_reduce"]

_INT64 = np.dtype(np.int64)
_REDUCTIONS = ("sum", "prod", "mean", "amax", "amin")
# What `scatter` calls two of them.
_OLD_NAMES = {"add": "sum", "multiply": "prod"}


def _read(name: str, input: Tensor, dim: int, index: Tensor, src: Operand) -> tuple[int, Tensor]:
    """The axis, and one value for each index: `src` may be larger than `index`, or a number."""
    require_tensor(name, input)
    axis = axis_of(dim, input._array.ndim)
    check_index(name, input, axis, index)
    if not isinstance(src, TensorBase):
        return axis, wrap(checked_number(src, input.dtype)).expand(index.shape)
    require_same_type(name, input=input, src=src)
    if src._array.shape == index._array.shape:
        return axis, src
    if index._array.size == 0:
        return axis, src.reshape(-1)[:0].reshape(index.shape)
    shape, used = src._array.shape or (1,), index._array.shape or (1,)
    if len(shape) != len(used) or any(map(operator.gt, used, shape)):
        raise RuntimeError(
            f"{name}(): index {list(used)} must have as many dimensions as src {list(shape)}, and be no larger"
        )
    return axis, src.reshape(shape)[tuple(map(slice, used))].reshape(index.shape)


def _send(array: Array, axis: int, index: Array, values: Array, join: np.ufunc | None = None) -> None:
    """`scatter_along`, also for arrays with no dimensions."""
    scatter_along(at_least_1d(array), axis, at_least_1d(index), at_least_1d(values), join)


def _contiguous_copy(array: Array) -> Array:
    return copy_into(empty(array.shape, array.dtype, array), array)


def _erase(grad: Tensor, axis: int, index: Tensor) -> Tensor:
    return scatter(grad, axis, index, 0)


def scatter_(
    input: Tensor,
    dim: int,
    index: Tensor,
    src: Operand | None = None,
    *,
    value: Number | None = None,
    reduce: str | None = None,
) -> Tensor:
    """For `dim=0`, `input[index[i][j]][j] = src[i][j]`; or with `reduce`, "add" or "multiply" it in."""
    given = value if src is None else src
    if given is None or (src is not None and value is not None):
        raise TypeError("scatter() needs exactly one of src and value")
    axis, values = _read("scatter", input, dim, index, given)
    check_no_overlap("scatter", input, (index, src), allow_same=False)
    if reduce is None:
        return write(
            "ScatterBackward0",
            input,
            lambda array: _send(array, axis, index._array, values._array),
            (input, _erase, axis, index),
            (values, gather, axis, index),
        )
    if reduce not in _OLD_NAMES:
        raise RuntimeError(f"scatter(): reduce argument must be either add or multiply, but got {reduce!r}")
    return scatter_reduce_(input, axis, index, values, _OLD_NAMES[reduce])


def scatter(
    input: Tensor,
    dim: int,
    index: Tensor,
    src: Operand | None = None,
    *,
    value: Number | None = None,
    reduce: str | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """`scatter_` on a copy."""
    result = scatter_(clone(input, memory_format=contiguous_format), dim, index, src, value=value, reduce=reduce)
    return into_exact_out("scatter", result, out, index, src)


def scatter_add_(input: Tensor, dim: int, index: Tensor, src: Tensor) -> Tensor:
    """For `dim=0`, `input[index[i][j]][j] += src[i][j]`, once for each time that an index occurs."""
    require_tensor("scatter_add", src, "src")
    axis, values = _read("scatter_add", input, dim, index, src)
    check_no_overlap("scatter_add", input, (index, src), allow_same=False)
    return write(
        "ScatterAddBackward0",
        input,
        lambda array: _send(array, axis, index._array, values._array, np.add),
        (input, identity),
        (values, gather, axis, index),
    )


def scatter_add(input: Tensor, dim: int, index: Tensor, src: Tensor, *, out: Tensor | None = None) -> Tensor:
    """`scatter_add_` on a copy."""
    result = scatter_add_(clone(input, memory_format=contiguous_format), dim, index, src)
    return into_exact_out("scatter_add", result, out, index, src)


def scatter_reduce(
    input: Tensor,
    dim: int,
    index: Tensor,
    src: Tensor,
    reduce: str,
    *,
    include_self: bool = True,
    out: Tensor | None = None,
) -> Tensor:
    """Combine all that is sent to each element by "sum", "prod", "mean", "amax" or "amin".

    Without `include_self`, an element's old value counts only if nothing is sent to it.
    """
    require_tensor("scatter_reduce", src, "src")
    reduce = {"max": "amax", "min": "amin"}.get(reduce, reduce)
    if reduce not in _REDUCTIONS:
        raise RuntimeError(f"scatter_reduce(): reduce argument must be one of {_REDUCTIONS}, but got {reduce!r}")
    axis, values = _read("scatter_reduce", input, dim, index, src)
    if reduce == "mean" and is_boolean(input):
        raise NotImplementedError("scatter_reduce: the mean is not implemented for torch.bool")
    start = widened(input)
    values = values.to(start.dtype)
    if reduce in ("amax", "amin"):
        result = _extreme(start, axis, index, values, np.maximum if reduce == "amax" else np.minimum, include_self)
    else:
        if not include_self:
            start = scatter(start, axis, index, int(reduce == "prod"))
        # Without values, a product is as good as a sum.
        result = (_product if reduce == "prod" and has_values(index._array) else scatter_add)(
            start, axis, index, values
        )
    if reduce == "mean":
        counts = wrap(np.maximum(_counts(input._array, axis, index._array) + include_self, 1))
        result = result / counts if result.is_floating_point() else wrap(result._array // counts._array)
    return into_exact_out("scatter_reduce", row_major(result).to(input.dtype), out, index, src)


scatter_reduce_ = in_place(scatter_reduce)


def _counts(array: Array, axis: int, index: Array) -> Array:
    """How many values are sent to each element. Where the index is expanded, one count serves a whole axis."""
    shape = list(array.shape)
    for other in range(index.ndim if index.ndim == len(shape) and index.size else 0):
        if other != axis and index.strides[other] == 0 and index.shape[other] == shape[other]:
            index, shape[other] = index[along(other, slice(1))], 1
    sent = zeros(shape, _INT64, array)
    _send(sent, axis, index, broadcast(np.ones((), _INT64), index.shape), np.add)
    return sent


def _extreme(input: Tensor, axis: int, index: Tensor, values: Tensor, choose: np.ufunc, include_self: bool) -> Tensor:
    """The largest or smallest. Equal candidates share the gradient."""
    array = _contiguous_copy(input._array)
    if not include_self:
        _send(array, axis, index._array, values._array)
    _send(array, axis, index._array, values._array, choose)

    def share(grad: Tensor, _needed: Sequence[object], *saved: Tensor) -> tuple[Tensor, Tensor]:
        input, index, values, result = saved
        # As in PyTorch, an old value that ties takes a share even when it was left out, and that share is lost.
        input_won, value_won = input == result, values == gather(result, axis, index)
        each = grad / scatter_add(input_won.to(grad.dtype), axis, index, value_won.to(grad.dtype))
        kept = each * input_won
        return kept if include_self else _erase(kept, axis, index), gather(each, axis, index) * value_won

    result = wrap(array)
    if result.is_floating_point():
        record_jointly("ScatterReduceBackward0", (result,), (input, values), share, input, index, values, result)
    return result


def _product(input: Tensor, axis: int, index: Tensor, values: Tensor) -> Tensor:
    """The derivative by a factor is the product divided by it, unless that is zero or has overflowed."""
    if not (input.is_floating_point() and needs_grad(input, values)):
        _send(array := _contiguous_copy(input._array), axis, index._array, values._array, np.multiply)
        return announce("ScatterReduceBackward0", wrap(array), input, values, index)
    products = input.new_ones(input.shape)
    _send(products._array, axis, index._array, values._array, np.multiply)
    if first_failure(products._array, _is_normal) is not None:
        return _product_in_pairs(input, axis, index, values)
    rule = values, lambda grad, index, x, y: gather(grad * y, axis, index) / x, index, values, products
    return input * record("ScatterReduceBackward0", products, rule)


def _is_normal(values: Array) -> Array:
    normal: Array = np.isfinite(values) & (abs(values) >= np.finfo(values.dtype).tiny)
    return normal


def _product_in_pairs(input: Tensor, axis: int, index: Tensor, values: Tensor) -> Tensor:
    """Multiply the factors of each element in pairs until one is left. With no division, zeros need no care."""
    # For each index in turn, the position that it names in the flattened input.
    places = flat_places(input._array.shape or (1,), key_along(at_least_1d(index._array), axis)).ravel()
    order = argsort(places, 0)
    places, factors = places[order], values.reshape(-1)[wrap(order)]
    while (has_next := np.diff(places, append=-1) == 0).any():
        rank = np.arange(places.size) - np.searchsorted(places, places)
        firsts = np.flatnonzero(rank % 2 == 0)
        # A factor with no partner takes the 1 that is put at the end.
        seconds = np.where(has_next[firsts], firsts + 1, places.size)
        places, factors = places[firsts], factors[wrap(firsts)] * cat([factors, factors.new_ones(1)])[wrap(seconds)]
    return input * scatter_(input.new_ones(input.numel()), 0, wrap(places), factors).reshape(input.shape)
