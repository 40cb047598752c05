"""The `.safetensors` format, through its own library."""

from __future__ import annotations

import math
import mmap
from collections.abc import Mapping
from typing import Any

import numpy as np
import safetensors

from .._base import dtypes as _dtypes
from .._core.tensor_base import wrap_shared
from .._kernels.arrays import Array, address, contiguous, copy
from .._tensor import Tensor
from ._errors import CheckpointError
from ._writing import is_replaceable, replace

_DTYPES = {
    "BOOL": _dtypes.bool, "U8": _dtypes.uint8, "I8": _dtypes.int8, "I16": _dtypes.int16, "I32": _dtypes.int32,
    "I64": _dtypes.int64, "U16": _dtypes.uint16, "U32": _dtypes.uint32, "U64": _dtypes.uint64, "F16": _dtypes.float16,
    "BF16": _dtypes.bfloat16, "F32": _dtypes.float32, "F64": _dtypes.float64, "C64": _dtypes.complex64,
    "F8_E4M3": _dtypes.float8_e4m3fn, "F8_E5M2": _dtypes.float8_e5m2,
}  # fmt: skip


def _arrays(tensors: Mapping[str, Tensor]) -> dict[str, Array]:
    if not isinstance(tensors, Mapping):
        raise ValueError(f"a safetensors file holds a dict of tensors, but got a {type(tensors).__name__}")
    for name, tensor in tensors.items():
        if not isinstance(name, str) or not isinstance(tensor, Tensor) or name == "__metadata__":
            raise ValueError(f"a safetensors file holds only named tensors, but {name!r} is a {type(tensor).__name__}")
        if tensor.dtype not in _DTYPES.values():
            raise ValueError(f"a safetensors file cannot hold {tensor.dtype}, which is the type of {name!r}")
    return {name: contiguous(tensor._array) for name, tensor in tensors.items()}


def _specs(arrays: Mapping[str, Array]) -> dict[str, Any]:
    """Descriptions that point into the arrays, which the caller must keep alive."""
    return {
        name: safetensors.TensorSpec(
            dtype=array.dtype.name, shape=array.shape, data_ptr=address(array), data_len=array.nbytes
        )
        for name, array in arrays.items()
    }


def to_bytes(tensors: Mapping[str, Tensor], metadata: dict[str, str] | None) -> bytes:
    arrays = _arrays(tensors)
    return bytes(safetensors.serialize(_specs(arrays), metadata))


def write(tensors: Mapping[str, Tensor], path: str, metadata: dict[str, str] | None) -> None:
    if is_replaceable(path):
        arrays = _arrays(tensors)
        replace(path, lambda temporary: safetensors.serialize_file(_specs(arrays), temporary, metadata))
    else:
        data = to_bytes(tensors, metadata)
        with open(path, "wb") as file:
            file.write(data)


def _numpy_type(name: str, code: str) -> np.dtype[Any]:
    if code not in _DTYPES:
        raise CheckpointError(f"its tensor {name!r} is of type {code}, which is not supported")
    return _DTYPES[code]._numpy


def _tensor(buffer: Any, dtype: np.dtype[Any], shape: list[int], offset: int = 0) -> Tensor:
    array = np.frombuffer(buffer, np.uint8, math.prod(shape) * dtype.itemsize, offset).view(dtype).reshape(shape)
    return wrap_shared(array if array.flags.writeable else copy(array))


def from_bytes(data: bytes) -> dict[str, Tensor]:
    entries = sorted(safetensors.deserialize(data))  # type: ignore[no-untyped-call]
    return {name: _tensor(entry["data"], _numpy_type(name, entry["dtype"]), entry["shape"]) for name, entry in entries}


def read(path: str, mapped: bool = False) -> dict[str, Tensor]:
    # With "pread", the file is not held in memory beside the tensors.
    with safetensors.safe_open(path, "numpy", backend="pread") as file:
        parts = {name: file.get_slice(name) for name in file.offset_keys()}
        # This also teaches NumPy the name bfloat16, which the library will ask it for.
        dtypes = {name: _numpy_type(name, part.get_dtype()) for name, part in parts.items()}
        # It cannot give NumPy an 8-bit float, so a file with one is copied from its map.
        if not mapped and not any(part.get_dtype().startswith("F8") for part in parts.values()):
            return {name: wrap_shared(file.get_tensor(name)) for name in parts}
        shapes = {name: part.get_shape() for name, part in parts.items()}
    with open(path, "rb") as raw:
        memory = mmap.mmap(raw.fileno(), 0, access=mmap.ACCESS_COPY)
    # The library has checked that the tensors follow the header, and each other, without gaps.
    offset, tensors = 8 + int.from_bytes(memory[:8], "little"), {}
    for name in parts:
        tensors[name] = _tensor(memory, dtypes[name], shapes[name], offset)
        offset += tensors[name].nbytes
    return tensors if mapped else {name: tensor.clone() for name, tensor in tensors.items()}
