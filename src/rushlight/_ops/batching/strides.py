"""The ops that address memory by strides, under `vmap`.

All samples lie in one block. So an offset is read as the first sample's, and moves along with each of the others.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ..._core.recording import require_tensor
from ..._core.shapes import new_shape
from ..._core.tensor_base import settle
from ..._core.views import record_strided
from ..._kernels.arrays import Shape
from ..._kernels.batched import Level, NoRule, join
from .levels import batch, levels_in, unbatch

if TYPE_CHECKING:
    from ..._tensor import Tensor


def _for_all_samples(
    whole: Tensor, size: Sequence[int], stride: Sequence[int], offset: int | None
) -> tuple[Shape, Shape, int]:
    """The size, stride and offset of the view that holds each sample's."""
    shape, steps = new_shape("as_strided", (size,)), new_shape("as_strided", (stride,))
    first, (apart, *own_steps) = whole.storage_offset(), whole.stride()
    start = first if offset is None else operator.index(offset)
    is_interleaved = len(whole) > 1 and any(0 < apart < step for step in own_steps)
    if is_interleaved and not np.isin(_places(shape, steps, start), _places(whole.shape[1:], own_steps, first)).all():
        raise NoRule(
            f"vmap: as_strided with size {list(shape)}, stride {list(steps)} and offset {start} would mix the samples, "
            f"which lie interleaved with stride {own_steps}. Call contiguous() first"
        )
    return (len(whole), *shape), (apart, *steps), start


def _places(shape: Sequence[int], steps: Sequence[int], start: int) -> Any:
    return start + sum(axis * step for axis, step in zip(np.indices(shape, sparse=True), steps, strict=False))


def _as_strided(
    level: Level, input: Tensor, size: Sequence[int], stride: Sequence[int], storage_offset: int | None = None
) -> Any:
    if level not in levels_in(input):
        return NotImplemented
    settle(input)
    whole = unbatch(input.detach(), level)
    view = join(whole.as_strided(*_for_all_samples(whole, size, stride, storage_offset))._array, level)
    return record_strided(input, view)


def _as_strided_scatter(
    level: Level,
    input: Tensor,
    src: Tensor,
    size: Sequence[int],
    stride: Sequence[int],
    storage_offset: int | None = None,
) -> Any:
    require_tensor("as_strided_scatter", src, "src")
    # Samples that are one in memory need a copy each, which the loop makes.
    if level not in levels_in(input) or not (whole := unbatch(input, level)).stride(0):
        return NotImplemented
    geometry = _for_all_samples(whole, size, stride, storage_offset)
    return batch(whole.as_strided_scatter(unbatch(src, level), *geometry), level)


# Each takes the newest level among the op's arguments, and then those.
RULES: dict[str, Callable[..., Any]] = {
    "as_strided": _as_strided,
    "as_strided_scatter": _as_strided_scatter,
    "storage_offset": lambda level, input: unbatch(input, level).storage_offset(),
}
