"""Batch normalisation of non-empty (batch, channel, ...) arrays, with a vector for each statistic."""

from __future__ import annotations

import numpy as np

from . import backend
from .arrays import Array, contiguous, empty, empty_channels_last, pixel_rows, runs_natively
from .backend import quiet


def moments(input: Array) -> tuple[Array, Array]:
    """Each channel's mean and biased variance."""
    if not runs_natively(input):
        return quiet().run(_moments_twin, input)
    mean, variance = empty(input.shape[1:2]), empty(input.shape[1:2])
    backend.native.moments(pixel_rows(input), mean, variance)
    return mean, variance


def normalize(input: Array, mean: Array, scale: Array, shift: Array) -> Array:
    """`(input - mean) * scale + shift`."""
    out = empty_channels_last(input.shape, input.dtype)
    if runs_natively(input):
        backend.native.normalize(pixel_rows(input), contiguous(mean), scale, contiguous(shift), pixel_rows(out))
    else:
        quiet().run(_normalize_twin, pixel_rows(input), mean, scale, shift, pixel_rows(out))
    return out


def normalize_gradient(
    grad: Array, input: Array, mean: Array, scale: Array, inverse_variance: Array, with_input: bool
) -> tuple[Array, Array, Array | None]:
    """The sums of `grad` and of `grad * (input - mean)`, and the input gradient under batch statistics."""
    total, centred_total = empty(mean.shape, input.dtype), empty(mean.shape, input.dtype)
    out = empty_channels_last(input.shape, input.dtype) if with_input else None
    kernel = backend.native.normalize_gradient if runs_natively(input) else _normalize_gradient_twin
    rows = None if out is None else pixel_rows(out)
    statistics = contiguous(mean), scale, inverse_variance
    quiet().run(kernel, pixel_rows(grad), pixel_rows(input), *statistics, total, centred_total, rows)
    return total, centred_total, out


def _moments_twin(input: Array) -> tuple[Array, Array]:
    rows = pixel_rows(input)
    return rows.mean(0, np.float64).astype(input.dtype), rows.var(0, np.float64).astype(input.dtype)


def _normalize_twin(input: Array, mean: Array, scale: Array, shift: Array, out: Array) -> None:
    out[...] = (input - mean) * scale + shift


def _normalize_gradient_twin(
    gradient: Array,
    input: Array,
    mean: Array,
    scale: Array,
    inverse_variance: Array,
    sum: Array,
    centred_sum: Array,
    out: Array | None,
) -> None:
    centred = input - mean
    sum[...] = gradient.sum(0, np.float64)
    centred_sum[...] = (gradient * centred).sum(0, np.float64)
    if out is not None:
        out[...] = (gradient - (sum + centred * centred_sum * inverse_variance) / len(input)) * scale
