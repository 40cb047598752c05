"""Transforms that change how an image is stored."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..._base.dtypes import dtype as DType
from ..._core.argument_errors import explain_errors
from ..._kernels.arrays import Array
from ..._tensor import Tensor
from ...nn import Module
from . import functional as F
from ._functional.conversion import Statistic

if TYPE_CHECKING:
    from PIL.Image import Image

__all__ = ["ConvertImageDtype", "Normalize", "PILToTensor", "ToPILImage", "ToTensor"]


class ToTensor:
    """Turn a PIL image or an (H, W, C) array into a (C, H, W) tensor. Bytes are scaled to floats in [0, 1]."""

    def __call__(self, pic: Image | Array) -> Tensor:
        return F.to_tensor(pic)

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"


class PILToTensor:
    """Turn a PIL image into a (C, H, W) tensor of the same type, without scaling."""

    def __call__(self, pic: Image) -> Tensor:
        return F.pil_to_tensor(pic)

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"


class ToPILImage:
    """Turn a (C, H, W) tensor or an (H, W, C) array into a PIL image."""

    def __init__(self, mode: str | None = None) -> None:
        self.mode = mode

    def __call__(self, pic: Tensor | Array) -> Image:
        return F.to_pil_image(pic, self.mode)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({'' if self.mode is None else f'mode={self.mode}'})"


class ConvertImageDtype(Module):
    """Change a tensor's type, and scale its values so that white stays white."""

    def __init__(self, dtype: DType) -> None:
        super().__init__()
        self.dtype = dtype

    def forward(self, image: Tensor) -> Tensor:
        return F.convert_image_dtype(image, self.dtype)


class Normalize(Module):
    """Subtract each channel's `mean`, and divide by its `std`."""

    _shown_by_name = ("mean", "std")

    def __init__(self, mean: Statistic, std: Statistic, inplace: bool = False) -> None:
        super().__init__()
        self.mean, self.std, self.inplace = mean, std, inplace

    def forward(self, tensor: Tensor) -> Tensor:
        return F.normalize(tensor, self.mean, self.std, self.inplace)


explain_errors(globals(), "transforms.")
