"""How an op states its derivative.

Most ops give one rule for each input, `(input, derivative, *values it needs)`:

    record("MulBackward0", result,
           (input, lambda grad, other: grad * other, other),
           (other, lambda grad, input: grad * input, input))

Only the rules of inputs that need a gradient are kept, and only their values are saved. A
derivative must take tensors as arguments and not from its closure, because saved values are
checked for later writes. It is made of ordinary ops, so it is recorded in turn under
`create_graph`. It may return a broadcast shape or a wider type: the engine sums and casts.

Note [Complex gradients]
The gradient of a complex `z` is `dL/dx + i dL/dy`, so a rule must multiply by the *conjugate* of a
holomorphic function's derivative. Rules are written as for real numbers, and get that by being run as
`conj(rule(conj(grad)))`. That is left out where the gradient is real or the rule saves no values, and for
a rule that is marked `handles_complex`: those must be right as they stand.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

from .._kernels.arrays import FLOAT32
from .._kernels.fast_paths import fast_path
from .grad_mode import mode
from .graph import Edge, Gradient, Node, PartialGradient, edge_of, packers  # noqa: F401 - the fast paths read `packers`
from .observers import Observer, announce, notify, observers
from .tensor_base import TensorBase

if TYPE_CHECKING:
    from .._tensor import Tensor

Rule: TypeAlias = "tuple[object, Callable[..., Gradient], *tuple[object, ...]]"
JointDerivative: TypeAlias = "Callable[..., Sequence[Gradient]]"
_Derivative = TypeVar("_Derivative", bound=Callable[..., Any])


class RuleNode(Node):
    __slots__ = ("_rules",)

    # For each input in turn: its derivative or None, and then where its saved values end.
    _rules: Sequence[Any]

    @fast_path
    def _backward(self, grads: list[Any], needed: Sequence[object]) -> Sequence[Gradient]:
        grad, rules, start, place = grads[0], self._rules, 0, 0
        results: list[Gradient] = []
        is_complex = grad._array.dtype is not FLOAT32 and grad._array.dtype.kind == "c"
        for is_needed in needed:
            stop = rules[place + 1]
            if not is_needed:
                results.append(None)
            elif start == stop:
                results.append(rules[place](grad))
            elif is_complex and not hasattr(rules[place], "handles_complex"):
                results.append(_conjugate(rules[place](grad.conj(), *self._restore(start, stop))))
            else:
                results.append(rules[place](grad, *self._restore(start, stop)))
            start, place = stop, place + 2
        return results

    def _may_overwrite(self, grad: Tensor) -> bool:
        if len(self._edges) > 1 or not hasattr(self._rules[0], "reads_gradient_once"):
            return False
        # In another layout, the result should follow the saved tensor, which is how the kernels like it.
        return all(tensor._array.strides == grad._array.strides for tensor in self._saved[:1])


class JointNode(Node):
    __slots__ = ("_derivative",)

    _derivative: JointDerivative

    def _backward(self, grads: list[Any], needed: Sequence[object]) -> Sequence[Gradient]:
        saved = self._restore(0, len(self._versions))
        is_complex = saved and any(grad is not None and grad._array.dtype.kind == "c" for grad in grads)
        if is_complex and not hasattr(self._derivative, "handles_complex"):
            grads = [_conjugate(grad) for grad in grads]
            return list(map(_conjugate, self._derivative(grads[0] if self._outputs == 1 else grads, needed, *saved)))
        return self._derivative(grads[0] if self._outputs == 1 else grads, needed, *saved)

    def _may_overwrite(self, grad: Tensor) -> bool:  # noqa: ARG002
        return hasattr(self._derivative, "reads_gradient_once")


def _conjugate(grad: Gradient) -> Gradient:
    if isinstance(grad, PartialGradient):
        return PartialGradient(grad.key, grad.values.conj())
    return None if grad is None else grad.conj()


def handles_complex(derivative: _Derivative) -> _Derivative:
    """Marks a derivative that takes its own conjugates. See Note [Complex gradients]."""
    derivative.handles_complex = True  # type: ignore[attr-defined]
    return derivative


def reads_gradient_once(derivative: _Derivative) -> _Derivative:
    """Marks a derivative whose gradient is the first operand of one op only, and so may be donated to it."""
    derivative.reads_gradient_once = True  # type: ignore[attr-defined]
    return derivative


@fast_path
def needs_grad(*values: object) -> bool:
    """Whether an op on these values would be recorded."""
    return mode.enabled and any(map(edge_of, values))


def rule_node(name: str, rules: Sequence[Rule], result: Tensor | None) -> RuleNode | None:
    edges: list[Edge | None] = []
    kept: list[Any] = []
    values: list[Any] = []
    is_needed = False
    for rule in rules:
        edges.append(edge := edge_of(rule[0]))
        if edge is not None:
            is_needed = True
            if len(rule) > 2:
                values += rule[2:]
        kept += edge and rule[1], len(values)
    if not is_needed:
        return None
    node = RuleNode(name, edges)
    node._rules = kept
    if values:
        node._save(values, (result,))
    return node


@fast_path
def record(name: str, result: Tensor, *rules: Rule) -> Tensor:
    """Make `result` differentiable by these rules, if it needs to be, and return it."""
    if mode.enabled:
        array = result._array
        dtype = array.dtype
        if (dtype is FLOAT32 or dtype.kind not in "biu") and (node := rule_node(name, rules, result)):
            result._edge = (node, 0, array.shape, dtype)
            result._requires_grad = True
    if observers:
        announce(name, result, *operands(rules, result))
    return result


def operands(rules: Sequence[Rule], result: Tensor | None) -> list[object]:
    """What an op has read: its inputs, and then the other values that its rules need, such as indices."""
    values = [rule[0] for rule in rules] + [value for rule in rules for value in rule[2:] if value is not result]
    return list({id(value): value for value in values}.values())


@fast_path
def record_jointly(
    name: str, results: Sequence[Tensor], inputs: Sequence[object], derivative: JointDerivative, *values: object
) -> None:
    """For ops whose gradients share their work, or that have several results.

    `derivative(grad, needed, *values)` returns a gradient for each input. With several results,
    `grad` is a list, which holds None for a result that nothing depended on.
    """
    if mode.enabled and any(edges := [edge_of(value) for value in inputs]):
        node = JointNode(name, edges, len(results))
        node._derivative = derivative
        node._save(list(values), results)
        for position, result in enumerate(results):
            result._edge = (node, position, result._array.shape, result._array.dtype)
            result._requires_grad = True
    if observers:
        notify(Observer.after_op, name, results, inputs)


def identity(grad: Tensor) -> Tensor:
    """The derivative of an op that passes its input on."""
    return grad


@fast_path
def require_tensor(name: str, value: object, argument: str = "input") -> None:
    if not isinstance(value, TensorBase):
        raise TypeError(f"{name}(): argument '{argument}' must be a Tensor, not {type(value).__name__}")
