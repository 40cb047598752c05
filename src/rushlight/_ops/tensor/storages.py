"""The block of memory under a tensor, as users meet it: `untyped_storage()`, `set_` and the typed classes."""

from __future__ import annotations

import mmap
import operator
import os
import weakref
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from ..._base import devices, dtypes
from ..._base.devices import Device
from ..._base.dtypes import dtype as DType
from ..._core.recording import needs_grad, require_tensor
from ..._core.storage import Storage
from ..._core.tensor_base import TensorBase, settle, wrap_shared
from ..._kernels.arrays import Array, address
from ..layout import row_major_strides
from .as_strided_resize import as_strided, storage_of
from .conversion import tensor
from .creation import empty
from .memory_sharing import is_shared

if TYPE_CHECKING:
    from ..._tensor import Tensor

__all__ = [
    "BFloat16Storage", "BoolStorage", "ByteStorage", "CharStorage", "ComplexDoubleStorage", "ComplexFloatStorage",
    "DoubleStorage", "FloatStorage", "HalfStorage",
    "IntStorage", "LongStorage", "ShortStorage", "TypedStorage", "UntypedStorage", "is_storage",
]  # fmt: skip

# Programs compare storages with `is` and keep them in sets, so a block has one object while anybody holds it.
_in_use: weakref.WeakValueDictionary[tuple[int, int, int], UntypedStorage] = weakref.WeakValueDictionary()


class StorageBase:
    """A flat block of elements. It cannot be resized, since its tensors hold the memory themselves."""

    _array: Array
    _storage: Storage
    is_cuda = is_sparse = False

    @classmethod
    def _over(cls, flat: Array, record: Storage | None = None) -> Self:
        result = object.__new__(cls)
        result._array, result._storage = flat, record or Storage()
        return result

    def _fill(self, contents: Any, dtype: DType, device: Device) -> None:
        if isinstance(contents, int | np.integer):
            made = empty(int(contents), dtype=dtype, device=device)
        elif isinstance(contents, Sequence | np.ndarray) and not isinstance(contents, str):
            made = tensor(list(contents), dtype=dtype, device=device)
        else:
            raise TypeError(f"a storage is made from a size or a sequence of numbers, but got {contents!r}")
        self._array, self._storage = made._array.reshape(-1), made._storage

    def _tensor(self) -> Tensor:
        return wrap_shared(self._array, self._storage)

    def _like(self, values: Tensor) -> Self:
        return self if values._array is self._array else self._over(settle(values), values._storage)

    @property
    def device(self) -> devices.device:
        return self._tensor().device

    @property
    def _cdata(self) -> int:
        """The same for all storages over one block, on the meta device too."""
        return address(self._array)

    def size(self) -> int:
        """The number of elements."""
        return self._array.size

    __len__ = size

    def nbytes(self) -> int:
        """The number of bytes."""
        return self._array.nbytes

    def __sizeof__(self) -> int:
        return super().__sizeof__() + self.nbytes()

    def element_size(self) -> int:
        """The bytes in one element."""
        return self._array.itemsize

    def data_ptr(self) -> int:
        """The address of the first byte; 0 if there is none."""
        return self._tensor().data_ptr()

    def untyped(self) -> UntypedStorage:
        """The same memory, as bytes."""
        memory, owner = self._array.view(np.uint8), self._storage.owner or self._storage
        found = self if isinstance(self, UntypedStorage) else UntypedStorage._over(memory, owner)
        return _in_use.setdefault((id(owner), address(memory), memory.size), found)

    def to(self, *, device: Device, non_blocking: bool = False) -> Self:
        """This storage if it is on that device, and otherwise a copy."""
        return self._like(self._tensor().to(device, non_blocking=non_blocking))

    def cpu(self) -> Self:
        """`to(device="cpu")`."""
        return self.to(device="cpu")

    def cuda(self, device: Device = None, non_blocking: bool = False) -> Self:
        """Raises, unless CUDA is being treated as the CPU."""
        return self.to(device="cuda" if device is None else device, non_blocking=non_blocking)

    def clone(self) -> Self:
        """A copy."""
        return self._like(self._tensor().clone())

    __copy__ = clone

    def copy_(self, source: StorageBase, non_blocking: bool | None = None) -> Self:  # noqa: ARG002 - a hint
        """Overwrite the bytes with those of a storage of the same size."""
        if source.nbytes() != self.nbytes():
            raise RuntimeError(f"size does not match: this storage has {self.nbytes()} bytes, not {source.nbytes()}")
        self.untyped()._tensor().copy_(source.untyped()._tensor())
        return self

    def fill_(self, value: float) -> Self:
        """Set every element."""
        self._tensor().fill_(value)
        return self

    def resizable(self) -> bool:
        """False."""
        return False

    def resize_(self, size: int) -> Self:
        """Raises, unless that is the size already."""
        if size != self.size():
            raise RuntimeError(f"Trying to resize storage that is not resizable, from {self.size()} to {size} elements")
        return self

    def is_shared(self) -> bool:
        """Whether other processes can see this memory."""
        return is_shared(self._tensor())

    def _new_shared(self, size: int, *, device: Device = "cpu") -> Self:
        """Private in PyTorch too, but `collate_fn`s call it."""
        return self._like(self._tensor().new_empty(size, device=device).share_memory_())

    def tolist(self) -> list[Any]:
        """The elements as Python numbers."""
        return list(self._tensor().tolist())

    def __iter__(self) -> Iterator[Any]:
        return iter(self.tolist())

    def __getitem__(self, key: int | slice) -> Any:
        if not isinstance(key, slice):
            return self._tensor()[operator.index(key)].item()
        if key.step not in (None, 1) or self.device is devices.META:
            raise RuntimeError(f"only a storage on the CPU can be sliced, with a step of 1; got {key} on {self.device}")
        # Through a memoryview, so that a part does not pass for a view of the whole and get saved with it.
        part = np.asarray(self._array[key].view(np.uint8).data).view(self._array.dtype)
        return self._over(part, self._storage.with_own_version())

    def __setitem__(self, key: int | slice, value: float) -> None:
        self._tensor()[key] = value

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        self._storage.expose()
        return np.array(self._array, dtype, copy=copy)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self)._of_tensor, (self._tensor(),)

    @classmethod
    def _of_tensor(cls, values: Tensor) -> Self:
        return cls._over(values._array, values._storage)

    def __repr__(self) -> str:
        kind = f"dtype={self.dtype}, " if isinstance(self, TypedStorage) else ""
        lines = [f" {value}" for value in self] if self.device.type == "cpu" else ["..."]
        return "\n".join(
            [*lines, f"[torch.storage.{type(self).__name__}({kind}device={self.device}) of size {len(self)}]"]
        )


