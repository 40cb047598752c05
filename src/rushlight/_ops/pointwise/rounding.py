"""Rounding, and what is left over by it."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from ..._core.recording import identity, record, require_tensor
from ..._core.tensor_base import peek
from ..._core.writes import in_place, into_out, zero_gradient
from ..._kernels import quiet
from ..checks import no_derivative, require_floating, require_integers, require_some_tensor, require_tensors
from ..promotion import COMMON, Operand, compute, is_boolean, widened
from .arithmetic import check_integer_division, div

if TYPE_CHECKING:
    from ..._tensor import Tensor

__all__ = [
    "ceil", "ceil_", "fix", "fix_", "floor", "floor_", "floor_divide", "fmod", "frac", "frac_", "gcd", "gcd_", "lcm",
    "lcm_", "remainder", "round", "round_", "trunc", "trunc_",
]  # fmt: skip


def floor(input: Tensor, *, out: Tensor | None = None) -> Tensor:
    """Round downwards."""
    return into_out(_rounded("Floor", np.floor, input), out)


def ceil(input: Tensor, *, out: Tensor | None = None) -> Tensor:
    """Round upwards."""
    return into_out(_rounded("Ceil", np.ceil, input), out)


def trunc(input: Tensor, *, out: Tensor | None = None) -> Tensor:
    """Round towards zero."""
    return into_out(_rounded("Trunc", np.trunc, input), out)


def round(input: Tensor, *, decimals: int = 0, out: Tensor | None = None) -> Tensor:
    """Round to the nearest multiple of `10 ** -decimals`, and at a tie to the even one."""
    if decimals == 0:
        return into_out(_rounded("Round", np.rint, input), out)
    require_floating("round with decimals", input)
    x, scale = widened(peek(input)), float(quiet().run(np.power, 10.0, abs(decimals)))
    values = (x * scale).round_().div_(scale) if decimals > 0 else (x / scale).round_().mul_(scale)
    return into_out(record("RoundBackward1", values.to(input.dtype), (input, zero_gradient)), out)


def _rounded(name: str, function: Callable[..., Any], input: Tensor) -> Tensor:
    require_tensor(name.lower(), input)
    if is_boolean(input):
        raise NotImplementedError(f"{name.lower()} is not implemented for torch.bool")
    result = compute(function if input.is_floating_point() else np.positive, COMMON, input)
    return record(f"{name}Backward0", result, (input, zero_gradient))


def frac(input: Tensor, *, out: Tensor | None = None) -> Tensor:
    """`input - trunc(input)`."""
    require_floating("frac", input)
    return into_out(record("FracBackward0", peek(input) - trunc(peek(input)), (input, identity)), out)


def floor_divide(input: Operand, other: Operand, *, out: Tensor | None = None) -> Tensor:
    """`input // other`. Unlike `div` with a rounding mode, it cannot be differentiated."""
    check_integer_division("floor_divide", input, other)
    result, refuse = compute(np.floor_divide, COMMON, input, other), no_derivative("floor_divide")
    return into_out(record("NotImplemented", result, (input, refuse), (other, refuse)), out)


def remainder(input: Operand, other: Operand, *, out: Tensor | None = None) -> Tensor:
    """`input % other`, which has the sign of `other`."""
    require_some_tensor("remainder", input, other)
    return into_out(_left_over("Remainder", np.remainder, "floor", input, other), out)


def fmod(input: Tensor, other: Operand, *, out: Tensor | None = None) -> Tensor:
    """The remainder that has the sign of `input`, as in C."""
    require_tensor("fmod", input)
    return into_out(_left_over("Fmod", np.fmod, "trunc", input, other), out)


def _left_over(name: str, function: np.ufunc, rounding_mode: str, input: Operand, other: Operand) -> Tensor:
    check_integer_division(name.lower(), input, other)
    return record(
        f"{name}Backward0",
        compute(function, COMMON, input, other),
        (input, identity),
        (other, lambda grad, x, y: -grad * div(x, y, rounding_mode=rounding_mode), input, other),
    )


def gcd(input: Tensor, other: Tensor, *, out: Tensor | None = None) -> Tensor:
    """The greatest common divisor."""
    return into_out(_of_integers(np.gcd, input, other), out)


def lcm(input: Tensor, other: Tensor, *, out: Tensor | None = None) -> Tensor:
    """The least common multiple."""
    return into_out(_of_integers(np.lcm, input, other), out)


def _of_integers(function: np.ufunc, input: Tensor, other: Tensor) -> Tensor:
    require_tensors(function.__name__, input=input, other=other)
    require_integers(function.__name__, input, other)
    return compute(function, COMMON, input, other)


floor_ = in_place(floor, reuse=True, needs_input=False)
ceil_ = in_place(ceil, reuse=True, needs_input=False)
trunc_ = in_place(trunc, reuse=True, needs_input=False)
round_ = in_place(round, reuse=True, needs_input=False)
frac_ = in_place(frac, needs_input=False)
floor_divide_ = in_place(floor_divide, reuse=True, needs_input=False)
remainder_ = in_place(remainder, reuse=True)
fmod_ = in_place(fmod, reuse=True)
gcd_ = in_place(gcd, reuse=True)
lcm_ = in_place(lcm, reuse=True)

fix, fix_ = trunc, trunc_
