"""The normalisations that have kernels: by channel, by group of channels and by row."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

from ..._core.fusion import record_fused
from ..._core.grad_mode import mode
from ..._core.recording import reads_gradient_once, record_jointly
from ..._core.tensor_base import TensorBase, array_of, wrap
from ..._core.writes import check_writable
from ..._kernels import channel_norm, row_norm
from ..._kernels.arrays import Array, Shape, as_rows, is_half
from ..checks import as_constant, require_floating, require_same_type
from ..layout import like_images, suggests_channels_last
from ..linalg.matmul import with_shape
from ..promotion import widened
from .convolution import sum_per_channel

if TYPE_CHECKING:
    from ..._tensor import Tensor

# With fewer elements, one call of a kernel is quicker than several ops.
_LEAST_FOR_ROWS = 2**15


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
    check_norm_arguments("batch_norm", input, (running_mean, running_var, weight, bias), training)
    momentum, eps = as_constant("batch_norm", "momentum", momentum), as_constant("batch_norm", "eps", eps)
    if eps < 0 or (training and eps == 0):
        raise ValueError(f"batch_norm eps must be positive in training and non-negative otherwise, but got {eps}")
    if input._array.size == 0:
        return _scale_channels(input.clone(), weight, bias).to(input.dtype)
    for statistic in (running_mean, running_var) if training else ():
        if statistic is not None and not statistic._array.flags.writeable:
            check_writable("batch_norm", statistic, recorded=False)
    running = None if running_mean is None or running_var is None else (running_mean._array, running_var._array)
    values, statistics = channel_norm.normalize(
        input._array, running, array_of(weight), array_of(bias), bool(training), momentum, eps
    )

    @reads_gradient_once
    def derivative(
        grad: Tensor, needed: Sequence[object], input: Tensor, weight: Tensor | None
    ) -> Sequence[Tensor | None]:
        if not mode.enabled:
            return _channel_gradients(grad, needed, input._array, weight, statistics)
        fixed = None if training else (wrap(statistics.mean[0]), wrap(statistics.variance[0]))
        return _composite_gradients(widened(grad), widened(input), weight, fixed, eps)

    result = like_images(values, input)
    record_jointly("NativeBatchNormBackward0", (result,), (input, weight, bias), derivative, input, weight)
    return result


def _channel_gradients(
    grad: Tensor, needed: Sequence[object], input: Array, weight: Tensor | None, statistics: channel_norm.Statistics
) -> list[Tensor | None]:
    gradients = channel_norm.gradients(
        grad._array, input, array_of(weight), statistics, bool(needed[0]), reuse_grad=grad._storage.is_donated
    )
    return [None if each is None else wrap(each) for each in gradients]


def _composite_gradients(
    grad: Tensor, input: Tensor, weight: Tensor | None, fixed: tuple[Tensor, Tensor] | None, eps: float
) -> tuple[Tensor, Tensor, Tensor]:
    """The same gradients from ordinary ops. Batch statistics are taken anew, since they depend on the input."""
    axes = (0, *range(2, input.ndim))
    centred = input - (input.mean(axes, keepdim=True) if fixed is None else per_channel(fixed[0], input))
    variance = (centred * centred).mean(axes, keepdim=True) if fixed is None else per_channel(fixed[1], input)
    inverse_std = (variance + eps).rsqrt()
    normalized = centred * inverse_std
    by_input = grad
    if fixed is None:
        by_input = grad - grad.mean(axes, keepdim=True) - normalized * (grad * normalized).mean(axes, keepdim=True)
    scale = inverse_std if weight is None else inverse_std * per_channel(weight, input)
    return by_input * scale, sum_per_channel(grad * normalized), sum_per_channel(grad)


def normalize_groups(input: Tensor, groups: int, weight: Tensor | None, bias: Tensor | None, eps: float) -> Tensor:
    """Group norm, of arguments that are known to fit."""
    eps = as_constant("group_norm", "eps", eps)

    def composite(input: Tensor, weight: Tensor | None, bias: Tensor | None) -> Tensor:
        grouped = widened(input).reshape(len(input), groups, math.prod(input.shape[1:]) // groups)
        return _scale_channels(_standardize(grouped, (2,), eps).reshape(input.shape), weight, bias).to(input.dtype)

    @reads_gradient_once
    def first_order(
        grad: Tensor, needed: Sequence[object], input: Tensor, weight: Tensor | None, _bias: object, images: Array
    ) -> Sequence[Tensor | None]:
        is_current = writes is not None and writes == input._storage.writes()
        return _channel_gradients(grad, needed, images if is_current else input._array, weight, statistics)

    if input._array.size == 0:
        return composite(input, weight, bias)
    if _has_few_pixels(input):
        return _normalize_groups_as_rows(input, groups, weight, bias, eps)
    # If this is a copy, keeping it saves the gradient a second transpose.
    writes = input._storage.writes()
    images, affine = channel_norm.readable(input._array, groups)[0], (array_of(weight), array_of(bias))
    values, statistics = channel_norm.normalize(images, None, *affine, True, 0.0, eps, groups)
    result = like_images(values, input)
    record_fused("NativeGroupNormBackward0", (result,), (input, weight, bias), first_order, composite, images)
    return result


def _has_few_pixels(images: Tensor) -> bool:
    """Whether the kernel of group norm would spend its time on each channel's statistics, or on empty lanes."""
    array = images._array
    if array.size < _LEAST_FOR_ROWS or not array.flags.c_contiguous or suggests_channels_last(images):
        return False
    return math.prod(array.shape[2:]) <= (127 if array.shape[1] < 8 else 4)


