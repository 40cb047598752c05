"""Transforms that draw a box of random area and shape, to keep or to erase."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

import numpy as np

from ..._base.dtypes import float32
from ..._base.warning import warn
from ..._core.argument_errors import explain_errors
from ..._core.recording import require_tensor
from ..._functions import empty, tensor
from ..._tensor import Tensor
from ...nn import Module
from . import functional as F
from ._framing import _Crop
from ._functional.images import Interpolation, InterpolationMode, Ints, Picture, check_length, read_interpolation
from ._randomness import check_probability, happens, integer, uniform

__all__ = ["RandomErasing", "RandomResizedCrop"]

_ATTEMPTS = 10


def _check_ranges(scale: Sequence[float], ratio: Sequence[float]) -> None:
    check_length("scale", scale)
    check_length("ratio", ratio)
    if scale[0] > scale[1] or ratio[0] > ratio[1]:
        warn(f"scale and ratio should each be (least, most), but got {scale} and {ratio}")


def _boxes(area: int, scale: Sequence[float], ratio: Sequence[float]) -> Iterator[tuple[int, int]]:
    """A few pairs of sides, which cover a fraction in `scale` of the area and whose quotient is in `ratio`."""
    # torchvision holds the quotients in float32, which now and then decides how a side is rounded.
    low, high = (math.log(np.float32(bound)) for bound in ratio)
    for _ in range(_ATTEMPTS):
        covered = area * uniform(scale[0], scale[1])
        quotient = float(np.float32(math.exp(uniform(low, high))))
        yield round(math.sqrt(covered * quotient)), round(math.sqrt(covered / quotient))


class RandomResizedCrop(_Crop):
    """Crop a fraction in `scale` of the area, with a width-to-height quotient in `ratio`, and resize it to `size`."""

    def __init__(
        self,
        size: Ints,
        scale: Sequence[float] = (0.08, 1.0),
        ratio: Sequence[float] = (3 / 4, 4 / 3),
        interpolation: Interpolation = InterpolationMode.BILINEAR,
        antialias: bool | None = True,
    ) -> None:
        _check_ranges(scale, ratio)
        super().__init__(size)
        self.scale, self.ratio = scale, ratio
        self.interpolation: Interpolation = read_interpolation(interpolation)
        self.antialias = antialias

    @staticmethod
    def get_params(img: Picture, scale: Sequence[float], ratio: Sequence[float]) -> tuple[int, int, int, int]:
        """Draw the (top, left, height, width) to crop. If no draw fits, take the largest box in the centre."""
        columns, rows = F.get_image_size(img)
        for width, height in _boxes(rows * columns, scale, ratio):
            if 0 < width <= columns and 0 < height <= rows:
                return integer(0, rows - height + 1), integer(0, columns - width + 1), height, width
        height, width = min(rows, round(columns / min(ratio))), min(columns, round(rows * max(ratio)))
        return (rows - height) // 2, (columns - width) // 2, height, width

    def forward(self, img: Picture) -> Picture:
        box = self.get_params(img, self.scale, self.ratio)
        return F.resized_crop(img, *box, self.size, self.interpolation, self.antialias)

    def extra_repr(self) -> str:
        scale, ratio = (tuple(round(bound, 4) for bound in bounds) for bounds in (self.scale, self.ratio))
        mode = read_interpolation(self.interpolation).value
        return f"size={self.size}, scale={scale}, ratio={ratio}, interpolation={mode}, antialias={self.antialias}"


class RandomErasing(Module):
    """With probability `p`, set a random box of a tensor to `value`: a number, one for each channel, or "random"."""

    _shown_by_name = ("p", "scale", "ratio", "value", "inplace")

    def __init__(
        self,
        p: float = 0.5,
        scale: Sequence[float] = (0.02, 0.33),
        ratio: Sequence[float] = (0.3, 3.3),
        value: float | Sequence[float] | str = 0,
        inplace: bool = False,
    ) -> None:
        super().__init__()
        if not isinstance(value, int | float | Sequence):
            raise TypeError(f'value must be a number, a sequence of numbers or "random", but got {value!r}')
        if isinstance(value, str) and value != "random":
            raise ValueError(f'the only word that value can be is "random", but got {value!r}')
        _check_ranges(scale, ratio)
        if scale[0] < 0 or scale[1] > 1:
            raise ValueError(f"scale must lie within [0, 1], but got {scale}")
        check_probability(p)
        self.p, self.scale, self.ratio = p, scale, ratio
        self.value: float | Sequence[float] | str | None = value
        self.inplace = inplace

    @staticmethod
    def get_params(
        img: Tensor, scale: Sequence[float], ratio: Sequence[float], value: Sequence[float] | None = None
    ) -> tuple[int, int, int, int, Tensor]:
        """Draw the (top, left, height, width, contents) of a box. If no draw fits, that is the image itself."""
        channels, rows, columns = F.get_dimensions(img)
        if value is not None and len(value) not in (1, channels):
            raise ValueError(f"value {value} has {len(value)} numbers, but the image has {channels} channels")
        for height, width in _boxes(rows * columns, scale, ratio):
            if height < rows and width < columns:
                if value is None:
                    contents = empty(channels, height, width, dtype=float32).normal_()
                else:
                    contents = tensor(value).reshape(-1, 1, 1)
                return integer(0, rows - height + 1), integer(0, columns - width + 1), height, width, contents
        return 0, 0, rows, columns, img

    def _colour(self) -> list[float] | None:
        if isinstance(self.value, str | None):
            return None
        return [float(each) for each in (self.value if isinstance(self.value, Sequence) else [self.value])]

    def forward(self, img: Tensor) -> Tensor:
        require_tensor("RandomErasing", img, "img")
        if not happens(self.p):
            return img
        return F.erase(img, *self.get_params(img, self.scale, self.ratio, self._colour()), self.inplace)


explain_errors(globals(), "transforms.")
