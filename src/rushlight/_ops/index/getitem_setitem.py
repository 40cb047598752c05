"""`tensor[key]` and `tensor[key] = value`."""

from __future__ import annotations

import itertools
import math
import operator
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ..._core.grad_mode import mode
from ..._core.graph import PartialGradient
from ..._core.recording import Rule, identity, record, require_tensor
from ..._core.shapes import axis_of, check_broadcasts_to
from ..._core.tensor_base import TensorBase, is_strided, settle, wrap
from ..._core.views import record_view
from ..._core.writes import check_no_overlap, write
from ..._kernels import along_axis
from ..._kernels.arrays import Array, Shape, along, cast, copy_into, widen, zeros
from ..._kernels.index_keys import picked_shape
from ..._kernels.primitives import has_values
from ..._kernels.scatter import add_picked, write_picked
from ..checks import require_same_type
from ..layout import Order, laid_out, stride_order, strides_of, unless_row_major
from ..promotion import checked_number, is_boolean
from ..tensor.conversion import from_data
from ..tensor.copying import clone, copy_, fill_
from .keys import EVERYTHING, plain_key, plain_picks, read_key, read_pick

if TYPE_CHECKING:
    from ..._tensor import Tensor

__all__ = ["index_put", "index_put_", "narrow", "select"]

# Made once: a union in a call to `isinstance` is built anew each time.
_SEQUENCES = np.ndarray, list, tuple
_ASSIGNED = TensorBase, int, float, complex, np.number, np.bool_


def getitem(input: Tensor, key: Any) -> Tensor:
    """A view for integers, slices, None and `...`; a copy for masks and tensors of indices."""
    if view := plain_key(key, input._array.shape):
        return slice_view(input, view)
    if picks := plain_picks(key, input._array.ndim):
        return pick(input, *picks)
    view, picks = read_key(key, input._array.shape)
    if not picks:
        return slice_view(input, view)
    return pick(_narrowed(input, view), *picks)


def _narrowed(input: Tensor, view: tuple[Any, ...]) -> Tensor:
    for item in view[:-1]:
        if item is not EVERYTHING:
            return slice_view(input, view)
    return input


def slice_view(input: Tensor, key: tuple[Any, ...]) -> Tensor:
    """The view at a checked key of integers, slices and None, which ends in an ellipsis."""
    shape = input._array.shape
    name = "SelectBackward0" if len(key) > 1 and type(key[-2]) is int else "SliceBackward0"
    return record_view(name, settle(input)[key], (input, lambda grad: _embed(grad, key, shape)))


def _embed(part: Tensor, key: tuple[Any, ...], shape: Shape) -> Tensor | PartialGradient:
    """Zeros with `part` at a slice: the adjoint of `slice_view`."""
    if not mode.enabled:
        return PartialGradient(key, part)
    whole = zeros(shape, part._array.dtype, part._array)
    copy_into(whole[key], part._array)
    return record("SliceBackwardBackward0", wrap(whole), (part, lambda grad: slice_view(grad, key)))


def select(input: Tensor, dim: int, index: int) -> Tensor:
    """One slice along a dimension, as a view without that dimension."""
    require_tensor("select", input)
    length, position = input.size(dim), operator.index(index)
    if not -length <= position < length:
        raise IndexError(f"select(): index {position} out of range for shape {list(input.shape)} at dimension {dim}")
    return slice_view(input, along(axis_of(dim, input.ndim), position))


