"""Ops with a kernel for the first derivative, and a composite of ordinary ops for the higher ones."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from .engine import BackwardPass
from .grad_mode import mode
from .graph import edge_of
from .observers import observers
from .recording import identity, reads_gradient_once, record, record_jointly
from .tensor_base import peek

if TYPE_CHECKING:
    from .._tensor import Tensor


def record_fused(
    name: str,
    results: Sequence[Tensor],
    inputs: Sequence[Tensor | None],
    first_order: Callable[..., Sequence[Tensor | None]],
    composite: Callable[..., Tensor | Sequence[Tensor]],
    *values: object,
) -> None:
    """`first_order(grad, needed, *inputs, *values)` is a derivative as `record_jointly` takes it.

    Under `create_graph`, `composite(*inputs)` computes the results again and is differentiated instead,
    because what the kernel saved, such as a mean, depends on the inputs too.
    """
    if not (mode.enabled or observers):
        return
    count, is_single = len(inputs), len(results) == 1

    def derivative(grad: Any, needed: Sequence[object], *saved: Any) -> Sequence[Tensor | None]:
        if not mode.enabled:
            return first_order(grad, needed, *saved)
        # Each input gets a node of its own, since one may be another, or be computed from another.
        copies = [
            None if each is None else record("AliasBackward0", peek(each), (each, identity)) for each in saved[:count]
        ]
        again: Any = composite(*copies)
        pairs = zip([again] if is_single else again, [grad] if is_single else grad, strict=True)
        seeded = [(edge, seed) for result, seed in pairs if seed is not None and (edge := edge_of(result))]
        # A leaf may have been frozen since the forward pass.
        needed = [is_needed and edge_of(copy) for copy, is_needed in zip(copies, needed, strict=True)]
        wanted = [copy for copy, is_needed in zip(copies, needed, strict=True) if is_needed and copy is not None]
        backward = BackwardPass(wanted, accumulate=False, keep_graph=True, create_graph=True)
        found = iter(backward.run([edge for edge, _ in seeded], [seed for _, seed in seeded]))
        return [next(found) if is_needed else None for is_needed in needed]

    if hasattr(first_order, "reads_gradient_once"):
        reads_gradient_once(derivative)
    record_jointly(name, results, inputs, derivative, *inputs, *values)
