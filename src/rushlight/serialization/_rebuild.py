"""The functions that a checkpoint calls to make its tensors, under the names that the format gives them.

Their arguments come from the file, so each is checked, and none of them allocates.
"""

from __future__ import annotations

from collections.abc import Callable
from types import MemberDescriptorType
from typing import Any, TypeGuard

from .._base import devices, dtypes
from .._core.tensor_base import TensorBase, settle, wrap_shared
from .._functions import from_numpy
from .._kernels.arrays import strided_view
from .._ops.tensor import wrappers
from .._ops.tensor.creation import empty_strided
from .._ops.tensor.storages import StorageBase
from .._tensor import Tensor
from ..nn.parameter import Parameter
from . import _sparse
from ._errors import CheckpointError, brief, corrupt

_MAX_DIMS = 64


def is_count(value: object) -> TypeGuard[int]:
    return type(value) is int and 0 <= value < 2**63


def _are_counts(values: Any) -> bool:
    return isinstance(values, tuple | list) and len(values) <= _MAX_DIMS and all(map(is_count, values))


def tensor_v1(storage: StorageBase, offset: int, size: tuple[int, ...], stride: tuple[int, ...]) -> Tensor:
    return tensor_v2(storage, offset, size, stride, False, None)


def tensor_v2(
    storage: StorageBase,
    offset: int,
    size: tuple[int, ...],
    stride: tuple[int, ...],
    requires_grad: bool,
    hooks: object,
    flags: object = None,
) -> Tensor:
    return tensor_v3(storage, offset, size, stride, requires_grad, hooks, None, flags)


def tensor_v3(
    storage: StorageBase,
    offset: int,
    size: tuple[int, ...],
    stride: tuple[int, ...],
    requires_grad: bool,
    _hooks: object,
    dtype: dtypes.dtype | None,
    flags: object = None,
) -> Tensor:
    if not isinstance(storage, StorageBase) or not isinstance(dtype, dtypes.dtype | None):
        raise corrupt(f"a tensor has {brief(storage)} for its storage and {brief(dtype)} for its type")
    if not isinstance(flags, dict | None) or flags:
        raise CheckpointError("it holds a lazily negated or conjugated view; save that tensor's clone() instead")
    stored = storage._array.dtype if dtype is None else dtype._numpy
    available = storage.nbytes() // stored.itemsize
    is_view = is_count(offset) and _are_counts(size) and _are_counts(stride) and len(size) == len(stride)
    if is_view and 0 in size:
        offset = 0
    elif not is_view or offset + sum((n - 1) * step for n, step in zip(size, stride, strict=True)) >= available:
        raise corrupt(
            f"size {brief(size)}, stride {brief(stride)} and offset {brief(offset)} "
            f"do not make a view of a storage of {available} elements"
        )
    steps = [step * stored.itemsize for step in stride]
    array = strided_view(storage._array, size, stored, offset * stored.itemsize, steps)
    return _leaf(wrap_shared(array, storage._storage), Tensor, requires_grad)


def on_meta(dtype: dtypes.dtype, size: tuple[int, ...], stride: tuple[int, ...], requires_grad: bool) -> Tensor:
    if not (isinstance(dtype, dtypes.dtype) and _are_counts(size) and _are_counts(stride) and len(size) == len(stride)):
        raise corrupt(f"type {brief(dtype)}, size {brief(size)} and stride {brief(stride)} do not make a meta tensor")
    return _leaf(empty_strided(size, stride, dtype=dtype, device="meta"), Tensor, requires_grad)


def wrapper(
    cls: type[Tensor],
    dtype: dtypes.dtype,
    size: tuple[int, ...],
    stride: tuple[int, ...],
    offset: int,
    layout: devices.layout,
    device: devices.device,
    requires_grad: bool,
) -> Tensor:
    """It is on the CPU or on meta, as whatever it keeps will be."""
    on_meta(dtype, size, stride, False)
    if not (hasattr(cls, "__torch_dispatch__") and is_count(offset) and isinstance(device, devices.device)):
        raise corrupt(f"a wrapper has class {brief(cls)}, offset {brief(offset)} and device {brief(device)}")
    place = device if device.type == "meta" else None
    return wrappers.rebuild(cls, dtype, size, stride, offset, layout, place, requires_grad)


