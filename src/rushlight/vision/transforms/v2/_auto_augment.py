"""The automatic augmentations, for samples. They are those of v1, but draw their signs and chances differently."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ...._core.argument_errors import explain_errors
from .. import autoaugment as v1
from .._functional.images import Fill, Interpolation
from .._randomness import happens, integer
from .._tv_tensors import Mask
from ..autoaugment import AutoAugmentPolicy
from . import functional as F
from ._geometry import _fill_for
from ._transform import Params, Transform, has_any

__all__ = ["AutoAugment", "AutoAugmentPolicy", "RandAugment", "TrivialAugmentWide"]


class _OnOneImage(Transform, v1._Augmentation):
    _white = 1

    def _negates(self) -> bool:
        return happens(0.5)

    def check_inputs(self, flat_inputs: list[Any]) -> None:
        if has_any(flat_inputs, Mask):
            raise TypeError(f"{type(self).__name__} takes no Mask, because it would not move with its image")

    def make_params(self, flat_inputs: list[Any]) -> Params:
        if len(flat_inputs) != 1:
            raise TypeError(f"{type(self).__name__} takes a sample with one image, but found {len(flat_inputs)}")
        return {"steps": list(self._steps(F.get_size(flat_inputs[0])))}

    def transform(self, inpt: Any, params: Params) -> Any:
        fill = _fill_for(inpt, self.fill)
        for name, magnitude in params["steps"]:
            inpt = v1.apply_step(F, inpt, name, magnitude, self.interpolation, fill)
        return inpt


class AutoAugment(_OnOneImage, v1.AutoAugment):
    """Applies one of 25 pairs of operations, which a search found to help on a data set."""

    def __init__(
        self,
        policy: AutoAugmentPolicy = AutoAugmentPolicy.IMAGENET,
        interpolation: Interpolation = "nearest",
        fill: Fill = None,
    ) -> None:
        super().__init__(policy, interpolation, fill)

    def _steps(self, image_size: Sequence[int]) -> v1.Steps:
        space = self._augmentation_space(10, image_size)
        for name, probability, level in self.policies[integer(0, len(self.policies))]:
            if happens(probability):
                yield self._step(space, name, level)

    def extra_repr(self) -> str:
        return f"interpolation={self.interpolation}, policy={self.policy}"


class RandAugment(_OnOneImage, v1.RandAugment):
    """Applies `num_ops` random operations, all at level `magnitude` of `num_magnitude_bins`."""

    def __init__(
        self,
        num_ops: int = 2,
        magnitude: int = 9,
        num_magnitude_bins: int = 31,
        interpolation: Interpolation = "nearest",
        fill: Fill = None,
    ) -> None:
        super().__init__(num_ops, magnitude, num_magnitude_bins, interpolation, fill)


class TrivialAugmentWide(_OnOneImage, v1.TrivialAugmentWide):
    """Applies one random operation at a random magnitude, which may be strong."""

    def __init__(
        self, num_magnitude_bins: int = 31, interpolation: Interpolation = "nearest", fill: Fill = None
    ) -> None:
        super().__init__(num_magnitude_bins, interpolation, fill)


explain_errors(globals(), "transforms.v2.")
