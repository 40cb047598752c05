"""Runs a model on its example, and adds each public op that depends on an input to the graph.

Every op really runs, so it checks its arguments and gives its result's type. Its rule then only translates.
"""

from __future__ import annotations

import contextlib
import functools
import inspect
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from .._base.interceptors import Proceed, add_interceptor, call_user, calls, remove_interceptor
from .._core import autocast
from .._core.dispatch import OPS, Op
from .._core.graph import Node
from .._core.observers import Observer, observers
from .._core.shapes import Size
from .._core.tensor_base import TensorBase, stored_array
from .._kernels.batched.array import BatchedArray
from .._kernels.gate import Arguments, Keywords
from .._tensor import Tensor
from ..nn import Module
from ._aliases import Aliases, memory_of
from ._graph import FLOAT64, Value, as_value, refuse
from ._numbers import TracedNumber, combine, example_of, number, symbolic_of, warn_frozen
from ._rules import table
from ._sizes import product
from .errors import UnsupportedOperatorError

_CAST_BY_AUTOCAST = autocast.LOWER_PRECISION | autocast.FLOAT32 | autocast.LOWER_RESULT


def mapped(function: Callable[[Any], Any], tree: Any) -> Any:
    """Apply a function to the leaves of an op's arguments. A container in which nothing changes stays itself."""
    kind = type(tree)
    if kind is slice:
        parts = mapped(function, old := (tree.start, tree.stop, tree.step))
        return tree if parts is old else slice(*parts)
    if kind is dict:
        values = mapped(function, before := list(tree.values()))
        return tree if values is before else dict(zip(tree, values, strict=True))
    if issubclass(kind, tuple | list):
        items = [mapped(function, item) for item in tree]
        if all(new is item for new, item in zip(items, tree, strict=True)):
            return tree
        return getattr(kind, "_make", kind if kind in (list, Size) else tuple)(items)
    return function(tree)


def _leaves(tree: Any) -> list[Any]:
    kind = type(tree)
    items = (tree.start, tree.stop, tree.step) if kind is slice else list(tree.values()) if kind is dict else tree
    return [leaf for item in items for leaf in _leaves(item)] if issubclass(type(items), tuple | list) else [tree]


def _tensors(tree: Any) -> list[Tensor]:
    return [leaf for leaf in _leaves(tree) if issubclass(type(leaf), TensorBase)]


_signature = functools.lru_cache(maxsize=1024)(inspect.signature)


class _Call:
    """One call of an op, with its arguments as the op's own signature orders them."""

    def __init__(self, name: str, key: str, function: Callable[..., Any], args: Arguments, kwargs: Keywords) -> None:
        self.name, self.function, self.args, self.kwargs = name, function, args, kwargs
        self.key = table.ALIASES.get(key, key)
        self.target: Any = kwargs.get("out")
        is_inplace = self.key.endswith("_") and not self.key.endswith("__")
        if is_inplace or key == "__setitem__":
            self.target = args[0] if args else next(iter(kwargs.values()))
        elif "inplace" in _signature(function).parameters:
            given = _signature(function).bind(*args, **kwargs).arguments
            self.target = given["input"] if given.get("inplace") else None
        if is_inplace and self.key not in table.RULES:
            self.key = table.ALIASES.get(self.key[:-1], self.key[:-1])
            if name.startswith("torch.Tensor."):
                getattr(Tensor, name[:-1].rpartition(".")[2], None)  # which loads a late method
            self.function = OPS[name[:-1]].__wrapped__ if name[:-1] in OPS else function
        self.first: Any = args[0] if args and isinstance(args[0], Tensor) else None
        self._reshapes_in_place = is_inplace and self.key in table.RESHAPE_IN_PLACE
        self.parent: Any = args[0].detach() if self._reshapes_in_place else self.first
        self.written = [] if self._reshapes_in_place else _tensors(self.target)

    def gave_view(self, result: Tensor) -> bool:
        """Whether a result is a view of the first argument, or after an op like `squeeze_` of what that was."""
        is_other = self.first is not None and result is not self.first
        return self._reshapes_in_place or (is_other and not self.written and memory_of(result) == memory_of(self.first))

    def translated(self, args: Arguments, kwargs: Keywords, result: Any) -> list[Value]:
        """What the rule gives for the tensors in `result`. In the arguments, values now stand for tensors."""
        rule = table.RULES.get(self.name) or table.RULES.get(self.key) or refuse("it has no rule")
        given = _signature(self.function).bind(*args, **kwargs)
        if given.arguments.get("old_form"):
            refuse("the deprecated form, with the factor before the tensor, has no rule")
        given.apply_defaults()
        positional: list[Any] = []
        named: Keywords = {}
        for name, argument in given.arguments.items():
            kind = given.signature.parameters[name].kind
            if name in table.UNUSED_ARGUMENTS:
                continue
            if kind in (inspect.Parameter.KEYWORD_ONLY, inspect.Parameter.VAR_KEYWORD):
                named.update({name: argument} if kind is inspect.Parameter.KEYWORD_ONLY else argument)
            else:
                positional += argument if kind is inspect.Parameter.VAR_POSITIONAL else [argument]
        tensors = _tensors(result)
        facts = {"to": tensors[0]._array.dtype if tensors else None, "count": len(tensors)}
        named.update({name: fact for name, fact in facts.items() if name in _signature(rule).parameters})
        return [leaf for leaf in _leaves(rule(*positional, **named)) if leaf is not None]


