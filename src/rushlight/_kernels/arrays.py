"""Allocating, copying and laying out arrays."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from . import backend
from .backend import quiet
from .fast_paths import fast_path
from .primitives import StandIn, primitive

Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]
NumpyType: TypeAlias = np.dtype[Any]
Shape: TypeAlias = tuple[int, ...]
Key: TypeAlias = tuple[Any, ...]

FLOAT32 = np.dtype(np.float32)

# With fewer elements than this, NumPy is done before a kernel has read its arguments.
LARGE = 8192
_ALL = (slice(None),)
# The `dtype.char` of float32, bfloat16, float16 and float64.
FLOAT_CODES = "fEed"


class AllocationError(RuntimeError, MemoryError):
    """There is no memory for a tensor. Programs written for PyTorch catch the first of these types."""

    def __init__(self, reason: object) -> None:
        super().__init__(f"can't allocate memory: {reason}")


@fast_path
def empty(shape: Sequence[int], dtype: NumpyType = FLOAT32, like: Array | None = None) -> Array:
    """If `like` is a stand-in, so is the result."""
    if like is not None and type(like) is not np.ndarray:
        return like.new_empty(shape, dtype)  # type: ignore[attr-defined,no-any-return]
    try:
        return quiet().run(np.empty, shape, dtype)
    except (MemoryError, ValueError) as error:
        raise AllocationError(error) from None


def zeros(shape: Sequence[int], dtype: NumpyType = FLOAT32, like: Array | None = None) -> Array:
    if like is not None and type(like) is not np.ndarray:
        return copy_into(empty(shape, dtype, like), np.zeros((), dtype))
    try:
        return quiet().run(np.zeros, shape, dtype)
    except (MemoryError, ValueError) as error:
        raise AllocationError(error) from None


def as_array(values: Any) -> Array:
    """An array or a stand-in as it is, and the scalar that NumPy gives for zero dimensions as an array."""
    return values if type(values) is np.ndarray or isinstance(values, StandIn) else np.array(values)  # type: ignore[return-value]


@primitive
def strided_view(memory: Array, shape: Sequence[int], dtype: NumpyType, offset: int, strides: Sequence[int]) -> Array:
    """Any view of a contiguous array, which it must stay inside. The offset and the strides count bytes."""
    return np.ndarray(shape, dtype, memory.view(np.uint8), offset, strides)


def memory_order(array: Array) -> list[int]:
    """The axes from the slowest-moving in memory to the fastest."""
    if array.flags.c_contiguous:
        return list(range(array.ndim))
    strides = array.strides
    return sorted(range(array.ndim), key=lambda axis: -abs(strides[axis]))


def inverse_permutation(order: Sequence[int]) -> list[int]:
    return sorted(range(len(order)), key=order.__getitem__)


def is_dense(array: Array) -> bool:
    """Whether the elements fill one block of memory, in any order of the axes."""
    return array.flags.c_contiguous or array.transpose(memory_order(array)).flags.c_contiguous


def is_expanded(array: Array) -> bool:
    """Whether some axis repeats one element."""
    strides = array.strides
    return 0 in strides and array.size > 0 and any(s == 0 and n > 1 for s, n in zip(strides, array.shape, strict=True))


def along(axis: int, item: Any) -> Key:
    """The key that applies `item` to one axis. It gives a view even if no dimension is left."""
    return _ALL * axis + (item, ...)


def at_least_1d(array: Array) -> Array:
    """This and the next are NumPy's functions, whose checks take as long as a small op."""
    return array if array.ndim else array.reshape(1)


def move_axis(array: Array, source: int, target: int) -> Array:
    if (source - target) % array.ndim == 0:
        return array
    order = list(range(array.ndim))
    order.insert(target % array.ndim, order.pop(source))
    return array.transpose(order)


def trailing(items: Sequence[Any]) -> Key:
    """The key that applies `items` to the last axes."""
    return (..., *items)


