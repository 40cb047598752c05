"""Schedules made of others."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Sequence
from typing import Any

from ..optimizer import Optimizer
from .base import LRScheduler, current_rates, set_option
from .plateau import ReduceLROnPlateau


class _Combination(LRScheduler):
    def __init__(self, schedulers: Sequence[LRScheduler], optimizer: Optimizer | None) -> None:
        name = type(self).__name__
        if not schedulers:
            raise ValueError(f"{name} needs at least one scheduler")
        self.optimizer = optimizer or schedulers[0].optimizer
        for position, part in enumerate(schedulers):
            if not hasattr(part, "optimizer"):
                raise TypeError(f"{name}: item {position} is a {type(part).__name__}, and not a scheduler")
            if isinstance(part, ReduceLROnPlateau):
                raise ValueError(f"{name}: scheduler {position} is a ReduceLROnPlateau, whose steps need a metric")
            if part.optimizer is not self.optimizer:
                raise ValueError(f"{name}: scheduler {position} belongs to another optimizer")
        self._schedulers = schedulers

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | {"_schedulers": [part.state_dict() for part in self._schedulers]}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        saved, before = state_dict["_schedulers"], [part.state_dict() for part in self._schedulers]
        if len(saved) > len(before):
            raise IndexError(f"the loaded state has {len(saved)} schedulers, but there are {len(before)} here")
        try:
            self._load_parts(saved)
        except BaseException:
            self._load_parts(before)
            raise
        super().load_state_dict({**state_dict, "_schedulers": self._schedulers})

    def _load_parts(self, states: list[dict[str, Any]]) -> None:
        for part, state in zip(self._schedulers, states, strict=False):
            part.load_state_dict(state)


class ChainedScheduler(_Combination):
    """Steps all of its schedulers each time, so that their effects multiply."""

    def __init__(self, schedulers: Sequence[LRScheduler], optimizer: Optimizer | None = None) -> None:
        super().__init__(schedulers, optimizer)
        self._last_lr = current_rates(self.optimizer)

    def step(self) -> None:  # type: ignore[override]
        """Move on by one epoch."""
        for part in self._schedulers:
            part.step()
        self._last_lr = current_rates(self.optimizer)


class SequentialLR(_Combination):
    """Follows one scheduler at a time, and starts the next at each of the `milestones`."""

    def __init__(
        self, optimizer: Optimizer, schedulers: Sequence[LRScheduler], milestones: Sequence[int], last_epoch: int = -1
    ) -> None:
        super().__init__(schedulers, optimizer)
        if len(milestones) != len(schedulers) - 1:
            raise ValueError(
                f"{len(schedulers)} schedulers need {len(schedulers) - 1} milestones, but got {list(milestones)}"
            )
        self._milestones, self.last_epoch = milestones, last_epoch + 1
        # Each scheduler took a step when it was made, but only the first should have.
        for group in self.optimizer.param_groups:
            set_option(group, "lr", group["initial_lr"])
        self.recursive_undo()
        first = schedulers[bisect_right(milestones, 0)]
        first._initial_step()
        self._last_lr = first.get_last_lr()

    def recursive_undo(self, sched: LRScheduler | None = None) -> None:
        """Take back one epoch from each plain scheduler within `sched`, or within this one."""
        whole = self if sched is None else sched
        if isinstance(whole, _Combination):
            for part in whole._schedulers:
                self.recursive_undo(part)
        elif hasattr(whole, "last_epoch"):
            whole.last_epoch -= 1

    def step(self) -> None:  # type: ignore[override]
        """Move on by one epoch."""
        self.last_epoch += 1
        active = self._schedulers[bisect_right(self._milestones, self.last_epoch)]
        if self.last_epoch in self._milestones:
            active._move_to_epoch(0)
        else:
            active.step()
        self._last_lr = active.get_last_lr()