class UntypedStorage(StorageBase):
    """A block of bytes: so many, or these. An array of bytes is shared."""

    __module__ = "rushlight.storage"

    def __init__(self, data: int | Sequence[int] = 0, *, device: Device = None) -> None:
        if isinstance(data, np.ndarray) and data.dtype == np.uint8 and device is None:
            self._array, self._storage = data, Storage()
            self._storage.expose()
        else:
            self._fill(data, dtypes.uint8, device)

    @classmethod
    def from_file(cls, filename: str | os.PathLike[str], shared: bool = False, nbytes: int = 0) -> Self:
        """The first `nbytes` of a file, mapped into memory.

        Only if `shared` do writes reach the file, which is then created or lengthened as needed.
        """
        with open(filename, "a+b" if shared else "rb") as file:
            if (length := os.fstat(file.fileno()).st_size) < nbytes:
                if not shared:
                    raise RuntimeError(f"cannot map {nbytes} bytes of {os.fspath(filename)!r}, which has {length}")
                file.truncate(nbytes)
            memory: Any = bytearray()
            if nbytes:
                memory = mmap.mmap(file.fileno(), nbytes, access=mmap.ACCESS_WRITE if shared else mmap.ACCESS_COPY)
        return cls._over(np.frombuffer(memory, np.uint8))

    @classmethod
    def from_buffer(cls, buffer: Any, byte_order: str = "native", *, dtype: DType = dtypes.uint8) -> Self:
        """A copy of a buffer's bytes, which hold elements of that type in that order."""
        if byte_order not in ("native", "little", "big"):
            raise RuntimeError(f"byte_order must be 'native', 'little' or 'big', but got {byte_order!r}")
        stored = np.dtype(f"u{dtype.to_real().itemsize}")
        return cls._over(np.frombuffer(buffer, stored.newbyteorder(byte_order)).astype(stored).view(np.uint8))  # type: ignore[arg-type]

    def _typed(self, dtype: DType) -> TypedStorage:
        whole = self._array[: self.size() - self.size() % dtype.itemsize]
        return TypedStorage._over(whole.view(dtype._numpy), self._storage)


class TypedStorage(StorageBase):
    """A block of elements of one type: so many, these, or those in the bytes of `wrap_storage`."""

    __module__ = "rushlight.storage"

    def __init__(
        self,
        data: int | Sequence[float] = 0,
        *,
        wrap_storage: UntypedStorage | None = None,
        dtype: DType | None = None,
        device: Device = None,
        _internal: bool = False,
    ) -> None:
        dtype = dtypes.resolve(dtype, dtypes.get_default_dtype())
        if wrap_storage is None:
            self._fill(data, dtype, device)
        else:
            self._array, self._storage = wrap_storage._typed(dtype)._array, wrap_storage._storage

    @property
    def dtype(self) -> DType:
        return dtypes.FROM_NUMPY[self._array.dtype]

    _untyped_storage = property(StorageBase.untyped)

    def type(self) -> str:
        """The name of the older class for this type."""
        return f"torch.{self.dtype._legacy_name}Storage"


