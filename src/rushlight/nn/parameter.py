"""The tensors that a module owns."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NoReturn, Self

from .._base.devices import Device
from .._base.dtypes import dtype as DType
from .._core.observers import announce, wake
from .._core.shapes import Size
from .._core.tensor_base import TensorBase, settle, stored_array, wrap_shared
from .._core.torch_dispatch import is_wrapper
from .._core.torch_function import opted_out, overloaded_arguments
from .._functions import empty
from .._kernels.arrays import Array
from .._ops.tensor.autograd import requires_grad_
from .._tensor import Tensor

__all__ = ["Buffer", "Parameter", "UninitializedBuffer", "UninitializedParameter", "is_lazy"]

_ARRAY_SLOT = vars(TensorBase)["_array"]


def _alias(kind: str, data: Tensor | None, cls: type[Tensor]) -> Any:
    """A leaf of class `cls` over the memory of `data`."""
    if not isinstance(data, Tensor | None):
        raise TypeError(f"{kind} data must be a Tensor, but got {type(data).__name__}")
    source = empty(0) if data is None else data
    return wrap_shared(settle(source), source._storage, cls)


def _keeps_its_class(data: object) -> bool:
    return isinstance(data, Tensor) and (bool(overloaded_arguments([data])) or is_wrapper(data))


class _ParameterMeta(type):
    def __instancecheck__(cls, instance: object) -> bool:
        if super().__instancecheck__(instance):
            return True
        return cls is Parameter and isinstance(instance, Tensor) and "_is_param" in instance.__dict__


class Parameter(Tensor, metaclass=_ParameterMeta):
    """A leaf that a module lists in `parameters()` when it is assigned as an attribute.

    One made of a subclass of `Tensor` keeps that class, and only counts as a `Parameter` for `isinstance`.
    """

    _is_parameter = True
    __torch_function__ = opted_out

    def __new__(cls, data: Tensor | None = None, requires_grad: bool = True) -> Self:
        result: Self
        if cls is Parameter and _keeps_its_class(data):
            result = data.detach()  # type: ignore[assignment,union-attr]
            if is_wrapper(result):
                result.requires_grad_(requires_grad)  # which a wrapper refuses
            result.__dict__["_is_param"] = True
        else:
            result = _alias("Parameter", data, cls)
        wake()
        announce("Parameter", requires_grad_(result, requires_grad), data)
        return result

    def __repr__(self) -> str:
        return f"Parameter containing:\n{super().__repr__()}"


def _is_marked_as_buffer(value: object) -> bool:
    return isinstance(value, Tensor) and "_is_buffer" in value.__dict__


class _BufferMeta(type):
    def __instancecheck__(cls, instance: object) -> bool:
        return (cls is Buffer and _is_marked_as_buffer(instance)) or super().__instancecheck__(instance)


class Buffer(Tensor, metaclass=_BufferMeta):
    """A tensor, marked so that assigning it to a module's attribute calls `register_buffer`."""

    persistent: bool

    def __new__(cls, data: Tensor | None = None, *, persistent: bool = True) -> Self:
        result: Self = data.detach() if _keeps_its_class(data) else _alias("Buffer", data, Tensor)  # type: ignore[assignment,union-attr]
        result._requires_grad = data is not None and data.requires_grad
        result.__dict__.update(persistent=persistent, _is_buffer=True)
        return result


class UninitializedTensorMixin(Tensor):
    """A tensor that has a dtype but no shape yet. Reading its elements, as every op does, raises."""

    __torch_function__ = opted_out
    cls_to_become: type[Tensor]
    is_leaf: Any = True
    grad_fn: Any = None

    @property
    def _array(self) -> Array:
        raise ValueError(f"an {type(self).__name__} has no values yet: run its module on an input first")

    @_array.setter
    def _array(self, value: Array) -> None:
        _ARRAY_SLOT.__set__(self, value)

    @property
    def data(self) -> Tensor:
        """An empty tensor of this one's dtype."""
        return wrap_shared(stored_array(self))

    @data.setter
    def data(self, value: Tensor) -> None:
        self._array = settle(value)

    @property
    def requires_grad(self) -> bool:
        return self._requires_grad

    @requires_grad.setter
    def requires_grad(self, value: bool) -> None:
        self._requires_grad = self.data.requires_grad_(value).requires_grad

    @property
    def dtype(self) -> DType:
        return self.data.dtype

    @property
    def shape(self) -> Size:
        raise RuntimeError(f"an {type(self).__name__} has no shape yet: run its module on an input first")

    def size(self, dim: int | None = None) -> Any:
        return self.data.size() if dim is None else self.data.size(dim)

    def is_floating_point(self) -> bool:
        return self.dtype.is_floating_point

    def share_memory_(self) -> NoReturn:
        raise RuntimeError(f"an {type(self).__name__} has no memory to share yet: run its module on an input first")

    def materialize(self, shape: Sequence[int], device: Device = None, dtype: DType | None = None) -> None:
        """Become, in place, an ordinary parameter or buffer of this shape. Its values are not set."""
        array = settle(empty(shape, device=self.device if device is None else device, dtype=dtype or self.dtype))
        self.__class__ = self.cls_to_become  # type: ignore[assignment]
        self._array = array

    def __reduce__(self) -> tuple[Any, ...]:
        attributes = dict(vars(self))
        # PyTorch can give these tensors no state, so whatever the constructor can restore goes to that.
        persistent = [attributes.pop("persistent")] if attributes.pop("_is_buffer", False) else []
        return type(self), (self.requires_grad, None, self.dtype, *persistent), attributes or None

    # Without these, `copy` falls back on `__reduce__`.
    __copy__ = __deepcopy__ = None  # type: ignore[assignment]

    def __repr__(self) -> str:
        return f"<{type(self).__name__}>"

    def __format__(self, spec: str) -> str:
        return object.__format__(self, spec)


class UninitializedParameter(UninitializedTensorMixin, Parameter):
    """A parameter whose shape a lazy module has yet to find."""

    cls_to_become: type[Tensor] = Parameter

    def __new__(cls, requires_grad: bool = True, device: Device = None, dtype: DType | None = None) -> Self:
        result: Self = _alias("Parameter", empty(0, device=device, dtype=dtype), cls)
        result.requires_grad = requires_grad
        return result


class UninitializedBuffer(UninitializedTensorMixin):
    """A buffer whose shape a lazy module has yet to find."""

    cls_to_become = Tensor

    def __new__(
        cls, requires_grad: bool = False, device: Device = None, dtype: DType | None = None, persistent: bool = True
    ) -> Self:
        result: Self = _alias("Buffer", empty(0, device=device, dtype=dtype), cls)
        result.requires_grad = requires_grad
        result.__dict__.update(persistent=persistent, _is_buffer=True)
        return result


def is_lazy(param: object) -> bool:
    """Whether this is a parameter or buffer that has no shape yet."""
    return isinstance(param, UninitializedTensorMixin)
