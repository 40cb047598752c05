"""The stand-in of `vmap`, its views, and the loop that serves a function with no rule.

A `BatchedArray` hides the first axis of its `values`. Each call of `vmap` is a *level*. Under nested calls the values
are batched in turn, by an older level. So a rule handles the newest level alone: it uncovers that axis, and calls
the function again, which finds the next.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NoReturn

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple
from numpy.lib.mixins import NDArrayOperatorsMixin

from ..arrays import NumpyType, Shape, as_array, contiguous, copy, copy_into, empty
from ..gate import Arguments, Gate, Keywords
from ..primitives import Rules, StandIn, has_values

# Each rule takes the level, and then the arguments of its key. It may return NotImplemented to ask for the loop.
RULES = Rules("{} has no rule for vmap")
_ages = itertools.count()
_NO_BYTES = np.dtype([])
_BRANCHES, _ARRAYS = (tuple, list, dict), (np.ndarray, StandIn)


class NoRule(RuntimeError):
    """This cannot be done for a whole batch at once. The op or the derivative that tried may go sample by sample."""


class Level:
    """One call of `vmap`. It is open until that returns, and lives on in the graph."""

    def __init__(self, size: int, randomness: str = "error") -> None:
        self.size, self.randomness, self.is_open, self.order = size, randomness, True, next(_ages)


class BatchedShape(tuple[int, ...]):
    """A sample's shape. An edge of the graph keeps it, and so knows which levels its gradient must have."""

    levels: tuple[Level, ...]


def levels_of(shape: object) -> tuple[Level, ...]:
    """Those of the array that has this shape, oldest first."""
    return shape.levels if type(shape) is BatchedShape else ()


def leaves(tree: Any) -> list[Any]:
    """What lies in nested tuples, lists and dicts."""
    found: list[Any] = []
    for item in tree.values() if isinstance(tree, dict) else tree:
        if isinstance(item, _BRANCHES):
            found += leaves(item) if item else ()
        else:
            found.append(item)
    return found


def mapped(function: Callable[..., Any], tree: Any, *others: Any) -> Any:
    """A tree like these, of `function` of their leaves."""
    if not isinstance(tree, _BRANCHES) or type(tree) is BatchedShape:
        return function(tree, *others)
    if isinstance(tree, dict):
        return {key: mapped(function, item, *(other[key] for other in others)) for key, item in tree.items()}
    items = [mapped(function, *each) for each in zip(tree, *others, strict=True)]
    return type(tree)(*items) if hasattr(tree, "_make") else type(tree)(items)


def is_array(value: object) -> bool:
    return isinstance(value, _ARRAYS)


def is_at(value: object, level: Level) -> bool:
    return type(value) is BatchedArray and value.level is level


def split(array: Any, level: Level) -> Any:
    """A view in which the level is the first axis. An array without that level is repeated, and read-only."""
    if type(array) is not BatchedArray or array.level.order < level.order:
        array = as_array(array)
        return read_only(np.broadcast_to(array, (level.size, *array.shape)))
    if array.level is level:
        return array.values
    return BatchedArray(split(array.values, level).swapaxes(0, 1), array.level)


def join(array: Any, level: Level) -> Any:
    """The inverse of `split`."""
    if type(array) is not BatchedArray or array.level.order < level.order:
        return BatchedArray(array, level)
    if array.level is level:
        raise NoRule("vmap: a function of arrays has read a batch that was not among its arguments")
    return BatchedArray(join(array.values.swapaxes(0, 1), level), array.level)


def joined(results: Any, level: Level) -> Any:
    """`join` of each array among a function's results."""
    if is_array(results):
        return join(results, level)
    return mapped(lambda each: join(each, level) if is_array(each) else each, results)


def aligned(value: Any, level: Level, ndim: int) -> Any:
    """An operand, such that it broadcasts against a batch of samples with `ndim` dimensions."""
    if not is_at(value, level):
        return value
    return value.values if value.ndim >= ndim else value.values[(slice(None), *(None,) * (ndim - value.ndim))]


def shifted(axis: Any, ndim: int) -> Any:
    """Where one axis of a sample, or several, or with None all of them, lie in the batch."""
    if isinstance(axis, int | np.integer):
        return normalize_axis_index(int(axis), ndim) + 1
    return tuple(each + 1 for each in (range(ndim) if axis is None else normalize_axis_tuple(axis, ndim)))


def reshaped(array: Any, shape: Shape, may_copy: bool = True) -> Any:
    """`reshape`, which copies with our kernel where it must."""
    try:
        return array.reshape(shape, copy=False)
    except ValueError:
        if not may_copy:
            raise
    return contiguous(array).reshape(shape)


