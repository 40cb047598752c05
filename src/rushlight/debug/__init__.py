"""Tools that show where a gradient went."""

from ._explain import Report, explain
from ._findings import Finding
from ._graph import graph
from ._summary import summary
from ._trace import trace_backward

__all__ = ["Finding", "Report", "explain", "graph", "summary", "trace_backward"]
