"""Convolution in one, two or three dimensions, plain and transposed.

Three functions, each linear in both of its tensors, are each other's derivatives:

    y = _output(x, w)        x' = _input_gradient(y, w)        w' = _weight_gradient(x, y)

So derivatives of any order run on the same three kernels. A transposed convolution is the second.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..._core.grad_mode import mode
from ..._core.recording import record
from ..._core.shapes import Dims
from ..._core.tensor_base import TensorBase, array_of, is_strided, wrap
from ..._kernels import conv as kernel
from ..._kernels.arrays import Array, move_channels_last
from ..._kernels.reduce import sum_of_rows
from ..._kernels.window import Window
from ..checks import require_same_type
from ..layout import image_order, laid_out
from .conv_geometry import plain_window, transposed_window

if TYPE_CHECKING:
    from ..._tensor import Tensor

_NAME = "ConvolutionBackward0"


def _output(x: Tensor, w: Tensor, bias: Tensor | None, window: Window, groups: int) -> Tensor:
    return record(
        _NAME,
        _images(kernel.output(x._array, w._array, array_of(bias), window, groups), x, w),
        (x, lambda grad, w: _input_gradient(grad, w, None, window, groups), w),
        (w, lambda grad, x: _weight_gradient(x, grad, window, groups), x),
        (bias, sum_per_channel),
    )


def _input_gradient(y: Tensor, w: Tensor, bias: Tensor | None, window: Window, groups: int) -> Tensor:
    return record(
        _NAME,
        _images(kernel.input_gradient(y._array, w._array, array_of(bias), window, groups), y, w),
        (y, lambda grad, w: _output(grad, w, None, window, groups), w),
        (w, lambda grad, y: _weight_gradient(grad, y, window, groups), y),
        (bias, sum_per_channel),
    )


def _weight_gradient(x: Tensor, y: Tensor, window: Window, groups: int) -> Tensor:
    return record(
        _NAME,
        wrap(kernel.weight_gradient(x._array, y._array, window, groups)),
        (x, lambda grad, y: _input_gradient(y, grad, None, window, groups), y),
        (y, lambda grad, x: _output(x, grad, None, window, groups), x),
    )


def sum_per_channel(images: Tensor) -> Tensor:
    if not mode.enabled:
        return wrap(sum_of_rows(move_channels_last(images._array), images._array.ndim - 1))
    return images.sum((0, *range(2, images._array.ndim)))


def _images(values: Array, source: Tensor, weight: Tensor) -> Tensor:
    # PyTorch makes a source of one dimension contiguous before it looks.
    order = None if source._private else image_order(source, allow_1d=not is_strided(source))
    order = order or image_order(weight, allow_1d=True)
    return wrap(values) if order is None else laid_out(wrap(values), order)


def convolve(input: Tensor, weight: Tensor, window: Window, groups: int) -> Tensor:
    """A convolution whose arguments are known to fit."""
    return _output(input, weight, None, window, groups)


def convolution(
    axes: int,
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    stride: Dims,
    padding: Dims | str,
    dilation: Dims,
    groups: int,
) -> Tensor:
    if _is_unbatched(axes, input, weight, bias):
        return convolution(axes, input.unsqueeze(0), weight, bias, stride, padding, dilation, groups).squeeze(0)
    shapes = input._array.shape, weight._array.shape, None if bias is None else bias._array.shape
    return _output(input, weight, bias, plain_window(axes, *shapes, stride, padding, dilation, groups), groups)


def transposed_convolution(
    axes: int,
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    stride: Dims,
    padding: Dims,
    output_padding: Dims,
    groups: int,
    dilation: Dims,
) -> Tensor:
    options = stride, padding, output_padding, groups, dilation
    if _is_unbatched(axes, input, weight, bias):
        return transposed_convolution(axes, input.unsqueeze(0), weight, bias, *options).squeeze(0)
    shapes = input._array.shape, weight._array.shape, None if bias is None else bias._array.shape
    window = transposed_window(axes, *shapes, stride, padding, output_padding, groups, dilation)
    return _input_gradient(input, weight, bias, window, groups)


def _is_unbatched(axes: int, input: Tensor, weight: Tensor, bias: Tensor | None) -> bool:
    """Whether the batch dimension is left out. Raises unless all are tensors of one numeric type."""
    for tensor in (input, weight) if bias is None else (input, weight, bias):
        if not isinstance(tensor, TensorBase) or tensor._array.dtype is not input._array.dtype:
            require_same_type("convolution", input=input, weight=weight, bias=bias)
    if input._array.dtype.kind == "b":
        raise NotImplementedError("convolution is not implemented for torch.bool")
    return input._array.ndim == axes + 1
