"""Cropping, padding, flipping and erasing: operations that move whole pixels."""

from __future__ import annotations

from collections.abc import Sequence
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from ...._core.argument_errors import explain_errors
from ...._core.recording import require_tensor
from ...._core.tensor_base import wrap
from ...._kernels.arrays import Array
from ...._tensor import Tensor
from ....nn import functional as F
from ..._pillow import pillow
from .images import (
    Fill,
    Ints,
    Picture,
    channel_fills,
    get_dimensions,
    get_image_size,
    is_tensor,
    pillow_fill,
    read_size,
)

if TYPE_CHECKING:
    from PIL.Image import Image

__all__ = ["center_crop", "crop", "erase", "five_crop", "hflip", "pad", "ten_crop", "vflip"]

_PADDING_MODES = ("constant", "edge", "reflect", "symmetric")


def hflip(img: Picture) -> Picture:
    """Mirror left and right."""
    return img.flip(-1) if is_tensor(img) else img.transpose(pillow().FLIP_LEFT_RIGHT)


def vflip(img: Picture) -> Picture:
    """Mirror top and bottom."""
    return img.flip(-2) if is_tensor(img) else img.transpose(pillow().FLIP_TOP_BOTTOM)


def crop(img: Picture, top: int, left: int, height: int, width: int) -> Picture:
    """Cut out a box. Any part of it outside the image is black."""
    if height < 0 or width < 0:
        raise ValueError(f"cannot crop a box of the negative size {(height, width)}")
    bottom, right = top + height, left + width
    if not is_tensor(img):
        return img.crop((left, top, right, bottom))
    rows, columns = img.shape[-2:]
    inside = img[..., max(top, 0) : max(bottom, 0), max(left, 0) : max(right, 0)]
    if top >= 0 and left >= 0 and bottom <= rows and right <= columns:
        return inside
    above, before = min(max(-top, 0), height), min(max(-left, 0), width)
    return pad(inside, (before, above, width - before - inside.shape[-1], height - above - inside.shape[-2]))


def center_crop(img: Picture, output_size: Ints) -> Picture:
    """Cut out the middle, (height, width) in size. A smaller image gets a black border."""
    height, width = read_size("output_size", output_size)
    columns, rows = get_image_size(img)
    return crop(img, _centred(rows - height), _centred(columns - width), height, width)


def _centred(spare: int) -> int:
    return round(spare / 2) if spare >= 0 else -(-spare // 2)


def check_fits(size: Sequence[int], height: int, width: int) -> None:
    if size[0] > height or size[1] > width:
        raise ValueError(f"cannot crop {tuple(size)} from an image of size {(height, width)}")


def five_crop(img: Picture, size: Ints) -> tuple[Picture, ...]:
    """Crops from the top left, top right, bottom left, bottom right and centre."""
    height, width = read_size("size", size)
    columns, rows = get_image_size(img)
    check_fits((height, width), rows, columns)
    corners: list[tuple[int, int]] = [(top, left) for top in (0, rows - height) for left in (0, columns - width)]
    centre = _centred(rows - height), _centred(columns - width)
    return tuple(crop(img, top, left, height, width) for top, left in [*corners, centre])


def ten_crop(img: Picture, size: Ints, vertical_flip: bool = False) -> tuple[Picture, ...]:
    """`five_crop` of the image, and then of its mirror image."""
    return five_crop(img, size) + five_crop(vflip(img) if vertical_flip else hflip(img), size)


def read_padding(padding: Ints, mode: str = "constant") -> tuple[int, ...]:
    """The margins (left, top, right, bottom)."""
    if mode not in _PADDING_MODES:
        raise ValueError(f"padding_mode must be one of {_PADDING_MODES}, but got {mode!r}")
    if isinstance(padding, str) or not isinstance(padding, int | Sequence | Real):
        raise TypeError(f"padding must be a number or a sequence of numbers, but got {padding!r}")
    margins = tuple(map(int, padding)) if isinstance(padding, Sequence) else (int(padding),)
    if len(margins) not in (1, 2, 4):
        raise ValueError(f"padding must have 1, 2 or 4 numbers, but got {padding!r}")
    return margins * (4 // len(margins))


def pad(img: Picture, padding: Ints, fill: Fill = 0, padding_mode: str = "constant") -> Picture:
    """Add a border: one width, (horizontal, vertical), or (left, top, right, bottom). A negative width crops.

    `padding_mode` is "constant", "edge", "reflect", or "symmetric", which also repeats the edge pixel.
    """
    left, top, right, bottom = margins = read_padding(padding, padding_mode)
    if padding_mode == "constant":
        return _pad_tensor(img, margins, fill) if is_tensor(img) else _pad_pil(img, margins, fill)
    width, height = get_image_size(img)
    rows, columns = _repeated(height, top, bottom, padding_mode), _repeated(width, left, right, padding_mode)
    if is_tensor(img):
        return img.index_select(-2, wrap(rows)).index_select(-1, wrap(columns))
    pixels = np.asarray(img).take(rows, 0).take(columns, 1)
    # A crop has the new size, and keeps the mode and the palette.
    result = img.crop((0, 0, len(columns), len(rows)))
    result.frombytes(pixels.tobytes(), "raw", "1;8" if img.mode == "1" else img.mode)
    return result


def _repeated(length: int, before: int, after: int, mode: Any) -> Array:
    """Along one axis, which pixel each pixel of the padded image shows."""
    kept = np.arange(max(-before, 0), length + min(after, 0))
    sources: Array = np.pad(kept, (max(before, 0), max(after, 0)), mode)
    return sources


def _pad_tensor(img: Tensor, margins: Sequence[int], fill: Fill) -> Tensor:
    left, top, right, bottom = margins
    amounts, colour = (left, right, top, bottom), channel_fills(fill, get_dimensions(img)[0])
    if len(set(colour)) == 1:
        return F.pad(img, amounts, value=colour[0])
    is_inside = F.pad(wrap(np.ones(img.shape[-2:], bool)), amounts)
    return F.pad(img, amounts).where(is_inside, img.new_tensor(colour).reshape(-1, 1, 1))


def _pad_pil(img: Image, margins: Sequence[int], fill: Fill) -> Image:
    left, top, right, bottom = margins
    size = (left + img.width + right, top + img.height + bottom)
    canvas: Image = pillow().new(img.mode, size, pillow_fill(fill, img))
    if img.palette:
        canvas.putpalette(img.getpalette() or ())
    canvas.paste(img, (left, top))
    return canvas


def erase(img: Tensor, i: int, j: int, h: int, w: int, v: Tensor | float, inplace: bool = False) -> Tensor:
    """Set the box of `h` rows from row `i`, and `w` columns from column `j`, to `v`."""
    require_tensor("erase", img, "img")
    result = img if inplace else img.clone()
    result[..., i : i + h, j : j + w] = v
    return result


explain_errors(globals(), "transforms.functional.")
