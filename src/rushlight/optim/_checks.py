"""Checks of the options that optimizers and schedulers are given."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from .._tensor import Tensor


def check_non_negative(**options: float | Tensor) -> None:
    for name, value in options.items():
        if isinstance(value, Tensor) and value.numel() != 1:
            raise ValueError(f"a Tensor given as {name} must have one element, but has size {list(value.shape)}")
        if not value >= 0:
            raise ValueError(f"Invalid {name} value: {value}; it must not be negative")


def check_fractions(**options: float) -> None:
    for name, value in options.items():
        if not 0 <= value <= 1:
            raise ValueError(f"Invalid {name} value: {value}; it must be between 0 and 1")


def check_counts(**options: object) -> None:
    for name, value in options.items():
        if not isinstance(value, int) or value < 1:
            raise ValueError(f"Invalid {name} value: {value!r}; it must be a positive integer")


def check_choice(name: str, value: object, choices: Collection[str]) -> None:
    if value not in choices:
        raise ValueError(f"Invalid {name} value: {value!r}; it must be one of {list(choices)}")


def check_betas(betas: Sequence[float | Tensor]) -> None:
    check_non_negative(beta1=betas[0], beta2=betas[1])
    if len(betas) != 2 or not (betas[0] < 1 and betas[1] < 1):
        raise ValueError(f"Invalid betas {betas}: they must be two numbers in [0, 1)")
