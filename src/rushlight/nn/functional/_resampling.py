"""Resizing images, one axis at a time."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from ..._base.dtypes import float64, uint8
from ..._base.warning import warn
from ..._core.recording import require_tensor
from ..._core.shapes import Dims
from ..._kernels.arrays import Shape
from ..._kernels.resampling import Resampling
from ..._ops.checks import require_constant, require_floating
from ..._ops.layout import image_order, laid_out
from ..._ops.nn.pooling import adaptive_avg_pool
from ..._ops.nn.resampling import cheapest_first, resample
from ..._ops.promotion import widened
from ..._ops.shape.pixel_shuffles import channel_shuffle, pixel_shuffle, pixel_unshuffle
from ..._tensor import Tensor

__all__ = [
    "channel_shuffle", "interpolate", "pixel_shuffle", "pixel_unshuffle", "upsample", "upsample_bilinear",
    "upsample_nearest",
]  # fmt: skip

Factors: TypeAlias = float | Sequence[float]

# For each mode, the method along one axis, and the numbers of axes that it accepts.
_MODES = {
    "nearest": ("nearest", (1, 2, 3)),
    "nearest-exact": ("nearest-exact", (1, 2, 3)),
    "area": ("area", (1, 2, 3)),
    "linear": ("linear", (1,)),
    "bilinear": ("linear", (2,)),
    "trilinear": ("linear", (3,)),
    "bicubic": ("cubic", (2,)),
    "lanczos": ("lanczos", (2,)),
}


def interpolate(
    input: Tensor,
    size: Dims | None = None,
    scale_factor: Factors | None = None,
    mode: str = "nearest",
    align_corners: bool | None = None,
    recompute_scale_factor: bool | None = None,
    antialias: bool = False,
) -> Tensor:
    """Resize the last one, two or three dimensions of (N, C, ...) to `size`, or by `scale_factor`.

    `mode` is "nearest", "nearest-exact", "area", "linear", "bilinear", "trilinear", "bicubic" or "lanczos".
    `align_corners` keeps the centres of the corner pixels in place, rather than their outer edges.
    """
    require_tensor("interpolate", input)
    size, factors = _output_size(input, size, scale_factor, recompute_scale_factor)
    method = _method(input, mode, align_corners, antialias)
    if method == "area":
        return adaptive_avg_pool(len(size), input, size)
    if not recompute_scale_factor:
        require_constant("interpolate", "scale_factor", scale_factor)
    if 0 in input.shape[1:] or min(size) < 1:
        raise RuntimeError(
            f"interpolate: only the batch may be empty, but got {list(input.shape)} and size {list(size)}"
        )

    # PyTorch finds the nearest pixels of a small image in float32, and ignores a factor that keeps or doubles a size.
    is_nearest = method.startswith("nearest")
    is_small = is_nearest and len(size) == 2 and sum(size) <= 128
    is_precise = (input.dtype is float64 and not is_small) or (input.dtype is uint8 and not is_nearest)
    precision = np.dtype(np.float64 if is_precise else np.float32)
    steps = []
    for axis, outputs, factor in reversed(list(zip(range(2, input.ndim), size, factors, strict=True))):
        inputs = input.shape[axis]
        if is_small and method == "nearest" and outputs in (inputs, 2 * inputs):
            factor = None
        if inputs != outputs or (factor not in (None, 1) and method != "linear" and not antialias):
            resampling = Resampling(method, inputs, outputs, factor, bool(align_corners), bool(antialias), precision)
            steps.append((axis, resampling))
    if not steps:
        return laid_out(input.clone(), image_order(input))
    # Bytes are rounded after each axis, so for them PyTorch's order counts.
    if is_nearest or input.dtype is not uint8:
        steps = cheapest_first(steps)
    return resample(widened(input), steps, image_order(input), "UpsampleBackward0").to(input.dtype)


def _output_size(
    input: Tensor, size: Dims | None, scale_factor: Factors | None, recompute: bool | None
) -> tuple[Shape, Sequence[float | None]]:
    """Also the factor that spaces the samples along each axis, where that is not the ratio of the sizes."""
    if (size is None) == (scale_factor is None):
        raise ValueError(f"interpolate needs one of size and scale_factor, but got {size} and {scale_factor}")
    lengths = input.shape[2:]
    given: Any = scale_factor if size is None else size
    values = given if isinstance(given, tuple | list) else [given] * len(lengths)
    if len(values) != len(lengths):
        raise ValueError(f"interpolate: input {list(input.shape)} has {len(lengths)} dimensions to resize, not {given}")
    if size is not None:
        if recompute:
            raise ValueError(f"interpolate: recompute_scale_factor is not meaningful with an explicit size, {size}")
        return tuple(map(operator.index, values)), [None] * len(lengths)
    factors = [float(value) for value in values]
    scaled = tuple(math.floor(length * factor) for length, factor in zip(lengths, factors, strict=True))
    return scaled, [None] * len(lengths) if recompute else factors


def _method(input: Tensor, mode: str, align_corners: bool | None, antialias: bool) -> str:
    if align_corners is not None and mode in ("nearest", "nearest-exact", "area"):
        raise ValueError(f"interpolate: align_corners={align_corners} has no meaning in mode {mode!r}")
    if antialias and (mode not in ("bilinear", "bicubic", "lanczos") or input.ndim != 4):
        raise ValueError(
            f"interpolate: antialias needs a 4D input and mode 'bilinear', 'bicubic' or 'lanczos', "
            f"but got {list(input.shape)} and {mode!r}"
        )
    method, axes = _MODES.get(mode, ("", ()))
    if input.ndim - 2 not in axes:
        raise NotImplementedError(f"interpolate has no mode {mode!r} for a {input.ndim}D input, {list(input.shape)}")
    if mode == "lanczos" and (align_corners or not antialias):
        raise ValueError(
            f"interpolate: mode 'lanczos' needs antialias and no align_corners, but got {antialias=}, {align_corners=}"
        )
    if input.dtype is not uint8 or mode in ("linear", "trilinear", "area"):
        require_floating("interpolate", input)
    return method


def upsample(
    input: Tensor,
    size: Dims | None = None,
    scale_factor: Factors | None = None,
    mode: str = "nearest",
    align_corners: bool | None = None,
) -> Tensor:
    """A deprecated name for `interpolate`."""
    _warn_deprecated("upsample")
    return interpolate(input, size, scale_factor, mode, align_corners)


def upsample_nearest(input: Tensor, size: Dims | None = None, scale_factor: Factors | None = None) -> Tensor:
    """A deprecated form of `interpolate` in mode "nearest"."""
    _warn_deprecated("upsample_nearest")
    return interpolate(input, size, scale_factor)


def upsample_bilinear(input: Tensor, size: Dims | None = None, scale_factor: Factors | None = None) -> Tensor:
    """A deprecated form of `interpolate` in mode "bilinear", with aligned corners."""
    _warn_deprecated("upsample_bilinear")
    return interpolate(input, size, scale_factor, "bilinear", align_corners=True)


def _warn_deprecated(name: str) -> None:
    warn(f"nn.functional.{name} is deprecated; use nn.functional.interpolate")
