"""Reading and writing whole slices along one dimension, chosen by a vector of indices."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..._base.devices import contiguous_format
from ..._core.recording import identity, record, require_tensor
from ..._core.shapes import axis_of
from ..._core.tensor_base import wrap
from ..._core.writes import check_no_overlap, write
from ..._kernels.along_axis import take
from ..._kernels.arrays import Array, at_least_1d
from ..._kernels.scatter import add_slices, write_slices
from ..checks import require_constant, require_same_type
from ..pointwise.arithmetic import coefficient
from ..promotion import Number, Operand, checked_number
from ..tensor.copying import clone
from .gather import check_range, into_exact_out
from .masking import fill_value

if TYPE_CHECKING:
    from ..._tensor import Tensor

__all__ = ["index_add", "index_copy", "index_fill", "index_select"]

_LONG = ("int64",)


def _read(
    name: str,
    input: Tensor,
    dim: int,
    index: Tensor,
    types: tuple[str, ...] = ("int32", "int64"),
    error: type[Exception] = RuntimeError,
) -> tuple[int, int, Array]:
    """The axis, its length, and the indices as a vector. Indices of a type not in `types` raise `error`."""
    require_tensor(name, input)
    require_tensor(name, index, "index")
    axis = axis_of(dim, input._array.ndim)
    if index._array.ndim > 1:
        raise IndexError(f"{name}(): Index is supposed to be a vector, but got shape {list(index.shape)}")
    if index._array.dtype not in types:
        raise error(f"{name}(): Expected dtype {' or '.join(types)} for index, but got {index.dtype}")
    return axis, (input._array.shape or (1,))[axis], index._array.reshape(-1)


def _slices_of(name: str, input: Tensor, axis: int, index: Tensor, source: Tensor, error: type[Exception]) -> Array:
    """The array of `source`, checked to hold one slice of the input for each index. A wrong count raises `error`."""
    require_same_type(name, input=input, source=source)
    check_no_overlap(name, input, (index, source), allow_same=False)
    shape, values = input._array.shape or (1,), at_least_1d(source._array)
    expected = (*shape[:axis], index._array.size, *shape[axis + 1 :])
    if values.shape != expected:
        is_miscounted = values.ndim != len(shape) or values.shape[axis] != expected[axis]
        raise (error if is_miscounted else RuntimeError)(
            f"{name}(): {expected[axis]} indices into dimension {axis} of shape {list(input.shape)} need a source "
            f"of shape {list(expected)}, but got {list(source.shape)}"
        )
    return values


def index_select(input: Tensor, dim: int, index: Tensor, *, out: Tensor | None = None) -> Tensor:
    """A copy of the slices along `dim` that `index` lists."""
    axis, length, places = _read("index_select", input, dim, index)
    array, shape = at_least_1d(input._array), input._array.shape
    if not shape and places.size != 1:
        raise RuntimeError(f"index_select(): Index to scalar can have only 1 value, got {places.size}")
    check_range("index_select", places, 0, length, RuntimeError if axis == 1 or length == 0 else IndexError)
    picked = take(array, places, axis)
    rule = input, lambda grad, index: index_add_(grad.new_zeros(shape), axis, index, grad), index
    result = record("IndexSelectBackward0", wrap(picked if shape else picked.reshape(())), rule)
    return into_exact_out("index_select", result, out, input, index)


def index_add_(input: Tensor, dim: int, index: Tensor, source: Tensor, *, alpha: Number = 1) -> Tensor:
    """Add slice `i` of `alpha * source` to slice `index[i]`."""
    axis, length, places = _read("index_add_", input, dim, index)
    values = _slices_of("index_add_", input, axis, index, source, RuntimeError)
    check_range("index_add_", places, 0, length)
    require_constant("index_add_", "alpha", alpha)
    if alpha != 1:
        scaled = source * checked_number(coefficient("index_add_", alpha), source.dtype).item()
        return index_add_(input, axis, index, scaled)
    return write(
        "IndexAddBackward0",
        input,
        lambda array: add_slices(at_least_1d(array), axis, places, values),
        (input, identity),
        (source, _select_from_gradient, axis, index, source.shape),
    )


def _select_from_gradient(grad: Tensor, axis: int, index: Tensor, shape: tuple[int, ...]) -> Tensor:
    return index_select(grad if grad.ndim else grad.reshape(1), axis, index).reshape(shape)


def _erase(grad: Tensor, axis: int, index: Tensor) -> Tensor:
    return index_fill(grad, axis, index, 0)


def _sum_of_filled(grad: Tensor, axis: int, index: Tensor) -> Tensor:
    return grad.masked_fill(index_fill(grad.new_ones(grad.shape).bool(), axis, index, False), 0).sum()


def index_copy_(input: Tensor, dim: int, index: Tensor, source: Tensor) -> Tensor:
    """Overwrite slice `index[i]` with slice `i` of `source`."""
    axis, length, places = _read("index_copy_", input, dim, index, _LONG)
    values = _slices_of("index_copy_", input, axis, index, source, IndexError)
    check_range("index_copy_", places, 0, length)
    return write(
        "IndexCopyBackward0",
        input,
        lambda array: write_slices(at_least_1d(array), axis, places, values),
        (input, _erase, axis, index),
        (source, _select_from_gradient, axis, index, source.shape),
    )


def index_fill_(input: Tensor, dim: int, index: Tensor, value: Operand) -> Tensor:
    """Set the slices that `index` lists to one value."""
    axis, length, places = _read("index_fill_", input, dim, index, _LONG, IndexError)
    number = fill_value("index_fill_", input, value)
    check_range("index_fill_", places, -length, length)
    check_no_overlap("index_fill_", input, (index,), allow_same=False)
    return write(
        "IndexFillBackward0",
        input,
        lambda array: write_slices(at_least_1d(array), axis, places, number),
        (input, _erase, axis, index),
        (value, _sum_of_filled, axis, index),
        allow_expanded=True,
    )


def index_add(
    input: Tensor, dim: int, index: Tensor, source: Tensor, *, alpha: Number = 1, out: Tensor | None = None
) -> Tensor:
    """`index_add_` on a copy."""
    result = index_add_(clone(input, memory_format=contiguous_format), dim, index, source, alpha=alpha)
    return into_exact_out("index_add", result, out, index, source)


def index_copy(input: Tensor, dim: int, index: Tensor, source: Tensor, *, out: Tensor | None = None) -> Tensor:
    """`index_copy_` on a copy."""
    result = index_copy_(clone(input, memory_format=contiguous_format), dim, index, source)
    return into_exact_out("index_copy", result, out, index, source)


def index_fill(input: Tensor, dim: int, index: Tensor, value: Operand) -> Tensor:
    """`index_fill_` on a copy."""
    return index_fill_(clone(input), dim, index, value)
