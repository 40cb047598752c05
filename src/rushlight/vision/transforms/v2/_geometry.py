"""Transforms that move pixels. Each takes its settings and `get_params` from the v1 class of the same name."""

# Those that draw nothing have no use for `params`, and some draws need no inputs.
# ruff: noqa: ARG002

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ...._core.argument_errors import explain_errors
from .. import transforms as v1
from .._functional.framing import check_fits, read_padding
from .._functional.images import Fill, Interpolation, Ints
from .._randomness import Range, integer
from . import functional as F
from ._transform import Params, RandomTransform, Transform, query_size

__all__ = [
    "CenterCrop", "FiveCrop", "Pad", "RandomAffine", "RandomCrop", "RandomHorizontalFlip", "RandomPerspective",
    "RandomResizedCrop", "RandomRotation", "RandomVerticalFlip", "Resize", "TenCrop",
]  # fmt: skip


def _fill_for(inpt: Any, fill: Any) -> Fill:
    """A dict gives a fill for each class of input, and under "others" one for the rest."""
    chosen: Fill = fill.get(type(inpt), fill.get("others")) if isinstance(fill, dict) else fill
    return chosen


class Resize(Transform, v1.Resize):
    """Resize to (height, width), or so that the shorter side is `size`, or the longer at most `max_size`."""

    def __init__(
        self,
        size: Ints | None,
        interpolation: Interpolation = "bilinear",
        max_size: int | None = None,
        antialias: bool | None = True,
    ) -> None:
        super().__init__(size, interpolation, max_size, antialias)
        if size is not None:
            self.size = list(size) if isinstance(size, Sequence) else [size]
        self.interpolation = interpolation

    def transform(self, inpt: Any, params: Params) -> Any:
        return F.resize(inpt, self.size, self.interpolation, self.max_size, self.antialias)


class CenterCrop(Transform, v1.CenterCrop):
    """Cut out the middle, (height, width) in size. A smaller image gets a black border."""

    def transform(self, inpt: Any, params: Params) -> Any:
        return F.center_crop(inpt, self.size)


class FiveCrop(Transform, v1.FiveCrop):
    """Replace each image by a tuple of crops from its four corners and its centre."""

    def transform(self, inpt: Any, params: Params) -> Any:
        return F.five_crop(inpt, self.size)


class TenCrop(Transform, v1.TenCrop):
    """Replace each image by a tuple of its five crops, and the five of its mirror image."""

    def transform(self, inpt: Any, params: Params) -> Any:
        return F.ten_crop(inpt, self.size, self.vertical_flip)


class Pad(Transform, v1.Pad):
    """Add a border: one width, (horizontal, vertical), or (left, top, right, bottom)."""

    def __init__(self, padding: Ints, fill: Fill = 0, padding_mode: str = "constant") -> None:
        super().__init__(list(padding) if isinstance(padding, Sequence) else padding, fill, padding_mode)

    def transform(self, inpt: Any, params: Params) -> Any:
        return F.pad(inpt, self.padding, _fill_for(inpt, self.fill), self.padding_mode)


class RandomCrop(Transform, v1.RandomCrop):
    """Add `padding`, and more if the image is too small and `pad_if_needed`; then crop at a random place."""

    # The margins (left, right, top, bottom), which is not the order that the constructor takes.
    padding: list[int] | None

    def __init__(
        self,
        size: Ints,
        padding: Ints | None = None,
        pad_if_needed: bool = False,
        fill: Fill = 0,
        padding_mode: str = "constant",
    ) -> None:
        super().__init__(size, padding, pad_if_needed, fill, padding_mode)
        left, top, right, bottom = read_padding(padding or 0)
        self.padding = [left, right, top, bottom] if padding else None

    def make_params(self, flat_inputs: list[Any]) -> Params:
        left, right, top, bottom = self.padding or (0, 0, 0, 0)
        (height, width), (rows, columns) = self.size, query_size(flat_inputs)
        rows, columns = top + rows + bottom, left + columns + right
        more_rows = max(height - rows, 0) if self.pad_if_needed else 0
        more_columns = max(width - columns, 0) if self.pad_if_needed else 0
        rows, columns = rows + 2 * more_rows, columns + 2 * more_columns
        check_fits(self.size, rows, columns)
        padding = [left + more_columns, top + more_rows, right + more_columns, bottom + more_rows]
        # Unlike v1, this draws nothing for an axis that leaves no choice.
        return {
            "needs_crop": rows > height or columns > width,
            "top": integer(0, rows - height + 1) if rows > height else 0,
            "left": integer(0, columns - width + 1) if columns > width else 0,
            "height": height,
            "width": width,
            "needs_pad": any(padding),
            "padding": padding,
        }

    def transform(self, inpt: Any, params: Params) -> Any:
        if params["needs_pad"]:
            inpt = F.pad(inpt, params["padding"], _fill_for(inpt, self.fill), self.padding_mode)
        if params["needs_crop"]:
            inpt = F.crop(inpt, params["top"], params["left"], params["height"], params["width"])
        return inpt


