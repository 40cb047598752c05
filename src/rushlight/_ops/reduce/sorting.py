"""Sorting, and picking elements by their rank. NaN ranks above every number."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ..._core.observers import announce
from ..._core.recording import require_tensor
from ..._core.tensor_base import wrap
from ..._core.writes import check_no_overlap, into_out
from ..._kernels import quiet
from ..._kernels import sorting as kernel
from ..._kernels.arrays import as_array, cast, widen
from ..._kernels.value_checks import has_no_zero
from .. import return_types
from ..index.gather import take_along
from ..layout import like_operands
from .min_max import comparable, filled_axis, shared_extreme

if TYPE_CHECKING:
    from ..._tensor import Tensor

__all__ = ["argsort", "kthvalue", "median", "mode", "msort", "nanmedian", "sort", "topk"]


def sort(
    input: Tensor,
    dim: int = -1,
    descending: bool = False,
    *,
    stable: bool | None = False,  # noqa: ARG001 - a stable order serves both cases
    out: Sequence[Tensor] | None = None,
) -> return_types.sort:
    """The values in order along `dim`, and where they came from. The order is always stable."""
    array, axis = comparable("sort", input, dim)
    found = take_along("SortBackward0", input, kernel.argsort(array, axis, descending), axis)
    return return_types.sort._of([like_operands(each, input) for each in found], out)


def argsort(
    input: Tensor,
    dim: int = -1,
    descending: bool = False,
    *,
    stable: bool = False,  # noqa: ARG001 - as in `sort`
    out: Tensor | None = None,
) -> Tensor:
    """The indices of `sort`."""
    array, axis = comparable("argsort", input, dim)
    indices = like_operands(wrap(kernel.argsort(array, axis, descending).reshape(input._array.shape)), input)
    return into_out(announce("indices", indices, input), out)


def msort(input: Tensor, *, out: Tensor | None = None) -> Tensor:
    """The values of `sort` along the first dimension."""
    return into_out(sort(input, 0)[0], out)


def topk(
    input: Tensor,
    k: int,
    dim: int = -1,
    largest: bool = True,
    sorted: bool = True,  # noqa: ARG001 - False allows any order, so also this one
    *,
    out: Sequence[Tensor] | None = None,
) -> return_types.topk:
    """The `k` largest or smallest values along `dim`, always in order, and their indices."""
    array, axis = comparable("topk", input, dim)
    if not isinstance(largest, int | np.bool_):
        raise TypeError(f"topk(): argument 'largest' must be bool, but got {largest!r}")
    k, size, largest = operator.index(k), array.shape[axis], bool(largest)
    if not 0 <= k <= size:
        raise RuntimeError(f"topk(): selected index k out of range: k is {k}, but dimension {dim} has size {size}")
    if array.dtype.kind == "b":
        raise RuntimeError(f"topk() does not support {input.dtype}")
    indices = kernel.argsort(array, axis, largest) if input.ndim == 0 else kernel.top_k(array, axis, k, largest)
    return return_types.topk._of(take_along("TopkBackward0", input, indices, axis), out)


def _refuse_bool(name: str, input: Tensor) -> None:
    require_tensor(name, input)
    if input._array.dtype.kind == "b":
        raise NotImplementedError(f"{name} is not implemented for {input.dtype}")


def kthvalue(
    input: Tensor, k: int, dim: int = -1, keepdim: bool = False, *, out: Sequence[Tensor] | None = None
) -> return_types.kthvalue:
    """The `k`-th smallest value along `dim`, counting from 1, and its index."""
    _refuse_bool("kthvalue", input)
    array, axis = filled_axis("kthvalue", input, dim)
    if not 1 <= k <= array.shape[axis]:
        raise RuntimeError(f"kthvalue(): k is {k}, which is out of range for dimension {dim} of {list(input.shape)}")
    if out is not None:
        check_no_overlap("kthvalue", out[0], (input,), allow_same=False)
    indices = kernel.argsort(array, axis).take([operator.index(k) - 1], axis)
    return return_types.kthvalue._of(take_along("KthvalueBackward0", input, indices, axis, squeeze=not keepdim), out)


def median(input: Tensor, dim: int | None = None, keepdim: bool = False, *, out: Sequence[Tensor] | None = None) -> Any:
    """The middle value, or the lower of the two; with `dim`, values and indices. Any NaN makes it NaN."""
    if dim is None:
        return _overall_median("median", input, keepdim, out, skip_nan=False)
    return return_types.median._of(_median_along("median", input, dim, keepdim, skip_nan=False), out)


def nanmedian(
    input: Tensor, dim: int | None = None, keepdim: bool = False, *, out: Sequence[Tensor] | None = None
) -> Any:
    """The `median` of the elements that are not NaN."""
    if dim is None:
        return _overall_median("nanmedian", input, keepdim, out, skip_nan=True)
    return return_types.nanmedian._of(_median_along("nanmedian", input, dim, keepdim, skip_nan=True), out)


def _overall_median(name: str, input: Tensor, keepdim: bool, out: Sequence[Tensor] | None, skip_nan: bool) -> Tensor:
    _refuse_bool(name, input)
    if keepdim or out is not None:
        raise TypeError(f"{name}() takes keepdim and out only together with a dim")
    middle = cast(as_array(quiet().run(kernel.median, widen(input._array), skip_nan)), input._array.dtype)
    return shared_extreme(f"{name.title()}Backward0", middle, input)


def _median_along(name: str, input: Tensor, dim: int, keepdim: bool, skip_nan: bool) -> tuple[Tensor, Tensor]:
    _refuse_bool(name, input)
    array, axis = filled_axis(name, input, dim)
    order, is_number = kernel.argsort(array, axis), ~np.isnan(array)
    if has_no_zero(is_number):
        indices = order.take([(array.shape[axis] - 1) // 2], axis)
    else:
        numbers = is_number.sum(axis, keepdims=True)
        ranks = np.maximum(numbers - 1, 0) // 2
        if not skip_nan:
            # The first NaN ranks just after the numbers.
            ranks = np.where(numbers < array.shape[axis], numbers, ranks)
        indices = np.take_along_axis(order, ranks, axis)
    return take_along(f"{name.title()}Backward1", input, indices, axis, squeeze=not keepdim)


def mode(
    input: Tensor, dim: int = -1, keepdim: bool = False, *, out: Sequence[Tensor] | None = None
) -> return_types.mode:
    """The smallest of the most frequent values along `dim`, and the last place where it occurs."""
    array, axis = filled_axis("mode", input, dim)
    order = kernel.argsort(array, axis)
    ordered = np.take_along_axis(array, order, axis)
    run_starts = kernel.last_marked(ordered != np.roll(ordered, 1, axis), axis)
    run_lengths = np.indices(array.shape, sparse=True)[axis] - run_starts
    indices = np.take_along_axis(order, run_lengths.argmax(axis, keepdims=True), axis)
    return return_types.mode._of(take_along("ModeBackward0", input, indices, axis, squeeze=not keepdim), out)
