"""DLPack, the protocol by which array libraries share memory.

NumPy makes and takes the capsules. It lacks bfloat16, so that passes through it as uint16, and the
type is rewritten in the capsule.
"""

from __future__ import annotations

import ctypes
import enum
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.lib.array_utils import byte_bounds

from ..._base.devices import Device, require_cpu
from ..._base.dtypes import bfloat16, float8_e4m3fn, float8_e5m2
from ..._core.recording import require_tensor
from ..._core.tensor_base import settle
from ..._kernels.arrays import Array, address
from .conversion import from_numpy

if TYPE_CHECKING:
    from ..._tensor import Tensor

__all__ = ["from_dlpack", "to_dlpack"]


class DLDeviceType(enum.IntEnum):
    """The kinds of device in `dlpack.h`."""

    kDLCPU, kDLCUDA, kDLCUDAHost, kDLOpenCL = range(1, 5)
    kDLVulkan, kDLMetal, kDLVPI, kDLROCM, kDLROCMHost, kDLExtDev = range(7, 13)
    kDLCUDAManaged, kDLOneAPI, kDLWebGPU, kDLHexagon, kDLMAIA = range(13, 18)


class _Header(ctypes.Structure):
    """A `DLTensor`, as far as its type."""

    _fields_ = (
        ("data", ctypes.c_void_p),
        ("device", ctypes.c_int32 * 2),
        ("ndim", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
    )


class _VersionedHeader(ctypes.Structure):
    """A `DLManagedTensorVersioned`, likewise."""

    _fields_ = (
        ("major", ctypes.c_uint32),
        ("minor", ctypes.c_uint32),
        ("manager_and_deleter", ctypes.c_void_p * 2),
        ("flags", ctypes.c_uint64),
        ("tensor", _Header),
    )


_UINT = 1
# NumPy does not know these, so they pass through it as unsigned integers, under their own codes outside it.
_CODES = {bfloat16: 4, float8_e4m3fn: 10, float8_e5m2: 12}
_LEGACY, _VERSIONED = b"dltensor", b"dltensor_versioned"
_CPU = DLDeviceType.kDLCPU, 0
_is_named = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.py_object, ctypes.c_char_p)(("PyCapsule_IsValid", ctypes.pythonapi))
_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def is_capsule(value: object) -> bool:
    """Whether this is a DLPack capsule that nobody has taken yet."""
    return bool(_is_named(ctypes.py_object(value), _LEGACY) or _is_named(ctypes.py_object(value), _VERSIONED))


def _header_of(capsule: object) -> Any:
    if not is_capsule(capsule):
        raise RuntimeError(f"expected a DLPack capsule, which can be used only once, but got {capsule!r}")
    if _is_named(capsule, _LEGACY):
        return _Header.from_address(_pointer(capsule, _LEGACY))
    versioned = _VersionedHeader.from_address(_pointer(capsule, _VERSIONED))
    if versioned.major != 1:
        raise BufferError(f"the capsule has DLPack version {versioned.major}, but only version 1 is supported")
    return versioned.tensor


def _writable(array: Array) -> Array:
    """The same elements, over a flat block that may be written and that keeps `array` alive."""
    if not array.size:
        return np.empty(array.shape, array.dtype)
    start, end = byte_bounds(array)
    interface = {"version": 3, "data": (start, False), "shape": (end - start,), "typestr": "|u1"}
    block = np.asarray(SimpleNamespace(__array_interface__=interface, owner=array))
    return np.ndarray(array.shape, array.dtype, block, address(array) - start, array.strides)


class _Maker:
    """NumPy takes only an object that makes a capsule, and not the capsule itself."""

    def __init__(self, capsule: Any) -> None:
        self.capsule = capsule

    def __dlpack__(self, **_options: Any) -> Any:
        return self.capsule


def _capsule_from(source: Any) -> Any:
    if not hasattr(source, "__dlpack__"):
        return source
    try:
        return source.__dlpack__(max_version=(1, 0))
    except TypeError:
        # The protocol's own way to find that a library knows no versions.
        return source.__dlpack__()


def from_dlpack(ext_tensor: Any, *, device: Device = None, copy: bool | None = None) -> Tensor:
    """A tensor that shares the memory of another library's array, or that of a capsule."""
    require_cpu(device)
    capsule = _capsule_from(ext_tensor)
    header, is_legacy = _header_of(capsule), _is_named(capsule, _LEGACY)
    foreign = next(
        (each for each, code in _CODES.items() if (code, 8 * each.itemsize) == (header.code, header.bits)), None
    )
    if foreign:
        header.code = _UINT
    try:
        array = np.from_dlpack(_Maker(capsule))  # type: ignore[arg-type,unused-ignore]
    finally:
        if foreign and is_capsule(capsule):
            header.code = _CODES[foreign]
    # A legacy capsule cannot say that it is read-only, so NumPy takes each to be.
    if is_legacy or array.flags.writeable:
        array = _writable(array)
    result = from_numpy(array.view(foreign._numpy) if foreign else array)
    is_shared = not array.size or address(result._array) == address(array)
    if copy is not None and not (copy or is_shared):
        raise ValueError("copy=False, but a read-only array cannot be shared")
    return result.clone() if copy and is_shared else result


def dlpack(
    self: Tensor,
    *,
    stream: int | None = None,
    max_version: tuple[int, int] | None = None,
    dl_device: tuple[int, int] | None = None,
    copy: bool | None = None,
) -> Any:
    if self.requires_grad:
        raise BufferError("Can't export tensors that require gradient, use tensor.detach()")
    if not self.is_cpu:
        raise BufferError(f"a meta tensor of shape {list(self.shape)} has no memory to export")
    array: Any = settle(self)
    if not copy:
        self._storage.expose()
    capsule = (array.view(f"u{array.itemsize}") if self.dtype in _CODES else array).__dlpack__(
        stream=None if stream == -1 else stream, max_version=max_version, dl_device=dl_device, copy=copy
    )
    if self.dtype in _CODES:
        _header_of(capsule).code = _CODES[self.dtype]
    return capsule


def to_dlpack(tensor: Tensor) -> Any:
    """A capsule over the tensor's memory."""
    require_tensor("to_dlpack", tensor, "tensor")
    return dlpack(tensor.detach())


def dlpack_device(_self: Tensor) -> tuple[DLDeviceType, int]:
    return _CPU
