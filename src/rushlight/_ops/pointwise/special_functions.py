"""The error, gamma and Bessel functions and their relatives. The numerics are in `_kernels/special.py`."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from ..._core.recording import record, require_tensor
from ..._core.writes import in_place, into_out
from ..._kernels import formulas, special
from ..._kernels.arrays import Array
from ..checks import no_derivative, require_floating, require_some_tensor, require_tensors
from ..promotion import COMMON, FLOATING, Operand, compute, is_boolean
from .comparison import where

if TYPE_CHECKING:
    from ..._tensor import Tensor

__all__ = [
    "digamma", "erf", "erf_", "erfc", "erfc_", "erfinv", "i0", "i0_", "igamma", "igammac", "lgamma", "mvlgamma",
    "polygamma",
]  # fmt: skip

# The slope of erf at zero, and the reciprocal of the normal density there.
_ERF_SLOPE, _ROOT_2_PI = 2 / math.sqrt(math.pi), math.sqrt(2 * math.pi)


def erf(input: Tensor, *, out: Tensor | None = None) -> Tensor:
    """The error function."""
    result = compute(special.erf, FLOATING, input)
    rule = input, lambda grad, x: grad * _ERF_SLOPE * (-x * x).exp(), input
    return into_out(record("ErfBackward0", result, rule), out)


def erfc(input: Tensor, *, out: Tensor | None = None) -> Tensor:
    """`1 - erf(input)`, accurate for large inputs."""
    result = compute(special.erfc, FLOATING, input)
    rule = input, lambda grad, x: grad * -_ERF_SLOPE * (-x * x).exp(), input
    return into_out(record("ErfcBackward0", result, rule), out)


def erfcx(input: Tensor, *, out: Tensor | None = None) -> Tensor:
    """`exp(input**2) * erfc(input)`, without overflow for large inputs."""
    result = compute(special.erfcx, FLOATING, input)
    rule = input, lambda grad, x, y: grad * (2 * x * y - _ERF_SLOPE), input, result
    return into_out(record("SpecialErfcxBackward0", result, rule), out)


def erfinv(input: Tensor, *, out: Tensor | None = None) -> Tensor:
    """The inverse of `erf`."""
    result = compute(special.erfinv, FLOATING, input)
    rule = input, lambda grad, x: grad / _ERF_SLOPE * erfinv(x).square().exp(), input
    return into_out(record("ErfinvBackward0", result, rule), out)


def ndtr(input: Tensor, *, out: Tensor | None = None) -> Tensor:
    """The distribution function of the standard normal distribution."""
    require_tensor("ndtr", input)
    return into_out(erfc(input * -math.sqrt(0.5)) * 0.5, out)


def log_ndtr(input: Tensor, *, out: Tensor | None = None) -> Tensor:
    """`log(ndtr(input))`, accurate in both tails."""

    def derivative(grad: Tensor, x: Tensor, y: Tensor) -> Tensor:
        return grad / _ROOT_2_PI * (-y - x * x / 2).exp()

    result = compute(special.log_ndtr, FLOATING, input)
    return into_out(record("SpecialLogNdtrBackward0", result, (input, derivative, input, result)), out)


def ndtri(input: Tensor, *, out: Tensor | None = None) -> Tensor:
    """The inverse of `ndtr`."""
    result = compute(special.ndtri, FLOATING, input)
    rule = input, lambda grad, y: grad * _ROOT_2_PI * (y * y / 2).exp(), result
    return into_out(record("SpecialNdtriBackward0", result, rule), out)


def entr(input: Tensor, *, out: Tensor | None = None) -> Tensor:
    """`-input * log(input)`, which is zero at zero and minus infinity below."""
    result = compute(formulas.entropy, FLOATING, input)
    return into_out(record("SpecialEntrBackward0", result, (input, lambda grad, x: grad * -(1 + x.log()), input)), out)


def lgamma(input: Tensor, *, out: Tensor | None = None) -> Tensor:
    """The logarithm of the absolute value of the gamma function."""
    result = compute(special.lgamma, FLOATING, input)
    return into_out(record("LgammaBackward0", result, (input, lambda grad, x: grad * digamma(x), input)), out)


def digamma(input: Tensor, *, out: Tensor | None = None) -> Tensor:
    """The derivative of `lgamma`."""
    result = compute(special.digamma, FLOATING, input)
    return into_out(record("DigammaBackward0", result, (input, lambda grad, x: grad * polygamma(1, x), input)), out)


def polygamma(n: int, input: Tensor, *, out: Tensor | None = None) -> Tensor:
    """The nth derivative of `digamma`."""
    order = operator.index(n)
    if order < 0:
        raise RuntimeError(f"polygamma(n, x) does not support negative n, but got {order}")
    if order < 2:
        result = compute(special.trigamma if order else special.digamma, FLOATING, input)
    else:
        result = compute(special.polygamma, FLOATING, input, parameters=(order,))
    rule = input, lambda grad, x: grad * polygamma(order + 1, x), input
    return into_out(record("PolygammaBackward0", result, rule), out)


def polygamma_self(self: Tensor, n: int) -> Tensor:
    """`polygamma(n, self)`."""
    return polygamma(n, self)


def mvlgamma(input: Tensor, p: int, *, out: Tensor | None = None) -> Tensor:
    """The logarithm of the multivariate gamma function of dimension `p`."""
    require_tensor("mvlgamma", input)
    if operator.index(p) < 1 or is_boolean(input):
        raise RuntimeError(f"mvlgamma needs p >= 1 and a tensor of numbers, but got p={p} and {input.dtype}")
    x = input * 1.0  # integers become floating point
    terms = lgamma(x.unsqueeze(-1) - x.new_tensor(np.arange(p) / 2))
    return into_out(terms.sum(-1) + p * (p - 1) / 4 * math.log(math.pi), out)


def zeta(input: Operand, other: Operand, *, out: Tensor | None = None) -> Tensor:
    """Hurwitz's zeta function: the sum of `(other + k) ** -input` over k = 0, 1, 2, ..."""
    require_some_tensor("zeta", input, other)
    result = record(
        "SpecialZetaBackward0",
        compute(special.zeta, FLOATING, input, other),
        (input, no_derivative("zeta's input")),
        (other, lambda grad, s, q: grad * -s * zeta(s + 1, q), input, other),
    )
    return into_out(result, out)


