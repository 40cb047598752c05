"""Random draws from distributions other than the plain uniform and normal ones."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from ..._base.devices import Device, layout
from ..._core.generator import Generator, stream_of
from ..._core.observers import announce
from ..._core.recording import record, require_tensor
from ..._core.shapes import broadcast_shapes_of, new_shape
from ..._core.tensor_base import TensorBase, peek, wrap, wrap_shared
from ..._core.writes import into_out, write, zero_gradient
from ..._kernels import arrays, quiet
from ..._kernels.arrays import Array, as_array, cast, widen
from ..._kernels.chunks import PIECE, read_span, spans, write_span
from ..._kernels.primitives import has_values
from ..._kernels.random_stream import Stream, draw_into
from ..._kernels.sorting import bisect, top_k
from ..._kernels.value_checks import first_failure, has_no_zero
from ..checks import as_constant, as_integer, require_constant, require_floating
from ..promotion import Operand
from ..tensor.copying import visible_order
from ..tensor.creation import as_constant_number, chosen_type, created, empty, empty_like
from .rand_randn import bernoulli_, blank, fill_randomly, normal_, normal_draw, uniform_draw

if TYPE_CHECKING:
    from ..._base.dtypes import dtype as DType
    from ..._tensor import Tensor

__all__ = ["bernoulli", "multinomial", "normal"]

_FLOAT64 = np.dtype(np.float64)
# Beyond this, float32 cannot tell the cumulative probabilities of neighbouring categories apart.
_MOST_CATEGORIES = 2**24
# With more than this share of a normal inside the bounds, PyTorch rejects normal draws, and otherwise uniform ones.
_ENOUGH_MASS = 0.3


def _from_uniform(name: str, input: Tensor, quantile: Callable[[Array], Array], generator: Generator | None) -> Tensor:
    return fill_randomly(name, input, generator, lambda stream, count: quantile(stream.uniform(count, _FLOAT64)))


def _require_positive(name: str, input: Tensor, parameter: str, value: float) -> None:
    require_constant(name, parameter, value)
    if not value > 0:
        raise RuntimeError(f"{name} expects {parameter} > 0.0, but found {parameter}={value}")
    require_floating(name, input)


def exponential_(input: Tensor, lambd: float = 1, *, generator: Generator | None = None) -> Tensor:
    """Fill with exponentially distributed numbers of mean `1 / lambd`."""
    _require_positive("exponential_", input, "lambda", lambd)
    return _from_uniform("ExponentialBackward0", input, lambda u: -np.log1p(-u) / lambd, generator)


def cauchy_(input: Tensor, median: float = 0, sigma: float = 1, *, generator: Generator | None = None) -> Tensor:
    """Fill with Cauchy distributed numbers."""
    require_constant("cauchy_", "median", median)
    _require_positive("cauchy_", input, "sigma", sigma)
    return _from_uniform("CauchyBackward0", input, lambda u: median + sigma * np.tan(np.pi * (u - 0.5)), generator)


def geometric_(input: Tensor, p: float, *, generator: Generator | None = None) -> Tensor:
    """Fill with the number of trials up to the first success, each of probability `p`."""
    require_constant("geometric_", "p", p)
    if not 0 < p < 1:
        raise RuntimeError(f"geometric_ expects p to be in (0, 1), but got p={p}")
    return _from_uniform("GeometricBackward0", input, lambda u: np.ceil(np.log(u) / math.log1p(-p)), generator)


def log_normal_(input: Tensor, mean: float = 1, std: float = 2, *, generator: Generator | None = None) -> Tensor:
    """Fill with numbers whose logarithm is normally distributed."""
    require_constant("log_normal_", "mean", mean)
    _require_positive("log_normal_", input, "std", std)
    return fill_randomly(
        "LogNormalBackward0", input, generator, lambda stream, count: np.exp(stream.normal_in_pairs(count) * std + mean)
    )


def truncated_normal_(
    input: Tensor, mean: float, std: float, low: float, high: float, generator: Generator | None
) -> Tensor:
    """Fill with normal numbers within [low, high], by rejection."""
    stream, like = stream_of(generator), empty_like(input)
    if not has_values(like._array):
        return input
    mass = (math.erf((high - mean) / std / math.sqrt(2)) - math.erf((low - mean) / std / math.sqrt(2))) / 2
    peak = (min(max(mean, low), high) - mean) / std
    from_normal = mass > _ENOUGH_MASS
    propose = normal_draw(like, float(mean), float(std)) if from_normal else uniform_draw(like, float(low), float(high))
    order = visible_order(like)
    del like

    def rejects(values: Tensor) -> Tensor:
        if from_normal:
            return (values < low) | (values > high)
        log_chance = (peak**2 - ((values - mean) / std) ** 2) / 2
        return empty_like(values).uniform_(generator=generator).log() > log_chance

    def change(array: Array) -> None:
        values, rejected = array.transpose(order), np.ones(array.size, bool)
        with stream.lock:
            while rejected.any():
                # A round draws for every element, as PyTorch's does, and first all the candidates.
                for start, stop in spans(array.size):
                    candidates = cast(propose(stream, stop - start), array.dtype)
                    np.copyto(candidates, read_span(values, start, stop), where=~rejected[start:stop])
                    write_span(values, start, candidates)
                for start, stop in spans(array.size):
                    rejected[start:stop] &= rejects(wrap_shared(read_span(values, start, stop)))._array

    return write("NormalBackward0", input, change, (input, zero_gradient))


def bernoulli(
    input: Tensor, p: float | None = None, *, generator: Generator | None = None, out: Tensor | None = None
) -> Tensor:
    """Ones, with the probabilities in `input` or all with probability `p`, and zeros."""
    p = as_constant_number("bernoulli", "p", p)
    require_tensor("bernoulli", input)
    result = bernoulli_(input.new_empty(input.shape), peek(input) if p is None else p, generator=generator)
    return into_out(record("BernoulliBackward0", result, (input, zero_gradient)), out)


def normal(
    mean: Operand = 0.0,
    std: Operand = 1.0,
    size: Sequence[int] | None = None,
    *,
    generator: Generator | None = None,
    out: Tensor | None = None,
    dtype: DType | None = None,
    layout: layout | None = None,
    device: Device = None,
    requires_grad: bool = False,
    pin_memory: bool = False,  # noqa: ARG001 - a hint with no meaning on a CPU
) -> Tensor:
    """Normally distributed numbers: one for each broadcast `mean` and `std`, or `size` of them for two numbers."""
    tensors: list[Tensor] = [each for each in (mean, std) if isinstance(each, TensorBase)]
    if size is not None:
        result = blank(new_shape("normal", (size,)), chosen_type(dtype, out), out, device, layout)
        normal_(result, as_constant("normal", "mean", mean), as_constant("normal", "std", std), generator=generator)
        return created(result, out, device, layout, requires_grad)
    if not tensors or dtype is not None or requires_grad:
        raise TypeError("normal() takes a tensor as mean or std, or else two numbers with a size and then a dtype")
    result = empty(
        broadcast_shapes_of(each.shape for each in tensors), dtype=tensors[0].dtype, device=tensors[0].device
    )
    if isinstance(std, TensorBase):
        if (wrong := first_failure(std._array, lambda some: some >= 0)) is not None:
            raise RuntimeError(f"normal expects all elements of std >= 0.0, but got {wrong}")
        normal_(result, generator=generator).mul_(wrap(std._array))
    else:
        normal_(result, 0, std, generator=generator)
    result.add_(wrap(mean._array) if isinstance(mean, TensorBase) else mean)
    record("NormalBackward0", result, (mean, zero_gradient), (std, zero_gradient))
    return created(result, out, device, layout, False)


def multinomial(
    input: Tensor,
    num_samples: int,
    replacement: bool = False,
    *,
    generator: Generator | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """`num_samples` category indices for each row of weights."""
    num_samples = as_integer("multinomial", "num_samples", num_samples)
    _check_sizes(input, num_samples, replacement)
    if out is not None and out._array.dtype != np.int64:
        raise RuntimeError(f"multinomial expects an int64 tensor as out, but got {out.dtype}")
    weights, stream = input._array if input.ndim == 2 else input._array[None], stream_of(generator)
    picks = stream.categories(weights) if num_samples == 1 else None
    if picks is None:
        _check_weights(weights)
        by_columns = input.ndim == 2 and 0 < input.stride(0) < input.stride(1)
        picks = _pick(stream, weights, num_samples, replacement, by_columns)
    return into_out(announce("indices", wrap(picks if input.ndim == 2 else picks.reshape(-1)), input), out)


def _pick(stream: Stream, weights: Array, count: int, replacement: bool, by_columns: bool) -> Array:
    picks = arrays.empty((len(weights), count), np.dtype(np.int64), weights)
    pick: Callable[..., None] = _pick_by_totals if replacement and count > 1 else _pick_by_race
    step = max(PIECE // max(weights.shape[1], count), 1)
    if pick is _pick_by_race and by_columns:
        # The draws lie in memory as the weights do, so here a column at a time.
        pick, step = functools.partial(_pick_by_race, order=(1, 0)), max(len(weights), 1)
    with stream.lock:
        for row in range(0, len(weights), step) if has_values(weights) else ():
            quiet().run(pick, stream, weights[row : row + step], picks[row : row + step])
    return picks


def _pick_by_totals(stream: Stream, weights: Array, picks: Array) -> None:
    """Find uniform numbers among the cumulative probabilities. Rows that are longer than a piece come singly."""
    totals = np.cumsum(widen(weights), 1)
    shares = cast(totals / totals[:, -1:], _FLOAT64)
    for start, stop in spans(picks.shape[1]):
        draws = stream.uniform(len(picks) * (stop - start), _FLOAT64).reshape(len(picks), -1)
        picks[:, start:stop] = bisect(shares, draws, False)


def _pick_by_race(stream: Stream, weights: Array, picks: Array, order: Sequence[int] = (0, 1)) -> None:
    """Let each category wait an exponential time at the rate of its weight, and take the first to finish."""
    waits = arrays.empty_in_order(weights.shape, weights.dtype, order)
    draw_into(waits.transpose(order), stream, lambda stream, count: -np.log1p(-stream.uniform(count, _FLOAT64)))
    speeds, count = widen(weights) / widen(waits), picks.shape[1]
    picks[:] = speeds.argmax(1, keepdims=True) if count == 1 else top_k(speeds, 1, count, True)


def _check_sizes(input: Tensor, count: int, replacement: bool) -> None:
    require_tensor("multinomial", input)
    shape = input._array.shape
    if len(shape) not in (1, 2) or not input.is_floating_point() or shape[-1] > _MOST_CATEGORIES:
        raise RuntimeError(
            "multinomial takes a floating-point vector or matrix with at most 2^24 categories, "
            f"but got {input.dtype} of shape {list(input.shape)}"
        )
    if count <= 0 or (count > shape[-1] and not replacement):
        raise RuntimeError(
            f"cannot draw {count} samples from {input.shape[-1]} categories with replacement={replacement}"
        )


def _check_weights(weights: Array) -> None:
    if (wrong := first_failure(weights, lambda some: np.isfinite(some) & (some >= 0))) is not None:
        raise RuntimeError(f"probability tensor contains either `inf`, `nan` or element < 0: {wrong}")
    if has_values(weights) and not has_no_zero(as_array(np.maximum.reduce(weights, -1) > 0)):
        raise RuntimeError("invalid multinomial distribution (sum of probabilities <= 0)")
