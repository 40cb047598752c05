"""The way of a public op that is given batched tensors.

The op first runs as it stands, and its arrays answer by their rules. If that stops, it runs with all its tensors
batched, for it may have wanted to write a batch into a copy of one that is not. Failing that, it runs on each sample.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from ..._base.interceptors import calls
from ..._core.dispatch import Op
from ..._core.recording import needs_grad
from ..._core.tensor_base import TensorBase, wrap
from ..._kernels.arrays import copy_into, empty
from ..._kernels.batched import Level, NoRule, leaves, mapped
from ..._kernels.batched.array import refuse_write
from ..._kernels.gate import Arguments, Keywords
from . import strides
from .levels import levels_among, levels_in, lift, unbatch
from .samples import is_in_place, on_each_sample

if TYPE_CHECKING:
    from ..._tensor import Tensor

_TO_PYTHON = frozenset({
    "__array__", "__bool__", "__complex__", "__contains__", "__dlpack__", "__float__", "__index__", "__int__",
    "allclose", "data_ptr", "equal", "is_nonzero", "item", "numpy", "tolist", "untyped_storage",
})  # fmt: skip
_DYNAMIC_SHAPES = frozenset({"argwhere", "masked_select", "nonzero", "unique", "unique_consecutive"})
_RESIZING = frozenset({"resize_", "resize_as_", "set_"})
_NEW = frozenset({"new_empty", "new_empty_strided", "new_full", "new_ones", "new_zeros"})
_TO_TEXT = frozenset({"__format__", "__repr__", "__str__"})
_INDEXING = frozenset({"__getitem__", "__setitem__"})
_SPECIAL = _TO_PYTHON.union(
    _DYNAMIC_SHAPES, _RESIZING, _NEW, _TO_TEXT, _INDEXING, strides.RULES, ("data.__set__", "where")
)
# To run these again would repeat what they have done so far.
_ONCE = frozenset({"autograd.backward", "autograd.grad", "backward"})


def call(op: Op, function: Callable[..., Any], args: Arguments, kwargs: Keywords) -> Any:
    """`function(*args, **kwargs)`, where `function` is the op's own or one of its forms."""
    key = op._key
    if (key in _SPECIAL or is_in_place(key) or "out" in kwargs) and (levels := levels_among((args, kwargs))):
        _check(op, levels, args, kwargs)
        if (result := _by_own_rule(op, function, levels[-1], args, kwargs)) is not NotImplemented:
            return result
    try:
        return function(*args, **kwargs)
    except NoRule as error:
        is_masked = key == "__getitem__" and calls.running is op and any(map(_is_batched_mask, leaves(args[1:])))
        if key in _TO_PYTHON or key in _ONCE or is_masked or not (levels := levels_among((args, kwargs))):
            raise
        result = _with_all_batched(function, levels, args, kwargs, error)
    return _looped(op, function, levels[-1], args, kwargs) if result is NotImplemented else result


def _looped(op: Op, function: Callable[..., Any], level: Level, args: Arguments, kwargs: Keywords) -> Any:
    return on_each_sample(level, op, lambda given, named: call(op, function, given, named), args, kwargs)


def _by_own_rule(op: Op, function: Callable[..., Any], level: Level, args: Arguments, kwargs: Keywords) -> Any:
    key = op._key
    if key in _TO_TEXT:
        return f"BatchedTensor(size={level.size}, value={unbatch(args[0].detach(), level)!r})"
    if key in _NEW:
        return _like(function(*args, **kwargs), args[0])
    if key in strides.RULES:
        return strides.RULES[key](level, *args, **kwargs)
    if key in _INDEXING and _would_reorder(args[1]):
        return _looped(op, function, level, args, kwargs)
    if key == "__setitem__" and _is_batched_mask(args[1]) and not hasattr(args[2], "__len__"):
        target, mask, number = args
        if mask.shape == target.shape[: mask.ndim]:
            target.masked_fill_(mask[(..., *(None,) * (target.ndim - mask.ndim))], number)
            return None
    return NotImplemented


def _with_all_batched(
    function: Callable[..., Any], levels: list[Level], args: Arguments, kwargs: Keywords, cause: NoRule
) -> Any:
    if all(len(levels_in(each)) == len(levels) for each in leaves((args, kwargs)) if isinstance(each, TensorBase)):
        return NotImplemented
    given, named = mapped(lambda each: lift(each, levels) if isinstance(each, TensorBase) else each, (args, kwargs))  # type: ignore[arg-type]
    try:
        return function(*given, **named)
    except NoRule:
        return NotImplemented
    except RuntimeError as error:
        if "read-only" in str(error):
            raise cause from None  # it writes to the very tensor that the samples share
        raise


def _check(op: Op, levels: list[Level], args: Arguments, kwargs: Keywords) -> None:
    key, is_users = op._key, calls.running is op
    if key in _TO_PYTHON and (is_users or needs_grad(*args)):
        raise NoRule(
            f"vmap: cannot call {key}() on a tensor that is mapped over, since each of {levels[-1].size} samples has "
            "its own values. In place of data-dependent control flow, use torch.where"
        )
    if is_users and (key in _DYNAMIC_SHAPES or (key == "where" and len(args) + len(kwargs) == 1)):
        raise NoRule(f"vmap: cannot map over {key}(), whose result has a dynamic shape")
    if key in _RESIZING:
        raise NoRule(f"vmap: cannot call {key}() with a tensor that is mapped over, which has no memory of its own")
    if kwargs.get("out") is not None:
        raise NoRule(f"vmap: {key}() cannot take an out= argument with tensors that are mapped over")
    if is_in_place(key) or key == "data.__set__":
        for target in leaves(args[:1]):
            if isinstance(target, TensorBase) and len(levels_in(target)) < len(levels):
                refuse_write(target._array.shape)


def _like(new: Tensor, source: Tensor) -> Tensor:
    """What `source.new_zeros` and its kin give has room for each sample."""
    values = new._array
    return wrap(copy_into(empty(values.shape, values.dtype, source._array), values)).requires_grad_(new.requires_grad)


def _is_batched_mask(item: Any) -> bool:
    return bool(levels_in(item)) and item._array.dtype.kind == "b"


def _would_reorder(key: Any) -> bool:
    """A batched index with no dimensions picks as a tensor does, which an integer apart from other picks does not."""
    items = key if isinstance(key, tuple) else (key,)
    if not any(levels_in(item) and not item.ndim for item in items):
        return False
    kept = [item for item in items if type(item) is not int]
    places = [place for place, item in enumerate(kept) if not (item is None or item is ... or type(item) is slice)]
    return places[-1] - places[0] >= len(places) and any(getattr(kept[place], "ndim", 1) for place in places)
