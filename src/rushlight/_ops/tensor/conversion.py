"""Tensors from Python data and NumPy arrays, and back."""

from __future__ import annotations

import functools
import mmap
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ..._base import dtypes
from ..._base.devices import META, Device, usable_device
from ..._base.dtypes import FROM_NUMPY, promote_types
from ..._core.grad_mode import mode
from ..._core.observers import Observer, announce, notify, observers
from ..._core.shapes import listed
from ..._core.tensor_base import TensorBase, peek, settle, wrap, wrap_shared
from ..._kernels import quiet
from ..._kernels.arrays import Array, cast, copy_into, empty, is_expanded, widen
from ..._kernels.primitives import has_values
from ..promotion import checked_number

if TYPE_CHECKING:
    from ..._base.dtypes import dtype as DType
    from ..._tensor import Tensor

__all__ = ["as_tensor", "from_numpy", "tensor"]

_PYTHON_NUMBERS = {bool, int, float, complex}


def tensor(
    data: Any,
    *,
    dtype: DType | None = None,
    device: Device = None,
    requires_grad: bool = False,
    pin_memory: bool = False,  # noqa: ARG001 - a hint with no meaning on a CPU
) -> Tensor:
    """A new tensor with a copy of `data`: a number, nested lists, an array or a tensor.

    >>> tensor([[1, 2], [3, 4]]).dtype, tensor([0.5]).dtype
    (torch.int64, torch.float32)
    """
    result = from_data(data, dtype, device)
    result = result if device is None else result.to(device)
    return result if requires_grad is False else result.requires_grad_(requires_grad)


def as_tensor(data: Any, dtype: DType | None = None, device: Device = None) -> Tensor:
    """Like `tensor`, but a tensor or an array that already has the type is not copied."""
    if isinstance(data, np.ndarray):
        data = from_numpy(data)
    source: Any = data if isinstance(data, TensorBase) else from_data(data, dtype, device)
    return source if device is None and dtype is None else source.to(device=device, dtype=dtype)  # type: ignore[no-any-return]


def from_numpy(array: Array, /) -> Tensor:
    """A tensor that shares the array's memory.

    An array that cannot be shared is copied: one that is big-endian, read-only, or a field of packed records.
    A read-only array stays shared, and refuses writes, if it is a mapped file or a broadcast.
    """
    if not isinstance(array, np.ndarray):
        raise TypeError(f"expected np.ndarray (got {type(array).__name__})")
    stored = FROM_NUMPY[array.dtype]._numpy
    shareable = array.dtype.isnative and (
        array.flags.aligned or not any(step % array.itemsize for step in array.strides)
    )
    if shareable and (array.flags.writeable or _is_mapped(array) or is_expanded(array)):
        # A view of our own, so that a later change to the array's shape is not ours too.
        result = wrap_shared(array.view(stored, np.ndarray))
        result._storage.is_exposed = True
    else:
        result = wrap(copy_into(empty(array.shape, stored), array))
    return announce("tensor", result, array) if observers else result


def _is_mapped(array: Array) -> bool:
    owner: Any = array
    while isinstance(owner, np.ndarray | memoryview):
        owner = owner.base if isinstance(owner, np.ndarray) else owner.obj
    return isinstance(owner, mmap.mmap)


def from_data(data: Any, dtype: DType | None = None, destination: Device = None) -> Tensor:
    """A copy of `data`, which the caller will move to `destination`."""
    if isinstance(data, np.ndarray):
        data = from_numpy(data) if data.flags.writeable else wrap(np.asarray(data))
    if isinstance(data, TensorBase):
        source = peek(data)  # type: ignore[arg-type]
        result = source.to(dtypes.resolve(dtype, source.dtype), copy=True)
        return announce("tensor", result, data) if observers else result

    found: set[DType] = set()
    plain = _plain(data, found, destination)
    inferred = functools.reduce(promote_types, found) if found else dtypes.get_default_dtype()
    target = dtypes.resolve(dtype, inferred)
    try:
        array = quiet().run(np.array, plain, _widest(inferred, target))
    except ValueError as error:
        raise ValueError(f"expected sequences of equal length at each depth: {error}") from None
    if target._kind == dtypes.INTEGER and array.size and array.dtype != target._numpy:
        if array.dtype.kind == "O" or (inferred is dtypes.int64 is target and array.dtype.kind != "i"):
            raise ValueError(f"Overflow when unpacking integers from {array.min()} to {array.max()} as {target}")
        if array.dtype.kind == "f" and np.abs(array).max() >= 2**53:
            # Beside a float, or on both sides of 2**63, NumPy reads integers as floats, which rounds them.
            array = np.array(plain, object)
        for extreme in (array.min(), array.max()):
            checked_number(listed(extreme), target)
    result = wrap(cast(array, target._numpy))
    return announce("tensor", result, data) if observers else result


