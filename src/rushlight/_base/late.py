"""Names that load on first use, which keeps the start quick."""

from __future__ import annotations

import contextlib
import gc
import importlib
import os
import sys
import threading
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from . import not_yet, placeholders

# Python locks a module while it imports it. These are weak references, by name.
_IMPORT_LOCKS = vars(sys.modules["_frozen_importlib"])["_module_locks"]


@contextlib.contextmanager
def young_collections_only() -> Iterator[None]:
    """What an import makes stays alive, so searching it for cycles again and again only slows the start.

    The first search pays: it drops half the objects, the tuples of constants, from the searches at exit.
    """
    thresholds, never = gc.get_threshold(), 2**30
    gc.set_threshold(thresholds[0], never, never)
    try:
        yield
    finally:
        if not gc.get_freeze_count():
            # These two put everything into the oldest generation, without the searches that would get it there.
            gc.freeze()
            gc.unfreeze()
        gc.set_threshold(*thresholds)


def load_on_first_use(
    owner: str, modules: Collection[str] = (), names: Mapping[str, str] | None = None, rest: str | None = None
) -> None:
    """Give the module `owner` some `modules` of its package, and some names from others, when asked for them.

    `names` maps each of those others to the names that it gives, with spaces between them. `rest` is a module whose
    whole `__all__` joins the owner's. It loads when any other name is asked for, or the list of them all.
    Asking for one of PyTorch's names that rushlight lacks then says so. Type checkers do not see the
    `__getattr__` that does this, to which it would mean that every name exists.
    """
    namespace = vars(sys.modules[owner])
    homes = {name: home for home, given in (names or {}).items() for name in given.split()}
    listed = namespace.pop("__all__") if rest else []

    def load_rest() -> None:
        if rest and "__all__" not in namespace:
            found = vars(importlib.import_module(f".{rest}", namespace["__package__"]))
            if "__all__" in found:  # or else it is the one that asks, while it loads
                # A program may have set one of these already.
                namespace.update({name: found[name] for name in found["__all__"] if name not in namespace})
                namespace["__all__"] = [*listed, *(name for name in found["__all__"] if name[0] != "_")]

    def find(name: str) -> object:
        if name in homes or name in modules or f"{owner}.{name}" in placeholders.MODULES:
            module = importlib.import_module(f".{homes.get(name, name)}", namespace["__package__"])
            namespace[name] = getattr(module, name) if name in homes else module
        elif name == "__all__" or not name.startswith("__"):
            load_rest()
        return namespace[name] if name in namespace else placeholders.find(owner, name) or not_yet.refuse(owner, name)

    def list_names() -> list[str]:
        load_rest()
        return sorted({*namespace, *modules, *homes})

    namespace.update(__getattr__=find, __dir__=list_names)
    if rest:
        sys.modules[owner].__class__ = WithWholeDict


class WithWholeDict(ModuleType):
    """A module whose `__dict__` has every name of its `__all__`, since programs write `nn.__dict__[name]`."""

    @property
    def __dict__(self) -> dict[str, Any]:  # type: ignore[override]
        for name in getattr(self, "__all__", ()):
            getattr(self, name)
        return super().__dict__


class Member:
    """A function of a module that may not be loaded yet."""

    def __init__(self, module: str, name: str) -> None:
        self._module, self._name = module, name

    def load(self) -> Any:
        return getattr(importlib.import_module(self._module), self._name)


class Members:
    """Stands for a module in a table of its functions, and gives a `Member` for each."""

    def __init__(self, module: str) -> None:
        self._module = module

    def __getattr__(self, name: str) -> Member:
        return Member(self._module, name)


def explain_missing_names(owner: str) -> None:
    """For a module with nothing to load. Only from a package does a failed `from ... import` give its reason."""
    load_on_first_use(owner)
    vars(sys.modules[owner]).setdefault("__path__", [])


def reach_standins(package: str) -> None:
    """Let a package also find modules in its namesake under `compat/standins`."""
    # From this file, since an editable install's `__path__` starts with the folder of the extension.
    folder = os.path.join(os.path.dirname(os.path.dirname(__file__)), "compat", "standins", *package.split(".")[1:])
    sys.modules[package].__path__.append(folder)


def gathered(namespace: Mapping[str, object]) -> list[str]:
    """The `__all__` of a module that gathers the names of others. Hide it from type checkers, which cannot read it."""
    return [name for name in namespace if name[0] != "_" and name not in ("TYPE_CHECKING", "annotations", "late")]


def _is_ours(module: str) -> bool:
    return sys.modules.get(module.partition(".")[0]) is sys.modules.get("rushlight")


def _await_imports() -> None:
    """A child that is forked in the middle of another thread's import would wait for that module for ever."""
    deadline = time.monotonic() + 5  # that thread may in turn be waiting for this one
    while time.monotonic() < deadline:
        owners = {getattr(lock(), "owner", None) for name, lock in _IMPORT_LOCKS.copy().items() if _is_ours(name)}
        if owners <= {None, threading.get_ident()}:
            return
        time.sleep(0.001)


class _LastFinder:
    """Makes the modules that hold nothing but placeholders, and says why another is missing.

    `from package import name` comes here too, and would hide an AttributeError.
    """

    def find_spec(self, name: str, path: Sequence[str] | None, _target: ModuleType | None = None) -> ModuleSpec | None:
        if path is None or not _is_ours(name):
            return None
        if name in placeholders.MODULES:
            return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]
        # `importlib.util.find_spec` only asks, without a lock, and the answer to that is None.
        if name in _IMPORT_LOCKS and (reason := not_yet.explain(name)):
            raise ModuleNotFoundError(f"cannot import {name!r}: {reason}")
        return None

    def create_module(self, _spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        load_on_first_use(module.__name__)


sys.meta_path.append(_LastFinder())
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_await_imports)
