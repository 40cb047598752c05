"""Tables of callbacks, and the handles that remove them."""

from __future__ import annotations

import itertools
from typing import Any, Self, TypeVar

_Hook = TypeVar("_Hook")
_ids = itertools.count()


class RemovableHandle:
    """Removes a hook on `remove()`, or at the end of a `with` block."""

    def __init__(self, table: dict[int, Any]) -> None:
        self.id = next(_ids)
        self._tables = [table]

    def _flag_in(self, table: dict[int, bool]) -> None:
        """List the hook in a table of those that have some option, until it is removed."""
        table[self.id] = True
        self._tables.append(table)

    def remove(self) -> None:
        for table in self._tables:
            table.pop(self.id, None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.remove()


def add_hook(table: dict[int, _Hook], hook: _Hook, prepend: bool = False) -> RemovableHandle:
    handle = RemovableHandle(table)
    # A table that was unpickled holds ids from another process.
    while handle.id in table:
        handle = RemovableHandle(table)
    others = dict(table) if prepend else {}
    if prepend:
        table.clear()
    table[handle.id] = hook
    table.update(others)
    return handle
