"""The common case of some busy Python functions, in C++.

Most of a small op's time goes into bookkeeping: checking arguments, making a tensor and a node, and passing a gradient
on. The Python function that does such a step is its whole definition. `@fast_path` puts a C++ function from
`csrc/core/` in front, which takes only plain tensors that nothing watches, and otherwise *declines*: it changes
nothing, and Python runs.
It reads the globals of the Python function by name. A test runs programs both ways, and compares their graphs.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, TypeVar

from .gate import native

_Function = TypeVar("_Function", bound=Callable[..., Any])


def fast_path(function: _Function) -> _Function:
    return functools.update_wrapper(native.FastPath(function), function) if native else function  # type: ignore[return-value]
