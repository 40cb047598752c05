"""Reductions, running sums and products of integers and bools, on all threads.

Those that may give None do so for arrays that they do not take, or that are too small to repay it.
"""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from . import backend
from .arrays import LARGE, Array, NumpyType, Shape, cast, copy_into, empty, is_dense, zeros
from .backend import quiet
from .ufuncs import SHARED_BYTES, call

INT64 = np.dtype(np.int64)
_FLOAT32, _FLOAT64 = np.dtype(np.float32), np.dtype(np.float64)

# NumPy is done with so many terms before a kernel has been called, even if its lines are short.
_FEW_TERMS = 1024
# A reduction to one number first makes so many.
_PARTIAL_TOTALS = 64
# With fewer multiply-adds, or fewer for each element of the operands, NumPy's plain loops beat converting them.
_CONVERTED_PRODUCT, _USES_PER_ELEMENT = 1 << 15, 2


def truncated_quotient(x: Array, y: Array) -> Array:
    """`x / y`, rounded towards zero."""
    if x.dtype.kind == "i" and y.ndim == 0 and y > 0:
        # Raising the negative numbers first saves a remainder, for which NumPy has no vectors.
        signs = call(np.right_shift, x, np.array(8 * x.itemsize - 1, x.dtype))
        return call(np.floor_divide, call(np.add, x, call(np.bitwise_and, signs, np.asarray(y - 1))), y)
    return call(np.floor_divide, call(np.subtract, x, call(np.fmod, x, y)), y)


def count_up(first: int, step: int, count: int, dtype: NumpyType) -> Array:
    """`first + i * step` for each i below `count`, which wraps around in a narrow type."""
    out = empty((count,), dtype)
    if not (count >= LARGE and backend.enabled and backend.native.count_up(first, step, out)):
        copy_into(out, quiet().run(lambda: first + step * np.arange(count)))
    return out


def reduce(join: np.ufunc, array: Array, axes: Shape) -> Array | None:
    """Reduce over `axes`, which stay with size 1: to a sum as int64, a product, or by a join that ignores repeats."""
    if not _is_worth_a_kernel(array):
        return None
    kept = tuple([1 if axis in axes else size for axis, size in enumerate(array.shape)])
    if math.prod(kept) > 1 or not is_dense(array):
        return _folded(join, array, kept)
    if join in (np.minimum, np.maximum) and (found := limits(array)) is not None:
        return (found[:1] if join is np.minimum else found[1:]).reshape(kept)
    if array.nbytes < SHARED_BYTES:
        return None
    flat = array.ravel("K")
    rest = len(flat) % _PARTIAL_TOTALS
    if (partials := _folded(join, flat[rest:].reshape(_PARTIAL_TOTALS, -1), (_PARTIAL_TOTALS, 1))) is None:
        return None
    total: Array = join.reduce(np.concatenate((partials[:, 0], flat[:rest])), dtype=partials.dtype, keepdims=True)
    return total.reshape(kept)


def limits(array: Array) -> Array | None:
    """The least element and the greatest, in one pass."""
    if not (_is_worth_a_kernel(array) and is_dense(array)):
        return None
    return found if backend.native.limits(array.ravel("K"), found := empty((2,), array.dtype)) else None


def _is_worth_a_kernel(array: Array) -> bool:
    return type(array) is np.ndarray and array.size >= _FEW_TERMS and array.dtype.kind in "biu" and backend.enabled


def _folded(join: np.ufunc, array: Array, kept: Shape) -> Array | None:
    if join is np.add:
        totals = zeros(kept, INT64)
    elif join is np.multiply:
        totals = quiet().run(np.ones, kept, array.dtype)
    else:
        totals = quiet().run(array[tuple(map(slice, kept))].copy, "K")
    function = None if join is np.add else join
    return totals if backend.native.fold(function, array, totals, backend.get_num_threads()) else None


def running_sum(array: Array, axis: int) -> Array | None:
    """`np.cumsum`, as int64."""
    if not (type(array) is np.ndarray and backend.enabled and array.dtype.kind in "biu" and array.size >= LARGE):
        return None
    out, totals = empty(array.shape, INT64), zeros((*array.shape[:axis], 1, *array.shape[axis + 1 :]), INT64)
    return out if backend.native.running_sum(array, totals, out, backend.get_num_threads()) else None


def product(left: Array, right: Array, multiply: Callable[[Array, Array], Array]) -> Array | None:
    """`left @ right`, exactly, by a function that multiplies floats. It wraps around as integer arithmetic does.

    Floats hold whole numbers up to a limit. Factors whose sums could pass it are cut into digits first.
    """
    rows, depth, columns = left.shape[-2], left.shape[-1], right.shape[-1]
    work = max(left.size * columns, right.size * rows)
    if work < _CONVERTED_PRODUCT or rows * columns < _USES_PER_ELEMENT * (rows + columns):
        return None
    if not backend.enabled or left.dtype.kind == "b" or left.dtype == np.uint64:
        return None
    left_bits, right_bits, sum_bits = _bits(left), _bits(right), (depth - 1).bit_length()
    for floats, exact_bits in ((_FLOAT32, 24), (_FLOAT64, 53)):
        if left_bits + right_bits + sum_bits <= exact_bits:
            return cast(cast(multiply(cast(left, floats), cast(right, floats)), INT64), left.dtype)
    width, total = (53 - sum_bits) // 2, np.zeros((), INT64)
    right_digits = _digits(right, right_bits, width)
    for left_shift, first in _digits(left, left_bits, width):
        for right_shift, second in right_digits:
            if (shift := left_shift + right_shift) < 8 * left.itemsize:
                total = quiet().run(np.add, total, cast(multiply(first, second), INT64) << shift)
    return cast(total, left.dtype)


def _bits(array: Array) -> int:
    """No element is larger in size than 2 to this power."""
    return max(int(array.max()), -int(array.min()) - 1, 0).bit_length()


def _digits(array: Array, bits: int, width: int) -> list[tuple[int, Array]]:
    """Pieces of so many bits, as floats, each with its shift. The last has the sign."""
    wide, shifts = cast(array, INT64), range(0, max(bits, 1), width)
    return [
        (shift, cast(wide >> shift if shift == shifts[-1] else wide >> shift & (1 << width) - 1, _FLOAT64))
        for shift in shifts
    ]
