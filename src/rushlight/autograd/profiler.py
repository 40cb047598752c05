"""Where the time goes, by public op. A derivative's time goes to the op during which its node was made."""

from __future__ import annotations

import contextlib
import gzip
import json
import os
import threading
from collections.abc import Iterable, Sequence
from time import perf_counter
from typing import Any, Self

from .._base import late
from .._base.interceptors import Proceed, add_interceptor, remove_interceptor
from .._base.warning import warn
from .._core.dispatch import Op
from .._core.graph import Gradient, Node
from .._core.makers import Makers
from .._core.observers import Observer, observers
from .._core.sparse_array import stored_elements
from .._kernels.gate import Arguments, Gate, Keywords
from .._kernels.multiply_adds import multiply_adds
from .._kernels.primitives import listening
from .._tensor import Tensor
from ._profile_tables import Averages, Event, OpTime, OpTimes
from ._source_lines import user_line

__all__ = ["EventList", "profile", "record_function"]

_ENGINE, _STEP = "(summing gradients)", "(optimizer step)"
_BACKWARD = ("backward", "autograd.backward", "autograd.grad")
# Like attributes, these only tell about a tensor.
_QUERIES = frozenset({
    "__len__", "data_ptr", "dim", "element_size", "is_complex", "is_contiguous", "is_floating_point", "ndimension",
    "nelement", "numel", "requires_grad_", "size", "stride",
})  # fmt: skip


class EventList(list[Event]):
    """Ops, derivatives and sections, in the order in which they ended. `seconds` is how long they were watched for."""

    def __init__(self, events: Iterable[Event] = (), *, seconds: float = 0.0) -> None:
        super().__init__(events)
        self.seconds = seconds

    def key_averages(self, group_by_input_shapes: bool = False, group_by_stack_n: int = 0) -> Averages:
        """The events summed by name, and perhaps also by input shapes or by line."""
        return Averages(self, self.seconds, group_by_input_shapes, group_by_stack_n > 0)

    def table(self, sort_by: str | None = None, row_limit: int = 30) -> str:
        """`key_averages().table()`."""
        return self.key_averages().table(sort_by, row_limit)


