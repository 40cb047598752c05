"""Matching messages with receives.

PyTorch's tags have 31 bits, and MPI promises only 15. So a message is announced first, with its tag, its size
and the MPI tag under which its contents follow, and announcements are matched here, in the order of their arrival.
"""

from __future__ import annotations

from collections import Counter
from typing import Any, NamedTuple

import numpy as np

from .._kernels.arrays import Array, empty
from ._transfers import pieces

_ANNOUNCEMENT = 0


class _Announcement(NamedTuple):
    sender: int
    tag: int
    size: int
    contents_tag: int


class Receive:
    """Acts as an MPI request that is done when a message has been announced for it."""

    message: _Announcement | None = None

    def __init__(self, mailbox: Mailbox, sender: int | None, tag: int) -> None:
        self._mailbox, self._sender, self._tag = mailbox, sender, tag

    def accepts(self, message: _Announcement) -> bool:
        return self._tag == message.tag and self._sender in (None, message.sender)

    def Test(self, _status: object) -> bool:
        self._mailbox.match()
        return self.message is not None


class Mailbox:
    """The messages of one process group. Its caller holds the lock of `_work`."""

    def __init__(self, mpi: Any, communicator: Any) -> None:
        self._communicator, self._largest_tag = communicator, mpi.COMM_WORLD.Get_attr(mpi.TAG_UB)
        self._sent: Counter[int] = Counter()
        self._announced: list[_Announcement] = []
        self._waiting: list[Receive] = []

    def send(self, contents: Array, receiver: int, tag: int) -> list[Any]:
        contents_tag = 1 + self._sent[receiver] % self._largest_tag
        self._sent[receiver] += 1
        announcement = self._communicator.Get_rank(), tag, contents.size, contents_tag
        first = self._communicator.isend(announcement, receiver, _ANNOUNCEMENT)
        return [first, *(self._communicator.Isend(piece, receiver, contents_tag) for piece in pieces(contents))]

    def expect(self, sender: int | None, tag: int) -> Receive:
        receive = Receive(self, sender, tag)
        if message := next(filter(receive.accepts, self._announced), None):
            self._announced.remove(message)
            receive.message = message
        else:
            self._waiting.append(receive)
        return receive

    def match(self) -> None:
        while arrival := self._communicator.improbe(tag=_ANNOUNCEMENT):
            message = _Announcement(*arrival.recv())
            if receive := next((each for each in self._waiting if each.accepts(message)), None):
                self._waiting.remove(receive)
                receive.message = message
            else:
                self._announced.append(message)

    def take(self, receive: Receive) -> tuple[Array, list[Any]]:
        """Room for the bytes of the message that has been announced for it, and the requests that fill that."""
        assert receive.message is not None
        sender, _, size, contents_tag = receive.message
        contents = empty((size,), np.dtype(np.uint8))
        return contents, [self._communicator.Irecv(piece, sender, contents_tag) for piece in pieces(contents)]
