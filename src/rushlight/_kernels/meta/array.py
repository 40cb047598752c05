"""The stand-in of the meta device, and its views. All else that it can do is in the two tables of rules."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Sequence
from types import SimpleNamespace
from typing import Any, NoReturn

import numpy as np
from numpy.lib.array_utils import normalize_axis_index
from numpy.lib.mixins import NDArrayOperatorsMixin

from ..arrays import NumpyType, Shape
from ..gate import Arguments, Gate, Keywords
from ..primitives import Rules, StandIn

RULES = Rules("{} has no rule for the meta device, where the shape of a result cannot depend on values")
# Each block gets addresses of its own, which tell views of one block from those of another.
_blocks = itertools.count(1)
_BLOCK_BITS = 80


def blank(shape: Sequence[int]) -> Any:
    """An array of elements without bytes, on which NumPy checks shapes and keys at no cost."""
    return np.empty(shape, np.dtype([]))


def no_data() -> NoReturn:
    raise NotImplementedError("Cannot copy out of meta tensor; no data!")


def _row_major(shape: Shape, itemsize: int) -> Shape:
    return tuple(itemsize * math.prod(max(size, 1) for size in shape[axis + 1 :]) for axis in range(len(shape)))


def _method(function: Any) -> Any:
    return lambda self, *args, **kwargs: function(self, *args, **kwargs)


class MetaArray(StandIn, NDArrayOperatorsMixin):
    """As much of an ndarray as ops use."""

    def __init__(self, shape: Iterable[int], dtype: Any) -> None:
        self.shape: Shape = blank(tuple(shape)).shape
        self.dtype: NumpyType = np.dtype(dtype)
        self.strides = _row_major(self.shape, self.itemsize)
        self.address = next(_blocks) << _BLOCK_BITS
        self.base: MetaArray | None = None

    def new_empty(self, shape: Iterable[int], dtype: Any) -> MetaArray:
        return MetaArray(shape, dtype)

    def viewed(self, shape: Iterable[int], strides: Iterable[int], offset: int = 0, dtype: Any = None) -> MetaArray:
        view = object.__new__(MetaArray)
        view.shape, view.strides, view.address = tuple(shape), tuple(strides), self.address + offset
        view.dtype, view.base = self.dtype if dtype is None else np.dtype(dtype), self.block
        return view

    def answer_primitive(self, primitive: Gate, args: Arguments, kwargs: Keywords) -> Any:
        return RULES[primitive](*args, **kwargs)

    def __array_function__(self, function: Any, _types: object, args: Arguments, kwargs: Keywords) -> Any:
        return RULES[function](*args, **kwargs)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **kwargs: Any) -> Any:
        return RULES[getattr(np.ufunc, method)](ufunc, *inputs, **kwargs)

    # Geometry

    @property
    def block(self) -> MetaArray:
        return self if self.base is None else self.base

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def itemsize(self) -> int:
        return self.dtype.itemsize

    @property
    def nbytes(self) -> int:
        return self.size * self.itemsize

    @property
    def flags(self) -> SimpleNamespace:
        """It never counts as aligned, so that no shortcut hands it to a kernel."""
        steps = zip(self.shape, self.strides, _row_major(self.shape, self.itemsize), strict=True)
        is_contiguous = not self.size or all(size == 1 or step == dense for size, step, dense in steps)
        return SimpleNamespace(c_contiguous=is_contiguous, writeable=True, aligned=False, carray=False)

    def __len__(self) -> int:
        return self.shape[0]

    def __repr__(self) -> str:
        return f"MetaArray({self.shape}, {self.dtype})"

    # Views

    def transpose(self, order: Sequence[int]) -> MetaArray:
        return self.viewed([self.shape[axis] for axis in order], [self.strides[axis] for axis in order])

    def swapaxes(self, first: int, second: int) -> MetaArray:
        order = list(range(self.ndim))
        order[first], order[second] = order[second], order[first]
        return self.transpose(order)

    @property
    def T(self) -> MetaArray:
        return self.transpose(range(self.ndim)[::-1])

    @property
    def mT(self) -> MetaArray:
        return self.swapaxes(-2, -1)

    @property
    def real(self) -> MetaArray:
        return self.viewed(self.shape, self.strides, 0, np.empty(0, self.dtype).real.dtype)

    imag = real

    def reshape(self, *sizes: Any, copy: bool | None = None) -> MetaArray:
        shape = blank(self.shape).reshape(*sizes).shape
        if shape == self.shape or self.flags.c_contiguous:
            return self.viewed(shape, self.strides if shape == self.shape else _row_major(shape, self.itemsize))
        # The size and the step of each run of axes that moves through memory as one.
        runs: list[tuple[int, int]] = []
        for size, step in zip(self.shape, self.strides, strict=True):
            if size > 1:
                runs.append((runs.pop()[0] * size if runs and runs[-1][1] == size * step else size, step))
        strides, left, step = [], 1, runs[-1][1]
        for size in reversed(shape):
            if left == 1 and size > 1:
                left, step = runs.pop()
            if left % size:
                if copy is False:
                    raise ValueError("Unable to avoid creating a copy while reshaping.")
                return MetaArray(shape, self.dtype)
            strides.append(step)
            left, step = left // size, step * size
        return self.viewed(shape, reversed(strides))

    def ravel(self) -> MetaArray:
        return self.reshape(-1)

    def squeeze(self, axes: Any = None) -> MetaArray:
        return self.reshape(blank(self.shape).squeeze(axes).shape)

    def view(self, dtype: Any = None) -> MetaArray:
        itemsize = self.itemsize if dtype is None else np.dtype(dtype).itemsize
        if itemsize == self.itemsize:
            return self.viewed(self.shape, self.strides, 0, dtype)
        last = self.shape[-1] * self.itemsize // itemsize
        return self.viewed((*self.shape[:-1], last), (*self.strides[:-1], itemsize), 0, dtype)

    def diagonal(self, offset: int, axis1: int, axis2: int) -> MetaArray:
        first, second = (normalize_axis_index(axis, self.ndim) for axis in (axis1, axis2))
        strides = [step for axis, step in enumerate(self.strides) if axis not in (first, second)]
        start = offset * self.strides[second] if offset > 0 else -offset * self.strides[first]
        shape = blank(self.shape).diagonal(offset, first, second).shape
        return self.viewed(shape, [*strides, self.strides[first] + self.strides[second]], start)

    def __getitem__(self, key: Any) -> MetaArray:
        items = key if isinstance(key, tuple) else (key,)
        if any(isinstance(item, np.ndarray | MetaArray | list) for item in items):
            return MetaArray(picked_shape(self.shape, items), self.dtype)
        shape = blank(self.shape)[items if ... in items else (*items, ...)].shape
        unnamed = self.ndim - sum(item is not None and item is not ... for item in items)
        axes, strides, offset = iter(zip(self.shape, self.strides, strict=True)), [], 0
        for item in items:
            if item is None or item is ...:
                strides += [0] if item is None else [step for _, step in itertools.islice(axes, unnamed)]
                continue
            size, step = next(axes)
            chosen = range(size)[item]
            if isinstance(chosen, range):
                strides.append(step * chosen.step if chosen else step)
                chosen = chosen[0] if chosen else 0
            offset += chosen * step
        return self.viewed(shape, [*strides, *(step for _, step in axes)], offset)

    # Values

    def __setitem__(self, _key: Any, _values: Any) -> None:
        pass

    def fill(self, _value: Any) -> None:
        pass

    def astype(self, dtype: Any, copy: bool = True) -> MetaArray:
        return self if dtype == self.dtype and not copy else MetaArray(self.shape, dtype)

    def copy(self, _order: str = "C") -> MetaArray:
        return MetaArray(self.shape, self.dtype)

    def flatten(self) -> MetaArray:
        return MetaArray((self.size,), self.dtype)

    def max(self, axis: Any = None, keepdims: bool = False, initial: Any = None) -> Any:  # noqa: ARG002
        return np.max(self, axis, keepdims=keepdims)

    def sum(self, axis: Any = None, keepdims: bool = False) -> Any:
        return np.add.reduce(self, axis, keepdims=keepdims)  # type: ignore[call-overload]

    all, any, argmax, take = _method(np.all), _method(np.any), _method(np.argmax), _method(np.take)
    min = max

    def item(self) -> NoReturn:
        raise RuntimeError("Tensor.item() cannot be called on meta tensors")

    __bool__ = __float__ = __index__ = item

    def __array__(self, *_args: object, **_kwargs: object) -> NoReturn:
        no_data()

    tolist = __array__


def picked_shape(shape: Shape, key: Sequence[Any]) -> Shape:
    """That of the result of indexing with arrays."""
    if any(isinstance(item, MetaArray) and item.dtype.kind == "b" for item in key):
        raise NotImplementedError("a mask on the meta device has no values, on which the shape of the result depends")
    known = tuple(np.broadcast_to(0, item.shape) if isinstance(item, MetaArray) else item for item in key)
    return tuple(np.shape(blank(shape)[known]))
