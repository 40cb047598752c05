"""The PyTorch names that code uses, found by following its imports through its scopes."""

from __future__ import annotations

import ast
import contextlib
from collections import deque
from collections.abc import Iterator
from types import ModuleType
from typing import NamedTuple

from ..compat._alias import real_name
from ._lookup import find

_Function = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
# What each variable stands for, as a full dotted name. Variables that hold anything else are left out.
_Scope = dict[str, str]


class Use(NamedTuple):
    cell: int | None
    line: int
    name: str
    # The start of the name that an import statement needs to be a module.
    module: str = ""


def find_uses(cells: list[tuple[int | None, ast.Module]]) -> list[Use]:
    """The uses in cells that share their variables, apart from names that the code itself assigns."""
    reader = _Reader()
    for reader.cell, tree in cells:
        reader.visit(tree)
    reader.read_function_bodies()
    return [use for use in reader.uses if not f"{use.name}.".startswith(tuple(reader.assigned))]


class _Reader(ast.NodeVisitor):
    """Visits code in the order that it would run, so that `optim = optim.SGD(...)` ends an alias."""

    def __init__(self) -> None:
        self.cell: int | None = None
        self.uses: list[Use] = []
        self.assigned: set[str] = set()
        # These may come from a star import of the project's own, or from `%run`.
        self._scope: _Scope = {"torch": "torch", "torchvision": "torchvision"}
        # What a function that is defined here can see, which leaves out the variables of a class.
        self._closure = self._scope
        self._bodies: deque[tuple[_Function, _Scope, int | None]] = deque()

    @contextlib.contextmanager
    def _inner_scope(self, is_class: bool = False) -> Iterator[None]:
        outer = self._scope, self._closure
        self._scope = dict(self._scope)
        self._closure = self._closure if is_class else self._scope
        yield
        self._scope, self._closure = outer

    def _visit_all(self, *nodes: ast.AST | None) -> None:
        for node in filter(None, nodes):
            self.visit(node)

    def _full_name(self, node: ast.expr) -> str | None:
        if isinstance(node, ast.Attribute):
            owner = self._full_name(node.value)
            return owner and f"{owner}.{node.attr}"
        return self._scope.get(node.id) if isinstance(node, ast.Name) else None

    def _note(self, node: ast.expr | ast.alias, name: str, module: str = "") -> None:
        if real_name(name):
            self.uses.append(Use(self.cell, node.lineno, name, module))

    # Names

    def visit_Name(self, node: ast.Name) -> None:
        if not isinstance(node.ctx, ast.Load):
            self._scope.pop(node.id, None)
        elif node.id in self._scope:
            self._note(node, self._scope[node.id])

    def visit_Attribute(self, node: ast.Attribute) -> None:
        name = self._full_name(node)
        if name and isinstance(node.ctx, ast.Load):
            self._note(node, name)
            return
        if name:
            self.assigned.add(f"{name}.")
        self.visit(node.value)

    def visit_Import(self, node: ast.Import) -> None:
        for alias in node.names:
            self._note(alias, alias.name, alias.name)
            package = alias.name.partition(".")[0]
            self._scope[alias.asname or package] = alias.name if alias.asname else package

    def visit_ImportFrom(self, node: ast.ImportFrom) -> None:
        module = "." * node.level + (node.module or "")
        for alias in node.names:
            if alias.name != "*":
                self._scope[alias.asname or alias.name] = f"{module}.{alias.name}"
                self._note(alias, f"{module}.{alias.name}", module)
            elif real_name(module):
                self._note(alias, module, module)
                self._scope.update({name: f"{module}.{name}" for name in dir(find(module)) if name[0] != "_"})

    # Statements whose targets are written before the values that they get

    def visit_Assign(self, node: ast.Assign) -> None:
        # `except ImportError: F = None` leaves F an alias wherever it is really used.
        is_none = isinstance(node.value, ast.Constant) and node.value.value is None
        name = self._full_name(node.value)
        self.visit(node.value)
        for target in node.targets:
            if not (is_none and isinstance(target, ast.Name)):
                self.visit(target)
            if name and isinstance(target, ast.Name) and isinstance(find(name), ModuleType):
                self._scope[target.id] = name

    def visit_AnnAssign(self, node: ast.AnnAssign) -> None:
        self._visit_all(node.value, node.annotation, node.target)

    def visit_NamedExpr(self, node: ast.NamedExpr) -> None:
        self._visit_all(node.value, node.target)

    def visit_For(self, node: ast.For | ast.AsyncFor) -> None:
        self._visit_all(node.iter, node.target, *node.body, *node.orelse)

    visit_AsyncFor = visit_For

    def visit_ExceptHandler(self, node: ast.ExceptHandler | ast.MatchAs | ast.MatchStar) -> None:
        self._scope.pop(node.name or "", None)
        self.generic_visit(node)

    visit_MatchAs = visit_MatchStar = visit_ExceptHandler

    # Scopes

    def visit_ListComp(self, node: ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp) -> None:
        with self._inner_scope():
            for loop in node.generators:
                self._visit_all(loop.iter, loop.target, *loop.ifs)
            self._visit_all(*((node.key, node.value) if isinstance(node, ast.DictComp) else (node.elt,)))

    visit_SetComp = visit_GeneratorExp = visit_DictComp = visit_ListComp

    def visit_ClassDef(self, node: ast.ClassDef) -> None:
        self._visit_all(*node.decorator_list, *node.bases, *node.keywords)
        with self._inner_scope(is_class=True):
            self._visit_all(*node.body)
        self._scope.pop(node.name, None)

    def visit_FunctionDef(self, node: _Function) -> None:
        self.visit(node.args)
        self._bodies.append((node, self._closure, self.cell))
        if not isinstance(node, ast.Lambda):
            self._visit_all(*node.decorator_list, node.returns)
            self._scope.pop(node.name, None)

    visit_AsyncFunctionDef = visit_Lambda = visit_FunctionDef

    def read_function_bodies(self) -> None:
        """A body runs later than the code around it, so it sees the variables as that code leaves them."""
        while self._bodies:
            function, closure, self.cell = self._bodies.popleft()
            parameters = {child.arg for child in ast.iter_child_nodes(function.args) if isinstance(child, ast.arg)}
            self._scope = self._closure = {name: full for name, full in closure.items() if name not in parameters}
            self._visit_all(*([function.body] if isinstance(function, ast.Lambda) else function.body))
