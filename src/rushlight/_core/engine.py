"""The backward loop."""

from __future__ import annotations

import operator
import os
import threading
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from .._base.devices import contiguous_format
from .._base.dtypes import FROM_NUMPY
from .._base.interceptors import call_user, calls
from .._kernels import elementwise, quiet, reduce
from .._kernels.arrays import FLOAT32, LARGE, Array, as_array, copy, copy_into, empty_like, is_dense, is_expanded, zeros
from .._kernels.fast_paths import fast_path
from .._kernels.primitives import has_values
from .grad_mode import mode
from .graph import Edge, Gradient, Gradients, Node, NodeHooks, PartialGradient, edge_of
from .observers import observers
from .sparse_array import SparseArray, is_sparse, stored_elements
from .tensor_base import TensorBase, is_strided, wrap, wrap_shared, writable_array
from .writes import check_writable, commit

if TYPE_CHECKING:
    from .._tensor import Tensor

_by_age = operator.attrgetter("_sequence")


class Batching(Protocol):
    """The steps that differ for the gradients of `vmap`. `_ops/batching/backward.py` has them."""

    def add(self, edge: Edge, total: Tensor | None, grad: Tensor | PartialGradient, source: str) -> Tensor | None: ...
    def backward(self, node: Node, grads: list[Any], needed: Sequence[object]) -> Sequence[Gradient]: ...
    def check_accumulation(self, leaf: Tensor, grad: Tensor) -> None: ...


# None until `vmap` has run. It then stays, since a graph of batched tensors may outlive the call.
batching: Batching | None = None


class _Running(threading.local):
    # While a backward pass runs in this thread, what to call at its end.
    callbacks: list[Callable[[], None]] | None = None


_running = _Running()

# Passes in several threads may add to one `.grad`. Tensors share a few locks, so that none has to make its own.
_locks: list[threading.RLock] = []


def _make_locks() -> None:
    _locks[:] = [threading.RLock() for _ in range(61)]


def _lock_of(tensor: Tensor) -> threading.RLock:
    return _locks[id(tensor) % len(_locks)]


_make_locks()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_make_locks)


