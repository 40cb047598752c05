"""The diagonals and triangles of matrices."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ..._base import dtypes
from ..._base.devices import Device, layout
from ..._base.dtypes import dtype as DType
from ..._core.recording import record, require_tensor
from ..._core.shapes import axis_of, new_shape
from ..._core.tensor_base import settle, wrap, wrap_shared
from ..._core.views import record_view
from ..._core.writes import check_writable, into_out
from ..._kernels.arrays import Array, Shape, cast, copy_into, zeros
from ..._kernels.elementwise import choose
from ..._kernels.index_keys import coordinates_of_nonzero
from ..checks import require_dimensions
from ..index.gather import into_exact_out
from ..index.getitem_setitem import put
from ..index.masking import fill_where
from ..promotion import Number
from ..tensor.copying import clone, fill_
from ..tensor.creation import created

if TYPE_CHECKING:
    from ..._tensor import Tensor

__all__ = ["diag", "diag_embed", "diagflat", "diagonal", "tril", "tril_indices", "triu", "triu_indices"]


def _two_axes(name: str, dim1: int, dim2: int, ndim: int) -> tuple[int, int]:
    first, second = axis_of(dim1, ndim), axis_of(dim2, ndim)
    if first == second:
        raise RuntimeError(f"{name}: diagonal dimensions cannot be identical, but got {dim1} and {dim2}")
    return first, second


def _diagonal_of(array: Array, offset: int, axes: tuple[int, int]) -> Array:
    # NumPy takes 32 bits. Every offset past the corner gives the same empty view.
    view = array.diagonal(max(-array.shape[axes[0]], min(offset, array.shape[axes[1]])), *axes)
    view.flags.writeable = array.flags.writeable
    return view


def diagonal(input: Tensor, offset: int = 0, dim1: int = 0, dim2: int = 1) -> Tensor:
    """A view of the diagonal of two dimensions, which becomes the last. A positive offset is above the main one."""
    require_tensor("diagonal", input)
    shape, axes = input._array.shape, _two_axes("diagonal", dim1, dim2, input.ndim)
    rule = input, lambda grad: _embed(grad, shape, offset, axes)
    return record_view("DiagonalBackward0", _diagonal_of(settle(input), offset, axes), rule)


def _embed(values: Tensor, shape: Shape, offset: int, axes: tuple[int, int]) -> Tensor:
    """Zeros with `values` on a diagonal: the adjoint of `diagonal`."""
    whole = zeros(shape, values._array.dtype, values._array)
    copy_into(_diagonal_of(whole, offset, axes), values._array)
    return record("DiagEmbedBackward0", wrap(whole), (values, lambda grad: diagonal(grad, offset, *axes)))


def diag_embed(input: Tensor, offset: int = 0, dim1: int = -2, dim2: int = -1) -> Tensor:
    """Square matrices, in dimensions `dim1` and `dim2`, that have the input's last dimension on a diagonal."""
    require_tensor("diag_embed", input)
    axes = _two_axes("diag_embed", dim1, dim2, input.ndim + 1)
    shape, side = list(input.shape[:-1]), input.size(-1) + abs(offset)
    for axis in sorted(axes):
        shape.insert(axis, side)
    return _embed(input, tuple(shape), offset, axes)


def diag(input: Tensor, diagonal: int = 0, *, out: Tensor | None = None) -> Tensor:
    """The matrix that has a vector on its diagonal, or a copy of the diagonal of a matrix."""
    require_tensor("diag", input)
    if input.ndim not in (1, 2):
        raise RuntimeError(f"diag(): Supports 1D or 2D tensors, but got shape {list(input.shape)}")
    return into_out(diag_embed(input, diagonal) if input.ndim == 1 else clone(input.diagonal(diagonal)), out)


def diagflat(input: Tensor, offset: int = 0) -> Tensor:
    """The matrix that has all the input's elements on a diagonal."""
    require_tensor("diagflat", input)
    return diag_embed(input.reshape(-1), offset)


def fill_diagonal_(input: Tensor, fill_value: Number, wrap: bool = False) -> Tensor:
    """Set the main diagonal. With `wrap`, it starts again in a tall matrix, after a gap of one row."""
    shape = input._array.shape
    if len(shape) < 2 or (len(shape) > 2 and len(set(shape)) > 1):
        raise RuntimeError(f"fill_diagonal_ needs a matrix, or more dimensions of equal length, but got {list(shape)}")
    if len(shape) == 2 and not wrap:
        fill_(diagonal(input), fill_value)
        return input
    return put(input, _diagonal_indices(shape, wrap), input.new_full((), fill_value))


