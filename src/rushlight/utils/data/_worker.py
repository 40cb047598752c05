"""The life of a worker process: it answers each key with a batch, until its parent hangs up or dies."""

from __future__ import annotations

import os
import random
import signal
import socket
import threading
import time
from collections.abc import Callable, Iterator
from queue import SimpleQueue
from typing import Any, NamedTuple

import numpy as np

from ..._core.generator import manual_seed
from ..._kernels import set_num_threads
from ._channel import Channel, Message, pack, unpack
from ._failure import Failure
from ._fetch import Source
from ._utils import worker

# How long a worker that is told to stop may take over the batch in hand.
GRACE_SECONDS = 2.0


class Job(NamedTuple):
    """What all the workers of a loader are given."""

    source: Source
    worker_init_fn: Callable[[int], None] | None
    num_workers: int
    base_seed: int


class Exhausted:
    """The answer of a worker whose stream has ended."""


def serve(end: socket.socket, number: int, job: Job | None) -> None:
    """A worker's main function. Unless the worker was forked, its job comes as the first message."""
    # Ctrl-C reaches the whole process group, and what follows is up to the parent. With SIG_IGN,
    # programs that the dataset starts would ignore it too.
    signal.signal(signal.SIGINT, lambda *_: None)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    channel = Channel(end)
    inbox: SimpleQueue[Message | None] = SimpleQueue()
    threading.Thread(target=_listen, args=(channel, inbox), daemon=True).start()
    for answer in _answers(iter(inbox.get, None), number, job):
        if not channel.send(answer):
            break


def _listen(channel: Channel, inbox: SimpleQueue[Message | None]) -> None:
    """Has its own thread, so that a stuck dataset neither blocks the parent nor outlives it."""
    for message in channel.messages():
        inbox.put(message)
    inbox.put(None)
    time.sleep(GRACE_SECONDS)
    os._exit(1)


def _answers(requests: Iterator[Message], number: int, job: Job | None) -> Iterator[Message]:
    """Exactly one answer for each request, in order."""
    try:
        source = _set_up(job or unpack(next(requests)), number)
    except Exception as error:
        failure = pack(Failure(error, number))
        yield from (failure for _ in requests)
        return
    opened_for = None
    for request in requests:
        try:
            epoch, key = unpack(request)
            if epoch != opened_for:
                fetch, opened_for = source.open(), epoch
            answer = pack(fetch(key))
        except Exception as error:
            ended = source.is_stream and isinstance(error, StopIteration)
            answer = pack(Exhausted() if ended else Failure(error, number))
        yield answer


def _set_up(job: Job, number: int) -> Source:
    set_num_threads(1)
    seed = job.base_seed + number
    manual_seed(seed)
    random.seed(seed)
    # NumPy has the same twister as `random`, so the same seed would give both the same numbers.
    high, low = divmod(job.base_seed, 2**32)
    words: Any = np.random.SeedSequence([number, low, high]).generate_state(4)
    np.random.seed(words)
    worker._worker_info = worker.WorkerInfo(number, job.num_workers, seed, job.source.dataset)
    if job.worker_init_fn is not None:
        job.worker_init_fn(number)
    return job.source
