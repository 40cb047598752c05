"""Transforms that change values. Each takes its settings and `get_params` from the v1 class of the same name."""

# Those that draw nothing have no use for `params`, and some draws need no inputs.
# ruff: noqa: ARG002

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ...._core.argument_errors import explain_errors
from .. import transforms as v1
from .._color import jitter
from .._functional.images import Ints
from .._randomness import Range
from .._tv_tensors import labelled_like
from . import functional as F
from ._transform import ImageTransform, Params, RandomTransform, query_chw

__all__ = [
    "ColorJitter", "GaussianBlur", "Grayscale", "RandomAdjustSharpness", "RandomAutocontrast", "RandomEqualize",
    "RandomErasing", "RandomGrayscale", "RandomInvert", "RandomPosterize", "RandomSolarize",
]  # fmt: skip

_FACTORS = ("brightness_factor", "contrast_factor", "saturation_factor", "hue_factor")


class ColorJitter(ImageTransform, v1.ColorJitter):
    """Change brightness, contrast, saturation and hue by random factors, in a random order."""

    def make_params(self, flat_inputs: list[Any]) -> Params:
        drawn = self.get_params(self.brightness, self.contrast, self.saturation, self.hue)
        return dict(zip(("fn_idx", *_FACTORS), drawn, strict=True))

    def transform(self, inpt: Any, params: Params) -> Any:
        return labelled_like(jitter(inpt, params["fn_idx"], [params[name] for name in _FACTORS]), inpt)


class Grayscale(ImageTransform, v1.Grayscale):
    """Turn images grey, in one channel or in three equal ones."""

    def transform(self, inpt: Any, params: Params) -> Any:
        return F.rgb_to_grayscale(inpt, self.num_output_channels)


class RandomGrayscale(RandomTransform, ImageTransform, v1.RandomGrayscale):
    """With probability `p`, turn images grey and keep their number of channels."""

    def make_params(self, flat_inputs: list[Any]) -> Params:
        return {"num_input_channels": query_chw(flat_inputs)[0]}

    def transform(self, inpt: Any, params: Params) -> Any:
        return F.rgb_to_grayscale(inpt, params["num_input_channels"])


class GaussianBlur(ImageTransform, v1.GaussianBlur):
    """Blur with a deviation drawn from `sigma`, which is (least, most) or one fixed number."""

    def __init__(self, kernel_size: Ints, sigma: Range = (0.1, 2.0)) -> None:
        super().__init__(kernel_size, sigma)
        self.sigma = [float(bound) for bound in self.sigma]

    def make_params(self, flat_inputs: list[Any]) -> Params:
        return {"sigma": [self.get_params(*self.sigma)] * 2}

    def transform(self, inpt: Any, params: Params) -> Any:
        return F.gaussian_blur(inpt, self.kernel_size, params["sigma"])


class RandomErasing(RandomTransform, ImageTransform, v1.RandomErasing):
    """With probability `p`, set a random box to `value`: a number, one for each channel, or "random"."""

    def __init__(
        self,
        p: float = 0.5,
        scale: Sequence[float] = (0.02, 0.33),
        ratio: Sequence[float] = (0.3, 3.3),
        value: float | Sequence[float] | str = 0.0,
        inplace: bool = False,
    ) -> None:
        super().__init__(p, scale, ratio, value, inplace)
        self.value = self._colour()

    def make_params(self, flat_inputs: list[Any]) -> Params:
        query_chw(flat_inputs)
        i, j, h, w, contents = self.get_params(flat_inputs[0], self.scale, self.ratio, self._colour())
        return {"i": i, "j": j, "h": h, "w": w, "v": None if contents is flat_inputs[0] else contents}

    def transform(self, inpt: Any, params: Params) -> Any:
        return inpt if params["v"] is None else F.erase(inpt, **params, inplace=self.inplace)


class RandomInvert(RandomTransform, ImageTransform, v1.RandomInvert):
    """With probability `p`, take the negative."""

    def transform(self, inpt: Any, params: Params) -> Any:
        return F.invert(inpt)


class RandomAutocontrast(RandomTransform, ImageTransform, v1.RandomAutocontrast):
    """With probability `p`, stretch each channel from black to white."""

    def transform(self, inpt: Any, params: Params) -> Any:
        return F.autocontrast(inpt)


class RandomEqualize(RandomTransform, ImageTransform, v1.RandomEqualize):
    """With probability `p`, even out each channel's histogram."""

    def transform(self, inpt: Any, params: Params) -> Any:
        return F.equalize(inpt)


class RandomPosterize(RandomTransform, ImageTransform, v1.RandomPosterize):
    """With probability `p`, keep only the highest `bits` bits of each value."""

    def transform(self, inpt: Any, params: Params) -> Any:
        return F.posterize(inpt, self.bits)


class RandomSolarize(RandomTransform, ImageTransform, v1.RandomSolarize):
    """With probability `p`, invert the values that reach `threshold`."""

    def transform(self, inpt: Any, params: Params) -> Any:
        return F.solarize(inpt, self.threshold)


class RandomAdjustSharpness(RandomTransform, ImageTransform, v1.RandomAdjustSharpness):
    """With probability `p`, smooth (a factor below 1) or sharpen (above 1)."""

    def transform(self, inpt: Any, params: Params) -> Any:
        return F.adjust_sharpness(inpt, self.sharpness_factor)


explain_errors(globals(), "transforms.v2.")
