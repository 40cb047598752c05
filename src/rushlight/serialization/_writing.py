"""Getting bytes into a file, so that a failure leaves the previous one whole."""

from __future__ import annotations

import contextlib
import errno
import io
import os
import stat
from collections.abc import Iterator
from typing import IO

from ._storage import CHUNK


class Sink:
    """Writes to any file object, without seeking, and counts from where it began."""

    def __init__(self, file: IO[bytes]) -> None:
        self.file, self.position = file, 0

    def write(self, data: bytes | memoryview) -> int:
        rest = memoryview(data)
        size = rest.nbytes
        while rest.nbytes:
            piece = rest[:CHUNK]
            written = self.file.write(piece)
            # Only an unbuffered file may take part of what it is given. Other objects return what they like.
            rest = rest[(written or 0) if isinstance(self.file, io.RawIOBase) else piece.nbytes :]
        self.position += size
        return size

    def tell(self) -> int:
        return self.position

    def flush(self) -> None:
        if hasattr(self.file, "flush"):
            self.file.flush()


def is_replaceable(path: str) -> bool:
    """Whether a path names an ordinary file or nothing, and not a device, a pipe or an open descriptor."""
    if os.path.abspath(path).startswith(("/dev/fd/", "/dev/std", "/proc/")) or not os.path.basename(path):
        return False
    try:
        return stat.S_ISREG(os.stat(path).st_mode)
    except FileNotFoundError:
        return True


@contextlib.contextmanager
def replacing(path: str) -> Iterator[str]:
    """Gives a temporary path to write, which takes the place of `path` if the block succeeds."""
    target = os.path.realpath(path)
    old = os.stat(target) if os.path.exists(target) else None
    if old and not os.access(target, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), path)
    folder, name = os.path.split(target)
    temporary = os.path.join(folder, f".{name[:40]}.{os.urandom(6).hex()}.tmp")
    try:
        os.close(os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600 if old else 0o666))
    except OSError as error:
        raise OSError(error.errno, error.strerror, path) from None
    try:
        mode = stat.S_IMODE((old or os.stat(temporary)).st_mode)
        yield temporary
        if old:
            # Waiting for the disk is worth its time only when there is something to lose.
            with open(temporary, "r+b") as file:
                os.fsync(file.fileno())
        # Some file systems have no owners or modes, and only root may give a file away.
        with contextlib.suppress(OSError, AttributeError):
            if old:
                os.chown(temporary, old.st_uid if os.geteuid() == 0 else -1, old.st_gid)
        with contextlib.suppress(OSError):
            os.chmod(temporary, mode)
        os.replace(temporary, target)
    except BaseException:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(temporary)
        raise


@contextlib.contextmanager
def writing(path: str) -> Iterator[IO[bytes]]:
    """Opens a path for writing, atomically unless it is a device or a pipe."""
    with (
        replacing(path) if is_replaceable(path) else contextlib.nullcontext(path) as actual,
        open(actual, "wb") as file,
    ):
        yield file
