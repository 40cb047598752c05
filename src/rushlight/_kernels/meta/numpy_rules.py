"""What NumPy's own functions give on the meta device. Each rule takes the arguments that ops pass to it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple
from numpy.lib.stride_tricks import sliding_window_view

from ..arrays import Shape, empty_in_order, memory_order
from ..backend import quiet
from .array import RULES, MetaArray, blank, no_data


def probe(function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """What a function gives for one element in place of each array, which tells the type of its result."""
    small = [np.ones((1,) * each.ndim, each.dtype) if hasattr(each, "strides") else each for each in args]
    return quiet().run(function, *small, **kwargs)


def elementwise(function: Callable[..., Any], *operands: Any, out: Any = None, **options: Any) -> Any:
    shape = np.broadcast_shapes(*(getattr(each, "shape", ()) for each in operands))
    if out is not None:
        return _written(out[0])
    found = probe(function, *operands, **options)
    return (
        tuple(MetaArray(shape, each.dtype) for each in found)
        if isinstance(found, tuple)
        else MetaArray(shape, found.dtype)
    )


def reduced(shape: Shape, axis: Any, keepdims: bool) -> Shape:
    axes = range(len(shape)) if axis is None else normalize_axis_tuple(axis, len(shape))
    return tuple(1 if each in axes else size for each, size in enumerate(shape) if keepdims or each not in axes)


def _reduction(function: Callable[..., Any]) -> Callable[..., MetaArray]:
    def rule(array: MetaArray, axis: Any = None, keepdims: bool = False, **options: Any) -> MetaArray:
        return MetaArray(reduced(array.shape, axis, keepdims), probe(function, array, **options).dtype)

    return rule


def _written(target: Any, *_sources: Any, **_options: Any) -> MetaArray:
    return target if isinstance(target, MetaArray) else no_data()


def _same_shape(array: MetaArray, *_args: Any, **_options: Any) -> MetaArray:
    return array.copy()


RULES.update({each: _reduction(each) for each in (np.all, np.any, np.argmax, np.argmin, np.max, np.min, np.sum)})
RULES.update(dict.fromkeys((np.flip, np.roll, np.triu, np.linalg.cholesky, np.linalg.inv), _same_shape))
RULES.update({
    np.ufunc.__call__: elementwise,
    np.ufunc.accumulate: lambda _join, array, axis: array.copy(),
    np.ufunc.reduce: lambda join, array, axis=0, keepdims=False, dtype=None: MetaArray(
        reduced(array.shape, axis, keepdims), probe(join.reduce, array, axis=None, dtype=dtype).dtype
    ),
    np.atleast_2d: lambda array: array.reshape((1,) * (2 - array.ndim) + array.shape),
    np.clip: lambda _array, _low, _high, out: _written(out),
    np.concatenate: lambda _arrays, _axis, out, casting: _written(out),
    np.copyto: _written,
    np.count_nonzero: lambda _array: MetaArray((), np.int64),
    np.isin: lambda values, *_others, kind: MetaArray(values.shape, bool),
    np.may_share_memory: lambda first, second: _overlap(first, second),
    np.moveaxis: lambda array, *move: array.transpose(np.moveaxis(blank(range(array.ndim)), *move).shape),
    np.shape: lambda array: array.shape,
    np.where: lambda *operands: elementwise(np.where, *operands),
    np.linalg.det: lambda array: MetaArray(array.shape[:-2], array.dtype),
    np.linalg.eig: lambda array: (MetaArray(array.shape[:-1], array.dtype), array.copy()),
    np.linalg.eigvals: lambda array: MetaArray(array.shape[:-1], array.dtype),
    np.linalg.eigh: lambda array, UPLO: (_real(array, array.shape[:-1]), array.copy()),
    np.linalg.eigvalsh: lambda array, UPLO: _real(array, array.shape[:-1]),
    np.linalg.slogdet: lambda array: (MetaArray(array.shape[:-2], array.dtype), _real(array, array.shape[:-2])),
})  # fmt: skip


def _real(array: MetaArray, shape: Shape) -> MetaArray:
    return MetaArray(shape, array.real.dtype)


def _overlap(first: Any, second: Any) -> bool:
    def span(array: MetaArray) -> range:
        reach = sum((size - 1) * step for size, step in zip(array.shape, array.strides, strict=True))
        return range(array.address, array.address + reach + array.itemsize)

    if not (isinstance(first, MetaArray) and isinstance(second, MetaArray) and first.size and second.size):
        return False
    return first.address in span(second) or second.address in span(first)


@RULES.of(np.empty_like)
def _empty_like(array: Any, dtype: Any = None, order: str = "K", subok: bool = False, shape: Any = None) -> Any:
    shape = array.shape if shape is None else shape
    return empty_in_order(shape, array.dtype if dtype is None else dtype, memory_order(array), array)


@RULES.of(np.broadcast_to)
def _broadcast_to(array: MetaArray, shape: Sequence[int]) -> MetaArray:
    shape = np.broadcast_to(blank(array.shape), shape).shape
    own = [0 if size == 1 else step for size, step in zip(array.shape, array.strides, strict=True)]
    return array.viewed(shape, [0] * (len(shape) - array.ndim) + own)


@RULES.of(sliding_window_view)
def _windows(array: MetaArray, size: int, axis: int, writeable: bool) -> MetaArray:
    shape = *array.shape[:axis], array.shape[axis] - size + 1, *array.shape[axis + 1 :], size
    return array.viewed(shape, (*array.strides, array.strides[axis]))


@RULES.of(np.take)
def _take(array: Any, index: Any, axis: int) -> MetaArray:
    return MetaArray((*array.shape[:axis], *np.shape(index), *array.shape[axis + 1 :]), array.dtype)


@RULES.of(np.take_along_axis)
def _take_along_axis(array: Any, index: Any, axis: int) -> MetaArray:
    return MetaArray(index.shape, array.dtype)


@RULES.of(np.linalg.solve)
def solve(matrices: Any, known: Any) -> MetaArray:
    return MetaArray((*np.broadcast_shapes(matrices.shape[:-2], known.shape[:-2]), *known.shape[-2:]), known.dtype)


@RULES.of(np.linalg.svd)
def _svd(array: MetaArray, full_matrices: bool = True, compute_uv: bool = True) -> Any:
    *batch, rows, columns = array.shape
    rank = min(rows, columns)
    shapes = (rows, rows if full_matrices else rank), (columns if full_matrices else rank, columns)
    U, Vh = (MetaArray((*batch, *shape), array.dtype) for shape in shapes)
    values = _real(array, (*batch, rank))
    return (U, values, Vh) if compute_uv else values


@RULES.of(np.linalg.qr)
def _qr(array: MetaArray, mode: str) -> Any:
    *batch, rows, columns = array.shape
    if mode == "raw":
        return array.copy().mT, MetaArray((*batch, min(rows, columns)), array.dtype)
    inner = rows if mode == "complete" else min(rows, columns)
    factors = tuple(MetaArray((*batch, *shape), array.dtype) for shape in ((rows, inner), (inner, columns)))
    return factors[1] if mode == "r" else factors
