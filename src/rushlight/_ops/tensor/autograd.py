"""The tensor's methods that read or change its place in the graph."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ..._base.hooks import RemovableHandle, add_hook
from ..._base.warning import warn
from ..._core.engine import BackwardPass
from ..._core.graph import Edge, Node, ToggledLeaves, edge_of, freezing, hooks_of, public_node, retains_grad
from ..._core.observers import Observer, announce, notify, observers, resting
from ..._core.recording import require_tensor
from ..._core.tensor_base import TensorBase, settle, wrap, wrap_shared
from ..._kernels.primitives import has_values

if TYPE_CHECKING:
    from ..._tensor import Tensor

    OneOrMore = Tensor | Sequence[Tensor]
    Inputs = OneOrMore | dict[str, Tensor] | None
    Seeds = Tensor | Sequence[Tensor | None] | None

__all__ = ["detach_"]

_ONLY_LEAVES = "you can only change requires_grad flags of leaf variables; use detach() for other tensors"


def as_tuple(values: Any) -> tuple[Any, ...]:
    return (values,) if isinstance(values, TensorBase) else tuple(values)


def differentiate(
    outputs: OneOrMore,
    seeds: Seeds,
    inputs: Inputs,
    retain_graph: bool | None,
    create_graph: bool,
    accumulate: bool,
) -> list[Tensor | None]:
    """What `backward` and `grad` share."""
    results = as_tuple(outputs)
    given = (None,) * len(results) if seeds is None else as_tuple(seeds)
    if len(given) != len(results):
        raise RuntimeError(f"got {len(results)} tensors and {len(given)} gradients")
    wanted = None if inputs is None else as_tuple(inputs.values() if isinstance(inputs, dict) else inputs)
    if wanted == ():
        raise RuntimeError("the `inputs` to differentiate with respect to cannot be empty")
    for tensor in wanted or ():
        require_tensor("backward" if accumulate else "grad", tensor, "inputs")
    backward_pass = BackwardPass(
        wanted, accumulate, create_graph if retain_graph is None else retain_graph, create_graph
    )
    if not (observers or resting):
        return _run(backward_pass, results, given)
    for result in results:
        require_tensor("backward", result, "tensors")
    found = None
    notify(Observer.before_backward, results, wanted, accumulate)
    try:
        found = _run(backward_pass, results, given)
    finally:
        notify(Observer.after_backward, found)
    return found


def _run(backward_pass: BackwardPass, outputs: Sequence[Tensor], seeds: Sequence[Tensor | None]) -> list[Tensor | None]:
    starts = [_start(position, *pair) for position, pair in enumerate(zip(outputs, seeds, strict=True))]
    return backward_pass.run([edge for edge, _ in starts], [seed for _, seed in starts])


def _start(position: int, output: Tensor, seed: Tensor | None) -> tuple[Edge, Tensor]:
    require_tensor("backward", output, "tensors")
    edge = edge_of(output)
    if edge is None:
        raise RuntimeError(f"element {position} of tensors does not require grad and does not have a grad_fn")
    if seed is None:
        if output._array.size != 1 or output._array.dtype.kind == "c":
            raise RuntimeError(
                f"grad can be implicitly created only for {'real ' * output.is_complex()}scalar outputs, "
                f"not for {output.dtype} of shape {list(output.shape)}"
            )
        one = wrap(np.array(1, output._array.dtype, ndmin=output._array.ndim))
        return edge, one if has_values(output._array) else one.to(output.device)
    require_tensor("backward", seed, "gradient")
    if seed._array.shape != output._array.shape:
        raise RuntimeError(
            f"Mismatch in shape: grad_output[{position}] has a shape of {seed.shape} "
            f"and output[{position}] has a shape of {output.shape}."
        )
    if seed.device is not output.device:
        if seed.is_cpu and not seed.ndim:
            return edge, seed.to(output.device)  # it counts as a number
        raise RuntimeError(f"grad_output[{position}] is on {seed.device}, but output[{position}] is on {output.device}")
    return edge, seed


def backward(
    self: Tensor,
    gradient: Tensor | None = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    inputs: Inputs = None,
) -> None:
    """Add this tensor's gradient with respect to each leaf, or to each of `inputs`, to its `.grad`."""
    differentiate(self, gradient, inputs, retain_graph, create_graph, accumulate=True)


def _node(self: Tensor) -> tuple[Node, int] | None:
    edge = edge_of(self)
    return (edge[0], edge[1]) if edge is not None and isinstance(edge[0], Node) else None


def grad_fn(self: Tensor) -> Node | None:
    """The node that made this tensor, or None for a leaf."""
    origin = _node(self)
    return origin and public_node(origin[0])


def is_leaf(self: Tensor) -> bool:
    """Whether no recorded op made this tensor."""
    return _node(self) is None


def requires_grad(self: Tensor) -> bool:
    """Whether ops on this tensor are recorded."""
    view = self._view
    return self._requires_grad or (
        view is not None and view.version_seen != self._storage.version and view.root._requires_grad
    )


