"""The graph that ops leave behind: nodes, the edges between them, and the values that they save.

Edges point only towards the inputs, and a node never holds the tensor that it made, so a graph is
freed as soon as its result is, without the cycle collector.
"""

from __future__ import annotations

import functools
import itertools
import threading
import weakref
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np

from .._base.hooks import RemovableHandle, add_hook
from .._base.interceptors import call_user
from .._kernels.arrays import Array, NumpyType, Shape
from .._kernels.fast_paths import fast_path
from .grad_mode import no_grad
from .observers import Observer, notify
from .sparse_array import stored_elements
from .storage import Storage
from .tensor_base import TensorBase, peek, settle, wrap_shared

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
    """A gradient's array, without the zeros that a partial or sparse one leaves out."""
    return stored_elements(gradient.values if isinstance(gradient, PartialGradient) else gradient)


class SavedOutput:
    """A node's own result, kept without its history because the tensor holds the node."""

    __slots__ = ("_array", "_private", "_storage", "position")

    def __init__(self, output: TensorBase, position: int) -> None:
        self._array, self._private, self._storage = output._array, output._private, output._storage
        self.position = position


class _Saving(threading.local):
    # The pairs of `saved_tensors_hooks`, innermost last; and why there may be none, if so.
    hooks: tuple[tuple[Callable[[Tensor], Any], Callable[[Any], Tensor]], ...] = ()
    refusal: str | None = None


saving = _Saving()
# An entry for each pair in any thread, which is quicker to look at.
packers: list[None] = []


class _Freezing(threading.local):
    def __init__(self) -> None:
        # Each is told of the leaves whose `requires_grad` this thread changes. They serve `checkpoint`.
        self.logs: set[weakref.ref[ToggledLeaves]] = set()


freezing = _Freezing()


class ToggledLeaves:
    """The leaves whose `requires_grad` is no longer what it was when this was made."""

    def __init__(self) -> None:
        self._by_id: weakref.WeakValueDictionary[int, Tensor] = weakref.WeakValueDictionary()
        freezing.logs.add(weakref.ref(self, freezing.logs.discard))

    @staticmethod
    def note(leaf: Tensor) -> None:
        for reference in list(freezing.logs):
            if (log := reference()) is not None and log._by_id.pop(id(leaf), None) is None:
                log._by_id[id(leaf)] = leaf

    def leaves(self) -> list[Tensor]:
        return [tensor for tensor in self._by_id.values() if tensor._edge is None]


class PackedTensor:
    """What a pack hook made of a saved tensor. `position` is None unless that is the node's own result."""

    __slots__ = ("_array", "_private", "_storage", "edge", "packed", "position", "unpack_hook")

    def __init__(self, tensor: Tensor, position: int | None) -> None:
        hooks, array = saving.hooks, tensor._array
        pack_hook, self.unpack_hook = hooks[-1]
        # Its outline, for those who survey the graph, and a version counter that nothing moves.
        self._array = np.broadcast_to(np.empty((), array.dtype), array.shape)
        self._private, self._storage = False, Storage()
        self.position, self.edge = position, edge_of(tensor) if position is None else None
        if position is not None:
            settle(tensor)  # the hook gets an alias, which must see later writes
        saving.hooks = ()
        try:
            with no_grad():
                # The result is handed over without its history, which would make a cycle.
                self.packed = call_user(pack_hook, tensor if position is None else peek(tensor))
        finally:
            saving.hooks = hooks

    def unpack(self, node: Node) -> Tensor:
        found: Any = call_user(self.unpack_hook, self.packed)
        if not isinstance(found, TensorBase):
            raise TypeError(f"Output of saved tensor unpack_hook expected to be a Tensor, but got {type(found)}")
        tensor = peek(found)  # type: ignore[arg-type]
        array = tensor._array
        tensor._edge = self.edge if self.position is None else (node, self.position, array.shape, self._array.dtype)
        tensor._requires_grad = tensor._edge is not None
        return tensor


class TensorHooks:
    """Everything that watches one tensor's gradient. All but the last are for leaves."""

    def __init__(self) -> None:
        self.on_gradient: dict[int, Callable[[Tensor], Tensor | None]] = {}
        self.after_accumulation: dict[int, Callable[[Tensor], None]] = {}
        self.on_accumulator = NodeHooks()
        self.retains_grad = False


def hooks_of(tensor: Tensor) -> TensorHooks:
    hooks = TensorHooks()
    if tensor._gradient_hooks is None:
        tensor._gradient_hooks = hooks
    return tensor._gradient_hooks


def retains_grad(tensor: Tensor) -> bool:
    """Whether `backward` fills `.grad` although the tensor is no leaf."""
    return tensor._gradient_hooks is not None and tensor._gradient_hooks.retains_grad


class NodeHooks:
    """Everything that watches one node. The first two are keyed by the position of an output."""

    def __init__(self) -> None:
        self.on_output: dict[int, dict[int, Callable[[Tensor], Tensor | None]]] = {}
        self.retained: dict[int, weakref.ref[Tensor]] = {}
        self.before: dict[int, Callable[[Gradients], Gradients | None]] = {}
        self.after: dict[int, Callable[[Gradients, Gradients], Gradients | None]] = {}


