"""Reads image files as tensors."""

from .image import ImageReadMode, decode_image, read_file, read_image

__all__ = ["ImageReadMode", "decode_image", "read_file", "read_image"]
