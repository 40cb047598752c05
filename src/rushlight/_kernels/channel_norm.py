"""Batch, group and instance normalisation of non-empty (batch, channel, ...) arrays.

With `groups`, each sample has statistics of its own for that many runs of channels. Without, the whole
batch is one sample and each channel a group. Statistics are matrices of (sample, channel).
For a 16-bit input they are float32, as are the gradients of the weight and the bias.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from . import backend, reduce
from .arrays import (
    Array,
    cast,
    channels_last,
    contiguous,
    copy_into,
    empty,
    empty_channels_last,
    has_typed_kernels,
    move_channels_last,
    wide_or_none,
    wide_type,
    widen,
)
from .backend import quiet
from .primitives import primitive

# Smaller planes cost more to sum one by one than to transpose.
_LEAST_PLANE = 128


class Statistics(NamedTuple):
    """What a batch was normalised by."""

    groups: int
    mean: Array
    variance: Array
    eps: float
    measured: bool
    # Whether the kernels took it as contiguous planes, and not channels-last.
    planar: bool


def _has_planes(images: Array) -> bool:
    return images.flags.c_contiguous and images.size >= _LEAST_PLANE * len(images) * images.shape[1]


def readable(images: Array, groups: int) -> tuple[Array, bool]:
    """The images in a layout that the kernels take, and whether that is planar."""
    if groups and _has_planes(images):
        return images, True
    return channels_last(images), False


@primitive
def normalize(
    input: Array,
    running: tuple[Array, Array] | None,
    weight: Array | None,
    bias: Array | None,
    training: bool,
    momentum: float,
    eps: float,
    groups: int = 0,
) -> tuple[Array, Statistics]:
    """In training it measures the statistics, and moves the running ones towards them."""
    dtype, shape = wide_type(input.dtype), (len(input) if groups else 1, input.shape[1])
    if not (training or groups or running is None) and _has_planes(input):
        return _normalize_planes(input, running, weight, bias, eps)
    input, planar = readable(input, groups)
    out = (empty if planar else empty_channels_last)(input.shape, input.dtype)
    if training or running is None:
        mean, variance = empty(shape, dtype), empty(shape, dtype)
    else:
        # Copies, since a later batch may move the running statistics before `backward` reads these.
        mean, variance, running = running[0][None].astype(dtype), running[1][None].astype(dtype), None
    tracked = (None, None) if running is None else [contiguous(cast(each, dtype)) for each in running]
    kernel = backend.native.channel_norm if has_typed_kernels(input) else _normalize_twin
    affine = wide_or_none(weight), wide_or_none(bias)
    quiet().run(kernel, input, groups, mean, variance, *affine, eps, training, planar, *tracked, momentum, out)
    for original, updated in zip(running or (), tracked, strict=False):
        if updated is not original and updated is not None:
            copy_into(original, updated)
    return out, Statistics(groups, mean, variance, eps, training, planar)


def _normalize_planes(
    input: Array, running: tuple[Array, Array], weight: Array | None, bias: Array | None, eps: float
) -> tuple[Array, Statistics]:
    """With fixed statistics, batch norm is an instance norm, which takes planes where they lie."""
    moments, out = empty((2, *input.shape[:2]), wide_type(input.dtype)), empty(input.shape, input.dtype)
    mean, variance = moments
    mean[:], variance[:] = running
    kernel = backend.native.channel_norm if has_typed_kernels(input) else _normalize_twin
    affine = wide_or_none(weight), wide_or_none(bias)
    quiet().run(kernel, input, input.shape[1], mean, variance, *affine, eps, False, True, None, None, 0.0, out)
    return out, Statistics(0, mean[:1], variance[:1], eps, False, False)


@primitive
def gradients(
    grad: Array, input: Array, weight: Array | None, statistics: Statistics, with_input: bool, reuse_grad: bool = False
) -> tuple[Array | None, Array, Array]:
    """With respect to the input, the weight and the bias. With `reuse_grad`, the first may overwrite `grad`."""
    groups, mean, variance, eps, measured, planar = statistics
    lay_out, allocate = (contiguous, empty) if planar else (channels_last, empty_channels_last)
    rows, by_input = lay_out(grad), None
    if with_input:
        by_input = rows if reuse_grad or rows is not grad else allocate(input.shape, input.dtype)
    by_weight, by_bias = empty(mean.shape, mean.dtype), empty(mean.shape, mean.dtype)
    kernel = backend.native.channel_norm_gradients if has_typed_kernels(input) else _gradients_twin
    settings = groups, mean, variance, wide_or_none(weight), eps, measured, planar
    quiet().run(kernel, rows, lay_out(input), *settings, by_input, by_weight, by_bias)
    if groups:
        return by_input, reduce.sum_of_rows(by_weight), reduce.sum_of_rows(by_bias)
    return by_input, by_weight[0], by_bias[0]


def _samples(images: Array, groups: int) -> Array:
    """A view of images in either layout as (sample, pixel, channel)."""
    return move_channels_last(images).reshape(len(images) if groups else 1, -1, images.shape[1])


def _group_means(values: Array, groups: int) -> Array:
    """For (sample, pixel, channel), the mean over each channel's group, as (sample, 1, channel)."""
    means = values.mean(1, np.float64).reshape(len(values), 1, groups or values.shape[2], -1)
    return np.repeat(means.mean(3), means.shape[3], 2).astype(values.dtype)


def _normalize_twin(
    input: Array,
    groups: int,
    mean: Array,
    variance: Array,
    weight: Array | None,
    bias: Array | None,
    epsilon: float,
    measures: bool,
    _planar: bool,
    running_mean: Array | None,
    running_variance: Array | None,
    momentum: float,
    out: Array,
) -> None:
    x = _samples(widen(input), groups)
    if measures:
        mean[:, None] = _group_means(x, groups)
        variance[:, None] = _group_means(np.square(x - mean[:, None]), groups)
    scale = (1 if weight is None else weight) / np.sqrt(variance[:, None] + epsilon)
    _samples(out, groups)[...] = (x - mean[:, None]) * scale + (0 if bias is None else bias)
    if running_mean is not None and running_variance is not None:
        unbiased = variance[0] * x.shape[1] / (x.shape[1] - 1)
        running_mean[...] = (1 - momentum) * running_mean + momentum * mean[0]
        running_variance[...] = (1 - momentum) * running_variance + momentum * unbiased


def _gradients_twin(
    gradient: Array,
    input: Array,
    groups: int,
    mean: Array,
    variance: Array,
    weight: Array | None,
    epsilon: float,
    measures: bool,
    _planar: bool,
    by_input: Array | None,
    by_weight: Array,
    by_bias: Array,
) -> None:
    grad, inverse_std = _samples(widen(gradient), groups), 1 / np.sqrt(variance[:, None] + epsilon)
    normalized = (_samples(widen(input), groups) - mean[:, None]) * inverse_std
    by_bias[...], by_weight[...] = grad.sum(1, np.float64), (grad * normalized).sum(1, np.float64)
    if by_input is not None:
        scaled = grad * inverse_std * (1 if weight is None else weight)
        if measures:
            scaled -= _group_means(scaled, groups) + normalized * _group_means(scaled * normalized, groups)
        _samples(by_input, groups)[...] = scaled
