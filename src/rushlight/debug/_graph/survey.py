"""What there is to say about each op and leaf behind a tensor, whatever form it is then shown in."""

from __future__ import annotations

import enum
import math
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from ..._core.engine import _reachable
from ..._core.graph import Edge, Node, SavedOutput, edge_of
from ..._functions import ones_like
from ..._kernels.arrays import Shape
from ..._tensor import Tensor
from ...autograd._source_lines import line_of, op_name
from ...nn import Module
from ...nn.parameter import is_lazy
from ...random import fork_rng
from .._explain.cuts import Cut
from .._explain.flow import note_of
from .._text import printable, shapes_text
from .norms import MeasuringPass, gradients_set_aside, norm_of


class Trouble(enum.Enum):
    NAN = enum.auto()
    CUT = enum.auto()


@dataclass(eq=False)
class Item:
    """An op, a leaf, a cut, or a heading over parameters that the gradient does not reach."""

    name: str
    shapes: list[Shape] = field(default_factory=list)
    is_leaf: bool = False
    is_cut: bool = False
    # The norm of the gradient of its value, if one is known.
    norm: float | None = None
    source: str = ""
    # What goes wrong here. What merely suffers from it has no mark.
    marks: dict[str, Trouble] = field(default_factory=dict)
    inputs: list[Item] = field(default_factory=list, repr=False)

    @property
    def shape_text(self) -> str:
        return shapes_text(self.shapes, 2)

    @property
    def gradient_text(self) -> str:
        return "" if self.norm is None else f"grad {self.norm:.3g}".replace("nan", "NaN")


@dataclass
class Survey:
    # Each item comes after its inputs, so the last is the loss.
    items: list[Item]
    # Headings whose inputs are the parameters outside the graph.
    apart: list[Item]
    caption: str


def survey(loss: Tensor, model: Module | None) -> Survey:
    parameters = () if model is None else model.named_parameters()
    named: dict[Tensor, str] = {tensor: printable(name) for name, tensor in parameters}
    root = edge_of(loss)
    nodes = [] if root is None else _reachable([root], 0)[0]
    found: dict[Node | Tensor, Item] = {}

    def item_at(edge: Edge) -> Item:
        target, _, shape, _ = edge
        if not isinstance(target, Node):
            return found.setdefault(target, _leaf(target, named))
        if shape not in found[target].shapes:
            found[target].shapes.append(shape)
        return found[target]

    for node in nodes:
        inputs = dict.fromkeys(item_at(edge) for edge in node._edges if edge is not None)
        source = printable(str(line_of(node) or ""))
        found[node] = Item(printable(op_name(node._name)), source=source, inputs=list(inputs))
    if root is None:
        found[loss] = Item("loss", [loss._array.shape], marks={"has no history to go back through": Trouble.CUT})
        caption = "No gradient flows."
    else:
        item_at(root)
        caption = _measure(loss, root, found, named)
    _mark_values(loss, found)
    cuts, behind = _cuts(loss, found, named)
    outside = [tensor for tensor in named if tensor not in found and tensor not in behind]
    return Survey([*behind.values(), *cuts, *found.values()], _headings(outside, named), caption)


def _leaf(tensor: Tensor, named: dict[Tensor, str]) -> Item:
    name = named.get(tensor) or ("parameter" if hasattr(tensor, "_is_parameter") else "tensor")
    return Item(name, [] if is_lazy(tensor) else [tensor._array.shape], is_leaf=True)


def _cuts(
    loss: Tensor, found: dict[Node | Tensor, Item], named: dict[Tensor, str]
) -> tuple[list[Item], dict[Tensor, Item]]:
    """Join the cuts that `explain` saw to the ops that they feed. Also gives the leaves that they leave out."""
    flow = note_of(loss._edge[0] if loss._edge else loss).flow
    blame = {
        tensor: cut
        for leaf, cut in flow.blame().items()
        if (tensor := leaf.tensor()) is not None and tensor not in found
    }
    harmful = set(blame.values())
    cuts: dict[Cut, Item] = {}
    for target, item in found.items():
        entering = _newly_entering(target) if isinstance(target, Node) else []
        # Values that come back as plain numbers are no op's inputs, but show in what follows from them.
        returning = (cut for cut in note_of(target).flow.cuts if cut in harmful and cut not in cuts)
        for cut in dict.fromkeys([*entering, *returning]):
            if cut not in cuts:
                marks = {"no gradient gets past this": Trouble.CUT} if cut in harmful else {}
                source = printable(f"{cut.line}: {cut.line.text}".removesuffix(": "))
                cuts[cut] = Item(f"cut: {printable(cut.kind)}", is_cut=True, source=source, marks=marks)
            item.inputs.append(cuts[cut])
    behind = {tensor: _leaf(tensor, named) for tensor in (*named, *blame) if blame.get(tensor) in cuts}
    for tensor, item in behind.items():
        cuts[blame[tensor]].inputs.append(item)
    return list(cuts.values()), behind


