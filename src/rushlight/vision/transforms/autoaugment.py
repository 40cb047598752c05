"""Augmentations that draw a few operations from a fixed set, each at one of some evenly spaced magnitudes."""

from __future__ import annotations

import enum
import math
from collections.abc import Iterator, Sequence
from types import ModuleType
from typing import Any, TypeAlias

import numpy as np

from ..._base.cache import cached
from ..._base.dtypes import float32
from ..._core.argument_errors import explain_errors
from ..._core.tensor_base import wrap
from ..._functions import linspace, rand, randint
from ..._kernels.arrays import Array
from ..._tensor import Tensor
from ...nn import Module
from . import functional
from ._functional.images import Fill, Interpolation, InterpolationMode, Picture, get_dimensions, white
from ._policies import sub_policies
from ._randomness import integer

__all__ = ["AutoAugment", "AutoAugmentPolicy", "RandAugment", "TrivialAugmentWide"]

# For each operation, its magnitudes (no dimensions if it takes none) and whether they may be negated.
_Space: TypeAlias = dict[str, tuple[Tensor, bool]]
Steps: TypeAlias = Iterator[tuple[str, float]]

_ENHANCEMENTS = {
    "Brightness": "adjust_brightness", "Color": "adjust_saturation", "Contrast": "adjust_contrast",
    "Sharpness": "adjust_sharpness",
}  # fmt: skip


class AutoAugmentPolicy(enum.Enum):
    """The data set for which a policy was found."""

    IMAGENET = "imagenet"
    CIFAR10 = "cifar10"
    SVHN = "svhn"


def apply_step(F: ModuleType, img: Any, name: str, magnitude: float, interpolation: Interpolation, fill: Fill) -> Any:
    """One operation, by the functions of either version. The threshold of "Solarize" is a share of white."""
    if name in ("ShearX", "ShearY"):
        slant = math.degrees(math.atan(magnitude))
        return F.affine(img, 0, [0, 0], 1, [slant, 0] if name == "ShearX" else [0, slant], interpolation, fill, [0, 0])
    if name in ("TranslateX", "TranslateY"):
        shift = [int(magnitude), 0] if name == "TranslateX" else [0, int(magnitude)]
        return F.affine(img, 0, shift, 1, [0, 0], interpolation, fill)
    if name == "Rotate":
        return F.rotate(img, magnitude, interpolation, fill=fill)
    if name in _ENHANCEMENTS:
        return getattr(F, _ENHANCEMENTS[name])(img, 1 + magnitude)
    if name == "Posterize":
        return F.posterize(img, int(magnitude))
    if name == "Solarize":
        return F.solarize(img, magnitude * (white(img.dtype) if isinstance(img, Tensor) else 255))
    if name in ("AutoContrast", "Equalize", "Invert"):
        return getattr(F, name.lower())(img)
    if name != "Identity":
        raise ValueError(f"there is no augmentation named {name!r}")
    return img


@cached(megabytes=1)
def _levels(weakest: float, strongest: float, bins: int) -> Array:
    return linspace(weakest, strongest, bins, dtype=float32, device="cpu").numpy()


def _no_magnitude() -> tuple[Tensor, bool]:
    return wrap(np.zeros((), np.float32)), False


class _Augmentation(Module):
    # The magnitude of "Solarize" that stands for white.
    _white = 255

    def __init__(self, interpolation: Interpolation, fill: Fill) -> None:
        super().__init__()
        self.interpolation, self.fill = interpolation, fill

    def _space(
        self, bins: int, shear: float, shifts: Sequence[float], angle: float, enhancement: float, lost_bits: int
    ) -> _Space:
        """The operations, given the strongest magnitude of each kind."""
        limits = {"ShearX": shear, "ShearY": shear, "TranslateX": shifts[0], "TranslateY": shifts[1], "Rotate": angle}
        limits |= dict.fromkeys(_ENHANCEMENTS, enhancement)
        lost = np.arange(bins, dtype=np.float32) / (max(bins - 1, 1) / lost_bits)
        return {
            **{name: (wrap(_levels(0, limit, bins).copy()), True) for name, limit in limits.items()},
            "Posterize": (wrap(8 - lost.round().astype(np.int32)), False),
            "Solarize": (wrap(_levels(self._white, 0, bins).copy()), False),
            **dict.fromkeys(("AutoContrast", "Equalize"), _no_magnitude()),
        }

    def _mild_space(self, bins: int, image_size: Sequence[int]) -> _Space:
        # The paper shifts its images of 331 pixels by up to 150.
        return self._space(bins, 0.3, [150 / 331 * side for side in image_size[::-1]], 30, 0.9, 4)

    def _negates(self) -> bool:
        return integer(0, 2) == 1

    def _step(self, space: _Space, name: str, level: int | None, negated: bool | None = None) -> tuple[str, float]:
        magnitudes, signed = space[name]
        magnitude = float(magnitudes[level]) if magnitudes.ndim and level is not None else 0.0
        if signed and (self._negates() if negated is None else negated):
            magnitude = -magnitude
        return name, magnitude / self._white if name == "Solarize" else magnitude

    def _steps(self, image_size: Sequence[int]) -> Steps:
        """Draw the operations and their magnitudes, for an image of this (height, width)."""
        raise NotImplementedError

    def forward(self, img: Picture) -> Picture:
        for name, magnitude in self._steps(get_dimensions(img)[1:]):
            img = apply_step(functional, img, name, magnitude, self.interpolation, self.fill)
        return img


