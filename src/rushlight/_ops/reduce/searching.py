"""Finding where values are, or where they would go."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from ..._base import dtypes
from ..._core.observers import announce
from ..._core.recording import require_tensor
from ..._core.tensor_base import TensorBase, wrap
from ..._core.writes import into_out
from ..._kernels.arrays import Array, at_least_1d, cast, widen
from ..._kernels.index_keys import coordinates_of_nonzero
from ..._kernels.sorting import bisect
from ..._kernels.value_checks import first_outside
from ..layout import column_major
from ..pointwise.comparison import where
from ..promotion import Operand, common_type, number_as_array
from .sum_mean import check_out_type

if TYPE_CHECKING:
    from ..._tensor import Tensor

__all__ = ["argwhere", "bucketize", "isin", "nonzero", "searchsorted"]


def argwhere(input: Tensor) -> Tensor:
    """The index of each element that is not zero, one to a row."""
    require_tensor("argwhere", input)
    return column_major(wrap(coordinates_of_nonzero(at_least_1d(input._array))[: input.ndim].T))


def nonzero(input: Tensor, *, out: Tensor | None = None, as_tuple: bool = False) -> Any:
    """`argwhere`; with `as_tuple`, a vector of indices for each dimension."""
    if as_tuple:
        if out is not None:
            raise TypeError("nonzero() cannot take out together with as_tuple=True")
        return where(input)
    check_out_type("nonzero", out, dtypes.int64)
    return into_out(argwhere(input), out)


def _in_common_type(*operands: Operand) -> list[Array]:
    common = common_type(*operands)
    return [
        widen(cast(each._array, common._numpy) if isinstance(each, TensorBase) else number_as_array(each, common))
        for each in operands
    ]


def isin(
    elements: Operand,
    test_elements: Operand,
    *,
    assume_unique: bool = False,
    invert: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """Which of `elements` occur in `test_elements`."""
    if not isinstance(elements, TensorBase):
        require_tensor("isin", test_elements, "test_elements")
    for operand in (elements, test_elements):
        if common_type(operand) is dtypes.bool:
            raise RuntimeError(f"isin() does not support {dtypes.bool}")
    check_out_type("isin", out, dtypes.bool)
    values, candidates = _in_common_type(elements, test_elements)
    # For a few, "sort" compares with each in turn, which is quicker than NumPy's table.
    kind: Literal["sort"] | None = "sort" if candidates.size <= 8 else None
    return into_out(wrap(np.isin(values, candidates, assume_unique, invert, kind=kind)), out)


def searchsorted(
    sorted_sequence: Tensor,
    input: Operand,
    *,
    out_int32: bool = False,
    right: bool = False,
    side: str | None = None,
    out: Tensor | None = None,
    sorter: Tensor | None = None,
) -> Tensor:
    """Where each value would go to keep its row of the sequence sorted: before its equals, or with `right` after."""
    require_tensor("searchsorted", sorted_sequence, "sorted_sequence")
    if side not in (None, "left", "right") or (right and side == "left"):
        raise RuntimeError(f"searchsorted(): side must be 'left' or 'right' and agree with {right=}, but got {side!r}")
    index_type = dtypes.int32 if out_int32 else dtypes.int64
    check_out_type("searchsorted", out, index_type)
    sequence, values = _in_common_type(sorted_sequence, input)
    if sequence.ndim == 0 or (sequence.ndim > 1 and sequence.shape[:-1] != values.shape[:-1]):
        raise RuntimeError(
            "searchsorted(): the sequence must be a vector, or match the values in all but the last dimension, "
            f"but their shapes are {list(sequence.shape)} and {list(values.shape)}"
        )
    if sorter is not None:
        sequence = np.take_along_axis(sequence, _checked_sorter(sorter, sequence), -1)
    positions = bisect(sequence, values, right or side == "right")
    return into_out(announce("indices", wrap(cast(positions, index_type._numpy)), sorted_sequence, input), out)


def _checked_sorter(sorter: Tensor, sequence: Array) -> Array:
    require_tensor("searchsorted", sorter, "sorter")
    order = sorter._array
    if sorter.dtype is not dtypes.int64 or order.shape != sequence.shape:
        raise RuntimeError(
            f"searchsorted(): sorter must be int64 of shape {list(sequence.shape)}, "
            f"but got {sorter.dtype} {list(order.shape)}"
        )
    if (wrong := first_outside(order, 0, order.shape[-1])) is not None:
        raise RuntimeError(f"searchsorted(): sorter holds {wrong}, which is out of range for size {order.shape[-1]}")
    return order


def bucketize(
    input: Operand, boundaries: Tensor, *, out_int32: bool = False, right: bool = False, out: Tensor | None = None
) -> Tensor:
    """The index of the interval between sorted `boundaries` that each value falls in."""
    require_tensor("bucketize", boundaries, "boundaries")
    if boundaries.ndim != 1:
        raise RuntimeError(f"bucketize(): boundaries must be a vector, but has shape {list(boundaries.shape)}")
    return searchsorted(boundaries, input, out_int32=out_int32, right=right, out=out)
