"""How tensors meet Python and NumPy: numbers, iteration, formatting, copying and pickling."""

from __future__ import annotations

import copy
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from ..._base import dtypes
from ..._base.interceptors import exported_whole
from ..._core.sparse_array import is_sparse
from ..._core.storage import Storage
from ..._core.tensor_base import TensorBase, settle, wrap_shared
from ..._core.torch_dispatch import is_wrapper
from ..._kernels import arrays
from ..._kernels.arrays import Array, Shape, inverse_permutation, memory_order
from ..._kernels.primitives import has_values
from . import wrappers
from .as_strided_resize import storage_of
from .conversion import from_numpy, item, numpy
from .creation import empty_strided
from .memory_sharing import segment_of
from .pickled_state import get_state, set_state

if TYPE_CHECKING:
    from ..._tensor import Tensor


def length(self: Tensor) -> int:
    if self._array.ndim == 0:
        raise TypeError("len() of a 0-d tensor")
    return len(self._array)


def iterate(self: Tensor) -> Iterator[Tensor]:
    if self._array.ndim == 0:
        raise TypeError("iteration over a 0-d tensor")
    return iter(self.unbind())


def contains(self: Tensor, element: Any) -> bool:
    if not isinstance(element, TensorBase | int | float | complex | np.number):
        raise RuntimeError(f"`in` on a Tensor needs a Tensor or a number, but got {type(element).__name__}")
    return bool((self == element).any())


def as_bool(self: Tensor) -> bool:
    if self._array.size != 1:
        raise RuntimeError(f"Boolean value of Tensor with {self._array.size} values is ambiguous; use any() or all()")
    return bool(item(self))


def _only_element(self: Tensor) -> Any:
    if self._array.size != 1:
        raise ValueError(
            f"only one element tensors can be converted to Python scalars, but got shape {list(self.shape)}"
        )
    return item(self)


def as_int(self: Tensor) -> int:
    return int(_only_element(self))


def as_float(self: Tensor) -> float:
    return float(_only_element(self))


def as_complex(self: Tensor) -> complex:
    return complex(_only_element(self))


def as_index(self: Tensor) -> int:
    if self._array.size != 1 or self._array.dtype.kind not in "biu":
        raise TypeError(
            f"only integer tensors of a single element can be converted to an index, but got {self.dtype} "
            f"of shape {list(self.shape)}"
        )
    return int(item(self))


def as_text(self: Tensor) -> str:
    from .printing import describe  # noqa: PLC0415 - many programs print no tensor

    is_ours = type(self).__module__.partition(".")[0] in ("rushlight", "torch")
    return describe(self, "tensor" if is_ours else type(self).__name__)


def formatted(self: Tensor, spec: str) -> str:
    return format(item(self), spec) if self._array.ndim == 0 and self.is_cpu else object.__format__(self, spec)


def as_array(self: Tensor, dtype: Any = None, copy: bool | None = None) -> Array:
    return np.array(numpy(self), dtype, copy=copy)


def from_ufunc(_self: Tensor, array: Array, _context: object = None, _scalar: bool = False) -> Tensor:
    """`np.exp(tensor)` is a tensor."""
    return from_numpy(np.asarray(array))


@exported_whole
def deep_copy(self: Tensor, memo: dict[Any, Any]) -> Tensor:
    if not self.is_leaf:
        raise RuntimeError(f"only leaf tensors support deepcopy, but this one was made by {self.grad_fn}; detach() it")
    if is_wrapper(self):
        copied = wrap_shared(self._array)  # its attributes hold the values
    else:
        copied = self.detach().clone() if is_sparse(self) else _view_of_copy(settle(self), memo)
    result = memo[id(self)] = wrap_shared(copied._array, copied._storage, type(self))
    result._requires_grad = self._requires_grad
    set_state(result, copy.deepcopy(get_state(self) or {}, memo))
    if self._grad is not None and not getattr(self, "_is_parameter", False):
        result._grad = copy.deepcopy(self._grad, memo)
    return result


def _view_of_copy(array: Array, memo: dict[Any, Any]) -> Tensor:
    # The whole block is copied once, so that views of it, such as tied weights, stay views of one block.
    block = storage_of(array)
    place = "rushlight memory", arrays.address(block), block.nbytes
    if place not in memo:
        memo[place] = arrays.copy(block), Storage()
    copied, storage = memo[place]
    offset = arrays.address(array) - arrays.address(block) if array.size else 0
    return wrap_shared(arrays.strided_view(copied, array.shape, array.dtype, offset, array.strides), storage)


def shallow_copy(self: Tensor) -> Tensor:
    result = wrap_shared(settle(self), self._storage.with_own_version(), type(self))
    result._requires_grad = self.requires_grad
    if (state := self.__getstate__()) is not None:
        result.__setstate__(state)
    return result


def pickled(self: Tensor) -> tuple[Any, ...]:
    if is_sparse(self):
        from ..sparse import construction  # noqa: PLC0415 - most programs never need it

        return construction.pickled(self)
    if is_wrapper(self):
        return wrappers.rebuild, wrappers.arguments(self), self.__getstate__()
    array = settle(self)
    # Tensor itself goes unnamed: under the alias it is `torch.Tensor`, which elsewhere means another class.
    cls = None if type(self).__base__ is TensorBase else type(self)
    if not has_values(array):
        return unpickle_meta, (self.dtype, array.shape, self.stride(), self.requires_grad, cls), self.__getstate__()
    order = list(range(array.ndim)) if arrays.is_expanded(array) else memory_order(array)
    # The bits travel as unsigned integers, since NumPy alone cannot name bfloat16.
    bits = array.transpose(order).view(array.dtype if array.dtype.kind == "c" else f"u{array.itemsize}")
    segment = segment_of(array)
    sent = arrays.contiguous(bits) if segment is None else segment.in_transit(storage_of(array), bits)
    return unpickle, (cls, sent, self.dtype, order, self.requires_grad), self.__getstate__()


def unpickle(
    cls: type[Tensor] | None, bits: Array, dtype: dtypes.dtype, order: list[int], requires_grad: bool
) -> Tensor:
    """Pickles name this function, so it keeps its name and arguments."""
    array = from_numpy(bits)._array.view(dtype._numpy).transpose(inverse_permutation(order))
    result = wrap_shared(array, None, cls)
    result._requires_grad = requires_grad
    return result


def unpickle_meta(
    dtype: dtypes.dtype, shape: Shape, strides: Shape, requires_grad: bool, cls: type[Tensor] | None = None
) -> Tensor:
    array = empty_strided(shape, strides, dtype=dtype, device="meta")._array
    return wrap_shared(array, None, cls).requires_grad_(requires_grad)


def reverse(self: Tensor) -> Tensor:
    return self.flip(0) if self._array.ndim else self
