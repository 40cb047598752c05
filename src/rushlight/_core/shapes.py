"""Reading and checking the arguments that name sizes and dimensions."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterable, Sequence
from typing import Any, SupportsIndex, TypeAlias, overload

import numpy as np

from .._kernels.arrays import Shape
from .._kernels.fast_paths import fast_path

Dims: TypeAlias = int | Sequence[int]

# Written as `tuple | list`, this would be built anew at each use.
_SEQUENCES = tuple, list


class Size(tuple[int, ...]):
    """The shape of a tensor."""

    __module__ = "rushlight"
    __slots__ = ()

    def numel(self) -> int:
        return math.prod(self)

    @overload
    def __getitem__(self, key: SupportsIndex) -> int: ...
    @overload
    def __getitem__(self, key: slice) -> Size: ...
    @fast_path
    def __getitem__(self, key: Any) -> Any:
        item = tuple.__getitem__(self, key)
        return Size(item) if type(key) is slice else item

    def __add__(self, other: tuple[int, ...]) -> Size:  # type: ignore[override]
        return Size(tuple.__add__(self, other))

    def __radd__(self, other: tuple[int, ...]) -> Size:
        return Size((*other, *self)) if isinstance(other, tuple) else NotImplemented

    def __mul__(self, times: SupportsIndex) -> Size:
        return Size(tuple.__mul__(self, times))

    __rmul__ = __mul__

    def __repr__(self) -> str:
        return f"torch.Size({list(self)})"


@fast_path
def integers(name: str, given: Sequence[Any], named: Any = None) -> Shape:
    """Read `f(2, 3)`, `f((2, 3))` or `f(size=(2, 3))`."""
    if named is not None:
        if given:
            raise TypeError(f"{name}() got sizes both by position, {given}, and by name, {named}")
        given = (named,)
    elif not given:
        raise TypeError(f"{name}() needs a size; pass () for zero dimensions")
    values = given[0] if len(given) == 1 and isinstance(given[0], _SEQUENCES) else given
    try:
        return tuple(map(operator.index, values))
    except TypeError:
        raise TypeError(f"{name}() expects integers, but got {tuple(values)}") from None


@fast_path
def new_shape(name: str, given: Sequence[Any], named: Any = None) -> Shape:
    shape = integers(name, given, named)
    if shape and min(shape) < 0:
        raise RuntimeError(f"{name}: sizes must not be negative, but got {list(shape)}")
    return shape


def listed(value: Any) -> Any:
    """An array or a tensor as plain numbers, and anything else as it is."""
    return value.tolist() if hasattr(value, "tolist") else value


def per_axis(name: str, argument: str, value: Dims, axes: int, least: int) -> Shape:
    """Read an argument such as `stride`, which is one number or one for each spatial axis."""
    if type(value) is int and value >= least:
        return (value,) * axes
    values = integers(f"{name}: {argument}", (listed(value) if isinstance(value, np.ndarray) else value,))
    if len(values) not in (1, axes):
        raise RuntimeError(f"{name}: {argument} must be one integer or {axes} of them, but got {list(values)}")
    if min(values) < least:
        raise RuntimeError(f"{name}: {argument} must be at least {least}, but got {list(values)}")
    return values * (axes // len(values))


@fast_path
def axis_of(dim: int, ndim: int) -> int:
    """A dimension as a non-negative axis. A tensor with no dimensions accepts 0 and -1."""
    count = ndim or 1
    if type(dim) is not int:
        dim = operator.index(dim)
    if not -count <= dim < count:
        raise IndexError(f"Dimension out of range (expected to be in range of [{-count}, {count - 1}], but got {dim})")
    return dim % count


@fast_path
def axes_of(dim: Dims | None, ndim: int) -> Shape:
    """The axes that a reduction removes: all of them for None or an empty list."""
    if dim is None:
        return tuple(range(ndim))
    dims = dim if isinstance(dim, _SEQUENCES) else (dim,)
    axes = tuple([axis_of(each, ndim) for each in dims])
    if len(axes) > 1 and len(set(axes)) < len(axes):
        raise RuntimeError(f"a dimension appears multiple times in the list of dims {list(dims)}")
    return axes if axes and ndim else tuple(range(ndim))


@fast_path
def broadcast_shapes_of(shapes: Iterable[Sequence[int]]) -> Shape:
    result: Shape = ()
    for shape in shapes:
        if not shape or shape == result:
            continue
        if not result:
            result = tuple(shape)
            continue
        count = max(len(result), len(shape))
        padded = (1,) * (count - len(result)) + result, (1,) * (count - len(shape)) + tuple(shape)
        for axis, (a, b) in enumerate(zip(*padded, strict=True)):
            if a != b and 1 not in (a, b):
                raise RuntimeError(
                    f"The size of tensor a ({a}) must match the size of tensor b ({b}) at non-singleton "
                    f"dimension {axis}: shapes {list(result)} and {list(shape)} do not broadcast"
                )
        result = tuple(b if a == 1 else a for a, b in zip(*padded, strict=True))
    return result


@fast_path
def check_broadcasts_to(name: str, shape: Shape, target: Shape) -> None:
    if shape == target:
        return
    fits = len(shape) <= len(target) and all(
        own in (1, size) for own, size in zip(shape[::-1], target[::-1], strict=False)
    )
    if not fits and broadcast_shapes_of((shape, target)) != target:
        raise RuntimeError(f"{name}: shape {list(shape)} cannot be broadcast to {list(target)}")
