"""The starting weights that the families share."""

from __future__ import annotations

from ... import nn


def initialize(model: nn.Module, linear_std: float | None = None) -> None:
    """Draws convolutions as He et al. do, and linear layers too if given `linear_std`. Resets the norms."""
    for layer in model.modules():
        if isinstance(layer, nn.Conv2d):
            nn.init.kaiming_normal_(layer.weight, mode="fan_out")
        elif isinstance(layer, nn.Linear) and linear_std is not None:
            nn.init.normal_(layer.weight, std=linear_std)
        elif isinstance(layer, nn.BatchNorm2d | nn.GroupNorm) and layer.weight is not None:
            nn.init.ones_(layer.weight)
        else:
            continue
        if layer.bias is not None:
            nn.init.zeros_(layer.bias)
