"""Powers, exponentials and chains of matrices."""

from __future__ import annotations

import functools
import itertools
import math
import operator
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from ..._core.recording import require_tensor
from ..._core.tensor_base import wrap
from ..._core.writes import into_out, into_row_major_out
from ..._kernels import quiet
from ..._kernels.value_checks import extremes
from ..checks import require_floating, require_same_type
from ..layout import row_major
from ..pointwise.comparison import where
from ..shape.cat_split import cat, stack
from .common import identity_like, in_double, require_matrices
from .solvers import inv

if TYPE_CHECKING:
    from ..._tensor import Tensor

__all__ = ["matrix_exp", "matrix_power"]

# The Taylor series is summed in blocks of four terms. For a norm of at most 1, the first term left out is below
# 1 / 20!, which float64 cannot see.
_TAYLOR_BLOCKS = np.array([1 / math.factorial(k) for k in range(20)]).reshape(5, 4)


def matrix_power(input: Tensor, n: int, *, out: Tensor | None = None) -> Tensor:
    """A square matrix multiplied by itself `n` times; for a negative `n`, its inverse."""
    require_matrices("linalg.matrix_power", input, square=True)
    n = operator.index(n)
    if n == 0:
        return into_out(row_major(input.clone()).copy_(identity_like(input)), out)
    base = inv(input) if n < 0 else input
    result = row_major(base.clone()) if n == 1 else base
    for bit in f"{abs(n):b}"[1:]:
        result = result @ result
        if bit == "1":
            result = result @ base
    return into_row_major_out(result, out)


def matrix_exp(input: Tensor) -> Tensor:
    """The sum of `input ** k / k!` over all matrix powers."""
    require_matrices("linalg.matrix_exp", input, square=True)
    require_floating("linalg.matrix_exp", input)
    # Halve each matrix until the series converges fast, then square its sum as many times.
    A, identity = in_double(input), in_double(identity_like(input))
    norms = quiet().run(np.sum, np.abs(A._array), -1, keepdims=True).max(-2, keepdims=True, initial=0)
    halvings = np.maximum(np.frexp(norms)[1], 0)
    small = A * wrap(0.5**halvings)
    square = small @ small
    # Paterson and Stockmeyer's scheme: each block is a sum of the same four powers, so one product gives them all.
    low = stack([identity.expand(A.shape), small, square, square @ small]).flatten(1)
    *blocks, result = (wrap(_TAYLOR_BLOCKS).to(A.dtype) @ low).view(len(_TAYLOR_BLOCKS), *A.shape).unbind()
    fourth = square @ square
    for block in reversed(blocks):
        result = block + fourth @ result
    for done in range(max(extremes(halvings), default=0)):
        unfinished = wrap(halvings > done)
        result = result @ where(unfinished, result, identity)
    return result.to(input.dtype)


def vander(x: Tensor, *, N: int | None = None) -> Tensor:
    """For each element, a row of its powers from 0 to `N - 1`. By default the matrices are square."""
    require_tensor("linalg.vander", x, "x")
    x = x if x.ndim else x.unsqueeze(0)
    N = x.shape[-1] if N is None else N
    if N < 2:
        raise RuntimeError(f"linalg.vander: N must be greater than 1, but got {N}")
    return powers(x, N)


def powers(x: Tensor, count: int) -> Tensor:
    column = x.unsqueeze(-1)
    factors = cat([column.new_ones(column.shape), column.expand(*x.shape, max(count - 1, 0))], -1)
    return factors[..., :count].cumprod(-1)


def multi_dot(tensors: Sequence[Tensor], *, out: Tensor | None = None) -> Tensor:
    """The product of a chain of matrices, in the cheapest order. The first and last may be vectors."""
    if len(tensors) < 2:
        raise RuntimeError(f"multi_dot: expected at least 2 tensors, but got {len(tensors)}")
    require_same_type("multi_dot", **{f"tensor {position}": tensor for position, tensor in enumerate(tensors)})
    first, *middle, last = tensors
    chain = [first.unsqueeze(0) if first.ndim == 1 else first, *middle, last.unsqueeze(1) if last.ndim == 1 else last]
    if any(each.ndim != 2 for each in chain) or any(a.shape[1] != b.shape[0] for a, b in itertools.pairwise(chain)):
        raise RuntimeError(f"multi_dot: shapes {[list(each.shape) for each in tensors]} cannot be multiplied")
    sizes = [each.shape[0] for each in chain] + [chain[-1].shape[1]]

    @functools.cache
    def cheapest(start: int, stop: int) -> tuple[int, int]:
        """The multiplications that `chain[start:stop]` needs, and where to cut it."""
        options = (
            (cheapest(start, cut)[0] + cheapest(cut, stop)[0] + sizes[start] * sizes[cut] * sizes[stop], cut)
            for cut in range(start + 1, stop)
        )
        return min(options, default=(0, start))

    product = _multiply_chain(chain, 0, len(chain), cheapest)
    return into_out(product.reshape(first.shape[:-1] + last.shape[1:]), out)


def _multiply_chain(
    chain: Sequence[Tensor], start: int, stop: int, cheapest: Callable[[int, int], tuple[int, int]]
) -> Tensor:
    if stop - start == 1:
        return chain[start]
    _, cut = cheapest(start, stop)
    return _multiply_chain(chain, start, cut, cheapest) @ _multiply_chain(chain, cut, stop, cheapest)
