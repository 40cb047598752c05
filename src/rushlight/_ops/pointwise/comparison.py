"""Comparing elements, and choosing between them."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, overload

import numpy as np

from ..._core.observers import announce, observers
from ..._core.recording import record, require_tensor
from ..._core.shapes import broadcast_shapes_of
from ..._core.tensor_base import TensorBase, wrap
from ..._core.writes import in_place, into_out
from ..._kernels import elementwise, ufuncs
from ..._kernels.arrays import LARGE, at_least_1d, cast, copy
from ..._kernels.index_keys import coordinates_of_nonzero
from ..checks import require_tensors
from ..layout import like_operands
from ..promotion import BOOLEAN, COMMON, Operand, check_integers_fit, checked_number, common_type, compute, is_boolean

if TYPE_CHECKING:
    from ..._tensor import Tensor

__all__ = [
    "allclose", "clamp", "clamp_", "clamp_max", "clamp_max_", "clamp_min", "clamp_min_", "clip", "clip_", "eq", "equal",
    "fmax", "fmin", "ge", "greater", "greater_equal", "gt", "isclose", "isfinite", "isinf", "isnan", "isneginf",
    "isposinf", "isreal", "le", "less", "less_equal", "lt", "maximum", "minimum", "ne", "not_equal", "where",
]  # fmt: skip


def _compare(name: str, relation: np.ufunc, input: Tensor, other: Operand, out: Tensor | None) -> Tensor:
    require_tensor(name, input)
    result = compute(relation, BOOLEAN, input, other)
    return into_out(announce("comparison", result, input, other) if observers else result, out)


def eq(input: Tensor, other: Operand, *, out: Tensor | None = None) -> Tensor:
    """`input == other`."""
    return _compare("eq", np.equal, input, other, out)


def ne(input: Tensor, other: Operand, *, out: Tensor | None = None) -> Tensor:
    """`input != other`."""
    return _compare("ne", np.not_equal, input, other, out)


def lt(input: Tensor, other: Operand, *, out: Tensor | None = None) -> Tensor:
    """`input < other`."""
    return _compare("lt", np.less, input, other, out)


def le(input: Tensor, other: Operand, *, out: Tensor | None = None) -> Tensor:
    """`input <= other`."""
    return _compare("le", np.less_equal, input, other, out)


def gt(input: Tensor, other: Operand, *, out: Tensor | None = None) -> Tensor:
    """`input > other`."""
    return _compare("gt", np.greater, input, other, out)


def ge(input: Tensor, other: Operand, *, out: Tensor | None = None) -> Tensor:
    """`input >= other`."""
    return _compare("ge", np.greater_equal, input, other, out)


def isnan(input: Tensor) -> Tensor:
    """Which elements are NaN."""
    return compute(np.isnan, BOOLEAN, input)


def isinf(input: Tensor) -> Tensor:
    """Which elements are infinite."""
    return compute(np.isinf, BOOLEAN, input)


def isposinf(input: Tensor, *, out: Tensor | None = None) -> Tensor:
    """Which elements are plus infinity."""
    require_boolean_out("isposinf", out)
    return into_out(compute(lambda x: x == np.inf, BOOLEAN, input), out)


def isneginf(input: Tensor, *, out: Tensor | None = None) -> Tensor:
    """Which elements are minus infinity."""
    require_boolean_out("isneginf", out)
    return into_out(compute(lambda x: x == -np.inf, BOOLEAN, input), out)


def require_boolean_out(name: str, out: Tensor | None) -> None:
    if out is not None and not is_boolean(out):
        raise RuntimeError(f"{name} does not support non-boolean outputs, but out is {out.dtype}")


def isreal(input: Tensor) -> Tensor:
    """Which elements are real, as they all are."""
    return compute(lambda x: np.ones_like(x, bool), BOOLEAN, input)


def isfinite(input: Tensor) -> Tensor:
    """Which elements are neither infinite nor NaN."""
    return compute(np.isfinite, BOOLEAN, input)


def isclose(input: Tensor, other: Tensor, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False) -> Tensor:
    """Where `|input - other| <= atol + rtol * |other|`."""
    require_tensors("isclose", input=input, other=other)
    if input.dtype is not other.dtype:
        raise RuntimeError(f"isclose: {input.dtype} did not match {other.dtype}")
    if rtol < 0 or atol < 0:
        raise RuntimeError(f"rtol and atol must be greater than or equal to zero, but got {rtol} and {atol}")
    return compute(lambda x, y: np.isclose(x, y, rtol, atol, equal_nan), BOOLEAN, input, other)


def allclose(input: Tensor, other: Tensor, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False) -> bool:
    """Whether `isclose` holds everywhere."""
    return bool(isclose(input, other, rtol, atol, equal_nan)._array.all())


def equal(input: Tensor, other: Tensor) -> bool:
    """Whether two tensors have the same shape and the same elements."""
    require_tensors("equal", input=input, other=other)
    if input.shape != other.shape:
        return False
    # Large tensors that differ mostly do so at once.
    first, second = input._array, other._array
    is_plain = type(first) is type(second) is np.ndarray and first.dtype == second.dtype
    if is_plain and first.size >= LARGE and first.itemsize > 1 and first.item(0) != second.item(0):
        return False
    return bool(eq(input, other)._array.all())


@overload
def where(condition: Tensor) -> tuple[Tensor, ...]: ...
@overload
def where(condition: Tensor, input: Operand, other: Operand, *, out: Tensor | None = None) -> Tensor: ...
def where(
    condition: Tensor, input: Operand | None = None, other: Operand | None = None, *, out: Tensor | None = None
) -> Tensor | tuple[Tensor, ...]:
    """`input` where the condition holds and `other` elsewhere; alone, the indices at which it holds."""
    require_tensor("where", condition, "condition")
    if input is None and other is None:
        return tuple(map(wrap, map(copy, coordinates_of_nonzero(at_least_1d(condition._array)))))
    if condition._array.dtype.kind != "b" and condition._array.dtype != np.uint8:
        raise RuntimeError(f"where expected condition to be a boolean tensor, but got {condition.dtype}")
    common = common_type(input, other)
    if out is not None and out.dtype is not common:
        raise RuntimeError(f"where: expected out to be {common}, but got {out.dtype}")
    choices = [
        cast(choice._array, common._numpy) if isinstance(choice, TensorBase) else checked_number(choice, common)
        for choice in (input, other)
    ]
    broadcast_shapes_of((condition._array.shape, choices[0].shape, choices[1].shape))
    result = record(
        "WhereBackward0",
        like_operands(wrap(elementwise.choose(condition._array, *choices)), condition, input, other),
        (input, lambda grad, mask: where(mask, grad, 0), condition),
        (other, lambda grad, mask: where(mask, 0, grad), condition),
    )
    return into_out(result, out)


def where_self(self: Tensor, condition: Tensor, other: Operand) -> Tensor:
    """`where(condition, self, other)`."""
    return where(condition, self, other)


def maximum(input: Tensor, other: Tensor, *, out: Tensor | None = None) -> Tensor:
    """The larger of each pair. Equal elements share the gradient."""
    require_tensors("maximum", input=input, other=other)
    result = record(
        "MaximumBackward0",
        compute(np.maximum, COMMON, input, other),
        (input, lambda grad, x, y: _share(grad, x < y, x == y), input, other),
        (other, lambda grad, x, y: _share(grad, x > y, x == y), input, other),
    )
    return into_out(result, out)


def minimum(input: Tensor, other: Tensor, *, out: Tensor | None = None) -> Tensor:
    """The smaller of each pair. Equal elements share the gradient."""
    require_tensors("minimum", input=input, other=other)
    result = record(
        "MinimumBackward0",
        compute(np.minimum, COMMON, input, other),
        (input, lambda grad, x, y: _share(grad, x > y, x == y), input, other),
        (other, lambda grad, x, y: _share(grad, x < y, x == y), input, other),
    )
    return into_out(result, out)


def _share(grad: Tensor, lost: Tensor, tied: Tensor) -> Tensor:
    return where(lost, 0, where(tied, grad / 2, grad))


def fmax(input: Tensor, other: Tensor, *, out: Tensor | None = None) -> Tensor:
    """The larger of each pair, ignoring a NaN. At a tie the gradient goes to `input`."""
    require_tensors("fmax", input=input, other=other)
    if not common_type(input, other).is_floating_point:
        return maximum(input, other, out=out)
    return into_out(where(ge(input, other) | isnan(other), input, other), out)


def fmin(input: Tensor, other: Tensor, *, out: Tensor | None = None) -> Tensor:
    """The smaller of each pair, ignoring a NaN. At a tie the gradient goes to `input`."""
    require_tensors("fmin", input=input, other=other)
    if not common_type(input, other).is_floating_point:
        return minimum(input, other, out=out)
    return into_out(where(le(input, other) | isnan(other), input, other), out)


def clamp(
    input: Tensor, min: Operand | None = None, max: Operand | None = None, *, out: Tensor | None = None
) -> Tensor:
    """Limit each element to [min, max]. At a limit, the gradient still goes to `input`."""
    require_tensor("clamp", input)
    if max is None:
        if min is None:
            raise RuntimeError("clamp: at least one of 'min' or 'max' must not be None")
        return clamp_min(input, min, out=out)
    if min is None:
        return clamp_max(input, max, out=out)

    def by_max(grad: Tensor, x: Tensor, low: Any, high: Tensor) -> Tensor:
        return where((x > high) | (high < low), grad, 0)

    if isinstance(min, int | float) and isinstance(max, int | float) and input.is_floating_point() and min <= max:
        values = compute(elementwise.clamp, COMMON, input, parameters=(min, max))
    else:
        check_integers_fit(input, min, max)
        values = compute(ufuncs.clamp, COMMON, input, min, max)
    result = record(
        "ClampBackward1",
        values,
        (input, lambda grad, x, low, high: where((x >= low) & (x <= high), grad, 0), input, min, max),
        (min, lambda grad, x, low, high: where((x < low) & (low < high), grad, 0), input, min, max),
        (max, by_max, input, min, max),
    )
    return into_out(result, out)


def clamp_min(input: Tensor, min: Operand, *, out: Tensor | None = None) -> Tensor:
    """Raise each element to at least `min`."""
    require_tensor("clamp_min", input)
    if input._array.dtype.kind in "iu":
        check_integers_fit(input, min)
    result = record(
        "ClampMinBackward0",
        compute(np.maximum, COMMON, input, min),
        (input, lambda grad, x, low: where(x >= low, grad, 0), input, min),
        (min, lambda grad, x, low: where(x < low, grad, 0), input, min),
    )
    return into_out(result, out)


def clamp_max(input: Tensor, max: Operand, *, out: Tensor | None = None) -> Tensor:
    """Lower each element to at most `max`."""
    require_tensor("clamp_max", input)
    if input._array.dtype.kind in "iu":
        check_integers_fit(input, max)
    result = record(
        "ClampMaxBackward0",
        compute(np.minimum, COMMON, input, max),
        (input, lambda grad, x, high: where(x <= high, grad, 0), input, max),
        (max, lambda grad, x, high: where(x > high, grad, 0), input, max),
    )
    return into_out(result, out)


eq_ = in_place(eq, needs_input=False)
ne_ = in_place(ne, needs_input=False)
lt_ = in_place(lt, needs_input=False)
le_ = in_place(le, needs_input=False)
gt_ = in_place(gt, needs_input=False)
ge_ = in_place(ge, needs_input=False)
clamp_ = in_place(clamp, reuse=True)
clamp_min_ = in_place(clamp_min)
clamp_max_ = in_place(clamp_max)

not_equal, not_equal_ = ne, ne_
less, less_ = lt, lt_
less_equal, less_equal_ = le, le_
greater, greater_ = gt, gt_
greater_equal, greater_equal_ = ge, ge_
clip, clip_ = clamp, clamp_
