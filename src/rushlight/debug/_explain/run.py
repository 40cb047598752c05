"""What is known of the run so far. The watcher writes it, and the checks read it."""

from __future__ import annotations

import threading
import weakref
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from statistics import fmean

from ..._tensor import Tensor
from ...autograd._source_lines import Line, user_line
from ...optim import Optimizer
from .backward import Pass
from .findings import Finding
from .flow import Flow, flow_of, joined
from .forward import Tracker
from .parameters import Leaf, names_of
from .sites import Call

_OPTIMIZERS_KEPT = 64


@dataclass(eq=False)
class Stepper:
    """The life of one optimizer."""

    optimizer: weakref.ref[Optimizer]
    line: Line
    # How many leaves were known when it was made.
    known: int
    name: str
    leaves: list[Leaf] = field(default_factory=list)
    steps: int = 0
    # The steps at which any of its parameters had a gradient, those since the last such, and the last one's line.
    fed_steps: int = 0
    idle_steps: int = 0
    step_line: Line | None = None
    # The options of its first group, and the rate of its fastest: at the last step, and the highest so far.
    settings: dict[str, object] = field(default_factory=dict)
    rate: float = 0.0
    highest_rate: float = 0.0


class Curve:
    """The values of the loss that one line computes."""

    def __init__(self, line: Line) -> None:
        self.line, self.count = line, 0
        self.first: list[float] = []
        self.recent: deque[float] = deque(maxlen=10)
        self.lowest = float("inf")
        # The loss function, if it held predictions against plain data.
        self.criterion: str | None = None

    def add(self, value: float) -> None:
        self.count += 1
        self.first += [value] * (len(self.first) < 3)
        self.recent.append(value)
        self.lowest = min(self.lowest, value)

    @property
    def share_left(self) -> float:
        """Of the loss at the start."""
        return fmean(self.recent) / fmean(self.first) if self.lowest >= 0 and self.first[0] > 0 else 1.0


class Thread(threading.local):
    def __init__(self) -> None:
        self.passes: list[Pass] = []
        self.call: Call | None = None
        # For each `step` that is running, whether another inside it has done the work.
        self.steps: list[bool] = []


class Run:
    def __init__(self, report: Callable[[Finding], None]) -> None:
        self.report, self.tracker, self.thread = report, Tracker(), Thread()
        self.leaves = self.tracker.leaves
        # Updates are steps, and each parameter's by hand.
        self.passes = self.most_accumulations = self.steps = self.updates = 0
        self.has_changed_weights = self.is_scaled = self.has_failed = False
        # What the optimizers hold: Parameters, plain tensors, or both.
        self.optimizes: set[type[Tensor]] = set()
        self.steppers: deque[Stepper] = deque(maxlen=_OPTIMIZERS_KEPT)
        self.curves: dict[Line, Curve] = {}
        self.suspicions: dict[tuple[str, Line], Finding] = {}

    def report_if_trained(self, finding: Finding) -> None:
        """For what does no harm unless weights are then updated."""
        self.suspicions.setdefault((finding.kind, finding.line), finding)

    def flow(self, *tensors: Tensor) -> Flow:
        return joined([flow_of(tensor, self.leaves) for tensor in tensors])

    def is_data(self, value: object) -> bool:
        """Whether this is a tensor in which no model has had a part."""
        return isinstance(value, Tensor) and not any(self.flow(value))

    def names(self, leaves: Iterable[Leaf]) -> tuple[str, ...]:
        self.leaves.introduce(leaves := list(leaves))
        return names_of(leaves)

    def stepper(self, optimizer: Optimizer) -> Stepper:
        for stepper in reversed(self.steppers):
            if stepper.optimizer() is optimizer:
                return stepper
        self.steppers.append(
            stepper := Stepper(weakref.ref(optimizer), user_line(), self.leaves.count, type(optimizer).__name__)
        )
        return stepper

    @property
    def curve(self) -> Curve | None:
        """The run's loss, if it has only one. Of several, as in a GAN, none need fall."""
        return next(iter(self.curves.values())) if len(self.curves) == 1 else None

    @property
    def is_stalled(self) -> bool:
        """Whether a supervised loss has had time to fall, and has hardly done so."""
        curve = self.curve
        if curve is None or curve.criterion is None or min(curve.count, self.updates) < 20:
            return False
        return curve.share_left > 0.75

    @property
    def is_stuck(self) -> bool:
        """Whether it has not fallen at all, to speak of."""
        return self.is_stalled and self.curve is not None and self.curve.share_left > 0.9
