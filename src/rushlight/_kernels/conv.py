"""Convolution: its output, its input gradient and its weight gradient.

Images are indexed (batch, channel, ...) and come back channels-last in memory. Weights are
indexed (output channel, input channel within the group, ...).
"""

from __future__ import annotations

import itertools
import math
import os

import numpy as np

from . import backend
from .arrays import (
    Array,
    Shape,
    cast,
    channels_last,
    contiguous,
    empty,
    empty_channels_last,
    has_typed_kernels,
    is_half,
    trailing,
    widen,
    zeros,
)
from .backend import quiet
from .elementwise import evaluate
from .matmul import matmul
from .primitives import primitive
from .window import Window, has_wide_gaps, is_oversized, long_axes


class _Winograd:
    """Set `enabled` to False for direct convolution only: slower, with the error of a plain sum."""

    __slots__ = ("enabled",)

    def __init__(self) -> None:
        self.enabled = os.environ.get("RUSHLIGHT_WINOGRAD", "1").strip().lower() not in ("0", "false", "off", "no")


winograd = _Winograd()

# Up to this many channels, the kernels gather from any layout faster than a conversion (layer sweep).
_FEW_CHANNELS = 4
# In multiply-adds, what it takes to move an element and to make a call from Python (fitted to random long kernels).
_MOVE_COST, _CALL_COST = 128, 300_000
# The most elements of windows that are held before they are added up.
_MOST_PARTS = 2**25