class BackwardPass:
    """Sends gradients from some results towards the leaves, visiting each node once, newest first.

    With `wanted`, only the nodes that lead to those tensors run. Their gradients are added to
    `.grad` if `accumulate` is set, and returned otherwise.
    """

    def __init__(self, wanted: Sequence[Tensor] | None, accumulate: bool, keep_graph: bool, create_graph: bool) -> None:
        self.accumulate, self.keep_graph, self.create_graph = accumulate, keep_graph, create_graph
        self.wanted = None if wanted is None else [_wanted_edge(tensor, accumulate) for tensor in wanted]
        # For each node or leaf, the sum so far for each of its outputs. One that nobody else can see is
        # marked as donated, and is added to in place.
        self.sums: dict[Node | Tensor, list[Any]] = {}
        self.captured: dict[Node | Tensor, list[Any]] = {}

    def run(self, roots: Sequence[Edge], seeds: Sequence[Tensor]) -> list[Tensor | None]:
        was_enabled, mode.enabled = mode.enabled, self.create_graph
        running, calls.running = calls.running, self
        outer = _running.callbacks
        callbacks: list[Callable[[], None]] = []
        _running.callbacks = callbacks if outer is None else outer
        try:
            self._run(roots, seeds)
            for callback in callbacks:
                call_user(callback)
            captured, wanted = self.captured, self.wanted or ()
            found = [unexpanded(captured[edge[0]][edge[1]]) if edge[0] in captured else None for edge in wanted]
        finally:
            mode.enabled, _running.callbacks, calls.running = was_enabled, outer, running
        return found

    def _run(self, roots: Sequence[Edge], seeds: Sequence[Tensor]) -> None:
        targets = None if self.wanted is None else {edge[0] for edge in self.wanted}
        # No path to a node passes through an older one.
        oldest = min(target._sequence if isinstance(target, Node) else 0 for target in targets) if targets else 0
        nodes, last_users = _reachable(roots, oldest)
        useful = None if targets is None else _leading_to(targets, nodes)
        for root, seed in zip(roots, seeds, strict=True):
            if useful is None or root[0] in useful:
                self._add(root, seed, False, "the caller")

        for node in reversed(nodes):
            edges = node._edges
            if useful is None:
                self._visit(node, edges, False)
            elif node in useful:
                self._visit(node, [edge and edge[0] in useful for edge in edges], node in targets)  # type: ignore[operator]
            # A leaf is finished as early as can be, which frees its sum and runs its hooks in order.
            for leaf in last_users.get(node, ()):
                if useful is None or leaf in useful:
                    self._finish_leaf(leaf)
        for remaining in list(self.sums):
            self._finish_leaf(remaining)

    @fast_path
    def _visit(self, node: Node, needed: Sequence[object], is_target: bool) -> None:
        grads, hooks = self.sums.pop(node, None), node._hooks
        if grads is None:
            if hooks is None and not node._always_runs:
                return
            grads = [None] * node._outputs
        first = grads[0]
        fresh = node._returns_fresh_gradients and not self.create_graph
        shared = None if first is None else first._storage
        if len(grads) > 1:
            for grad in grads:
                if grad is not None:
                    grad._storage.is_donated = False
        elif shared is not None and shared.is_donated:
            is_unseen = fresh and hooks is None and not is_target
            shared.is_donated = is_unseen and first._array.size >= LARGE and node._may_overwrite(first)
        if hooks is not None and not isinstance(self, TangentPass):
            _run_output_hooks(node, hooks, grads)
        if is_target:
            self.captured[node] = list(grads)
            if not any(needed):
                return
        if hooks is not None:
            grads = list(_run_node_hooks(hooks.before.values(), grads))
            if not node._always_runs and all(grad is None for grad in grads):
                _run_node_hooks(hooks.after.values(), (None,) * len(node._edges), tuple(grads))
                return

        results = _watched_backward(node, grads, needed) if observers or batching else node._backward(grads, needed)
        if shared is not None and shared.is_donated:
            shared.is_donated = False  # it may now go on to several nodes
        if hooks is not None:
            fresh = False
            if hooks.after:
                results = _run_node_hooks(hooks.after.values(), _fitted(node, results), tuple(grads))
        if not self.keep_graph:
            node._release()
        position = 0
        for result in results:
            if result is not None and needed[position]:
                # A result that lies in the incoming gradient's memory is not new.
                is_new = fresh and len(grads) == 1 and getattr(result, "_storage", None) is not shared
                self._add(node._edges[position], result, is_new, node._name)  # type: ignore[arg-type]
            position += 1  # noqa: SIM113 - `enumerate` and `zip` are slow

    def _add(self, edge: Edge, grad: Gradient, fresh: bool, source: str) -> None:
        target, position, shape, dtype = edge
        sums = self.sums.get(target)
        if sums is None:
            sums = self.sums[target] = [None] * (target._outputs if isinstance(target, Node) else 1)
        total = sums[position]
        if batching and (batched := batching.add(edge, total, grad, source)) is not None:  # type: ignore[arg-type]
            sums[position] = batched
            return
        if total is not None and SparseArray in (type(total._array), type(getattr(grad, "_array", None))):
            sums[position] = total + fit(edge, grad, source)  # type: ignore[arg-type]
            return

        if type(grad) is PartialGradient:
            if total is None or not total._storage.is_donated:
                total = sums[position] = wrap(
                    zeros(shape, dtype, grad.values._array) if total is None else copy(total._array)
                )
                total._storage.is_donated = True
            _add_in_place(total._array[grad.key], grad.values._array)
            return

        new: Any = grad
        array = new._array
        if array.shape != shape or array.dtype is not dtype:
            new = fit(edge, new, source)
            fresh = fresh or (new is not grad and not self.create_graph)
        fresh = fresh and new._private and new._storage.moved is None
        if total is None:
            sums[position] = new
        elif total._storage.is_donated:
            _add_in_place(total._array, new._array)
            return
        elif fresh:
            _add_in_place(new._array, total._array)
            sums[position] = new
        else:
            sums[position] = new = total + new
            fresh = not self.create_graph
        if fresh:
            new._storage.is_donated = True

    def _finish_leaf(self, leaf: Any) -> None:
        """A leaf's hooks run even if no gradient has come, and are then given None."""
        sums, hooks = self.sums.pop(leaf, None), leaf._gradient_hooks
        grad, owned = None, False
        if sums is not None:
            grad = sums[0]
            owned, grad._storage.is_donated = grad._storage.is_donated, False
            if type(grad._array) is not np.ndarray:
                _check_device(leaf, grad)
        if hooks is not None and hooks.on_gradient:
            grad, owned = _run_tensor_hooks(hooks.on_gradient.values(), grad), False
        if not self.accumulate:
            self.captured[leaf] = [grad]
        elif leaf._requires_grad:
            if hooks is not None and hooks.on_accumulator.before:
                (grad,), owned = _run_node_hooks(hooks.on_accumulator.before.values(), (grad,)), False
            if grad is not None:
                with _lock_of(leaf):
                    _accumulate(leaf, grad, owned)
            if hooks is not None:
                for hook in list(hooks.after_accumulation.values()):
                    call_user(hook, leaf)
                _run_node_hooks(hooks.on_accumulator.after.values(), (), (grad,))


class TangentPass(BackwardPass):
    """The first half of forward mode. What flows in it is no gradient, so tensors' hooks do not see it."""


