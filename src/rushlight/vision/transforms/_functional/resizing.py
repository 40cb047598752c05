"""Changing the size of an image."""

from __future__ import annotations

from collections.abc import Sequence
from numbers import Integral

from ...._base.dtypes import uint8
from ...._core.argument_errors import explain_errors
from ...._tensor import Tensor
from ....nn.functional import interpolate
from .framing import crop
from .images import (
    Interpolation,
    InterpolationMode,
    Ints,
    Picture,
    as_float_batch,
    get_dimensions,
    get_image_size,
    is_tensor,
    pil_modes_mapping,
    read_interpolation,
    read_size,
    restored,
)

__all__ = ["resize", "resized_crop"]


def resize(
    img: Picture,
    size: Ints | None,
    interpolation: Interpolation = InterpolationMode.BILINEAR,
    max_size: int | None = None,
    antialias: bool | None = True,
) -> Picture:
    """Resize to (height, width). One number is the new shorter side, unless the longer would then exceed `max_size`.

    PIL images are always antialiased.
    """
    return resample(img, output_size(img, size, max_size), read_interpolation(interpolation), bool(antialias))


def resized_crop(
    img: Picture,
    top: int,
    left: int,
    height: int,
    width: int,
    size: Ints,
    interpolation: Interpolation = InterpolationMode.BILINEAR,
    antialias: bool | None = True,
) -> Picture:
    """`crop`, and then `resize`."""
    return resize(crop(img, top, left, height, width), size, interpolation, antialias=antialias)


def check_size(size: Ints | None, max_size: int | None) -> None:
    if not isinstance(size, Integral | Sequence) and not (size is None and max_size):
        raise TypeError(f"size must be an integer or a sequence of them, but got {size!r}")
    if isinstance(size, Sequence):
        read_size("size", size)


def output_size(img: Picture, size: Ints | None, max_size: int | None) -> tuple[int, int]:
    """The (height, width) that `resize` gives."""
    check_size(size, max_size)
    if isinstance(size, Sequence) and len(size) == 2:
        if max_size is not None:
            raise ValueError(f"max_size={max_size} goes with the length of one side, but size is {size}")
        return read_size("size", size)
    width, height = get_image_size(img)
    short, long = sorted((width, height))
    if size is None:
        assert max_size is not None
        new_short, new_long = int(max_size * short / long), max_size
    else:
        new_short = read_size("size", size)[0]
        new_long = int(new_short * long / short)
        if max_size is not None and max_size <= new_short:
            raise ValueError(f"max_size={max_size} must be greater than size={size}")
        if max_size is not None and new_long > max_size:
            new_short, new_long = int(max_size * new_short / new_long), max_size
    return (new_long, new_short) if width <= height else (new_short, new_long)


def resample(
    img: Picture, size: tuple[int, int], mode: InterpolationMode, antialias: bool, fixed_point: bool = False
) -> Picture:
    """With `fixed_point`, a tensor of bytes is mixed as Pillow would mix it, and not as floats."""
    width, height = get_image_size(img)
    if size == (height, width):
        return img
    if not is_tensor(img):
        return img.resize((size[1], size[0]), pil_modes_mapping[mode])
    if mode in (InterpolationMode.BOX, InterpolationMode.HAMMING):
        raise NotImplementedError(f"{mode} is for PIL images only, but got a tensor")
    is_bytes = img.dtype is uint8
    batch: Tensor = img.reshape(-1, *get_dimensions(img)) if is_bytes and fixed_point else as_float_batch(img)
    result = interpolate(batch, size, mode=mode.value, antialias=antialias and "nearest" not in mode.value)
    # The filters with negative weights overshoot at sharp edges.
    return restored(result.clamp(0, 255) if is_bytes else result, img)


explain_errors(globals(), "transforms.functional.")