class Node:
    """One recorded op. Users meet it as a tensor's `grad_fn`."""

    __slots__ = (
        "__weakref__", "_edges", "_hooks", "_line", "_name", "_note", "_outputs", "_saved", "_sequence", "_versions",
    )  # fmt: skip

    # The values that the derivative needs, and for each tensor among them, its version when it was saved.
    # They are flat, since the cycle collector's time in a deep graph goes by the number of containers.
    _saved: Sequence[Any]
    _versions: Sequence[int | None]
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
        self._saved = self._versions = ()
        # A node is newer than its inputs, so this orders the backward pass.
        self._sequence = next_sequence_number()

    def _backward(self, grads: list[Any], needed: Sequence[object]) -> Sequence[Gradient]:
        """A gradient for each edge, or at least for those whose entry in `needed` is true."""
        raise NotImplementedError

    def _may_overwrite(self, grad: Tensor) -> bool:  # noqa: ARG002
        """Whether `_backward` reads this gradient only in one op, which may then take its memory."""
        return False

    def _save(self, values: list[Any], outputs: Sequence[Any]) -> None:
        """Takes over the list."""
        if packers and saving.hooks:
            self._save_packed(values, outputs)
            return
        versions: list[int | None] = []
        for value in values:
            if not isinstance(value, TensorBase):
                versions.append(None)
                continue
            position = 0
            for output in outputs:
                if value is output:
                    values[len(versions)] = SavedOutput(output, position)
                position += 1  # noqa: SIM113 - `enumerate` doubles the cost of this loop
            versions.append(value._storage.version)
        self._saved, self._versions = values, tuple(versions)

    def _save_packed(self, values: list[Any], outputs: Sequence[Any]) -> None:
        positions = {id(output): position for position, output in enumerate(outputs)}
        self._saved = [PackedTensor(x, positions.get(id(x))) if isinstance(x, TensorBase) else x for x in values]  # type: ignore[arg-type]
        self._versions = tuple(0 if isinstance(value, TensorBase) else None for value in values)

    def _release(self) -> None:
        """Drop the saved values. A derivative that needs none can run again."""
        self._saved = ()

    def _is_released(self) -> bool:
        return len(self._saved) < len(self._versions)

    @fast_path
    def _restore(self, start: int, stop: int) -> list[Any]:
        """Some of the saved values, which must be as they were."""
        saved, versions, values = self._saved, self._versions, []
        if len(saved) < stop:
            raise RuntimeError(
                f"Trying to backward through the graph a second time: {self._name} has freed the values that it "
                "saved. If a tensor is carried over from the last batch, such as a hidden state, detach() it. To go "
                "through one graph twice, pass retain_graph=True to the first backward() or grad() call."
            )
        while start < stop:
            value, version = saved[start], versions[start]
            start += 1
            if version is not None:
                storage = value._storage
                if storage.version != version:
                    raise self._stale_error(value, version)
                if storage.moved is not None and value._private and storage.writes() != version:
                    settle(value)  # an alias has been written to, so go where that lies
                if type(value) is SavedOutput:
                    array, private, position = value._array, value._private, value.position
                    value = wrap_shared(array, storage)
                    value._private, value._requires_grad = private, True
                    value._edge = (self, position, array.shape, array.dtype)
                elif type(value) is PackedTensor:
                    value = value.unpack(self)
            values.append(value)
        return values

    def _stale_error(self, value: Tensor | SavedOutput, version: int) -> RuntimeError:
        notify(Observer.on_overwritten, self, value._storage, version)
        return RuntimeError(
            "one of the variables needed for gradient computation has been modified by an inplace operation: "
            f"{self._name} saved a {value._array.dtype} tensor of shape {list(value._array.shape)} at version "
            f"{version}, and it is now at version {value._storage.version}"
        )

    def _watchers(self) -> NodeHooks:
        hooks = NodeHooks()
        if self._hooks is None:
            self._hooks = hooks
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


class AccumulateGrad(Node):
    """How a leaf appears in `next_functions`. The graph itself points straight at the leaf."""

    __slots__ = ("variable",)

    def __init__(self, variable: Tensor) -> None:
        super().__init__("torch::autograd::AccumulateGrad", ())
        self.variable = variable

    def _watchers(self) -> NodeHooks:
        return hooks_of(self.variable).on_accumulator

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


@functools.lru_cache(maxsize=1024)  # of a class each, at about 2 kB
def _named_subclass(base: type[Node], name: str) -> type[Node]:
    return type(name, (base,), {"__slots__": ()})


@fast_path
def edge_of(value: Any) -> Edge | None:
    """Where the gradient of `value` goes, or None if it needs none."""
    if not isinstance(value, TensorBase):
        return None
    tensor: Any = value
    view = value._view
    if view is not None and view.version_seen != value._storage.version:
        view.refresh(tensor)
    if not value._requires_grad:
        return None
    return value._edge or (tensor, 0, value._array.shape, value._array.dtype)


def set_history(tensor: Tensor, edge: Edge) -> None:
    """Give an existing tensor a new origin. A request to retain its gradient moves along."""
    if tensor._gradient_hooks is not None and tensor._gradient_hooks.retains_grad:
        if tensor._edge is not None and isinstance(old := tensor._edge[0], Node):
            old._watchers().retained.pop(tensor._edge[1], None)
        if isinstance(edge[0], Node):
            edge[0]._watchers().retained[edge[1]] = weakref.ref(tensor)
    tensor._edge, tensor._requires_grad = edge, True
