"""Walking the tree of modules, and the tensors that they hold."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any

from ..._tensor import Tensor
from ..parameter import Parameter

if TYPE_CHECKING:
    from .module import Module


def named_children(self: Module) -> Iterator[tuple[str, Module]]:
    """Each direct child once, with its name."""
    yield from _unique((name, child) for name, child in self._modules.items() if child is not None)


def children(self: Module) -> Iterator[Module]:
    """Each direct child once."""
    return (child for _, child in self.named_children())


def named_modules(
    self: Module, memo: set[Module] | None = None, prefix: str = "", remove_duplicate: bool = True
) -> Iterator[tuple[str, Module]]:
    """This module and all below it, parents first, with their dotted names."""
    memo = set() if memo is None else memo
    if self in memo:
        return
    if remove_duplicate:
        memo.add(self)
    yield prefix, self
    for name, child in self._modules.items():
        if child is not None:
            yield from child.named_modules(memo, _dotted(prefix, name), remove_duplicate)


def modules(self: Module, remove_duplicate: bool = True) -> Iterator[Module]:
    """This module and all below it, parents first."""
    named = self.named_modules() if remove_duplicate else self.named_modules(remove_duplicate=False)
    return (module for _, module in named)


def named_members(
    self: Module,
    get_members_fn: Callable[[Module], Iterable[tuple[str, Any]]],
    prefix: str = "",
    recurse: bool = True,
    remove_duplicate: bool = True,
) -> Iterator[tuple[str, Any]]:
    owners = self.named_modules(prefix=prefix, remove_duplicate=remove_duplicate) if recurse else [(prefix, self)]
    members = (
        (_dotted(path, name), member)
        for path, owner in owners
        for name, member in get_members_fn(owner)
        if member is not None
    )
    return _unique(members) if remove_duplicate else members


def named_parameters(
    self: Module, prefix: str = "", recurse: bool = True, remove_duplicate: bool = True
) -> Iterator[tuple[str, Parameter]]:
    """The parameters with their dotted names. A tied one comes once."""
    return self._named_members(lambda owner: owner._parameters.items(), prefix, recurse, remove_duplicate)


def parameters(self: Module, recurse: bool = True) -> Iterator[Parameter]:
    """The parameters. A tied one comes once."""
    if not recurse or type(self).named_parameters is not named_parameters:
        yield from (parameter for _, parameter in self.named_parameters(recurse=recurse))
        return
    # Training loops call this at every step, so it builds no names and nests no generators.
    seen, visited = {id(None)}, set[Any]()
    waiting: list[Module | None] = [self]
    while waiting:
        module = waiting.pop()
        if module is None or module in visited:
            continue
        if type(module).named_modules is named_modules:
            visited.add(module)
            waiting += reversed(module._modules.values())
            found: Iterable[Any] = module._parameters.values()
        else:
            found = [each for _, owner in module.named_modules(visited) for each in owner._parameters.values()]
        for parameter in found:
            if id(parameter) not in seen:
                seen.add(id(parameter))
                yield parameter


def named_buffers(
    self: Module, prefix: str = "", recurse: bool = True, remove_duplicate: bool = True
) -> Iterator[tuple[str, Tensor]]:
    """The buffers with their dotted names."""
    return self._named_members(lambda owner: owner._buffers.items(), prefix, recurse, remove_duplicate)


def buffers(self: Module, recurse: bool = True) -> Iterator[Tensor]:
    """The buffers."""
    return (buffer for _, buffer in self.named_buffers(recurse=recurse))


def _dotted(prefix: str, name: str) -> str:
    return f"{prefix}.{name}" if prefix else name


def _unique(pairs: Iterator[tuple[str, Any]]) -> Iterator[tuple[str, Any]]:
    seen = set()
    for name, member in pairs:
        if id(member) not in seen:
            seen.add(id(member))
            yield name, member
