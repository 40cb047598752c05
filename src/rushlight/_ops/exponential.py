"""Exponentials and logarithms."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from .._core.recording import record
from .._core.writes import deliver, in_place
from .promotion import FLOATING, compute

if TYPE_CHECKING:
    from .._tensor import Tensor

__all__ = ["exp", "exp_", "log", "log1p", "log1p_", "log_"]


def exp(input: Tensor, *, out: Tensor | None = None) -> Tensor:
    """`e ** input`."""
    result = compute(np.exp, FLOATING, input)
    return deliver(record("ExpBackward0", result, (input, lambda grad, y: grad * y, result)), out)


def log(input: Tensor, *, out: Tensor | None = None) -> Tensor:
    """The natural logarithm."""
    result = compute(np.log, FLOATING, input)
    return deliver(record("LogBackward0", result, (input, lambda grad, x: grad / x, input)), out)


def log1p(input: Tensor, *, out: Tensor | None = None) -> Tensor:
    """`log(1 + input)`, accurate near zero."""
    result = compute(np.log1p, FLOATING, input)
    return deliver(record("Log1PBackward0", result, (input, lambda grad, x: grad / (x + 1), input)), out)


exp_ = in_place(exp, reuse=True, needs_input=False)
log_ = in_place(log, reuse=True)
log1p_ = in_place(log1p, reuse=True)
