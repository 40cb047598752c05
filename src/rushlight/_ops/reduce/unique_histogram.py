"""Distinct values, and how often values occur. None of these has a derivative."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ..._base import dtypes
from ..._core.recording import record, require_tensor
from ..._core.shapes import axis_of
from ..._core.tensor_base import TensorBase, peek, wrap
from ..._core.writes import into_out
from ..._kernels import quiet
from ..._kernels.along_axis import pick, take
from ..._kernels.arrays import Array, broadcast, cast, empty, move_axis, widen, zeros
from ..._kernels.elementwise import evaluate
from ..._kernels.index_keys import coordinates_of_nonzero
from ..._kernels.primitives import has_values
from ..._kernels.scatter import add_slices, flat_places, write_slices
from ..._kernels.sorting import bisect, lexical_order
from ..._kernels.value_checks import extremes
from .. import return_types
from ..checks import no_derivative, require_constant, require_dimensions, require_floating, require_same_type
from ..layout import laid_out
from ..tensor.creation import linspace
from .sum_mean import check_out_type

if TYPE_CHECKING:
    from ..._tensor import Tensor

__all__ = ["bincount", "histc", "histogram", "histogramdd", "unique", "unique_consecutive"]


def _without_derivative(name: str, values: Array, *inputs: Tensor | None) -> Tensor:
    """A result that stays in the graph, so that differentiating through it raises and is not silently zero."""
    return record("NotImplemented", wrap(values), *[(input, no_derivative(name)) for input in inputs])


def unique(
    input: Tensor,
    sorted: bool = True,  # noqa: ARG001 - False allows any order, so also this one
    return_inverse: bool = False,
    return_counts: bool = False,
    dim: int | None = None,
) -> Any:
    """The distinct values, or slices along `dim`, always sorted; on request, which one each was, and their counts."""
    return quiet().run(_distinct, "unique", input, return_inverse, return_counts, dim, sort_first=True)


def unique_consecutive(
    input: Tensor, return_inverse: bool = False, return_counts: bool = False, dim: int | None = None
) -> Any:
    """Like `unique`, but only equal neighbours are merged."""
    return quiet().run(_distinct, "unique_consecutive", input, return_inverse, return_counts, dim, sort_first=False)


def _distinct(
    name: str, input: Tensor, return_inverse: bool, return_counts: bool, dim: int | None, sort_first: bool
) -> Tensor | tuple[Tensor, ...]:
    require_tensor(name, input)
    array, axis = (input._array.reshape(-1), 0) if dim is None else (input._array, _slicing_axis(name, input, dim))
    count = array.shape[axis]
    rows = move_axis(widen(array), axis, 0).reshape(count, array.size // count if count else 1)
    if sort_first and dim is None and not return_inverse and array.dtype.kind in "biu" and array.itemsize <= 2:
        # Equal integers cannot be told apart, so their order is not needed, and NumPy sorts short ones by counting.
        array, order = quiet().run(np.sort, array, kind="stable"), None
        rows = array[:, None]
    else:
        order = lexical_order(rows) if sort_first else None
        rows = rows if order is None else take(rows, order, 0)
    # The end counts as the start of one more run.
    is_new = np.ones(count + 1, bool)
    differs = evaluate(np.not_equal, (rows[1:], rows[:-1]))
    is_new[1:count] = differs[:, 0] if rows.shape[1] == 1 else differs.any(1)
    [starts] = coordinates_of_nonzero(is_new)
    firsts = starts[:-1]

    distinct = _without_derivative(name, take(array, firsts if order is None else order[firsts], axis), input)
    # Each slice lies in one piece.
    found = [laid_out(distinct, (axis, *range(axis), *range(axis + 1, array.ndim)) if axis else None)]
    if return_inverse:
        inverse = groups = np.repeat(np.arange(len(firsts), dtype=np.int64), np.diff(starts))
        if order is not None:
            write_slices(inverse := empty((count,), groups.dtype), 0, order, groups)
        found.append(wrap(inverse.reshape(input._array.shape) if dim is None else inverse))
    if return_counts:
        found.append(wrap(starts[1:] - firsts))
    return tuple(found) if len(found) > 1 else found[0]


def _slicing_axis(name: str, input: Tensor, dim: int) -> int:
    if input.ndim == 0:
        raise IndexError(f"{name}(): dim is {dim}, but the tensor has no dimensions")
    axis = axis_of(dim, input.ndim)
    if 0 in input.shape[:axis] + input.shape[axis + 1 :]:
        raise RuntimeError(f"{name}(): the slices of shape {list(input.shape)} along dimension {dim} are empty")
    return axis


def bincount(input: Tensor, weights: Tensor | None = None, minlength: int = 0) -> Tensor:
    """How often each whole number from 0 up occurs, or the sum of the `weights` at its occurrences."""
    require_tensor("bincount", input)
    array = input._array
    if array.dtype.kind not in "iu":
        raise NotImplementedError(f"bincount is not implemented for {input.dtype}; it needs integers")
    least, most = map(int, extremes(array) or (0, -1))
    if array.ndim != 1 or least < 0 or minlength < 0:
        raise RuntimeError(
            f"bincount(): expected a vector and a minlength with nothing negative, but got shape {list(array.shape)} "
            f"with values down to {array.min(initial=0)}, and minlength={minlength}"
        )
    if weights is None or array.size == 0:
        counts = zeros((max(most + 1, minlength),), np.dtype(np.int64))
        add_slices(counts, 0, array, broadcast(np.ones((), np.int64), array.shape))
        return wrap(counts)
    require_tensor("bincount", weights, "weights")
    if weights.shape != input.shape:
        raise RuntimeError(f"bincount(): weights has shape {list(weights.shape)}, but input has {list(input.shape)}")
    totals = np.bincount(array, widen(weights._array), minlength)
    totals = cast(totals, weights._array.dtype) if weights.dtype is dtypes.float32 else totals
    return _without_derivative("bincount", totals, weights)


def _outer_edges(
    name: str, values: Array, bins: int, limits: Sequence[float] | None, margin: float
) -> tuple[float, float]:
    """The `limits`, or else those of the data; widened by `margin` if they coincide."""
    if operator.index(bins) <= 0:
        raise RuntimeError(f"{name}(): bins must be positive, but got {bins}")
    if limits is None:
        limits = extremes(values) or (0, 1)
    if len(limits) != 2 or not -math.inf < limits[0] <= limits[1] < math.inf:
        raise RuntimeError(f"{name}(): the range {[float(each) for each in limits]} is not finite and increasing")
    low, high = map(float, limits)
    return (low - margin, high + margin) if low == high else (low, high)


def histc(input: Tensor, bins: int = 100, min: float = 0, max: float = 0, *, out: Tensor | None = None) -> Tensor:
    """The counts in `bins` equal intervals from `min` to `max`, or over the data's range if those are equal."""
    require_constant("histc", "min", min)
    require_constant("histc", "max", max)
    if has_values(input._array):  # the meta device takes integers too, as a GPU does
        require_floating("histc", input)
    check_out_type("histc", out, input.dtype)
    values = widen(input._array).reshape(-1)
    low, high = _outer_edges("histc", values, bins, None if min == max else (min, max), margin=1)

    def count() -> Array:
        first, last = np.array([low, high], values.dtype)
        inside = values[(values >= first) & (values <= last)]
        positions = ((inside - first) * bins / (last - first)).astype(np.int64)
        return np.bincount(positions.clip(0, bins - 1), minlength=bins)

    counts = quiet().run(count) if has_values(values) else empty((bins,), like=values)
    return into_out(_without_derivative("histc", cast(counts, input._array.dtype), input), out)


