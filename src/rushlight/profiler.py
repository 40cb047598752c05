"""The profiler of `autograd.profiler`, run on a schedule of steps."""

from __future__ import annotations

import enum
import json
import os
import socket
import sys
import time
from collections.abc import Callable, Iterable
from typing import Self

from .autograd import profiler as _profiler
from .autograd._profile_tables import OpTime
from .autograd.profiler import record_function

__all__ = [
    "OpTime", "ProfilerAction", "ProfilerActivity", "kineto_available", "profile", "record_function", "schedule",
    "supported_activities", "tensorboard_trace_handler",
]  # fmt: skip

# In PyTorch this is a package, with a module of the same name inside.
profiler = sys.modules[__name__]


class ProfilerActivity(enum.Enum):
    """What to time. There is never anything but the CPU."""

    CPU = 0
    CUDA = 2


class ProfilerAction(enum.Enum):
    """What a schedule has the profiler do in a step."""

    NONE = 0
    WARMUP = 1
    RECORD = 2
    RECORD_AND_SAVE = 3


def kineto_available() -> bool:
    """True. Libraries ask it to learn whether `profile` can follow a schedule and write traces."""
    return True


def _default_schedule_fn(_step: int) -> ProfilerAction:
    return ProfilerAction.RECORD


def supported_activities() -> set[ProfilerActivity]:
    """The CPU."""
    return {ProfilerActivity.CPU}


def schedule(
    *, wait: int, warmup: int, active: int, repeat: int = 0, skip_first: int = 0, skip_first_wait: int = 0
) -> Callable[[int], ProfilerAction]:
    """After `skip_first` steps, `repeat` cycles (0 for no end) of steps that wait, warm up, and are recorded."""
    if min(wait, warmup, repeat, skip_first) < 0 or active <= 0:
        raise AssertionError(f"invalid profiler schedule: {wait=}, {warmup=}, {active=}, {repeat=}, {skip_first=}")

    def action(step: int) -> ProfilerAction:
        cycle, place = divmod(step - skip_first + wait * bool(skip_first_wait), wait + warmup + active)
        if step < skip_first or 0 < repeat <= cycle or place < wait:
            return ProfilerAction.NONE
        if place < wait + warmup:
            return ProfilerAction.WARMUP
        return ProfilerAction.RECORD if place < wait + warmup + active - 1 else ProfilerAction.RECORD_AND_SAVE

    return action


def tensorboard_trace_handler(
    dir_name: str | os.PathLike[str], worker_name: str | None = None, use_gzip: bool = False
) -> Callable[[profile], None]:
    """An `on_trace_ready` that writes each cycle's trace into a folder."""

    def write(finished: profile) -> None:
        os.makedirs(dir_name, exist_ok=True)
        name = f"{worker_name or f'{socket.gethostname()}_{os.getpid()}'}.{time.time_ns()}.pt.trace.json"
        finished.export_chrome_trace(os.path.join(dir_name, name + ".gz" * use_gzip))

    return write


class profile(_profiler.profile):
    """Times this thread's ops inside a `with` block. Given no argument, it prints a table at the end.

    With a `schedule`, call `step()` after each step. `on_trace_ready` gets the profile at the end of each cycle,
    and the next cycle starts afresh unless `acc_events` is set.
    """

    def __init__(
        self,
        *,
        activities: Iterable[ProfilerActivity] | None = None,
        schedule: Callable[[int], ProfilerAction] | None = None,
        on_trace_ready: Callable[[profile], object] | None = None,
        record_shapes: bool = False,
        profile_memory: bool = False,
        with_stack: bool = False,
        with_flops: bool = False,
        with_modules: bool = False,  # noqa: ARG002 - in PyTorch too, it applies only to TorchScript
        acc_events: bool = False,
    ) -> None:
        super().__init__(
            activities=activities,
            record_shapes=record_shapes,
            profile_memory=profile_memory,
            with_stack=with_stack,
            with_flops=with_flops,
        )
        self._prints = self._prints and schedule is None and on_trace_ready is None
        self.schedule, self.on_trace_ready, self.acc_events = schedule, on_trace_ready, acc_events
        self.step_num, self.current_action = 0, ProfilerAction.NONE
        self._section: record_function | None = None

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, error_type: object, *exception: object) -> None:
        self.stop()
        super().__exit__(error_type, *exception)

    def start(self) -> None:
        """What entering the block does."""
        self.current_action = self.schedule(self.step_num) if self.schedule else ProfilerAction.RECORD
        if self.current_action not in (ProfilerAction.RECORD, ProfilerAction.RECORD_AND_SAVE):
            self.stop()
            return
        if self._undo is None and not self.acc_events:
            self._clear()
        self._record()
        if self.schedule:
            self._section = record_function("ProfilerStep*").__enter__()

    def stop(self) -> None:
        """End the cycle that is being recorded, if there is one."""
        self._require_own_thread()
        self._end_step()
        if self._undo is not None:
            self._pause()
            if self.on_trace_ready is not None:
                self.on_trace_ready(self)

    def step(self) -> None:
        """Go on to the next step of the schedule."""
        self._end_step()
        self.step_num += 1
        if self.current_action is ProfilerAction.RECORD_AND_SAVE:
            self.stop()
        self.start()

    def add_metadata(self, key: str, value: str) -> None:
        """Put a text at the top level of the trace."""
        self._metadata[key] = value

    def add_metadata_json(self, key: str, value: str) -> None:
        """Likewise for a value that is given as JSON."""
        self._metadata[key] = json.loads(value)

    def _end_step(self) -> None:
        if self._section is not None:
            self._section.__exit__()
            self._section = None
