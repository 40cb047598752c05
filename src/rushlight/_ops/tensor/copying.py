"""Copies of a tensor: into new memory, into another tensor, into another type or layout."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from numpy import ndarray

from ..._base import devices, dtypes
from ..._base.devices import Device, memory_format, preserve_format, usable_device
from ..._base.warning import warn
from ..._core.observers import announce, observers
from ..._core.recording import identity, record, require_tensor
from ..._core.shapes import check_broadcasts_to
from ..._core.tensor_base import TensorBase, is_strided, settle, wrap, wrap_shared
from ..._core.writes import check_no_overlap, write, zero_gradient
from ..._kernels.arrays import (
    FLOAT32,
    Array,
    NumpyType,
    copy_into,
    empty,
    empty_channels_last,
    empty_in_order,
    empty_like,
    is_channels_last,
    memory_order,
)
from ..._kernels.primitives import has_values
from ..layout import stride_order, strides_of, suggests_channels_last
from ..promotion import Operand, checked_number

if TYPE_CHECKING:
    from ..._base.dtypes import dtype as DType
    from ..._tensor import Tensor

__all__ = ["clone", "detach", "fill", "fill_", "zero_"]

_CHANNELS_LAST_DIMS = {devices.channels_last: 4, devices.channels_last_3d: 5}


def array_on(device: Device, layout: devices.layout | None = None, default: Array | None = None) -> Array | None:
    """What to give the allocators as `like`, for a device. With none, `default`."""
    if device is None and layout is None:
        return default
    if usable_device(device, layout) is devices.CPU:
        return default if device is None else None
    from ..._kernels.meta import MetaArray  # noqa: PLC0415 - most programs never need it

    return MetaArray((), FLOAT32)  # type: ignore[return-value]


def allocate(shape: tuple[int, ...], dtype: NumpyType, layout: memory_format, like: Array | None) -> Tensor:
    """An uninitialised tensor in a memory format other than `preserve_format`."""
    if layout is devices.contiguous_format:
        return wrap(empty(shape, dtype, like))
    if _CHANNELS_LAST_DIMS.get(layout) != len(shape):
        raise RuntimeError(f"the memory format {layout!r} does not apply to a tensor of shape {list(shape)}")
    return wrap_shared(empty_channels_last(shape, dtype, like))


def allocate_like(input: Tensor, dtype: NumpyType, layout: memory_format | None, device: Device = None) -> Tensor:
    array = input._array
    like = array if device is None else array_on(device)
    if like is None and has_values(array):
        like = array  # it is on the CPU already, and may be a batch of `vmap`
    if layout is not None and layout is not preserve_format:
        return allocate(array.shape, dtype, layout, like)
    if input._private or (array.flags.c_contiguous and not suggests_channels_last(input)):
        return wrap(empty_like(array, dtype) if like is array else empty(array.shape, dtype, like))
    order = stride_order(array.shape, ((array.shape, strides_of(input)),))
    result = wrap_shared(empty_in_order(array.shape, dtype, order, like))
    result._private = not (is_strided(result) or suggests_channels_last(result))
    return result


def visible_order(tensor: Tensor) -> list[int]:
    """The axes from outermost to innermost in memory, as the strides that the user sees have them."""
    return memory_order(tensor._array) if is_strided(tensor) else list(range(tensor._array.ndim))


def _copy(name: str, input: Tensor, dtype: NumpyType, layout: memory_format | None, device: Device = None) -> Tensor:
    if input._array.dtype.kind == "c" and dtype.kind not in "bc":
        warn(f"Casting complex values to {dtype} discards the imaginary part")
    result = allocate_like(input, dtype, layout, device)
    copy_into(result._array, input._array)
    return record(name, result, (input, identity) if device is None else (input, to, input.device))


def clone(input: Tensor, *, memory_format: memory_format | None = preserve_format) -> Tensor:
    """A copy that keeps its place in the graph."""
    require_tensor("clone", input)
    return _copy("CloneBackward0", input, input._array.dtype, memory_format)


def is_contiguous(input: Tensor, memory_format: memory_format = devices.contiguous_format) -> bool:
    """Whether the elements lie densely in the order of that format."""
    if memory_format not in _CHANNELS_LAST_DIMS:
        return not is_strided(input)
    if input.ndim != _CHANNELS_LAST_DIMS[memory_format]:
        return False
    return is_channels_last(input._array) and (not input._private or input._array.flags.c_contiguous)


def contiguous(input: Tensor, memory_format: memory_format = devices.contiguous_format) -> Tensor:
    """The tensor itself if it `is_contiguous`, and otherwise a copy that is."""
    return input if is_contiguous(input, memory_format) else clone(input, memory_format=memory_format)


def _suggested_format(input: Tensor) -> memory_format:
    if not suggests_channels_last(input):
        return devices.contiguous_format
    return devices.channels_last if input.ndim == 4 else devices.channels_last_3d


def to(
    input: Tensor,
    *targets: Device | DType | Tensor | bool,
    device: Device = None,
    dtype: DType | None = None,
    non_blocking: bool = False,  # noqa: ARG001 - a hint with no meaning on a CPU
    copy: bool = False,
    memory_format: memory_format | None = None,
) -> Tensor:
    """The tensor on another device, in another dtype or memory format, or like another; itself if it already is."""
    array = input._array
    if len(targets) == 1 and not (device or dtype or copy or memory_format) and type(array) is ndarray:
        # The usual calls need none of the sorting below.
        target = targets[0]
        if isinstance(target, TensorBase) and type(target._array) is ndarray:
            target = target.dtype
        if type(target) is dtypes.dtype:
            return input if target._numpy == array.dtype else _copy("ToCopyBackward0", input, target._numpy, None)
        if type(target) in (str, devices.device) and usable_device(target) is devices.CPU:  # type: ignore[arg-type]
            return input
    flags, device = [], None if device is None else usable_device(device)
    for target in targets:
        if isinstance(target, TensorBase):
            dtype, device = target.dtype, target.device
        elif isinstance(target, (dtypes.dtype, type)):
            dtype = dtypes.resolve(target, input.dtype)
        elif isinstance(target, bool):
            flags.append(target)
        elif target is not None:
            device = usable_device(target)
    if dtype is not None and type(dtype) is not dtypes.dtype:
        dtype = dtypes.resolve(dtype, input.dtype)
    wanted = array.dtype if dtype is None else dtype._numpy
    if device is not None and device is (devices.CPU if type(array) is ndarray else input.device):
        device = None
    keeps_layout = memory_format in (None, preserve_format) or memory_format is _suggested_format(input)
    if wanted == array.dtype and keeps_layout and not (device or copy or True in flags[1:]):
        return input
    return _copy("ToCopyBackward0", input, wanted, memory_format, device)


def detach(input: Tensor) -> Tensor:
    """The same memory without the history. Writes to it are still noticed by `backward`."""
    require_tensor("detach", input)
    result = wrap_shared(settle(input), input._storage)
    return announce("detach", result, input) if observers else result


def copy_(input: Tensor, src: Operand, non_blocking: bool = False) -> Tensor:  # noqa: ARG001 - as in `to`
    """Overwrite `input` with `src`, broadcast and cast."""
    if not isinstance(src, TensorBase):
        return fill_(input, src)
    values = src._array
    check_broadcasts_to("copy_", values.shape, input._array.shape)
    check_no_overlap("copy_", input, (src,))
    # A view's old values need no rule: the root's history already says that they are gone.
    old: Any = input if input._view is None else None
    return write("CopyBackwards", input, lambda array: copy_into(array, values), (old, zero_gradient), (src, identity))


def fill_(input: Tensor, value: Operand) -> Tensor:
    """Set every element to a number, or to a tensor with no dimensions."""
    if isinstance(value, TensorBase) and value._array.ndim:
        raise RuntimeError(f"fill_ only supports a 0-dimension value tensor, but got shape {list(value.shape)}")
    number = value._array.copy() if isinstance(value, TensorBase) else checked_number(value, input.dtype)
    rules = (input, zero_gradient), (value, identity)
    return write("FillBackward2", input, lambda array: copy_into(array, number), *rules, allow_expanded=True)


def zero_(input: Tensor) -> Tensor:
    """Set every element to zero."""
    return fill_(input, 0)


def fill(input: Tensor, value: Operand) -> Tensor:
    """A tensor like `input` in which every element is `value`."""
    return fill_(clone(input), value)
