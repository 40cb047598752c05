"""New tensors with a constant or a regular pattern."""

# `pin_memory` is a hint with no meaning on a CPU.
# ruff: noqa: ARG001

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ..._base import dtypes
from ..._base.devices import META, Device, contiguous_format, layout, memory_format, strided, usable_device
from ..._core.observers import announce, observers
from ..._core.recording import require_tensor
from ..._core.shapes import Dims, integers, new_shape
from ..._core.tensor_base import TensorBase, wrap, wrap_shared
from ..._core.writes import into_out
from ..._kernels import arrays, quiet, ramps
from ..._kernels.integers import count_up
from ..._kernels.primitives import first_stand_in, has_values
from ..checks import require_constant
from ..layout import row_major_strides
from ..promotion import Operand, checked_number
from .conversion import tensor
from .copying import allocate, allocate_like, array_on, to

if TYPE_CHECKING:
    from ..._base.dtypes import dtype as DType
    from ..._tensor import Tensor

__all__ = [
    "arange", "empty", "empty_like", "empty_permuted", "empty_strided", "eye", "full", "full_like", "linspace",
    "logspace", "ones", "ones_like", "scalar_tensor", "zeros", "zeros_like",
]  # fmt: skip

_WITH_ITEM: Any = TensorBase, np.generic


def chosen_type(dtype: DType | None, out: Tensor | None, fallback: DType | None = None) -> DType:
    """The type of a new tensor: `dtype`, that of `out`, the op's own choice or the default, in that order."""
    if out is not None and dtypes.resolve(dtype, out.dtype) is not out.dtype:
        raise RuntimeError(f"dtype {dtype} does not match dtype of out parameter ({out.dtype})")
    return dtypes.resolve(dtype, out.dtype if out is not None else fallback or dtypes.get_default_dtype())


def created(result: Tensor, out: Tensor | None, device: Device, layout: layout | None, requires_grad: bool) -> Tensor:
    """Apply the arguments that every factory takes."""
    if (device is not None or layout is not None) and usable_device(device, layout) is META:
        result = to(result, META)
    result = into_out(result, out)
    return result.requires_grad_() if requires_grad else result


def as_number(value: Any) -> Any:
    return value.item() if isinstance(value, _WITH_ITEM) else value


def as_constant_number(name: str, argument: str, value: Any) -> Any:
    """Like `as_constant`, but an integer, a bool or a complex number stays one."""
    if not isinstance(value, _WITH_ITEM):
        return value
    require_constant(name, argument, value)
    return value.item()


def _filled(result: Tensor, value: Operand) -> Tensor:
    arrays.copy_into(result._array, checked_number(as_constant_number("full", "fill_value", value), result.dtype))
    return announce("full", result, value) if observers else result


def empty(
    *sizes: Dims,
    size: Sequence[int] | None = None,
    out: Tensor | None = None,
    dtype: DType | None = None,
    layout: layout | None = None,
    device: Device = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
    memory_format: memory_format | None = None,
) -> Tensor:
    """A tensor whose elements are not set."""
    if layout is not None and layout is not strided:
        return zeros(*sizes, size=size, out=out, dtype=dtype, layout=layout, device=device, requires_grad=requires_grad)
    result = allocate(
        new_shape("empty", sizes, size),
        chosen_type(dtype, out)._numpy,
        memory_format or contiguous_format,
        array_on(device),
    )
    return created(result, out, device, layout, requires_grad)


