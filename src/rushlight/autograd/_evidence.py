"""A sentence on where a result is not finite, and what went into it there."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from .._core.graph import Node, SavedOutput
from .._kernels.arrays import Array
from .._tensor import Tensor
from ._source_lines import op_name


def derivative_evidence(node: Node, gradient: Array) -> str:
    # `linear` saves its weight's array beside the weight.
    arrays = {id(value._array) for value in node._saved if isinstance(value, Tensor)}
    saved = [value for value in node._saved if id(value) not in arrays]
    operands = [("its result is", v._array) if type(v) is SavedOutput else (None, v) for v in saved]
    return evidence(f"The derivative of {op_name(node._name)} is", gradient, operands)


def evidence(opening: str, result: Array, operands: Iterable[tuple[str | None, Any]]) -> str:
    bad = np.isnan(result) if np.isnan(result).any() else ~np.isfinite(result)
    place = tuple(map(int, np.unravel_index(np.argmax(bad), bad.shape)))
    described = [(label, text) for label, value in operands if (text := _value_at(value, place, result.shape))]
    inputs = [text for label, text in described if label is None][:3]
    ordinals = ("its first input", "the second", "the third") if len(inputs) > 1 else ("its input",)
    clauses = [f"{ordinal} is {text}" for ordinal, text in zip(ordinals, inputs, strict=False)]
    clauses += [f"{label} {text}" for label, text in described if label is not None][:1]
    sentence = f"{opening} {float(result[place]):g}" + (f" where {', '.join(clauses)}" if clauses else "")
    return f"{sentence} ({bad.sum()} of {bad.size} values, the first at {list(place)})." if place else f"{sentence}."


def _value_at(value: Any, place: tuple[int, ...], shape: tuple[int, ...]) -> str:
    """The element that went into one of the result, or if that is not clear, the range of all."""
    value = value._array if isinstance(value, Tensor) else value
    if not isinstance(value, np.ndarray):
        return f"{value:g}" if type(value) in (int, float) else ""
    if value.size == 0:
        return f"empty, of shape {list(value.shape)}"
    if value.ndim <= len(shape) and all(n in (1, m) for n, m in zip(value.shape[::-1], shape[::-1], strict=False)):
        return f"{float(np.broadcast_to(value, shape)[place]):.4g}"
    return f"between {float(value.min()):.4g} and {float(value.max()):.4g}"
