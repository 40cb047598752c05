"""Objects through a socket between two processes.

Large arrays travel beside the pickle and not in it: the system copies them straight from the sender's
memory into the memory that the receiver keeps. No shared memory is used, so none can run out or leak.
"""

from __future__ import annotations

import contextlib
import io
import os
import pickle
import socket
import struct
import weakref
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..._kernels import arrays
from ..._tensor import Tensor

# A pickle, and then the buffers that it refers to.
Message = list[Any]

# Under this size, a copy into the pickle costs less than two more system calls.
_LARGE_BYTES = 2**16
_SIZE = struct.Struct("Q")
_NO_SIGPIPE = getattr(socket, "MSG_NOSIGNAL", 0)


class _Pickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, Tensor) and not value.is_leaf:
            raise RuntimeError(
                f"a tensor made by {value.grad_fn} cannot take its graph to another process; detach() it first"
            )
        if type(value) is np.ndarray and not value.flags.writeable:
            # It would arrive read-only too.
            return value.copy("K").__reduce_ex__(5)
        return NotImplemented


def pack(value: object) -> Message:
    """The message shares the memory of the value's large arrays, so send it before they change."""
    stream, large = io.BytesIO(), []

    def stays_inside(buffer: pickle.PickleBuffer) -> bool:
        memory = buffer.raw()
        if memory.nbytes >= _LARGE_BYTES:
            large.append(memory)
        return memory.nbytes < _LARGE_BYTES

    _Pickler(stream, 5, buffer_callback=stays_inside).dump(value)
    return [stream.getvalue(), *large]


def unpack(message: Message) -> Any:
    return pickle.loads(message[0], buffers=message[1:])


class Channel:
    """One end of a connection. One thread may send while another receives."""

    def __init__(self, end: socket.socket) -> None:
        end.settimeout(None)
        self._socket = end
        _channels.add(self)

    def send(self, message: Message) -> bool:
        """False if the other end is gone."""
        sizes = struct.pack(f"{1 + len(message)}Q", len(message), *map(len, message))
        try:
            for part in (sizes + message[0], *message[1:]):
                self._socket.sendall(part, _NO_SIGPIPE)
        except OSError:
            return False
        return True

    def messages(self) -> Iterator[Message]:
        """What arrives, until either end hangs up."""
        with contextlib.suppress(EOFError, OSError):
            while True:
                (count,) = _SIZE.unpack(self._read(_SIZE.size))
                yield [self._read(size) for (size,) in _SIZE.iter_unpack(self._read(count * _SIZE.size))]

    def _read(self, size: int) -> Any:
        block: Any = arrays.empty((size,), np.dtype(np.uint8))
        rest = memoryview(block)
        while rest:
            if not (count := self._socket.recv_into(rest, 0, socket.MSG_WAITALL)):
                raise EOFError
            rest = rest[count:]
        return block

    def hang_up(self) -> None:
        """Wake whoever sends or receives, at both ends."""
        with contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        self._socket.close()


_channels: weakref.WeakSet[Channel] = weakref.WeakSet()


def _close_inherited() -> None:
    """An end must close when its process dies, however it dies. A copy in a forked child would keep it open."""
    for channel in _channels:
        channel.close()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_close_inherited)