def zeros(
    *sizes: Dims,
    size: Sequence[int] | None = None,
    out: Tensor | None = None,
    dtype: DType | None = None,
    layout: layout | None = None,
    device: Device = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """A tensor of zeros."""
    if layout is not None and layout is not strided and out is None:
        from ..sparse.conversion import without_entries  # noqa: PLC0415 - most programs never need it

        shape = new_shape("zeros", sizes, size)
        return without_entries(shape, chosen_type(dtype, None), layout, device).requires_grad_(requires_grad)
    result = wrap(arrays.zeros(new_shape("zeros", sizes, size), chosen_type(dtype, out)._numpy, array_on(device)))
    return created(result, out, device, layout, requires_grad)


def ones(
    *sizes: Dims,
    size: Sequence[int] | None = None,
    out: Tensor | None = None,
    dtype: DType | None = None,
    layout: layout | None = None,
    device: Device = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """A tensor of ones."""
    result = _filled(
        wrap(arrays.empty(new_shape("ones", sizes, size), chosen_type(dtype, out)._numpy, array_on(device))), 1
    )
    return created(result, out, device, layout, requires_grad)


def full(
    size: Sequence[int],
    fill_value: Operand,
    *,
    out: Tensor | None = None,
    dtype: DType | None = None,
    layout: layout | None = None,
    device: Device = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """A tensor that holds one value, from which it also takes its type."""
    dtype = chosen_type(dtype, out, dtypes.of_number(as_number(fill_value)))
    result = _filled(wrap(arrays.empty(new_shape("full", (size,)), dtype._numpy, array_on(device))), fill_value)
    return created(result, out, device, layout, requires_grad)


def empty_like(
    input: Tensor,
    *,
    dtype: DType | None = None,
    layout: layout | None = None,
    device: Device = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
    memory_format: memory_format | None = None,
) -> Tensor:
    """`empty` with the shape, type and layout of `input`."""
    require_tensor("empty_like", input)
    result = allocate_like(input, dtypes.resolve(dtype, input.dtype)._numpy, memory_format, device)
    return created(result, None, device, layout, requires_grad)


def zeros_like(
    input: Tensor,
    *,
    dtype: DType | None = None,
    layout: layout | None = None,
    device: Device = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
    memory_format: memory_format | None = None,
) -> Tensor:
    """`zeros` with the shape, type and layout of `input`."""
    result = _filled(empty_like(input, dtype=dtype, device=device, memory_format=memory_format), 0)
    return created(result, None, device, layout, requires_grad)


def ones_like(
    input: Tensor,
    *,
    dtype: DType | None = None,
    layout: layout | None = None,
    device: Device = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
    memory_format: memory_format | None = None,
) -> Tensor:
    """`ones` with the shape, type and layout of `input`."""
    result = _filled(empty_like(input, dtype=dtype, device=device, memory_format=memory_format), 1)
    return created(result, None, device, layout, requires_grad)


def full_like(
    input: Tensor,
    fill_value: Operand,
    *,
    dtype: DType | None = None,
    layout: layout | None = None,
    device: Device = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
    memory_format: memory_format | None = None,
) -> Tensor:
    """`full` with the shape, type and layout of `input`."""
    result = _filled(empty_like(input, dtype=dtype, device=device, memory_format=memory_format), fill_value)
    return created(result, None, device, layout, requires_grad)


def _inherited(tensor: Tensor, dtype: DType | None, device: Device) -> tuple[DType, Device]:
    """The type and the device of a `new_` method."""
    return dtype or tensor.dtype, META if device is None and not has_values(tensor._array) else device


def new_empty(
    self: Tensor,
    *sizes: Dims,
    size: Sequence[int] | None = None,
    dtype: DType | None = None,
    layout: layout | None = None,
    device: Device = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """`empty` with the type of this tensor."""
    dtype, device = _inherited(self, dtype, device)
    return created(empty(*sizes, size=size, dtype=dtype, device=device), None, None, layout, requires_grad)


def new_zeros(
    self: Tensor,
    *sizes: Dims,
    size: Sequence[int] | None = None,
    dtype: DType | None = None,
    layout: layout | None = None,
    device: Device = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """`zeros` with the type of this tensor."""
    dtype, device = _inherited(self, dtype, device)
    return created(zeros(*sizes, size=size, dtype=dtype, device=device), None, None, layout, requires_grad)


def new_ones(
    self: Tensor,
    *sizes: Dims,
    size: Sequence[int] | None = None,
    dtype: DType | None = None,
    layout: layout | None = None,
    device: Device = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """`ones` with the type of this tensor."""
    dtype, device = _inherited(self, dtype, device)
    return created(ones(*sizes, size=size, dtype=dtype, device=device), None, None, layout, requires_grad)


def new_full(
    self: Tensor,
    size: Sequence[int],
    fill_value: Operand,
    *,
    dtype: DType | None = None,
    layout: layout | None = None,
    device: Device = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """`full` with the type of this tensor."""
    dtype, device = _inherited(self, dtype, device)
    return created(full(size, fill_value, dtype=dtype, device=device), None, None, layout, requires_grad)


def new_tensor(
    self: Tensor,
    data: Any,
    *,
    dtype: DType | None = None,
    layout: layout | None = None,
    device: Device = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """`tensor` with the type of this tensor."""
    dtype, device = _inherited(self, dtype, device)
    return created(tensor(data, dtype=dtype, device=device), None, None, layout, requires_grad)


def arange(
    start: Operand | None = None,
    end: Operand | None = None,
    step: Operand = 1,
    *,
    out: Tensor | None = None,
    dtype: DType | None = None,
    layout: layout | None = None,
    device: Device = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """The numbers from `start` (or 0) up to but not including `end`, `step` apart."""
    if end is None:
        start, end = 0, start
    limits: Sequence[Any] = 0 if start is None else start, end, step
    if not (whole := type(limits[0]) is type(end) is type(step) is int):
        limits = [as_constant_number("arange", "start, end or step", value) for value in limits]
        whole = not any(dtypes.of_number(value).is_floating_point for value in limits)
    dtype = chosen_type(dtype, out, dtypes.int64 if whole else None)
    if dtype is dtypes.bool:
        raise NotImplementedError("arange is not implemented for torch.bool")
    first, last, stride = limits
    if stride == 0 or not math.isfinite(first + last) or not 0 <= (last - first) / stride < 2**63:
        raise RuntimeError(f"arange: cannot step from {first} to {last} by {stride}")
    if dtype is dtypes.int64 and not whole:
        if int(stride) == 0:
            raise ValueError(f"arange: step must be nonzero, but {stride} is zero as {dtype}")
        first, last, stride, whole = int(first), int(last), int(stride), True
    count = int(-((first - last) // stride)) if whole else math.ceil((last - first) / stride)
    if not dtype.is_floating_point:
        first, stride = int(first), int(stride)
    if (like := array_on(device)) is not None:
        result = wrap(arrays.empty((count,), dtype._numpy, like))
    elif dtype is dtypes.int64 and count < arrays.LARGE and abs(first + count * stride) < 2**53 > abs(first):
        result = wrap(quiet().run(np.arange, first, first + count * stride, stride, np.int64))
    elif dtype.is_floating_point:
        result = wrap(ramps.arange(first, stride, count, dtype._numpy))
    else:
        result = wrap(count_up(int(first), int(stride), count, dtype._numpy))
    return created(result, out, device, layout, requires_grad)


def linspace(
    start: Operand,
    end: Operand,
    steps: int,
    *,
    out: Tensor | None = None,
    dtype: DType | None = None,
    layout: layout | None = None,
    device: Device = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """`steps` evenly spaced numbers from `start` to `end`."""
    dtype = _spacing_type("linspace", start, end, dtype, out)
    if (like := _stand_in_for(start, end, device)) is not None:
        values = arrays.empty(new_shape("linspace", (steps,)), dtype._numpy, like)
    else:
        spacing = _read_spacing("linspace", start, end, steps, dtype)
        values = _complex_line(*spacing) if dtype.is_complex else ramps.linspace(*spacing)
    return created(wrap(arrays.cast(values, dtype._numpy)), out, device, layout, requires_grad)


def _spacing_type(name: str, start: Operand, end: Operand, dtype: DType | None, out: Tensor | None) -> DType:
    is_complex = any(
        (each.dtype if isinstance(each, TensorBase) else dtypes.of_number(each)).is_complex for each in (start, end)
    )
    dtype = chosen_type(dtype, out, dtypes.get_default_dtype().to_complex() if is_complex else None)
    if is_complex and not dtype.is_complex:
        raise RuntimeError(f"{name}: the numbers from {start} to {end} are complex, and do not fit in {dtype}")
    return dtype


def _complex_line(first: complex, last: complex, count: int, part: arrays.NumpyType) -> arrays.Array:
    return ramps.linspace(first.real, last.real, count, part) + 1j * ramps.linspace(first.imag, last.imag, count, part)


def _stand_in_for(start: Operand, end: Operand, device: Device) -> arrays.Array | None:
    """What to allocate like, if the result has no values. A batch of `vmap` has some, which must be computed."""
    ends = [each._array for each in (start, end) if isinstance(each, TensorBase)]
    return array_on(device, default=first_stand_in(each for each in ends if not has_values(each)))


def _read_spacing(
    name: str, start: Operand, end: Operand, steps: int, dtype: DType
) -> tuple[float, float, int, arrays.NumpyType]:
    """The ends, the count, and the type in which to find the step."""
    (steps,) = integers(name, (steps,))
    if steps < 0 or any(isinstance(limit, TensorBase) and limit.ndim for limit in (start, end)):
        raise RuntimeError(f"{name} needs two numbers and a non-negative count, but got {start}, {end} and {steps}")
    first, last = as_number(start), as_number(end)
    if not dtype.to_real().is_floating_point and steps > 1:
        first, last = int(first), int(last)
    return first, last, steps, (dtype if dtype.is_floating_point else dtypes.float64)._numpy


def eye(
    n: int,
    m: int | None = None,
    *,
    out: Tensor | None = None,
    dtype: DType | None = None,
    layout: layout | None = None,
    device: Device = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """A matrix with ones on its diagonal and zeros elsewhere."""
    result = zeros(n, n if m is None else m, dtype=chosen_type(dtype, out), device=device)
    columns = result._array.shape[1]
    result._array.reshape(-1)[: columns * columns : columns + 1] = 1
    return created(result, out, device, layout, requires_grad)


def logspace(
    start: Operand,
    end: Operand,
    steps: int,
    base: float = 10.0,
    *,
    out: Tensor | None = None,
    dtype: DType | None = None,
    layout: layout | None = None,
    device: Device = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """`base` to the powers `linspace(start, end, steps)`."""
    require_constant("logspace", "base", base)
    dtype = _spacing_type("logspace", start, end, dtype, out)
    if _stand_in_for(start, end, device) is not None:
        return linspace(
            start, end, steps, out=out, dtype=dtype, layout=layout, device=device, requires_grad=requires_grad
        )
    spacing = _read_spacing("logspace", start, end, steps, dtype)
    if dtype.is_complex:
        values = quiet().run(np.power, base, _complex_line(*spacing))
    else:
        values = ramps.logspace(*spacing, float(base))
    return created(wrap(arrays.cast(values, dtype._numpy)), out, device, layout, requires_grad)


def scalar_tensor(
    s: Operand,
    *,
    dtype: DType | None = None,
    layout: layout | None = None,
    device: Device = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """A tensor with no dimensions, of the default floating-point type unless `dtype` is given."""
    return created(full((), s, dtype=chosen_type(dtype, None)), None, device, layout, requires_grad)


def empty_strided(
    size: Sequence[int],
    stride: Sequence[int],
    *,
    dtype: DType | None = None,
    layout: layout | None = None,
    device: Device = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """`empty`, with these strides."""
    shape, steps = new_shape("empty_strided", (size,)), new_shape("empty_strided", (stride,))
    span = 0 if 0 in shape else 1 + sum((n - 1) * step for n, step in zip(shape, steps, strict=False))
    view = empty(span, dtype=dtype, device=device).as_strided(shape, steps)
    return created(wrap_shared(view._array), None, None, layout, requires_grad)


def new_empty_strided(
    self: Tensor,
    size: Sequence[int],
    stride: Sequence[int],
    *,
    dtype: DType | None = None,
    layout: layout | None = None,
    device: Device = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """`empty_strided` with the type of this tensor."""
    dtype, device = _inherited(self, dtype, device)
    return empty_strided(size, stride, dtype=dtype, layout=layout, device=device, requires_grad=requires_grad)


def empty_permuted(
    size: Sequence[int],
    physical_layout: Sequence[int],
    *,
    dtype: DType | None = None,
    layout: layout | None = None,
    device: Device = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """`empty`, with its dimensions in that order in memory, from the outermost."""
    shape, order = new_shape("empty_permuted", (size,)), integers("empty_permuted", (physical_layout,))
    if sorted(order) != list(range(len(shape))):
        raise RuntimeError(f"empty_permuted: {list(order)} is not an order of the dimensions of size {list(shape)}")
    steps = row_major_strides(tuple(shape[axis] for axis in order))
    result = empty_strided(shape, [steps[order.index(axis)] for axis in range(len(shape))], dtype=dtype, device=device)
    return created(result, None, None, layout, requires_grad)
