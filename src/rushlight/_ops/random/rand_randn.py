"""Random tensors. From the same seed they hold PyTorch's numbers; see `_kernels/random_stream.py` for how."""

# `pin_memory` is a hint with no meaning on a CPU.
# ruff: noqa: ARG001

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ..._base import dtypes
from ..._base.devices import Device, layout, memory_format, usable_device
from ..._base.limits import iinfo
from ..._core.generator import Generator, stream_of
from ..._core.shapes import Dims, check_broadcasts_to, new_shape
from ..._core.tensor_base import TensorBase, is_strided, wrap
from ..._core.writes import write, zero_gradient
from ..._kernels import arrays
from ..._kernels.arrays import Array, Shape, broadcast, copy, widen
from ..._kernels.primitives import has_values
from ..._kernels.random_stream import NORMAL_BLOCK, Draw, Stream, draw_into
from ..._kernels.value_checks import first_failure
from ..checks import as_constant, require_floating
from ..complex.parts import view_as_real
from ..promotion import largest_finite
from ..tensor.copying import array_on, visible_order
from ..tensor.creation import as_number, chosen_type, created, empty_like

if TYPE_CHECKING:
    from ..._base.dtypes import dtype as DType
    from ..._tensor import Tensor

__all__ = ["rand", "rand_like", "randint", "randint_like", "randn", "randn_like", "randperm"]


def fill_randomly(name: str, target: Tensor, generator: Generator | None, draw: Draw, *parameters: Array) -> Tensor:
    """Fill a tensor in the memory order that the user sees."""
    stream, order = stream_of(generator), visible_order(target) if is_strided(target) else None

    def change(array: Array) -> None:
        filled, *given = (array, *parameters) if order is None else [x.transpose(order) for x in (array, *parameters)]
        draw_into(filled, stream, draw, *given)

    return write(name, target, change, (target, zero_gradient))


def blank(shape: Shape, dtype: DType, out: Tensor | None, device: Device, layout: layout | None) -> Tensor:
    """The tensor for a factory to draw into, which is `out` itself if that fits."""
    if out is None or out._array.shape != shape or out.dtype is not dtype or is_strided(out) or out.requires_grad:
        return wrap(arrays.empty(shape, dtype._numpy, array_on(device)))
    usable_device(device, layout)
    return out


def uniform_draw(input: Tensor, low: float, high: float) -> Draw:
    require_floating("uniform_", input)
    if (low, high) != (0, 1) and not (low <= high and max(-low, high, high - low) <= largest_finite(input.dtype)):
        raise RuntimeError(f"uniform_ expects a range that is finite in {input.dtype}, but got [{low}, {high})")
    dtype = input._array.dtype

    def draw(stream: Stream, count: int) -> Array:
        unit = stream.uniform(count, dtype)
        if (low, high) == (0, 1) and unit.dtype == dtype:
            return unit
        start, end = unit.dtype.type(low), unit.dtype.type(high)
        # In float64 the product is exact, so this rounds once, like a fused multiply-add.
        values: Array = (unit if (low, high) == (0, 1) else unit * np.float64(end - start) + start).astype(dtype)
        values[values == dtype.type(high)] = low
        return values

    return draw


def uniform_(
    input: Tensor, a: float = 0, b: float = 1, *, generator: Generator | None = None, **bounds: float
) -> Tensor:
    """Fill with numbers from [a, b). The bounds may also be named `from` and `to`."""
    if input._array.dtype.kind == "c":
        uniform_(view_as_real(input), a, b, generator=generator, **bounds)
        return input
    low = as_constant("uniform_", "from", bounds.pop("from", a))
    high = as_constant("uniform_", "to", bounds.pop("to", b))
    draw = uniform_draw(input, low, high)
    if bounds:
        raise TypeError(f"uniform_() got unexpected keyword arguments {list(bounds)}")
    return fill_randomly("UniformBackward0", input, generator, draw)


