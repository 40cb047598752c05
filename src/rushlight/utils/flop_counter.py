"""Counting the floating-point operations of products and convolutions, by module, forward and backward."""

from __future__ import annotations

import contextlib
import threading
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

from .._base.interceptors import Proceed, add_interceptor, remove_interceptor
from .._core.dispatch import Op
from .._core.graph import Gradient, Node
from .._core.makers import Makers
from .._core.observers import Observer, observers
from .._kernels import attention, conv, matmul, recurrent
from .._kernels.gate import Arguments, Gate, Keywords
from .._kernels.multiply_adds import multiply_adds
from .._kernels.primitives import listening
from .._tensor import Tensor
from ..nn import Module
from ..nn.modules.module import register_module_forward_hook, register_module_forward_pre_hook

__all__ = ["FlopCounterMode"]

_ALL = "Global"
# PyTorch's counter has no formula for these, and the totals here are to be its totals.
_NOT_COUNTED = frozenset({"addbmm", "addmv", "bilinear", "dot", "grouped_mm", "mv", "vdot"})
_PRODUCTS = {"addmm": "addmm", "baddbmm": "baddbmm", "bmm": "bmm", "einsum": "bmm"}


class _Place(NamedTuple):
    modules: tuple[str, ...]
    # The public op, or None if its products do not count.
    op: str | None = ""
    is_backward: bool = False


