"""Trading time for memory: drop what a function saved for `backward`, and compute it again there."""

from __future__ import annotations

import contextlib
import functools
import itertools
import weakref
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from .._base.devices import get_default_device
from .._base.interceptors import calls, watchers
from .._base.nested import instances_in
from .._core import autocast
from .._core.generator import get_rng_state, set_rng_state
from .._core.grad_mode import enable_grad, mode
from .._core.graph import Node, ToggledLeaves, edge_of, next_sequence_number
from .._kernels.batched import levels_of
from .._tensor import Tensor
from ..random import fork_rng

__all__ = ["checkpoint", "checkpoint_sequential", "get_device_states", "set_device_states"]

_Result = TypeVar("_Result")
# A node's saved values, and their versions.
_Saved = tuple[Sequence[Any], Sequence[int | None]]


def checkpoint(
    function: Callable[..., _Result],
    *args: Any,
    use_reentrant: bool | None = None,
    preserve_rng_state: bool = True,
    context_fn: None = None,
    determinism_check: str = "default",
    debug: bool = False,
    early_stop: bool = True,  # noqa: ARG001 - running the whole function again gives the same gradients
    **kwargs: Any,
) -> _Result:
    """`function(*args, **kwargs)`, whose intermediate values are not kept.

    The graph is the usual one, so both values of `use_reentrant` give the same gradients.
    """
    if use_reentrant and kwargs:
        raise ValueError(f"use_reentrant=True takes no keyword arguments, but got {list(kwargs)}")
    if context_fn is not None or determinism_check != "default" or debug:
        raise NotImplementedError(f"only the defaults work, but got {context_fn=}, {determinism_check=} and {debug=}")
    if not mode.enabled:
        return function(*args, **kwargs)
    replay = _Replay(
        functools.partial(function, *args, **kwargs), instances_in((args, kwargs), Tensor), preserve_rng_state
    )
    result, nodes = _traced(replay.call)
    replay.outline, replay.toggled = _outline(nodes), ToggledLeaves()
    for position, node in enumerate(nodes):
        if node._saved and not _is_batched(node):
            node._saved = node._versions = ()
            node.register_prehook(functools.partial(replay.refill, position, weakref.ref(node)))
    return result  # type: ignore[no-any-return]


def checkpoint_sequential(
    functions: Sequence[Callable[[Any], Any]],
    segments: int,
    input: Any,
    use_reentrant: bool | None = None,
    preserve_rng_state: bool = True,
) -> Any:
    """Run `functions` in order, with a checkpoint around each of `segments` runs but the last."""

    def run(steps: Sequence[Callable[[Any], Any]], value: Any) -> Any:
        return functools.reduce(lambda current, step: step(current), steps, value)

    steps = list(functions)
    if not 1 <= segments <= len(steps):
        raise ValueError(f"cannot cut {len(steps)} functions into {segments} segments")
    size = len(steps) // segments
    for first in range(0, size * (segments - 1), size):
        input = checkpoint(
            run, steps[first : first + size], input, use_reentrant=use_reentrant, preserve_rng_state=preserve_rng_state
        )
    return run(steps[size * (segments - 1) :], input)


def get_device_states(*_args: Any) -> tuple[list[int], list[Tensor]]:
    """The accelerators that hold these tensors, and their generators' states: there are none."""
    return [], []


def set_device_states(devices: Sequence[int], states: Sequence[Tensor], *, device_type: str | None = None) -> None:
    """Take back what `get_device_states` gave."""
    if devices or states:
        raise RuntimeError(
            f"rushlight runs on the CPU, but got the states of {device_type or 'cuda'} devices {devices}"
        )