class profile(Observer):
    """Times this thread's ops inside a `with` block. The options add input shapes, result bytes, lines and FLOPs.

    The figures are also in `ops`, and those of `record_function` blocks in `sections`.
    """

    def __init__(
        self,
        enabled: bool = True,
        *,
        activities: object = None,
        use_cuda: bool = False,
        record_shapes: bool = False,
        profile_memory: bool = False,
        with_stack: bool = False,
        with_flops: bool = False,
    ) -> None:
        if use_cuda:
            warn("the profiler was asked to time CUDA, but there is only the CPU")
        self.enabled, self.record_shapes, self.profile_memory = enabled, record_shapes, profile_memory
        self.with_stack, self.with_flops = with_stack, with_flops
        self._prints = activities is None and not (record_shapes or profile_memory or with_stack or with_flops)
        self._undo: contextlib.ExitStack | None = None
        self._metadata: dict[str, object] = {}
        self._clear()

    def _clear(self) -> None:
        self.seconds, self._events = 0.0, list[Event]()
        self._makers = Makers[Event | None](None)
        # The op that is being timed, and inside a backward pass, the derivative.
        self._op: Event | None = None
        self._derivative: tuple[Node, Event] | None = None

    def __enter__(self) -> Self:
        if self.enabled:
            self._record()
        return self

    def __exit__(self, error_type: object, *_exception: object) -> None:
        self._pause()
        if self._prints and self.enabled and error_type is None:
            print(self.table())

    def _record(self) -> None:
        if self._undo is not None:
            return
        self._thread, self._entered, self._undo = threading.get_ident(), perf_counter(), contextlib.ExitStack()
        observers.append(self)
        self._undo.callback(observers.remove, self)
        add_interceptor(self._time_op)
        self._undo.callback(remove_interceptor, self._time_op)
        if self.with_flops:
            self._undo.enter_context(listening(self._count))

    def _require_own_thread(self) -> None:
        if self._undo is not None and threading.get_ident() != self._thread:
            raise RuntimeError("a profile can be stopped only by the thread that started it")

    def _pause(self) -> None:
        self._require_own_thread()
        if self._undo is not None:
            self._undo.close()
            self.seconds, self._undo = self.seconds + perf_counter() - self._entered, None

    def _begin(self, name: str, is_backward: bool = False) -> Event:
        self._op = event = Event(name, is_backward=is_backward, stack=[str(user_line())] if self.with_stack else [])
        self._makers.begin(None if is_backward else event)
        event.start = perf_counter()
        return event

    def _end(self, event: Event) -> None:
        event.seconds = perf_counter() - event.start
        self._events.append(event)
        self._op = self._derivative = None
        self._makers.begin(None)

    def _time_op(self, op: Op, proceed: Proceed, args: Arguments, kwargs: Keywords) -> Any:
        if self._op is not None or op._key in _QUERIES or op._key.endswith((".__get__", ".__set__")):
            return proceed(args, kwargs)
        given = (*args, *kwargs.values())
        shapes = [list(each.shape) if isinstance(each, Tensor) else [] for each in given] if self.record_shapes else []
        name = op._key.strip("_") if op._key.startswith("__") else op._key
        event = self._begin(_ENGINE if op._key in _BACKWARD else name, op._key in _BACKWARD)
        try:
            result = proceed(args, kwargs)
        finally:
            self._end(event)
        event.input_shapes = shapes
        if self.profile_memory:
            event.cpu_memory_usage = _new_bytes(result if isinstance(result, tuple) else (result,), given)
        return result

    def _count(self, primitive: Gate, args: Arguments, kwargs: Keywords) -> None:
        if (event := self._derivative[1] if self._derivative else self._op) is not None:
            event.flops += 2 * multiply_adds(primitive, args, kwargs)

    def before_derivative(self, node: Node, _grads: Sequence[Tensor | None]) -> None:
        # A backward pass inside a derivative is part of that derivative.
        if self._derivative is None and threading.get_ident() == self._thread:
            maker = self._makers.of(node)
            event = Event(maker.name if maker else node.name(), is_backward=True, is_derivative=True)
            event.input_shapes, event.stack = (maker.input_shapes, maker.stack) if maker else ([], [])
            self._makers.begin(maker)
            self._derivative, event.start = (node, event), perf_counter()

    def after_derivative(self, node: Node, _results: Sequence[Gradient]) -> None:
        if self._derivative is not None and self._derivative[0] is node:
            event, self._derivative = self._derivative[1], None
            event.seconds = perf_counter() - event.start
            self._events.append(event)
            if self._op is not None:
                self._op.inner_seconds += event.seconds

    def before_update(self) -> None:
        if self._op is None and threading.get_ident() == self._thread:
            self._begin(_STEP)

    def after_step(self, _optimizer: object) -> None:
        if self._op is not None and self._op.name == _STEP and threading.get_ident() == self._thread:
            self._end(self._op)

    def events(self) -> EventList:
        """Each op, derivative and section, in the order in which they ended."""
        return EventList(self._events, seconds=self.seconds)

    function_events = property(events)

    def key_averages(self, group_by_input_shape: bool = False, group_by_stack_n: int = 0) -> Averages:
        """The events summed by name, and perhaps also by input shapes or by line."""
        return self.events().key_averages(group_by_input_shape, group_by_stack_n)

    def table(self, sort_by: str | None = None, row_limit: int = 30) -> str:
        """`key_averages().table()`."""
        return self.key_averages().table(sort_by, row_limit)

    @property
    def self_cpu_time_total(self) -> float:
        return self.key_averages().self_cpu_time_total

    def total_average(self) -> OpTime:
        """All ops as one row."""
        return self.key_averages().total_average()

    @property
    def ops(self) -> OpTimes:
        return self.key_averages().ops

    @property
    def sections(self) -> dict[str, OpTime]:
        return self.key_averages().sections

    def export_chrome_trace(self, path: str | os.PathLike[str]) -> None:
        """Write the events for Perfetto or `chrome://tracing`, compressed if the name ends in `.gz`."""
        trace = {
            **self._metadata,
            "schemaVersion": 1,
            "traceEvents": [each.as_trace(os.getpid()) for each in self._events],
        }
        with gzip.open(path, "wt") if os.fspath(path).endswith(".gz") else open(path, "w") as file:
            json.dump(trace, file)


def _recording() -> list[profile]:
    return [each for each in observers if isinstance(each, profile) and each._thread == threading.get_ident()]


def _profiler_enabled() -> bool:
    """Whether a profile is recording this thread."""
    return bool(_recording())


def _disable_profiler() -> None:
    """Stop those that are."""
    for each in _recording():
        each._pause()


def _new_bytes(results: Sequence[object], args: Arguments) -> int:
    read = {id(each._storage) for each in args if isinstance(each, Tensor)}
    new = [each for each in results if isinstance(each, Tensor) and id(each._storage) not in read]
    return sum(stored_elements(each).nbytes for each in new)


class record_function(contextlib.ContextDecorator):
    """Gives a block, or a function, a row of its own under a running profile's table."""

    def __init__(self, name: str, args: str | None = None) -> None:
        self.name, self.args = name, args
        self._starts: list[float] = []

    def __enter__(self) -> Self:
        self._starts.append(perf_counter())
        return self

    def __exit__(self, *_exception: object) -> None:
        start = self._starts.pop()
        for observer in _recording():
            observer._events.append(Event(self.name, start, perf_counter() - start, is_section=True))


late.load_on_first_use(__name__)
