"""Views that reshape, reorder or repeat dimensions."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Concatenate, ParamSpec

import numpy as np

from ..._base.dtypes import dtype as DType
from ..._base.dtypes import required
from ..._core.graph import set_history
from ..._core.recording import identity, needs_grad, record, require_tensor
from ..._core.shapes import Dims, Size, axes_of, axis_of, broadcast_shapes_of, integers, new_shape
from ..._core.tensor_base import settle, wrap
from ..._core.views import record_view
from ..._core.writes import check_writable, commit
from ..._kernels.arrays import Array, Shape, broadcast, contiguous, inverse_permutation
from ..tensor.as_strided_resize import as_strided, reinterpret

if TYPE_CHECKING:
    from ..._tensor import Tensor

__all__ = [
    "as_strided_", "broadcast_shapes", "broadcast_tensors", "broadcast_to", "flatten", "moveaxis", "movedim", "permute",
    "ravel", "reshape", "squeeze", "swapaxes", "swapdims", "t", "transpose", "unflatten", "unsqueeze",
]  # fmt: skip

_Arguments = ParamSpec("_Arguments")
# An array of these checks a shape at no cost.
_NO_BYTES = np.dtype([])


def _misfit(shape: Shape, input: Tensor) -> RuntimeError:
    return RuntimeError(
        f"shape '{list(shape)}' is invalid for input of size {input._array.size}, with shape {list(input.shape)}"
    )


def _reshape(name: str, input: Tensor, shape: Shape, may_copy: bool = True) -> Tensor:
    array = settle(input)
    old = array.shape
    rule = input, lambda grad: _reshape("ViewBackward0", grad, old)
    for size in shape:
        if size < -1:  # NumPy would take it for -1
            raise _misfit(shape, input)
    try:
        reshaped = array.reshape(shape) if array.flags.c_contiguous else _restrided(array, shape)
    except ValueError:
        raise _misfit(shape, input) from None
    if reshaped is not None:
        return record_view(name, reshaped, rule)
    if may_copy:
        return record("UnsafeViewBackward0", wrap(contiguous(array).reshape(shape)), rule)
    raise RuntimeError(
        f"view size {list(shape)} is not compatible with input tensor's size {list(old)} and stride "
        f"{list(input.stride())}. Use .reshape(...) instead."
    )


def _restrided(array: Array, shape: Shape) -> Array | None:
    """A view in that shape, or None if it takes a copy. A shape that does not fit raises ValueError."""
    try:
        return array.reshape(shape, copy=False)
    except ValueError:
        np.empty(array.shape, _NO_BYTES).reshape(shape)
        return None


def reshape(input: Tensor, *sizes: Dims, shape: Sequence[int] | None = None) -> Tensor:
    """The same elements in another shape: a view if the strides allow it, and otherwise a copy."""
    require_tensor("reshape", input)
    return _reshape("ViewBackward0", input, integers("reshape", sizes, shape))


def view(input: Tensor, *sizes: Dims | DType, size: Sequence[int] | None = None, dtype: DType | None = None) -> Tensor:
    """The same memory in another shape, or read as another dtype."""
    if dtype is not None:
        sizes = (*sizes, required("view", "dtype", dtype))
    if len(sizes) == 1 and isinstance(sizes[0], DType) and size is None:
        return reinterpret(input, sizes[0])
    return _reshape("ViewBackward0", input, integers("view", sizes, size), False)


def view_as(input: Tensor, other: Tensor) -> Tensor:
    """`view` with the shape of `other`."""
    require_tensor("view_as", other, "other")
    return view(input, other._array.shape)


def reshape_as(input: Tensor, other: Tensor) -> Tensor:
    """`reshape` to the shape of `other`."""
    require_tensor("reshape_as", other, "other")
    return reshape(input, other._array.shape)


def flatten(input: Tensor, start_dim: int = 0, end_dim: int = -1) -> Tensor:
    """Merge the dimensions from `start_dim` to `end_dim`."""
    require_tensor("flatten", input)
    shape = input._array.shape
    start, end = axis_of(start_dim, len(shape)), axis_of(end_dim, len(shape))
    if start > end:
        raise RuntimeError(f"flatten(): start_dim {start_dim} cannot come after end_dim {end_dim}")
    if start == end and shape:
        return input
    return _reshape("ViewBackward0", input, (*shape[:start], math.prod(shape[start : end + 1]), *shape[end + 1 :]))


def ravel(input: Tensor) -> Tensor:
    """All the elements as a contiguous vector, which is a view if the input is contiguous."""
    require_tensor("ravel", input)
    return reshape(input.contiguous(), -1)


def unflatten(input: Tensor, dim: int, sizes: Sequence[int]) -> Tensor:
    """Split one dimension into several. One of the sizes may be -1."""
    require_tensor("unflatten", input)
    shape, parts = input._array.shape, integers("unflatten", (sizes,))
    axis = axis_of(dim, len(shape))
    if not shape or not parts:
        raise RuntimeError(f"unflatten: sizes {list(parts)} and the input's shape {list(shape)} must be non-empty")
    if parts.count(-1) == 1 and (known := -math.prod(parts)) > 0:
        parts = tuple(shape[axis] // known if size == -1 else size for size in parts)
    if min(parts) < 0 or math.prod(parts) != shape[axis]:
        raise RuntimeError(
            f"unflatten: Provided sizes {list(sizes)} don't multiply up to the size of dim {axis} ({shape[axis]})"
        )
    return _reshape("ViewBackward0", input, (*shape[:axis], *parts, *shape[axis + 1 :]))


def squeeze(input: Tensor, dim: Dims | None = None, *more: int) -> Tensor:
    """Drop the dimensions of size 1: all of them, or those among `dim`."""
    require_tensor("squeeze", input)
    shape = input._array.shape
    if dim is None:
        return _reshape("SqueezeBackward0", input, input._array.squeeze().shape)
    if type(dim) is int and not more and shape:
        axis = axis_of(dim, len(shape))
        return _reshape("SqueezeBackward1", input, shape[:axis] + shape[axis + 1 :] if shape[axis] == 1 else shape)
    dims = integers("squeeze", (dim, *more))
    axes = axes_of(dims, len(shape)) if dims else ()
    kept = [size for axis, size in enumerate(shape) if size != 1 or axis not in axes]
    return _reshape("SqueezeBackward1", input, tuple(kept))


def unsqueeze(input: Tensor, dim: int) -> Tensor:
    """Insert a dimension of size 1."""
    require_tensor("unsqueeze", input)
    shape = input._array.shape
    axis = axis_of(dim, len(shape) + 1)
    return _reshape("UnsqueezeBackward0", input, (*shape[:axis], 1, *shape[axis:]))


def _permute(name: str, input: Tensor, order: Sequence[int]) -> Tensor:
    rule = input, lambda grad: _permute(name, grad, inverse_permutation(order))
    return record_view(name, settle(input).transpose(order), rule)


def permute(input: Tensor, *order: Dims, dims: Sequence[int] | None = None) -> Tensor:
    """Reorder the dimensions."""
    require_tensor("permute", input)
    given = integers("permute", order, dims)
    if sorted(given) == list(range(input._array.ndim)):
        return _permute("PermuteBackward0", input, given)
    axes = [axis_of(dim, len(given)) for dim in given] if len(given) == input.ndim else []
    if len(given) != input.ndim or len(set(axes)) != input.ndim:
        raise RuntimeError(f"permute: {list(given)} does not name each dimension of shape {list(input.shape)} once")
    return _permute("PermuteBackward0", input, axes)


def transpose(input: Tensor, dim0: int, dim1: int) -> Tensor:
    """Swap two dimensions."""
    require_tensor("transpose", input)
    order = list(range(input._array.ndim))
    first, second = axis_of(dim0, len(order)), axis_of(dim1, len(order))
    if order:
        order[first], order[second] = second, first
    return _permute("TransposeBackward0", input, order)


def swapaxes(input: Tensor, axis0: int, axis1: int) -> Tensor:
    """`transpose`, under NumPy's name."""
    return transpose(input, axis0, axis1)