def histogram(
    input: Tensor,
    bins: int | Tensor = 100,
    *,
    range: Sequence[float] | None = None,
    weight: Tensor | None = None,
    density: bool = False,
    out: Sequence[Tensor] | None = None,
) -> return_types.histogram:
    """The counts in each bin, and the edges. `bins` is those edges, or a number of equal bins over `range`."""
    require_floating("histogram", input)
    require_constant("histogram", "range", range)
    edges = _edges("histogram", input.reshape(-1), bins, range)
    hist = _count("histogram", input.unsqueeze(-1), [edges], weight, density)
    return return_types.histogram._of((hist, edges), out)


def histogramdd(
    input: Tensor,
    bins: int | Sequence[int] | Sequence[Tensor],
    range: Sequence[float] | None = None,
    weight: Tensor | None = None,
    density: bool = False,
) -> return_types.histogramdd:
    """`histogram` of points, whose coordinates lie along the last dimension. `range` has two numbers for each."""
    require_floating("histogramdd", input)
    require_constant("histogramdd", "range", range)
    require_dimensions("histogramdd", input, 2)
    count = input.shape[-1]
    each_bins = bins if isinstance(bins, Sequence) else [bins] * count
    if not count or len(each_bins) != count or (range is not None and len(range) != 2 * count):
        raise RuntimeError(f"histogramdd(): {bins=} and {range=} do not fit points of {count} coordinates")
    edges: Any = tuple(
        _edges("histogramdd", values, each_bins[axis], None if range is None else range[2 * axis : 2 * axis + 2])
        for axis, values in enumerate(input.unbind(-1))
    )
    return return_types.histogramdd((_count("histogramdd", input, edges, weight, density), edges))


def _edges(name: str, values: Tensor, bins: int | Tensor, limits: Sequence[float] | None) -> Tensor:
    if not isinstance(bins, TensorBase):
        return linspace(*_outer_edges(name, widen(values._array), bins, limits, 0.5), bins + 1, dtype=values.dtype)
    if limits is not None:
        raise TypeError(f"{name}() got both the edges of the bins and range={limits}")
    if bins.ndim != 1 or bins.numel() < 2:
        raise RuntimeError(f"{name}(): bins must be a vector of at least 2 edges, but has shape {list(bins.shape)}")
    require_same_type(name, input=values, bins=bins)
    return peek(bins).clone()


def _count(name: str, points: Tensor, edges: Sequence[Tensor], weight: Tensor | None, density: bool) -> Tensor:
    require_same_type(name, input=points, weight=weight)
    if weight is not None and weight.shape != points.shape[:-1]:
        raise RuntimeError(f"{name}(): weight must have shape {list(points.shape[:-1])}, not {list(weight.shape)}")
    columns, limits = widen(points._array).reshape(-1, len(edges)).T, [widen(each._array) for each in edges]
    pairs, shape = list(zip(columns, limits, strict=True)), tuple(each.size - 1 for each in limits)
    inside = np.logical_and.reduce([(values >= ends[0]) & (values <= ends[-1]) for values, ends in pairs])
    cells = flat_places(shape, tuple(bisect(ends[1:-1], pick(values, (inside,)), True) for values, ends in pairs))
    weights = None if weight is None else pick(widen(weight._array).reshape(-1), (inside,))
    counts: Array = np.bincount(cells, weights, math.prod(shape)).reshape(shape)
    if density:
        counts = quiet().run(np.divide, counts, counts.sum() * math.prod(np.ix_(*map(np.diff, limits))))
    return _without_derivative(name, cast(counts, points._array.dtype), points, weight)
