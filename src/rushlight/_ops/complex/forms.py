"""Which ops take complex numbers, and the forms of those that need another formula for them."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ..._core.dispatch import OPS
from ..._core.forms import Table
from ..._core.recording import handles_complex, record
from ..._core.shapes import axis_of
from ..._core.tensor_base import peek, wrap
from ..._core.writes import into_out
from ..._kernels import quiet
from ..checks import require_same_type
from ..layout import like_operands, row_major
from ..promotion import FLOATING, compute
from ..reduce import variance
from ..shape.cat_split import stack
from ..tensor.any_type import ANY_TYPE
from .parts import complex as from_parts

if TYPE_CHECKING:
    from ..._tensor import Tensor

# Their formulas hold for complex numbers too.
_UNCHANGED = """
    __complex__ __contains__ __eq__ __ipow__ __pow__ __rdiv__ __rmatmul__ __rpow__ __rsub__ __rtruediv__ acos add addbmm
    addcdiv addcmul addmm addmv addr all allclose angle any arccos arcsin arctan arctanh argwhere asin atan atanh
    baddbmm bmm cartesian_prod chain_matmul cholesky cholesky_inverse cholesky_solve combinations conj conj_physical
    constant_pad_nd corrcoef cos cosh count_nonzero cov cross cumprod cumsum cumulative_trapezoid det diff dist div
    divide dot dropout einsum embedding eq equal exp exp2 expm1 eye feature_alpha_dropout fft.fft fft.fft2 fft.fftn
    fft.fftshift fft.hfft fft.hfft2 fft.hfftn fft.ifft fft.ifft2 fft.ifftn fft.ifftshift fft.irfft fft.irfft2 fft.irfftn
    float_power fold geqrf ger gradient imag index_add index_put inner inverse isclose isfinite isinf isnan istft kron
    l1_loss ldexp lerp linalg.cholesky linalg.cholesky_ex linalg.cond linalg.cross linalg.det linalg.eig linalg.eigh
    linalg.eigvals linalg.eigvalsh linalg.householder_product linalg.inv linalg.inv_ex linalg.ldl_factor
    linalg.ldl_factor_ex linalg.ldl_solve linalg.lstsq linalg.lu linalg.lu_factor linalg.lu_factor_ex linalg.lu_solve
    linalg.matmul linalg.matrix_exp linalg.matrix_norm linalg.matrix_power linalg.matrix_rank linalg.multi_dot
    linalg.norm linalg.pinv linalg.qr linalg.slogdet linalg.solve linalg.solve_ex linalg.solve_triangular linalg.svd
    linalg.svdvals linalg.tensorinv linalg.tensorsolve linalg.vander linalg.vecdot linalg.vector_norm linear linspace
    log log10 log1p log2 log_softmax logdet logical_and logical_not logical_or logical_xor logspace lu lu_solve
    lu_unpack matmul matrix_exp matrix_power mean mm mul multiply mv nansum ne neg negative nn.init.kaiming_uniform_
    nn.init.normal_ nn.init.uniform_ nonzero nonzero_static norm normal normalize not_equal orgqr ormqr outer pad
    pairwise_distance pca_lowrank pinverse positive pow prod put qr rand rand_like randn randn_like real reciprocal
    renorm rsqrt rsub scatter scatter_add sigmoid sin sinc sinh slogdet softmax softmin softsign sqrt square stft sub
    subtract sum sum_to_size svd svd_lowrank tan tanh tanhshrink tensordot trace trapezoid trapz triangular_solve
    triplet_margin_loss true_divide uniform vander vdot view_as_real where
