"""How the call of a public op is written in a node. Passes match on it, so this follows PyTorch."""

from __future__ import annotations

from typing import Any

from .._kernels.gate import GATES, Arguments, Keywords
from .node import Target

_METHOD_NAMES = {"__pow__": "pow", "__eq__": "eq"}


def describe_call(function: Any, args: Arguments, kwargs: Keywords) -> tuple[str, Target, Arguments, Keywords]:
    """The op, target, args and kwargs of the node."""
    if not isinstance(function, GATES):
        return "call_function", function, args, kwargs
    home, _, name = function._name.rpartition(".")
    if home == "torch.Tensor":
        return "call_method", _METHOD_NAMES.get(name, name), args, kwargs
    if function._name == "torch.einsum" and len(args) == 2 and isinstance(args[1], tuple | list):
        args = args[0], *args[1]
    return "call_function", function, args, kwargs
