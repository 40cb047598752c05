"""Batch normalisation."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from .._core.grad_mode import mode
from .._core.recording import record_jointly
from .._core.tensor_base import wrap
from .._kernels import batch_norm as kernel
from .._kernels import quiet
from .._kernels.arrays import Array, is_half, zeros
from .convolution import images_like, sum_per_channel
from .promotion import require_floating, require_same_type

if TYPE_CHECKING:
    from .._tensor import Tensor


def batch_norm(
    input: Tensor,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    training: bool = False,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> Tensor:
    """Normalise each channel of (N, C, ...), then scale by `weight` and shift by `bias`.

    In training it uses the batch's statistics and moves the running ones towards them.
    """
    _check(
        input, {"running_mean": running_mean, "running_var": running_var, "weight": weight, "bias": bias}, training, eps
    )
    if is_half(input._array.dtype):
        weight, bias = (None if each is None else each.float() for each in (weight, bias))
        return _batch_norm(input.float(), running_mean, running_var, weight, bias, training, momentum, eps).to(
            input.dtype
        )
    return _batch_norm(input, running_mean, running_var, weight, bias, training, momentum, eps)


def _batch_norm(
    input: Tensor,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    weight: Tensor | None,
    bias: Tensor | None,
    training: bool,
    momentum: float,
    eps: float,
) -> Tensor:
    x = input._array
    if x.size == 0:
        scaled = input.clone() if weight is None else input * _per_channel(weight, input)
        return scaled if bias is None else scaled + _per_channel(bias, input)
    if training:
        mean, variance = kernel.moments(x)
        if running_mean is not None and running_var is not None:
            quiet().run(_track, running_mean._array, running_var._array, mean, variance, x.size // len(mean), momentum)
    else:
        assert running_mean is not None
        assert running_var is not None
        mean, variance = running_mean._array.astype(x.dtype), running_var._array.astype(x.dtype)
    inverse_std, scale = quiet().run(_scales, variance, eps, None if weight is None else weight._array)
    result = images_like(
        kernel.normalize(x, mean, scale, zeros(mean.shape, x.dtype) if bias is None else bias._array), input
    )

    def derivative(
        grad: Tensor, needed: Sequence[object], input: Tensor, weight: Tensor | None
    ) -> Sequence[Tensor | None]:
        if mode.enabled:
            return _composite_gradients(grad, input, weight, None if training else (wrap(mean), wrap(variance)), eps)
        through_statistics = training and bool(needed[0])
        total, centred_total, by_input = quiet().run(
            lambda: kernel.normalize_gradient(
                grad._array, input._array, mean, scale, inverse_std**2, through_statistics
            )
        )
        if needed[0] and not training:
            by_input = (grad * _per_channel(wrap(scale), input))._array
        return None if by_input is None else wrap(by_input), wrap(centred_total) * wrap(inverse_std), wrap(total)

    record_jointly("NativeBatchNormBackward0", (result,), (input, weight, bias), derivative, input, weight)
    return result


def _composite_gradients(
    grad: Tensor, input: Tensor, weight: Tensor | None, fixed: tuple[Tensor, Tensor] | None, eps: float
) -> tuple[Tensor, Tensor, Tensor]:
    """The same gradients from ordinary ops. Batch statistics are taken anew, since they depend on the input."""
    axes = (0, *range(2, input.ndim))
    centred = input - (input.mean(axes, keepdim=True) if fixed is None else _per_channel(fixed[0], input))
    variance = (centred * centred).mean(axes, keepdim=True) if fixed is None else _per_channel(fixed[1], input)
    inverse_std = (variance + eps).rsqrt()
    normalized = centred * inverse_std
    by_input = grad
    if fixed is None:
        by_input = grad - grad.mean(axes, keepdim=True) - normalized * (grad * normalized).mean(axes, keepdim=True)
    scale = inverse_std if weight is None else inverse_std * _per_channel(weight, input)
    return by_input * scale, sum_per_channel(grad * normalized), sum_per_channel(grad)


def _per_channel(vector: Tensor, images: Tensor) -> Tensor:
    return vector.reshape(len(vector), *(1,) * (images.ndim - 2))


def _scales(variance: Array, eps: float, weight: Array | None) -> tuple[Array, Array]:
    inverse_std = 1 / np.sqrt(variance + float(eps))
    return inverse_std, inverse_std if weight is None else inverse_std * weight


def _track(running_mean: Array, running_var: Array, mean: Array, variance: Array, count: int, momentum: float) -> None:
    running_mean[...] = (1 - momentum) * running_mean + momentum * mean
    running_var[...] = (1 - momentum) * running_var + (momentum * count / (count - 1)) * variance


def _check(input: Tensor, vectors: dict[str, Tensor | None], training: bool, eps: float) -> None:
    require_floating("batch_norm", input)
    shape = input._array.shape
    if len(shape) < 2:
        raise IndexError(f"batch_norm expects an input of shape (N, C, ...), but got {list(shape)}")
    if training and shape[0] * math.prod(shape[2:]) == 1:
        raise ValueError(f"Expected more than 1 value per channel when training, got input size {input.shape}")
    if eps < 0 or (training and eps == 0):
        raise ValueError(f"batch_norm eps must be positive in training and non-negative otherwise, but got {eps}")
    missing = [name for name in ("running_mean", "running_var") if vectors[name] is None]
    if missing and not training:
        raise RuntimeError(f"{missing[0]} must be defined in evaluation mode")
    if len(missing) == 1:
        raise ValueError(f"running_mean and running_var must both be given or both be None, but {missing[0]} is None")
    # Half-precision images may come with float32 parameters.
    require_same_type("batch_norm", input=None if is_half(input._array.dtype) else input, **vectors)
    for name, vector in vectors.items():
        if vector is not None and vector._array.shape != shape[1:2]:
            raise RuntimeError(
                f"{name} should contain {shape[1]} elements for input {list(shape)}, not {list(vector.shape)}"
            )
        if vector is not None and vector._requires_grad and mode.enabled and name.startswith("running"):
            raise RuntimeError(f"batch_norm is not differentiable with respect to {name}, which requires grad")
