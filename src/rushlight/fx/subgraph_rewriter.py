"""Finding one small graph in another by its flow of data, and putting a third in its place."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from .._tensor import Tensor
from ._symbolic_trace import symbolic_trace
from .graph import Graph, fetch_attribute
from .graph_module import GraphModule, _assign_attr
from .node import Argument, Node, flatten_aggregate, map_arg

__all__ = ["Match", "replace_pattern"]

# What stands in the graph for each node of the pattern. For a placeholder that may be a constant.
_Binding = dict[Node, Argument]


class Match(NamedTuple):
    """A last node of the pattern, and the graph's node for each of the pattern's."""

    anchor: Node
    nodes_map: _Binding


def _unify(pattern: Argument, found: Argument, binding: _Binding) -> bool:
    """Whether `found` has the form of `pattern`, in which case `binding` has grown to say how."""
    if isinstance(pattern, Node):
        if pattern in binding:
            return bool(binding[pattern] == found)
        if pattern.op != "placeholder" and not (isinstance(found, Node) and _same_step(pattern, found)):
            return False
        if pattern.op != "placeholder" and found in _steps(binding):
            return False
        binding[pattern] = found
        return pattern.op == "placeholder" or _unify(
            (pattern.args, pattern.kwargs), (found.args, found.kwargs), binding
        )
    if isinstance(pattern, dict) and isinstance(found, dict):
        return pattern.keys() == found.keys() and all(_unify(pattern[key], found[key], binding) for key in pattern)
    if isinstance(pattern, slice) and isinstance(found, slice):
        return _unify((pattern.start, pattern.stop, pattern.step), (found.start, found.stop, found.step), binding)
    if isinstance(pattern, tuple | list) and isinstance(found, tuple | list):
        return len(pattern) == len(found) and all(_unify(*pair, binding) for pair in zip(pattern, found, strict=True))
    return type(pattern) is type(found) and bool(pattern == found)


def _same_step(pattern: Node, found: Node) -> bool:
    """As in PyTorch, a tensor that the pattern holds stands for any that the module holds."""
    if pattern.op == found.op == "get_attr":
        return all(isinstance(fetch_attribute(n.graph.owning_module, n.target), Tensor) for n in (pattern, found))
    return pattern.op == found.op and bool(pattern.target == found.target)


def _steps(binding: _Binding) -> list[Node]:
    return [found for node, found in binding.items() if node.op != "placeholder"]


def _bindings(anchors: list[Node], nodes: list[Node], binding: _Binding) -> Iterator[_Binding]:
    if not anchors:
        yield binding
        return
    for node in nodes:
        if _unify(anchors[0], node, grown := dict(binding)):
            yield from _bindings(anchors[1:], nodes, grown)


def _first_user(binding: _Binding, results: list[Node], order: dict[Node, int]) -> Node | None:
    """Where the replacement goes. None if others use a value inside the match, or need a result before an input."""
    steps, returned = _steps(binding), [binding[node] for node in results]
    outside = {step: [user for user in step.users if user not in steps] for step in steps}
    if any(users and step not in returned for step, users in outside.items()):
        return None
    last = max(steps, key=order.__getitem__)
    place = min(itertools.chain(*outside.values()), key=order.__getitem__, default=last.next)
    inputs = flatten_aggregate([found for node, found in binding.items() if node.op == "placeholder"])
    is_ready = all(order[node] < order[place] and node not in steps for node in inputs if isinstance(node, Node))
    return place if is_ready else None


def _adopt_members(gm: GraphModule, source: GraphModule, node: Node) -> None:
    """A name that `gm` already has means its own member, unless it is a constant that a trace happened to number."""
    value = fetch_attribute(source, node.target)
    if node.target.startswith("_tensor_constant"):
        node.target = next(name for n in itertools.count() if not hasattr(gm, name := f"_tensor_constant{n}"))
    try:
        fetch_attribute(gm, node.target)
    except AttributeError:
        _assign_attr(value, gm, node.target)


def _ends(graph: Graph) -> tuple[list[Node], list[Any]]:
    return graph.find_nodes(op="placeholder"), flatten_aggregate(graph.output_node().args)


def replace_pattern(gm: GraphModule, pattern: Callable[..., Any], replacement: Callable[..., Any]) -> list[Match]:
    """Replace each occurrence of `pattern` in `gm`, and of overlapping ones the first. Both take the same inputs."""
    if not hasattr(gm, "graph"):
        raise TypeError(f"replace_pattern needs a traced module, but got {type(gm).__name__}")
    old, new = (each if isinstance(each, GraphModule) else symbolic_trace(each) for each in (pattern, replacement))
    (old_inputs, old_results), (new_inputs, new_results) = _ends(old.graph), _ends(new.graph)
    if (len(old_inputs), len(old_results)) != (len(new_inputs), len(new_results)):
        raise AssertionError(
            f"the pattern has {len(old_inputs)} inputs and {len(old_results)} results, "
            f"but the replacement has {len(new_inputs)} and {len(new_results)}"
        )
    if unused := [node for node in old.graph.nodes if not node.users and node.op != "output"]:
        raise AssertionError(f"a pattern cannot have dead code, but nothing uses {unused}")
    if not all(isinstance(node, Node) and node.op != "placeholder" for node in old_results):
        raise AssertionError(f"a pattern must compute all of its results, but returns {old_results}")

    graph, matches = gm.graph, []
    anchors = [node for node in old_results if len(node.users) == 1]
    order = {node: position for position, node in enumerate(graph.nodes)}
    replaced: dict[Node, Argument] = {}
    for stale in list(_bindings(anchors, list(graph.nodes), {})):
        if any(step._erased for step in _steps(stale)):
            continue
        # An input may be the result of an earlier match.
        binding = {node: map_arg(found, lambda each: replaced.get(each, each)) for node, found in stale.items()}
        if (place := _first_user(binding, old_results, order)) is None:
            continue
        copies = {mine: binding[theirs] for mine, theirs in zip(new_inputs, old_inputs, strict=True)}
        with graph.inserting_before(place):
            results = flatten_aggregate(graph.graph_copy(new.graph, copies))
        for node, copied in copies.items():
            if node.op in ("get_attr", "call_module"):
                _adopt_members(gm, new, copied)
        for node, result in zip(old_results, results, strict=True):
            binding[node].replace_all_uses_with(result)
            replaced[binding[node]] = result
        for step in sorted(_steps(binding), key=order.__getitem__, reverse=True):
            graph.erase_node(step)
        order = {node: position for position, node in enumerate(graph.nodes)}
        matches.append(Match(anchors[0], binding))
    gm.recompile()
    return matches
