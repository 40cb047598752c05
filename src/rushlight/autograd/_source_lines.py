"""Places in the user's code, and the one at which each node was recorded."""

from __future__ import annotations

import functools
import linecache
import os
import re
import sys
import sysconfig
from collections.abc import Iterator, Sequence
from types import CodeType, FrameType
from typing import TYPE_CHECKING, NamedTuple

from .._base.cache import cached
from .._core.graph import Node
from .._core.observers import Observer, launchers

if TYPE_CHECKING:
    from .._tensor import Tensor

_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep
_LIBRARIES = (*(sysconfig.get_path(name) + os.sep for name in ("stdlib", "purelib", "platlib")), "<frozen ")
_OURS, _INSTALLED, _USERS = range(3)


class Line(NamedTuple):
    """A line of source code. It prints as `file.py:12`."""

    file: str
    number: int

    @property
    def text(self) -> str:
        return linecache.getline(self.file, self.number).strip()

    def __str__(self) -> str:
        return f"{self.file.removeprefix(os.getcwd() + os.sep)}:{self.number}"


UNKNOWN = Line("<unknown>", 0)


@functools.lru_cache(maxsize=4096)  # of a path each
def _owner(file: str) -> int:
    if file.startswith(_PACKAGE):
        return _OURS
    if file.startswith(_LIBRARIES) or f"{os.sep}site-packages{os.sep}" in file:
        return _INSTALLED
    # Packages are also installed elsewhere, as by `pip install --target`. The first entry is the script's folder.
    folders = (folder for folder in sys.path[1:] if file.startswith(f"{folder}{os.sep}"))
    return _INSTALLED if any(file.startswith(_installed_in(folder)) for folder in folders) else _USERS


@functools.lru_cache(maxsize=64)  # of a path for each package
def _installed_in(folder: str) -> tuple[str, ...]:
    """How the paths of the files that an installer has put in this folder begin."""
    from pathlib import Path  # noqa: PLC0415 - it would slow `import rushlight`

    tops = {
        row.partition(",")[0].partition("/")[0]
        for record in Path(folder).glob("*.dist-info/RECORD")
        for row in record.read_text("utf-8", "replace").splitlines()
    }
    return tuple(os.path.join(folder, top if top.endswith(".py") else top + os.sep) for top in tops if top)


def call_site() -> tuple[Line, CodeType | None]:
    """The user's line that is running, and the code of ours that it called.

    An installed package counts as the user's code only if nothing else called it.
    """
    called: CodeType | None = None
    fallback: tuple[Line, CodeType | None] | None = None
    # This runs for every op, and a generator would double its time.
    frame: FrameType | None = sys._getframe(1)
    while frame is not None:
        code = frame.f_code
        owner = _owner(code.co_filename)
        if owner == _USERS:
            return Line(code.co_filename, frame.f_lineno), called
        if owner == _INSTALLED:
            fallback = fallback or (line_at(frame), called)
        elif fallback is not None and code in launchers:
            break
        else:
            called = code
        frame = frame.f_back
    return fallback or (UNKNOWN, called)


def user_line() -> Line:
    return call_site()[0]


def frames() -> Iterator[FrameType]:
    """The program's running frames, innermost first, without our own."""
    frame: FrameType | None = sys._getframe(1)
    while frame is not None and frame.f_code not in launchers:
        if _owner(frame.f_code.co_filename) != _OURS:
            yield frame
        frame = frame.f_back


def is_users(frame: FrameType) -> bool:
    return _owner(frame.f_code.co_filename) == _USERS


def is_called_by_user() -> bool:
    """Whether the user's own code has called us, and not a library's."""
    frame = next(frames(), None)
    return frame is not None and is_users(frame)


def line_at(frame: FrameType) -> Line:
    return Line(frame.f_code.co_filename, frame.f_lineno)


def line_of(node: Node) -> Line | None:
    """Where the user's code ran this op, if a tool was watching then."""
    return getattr(node, "_line", None)


def stamp(tensor: Tensor, line: Line) -> None:
    """Give a line to the node that has just made this tensor."""
    if tensor._edge is not None and isinstance(node := tensor._edge[0], Node) and line_of(node) is None:
        node._line = line


@cached(megabytes=1)
def op_name(recorded: str) -> str:
    """`log_softmax` for `LogSoftmaxBackward0`."""
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", re.sub(r"Backward\d*", "", recorded)).lower()


class LineKeeper(Observer):
    """Notes each new node's line."""

    def after_op(self, name: str, results: Sequence[Tensor], inputs: Sequence[object]) -> None:  # noqa: ARG002
        for result in results:
            if result._edge is not None:
                stamp(result, user_line())

    def after_write(self, name: str, target: Tensor, sources: Sequence[object]) -> None:
        self.after_op(name, (target,) if target._view is None else (target, target._view.root), sources)
