"""Fractional max pooling. It finds the position of each maximum and gathers it, which also gives the derivative."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ..._core.shapes import Dims, per_axis
from ..._core.tensor_base import peek
from ..checks import require_floating, require_same_type
from ..promotion import widened
from .pooling import _is_unbatched

if TYPE_CHECKING:
    from ..._tensor import Tensor


def fractional_max_pool(
    axes: int,
    input: Tensor,
    kernel_size: Dims,
    output_size: Dims | None,
    output_ratio: float | Sequence[float] | None,
    samples: Tensor | None,
) -> tuple[Tensor, Tensor]:
    """`samples` (N, C, axes) are in [0, 1), and place the windows of each plane."""
    name = f"fractional_max_pool{axes}d"
    if _is_unbatched(name, axes, input):
        values, indices = fractional_max_pool(axes, input.unsqueeze(0), kernel_size, output_size, output_ratio, samples)
        return values.squeeze(0), indices.squeeze(0)
    require_floating(name, input)
    (batch, channels), size = input.shape[:2], input.shape[2:]
    taps = per_axis(name, "kernel_size", kernel_size, axes, 1)
    outputs = _output_size(name, size, output_size, output_ratio)
    # In three dimensions PyTorch wants one element to spare.
    if any(count + tap - 1 > length - (axes == 3) for count, tap, length in zip(outputs, taps, size, strict=True)):
        raise RuntimeError(f"{name}: {list(outputs)} windows of size {list(taps)} are too many for size {list(size)}")
    samples = input.new_empty(batch, channels, axes).uniform_() if samples is None else peek(samples)
    require_same_type(name, input=input, _random_samples=samples)
    if samples.shape[1:] != (channels, axes) or len(samples) < batch:
        raise RuntimeError(f"{name}: _random_samples needs shape {[batch, channels, axes]}, not {list(samples.shape)}")

    # The flat position of each tap of each window, (N, C, *outputs, *taps).
    positions = samples.new_zeros(()).long()
    for axis, shift in enumerate(samples[:batch].unbind(2)[:: -1 if axes == 2 else 1]):
        shape = [1] * (2 * axes)
        shape[axis], shape[axes + axis] = outputs[axis], taps[axis]
        along_axis = _starts(shift, size[axis] - taps[axis], outputs[axis])[..., None] + _steps(positions, taps[axis])
        positions = positions * size[axis] + along_axis.view(batch, channels, *shape)
    windows, planes = positions.flatten(2 + axes).flatten(2, -2), input.flatten(2)
    best = peek(planes).gather(2, windows.flatten(2)).view(windows.shape).argmax(3, keepdim=True)
    indices = windows.gather(3, best).squeeze(3)
    return planes.gather(2, indices).view(batch, channels, *outputs), indices.view(batch, channels, *outputs).clone()


def _output_size(
    name: str, size: Sequence[int], output_size: Dims | None, ratio: float | Sequence[float] | None
) -> tuple[int, ...]:
    if output_size is None:
        ratios = ratio if isinstance(ratio, Sequence) else [] if ratio is None else [ratio] * len(size)
        if len(ratios) != len(size):
            raise ValueError(f"{name} needs an output_size, or an output_ratio of 1 or {len(size)} numbers: {ratio}")
        output_size = [int(length * share) for length, share in zip(size, ratios, strict=True)]
    return per_axis(name, "output_size", output_size, len(size), 0)


def _steps(like: Tensor, count: int) -> Tensor:
    return like.new_tensor(range(count))


def _starts(shift: Tensor, last: int, count: int) -> Tensor:
    """Where the windows of each plane start along one axis: from 0 to `last`, in whole steps."""
    shift = shift[..., None]
    step = shift.new_tensor(last) / max(count - 1, 1)
    places = (_steps(widened(shift), count) + shift).to(shift.dtype)
    starts = ((places * step).long() - (shift * step).long()).clamp(0, last)
    starts[..., -1:] = last
    return starts
