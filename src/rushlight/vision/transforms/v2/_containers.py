"""Transforms made of other transforms."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from ...._core.argument_errors import explain_errors
from ...._functions import randperm, tensor
from ....nn import ModuleList
from .._containers import Step, require_sequence
from .._randomness import check_probability, happens
from ._transform import Params, Transform, sample_of

__all__ = ["Compose", "Identity", "Lambda", "RandomApply", "RandomChoice", "RandomOrder"]


def _chain(steps: Iterable[Step], inputs: tuple[Any, ...]) -> Any:
    sample = sample_of(inputs)
    for step in steps:
        sample = step(*sample) if len(inputs) > 1 else step(sample)
    return sample


class _Container(Transform):
    def __init__(self, transforms: Sequence[Step] | ModuleList) -> None:
        super().__init__()
        require_sequence("transforms", transforms)
        if not transforms:
            raise ValueError(f"{type(self).__name__} needs at least one transform")
        self.transforms = transforms


class Compose(_Container):
    """Apply each transform in turn."""

    def forward(self, *inputs: Any) -> Any:
        return _chain(self.transforms, inputs)

    def extra_repr(self) -> str:
        return "\n".join(f"    {step}" for step in self.transforms)


class RandomApply(_Container):
    """With probability `p`, apply all the transforms; otherwise none."""

    def __init__(self, transforms: Sequence[Step] | ModuleList, p: float = 0.5) -> None:
        super().__init__(transforms)
        check_probability(p)
        self.p = p

    def forward(self, *inputs: Any) -> Any:
        return _chain(self.transforms if happens(self.p) else (), inputs)

    extra_repr = Compose.extra_repr


class RandomOrder(_Container):
    """Apply the transforms in a random order."""

    def forward(self, *inputs: Any) -> Any:
        return _chain([self.transforms[index] for index in randperm(len(self.transforms)).tolist()], inputs)


class RandomChoice(_Container):
    """Apply one of the transforms, drawn with the weights `p`."""

    def __init__(self, transforms: Sequence[Step], p: Sequence[float] | None = None) -> None:
        super().__init__(transforms)
        weights = [1] * len(transforms) if p is None else p
        if len(weights) != len(transforms):
            raise ValueError(f"there are {len(transforms)} transforms, but {len(weights)} weights: {p}")
        self.p = [weight / sum(weights) for weight in weights]

    def forward(self, *inputs: Any) -> Any:
        return self.transforms[int(tensor(self.p).multinomial(1))](*inputs)


class Identity(Transform):
    """Change nothing."""

    def forward(self, *inputs: Any) -> Any:
        return sample_of(inputs)


class Lambda(Transform):
    """Apply a function to each input, or to those of the given types."""

    _transformed_types = (object,)

    def __init__(self, lambd: Step, *types: type) -> None:
        super().__init__()
        self.lambd, self.types = lambd, types or (object,)

    def transform(self, inpt: Any, params: Params) -> Any:  # noqa: ARG002 - nothing is drawn
        return self.lambd(inpt) if isinstance(inpt, self.types) else inpt

    def extra_repr(self) -> str:
        types = f"types={[kind.__name__ for kind in self.types]}"
        return f"{self.lambd.__name__}, {types}" if hasattr(self.lambd, "__name__") else types


explain_errors(globals(), "transforms.v2.")
