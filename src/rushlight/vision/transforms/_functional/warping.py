"""Rotations, affine maps and changes of perspective.

Each is a matrix that takes a point of the result to the point of the source that it shows.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from numbers import Real

import numpy as np

from ...._core.argument_errors import explain_errors
from ...._core.tensor_base import wrap
from ...._kernels import blas
from ...._kernels.arrays import Array
from ...._tensor import Tensor
from ....nn.functional import grid_sample
from ..._pillow import pillow
from .images import (
    Fill,
    Interpolation,
    InterpolationMode,
    Picture,
    as_float_batch,
    channel_fills,
    check_length,
    get_image_size,
    is_tensor,
    pil_modes_mapping,
    pillow_fill,
    read_interpolation,
    read_pair,
    restored,
)

__all__ = ["affine", "perspective", "rotate"]


def rotate(
    img: Picture,
    angle: float,
    interpolation: Interpolation = InterpolationMode.NEAREST,
    expand: bool = False,
    center: Sequence[float] | None = None,
    fill: Fill = None,
) -> Picture:
    """Turn anticlockwise by `angle` degrees about `center`, (x, y). With `expand`, the result grows to hold it all."""
    _check_placement(angle, center)
    mode = read_interpolation(interpolation)
    if not is_tensor(img):
        pivot = None if center is None else (center[0], center[1])
        code = pillow().Resampling(pil_modes_mapping[mode])
        return img.rotate(angle, code, expand, pivot, fillcolor=pillow_fill(fill, img))
    size = np.array(get_image_size(img))
    matrix = _inverse_affine(-angle, (0, 0), 1, (0, 0), np.zeros(2) if center is None else center - size / 2)
    return _affine_tensor(img, matrix, _bounding_size(matrix, size) if expand else size, mode, fill)


def affine(
    img: Picture,
    angle: float,
    translate: Sequence[float],
    scale: float,
    shear: float | Sequence[float],
    interpolation: Interpolation = InterpolationMode.NEAREST,
    fill: Fill = None,
    center: Sequence[float] | None = None,
) -> Picture:
    """Shear, scale and turn clockwise about `center`, and then move by `translate`. Angles are in degrees."""
    _check_placement(angle, center)
    check_length("translate", translate)
    if scale <= 0:
        raise ValueError(f"scale must be positive, but got {scale}")
    mode = read_interpolation(interpolation)
    slants = read_pair("shear", shear) if isinstance(shear, Sequence) else (shear, 0)
    size = np.array(get_image_size(img))
    pivot = size / 2 if center is None else np.array(center)
    if is_tensor(img):
        return _affine_tensor(img, _inverse_affine(angle, translate, scale, slants, pivot - size / 2), size, mode, fill)
    terms = _inverse_affine(angle, translate, scale, slants, pivot).ravel().tolist()
    return img.transform(img.size, pillow().AFFINE, terms, pil_modes_mapping[mode], fillcolor=pillow_fill(fill, img))


def perspective(
    img: Picture,
    startpoints: Sequence[Sequence[int]],
    endpoints: Sequence[Sequence[int]],
    interpolation: Interpolation = InterpolationMode.BILINEAR,
    fill: Fill = None,
) -> Picture:
    """Warp so that the four `startpoints`, each (x, y), move to the four `endpoints`."""
    mode, terms = read_interpolation(interpolation), _homography(startpoints, endpoints)
    if not is_tensor(img):
        code, colour = pil_modes_mapping[mode], pillow_fill(fill, img)
        return img.transform(img.size, pillow().PERSPECTIVE, terms.tolist(), code, fillcolor=colour)
    batch, size = as_float_batch(img), np.array(get_image_size(img))
    matrix = np.append(terms, 1).reshape(3, 3).astype(batch._array.dtype)
    grid = _mapped(_in_grid_units(matrix[:2], size), size, np.zeros(2)) / _mapped(matrix[2:], size, np.zeros(2)) - 1
    return restored(_sample(batch, grid, mode, fill), img)


def _check_placement(angle: float, center: Sequence[float] | None) -> None:
    if not isinstance(angle, Real):
        raise TypeError(f"angle must be a number, but got {angle!r}")
    if center is not None:
        check_length("center", center)


def _inverse_affine(
    angle: float, translate: Sequence[float], scale: float, shear: Sequence[float], pivot: Array
) -> Array:
    """The 2x3 matrix that undoes each step of `affine`, last first."""
    cos, sin = math.cos(math.radians(angle)), math.sin(math.radians(angle))
    slope_x, slope_y = (math.tan(math.radians(slant)) for slant in shear)
    unshear = blas.call(np.matmul, [[1, slope_x], [0, 1]], [[1, 0], [slope_y, 1]])
    linear = blas.call(np.matmul, unshear, [[cos, sin], [-sin, cos]]) / scale
    return np.column_stack([linear, pivot - blas.call(np.matmul, linear, pivot + translate)])


def _homography(startpoints: Sequence[Sequence[int]], endpoints: Sequence[Sequence[int]]) -> Array:
    """The eight terms of `(u, v) = (ax + by + c, dx + ey + f) / (gx + hy + 1)` that take each end to its start."""
    if len(startpoints) != 4 or len(endpoints) != 4:
        raise ValueError(f"perspective needs four corners before and after, but got {startpoints} and {endpoints}")
    equations = []
    for (u, v), (x, y) in zip(startpoints, endpoints, strict=True):
        equations += [[x, y, 1, 0, 0, 0, -u * x, -u * y], [0, 0, 0, x, y, 1, -v * x, -v * y]]
    terms: Array = blas.call(np.linalg.lstsq, np.array(equations, float), np.array(startpoints, float).ravel())[0]
    return terms.astype(np.float32)


def _bounding_size(matrix: Array, size: Array) -> Array:
    """The (width, height) in whole pixels around the mapped corners."""
    corners = np.array([[-1, -1], [-1, 1], [1, -1], [1, 1]]) * size / 2
    # Rounding stops a quarter turn from gaining a pixel through the error in its cosine.
    mapped = (blas.call(np.matmul, corners, matrix[:, :2].T) + matrix[:, 2] + size / 2).round(4)
    extent: Array = np.ceil(mapped.max(0)) - np.floor(mapped.min(0))
    return extent.astype(int)


def _in_grid_units(matrix: Array, size: Array) -> Array:
    """The same map into an image of this (width, height), on the scale where each side is 2 long."""
    scaled: Array = matrix / (size[:, None] / 2).astype(matrix.dtype)
    return scaled


def _mapped(matrix: Array, size: Array, origin: Array) -> Tensor:
    """`matrix @ (x, y, 1)` at the centre of each pixel of an image of this (width, height), measured from `origin`."""
    x, y = ((np.arange(n) + 0.5 - start).astype(matrix.dtype) for n, start in zip(size, origin, strict=True))
    return wrap(x[:, None] * matrix[:, 0] + y[:, None, None] * matrix[:, 1] + matrix[:, 2])


def _affine_tensor(img: Tensor, matrix: Array, size: Array, mode: InterpolationMode, fill: Fill) -> Tensor:
    """`matrix` measures from the middle of the image, and `size` is the (width, height) of the result."""
    batch = as_float_batch(img)
    to_grid = _in_grid_units(matrix.astype(batch._array.dtype), np.array(get_image_size(img)))
    return restored(_sample(batch, _mapped(to_grid, size, size / 2), mode, fill), img)


def _sample(batch: Tensor, grid: Tensor, mode: InterpolationMode, fill: Fill) -> Tensor:
    if mode not in (InterpolationMode.NEAREST, InterpolationMode.BILINEAR):
        raise ValueError(f"a tensor is warped with NEAREST or BILINEAR interpolation, but got {mode}")
    result = grid_sample(batch, grid.expand(len(batch), *grid.shape), mode.value, align_corners=False)
    if fill is None:
        return result
    colour = batch.new_tensor(channel_fills(fill, batch.shape[1])).reshape(-1, 1, 1)
    coverage = grid_sample(batch.new_ones(1, 1, *batch.shape[2:]), grid[None], mode.value, align_corners=False)
    return result * coverage + (1 - coverage) * colour


explain_errors(globals(), "transforms.functional.")