@primitive
def output(input: Array, weight: Array, bias: Array | None, window: Window, groups: int) -> Array:
    if is_half(input.dtype):
        return cast(output(widen(input), widen(weight), _widen_bias(bias), window, groups), input.dtype)
    if not has_typed_kernels(input) or is_oversized(window):
        return quiet().run(_output_twin, input, weight, bias, window, groups)
    out = empty_channels_last((len(input), len(weight), *window.output_size), input.dtype)
    weight, bias = contiguous(weight), None if bias is None else contiguous(bias)
    if not _is_light_depthwise(weight, groups, window):
        input = _readable(input, weight.shape[1], len(weight) // groups, window)
    backend.native.conv_output(input, weight, bias, out, *_geometry(window, groups))
    return out


@primitive
def input_gradient(grad: Array, weight: Array, bias: Array | None, window: Window, groups: int) -> Array:
    """Also the transposed convolution of `grad`, which is what takes a bias."""
    if is_half(grad.dtype):
        return cast(input_gradient(widen(grad), widen(weight), _widen_bias(bias), window, groups), grad.dtype)
    if not (has_typed_kernels(grad) and weight.size and all(window.input_size)) or is_oversized(window):
        return quiet().run(_input_gradient_twin, grad, weight, bias, window, groups)
    if (axes := long_axes(window)) and _gathering_is_dearer(grad, weight, window, groups, axes):
        return _add_windows(grad, weight, bias, window, groups, axes)
    if has_wide_gaps(window):
        return quiet().run(_input_gradient_twin, grad, weight, bias, window, groups)
    out = empty_channels_last((len(grad), weight.shape[1] * groups, *window.input_size), grad.dtype)
    weight, bias = contiguous(weight), None if bias is None else contiguous(bias)
    grad = _readable(grad, len(weight) // groups, weight.shape[1], window, slides_over_it=False)
    backend.native.conv_input_gradient(grad, weight, bias, out, *_geometry(window, groups))
    return out


@primitive
def weight_gradient(input: Array, grad: Array, window: Window, groups: int) -> Array:
    if is_half(input.dtype):
        return cast(weight_gradient(widen(input), widen(grad), window, groups), input.dtype)
    if not (has_typed_kernels(input) and grad.size) or is_oversized(window):
        return quiet().run(_weight_gradient_twin, input, grad, window, groups)
    out = empty((grad.shape[1], input.shape[1] // groups, *window.kernel), input.dtype)
    input = _readable(input, out.shape[1], len(out) // groups, window)
    backend.native.conv_weight_gradient(input, channels_last(grad), out, *_geometry(window, groups))
    return out


def _gathering_is_dearer(grad: Array, weight: Array, window: Window, groups: int, axes: Shape) -> bool:
    """Whether to use `_add_windows`. In the kernels every input visits every tap, though few may meet an output."""
    phases, rest = math.prod(window.stride), window.pointwise_along(axes)
    visits = len(grad) * len(weight) * math.prod(window.input_size + window.kernel) / phases
    gathering = visits * max(weight.shape[1], _FEW_CHANNELS) + _MOVE_COST * phases * sum(window.kernel)
    products = len(grad) * weight.size * math.prod(window.output_size)
    parts = len(grad) * groups * weight[0].size / math.prod(rest.kernel) * math.prod(rest.input_size)
    windows = math.prod(window.output_size[axis] for axis in axes)
    return bool(parts <= _MOST_PARTS and gathering > 2 * products + _MOVE_COST * parts + _CALL_COST * (windows + 4))


def _add_windows(grad: Array, weight: Array, bias: Array | None, window: Window, groups: int, axes: Shape) -> Array:
    """The input gradient, where the taps along some axes count as channels. Each window is then added to its place."""
    taps, rest = [window.kernel[axis] for axis in axes], window.pointwise_along(axes)
    folded = np.moveaxis(weight, [2 + axis for axis in axes], range(2, 2 + len(axes)))
    parts = input_gradient(grad, contiguous(folded).reshape(len(weight), -1, *rest.kernel), None, rest, groups)
    parts = parts.reshape(len(grad), -1, *taps, *rest.input_size)
    out = _filled_with(bias, (*parts.shape[:2], *window.input_size), grad)
    for reach in itertools.product(*map(window.reaches, axes)):
        inputs = [slice(None)] * out.ndim
        outputs: list[int | slice] = [slice(None)] * len(window.kernel)
        for axis, (place, _, cells) in zip(axes, reach, strict=True):
            inputs[2 + axis], outputs[axis] = cells, place
        part = parts[:, :, *[inside for _, inside, _ in reach], *outputs]
        part = np.moveaxis(part, range(2, 2 + len(axes)), [2 + axis for axis in axes])
        evaluate(np.add, (target := out[tuple(inputs)], part), (), target)
    return out


def _widen_bias(bias: Array | None) -> Array | None:
    return None if bias is None else widen(bias)


def _is_light_depthwise(weight: Array, groups: int, window: Window) -> bool:
    """Whether converting the input would take longer than convolving it in any layout (layer sweep)."""
    return len(weight) == groups and weight.size <= 9 * groups and window.output_size[-1] >= 24 * window.dilation[-1]


def _readable(images: Array, channels: int, columns: int, window: Window, slides_over_it: bool = True) -> Array:
    """Channels-last, unless the kernel does better to gather from the images as they are.

    Each group sums over `channels` of these images, and makes `columns` channels of the result.
    """
    if images.shape[1] <= _FEW_CHANNELS:
        return images
    if channels > 1:
        wants_planes = columns <= _FEW_CHANNELS
        skips_lines = slides_over_it and window.kernel[0] < window.stride[0] and len(window.kernel) > 1
        if wants_planes or skips_lines or (images.strides[-1] == images.itemsize and _has_long_lines(images, window)):
            return images
    return channels_last(images)


def _has_long_lines(images: Array, window: Window) -> bool:
    """Whether to transpose a patch at a time, in the cache, which saves a pass over memory (layer sweep).

    A patch holds its padding too, so it pays only where there is little. Winograd needs channels-last.
    """
    kernel, stride = window.kernel, window.stride
    if images.shape[1] < 16 or (len(kernel) > 1 and kernel[-1] in (3, 5) and stride[-1] == 1):
        return False
    is_pointwise = max(*kernel, *stride) == 1 and window.input_size == window.output_size
    line = math.prod(images.shape[2:]) if is_pointwise else images.shape[-1]
    return line >= max(32, 8 * (kernel[-1] - 1) * window.dilation[-1])


def _geometry(window: Window, groups: int) -> tuple[int, tuple[int, ...], tuple[int, ...], tuple[int, ...], bool]:
    return groups, window.stride, window.dilation, window.padding, bool(winograd.enabled)


# The twins take one tap at a time. Each tap is a 1x1 convolution between two shifted regions.
# They never visit a gap or the padding, so they also serve windows that are little else.


def _output_twin(input: Array, weight: Array, bias: Array | None, window: Window, groups: int) -> Array:
    out = _filled_with(bias, (len(input), len(weight), *window.output_size), input)
    for tap, inputs, outputs in window.taps():
        mixed = matmul(_tap_matrices(weight, tap, groups), _by_group(input[inputs], groups))
        out[outputs] += mixed.reshape(out[outputs].shape)
    return out


def _input_gradient_twin(grad: Array, weight: Array, bias: Array | None, window: Window, groups: int) -> Array:
    out = _filled_with(bias, (len(grad), weight.shape[1] * groups, *window.input_size), grad)
    for tap, inputs, outputs in window.taps():
        mixed = matmul(_tap_matrices(weight, tap, groups).mT, _by_group(grad[outputs], groups))
        out[inputs] += mixed.reshape(out[inputs].shape)
    return out


def _weight_gradient_twin(input: Array, grad: Array, window: Window, groups: int) -> Array:
    out = zeros((grad.shape[1], input.shape[1] // groups, *window.kernel), input.dtype)
    for tap, inputs, outputs in window.taps():
        products = matmul(_by_group(grad[outputs], groups), _by_group(input[inputs], groups).mT)
        out[trailing(tap)] = products.sum(axis=0).reshape(out.shape[:2])
    return out


def _filled_with(bias: Array | None, shape: tuple[int, ...], like: Array) -> Array:
    out = zeros(shape, like.dtype)
    if bias is not None:
        out += bias.reshape(-1, *(1,) * (len(shape) - 2))
    return out


def _by_group(images: Array, groups: int) -> Array:
    """(batch, group, channel within the group, pixel)."""
    return images.reshape(len(images), groups, images.shape[1] // groups, np.prod(images.shape[2:]))


def _tap_matrices(weight: Array, tap: tuple[int, ...], groups: int) -> Array:
    return contiguous(weight[trailing(tap)]).reshape(groups, len(weight) // groups, weight.shape[1])