@functools.lru_cache(maxsize=1024)  # of four shapes, each at most 2 kB
def _repeating(own: Shape, strides: Shape, shape: Shape) -> Shape | None:
    """The strides that broadcast an array to `shape`, if it can be."""
    new = len(shape) - len(own)
    if new < 0 or any(size not in (1, wanted) for size, wanted in zip(own, shape[new:], strict=True)):
        return None
    return (0,) * new + tuple(0 if size == 1 else stride for size, stride in zip(own, strides, strict=True))


def broadcast(array: Array, shape: Shape) -> Array:
    """`np.broadcast_to`, but writable if `array` is, and usually in a third of the time."""
    if array.flags.carray and array.size and (strides := _repeating(array.shape, array.strides, tuple(shape))):
        return np.ndarray(shape, array.dtype, array, 0, strides)
    result = np.broadcast_to(array, shape)
    result.flags.writeable = array.flags.writeable
    return result


@primitive
@fast_path
def address(array: Array) -> int:
    return int(array.__array_interface__["data"][0])


@fast_path
def empty_like(array: Array, dtype: NumpyType | None = None, shape: Sequence[int] | None = None) -> Array:
    """An array whose axes lie in memory in the same order as those of `array`."""
    if is_expanded(array):
        return empty(array.shape if shape is None else shape, array.dtype if dtype is None else dtype, array)
    return quiet().run(np.empty_like, array, dtype, "K", False, shape)


# For each number of dimensions, the order of axes that puts the channels last, and the one that undoes it.
_TO_LAST = [(0, *range(2, ndim), 1) for ndim in range(65)]
_FROM_LAST = [(0, ndim - 1, *range(1, ndim - 1)) for ndim in range(65)]


def empty_channels_last(shape: Shape, dtype: NumpyType = FLOAT32, like: Array | None = None) -> Array:
    """An array indexed (batch, channel, ...) whose channels are adjacent in memory."""
    return empty(shape[:1] + shape[2:] + shape[1:2], dtype, like).transpose(_FROM_LAST[len(shape)])


def move_channels_last(array: Array) -> Array:
    """A view of (batch, channel, ...) as (batch, ..., channel)."""
    return array.transpose(_TO_LAST[array.ndim])


def is_channels_last(array: Array) -> bool:
    return array.transpose(_TO_LAST[array.ndim]).flags.c_contiguous


@fast_path
def copy_into(target: Array, source: Array) -> Array:
    """Broadcast and cast `source` into `target`, and return that."""
    if source.dtype.kind == "c" and target.dtype.kind not in "bc":
        source = source.real
    is_worth_a_call = source.dtype is not target.dtype or target.size >= LARGE
    if is_worth_a_call and backend.enabled and backend.native.copy(target, source):
        return target
    if target.size >= LARGE and backend.enabled and backend.native.strided_copy(target, source):
        return target
    if (
        target.size >= LARGE
        and is_half(target.dtype) != is_half(source.dtype)
        and {target.dtype.kind, source.dtype.kind} & {"i"}
    ):
        return copy_into(target, cast(source, FLOAT32))  # each step has a kernel
    if source.dtype != target.dtype and (_is_float8(source.dtype) or _is_float8(target.dtype)):
        if target.size >= LARGE and backend.enabled and _look_up_float8(target, source):
            return target
        source = _saturated(source, target.dtype)
    quiet().run(np.copyto, target, source, "unsafe")
    return target


def _is_float8(dtype: NumpyType) -> bool:
    return dtype.itemsize == 1 and dtype.kind in "Vf"


def _saturated(source: Array, to: NumpyType) -> Array:
    """PyTorch takes what is too large for float8_e4m3fn to its largest number, and NumPy to NaN."""
    if to.itemsize == 1 and to.kind == "V":
        return np.minimum(np.maximum(cast(source, FLOAT32), -448), 448)
    return source


def _look_up_float8(target: Array, source: Array) -> bool:
    """NumPy works out each 8-bit float in turn, which takes many times as long as looking it up."""
    if _is_float8(source.dtype):
        table = copy_into(np.empty(256, target.dtype), np.arange(256, dtype=np.uint8).view(source.dtype))
        return backend.native.look_up(table, source, target)
    is_narrow = source.dtype == FLOAT32 or is_half(source.dtype)
    return is_narrow and backend.native.look_up(_float8_of_halves(target.dtype), widen(source), target)