def igamma(input: Tensor, other: Tensor, *, out: Tensor | None = None) -> Tensor:
    """The regularized lower incomplete gamma function: the mass of Gamma(input, 1) below `other`."""
    return into_out(_gamma_mass("Igamma", special.gammainc, 1, input, other), out)


def igammac(input: Tensor, other: Tensor, *, out: Tensor | None = None) -> Tensor:
    """`1 - igamma(input, other)`, accurate in the tail."""
    return into_out(_gamma_mass("Igammac", special.gammaincc, -1, input, other), out)


def _gamma_mass(name: str, function: Callable[..., Array], sign: int, input: Tensor, other: Tensor) -> Tensor:
    require_tensors(name.lower(), input=input, other=other)
    result = compute(function, COMMON, input, other)
    require_floating(name.lower(), result)
    return record(
        f"{name}Backward0",
        result,
        (input, no_derivative(f"{name.lower()}'s input")),
        (other, lambda grad, a, x: sign * grad * ((a - 1) * x.log() - x - lgamma(a)).exp(), input, other),
    )


def i0(input: Tensor, *, out: Tensor | None = None) -> Tensor:
    """The modified Bessel function of the first kind, of order 0."""
    result = compute(special.bessel_i, FLOATING, input, parameters=(0, False))
    return into_out(record("I0Backward0", result, (input, lambda grad, x: grad * i1(x), input)), out)


def i0e(input: Tensor, *, out: Tensor | None = None) -> Tensor:
    """`exp(-abs(input)) * i0(input)`, which cannot overflow."""
    result = compute(special.bessel_i, FLOATING, input, parameters=(0, True))
    rule = input, lambda grad, x, y: grad * (i1e(x) - x.sign() * y), input, result
    return into_out(record("SpecialI0EBackward0", result, rule), out)


def i1(input: Tensor, *, out: Tensor | None = None) -> Tensor:
    """The derivative of `i0`."""
    result = compute(special.bessel_i, FLOATING, input, parameters=(1, False))
    rule = input, lambda grad, x, y: grad * (i0(x) - _over_argument(y, x)), input, result
    return into_out(record("SpecialI1Backward0", result, rule), out)


def i1e(input: Tensor, *, out: Tensor | None = None) -> Tensor:
    """`exp(-abs(input)) * i1(input)`, which cannot overflow."""
    result = compute(special.bessel_i, FLOATING, input, parameters=(1, True))
    rule = input, lambda grad, x, y: grad * (i0e(x) - x.sign() * y - _over_argument(y, x)), input, result
    return into_out(record("SpecialI1EBackward0", result, rule), out)


def _over_argument(y: Tensor, x: Tensor) -> Tensor:
    """`y / x` for `y = i1(x)` or `i1e(x)`, with its limit at zero."""
    return where(x == 0, 0.5, y / where(x == 0, 1, x))


erf_ = in_place(erf)
erfc_ = in_place(erfc)
erfinv_ = in_place(erfinv)
lgamma_ = in_place(lgamma)
digamma_ = in_place(digamma)
polygamma_ = in_place(polygamma_self)
mvlgamma_ = in_place(mvlgamma)
igamma_ = in_place(igamma)
igammac_ = in_place(igammac)
i0_ = in_place(i0)