class StorageType(type):
    """A class such as `FloatStorage`, which makes and recognises storages of one dtype."""

    dtype: DType

    def __call__(cls, data: int | Sequence[float] = 0, *, wrap_storage: UntypedStorage | None = None) -> TypedStorage:
        return TypedStorage(data, wrap_storage=wrap_storage, dtype=cls.dtype)

    def __instancecheck__(cls, instance: Any) -> bool:
        return isinstance(instance, TypedStorage) and instance.dtype is cls.dtype

    def from_buffer(cls, buffer: Any, byte_order: str = "native") -> TypedStorage:
        """`UntypedStorage.from_buffer`, in this type."""
        return UntypedStorage.from_buffer(buffer, byte_order, dtype=cls.dtype)._typed(cls.dtype)

    _from_buffer = from_buffer

    def from_file(cls, filename: str | os.PathLike[str], shared: bool = False, size: int = 0) -> TypedStorage:
        """`UntypedStorage.from_file`, for so many elements of this type."""
        return UntypedStorage.from_file(filename, shared, size * cls.dtype.itemsize)._typed(cls.dtype)


# The wide unsigned types and the 8-bit floats came after these classes.
STORAGE_TYPES = {
    dtype: StorageType(f"{dtype._legacy_name}Storage", (), {"dtype": dtype, "__module__": "rushlight"})
    for dtype in dtypes.ALL
    if dtype not in (*dtypes._WIDE_UNSIGNED, *dtypes._FLOAT8)
}
BoolStorage, ByteStorage, CharStorage, ShortStorage, IntStorage, LongStorage, *_floating = STORAGE_TYPES.values()
HalfStorage, BFloat16Storage, FloatStorage, DoubleStorage, ComplexFloatStorage, ComplexDoubleStorage = _floating


def is_storage(obj: object, /) -> bool:
    """Whether `obj` is a storage."""
    return isinstance(obj, StorageBase)


def untyped_storage(self: Tensor) -> UntypedStorage:
    """The whole block of memory that this tensor is a view of."""
    return StorageBase._over(storage_of(settle(self)), self._storage).untyped()


def typed_storage(self: Tensor) -> TypedStorage:
    """`untyped_storage`, as elements of this tensor's type."""
    return untyped_storage(self)._typed(self.dtype)


def storage_type(self: Tensor) -> StorageType:
    """The older class for this tensor's storage, such as `FloatStorage`."""
    return STORAGE_TYPES[self.dtype]


def is_set_to(self: Tensor, tensor: Tensor) -> bool:
    """Whether both are the same elements of the same memory, with the same shape and strides."""
    require_tensor("is_set_to", tensor, "tensor")
    starts_alike = address(settle(self)) == address(settle(tensor))
    return starts_alike and self.shape == tensor.shape and self.stride() == tensor.stride()


def set_(
    self: Tensor,
    source: StorageBase | Tensor | None = None,
    storage_offset: int = 0,
    size: Sequence[int] | None = None,
    stride: Sequence[int] | None = None,
) -> Tensor:
    """Become a view of another tensor's memory, or of a storage; with neither, become empty."""
    source = self.new_empty(0) if source is None else source
    if not isinstance(source, StorageBase | TensorBase):
        raise TypeError(f"set_() takes a storage or a tensor, but got {type(source).__name__}")
    if getattr(source, "dtype", self.dtype) is not self.dtype or source.device is not self.device:
        kind = getattr(source, "dtype", "bytes")
        raise RuntimeError(f"set_: cannot set a {self.dtype} tensor on {self.device} to {kind} on {source.device}")
    if needs_grad(self, source):
        raise RuntimeError(f"set_ cannot be differentiated, but a tensor of shape {list(self.shape)} requires grad")
    if size is None and (storage_offset or stride is not None):
        raise TypeError(f"set_() needs a size beside storage_offset={storage_offset} and stride={stride}")
    view = source.untyped()._typed(self.dtype)._tensor() if isinstance(source, StorageBase) else source.detach()
    if size is not None:
        steps = stride or row_major_strides(tuple(size))
        view = as_strided(view, size, steps, view.storage_offset() + storage_offset)
    self._array, self._private, self._view = view._array, False, None
    self._storage = view._storage.with_own_version(self._storage.version + 1)
    return self
