"""Running a graph a node at a time: on values to watch or change them, or on proxies to make another graph."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from .._kernels.gate import Arguments, Keywords
from ..nn import Module
from ._codegen import last_uses
from ._symbolic_trace import Tracer
from .graph import Graph, fetch_attribute
from .graph_module import GraphModule
from .node import Argument, Node, map_aggregate, map_arg
from .proxy import Proxy

# The method for each kind of node has the same parameters.
# ruff: noqa: ARG002

__all__ = ["Interpreter", "Transformer"]


class Interpreter:
    """`run` calls `run_node`, which calls the method named after the node's `op`. Override any of them."""

    def __init__(self, module: Module, garbage_collect_values: bool = True, graph: Graph | None = None) -> None:
        if not isinstance(module, Module) or (graph is None and not hasattr(module, "graph")):
            raise TypeError(f"expected a traced module, or a module and a graph, but got {type(module).__name__}")
        self.module, self.garbage_collect_values = module, garbage_collect_values
        self.graph: Graph = module.graph if graph is None else graph
        self.submodules = dict(module.named_modules())
        self.env: dict[Node, Any] = {}
        self.args_iter: Iterator[Any] = iter(())

    def run(self, *args: Any, initial_env: dict[Node, Any] | None = None, enable_io_processing: bool = True) -> Any:
        """The graph's result. The nodes in `initial_env` are not run, and have the values given there."""
        self.env = {} if initial_env is None else initial_env
        self.args_iter = iter(self.graph.process_inputs(*args) if enable_io_processing else args)
        for node, finished in last_uses(list(self.graph.nodes)).items():
            if node not in self.env:
                try:
                    self.env[node] = self.run_node(node)
                except Exception as error:
                    error.add_note(f"While executing {node.format_node()}")
                    raise
            for source in finished if self.garbage_collect_values else ():
                self.env.pop(source, None)
            if node.op == "output":
                return self.graph.process_outputs(self.env[node]) if enable_io_processing else self.env[node]
        return None

    def run_node(self, n: Node) -> Any:
        return getattr(self, n.op)(n.target, *self.fetch_args_kwargs_from_env(n))

    def placeholder(self, target: str, args: Arguments, kwargs: Keywords) -> Any:
        if target.startswith("*"):
            return {} if target.startswith("**") else list(self.args_iter)
        for value in self.args_iter:
            return value
        if not args:
            raise RuntimeError(f"Expected positional argument for parameter {target}, but one was not passed in")
        return args[0]

    def get_attr(self, target: str, args: Arguments, kwargs: Keywords) -> Any:
        return self.fetch_attr(target)

    def call_function(self, target: Any, args: Arguments, kwargs: Keywords) -> Any:
        return target(*args, **kwargs)

    def call_method(self, target: str, args: Arguments, kwargs: Keywords) -> Any:
        return getattr(args[0], target)(*args[1:], **kwargs)

    def call_module(self, target: str, args: Arguments, kwargs: Keywords) -> Any:
        return self.fetch_attr(target)(*args, **kwargs)

    def output(self, target: str, args: Arguments, kwargs: Keywords) -> Any:
        return args[0]

    def fetch_attr(self, target: str) -> Any:
        try:
            return fetch_attribute(self.module, target)
        except AttributeError as error:
            raise RuntimeError(f"Node referenced nonexistent target {target!r}: {error}") from None

    def fetch_args_kwargs_from_env(self, n: Node) -> tuple[Arguments, Keywords]:
        return self.map_nodes_to_values(n.args, n), self.map_nodes_to_values(n.kwargs, n)

    def map_nodes_to_values(self, args: Argument, n: Node) -> Argument:
        def value_of(source: Node) -> Any:
            if source not in self.env:
                raise RuntimeError(f"Node {n} needs {source}, which has no value yet. Graph.lint() may say why")
            return self.env[source]

        return map_arg(args, value_of)


class _LeafTracer(Tracer):
    def is_leaf_module(self, m: Module, module_qualified_name: str) -> bool:
        return True


class Transformer(Interpreter):
    """An interpreter on proxies. What its methods do to them makes up the module that `transform` returns."""

    def __init__(self, module: GraphModule) -> None:
        super().__init__(module)
        self.new_graph = Graph()
        self.new_graph._structure = self.graph._structure
        self.tracer: Tracer = _LeafTracer()
        self.tracer.graph, self.tracer.root = self.new_graph, module

    def placeholder(self, target: str, args: Arguments, kwargs: Keywords) -> Proxy:
        return self.tracer.create_proxy("placeholder", target, args, {})

    def get_attr(self, target: str, args: Arguments, kwargs: Keywords) -> Proxy:
        return self.tracer.create_proxy("get_attr", target, args, kwargs)

    def call_module(self, target: str, args: Arguments, kwargs: Keywords) -> Any:
        module = self.fetch_attr(target)
        return self.tracer.call_module(module, module.forward, args, kwargs)

    def call_function(self, target: Any, args: Arguments, kwargs: Keywords) -> Any:
        return self.tracer.create_proxy("call_function", target, args, kwargs)

    def transform(self) -> GraphModule:
        result = self.run(enable_io_processing=False)
        self.new_graph.output(map_aggregate(result, self.tracer.create_arg))
        return GraphModule(self.module, self.new_graph)
