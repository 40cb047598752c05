"""Changing the colours of an image."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ...._base.dtypes import float32, uint8
from ...._core.argument_errors import explain_errors
from ...._core.tensor_base import wrap
from ...._functions import stack
from ...._kernels.arrays import Array
from ...._tensor import Tensor
from ..._pillow import pillow
from .conversion import ALMOST_ONE, convert_image_dtype
from .images import Picture, get_dimensions, is_tensor, white

if TYPE_CHECKING:
    from PIL.Image import Image

__all__ = [
    "adjust_brightness", "adjust_contrast", "adjust_gamma", "adjust_hue", "adjust_saturation", "autocontrast",
    "equalize", "invert", "posterize", "rgb_to_grayscale", "solarize", "to_grayscale",
]  # fmt: skip


def require_grey_or_rgb(img: Tensor) -> int:
    """The number of channels, which must be 1 or 3."""
    channels = get_dimensions(img)[0]
    if channels not in (1, 3):
        raise TypeError(f"expected an image of shape (..., 1 or 3, H, W), but got {list(img.shape)}")
    return channels


def require_non_negative(name: str, value: float) -> None:
    if value < 0:
        raise ValueError(f"{name} must not be negative, but got {value}")


def blend(img: Tensor, plain: Tensor | float, factor: float) -> Tensor:
    """`plain` at factor 0 and `img` at 1. Larger factors exaggerate the difference."""
    return (float(factor) * img + (1.0 - float(factor)) * plain).clamp(0, white(img.dtype)).to(img.dtype)


def enhanced(quality: str, img: Image, factor: float) -> Image:
    """Pillow's own `blend`, for one of the classes of `ImageEnhance`."""
    result: Image = getattr(pillow("ImageEnhance"), quality)(img).enhance(factor)
    return result


def _image_op(name: str, img: Image, *settings: float) -> Image:
    result: Image = getattr(pillow("ImageOps"), name)(img, *settings)
    return result


def rgb_to_grayscale(img: Picture, num_output_channels: int = 1) -> Picture:
    """The brightness of each pixel, in one channel or in three equal ones. A grey tensor keeps its one channel."""
    if num_output_channels not in (1, 3):
        raise ValueError(f"num_output_channels must be 1 or 3, but got {num_output_channels}")
    if not is_tensor(img):
        return img.convert("L") if num_output_channels == 1 else img.convert("L").convert("RGB")
    if require_grey_or_rgb(img) == 1:
        return img.clone()
    red, green, blue = img.split(1, -3)
    grey = (0.2989 * red + 0.587 * green + 0.114 * blue).to(img.dtype)
    return grey if num_output_channels == 1 else grey.expand(img.shape)


to_grayscale = rgb_to_grayscale


def adjust_brightness(img: Picture, brightness_factor: float) -> Picture:
    """Factor 0 gives black, and 1 the image itself."""
    if not is_tensor(img):
        return enhanced("Brightness", img, brightness_factor)
    require_non_negative("brightness_factor", brightness_factor)
    require_grey_or_rgb(img)
    return blend(img, 0, brightness_factor)


def adjust_contrast(img: Picture, contrast_factor: float) -> Picture:
    """Factor 0 gives the image's mean grey, and 1 the image itself."""
    if not is_tensor(img):
        return enhanced("Contrast", img, contrast_factor)
    require_non_negative("contrast_factor", contrast_factor)
    grey = rgb_to_grayscale(img)
    return blend(img, (grey if img.is_floating_point() else grey.float()).mean((-2, -1), True), contrast_factor)


def adjust_saturation(img: Picture, saturation_factor: float) -> Picture:
    """Factor 0 gives the image in grey, and 1 the image itself."""
    if not is_tensor(img):
        return enhanced("Color", img, saturation_factor)
    require_non_negative("saturation_factor", saturation_factor)
    return img if require_grey_or_rgb(img) == 1 else blend(img, rgb_to_grayscale(img), saturation_factor)


def adjust_hue(img: Picture, hue_factor: float) -> Picture:
    """Turn the colour wheel by a fraction of a full turn, from -0.5 to 0.5."""
    if not -0.5 <= hue_factor <= 0.5:
        raise ValueError(f"hue_factor must be in [-0.5, 0.5], but got {hue_factor}")
    if is_tensor(img):
        if require_grey_or_rgb(img) == 1:
            return img
        return convert_image_dtype(_turn_hue(convert_image_dtype(img, float32), hue_factor), img.dtype)
    if img.mode in ("1", "L", "I", "F"):
        return img
    levels, step = list(range(256)), int(hue_factor * 255) % 256
    return img.convert("HSV").point(levels[step:] + levels[:step] + levels + levels).convert(img.mode)


