"""What checks and shortcuts ask about values. A stand-in has none, so it passes each check and takes no risk."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from . import backend, integers
from .arrays import Array, widen
from .chunks import read_span, spans
from .primitives import primitive


@primitive
def first_failure(array: Array, holds: Callable[[Array], Array]) -> float | None:
    """The first element of which `holds` is false, if there is one."""
    if not array.flags.c_contiguous and 0 in array.strides:
        # An expanded array may stand for more elements than could ever be read.
        array = array[tuple(slice(None if step else 1) for step in array.strides)]
    for start, stop in spans(array.size):
        values = widen(read_span(array, start, stop))
        if not has_no_zero(passed := holds(values)):
            return float(values[passed.argmin()])
    return None


@primitive
def extremes(array: Array) -> tuple[Any, ...]:
    """The least and the greatest element, or nothing if there is none."""
    if (found := integers.limits(array)) is not None:
        return tuple(found)
    return (array.min(), array.max()) if array.size else ()


@primitive
def first_outside(array: Array, least: int, end: int) -> int | None:
    """An integer in the array that is not in [least, end), if there is one."""
    if backend.enabled and backend.native.all_within(array, least, min(end, 2**63 - 1)):
        return None
    return next((int(extreme) for extreme in extremes(array) if not least <= extreme < end), None)


@primitive
def has_no_zero(array: Array) -> bool:
    """True only if that is known."""
    # For a few bools, counting takes a third of the time.
    return bool(np.count_nonzero(array) == array.size if array.dtype.kind == "b" else array.all())
