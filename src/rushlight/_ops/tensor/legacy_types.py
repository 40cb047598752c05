"""PyTorch's older way to name types: `FloatTensor(2, 3)`, `x.type("torch.LongTensor")`, `x.new(5)`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, overload

import numpy as np

from ..._base import dtypes
from ..._base.devices import Device, require_cpu, require_cuda
from ..._core.recording import identity, require_tensor
from ..._core.shapes import Size
from ..._core.sparse_array import is_sparse
from ..._core.tensor_base import TensorBase, settle, wrap_shared
from ..._core.torch_dispatch import require_no_dispatch
from ..._core.views import record_view
from ..._kernels.primitives import has_values
from .conversion import as_tensor
from .creation import empty
from .storages import StorageBase

if TYPE_CHECKING:
    from ..._base.dtypes import dtype as DType
    from ..._tensor import Tensor

__all__ = [
    "BFloat16Tensor", "BoolTensor", "ByteTensor", "CharTensor", "DoubleTensor", "FloatTensor", "HalfTensor",
    "IntTensor", "LongTensor", "ShortTensor", "set_default_tensor_type", "typename",
]  # fmt: skip


def construct(arguments: tuple[Any, ...], dtype: DType, device: Device = None) -> Tensor:
    """Integers are a shape, and anything else is data."""
    if all(isinstance(each, int | np.integer) for each in arguments):
        return empty(arguments or (0,), dtype=dtype, device=device)
    data = arguments[0]
    if len(arguments) > 1 or isinstance(data, Size):
        return empty(*arguments, dtype=dtype, device=device)
    if isinstance(data, StorageBase):
        return empty(0, dtype=dtype, device=data.device).set_(data)
    if isinstance(data, TensorBase):
        source: Any = data
        if source.dtype is not dtype:
            raise TypeError(f"expected a {dtype} tensor, but got a {source.dtype} one; convert it with .to()")
        return record_view("AliasBackward0", settle(source).view(), (source, identity))
    if isinstance(data, float | np.floating):
        raise TypeError(f"data must be a sequence (got float {data}); use torch.tensor({data})")
    return as_tensor(data, dtype, device)


class TensorType(type):
    """A class such as `FloatTensor`, which makes and recognises tensors of one dtype."""

    dtype: DType
    is_cuda = False

    def __call__(cls, *arguments: Any, device: Device = None) -> Tensor:
        require_cpu(device)
        return construct(arguments, cls.dtype, device)

    def __instancecheck__(cls, instance: Any) -> bool:
        return isinstance(instance, TensorBase) and type_(instance) == f"torch.{cls.__name__}"  # type: ignore[call-overload]


_BY_NAME = {f"torch.{dtype._legacy_name}Tensor": dtype for dtype in dtypes.ALL}


def _tensor_type(dtype: DType) -> TensorType:
    return TensorType(f"{dtype._legacy_name}Tensor", (), {"dtype": dtype, "__module__": "rushlight"})


BoolTensor = _tensor_type(dtypes.bool)
ByteTensor = _tensor_type(dtypes.uint8)
CharTensor = _tensor_type(dtypes.int8)
ShortTensor = _tensor_type(dtypes.int16)
IntTensor = _tensor_type(dtypes.int32)
LongTensor = _tensor_type(dtypes.int64)
HalfTensor = _tensor_type(dtypes.float16)
BFloat16Tensor = _tensor_type(dtypes.bfloat16)
FloatTensor = _tensor_type(dtypes.float32)
DoubleTensor = _tensor_type(dtypes.float64)


def dtype_named(name: DType | type | str, without_cuda: type[Exception] = RuntimeError) -> DType:
    if isinstance(name, TensorType):
        if name.is_cuda:
            require_cuda(f"the type torch.cuda.{name.__name__}", without_cuda)
        return name.dtype
    if isinstance(name, type) and issubclass(name, TensorBase):
        return dtypes.get_default_dtype()
    if not isinstance(name, str):
        return dtypes.resolve(name, dtypes.float32)
    if name.startswith("torch.cuda."):
        require_cuda(f"the type {name}", without_cuda)
        name = name.replace(".cuda", "", 1)
    if name not in _BY_NAME:
        raise ValueError(f"invalid type: {name!r}; expected one of {', '.join(_BY_NAME)}")
    return _BY_NAME[name]


@overload
def type_(self: Tensor) -> str: ...
@overload
def type_(self: Tensor, dtype: DType | type | str, non_blocking: bool = False) -> Tensor: ...
def type_(self: Tensor, dtype: DType | type | str | None = None, non_blocking: bool = False) -> Tensor | str:
    """The name of this tensor's type; or, given a type, the tensor converted to it."""
    if dtype is None:
        return f"torch{'' if has_values(self._array) else '.meta'}.{self.dtype._legacy_name}Tensor"
    # Unlike a dtype, a class or its name also stands for a device.
    return self.to(None if isinstance(dtype, dtypes.dtype) else "cpu", dtype_named(dtype), non_blocking)


def typename(obj: object, /) -> str:
    """A tensor's `type()`. Of a class or a function, its full name; of any other value, that of its class."""
    if isinstance(obj, TensorBase):
        return type_(obj)  # type: ignore[call-overload, no-any-return]
    module = getattr(obj, "__module__", None)
    name = getattr(obj, "__qualname__", None) or getattr(obj, "__name__", type(obj).__name__)
    return name if module in (None, "builtins") else f"{module}.{name}"


def new(self: Tensor, *arguments: Any, device: Device = None) -> Tensor:
    """A tensor of this one's type, from sizes or from data."""
    return construct(arguments, self.dtype, self.device if device is None else device)


def set_default_tensor_type(t: type | str, /) -> None:
    """`set_default_dtype`, given a class such as `DoubleTensor` or its name."""
    dtypes.set_default_dtype(dtype_named(t, TypeError))


def as_subclass(self: Tensor, cls: type[Tensor]) -> Tensor:
    """The same memory and history as an instance of a subclass."""
    require_no_dispatch(cls)
    if is_sparse(self):
        raise NotImplementedError(f"a sparse tensor cannot become an instance of {cls.__name__}")
    return with_class(record_view("AliasBackward0", settle(self).view(), (self, identity)), cls)


def with_class(new: Tensor, cls: type[Tensor]) -> Tensor:
    """Turn a tensor that nothing refers to yet into an instance of `cls`."""
    if cls.__basicsize__ == type(new).__basicsize__:
        new.__class__ = cls
        return new
    # A class with `__slots__` of its own needs a larger object.
    result = object.__new__(cls)
    for slot in TensorBase.__slots__:
        if not slot.startswith("__"):
            setattr(result, slot, getattr(new, slot))
    return result


def make_subclass(cls: type[Tensor], data: Tensor, require_grad: bool = False) -> Any:
    """A leaf of class `cls` over the memory of `data`, for the `__new__` of a subclass."""
    if not (isinstance(cls, type) and issubclass(cls, TensorBase)):
        raise TypeError(f"_make_subclass() needs a subclass of Tensor, but got {cls!r}")
    require_tensor("_make_subclass", data, "data")
    require_no_dispatch(cls)
    return wrap_shared(settle(data), data._storage, cls).requires_grad_(require_grad)
