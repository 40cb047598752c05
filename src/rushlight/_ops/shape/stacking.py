"""NumPy's ways to assemble tensors from smaller ones, and to cut them up again."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ..._base.dtypes import promote_types
from ..._core.recording import require_tensor
from ..._core.shapes import axis_of, integers, listed
from ..._core.tensor_base import TensorBase
from ..._kernels.arrays import along
from ..checks import require_dimensions
from ..index.getitem_setitem import slice_view
from ..tensor.creation import zeros
from .cat_split import cat, check_tensor_list, stack

if TYPE_CHECKING:
    from ..._tensor import Tensor

__all__ = [
    "atleast_1d", "atleast_2d", "atleast_3d", "block_diag", "cartesian_prod", "column_stack", "dsplit", "dstack",
    "hsplit", "hstack", "meshgrid", "row_stack", "tensor_split", "vsplit", "vstack",
]  # fmt: skip


def _listed(name: str, given: Sequence[Tensor | Sequence[Tensor]]) -> Sequence[Tensor]:
    """Read `f(a, b)` or `f([a, b])`."""
    tensors: Any = given[0] if len(given) == 1 and isinstance(given[0], tuple | list) else given
    for tensor in tensors:
        require_tensor(name, tensor, "tensors")
    return list(tensors)


def _lift(tensor: Tensor, ndim: int) -> Tensor:
    """A view with at least `ndim` dimensions, up to three. A vector becomes a row, and depth comes last."""
    while tensor.ndim < ndim:
        tensor = tensor.unsqueeze(0 if tensor.ndim < 2 else -1)
    return tensor


def _at_least(ndim: int, given: Sequence[Tensor | Sequence[Tensor]]) -> Tensor | tuple[Tensor, ...]:
    lifted = tuple(_lift(tensor, ndim) for tensor in _listed(f"atleast_{ndim}d", given))
    return lifted[0] if len(given) == 1 and isinstance(given[0], TensorBase) else lifted


def atleast_1d(*tensors: Tensor | Sequence[Tensor]) -> Tensor | tuple[Tensor, ...]:
    """Each tensor, with a number made a vector."""
    return _at_least(1, tensors)


def atleast_2d(*tensors: Tensor | Sequence[Tensor]) -> Tensor | tuple[Tensor, ...]:
    """Each tensor, with a vector made a row."""
    return _at_least(2, tensors)


def atleast_3d(*tensors: Tensor | Sequence[Tensor]) -> Tensor | tuple[Tensor, ...]:
    """Each tensor, with a vector made a row and a matrix given a depth of 1."""
    return _at_least(3, tensors)


def _all_lifted(name: str, tensors: Sequence[Tensor], ndim: int) -> list[Tensor]:
    check_tensor_list(name, tensors)
    return [_lift(tensor, ndim) for tensor in tensors]


def hstack(tensors: Sequence[Tensor], *, out: Tensor | None = None) -> Tensor:
    """Join vectors end to end, and other tensors along their second dimension."""
    lifted = _all_lifted("hstack", tensors, 1)
    return cat(lifted, 0 if lifted[0].ndim == 1 else 1, out=out)


def vstack(tensors: Sequence[Tensor], *, out: Tensor | None = None) -> Tensor:
    """Join tensors along their first dimension, with vectors as rows."""
    return cat(_all_lifted("vstack", tensors, 2), 0, out=out)


row_stack = vstack


def dstack(tensors: Sequence[Tensor], *, out: Tensor | None = None) -> Tensor:
    """Join tensors along their third dimension, after `atleast_3d`."""
    return cat(_all_lifted("dstack", tensors, 3), 2, out=out)


def column_stack(tensors: Sequence[Tensor], *, out: Tensor | None = None) -> Tensor:
    """Join tensors along their second dimension, with vectors as columns."""
    check_tensor_list("column_stack", tensors)
    return cat([each.reshape(each.numel(), 1) if each.ndim < 2 else each for each in tensors], 1, out=out)


def block_diag(*tensors: Tensor) -> Tensor:
    """The matrix that has these matrices along its diagonal, with vectors as rows."""
    blocks = [_lift(tensor, 2) for tensor in _listed("block_diag", tensors)]
    if not blocks:
        return zeros(1, 0)
    if any(block.ndim > 2 for block in blocks):
        shapes = [list(block.shape) for block in blocks]
        raise RuntimeError(f"block_diag: Input tensors must have 2 or fewer dimensions, but got shapes {shapes}")
    dtype = functools.reduce(promote_types, (block.dtype for block in blocks))
    width, start, bands = sum(block.shape[1] for block in blocks), 0, []
    for block in blocks:
        rows, columns = block.shape
        before, after = (block.new_zeros(rows, count, dtype=dtype) for count in (start, width - start - columns))
        bands.append(cat([before, block, after], 1))
        start += columns
    return cat(bands)


def meshgrid(*tensors: Tensor | Sequence[Tensor], indexing: str | None = None) -> tuple[Tensor, ...]:
    """Each vector, expanded along the dimensions of all the others. "xy" swaps the first two dimensions."""
    vectors = _listed("meshgrid", tensors)
    check_tensor_list("meshgrid", vectors)
    if indexing not in (None, "ij", "xy"):
        raise RuntimeError(f'meshgrid: indexing must be one of "xy" or "ij", but got {indexing!r}')
    if any(vector.ndim > 1 or vector.dtype is not vectors[0].dtype for vector in vectors):
        given = ", ".join(f"{vector.dtype} {list(vector.shape)}" for vector in vectors)
        raise RuntimeError(f"meshgrid expects 0D or 1D tensors of the same dtype, but got {given}")
    axes = list(range(len(vectors)))
    if indexing == "xy":
        axes[:2] = reversed(axes[:2])
    shape = [vectors[axis].numel() for axis in axes]
    return tuple(
        vector.view([size if axis == own else 1 for axis, size in enumerate(shape)]).expand(shape)
        for vector, own in zip(vectors, axes, strict=True)
    )


def cartesian_prod(*tensors: Tensor) -> Tensor:
    """A row for each way to take one element from every vector."""
    check_tensor_list("cartesian_prod", tensors)
    if any(tensor.ndim != 1 for tensor in tensors):
        raise RuntimeError(f"cartesian_prod expects vectors, but got shapes {[list(each.shape) for each in tensors]}")
    return tensors[0] if len(tensors) == 1 else stack([grid.reshape(-1) for grid in meshgrid(*tensors)], 1)


def tensor_split(
    input: Tensor,
    indices_or_sections: int | Sequence[int] | Tensor | None = None,
    dim: int = 0,
    *,
    sections: int | None = None,
    indices: Sequence[int] | None = None,
) -> tuple[Tensor, ...]:
    """Views along `dim`: a number of them, as equal as can be, or the pieces between some indices."""
    require_dimensions("tensor_split", input, 1)
    given: list[Any] = [each for each in (indices_or_sections, sections, indices) if each is not None]
    if len(given) != 1:
        raise TypeError(f"tensor_split() needs either sections or indices, but got {given}")
    cuts = given[0]
    if isinstance(cuts, TensorBase):
        if cuts._array.dtype != np.int64 or cuts._array.ndim > 1:
            raise RuntimeError(
                f"tensor_split expects a long tensor of zero or one dimensions, but got {cuts._array.dtype} "
                f"of shape {list(cuts._array.shape)}"
            )
        cuts = cuts._array.tolist()
    axis, length = axis_of(dim, input.ndim), input.size(dim)
    if isinstance(cuts, Sequence):
        ends = [0, *integers("tensor_split", (list(cuts),)), length]
    elif cuts <= 0:
        raise RuntimeError(f"tensor_split: number of sections must be larger than 0, but got {cuts}")
    else:
        size, longer = divmod(length, cuts)
        ends = [part * size + min(part, longer) for part in range(cuts + 1)]
    return tuple(slice_view(input, along(axis, slice(*pair))) for pair in itertools.pairwise(ends))


def _split_evenly(name: str, input: Tensor, cuts: int | Sequence[int], axis: int) -> tuple[Tensor, ...]:
    if isinstance(cuts := listed(cuts), int) and (cuts == 0 or input.shape[axis] % cuts):
        raise RuntimeError(f"{name}: dimension {axis} of shape {list(input.shape)} is not divisible by {cuts}")
    return tensor_split(input, cuts, axis)


def hsplit(input: Tensor, indices_or_sections: int | Sequence[int]) -> tuple[Tensor, ...]:
    """The reverse of `hstack`. A number of sections must divide the size."""
    require_dimensions("hsplit", input, 1)
    return _split_evenly("hsplit", input, indices_or_sections, 0 if input.ndim == 1 else 1)


def vsplit(input: Tensor, indices_or_sections: int | Sequence[int]) -> tuple[Tensor, ...]:
    """The reverse of `vstack`. A number of sections must divide the size."""
    require_dimensions("vsplit", input, 2)
    return _split_evenly("vsplit", input, indices_or_sections, 0)


def dsplit(input: Tensor, indices_or_sections: int | Sequence[int]) -> tuple[Tensor, ...]:
    """The reverse of `dstack`. A number of sections must divide the size."""
    require_dimensions("dsplit", input, 3)
    return _split_evenly("dsplit", input, indices_or_sections, 2)