def read_only(array: Any) -> Any:
    if type(array) is BatchedArray:
        return BatchedArray(read_only(array.values), array.level)
    if type(array) is np.ndarray and array.flags.writeable:
        array = array.view()
        array.flags.writeable = False
    return array


def written(target: Any, level: Level) -> Any:
    """The values of an array that is to take a result for each sample."""
    if not is_at(target, level):
        refuse_write(target.shape)
    return target.values


def refuse_write(shape: Shape) -> NoReturn:
    raise NoRule(
        f"vmap: inplace arithmetic is not possible here: a tensor of shape {list(shape)} that is the same for all "
        "samples would have to hold a value for each. Use an out-of-place op, or make it with x.new_zeros() or "
        "zeros_like(x) from a tensor x that is mapped over"
    )


def answer(key: Any, function: Callable[..., Any], args: Arguments, kwargs: Keywords, *leading: Any) -> Any:
    """`function(*args, **kwargs)` for each sample, by the rule of `key`, which also gets the `leading` arguments."""
    level: Any = None
    for each in leaves((args, kwargs) if kwargs else args):
        if type(each) is BatchedArray and (level is None or each.level.order > level.order):
            level = each.level
    rule = RULES.get(key)
    result = NotImplemented if rule is None else rule(level, *leading, *args, **kwargs)
    return loop(level, function, args, kwargs) if result is NotImplemented else result


def loop(level: Level, function: Callable[..., Any], args: Arguments, kwargs: Keywords) -> Any:
    """Call a function of arrays on each sample in turn."""
    # It gets copies of what the samples share, which show whether it writes there.
    shared = [x for x in leaves((args, kwargs)) if type(x) is np.ndarray and x.flags.writeable]
    copies = {id(array): array.copy("K") for array in shared}

    def run(sample: int) -> Any:
        def part(value: Any) -> Any:
            return value.values[sample, ...] if is_at(value, level) else copies.get(id(value), value)

        return function(*mapped(part, args), **mapped(part, kwargs))

    def stacked(*parts: Any) -> Any:
        first = parts[0]
        if not (is_array(first) or isinstance(first, np.generic)):
            return agreed(parts)
        if any(part.shape != first.shape for part in parts):
            raise NoRule(f"vmap: the shape that {function} gives depends on the values of a sample")
        like: Any = first if isinstance(first, StandIn) else None
        whole = empty((level.size, *first.shape), first.dtype, like)
        for sample, part in enumerate(parts):
            whole[sample] = part
        return join(whole, level)

    if not level.size:
        raise NoRule(f"vmap: {function} has no rule, and there is no sample to try it on")
    results = [run(sample) for sample in range(level.size)]
    for array in shared:
        if array.tobytes() != copies[id(array)].tobytes():
            refuse_write(array.shape)
    return mapped(stacked, *results)


def agreed(values: Sequence[Any]) -> Any:
    """The value that all samples have. An op may branch on it, since each sample would have gone that way."""
    if not values or any(value != values[0] for value in values):
        raise NoRule(f"vmap: one Python value is needed, but the samples have {list(values[:6])}")
    return values[0]


def _method(function: Any) -> Any:
    return lambda self, *args, **kwargs: function(self, *args, **kwargs)


class _Flags:
    # So that no shortcut hands the array to a kernel.
    aligned = carray = False

    def __init__(self, of_sample: Any) -> None:
        self.c_contiguous, self.writeable = of_sample.c_contiguous, of_sample.writeable


