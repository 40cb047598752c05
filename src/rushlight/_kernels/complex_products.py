"""Products of complex matrices, on the kernels of real ones."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from . import backend
from .arrays import Array, as_pairs, contiguous, empty
from .backend import quiet
from .stacks import stacked


def multiply(left: Array, right: Array, real_product: Callable[[Array, Array], Array]) -> Array:
    """`(a + bi) * z` is `a * z + b * (i * z)`. So the parts in a row of `left` weigh the rows of `right` and of
    `i * right` in turn, which is one real product of twice the depth and twice the width."""
    rows, columns, part = left.shape[-2], right.shape[-1], left.real.dtype
    # An operand that is much the larger is read where it lies, if it can be.
    right_is_large = right.size > 4 * left.size and min(right.shape[-2:]) > 4 * rows
    if right_is_large and right.flags.c_contiguous:
        sums = real_product(np.concatenate([left.real, left.imag], -2), right.view(part)).view(left.dtype)
        return contiguous(quiet().run(lambda: sums[..., :rows, :] + 1j * sums[..., rows:, :]))
    left_is_large = left.size > 4 * right.size and min(left.shape[-2:]) > 4 * columns
    if right_is_large or (left_is_large and left.mT.flags.c_contiguous):
        return contiguous(multiply(right.mT, left.mT, real_product).mT)
    return real_product(contiguous(left).view(part), as_real_factor(right)).view(left.dtype)


def as_real_factor(matrices: Array) -> Array:
    """The real matrices that do to rows of parts what these do to complex rows."""
    *batch, rows, columns = matrices.shape
    parts = as_pairs(stacked(matrices))
    out = empty((*batch, 2 * rows, 2 * columns), parts.dtype)
    backend.native.real_factor(parts, out)
    return out
