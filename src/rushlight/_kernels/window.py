"""The geometry of a sliding window, shared by convolution, pooling, fold and unfold."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import NamedTuple

from .arrays import Key, Shape, trailing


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

    def taps(self) -> Iterator[tuple[Shape, Key, Key]]:
        """For each tap of the kernel, the inputs that it reads and the outputs that read them."""
        for reach in itertools.product(*(_axis_taps(*axis) for axis in zip(*self, strict=True))):
            tap, inputs, outputs = zip(*reach, strict=True)
            yield tap, trailing(inputs), trailing(outputs)


def _axis_taps(
    kernel: int, stride: int, dilation: int, padding: int, inputs: int, outputs: int
) -> Iterator[tuple[int, slice, slice]]:
    for tap in range(kernel):
        offset = tap * dilation - padding
        first, end = max(0, -(offset // stride)), min(outputs, (inputs - 1 - offset) // stride + 1)
        if first < end:
            yield tap, slice(first * stride + offset, (end - 1) * stride + offset + 1, stride), slice(first, end)
