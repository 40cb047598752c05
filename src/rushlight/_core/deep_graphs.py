"""Keeps Python's cycle collector out of very deep graphs.

A graph has no cycles, but the collector searches all of it again and again while it grows, which at
100,000 ops takes four times as long as the ops. So a graph of thousands of nodes is hidden from it.
Such a graph still dies with its last reference. But as in PyTorch, it is never freed if the program
ties it into a cycle, say by keeping a result on a leaf that it came from.
"""

from __future__ import annotations

import gc

from .._kernels import hide_from_collector
from .graph import Node, SavedOutput
from .tensor_base import TensorBase

# One new node in so many is looked at, and as many make a graph deep. A prime, so that a loop cannot keep in step.
DEEP = 4093


def hide_if_deep(newest: Node) -> None:
    nodes, seen = [newest], {newest}
    for node in nodes:
        for edge in node._edges:
            if edge is not None and isinstance(older := edge[0], Node) and older not in seen and gc.is_tracked(older):
                seen.add(older)
                nodes.append(older)
    if len(nodes) < DEEP:
        return
    containers = [part for part in gc.get_referents(*nodes) if type(part) in (list, tuple)]
    saved = [value for node in nodes for values in node._saved_lists() for value, _, _ in values]
    # Leaves outlive the graph, and so they stay in sight.
    results = [each for each in saved if type(each) is SavedOutput or (isinstance(each, TensorBase) and each._edge)]
    hide_from_collector(nodes + containers + results)
