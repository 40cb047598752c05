"""Batching rules for the primitives of arithmetic. Most uncover the batch axis, and count their own axis from it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .. import (
    along_axis,
    arrays,
    eigen,
    elementwise,
    elimination,
    fft,
    householder,
    matmul,
    reduce,
    resampling,
    softmax,
    sorting,
    triangular,
)
from .. import value_checks as checks
from .array import RULES, Level, aligned, is_array, is_at, join, joined, shifted, split
from .numpy_rules import broadcasting


def _along(primitive: Callable[..., Any], position: int) -> Callable[..., Any]:
    """For a primitive whose arrays all have the axis, or the axes, that it takes at `position`."""

    def rule(level: Level, *args: Any, **options: Any) -> Any:
        ndim = next(each.ndim for each in args if is_array(each))
        if not ndim and isinstance(args[position], int):
            return rule(level, *[each[None] if is_array(each) else each for each in args], **options).reshape(())
        given = [split(each, level) if is_array(each) else each for each in args]
        given[position] = shifted(args[position], ndim)
        return joined(primitive(*given, **options), level)

    return rule


def _of_matrices(primitive: Callable[..., Any]) -> Callable[..., Any]:
    return lambda level, *args, **options: broadcasting(level, primitive, *args, **options)


def _of_all_samples(primitive: Callable[..., Any]) -> Callable[..., Any]:
    return lambda _level, array, *args: primitive(array.values, *args)


_AXIS_POSITIONS: dict[Callable[..., Any], int] = {
    along_axis.accumulate: 2, reduce.sum: 1, reduce.variances: 1, resampling.resample: 1,
    softmax.gradient: 2, softmax.softmax: 1, sorting.argsort: 1, sorting.top_k: 1,
}  # fmt: skip
_OF_MATRICES: tuple[Callable[..., Any], ...] = (
    eigen.eig, eigen.eigh, eigen.svd, elimination.det, elimination.lu, elimination.slogdet,
    householder.qr, householder.reflections, triangular.cholesky, triangular.cholesky_inverse,
    triangular.cholesky_solve, triangular.solve,
)  # fmt: skip
_CHECKS = arrays.address, checks.extremes, checks.first_failure, checks.first_outside, checks.has_no_zero

RULES.update({primitive: _along(primitive, position) for primitive, position in _AXIS_POSITIONS.items()})
RULES.update({primitive: _of_matrices(primitive) for primitive in _OF_MATRICES})
RULES.update({primitive: _of_all_samples(primitive) for primitive in _CHECKS})


# A batch does not take over the memory of an operand, which may hold only one sample.
@RULES.of(elementwise.evaluate)
def _evaluate(level: Level, function: Any, operands: Any, parameters: Any = (), *_: Any, **_reuse: Any) -> Any:
    return broadcasting(level, lambda *given: elementwise.evaluate(function, given, parameters), *operands)


@RULES.of(elementwise.choose)
def _choose(level: Level, mask: Any, x: Any, y: Any, *_: Any, **_reuse: Any) -> Any:
    return broadcasting(level, elementwise.choose, mask, x, y)


@RULES.of(elimination.lu_solve)
def _lu_solve(level: Level, packed: Any, pivots: Any, known: Any, *, transposed: bool) -> Any:
    # Pivots do not broadcast their factors.
    packed = join(split(packed, level), level) if is_at(pivots, level) else packed
    return broadcasting(level, elimination.lu_solve, packed, pivots, known, transposed=transposed)


@RULES.of(fft.transform)
def _transform(level: Level, array: Any, steps: Sequence[fft.Step], order: Sequence[int] | None = None) -> Any:
    steps = [step._replace(axis=step.axis + 1) for step in steps]
    return join(fft.transform(array.values, steps, order and (0, *shifted(order, array.ndim))), level)


@RULES.of(arrays.strided_view)
def _strided_view(
    level: Level, memory: Any, shape: Sequence[int], dtype: Any, offset: int, strides: Sequence[int]
) -> Any:
    values = memory.values
    return join(arrays.strided_view(values, (level.size, *shape), dtype, offset, (values.strides[0], *strides)), level)


@RULES.of(sorting.bisect)
def _bisect(level: Level, sequence: Any, values: Any, right: bool) -> Any:
    if sequence.ndim > 1:
        return join(sorting.bisect(split(sequence, level), split(values, level), right), level)
    if not is_at(sequence, level):
        return join(sorting.bisect(sequence, values.values, right), level)
    return join(sorting.bisect(sequence.values, split(values.reshape(-1), level), right), level).reshape(values.shape)


@RULES.of(sorting.median)
def _median(_level: Level, array: Any, skip_nan: bool) -> Any:
    if not array.size:
        return NotImplemented
    ordered = np.sort(array, None)  # with any NaN last
    numbers = np.count_nonzero(ordered == ordered)
    rank = np.where((numbers == array.size) | skip_nan, (numbers - 1) // 2, -1)
    return np.take(ordered, rank).reshape((1,) * array.ndim)


@RULES.of(matmul.matmul)
def _matmul(level: Level, left: Any, right: Any, bias: Any = None) -> Any:
    if is_at(bias, level):
        return elementwise.evaluate(np.add, (matmul.matmul(left, right), bias))
    if left.ndim == 2 and right.shape[-1] == 1 and bias is None and not is_at(left, level):
        # One matrix times many vectors is a single product, once the vectors are rows.
        return join(matmul.matmul(right.values.mT, left.mT).mT, level)
    ndim = max(left.ndim, right.ndim)
    return join(matmul.matmul(aligned(left, level, ndim), aligned(right, level, ndim), bias), level)
