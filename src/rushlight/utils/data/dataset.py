"""Datasets."""

from __future__ import annotations

from typing import Any, Generic, TypeVar

from ..._tensor import Tensor

_Sample_co = TypeVar("_Sample_co", covariant=True)


class Dataset(Generic[_Sample_co]):
    """Subclasses define `__getitem__`, and `__len__` for the usual samplers."""

    def __getitem__(self, index: Any) -> _Sample_co:
        raise NotImplementedError(f"{type(self).__name__} must implement __getitem__")


class TensorDataset(Dataset[tuple[Tensor, ...]]):
    """Sample i is row i of each tensor."""

    def __init__(self, *tensors: Tensor) -> None:
        if not all(isinstance(tensor, Tensor) for tensor in tensors):
            raise TypeError(f"TensorDataset takes tensors, but got {[type(each).__name__ for each in tensors]}")
        if len(set(map(len, tensors))) > 1:
            raise AssertionError(f"Size mismatch between tensors: their lengths are {list(map(len, tensors))}")
        self.tensors = tensors

    def __getitem__(self, index: Any) -> tuple[Tensor, ...]:
        return tuple(tensor[index] for tensor in self.tensors)

    def __len__(self) -> int:
        return len(self.tensors[0])
