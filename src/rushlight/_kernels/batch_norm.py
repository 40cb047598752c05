"""Batch normalisation of non-empty (batch, channel, ...) arrays, with a vector for each statistic."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from . import backend
from .arrays import (
    Array,
    cast,
    channels_last,
    contiguous,
    copy_into,
    empty,
    empty_channels_last,
    move_channels_last,
    runs_natively,
)
from .backend import quiet


class Statistics(NamedTuple):
    """What a batch was normalised by."""

    mean: Array
    variance: Array
    eps: float
    from_batch: bool


def normalize(
    input: Array,
    running: tuple[Array, Array] | None,
    weight: Array | None,
    bias: Array | None,
    training: bool,
    momentum: float,
    eps: float,
) -> tuple[Array, Statistics]:
    """In training it uses the batch's statistics, and moves the running ones towards them."""
    dtype, channels = input.dtype, input.shape[1:2]
    out = empty_channels_last(input.shape, dtype)
    if training or running is None:
        mean, variance = empty(channels, dtype), empty(channels, dtype)
    else:
        # Copies, since a later batch may move the running statistics before `backward` reads these.
        mean, variance, running = running[0].astype(dtype), running[1].astype(dtype), None
    tracked = (None, None) if running is None else [contiguous(cast(each, dtype)) for each in running]
    arguments = (
        channels_last(input),
        mean,
        variance,
        _dense(weight),
        _dense(bias),
        eps,
        training,
        *tracked,
        momentum,
        out,
    )
    quiet().run(backend.native.batch_norm if runs_natively(input) else _normalize_twin, *arguments)
    for original, updated in zip(running or (), tracked, strict=False):
        if updated is not original and updated is not None:
            copy_into(original, updated)
    return out, Statistics(mean, variance, eps, training)


def gradients(
    grad: Array, input: Array, weight: Array | None, statistics: Statistics, with_input: bool, reuse_grad: bool = False
) -> tuple[Array | None, Array, Array]:
    """With respect to the input, the weight and the bias. With `reuse_grad`, the first may overwrite `grad`."""
    mean, variance, eps, from_batch = statistics
    rows, by_input = channels_last(grad), None
    if with_input:
        by_input = rows if reuse_grad or rows is not grad else empty_channels_last(input.shape, input.dtype)
    results = by_input, empty(mean.shape, input.dtype), empty(mean.shape, input.dtype)
    kernel = backend.native.batch_norm_gradients if runs_natively(input) else _gradients_twin
    quiet().run(kernel, rows, channels_last(input), mean, variance, _dense(weight), eps, from_batch, *results)
    return results


def _dense(vector: Array | None) -> Array | None:
    return None if vector is None else contiguous(vector)


def _rows(images: Array) -> Array:
    """A view of channels-last images with a row for each pixel."""
    return move_channels_last(images).reshape(-1, images.shape[1])


def _normalize_twin(
    input: Array,
    mean: Array,
    variance: Array,
    weight: Array | None,
    bias: Array | None,
    epsilon: float,
    uses_batch: bool,
    running_mean: Array | None,
    running_variance: Array | None,
    momentum: float,
    out: Array,
) -> None:
    x = _rows(input)
    if uses_batch:
        mean[...], variance[...] = x.mean(0, np.float64), x.var(0, np.float64)
    scale = (1 if weight is None else weight) / np.sqrt(variance + epsilon)
    _rows(out)[...] = (x - mean) * scale + (0 if bias is None else bias)
    if running_mean is not None and running_variance is not None:
        running_mean[...] = (1 - momentum) * running_mean + momentum * mean
        running_variance[...] = (1 - momentum) * running_variance + momentum * len(x) / (len(x) - 1) * variance


def _gradients_twin(
    gradient: Array,
    input: Array,
    mean: Array,
    variance: Array,
    weight: Array | None,
    epsilon: float,
    uses_batch: bool,
    by_input: Array | None,
    by_weight: Array,
    by_bias: Array,
) -> None:
    grad, inverse_std = _rows(gradient), 1 / np.sqrt(variance + epsilon)
    normalized = (_rows(input) - mean) * inverse_std
    by_bias[...], by_weight[...] = grad.sum(0, np.float64), (grad * normalized).sum(0, np.float64)
    if by_input is not None:
        explained = (by_bias + normalized * by_weight) / len(grad) if uses_batch else 0
        _rows(by_input)[...] = (grad - explained) * inverse_std * (1 if weight is None else weight)
