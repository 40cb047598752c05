"""Listing positions: those of combinations, of flat indices, and of a fixed number of non-zero elements."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from ..._base import dtypes
from ..._core.recording import require_tensor
from ..._core.shapes import Dims, integers, listed
from ..._core.tensor_base import wrap
from ..._core.writes import into_out
from ..checks import as_integer

if TYPE_CHECKING:
    from ..._tensor import Tensor

__all__ = ["combinations", "nonzero_static", "unravel_index"]


def combinations(input: Tensor, r: int = 2, with_replacement: bool = False) -> Tensor:
    """A row for each way to choose `r` elements of a vector, in the order of `itertools.combinations`."""
    require_tensor("combinations", input)
    if input.ndim != 1 or as_integer("combinations", "r", r) < 0:
        raise RuntimeError(f"combinations: expected a vector and r >= 0, but got shape {list(input.shape)} and r={r}")
    if r == 0:
        return input.new_empty(0)
    size, gap = len(input), int(not with_replacement)
    columns = [np.arange(max(size - (r - 1) * gap, 0))]
    for later in reversed(range(r - 1)):
        # Each row goes on with every element that leaves enough for the later places.
        counts = size - later * gap - (firsts := columns[-1] + gap)
        rows = np.repeat(np.arange(len(counts)), counts)
        columns = [
            *(column[rows] for column in columns),
            np.arange(len(rows)) + (firsts + counts - counts.cumsum())[rows],
        ]
    return input[wrap(np.stack(columns, 1))]


def unravel_index(indices: Tensor, shape: Dims) -> tuple[Tensor, ...]:
    """For positions in a flattened tensor of that shape, the index along each dimension. They wrap around."""
    require_tensor("unravel_index", indices, "indices")
    if indices._array.dtype.kind not in "iu":
        raise TypeError(f"unravel_index: expected integer indices, but got {indices.dtype}")
    sizes = integers("unravel_index", (listed(shape),))
    if min(sizes, default=0) < 0:
        raise ValueError(f"unravel_index: the shape cannot have negative sizes, but got {sizes}")
    steps = [math.prod(sizes[axis + 1 :]) for axis in range(len(sizes))]
    divisors, lengths = (indices.new_tensor(each, dtype=dtypes.int64) for each in (steps, sizes))
    return (indices.unsqueeze(-1) // divisors % lengths).unbind(-1)


def nonzero_static(input: Tensor, *, size: int, fill_value: int = -1, out: Tensor | None = None) -> Tensor:
    """`nonzero`, cut or filled up to `size` rows."""
    require_tensor("nonzero_static", input)
    if as_integer("nonzero_static", "size", size) < 0:
        raise RuntimeError(f"nonzero_static: size must not be negative, but got {size}")
    result = input.new_full((size, input.ndim), fill_value, dtype=dtypes.int64)
    if not input.is_meta:
        found = input.nonzero()[:size]
        result[: len(found)] = found
    return into_out(result, out)
