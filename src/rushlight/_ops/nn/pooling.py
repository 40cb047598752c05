"""Max and average pooling in one, two or three dimensions, with fixed or adaptive windows."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from ..._base.cache import cached
from ..._core.observers import announce
from ..._core.recording import needs_grad, record, require_tensor
from ..._core.shapes import Dims, listed, per_axis
from ..._core.tensor_base import wrap
from ..._kernels import pooling as kernel
from ..._kernels.arrays import FLOAT32, Array, Shape, broadcast, cast
from ..._kernels.resampling import Resampling, adaptive_spans
from ..._kernels.window import Window
from ..checks import as_integer
from ..layout import Order, image_order, laid_out
from ..promotion import widened
from .convolution import convolve
from .resampling import cheapest_first, resample

if TYPE_CHECKING:
    from ..._tensor import Tensor

_INT64 = np.dtype(np.int64)
# From so many taps on, a window is summed an axis at a time. Few channels do not fill the convolution's vectors.
_LEAST_BOX, _LEAST_BOX_OF_FEW, _FEW_CHANNELS = 64, 16, 16
# The size of an axis's sparse matrix, which has to stay in the cache of such matrices.
_MOST_BOX_TERMS = 2**19
# Where PyTorch does not raise a RuntimeError for an input of too few dimensions.
_TOO_FEW_DIMENSIONS: dict[str, type[Exception]] = {
    "avg_pool2d": IndexError,
    "adaptive_avg_pool2d": ValueError,
    "adaptive_avg_pool3d": ValueError,
    "adaptive_max_pool2d": ValueError,
    "adaptive_max_pool3d": ValueError,
}


def max_pool(
    axes: int,
    input: Tensor,
    kernel_size: Dims,
    stride: Dims | None,
    padding: Dims,
    dilation: Dims,
    ceil_mode: bool,
    with_indices: bool,
) -> tuple[Tensor, Tensor | None]:
    name = f"max_pool{axes}d"
    if _is_unbatched(name, axes, input):
        return _unbatched(
            max_pool(axes, input.unsqueeze(0), kernel_size, stride, padding, dilation, ceil_mode, with_indices)
        )
    window = _window(name, input._array.shape[2:], kernel_size, stride, padding, dilation, ceil_mode)
    # In one dimension, PyTorch keeps the format only where it has to find the indices.
    order = None if input._private else image_order(input, allow_1d=with_indices or needs_grad(input))
    return _max_pool(input, window, with_indices, order)


def _max_pool(input: Tensor, window: Window, with_indices: bool, order: Order | None) -> tuple[Tensor, Tensor | None]:
    values, indices = kernel.max_pool(input._array, window, with_indices or needs_grad(input))
    result = laid_out(wrap(values), order)
    name = f"MaxPool{len(window.kernel)}DWithIndicesBackward0"
    if indices is None:
        return announce(name, result, input), None
    record(name, result, (input, lambda grad, indices: _unpool(grad, indices, window.input_size, window), indices))
    return result, laid_out(wrap(indices.astype(_INT64)), order) if with_indices else None


def _unpool(values: Tensor, indices: Array, size: Shape, window: Window | None = None) -> Tensor:
    """Images of zeros with each value added at its index. Knowing the window makes it faster."""
    if window is None:
        images = kernel.unpool(values._array, indices, size)
    else:
        images = kernel.max_pool_gradient(values._array, indices, window)
    return record("MaxPoolBackwardBackward0", wrap(images), (values, _take_indices, indices))


def _take_indices(images: Tensor, indices: Array) -> Tensor:
    size = images._array.shape[2:]
    rule = images, lambda grad, indices: _unpool(grad, indices, size), indices
    return record("AdaptiveMaxPoolBackward0", wrap(kernel.take_indices(images._array, indices)), rule)


def avg_pool(
    axes: int,
    input: Tensor,
    kernel_size: Dims,
    stride: Dims | None,
    padding: Dims,
    ceil_mode: bool,
    count_include_pad: bool,
    divisor_override: int | None,
) -> Tensor:
    name = f"avg_pool{axes}d"
    if _is_unbatched(name, axes, input):
        options = kernel_size, stride, padding, ceil_mode, count_include_pad, divisor_override
        return avg_pool(axes, input.unsqueeze(0), *options).squeeze(0)
    if divisor_override is not None:
        divisor_override = as_integer(name, "divisor_override", divisor_override)
    if divisor_override == 0:
        raise RuntimeError(f"{name}: divisor_override must not be zero")
    window = _window(name, input._array.shape[2:], kernel_size, stride, padding, 1, ceil_mode)
    is_whole = window.kernel == window.input_size and not any(window.padding) and set(window.output_size) == {1}
    if is_whole and input.is_floating_point() and divisor_override is None:
        return laid_out(input.mean(tuple(range(2, 2 + axes)), keepdim=True), _pooled_order(input))
    return _avg_pool(input, window, divisor_override or _cells(window, count_include_pad))


def _avg_pool(input: Tensor, window: Window, divisor: int | Array) -> Tensor:
    """A depthwise convolution whose weights are all equal, or for a large window, sums along each axis in turn."""
    wide = widened(input) if input.is_floating_point() else input.long()
    channels, is_exact = input.shape[1], False
    if input.is_floating_point() and (steps := _box_sums(window, channels)):
        result = resample(wide, steps, _pooled_order(input), f"AvgPool{len(steps)}DBackward0")
    else:
        # A power of two divides exactly, so the weights can do it, which saves a pass.
        is_exact = isinstance(divisor, int) and divisor.bit_count() == 1 and input.is_floating_point()
        weights = broadcast(np.array(1 / divisor if is_exact else 1, wide._array.dtype), (channels, 1, *window.kernel))
        result = convolve(wide, wrap(weights), window, channels)
    if not is_exact:
        counts = divisor if isinstance(divisor, int) else wrap(cast(divisor, wide._array.dtype))
        result = result.div(counts, rounding_mode=None if input.is_floating_point() else "trunc")
    return laid_out(result.to(input.dtype), _pooled_order(input))


def _box_sums(window: Window, channels: int) -> list[tuple[int, Resampling]] | None:
    """The steps that sum each window, unless a convolution is faster."""
    taps = math.prod(window.kernel)
    if taps < (_LEAST_BOX if channels >= _FEW_CHANNELS else _LEAST_BOX_OF_FEW):
        return None
    if channels >= _FEW_CHANNELS and taps == max(window.kernel) and max(window.stride) == 1:
        return None  # along one axis, and with no gaps to skip, both take the same sums
    steps = []
    for axis, (length, stride, _, padding, inputs, outputs) in enumerate(zip(*window, strict=True), start=2):
        if length * outputs + inputs > _MOST_BOX_TERMS:
            return None
        steps.append((axis, Resampling("box", inputs, outputs, None, False, False, FLOAT32, (length, stride, padding))))
    return cheapest_first(steps)


def _pooled_order(input: Tensor) -> Order | None:
    """In three dimensions, only `max_pool` keeps channels last."""
    return image_order(input, allow_1d=True) if input._array.ndim < 5 else None


@cached(megabytes=32)
def _cells(window: Window, count_padding: bool) -> int | Array:
    """How many cells each window averages. What `ceil_mode` adds past the padding never counts."""
    counts = []
    for taps, stride, _, padding, size, outputs in zip(*window, strict=True):
        starts, margin = np.arange(outputs) * stride - padding, padding if count_padding else 0
        counts.append(np.minimum(starts + taps, size + margin) - np.maximum(starts, -margin))
    cells: Array = functools.reduce(np.multiply.outer, counts)
    return int(cells.max()) if cells.min() == cells.max() else cells


def adaptive_avg_pool(axes: int, input: Tensor, output_size: int | Sequence[int | None]) -> Tensor:
    name = f"adaptive_avg_pool{axes}d"
    if _is_unbatched(name, axes, input):
        return adaptive_avg_pool(axes, input.unsqueeze(0), output_size).squeeze(0)
    size = _adaptive_size(name, input, output_size)
    if set(size) == {1}:
        return laid_out(input.mean(tuple(range(2, 2 + axes)), keepdim=True), image_order(input))
    if 0 in size:
        return input.flatten(2)[..., :0].reshape(*input.shape[:2], *size).clone()
    if not input.is_floating_point():
        if window := _even_window(input.shape[2:], size):
            return _avg_pool(input, window, math.prod(window.kernel))
        raise NotImplementedError(f"{name} is not implemented for {input.dtype}")
    # Windows are boxes, so their means can be taken along one axis after another.
    lengths = enumerate(zip(input.shape[2:], size, strict=True), start=2)
    steps = [(axis, Resampling("area", n, outputs, None, False, False, FLOAT32)) for axis, (n, outputs) in lengths]
    steps = cheapest_first([step for step in steps if step[1].inputs != step[1].outputs] or steps[:1])
    return resample(widened(input), steps, _pooled_order(input), f"AdaptiveAvgPool{axes}DBackward0").to(input.dtype)


def adaptive_max_pool(
    axes: int, input: Tensor, output_size: int | Sequence[int | None], with_indices: bool
) -> tuple[Tensor, Tensor | None]:
    name = f"adaptive_max_pool{axes}d"
    if _is_unbatched(name, axes, input):
        return _unbatched(adaptive_max_pool(axes, input.unsqueeze(0), output_size, with_indices))
    size, order = _adaptive_size(name, input, output_size), _pooled_order(input)
    if window := _even_window(input._array.shape[2:], size):
        return _max_pool(input, window, with_indices, order)
    values, indices = kernel.adaptive_max_pool(input._array, size)
    rule = input, _unpool, indices, input._array.shape[2:]
    result = record(f"AdaptiveMaxPool{axes}DBackward0", laid_out(wrap(values), order), rule)
    return result, laid_out(wrap(indices.astype(_INT64)), order) if with_indices else None


@cached(megabytes=1)
def _even_window(input_size: Shape, size: Shape) -> Window | None:
    """The fixed window that adaptive pooling amounts to, if its spans are evenly spaced and equal."""
    taps, strides = [], []
    for inputs, outputs in zip(input_size, size, strict=True):
        spans = adaptive_spans(inputs, outputs)
        stride = int(spans[1, 0]) if outputs > 1 else 1
        if not (outputs and stride) or (spans != spans[0] + stride * np.arange(outputs)[:, None]).any():
            return None
        taps.append(int(spans[0, 1]))
        strides.append(stride)
    return Window(tuple(taps), tuple(strides), (1,) * len(size), (0,) * len(size), input_size, size)


def _adaptive_size(name: str, input: Tensor, output_size: int | Sequence[int | None]) -> Shape:
    size, given = input.shape[2:], listed(output_size)
    if isinstance(given, Sequence):
        if len(given) != len(size):
            raise RuntimeError(f"{name}: output_size must have {len(size)} entries, but got {list(given)}")
        given = [s if o is None else o for s, o in zip(size, given, strict=True)]
    return per_axis(name, "output_size", given, len(size), 0)


def _is_unbatched(name: str, axes: int, input: Tensor) -> bool:
    require_tensor(name, input)
    shape = input._array.shape
    if len(shape) not in (axes + 1, axes + 2) or 0 in shape[-axes - 1 :]:
        raise (_TOO_FEW_DIMENSIONS.get(name, RuntimeError) if len(shape) <= axes else RuntimeError)(
            f"{name}: Expected a {axes + 1}D or {axes + 2}D tensor in which only the batch may be empty, "
            f"but got {list(shape)}"
        )
    if input._array.dtype.kind == "b":
        raise NotImplementedError(f"{name} is not implemented for torch.bool")
    return len(shape) == axes + 1


def _unbatched(results: tuple[Tensor, Tensor | None]) -> tuple[Tensor, Tensor | None]:
    values, indices = results
    return values.squeeze(0), None if indices is None else indices.squeeze(0)


@cached(megabytes=2)
def _window(
    name: str, size: Shape, kernel_size: Dims, stride: Dims | None, padding: Dims, dilation: Dims, ceil_mode: bool
) -> Window:
    taps = per_axis(name, "kernel_size", kernel_size, len(size), 1)
    if stride is None or (isinstance(stride, Sequence) and not stride):
        stride = taps
    strides = per_axis(name, "stride", stride, len(size), 1)
    pads = per_axis(name, "padding", padding, len(size), 0)
    if any(pad > tap // 2 for pad, tap in zip(pads, taps, strict=True)):
        raise RuntimeError(f"{name}: pad should be at most half of kernel size, but got {list(pads)} and {list(taps)}")
    window = Window.over(size, taps, strides, per_axis(name, "dilation", dilation, len(size), 1), pads, ceil_mode)
    if min(window.output_size) < 1:
        raise RuntimeError(
            f"{name}: Given input size {list(size)} and kernel size {list(taps)}, the calculated output size "
            f"{list(window.output_size)} is too small"
        )
    return window
