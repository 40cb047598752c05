"""Transforms that rotate, shear and change the perspective at random."""

from __future__ import annotations

from collections.abc import Sequence

from ..._core.argument_errors import explain_errors
from ...nn import Module
from . import functional as F
from ._framing import checked_fill
from ._functional.images import Fill, Interpolation, InterpolationMode, Picture, check_length, read_interpolation
from ._randomness import Range, Sometimes, integer, read_angles, uniform

__all__ = ["RandomAffine", "RandomPerspective", "RandomRotation"]


def _settings(**values: object) -> str:
    return ", ".join(f"{name}={value}" for name, value in values.items() if value is not None)


class RandomRotation(Module):
    """Turn by an angle drawn from `degrees`, which is (least, most) or the most in either direction."""

    def __init__(
        self,
        degrees: Range,
        interpolation: Interpolation = InterpolationMode.NEAREST,
        expand: bool = False,
        center: Sequence[float] | None = None,
        fill: Fill = 0,
    ) -> None:
        super().__init__()
        if center is not None:
            check_length("center", center)
        self.degrees = read_angles("degrees", degrees)
        self.interpolation: Interpolation = read_interpolation(interpolation)
        self.expand, self.fill, self.center = expand, checked_fill(fill), center

    @staticmethod
    def get_params(degrees: Sequence[float]) -> float:
        """Draw an angle."""
        return uniform(degrees[0], degrees[1])

    def forward(self, img: Picture) -> Picture:
        return F.rotate(img, self.get_params(self.degrees), self.interpolation, self.expand, self.center, self.fill)

    def extra_repr(self) -> str:
        mode = read_interpolation(self.interpolation).value
        return _settings(
            degrees=self.degrees, interpolation=mode, expand=self.expand, center=self.center, fill=self.fill
        )


class RandomAffine(Module):
    """Turn, move, scale and shear at random.

    `translate` is the most to move by, as fractions of (width, height). `shear` is a range along x, or one along x
    followed by one along y.
    """

    def __init__(
        self,
        degrees: Range,
        translate: Sequence[float] | None = None,
        scale: Sequence[float] | None = None,
        shear: Range | None = None,
        interpolation: Interpolation = InterpolationMode.NEAREST,
        fill: Fill = 0,
        center: Sequence[float] | None = None,
    ) -> None:
        super().__init__()
        for name, pair in (("translate", translate), ("scale", scale), ("center", center)):
            if pair is not None:
                check_length(name, pair)
        if translate is not None and not all(0 <= fraction <= 1 for fraction in translate):
            raise ValueError(f"translate must be fractions in [0, 1], but got {translate}")
        if scale is not None and min(scale) <= 0:
            raise ValueError(f"scale must be positive, but got {scale}")
        self.degrees, self.translate, self.scale = read_angles("degrees", degrees), translate, scale
        self.shear = None if shear is None else read_angles("shear", shear, (2, 4))
        self.interpolation: Interpolation = read_interpolation(interpolation)
        self.fill, self.center = checked_fill(fill), center

    @staticmethod
    def get_params(
        degrees: Sequence[float],
        translate: Sequence[float] | None,
        scale_ranges: Sequence[float] | None,
        shears: Sequence[float] | None,
        img_size: Sequence[int],
    ) -> tuple[float, tuple[int, int], float, tuple[float, float]]:
        """Draw the (angle, translate, scale, shear) for an image of size (width, height)."""
        angle, right, down = uniform(*degrees), 0, 0
        if translate is not None:
            limits = [fraction * length for fraction, length in zip(translate, img_size, strict=True)]
            right, down = (round(uniform(-limit, limit)) for limit in limits)
        scale = 1.0 if scale_ranges is None else uniform(*scale_ranges)
        shear_x = 0.0 if shears is None else uniform(*shears[:2])
        shear_y = 0.0 if shears is None or len(shears) < 4 else uniform(*shears[2:])
        return angle, (right, down), scale, (shear_x, shear_y)

    def forward(self, img: Picture) -> Picture:
        drawn = self.get_params(self.degrees, self.translate, self.scale, self.shear, F.get_image_size(img))
        return F.affine(img, *drawn, self.interpolation, self.fill, self.center)

    def extra_repr(self) -> str:
        mode = read_interpolation(self.interpolation).value
        return _settings(
            degrees=self.degrees,
            translate=self.translate,
            scale=self.scale,
            shear=self.shear,
            interpolation=None if mode == "nearest" else mode,
            fill=self.fill or None,
            center=self.center,
        )


class RandomPerspective(Sometimes):
    """With probability `p`, pull each corner inwards by up to `distortion_scale` of the way to the middle."""

    def __init__(
        self,
        distortion_scale: float = 0.5,
        p: float = 0.5,
        interpolation: Interpolation = InterpolationMode.BILINEAR,
        fill: Fill = 0,
    ) -> None:
        super().__init__(p)
        self.distortion_scale = distortion_scale
        self.interpolation: Interpolation = read_interpolation(interpolation)
        self.fill = checked_fill(fill)

    @staticmethod
    def get_params(width: int, height: int, distortion_scale: float) -> tuple[list[list[int]], list[list[int]]]:
        """The corners, clockwise from the top left, and a draw of where they move to."""

        def moved(position: int, length: int) -> int:
            choices = int(distortion_scale * (length // 2)) + 1
            return integer(0, choices) if position == 0 else integer(length - choices, length)

        corners = [[0, 0], [width - 1, 0], [width - 1, height - 1], [0, height - 1]]
        return corners, [[moved(x, width), moved(y, height)] for x, y in corners]

    def _changed(self, img: Picture) -> Picture:
        width, height = F.get_image_size(img)
        return F.perspective(img, *self.get_params(width, height, self.distortion_scale), self.interpolation, self.fill)


explain_errors(globals(), "transforms.")
