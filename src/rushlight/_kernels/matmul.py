"""Matrix products."""

from __future__ import annotations

import math

import numpy as np

from . import backend, blas, complex_products, integers
from .arrays import FLOAT_CODES, Array, Shape, cast, contiguous, empty, is_expanded, is_half, widen
from .backend import quiet
from .elementwise import evaluate
from .fast_paths import fast_path
from .primitives import primitive

# The most elements of a broadcast operand that are written out at once.
_MOST_REPEATED = 2**20
# So many elements of a misaligned weight stay in the cache between NumPy's copy of them and its product.
_MISALIGNED_BLOCK = 2**17


@primitive
@fast_path
def matmul(left: Array, right: Array, bias: Array | None = None) -> Array:
    """`left @ right + bias`, for matrices or broadcast stacks of them; `bias` has a value for each column."""
    dtype = left.dtype
    if not (backend.enabled and dtype.char in FLOAT_CODES and left.size and right.size):
        if is_half(dtype):
            return cast(matmul(_widened(left), _widened(right), None if bias is None else widen(bias)), dtype)
        if dtype.kind in "iu" and (exact := integers.product(left, right, matmul)) is not None:
            return exact if bias is None else quiet().run(np.add, exact, bias)
        if dtype.kind == "c" and backend.enabled and bias is None and left.size and right.size:
            return complex_products.multiply(left, right, matmul)
        # NumPy multiplies integers without BLAS.
        return (quiet().run if dtype.kind in "biu" else blas.call)(_matmul_twin, left, right, bias)

    if left.shape[-1] == 1 and bias is None:
        return contiguous(evaluate(np.multiply, (left, right)))
    batch = left.shape[:-2]
    if right.ndim > 2 and batch != right.shape[:-2]:
        batch = np.broadcast_shapes(batch, right.shape[:-2])
    out = empty((*batch, left.shape[-2], right.shape[-1]), dtype)
    _multiply_into(out, left, right, None if bias is None else contiguous(bias))
    return out


def allow_bfloat16_pieces(count: int) -> None:
    """Let AMX take each float32 of a large product as one or two bfloat16 pieces. Zero keeps the full precision."""
    if not backend.missing_reason:
        backend.native.set_float32_pieces(count)


def _multiply_into(out: Array, left: Array, right: Array, bias: Array | None) -> None:
    """The kernel takes one axis of stack. If joining the axes would copy a long broadcast, go in parts."""
    batch, is_tall = out.shape[:-2], right.ndim == 2
    first, second = (_as_rows(left), right) if is_tall else (_as_stack(left, batch), _as_stack(right, batch))
    if first is not None and second is not None:
        backend.native.matmul(first, second, bias, out.reshape(-1, *out.shape[-1 if is_tall else -2 :]))
        return
    left = np.broadcast_to(left, batch + left.shape[-2:])
    right = right if is_tall else np.broadcast_to(right, batch + right.shape[-2:])
    step = _MOST_REPEATED * len(out) // max(left.size, 0 if is_tall else right.size)
    for start in range(0, len(out), step or 1):
        part = slice(start, start + step) if step else start
        _multiply_into(out[part], left[part], right if is_tall else right[part], bias)


def _widened(array: Array) -> Array:
    """`widen`, of only one of the matrices that a stack repeats."""
    if 0 not in array.strides[:-2]:
        return widen(array)
    once = tuple(slice(None if stride else 1) for stride in array.strides[:-2])
    return np.broadcast_to(widen(array[once]), array.shape)


def _matmul_twin(left: Array, right: Array, bias: Array | None) -> Array:
    if right.flags.aligned or right.size <= max(_MISALIGNED_BLOCK, left.size):
        product: Array = np.matmul(left, right)
    else:
        blocks = np.array_split(right, min(right.shape[-1], right.size // max(_MISALIGNED_BLOCK, left.size)), -1)
        product = np.concatenate([np.matmul(left, block.copy("K")) for block in blocks], -1)
    return product if bias is None else product + bias


def _as_rows(array: Array) -> Array | None:
    return _reshaped(array, (-1, array.shape[-1]))


def _as_stack(array: Array, batch: Shape) -> Array | None:
    if array.ndim == 2:
        return array
    if array.shape[:-2] != batch:
        array = np.broadcast_to(array, batch + array.shape[-2:])
    return _reshaped(array, (math.prod(batch), *array.shape[-2:]))


def _reshaped(array: Array, shape: Shape) -> Array | None:
    try:
        return array.reshape(shape, copy=False)
    except ValueError:
        return None if array.size > _MOST_REPEATED and is_expanded(array) else contiguous(array).reshape(shape)
