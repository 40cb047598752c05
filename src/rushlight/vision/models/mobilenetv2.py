"""A light network of depthwise convolutions (Sandler et al., 2018)."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from ... import nn
from ..._tensor import Tensor
from ..ops.misc import Conv2dNormActivation
from ._initial import initialize
from ._registry import builder
from ._weights import WeightsEnum, imagenet

__all__ = ["MobileNetV2", "MobileNet_V2_Weights", "mobilenet_v2"]

# Table 2 of the paper. Each stage has an expansion, channels, a number of blocks and a stride.
_STAGES = ((1, 16, 1, 1), (6, 24, 2, 2), (6, 32, 3, 2), (6, 64, 4, 2), (6, 96, 3, 1), (6, 160, 3, 2), (6, 320, 1, 1))


def _rounded(channels: float, multiple: int) -> int:
    """The nearest positive multiple, or the next if that would lose more than a tenth."""
    nearest = max(int(channels / multiple + 0.5), 1) * multiple
    return nearest if nearest >= 0.9 * channels else nearest + multiple


class InvertedResidual(nn.Module):
    """Widens by `expand_ratio`, filters each channel, and narrows again. Adds the input if the shape is the same."""

    def __init__(
        self, inp: int, oup: int, stride: int, expand_ratio: float, norm_layer: Callable[..., nn.Module] | None = None
    ) -> None:
        if stride not in (1, 2):
            raise ValueError(f"InvertedResidual needs a stride of 1 or 2, but got {stride}")
        super().__init__()
        self.stride, self.out_channels, self.use_res_connect = stride, oup, (stride, inp) == (1, oup)
        norm, wide = norm_layer or nn.BatchNorm2d, round(inp * expand_ratio)
        unit = partial(Conv2dNormActivation, norm_layer=norm, activation_layer=nn.ReLU6)
        widening = [] if expand_ratio == 1 else [unit(inp, wide, 1)]
        self.conv = nn.Sequential(
            *widening, unit(wide, wide, 3, stride, groups=wide), nn.Conv2d(wide, oup, 1, bias=False), norm(oup)
        )

    def forward(self, x: Tensor) -> Tensor:
        result: Tensor = self.conv(x)
        return x + result if self.use_res_connect else result


class MobileNetV2(nn.Module):
    """Stages of `InvertedResidual` blocks. `width_mult` scales the channels, to multiples of `round_nearest`."""

    def __init__(
        self,
        num_classes: int = 1000,
        width_mult: float = 1.0,
        inverted_residual_setting: Sequence[Sequence[int]] | None = None,
        round_nearest: int = 8,
        block: Callable[..., nn.Module] | None = None,
        norm_layer: Callable[..., nn.Module] | None = None,
        dropout: float = 0.2,
    ) -> None:
        stages = _STAGES if inverted_residual_setting is None else inverted_residual_setting
        if not stages or any(len(stage) != 4 for stage in stages):
            raise ValueError(f"each stage needs an expansion, channels, a count and a stride, but got {stages}")
        super().__init__()
        block, norm = block or InvertedResidual, norm_layer or nn.BatchNorm2d
        unit = partial(Conv2dNormActivation, norm_layer=norm, activation_layer=nn.ReLU6)
        channels = _rounded(32 * width_mult, round_nearest)
        self.last_channel = _rounded(1280 * max(width_mult, 1), round_nearest)

        self.features = nn.Sequential(unit(3, channels, 3, 2))
        for expansion, nominal, count, stride in stages:
            width = _rounded(nominal * width_mult, round_nearest)
            for index in range(count):
                self.features.append(
                    block(channels, width, 1 if index else stride, expand_ratio=expansion, norm_layer=norm)
                )
                channels = width
        self.features.append(unit(channels, self.last_channel, 1))
        self.classifier = nn.Sequential(nn.Dropout(dropout), nn.Linear(self.last_channel, num_classes))
        initialize(self, linear_std=0.01)

    def _forward_impl(self, x: Tensor) -> Tensor:
        """`forward`, under the name that subclasses call and override."""
        logits: Tensor = self.classifier(nn.functional.adaptive_avg_pool2d(self.features(x), 1).flatten(1))
        return logits

    def forward(self, x: Tensor) -> Tensor:
        return self._forward_impl(x)


class MobileNet_V2_Weights(WeightsEnum):
    """The published weights of `mobilenet_v2`."""

    IMAGENET1K_V1 = imagenet("mobilenet_v2-b0353104", 3_504_872, 71.878, 90.286)
    IMAGENET1K_V2 = imagenet("mobilenet_v2-7ebf99e0", 3_504_872, 72.154, 90.822, resize=232)
    DEFAULT = IMAGENET1K_V2


mobilenet_v2 = builder(MobileNet_V2_Weights, MobileNetV2)