def _newly_entering(node: Node) -> list[Cut]:
    """A mask made from later values has come through their cuts too, which are drawn already."""
    earlier = {cut for edge in node._edges if edge is not None for cut in note_of(edge[0]).flow.cuts}
    return [cut for cut in note_of(node).entering if cut not in earlier]


def _headings(outside: list[Tensor], named: dict[Tensor, str]) -> list[Item]:
    cut = Item("No gradient", is_cut=True, marks={"cut off from the loss, or never used": Trouble.CUT})
    frozen = Item("Frozen", is_cut=True)
    for tensor in outside:
        (cut if tensor.requires_grad else frozen).inputs.append(_leaf(tensor, named))
    return [heading for heading in (cut, frozen) if heading.inputs]


def _measure(loss: Tensor, root: Edge, found: dict[Node | Tensor, Item], parameters: Iterable[Tensor]) -> str:
    """Give the items their gradients' norms, and say where those come from."""
    nodes = [node for node in found if isinstance(node, Node)]
    leaves = [leaf for leaf in found if isinstance(leaf, Tensor)]
    if any(node._is_released() for node in nodes):
        for leaf in leaves:
            found[leaf].norm = None if leaf._grad is None else norm_of([leaf._grad._array])
        return "Norms of .grad, since backward() has freed the graph. Draw it before that to see each op's."

    retained = [ref() for node in nodes if node._hooks for ref in node._hooks.retained.values()]
    backward = MeasuringPass()
    caption = "Norms of the gradient of the " + ("loss." if loss.numel() == 1 else "result's sum.")
    with gradients_set_aside([*leaves, *parameters, *(each for each in retained if each is not None)]), fork_rng():
        try:
            backward.run([root], [ones_like(loss)])
        except Exception as error:
            # A graph that cannot be differentiated is the one most worth seeing.
            if backward.running is None:
                raise
            found[backward.running].marks[f"backward fails here: {printable(str(error))}"] = Trouble.NAN
            del backward.sent[backward.running]
            caption = "Norms of the gradient, as far as backward gets."
    for target, norm in backward.received.items():
        found[target].norm = norm
    for node, sent in backward.sent.items():
        _mark_gradients(found[node], sent, sum(edge is not None for edge in node._edges))
    return caption


def _mark_gradients(item: Item, sent: list[float], expected: int) -> None:
    if item.norm is None:
        return
    if math.isfinite(item.norm) and not all(map(math.isfinite, sent)):
        item.marks[f"the gradient turns {'NaN' if any(map(math.isnan, sent)) else 'infinite'} here"] = Trouble.NAN
    elif item.norm and len(sent) < expected:
        item.marks["passes no gradient " + ("to some inputs" if sent else "on")] = Trouble.CUT
    elif item.norm and not any(sent):
        item.marks["the gradient turns zero here"] = Trouble.CUT


def _mark_values(loss: Tensor, found: dict[Node | Tensor, Item]) -> None:
    """Mark the earliest NaNs among the values still known: the leaves, what derivatives saved, and the loss."""
    spoilt: dict[Item, str] = {}

    def inspect(value: Tensor | SavedOutput, user: Item) -> None:
        with np.errstate(invalid="ignore"):
            if not np.isnan(value._array).any():
                return
        maker = user if isinstance(value, SavedOutput) else found.get(value._edge[0] if value._edge else value)
        if maker is None:
            spoilt[user] = "reads a NaN from outside the graph"
        else:
            spoilt.setdefault(maker, "holds a NaN" if maker.is_leaf else "the first result known to hold a NaN")

    for target, item in found.items():
        if isinstance(target, Tensor):
            inspect(target, item)
            continue
        for value, version in zip(target._saved, target._versions, strict=False):
            if version is not None and value._storage.version == version:
                inspect(value, item)
    inspect(loss, item)

    downstream: set[Item] = set()
    for item in found.values():
        if not downstream.isdisjoint(item.inputs):
            downstream.add(item)
            # A NaN value explains the NaN gradients of all that follows from it.
            item.marks = {text: kind for text, kind in item.marks.items() if not text.startswith("the gradient turns")}
        elif item in spoilt:
            downstream.add(item)
            item.marks[spoilt[item]] = Trouble.NAN
