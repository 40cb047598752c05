"""Transforms that change colours, blur and sharpen."""

from __future__ import annotations

import math
from collections.abc import Sequence
from numbers import Real
from typing import TypeAlias

from ..._core.argument_errors import explain_errors
from ..._functions import randperm
from ..._tensor import Tensor
from ...nn import Module
from . import functional as F
from ._functional.color import require_non_negative
from ._functional.filters import read_kernel_size
from ._functional.images import Ints, Picture, read_pair
from ._randomness import Range, Sometimes, uniform

__all__ = [
    "ColorJitter", "GaussianBlur", "Grayscale", "RandomAdjustSharpness", "RandomAutocontrast", "RandomEqualize",
    "RandomGrayscale", "RandomInvert", "RandomPosterize", "RandomSolarize",
]  # fmt: skip

Bounds: TypeAlias = Sequence[float] | None


def _read_jitter(name: str, given: Range | None, neutral: float, least: float, most: float) -> Bounds:
    """The range of a factor, or None if it changes nothing. One number is the distance either way from `neutral`."""
    if given is None:
        return None
    if isinstance(given, Real):
        require_non_negative(name, float(given))
        low, high = neutral - float(given), neutral + float(given)
        low = max(low, 0.0) if least == 0 else low
    elif isinstance(given, Sequence) and len(given) == 2:
        low, high = map(float, given)
    else:
        raise TypeError(f"{name} must be a number or (least, most), but got {given!r}")
    if not least <= low <= high <= most:
        raise ValueError(f"{name} must be a range within [{least}, {most}], but got {(low, high)}")
    return None if low == high == neutral else (low, high)


def jitter(img: Picture, order: Tensor, factors: Sequence[float | None]) -> Picture:
    adjustments = (F.adjust_brightness, F.adjust_contrast, F.adjust_saturation, F.adjust_hue)
    for index in order.tolist():
        if (factor := factors[index]) is not None:
            img = adjustments[index](img, factor)
    return img


class ColorJitter(Module):
    """Change brightness, contrast, saturation and hue by random factors, in a random order."""

    _shown_by_name = ("brightness", "contrast", "saturation", "hue")

    def __init__(
        self,
        brightness: Range | None = 0,
        contrast: Range | None = 0,
        saturation: Range | None = 0,
        hue: Range | None = 0,
    ) -> None:
        super().__init__()
        self.brightness = _read_jitter("brightness", brightness, 1, 0, math.inf)
        self.contrast = _read_jitter("contrast", contrast, 1, 0, math.inf)
        self.saturation = _read_jitter("saturation", saturation, 1, 0, math.inf)
        self.hue = _read_jitter("hue", hue, 0, -0.5, 0.5)

    @staticmethod
    def get_params(
        brightness: Bounds, contrast: Bounds, saturation: Bounds, hue: Bounds
    ) -> tuple[Tensor, *tuple[float | None, ...]]:
        """Draw the order of the four changes, and then a factor for each one that has a range."""
        ranges = (brightness, contrast, saturation, hue)
        return randperm(4), *(None if bounds is None else uniform(*bounds) for bounds in ranges)

    def forward(self, img: Picture) -> Picture:
        order, *factors = self.get_params(self.brightness, self.contrast, self.saturation, self.hue)
        return jitter(img, order, factors)


class Grayscale(Module):
    """Turn an image grey, in one channel or in three equal ones."""

    _shown_by_name = ("num_output_channels",)

    def __init__(self, num_output_channels: int = 1) -> None:
        super().__init__()
        self.num_output_channels = num_output_channels

    def forward(self, img: Picture) -> Picture:
        return F.rgb_to_grayscale(img, self.num_output_channels)


class RandomGrayscale(Sometimes):
    """With probability `p`, turn an image grey and keep its number of channels."""

    def __init__(self, p: float = 0.1) -> None:
        super().__init__(p)

    def _changed(self, img: Picture) -> Picture:
        return F.rgb_to_grayscale(img, F.get_image_num_channels(img))


class GaussianBlur(Module):
    """Blur with a deviation drawn from `sigma`, which is (least, most) or one fixed number."""

    _shown_by_name = ("kernel_size", "sigma")

    def __init__(self, kernel_size: Ints, sigma: Range = (0.1, 2.0)) -> None:
        super().__init__()
        pair, (low, high) = read_kernel_size(kernel_size), read_pair("sigma", sigma)
        if not 0 < low <= high:
            raise ValueError(f"sigma must be positive, or a positive range (least, most), but got {sigma}")
        self.kernel_size = kernel_size if isinstance(kernel_size, Sequence) and len(kernel_size) == 2 else pair
        self.sigma = sigma if isinstance(sigma, Sequence) and len(sigma) == 2 else (low, high)

    @staticmethod
    def get_params(sigma_min: float, sigma_max: float) -> float:
        """Draw a deviation."""
        return uniform(sigma_min, sigma_max)

    def forward(self, img: Picture) -> Picture:
        return F.gaussian_blur(img, self.kernel_size, self.get_params(*self.sigma))


class RandomInvert(Sometimes):
    """With probability `p`, take the negative."""

    def _changed(self, img: Picture) -> Picture:
        return F.invert(img)


class RandomAutocontrast(Sometimes):
    """With probability `p`, stretch each channel from black to white."""

    def _changed(self, img: Picture) -> Picture:
        return F.autocontrast(img)


class RandomEqualize(Sometimes):
    """With probability `p`, even out each channel's histogram."""

    def _changed(self, img: Picture) -> Picture:
        return F.equalize(img)


class RandomPosterize(Sometimes):
    """With probability `p`, keep only the highest `bits` bits of each value."""

    def __init__(self, bits: int, p: float = 0.5) -> None:
        super().__init__(p)
        self.bits = bits

    def _changed(self, img: Picture) -> Picture:
        return F.posterize(img, self.bits)

    def extra_repr(self) -> str:
        return f"bits={self.bits},p={self.p}"


class RandomSolarize(Sometimes):
    """With probability `p`, invert the values that reach `threshold`."""

    def __init__(self, threshold: float, p: float = 0.5) -> None:
        super().__init__(p)
        self.threshold = threshold

    def _changed(self, img: Picture) -> Picture:
        return F.solarize(img, self.threshold)

    def extra_repr(self) -> str:
        return f"threshold={self.threshold},p={self.p}"


class RandomAdjustSharpness(Sometimes):
    """With probability `p`, smooth (a factor below 1) or sharpen (above 1)."""

    def __init__(self, sharpness_factor: float, p: float = 0.5) -> None:
        super().__init__(p)
        self.sharpness_factor = sharpness_factor

    def _changed(self, img: Picture) -> Picture:
        return F.adjust_sharpness(img, self.sharpness_factor)

    def extra_repr(self) -> str:
        return f"sharpness_factor={self.sharpness_factor},p={self.p}"


explain_errors(globals(), "transforms.")