class AutoAugment(_Augmentation):
    """Applies one of 25 pairs of operations, which a search found to help on a data set (Cubuk et al., 2019)."""

    _shown_by_name = ("policy", "fill")

    def __init__(
        self,
        policy: AutoAugmentPolicy = AutoAugmentPolicy.IMAGENET,
        interpolation: Interpolation = InterpolationMode.NEAREST,
        fill: Fill = None,
    ) -> None:
        super().__init__(interpolation, fill)
        if not isinstance(policy, AutoAugmentPolicy):
            raise ValueError(f"policy must be an AutoAugmentPolicy, but got {policy!r}")
        self.policy = policy
        self.policies = sub_policies(policy.value)

    def _augmentation_space(self, num_bins: int, image_size: Sequence[int]) -> _Space:
        return self._mild_space(num_bins, image_size) | {"Invert": _no_magnitude()}

    @staticmethod
    def get_params(transform_num: int) -> tuple[int, Tensor, Tensor]:
        """Draw a sub-policy, and for each of its two steps a number in [0, 1) and a sign."""
        return integer(0, transform_num), rand(2), randint(2, (2,))

    def _steps(self, image_size: Sequence[int]) -> Steps:
        space = self._augmentation_space(10, image_size)
        chosen, draws, signs = self.get_params(len(self.policies))
        for index, (name, probability, level) in enumerate(self.policies[chosen]):
            if draws[index] <= probability:
                yield self._step(space, name, level, not signs[index])


class RandAugment(_Augmentation):
    """Applies `num_ops` random operations, all at level `magnitude` of `num_magnitude_bins` (Cubuk et al., 2020)."""

    _shown_by_name = ("num_ops", "magnitude", "num_magnitude_bins", "interpolation", "fill")

    def __init__(
        self,
        num_ops: int = 2,
        magnitude: int = 9,
        num_magnitude_bins: int = 31,
        interpolation: Interpolation = InterpolationMode.NEAREST,
        fill: Fill = None,
    ) -> None:
        super().__init__(interpolation, fill)
        if not isinstance(num_ops, int) or num_ops < 0:
            raise ValueError(f"num_ops must be an integer that is not negative, but got {num_ops!r}")
        self.num_ops, self.magnitude, self.num_magnitude_bins = num_ops, magnitude, num_magnitude_bins

    def _augmentation_space(self, num_bins: int, image_size: Sequence[int]) -> _Space:
        return {"Identity": _no_magnitude()} | self._mild_space(num_bins, image_size)

    def _steps(self, image_size: Sequence[int]) -> Steps:
        if self.magnitude >= self.num_magnitude_bins:
            raise IndexError(f"magnitude {self.magnitude} must be below num_magnitude_bins, {self.num_magnitude_bins}")
        space = self._augmentation_space(self.num_magnitude_bins, image_size)
        for _ in range(self.num_ops):
            yield self._step(space, list(space)[integer(0, len(space))], self.magnitude)


class TrivialAugmentWide(_Augmentation):
    """Applies one random operation at a random magnitude, which may be strong (Müller and Hutter, 2021)."""

    _shown_by_name = ("num_magnitude_bins", "interpolation", "fill")

    def __init__(
        self, num_magnitude_bins: int = 31, interpolation: Interpolation = InterpolationMode.NEAREST, fill: Fill = None
    ) -> None:
        super().__init__(interpolation, fill)
        self.num_magnitude_bins = num_magnitude_bins

    def _augmentation_space(self, num_bins: int) -> _Space:
        return {"Identity": _no_magnitude()} | self._space(num_bins, 0.99, (32, 32), 135, 0.99, 6)

    def _steps(self, image_size: Sequence[int]) -> Steps:  # noqa: ARG002 - its shifts are in pixels
        space = self._augmentation_space(self.num_magnitude_bins)
        name = list(space)[integer(0, len(space))]
        magnitudes = space[name][0]
        yield self._step(space, name, integer(0, len(magnitudes)) if magnitudes.ndim else None)


explain_errors(globals(), "transforms.")
