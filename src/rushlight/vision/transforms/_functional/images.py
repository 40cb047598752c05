"""What an image is: a PIL image, or a tensor of shape (..., C, H, W)."""

from __future__ import annotations

import enum
import sys
from collections.abc import Iterable, Sequence
from numbers import Real
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

from ...._base.dtypes import dtype, float32, float64
from ...._base.limits import iinfo
from ...._tensor import Tensor

if TYPE_CHECKING:
    from PIL.Image import Image
    from typing_extensions import TypeIs

__all__ = ["InterpolationMode", "get_dimensions", "get_image_num_channels", "get_image_size", "pil_modes_mapping"]

# An operation returns the kind of image that it was given.
Picture = TypeVar("Picture", Tensor, "Image")
Fill: TypeAlias = float | Sequence[float] | None
Ints: TypeAlias = int | Sequence[int]


class InterpolationMode(enum.Enum):
    """How to read an image between its pixels. BOX and HAMMING are for PIL images only."""

    NEAREST = "nearest"
    NEAREST_EXACT = "nearest-exact"
    BILINEAR = "bilinear"
    BICUBIC = "bicubic"
    BOX = "box"
    HAMMING = "hamming"
    LANCZOS = "lanczos"


Interpolation: TypeAlias = InterpolationMode | str | int

_BY_PILLOW_CODE = dict(
    enumerate(map(InterpolationMode, ("nearest", "lanczos", "bilinear", "bicubic", "box", "hamming")))
)
pil_modes_mapping = {mode: code for code, mode in _BY_PILLOW_CODE.items()} | {InterpolationMode.NEAREST_EXACT: 0}


def read_interpolation(given: Interpolation) -> InterpolationMode:
    """A mode from itself, its name, or Pillow's constant for it."""
    if not isinstance(given, InterpolationMode | str | int):
        raise TypeError(f"interpolation must be an InterpolationMode or a Pillow constant, but got {given!r}")
    return InterpolationMode(_BY_PILLOW_CODE.get(given, given) if isinstance(given, int) else given)


def is_pil(value: object) -> TypeIs[Image]:
    # Nobody can hold a PIL image before Pillow is imported, so there is no need to import it.
    module = sys.modules.get("PIL.Image")
    return module is not None and isinstance(value, module.Image)


def is_tensor(img: Tensor | Image) -> TypeIs[Tensor]:
    """Which of the two kinds an image is. Anything else is refused."""
    if isinstance(img, Tensor):
        if img.ndim < 2:
            raise TypeError(f"an image tensor has shape (..., H, W), but got {list(img.shape)}")
        return True
    if not is_pil(img):
        raise TypeError(f"expected a PIL image or a tensor, but got {type(img)}; ToTensor and ToPILImage take arrays")
    return False


def get_dimensions(img: Tensor | Image) -> list[int]:
    """[channels, height, width]."""
    if is_tensor(img):
        return [1, *img.shape][-3:]
    return [len(img.getbands()), img.height, img.width]


def get_image_size(img: Tensor | Image) -> list[int]:
    """[width, height]."""
    return [img.shape[-1], img.shape[-2]] if is_tensor(img) else list(img.size)


def get_image_num_channels(img: Tensor | Image) -> int:
    """The number of channels."""
    return get_dimensions(img)[0]


def white(kind: dtype) -> int:
    """The brightest value that an image of this type holds."""
    return 1 if kind.is_floating_point or kind._name == "bool" else iinfo(kind).max


def as_float_batch(img: Tensor) -> Tensor:
    """The (N, C, H, W) floats that `nn.functional` takes."""
    batch = img.flatten(0, -4) if img.ndim > 3 else img.reshape(1, *get_dimensions(img))
    return batch if img.dtype is float64 else batch.to(float32)


def restored(batch: Tensor, original: Tensor) -> Tensor:
    """Undo `as_float_batch`, for a result whose height and width may have changed."""
    if batch.is_floating_point() and not original.is_floating_point():
        batch = batch.round()
    return batch.to(original.dtype).reshape(*original.shape[:-2], *batch.shape[-2:])


def check_length(name: str, values: object, lengths: Sequence[int] = (2,)) -> None:
    wanted = f"{name} must be a sequence of {' or '.join(map(str, lengths))} numbers, but got {values!r}"
    if not isinstance(values, Sequence):
        raise TypeError(wanted)
    if len(values) not in lengths:
        raise ValueError(wanted)


def read_pair(name: str, given: Any) -> tuple[Any, Any]:
    """Two values from one number, or from a sequence of one or two."""
    if not isinstance(given, Real | Iterable):
        raise TypeError(f"{name} must be one number or two, but got {given!r}")
    values = (given,) if isinstance(given, Real) else tuple(given)
    if len(values) not in (1, 2):
        raise ValueError(f"{name} must be one number or two, but got {given!r}")
    return values[0], values[-1]


def read_size(name: str, given: Ints) -> tuple[int, int]:
    first, second = read_pair(name, given)
    return int(first), int(second)


def channel_fills(fill: Fill, channels: int) -> list[float]:
    """The fill colour as one number for each channel."""
    values = list(fill) if isinstance(fill, Sequence) else [0 if fill is None else fill]
    if not all(isinstance(value, Real) for value in values):
        raise TypeError(f"fill must be a number or a sequence of numbers, but got {fill!r}")
    if len(values) not in (1, channels):
        raise ValueError(f"fill {fill!r} has {len(values)} values, but the image has {channels} channels")
    return values * (channels // len(values))


def pillow_fill(fill: Fill, img: Image) -> float | tuple[int, ...]:
    """The fill colour in the form that Pillow takes for this image's mode."""
    values = channel_fills(fill, len(img.getbands()))
    if len(values) > 1:
        return tuple(map(int, values))
    return values[0] if img.mode == "F" else int(values[0])
