"""What all schedulers share: counting epochs, and writing rates into the optimizer's groups."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

from ..._base.warning import warn
from ..._core.observers import Observer, notify
from ..._tensor import Tensor
from ..optimizer import Group, Optimizer

# A float, or a Tensor with one element.
Rate: TypeAlias = Any
EPOCH_DEPRECATION_WARNING = "passing an epoch to `scheduler.step()` is deprecated; call it once in each epoch"


class LRScheduler:
    """Subclasses define `get_lr`, which gives each group's rate for the epoch in `last_epoch`."""

    # Whether the step under way is the constructor's, which must not advance a resumed rate again.
    _is_initial = False
    _get_lr_called_within_step = False
    _last_lr: list[Rate]

    def __init__(self, optimizer: Optimizer, last_epoch: int = -1) -> None:
        check_optimizer(optimizer)
        for position, group in enumerate(optimizer.param_groups):
            if last_epoch == -1:
                group.setdefault("initial_lr", detached(group["lr"]))
            elif "initial_lr" not in group:
                raise KeyError(f"resuming at last_epoch={last_epoch} needs 'initial_lr' in param_groups[{position}]")
        if not optimizer._has_scheduler:
            optimizer._has_scheduler, optimizer._opt_called = True, False
        self.optimizer = optimizer
        self.base_lrs: list[Rate] = [detached(group["initial_lr"]) for group in optimizer.param_groups]
        self.last_epoch = last_epoch
        self._initial_step()

    def _initial_step(self) -> None:
        self._step_count, self._is_initial = 0, True
        try:
            self.step()
        finally:
            self._is_initial = False

    def get_lr(self) -> list[Rate]:
        """The rates that the step under way should set."""
        raise NotImplementedError(f"{type(self).__name__} must implement get_lr()")

    def get_last_lr(self) -> list[Rate]:
        """The rates that the last `step` set."""
        return self._last_lr

    def step(self, epoch: int | None = None) -> None:
        """Move on by one epoch, or to the given one."""
        if self._step_count == 1 and not getattr(self.optimizer, "_opt_called", True):
            warn("`lr_scheduler.step()` before `optimizer.step()` skips the schedule's first rate; swap the two calls")
        if epoch is not None:
            warn(EPOCH_DEPRECATION_WARNING)
        self._step_count += 1
        self._move_to_epoch(epoch)

    def _move_to_epoch(self, epoch: int | None) -> None:
        self.last_epoch = self.last_epoch + 1 if epoch is None else epoch
        # `get_lr` may build on the present rates, which is no use after a jump.
        self._apply_rates(self.get_lr if epoch is None else getattr(self, "_get_closed_form_lr", self.get_lr))

    def _apply_rates(self, compute: Callable[[], Iterable[Rate]]) -> None:
        notify(Observer.on_schedule, self, None)
        self._get_lr_called_within_step = True
        try:
            rates = compute()
        finally:
            self._get_lr_called_within_step = False
        for group, rate in zip(self.optimizer.param_groups, rates, strict=False):
            set_option(group, "lr", rate)
        self._last_lr = current_rates(self.optimizer)

    def state_dict(self) -> dict[str, Any]:
        """Every attribute but the optimizer."""
        return {name: value for name, value in vars(self).items() if name != "optimizer"}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Take up a saved position. The rates themselves come with the optimizer's state."""
        vars(self).update(dict(state_dict))


class _LRScheduler(LRScheduler):
    """The older name of the base class."""


class Schedule(LRScheduler):
    """The base of our own schedulers, which define the rate of one group."""

    # Whether each group's rate comes from settings of its own, which a group that is added later lacks.
    _has_group_settings = False

    def _group_rate(self, position: int, rate: Rate, /) -> Rate:
        """The rate in `last_epoch` of the group at that position, whose present one is `rate`."""
        raise NotImplementedError

    def get_lr(self) -> list[Rate]:
        if not self._get_lr_called_within_step:
            warn("`get_lr()` computes a step's rates; `get_last_lr()` gives those in use")
        if self._has_group_settings and (count := len(self.optimizer.param_groups)) > len(self.base_lrs):
            raise ValueError(
                f"{type(self).__name__} was made for {len(self.base_lrs)} parameter groups, but the optimizer now has "
                f"{count}; make a new scheduler after add_param_group"
            )
        return [self._group_rate(position, rate) for position, rate in enumerate(current_rates(self.optimizer))]


def check_optimizer(optimizer: object) -> None:
    if not isinstance(optimizer, Optimizer):
        raise TypeError(f"{type(optimizer).__name__} is not an Optimizer")


def detached(rate: Rate) -> Rate:
    """A value that later changes to a group's Tensor leave alone."""
    return rate.clone() if isinstance(rate, Tensor) else rate


def current_rates(optimizer: Optimizer) -> list[Rate]:
    return [detached(group["lr"]) for group in optimizer.param_groups]


def set_option(group: Group, name: str, value: Rate) -> None:
    """An option that is a Tensor stays that Tensor."""
    if isinstance(group.get(name), Tensor):
        group[name].fill_(float(value))
    else:
        group[name] = value


def per_group(name: str, value: Any, optimizer: Optimizer) -> list[Any]:
    """An argument for each group, from one for all or a list of them."""
    count = len(optimizer.param_groups)
    if not isinstance(value, list | tuple):
        return [detached(value) for _ in range(count)]
    if len(value) != count:
        raise ValueError(f"{name} has {len(value)} values, but the optimizer has {count} parameter groups")
    return [detached(each) for each in value]
