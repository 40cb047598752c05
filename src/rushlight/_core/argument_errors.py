"""Errors that no op meant to raise, such as `'list' object has no attribute 'ndim'`, told in terms of the call.

An op's annotations say what it takes. They are read only after it has failed, so it needs no check for each type.
"""

from __future__ import annotations

import functools
import inspect
import opcode
import re
import reprlib
from collections.abc import Callable, Iterable
from types import TracebackType
from typing import Any

import numpy as np

from .._kernels.gate import Arguments, Keywords
from .tensor_base import TensorBase, stored_array

# What Python and NumPy raise when they are handed the wrong thing.
_ACCIDENTS = AttributeError, IndexError, OverflowError, TypeError, ValueError

_ALIASES = {"Dims": "int | Sequence[int]", "Number": "float", "Operand": "Tensor | float"}
_TESTS: dict[str, Callable[[object], bool]] = {
    "None": lambda value: value is None,
    "Tensor": lambda value: isinstance(value, TensorBase),
    "bool": lambda value: isinstance(value, int | np.bool_),
    "float": lambda value: hasattr(value, "__float__") or isinstance(value, complex),
    "int": lambda value: hasattr(value, "__index__"),
    "str": lambda value: isinstance(value, str),
}


def _explaining(function: Callable[..., Any], name: str) -> Callable[..., Any]:
    """The function, with its accidents explained. A correct call pays for one more frame."""

    def call(*args: Any, **kwargs: Any) -> Any:
        try:
            return function(*args, **kwargs)
        except _ACCIDENTS as error:
            explain(error, name, function, args, kwargs)
            raise

    return call


def explain_errors(names: dict[str, Any], namespace: str) -> None:
    """Apply `_explaining` to the functions and constructors in the `globals()` of a module that has no public ops."""
    for name in names["__all__"]:
        if inspect.isfunction(member := names[name]):
            names[name] = functools.wraps(member)(_explaining(member, namespace + name))
        elif inspect.isclass(member) and inspect.isfunction(constructor := vars(member).get("__init__")):
            explained = functools.wraps(constructor)(_explaining(constructor, namespace + name))
            member.__init__ = explained  # type: ignore[method-assign]


def explain(error: BaseException, name: str, function: Callable[..., Any], args: Arguments, kwargs: Keywords) -> None:
    """If `error` is an accident, raise one that names the argument of a wrong type, or else shows them all."""
    step = _last_step(error) if isinstance(error, _ACCIDENTS) else None
    # An op that this one calls has explained it. Its caller knows better only if it was given a wrong type itself.
    is_explained = step is not None and step.tb_frame.f_code is explain.__code__
    if step is None or (_is_our_raise(step) and not is_explained):
        return
    signature = inspect.signature(function)
    try:
        given = signature.bind(*args, **kwargs).arguments
    except TypeError:
        return  # Python's own message names what is missing
    for label, value in given.items():
        parameter = signature.parameters[label]
        expected = re.sub(r"\w+", lambda word: _ALIASES.get(word[0], word[0]), str(parameter.annotation))
        if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD) and not _fits(value, expected):
            raise TypeError(f"{name}(): argument '{label}' must be {expected}, but got {_shown(value)}") from error
    if not is_explained:
        shown = [*given.items()][function.__name__ == "__init__" :]  # a half-made object cannot be shown
        call = ", ".join(f"{label}={_shown(value)}" for label, value in shown)
        kind = next(kind for kind in _ACCIDENTS if isinstance(error, kind))
        raise kind(f"{name}({call}): {error}") from error


def _last_step(error: BaseException) -> TracebackType | None:
    """Where it was raised, or None if it passed through the user's own code, such as a hook."""
    step = error.__traceback__
    while step and _package(step) in ("rushlight", "numpy"):
        if step.tb_next is None:
            return step
        step = step.tb_next
    return None


def _package(step: TracebackType) -> str:
    return str(step.tb_frame.f_globals.get("__name__", "")).partition(".")[0]


def _is_our_raise(step: TracebackType) -> bool:
    instruction = step.tb_frame.f_code.co_code[step.tb_lasti]
    return _package(step) == "rushlight" and instruction == opcode.opmap["RAISE_VARARGS"]


def _fits(value: object, annotation: str) -> bool:
    """Anything fits a type that is not known here."""
    for kind, items in re.findall(r"([\w.]+)(?:\[(.*)\])?", annotation):
        if kind in ("Sequence", "list", "tuple"):
            if isinstance(value, list | tuple | range | np.ndarray) and _all_fit(value, items.removesuffix(", ...")):
                return True
        elif kind not in _TESTS or _TESTS[kind](value):
            return True
    return False


def _all_fit(values: Iterable[object], annotation: str) -> bool:
    return isinstance(values, np.ndarray | range) or all(_fits(each, annotation) for each in values)


class _Brief(reprlib.Repr):
    def repr_instance(self, value: object, level: int) -> str:
        if isinstance(value, TensorBase):
            return f"<{stored_array(value).dtype} tensor of shape {list(stored_array(value).shape)}>"
        return super().repr_instance(value, level)


_shown = _Brief().repr
