"""Reading what stands between the brackets of `tensor[...]`."""

from __future__ import annotations

import operator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..._core.tensor_base import TensorBase, wrap
from ..._kernels.arrays import Shape
from ..._kernels.fast_paths import fast_path
from ..._kernels.primitives import StandIn
from ..tensor.conversion import from_data

if TYPE_CHECKING:
    from ..._tensor import Tensor

EVERYTHING = slice(None)
_PLAIN_TYPES = np.dtype(np.int64), np.dtype(bool)


class Key(NamedTuple):
    """An index in the two steps that PyTorch takes.

    Integers, slices and None make a view first, and index tensors then pick from that view. NumPy
    instead counts an integer as one more index array, which can reorder the result's dimensions.
    """

    view: tuple[Any, ...]
    # A tensor or None for each dimension of the view, a mask standing for all that it covers.
    picks: tuple[Tensor | None, ...]


@fast_path
def plain_key(key: Any, shape: Shape) -> tuple[Any, ...] | None:
    """`Key.view` for the usual keys: integers in range, None, slices that step forwards, and one `...`."""
    items = key if type(key) is tuple else (key,)
    if len(ellipses := [place for place, item in enumerate(items) if item is ...]) == 1:
        unnamed = len(shape) + 1 - sum(item is not None for item in items)
        items = (*items[: ellipses[0]], *[EVERYTHING] * unnamed, *items[ellipses[0] + 1 :])
    named = [item for item in items if item is not None]
    if len(named) > len(shape):
        return None
    for item, size in zip(named, shape, strict=False):
        is_forward = type(item) is slice and (item.step is None or (type(item.step) is int and item.step > 0))
        if not (is_forward or (type(item) is int and -size <= item < size)):
            return None
    return (*items, ...)


def plain_picks(key: Any, ndim: int) -> tuple[Tensor | None, ...] | None:
    """A shortcut to `Key.picks` for keys that need no view: masks, int64 indices and `:`."""
    picks: list[Any] = []
    has_picks = False
    for item in key if type(key) is tuple else (key,):
        if type(item) is slice and item.start is item.stop is item.step is None:
            picks.append(None)
            ndim -= 1
            continue
        if not isinstance(item, TensorBase) or not (array := item._array).ndim or array.dtype not in _PLAIN_TYPES:
            return None
        picks.append(item)
        ndim, has_picks = ndim - (array.ndim if array.dtype.kind == "b" else 1), True
    return tuple(picks) if has_picks and ndim >= 0 else None


def read_key(key: Any, shape: Shape) -> Key:
    if plain := plain_key(key, shape):
        return Key(plain, ())
    items = [_read_item(item) for item in (key if type(key) is tuple or _stands_for_tuple(key) else (key,))]
    named = sum(_dimensions_used(item) for item in items)
    if named > len(shape):
        raise IndexError(f"too many indices for tensor of dimension {len(shape)}: got {named} for shape {list(shape)}")

    view: list[Any] = []
    picks: list[Any] = []
    axis, unnamed, has_picks = 0, len(shape) - named, False
    for item in items:
        if type(item) is int:
            if not -shape[axis] <= item < shape[axis]:
                raise IndexError(f"index {item} is out of bounds for dimension {axis} with size {shape[axis]}")
            view.append(item)
        elif item is None or type(item) is slice:
            view.append(item)
            picks.append(None)
        elif item is ...:
            view += [EVERYTHING] * unnamed
            picks += [None] * unnamed
            axis, unnamed = axis + unnamed, 0
        else:
            has_picks = True
            # A mask with no dimensions adds one, and keeps or drops it.
            view += [EVERYTHING] * _dimensions_used(item) or [None]
            picks.append(item if _dimensions_used(item) else item.reshape(1))
        axis += _dimensions_used(item)
    # The final ellipsis makes NumPy return a view even when no dimension is left.
    return Key((*view, ...), tuple(picks) if has_picks else ())


def _stands_for_tuple(key: object) -> bool:
    """A short list that holds slices, sequences or tensors indexes one dimension with each."""
    if isinstance(key, tuple):
        return True
    nested = (TensorBase, np.ndarray, list, tuple, range, slice, type(...), type(None))
    return isinstance(key, list) and len(key) < 32 and any(isinstance(item, nested) for item in key)


def _dimensions_used(item: Any) -> int:
    if item is None or item is ...:
        return 0
    return item._array.ndim if isinstance(item, TensorBase) and item._array.dtype.kind == "b" else 1


def _read_item(item: Any) -> Any:
    """An int, a slice, None, an ellipsis, or a tensor of indices or of bools."""
    if type(item) is int or item is None or item is ...:
        return item
    if type(item) is slice:
        if item.step is not None and operator.index(item.step) <= 0:
            raise ValueError(f"step must be greater than zero, but got {item.step}")
        return item
    if isinstance(item, np.integer):
        return int(item)
    if isinstance(item, list | tuple | range | np.ndarray | bool | np.bool_):
        item = from_data(item)
        if item._array.dtype.kind != "b" and item._array.dtype != np.uint8:
            item = item.long()
    if not isinstance(item, TensorBase):
        if hasattr(item, "__index__"):
            return operator.index(item)
        error = TypeError if isinstance(item, str) else IndexError
        raise error(
            f"only integers, slices, ellipsis, None and integer or bool tensors are valid indices, not {item!r}"
        )
    if item._array.dtype.kind == "i" and item._array.ndim == 0:
        # Under `vmap` it differs from sample to sample, and so picks.
        is_batched = isinstance(item._array, StandIn) and item._array.has_values
        return item.long() if is_batched else int(item._array)  # type: ignore[attr-defined]
    return read_pick(item)  # type: ignore[arg-type]


def read_pick(index: Tensor) -> Tensor:
    """A tensor of indices or of bools. Bytes count as bools."""
    array = index._array
    if array.dtype == np.uint8:
        return wrap(array != 0)
    if array.dtype not in (np.int64, np.int32, np.bool_):
        raise IndexError(f"tensors used as indices must be long, int, byte or bool tensors, but got {array.dtype}")
    return index
