"""What a tensor holds, and the one seam through which ops make tensors.

Note [Private layout]
The result of an op is *private*: no other tensor or array shares its memory. While it is, its axes
may lie in memory in whatever order the kernel liked, usually channels last, and it reports the
ordinary contiguous strides. Ops that only read it take it as it is. Anything that would alias it
(a view, `detach`, `.data`, `numpy`) first calls `settle`, which makes the report true.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from .._kernels.arrays import Array, contiguous

if TYPE_CHECKING:
    from .._tensor import Tensor
    from .graph import Edge, NodeHooks
    from .views import View


class TensorBase:
    __slots__ = ("__dict__", "__weakref__", "_array", "_edge", "_private", "_requires_grad", "_view", "_writes")

    _array: Array
    # See Note [Private layout].
    _private: bool
    # One counter, shared by all aliases, of the writes to this memory.
    _writes: list[int]
    _requires_grad: bool
    # The node that made this tensor; None for a leaf. Read it through `edge_of`, which updates views.
    _edge: Edge | None
    _view: View | None

    # Few tensors ever set these, so they cost nothing to the rest.
    _grad: Tensor | None = None
    _leaf_hooks: dict[int, Callable[[Tensor], Tensor | None]] | None = None
    _accumulated_hooks: dict[int, Callable[[Tensor], None]] | None = None
    _accumulator_hooks: NodeHooks | None = None
    _retains_grad = False
    # The caller is about to overwrite this tensor, so an element-wise op may put its result here.
    _donated = False
    # A gradient that only the running node can see; see `donate`.
    _disposable = False
    # What the debugger knows about these values; and what it must know of the time before it began to watch.
    _note: Any = None
    _is_loaded = _has_optimizer = False


_new = object.__new__
_result_class: type[Tensor]


def bind_result_class(cls: type[Tensor]) -> None:
    """Ops make tensors, and `Tensor` is a table of ops. This call closes that loop."""
    global _result_class
    _result_class = cls


def wrap(array: Any) -> Tensor:
    """A private tensor around a new array, or around the scalar that NumPy gives for zero dimensions."""
    tensor = _new(_result_class)
    tensor._array = array if type(array) is np.ndarray else np.array(array)
    tensor._private = True
    tensor._writes = [0]
    tensor._requires_grad = False
    tensor._edge = tensor._view = None
    return tensor


def wrap_shared(array: Array, writes: list[int] | None = None, cls: type[Tensor] | None = None) -> Tensor:
    """A tensor around memory that others can see, whose strides therefore are what they seem."""
    tensor = _new(cls or _result_class)
    tensor._array = array
    tensor._writes = writes or [0]
    tensor._private = tensor._requires_grad = False
    tensor._edge = tensor._view = None
    return tensor


def settle(tensor: Tensor) -> Array:
    """The tensor's array, with the strides that the tensor reports, ready to be aliased."""
    if tensor._private:
        tensor._array = contiguous(tensor._array)
        tensor._private = False
    return tensor._array


def peek(tensor: Tensor) -> Tensor:
    """The same values without their history, and without settling. For reading only."""
    copy = wrap_shared(tensor._array, tensor._writes)
    copy._private = tensor._private
    return copy


def is_strided(tensor: Tensor) -> bool:
    """Whether the user sees this tensor as not contiguous."""
    return not (tensor._private or tensor._array.flags.c_contiguous)


def array_of(tensor: Tensor | None) -> Array | None:
    return None if tensor is None else tensor._array


def donate(grad: Tensor, saved: Tensor) -> Tensor:
    """For a derivative that reads its gradient once: let the result take that memory if nobody else needs it."""
    # In another layout, the result should follow the saved value, which is how the kernels like it.
    if grad._disposable and grad._array.strides == saved._array.strides:
        grad._donated = True
    return grad