class _Replay:
    """Runs the function again when the first of its nodes is reached. It holds no node, so it makes no cycle."""

    toggled: ToggledLeaves

    def __init__(self, call: Callable[[], Any], inputs: list[Tensor], preserve_rng_state: bool) -> None:
        self.call, self.inputs = call, [(tensor, tensor._version) for tensor in inputs]
        self.random_state = get_rng_state() if preserve_rng_state else None
        self.autocast = autocast.state.is_enabled, autocast.state.dtype
        self.device = get_default_device()
        # `backward` runs inside the `__torch_function__` of a mode or a subclass, where that one is no longer asked.
        self.overrides = {name: getattr(calls, name) for name in ("modes", "asks_modes", "asks_subclasses")}
        self.outline: list[object] = []
        self.values: dict[int, _Saved] | None = None

    def refill(self, position: int, reference: weakref.ref[Node], _grads: object) -> None:
        if self.values is None:
            self.values = self._run_again()
        if position in self.values and (node := reference()) is not None:
            node._saved, node._versions = self.values.pop(position)

    def _run_again(self) -> dict[int, _Saved]:
        for tensor, version in self.inputs:
            if tensor._version != version:
                raise RuntimeError(
                    f"a checkpoint's input of shape {list(tensor.shape)} has been modified by an inplace operation"
                )
        nodes = self._nodes(toggled := self.toggled.leaves())
        if toggled and _outline(nodes) != self.outline:
            nodes = self._nodes([])  # a new leaf, which looks like a thawed one, may have taken a weight's place
        for first, again in itertools.zip_longest(self.outline, _outline(nodes)):
            if first != again:
                raise RuntimeError(f"a checkpointed function recorded {first} at first, but {again} when run again")
        # Let go of the inputs.
        self.inputs, self.call = [], tuple
        del self.toggled
        return {position: (node._saved, node._versions) for position, node in enumerate(nodes)}

    def _nodes(self, toggled: list[Tensor]) -> list[Node]:
        """Those of a run in the state of the first, for which `requires_grad` of these leaves is turned back."""
        with fork_rng(enabled=self.random_state is not None), enable_grad(), contextlib.ExitStack() as undo:
            undo.callback(autocast.set_state, autocast.state.is_enabled, autocast.state.dtype)
            autocast.set_state(*self.autocast)
            if self.device is not get_default_device():
                undo.enter_context(self.device)
            for name, value in self.overrides.items():
                undo.callback(setattr, calls, name, getattr(calls, name))
                setattr(calls, name, value)
            if calls.modes:
                watchers.append(None)
                undo.callback(watchers.pop)
            if self.random_state is not None:
                set_rng_state(self.random_state)
            # What an op saves depends on which of its inputs need a gradient.
            for leaf in toggled:
                undo.callback(setattr, leaf, "_requires_grad", leaf._requires_grad)
                leaf._requires_grad = not leaf._requires_grad
            return _traced(self.call)[1]


def _is_batched(node: Node) -> bool:
    """Such a node keeps what it saved: a second `vmap` makes a new level, which its gradients are not in."""
    shapes = [getattr(getattr(value, "_array", value), "shape", ()) for value in node._saved]
    return any(map(levels_of, (*shapes, *(edge[2] for edge in node._edges if edge))))


def _outline(nodes: list[Node]) -> list[object]:
    """What two runs must agree on: each node's name, and the shape and type of each tensor that it saved."""

    def layouts(node: Node) -> list[object]:
        pairs = zip(node._saved, node._versions, strict=False)
        return [(value._array.shape, value._array.dtype) for value, version in pairs if version is not None]

    return [(node._name, *layouts(node)) for node in nodes]


def _traced(call: Callable[[], Any]) -> tuple[Any, list[Node]]:
    """The result of a call, and the nodes that it made on the way there, in a repeatable order."""
    start = next_sequence_number()
    result = call()
    nodes: dict[Node, None] = {}
    edges = [edge_of(tensor) for tensor in instances_in(result, Tensor)]
    for edge in edges:
        if edge is not None and isinstance(node := edge[0], Node) and node._sequence > start and node not in nodes:
            nodes[node] = None
            edges += node._edges
    # A view from outside renews its history when it is first used after a write, so only the first run does that.
    return result, [node for node in nodes if node._name != "AsStridedBackward0" or node._saved]