def requires_grad_(self: Tensor, requires_grad: bool = True) -> Tensor:
    """Start or stop recording ops on this leaf."""
    if not isinstance(requires_grad, bool):
        raise TypeError(f"requires_grad must be a bool, but got {requires_grad!r}")
    if requires_grad and self._array.dtype.kind in "biu":
        raise RuntimeError(f"only Tensors of floating point dtype can require gradients, but got {self.dtype}")
    if not requires_grad and not is_leaf(self):
        raise RuntimeError(_ONLY_LEAVES)
    if requires_grad and self._view is not None and self._view.restriction is not None and self._edge is None:
        # A new leaf has no history for a restriction to protect.
        self._view = None
    if freezing.logs and requires_grad != self._requires_grad:
        ToggledLeaves.note(self)
    self._requires_grad = requires_grad
    return self


def set_requires_grad(self: Tensor, value: bool) -> None:
    if not is_leaf(self):
        raise RuntimeError(_ONLY_LEAVES)
    requires_grad_(self, value)


def grad(self: Tensor) -> Tensor | None:
    """The gradient that `backward` has added up here. Only a leaf has one, unless `retain_grad` was called."""
    found = self._grad
    if found is None and self._edge is not None and not retains_grad(self):
        warn(
            f"The .grad attribute of a Tensor that is not a leaf Tensor is being accessed: {self._edge[0]._name} "  # type: ignore[union-attr]
            "made it, so backward() leaves it None. Read the leaf that it came from, or call retain_grad() first"
        )
    return found


def set_grad(self: Tensor, value: Tensor | None = None) -> None:
    if value is not None:
        require_tensor("grad", value, "value")
        if value is self or (value.dtype, value.shape, value.device) != (self.dtype, self.shape, self.device):
            raise RuntimeError(
                f"the gradient of a {self.dtype} tensor of size {list(self.shape)} on {self.device} must be another "
                f"such tensor, but got a {value.dtype} one of size {list(value.shape)} on {value.device}"
            )
    self._grad = value


def data(self: Tensor) -> Tensor:
    """The same memory without the history. Unlike with `detach`, writes to it go unnoticed."""
    result = wrap_shared(settle(self), self._storage.with_own_version())
    return announce("data", result, self) if observers else result


def set_data(self: Tensor, value: Tensor) -> None:
    require_tensor("data", value, "value")
    if self._requires_grad and value._array.dtype.kind in "biu":
        raise RuntimeError(
            f"data set to a tensor that requires gradients must be floating point, but got {value.dtype}"
        )
    if value.device is not self.device:
        raise RuntimeError(f"data has an incompatible tensor type: it is on {value.device}, not on {self.device}")
    array, storage = settle(value), self._storage
    if not storage.is_same_memory(value._storage):
        storage = value._storage.with_own_version(storage.version)
        if self._edge is not None:
            # It is a view no longer, so its history must be brought up to date now.
            edge_of(self)
            self._view = None
    self._array, self._private, self._storage = array, False, storage
    if self._edge is None:
        self._view = None
    if observers:
        notify(Observer.after_write, "data", self, (value,))


def detach_(self: Tensor) -> Tensor:
    """Drop this tensor's history, making it a leaf."""
    if self._view is not None:
        raise RuntimeError("Can't detach views in-place. Use detach() instead.")
    announce("detach", self, self)
    if retains_grad(self):
        hooks_of(self).retains_grad = False
    self._edge, self._requires_grad = None, False
    return self


def _require_recorded(self: Tensor, action: str) -> None:
    if not requires_grad(self):
        raise RuntimeError(f"cannot {action} a tensor that doesn't require gradient (shape {list(self.shape)})")


def retain_grad(self: Tensor) -> None:
    """Have `backward` fill `.grad` although this tensor is no leaf."""
    _require_recorded(self, "retain_grad on")
    if origin := _node(self):
        origin[0]._watchers().retained[origin[1]] = weakref.ref(self)
        hooks_of(self).retains_grad = True


def register_hook(self: Tensor, hook: Callable[[Tensor], Tensor | None]) -> RemovableHandle:
    """Call `hook(grad)` with each gradient of this tensor. It may return a replacement."""
    _require_recorded(self, "register a hook on")
    if origin := _node(self):
        return add_hook(origin[0]._watchers().on_output.setdefault(origin[1], {}), hook)
    return add_hook(hooks_of(self).on_gradient, hook)


def register_post_accumulate_grad_hook(self: Tensor, hook: Callable[[Tensor], None]) -> RemovableHandle:
    """Call `hook(tensor)` each time that `backward` has updated this leaf's `.grad`."""
    _require_recorded(self, "register a hook on")
    if not is_leaf(self):
        raise RuntimeError("post accumulate grad hooks cannot be registered on non-leaf tensors")
    return add_hook(hooks_of(self).after_accumulation, hook)