def _diagonal_indices(shape: Shape, restarts: bool) -> list[Tensor]:
    rows = np.arange(shape[0] if restarts else min(shape))
    columns = rows % (shape[1] + 1)
    inside = columns < shape[1]
    return [wrap(rows[inside]), *[wrap(columns[inside])] * (len(shape) - 1)]


def _triangle(rows: int, columns: int, offset: int, upper: bool) -> Array:
    """The mask of the elements on and above a diagonal, or on and below it, as overlapping views of one line."""
    line: Array = np.zeros(rows + columns + 1, bool)
    diagonal = rows + max(-rows, min(offset, columns))
    line[slice(diagonal, None) if upper else slice(diagonal + 1)] = 1
    return np.ndarray((rows, columns), bool, line, rows, (-1, 1))


def _triangle_of(name: str, input: Tensor, offset: int, upper: bool) -> Tensor:
    require_dimensions(name, input, 2)
    array = input._array
    inside = _triangle(array.shape[-2], array.shape[-1], offset, upper)
    result = wrap(choose(inside, array, np.zeros((), array.dtype)))
    return record(f"{name.title()}Backward0", result, (input, lambda grad: _triangle_of(name, grad, offset, upper)))


def _keep_triangle(name: str, input: Tensor, offset: int, upper: bool) -> Tensor:
    require_dimensions(name, input, 2)
    check_writable(name, input, recorded=False)
    outside = _triangle(input.shape[-2], input.shape[-1], offset - 1 if upper else offset + 1, not upper)
    return fill_where(f"{name.title()}Backward0", input, wrap_shared(outside), 0)


def tril_(input: Tensor, diagonal: int = 0) -> Tensor:
    """`tril`, in place."""
    return _keep_triangle("tril", input, diagonal, upper=False)


def triu_(input: Tensor, diagonal: int = 0) -> Tensor:
    """`triu`, in place."""
    return _keep_triangle("triu", input, diagonal, upper=True)


def tril(input: Tensor, diagonal: int = 0, *, out: Tensor | None = None) -> Tensor:
    """Each matrix with zeros above a diagonal."""
    return into_exact_out("tril", _triangle_of("tril", input, diagonal, upper=False), out)


def triu(input: Tensor, diagonal: int = 0, *, out: Tensor | None = None) -> Tensor:
    """Each matrix with zeros below a diagonal."""
    return into_exact_out("triu", _triangle_of("triu", input, diagonal, upper=True), out)


def _triangle_indices(name: str, size: Shape, offset: int, dtype: DType | None, upper: bool) -> Tensor:
    rows, columns = new_shape(name, size)
    indices = coordinates_of_nonzero(_triangle(rows, columns, offset, upper))
    return wrap(cast(indices, dtypes.resolve(dtype, dtypes.int64)._numpy))


def tril_indices(
    row: int,
    col: int,
    offset: int = 0,
    *,
    dtype: DType | None = None,
    device: Device = None,
    layout: layout | None = None,
    pin_memory: bool = False,  # noqa: ARG001 - a hint with no meaning on a CPU
) -> Tensor:
    """The rows and the columns, as shape (2, N), of the elements that `tril` keeps."""
    return created(
        _triangle_indices("tril_indices", (row, col), offset, dtype, upper=False), None, device, layout, False
    )


def triu_indices(
    row: int,
    col: int,
    offset: int = 0,
    *,
    dtype: DType | None = None,
    device: Device = None,
    layout: layout | None = None,
    pin_memory: bool = False,  # noqa: ARG001 - as above
) -> Tensor:
    """The rows and the columns, as shape (2, N), of the elements that `triu` keeps."""
    return created(
        _triangle_indices("triu_indices", (row, col), offset, dtype, upper=True), None, device, layout, False
    )


def linalg_diagonal(A: Tensor, *, offset: int = 0, dim1: int = -2, dim2: int = -1) -> Tensor:
    """`diagonal`, by default of the last two dimensions."""
    return diagonal(A, offset, dim1, dim2)