def movedim(input: Tensor, source: Dims, destination: Dims) -> Tensor:
    """Move dimensions to new positions. The others keep their order."""
    require_tensor("movedim", input)
    ndim = input._array.ndim
    old, new = ([axis_of(dim, ndim) for dim in integers("movedim", (dims,))] for dims in (source, destination))
    if not len(old) == len(new) == len(set(old)) == len(set(new)):
        raise RuntimeError(
            f"movedim: source {source} and destination {destination} must name equally many dims, with none repeated"
        )
    moved = dict(zip(new, old, strict=True))
    others = (axis for axis in range(ndim) if axis not in old)
    return _permute("PermuteBackward0", input, [moved[axis] if axis in moved else next(others) for axis in range(ndim)])


moveaxis, swapdims = movedim, transpose


def t(input: Tensor) -> Tensor:
    """The transpose of a matrix. A vector or a number stays as it is."""
    require_tensor("t", input)
    if input._array.ndim > 2:
        raise RuntimeError(f"t() expects a tensor with <= 2 dimensions, but got shape {list(input.shape)}")
    return _permute("TBackward0", input, range(input._array.ndim)[::-1])


def reverse_dims(input: Tensor) -> Tensor:
    """The dimensions in reverse order."""
    return _permute("PermuteBackward0", input, range(input._array.ndim)[::-1])