class RandomResizedCrop(Transform, v1.RandomResizedCrop):
    """Crop a fraction in `scale` of the area, with a width-to-height quotient in `ratio`, and resize it to `size`."""

    def __init__(
        self,
        size: Ints,
        scale: Sequence[float] = (0.08, 1.0),
        ratio: Sequence[float] = (3 / 4, 4 / 3),
        interpolation: Interpolation = "bilinear",
        antialias: bool | None = True,
    ) -> None:
        super().__init__(size, scale, ratio, interpolation, antialias)
        self.interpolation = interpolation

    def make_params(self, flat_inputs: list[Any]) -> Params:
        query_size(flat_inputs)
        top, left, height, width = self.get_params(flat_inputs[0], self.scale, self.ratio)
        return {"top": top, "left": left, "height": height, "width": width}

    def transform(self, inpt: Any, params: Params) -> Any:
        return F.resized_crop(
            inpt, **params, size=self.size, interpolation=self.interpolation, antialias=self.antialias
        )


class RandomHorizontalFlip(RandomTransform, v1.RandomHorizontalFlip):
    """With probability `p`, mirror left and right."""

    def transform(self, inpt: Any, params: Params) -> Any:
        return F.horizontal_flip(inpt)


class RandomVerticalFlip(RandomTransform, v1.RandomVerticalFlip):
    """With probability `p`, mirror top and bottom."""

    def transform(self, inpt: Any, params: Params) -> Any:
        return F.vertical_flip(inpt)


class RandomRotation(Transform, v1.RandomRotation):
    """Turn by an angle drawn from `degrees`, which is (least, most) or the most in either direction."""

    def __init__(
        self,
        degrees: Range,
        interpolation: Interpolation = "nearest",
        expand: bool = False,
        center: Sequence[float] | None = None,
        fill: Fill = 0,
    ) -> None:
        super().__init__(degrees, interpolation, expand, center, fill)
        self.interpolation, self.fill = interpolation, fill

    def make_params(self, flat_inputs: list[Any]) -> Params:
        return {"angle": self.get_params(self.degrees)}

    def transform(self, inpt: Any, params: Params) -> Any:
        return F.rotate(inpt, params["angle"], self.interpolation, self.expand, self.center, _fill_for(inpt, self.fill))


class RandomAffine(Transform, v1.RandomAffine):
    """Turn, move by fractions of (width, height), scale and shear at random."""

    def __init__(
        self,
        degrees: Range,
        translate: Sequence[float] | None = None,
        scale: Sequence[float] | None = None,
        shear: Range | None = None,
        interpolation: Interpolation = "nearest",
        fill: Fill = 0,
        center: Sequence[float] | None = None,
    ) -> None:
        super().__init__(degrees, translate, scale, shear, interpolation, fill, center)
        self.interpolation, self.fill = interpolation, fill

    def make_params(self, flat_inputs: list[Any]) -> Params:
        drawn = self.get_params(self.degrees, self.translate, self.scale, self.shear, query_size(flat_inputs)[::-1])
        return dict(zip(("angle", "translate", "scale", "shear"), drawn, strict=True))

    def transform(self, inpt: Any, params: Params) -> Any:
        fill = _fill_for(inpt, self.fill)
        return F.affine(inpt, **params, interpolation=self.interpolation, fill=fill, center=self.center)


class RandomPerspective(RandomTransform, v1.RandomPerspective):
    """With probability `p`, pull each corner inwards by up to `distortion_scale` of the way to the middle."""

    def __init__(
        self, distortion_scale: float = 0.5, p: float = 0.5, interpolation: Interpolation = "bilinear", fill: Fill = 0
    ) -> None:
        if not 0 <= distortion_scale <= 1:
            raise ValueError(f"distortion_scale must be in [0, 1], but got {distortion_scale}")
        super().__init__(distortion_scale, p, interpolation, fill)
        self.interpolation, self.fill = interpolation, fill

    def make_params(self, flat_inputs: list[Any]) -> Params:
        height, width = query_size(flat_inputs)
        startpoints, endpoints = self.get_params(width, height, self.distortion_scale)
        return {"startpoints": startpoints, "endpoints": endpoints}

    def transform(self, inpt: Any, params: Params) -> Any:
        return F.perspective(inpt, **params, interpolation=self.interpolation, fill=_fill_for(inpt, self.fill))


explain_errors(globals(), "transforms.v2.")
