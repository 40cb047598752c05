"""The two blocks of a ResNet. Each adds a few convolutions of its input to the input itself."""

from __future__ import annotations

from collections.abc import Callable

from ... import nn
from ..._tensor import Tensor

NormLayer = Callable[[int], nn.Module]


def conv3x3(in_planes: int, out_planes: int, stride: int = 1, groups: int = 1, dilation: int = 1) -> nn.Conv2d:
    """A 3x3 convolution with no bias, padded to keep the size."""
    return nn.Conv2d(in_planes, out_planes, 3, stride, dilation, dilation, groups, bias=False)


def conv1x1(in_planes: int, out_planes: int, stride: int = 1) -> nn.Conv2d:
    """A 1x1 convolution with no bias."""
    return nn.Conv2d(in_planes, out_planes, 1, stride, bias=False)


def _join(block: BasicBlock | Bottleneck, x: Tensor, residual: Tensor) -> Tensor:
    residual += x if block.downsample is None else block.downsample(x)
    joined: Tensor = block.relu(residual)
    return joined


class BasicBlock(nn.Module):
    """Two 3x3 convolutions. `downsample` brings the input to their shape, if it differs."""

    expansion: int = 1

    def __init__(
        self,
        inplanes: int,
        planes: int,
        stride: int = 1,
        downsample: nn.Module | None = None,
        groups: int = 1,
        base_width: int = 64,
        dilation: int = 1,
        norm_layer: NormLayer | None = None,
    ) -> None:
        if (groups, base_width) != (1, 64):
            raise ValueError(f"BasicBlock needs groups=1 and base_width=64, but got {groups} and {base_width}")
        if dilation > 1:
            raise NotImplementedError(f"BasicBlock cannot be dilated, but got dilation={dilation}")
        super().__init__()
        norm = norm_layer or nn.BatchNorm2d
        self.conv1, self.bn1 = conv3x3(inplanes, planes, stride), norm(planes)
        self.relu = nn.ReLU(inplace=True)
        self.conv2, self.bn2 = conv3x3(planes, planes), norm(planes)
        self.downsample, self.stride = downsample, stride

    def forward(self, x: Tensor) -> Tensor:
        hidden = self.relu(self.bn1(self.conv1(x)))
        return _join(self, x, self.bn2(self.conv2(hidden)))


class Bottleneck(nn.Module):
    """A 3x3 convolution, which has the stride, between a 1x1 that narrows and a 1x1 that widens to `4 * planes`."""

    expansion: int = 4

    def __init__(
        self,
        inplanes: int,
        planes: int,
        stride: int = 1,
        downsample: nn.Module | None = None,
        groups: int = 1,
        base_width: int = 64,
        dilation: int = 1,
        norm_layer: NormLayer | None = None,
    ) -> None:
        super().__init__()
        norm = norm_layer or nn.BatchNorm2d
        narrow, wide = int(planes * base_width / 64) * groups, planes * self.expansion
        self.conv1, self.bn1 = conv1x1(inplanes, narrow), norm(narrow)
        self.conv2, self.bn2 = conv3x3(narrow, narrow, stride, groups, dilation), norm(narrow)
        self.conv3, self.bn3 = conv1x1(narrow, wide), norm(wide)
        self.relu = nn.ReLU(inplace=True)
        self.downsample, self.stride = downsample, stride

    def forward(self, x: Tensor) -> Tensor:
        narrowed = self.relu(self.bn1(self.conv1(x)))
        mixed = self.relu(self.bn2(self.conv2(narrowed)))
        return _join(self, x, self.bn3(self.conv3(mixed)))
