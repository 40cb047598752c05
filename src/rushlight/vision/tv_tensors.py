"""The tensor classes that tell `transforms.v2` what a tensor holds."""

from .transforms._tv_tensors import Image, Mask, TVTensor, wrap

__all__ = ["Image", "Mask", "TVTensor", "wrap"]
