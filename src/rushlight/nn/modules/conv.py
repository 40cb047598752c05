"""Convolutional layers. The forms for one, two and three dimensions differ by that number alone."""

from __future__ import annotations

from collections.abc import Sequence

from ..._core.device import Device
from ..._core.shapes import Dims, per_axis
from ..._dtypes import dtype as DType
from ..._kernels.window import Window
from ..._ops.convolution import convolution, transposed_convolution
from ..._ops.creation import empty
from ..._tensor import Tensor
from .. import functional as F
from .. import init
from ..parameter import Parameter
from .module import Module
from .utils import _ntuple

__all__ = ["Conv1d", "Conv2d", "Conv3d", "ConvTranspose1d", "ConvTranspose2d", "ConvTranspose3d"]

_PADDING_MODES = ("zeros", "reflect", "replicate", "circular")


class _ConvNd(Module):
    _axes: int
    transposed: bool
    output_padding: tuple[int, ...]
    weight: Parameter
    bias: Parameter | None

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Dims,
        stride: Dims = 1,
        padding: Dims | str = 0,
        dilation: Dims = 1,
        groups: int = 1,
        bias: bool = True,
        padding_mode: str = "zeros",
        device: Device = None,
        dtype: DType | None = None,
    ) -> None:
        super().__init__()
        if groups < 1 or in_channels % groups or out_channels % groups:
            raise ValueError(
                f"groups={groups} must be positive and divide in_channels={in_channels} and out_channels={out_channels}"
            )
        if isinstance(padding, str) and padding.lower() not in ("valid", "same"):
            raise ValueError(f"Invalid padding string {padding!r}; it should be 'valid' or 'same'")
        if padding_mode not in _PADDING_MODES:
            raise ValueError(f"padding_mode must be one of {_PADDING_MODES}, but got {padding_mode!r}")
        each_axis = _ntuple(self._axes)
        self.in_channels, self.out_channels, self.groups = in_channels, out_channels, groups
        self.kernel_size, self.stride, self.dilation = each_axis(kernel_size), each_axis(stride), each_axis(dilation)
        self.padding = padding.lower() if isinstance(padding, str) else each_axis(padding)
        self.padding_mode, self.output_padding = padding_mode, each_axis(0)
        first, second = (in_channels, out_channels) if self.transposed else (out_channels, in_channels)
        self.weight = Parameter(empty(first, second // groups, *self.kernel_size, device=device, dtype=dtype))
        self.register_parameter("bias", Parameter(self.weight.new_empty(out_channels)) if bias else None)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        init._reset_affine(self.weight, self.bias)

    def extra_repr(self) -> str:
        zeros, ones = (0,) * self._axes, (1,) * self._axes
        defaults = {"padding": zeros, "dilation": ones, "output_padding": zeros, "groups": 1}
        settings = [
            f"{name}={getattr(self, name)}" for name, default in defaults.items() if getattr(self, name) != default
        ]
        settings += ["bias=False"] * (self.bias is None)
        settings += [f"padding_mode={self.padding_mode}"] * (self.padding_mode != "zeros")
        return ", ".join(
            [
                f"{self.in_channels}, {self.out_channels}, kernel_size={self.kernel_size}, stride={self.stride}",
                *settings,
            ]
        )


class _PlainConvNd(_ConvNd):
    transposed = False

    def forward(self, input: Tensor) -> Tensor:
        return self._conv_forward(input, self.weight, self.bias)

    def _conv_forward(self, input: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        """Subclasses that transform the weight call this, by the name that it has in PyTorch."""
        padding: Dims | str = self.padding
        if self.padding_mode != "zeros" and padding != "valid" and input.ndim > self._axes:
            input, padding = F.pad(input, self._margins(input), self.padding_mode), 0
        return convolution(self._axes, input, weight, bias, self.stride, padding, self.dilation, self.groups)

    def _margins(self, input: Tensor) -> list[int]:
        if isinstance(self.padding, str):
            window = Window.same(input.shape[-self._axes :], self.kernel_size, self.stride, self.dilation)
            before, after = window.padding, window.padding_after()
        else:
            before = after = per_axis(type(self).__name__, "padding", self.padding, self._axes, 0)
        return [amount for pair in zip(before[::-1], after[::-1], strict=True) for amount in pair]


class _ConvTransposeNd(_ConvNd):
    transposed = True
    padding: tuple[int, ...]

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Dims,
        stride: Dims = 1,
        padding: Dims = 0,
        output_padding: Dims = 0,
        groups: int = 1,
        bias: bool = True,
        dilation: Dims = 1,
        padding_mode: str = "zeros",
        device: Device = None,
        dtype: DType | None = None,
    ) -> None:
        if padding_mode != "zeros" or isinstance(padding, str):
            raise ValueError(f"a transposed convolution pads with a number of zeros, not {padding!r} {padding_mode!r}")
        super().__init__(
            in_channels, out_channels, kernel_size, stride, padding, dilation, groups, bias, "zeros", device, dtype
        )
        self.output_padding = _ntuple(self._axes)(output_padding)

    def forward(self, input: Tensor, output_size: Sequence[int] | None = None) -> Tensor:
        extra = self.output_padding if output_size is None else self._padding_for(input, output_size)
        return transposed_convolution(
            self._axes, input, self.weight, self.bias, self.stride, self.padding, extra, self.groups, self.dilation
        )

    def _padding_for(self, input: Tensor, output_size: Sequence[int]) -> tuple[int, ...]:
        if len(output_size) not in (self._axes, input.ndim):
            raise ValueError(f"output_size must have {self._axes} or {input.ndim} entries, but got {list(output_size)}")
        axes = zip(input.shape[-self._axes :], self.stride, self.padding, self.dilation, self.kernel_size, strict=True)
        least = [(n - 1) * s - 2 * p + d * (k - 1) + 1 for n, s, p, d, k in axes]
        extra = tuple(wanted - size for wanted, size in zip(output_size[-self._axes :], least, strict=True))
        if not all(0 <= amount < stride for amount, stride in zip(extra, self.stride, strict=True)):
            raise ValueError(
                f"output_size {list(output_size)} must be within a stride {list(self.stride)} above {least}"
            )
        return extra


class Conv1d(_PlainConvNd):
    """A convolution over ([N,] C, L); see `functional.conv1d`."""

    _axes = 1


class Conv2d(_PlainConvNd):
    """A convolution over ([N,] C, H, W); see `functional.conv2d`."""

    _axes = 2


class Conv3d(_PlainConvNd):
    """A convolution over ([N,] C, D, H, W); see `functional.conv3d`."""

    _axes = 3


class ConvTranspose1d(_ConvTransposeNd):
    """A transposed convolution over ([N,] C, L); see `functional.conv_transpose1d`."""

    _axes = 1


class ConvTranspose2d(_ConvTransposeNd):
    """A transposed convolution over ([N,] C, H, W); see `functional.conv_transpose2d`."""

    _axes = 2


class ConvTranspose3d(_ConvTransposeNd):
    """A transposed convolution over ([N,] C, D, H, W); see `functional.conv_transpose3d`."""

    _axes = 3