def narrow(input: Tensor, dim: int, start: int | Tensor, length: int) -> Tensor:
    """A view of `length` consecutive slices along a dimension."""
    require_tensor("narrow", input)
    if input.ndim == 0 or length < 0:
        raise RuntimeError(
            f"narrow() needs a dimension and a non-negative length, got {list(input.shape)} and {length}"
        )
    if isinstance(start, TensorBase) and (start.ndim or start._array.dtype.kind not in "iu"):
        raise RuntimeError(f"narrow(): start must be an 0-dim integral Tensor, got {start.dtype} {list(start.shape)}")
    size, first = input.size(dim), operator.index(start)
    if not -size <= first <= size:
        raise IndexError(f"narrow(): start out of range (expected to be in [{-size}, {size}], but got {first})")
    first += size * (first < 0)
    if first + length > size:
        raise RuntimeError(f"narrow(): start ({first}) + length ({length}) exceeds dimension size ({size})")
    return slice_view(input, along(axis_of(dim, input.ndim), slice(first, first + length)))


def _numpy_key(picks: Sequence[Tensor | None]) -> tuple[Any, ...]:
    return tuple([EVERYTHING if index is None else index._array for index in picks])


def pick(input: Tensor, *picks: Tensor | None) -> Tensor:
    shape = input._array.shape
    rule: Rule = input, lambda grad, *picks: _add_picked(grad, picks, shape), *picks
    result = wrap(along_axis.pick(input._array, _numpy_key(picks)))
    if not result._array.size:
        _check_masks(shape, picks)
    if result._array.ndim > 1 and any(each is not None and is_strided(each) for each in (input, *picks)):
        laid_out(result, _picked_order(result._array.shape, input, picks))
    return record("IndexBackward0", result, rule)


def _check_masks(shape: Shape, picks: Sequence[Tensor | None]) -> None:
    """NumPy lets an empty mask pass for one of any size."""
    axis = 0
    for index in picks:
        if index is None or not is_boolean(index):
            axis += 1
            continue
        if index._array.shape != shape[axis : axis + index.ndim]:
            raise IndexError(
                f"The shape of the mask {list(index.shape)} does not match the shape of the indexed tensor "
                f"{list(shape)} at index {axis}"
            )
        axis += index.ndim


def _picked_order(shape: Shape, input: Tensor, picks: Sequence[Tensor | None]) -> Order | None:
    """That of an element-wise op on the indices, and on the input without the dimensions that they pick from."""
    is_picked: list[bool] = []
    for index in picks:
        is_picked += [index is not None] * (index.ndim if index is not None and is_boolean(index) else 1)
    kept = [step for step, picked in itertools.zip_longest(strides_of(input), is_picked) if not picked]
    # The dimensions of the indices replace those that they pick from, or come first if those lie apart.
    is_one_run = sum(picked for picked, _ in itertools.groupby(is_picked)) == 1
    before = is_picked.index(True) if is_one_run else 0
    new, after = len(shape) - len(kept), len(kept) - before
    operands = [(shape, (*kept[:before], *[0] * new, *kept[before:]))]
    for index in picks:
        if index is not None:
            own = (shape[before + new - 1],) if is_boolean(index) else index._array.shape
            steps = (1,) if is_boolean(index) else strides_of(index)
            # As a view with as many dimensions as the result.
            ahead, outer, inner = before + new - len(own), math.prod(own[:1] + steps[:1]), steps[-1:] or (1,)
            operands.append(((1,) * ahead + own + (1,) * after, (outer,) * ahead + steps + inner * after))
    return unless_row_major(shape, stride_order(shape, tuple(operands)))


def _add_picked(values: Tensor, picks: Sequence[Tensor | None], shape: Shape) -> Tensor:
    """The adjoint of `pick`: an element that was picked several times gets the sum."""
    wide = widen(values._array)
    total = zeros(shape, wide.dtype, wide)
    add_picked(total, _numpy_key(picks), wide)
    return record("IndexPutBackward0", wrap(cast(total, values._array.dtype)), (values, pick, *picks))


