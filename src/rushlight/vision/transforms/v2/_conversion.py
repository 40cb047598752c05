"""Transforms that change how an image is stored."""

# These draw nothing, so they have no use for `params`.
# ruff: noqa: ARG002

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...._base.dtypes import dtype as DType
from ...._base.dtypes import float32
from ...._core.argument_errors import explain_errors
from ...._tensor import Tensor
from .._functional.images import is_pil
from .._tv_tensors import Image, TVTensor
from . import functional as F
from ._transform import ImageTransform, Params, Transform

__all__ = [
    "ConvertImageDtype", "Normalize", "PILToTensor", "ToDtype", "ToImage", "ToPILImage", "ToPureTensor", "ToTensor",
]  # fmt: skip


class ToImage(Transform):
    """Turn PIL images, (H, W, C) arrays and plain tensors into `Image` tensors, without scaling."""

    _transformed_types = (F.is_pure_tensor, is_pil, np.ndarray)

    def transform(self, inpt: Any, params: Params) -> Image:
        return F.to_image(inpt)


class ToTensor(Transform):
    """Turn PIL images and (H, W, C) arrays into plain tensors. Bytes are scaled to floats in [0, 1]."""

    _transformed_types = (is_pil, np.ndarray)

    def transform(self, inpt: Any, params: Params) -> Tensor:
        return F.to_tensor(inpt)


class PILToTensor(Transform):
    """Turn PIL images into plain tensors, without scaling."""

    _transformed_types = (is_pil,)

    def transform(self, inpt: Any, params: Params) -> Tensor:
        return F.pil_to_tensor(inpt)


class ToPILImage(Transform):
    """Turn image tensors and (H, W, C) arrays into PIL images."""

    _transformed_types = (F.is_pure_tensor, Image, np.ndarray)

    def __init__(self, mode: str | None = None) -> None:
        super().__init__()
        self.mode = mode

    def transform(self, inpt: Any, params: Params) -> Any:
        return F.to_pil_image(inpt, self.mode)


class ToPureTensor(Transform):
    """Turn each `Image` and `Mask` into a plain tensor."""

    _transformed_types = (TVTensor,)

    def transform(self, inpt: Tensor, params: Params) -> Tensor:
        return inpt.as_subclass(Tensor)


class ToDtype(Transform):
    """Change the type of images, and with `scale` their range too.

    A dict gives a type, or None for no change, for each class of tensor. Its key "others" covers the rest.
    """

    _transformed_types = (Tensor,)

    def __init__(self, dtype: DType | dict[type | str, DType | None], scale: bool = False) -> None:
        super().__init__()
        if not isinstance(dtype, DType | dict):
            raise ValueError(f"dtype must be a torch.dtype or a dict of them, but got {dtype!r}")
        self.dtype, self.scale = dtype, scale

    def transform(self, inpt: Tensor, params: Params) -> Any:
        if not isinstance(self.dtype, dict):
            wanted = self.dtype if F.is_pure_tensor(inpt) or isinstance(inpt, Image) else None
        elif type(inpt) in self.dtype or "others" in self.dtype:
            wanted = self.dtype.get(type(inpt), self.dtype.get("others"))
        else:
            raise ValueError(f'dtype={self.dtype} has no entry for {type(inpt).__name__}, nor one for "others"')
        return inpt if wanted is None else F.to_dtype(inpt, wanted, self.scale)


class ConvertImageDtype(Transform):
    """Change the type of tensors, and scale an image's values so that white stays white."""

    _transformed_types = (Tensor,)

    def __init__(self, dtype: DType = float32) -> None:
        super().__init__()
        self.dtype = dtype

    def transform(self, inpt: Tensor, params: Params) -> Any:
        return F.convert_image_dtype(inpt, self.dtype)


class Normalize(ImageTransform):
    """Subtract each channel's `mean`, and divide by its `std`."""

    def __init__(self, mean: Sequence[float], std: Sequence[float], inplace: bool = False) -> None:
        super().__init__()
        self.mean, self.std, self.inplace = list(mean), list(std), inplace

    def transform(self, inpt: Tensor, params: Params) -> Any:
        return F.normalize(inpt, self.mean, self.std, self.inplace)


explain_errors(globals(), "transforms.v2.")
