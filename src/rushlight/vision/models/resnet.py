"""Residual networks (He et al., 2015), with their grouped (ResNeXt) and wide forms."""

from __future__ import annotations

from collections.abc import Sequence

from ... import nn
from ..._tensor import Tensor
from ._initial import initialize
from ._registry import builder
from ._residual_blocks import BasicBlock as BasicBlock
from ._residual_blocks import Bottleneck as Bottleneck
from ._residual_blocks import NormLayer
from ._residual_blocks import conv1x1 as conv1x1
from ._residual_blocks import conv3x3 as conv3x3
from ._weights import WeightsEnum, imagenet

__all__ = [
    "ResNeXt50_32X4D_Weights",
    "ResNeXt101_32X8D_Weights",
    "ResNeXt101_64X4D_Weights",
    "ResNet",
    "ResNet18_Weights",
    "ResNet34_Weights",
    "ResNet50_Weights",
    "ResNet101_Weights",
    "ResNet152_Weights",
    "Wide_ResNet50_2_Weights",
    "Wide_ResNet101_2_Weights",
    "resnet18",
    "resnet34",
    "resnet50",
    "resnet101",
    "resnet152",
    "resnext50_32x4d",
    "resnext101_32x8d",
    "resnext101_64x4d",
    "wide_resnet50_2",
    "wide_resnet101_2",
]


class ResNet(nn.Module):
    """A stem, four stages with `layers[i]` blocks each, and a linear classifier.

    `zero_init_residual` starts each block as the identity. `replace_stride_with_dilation` says which of the last three
    stages keep their resolution.
    """

    def __init__(
        self,
        block: type[BasicBlock | Bottleneck],
        layers: Sequence[int],
        num_classes: int = 1000,
        zero_init_residual: bool = False,
        groups: int = 1,
        width_per_group: int = 64,
        replace_stride_with_dilation: Sequence[bool] | None = None,
        norm_layer: NormLayer | None = None,
    ) -> None:
        dilated = [False] * 3 if replace_stride_with_dilation is None else replace_stride_with_dilation
        if len(dilated) != 3:
            raise ValueError(f"replace_stride_with_dilation needs a flag for each of 3 stages, but got {dilated}")
        super().__init__()
        self._norm_layer, self.groups, self.base_width = norm_layer or nn.BatchNorm2d, groups, width_per_group
        # What the next stage starts from.
        self.inplanes, self.dilation = 64, 1

        self.conv1, self.bn1 = nn.Conv2d(3, 64, 7, stride=2, padding=3, bias=False), self._norm_layer(64)
        self.relu, self.maxpool = nn.ReLU(inplace=True), nn.MaxPool2d(3, stride=2, padding=1)
        self.layer1 = self._make_layer(block, 64, layers[0])
        self.layer2, self.layer3, self.layer4 = (
            self._make_layer(block, 64 * 2**stage, layers[stage], 2, dilated[stage - 1]) for stage in (1, 2, 3)
        )
        self.avgpool, self.fc = nn.AdaptiveAvgPool2d((1, 1)), nn.Linear(512 * block.expansion, num_classes)

        initialize(self)
        for module in self.modules():
            if zero_init_residual and isinstance(module, BasicBlock | Bottleneck):
                last_norm = module.bn3 if isinstance(module, Bottleneck) else module.bn2
                if last_norm.weight is not None:
                    nn.init.zeros_(last_norm.weight)

    def _make_layer(
        self, block: type[BasicBlock | Bottleneck], planes: int, blocks: int, stride: int = 1, dilate: bool = False
    ) -> nn.Sequential:
        """The next stage. Only its first block changes the shape."""
        norm, width, grouping = self._norm_layer, planes * block.expansion, (self.groups, self.base_width)
        step, dilation = (1, self.dilation * stride) if dilate else (stride, self.dilation)
        keeps_shape = (step, self.inplanes) == (1, width)
        shortcut = None if keeps_shape else nn.Sequential(conv1x1(self.inplanes, width, step), norm(width))
        first = block(self.inplanes, planes, step, shortcut, *grouping, self.dilation, norm)
        self.inplanes, self.dilation = width, dilation
        rest = (block(width, planes, 1, None, *grouping, dilation, norm) for _ in range(blocks - 1))
        return nn.Sequential(first, *rest)

    def _forward_impl(self, x: Tensor) -> Tensor:
        """`forward`, under the name that subclasses call and override."""
        x = self.maxpool(self.relu(self.bn1(self.conv1(x))))
        x = self.layer4(self.layer3(self.layer2(self.layer1(x))))
        logits: Tensor = self.fc(self.avgpool(x).flatten(1))
        return logits

    def forward(self, x: Tensor) -> Tensor:
        return self._forward_impl(x)


class ResNet18_Weights(WeightsEnum):
    """The published weights of `resnet18`."""

    IMAGENET1K_V1 = imagenet("resnet18-f37072fd", 11_689_512, 69.758, 89.078)
    DEFAULT = IMAGENET1K_V1