def _widest(inferred: DType, target: DType) -> type | None:
    """The type in which NumPy reads the data."""
    if inferred.is_complex and not target.is_complex and target is not dtypes.bool:
        raise TypeError(f"the data holds complex numbers, which cannot be converted to {target}")
    return np.complex128 if target.is_complex else np.float64 if target.is_floating_point else None


class _NotAnIndex(TypeError, ValueError):
    """PyTorch raises the first where it reads integers, and the second where it reads floats."""


def _plain(data: Any, found: set[DType], destination: Device = None) -> Any:
    """`data` as nested lists that NumPy reads as PyTorch does. Adds the type of each item to `found`."""
    if type(data) in _PYTHON_NUMBERS:
        found.add(dtypes.of_number(data))
        return data
    if isinstance(data, TensorBase):
        if data._array.size != 1:
            problem = f"but a list holds one of shape {list(data._array.shape)}; use torch.stack"
            if data._array.dtype.kind in "iu":
                raise _NotAnIndex(f"only integer tensors of a single element can be converted to an index, {problem}")
            raise ValueError(f"only one element tensors can be converted to Python scalars, {problem}")
        if has_values(data._array):
            data = data._array.reshape(())
        elif destination is not None and usable_device(destination) is META:
            data = np.zeros((), data._array.dtype)
        else:
            raise RuntimeError("a list holds a tensor on the meta device, which has no value to copy; use torch.stack")
    if isinstance(data, np.ndarray | np.generic):
        found.add(FROM_NUMPY[data.dtype])
        return widen(np.asarray(data))
    if isinstance(data, int | float):
        return _plain(int(data) if isinstance(data, int) else float(data), found)
    if isinstance(data, str | bytes):
        raise TypeError(f"invalid data type '{type(data).__name__}' for a tensor: {data!r}")
    if isinstance(data, dict) or not (hasattr(data, "__len__") and hasattr(data, "__getitem__")):
        raise RuntimeError(f"Could not infer dtype of {type(data).__name__}: {data!r}")
    items: Sequence[Any] = data if isinstance(data, list | tuple) else list(data)
    types = set(map(type, items))
    if types <= _PYTHON_NUMBERS:
        found.update(dtypes.of_number(each()) for each in types)
        return items
    return [_plain(item, found, destination) for item in items]


def numpy(input: Tensor, *, force: bool = False) -> Array:
    """An array that shares the tensor's memory."""
    if mode.enabled and not force and input.requires_grad:
        raise RuntimeError("Can't call numpy() on Tensor that requires grad. Use tensor.detach().numpy() instead.")
    if not has_values(input._array):
        raise TypeError(f"can't convert a meta tensor of shape {list(input.shape)} to NumPy, since it has no values")
    if input.dtype is dtypes.bfloat16 or input.dtype in dtypes._FLOAT8:
        raise TypeError(f"NumPy has no {input.dtype._name}; call float() on the tensor first")
    if observers:
        notify(Observer.on_export, input)
    array = settle(input)
    input._storage.expose()
    return array.view()


def tolist(input: Tensor) -> Any:
    """The elements as nested lists of Python numbers."""
    if observers:
        notify(Observer.on_export, input)
    return widen(input._array).tolist()


def item(input: Tensor) -> Any:
    """The only element, as a Python number."""
    if input._array.size != 1:
        raise RuntimeError(f"a Tensor with {input._array.size} elements cannot be converted to Scalar")
    if observers:
        notify(Observer.on_export, input)
    return widen(input._array).item()
