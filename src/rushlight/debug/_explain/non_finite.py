"""Where each NaN and infinity came from. One is reported only if it reaches a loss or a gradient."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..._core.graph import Node
from ..._kernels import reduce
from ..._kernels.arrays import LARGE, Array, has_typed_kernels, is_dense
from ..._kernels.primitives import has_values
from ..._tensor import Tensor
from ...autograd._evidence import derivative_evidence, evidence
from ...autograd._source_lines import UNKNOWN, Line, line_of, op_name
from .fault import Fault
from .flow import note_of


def is_finite(array: Array) -> bool:
    if array.dtype.kind in "biu" or not has_values(array):
        return True
    # A sum runs on all threads. If it is finite, so is every term; if not, it may only have overflowed.
    is_summed = type(array) is np.ndarray and array.size >= LARGE and has_typed_kernels(array) and is_dense(array)
    if is_summed and np.isfinite(reduce.sum(array.ravel("K"), (0,), wide=True)[0]):
        return True
    finite = np.isfinite(array)
    # Counting takes a third of the time of `all` on a small array.
    return bool(np.count_nonzero(finite) == array.size if type(finite) is np.ndarray else finite.all())


def forward_fault(name: str, result: Tensor, inputs: Sequence[object], line: Line) -> Fault:
    """The origin of what is wrong in the result of an op: that of an input's, or this op."""
    is_nan = bool(np.isnan(result._array).any())
    spoiled = [each for each in inputs if isinstance(each, Tensor) and not is_finite(each._array)]
    known = [fault for each in spoiled if (fault := fault_of(each))]
    fault = min(known, key=lambda fault: (fault.is_given, not fault.is_nan), default=None)
    op = op_name(name).replace("scaled_dot_product_flash_attention_for_cpu", "attention")
    if fault is not None and (fault.is_nan or not is_nan):
        return fault
    if fault is not None and not fault.is_given:
        return fault if fault.related[0] else fault._replace(related=(line, f"Here {op} turns it into NaN."))

    numbers = [float(each) for each in inputs if isinstance(each, float | np.floating)]
    if any(np.isnan(each._array).any() for each in spoiled) or np.isnan(numbers).any():
        return Fault(op, line, True, "A NaN is already in the values that come to this line.", is_given=True)
    is_fill = name.startswith(("MaskedFill", "Fill", "Where", "ConstantPad", "IndexFill", "Scatter"))
    if not is_nan and (spoiled or np.isinf(numbers).any() or is_fill):
        return Fault(op, line, False, "The infinity comes in here.", is_given=True)
    operands = [(None, each) for each in inputs]
    related = (fault.line if fault else None, "The infinity comes in here.")
    is_negative = is_nan and not spoiled and op in ("log", "log2", "log10", "log1p", "sqrt", "rsqrt")
    sentence = evidence(f"{op} gives", result._array, operands)
    return Fault(op, line, is_nan, sentence, related=related, is_negative=is_negative)


def fault_of(tensor: Tensor) -> Fault | None:
    return note_of(tensor).fault or (note_of(tensor._view.root).fault if tensor._view else None)


def backward_fault(node: Node, gradient: Array) -> Fault:
    """For a derivative that has made something bad of a finite gradient."""
    if (fault := note_of(node).fault) is not None and not (fault.is_given and not fault.is_nan):
        return fault
    op = op_name(node._name)
    return Fault(
        op,
        line_of(node) or UNKNOWN,
        bool(np.isnan(gradient).any()),
        derivative_evidence(node, gradient),
        is_backward=True,
    )