@functools.cache  # 64 kB for each of two types
def _float8_of_halves(dtype: NumpyType) -> Array:
    """For each upper half of a float32. If the lower half only makes its last bit odd, the two round alike."""
    floats = (np.arange(2**16, dtype=np.uint32) << 16).view(FLOAT32)
    return quiet().run(_saturated(floats, dtype).astype, dtype)


# By the size of the other.
_PARTS: dict[int, NumpyType] = {8: FLOAT32, 16: np.dtype(np.float64)}
_COMPLEX: dict[int, NumpyType] = {4: np.dtype(np.complex64), 8: np.dtype(np.complex128)}


def as_pairs(array: Array) -> Array:
    """A view of complex numbers with a last axis for their two parts."""
    return array[..., None].view(_PARTS[array.itemsize])


def from_pairs(array: Array) -> Array:
    """The inverse of `as_pairs`. The parts must be adjacent."""
    return array.view(_COMPLEX[array.itemsize])[..., 0]


def copy(array: Array, dtype: NumpyType | None = None) -> Array:
    """A dense copy in the same memory order."""
    return copy_into(empty_like(array, dtype), array)


@fast_path
def cast(array: Array, dtype: NumpyType) -> Array:
    if array.dtype == dtype:
        return array
    # One call in place of three, which is most of the time of a small cast.
    result = quiet().run(backend.native.converted, array, dtype) if backend.enabled else None
    return copy(array, dtype) if result is None else result


@fast_path
def contiguous(array: Array) -> Array:
    return array if array.flags.c_contiguous else copy_into(empty(array.shape, array.dtype, array), array)


def empty_in_order(shape: Shape, dtype: NumpyType, order: Sequence[int], like: Array | None = None) -> Array:
    """An array whose axes lie in memory in `order`, from the slowest-moving to the fastest."""
    return empty([shape[axis] for axis in order], dtype, like).transpose(inverse_permutation(order))


def in_order(array: Array, order: Sequence[int]) -> Array:
    """The elements with the strides that `empty_in_order` gives. They are copied only if they have to move."""
    ordered = array.transpose(order)
    if not ordered.flags.c_contiguous:
        return copy_into(empty_in_order(array.shape, array.dtype, order, array), array)
    if 1 not in array.shape:
        return array
    return ordered.reshape(-1).reshape(ordered.shape).transpose(inverse_permutation(order))


def with_plain_strides(array: Array) -> Array:
    """`contiguous`, with the usual strides even for dimensions of size 1."""
    return array.reshape(-1).reshape(array.shape) if array.flags.c_contiguous else contiguous(array)


def as_rows(array: Array, width: int) -> Array:
    """The elements as a contiguous matrix."""
    return contiguous(array).reshape(-1, width)


def dense_or_none(array: Array | None) -> Array | None:
    return None if array is None else contiguous(array)


def channels_last(array: Array) -> Array:
    return array if is_channels_last(array) else copy_into(empty_channels_last(array.shape, array.dtype, array), array)


def is_half(dtype: NumpyType) -> bool:
    """Whether this is float16 or bfloat16, which compute in float32."""
    return dtype.itemsize == 2 and dtype.kind not in "iu"


def wide_type(dtype: NumpyType) -> NumpyType:
    """The type in which elements of this one are computed."""
    return FLOAT32 if is_half(dtype) else dtype


def widen(array: Array) -> Array:
    return cast(array, FLOAT32) if array.dtype is not FLOAT32 and is_half(array.dtype) else array


def wide_or_none(vector: Array | None) -> Array | None:
    """A weight or a bias as the kernels of every floating-point type take it."""
    return None if vector is None else contiguous(widen(vector))


@fast_path
def has_typed_kernels(array: Array) -> bool:
    """Whether the kernels that serve every floating-point type take this array."""
    return backend.enabled and array.dtype.char in FLOAT_CODES and array.size > 0 and type(array) is np.ndarray


def runs_natively(array: Array) -> bool:
    """The same for the kernels that serve float32 alone."""
    return backend.enabled and array.dtype == FLOAT32 and array.size > 0 and type(array) is np.ndarray