def _normalize_groups_as_rows(
    input: Tensor, groups: int, weight: Tensor | None, bias: Tensor | None, eps: float
) -> Tensor:
    rows = widened(input).reshape(len(input) * groups, -1)
    result = with_shape(normalize_rows(rows, 1, None, None, eps, centres=True), input._array.shape)
    # Written out for a whole sample, so that the loops run along more than a few pixels.
    sample = input.shape[1:]
    scale, shift = (
        None if each is None else per_channel(each, input).expand(sample).contiguous() for each in (weight, bias)
    )
    result = result if scale is None else result * scale
    return (result if shift is None else result + shift).to(input.dtype)


def normalize_rows(
    input: Tensor, dims: int, weight: Tensor | None, bias: Tensor | None, eps: float, centres: bool
) -> Tensor:
    """Layer norm over the last `dims` dimensions, or without `centres` RMS norm, of arguments known to fit."""
    shape = input._array.shape
    width = math.prod(shape[-dims:])
    eps = as_constant("layer_norm" if centres else "rms_norm", "eps", eps)

    def composite(input: Tensor, weight: Tensor | None, bias: Tensor | None) -> Tensor:
        result = _standardize(widened(input), tuple(range(-dims, 0)), eps, centres)
        result = result if weight is None else result * weight
        return (result if bias is None else result + bias).to(input.dtype)

    def first_order(
        grad: Tensor, needed: Sequence[object], x: Tensor, weight: Tensor | None, _bias: object, *statistics: Array
    ) -> Sequence[Tensor | None]:
        rows, (mean, inverse_std) = (as_rows(grad._array, width), as_rows(x._array, width)), statistics
        found = row_norm.gradients(*rows, mean, inverse_std, _flat(weight), centres, bool(needed[0]), any(needed[1:]))
        shapes = shape, shape[-dims:], shape[-dims:]
        return [None if each is None else wrap(each.reshape(size)) for each, size in zip(found, shapes, strict=True)]

    if input._array.size == 0:
        return composite(input, weight, bias)
    rows = as_rows(input._array, width)
    values, *statistics = row_norm.normalize(rows, _flat(weight), _flat(bias), eps, centres)
    result = wrap(values.reshape(shape)) if centres else like_images(values.reshape(shape), input)
    name = "NativeLayerNormBackward0" if centres else "FusedRmsNormBackward0"
    record_fused(name, (result,), (input, weight, bias), first_order, composite, *statistics)
    return result


def _flat(parameter: Tensor | None) -> Array | None:
    return None if parameter is None else parameter._array.reshape(-1)


def _standardize(input: Tensor, axes: Shape, eps: float, centres: bool = True) -> Tensor:
    centred = input - input.mean(axes, keepdim=True) if centres else input
    return centred * (centred.square().mean(axes, keepdim=True) + eps).rsqrt()


def _scale_channels(images: Tensor, weight: Tensor | None, bias: Tensor | None) -> Tensor:
    scaled = images if weight is None else images * per_channel(weight, images)
    return scaled if bias is None else scaled + per_channel(bias, images)


def per_channel(vector: Tensor, images: Tensor) -> Tensor:
    return vector.reshape(len(vector), *(1,) * (images.ndim - 2))


_VECTORS = ("running_mean", "running_var", "weight", "bias")


def check_norm_arguments(name: str, input: Tensor, vectors: tuple[Tensor | None, ...], training: bool) -> None:
    require_floating(name, input)
    shape, dtype = input._array.shape, input._array.dtype
    if len(shape) < 2:
        if shape == (0,):
            return
        raise IndexError(f"{name} expects an input of shape (N, C, ...), but got {list(shape)}")
    if training and input._array.size == shape[1] > 0:
        raise ValueError(f"Expected more than 1 value per channel when training, got input size {input.shape}")
    if vectors[0] is None or vectors[1] is None:
        missing = _VECTORS[vectors[0] is not None]
        if not training:
            raise RuntimeError(f"{missing} must be defined in evaluation mode")
        if vectors[0] is not vectors[1]:
            raise ValueError(f"running_mean and running_var must both be given or both be None, but {missing} is None")
    for position, vector in enumerate(vectors):
        if vector is None:
            continue
        if not isinstance(vector, TensorBase) or vector._array.dtype is not dtype:
            # Half-precision images may come with float32 parameters.
            require_same_type(
                name, input=None if is_half(dtype) else input, **dict(zip(_VECTORS, vectors, strict=True))
            )
        if vector._array.shape != shape[1:2]:
            raise RuntimeError(
                f"{_VECTORS[position]} should contain {shape[1]} elements for input {shape}, not {vector.shape}"
            )
        if position < 2 and vector._requires_grad and mode.enabled:
            raise RuntimeError(
                f"{name} is not differentiable with respect to {_VECTORS[position]}, which requires grad"
            )
