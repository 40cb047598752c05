"""Convolution in one, two or three dimensions, plain and transposed.

Three functions, each linear in both of its tensors, are each other's derivatives:

    y = _output(x, w)        x' = _input_gradient(y, w)        w' = _weight_gradient(x, y)

So derivatives of any order run on the same three kernels. A transposed convolution is the second.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from .._core.recording import record
from .._core.shapes import Dims, per_axis
from .._core.tensor_base import wrap, wrap_shared
from .._kernels import conv as kernel
from .._kernels.arrays import Array, channels_last
from .._kernels.window import Window
from .copying import reports_channels_last
from .promotion import require_same_type

if TYPE_CHECKING:
    from .._tensor import Tensor

_NAME = "ConvolutionBackward0"


def _output(x: Tensor, w: Tensor, bias: Tensor | None, window: Window, groups: int) -> Tensor:
    return record(
        _NAME,
        images_like(kernel.output(x._array, w._array, _array_of(bias), window, groups), x, w),
        (x, lambda grad, w: _input_gradient(grad, w, None, window, groups), w),
        (w, lambda grad, x: _weight_gradient(x, grad, window, groups), x),
        (bias, sum_per_channel),
    )


def _input_gradient(y: Tensor, w: Tensor, bias: Tensor | None, window: Window, groups: int) -> Tensor:
    return record(
        _NAME,
        images_like(kernel.input_gradient(y._array, w._array, _array_of(bias), window, groups), y, w),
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
    return images.sum((0, *range(2, images._array.ndim)))


def _array_of(bias: Tensor | None) -> Array | None:
    return None if bias is None else bias._array


def images_like(images: Array, *sources: Tensor) -> Tensor:
    """A kernel's result. Its layout is private, unless the user chose channels-last for a source."""
    return wrap_shared(channels_last(images)) if reports_channels_last(*sources) else wrap(images)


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
    name = f"conv{axes}d"
    _check_tensors(name, axes, input, weight, bias, groups, transposed=False)
    if input._array.ndim == axes + 1:
        return convolution(axes, input.unsqueeze(0), weight, bias, stride, padding, dilation, groups).squeeze(0)

    size, taps = input._array.shape[2:], weight._array.shape[2:]
    strides, dilations = per_axis(name, "stride", stride, axes, 1), per_axis(name, "dilation", dilation, axes, 1)
    if isinstance(padding, str) and padding.lower() not in ("same", "valid"):
        raise RuntimeError(f"{name}: Invalid padding string {padding!r}; it should be 'valid' or 'same'")
    if isinstance(padding, str) and padding.lower() == "same":
        window = Window.same(size, taps, strides, dilations)
    else:
        pads = per_axis(name, "padding", 0 if isinstance(padding, str) else padding, axes, 0)
        window = Window.over(size, taps, strides, dilations, pads)
    if min(window.output_size) < 1:
        raise RuntimeError(
            f"{name}: Kernel size can't be greater than actual input size: the input is {list(size)} with padding "
            f"{list(window.padding)}, and the kernel is {list(taps)} with dilation {list(dilations)}"
        )
    return _output(input, weight, bias, window, groups)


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
    name = f"conv_transpose{axes}d"
    _check_tensors(name, axes, input, weight, bias, groups, transposed=True)
    if input._array.ndim == axes + 1:
        batch = input.unsqueeze(0)
        return transposed_convolution(
            axes, batch, weight, bias, stride, padding, output_padding, groups, dilation
        ).squeeze(0)

    size, taps = input._array.shape[2:], weight._array.shape[2:]
    strides, dilations = per_axis(name, "stride", stride, axes, 1), per_axis(name, "dilation", dilation, axes, 1)
    pads, extra = per_axis(name, "padding", padding, axes, 0), per_axis(name, "output_padding", output_padding, axes, 0)
    if any(e >= max(s, d) for e, s, d in zip(extra, strides, dilations, strict=True)):
        raise RuntimeError(
            f"{name}: output padding {list(extra)} must be smaller than either stride {list(strides)} "
            f"or dilation {list(dilations)}"
        )
    result_size = tuple(
        (n - 1) * s - 2 * p + d * (k - 1) + e + 1
        for n, s, p, d, k, e in zip(size, strides, pads, dilations, taps, extra, strict=True)
    )
    if min(result_size) < 1:
        raise RuntimeError(f"{name}: input size {list(size)} gives output size {list(result_size)}, which is too small")
    return _input_gradient(input, weight, bias, Window(taps, strides, dilations, pads, result_size, size), groups)


def _check_tensors(
    name: str, axes: int, input: Tensor, weight: Tensor, bias: Tensor | None, groups: int, transposed: bool
) -> None:
    require_same_type(name, input=input, weight=weight, bias=bias)
    x, w = list(input._array.shape), list(weight._array.shape)
    if input._array.dtype.kind == "b":
        raise NotImplementedError(f"{name} is not implemented for torch.bool")
    if len(x) not in (axes + 1, axes + 2):
        raise RuntimeError(
            f"Expected {axes + 1}D (unbatched) or {axes + 2}D (batched) input to {name}, but got input of size: {x}"
        )
    if len(w) != axes + 2 or 0 in w:
        raise RuntimeError(f"{name}: expected a weight of {axes + 2} dimensions, none empty, but got size {w}")
    if groups < 1 or w[0] % groups:
        raise RuntimeError(f"{name}: groups={groups} must be positive and divide dimension 0 of weight of size {w}")
    channels_in, channels_out = (w[0], w[1] * groups) if transposed else (w[1] * groups, w[0])
    if x[-axes - 1] != channels_in:
        raise RuntimeError(
            f"{name}: Given groups={groups}, weight of size {w}, expected input {x} to have {channels_in} channels, "
            f"but got {x[-axes - 1]} channels instead"
        )
    if 0 in x[-axes:] and x[0]:
        raise RuntimeError(f"{name}: only the batch may be empty, but got input of size {x}")
    if bias is not None and bias._array.shape != (channels_out,):
        raise RuntimeError(
            f"{name}: weight of size {w} needs a bias of size [{channels_out}], but got {list(bias.shape)}"
        )
