"""The normalisations that treat each sample on its own."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from ..._base.dtypes import FROM_NUMPY, float32
from ..._core.grad_mode import no_grad
from ..._core.recording import require_tensor
from ..._core.shapes import integers
from ..._kernels.arrays import is_half, wide_type
from ..._ops.checks import as_integer, require_constant, require_floating, require_same_type
from ..._ops.layout import row_major
from ..._ops.nn.normalization import batch_norm, check_norm_arguments, normalize_groups, normalize_rows
from ..._ops.promotion import widened
from ..._ops.shape.padding import pad
from ..._tensor import Tensor
from ._pooling import avg_pool2d

__all__ = ["group_norm", "instance_norm", "layer_norm", "local_response_norm", "rms_norm"]


def layer_norm(
    input: Tensor,
    normalized_shape: Sequence[int],
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
) -> Tensor:
    """Give the last dimensions mean 0 and variance 1, then scale by `weight` and shift by `bias`."""
    _check_types("layer_norm", input, weight, bias)
    dims = _count_last_dims("layer_norm", input, normalized_shape, weight, bias)
    return normalize_rows(input, dims, weight, bias, eps, centres=True)


def rms_norm(
    input: Tensor, normalized_shape: Sequence[int], weight: Tensor | None = None, eps: float | None = None
) -> Tensor:
    """Divide the last dimensions by their root mean square, then scale by `weight`."""
    require_floating("rms_norm", input)
    if input.ndim < len(normalized_shape):
        raise ValueError(f"rms_norm: input {list(input.shape)} has fewer dimensions than {list(normalized_shape)}")
    dims, wide = _count_last_dims("rms_norm", input, normalized_shape, weight), wide_type(input._array.dtype)
    eps = float(np.finfo(wide).eps) if eps is None else eps
    scale = weight if weight is None or weight.dtype is input.dtype else weight.to(FROM_NUMPY[wide])
    return normalize_rows(input, dims, scale, None, eps, centres=False)


def group_norm(
    input: Tensor, num_groups: int, weight: Tensor | None = None, bias: Tensor | None = None, eps: float = 1e-5
) -> Tensor:
    """Normalise each group of channels in each sample of (N, C, ...), then scale and shift each channel."""
    _check_types("group_norm", input, weight, bias)
    shape, num_groups = input.shape, as_integer("group_norm", "num_groups", num_groups)
    if len(shape) < 2 or num_groups < 1 or shape[1] % num_groups:
        raise RuntimeError(
            f"group_norm: Expected an input (N, C, ...) with C divisible by {num_groups} groups, but got {list(shape)}"
        )
    if input.numel() == num_groups:
        raise ValueError(f"Expected more than 1 value per channel when training, got input size {list(shape)}")
    for label, vector in (("weight", weight), ("bias", bias)):
        if vector is not None and vector.shape != shape[1:2]:
            raise RuntimeError(
                f"group_norm: input {list(shape)} needs a {label} [{shape[1]}], not {list(vector.shape)}"
            )
    return normalize_groups(input, num_groups, weight, bias, eps)


def instance_norm(
    input: Tensor,
    running_mean: Tensor | None = None,
    running_var: Tensor | None = None,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    use_input_stats: bool = True,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> Tensor:
    """Normalise each channel in each sample of (N, C, ...), then scale and shift each channel.

    With `use_input_stats` it moves the running statistics towards the samples' average, and without it uses them.
    """
    require_constant("instance_norm", "momentum", momentum)
    if not use_input_stats:
        return row_major(batch_norm(input, running_mean, running_var, weight, bias, False, momentum, eps))
    require_floating("instance_norm", input)
    pixels = math.prod(input.shape[2:])
    if pixels == 1:
        raise ValueError(f"Expected more than 1 spatial element when training, got input size {input.shape}")
    check_norm_arguments("instance_norm", input, (running_mean, running_var, weight, bias), training=True)
    input, axes = input.contiguous(), tuple(range(2, input.ndim))
    if running_mean is not None and running_var is not None and input.numel():
        with no_grad():
            wide = widened(input)
            # As in `batch_norm`, these writes are not counted: no derivative reads the running statistics.
            running_mean.data.lerp_(wide.mean((0, *axes)).to(running_mean.dtype), momentum)
            running_var.data.lerp_(wide.var(axes).mean(0).to(running_var.dtype), momentum)
    return normalize_groups(input, input.shape[1] or 1, weight, bias, eps)


def local_response_norm(input: Tensor, size: int, alpha: float = 1e-4, beta: float = 0.75, k: float = 1.0) -> Tensor:
    """Divide (N, C, ...) by `(k + alpha * m) ** beta`, where `m` is the mean square of `size` nearby channels."""
    require_tensor("local_response_norm", input)
    shape = input.shape
    if len(shape) < 3:
        raise ValueError(f"local_response_norm: Expected an input of 3 or more dimensions, but got {list(shape)}")
    if input.numel() == 0:
        return input
    squares = pad(input.square().reshape(shape[0], 1, shape[1], -1), (0, 0, size // 2, (size - 1) // 2))
    return input / (avg_pool2d(squares, (size, 1), 1).reshape(shape) * alpha + k).pow(beta)


def _check_types(name: str, input: Tensor, weight: Tensor | None, bias: Tensor | None) -> None:
    require_floating(name, input)
    # A half-precision input may come with float32 parameters.
    is_mixed = is_half(input._array.dtype) and getattr(bias if weight is None else weight, "dtype", None) is float32
    require_same_type(name, input=None if is_mixed else input, weight=weight, bias=bias)


def _count_last_dims(name: str, input: Tensor, normalized_shape: Sequence[int], *parameters: Tensor | None) -> int:
    shape = integers(name, (normalized_shape,))
    if not shape or input._array.shape[-len(shape) :] != shape:
        raise RuntimeError(
            f"{name}: normalized_shape {list(shape)} must be one or more last dimensions of input {list(input.shape)}"
        )
    for label, parameter in zip(("weight", "bias"), parameters, strict=False):
        if parameter is not None and parameter._array.shape != shape:
            raise RuntimeError(f"{name}: {label} {list(parameter.shape)} must have normalized_shape {list(shape)}")
    return len(shape)