def after_backward(callback: Callable[[], None]) -> bool:
    """From a hook: call this once when the outermost backward pass has ended well. True if the request is new."""
    assert _running.callbacks is not None
    if is_new := callback not in _running.callbacks:
        _running.callbacks.append(callback)
    return is_new


def _watched_backward(node: Node, grads: list[Any], needed: Sequence[object]) -> Sequence[Gradient]:
    watching = list(observers)
    for observer in watching:
        observer.before_derivative(node, grads)
    results = batching.backward(node, grads, needed) if batching else node._backward(grads, needed)
    for observer in reversed(watching):
        observer.after_derivative(node, results)
    return results


def _check_device(leaf: Tensor, grad: Tensor) -> None:
    """A CPU tensor with no dimensions may meet meta tensors as a number, but they cannot give it a gradient."""
    if has_values(stored_elements(leaf)) and not has_values(stored_elements(grad)):
        raise NotImplementedError(
            f"Cannot copy out of meta tensor: a leaf of shape {list(leaf.shape)} is on cpu, but its gradient is on meta"
        )


def _wanted_edge(tensor: Tensor, accumulate: bool) -> Edge:
    edge = edge_of(tensor)
    if edge is None:
        raise RuntimeError(f"One of the differentiated Tensors does not require grad (shape {list(tensor.shape)})")
    if accumulate:
        tensor.retain_grad()
    return edge


def _run_output_hooks(node: Node, hooks: NodeHooks, grads: list[Any]) -> None:
    # An unused result of a built-in op is passed over: in PyTorch, another node may have made it.
    tells_of_none = node._always_runs or all(grad is None for grad in grads)
    for position, table in hooks.on_output.items():
        if tells_of_none or grads[position] is not None:
            grads[position] = _run_tensor_hooks(table.values(), grads[position])
    for position, reference in hooks.retained.items():
        tensor, grad = reference(), grads[position]
        if tensor is not None and grad is not None:
            with _lock_of(tensor):
                tensor._grad = _plain_copy(grad) if tensor._grad is None else tensor._grad + grad


def unexpanded(grad: Tensor | None) -> Tensor | None:
    """A gradient as the user's code gets it, which may write to it. That of a mean repeats its elements till then."""
    is_repeated = grad is not None and type(grad._array) is np.ndarray and is_expanded(grad._array)
    return _plain_copy(grad) if is_repeated else grad  # type: ignore[arg-type]


def _plain_copy(grad: Tensor) -> Tensor:
    return grad.clone() if is_sparse(grad) else grad.clone(memory_format=contiguous_format)


def _copy_like(leaf: Tensor, grad: Tensor) -> Tensor:
    """A recorded copy that is laid out like the leaf."""
    if is_sparse(grad) or is_sparse(leaf) or not (is_strided(leaf) and is_dense(leaf._array)):
        return _plain_copy(grad)
    return wrap_shared(empty_like(leaf._array)).copy_(grad)


def _run_tensor_hooks(hooks: Iterable[Callable[[Any], Tensor | None]], grad: Tensor | None) -> Tensor | None:
    for hook in list(hooks):
        grad = unexpanded(grad)
        if (new := call_user(hook, grad)) is not None:
            if grad is None:
                raise RuntimeError(f"hook {hook!r} can't replace a None gradient with a non-None value")
            _check_replacement(hook, grad, new)
            grad = new
    return grad


def _run_node_hooks(
    hooks: Iterable[Callable[..., Gradients | None]], grads: Sequence[Tensor | None], *others: Gradients
) -> Gradients:
    """Each hook gets `(grads, *others)`, and may return replacements for `grads`."""
    for hook in list(hooks):
        grads = tuple(map(unexpanded, grads))
        if (replacements := call_user(hook, grads, *others)) is None:
            continue
        if not isinstance(replacements, tuple | list):
            raise TypeError(f"hook {hook!r} must return a tuple or None, but returned {type(replacements).__name__}")
        if len(replacements) != len(grads):
            raise RuntimeError(f"hook {hook!r} returned {len(replacements)} gradients, not {len(grads)}")
        for old, new in zip(grads, replacements, strict=True):
            if new is not None:
                _check_replacement(hook, old, new)
        grads = replacements
    return tuple(grads)


def _check_replacement(hook: object, old: Tensor | None, new: Tensor) -> None:
    if not isinstance(new, TensorBase):
        raise TypeError(f"a gradient must be a Tensor or None, but hook {hook!r} returned {type(new).__name__}")
    if old is not None and (new.shape != old.shape or new.dtype is not old.dtype):
        raise RuntimeError(
            f"hook {hook!r} changed a {old.dtype} gradient of size {list(old.shape)} "
            f"into a {new.dtype} one of size {list(new.shape)}"
        )


