"""Checks that PyTorch's compiler can see into. Private there, but libraries call them."""

from __future__ import annotations

import functools
from collections.abc import Callable

from ._base import dtypes
from ._core.dispatch import publish
from ._tensor import Tensor

_Message = Callable[[], object] | None


def _assert(condition: object, message: str) -> None:
    if not condition:
        raise AssertionError(message)


def _assert_async(input: Tensor, assert_msg: str = "the tensor is zero") -> None:
    if not input.is_meta and not input:
        raise RuntimeError(assert_msg)


def _check_with(error_type: type[Exception], cond: bool, message: _Message) -> None:
    if not isinstance(cond, bool):
        raise TypeError(f"cond must be a bool, but got {type(cond)}")
    if not cond:
        if not (message is None or callable(message)):
            raise TypeError(f"message must be a callable, but got {message!r}")
        raise error_type("Expected cond to be True, but got False" if message is None else str(message()))


def _check_tensor_all_with(error_type: type[Exception], cond: Tensor, message: _Message = None) -> None:
    if not isinstance(cond, Tensor) or cond.dtype is not dtypes.bool:
        raise TypeError(f"cond must be a tensor of bools, but got {cond!r}")
    _check_with(error_type, bool(cond.all()), message)


def _raising(error_type: type[Exception]) -> Callable[..., None]:
    return lambda cond, message=None: _check_with(error_type, cond, message)


_check, _check_index, _check_value = _raising(RuntimeError), _raising(IndexError), _raising(ValueError)
_check_type, _check_not_implemented = _raising(TypeError), _raising(NotImplementedError)
_check_tensor_all = functools.partial(_check_tensor_all_with, RuntimeError)


def _check_is_size(i: int, message: _Message = None, *, max: int | None = None) -> None:
    _check(i >= 0 and (max is None or i <= max), message)


publish(globals(), "", only=["_assert", "_assert_async"])
