"""Small layers, and common runs of layers."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from ... import nn
from ..._core.argument_errors import explain_errors
from ..._core.shapes import Dims
from ..._functions import ones, zeros
from ..._tensor import Tensor
from ...nn.functional import interpolate as interpolate
from ...nn.modules.utils import _ntuple

__all__ = ["MLP", "Conv2dNormActivation", "Conv3dNormActivation", "FrozenBatchNorm2d", "Permute", "SqueezeExcitation"]

_Maker: TypeAlias = Callable[..., nn.Module]


def _made(layer: _Maker, inplace: bool | None, *settings: float) -> nn.Module:
    return layer(*settings) if inplace is None else layer(*settings, inplace=inplace)


class FrozenBatchNorm2d(nn.Module):
    """A batch norm whose statistics, weight and bias are all fixed buffers."""

    weight: Tensor
    bias: Tensor
    running_mean: Tensor
    running_var: Tensor

    def __init__(self, num_features: int, eps: float = 1e-5) -> None:
        super().__init__()
        self.eps = eps
        for name, filled in (("weight", ones), ("bias", zeros), ("running_mean", zeros), ("running_var", ones)):
            self.register_buffer(name, filled(num_features))

    def _load_from_state_dict(self, state_dict: dict[str, Any], prefix: str, *rest: Any) -> None:
        # So that the checkpoint of an ordinary batch norm fits.
        state_dict.pop(f"{prefix}num_batches_tracked", None)
        super()._load_from_state_dict(state_dict, prefix, *rest)

    def forward(self, x: Tensor) -> Tensor:
        scale = self.weight * (self.running_var + self.eps).rsqrt()
        return x * scale.reshape(1, -1, 1, 1) + (self.bias - self.running_mean * scale).reshape(1, -1, 1, 1)

    def extra_repr(self) -> str:
        return f"{len(self.weight)}, eps={self.eps}"


class ConvNormActivation(nn.Sequential):
    """A convolution, a norm and an activation. By default it pads to keep the size, and has a bias only if no norm."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Dims = 3,
        stride: Dims = 1,
        padding: Dims | str | None = None,
        groups: int = 1,
        norm_layer: _Maker | None = nn.BatchNorm2d,
        activation_layer: _Maker | None = nn.ReLU,
        dilation: Dims = 1,
        inplace: bool | None = True,
        bias: bool | None = None,
        conv_layer: _Maker = nn.Conv2d,
    ) -> None:
        if padding is None:
            axes = max(len(each) if isinstance(each, Sequence) else 0 for each in (kernel_size, dilation))
            sizes, gaps = map(_ntuple(axes or 1), (kernel_size, dilation))
            margins = tuple((size - 1) // 2 * gap for size, gap in zip(sizes, gaps, strict=True))
            padding = margins if axes else margins[0]
        biased = norm_layer is None if bias is None else bias
        super().__init__(
            conv_layer(in_channels, out_channels, kernel_size, stride, padding, dilation, groups=groups, bias=biased)
        )
        self.out_channels = out_channels
        if norm_layer is not None:
            self.append(norm_layer(out_channels))
        if activation_layer is not None:
            self.append(_made(activation_layer, inplace))


class Conv2dNormActivation(ConvNormActivation):
    """`ConvNormActivation` in 2 dimensions."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Dims = 3,
        stride: Dims = 1,
        padding: Dims | str | None = None,
        groups: int = 1,
        norm_layer: _Maker | None = nn.BatchNorm2d,
        activation_layer: _Maker | None = nn.ReLU,
        dilation: Dims = 1,
        inplace: bool | None = True,
        bias: bool | None = None,
    ) -> None:
        window, layers = (kernel_size, stride, padding), (norm_layer, activation_layer)
        super().__init__(in_channels, out_channels, *window, groups, *layers, dilation, inplace, bias, nn.Conv2d)


class Conv3dNormActivation(ConvNormActivation):
    """`ConvNormActivation` in 3 dimensions."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Dims = 3,
        stride: Dims = 1,
        padding: Dims | str | None = None,
        groups: int = 1,
        norm_layer: _Maker | None = nn.BatchNorm3d,
        activation_layer: _Maker | None = nn.ReLU,
        dilation: Dims = 1,
        inplace: bool | None = True,
        bias: bool | None = None,
    ) -> None:
        window, layers = (kernel_size, stride, padding), (norm_layer, activation_layer)
        super().__init__(in_channels, out_channels, *window, groups, *layers, dilation, inplace, bias, nn.Conv3d)


class SqueezeExcitation(nn.Module):
    """Scales each channel by a gate, which two small layers compute from all channels' means (Hu et al., 2018)."""

    def __init__(
        self,
        input_channels: int,
        squeeze_channels: int,
        activation: _Maker = nn.ReLU,
        scale_activation: _Maker = nn.Sigmoid,
    ) -> None:
        super().__init__()
        self.avgpool = nn.AdaptiveAvgPool2d(1)
        self.fc1 = nn.Conv2d(input_channels, squeeze_channels, 1)
        self.fc2 = nn.Conv2d(squeeze_channels, input_channels, 1)
        self.activation, self.scale_activation = activation(), scale_activation()

    def forward(self, input: Tensor) -> Tensor:
        gate: Tensor = self.scale_activation(self.fc2(self.activation(self.fc1(self.avgpool(input)))))
        return gate * input


class MLP(nn.Sequential):
    """Linear layers of the widths `hidden_channels`, each with dropout. All but the last have a norm and activation."""

    def __init__(
        self,
        in_channels: int,
        hidden_channels: list[int],
        norm_layer: _Maker | None = None,
        activation_layer: _Maker | None = nn.ReLU,
        inplace: bool | None = None,
        bias: bool = True,
        dropout: float = 0.0,
    ) -> None:
        super().__init__()
        if not hidden_channels:
            raise IndexError("hidden_channels must hold at least the width of the result, but is empty")
        for depth, width in enumerate(hidden_channels, 1):
            self.append(nn.Linear(in_channels, width, bias))
            if depth < len(hidden_channels):
                if norm_layer is not None:
                    self.append(norm_layer(width))
                if activation_layer is not None:
                    self.append(_made(activation_layer, inplace))
            self.append(_made(nn.Dropout, inplace, dropout))
            in_channels = width


class Permute(nn.Module):
    """`x.permute(dims)`."""

    def __init__(self, dims: list[int]) -> None:
        super().__init__()
        self.dims = dims

    def forward(self, x: Tensor) -> Tensor:
        return x.permute(self.dims)


explain_errors(globals(), "ops.")
