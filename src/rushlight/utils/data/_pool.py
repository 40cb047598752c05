"""Starting, watching and stopping worker processes."""

from __future__ import annotations

import multiprocessing
import os
import signal
import socket
import threading
import time
from multiprocessing.context import BaseContext
from multiprocessing.process import BaseProcess
from multiprocessing.reduction import ForkingPickler
from queue import Empty, SimpleQueue
from typing import Any, NoReturn

from ._channel import Channel, Message, pack
from ._worker import GRACE_SECONDS, Job, serve

# A death is normally heard at once, as a closed socket. This is for a socket that another process holds open.
_POLL_SECONDS = 1.0


def context_of(choice: object) -> BaseContext:
    """The context that a `multiprocessing_context` argument names."""
    if isinstance(choice, BaseContext):
        return choice
    if not isinstance(choice, str):
        raise TypeError(f"multiprocessing_context must be a context or the name of a start method, but got {choice!r}")
    if choice not in (methods := multiprocessing.get_all_start_methods()):
        raise ValueError(f"multiprocessing_context is {choice!r}, but the start methods here are {methods}")
    return multiprocessing.get_context(choice)


class Pool:
    """Worker processes. A thread for each takes in its answers, so that it never waits for the training loop."""

    def __init__(self, job: Job, context: BaseContext | None) -> None:
        self._parent: int | None = os.getpid()
        self._processes: list[BaseProcess] = []
        self._channels: list[Channel] = []
        self._receivers: list[threading.Thread] = []
        self._arrivals: SimpleQueue[tuple[int, Message | None]] = SimpleQueue()
        try:
            self._start(job, context or multiprocessing.get_context())
        except BaseException:
            self.stop()
            raise

    def _start(self, job: Job, context: Any) -> None:
        is_forked = context.get_start_method() == "fork"
        for number in range(job.num_workers):
            ours, theirs = socket.socketpair()
            parcel = _Parcel(job)
            self._channels.append(Channel(ours))
            with theirs:
                arguments = theirs, number, job if is_forked else parcel
                process = context.Process(target=serve, args=arguments, daemon=True)
                process.start()
            self._processes.append(process)
            if not is_forked:
                self._channels[number].send(parcel.message)
        # Threads come last, since it is safer to fork without them.
        for number in range(job.num_workers):
            receiver = threading.Thread(target=self._receive_all, args=(number,), daemon=True)
            receiver.start()
            self._receivers.append(receiver)

    def _receive_all(self, number: int) -> None:
        try:
            for message in self._channels[number].messages():
                self._arrivals.put((number, message))
        finally:
            self._arrivals.put((number, None))

    @property
    def running(self) -> bool:
        """False once stopped, and in a forked copy of the parent."""
        return self._parent == os.getpid()

    def send(self, number: int, request: object) -> None:
        """A request to a dead worker is lost, and `receive` reports the death."""
        self._channels[number].send(pack(request))

    def receive(self, timeout: float) -> tuple[int, Message] | None:
        """The next answer of any worker, with its number. None after `timeout` seconds, unless that is 0."""
        deadline = time.monotonic() + (timeout or float("inf"))
        while (left := deadline - time.monotonic()) > 0:
            try:
                number, message = self._arrivals.get(timeout=min(left, _POLL_SECONDS))
            except Empty:
                self.check_alive()
                continue
            return (number, message) if message is not None else self._report_death(number)
        return None

    def check_alive(self) -> None:
        for number, process in enumerate(self._processes):
            if process.exitcode is not None:
                self._report_death(number)

    def _report_death(self, number: int) -> NoReturn:
        process = self._processes[number]
        self.stop()
        code = process.exitcode or 0
        cause = f"was killed by signal {-code} ({signal.strsignal(-code)})" if code < 0 else f"gave exit code {code}"
        raise RuntimeError(f"DataLoader worker {number} (pid {process.pid}) exited unexpectedly: it {cause}")

    def stop(self) -> None:
        """Hang up, which tells the workers to leave, and kill those that do not."""
        if not self.running:
            return
        self._parent = None
        for channel in self._channels:
            channel.hang_up()
        deadline = time.monotonic() + GRACE_SECONDS
        try:
            for process in self._processes:
                process.join(max(deadline - time.monotonic(), 0))
        finally:
            for process in self._processes:
                process.kill()
                process.join()
            # The cycle collector can call this from any thread, even from a receiver.
            for receiver in set(self._receivers) - {threading.current_thread()}:
                receiver.join(GRACE_SECONDS)
            for channel in self._channels:
                channel.close()


class _Parcel:
    """Stands in for the job among the arguments of a process that is not forked, and arrives as None.

    Locks and shared tensors can be pickled only while a process starts. But `start` hangs if its child dies
    before reading a large pickle, as one does whose script has no main guard. So the job follows by our channel.
    """

    def __init__(self, job: Job) -> None:
        self.job = job
        self.message: Message = []

    def __reduce__(self) -> tuple[Any, ...]:
        self.message = [bytes(ForkingPickler.dumps(self.job))]
        return type(None), ()