def normal_draw(input: Tensor, mean: float, std: float) -> Draw:
    require_floating("normal_", input)
    if not std >= 0:
        raise RuntimeError(f"normal expects std >= 0.0, but found std {std}")
    dtype, in_blocks = input._array.dtype, input._array.size >= NORMAL_BLOCK and not is_strided(input)

    def draw(stream: Stream, count: int) -> Array:
        # Only the last piece can end in a part of a block.
        values = stream.normal_in_blocks(count, dtype) if in_blocks else stream.normal_in_pairs(count)
        return values if (mean, std) == (0, 1) else values * std + mean

    return draw


def normal_(input: Tensor, mean: float = 0, std: float = 1, *, generator: Generator | None = None) -> Tensor:
    """Fill with normally distributed numbers."""
    if input._array.dtype.kind == "c":
        normal_(view_as_real(input), mean, std * 0.5**0.5, generator=generator)
        return input
    mean, std = as_constant("normal_", "mean", mean), as_constant("normal_", "std", std)
    return fill_randomly("NormalBackward0", input, generator, normal_draw(input, mean, std))


@functools.cache  # of each type
def _integer_range(dtype: DType) -> tuple[int, int]:
    """The least integer that may be drawn in a type, and the first from 0 up that the type cannot hold."""
    if dtype.is_floating_point:
        digits = {dtypes.float16: 11, dtypes.bfloat16: 8, dtypes.float32: 24}.get(dtype, 53)
        return -(2**63), 2**digits + 1
    return (0, 2) if dtype is dtypes.bool else (iinfo(dtype).min, iinfo(dtype).max + 1)


def random_(
    input: Tensor,
    low: int | None = None,
    /,
    to: int | None = None,
    *,
    generator: Generator | None = None,
    **bounds: int,
) -> Tensor:
    """Fill with integers below one bound, between two, or from 0 to the largest that the type holds exactly."""
    if low is not None and to is None and not bounds:
        low, to = 0, low
    low = as_number(bounds.pop("from", low or 0))
    if bounds:
        raise TypeError(f"random_() got unexpected keyword arguments {list(bounds)}")
    dtype = input.dtype
    least, end = _integer_range(dtype)
    high = end if to is None else as_number(to)
    if not (isinstance(low, int) and isinstance(high, int)):
        raise TypeError(f"random integers need integer bounds, but got {low!r} and {high!r}")
    if not least <= low < high or (high > end and not dtype.is_floating_point):
        raise RuntimeError(
            f"random_ expects 'from' to be less than 'to', both within {dtype}, but got {low} and {high}"
        )

    def draw(stream: Stream, count: int) -> Array:
        if to is None and low == 0 and dtype.itemsize < 8:
            return stream.words(count) % high
        return stream.integers(count, low, high)

    return fill_randomly("RandomBackward0", input, generator, draw)


def bernoulli_(input: Tensor, p: float | Tensor = 0.5, *, generator: Generator | None = None) -> Tensor:
    """Fill with ones, each with probability `p`, and zeros."""
    if not isinstance(p, TensorBase):
        if not 0 <= p <= 1:
            raise RuntimeError(f"bernoulli_ expects p to be in [0, 1], but got p={p}")
        return fill_randomly("BernoulliBackward0", input, generator, lambda stream, count: stream.bernoulli(count, p))
    chances = p._array
    if (wrong := first_failure(chances, lambda some: (some >= 0) & (some <= 1))) is not None:
        raise RuntimeError(f"bernoulli_ expects p to be in [0, 1], but got p={wrong}")
    require_floating("bernoulli_", p)
    check_broadcasts_to("bernoulli_", chances.shape, input._array.shape)
    if chances is not input._array and np.may_share_memory(chances, input._array):
        chances = copy(chances)  # an early piece could overwrite the chances of a later one

    def draw(stream: Stream, count: int, chances: Array) -> Array:
        return stream.uniform(count, chances.dtype) < widen(chances)

    return fill_randomly("BernoulliBackward0", input, generator, draw, broadcast(chances, input._array.shape))


