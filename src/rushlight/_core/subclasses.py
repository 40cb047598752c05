"""Making the results of ops on a subclass of Tensor instances of that subclass."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable
from types import FunctionType
from typing import Any

from .tensor_base import TensorBase

# The subclasses whose type is passed on. While there are none, ops pay one test for this.
inherited: set[type] = set()

_NOT_OPS = {"__new__", "__init_subclass__", "__reduce__", "__deepcopy__", "__copy__", "as_subclass"}


def pass_on(result: Any, sources: Iterable[object]) -> Any:
    """Give new plain tensors in `result` the class of the first source that has one to pass on."""
    sources = list(sources)
    cls = next((type(source) for source in sources if type(source) in inherited), None)
    for each in (result if isinstance(result, tuple) else (result,)) if cls else ():
        if isinstance(each, TensorBase) and type(each).__base__ is TensorBase and all(each is not s for s in sources):
            each.__class__ = cls  # type: ignore[assignment]
    return result


def adopt(cls: type, tensor_class: type) -> None:
    """Wrap the methods that a new subclass inherits. Functions pass the class on as they are recorded."""
    if "__torch_function__" in vars(cls) or "__torch_dispatch__" in vars(cls):
        raise NotImplementedError(
            f"{cls.__name__} overrides __torch_function__ or __torch_dispatch__, which is not supported"
        )
    inherited.add(cls)
    for name, member in vars(tensor_class).items():
        if isinstance(member, FunctionType) and name not in _NOT_OPS and getattr(cls, name) is member:
            setattr(cls, name, _passing_on(member))


def _passing_on(method: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(method)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        return pass_on(method(*args, **kwargs), (*args, *kwargs.values()))

    return wrapper