def _turn_hue(img: Tensor, turn: float) -> Tensor:
    red, green, blue = img.unbind(-3)
    brightest = img.max(-3)[0]
    chroma = brightest - img.min(-3)[0]
    divisor = chroma.where(chroma != 0, 1)
    # The wheel is 6 long, with red at 0, green at 2 and blue at 4.
    hue = ((blue - red) / divisor + 2).where(brightest == green, (red - green) / divisor + 4)
    hue = ((green - blue) / divisor).where(brightest == red, hue) + 6 * turn
    # A channel is brightest within 1 of its own place, and darkest from 2 away.
    distances = [((hue - place + 3) % 6 - 3).abs() for place in (0, 2, 4)]
    return stack([brightest - chroma * (distance - 1).clamp(0, 1) for distance in distances], -3)


def adjust_gamma(img: Picture, gamma: float, gain: float = 1) -> Picture:
    """`gain * img ** gamma`, on a scale where white is 1."""
    require_non_negative("gamma", gamma)
    if not is_tensor(img):
        curve = [int((255 + ALMOST_ONE) * gain * (level / 255) ** gamma) for level in range(256)]
        return img.convert("RGB").point(curve * 3).convert(img.mode)
    unit = img if img.is_floating_point() else convert_image_dtype(img, float32)
    return convert_image_dtype((gain * unit**gamma).clamp(0, 1), img.dtype)


def invert(img: Picture) -> Picture:
    """The negative of an image."""
    return white(img.dtype) - img if is_tensor(img) else _image_op("invert", img)


def solarize(img: Picture, threshold: float) -> Picture:
    """Invert the values that reach `threshold`."""
    if not is_tensor(img):
        return _image_op("solarize", img, threshold)
    if threshold > white(img.dtype):
        raise TypeError(f"threshold {threshold} is above white, which is {white(img.dtype)} in {img.dtype}")
    return invert(img).where(img >= threshold, img)


def posterize(img: Picture, bits: int) -> Picture:
    """Keep the highest `bits` bits of each value."""
    if not 0 <= bits <= 8:
        raise ValueError(f"bits must be from 0 to 8, but got {bits}")
    if not is_tensor(img):
        return _image_op("posterize", img, bits)
    levels = 1 << bits
    if img.is_floating_point():
        return (img * levels).floor().clamp(0, levels - 1) / levels
    return img & (white(img.dtype) ^ (white(img.dtype) >> bits))


def autocontrast(img: Picture) -> Picture:
    """Stretch each channel so that its darkest value is black and its brightest white."""
    return stretched(img) if is_tensor(img) else _image_op("autocontrast", img)


def stretched(img: Tensor, by_division: bool = False) -> Tensor:
    """The two versions scale in different ways, and truncating to bytes shows the difference in their rounding."""
    values, top = img if img.is_floating_point() else img.float(), white(img.dtype)
    low = values.amin((-2, -1), True)
    span = values.amax((-2, -1), True) - low
    divisor = span.where(span != 0, top)
    scaled = (values - low) / (divisor * (1 / top)) if by_division else (values - low) * (top / divisor)
    return scaled.where(span != 0, values).clamp(0, top).to(img.dtype)


def equalize(img: Picture) -> Picture:
    """Remap each channel so that its 256 levels are about equally common."""
    if not is_tensor(img):
        return _image_op("equalize", img)
    planes = convert_image_dtype(img, uint8)._array.reshape(-1, *img.shape[-2:])
    result = np.array([_equalized(plane) for plane in planes], np.uint8)
    return convert_image_dtype(wrap(result.reshape(img.shape)), img.dtype)


def _equalized(plane: Array) -> Array:
    counts = np.bincount(plane.ravel())
    per_level = counts[:-1].sum() // 255
    if per_level == 0:
        return plane
    darker = counts.cumsum() - counts
    result: Array = np.minimum((darker + per_level // 2) // per_level, 255)[plane]
    return result


explain_errors(globals(), "transforms.functional.")
