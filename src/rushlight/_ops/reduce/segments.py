"""Reductions over groups of slices, which an index or their lengths mark out."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from ..._base import dtypes
from ..._core.recording import record
from ..._core.shapes import axis_of
from ..._core.tensor_base import wrap
from ..._core.writes import in_place
from ..._kernels import quiet
from ..._kernels.arrays import cast, contiguous, wide_type
from ..._kernels.sparse import compressed_product, sums_rows_of
from ..._kernels.value_checks import extremes
from ..checks import require_constant, require_floating, require_tensors
from ..index.gather import check_range, into_exact_out
from ..index.scatter import scatter_reduce
from ..layout import row_major
from ..shape.padding import constant_pad_nd

if TYPE_CHECKING:
    from ..._tensor import Tensor

__all__ = ["index_reduce", "segment_reduce"]

# What an empty segment gives. The total of a mean starts at zero.
_NEUTRAL = {"sum": 0, "mean": 0, "prod": 1, "max": -math.inf, "min": math.inf}


def _spread(index: Tensor, first: int, like: Tensor) -> Tensor:
    """An index whose dimensions are those of `like` from `first` on, expanded along the others."""
    return index.reshape((1,) * first + index.shape + (1,) * (like.ndim - first - index.ndim)).expand(like.shape)


def index_reduce(
    input: Tensor,
    dim: int,
    index: Tensor,
    source: Tensor,
    reduce: str,
    *,
    include_self: bool = True,
    out: Tensor | None = None,
) -> Tensor:
    """`index_add` with "prod", "mean", "amax" or "amin" in place of the sum."""
    require_tensors("index_reduce", input=input, index=index, source=source)
    if reduce not in ("prod", "mean", "amax", "amin"):
        raise RuntimeError(f"index_reduce(): reduce must be prod, mean, amax or amin, but got {reduce!r}")
    axis, shape, values = axis_of(dim, input.ndim), input.shape or (1,), source if source.ndim else source[None]
    if index.ndim > 1:
        raise IndexError(f"index_reduce(): Index is supposed to be a vector, but got shape {list(index.shape)}")
    if values.shape != (expected := (*shape[:axis], index.numel(), *shape[axis + 1 :])):
        raise RuntimeError(f"index_reduce(): expected a source of shape {list(expected)}, but got {list(source.shape)}")
    check_range("index_reduce", index._array, 0, shape[axis], IndexError)
    places = _spread(index.reshape(-1), axis, values)
    result = scatter_reduce(input, axis, places, values, reduce, include_self=include_self)
    return into_exact_out("index_reduce", result, out, index, source)


index_reduce_ = in_place(index_reduce)


def _boundaries(data: Tensor, axis: int, lengths: Tensor | None, offsets: Tensor | None, unsafe: bool) -> Tensor:
    """Where each segment starts, and the last one ends."""
    given = lengths if offsets is None else offsets
    if given is None:
        raise RuntimeError("segment_reduce(): either lengths or offsets must be given")
    require_tensors("segment_reduce", lengths=given)
    if (
        given.dtype not in (dtypes.int32, dtypes.int64)
        or not axis + 1 == given.ndim <= data.ndim
        or given.shape[:-1] != data.shape[:axis]
    ):
        raise RuntimeError(
            f"segment_reduce(): axis {axis} of shape {list(data.shape)} needs integer lengths or offsets with the "
            f"same sizes before it, and it last, but got {given.dtype} of shape {list(given.shape)}"
        )
    bounds = given.long() if offsets is not None else constant_pad_nd(given.cumsum(-1), (1, 0))
    size, ends = data.shape[axis], extremes(bounds[..., -1]._array)
    is_whole = unsafe or offsets is not None or all(end == size for end in ends)
    if (
        not is_whole
        or max(ends, default=0) > size
        or any(extremes(((bounds < 0).any() | (bounds.diff() < 0).any())._array))
    ):
        raise RuntimeError(f"segment_reduce(): {given} does not divide the {size} slices along axis {axis}")
    return bounds


def _segment_of_each(bounds: Tensor, size: int) -> Tensor:
    """For each slice, its segment, counted from 1. Those outside every segment go to one more at each end."""
    # So many bounds lie at each position, and their running count is the segment.
    starts = bounds.new_zeros((*bounds.shape[:-1], size + 1))
    return starts.scatter_add(-1, bounds, bounds.new_ones(()).expand(bounds.shape)).cumsum(-1)[..., :size]


def _sums(data: Tensor, bounds: Tensor) -> Tensor:
    """Along the first axis. The segments are the rows of a sparse matrix of ones."""
    array, size = data._array, len(data)
    entries = quiet().run(np.arange, size), quiet().run(np.ones, size, wide_type(array.dtype))
    sums = compressed_product(contiguous(bounds._array), *entries, array.reshape(size, -1))

    def derivative(grad: Tensor, bounds: Tensor) -> Tensor:
        with_ends = constant_pad_nd(grad, (0, 0) * (grad.ndim - 1) + (1, 1))
        return with_ends.index_select(0, _segment_of_each(bounds, size))

    result = wrap(cast(sums, array.dtype).reshape(-1, *array.shape[1:]))
    return record("SegmentReduceBackward0", result, (data, derivative, bounds))


def segment_reduce(
    data: Tensor,
    reduce: str,
    *,
    lengths: Tensor | None = None,
    indices: Tensor | None = None,
    offsets: Tensor | None = None,
    axis: int = 0,
    unsafe: bool = False,
    initial: float | None = None,
) -> Tensor:
    """The "sum", "mean", "prod", "max" or "min" of consecutive runs along `axis`, each starting from `initial`."""
    require_constant("segment_reduce", "initial", initial)
    require_floating("segment_reduce", data)
    reduce = {"amax": "max", "amin": "min"}.get(reduce, reduce)
    if reduce not in _NEUTRAL or indices is not None:
        raise RuntimeError(f"segment_reduce(): expected one of {list(_NEUTRAL)} and no indices, but got {reduce!r}")
    axis = axis_of(axis, data.ndim)
    bounds = _boundaries(data, axis, lengths, offsets, unsafe)
    if (
        reduce in ("sum", "mean")
        and axis == 0
        and not initial
        and sums_rows_of(data._array, bounds._array, None)
        and len(bounds) > 1
    ):
        result = _sums(data, bounds)
    else:
        places, count = _spread(_segment_of_each(bounds, data.shape[axis]), 0, data), bounds.shape[-1] - 1
        shape = *data.shape[:axis], count + 2, *data.shape[axis + 1 :]
        start = data.new_full(shape, _NEUTRAL[reduce] if initial is None else initial)
        result = scatter_reduce(start, axis, places, data, "sum" if reduce == "mean" else reduce).narrow(axis, 1, count)
    if reduce == "mean":
        sizes = _spread(bounds.diff(), 0, result)
        result = (result / sizes.clamp_min(1)).masked_fill(sizes == 0, math.nan if initial is None else initial)
    return row_major(result)
