"""What registering a hook returns."""

from .._core.hooks import RemovableHandle

__all__ = ["RemovableHandle"]