class FlopCounterMode(Observer):
    """Counts this thread's operations inside a `with` block, two for each multiply-add. It works on meta tensors.

    With `display`, it prints a table of the modules down to `depth` at the end.
    """

    def __init__(
        self,
        mods: Module | list[Module] | None = None,  # noqa: ARG002 - modules are found as they run, as in PyTorch
        depth: int = 2,
        display: bool = True,
        custom_mapping: Mapping[Any, Any] | None = None,
    ) -> None:
        if custom_mapping:
            raise NotImplementedError(f"custom_mapping is not supported, but got formulas for {list(custom_mapping)}")
        self.depth, self.display = depth, display
        self.flop_counts: defaultdict[str, defaultdict[str, int]] = defaultdict(lambda: defaultdict(int))

    def __enter__(self) -> Self:
        if self in observers:
            raise RuntimeError("this FlopCounterMode is already counting; make another for the inner block")
        self.flop_counts.clear()
        self._thread, self._names = threading.get_ident(), dict[Module, str]()
        self._places = [_Place((_ALL,))]
        self._makers = Makers(self._places[0])
        self._undo = undo = contextlib.ExitStack()
        undo.enter_context(register_module_forward_pre_hook(self._enter_module))
        undo.enter_context(register_module_forward_hook(lambda *_: self._leave(), always_call=True))
        undo.enter_context(listening(self._count))
        observers.append(self)
        undo.callback(observers.remove, self)
        add_interceptor(self._run_op)
        undo.callback(remove_interceptor, self._run_op)
        return self

    def __exit__(self, error_type: object, *_exception: object) -> None:
        self._undo.close()
        if self.display and error_type is None:
            print(self.get_table())

    def _enter(self, place: _Place) -> None:
        if threading.get_ident() == self._thread:
            self._places.append(place)
            self._makers.begin(place)

    def _leave(self) -> None:
        if threading.get_ident() == self._thread and len(self._places) > 1:
            self._places.pop()
            self._makers.begin(self._places[-1])

    def _enter_module(self, module: Module, _inputs: object) -> None:
        if module not in self._names:
            self._names = {
                each: name for name, each in module.named_modules(prefix=type(module).__name__)
            } | self._names
        self._enter(_Place(tuple(dict.fromkeys((*self._places[-1].modules, self._names[module])))))

    def _run_op(self, op: Op, proceed: Proceed, args: Arguments, kwargs: Keywords) -> Any:
        depth = len(self._places)
        self._enter(_Place(self._places[-1].modules, None if _is_left_out(op._key, args, kwargs) else op._key))
        try:
            return proceed(args, kwargs)
        finally:
            # A derivative that raises is never left.
            while len(self._places) > depth:
                self._leave()

    def before_derivative(self, node: Node, _grads: Sequence[Tensor | None]) -> None:
        self._enter(self._makers.of(node)._replace(is_backward=True))

    def after_derivative(self, _node: Node, _results: Sequence[Gradient]) -> None:
        self._leave()

    def _count(self, primitive: Gate, args: Arguments, kwargs: Keywords) -> None:
        place = self._places[-1]
        if place.op is not None and (count := multiply_adds(primitive, args, kwargs)):
            # For a weight's gradient, PyTorch counts as if there were no groups.
            count *= args[3] if primitive is conv.weight_gradient else 1
            for module in place.modules:
                self.flop_counts[module][f"aten.{_operator(primitive, args, place)}"] += 2 * count

    def get_total_flops(self) -> int:
        """Of everything in the block."""
        return sum(self.flop_counts.get(_ALL, {}).values())

    def get_flop_counts(self) -> dict[str, dict[str, int]]:
        """By module, under "Global" for all, and then by the name of PyTorch's operator, such as "aten.mm"."""
        return {module: dict(counts) for module, counts in self.flop_counts.items()}

    def get_table(self, depth: int | None = None) -> str:
        """The counts of each module down to `depth`."""
        total, depth = self.get_total_flops(), depth or self.depth or 10**6
        power = max(0, min(4, (len(str(total)) - 2) // 3))
        names = [name for name in sorted(self.flop_counts) if name != _ALL and name.count(".") < depth]
        if not any(sum(self.flop_counts[name].values()) == total for name in names):
            names.insert(0, _ALL)
        rows = [("Module", "FLOP", "% Total")]
        for name in names:
            counts, indent = self.get_flop_counts().get(name, {}), " " * name.count(".")
            for label, count in [(name, sum(counts.values())), *((f" - {key}", n) for key, n in counts.items())]:
                amount = f"{count / 1000**power:.3f}{' KMBT'[power].strip()}"
                rows.append((indent + label, amount, f"{count / (total or 1):.2%}"))
        widths = [max(len(row[column]) for row in rows) for column in range(3)]
        rows.insert(1, ("-" * widths[0], "-" * widths[1], "-" * widths[2]))
        return "\n".join(
            f"{name:{widths[0]}}  {flops:>{widths[1]}}  {share:>{widths[2]}}" for name, flops, share in rows
        )


def _is_left_out(key: str, args: Arguments, kwargs: Keywords) -> bool:
    if key == "scaled_dot_product_attention":
        # What PyTorch gives to its fused kernel for CPUs.
        given = dict(zip(("query", "key", "value", "attn_mask", "dropout_p"), args, strict=False)) | kwargs
        query, value = given.get("query"), given.get("value")
        if not (isinstance(query, Tensor) and isinstance(value, Tensor)):
            return False  # the op itself says what is wrong
        is_learned = getattr(given.get("attn_mask"), "requires_grad", False)
        has_one_width = query.shape[-1:] == value.shape[-1:]
        return query.is_cpu and query.ndim == 4 and has_one_width and not (given.get("dropout_p") or is_learned)
    if key in ("linear", "matmul"):
        # With a vector on the right, these are `mv` or `dot`.
        return getattr(args[1] if len(args) > 1 else kwargs.get("other", kwargs.get("weight")), "ndim", 0) == 1
    return key in _NOT_COUNTED


def _operator(primitive: Any, args: Arguments, place: _Place) -> str:
    if primitive in (conv.output, conv.input_gradient, conv.weight_gradient):
        return "convolution_backward" if place.is_backward else "convolution"
    if primitive in (attention.attend, attention.gradients):
        return "bmm"
    if primitive in (recurrent.run, recurrent.gradients):
        return "mm" if place.is_backward else "addmm"
    if primitive is matmul.matmul and len(args) > 2 and args[2] is not None:
        return "addmm"
    if place.op in _PRODUCTS and not place.is_backward:
        return _PRODUCTS[place.op]
    return "mm" if args[1].ndim == 2 and place.op != "einsum" else "bmm"