def _fitted(node: Node, results: Sequence[Gradient]) -> Gradients:
    """A node's results as its hooks see them, with the shapes and types of its inputs."""
    pairs = zip(node._edges, results, strict=True)
    return tuple(None if edge is None or result is None else fit(edge, result, node._name) for edge, result in pairs)


def _reachable(roots: Sequence[Edge], oldest: int) -> tuple[list[Node], dict[Node, list[Tensor]]]:
    """The nodes under the roots, oldest first; and for a node, the leaves that no older one leads to."""
    nodes, first_user = _search(list({edge[0] for edge in roots if isinstance(edge[0], Node)}), oldest)
    nodes.sort(key=_by_age)
    leaves: dict[Node, list[Tensor]] = {}
    for leaf, node in first_user.items():
        leaves.setdefault(node, []).append(leaf)
    return nodes, leaves


@fast_path
def _search(roots: list[Node], oldest: int) -> tuple[list[Node], dict[Tensor, Node]]:
    nodes, seen = list(roots), set(roots)
    first_user: dict[Tensor, Node] = {}
    for node in nodes:
        for edge in node._edges:
            if edge is None:
                continue
            target = edge[0]
            if not isinstance(target, Node):
                if first_user.setdefault(target, node)._sequence > node._sequence:
                    first_user[target] = node
            elif target not in seen and target._sequence >= oldest:
                seen.add(target)
                nodes.append(target)
    return nodes, first_user


def _leading_to(targets: set[Node | Tensor], oldest_first: list[Node]) -> set[Node | Tensor]:
    useful = set(targets)
    for node in oldest_first:
        for edge in node._edges:
            if edge is not None and edge[0] in useful:
                useful.add(node)
                break
    return useful


def fit(edge: Edge, grad: Tensor | PartialGradient, source: str) -> Tensor:
    """Undo broadcasting and promotion: sum a gradient to its input's shape and cast it to its type."""
    _, _, shape, dtype = edge
    if isinstance(grad, PartialGradient):
        whole = zeros(shape, dtype, grad.values._array)
        copy_into(whole[grad.key], grad.values._array)
        return wrap(whole)
    have = grad._array.shape
    extra = len(have) - len(shape)
    if extra > 0 and have[extra:] == shape and not mode.enabled:
        grad = wrap(reduce.sum_of_rows(grad._array, extra))  # the usual case, a bias
    elif have != shape:
        if extra < 0 or any(size not in (1, given) for size, given in zip(shape, have[extra:], strict=True)):
            raise RuntimeError(
                f"Function {source} returned an invalid gradient: got {list(have)} but expected a shape "
                f"compatible with {list(shape)}{'; is it transposed?' if sorted(have) == sorted(shape) else ''}"
            )
        axes = (*range(extra), *(extra + axis for axis, size in enumerate(shape) if size != have[extra + axis]))
        if mode.enabled:
            grad = grad.sum(axes, keepdim=True).reshape(shape)
        else:
            grad = wrap(reduce.sum(grad._array, axes).reshape(shape))
    if grad._array.dtype == dtype:
        return grad
    return (grad if dtype.kind == "c" else grad.real).to(FROM_NUMPY[dtype])


@fast_path
def _add_in_place(total: Array, addend: Array) -> None:
    if total.dtype is FLOAT32 and elementwise.KERNELS and type(total) is type(addend) is np.ndarray:
        result = quiet().run(elementwise.KERNELS[np.add], (total, addend), (), total)
    else:
        result = elementwise.evaluate(np.add, (total, addend), reusable=total)
    if result is not total:
        copy_into(total, as_array(result))


@fast_path
def _accumulate(leaf: Tensor, grad: Tensor, owned: bool) -> None:
    """Add to `leaf.grad`, which always has memory of its own, laid out like the leaf."""
    if grad._array.shape != leaf._array.shape:
        raise RuntimeError(f"a leaf changed its shape from {list(grad.shape)} to {list(leaf.shape)} after it was used")
    if batching:
        batching.check_accumulation(leaf, grad)
    if grad._array.dtype != leaf._array.dtype:
        grad = grad.to(leaf.dtype)
    total = leaf._grad
    if mode.enabled or (total is not None and isinstance(total._array, SparseArray) and not is_sparse(grad)):
        leaf._grad = _copy_like(leaf, grad) if total is None else total + grad
    elif isinstance(grad._array, SparseArray):
        leaf._grad = grad.clone() if total is None else total.add_(grad)
    elif total is not None:
        if 0 in total._array.strides or not total._array.flags.writeable:
            check_writable("adding to .grad", total, recorded=False)
        _add_in_place(writable_array(total), grad._array)
        commit(total, None)
    elif is_strided(leaf) and is_dense(leaf._array):
        leaf._grad = wrap_shared(copy_into(empty_like(leaf._array), grad._array))
    else:
        leaf._grad = wrap(grad._array if owned else copy(grad._array))
