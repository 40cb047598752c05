"""Plain stacks of 3x3 convolutions (Simonyan and Zisserman, 2014)."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from ... import nn
from ..._tensor import Tensor
from ._initial import initialize
from ._registry import Builder, builder
from ._weights import WeightsEnum, imagenet

__all__ = [
    "VGG",
    "VGG11_BN_Weights",
    "VGG11_Weights",
    "VGG13_BN_Weights",
    "VGG13_Weights",
    "VGG16_BN_Weights",
    "VGG16_Weights",
    "VGG19_BN_Weights",
    "VGG19_Weights",
    "vgg11",
    "vgg11_bn",
    "vgg13",
    "vgg13_bn",
    "vgg16",
    "vgg16_bn",
    "vgg19",
    "vgg19_bn",
]


def _layout(*depths: int) -> list[int | str]:
    layout: list[int | str] = []
    for width, depth in zip((64, 128, 256, 512, 512), depths, strict=True):
        layout += [width] * depth
        layout.append("M")
    return layout


# The paper's configurations, by its letters.
cfgs = {
    "A": _layout(1, 1, 2, 2, 2),
    "B": _layout(2, 2, 2, 2, 2),
    "D": _layout(2, 2, 3, 3, 3),
    "E": _layout(2, 2, 4, 4, 4),
}


def make_layers(cfg: Iterable[int | str], batch_norm: bool = False) -> nn.Sequential:
    """A convolution with a ReLU for each width in `cfg`, and a max pool for each "M"."""
    stack, channels = nn.Sequential(), 3
    for item in cfg:
        if item == "M":
            stack.append(nn.MaxPool2d(2, 2))
            continue
        stack.append(nn.Conv2d(channels, channels := int(item), 3, padding=1))
        if batch_norm:
            stack.append(nn.BatchNorm2d(channels))
        stack.append(nn.ReLU(inplace=True))
    return stack


class VGG(nn.Module):
    """`features`, which end in 512 channels, and then three linear layers."""

    def __init__(
        self, features: nn.Module, num_classes: int = 1000, init_weights: bool = True, dropout: float = 0.5
    ) -> None:
        super().__init__()
        self.features, self.avgpool, self.classifier = features, nn.AdaptiveAvgPool2d((7, 7)), nn.Sequential()
        for width in (512 * 7 * 7, 4096):
            self.classifier.extend([nn.Linear(width, 4096), nn.ReLU(inplace=True), nn.Dropout(dropout)])
        self.classifier.append(nn.Linear(4096, num_classes))
        if init_weights:
            initialize(self, linear_std=0.01)

    def forward(self, x: Tensor) -> Tensor:
        logits: Tensor = self.classifier(self.avgpool(self.features(x)).flatten(1))
        return logits


class VGG11_Weights(WeightsEnum):
    """The published weights of `vgg11`."""

    IMAGENET1K_V1 = imagenet("vgg11-8a719046", 132_863_336, 69.02, 88.628, smallest=32)
    DEFAULT = IMAGENET1K_V1


class VGG11_BN_Weights(WeightsEnum):
    """The published weights of `vgg11_bn`."""

    IMAGENET1K_V1 = imagenet("vgg11_bn-6002323d", 132_868_840, 70.37, 89.81, smallest=32)
    DEFAULT = IMAGENET1K_V1


class VGG13_Weights(WeightsEnum):
    """The published weights of `vgg13`."""

    IMAGENET1K_V1 = imagenet("vgg13-19584684", 133_047_848, 69.928, 89.246, smallest=32)
    DEFAULT = IMAGENET1K_V1


class VGG13_BN_Weights(WeightsEnum):
    """The published weights of `vgg13_bn`."""

    IMAGENET1K_V1 = imagenet("vgg13_bn-abd245e5", 133_053_736, 71.586, 90.374, smallest=32)
    DEFAULT = IMAGENET1K_V1


class VGG16_Weights(WeightsEnum):
    """The published weights of `vgg16`."""

    IMAGENET1K_V1 = imagenet("vgg16-397923af", 138_357_544, 71.592, 90.382, smallest=32)
    DEFAULT = IMAGENET1K_V1


class VGG16_BN_Weights(WeightsEnum):
    """The published weights of `vgg16_bn`."""

    IMAGENET1K_V1 = imagenet("vgg16_bn-6c64b313", 138_365_992, 73.36, 91.516, smallest=32)
    DEFAULT = IMAGENET1K_V1


class VGG19_Weights(WeightsEnum):
    """The published weights of `vgg19`."""

    IMAGENET1K_V1 = imagenet("vgg19-dcbb9e9d", 143_667_240, 72.376, 90.876, smallest=32)
    DEFAULT = IMAGENET1K_V1


class VGG19_BN_Weights(WeightsEnum):
    """The published weights of `vgg19_bn`."""

    IMAGENET1K_V1 = imagenet("vgg19_bn-c79401a0", 143_678_248, 74.218, 91.842, smallest=32)
    DEFAULT = IMAGENET1K_V1


def _builder(published: type[WeightsEnum], letter: str, batch_norm: bool = False) -> Builder[VGG]:
    def make(**options: Any) -> VGG:
        return VGG(make_layers(cfgs[letter], batch_norm), **options)

    return builder(published, make, when_loading={"init_weights": False})


vgg11 = _builder(VGG11_Weights, "A")
vgg13 = _builder(VGG13_Weights, "B")
vgg16 = _builder(VGG16_Weights, "D")
vgg19 = _builder(VGG19_Weights, "E")
vgg11_bn = _builder(VGG11_BN_Weights, "A", batch_norm=True)
vgg13_bn = _builder(VGG13_BN_Weights, "B", batch_norm=True)
vgg16_bn = _builder(VGG16_BN_Weights, "D", batch_norm=True)
vgg19_bn = _builder(VGG19_BN_Weights, "E", batch_norm=True)