def setitem(input: Tensor, key: Any, value: Any) -> None:
    """Write a tensor, an array or a number, broadcast, to what `input[key]` selects."""
    picks: Sequence[Tensor | None] | None = ()
    if not (view := plain_key(key, input._array.shape)):
        picks = plain_picks(key, input._array.ndim)
        view, picks = ((...,), picks) if picks else read_key(key, input._array.shape)
    if isinstance(value, _SEQUENCES):
        value = from_data(value, input.dtype)
    elif not isinstance(value, _ASSIGNED):
        raise TypeError(f"can't assign a {type(value).__name__} to a {input.type()}")
    target = _narrowed(input, view)
    if picks:
        put(target, picks, value if isinstance(value, TensorBase) else wrap(checked_number(value, input.dtype)))  # type: ignore[arg-type]
    elif isinstance(value, TensorBase):
        copy_(target, _without_leading_ones(value, target._array.ndim))  # type: ignore[arg-type]
    else:
        fill_(target, value)


def _without_leading_ones(value: Tensor, ndim: int) -> Tensor:
    extra = value._array.ndim - ndim
    return value.reshape(value.shape[extra:]) if extra > 0 and set(value.shape[:extra]) == {1} else value


def _checked_shape(shape: Shape, key: tuple[Any, ...]) -> Shape:
    """That of what a key picks. Picking from an array of empty elements finds it without data, or explains why not."""
    return picked_shape(shape, key) or along_axis.pick(np.broadcast_to(np.empty((), []), shape), key).shape


def _has_plain_arrays(*items: Array | slice) -> bool:
    for item in items:  # noqa: SIM110 - a generator takes twice as long
        if item is not EVERYTHING and not (type(item) is np.ndarray and item.size):
            return False
    return True


def put(target: Tensor, picks: Sequence[Tensor | None], values: Tensor, accumulate: bool = False) -> Tensor:
    """Write, or add, `values` at the picked elements."""
    if values.dtype is not target.dtype:
        if values.ndim:
            raise RuntimeError(
                f"Index put requires the source and destination dtypes match, got {target.dtype} for the "
                f"destination and {values.dtype} for the source"
            )
        values = values.to(target.dtype)
    key = _numpy_key(picks)
    # NumPy checks the key itself before it writes one number, which fits any shape.
    if values._array.ndim or accumulate or not _has_plain_arrays(target._array, *key):
        is_unknown = any(is_boolean(each) and not has_values(each._array) for each in picks if each is not None)
        shape = values._array.shape if is_unknown else _checked_shape(target._array.shape, key)
        if 0 in shape:
            _check_masks(target._array.shape, picks)
        values = _without_leading_ones(values, len(shape))
        check_broadcasts_to("index_put_", values._array.shape, shape)
    check_no_overlap("index_put_", target, (values, *picks), allow_same=False)

    def change(array: Array) -> None:
        (add_picked if accumulate else write_picked)(array, _numpy_key(picks), values._array)

    def erase(grad: Tensor, *picks: Tensor | None) -> Tensor:
        return put(grad.clone(), picks, grad.new_zeros(()))

    kept: Any = (target, identity) if accumulate else (target, erase, *picks)
    return write("IndexPutBackward0", target, change, kept, (values, pick, *picks), allow_expanded=True)


def index_put_(input: Tensor, indices: Sequence[Tensor], values: Tensor, accumulate: bool = False) -> Tensor:
    """`input[indices] = values`; with `accumulate`, add them, once for each time that an index occurs."""
    require_tensor("index_put_", input)
    require_tensor("index_put_", values, "values")
    if not isinstance(indices, tuple | list) or not all(isinstance(index, TensorBase) for index in indices):
        raise TypeError(f"index_put_(): argument 'indices' must be a tuple of Tensors, not {indices!r}")
    require_same_type("index_put_", input=input, values=values)
    return put(input, [read_pick(index) for index in indices], values, accumulate)


def index_put(input: Tensor, indices: Sequence[Tensor], values: Tensor, accumulate: bool = False) -> Tensor:
    """`index_put_` on a copy."""
    return index_put_(clone(input), indices, values, accumulate)
