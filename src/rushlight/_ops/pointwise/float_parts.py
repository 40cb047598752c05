"""The sign, exponent and special values of floating-point numbers."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from ..._core.recording import record, require_tensor
from ..._core.tensor_base import wrap
from ..._core.writes import in_place, into_out, zero_gradient
from ..._kernels import formulas, quiet
from ..._kernels.arrays import cast, is_half, widen
from .. import return_types
from ..checks import no_derivative, require_constant, require_floating, require_same_type, require_tensors
from ..layout import like_operands, row_major
from ..promotion import BOOLEAN, COMMON, FLOATING, Operand, common_type, compute, largest_finite
from .comparison import isfinite, require_boolean_out, where
from .exponential import exp2

if TYPE_CHECKING:
    from ..._tensor import Tensor

__all__ = ["copysign", "frexp", "heaviside", "ldexp", "ldexp_", "nan_to_num", "nan_to_num_", "nextafter", "signbit"]


def signbit(input: Tensor, *, out: Tensor | None = None) -> Tensor:
    """Which elements are negative, counting -0.0."""
    require_boolean_out("signbit", out)
    require_tensor("signbit", input)
    is_whole = not input.is_floating_point()
    return into_out(compute(np.less, BOOLEAN, input, False) if is_whole else compute(np.signbit, BOOLEAN, input), out)


def copysign(input: Tensor, other: Operand, *, out: Tensor | None = None) -> Tensor:
    """The size of `input` with the sign of `other`."""
    require_tensor("copysign", input)
    result = compute(np.copysign, FLOATING, input, other)
    rule = input, lambda grad, x, y: grad * (x.sign() * y.sign()), input, result
    return into_out(record("CopysignBackward0", result, rule, (other, zero_gradient)), out)


def heaviside(input: Tensor, values: Tensor, *, out: Tensor | None = None) -> Tensor:
    """1 where `input` is positive, `values` where it is zero, and 0 elsewhere."""
    require_same_type("heaviside", input=input, values=values, out=out)
    result = compute(formulas.step, COMMON, input, values)
    refuse = no_derivative("heaviside")
    return into_out(record("NotImplemented", result, (input, refuse), (values, refuse)), out)


def nan_to_num(
    input: Tensor,
    nan: float | None = 0.0,
    posinf: float | None = None,
    neginf: float | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """Replace NaN and the infinities, by default with zero and the ends of the type's range."""
    require_constant("nan_to_num", "nan", nan)
    require_constant("nan_to_num", "posinf", posinf)
    require_constant("nan_to_num", "neginf", neginf)
    require_same_type("nan_to_num", input=input, out=out)
    if not input.is_floating_point():
        return into_out(input.clone(), out)
    largest = largest_finite(input.dtype)
    high, low = largest if posinf is None else posinf, -largest if neginf is None else neginf
    nan = 0.0 if nan is None else nan
    result = compute(formulas.nan_to_num, COMMON, input, parameters=(nan, high, low))
    return into_out(record("NanToNumBackward0", result, (input, lambda grad, x: grad * isfinite(x), input)), out)


def nextafter(input: Tensor, other: Tensor, *, out: Tensor | None = None) -> Tensor:
    """The next representable number after `input`, in the direction of `other`."""
    require_tensors("nextafter", input=input, other=other)
    stored = common_type(input, other)._numpy
    # A step in a 16-bit type is far wider than one in the float32 that it computes in.
    step = (lambda x, y: np.nextafter(x.astype(stored), y.astype(stored))) if is_half(stored) else np.nextafter
    result = compute(step, COMMON, input, other)
    require_floating("nextafter", result)
    rule = input, lambda grad, x, y: where(x != y, grad, 0), input, other
    return into_out(record("NextafterBackward0", result, rule, (other, zero_gradient)), out)


def frexp(input: Tensor, *, out: Sequence[Tensor] | None = None) -> return_types.frexp:
    """A mantissa of size from 0.5 up to 1 and an int32 exponent, with `input = mantissa * 2 ** exponent`."""
    require_floating("frexp", input)
    parts = quiet().run(np.frexp, widen(input._array))
    mantissa, exponent = (like_operands(wrap(part), input) for part in (cast(parts[0], input._array.dtype), parts[1]))
    record("FrexpBackward0", mantissa, (input, lambda grad, exponent: ldexp(grad, -exponent), exponent))
    return return_types.frexp._of((mantissa, exponent), out)


def ldexp(input: Tensor, other: Tensor, *, out: Tensor | None = None) -> Tensor:
    """`input * 2 ** other`."""
    require_tensors("ldexp", input=input, other=other)
    if other.is_floating_point() or not input.is_floating_point():
        return into_out(input * row_major(exp2(other)), out)
    # The power alone may overflow where the product does not.
    result = compute(lambda x, n: np.ldexp(x, np.clip(n, -4096, 4096).astype(np.int32)), COMMON, input, other)
    return into_out(record("LdexpBackward0", result, (input, ldexp, other)), out)


copysign_ = in_place(copysign)
heaviside_ = in_place(heaviside, needs_input=False)
nan_to_num_ = in_place(nan_to_num)
nextafter_ = in_place(nextafter)
ldexp_ = in_place(ldexp)
