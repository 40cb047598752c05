"""The graph that ops leave behind: nodes, the edges between them, and the values that they save.

Edges point only towards the inputs, and a node never holds the tensor that it made, so a graph is
freed as soon as its result is, without the cycle collector.
"""

from __future__ import annotations

import functools
import itertools
import weakref
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from .._kernels.arrays import Array, NumpyType, Shape
from .hooks import RemovableHandle, add_hook
from .observers import Observer, notify
from .tensor_base import TensorBase, wrap_shared

if TYPE_CHECKING:
    from .._tensor import Tensor

# Where a gradient goes: to an output of a node, or to a leaf; and the shape and type it must have.
Edge: TypeAlias = "tuple[Node | Tensor, int, Shape, NumpyType]"
Gradient: TypeAlias = "Tensor | PartialGradient | None"
Gradients: TypeAlias = "tuple[Tensor | None, ...]"

next_sequence_number = itertools.count().__next__


class PartialGradient(NamedTuple):
    """A gradient that is zero outside one slice, which the engine adds without building the zeros."""

    key: tuple[Any, ...]
    values: Tensor


def stored_values(gradient: Tensor | PartialGradient) -> Array:
    """A gradient's array, without the zeros that a partial one leaves out."""
    return (gradient.values if isinstance(gradient, PartialGradient) else gradient)._array


class SavedOutput:
    """A node's own result, kept as an array because the tensor holds the node."""

    __slots__ = ("array", "position", "private")

    def __init__(self, array: Array, private: bool, position: int) -> None:
        self.array, self.private, self.position = array, private, position


# A value that a derivative needs; for a tensor, also its write counter and the count when saved.
Saved: TypeAlias = tuple[Any, list[int] | None, int]


def save(values: Sequence[Any], outputs: Sequence[Any]) -> list[Saved]:
    saved: list[Saved] = []
    for value in values:
        if not isinstance(value, TensorBase):
            saved.append((value, None, 0))
            continue
        writes, kept, position = value._writes, value, 0
        for output in outputs:
            if value is output:
                kept = SavedOutput(output._array, output._private, position)  # type: ignore[assignment]
            position += 1  # noqa: SIM113 - `enumerate` doubles the cost of this loop
        saved.append((kept, writes, writes[0]))
    return saved


class NodeHooks:
    """Everything that watches one node. The first two are keyed by the position of an output."""

    def __init__(self) -> None:
        self.on_output: dict[int, dict[int, Callable[[Tensor], Tensor | None]]] = {}
        self.retained: dict[int, weakref.ref[Tensor]] = {}
        self.before: dict[int, Callable[[Gradients], Gradients | None]] = {}
        self.after: dict[int, Callable[[Gradients, Gradients], Gradients | None]] = {}


