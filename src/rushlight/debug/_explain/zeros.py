"""Gradients that are all zero, and the ops that can be blamed for one."""

from __future__ import annotations

import enum
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..._core.graph import Node
from ..._kernels.arrays import Array
from ...autograd._source_lines import UNKNOWN, Line, line_of, op_name
from .findings import Finding, subject


class Cause(enum.Enum):
    """Why an op passes on no gradient, and what to do about it."""

    STEP = (
        "The slope of {op} is zero everywhere.",
        "Use a smooth function, or pass the gradient straight through: `x + (f(x) - x).detach()`.",
    )
    DRAW = (
        "A draw by {op} has no slope with respect to its arguments.",
        "Write it as `mean + std * torch.randn_like(std)`, or use a distribution's `rsample()`.",
    )
    DEAD = (
        "Every input of {op} lies where it is flat: the layer is dead.",
        "Check the initial weights and biases and the scale of the input, lower the learning rate, or use leaky_relu.",
    )
    SATURATED = (
        "Every input of {op} is so large that its slope rounds to zero.",
        "Normalize the input, or start from smaller weights.",
    )
    SOFTMAX = (
        "The result of {op} does not change with its input, as over a dimension of size 1.",
        "Check `dim` and the scale of the input. A single output needs sigmoid.",
    )
    NORM = (
        "The result of {op} does not change with its input, as over a single feature.",
        "Normalize over several features, or leave this layer out.",
    )
    PRODUCT = (
        "Here {op} multiplies the gradient by a tensor that is all zero.",
        "Check that tensor. Weights that all start at zero stay there, so start them at random.",
    )


_CAUSES = {
    op: cause
    for cause, ops in {
        Cause.STEP: "round floor ceil trunc sign sgn",
        Cause.DRAW: "normal bernoulli poisson",
        Cause.DEAD: "relu hardtanh clamp clamp_min clamp_max threshold hardsigmoid hardswish",
        Cause.SATURATED: "sigmoid tanh",
        Cause.SOFTMAX: "softmax log_softmax",
        Cause.NORM: "native_layer_norm",
        Cause.PRODUCT: "mul mm addmm bmm convolution",
    }.items()
    for op in ops.split()
}
_LAYERS = ("addmm", "mm", "convolution", "native_batch_norm", "native_layer_norm", "native_group_norm", "add")


class Zeroing(NamedTuple):
    cause: Cause
    op: str
    line: Line
    # Whether it acts on a layer's output. If not, it may be a hinge in a loss that is simply satisfied.
    follows_layer: bool

    def finding(self, parameters: Sequence[str], has_died: bool, related: tuple[tuple[Line, str], ...]) -> Finding:
        title = f"the gradient of {subject(parameters)} {'has become' if has_died else 'is'} all zero"
        detail, fix = self.cause.value
        return Finding("zero-gradient", title, self.line, detail.format(op=self.op), related, tuple(parameters), fix)


def is_zero(array: Array) -> bool:
    """A few samples nearly always settle it."""
    if type(array) is np.ndarray and array.size and (array.item(0) or array.item(-1)):
        return False
    return array.size > 0 and not (array.flat[:: array.size // 31 + 1].any() or array.any())


def zeroing_by(node: Node, position: int) -> Zeroing | None:
    """The blame for a zero that this node has made of a gradient. Selecting, as `where` does, gets none."""
    op, edge = op_name(node._name), node._edges[position]
    cause = Cause.STEP if node._name == "DivBackward2" else _CAUSES.get(op)
    if cause is None or edge is None:
        return None
    source, is_scalar = edge[0], edge[2] in ((), (1,))
    # A weight whose input is zero is idle, and so is a term of the loss whose factor is, or a penalty that is met.
    if (cause is Cause.PRODUCT and not isinstance(source, Node)) or (
        is_scalar and cause in (Cause.PRODUCT, Cause.DEAD)
    ):
        return None
    return Zeroing(cause, op, line_of(node) or UNKNOWN, _is_layer(source))


def _is_layer(source: object) -> bool:
    if not isinstance(source, Node):
        return False
    op, inputs = op_name(source._name), [edge[0] for edge in source._edges if edge is not None]
    if op in ("view", "unsafe_view"):
        return _is_layer(inputs[0])
    return op in _LAYERS and any(not isinstance(each, Node) for each in inputs)