def transpose_matrices(input: Tensor) -> Tensor:
    """The last two dimensions swapped."""
    if input._array.ndim == 1:
        raise RuntimeError(f"mT needs a matrix or a batch of them, but got shape {list(input.shape)}")
    return transpose(input, -2, -1) if input._array.ndim else input


@functools.lru_cache(maxsize=1024)  # of three shapes, each at most 2 kB
def _without_blanks(wanted: Shape, shape: Shape) -> Shape:
    new = len(wanted) - len(shape)
    return tuple(shape[axis - new] if size == -1 and axis >= new >= 0 else size for axis, size in enumerate(wanted))


def expand(input: Tensor, *sizes: Dims, size: Sequence[int] | None = None) -> Tensor:
    """Repeat dimensions of size 1, and add leading ones, without copying. A size of -1 keeps a dimension."""
    array, wanted = settle(input), integers("expand", sizes, size)
    try:
        shape = _without_blanks(wanted, array.shape) if -1 in wanted else wanted
        # Broadcasting drops the stride of a single image, which may be what marks it as channels last.
        expanded = array.view() if shape == array.shape else broadcast(array, shape)
    except ValueError:
        raise RuntimeError(
            f"The expanded size {list(wanted)} must match the existing size {list(array.shape)} in every "
            "non-singleton dimension"
        ) from None
    return record_view("ExpandBackward0", expanded, (input, identity))


def expand_as(input: Tensor, other: Tensor) -> Tensor:
    """`expand` to the shape of `other`."""
    require_tensor("expand_as", other, "other")
    return expand(input, other._array.shape)


def broadcast_to(input: Tensor, size: Sequence[int]) -> Tensor:
    """`expand`, as a function."""
    require_tensor("broadcast_to", input)
    return expand(input, size)


def broadcast_shapes(*shapes: Dims) -> Size:
    """The shape to which tensors of these shapes would broadcast."""
    return Size(broadcast_shapes_of(new_shape("broadcast_shapes", (shape,)) for shape in shapes))


def broadcast_tensors(*tensors: Tensor) -> tuple[Tensor, ...]:
    """Each tensor, expanded to their common shape."""
    for tensor in tensors:
        require_tensor("broadcast_tensors", tensor, "tensors")
    shape = broadcast_shapes_of(tensor._array.shape for tensor in tensors)
    return tuple(tensor if tensor._array.shape == shape else expand(tensor, shape) for tensor in tensors)


def _restriding(
    op: Callable[Concatenate[Tensor, _Arguments], Tensor],
) -> Callable[Concatenate[Tensor, _Arguments], Tensor]:
    """The in-place form of a view: the tensor itself takes the new geometry, and no element moves."""
    name = f"{op.__name__}_"

    def op_(input: Tensor, /, *args: _Arguments.args, **kwargs: _Arguments.kwargs) -> Tensor:
        if needs_grad(input):
            check_writable(name, input, recorded=True, allow_expanded=True)
        result = op(input, *args, **kwargs)
        input._array = result._array
        if result._edge is not None:
            set_history(input, result._edge)
        return commit(input, None)

    op_.__name__ = op_.__qualname__ = name
    op_.__doc__ = f"`{op.__name__}`, in place."
    return op_


as_strided_ = _restriding(as_strided)
squeeze_ = _restriding(squeeze)
swapaxes_ = _restriding(swapaxes)
swapdims_ = transpose_ = _restriding(transpose)
t_ = _restriding(t)
unsqueeze_ = _restriding(unsqueeze)