class ResNet34_Weights(WeightsEnum):
    """The published weights of `resnet34`."""

    IMAGENET1K_V1 = imagenet("resnet34-b627a593", 21_797_672, 73.314, 91.42)
    DEFAULT = IMAGENET1K_V1


class ResNet50_Weights(WeightsEnum):
    """The published weights of `resnet50`."""

    IMAGENET1K_V1 = imagenet("resnet50-0676ba61", 25_557_032, 76.13, 92.862)
    IMAGENET1K_V2 = imagenet("resnet50-11ad3fa6", 25_557_032, 80.858, 95.434, resize=232)
    DEFAULT = IMAGENET1K_V2


class ResNet101_Weights(WeightsEnum):
    """The published weights of `resnet101`."""

    IMAGENET1K_V1 = imagenet("resnet101-63fe2227", 44_549_160, 77.374, 93.546)
    IMAGENET1K_V2 = imagenet("resnet101-cd907fc2", 44_549_160, 81.886, 95.78, resize=232)
    DEFAULT = IMAGENET1K_V2


class ResNet152_Weights(WeightsEnum):
    """The published weights of `resnet152`."""

    IMAGENET1K_V1 = imagenet("resnet152-394f9c45", 60_192_808, 78.312, 94.046)
    IMAGENET1K_V2 = imagenet("resnet152-f82ba261", 60_192_808, 82.284, 96.002, resize=232)
    DEFAULT = IMAGENET1K_V2


class ResNeXt50_32X4D_Weights(WeightsEnum):
    """The published weights of `resnext50_32x4d`."""

    IMAGENET1K_V1 = imagenet("resnext50_32x4d-7cdf4587", 25_028_904, 77.618, 93.698)
    IMAGENET1K_V2 = imagenet("resnext50_32x4d-1a0047aa", 25_028_904, 81.198, 95.34, resize=232)
    DEFAULT = IMAGENET1K_V2


class ResNeXt101_32X8D_Weights(WeightsEnum):
    """The published weights of `resnext101_32x8d`."""

    IMAGENET1K_V1 = imagenet("resnext101_32x8d-8ba56ff5", 88_791_336, 79.312, 94.526)
    IMAGENET1K_V2 = imagenet("resnext101_32x8d-110c445d", 88_791_336, 82.834, 96.228, resize=232)
    DEFAULT = IMAGENET1K_V2


class ResNeXt101_64X4D_Weights(WeightsEnum):
    """The published weights of `resnext101_64x4d`."""

    IMAGENET1K_V1 = imagenet("resnext101_64x4d-173b62eb", 83_455_272, 83.246, 96.454, resize=232)
    DEFAULT = IMAGENET1K_V1


class Wide_ResNet50_2_Weights(WeightsEnum):
    """The published weights of `wide_resnet50_2`."""

    IMAGENET1K_V1 = imagenet("wide_resnet50_2-95faca4d", 68_883_240, 78.468, 94.086)
    IMAGENET1K_V2 = imagenet("wide_resnet50_2-9ba9bcbe", 68_883_240, 81.602, 95.758, resize=232)
    DEFAULT = IMAGENET1K_V2


class Wide_ResNet101_2_Weights(WeightsEnum):
    """The published weights of `wide_resnet101_2`."""

    IMAGENET1K_V1 = imagenet("wide_resnet101_2-32ee1156", 126_886_696, 78.848, 94.284)
    IMAGENET1K_V2 = imagenet("wide_resnet101_2-d733dc28", 126_886_696, 82.51, 96.02, resize=232)
    DEFAULT = IMAGENET1K_V2


resnet18 = builder(ResNet18_Weights, ResNet, BasicBlock, (2, 2, 2, 2))
resnet34 = builder(ResNet34_Weights, ResNet, BasicBlock, (3, 4, 6, 3))
resnet50 = builder(ResNet50_Weights, ResNet, Bottleneck, (3, 4, 6, 3))
resnet101 = builder(ResNet101_Weights, ResNet, Bottleneck, (3, 4, 23, 3))
resnet152 = builder(ResNet152_Weights, ResNet, Bottleneck, (3, 8, 36, 3))
resnext50_32x4d = builder(ResNeXt50_32X4D_Weights, ResNet, Bottleneck, (3, 4, 6, 3), groups=32, width_per_group=4)
resnext101_32x8d = builder(ResNeXt101_32X8D_Weights, ResNet, Bottleneck, (3, 4, 23, 3), groups=32, width_per_group=8)
resnext101_64x4d = builder(ResNeXt101_64X4D_Weights, ResNet, Bottleneck, (3, 4, 23, 3), groups=64, width_per_group=4)
wide_resnet50_2 = builder(Wide_ResNet50_2_Weights, ResNet, Bottleneck, (3, 4, 6, 3), width_per_group=128)
wide_resnet101_2 = builder(Wide_ResNet101_2_Weights, ResNet, Bottleneck, (3, 4, 23, 3), width_per_group=128)
