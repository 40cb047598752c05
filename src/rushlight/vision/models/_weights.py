"""Published weights: where they are, how their images were prepared, and how well they do."""

from __future__ import annotations

import enum
import functools
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from ... import hub
from ._preparation import ImageClassification

_IMAGENET_CLASSES = Path(__file__).with_name("imagenet_classes.txt").read_text(encoding="utf-8").splitlines()


@dataclass(eq=False)
class Weights:
    """A checkpoint's address, a maker of the transform that its inputs need, and facts such as its `categories`."""

    url: str
    transforms: Callable[..., Any]
    meta: dict[str, Any]


class WeightsEnum(enum.Enum):
    """The published weights of one model. `DEFAULT` is the best of them."""

    _value_: Weights

    @classmethod
    def verify(cls, obj: object) -> Self | None:
        """The member that `obj` is or names, or None for None."""
        if isinstance(obj, str):
            if (name := obj.removeprefix(f"{cls.__name__}.")) not in cls.__members__:
                raise KeyError(f"{cls.__name__} has no {obj!r}; choose from {', '.join(cls.__members__)}")
            return cls[name]
        if obj is not None and not isinstance(obj, cls):
            raise TypeError(f"weights must be None, a member of {cls.__name__} or its name, but got {obj!r}")
        return obj

    @property
    def url(self) -> str:
        """Where the checkpoint is published."""
        return self._value_.url

    @property
    def transforms(self) -> Callable[..., Any]:
        """Call this to get the transform that prepares an image for these weights."""
        return self._value_.transforms

    @property
    def meta(self) -> dict[str, Any]:
        """Facts about the weights, such as the `categories` that the outputs stand for."""
        return self._value_.meta

    def get_state_dict(self, *args: Any, **kwargs: Any) -> Any:
        """The checkpoint, through `hub.load_state_dict_from_url`, which takes the arguments."""
        return hub.load_state_dict_from_url(self.url, *args, **kwargs)

    def __repr__(self) -> str:
        return str(self)

    def __reduce_ex__(self, protocol: object) -> tuple[Any, ...]:
        return getattr, (type(self), self.name)


def imagenet(file: str, size: int, top1: float, top5: float, *, resize: int = 256, smallest: int = 1) -> Weights:
    """Weights trained on ImageNet: `size` parameters, their accuracies in percent, and the `smallest` side of input."""
    return Weights(
        f"https://download.pytorch.org/models/{file}.pth",
        functools.partial(ImageClassification, crop_size=224, resize_size=resize),
        {
            "categories": _IMAGENET_CLASSES,
            "num_params": size,
            "min_size": (smallest, smallest),
            "_metrics": {"ImageNet-1K": {"acc@1": top1, "acc@5": top5}},
        },
    )
