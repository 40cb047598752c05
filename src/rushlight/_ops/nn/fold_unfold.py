"""`unfold`, which copies out each window of an image, and its adjoint `fold`, which adds them back."""

from __future__ import annotations

import math
import operator
from typing import TYPE_CHECKING

import numpy as np

from ..._core.recording import record, require_tensor
from ..._core.shapes import Dims, per_axis
from ..._core.tensor_base import wrap
from ..._kernels import quiet
from ..._kernels.arrays import Array, Shape, copy_into, empty, zeros
from ..._kernels.window import Window

if TYPE_CHECKING:
    from ..._tensor import Tensor


def unfold(input: Tensor, kernel_size: Dims, dilation: Dims = 1, padding: Dims = 0, stride: Dims = 1) -> Tensor:
    """(N, C, H, W) as (N, C * taps, windows): a column for each window. N may be left out."""
    require_tensor("unfold", input)
    if input.ndim not in (3, 4) or 0 in input.shape[-3:]:
        raise RuntimeError(
            f"unfold: Expected a 3D or 4D tensor in which only the batch may be empty, but got {list(input.shape)}"
        )
    return _unfold(input, _window("unfold", input._array.shape[-2:], kernel_size, dilation, padding, stride))


def fold(
    input: Tensor, output_size: Dims, kernel_size: Dims, dilation: Dims = 1, padding: Dims = 0, stride: Dims = 1
) -> Tensor:
    """(N, C * taps, windows) as (N, C, *output_size), summing where windows overlap. N may be left out."""
    require_tensor("fold", input)
    size = per_axis("fold", "output_size", output_size, 2, 1)
    window = _window("fold", size, kernel_size, dilation, padding, stride)
    taps, count = math.prod(window.kernel), math.prod(window.output_size)
    if input.ndim not in (2, 3) or not input.shape[-2] or input.shape[-2] % taps or input.shape[-1] != count:
        raise RuntimeError(
            f"fold: kernel_size {list(window.kernel)} over output_size {list(size)} needs an input of shape "
            f"(N, C * {taps}, {count}), but got {list(input.shape)}"
        )
    return _fold(input, window)


def _unfold(images: Tensor, window: Window) -> Tensor:
    *batch, channels = images._array.shape[:-2]
    shape, array = (*batch, channels, *window.kernel, *window.output_size), images._array
    if _is_unpadded(array, window):
        columns = copy_into(empty(shape, array.dtype), _windows_of(array, window))
    else:
        columns = zeros(shape, array.dtype, array)
        for tap, inputs, outputs in window.taps():
            copy_into(columns[..., tap[0], tap[1], :, :][outputs], array[inputs])
    result = wrap(columns.reshape(*batch, channels * math.prod(window.kernel), math.prod(window.output_size)))
    return record("Im2ColBackward0", result, (images, lambda grad: _fold(grad, window)))


def _fold(columns: Tensor, window: Window) -> Tensor:
    *batch, rows = columns._array.shape[:-1]
    channels = rows // math.prod(window.kernel)
    windows = columns._array.reshape(*batch, channels, *window.kernel, *window.output_size)
    images = zeros((*batch, channels, *window.input_size), windows.dtype, windows)
    overlaps = any((k - 1) * d >= s for k, s, d in zip(window.kernel, window.stride, window.dilation, strict=True))
    if _is_unpadded(images, window) and not overlaps:
        copy_into(_windows_of(images, window), windows)
    else:
        for tap, inputs, outputs in window.taps():
            quiet().run(np.add, images[inputs], windows[..., tap[0], tap[1], :, :][outputs], images[inputs])
    return record("Col2ImBackward0", wrap(images), (columns, lambda grad: _unfold(grad, window)))


def _is_unpadded(images: Array, window: Window) -> bool:
    return type(images) is np.ndarray and not any(window.padding)


def _windows_of(images: Array, window: Window) -> Array:
    """A view with two axes for the taps, and then two for the windows."""
    steps = images.strides[-2:]
    strides = (*images.strides[:-2], *map(operator.mul, 2 * steps, (*window.dilation, *window.stride)))
    return np.lib.stride_tricks.as_strided(images, (*images.shape[:-2], *window.kernel, *window.output_size), strides)


def _window(name: str, size: Shape, kernel_size: Dims, dilation: Dims, padding: Dims, stride: Dims) -> Window:
    window = Window.over(
        size,
        per_axis(name, "kernel_size", kernel_size, 2, 1),
        per_axis(name, "stride", stride, 2, 1),
        per_axis(name, "dilation", dilation, 2, 1),
        per_axis(name, "padding", padding, 2, 0),
    )
    if min(window.output_size) < 1:
        raise RuntimeError(
            f"{name}: kernel_size {list(window.kernel)} with dilation {list(window.dilation)} does not fit "
            f"size {list(size)} with padding {list(window.padding)}"
        )
    return window
