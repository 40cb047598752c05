"""The four operations and powers."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from ..._base.dtypes import INTEGER, float32, float64, of_number
from ..._core.recording import identity, record, require_tensor
from ..._core.tensor_base import TensorBase
from ..._core.writes import in_place, into_out, zero_gradient
from ..._kernels import elementwise, integers
from ..._kernels.arrays import FLOAT_CODES, cast
from ..._kernels.primitives import has_values
from ..layout import row_major
from ..promotion import (
    COMMON,
    FLOATING,
    Number,
    Operand,
    as_operand,
    check_integers_fit,
    common_type,
    compute,
    is_boolean,
    number_as_array,
)
from .comparison import where

if TYPE_CHECKING:
    from ..._base.dtypes import dtype as DType
    from ..._tensor import Tensor

__all__ = [
    "abs", "abs_", "absolute", "add", "div", "divide", "float_power", "mul", "multiply", "neg", "neg_", "negative",
    "negative_", "positive", "pow", "reciprocal", "reciprocal_", "rsqrt", "rsqrt_", "rsub", "sgn", "sign", "sqrt",
    "sqrt_", "square", "square_", "sub", "subtract", "true_divide",
]  # fmt: skip


def add(input: Operand, other: Operand, *old_form: Tensor, alpha: Number = 1, out: Tensor | None = None) -> Tensor:
    """`input + alpha * other`. Old code passes `alpha` second."""
    if old_form:
        alpha, other = _read_old_form("add", other, old_form)
    if alpha != 1 or type(alpha) is not int:
        if type(alpha) is float and getattr(input, "dtype", None) is float32 is getattr(other, "dtype", None):
            result = compute(elementwise.add_scaled, COMMON, input, other, parameters=(alpha,))
            return into_out(record("AddBackward0", result, (input, identity), (other, mul, alpha)), out)
        other = _scaled("add", input, other, alpha)
    result = compute(np.add, COMMON, input, other)
    return into_out(record("AddBackward0", result, (input, identity), (other, identity)), out)


def sub(input: Operand, other: Operand, *old_form: Tensor, alpha: Number = 1, out: Tensor | None = None) -> Tensor:
    """`input - alpha * other`. Old code passes `alpha` second."""
    if old_form:
        alpha, other = _read_old_form("sub", other, old_form)
    if is_boolean(input) or is_boolean(other):
        raise RuntimeError("Subtraction, the `-` operator, with a bool operand is not supported; use `^` or `~`")
    if alpha != 1 or type(alpha) is not int:
        other = _scaled("sub", input, other, alpha)
    result = compute(np.subtract, COMMON, input, other)
    return into_out(record("SubBackward0", result, (input, identity), (other, neg)), out)


def rsub(input: Tensor, other: Operand, alpha: Number = 1) -> Tensor:
    """`other - alpha * input`."""
    require_tensor("rsub", input)
    return sub(other, input, alpha=alpha)


def coefficient(name: str, value: Any) -> Number:
    """Read an argument such as `alpha`, which is a number, or a constant tensor that holds one."""
    if isinstance(value, TensorBase) and (value._array.ndim or value._requires_grad):
        raise TypeError(f"{name}(): a coefficient must be a number, but got {value!r}")
    number: Number = value._array.item() if isinstance(value, TensorBase) else value
    of_number(number)
    return number.item() if isinstance(number, np.generic) else number


def _read_old_form(name: str, alpha: Operand, rest: tuple[Tensor, ...]) -> tuple[Number, Tensor]:
    if len(rest) > 1 or not isinstance(rest[0], TensorBase):
        raise TypeError(f"{name}() takes alpha by keyword, but got the extra positional arguments {rest}")
    return coefficient(name, alpha), rest[0]


def _scaled(name: str, input: Operand, other: Operand, alpha: Number) -> Operand:
    common = common_type(input, other)
    alpha = coefficient(name, alpha)
    if of_number(alpha)._kind > max(common._kind, INTEGER) or (type(alpha) is bool and common._numpy.kind != "b"):
        raise RuntimeError(f"{name}: alpha={alpha} is not of the operands' kind, which is {common}")
    if common._numpy.kind == "b":
        return mul(other, bool(alpha))
    scaled: Operand = other.to(common) * alpha if isinstance(other, TensorBase) else other * alpha
    return scaled


def mul(input: Operand, other: Operand, *, out: Tensor | None = None) -> Tensor:
    """`input * other`."""
    result = compute(np.multiply, COMMON, input, other)
    return into_out(record("MulBackward0", result, (input, mul, other), (other, mul, input)), out)


def div(input: Operand, other: Operand, *, rounding_mode: str | None = None, out: Tensor | None = None) -> Tensor:
    """`input / other`, or that rounded towards zero ("trunc") or downwards ("floor")."""
    if rounding_mode is not None:
        return into_out(_rounded_quotient(input, other, rounding_mode), out)
    result = record(
        "DivBackward0",
        compute(np.divide, FLOATING, input, other),
        (input, div, other),
        (other, lambda grad, x, y: -grad * (div(x, y) / y), input, other),
    )
    return into_out(result, out)


def true_divide(input: Operand, other: Operand, *, out: Tensor | None = None) -> Tensor:
    """`input / other`."""
    return div(input, other, out=out)


def _rounded_quotient(input: Operand, other: Operand, rounding_mode: str) -> Tensor:
    if rounding_mode not in ("trunc", "floor"):
        raise RuntimeError(f"div expected rounding_mode to be None, 'trunc' or 'floor', but got {rounding_mode!r}")
    check_integer_division("div", input, other)
    result = compute(np.floor_divide if rounding_mode == "floor" else _truncated_quotient, COMMON, input, other)
    return record("DivBackward2", result, (input, zero_gradient), (other, zero_gradient))


def _truncated_quotient(x: Any, y: Any) -> Any:
    if np.result_type(x, y).kind == "f":
        return np.trunc(x / y)
    return integers.truncated_quotient(x, y)


def check_integer_division(name: str, input: Operand, other: Operand) -> None:
    common = common_type(input, other)
    if common._numpy.kind == "b":
        raise NotImplementedError(f"{name} is not implemented for {common}")
    if common.is_floating_point:
        return
    # A divisor can also become zero by wrapping around, as 256 does in uint8.
    divisor = cast(other._array, common._numpy) if isinstance(other, TensorBase) else number_as_array(other, common)
    if has_values(divisor) and not divisor.all():
        raise RuntimeError(f"ZeroDivisionError: {name} of {common} values by what is zero in that type")


def neg(input: Tensor, *, out: Tensor | None = None) -> Tensor:
    """`-input`."""
    if is_boolean(input):
        raise RuntimeError("Negation, the `-` operator, of a bool tensor is not supported; use `~`")
    return into_out(record("NegBackward0", compute(np.negative, COMMON, input), (input, neg)), out)


def positive(input: Tensor) -> Tensor:
    """`+input`, which is the tensor itself."""
    require_tensor("positive", input)
    if is_boolean(input):
        raise RuntimeError("The `+` operator on a bool tensor is not supported")
    return input


def pow(input: Operand, exponent: Operand, *, out: Tensor | None = None) -> Tensor:
    """`input ** exponent`."""
    if isinstance(exponent, TensorBase | np.ndarray):
        result = _pow_by_tensor(input, exponent)
        return into_out(result if isinstance(input, TensorBase) else row_major(result), out)
    require_tensor("pow", input)
    power = exponent.item() if isinstance(exponent, np.generic) else exponent
    if isinstance(power, int) and power < 0 and common_type(input, power)._kind <= INTEGER:
        raise RuntimeError(f"Integers to negative integer powers are not allowed, but got the power {power}")
    if power == 2 and type(power) is int and not is_boolean(input):
        result = compute(np.multiply, COMMON, input, input)
    elif type(power) in (int, float) and input._array.dtype.char in FLOAT_CODES:  # type: ignore[union-attr]
        result = compute(elementwise.power, COMMON, input, parameters=(power,))
    else:
        if input._array.dtype.kind in "biu":  # type: ignore[union-attr]
            check_integers_fit(input, power)
        result = compute(lambda x, _: elementwise.power(x, power), COMMON, input, power)
    return into_out(record("PowBackward0", result, (input, lambda grad, x: _power_rule(grad, x, power), input)), out)


def _power_rule(grad: Tensor, x: Tensor, power: Number) -> Tensor:
    if power == 0:
        return zero_gradient(grad)
    return grad * (power * (x if power == 2 else pow(x, power - 1)))


def _pow_by_tensor(input: Operand, exponent: Operand) -> Tensor:
    if is_boolean(input) and is_boolean(exponent):
        raise NotImplementedError("pow is not implemented for two bool operands")

    def by_base(grad: Tensor, x: Tensor, y: Tensor) -> Tensor:
        return where(y == 0, 0.0, grad * (y * pow(x, y - 1)))

    def by_exponent(grad: Tensor, x: Operand, y: Tensor, power: Tensor) -> Tensor:
        base = as_operand(x, power)
        return grad * where((base == 0) & (y.real >= 0), 0.0, power * base.log())

    is_signed_integer = common_type(input, exponent)._numpy.kind == "i"
    result = compute(_integer_power if is_signed_integer else np.power, COMMON, input, exponent)
    name = "PowBackward1" if isinstance(input, TensorBase) else "PowBackward2"
    return record(name, result, (input, by_base, input, exponent), (exponent, by_exponent, input, exponent, result))


def _integer_power(x: Any, y: Any) -> Any:
    # A negative power of an integer rounds to zero, unless the integer is 1 or -1.
    return np.where((y < 0) & (np.abs(x) != 1), 0, np.power(x, np.where(y < 0, y & 1, y)))


def float_power(input: Operand, exponent: Operand, *, out: Tensor | None = None) -> Tensor:
    """`input ** exponent`, in float64."""
    dtype = _check_double("float_power", input, exponent, out)
    base, power = (each.to(dtype) if isinstance(each, TensorBase) else each * 1.0 for each in (input, exponent))
    return pow(base, power, out=out)


def float_power_(input: Tensor, exponent: Operand) -> Tensor:
    """`float_power`, in place."""
    dtype = _check_double("float_power_", input, exponent, input)
    return pow_(input, exponent.to(dtype) if isinstance(exponent, TensorBase) else exponent)


def _check_double(name: str, input: Operand, exponent: Operand, target: Tensor | None) -> DType:
    dtype = float64.to_complex() if common_type(input, exponent).is_complex else float64
    if target is not None and target.dtype is not dtype:
        raise RuntimeError(f"{name}: the result is {dtype}, but the tensor written to is {target.dtype}")
    return dtype


def square(input: Tensor, *, out: Tensor | None = None) -> Tensor:
    """`input ** 2`."""
    return pow(input, 2, out=out)


def reciprocal(input: Tensor, *, out: Tensor | None = None) -> Tensor:
    """`1 / input`."""
    require_tensor("reciprocal", input)
    result = compute(np.divide, FLOATING, 1, input)
    return into_out(record("ReciprocalBackward0", result, (input, lambda grad, y: -grad * (y * y), result)), out)


def sqrt(input: Tensor, *, out: Tensor | None = None) -> Tensor:
    """The square root."""
    result = compute(np.sqrt, FLOATING, input)
    return into_out(record("SqrtBackward0", result, (input, lambda grad, y: grad / (2 * y), result)), out)


def rsqrt(input: Tensor, *, out: Tensor | None = None) -> Tensor:
    """`1 / sqrt(input)`."""
    result = compute(elementwise.inverse_sqrt, FLOATING, input)
    return into_out(record("RsqrtBackward0", result, (input, lambda grad, y: -0.5 * grad * y**3, result)), out)


def abs(input: Tensor, *, out: Tensor | None = None) -> Tensor:
    """The absolute value. Its derivative at zero is zero."""
    if is_boolean(input):
        raise NotImplementedError("abs is not implemented for torch.bool")
    result = compute(np.abs, COMMON, input)
    return into_out(record("AbsBackward0", result, (input, lambda grad, x: grad * sign(x), input)), out)


def sign(input: Tensor, *, out: Tensor | None = None) -> Tensor:
    """-1, 0 or 1. The sign of a NaN is 0."""
    result = compute(elementwise.sign, COMMON, input)
    return into_out(record("SignBackward0", result, (input, zero_gradient)), out)


add_ = in_place(add, reuse=True, needs_input=False)
sub_ = in_place(sub, reuse=True, needs_input=False)
mul_ = in_place(mul, reuse=True)
div_ = in_place(div, reuse=True)
true_divide_ = in_place(true_divide, reuse=True)
neg_ = in_place(neg, reuse=True, needs_input=False)
pow_ = in_place(pow, reuse=True)
square_ = in_place(square, reuse=True)
reciprocal_ = in_place(reciprocal, reuse=True, needs_input=False)
sqrt_ = in_place(sqrt, reuse=True, needs_input=False)
rsqrt_ = in_place(rsqrt, needs_input=False)
abs_ = in_place(abs, reuse=True)
sign_ = in_place(sign, needs_input=False)

subtract, subtract_ = sub, sub_
multiply, multiply_ = mul, mul_
divide, divide_ = div, div_
negative, negative_ = neg, neg_
absolute, absolute_ = abs, abs_
sgn, sgn_ = sign, sign_
