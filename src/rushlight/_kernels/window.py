"""The geometry of a sliding window, shared by convolution, pooling, fold and unfold."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from .arrays import Key, Shape, trailing

# How many cells of a gap or of the padding the C++ kernels may visit for each one that counts. Common layers stay
# far below: the most, a 1x1x1 convolution with stride 2, has 8.
_MOST_WASTE = 32
_LARGEST_INT32 = 2**31 - 1


class Window(NamedTuple):
    """Along each axis, output `o` reads input `o * stride + tap * dilation - padding` for each tap.

    `padding` is what lies before the input. What lies after it follows from the two sizes, so
    uneven padding, `ceil_mode` and `output_padding` need no cases of their own.
    """

    kernel: Shape
    stride: Shape
    dilation: Shape
    padding: Shape
    input_size: Shape
    output_size: Shape

    @classmethod
    def over(
        cls, input_size: Shape, kernel: Shape, stride: Shape, dilation: Shape, padding: Shape, ceil_mode: bool = False
    ) -> Window:
        """As many windows as fit an input that is padded alike on both sides."""
        output_size = []
        for size, k, s, d, p in zip(input_size, kernel, stride, dilation, padding, strict=True):
            count = (size + 2 * p - d * (k - 1) - 1 + (s - 1 if ceil_mode else 0)) // s + 1
            starts_in_padding = ceil_mode and (count - 1) * s >= size + p
            output_size.append(count - starts_in_padding)
        return cls(kernel, stride, dilation, padding, input_size, tuple(output_size))

    @classmethod
    def same(cls, input_size: Shape, kernel: Shape, stride: Shape, dilation: Shape) -> Window:
        """One window for each stride of the input. An odd cell of padding goes after the data."""
        output_size = tuple(-(-size // s) for size, s in zip(input_size, stride, strict=True))
        unpadded = cls(kernel, stride, dilation, (0,) * len(kernel), input_size, output_size)
        return unpadded._replace(padding=tuple(total // 2 for total in unpadded.padding_after()))

    def padding_after(self) -> Shape:
        """How far the last window reaches past the input."""
        return tuple(
            max(0, (out - 1) * s + d * (k - 1) + 1 - p - size) for k, s, d, p, size, out in zip(*self, strict=True)
        )

    def pointwise_along(self, axes: Shape) -> Window:
        """This window, except that along those axes each output has an input of its own."""
        along = [(1, 1, 1, 0, *2 * [each[-1]]) if a in axes else each for a, each in enumerate(zip(*self, strict=True))]
        return Window(*zip(*along, strict=True))

    def reaches(self, axis: int) -> Iterator[tuple[int, slice, slice]]:
        """For each output along one axis, the taps that meet the input, and the inputs that they meet."""
        kernel, stride, dilation, padding, inputs, outputs = (each[axis] for each in self)
        # Outputs and taps have the same form, so they can change places.
        for output, cells, taps in _axis_taps(outputs, dilation, stride, padding, inputs, kernel):
            yield output, taps, cells

    def taps(self) -> Iterator[tuple[Shape, Key, Key]]:
        """For each tap of the kernel, the inputs that it reads and the outputs that read them."""
        for reach in itertools.product(*(_axis_taps(*axis) for axis in zip(*self, strict=True))):
            tap, inputs, outputs = zip(*reach, strict=True)
            yield tap, trailing(inputs), trailing(outputs)


@functools.lru_cache(maxsize=1024)  # of six short tuples each
def is_oversized(window: Window) -> bool:
    """Whether it is too large for the C++ kernels' 32-bit sizes, or nearly all its taps stay in the padding."""
    cells, taps_used = 1, 1
    for kernel, stride, dilation, _, inputs, outputs in zip(*window, strict=True):
        cells *= stride + (kernel - 1) * dilation
        taps_used *= min(kernel, inputs + (outputs - 1) * min(stride, inputs))
    is_too_large = max(cells, *window.dilation, *window.padding) > _LARGEST_INT32
    return is_too_large or math.prod(window.kernel) > _MOST_WASTE * max(taps_used, _MOST_WASTE)


@functools.lru_cache(maxsize=1024)  # of six short tuples each
def has_wide_gaps(window: Window) -> bool:
    """Whether the C++ input gradient would spend nearly all its work on cells that no tap falls on.

    It makes a pass for each cell of a stride, and along a strided axis it copies what lies between the taps.
    """
    between_taps = math.prod(-(-d // s) for k, s, d in zip(*window[:3], strict=True) if k > 1 and s > 1)
    return between_taps > _MOST_WASTE or math.prod(window.stride) > _MOST_WASTE * math.prod(window.kernel)


@functools.lru_cache(maxsize=1024)  # of six short tuples each
def long_axes(window: Window) -> Shape:
    """Those along which the kernel fits the input, and has at least twice as many taps as there are outputs."""
    return tuple(
        axis
        for axis, (kernel, _, dilation, _, inputs, outputs) in enumerate(zip(*window, strict=True))
        if 2 * outputs <= kernel and (kernel - 1) * dilation < inputs
    )


def _axis_taps(
    kernel: int, stride: int, dilation: int, padding: int, inputs: int, outputs: int
) -> Iterator[tuple[int, slice, slice]]:
    taps: Iterable[int] = range(kernel)
    if kernel > inputs * outputs:
        # Most taps never leave the padding, so it is quicker to find the others from the input.
        distances = (cell + padding - output * stride for output in range(outputs) for cell in range(inputs))
        taps = sorted({each // dilation for each in distances if 0 <= each < kernel * dilation})
    for tap in taps:
        offset = tap * dilation - padding
        first, end = max(0, -(offset // stride)), min(outputs, (inputs - 1 - offset) // stride + 1)
        if first < end:
            yield tap, slice(first * stride + offset, (end - 1) * stride + offset + 1, stride), slice(first, end)
