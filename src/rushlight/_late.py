"""Names that load on first use, which keeps the start quick."""

from __future__ import annotations

import importlib
import sys
from collections.abc import Collection, Mapping

from . import _not_yet


def load_on_first_use(package: str, modules: Collection[str] = (), names: Mapping[str, str] | None = None) -> None:
    """Give a package `modules` of its own, and `names` from the modules that they map to, when asked for them.

    Asking for one of PyTorch's names that rushlight lacks then says so. Type checkers do not see the
    `__getattr__` that does this, to which it would mean that every name exists.
    """
    namespace, homes = vars(sys.modules[package]), names or {}

    def find(name: str) -> object:
        if name in homes:
            namespace[name] = getattr(importlib.import_module(f".{homes[name]}", package), name)
            return namespace[name]
        return importlib.import_module(f".{name}", package) if name in modules else _not_yet.refuse(package, name)

    namespace.update(__getattr__=find, __dir__=lambda: sorted({*namespace, *modules, *homes}))
