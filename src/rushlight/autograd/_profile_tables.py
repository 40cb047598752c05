"""What the profiler has recorded, and its sums. The names with `cpu` in them are PyTorch's, in microseconds."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

# The families that also have one row for all numbers of dimensions.
_FAMILIES = {"convolution": "conv", "transposed_convolution": "conv_transpose"}
_SORT_KEYS = (
    "count", "cpu_memory_usage", "cpu_time", "cpu_time_total", "flops", "self_cpu_memory_usage", "self_cpu_time_total",
)  # fmt: skip
# Nothing runs on a device, so by these all rows tie, and stay in the order of their time on the CPU.
_DEVICE_KEYS = frozenset(
    f"{part}{device}_{figure}"
    for part in ("", "self_")
    for device in ("cuda", "device", "xpu")
    for figure in ("time", "time_total", "memory_usage")
)


@dataclass
class Event:
    name: str
    start: float = 0.0
    seconds: float = 0.0
    # Of those, the seconds in derivatives, which have events of their own.
    inner_seconds: float = 0.0
    is_backward: bool = False
    is_derivative: bool = False
    is_section: bool = False
    input_shapes: list[list[int]] = field(default_factory=list)
    stack: list[str] = field(default_factory=list)
    cpu_memory_usage: int = 0
    flops: int = 0

    @property
    def key(self) -> str:
        return self.name if self.is_section or not self.name[:1].islower() else f"aten::{self.name.replace('.', '_')}"

    @property
    def cpu_time_total(self) -> float:
        return self.seconds * 1e6

    @property
    def self_cpu_time_total(self) -> float:
        return (self.seconds - self.inner_seconds) * 1e6

    def as_trace(self, pid: int) -> dict[str, Any]:
        return {
            "ph": "X", "cat": "user_annotation" if self.is_section else "cpu_op", "pid": pid, "tid": 0,
            "name": self.key + " (backward)" * self.is_derivative, "ts": self.start * 1e6, "dur": self.cpu_time_total,
            "args": {"Input Dims": self.input_shapes, "Call stack": ";".join(self.stack)},
        }  # fmt: skip


class OpTime:
    """The calls of one op, and their seconds in each direction."""

    device_time = device_time_total = self_device_time_total = device_memory_usage = self_device_memory_usage = 0

    def __init__(self, events: Iterable[Event] = ()) -> None:
        self._events = events = list(events)
        first = events[0] if events else Event("")
        self.name, self.key, self.input_shapes, self.stack = first.name, first.key, first.input_shapes, first.stack
        self.count = sum(not each.is_derivative for each in events)
        self.forward = sum(each.seconds for each in events if not each.is_backward)
        self.backward = sum(each.seconds - each.inner_seconds for each in events if each.is_backward)
        self.total = self.forward + self.backward
        self.cpu_time_total = self.self_cpu_time_total = self.total * 1e6
        self.cpu_time = self.cpu_time_total / (self.count or 1)
        self.cpu_memory_usage = self.self_cpu_memory_usage = sum(each.cpu_memory_usage for each in events)
        self.flops = sum(each.flops for each in events)


class OpTimes(dict[str, OpTime]):
    """By name. One without its `2d`, such as `max_pool` or `convolution`, gives the sum of its family."""

    def __missing__(self, name: str) -> OpTime:
        members = [f"{_FAMILIES.get(name, name)}{axes}d" for axes in (1, 2, 3)]
        return OpTime(event for member in members if member in self for event in self[member]._events)


class Averages(list[OpTime]):
    """A row for each op and each section."""

    def __init__(self, events: Iterable[Event], seconds: float, by_shapes: bool, by_line: bool) -> None:
        groups: defaultdict[tuple[bool, str], list[Event]] = defaultdict(list)
        for event in events:
            details = [str(event.input_shapes)] * (by_shapes and bool(event.input_shapes)) + event.stack * by_line
            groups[event.is_section, " ".join([event.name, *details])].append(event)
        self.seconds = seconds
        self.ops, self.sections = (
            OpTimes({label: OpTime(group) for (kind, label), group in groups.items() if kind is is_section})
            for is_section in (False, True)
        )
        super().__init__([*self.ops.values(), *self.sections.values()])

    def total_average(self) -> OpTime:
        """All ops as one row."""
        return OpTime(event for row in self.ops.values() for event in row._events)

    @property
    def self_cpu_time_total(self) -> float:
        return self.total_average().self_cpu_time_total

    def table(
        self,
        sort_by: str | None = None,
        row_limit: int = 30,
        *,
        max_name_column_width: int | None = None,
        header: str | None = None,
    ) -> str:
        """The ops that took longest, or that lead by another attribute such as "count". A limit of -1 shows all."""
        sort_by = None if sort_by in _DEVICE_KEYS else sort_by
        if sort_by not in (None, *_SORT_KEYS):
            raise ValueError(f"sort_by must be one of {_SORT_KEYS}, but got {sort_by!r}")
        ranked = sorted(self.ops.items(), key=lambda item: -getattr(item[1], sort_by or "total"))
        rows = [*(ranked if row_limit < 0 else ranked[:row_limit])]
        rows += [(f"[{label}]", times) for label, times in self.sections.items()]
        if (most := max_name_column_width) is not None:
            rows = [(name if len(name) <= most else f"{name[: most - 3]}...", times) for name, times in rows]
        width = max([len(name) for name, _ in rows], default=2)
        extras = {"result MB": "cpu_memory_usage", "MFLOP": "flops"}
        extras = {title: name for title, name in extras.items() if any(getattr(row, name) for row in self)}
        lines = [
            f"{'op':{width}}    calls  forward ms  backward ms  share" + "".join(f"{title:>11}" for title in extras)
        ]
        if header is not None:
            lines.insert(0, header)
        for name, times in rows:
            milliseconds = f"{times.forward * 1e3:11.2f} {times.backward * 1e3:12.2f}"
            more = "".join(f"{getattr(times, each) / 1e6:11.2f}" for each in extras.values())
            lines.append(
                f"{name:{width}} {times.count:8} {milliseconds} {times.total / (self.seconds or 1):6.0%}{more}"
            )
        outside = self.seconds - sum(times.total for times in self.ops.values())
        return "\n".join([*lines, f"{self.seconds * 1e3:.2f} ms in all, of which {outside * 1e3:.2f} ms outside ops"])

    __str__ = table
