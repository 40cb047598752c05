"""Following each parameter's influence through the program, also past the points where the graph ends.

Every value has a `Flow`: the leaves that its gradient would reach, and for each cut upstream, the leaves
behind that cut. A cut is no mistake in itself. It becomes one if it reaches a loss, and a parameter
behind it is meant to learn but never gets a gradient by any other way.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from ..._core.graph import Node
from ...autograd._source_lines import Line
from .cuts import DISCRETE, EXPORTS, Cut
from .sites import GRADIENT, Site

if TYPE_CHECKING:
    from ..._tensor import Tensor
    from .broadcast import Broadcast
    from .fault import Fault
    from .parameters import Leaf, Leaves


class Flow(NamedTuple):
    live: frozenset[Leaf]
    cuts: Mapping[Cut, frozenset[Leaf]]
    # The calls of models that the values have come from, and `GRADIENT` if they were computed from a `.grad`.
    sources: frozenset[Site] = frozenset()

    @property
    def leaves(self) -> frozenset[Leaf]:
        return self.live.union(*self.cuts.values())

    def severed(self, cut: Cut) -> Flow:
        """The flow after a cut. For the leaves that it takes, earlier cuts no longer matter."""
        if not self.live:
            return self
        cuts = {old: rest for old, behind in self.cuts.items() if (rest := behind - self.live)}
        return Flow(frozenset(), {cut: self.live} | cuts | {cut: self.live | cuts.get(cut, frozenset())}, self.sources)

    def blame(self) -> dict[Leaf, Cut]:
        """For each leaf behind a cut, the cut that most likely matters. An op's first input comes first."""
        ranked = sorted(self.cuts, key=lambda cut: (cut.kind in EXPORTS, cut.kind in DISCRETE))
        return {leaf: cut for cut in reversed(ranked) for leaf in self.cuts[cut]}


NOTHING = Flow(frozenset(), {})
FROM_GRADIENT = Flow(frozenset(), {}, frozenset((GRADIENT,)))
_CROWDED = 64


def joined(flows: Iterable[Flow]) -> Flow:
    total = NOTHING
    for flow in flows:
        if total is NOTHING:
            total = flow
        elif flow is not NOTHING and flow is not total:
            cuts = total.cuts or flow.cuts
            if flow.cuts and flow.cuts is not cuts:
                cuts = {**cuts, **{cut: _union(cuts.get(cut, more), more) for cut, more in flow.cuts.items()}}
            sources = total.sources if flow.sources <= total.sources else total.sources | flow.sources
            total = Flow(_union(total.live, flow.live), cuts, sources)
    return total


def _union(first: frozenset[Leaf], second: frozenset[Leaf]) -> frozenset[Leaf]:
    if first is second or second <= first:
        return first
    both = first | second if first else second
    # A running total would otherwise collect the leaves of every step.
    if len(both) // _CROWDED > len(first) // _CROWDED:
        return frozenset(leaf for leaf in both if leaf.tensor() is not None)
    return both


class Visit(NamedTuple):
    # The call of `backward`, how many updates had been made by then, and the sequence number of its newest node.
    line: Line
    updates: int
    newest: int


@dataclass(slots=True)
class Note:
    """What a node or a tensor carries as `_note`. A tensor with history leaves its flow to its node."""

    flow: Flow = NOTHING
    fault: Fault | None = None
    broadcast: Broadcast | None = None
    # On a tensor, the leaf whose memory it shares. On a node, the cuts that its inputs have come through.
    alias_of: Leaf | None = None
    entering: tuple[Cut, ...] = ()
    # On a node, the first backward pass that went through it.
    visit: Visit | None = None


BLANK = Note()


def note_of(holder: Tensor | Node) -> Note:
    return getattr(holder, "_note", None) or BLANK


def node_of(tensor: Tensor) -> Node | None:
    """Unlike `grad_fn`, this never rebuilds a view's history, so that watching changes nothing."""
    edge = tensor._edge
    return edge[0] if edge is not None and isinstance(edge[0], Node) else None


def is_leaf(tensor: Tensor) -> bool:
    """Whether a gradient would end here. A view that was made without recording only claims so."""
    return tensor._requires_grad and tensor._edge is None and (tensor._view is None or not tensor._view.restriction)


def flow_of(tensor: Tensor, leaves: Leaves) -> Flow:
    flow = NOTHING if tensor._marks is None else note_of(tensor).flow
    if (node := node_of(tensor)) is not None:
        note = getattr(node, "_note", None)
        behind = _flow_of_node(node, leaves) if note is None else note.flow
        flow = behind if flow is NOTHING else joined((behind, flow))
    elif is_leaf(tensor):
        flow = Flow(frozenset((leaves[tensor],)), flow.cuts, flow.sources)
    view = tensor._view
    if view is not None and tensor._storage.version and not is_leaf(tensor):
        root = flow_of(view.root, leaves)
        flow = joined((flow, Flow(frozenset(), root.cuts, root.sources) if view.restriction else root))
    return flow


def _flow_of_node(top: Node, leaves: Leaves) -> Flow:
    """Nodes that were made unseen, by a write to a view or before the watch began, get their flows here."""
    pending = [top]
    while pending:
        node = pending.pop()
        if note_of(node) is not BLANK:
            continue
        sources = [edge[0] for edge in node._edges if edge is not None]
        if unseen := [source for source in sources if isinstance(source, Node) and note_of(source) is BLANK]:
            pending += [node, *unseen]
        else:
            flows = (note_of(each).flow if isinstance(each, Node) else flow_of(each, leaves) for each in sources)
            node._note = Note(joined(flows))
    return note_of(top).flow
