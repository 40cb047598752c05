"""Building blocks of image models."""

from .misc import Conv2dNormActivation

__all__ = ["Conv2dNormActivation"]
