"""Differences and integrals of sampled values."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ..._core.recording import require_tensor
from ..._core.shapes import Dims, axes_of, axis_of, integers
from ..._core.tensor_base import TensorBase
from ..._core.writes import into_out, into_row_major_out
from ..._kernels.arrays import along
from ..promotion import Operand, is_boolean
from ..shape.cat_split import cat
from .cumulative import cumsum

if TYPE_CHECKING:
    from ..._tensor import Tensor

__all__ = ["cumulative_trapezoid", "diff", "gradient", "trapezoid", "trapz"]


def _neighbours(input: Tensor, axis: int) -> tuple[Tensor, Tensor]:
    return input[along(axis, slice(-1))], input[along(axis, slice(1, None))]


def diff(
    input: Tensor,
    n: int = 1,
    dim: int = -1,
    prepend: Tensor | None = None,
    append: Tensor | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """`input[i + 1] - input[i]` along `dim`, `n` times over, after joining on `prepend` and `append`."""
    require_tensor("diff", input)
    if input.ndim == 0 or n < 0:
        raise RuntimeError(f"diff(): needs a dimension and n >= 0, but got shape {list(input.shape)} and n={n}")
    axis = axis_of(dim, input.ndim)
    if n == 0:
        return into_row_major_out(input.clone(), out)
    if prepend is not None or append is not None:
        input = cat([part for part in (prepend, input, append) if part is not None], axis)
    for _ in range(n):
        earlier, later = _neighbours(input, axis)
        input = later != earlier if is_boolean(input) else later - earlier
    return into_out(input, out)


def gradient(
    input: Tensor, *, spacing: Operand | Sequence[Operand] | None = None, dim: Dims | None = None, edge_order: int = 1
) -> tuple[Tensor, ...]:
    """The slope along each of `dim`, by central differences, and at the ends by one-sided ones of `edge_order`.

    `spacing` is a step, or for each dimension a step or a vector of coordinates.
    """
    require_tensor("gradient", input)
    dims = range(input.ndim) if dim is None else integers("gradient", (dim,))
    axes_of(tuple(dims), input.ndim)  # refuses a repeated one
    steps = spacing if isinstance(spacing, Sequence) else [1 if spacing is None else spacing] * len(dims)
    if len(steps) != len(dims):
        raise RuntimeError(f"gradient(): expected a spacing for each of {len(dims)} dimensions, but got {len(steps)}")
    if input._array.dtype in ("bool", "uint8"):
        raise RuntimeError(f"gradient() does not support {input.dtype}, whose differences would wrap around")
    if edge_order not in (1, 2) or any(input.size(each) <= edge_order for each in dims):
        raise RuntimeError(
            f"gradient(): edge_order must be 1 or 2, and less than the sizes of dimensions {list(dims)}, "
            f"but got {edge_order} for shape {list(input.shape)}"
        )
    return tuple(_slopes(input, axis_of(each, input.ndim), h, edge_order) for each, h in zip(dims, steps, strict=True))


def _slopes(input: Tensor, axis: int, spacing: Operand, edge_order: int) -> Tensor:
    """Those of the parabola through each point and its two neighbours."""
    first, last = along(axis, slice(1)), along(axis, slice(-1, None))
    shares: list[Operand]
    if isinstance(spacing, TensorBase) and spacing.ndim:
        if spacing.shape != (size := input.shape[axis],):
            raise RuntimeError(f"gradient(): expected a vector of {size} coordinates, not shape {list(spacing.shape)}")
        runs = diff(spacing).reshape([-1 if each == axis else 1 for each in range(input.ndim)])
        before, after = _neighbours(runs, axis)
        chords, share = diff(input, dim=axis) / runs, before / (before + after)
        shares = [share[first], 1 - share[last]]
        before, after = _neighbours(chords, axis)
        middle = before * (1 - share) + after * share
    else:
        # Only the chords at the ends are needed.
        ends = input if input.shape[axis] < 6 else cat([input.narrow(axis, 0, 3), input.narrow(axis, -3, 3)], axis)
        chords, shares = diff(ends, dim=axis) / spacing, [0.5, 0.5]
        middle = (input[along(axis, slice(2, None))] - input[along(axis, slice(-2))]) / (2 * spacing)
    start, end = chords[first], chords[last]
    if edge_order == 2:
        second, second_last = chords.narrow(axis, 1, 1), chords.narrow(axis, -2, 1)
        start, end = start - (second - start) * shares[0], end + (end - second_last) * shares[1]
    return cat([start, middle, end], axis)


def trapezoid(y: Tensor, x: Tensor | None = None, *, dx: float | None = None, dim: int = -1) -> Tensor:
    """The integral along `dim` of straight lines through `y`, at the points `x` or a step `dx` (1) apart."""
    axis = _axis_to_integrate("trapezoid", y, x, dx, dim)
    if x is None and y.is_floating_point() and y.shape[axis] > 1:
        # Each point but the two ends is in two trapezoids.
        return (y.sum(axis) - (y.select(axis, 0) + y.select(axis, -1)) / 2) * (1 if dx is None else dx)
    return _areas("trapezoid", y, x, dx, axis).sum(axis)


def cumulative_trapezoid(y: Tensor, x: Tensor | None = None, *, dx: float | None = None, dim: int = -1) -> Tensor:
    """`trapezoid` up to each point after the first."""
    axis = _axis_to_integrate("cumulative_trapezoid", y, x, dx, dim)
    return cumsum(_areas("cumulative_trapezoid", y, x, dx, axis), axis)


def _axis_to_integrate(name: str, y: Tensor, x: Tensor | None, dx: float | None, dim: int) -> int:
    require_tensor(name, y, "y")
    if is_boolean(y) or is_boolean(x) or is_boolean(dx):
        raise RuntimeError(f"{name}() does not support bool arguments")
    if y.ndim == 0:
        raise IndexError(f"{name}(): dim is {dim}, but y has no dimensions")
    return axis_of(dim, y.ndim)


def _areas(name: str, y: Tensor, x: Tensor | None, dx: float | None, axis: int) -> Tensor:
    left, right = _neighbours(y, axis)
    if x is None:
        return (left + right) * (0.5 if dx is None else dx / 2)
    if dx is not None:
        raise TypeError(f"{name}() got both x and dx={dx}")
    require_tensor(name, x, "x")
    if x.ndim == 1:
        if x.shape[0] != y.shape[axis]:
            raise RuntimeError(f"{name}(): x has {x.shape[0]} points, but y has {y.shape[axis]} along dimension {axis}")
        x = x.reshape(x.shape + (1,) * (y.ndim - 1 - axis))
    x = x.reshape((1,) * (y.ndim - x.ndim) + x.shape)
    return (left + right) * diff(x, dim=axis) / 2


trapz = trapezoid
