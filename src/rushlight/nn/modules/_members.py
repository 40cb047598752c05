"""Checking and storing a module's members. These are not methods, whose names users' attributes could take."""

from __future__ import annotations

from typing import TYPE_CHECKING, TypeVar

from ._hooks import on_registration

if TYPE_CHECKING:
    from .module import Module

TABLES = ("_parameters", "_buffers", "_modules")
_Member = TypeVar("_Member")


def check(owner: Module, table: str, name: str, value: object, kind: type) -> None:
    if table not in vars(owner):
        raise AttributeError(f"cannot assign {name!r} before Module.__init__() is called")
    if not isinstance(name, str):
        raise TypeError(f"a member's name must be a string, but got {name!r}")
    if value is not None and not isinstance(value, kind):
        raise TypeError(f"cannot assign a {type(value).__name__} as {name!r}: {kind.__name__} or None expected")


def make_room(owner: Module, table: str, name: str, value: object, kind: type) -> None:
    """An assignment replaces an attribute or a member of another kind."""
    check(owner, table, name, value, kind)
    own = vars(owner)
    for holder in (own, *(own[other] for other in TABLES if other != table)):
        holder.pop(name, None)
    owner._non_persistent_buffers_set.discard(name)


def register(owner: Module, table: str, name: str, value: object, kind: type) -> None:
    """Unlike an assignment, this refuses a name that is taken by anything but a member of the same kind."""
    check(owner, table, name, value, kind)
    if not name or "." in name:
        raise KeyError(f"a member's name can't be empty or contain '.', but got {name!r}")
    if name not in vars(owner)[table] and hasattr(owner, name):
        raise KeyError(f"attribute {name!r} already exists")
    store(owner, table, name, value)


def store(owner: Module, table: str, name: str, value: object) -> None:
    for hook in () if value is None and table == "_parameters" else on_registration[table].values():
        if (changed := hook(owner, name, value)) is not None:
            value = changed
    vars(owner)[table][name] = value


def fetch(owner: Module, name: str, kind: type[_Member]) -> _Member:
    member = getattr(owner, name)
    if not isinstance(member, kind):
        raise AttributeError(f"{name!r} of {owner._get_name()} is a {type(member).__name__}, not a {kind.__name__}")
    return member
