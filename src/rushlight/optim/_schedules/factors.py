"""Schedules that multiply the present rate, so that several of them can act on one optimizer."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable

from .._checks import check_fractions
from ..optimizer import Optimizer
from .base import Rate, Schedule


class _FactorSchedule(Schedule):
    def _epoch_factor(self, epoch: int) -> float:
        """What arriving at this epoch does to the rate."""
        raise NotImplementedError

    def _total_factor(self, epoch: int) -> float:
        """The product of the factors up to this epoch."""
        raise NotImplementedError

    def _group_rate(self, _position: int, rate: Rate, /) -> Rate:
        factor = self._epoch_factor(self.last_epoch)
        return rate if factor == 1 else rate * factor

    def _get_closed_form_lr(self) -> list[Rate]:
        return [rate * self._total_factor(self.last_epoch) for rate in self.base_lrs]


class StepLR(_FactorSchedule):
    """Multiplies the rate by `gamma` every `step_size` epochs."""

    def __init__(self, optimizer: Optimizer, step_size: int, gamma: float = 0.1, last_epoch: int = -1) -> None:
        if step_size == 0:
            raise ValueError("step_size is the number of epochs between changes, and cannot be 0")
        self.step_size, self.gamma = step_size, gamma
        super().__init__(optimizer, last_epoch)

    def _epoch_factor(self, epoch: int) -> float:
        return self.gamma if epoch != 0 and epoch % self.step_size == 0 else 1

    def _total_factor(self, epoch: int) -> float:
        return self.gamma ** (epoch // self.step_size)


class MultiStepLR(_FactorSchedule):
    """Multiplies the rate by `gamma` at each of the `milestones`."""

    def __init__(
        self, optimizer: Optimizer, milestones: Iterable[int], gamma: float = 0.1, last_epoch: int = -1
    ) -> None:
        self.milestones, self.gamma = Counter(milestones), gamma
        super().__init__(optimizer, last_epoch)

    def _epoch_factor(self, epoch: int) -> float:
        return self.gamma ** self.milestones[epoch] if epoch in self.milestones else 1

    def _total_factor(self, epoch: int) -> float:
        return self.gamma ** sum(count for milestone, count in self.milestones.items() if milestone <= epoch)


class ExponentialLR(_FactorSchedule):
    """Multiplies the rate by `gamma` every epoch."""

    def __init__(self, optimizer: Optimizer, gamma: float, last_epoch: int = -1) -> None:
        self.gamma = gamma
        super().__init__(optimizer, last_epoch)

    def _epoch_factor(self, _epoch: int) -> float:
        return 1 if self._is_initial else self.gamma

    def _total_factor(self, epoch: int) -> float:
        return self.gamma**epoch


class ConstantLR(_FactorSchedule):
    """Holds the rate at `factor` times its value for the first `total_iters` epochs."""

    def __init__(self, optimizer: Optimizer, factor: float = 1 / 3, total_iters: int = 5, last_epoch: int = -1) -> None:
        check_fractions(factor=factor)
        self.factor, self.total_iters = factor, total_iters
        super().__init__(optimizer, last_epoch)

    def _epoch_factor(self, epoch: int) -> float:
        if epoch == 0:
            return self.factor
        return 1 / self.factor if epoch == self.total_iters else 1

    def _total_factor(self, epoch: int) -> float:
        return self.factor if epoch < self.total_iters else 1.0


class LinearLR(_FactorSchedule):
    """Scales the rate by a factor that goes from `start_factor` to `end_factor` in `total_iters` epochs."""

    def __init__(
        self,
        optimizer: Optimizer,
        start_factor: float = 1 / 3,
        end_factor: float = 1.0,
        total_iters: int = 5,
        last_epoch: int = -1,
    ) -> None:
        check_fractions(start_factor=start_factor, end_factor=end_factor)
        if start_factor == 0:
            raise ValueError("start_factor cannot be 0, since no later factor could raise the rate from there")
        self.start_factor, self.end_factor, self.total_iters = start_factor, end_factor, total_iters
        super().__init__(optimizer, last_epoch)

    def _epoch_factor(self, epoch: int) -> float:
        if epoch == 0:
            return self.start_factor
        if self._is_initial or epoch > self.total_iters:
            return 1
        return self._total_factor(epoch) / self._total_factor(epoch - 1)

    def _total_factor(self, epoch: int) -> float:
        progress = min(epoch / self.total_iters, 1)
        return (1 - progress) * self.start_factor + progress * self.end_factor


class PolynomialLR(_FactorSchedule):
    """Scales the rate by `(1 - epoch / total_iters) ** power`, down to zero."""

    def __init__(self, optimizer: Optimizer, total_iters: int = 5, power: float = 1.0, last_epoch: int = -1) -> None:
        self.total_iters, self.power = total_iters, power
        super().__init__(optimizer, last_epoch)

    def _epoch_factor(self, epoch: int) -> float:
        if self._is_initial or epoch > self.total_iters:
            return 1
        remaining = self.total_iters - epoch
        return float((remaining / (remaining + 1)) ** self.power)

    def _total_factor(self, epoch: int) -> float:
        return float(max(1 - epoch / self.total_iters, 0) ** self.power)