class Tracer(Observer):
    def __init__(self, names: Mapping[int, str]) -> None:
        self.aliases = Aliases(names)
        self._thread = threading.get_ident()
        # The composite op that is being traced through.
        self._composite: str | None = None

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        add_interceptor(self._intercept)
        observers.append(self)
        calls.exporter = self._intercept_whole
        try:
            yield
        finally:
            calls.exporter = None
            observers.remove(self)
            remove_interceptor(self._intercept)

    def after_op(self, name: str, results: Sequence[Tensor], inputs: Sequence[object]) -> None:
        """What is computed behind the seam, or in another thread, would pass for a constant."""
        if calls.running is not None and threading.get_ident() == self._thread:
            return
        is_lost = not all(map(self.aliases.knows_memory_of, results))
        if is_lost and any(map(self.aliases.is_traced, _tensors(list(inputs)))):
            where = "has no rule" if threading.get_ident() == self._thread else "ran in another thread"
            refuse(f"cannot export {self._composite or name.partition('Backward')[0]} to ONNX: it {where}")

    def before_derivative(self, node: Node, grads: Sequence[Tensor | None]) -> None:
        """A backward pass runs behind the seam too."""
        if any(map(self.aliases.is_traced, _tensors(list(grads)))):
            refuse(f"cannot export {node._name} to ONNX: derivatives have no rules")

    def _intercept(self, op: Op, proceed: Proceed, args: Arguments, kwargs: Keywords) -> Any:
        if autocast.state.is_enabled and op._key in _CAST_BY_AUTOCAST:
            # The casts are made behind the seam, so their results would pass for constants.
            refuse(f"cannot export {op._name} to ONNX: it is called under autocast")
        if op._key in table.SAME_FOR_ALL_INPUTS:
            return proceed(*mapped(example_of, (args, kwargs)))
        return self._call(_Call(op._name, op._key, op.__wrapped__, args, kwargs), proceed)

    def _intercept_whole(self, function: Callable[..., Any], args: Arguments, kwargs: Keywords) -> Any:
        if calls.running is not None:
            return function(*args, **kwargs)
        calls.running = function
        try:
            name = type(args[0]).__name__ if args and isinstance(args[0], Module) else function.__name__
            call = _Call(name, function.__qualname__, function, args, kwargs)
            return self._call(call, lambda args, kwargs: function(*args, **kwargs))
        finally:
            calls.running = None

    def _call(self, call: _Call, proceed: Proceed) -> Any:
        def run() -> Any:
            return proceed(*mapped(example_of, (call.args, call.kwargs)))

        try:
            if not (any(map(self._is_traced, _leaves((call.args, call.kwargs)))) or table.draws(call.function)):
                return self._fold(call, run)
            if call.key in _ON_SIZES:
                return _ON_SIZES[call.key](self, run(), *call.args, **call.kwargs)
            if table.is_composite(call.name, call.key, call.function) and call.target is None:
                return self._trace_through(call)
            if call.name in table.RULES or call.key in table.RULES:
                return self._translate(call, run)
            result = run()
            if call.target is not None or _tensors(result) or result is None:
                refuse("it has no rule")
        except UnsupportedOperatorError as error:
            if str(error).startswith("cannot export"):
                raise
            raise UnsupportedOperatorError(f"cannot export {self._composite or call.name} to ONNX: {error}") from None
        warn_frozen(f"{call.name} made a Python value of a tensor that depends on the inputs")
        return result

    def _is_traced(self, leaf: Any) -> bool:
        if type(leaf) is TracedNumber:
            return leaf.is_live
        if not isinstance(leaf, Tensor):
            return False
        if isinstance(stored_array(leaf), BatchedArray):
            refuse("it is called under vmap")
        is_traced = self.aliases.is_traced(leaf)
        if is_traced and calls.transforms:
            refuse("it is called under a transform of torch.func, whose derivatives have no rules")
        return is_traced

    def lowered(self, leaf: Any) -> Any:
        """What a rule gets for an argument. Of a module it gets the attributes, likewise."""
        if isinstance(leaf, Module):
            return _Lowered(leaf, self.lowered)
        if not isinstance(leaf, Tensor):
            return leaf.item() if isinstance(leaf, np.generic) else symbolic_of(leaf)
        require_plain(leaf)
        return self.aliases.read(leaf)

    def _fold(self, call: _Call, run: Callable[[], Any]) -> Any:
        """An op on constants gives constants. Only its views and writes are of interest."""
        result = run()
        for target in call.written:
            self.aliases.note_constant_write(target)
        for place, tensor in enumerate(_tensors(result)):
            if call.gave_view(tensor):
                self._add_view(call, result, place, None)
        return result

    def _trace_through(self, call: _Call) -> Any:
        outer, self._composite = self._composite, self._composite or call.name
        try:
            return call_user(functools.partial(call.function, *call.args, **call.kwargs))
        finally:
            self._composite = outer

    def _translate(self, call: _Call, run: Callable[[], Any]) -> Any:
        args, kwargs = mapped(self.lowered, (call.args, call.kwargs))
        writers = [self.aliases.writer(target) for target in call.written]
        result = run()
        changed = call.written or result
        if not (tensors := _tensors(changed)):  # such as NotImplemented, or the string from `x.type()`
            return result
        for tensor in tensors:
            require_plain(tensor)
        for place, (tensor, value) in enumerate(zip(tensors, call.translated(args, kwargs, changed), strict=True)):
            value = value.to(tensor._array.dtype)
            _check_shape(value, tensor)
            if writers:
                writers[place](value)
            elif call.gave_view(tensor):
                self._add_view(call, result, place, value)
            elif not any(tensor is argument for argument in _tensors((call.args, call.kwargs))):
                self.aliases.add(tensor, value)
            elif value is not self.aliases.read(tensor):
                # It had nothing to do at this size, but may have at another, so the model needs a second tensor.
                result = _with_view_of(tensor, result)
                if tensor is call.first:
                    self._add_view(call, result, place, value)
                else:
                    self.aliases.add(_tensors(result)[place], value)
        return result

    def _add_view(self, call: _Call, result: Any, place: int, value: Value | None) -> None:
        others, kwargs = mapped(self.lowered, (call.args[1:], call.kwargs))
        shape = call.parent._array.shape
        if call.parent is not call.first:
            self.aliases.hand_over(call.first, call.parent)

        def take(whole: Value) -> Value:
            whole.example = shape
            return call.translated((whole, *others), kwargs, result)[place]

        self.aliases.add_view(_tensors(result)[place], value, call.parent, take)

    def sizes(self, tensor: Tensor) -> Size:
        return Size(map(number, self.aliases.read(tensor).shape, tensor._array.shape))


