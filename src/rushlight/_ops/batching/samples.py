"""Running an op outside a level of `vmap`: on each sample in turn, or once on all of them."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ..._core.dispatch import Op
from ..._core.recording import needs_grad
from ..._core.tensor_base import TensorBase, settle, wrap_shared
from ..._kernels.batched import BatchedArray, Level, NoRule, leaves, mapped
from ..._kernels.batched.array import read_only
from ..._kernels.gate import Arguments, Keywords
from ..shape.cat_split import stack
from .levels import batch, levels_in, unbatch

if TYPE_CHECKING:
    from ..._tensor import Tensor

Call = Callable[[Arguments, Keywords], Any]
_OPERATORS = "add sub mul truediv floordiv mod pow and or xor lshift rshift matmul"
_WRITING_OPERATORS = frozenset({"__setitem__", *(f"__i{name}__" for name in _OPERATORS.split())})


def is_in_place(key: str) -> bool:
    return key in _WRITING_OPERATORS or (key[-1] == "_" and key[-2] != "_")


def samples_of(tree: Any, level: Level) -> list[Any]:
    """The tree for each sample. A shared tensor that needs a gradient is taken apart too, to get one for each."""
    if not level.size:
        raise NoRule("vmap: this op goes sample by sample, and there is no sample to try it on")
    varying = {id(each): each for each in leaves(tree) if level in levels_in(each) or needs_grad(each)}
    parts = {key: unbatch(tensor, level).unbind() for key, tensor in varying.items()}
    return [
        mapped(lambda each, sample=sample: parts[id(each)][sample] if id(each) in parts else each, tree)
        for sample in range(level.size)
    ]


def stacked(name: str, parts: Sequence[Any], level: Level) -> Tensor | None:
    """The inverse of `samples_of`, for one result."""
    if parts[0] is None:
        return None
    if not isinstance(parts[0], TensorBase):
        raise NoRule(f"vmap: {name} gives a Python {type(parts[0]).__name__}, which cannot differ between samples")
    if len(shapes := {tuple(part.shape) for part in parts}) > 1:
        raise NoRule(f"vmap: {name} has a dynamic shape: the samples give {sorted(map(list, shapes))[:4]}")
    return batch(stack(parts), level)


def _may_write(op: Op, args: Arguments) -> bool:
    """Whether it may write to its first argument. It then gets a copy, so that the write is recorded in the level."""
    is_tensor = bool(args) and isinstance(args[0], TensorBase)
    return is_tensor and (is_in_place(op._key) or "inplace" in inspect.signature(op.__wrapped__).parameters)


def _guarded(value: Any, level: Level) -> Any:
    """A tensor that the samples share is read-only, or each would see what those before it wrote."""
    if not isinstance(value, TensorBase) or level in levels_in(value) or needs_grad(value):
        return value
    is_dense = type(value._array) in (np.ndarray, BatchedArray) and not value.is_quantized  # type: ignore[attr-defined]
    return wrap_shared(read_only(settle(value)), value._storage) if is_dense else value  # type: ignore[arg-type]


def on_each_sample(level: Level, op: Op, call: Call, args: Arguments, kwargs: Keywords) -> Any:
    may_write, results = _may_write(op, args), []
    targets: list[Any] = []
    for given, named in samples_of(mapped(lambda each: _guarded(each, level), (args, kwargs)), level):
        targets.append(given[0].clone() if may_write else None)
        try:
            results.append(call((targets[-1], *given[1:]) if may_write else given, named))
        except RuntimeError as error:
            if "read-only" in str(error):
                raise NoRule(f"vmap: {op._key}() would write each sample's values into a tensor they share") from error
            raise
    if may_write and any(target._version for target in targets):
        args[0].copy_(stacked(op._key, targets, level))
        return None if results[0] is None else args[0]
    sources = [each._storage for each in leaves((args, kwargs)) if isinstance(each, TensorBase)]

    def joined(*parts: Any) -> Tensor | None:
        whole = stacked(op._key, parts, level)
        if whole is not None and any(part._storage in sources for part in parts):
            whole._array = read_only(whole._array)  # a write to this copy of views would not reach their base
        return whole

    return mapped(joined, *results)


def on_all_samples(level: Level, op: Op, call: Call, args: Arguments, kwargs: Keywords) -> Any:
    """For an element-wise op, which takes the batch as one more dimension."""
    ndim = max(each._array.ndim for each in leaves((args, kwargs)) if isinstance(each, TensorBase))

    def whole(each: Any) -> Any:
        is_tensor = isinstance(each, TensorBase)
        return unbatch(each[(None,) * (ndim - each.ndim)], level) if is_tensor else each

    given, named = mapped(whole, (args, kwargs))
    target = given[0].clone() if _may_write(op, args) else None
    result = batch(call(given if target is None else (target, *given[1:]), named), level)
    return args[0].copy_(result) if target is not None and target._version else result