class BatchedArray(StandIn, NDArrayOperatorsMixin):
    """As much of an ndarray as ops use."""

    def __init__(self, values: Any, level: Level) -> None:
        self.values, self.level = values, level
        self.shape = shape = BatchedShape(values.shape[1:])
        shape.levels = (*levels_of(values.shape), level)
        self.dtype: NumpyType = values.dtype
        self.ndim = len(shape)

    def _with(self, values: Any) -> Any:
        return BatchedArray(values, self.level)

    @property
    def has_values(self) -> bool:  # type: ignore[override]
        return has_values(self.values)

    def new_empty(self, shape: Iterable[int], dtype: Any) -> Any:
        return self._with(empty((self.level.size, *shape), dtype, self.values))

    def answer_primitive(self, primitive: Gate, args: Arguments, kwargs: Keywords) -> Any:
        return answer(primitive, primitive, args, kwargs)

    def __array_function__(self, function: Any, _types: object, args: Arguments, kwargs: Keywords) -> Any:
        return answer(function, function, args, kwargs)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **kwargs: Any) -> Any:
        return answer(getattr(np.ufunc, method), getattr(ufunc, method), inputs, kwargs, ufunc)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(np.ndarray, name):
            raise AttributeError(name)
        raise NoRule(f"vmap: ndarray.{name} has no rule")

    # Geometry

    @property
    def strides(self) -> Shape:
        return self.values.strides[1:]  # type: ignore[no-any-return]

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
    def flags(self) -> _Flags:
        return _Flags(self.values[:1].flags)

    def __len__(self) -> int:
        if not self.ndim:
            raise NoRule("vmap: a list of numbers cannot hold one that each sample has its own of")
        return self.shape[0]

    def __repr__(self) -> str:
        return f"BatchedArray({self.values!r})"

    # Views

    def transpose(self, order: Sequence[int]) -> Any:
        return self._with(self.values.transpose([0, *[axis % self.ndim + 1 for axis in order]]))

    def swapaxes(self, first: int, second: int) -> Any:
        return self._with(self.values.swapaxes(shifted(first, self.ndim), shifted(second, self.ndim)))

    @property
    def T(self) -> Any:
        return self.transpose(range(self.ndim)[::-1])

    @property
    def mT(self) -> Any:
        return self.swapaxes(-2, -1)

    @property
    def real(self) -> Any:
        return self._with(self.values.real)

    @property
    def imag(self) -> Any:
        return self._with(self.values.imag)

    def reshape(self, *sizes: Any, copy: bool | None = None) -> Any:
        shape = np.empty(self.shape, _NO_BYTES).reshape(*sizes).shape
        return self._with(reshaped(self.values, (self.level.size, *shape), may_copy=copy is not False))

    def ravel(self) -> Any:
        return self.reshape(-1)

    def squeeze(self, axis: Any = None) -> Any:
        return self.reshape(np.empty(self.shape, _NO_BYTES).squeeze(axis).shape)

    def view(self, dtype: Any = None) -> Any:
        return self._with(self.values.view(self.dtype if dtype is None else dtype))

    def diagonal(self, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Any:
        values = self.values.diagonal(offset, shifted(axis1, self.ndim), shifted(axis2, self.ndim))
        if type(values) is np.ndarray:
            values.flags.writeable = self.values.flags.writeable
        return self._with(values)

    def __getitem__(self, key: Any) -> Any:
        items = key if isinstance(key, tuple) else (key,)
        if any(is_array(item) or isinstance(item, list) for item in items):
            return answer(np.ndarray.__getitem__, lambda array, key: array[key], (self, items), {})
        return self._with(self.values[(slice(None), *items)])

    # Values

    def __setitem__(self, key: Any, values: Any) -> None:
        items = key if isinstance(key, tuple) else (key,)
        if any(is_array(item) or isinstance(item, list) for item in items):
            answer(np.ndarray.__setitem__, lambda array, *rest: array.__setitem__(*rest), (self, items, values), {})
        else:
            copy_into(self[items], as_array(values))

    def fill(self, value: Any) -> None:
        self[...] = value

    def astype(self, dtype: Any, copy: bool = True) -> Any:
        return self if dtype == self.dtype and not copy else self._with(self.values.astype(dtype))

    def copy(self, order: str = "C") -> Any:
        return self._with(self.values.copy()) if order == "C" else copy(self)  # type: ignore[arg-type]

    def flatten(self) -> Any:
        return self.copy().ravel()

    all, any, max, min, sum, prod, mean = map(_method, (np.all, np.any, np.max, np.min, np.sum, np.prod, np.mean))
    argmax, argmin, cumsum, take, repeat = map(_method, (np.argmax, np.argmin, np.cumsum, np.take, np.repeat))
    conj, clip, round, nonzero = map(_method, (np.conjugate, np.clip, np.round, np.nonzero))

    def item(self) -> Any:
        # Even a number that all samples have would do harm: they would share the result, and mix their gradients.
        if self.dtype.kind != "b":
            raise NoRule("vmap: one Python number is needed, but each sample has its own")
        values = self.reshape(()).values
        return agreed([values[sample, ...].item() for sample in range(self.level.size)])

    def __bool__(self) -> bool:
        return bool((self != 0).item())

    def __float__(self) -> float:
        return float(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __index__(self) -> int:
        if self.ndim or self.dtype.kind not in "iu":
            raise TypeError(f"only an integer with no dimensions is an index, not {self.dtype} {list(self.shape)}")
        return int(self)

    def __array__(self, *_args: object, **_kwargs: object) -> NoReturn:
        raise NoRule(f"vmap: a tensor of shape {list(self.shape)} holds a value for each sample, and is no one array")
