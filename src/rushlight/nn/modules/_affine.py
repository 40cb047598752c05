"""The learned scale and shift that follow every kind of normalisation."""

from __future__ import annotations

from typing import Literal

from ..._base.devices import Device, usable_device
from ..._base.dtypes import dtype as DType
from ..._core.shapes import Dims
from ..._functions import empty
from ..._tensor import Tensor
from .. import init
from ..parameter import Parameter
from .module import Module


def add_parameters(layer: Module, shape: Dims, device: Device, dtype: DType | None, **wanted: bool) -> None:
    """Give the layer an unfilled parameter for each name that is wanted, and None for the others."""
    usable_device(device)
    for name, is_wanted in wanted.items():
        layer.register_parameter(name, Parameter(empty(shape, dtype=dtype, device=device)) if is_wanted else None)


def fill(*pairs: tuple[Tensor | None, Literal[0, 1]]) -> None:
    """Set each tensor that exists to its value."""
    for tensor, value in pairs:
        if tensor is not None:
            # Unlike `constant_`, these still run where a program skips initialisation.
            (init.ones_ if value else init.zeros_)(tensor)
