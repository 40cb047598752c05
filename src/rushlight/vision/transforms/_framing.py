"""Transforms that resize, crop, pad and flip."""

from __future__ import annotations

from collections.abc import Sequence
from numbers import Real

from ..._core.argument_errors import explain_errors
from ...nn import Module
from . import functional as F
from ._functional.framing import check_fits, read_padding
from ._functional.images import Fill, Interpolation, InterpolationMode, Ints, Picture, read_interpolation, read_size
from ._functional.resizing import check_size
from ._randomness import Sometimes, integer

__all__ = [
    "CenterCrop", "FiveCrop", "Pad", "RandomCrop", "RandomHorizontalFlip", "RandomVerticalFlip", "Resize", "TenCrop",
]  # fmt: skip


def checked_fill(fill: Fill) -> Fill:
    # The v2 transforms also take a dict, with a fill for each type of input.
    if isinstance(fill, str) or not isinstance(fill, Real | Sequence | dict | None):
        raise TypeError(f"fill must be a number or a sequence of numbers, but got {fill!r}")
    return 0 if fill is None else fill


class Resize(Module):
    """Resize to (height, width). One number is the new shorter side, unless the longer would then exceed `max_size`."""

    def __init__(
        self,
        size: Ints | None,
        interpolation: Interpolation = InterpolationMode.BILINEAR,
        max_size: int | None = None,
        antialias: bool | None = True,
    ) -> None:
        super().__init__()
        check_size(size, max_size)
        self.size = size
        self.interpolation: Interpolation = read_interpolation(interpolation)
        self.max_size, self.antialias = max_size, antialias

    def forward(self, img: Picture) -> Picture:
        return F.resize(img, self.size, self.interpolation, self.max_size, self.antialias)

    def extra_repr(self) -> str:
        mode = read_interpolation(self.interpolation).value
        return f"size={self.size}, interpolation={mode}, max_size={self.max_size}, antialias={self.antialias}"


class _Crop(Module):
    _shown_by_name: tuple[str, ...] = ("size",)

    def __init__(self, size: Ints) -> None:
        super().__init__()
        pair = read_size("size", size)
        self.size = size if isinstance(size, Sequence) and len(size) == 2 else pair


class CenterCrop(_Crop):
    """Cut out the middle, (height, width) in size. A smaller image gets a black border."""

    def forward(self, img: Picture) -> Picture:
        return F.center_crop(img, self.size)


class FiveCrop(_Crop):
    """A tuple of crops from the four corners and the centre."""

    def forward(self, img: Picture) -> tuple[Picture, ...]:
        return F.five_crop(img, self.size)


class TenCrop(_Crop):
    """A tuple of the five crops of an image, and the five of its mirror image."""

    _shown_by_name = ("size", "vertical_flip")

    def __init__(self, size: Ints, vertical_flip: bool = False) -> None:
        super().__init__(size)
        self.vertical_flip = vertical_flip

    def forward(self, img: Picture) -> tuple[Picture, ...]:
        return F.ten_crop(img, self.size, self.vertical_flip)


class RandomCrop(_Crop):
    """Add `padding`, and more if the image is too small and `pad_if_needed`; then crop at a random place."""

    _shown_by_name = ("size", "padding")

    def __init__(
        self,
        size: Ints,
        padding: Ints | None = None,
        pad_if_needed: bool = False,
        fill: Fill = 0,
        padding_mode: str = "constant",
    ) -> None:
        super().__init__(read_size("size", size))
        read_padding(0 if padding is None else padding, padding_mode)
        self.padding, self.pad_if_needed = padding, pad_if_needed
        self.fill, self.padding_mode = checked_fill(fill), padding_mode

    @staticmethod
    def get_params(img: Picture, output_size: Sequence[int]) -> tuple[int, int, int, int]:
        """Draw the (top, left, height, width) to crop."""
        columns, rows = F.get_image_size(img)
        height, width = output_size
        if (height, width) == (rows, columns):
            return 0, 0, height, width
        check_fits(output_size, rows, columns)
        return integer(0, rows - height + 1), integer(0, columns - width + 1), height, width

    def forward(self, img: Picture) -> Picture:
        if self.padding is not None:
            img = F.pad(img, self.padding, self.fill, self.padding_mode)
        if self.pad_if_needed:
            columns, rows = F.get_image_size(img)
            lacking = max(self.size[1] - columns, 0), max(self.size[0] - rows, 0)
            img = F.pad(img, lacking, self.fill, self.padding_mode) if any(lacking) else img
        return F.crop(img, *self.get_params(img, self.size))


class Pad(Module):
    """Add a border: one width, (horizontal, vertical), or (left, top, right, bottom)."""

    _shown_by_name = ("padding", "fill", "padding_mode")

    def __init__(self, padding: Ints, fill: Fill = 0, padding_mode: str = "constant") -> None:
        super().__init__()
        read_padding(padding, padding_mode)
        self.padding, self.fill, self.padding_mode = padding, checked_fill(fill), padding_mode

    def forward(self, img: Picture) -> Picture:
        return F.pad(img, self.padding, self.fill, self.padding_mode)


class RandomHorizontalFlip(Sometimes):
    """With probability `p`, mirror left and right."""

    def _changed(self, img: Picture) -> Picture:
        return F.hflip(img)


class RandomVerticalFlip(Sometimes):
    """With probability `p`, mirror top and bottom."""

    def _changed(self, img: Picture) -> Picture:
        return F.vflip(img)


explain_errors(globals(), "transforms.")