class _Lowered:
    def __init__(self, module: Module, lowered: Callable[[Any], Any]) -> None:
        self._module, self._lowered = module, lowered

    def __getattr__(self, name: str) -> Any:
        return self._lowered(getattr(self._module, name))


def require_plain(tensor: Tensor) -> None:
    if type(tensor._array) is not np.ndarray or tensor.is_complex() or tensor.is_quantized:
        refuse(f"only dense real tensors on the CPU export, not {tensor.dtype}, {tensor.layout}, on {tensor.device}")


def _with_view_of(tensor: Tensor, result: Any) -> Any:
    return mapped(lambda leaf: leaf.view_as(leaf) if leaf is tensor else leaf, result)


def _check_shape(value: Value, tensor: Tensor) -> None:
    """A rule that misses a case must not go unnoticed."""
    actual = tensor._array.shape
    fits = (not isinstance(size, int) or size == own for size, own in zip(value.shape, actual, strict=True))
    if value.ndim != len(actual) or not all(fits):
        refuse(f"ONNX would give the shape [{', '.join(map(str, value.shape))}] and not {list(actual)}")


def _length(tracer: Tracer, length: int, tensor: Tensor) -> int:
    if not isinstance(tracer.aliases.read(tensor).shape[0], int):
        warn_frozen(f"len() made the Python number {length} of a dynamic axis, which size(0) would not")
    return length


# Ops that give numbers, from the tracer, the answer for the example, and their arguments.
_ON_SIZES: dict[str, Callable[..., Any]] = {
    "shape.__get__": lambda tracer, _, input: tracer.sizes(input),
    "size": lambda tracer, _, input, dim=None: tracer.sizes(input) if dim is None else tracer.sizes(input)[dim],
    "numel": lambda tracer, _, input: product(tracer.sizes(input)),
    "__len__": _length,
    "sym_int": lambda _, __, a: a.__trunc__(),
    "sym_float": lambda _, example, a: number(as_value(symbolic_of(a), FLOAT64), example),
    "sym_not": lambda _, __, a: a == 0,
    "sym_max": lambda _, __, a, b: combine(max, a, b),
    "sym_min": lambda _, __, a, b: combine(min, a, b),
}
