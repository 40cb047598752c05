"""Pillow, which is optional and is imported on first use."""

from __future__ import annotations

import importlib
from types import ModuleType


def pillow(module: str = "Image") -> ModuleType:
    """One of Pillow's modules, or an error that says how to get it."""
    try:
        return importlib.import_module(f"PIL.{module}")
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            "working with images needs Pillow; install it with: pip install 'rushlight[vision]'", name="PIL"
        ) from error