"""


def abs(input: Tensor, *, out: Tensor | None = None) -> Tensor:
    result = like_operands(wrap(quiet().run(np.abs, input._array)), input)
    return into_out(record("AbsBackward0", result, (input, lambda grad, z: grad * sgn(z), input)), out)


def sgn(input: Tensor, *, out: Tensor | None = None) -> Tensor:
    @handles_complex
    def derivative(grad: Tensor, z: Tensor, unit: Tensor) -> Tensor:
        # Only the part of the gradient that turns `z` counts.
        return unit * 1j * ((grad * unit.conj()).imag / abs(z).masked_fill(z == 0, 1))

    z = peek(input)
    length = abs(z).masked_fill(z == 0, 1)
    result = from_parts(z.real / length, z.imag / length)
    return into_out(record("SgnBackward0", result, (input, derivative, input, result)), out)


def acosh(input: Tensor, *, out: Tensor | None = None) -> Tensor:
    # The root of the product would have the wrong sign in the left half of the plane.
    rule = input, lambda grad, z: grad * (z + 1).rsqrt() * (z - 1).rsqrt(), input
    return into_out(record("AcoshBackward0", compute(np.arccosh, FLOATING, input), rule), out)


def asinh(input: Tensor, *, out: Tensor | None = None) -> Tensor:
    rule = input, lambda grad, z: grad * (z * z + 1).rsqrt(), input
    return into_out(record("AsinhBackward0", compute(np.arcsinh, FLOATING, input), rule), out)


def nan_to_num(
    input: Tensor,
    nan: float | None = 0.0,
    posinf: float | None = None,
    neginf: float | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    return into_out(from_parts(*(part.nan_to_num(nan, posinf, neginf) for part in (input.real, input.imag))), out)


def var(input: Tensor, *args: Any, out: Tensor | None = None, **options: Any) -> Tensor:
    return into_out(variance.var(input.real, *args, **options) + variance.var(input.imag, *args, **options), out)


def std(input: Tensor, *args: Any, out: Tensor | None = None, **options: Any) -> Tensor:
    spread = var(input, *args, **options)
    is_zero = spread == 0
    return into_out(spread.masked_fill(is_zero, 1).sqrt().masked_fill(is_zero, 0), out)


def _with_mean(dispersion: Callable[..., Tensor]) -> Callable[..., tuple[Tensor, Tensor]]:
    def both(
        input: Tensor, dim: Any = None, unbiased: bool | None = None, keepdim: bool = False, **options: Any
    ) -> tuple[Tensor, Tensor]:
        mean = variance.mean_without_overflow(input, None if isinstance(dim, bool) else dim, keepdim)
        return dispersion(input, dim, unbiased, keepdim, **options), mean

    return both


def _shift(largest: Tensor) -> Tensor:
    """What to take from the exponents so that no power overflows."""
    return largest.masked_fill(largest.isinf(), 0)


def logsumexp(input: Tensor, dim: Any, keepdim: bool = False, *, out: Tensor | None = None) -> Tensor:
    shift = _shift(peek(input).real.amax(dim, keepdim=True)) if input.numel() else 0
    result = (input - shift).exp().sum(dim, keepdim=True).log() + shift
    return into_out(result if keepdim else result.squeeze(dim), out)


def logaddexp(input: Tensor, other: Tensor, *, out: Tensor | None = None) -> Tensor:
    """Of the values of the logarithm, the one nearest to the operand with the larger real part."""
    is_larger = input.real > other.real
    larger, smaller = input.where(is_larger, other), other.where(is_larger, input)
    gap = (smaller - larger).masked_fill(larger.real.isinf(), -math.inf)
    return into_out(larger + gap.exp().log1p(), out)


def logcumsumexp(input: Tensor, dim: int, *, out: Tensor | None = None) -> Tensor:
    axis = axis_of(dim, input.ndim)
    if input.numel() <= 1:
        return into_out(input.clone(), out)
    # In order, since each result decides which value of the logarithm the next one takes.
    return into_out(row_major(stack(list(itertools.accumulate(input.unbind(axis), logaddexp)), axis)), out)


def rms_norm(
    input: Tensor, normalized_shape: Sequence[int], weight: Tensor | None = None, eps: float | None = None
) -> Tensor:
    """As in PyTorch, the mean is of the squares, and not of their absolute values."""
    shape = tuple(normalized_shape)
    if not shape or input.shape[-len(shape) :] != shape or (weight is not None and weight.shape != shape):
        shapes = [list(each.shape) for each in (input, weight) if each is not None]
        raise RuntimeError(f"rms_norm: normalized_shape {list(shape)} does not fit an input and weight of {shapes}")
    eps = float(np.finfo(input._array.dtype).eps) if eps is None else eps
    result = input * (input.square().mean(tuple(range(-len(shape), 0)), keepdim=True) + eps).rsqrt()
    return result if weight is None else result * weight


def _convolution(name: str) -> Callable[..., Tensor]:
    """Three real convolutions, by Gauss's trick."""
    convolve = OPS[f"torch.nn.functional.{name}"].__wrapped__

    def form(input: Tensor, weight: Tensor, bias: Tensor | None = None, *args: Any, **options: Any) -> Tensor:
        require_same_type(name, input=input, weight=weight, bias=bias)
        pairs = (
            (input.real, weight.real),
            (input.imag, weight.imag),
            (input.real + input.imag, weight.real + weight.imag),
        )
        reals, imaginaries, both = (convolve(x, w, None, *args, **options) for x, w in pairs)
        result = from_parts(reals - imaginaries, both - reals - imaginaries)
        return result if bias is None else result + bias.view(-1, *[1] * (weight.ndim - 2))

    return form


def _real_number(convert: Callable[[float], Any], self: Tensor) -> Any:
    if (value := complex(self)).imag:
        raise RuntimeError(f"value {value} cannot be converted to a real type without losing its imaginary part")
    return convert(value.real)


_CONVOLUTIONS = [f"conv{kind}{dims}d" for kind in ("", "_transpose") for dims in (1, 2, 3)]

TABLE = Table(ANY_TYPE | set(_UNCHANGED.split()), {
    "__float__": functools.partial(_real_number, float),
    "__int__": functools.partial(_real_number, int),
    "abs": abs, "absolute": abs,
    "acosh": acosh, "arccosh": acosh,
    "asinh": asinh, "arcsinh": asinh,
    "isreal": lambda input: input.imag == 0,
    "logaddexp": logaddexp,
    "logcumsumexp": logcumsumexp,
    "logsumexp": logsumexp, "special.logsumexp": logsumexp,
    "nan_to_num": nan_to_num,
    "rms_norm": rms_norm,
    "sgn": sgn,
    "silu": lambda input, inplace=False: input.mul_(input.sigmoid()) if inplace else input * input.sigmoid(),
    "std": std, "std_mean": _with_mean(std),
    "var": var, "var_mean": _with_mean(var),
    **{name: _convolution(name) for name in _CONVOLUTIONS},
})  # fmt: skip
