"""Batching rules for NumPy's own functions. Each takes the arguments that ops pass to it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..arrays import as_array, broadcast, copy_into, empty_in_order, memory_order
from .array import RULES, BatchedArray, Level, aligned, is_at, join, joined, shifted, split, written


def broadcasting(level: Level, function: Callable[..., Any], *operands: Any, **options: Any) -> Any:
    """For a function whose operands broadcast, and which treats their leading axes alike."""
    outs = options.pop("out", ())
    ndim = max(getattr(each, "ndim", 0) for each in (*operands, *options.values(), *outs))
    options = {name: aligned(value, level, ndim) for name, value in options.items()}
    if outs:
        options["out"] = tuple(written(each, level) for each in outs)
    result = function(*[aligned(each, level, ndim) for each in operands], **options)
    return joined(result, level) if not outs else outs[0] if len(outs) == 1 else outs


@RULES.of(np.ufunc.__call__)
def _ufunc(level: Level, ufunc: np.ufunc, *operands: Any, **options: Any) -> Any:
    if ufunc.signature is not None and min(each.ndim for each in operands) < 2:
        return NotImplemented
    return broadcasting(level, ufunc, *operands, **options)


def _along(function: Callable[..., Any], default: Any = None, flattens: bool = False) -> Callable[..., Any]:
    """For `function(array, axis)`. With no axis, it takes them all, or with `flattens` takes the elements in a row."""

    def rule(level: Level, array: Any, axis: Any = default, *args: Any, **options: Any) -> Any:
        if not is_at(array, level) or any(type(each) is BatchedArray for each in (*args, *options.values())):
            return NotImplemented
        if flattens and axis is None:
            kept = (1,) * array.ndim if options.pop("keepdims", False) else None
            result = rule(level, array.reshape(-1), 0, *args, **options)
            return result if kept is None else result.reshape(kept)
        if not array.ndim and isinstance(axis, int):
            return NotImplemented
        return joined(function(array.values, shifted(axis, array.ndim), *args, **options), level)

    return rule


def _second_is_axis(function: Callable[..., Any]) -> Callable[..., Any]:
    """For `function(array, amount, axis)`."""

    def rule(level: Level, array: Any, amount: Any, axis: Any = None) -> Any:
        if axis is None or type(amount) is BatchedArray:
            return NotImplemented
        return join(function(array.values, amount, shifted(axis, array.ndim)), level)

    return rule


def _of_matrices(function: Callable[..., Any]) -> Callable[..., Any]:
    def rule(level: Level, *args: Any, **options: Any) -> Any:
        if any(getattr(each, "ndim", 2) < 2 for each in args):
            return NotImplemented
        return broadcasting(level, function, *args, **options)

    return rule


def _elementwise(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda level, *args, **options: broadcasting(level, function, *args, **options)


_REDUCTIONS = np.all, np.any, np.count_nonzero, np.flip, np.max, np.mean, np.min, np.prod, np.sum
_MATRIX_FUNCTIONS = (
    np.tril, np.triu, np.linalg.cholesky, np.linalg.det, np.linalg.eig, np.linalg.eigh, np.linalg.eigvals,
    np.linalg.eigvalsh, np.linalg.inv, np.linalg.qr, np.linalg.slogdet, np.linalg.solve, np.linalg.svd,
)  # fmt: skip
_ELEMENTWISE = np.clip, np.imag, np.isclose, np.isneginf, np.isposinf, np.nan_to_num, np.real, np.round

RULES.update({each: _along(each) for each in _REDUCTIONS})
RULES.update({each: _along(each, flattens=True) for each in (np.argmax, np.argmin, np.cumsum)})
RULES.update({each: _along(each, -1, flattens=True) for each in (np.argsort, np.sort)})
RULES.update({each: _second_is_axis(each) for each in (np.repeat, np.roll)})
RULES.update({each: _of_matrices(each) for each in _MATRIX_FUNCTIONS})
RULES.update({each: _elementwise(each) for each in _ELEMENTWISE})
_SHORT_RULES: dict[Any, Callable[..., Any]] = {
    np.ufunc.accumulate: lambda level, ufunc, *args, **options: _along(ufunc.accumulate, 0)(level, *args, **options),
    np.ufunc.reduce: lambda level, ufunc, *args, **options: _along(ufunc.reduce, 0)(level, *args, **options),
    np.atleast_2d: lambda _, array: array.reshape((1,) * (2 - array.ndim) + array.shape),
    np.broadcast_to: lambda level, array, shape: join(
        broadcast(aligned(array, level, len(shape)), (level.size, *shape)), level
    ),
    np.diagonal: lambda _, array, *args, **options: array.diagonal(*args, **options),
    np.expand_dims: lambda _, array, axis: array.reshape(np.expand_dims(np.empty(array.shape, []), axis).shape),
    np.isin: lambda level, values, among, *options, kind: (
        NotImplemented if is_at(among, level) else join(np.isin(values.values, among, *options, kind=kind), level)
    ),
    np.moveaxis: lambda level, array, old, new: join(
        np.moveaxis(array.values, shifted(old, array.ndim), shifted(new, array.ndim)), level
    ),
    np.ndim: lambda _, array: array.ndim,
    np.shape: lambda _, array: array.shape,
    np.swapaxes: lambda _, array, first, second: array.swapaxes(first, second),
    np.where: lambda level, mask, *values: broadcasting(level, np.where, mask, *values) if values else NotImplemented,
}  # fmt: skip
RULES.update(_SHORT_RULES)


@RULES.of(np.may_share_memory)
def _may_share_memory(level: Level, *arrays: Any) -> Any:
    """Samples lie alike, so the first speaks for all."""
    return np.may_share_memory(*[each.values[:1] if is_at(each, level) else each for each in arrays])


@RULES.of(np.copyto)
def _copyto(level: Level, target: Any, source: Any, casting: Any = "same_kind", where: Any = True) -> None:
    to, given = written(target, level), aligned(source, level, target.ndim)
    if where is True and casting == "unsafe":
        copy_into(to, as_array(given))
    else:
        np.copyto(to, given, casting, aligned(where, level, target.ndim))


@RULES.of(np.empty_like)
def _empty_like(
    _: Level, array: Any, dtype: Any = None, order: str = "K", _subok: bool = False, shape: Any = None
) -> Any:
    shape, dtype = array.shape if shape is None else shape, array.dtype if dtype is None else dtype
    if order != "K" or len(shape) != array.ndim or array.flags.c_contiguous:
        return array.new_empty(shape, dtype)
    return empty_in_order(shape, dtype, memory_order(array), array)


def _filled_like(level: Level, array: Any, value: Any, dtype: Any = None) -> Any:
    return copy_into(_empty_like(level, array, dtype), as_array(value))


RULES.update({
    np.full_like: _filled_like,
    np.ones_like: lambda level, array, dtype=None: _filled_like(level, array, 1, dtype),
    np.zeros_like: lambda level, array, dtype=None: _filled_like(level, array, 0, dtype),
})  # fmt: skip


@RULES.of(np.concatenate)
def _concatenate(level: Level, arrays: Sequence[Any], axis: int = 0, out: Any = None, **options: Any) -> Any:
    parts, target = [split(each, level) for each in arrays], None if out is None else written(out, level)
    whole = np.concatenate(parts, shifted(axis, arrays[0].ndim), target, **options)
    return join(whole, level) if out is None else out


@RULES.of(np.stack)
def _stack(level: Level, arrays: Sequence[Any], axis: int = 0) -> Any:
    return join(np.stack([split(each, level) for each in arrays], shifted(axis, arrays[0].ndim + 1)), level)


@RULES.of(sliding_window_view)
def _windows(level: Level, array: Any, size: Any, axis: Any = None, writeable: bool = False) -> Any:
    return join(sliding_window_view(array.values, size, shifted(axis, array.ndim), writeable=writeable), level)
