"""An op for each tensor of a list, as hand-written optimizers and moving averages call them.

On a GPU these save kernel launches. Here they are loops over the ordinary ops.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

from ..._core.recording import require_tensor
from ..._core.shapes import listed
from ..._core.tensor_base import TensorBase
from ..checks import require_constant
from ..promotion import Number, Operand
from ..reduce import min_max, norms
from ..tensor import copying
from . import activations, addcmul_lerp, arithmetic, comparison, exponential, rounding, special_functions, trigonometry

if TYPE_CHECKING:
    from ..._base.dtypes import dtype as DType
    from ..._tensor import Tensor

__all__ = [
    "_foreach_abs", "_foreach_abs_", "_foreach_acos", "_foreach_acos_", "_foreach_add", "_foreach_add_",
    "_foreach_addcdiv", "_foreach_addcdiv_", "_foreach_addcmul", "_foreach_addcmul_", "_foreach_asin", "_foreach_asin_",
    "_foreach_atan", "_foreach_atan_", "_foreach_ceil", "_foreach_ceil_", "_foreach_clamp_max", "_foreach_clamp_max_",
    "_foreach_clamp_min", "_foreach_clamp_min_", "_foreach_clone", "_foreach_copy_", "_foreach_cos", "_foreach_cos_",
    "_foreach_cosh", "_foreach_cosh_", "_foreach_div", "_foreach_div_", "_foreach_erf", "_foreach_erf_",
    "_foreach_erfc", "_foreach_erfc_", "_foreach_exp", "_foreach_exp_", "_foreach_expm1", "_foreach_expm1_",
    "_foreach_floor", "_foreach_floor_", "_foreach_frac", "_foreach_frac_", "_foreach_lerp", "_foreach_lerp_",
    "_foreach_lgamma", "_foreach_lgamma_", "_foreach_log", "_foreach_log1p", "_foreach_log1p_", "_foreach_log2",
    "_foreach_log2_", "_foreach_log10", "_foreach_log10_", "_foreach_log_", "_foreach_max", "_foreach_maximum",
    "_foreach_maximum_", "_foreach_minimum", "_foreach_minimum_", "_foreach_mul", "_foreach_mul_", "_foreach_neg",
    "_foreach_neg_", "_foreach_norm", "_foreach_pow", "_foreach_pow_", "_foreach_reciprocal", "_foreach_reciprocal_",
    "_foreach_round", "_foreach_round_", "_foreach_rsqrt", "_foreach_rsqrt_", "_foreach_sigmoid", "_foreach_sigmoid_",
    "_foreach_sign", "_foreach_sign_", "_foreach_sin", "_foreach_sin_", "_foreach_sinh", "_foreach_sinh_",
    "_foreach_sqrt", "_foreach_sqrt_", "_foreach_sub", "_foreach_sub_", "_foreach_tan", "_foreach_tan_",
    "_foreach_tanh", "_foreach_tanh_", "_foreach_trunc", "_foreach_trunc_", "_foreach_zero_",
]  # fmt: skip

Tensors: TypeAlias = "Sequence[Tensor]"
# One operand for all the tensors, or one for each.
Operands: TypeAlias = "Operand | Sequence[Operand]"
Op: TypeAlias = "Callable[..., Tensor]"


def _each(op: Op, tensors: Tensors, *operands: Any, **options: Any) -> Tensors:
    """Call `op` on each tensor and its operands. An in-place op, named with an underscore, returns the same list."""
    name = f"_foreach_{op.__name__}"
    if not isinstance(tensors, list | tuple):
        raise TypeError(f"{name}() takes a list or tuple of tensors, not {type(tensors).__name__}")
    if not tensors:
        raise RuntimeError(f"{name}() needs at least one tensor, but got {tensors}")
    for position, tensor in enumerate(tensors):
        require_tensor(name, tensor, f"self[{position}]")
    columns = [_spread(name, operand, len(tensors)) for operand in operands]
    results = tuple(op(*row, **options) for row in zip(tensors, *columns, strict=True))
    return tensors if name.endswith("_") else results


def _spread(name: str, operand: Operands, count: int) -> Sequence[Operand]:
    if isinstance(operand, TensorBase) and operand.ndim:
        raise RuntimeError(f"{name}: a tensor for the whole list must be 0-dimensional, but got {list(operand.shape)}")
    column: Any = operand if isinstance(operand, list | tuple) else [operand] * count
    if len(column) != count:
        raise RuntimeError(f"{name}: the lists must be equally long, but got {count} and {len(column)} items")
    if any(each is None for each in column):
        raise TypeError(f"{name}() expects tensors or numbers, but an operand is missing or None")
    return list(column)


def _one_of(*spellings: Any) -> Any:
    """The value of an argument whose keyword depends on its type, or None."""
    given = [value for value in spellings if value is not None]
    if len(given) > 1:
        raise TypeError(f"got several values for one operand: {given}")
    return given[0] if given else None


def _unary(op: Op) -> Callable[[Tensors], Tensors]:
    def foreach(self: Tensors) -> Tensors:
        return _each(op, self)

    return foreach


def _binary(op: Op) -> Callable[..., Tensors]:
    def foreach(
        self: Tensors,
        other: Operands | None = None,
        *,
        scalar: Number | None = None,
        scalars: Sequence[Number] | None = None,
        **options: Number,
    ) -> Tensors:
        return _each(op, self, _one_of(other, scalar, scalars), **options)

    return foreach


def _with_factors(op: Op) -> Callable[..., Tensors]:
    def foreach(
        self: Tensors,
        tensor1: Tensors,
        tensor2: Tensors,
        value: Operands | None = None,
        scalars: Operands | None = None,
    ) -> Tensors:
        given = _one_of(value, scalars)
        if getattr(given, "ndim", None) == 0:  # as in PyTorch, a vector of scales is only read
            require_constant(f"_foreach_{op.__name__}", "value", given)
        scale = listed(given)
        # The ordinary op's old form takes the scale by position, before the factors.
        return _each(op, self, 1 if scale is None else scale, tensor1, tensor2)

    return foreach


def _interpolating(op: Op) -> Callable[..., Tensors]:
    def foreach(
        self: Tensors, tensors1: Tensors, weight: Operands | None = None, weights: Tensors | None = None
    ) -> Tensors:
        return _each(op, self, tensors1, _one_of(weight, weights))

    return foreach


def _foreach_copy_(self: Tensors, src: Tensors, non_blocking: bool = False) -> Tensors:
    """Overwrite each tensor with its partner in `src`."""
    return _each(copying.copy_, self, src, non_blocking=non_blocking)


def _foreach_norm(self: Tensors, ord: float = 2, dtype: DType | None = None) -> Tensors:
    """The norm of each tensor, taken as one vector."""
    return _each(norms.vector_norm, self, ord=ord, dtype=dtype)


def _foreach_pow(self: Tensors | Number, exponent: Operands) -> Tensors:
    """Each tensor to its power, or one number to the power of each tensor."""
    if isinstance(self, int | float) and isinstance(exponent, list | tuple):
        return _each(lambda power: arithmetic.pow(self, power), exponent)
    return _each(arithmetic.pow, self, exponent)  # type: ignore[arg-type]


def _foreach_pow_(self: Tensors, exponent: Operands) -> Tensors:
    """Raise each tensor to its power, in place."""
    return _each(arithmetic.pow_, self, exponent)


_foreach_abs, _foreach_abs_ = _unary(arithmetic.abs), _unary(arithmetic.abs_)
_foreach_acos, _foreach_acos_ = _unary(trigonometry.acos), _unary(trigonometry.acos_)
_foreach_asin, _foreach_asin_ = _unary(trigonometry.asin), _unary(trigonometry.asin_)
_foreach_atan, _foreach_atan_ = _unary(trigonometry.atan), _unary(trigonometry.atan_)
_foreach_ceil, _foreach_ceil_ = _unary(rounding.ceil), _unary(rounding.ceil_)
_foreach_cos, _foreach_cos_ = _unary(trigonometry.cos), _unary(trigonometry.cos_)
_foreach_cosh, _foreach_cosh_ = _unary(trigonometry.cosh), _unary(trigonometry.cosh_)
_foreach_erf, _foreach_erf_ = _unary(special_functions.erf), _unary(special_functions.erf_)
_foreach_erfc, _foreach_erfc_ = _unary(special_functions.erfc), _unary(special_functions.erfc_)
_foreach_exp, _foreach_exp_ = _unary(exponential.exp), _unary(exponential.exp_)
_foreach_expm1, _foreach_expm1_ = _unary(exponential.expm1), _unary(exponential.expm1_)
_foreach_floor, _foreach_floor_ = _unary(rounding.floor), _unary(rounding.floor_)
_foreach_frac, _foreach_frac_ = _unary(rounding.frac), _unary(rounding.frac_)
_foreach_lgamma, _foreach_lgamma_ = _unary(special_functions.lgamma), _unary(special_functions.lgamma_)
_foreach_log, _foreach_log_ = _unary(exponential.log), _unary(exponential.log_)
_foreach_log10, _foreach_log10_ = _unary(exponential.log10), _unary(exponential.log10_)
_foreach_log1p, _foreach_log1p_ = _unary(exponential.log1p), _unary(exponential.log1p_)
_foreach_log2, _foreach_log2_ = _unary(exponential.log2), _unary(exponential.log2_)
_foreach_neg, _foreach_neg_ = _unary(arithmetic.neg), _unary(arithmetic.neg_)
_foreach_reciprocal, _foreach_reciprocal_ = _unary(arithmetic.reciprocal), _unary(arithmetic.reciprocal_)
_foreach_round, _foreach_round_ = _unary(rounding.round), _unary(rounding.round_)
_foreach_rsqrt, _foreach_rsqrt_ = _unary(arithmetic.rsqrt), _unary(arithmetic.rsqrt_)
_foreach_sigmoid, _foreach_sigmoid_ = _unary(activations.sigmoid), _unary(activations.sigmoid_)
_foreach_sign, _foreach_sign_ = _unary(arithmetic.sign), _unary(arithmetic.sign_)
_foreach_sin, _foreach_sin_ = _unary(trigonometry.sin), _unary(trigonometry.sin_)
_foreach_sinh, _foreach_sinh_ = _unary(trigonometry.sinh), _unary(trigonometry.sinh_)
_foreach_sqrt, _foreach_sqrt_ = _unary(arithmetic.sqrt), _unary(arithmetic.sqrt_)
_foreach_tan, _foreach_tan_ = _unary(trigonometry.tan), _unary(trigonometry.tan_)
_foreach_tanh, _foreach_tanh_ = _unary(activations.tanh), _unary(activations.tanh_)
_foreach_trunc, _foreach_trunc_ = _unary(rounding.trunc), _unary(rounding.trunc_)
_foreach_clone, _foreach_max, _foreach_zero_ = _unary(copying.clone), _unary(min_max.max), _unary(copying.zero_)

_foreach_add, _foreach_add_ = _binary(arithmetic.add), _binary(arithmetic.add_)
_foreach_div, _foreach_div_ = _binary(arithmetic.div), _binary(arithmetic.div_)
_foreach_mul, _foreach_mul_ = _binary(arithmetic.mul), _binary(arithmetic.mul_)
_foreach_sub, _foreach_sub_ = _binary(arithmetic.sub), _binary(arithmetic.sub_)
_foreach_clamp_max, _foreach_clamp_max_ = _binary(comparison.clamp_max), _binary(comparison.clamp_max_)
_foreach_clamp_min, _foreach_clamp_min_ = _binary(comparison.clamp_min), _binary(comparison.clamp_min_)
_foreach_addcdiv, _foreach_addcdiv_ = _with_factors(addcmul_lerp.addcdiv), _with_factors(addcmul_lerp.addcdiv_)
_foreach_addcmul, _foreach_addcmul_ = _with_factors(addcmul_lerp.addcmul), _with_factors(addcmul_lerp.addcmul_)
_foreach_lerp, _foreach_lerp_ = _interpolating(addcmul_lerp.lerp), _interpolating(addcmul_lerp.lerp_)
_foreach_maximum, _foreach_maximum_ = _foreach_clamp_min, _foreach_clamp_min_
_foreach_minimum, _foreach_minimum_ = _foreach_clamp_max, _foreach_clamp_max_
