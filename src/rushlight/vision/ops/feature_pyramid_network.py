"""The feature pyramid network (Lin et al., 2017), and the blocks that add coarser levels to it."""

from __future__ import annotations

import re
from collections import OrderedDict
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

from ... import nn
from ..._core.argument_errors import explain_errors
from ..._tensor import Tensor
from ...nn import functional as F
from .misc import Conv2dNormActivation

__all__ = ["ExtraFPNBlock", "FeaturePyramidNetwork", "LastLevelMaxPool", "LastLevelP6P7"]

_Levels: TypeAlias = tuple[list[Tensor], list[str]]


def _initialize(module: nn.Module) -> None:
    for layer in module.modules():
        if isinstance(layer, nn.Conv2d):
            nn.init.kaiming_uniform_(layer.weight, a=1)
            if layer.bias is not None:
                nn.init.zeros_(layer.bias)


class ExtraFPNBlock(nn.Module):
    """A subclass's `forward` takes the pyramid's results, its inputs and their names, and returns more of each kind.

    That is, the longer list of results and the longer list of names.
    """


class LastLevelMaxPool(ExtraFPNBlock):
    """Adds the level "pool": every second pixel of the coarsest result."""

    def forward(self, x: list[Tensor], y: list[Tensor], names: list[str]) -> _Levels:  # noqa: ARG002 - the protocol
        return [*x, F.max_pool2d(x[-1], 1, 2)], [*names, "pool"]


class LastLevelP6P7(ExtraFPNBlock):
    """Adds RetinaNet's levels "p6" and "p7", from the coarsest result if the channels allow, or else from its input."""

    def __init__(self, in_channels: int, out_channels: int) -> None:
        super().__init__()
        self.p6 = nn.Conv2d(in_channels, out_channels, 3, 2, 1)
        self.p7 = nn.Conv2d(out_channels, out_channels, 3, 2, 1)
        self.use_P5 = in_channels == out_channels
        _initialize(self)

    def forward(self, p: list[Tensor], c: list[Tensor], names: list[str]) -> _Levels:
        sixth = self.p6(p[-1] if self.use_P5 else c[-1])
        return [*p, sixth, self.p7(F.relu(sixth))], [*names, "p6", "p7"]


class FeaturePyramidNetwork(nn.Module):
    """Takes named feature maps from the finest to the coarsest, and adds to each what the coarser ones know."""

    _version = 2

    def __init__(
        self,
        in_channels_list: list[int],
        out_channels: int,
        extra_blocks: ExtraFPNBlock | None = None,
        norm_layer: Callable[..., nn.Module] | None = None,
    ) -> None:
        super().__init__()
        if 0 in in_channels_list:
            raise ValueError(f"each feature map needs some channels, but got {in_channels_list}")
        if not isinstance(extra_blocks, ExtraFPNBlock | None):
            raise TypeError(f"extra_blocks must be an ExtraFPNBlock, but got {type(extra_blocks)}")
        self.inner_blocks, self.layer_blocks = nn.ModuleList(), nn.ModuleList()
        for channels in in_channels_list:
            for blocks, taken, kernel in ((self.inner_blocks, channels, 1), (self.layer_blocks, out_channels, 3)):
                blocks.append(
                    Conv2dNormActivation(taken, out_channels, kernel, norm_layer=norm_layer, activation_layer=None)
                )
        _initialize(self)
        self.extra_blocks = extra_blocks

    def _load_from_state_dict(
        self, state_dict: dict[str, Any], prefix: str, local_metadata: dict[str, Any], *rest: Any
    ) -> None:
        # In the first version, which published detectors have, a block was a bare convolution.
        if (local_metadata.get("version") or 1) < 2:
            for key in list(state_dict):
                if found := re.fullmatch(rf"({re.escape(prefix)}(?:inner|layer)_blocks\.\d+)\.(weight|bias)", key):
                    state_dict[f"{found[1]}.0.{found[2]}"] = state_dict.pop(key)
        super()._load_from_state_dict(state_dict, prefix, local_metadata, *rest)

    def forward(self, x: Mapping[str, Tensor]) -> dict[str, Tensor]:
        names, maps = list(x), list(x.values())
        if len(maps) != len(self.inner_blocks):
            raise ValueError(f"the pyramid has {len(self.inner_blocks)} levels, but got the feature maps {names}")
        results: list[Tensor] = []
        coarser = None
        for level in reversed(range(len(maps))):
            merged = self.inner_blocks[level](maps[level])
            if coarser is not None:
                merged = merged + F.interpolate(coarser, merged.shape[-2:])
            results.insert(0, self.layer_blocks[level](merged))
            coarser = merged
        if self.extra_blocks is not None:
            results, names = self.extra_blocks(results, maps, names)
        return OrderedDict(zip(names, results, strict=True))


explain_errors(globals(), "ops.")
