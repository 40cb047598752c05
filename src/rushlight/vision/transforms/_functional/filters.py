"""Blurring and sharpening."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ...._core.argument_errors import explain_errors
from ...._kernels.arrays import Array
from ...._tensor import Tensor
from ....nn.functional import conv2d, pad
from .color import blend, enhanced, require_grey_or_rgb, require_non_negative
from .conversion import pil_to_tensor, to_pil_image
from .images import Ints, Picture, as_float_batch, is_tensor, read_pair, read_size, restored

__all__ = ["adjust_sharpness", "gaussian_blur"]

_SMOOTHING = np.array([[1, 1, 1], [1, 5, 1], [1, 1, 1]]) / 13


def read_kernel_size(kernel_size: Ints) -> tuple[int, int]:
    sizes = read_size("kernel_size", kernel_size)
    if any(size <= 0 or size % 2 == 0 for size in sizes):
        raise ValueError(f"kernel_size must be odd and positive, but got {kernel_size}")
    return sizes


def gaussian_blur(img: Picture, kernel_size: Ints, sigma: float | Sequence[float] | None = None) -> Picture:
    """Blur, with the borders reflected. Both settings are one number or (x, y); `sigma` follows the size by default."""
    if not is_tensor(img):
        return to_pil_image(gaussian_blur(pil_to_tensor(img), kernel_size, sigma), img.mode)
    width, height = read_kernel_size(kernel_size)
    sigma_x, sigma_y = (0.15 * width + 0.35, 0.15 * height + 0.35) if sigma is None else read_pair("sigma", sigma)
    if min(sigma_x, sigma_y) <= 0:
        raise ValueError(f"sigma must be positive, but got {sigma}")
    padded = pad(as_float_batch(img), (width // 2, width // 2, height // 2, height // 2), "reflect")
    along_rows = _filtered(padded, _gaussian_kernel(width, sigma_x)[None, :])
    return restored(_filtered(along_rows, _gaussian_kernel(height, sigma_y)[:, None]), img)


def adjust_sharpness(img: Picture, sharpness_factor: float) -> Picture:
    """Factor 0 gives a smoothed image, and 1 the image itself. The outermost pixels stay as they are."""
    if not is_tensor(img):
        return enhanced("Sharpness", img, sharpness_factor)
    require_non_negative("sharpness_factor", sharpness_factor)
    require_grey_or_rgb(img)
    if min(img.shape[-2:]) < 3:
        return img
    smooth = img.clone()
    smooth[..., 1:-1, 1:-1] = restored(_filtered(as_float_batch(img), _SMOOTHING), img)
    return blend(img, smooth, sharpness_factor)


def _gaussian_kernel(size: int, sigma: float | Tensor) -> Array | Tensor:
    offsets = np.arange(size) - size // 2
    if isinstance(sigma, Tensor) and sigma.requires_grad:
        return (-0.5 * (sigma.new_tensor(offsets) / sigma) ** 2).softmax(0)
    heights = np.exp(-0.5 * (offsets / float(sigma)) ** 2)
    weights: Array = heights / heights.sum()
    return weights


def _filtered(batch: Tensor, kernel: Array | Tensor) -> Tensor:
    channels = batch.shape[1]
    weights = kernel.to(batch.dtype) if isinstance(kernel, Tensor) else batch.new_tensor(kernel)
    return conv2d(batch, weights.expand(channels, 1, *kernel.shape), groups=channels)


explain_errors(globals(), "transforms.functional.")
