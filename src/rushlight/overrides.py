"""Standing between a caller and the public ops: `__torch_function__` and function modes."""

from __future__ import annotations

import functools
import importlib
import inspect
from collections.abc import Callable, Collection, Iterable
from typing import Any, Self, TypeVar

from ._base.factories import FACTORIES
from ._base.interceptors import calls, watchers
from ._core.dispatch import OPS, Op
from ._core.torch_function import ask_overrides, attributes_kept_plain, overloaded_arguments
from ._tensor import Tensor

__all__ = [
    "BaseTorchFunctionMode", "TorchFunctionMode", "get_default_nowrap_functions", "get_ignored_functions",
    "get_overridable_functions", "get_testing_overrides", "handle_torch_function", "has_torch_function",
    "has_torch_function_unary", "has_torch_function_variadic", "is_tensor_like", "is_tensor_method_or_property",
    "resolve_name", "wrap_torch_function",
]  # fmt: skip

_Function = TypeVar("_Function", bound=Callable[..., Any])


class TorchFunctionMode:
    """In a `with` block, each public op of this thread goes to `__torch_function__`, inside which the mode is off."""

    def __torch_function__(
        self, func: Callable[..., Any], types: Collection[type], args: tuple[Any, ...] = (), kwargs: Any = None
    ) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must implement __torch_function__")

    def __enter__(self) -> Self:
        calls.modes += (self,)
        watchers.append(None)
        return self

    def __exit__(self, *exception: object) -> None:
        calls.modes = calls.modes[:-1]
        watchers.pop()


class BaseTorchFunctionMode(TorchFunctionMode):
    """A mode that lets each op run."""

    def __torch_function__(
        self, func: Callable[..., Any], _types: Collection[type], args: tuple[Any, ...] = (), kwargs: Any = None
    ) -> Any:
        return func(*args, **(kwargs or {}))


def _get_current_function_mode_stack() -> list[TorchFunctionMode]:
    return list(calls.modes)


def has_torch_function(relevant_args: Iterable[object], /) -> bool:
    """Whether a mode, or the class of one of these, must be asked about a call."""
    return bool((calls.modes and calls.asks_modes) or overloaded_arguments(relevant_args))


def has_torch_function_variadic(*relevant_args: object) -> bool:
    """`has_torch_function` of the arguments."""
    return has_torch_function(relevant_args)


has_torch_function_unary = has_torch_function_variadic


def handle_torch_function(
    public_api: Callable[..., Any], relevant_args: Iterable[object], *args: Any, **kwargs: Any
) -> Any:
    """Ask them about the call `public_api(*args, **kwargs)`."""
    return ask_overrides(public_api, overloaded_arguments(relevant_args), args, kwargs)


def wrap_torch_function(dispatcher: Callable[..., Iterable[object]]) -> Callable[[_Function], _Function]:
    """Makes a function overridable by those of its arguments that `dispatcher` picks."""

    def decorate(function: _Function) -> _Function:
        @functools.wraps(function)
        def overridable(*args: Any, **kwargs: Any) -> Any:
            if has_torch_function(relevant := list(dispatcher(*args, **kwargs))):
                return handle_torch_function(overridable, relevant, *args, **kwargs)
            return function(*args, **kwargs)

        return overridable  # type: ignore[return-value]

    return decorate


def is_tensor_like(inp: object) -> bool:
    """Whether this is a tensor, or has a `__torch_function__`."""
    return hasattr(type(inp), "__torch_function__")


def _by_function() -> dict[Any, Op]:
    """Each op under what users hold of it, which for an attribute is its `__get__` or `__set__`."""
    return {op._reported if op.__name__.partition(".")[2] else op: op for op in OPS.values()}


def _load_all_ops() -> None:
    for namespace in ("_rarer_functions", "fft", "linalg", "nn.functional._rarer", "special"):
        importlib.import_module(f".{namespace}", __package__)
    inspect.getmembers(Tensor)


def resolve_name(f: Callable[..., Any]) -> str | None:
    """Such as `torch.Tensor.add`; None for anything but a public op."""
    op = f if hasattr(f, "_key") else _by_function().get(f)
    return getattr(op, "_name", None)


def is_tensor_method_or_property(func: Callable[..., Any]) -> bool:
    """Whether `func`, as `__torch_function__` is given it, belongs to `Tensor`."""
    return (resolve_name(func) or "").startswith("torch.Tensor.")


def get_default_nowrap_functions() -> set[Callable[..., Any]]:
    """Those whose results do not take the class of a subclass."""
    return attributes_kept_plain(Tensor)


def get_ignored_functions() -> set[Callable[..., Any]]:
    """The ops that ask no argument: those that take no tensor, and those that convert one."""
    _load_all_ops()
    return {op for op in OPS.values() if op._key in FACTORIES}


def get_overridable_functions() -> dict[Any, list[Callable[..., Any]]]:
    """The other ops, by the module, class or attribute that holds them."""
    _load_all_ops()
    found: dict[Any, list[Callable[..., Any]]] = {}
    for function, op in _by_function().items():
        if op._key not in FACTORIES:
            owner = Tensor if op._name.startswith("torch.Tensor.") else inspect.getmodule(op)
            found.setdefault(owner if function is op else function.__self__, []).append(function)
    return found


def get_testing_overrides() -> dict[Callable[..., Any], Callable[..., int]]:
    """For each overridable op, a function with its signature that returns -1."""

    def dummy(op: Op) -> Callable[..., int]:
        return functools.wraps(op.__wrapped__)(lambda *_args, **_kwargs: -1)

    _load_all_ops()
    return {function: dummy(op) for function, op in _by_function().items() if op._key not in FACTORIES}
