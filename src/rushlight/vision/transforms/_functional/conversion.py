"""Converting between PIL images, arrays and tensors, and between ranges of values."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from ...._base.dtypes import dtype as DType
from ...._base.dtypes import float32, float64, get_default_dtype, uint16
from ...._core.argument_errors import explain_errors
from ...._core.recording import require_tensor
from ...._core.tensor_base import wrap, wrap_shared
from ...._functions import from_numpy
from ...._kernels.arrays import Array
from ...._tensor import Tensor
from ..._pillow import pillow
from .images import is_pil, white

if TYPE_CHECKING:
    from PIL.Image import Image

__all__ = ["convert_image_dtype", "normalize", "pil_to_tensor", "to_pil_image", "to_tensor"]

Statistic: TypeAlias = float | Sequence[float] | Array | Tensor

# Scaling by a little less than `white + 1` and truncating gives every integer an equal share of [0, 1].
ALMOST_ONE = 1 - 1e-3

# The modes that pixels of each type and number of channels can have. The first is the default.
_MODES = {
    ("uint8", 1): ("L",),
    ("int16", 1): ("I;16",),
    ("int32", 1): ("I",),
    ("float32", 1): ("F",),
    ("uint8", 2): ("LA",),
    ("uint8", 3): ("RGB", "YCbCr", "HSV"),
    ("uint8", 4): ("RGBA", "CMYK", "RGBX"),
}


def channels_first(pixels: Array) -> Array:
    """A (C, H, W) view of an (H, W) or (H, W, C) array."""
    if pixels.ndim not in (2, 3):
        raise ValueError(f"an image array has shape (H, W) or (H, W, C), but got {list(pixels.shape)}")
    return pixels[None] if pixels.ndim == 2 else pixels.transpose(2, 0, 1)


def to_tensor(pic: Image | Array) -> Tensor:
    """A (C, H, W) tensor from a PIL image or an (H, W, C) array. Bytes are scaled to floats in [0, 1]."""
    if is_pil(pic):
        pixels = np.asarray(pic.convert("L") if pic.mode == "1" else pic)
        if pic.mode == "I;16":
            pixels = pixels.view(np.int16)
    elif isinstance(pic, np.ndarray):
        pixels = pic
    else:
        raise TypeError(f"to_tensor takes a PIL image or an array, but got {type(pic)}")
    planes = channels_first(pixels)
    if planes.dtype != np.uint8:
        return from_numpy(np.ascontiguousarray(planes))
    scaled = planes.astype(get_default_dtype()._numpy, order="C")
    scaled /= 255
    return wrap(scaled)


def pil_to_tensor(pic: Image) -> Tensor:
    """A (C, H, W) copy of a PIL image's pixels, in their own type."""
    if not is_pil(pic):
        raise TypeError(f"pil_to_tensor takes a PIL image, but got {type(pic)}")
    # Pillow stores a true bit as the byte 255, which is not a valid boolean.
    pixels = np.asarray(pic.convert("L")) != 0 if pic.mode == "1" else np.array(pic)
    return wrap_shared(channels_first(pixels.astype(pixels.dtype.newbyteorder("="), copy=False)))


def to_pil_image(pic: Tensor | Array, mode: str | None = None) -> Image:
    """A PIL image from a (C, H, W) tensor or an (H, W, C) array. Floats in [0, 1] become bytes, except in mode "F"."""
    if not isinstance(pic, Tensor | np.ndarray):
        raise TypeError(f"to_pil_image takes a tensor or an array, but got {type(pic)}")
    pixels = pic
    if isinstance(pixels, Tensor):
        pixels = (pixels.permute(1, 2, 0) if pixels.ndim == 3 else pixels).numpy(force=True)
    if pixels.ndim not in (2, 3) or (channels := np.atleast_3d(pixels).shape[2]) > 4:
        raise ValueError(f"to_pil_image takes one image of at most 4 channels, but got shape {list(pic.shape)}")
    if pixels.dtype.kind == "f" and mode != "F":
        pixels = (pixels * 255).astype(np.uint8)
    modes = _MODES.get((pixels.dtype.name, channels), ())
    if mode is None and not modes:
        raise TypeError(f"no PIL mode has {channels} channels of {pixels.dtype}")
    if mode is not None and mode not in modes:
        raise ValueError(f"{channels} channels of {pixels.dtype} cannot have mode {mode!r}; the choices are {modes}")
    image: Image = pillow().frombytes(mode or modes[0], pixels.shape[1::-1], pixels.tobytes())
    return image


def convert_image_dtype(image: Tensor, dtype: DType = float32) -> Tensor:
    """Change an image's type, and scale its values so that white stays white."""
    require_tensor("convert_image_dtype", image, "image")
    if image.dtype is dtype:
        return image
    if dtype.is_floating_point and image.is_floating_point():
        return image.to(dtype)
    # Scaling needs a type that holds the integers' white, or else that would overflow or wrap round to black.
    wide = float64 if float64 in (image.dtype, dtype) or dtype is uint16 else float32
    if dtype.is_floating_point:
        return image.to(wide).div_(white(image.dtype)).to(dtype)
    if image.is_floating_point():
        if dtype.itemsize >= wide.itemsize:
            raise RuntimeError(f"{image.dtype} is too coarse to be scaled to the range of {dtype}")
        return (image.to(wide) * (white(dtype) + ALMOST_ONE)).to(dtype)
    levels, new_levels = white(image.dtype) + 1, white(dtype) + 1
    if levels > new_levels:
        return (image // (levels // new_levels)).to(dtype)
    return (image.long() * (new_levels // levels)).to(dtype)


def normalize(tensor: Tensor, mean: Statistic, std: Statistic, inplace: bool = False) -> Tensor:
    """`(tensor - mean) / std`, with one mean and one deviation for each channel of (..., C, H, W)."""
    if not isinstance(tensor, Tensor) or not tensor.is_floating_point():
        found = tensor.dtype if isinstance(tensor, Tensor) else type(tensor)
        raise TypeError(f"normalize takes a floating-point tensor, such as ToTensor gives, but got {found}")
    if tensor.ndim < 3:
        raise ValueError(f"normalize takes a tensor of shape (..., C, H, W), but got {list(tensor.shape)}")
    centre, spread = _per_channel("mean", mean, tensor), _per_channel("std", std, tensor)
    if np.count_nonzero(spread._array) < spread._array.size:
        raise ValueError(f"normalize would divide by zero: std is {std}, in {tensor.dtype}")
    return (tensor.sub_(centre) if inplace else tensor - centre).div_(spread)


def _per_channel(name: str, given: Statistic, image: Tensor) -> Tensor:
    if isinstance(given, Tensor):
        values = (given.reshape(-1, 1, 1) if given.ndim == 1 else given).to(image.dtype)
    else:
        array = np.array(given, image._array.dtype)
        values = wrap(array.reshape(-1, 1, 1) if array.ndim == 1 else array)
    shape = values._array.shape
    if len(shape) > 2 and shape[-3] not in (1, image._array.shape[-3]):
        raise RuntimeError(f"normalize: {name} is for {shape[-3]} channels, but the image is {list(image.shape)}")
    return values


explain_errors(globals(), "transforms.functional.")
