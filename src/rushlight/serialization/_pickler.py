"""Pickling as PyTorch does: under its names, with the elements of tensors set aside in storages."""

from __future__ import annotations

import io
import pickle
from collections import OrderedDict
from types import FunctionType
from typing import IO, Any, NamedTuple

from .._base import dtypes
from .._base.devices import device, layout, memory_format
from .._base.quantization import qscheme
from .._core.shapes import Size
from .._core.sparse_array import is_sparse
from .._core.tensor_base import settle, wrap_shared
from .._core.torch_dispatch import is_wrapper
from .._kernels.arrays import Array, address, copy_into, empty
from .._kernels.gate import GATES
from .._ops.tensor import wrappers
from .._ops.tensor.as_strided_resize import storage_of
from .._ops.tensor.storages import STORAGE_TYPES, StorageBase, TypedStorage, UntypedStorage
from .._tensor import Tensor
from ..nn import Parameter, RNNBase
from . import _names, _quantized, _rebuild, _sparse

# A block of over this many bytes is cut down if its tensors span less than half of it. Without that, each
# file made from a row of a NumPy array would hold the whole array.
_TRIM_ABOVE = 1 << 20
_NAMED = (type, FunctionType, dtypes.dtype, memory_format, qscheme, *GATES)


class Pickled(NamedTuple):
    """A pickle, and the flat arrays that it refers to by key."""

    data: bytes
    storages: dict[str, Array]


class _Block:
    """Memory that tensors share, and the slice of its elements that they cover."""

    def __init__(self, array: Array) -> None:
        self.array = array
        self.start, self.stop = array.size, 0
        self.storage = TypedStorage._over(array)

    def trim(self) -> bool:
        is_wasteful = self.array.nbytes > _TRIM_ABOVE and 2 * (self.stop - self.start) < self.array.size
        if is_wasteful:
            self.storage = TypedStorage._over(self.array[self.start : self.stop])
        return is_wasteful


def _block_under(array: Array) -> Array | None:
    """The block that an array is a view of, if the format can describe that view."""
    try:
        block = storage_of(array)
    except (RuntimeError, TypeError):
        return None
    steps = (step for step, size in zip(array.strides, array.shape, strict=True) if size > 1)
    return block if all(step >= 0 and step % array.itemsize == 0 for step in steps) else None