def _leaf(data: Tensor, cls: type[Tensor], requires_grad: bool) -> Tensor:
    if not isinstance(data, Tensor) or not isinstance(requires_grad, bool):
        raise corrupt(f"a tensor has {brief(data)} for its data and {brief(requires_grad)} for requires_grad")
    if requires_grad and not (data.dtype.is_floating_point or data.dtype.is_complex):
        raise corrupt(f"a tensor of {data.dtype} requires a gradient")
    result = wrap_shared(settle(data), data._storage, cls)
    result._requires_grad = requires_grad
    return result


def _with_attributes(tensor: Tensor, state: Any) -> Tensor:
    if type(tensor).__setstate__ is not Tensor.__setstate__:
        tensor.__setstate__(state)
        return tensor
    # A class with `__slots__` has those in a second dict.
    parts = state if type(state) is tuple and len(state) == 2 else (state,)
    if not all(isinstance(part, dict | None) for part in parts):
        raise corrupt(f"a tensor has {brief(state)} for its attributes")
    for name, value in (item for part in parts for item in (part or {}).items()):
        if not isinstance(name, str) or name.startswith("__") or hasattr(TensorBase, name):
            raise corrupt(f"a tensor has an attribute called {brief(name)}")
        if isinstance(slot := getattr(type(tensor), name, None), MemberDescriptorType):
            slot.__set__(tensor, value)
        else:
            vars(tensor)[name] = value
    return tensor


def parameter(data: Tensor, requires_grad: bool, _hooks: object) -> Tensor:
    return _leaf(data, Parameter, requires_grad)


def parameter_with_state(data: Tensor, requires_grad: bool, hooks: object, state: object) -> Tensor:
    return _with_attributes(parameter(data, requires_grad, hooks), state)


def from_type(rebuild: Callable[..., Tensor], cls: type[Tensor], arguments: tuple[Any, ...], state: object) -> Tensor:
    """An instance of a subclass, or a tensor with attributes."""
    if rebuild is wrapper and type(arguments) is tuple:
        return _with_attributes(wrapper(*arguments), state)
    is_rebuild = any(
        rebuild is known
        for known in (tensor_v1, tensor_v2, tensor_v3, on_meta, from_accelerator, from_array, _sparse.rebuild)
    )
    if not (is_rebuild and isinstance(cls, type) and issubclass(cls, Tensor) and type(arguments) is tuple):
        raise corrupt(f"a tensor of class {brief(cls)} is made by {brief(rebuild)} from {brief(arguments)}")
    plain = rebuild(*arguments)
    return _with_attributes(_leaf(plain, cls, plain.requires_grad), state)


def from_accelerator(data: Tensor, dtype: dtypes.dtype, _device: object, requires_grad: bool) -> Tensor:
    """A tensor from a device without storages, such as a TPU, which was saved as a copy on the CPU."""
    result = _leaf(data, Tensor, requires_grad)
    if result.dtype is not dtype:
        raise corrupt(f"a tensor's data is {result.dtype}, which is not its stated type")
    return result


def from_array(data: Any, dtype: dtypes.dtype, device: object, requires_grad: bool) -> Tensor:
    """The older form of `from_accelerator`, in which bfloat16 travelled as float32."""
    tensor = from_numpy(data)
    return from_accelerator(tensor.to(dtype) if dtype is dtypes.bfloat16 else tensor, dtype, device, requires_grad)


FUNCTIONS: dict[str, Callable[..., object]] = {
    "torch._utils._rebuild_tensor": tensor_v1,
    "torch._utils._rebuild_tensor_v2": tensor_v2,
    "torch._utils._rebuild_tensor_v3": tensor_v3,
    "torch._utils._rebuild_meta_tensor_no_storage": on_meta,
    "torch._utils._rebuild_wrapper_subclass": wrapper,
    "torch._utils._rebuild_parameter": parameter,
    "torch._utils._rebuild_parameter_with_state": parameter_with_state,
    "torch._utils._rebuild_device_tensor_from_cpu_tensor": from_accelerator,
    "torch._utils._rebuild_device_tensor_from_numpy": from_array,
    "torch._tensor._rebuild_from_type_v2": from_type,
    "torch._utils._rebuild_sparse_tensor": _sparse.rebuild,
    "torch.serialization._get_layout": _sparse.layout_named,
}