class Node:
    """One recorded op. Users meet it as a tensor's `grad_fn`."""

    __slots__ = ("__weakref__", "_edges", "_hooks", "_line", "_name", "_note", "_outputs", "_sequence")

    # Unset, unless the debugger is watching.
    _line: Any
    _note: Any

    # Whether a private tensor that `_backward` returns belongs to nobody else.
    _returns_fresh_gradients = True
    # Whether it runs even when no gradient has reached it.
    _always_runs = False

    def __init__(self, name: str, edges: Sequence[Edge | None], outputs: int = 1) -> None:
        self._name = name
        self._edges = edges
        self._outputs = outputs
        self._hooks: NodeHooks | None = None
        # A node is newer than its inputs, so this orders the backward pass.
        self._sequence = next_sequence_number()

    def _backward(self, grads: list[Any], needed: Sequence[object]) -> Sequence[Gradient]:
        """A gradient for each edge, or at least for those whose entry in `needed` is true."""
        raise NotImplementedError

    def _saved_lists(self) -> list[list[Saved]]:
        return []

    def _release(self) -> None:
        """Drop the saved values. A node that saved none can run again."""
        for saved in self._saved_lists():
            if saved:
                saved[:] = RELEASED

    def _restore(self, saved: list[Saved]) -> list[Any]:
        values = []
        for value, writes, count in saved:
            if writes is not None:
                if writes[0] != count:
                    raise self._stale_error(value, writes, count)
                if type(value) is SavedOutput:
                    array, private, position = value.array, value.private, value.position
                    value = wrap_shared(array, writes)
                    value._private, value._requires_grad = private, True
                    value._edge = (self, position, array.shape, array.dtype)
            values.append(value)
        return values

    def _stale_error(self, value: Any, writes: list[int], count: int) -> RuntimeError:
        if value is None:
            return RuntimeError(
                f"Trying to backward through the graph a second time: {self._name} has freed the values that it "
                "saved. Pass retain_graph=True to the first backward() or grad() call to keep them."
            )
        notify(Observer.on_overwritten, self, writes, count)
        array = value.array if type(value) is SavedOutput else value._array
        return RuntimeError(
            "one of the variables needed for gradient computation has been modified by an inplace operation: "
            f"{self._name} saved a {array.dtype} tensor of shape {list(array.shape)} at version {count}, "
            f"and it is now at version {writes[0]}"
        )

    def _watchers(self) -> NodeHooks:
        if self._hooks is None:
            self._hooks = NodeHooks()
        return self._hooks

    def name(self) -> str:
        return self._name

    @property
    def next_functions(self) -> tuple[tuple[Node | None, int], ...]:
        """For each input, the node that its gradient goes to, and which output of that node it is."""
        return tuple((None, 0) if edge is None else (public_node(edge[0]), edge[1]) for edge in self._edges)

    def register_prehook(self, fn: Callable[[Gradients], Gradients | None]) -> RemovableHandle:
        """Call `fn(grad_outputs)` before this node runs. It may return replacements."""
        return add_hook(self._watchers().before, fn)

    def register_hook(self, fn: Callable[[Gradients, Gradients], Gradients | None]) -> RemovableHandle:
        """Call `fn(grad_inputs, grad_outputs)` after this node runs. It may return new `grad_inputs`."""
        return add_hook(self._watchers().after, fn)

    def __repr__(self) -> str:
        return f"<{self._name} object at {id(self):#x}>"


# A saved value whose version can never match, so that restoring needs no separate check.
RELEASED: list[Saved] = [(None, [1], 0)]


class AccumulateGrad(Node):
    """How a leaf appears in `next_functions`. The graph itself points straight at the leaf."""

    __slots__ = ("variable",)

    def __init__(self, variable: Tensor) -> None:
        super().__init__("torch::autograd::AccumulateGrad", ())
        self.variable = variable

    def _watchers(self) -> NodeHooks:
        if self.variable._accumulator_hooks is None:
            self.variable._accumulator_hooks = NodeHooks()
        return self.variable._accumulator_hooks

    def __repr__(self) -> str:
        return f"<AccumulateGrad object at {id(self):#x}>"


_accumulators: weakref.WeakValueDictionary[int, AccumulateGrad] = weakref.WeakValueDictionary()


def public_node(target: Node | Tensor) -> Node:
    """An edge's target as users expect it: an instance of a class that is named after the op."""
    if not isinstance(target, Node):
        return _accumulators.setdefault(id(target), AccumulateGrad(target))
    if type(target).__name__ != target._name:
        target.__class__ = _named_subclass(target.__class__, target._name)  # type: ignore[arg-type]
    return target


@functools.cache
def _named_subclass(base: type[Node], name: str) -> type[Node]:
    return type(name, (base,), {"__slots__": ()})


def edge_of(value: Any) -> Edge | None:
    """Where the gradient of `value` goes, or None if it needs none."""
    if not isinstance(value, TensorBase):
        return None
    tensor: Any = value
    view = value._view
    if view is not None and view.writes_seen != value._writes[0]:
        view.refresh(tensor)
    if not value._requires_grad:
        return None
    return value._edge or (tensor, 0, value._array.shape, value._array.dtype)


def set_history(tensor: Tensor, edge: Edge) -> None:
    """Give an existing tensor a new origin. A request to retain its gradient moves along."""
    if tensor._retains_grad:
        if tensor._edge is not None and isinstance(old := tensor._edge[0], Node):
            old._watchers().retained.pop(tensor._edge[1], None)
        if isinstance(edge[0], Node):
            edge[0]._watchers().retained[edge[1]] = weakref.ref(tensor)
    tensor._edge, tensor._requires_grad = edge, True