def rand(
    *sizes: Dims,
    size: Sequence[int] | None = None,
    generator: Generator | None = None,
    out: Tensor | None = None,
    dtype: DType | None = None,
    layout: layout | None = None,
    device: Device = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """Numbers drawn uniformly from [0, 1)."""
    result = blank(new_shape("rand", sizes, size), chosen_type(dtype, out), out, device, layout)
    return created(uniform_(result, generator=generator), out, device, layout, requires_grad)


def rand_like(
    input: Tensor,
    *,
    generator: Generator | None = None,
    dtype: DType | None = None,
    layout: layout | None = None,
    device: Device = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
    memory_format: memory_format | None = None,
) -> Tensor:
    """`rand` with the shape, type and layout of `input`."""
    result = uniform_(empty_like(input, dtype=dtype, device=device, memory_format=memory_format), generator=generator)
    return created(result, None, device, layout, requires_grad)


def randn(
    *sizes: Dims,
    size: Sequence[int] | None = None,
    generator: Generator | None = None,
    out: Tensor | None = None,
    dtype: DType | None = None,
    layout: layout | None = None,
    device: Device = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """Numbers drawn from the standard normal distribution."""
    result = blank(new_shape("randn", sizes, size), chosen_type(dtype, out), out, device, layout)
    return created(normal_(result, generator=generator), out, device, layout, requires_grad)


def randn_like(
    input: Tensor,
    *,
    generator: Generator | None = None,
    dtype: DType | None = None,
    layout: layout | None = None,
    device: Device = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
    memory_format: memory_format | None = None,
) -> Tensor:
    """`randn` with the shape, type and layout of `input`."""
    result = normal_(empty_like(input, dtype=dtype, device=device, memory_format=memory_format), generator=generator)
    return created(result, None, device, layout, requires_grad)


def randint(
    *arguments: Any,
    low: int = 0,
    high: int | None = None,
    size: Sequence[int] | None = None,
    generator: Generator | None = None,
    out: Tensor | None = None,
    dtype: DType | None = None,
    layout: layout | None = None,
    device: Device = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """`randint(low=0, high, size)`: integers drawn uniformly from [low, high)."""
    bounds = list(arguments)
    if size is None and bounds:
        size = bounds.pop()
    if high is None and bounds:
        high = bounds.pop()
    if high is None or not isinstance(size, tuple | list) or len(bounds) + bool(low) > 1:
        raise TypeError(f"randint() takes (high, size) or (low, high, size), with a tuple as size, but got {arguments}")
    result = blank(new_shape("randint", (size,)), chosen_type(dtype, out, dtypes.int64), out, device, layout)
    random_(result, bounds[0] if bounds else low, high, generator=generator)
    return created(result, out, device, layout, requires_grad)


def randperm(
    n: int,
    *,
    generator: Generator | None = None,
    out: Tensor | None = None,
    dtype: DType | None = None,
    layout: layout | None = None,
    device: Device = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """The integers below `n` in random order."""
    (count,) = new_shape("randperm", (n,))
    dtype = chosen_type(dtype, out, dtypes.int64)
    if count > _integer_range(dtype)[1]:
        raise RuntimeError(f"randperm: {dtype} cannot hold every integer below {count}")
    result = blank((count,), dtype, None, device, None)
    if has_values(result._array):
        result = wrap(stream_of(generator).permutation(count)).to(dtype)
    return created(result, out, device, layout, requires_grad)


def randint_like(
    input: Tensor,
    low: int | Tensor | None = None,
    high: int | Tensor | None = None,
    *,
    generator: Generator | None = None,
    dtype: DType | None = None,
    layout: layout | None = None,
    device: Device = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
    memory_format: memory_format | None = None,
) -> Tensor:
    """`randint` with the shape, type and layout of `input`. A single bound is `high`."""
    if high is None:
        low, high = 0, low
    if high is None:
        raise TypeError("randint_like() needs an upper bound, high")
    result = empty_like(input, dtype=dtype, device=device, memory_format=memory_format)
    random_(result, 0 if low is None else as_number(low), as_number(high), generator=generator)
    return created(result, None, device, layout, requires_grad)
