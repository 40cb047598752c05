"""Transforms of whole batches, which mix each image and its label with those before it."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from typing import Any

from ...._core.argument_errors import explain_errors
from ...._functions import tensor
from ...._ops.random.gamma_poisson import dirichlet
from ...._tensor import Tensor
from ....nn.functional import one_hot
from .._functional.images import is_pil
from .._randomness import integer
from .._tv_tensors import Mask, labelled_like
from . import functional as F
from ._transform import Params, Transform, _leaves, _rebuilt, has_any, query_size, sample_of

__all__ = ["CutMix", "MixUp"]


def _default_labels(sample: Any) -> Any:
    """The second input, or in a dict the entry "labels", or else the first whose key holds "label"."""
    holder = sample[1] if isinstance(sample, tuple | list) and len(sample) > 1 else sample
    if F.is_pure_tensor(holder) and holder is not sample:
        return holder
    keys = [key for key in holder if "label" in str(key).lower()] if isinstance(holder, Mapping) else []
    if not keys:
        raise ValueError(f"found no labels in a {type(holder).__name__}: pass (images, labels), or give labels_getter")
    return holder[min(keys, key=lambda key: str(key).lower() != "labels")]


class _Mixing(Transform):
    """`make_params` gives "lam", the share of each label that stays its own."""

    def __init__(
        self,
        *,
        alpha: float = 1.0,
        num_classes: int | None = None,
        labels_getter: str | Callable[[Any], Any] = "default",
    ) -> None:
        super().__init__()
        if not alpha > 0:
            raise ValueError(f"alpha must be positive, but got {alpha}")
        if not (callable(labels_getter) or labels_getter == "default"):
            raise ValueError(f"labels_getter must be 'default' or a function, but got {labels_getter!r}")
        self.alpha, self.num_classes = float(alpha), num_classes
        self._labels_getter = labels_getter if callable(labels_getter) else _default_labels

    def _draw_share(self) -> float:
        """From `Beta(alpha, alpha)`."""
        return float(dirichlet(tensor([self.alpha, self.alpha]))[0])

    def _as_probabilities(self, labels: Any) -> Tensor:
        if not isinstance(labels, Tensor):
            raise ValueError(f"the labels must be a tensor, but got {type(labels)}")
        if labels.ndim == 1 and self.num_classes is not None:
            return one_hot(labels, self.num_classes).float()
        if labels.ndim != 2 or self.num_classes not in (None, labels.shape[1]):
            raise ValueError(
                "the labels must have shape (N, num_classes), or (N,) if num_classes is given, "
                f"but got {list(labels.shape)} and num_classes={self.num_classes}"
            )
        return labels if labels.is_floating_point() else labels.float()

    def forward(self, *inputs: Any) -> Any:
        sample = sample_of(inputs)
        leaves = _leaves(sample)
        if has_any(leaves, is_pil, Mask):
            raise ValueError(f"{type(self).__name__} takes batches of image tensors, and no PIL image or Mask")
        labels = self._labels_getter(sample)
        probabilities = self._as_probabilities(labels)
        images = self._chosen([None if leaf is labels else leaf for leaf in leaves])
        if any(leaves[index].ndim != 4 or len(leaves[index]) != len(labels) for index in images):
            shapes = [list(leaves[index].shape) for index in images]
            raise ValueError(f"{len(labels)} labels need images of shape ({len(labels)}, C, H, W), but got {shapes}")
        params = self.make_params([leaves[index] for index in images])
        for index, leaf in enumerate(leaves):
            if leaf is labels:
                leaves[index] = _blended(probabilities, params["lam"])
            elif index in images:
                leaves[index] = labelled_like(self.transform(leaf, params), leaf)
        return _rebuilt(sample, iter(leaves))


def _blended(batch: Tensor, own_share: float) -> Tensor:
    return batch.roll(1, 0).mul_(1 - own_share).add_(batch * own_share)


class MixUp(_Mixing):
    """Blends images, and their labels, by a share drawn from `Beta(alpha, alpha)` (Zhang et al., 2018)."""

    def make_params(self, flat_inputs: list[Any]) -> Params:  # noqa: ARG002 - the protocol
        return {"lam": self._draw_share()}

    def transform(self, inpt: Any, params: Params) -> Any:
        if not inpt.is_floating_point():
            raise RuntimeError(f"MixUp blends floating-point images, but got {inpt.dtype}; ToDtype converts them")
        return _blended(inpt, params["lam"])


class CutMix(_Mixing):
    """Pastes a random box from another image, and blends their labels by its area (Yun et al., 2019)."""

    def make_params(self, flat_inputs: list[Any]) -> Params:
        (height, width), reach = query_size(flat_inputs), math.sqrt(1 - self._draw_share()) / 2
        spans = []
        for side in (width, height):
            centre, half = integer(0, side), int(reach * side)
            spans.append((max(centre - half, 0), min(centre + half, side)))
        (left, right), (top, bottom) = spans
        return {"box": (left, top, right, bottom), "lam": 1 - (right - left) * (bottom - top) / (width * height)}

    def transform(self, inpt: Any, params: Params) -> Any:
        (left, top, right, bottom), result = params["box"], inpt.clone()
        result[..., top:bottom, left:right] = inpt[..., top:bottom, left:right].roll(1, 0)
        return result


explain_errors(globals(), "transforms.v2.")
