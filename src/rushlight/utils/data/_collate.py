"""Turning a list of samples into one batch."""

from __future__ import annotations

import copy
from collections.abc import Mapping, MutableMapping, Sequence
from typing import Any

import numpy as np

from ... import _dtypes
from ..._ops.conversion import as_tensor, tensor
from ..._ops.joining import stack
from ..._tensor import Tensor


def default_collate(batch: Sequence[Any]) -> Any:
    """Stack tensors, arrays and numbers, wherever they are nested in tuples, lists and dicts.

    >>> default_collate([{"x": 1, "name": "a"}, {"x": 2, "name": "b"}])
    {'x': tensor([1, 2]), 'name': ['a', 'b']}
    """
    first = batch[0]
    if isinstance(first, Tensor):
        return stack(list(batch))
    if isinstance(first, str | bytes):
        return batch
    if isinstance(first, np.ndarray):
        return stack([as_tensor(array) for array in batch])
    if isinstance(first, int | float | np.number | np.bool_):
        return tensor(batch, dtype=_dtypes.float64 if isinstance(first, float) else None)
    if isinstance(first, Mapping):
        return _mapping_like(first, {key: default_collate([sample[key] for sample in batch]) for key in first})
    if isinstance(first, Sequence):
        if len(lengths := set(map(len, batch))) > 1:
            raise RuntimeError(
                f"each element in list of batch should be of equal size, but they have sizes {sorted(lengths)}"
            )
        return _sequence_like(first, [default_collate(field) for field in zip(*batch, strict=True)])
    raise TypeError(
        f"default_collate: batch must contain tensors, arrays, numbers, dicts or lists; found {type(first)}"
    )


def default_convert(data: Any) -> Any:
    """Turn the NumPy arrays in one sample into tensors."""
    if isinstance(data, np.ndarray | np.number | np.bool_):
        return data if data.dtype.kind in "SUO" else as_tensor(data)
    if isinstance(data, Mapping):
        return _mapping_like(data, {key: default_convert(value) for key, value in data.items()})
    if isinstance(data, Sequence) and not isinstance(data, str | bytes):
        return _sequence_like(data, [default_convert(item) for item in data])
    return data


def _mapping_like(original: Mapping[Any, Any], items: dict[Any, Any]) -> Mapping[Any, Any]:
    if not isinstance(original, MutableMapping):
        return items
    result = copy.copy(original)
    result.update(items)
    return result


def _sequence_like(original: Sequence[Any], items: list[Any]) -> Sequence[Any]:
    """A named tuple keeps its type, and other sequences become lists."""
    return type(original)(*items) if hasattr(original, "_fields") else items