class _Pickler(pickle._Pickler):
    """The pickler written in Python, since the one in C imports each module that it names."""

    write: Any
    save_reduce: Any
    memoize: Any

    def begin(self, blocks: dict[int, _Block], is_legacy: bool, other: Any) -> None:
        self.blocks, self.is_legacy = blocks, is_legacy
        self.keys: dict[StorageBase, str] = {}
        self.other_reducer = getattr(other, "reducer_override", None)
        if hasattr(other, "dispatch_table"):
            self.dispatch_table = other.dispatch_table

    def persistent_id(self, obj: Any) -> Any:
        if not isinstance(obj, StorageBase):
            return None
        if obj.device.type != "cpu":
            raise RuntimeError(f"cannot save a storage of {obj.nbytes()} bytes on the meta device, which has no values")
        obj = self._shared(obj) if type(obj) is TypedStorage else obj
        key = self.keys.setdefault(obj, str(len(self.keys)))
        kind = STORAGE_TYPES.get(obj.dtype) if isinstance(obj, TypedStorage) else None
        kind = obj.kind if isinstance(obj, _quantized.QuantizedStorage) else kind
        described = (kind, key, "cpu", obj._array.size) if kind else (UntypedStorage, key, "cpu", obj.nbytes())
        return ("storage", *described, None) if self.is_legacy else ("storage", *described)

    def _shared(self, storage: TypedStorage) -> TypedStorage:
        """The one storage that stands for this memory in the file, for its tensors too."""
        memory = _block_under(storage._array) if storage.size() else None
        if memory is None or memory.size != storage.size():
            return storage
        block = self._block(memory)
        if storage is block.storage or block.array.size != memory.size:
            return storage
        block.start, block.stop = 0, memory.size
        return block.storage

    def _block(self, memory: Array) -> _Block:
        block = self.blocks.setdefault(address(memory), _Block(memory))
        if block.array.dtype != memory.dtype:
            raise RuntimeError(
                f"cannot save two tensors that view the same memory as {block.array.dtype} and as {memory.dtype}; "
                "clone() one of them"
            )
        return block

    def reducer_override(self, obj: Any) -> Any:
        if type(obj) in (int, float, str, tuple, list, dict):
            return NotImplemented
        if isinstance(obj, _NAMED):
            if _names.theirs(obj):
                # A string sends the object to `save_global`.
                return ""
            if method := isinstance(obj, FunctionType) and _names.method_name(obj):
                return getattr, (Tensor, method)
        elif isinstance(obj, _quantized.QuantizedTensor):
            return _quantized.reduce(obj)
        elif isinstance(obj, Tensor):
            if type(obj).__reduce__ is Tensor.__reduce__ and type(obj).__reduce_ex__ is Tensor.__reduce_ex__:
                return self._reduce_tensor(obj)
        elif isinstance(obj, Size):
            return Size, (tuple(obj),)
        elif isinstance(obj, device):
            return device, (obj.type,) if obj.index is None else (obj.type, obj.index)
        elif isinstance(obj, layout):
            return _sparse.layout_named, (repr(obj),)
        elif isinstance(obj, RNNBase):
            # PyTorch stores this list, which we compute.
            reduced: Any = obj.__reduce_ex__(2)
            make, arguments, state, *rest = reduced
            return make, arguments, state | {"_flat_weights": obj._flat_weights}, *rest
        return self.other_reducer(obj) if self.other_reducer else NotImplemented

    def save_global(self, obj: Any, name: str | None = None) -> None:
        if isinstance(obj, _NAMED) and (place := _names.theirs(obj)):
            module, name = place
            owner, dot, member = name.rpartition(".")
            if dot:
                self.save_reduce(getattr, (_names.ours(module, owner), member), obj=obj)
            else:
                self.write(pickle.GLOBAL + f"{module}\n{name}\n".encode())
                self.memoize(obj)
        else:
            super().save_global(obj, name)  # type: ignore[misc]

    def _reduce_tensor(self, tensor: Tensor) -> tuple[Any, ...]:
        state = tensor.__getstate__()
        if is_wrapper(tensor):
            return _rebuild.from_type, (_rebuild.wrapper, type(tensor), wrappers.arguments(tensor), state)
        if issubclass(type(tensor), Parameter):
            given: tuple[Any, ...] = wrap_shared(settle(tensor)), tensor.requires_grad, OrderedDict()
            return (_rebuild.parameter_with_state, (*given, state)) if state else (_rebuild.parameter, given)
        rebuild, arguments = (_sparse.rebuild, _sparse.arguments(tensor)) if is_sparse(tensor) else self._dense(tensor)
        if state is None and type(tensor) is Tensor:
            return rebuild, arguments
        return _rebuild.from_type, (rebuild, type(tensor), arguments, state)

    def _dense(self, tensor: Tensor) -> tuple[Any, tuple[Any, ...]]:
        if not tensor.is_cpu:
            return _rebuild.on_meta, (tensor.dtype, tuple(tensor.shape), tensor.stride(), tensor.requires_grad)
        arguments: tuple[Any, ...] = *self._place(settle(tensor)), tensor.requires_grad, OrderedDict()
        if tensor.dtype in STORAGE_TYPES:
            return _rebuild.tensor_v2, arguments
        return _rebuild.tensor_v3, (*arguments, tensor.dtype)

    def _place(self, array: Array) -> tuple[TypedStorage, int, tuple[int, ...], tuple[int, ...]]:
        """An array's storage, offset, size and stride."""
        memory = _block_under(array) if array.size else None
        if memory is None:
            copied = copy_into(empty(array.shape, array.dtype), array)
            return TypedStorage._over(copied.reshape(-1)), 0, array.shape, wrap_shared(copied).stride()
        block = self._block(memory)
        stride = tuple(max(step, 0) for step in wrap_shared(array).stride())
        span = 1 + sum((size - 1) * step for size, step in zip(array.shape, stride, strict=True))
        offset = (address(array) - address(block.storage._array)) // array.itemsize
        if not 0 <= offset <= block.storage._array.size - span:
            # Another library has lent out the same address at two lengths.
            return TypedStorage._over(memory), (address(array) - address(memory)) // array.itemsize, array.shape, stride
        block.start, block.stop = min(block.start, offset), max(block.stop, offset + span)
        return block.storage, offset, array.shape, stride


def _pickler(file: IO[bytes], pickle_module: Any, protocol: int) -> tuple[_Pickler, object]:
    """Our pickler with the abilities of the module's, and that one itself if we can only ask it for advice."""
    other = pickle_module.Pickler
    if other is not pickle._Pickler and issubclass(other, pickle._Pickler):
        return type("Pickler", (_Pickler, other), {})(file, protocol=protocol), None
    return _Pickler(file, protocol), other(io.BytesIO(), protocol=protocol)


def dump(obj: object, pickle_module: Any, protocol: int, is_legacy: bool) -> Pickled:
    blocks: dict[int, _Block] = {}

    def attempt() -> Pickled:
        file = io.BytesIO()
        pickler, other = _pickler(file, pickle_module, protocol)
        pickler.begin(blocks, is_legacy, other)
        pickler.dump(obj)
        return Pickled(file.getvalue(), {key: storage._array for storage, key in pickler.keys.items()})

    # Only after a first pass is it known how much of each block is in use.
    pickled = attempt()
    return attempt() if sum(block.trim() for block in blocks.values()) else pickled
