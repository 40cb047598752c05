"""Running a module on proxies. Libraries that write their own `Tracer.trace` take its parts from here, by name."""

from __future__ import annotations

import collections
import functools
import inspect
import itertools
import math
from collections.abc import Callable, Iterable, Mapping
from types import FunctionType, ModuleType
from typing import Any

from .._kernels.gate import Arguments, Keywords
from .._ops.quantized.linear import ScriptObject
from .._tensor import Tensor
from ..nn import Module, Parameter, Sequential
from ..utils import _pytree
from ._codegen import Structure
from ._compatibility import compatibility
from ._inputs import PH, PHBase, _assert_is_none, by_position, make_input
from ._patching import _autowrap_check, _patch_wrapped_functions, _Patcher, wrap
from .graph import Graph
from .graph_module import GraphModule
from .node import Argument
from .proxy import ParameterProxy, Proxy, TracerBase

__all__ = [
    "PH", "FunctionType", "PHBase", "ScriptObject", "Tracer", "_assert_is_none", "compatibility", "is_fx_tracing",
    "symbolic_trace", "wrap",
]  # fmt: skip

_orig_module_call = Module.__call__
_orig_module_getattr = Module.__getattr__


def is_fx_tracing() -> bool:
    """Whether a trace is under way."""
    return Module.__call__ is not _orig_module_call


def _path_among(value: object, members: Iterable[tuple[str, object]]) -> str | None:
    return next((path for path, member in members if member is value), None)


class Tracer(TracerBase):
    """Records a call of a module or function. Override `is_leaf_module` to choose which modules it enters."""

    traced_func_name = "forward"
    # Otherwise arithmetic on buffers alone is done while tracing, and gives a constant.
    proxy_buffer_attributes = False
    root: Module

    def __init__(
        self,
        autowrap_modules: Iterable[ModuleType] = (math,),
        autowrap_functions: Iterable[Callable[..., Any]] = (),
        param_shapes_constant: bool = False,
    ) -> None:
        self._autowrap_search = list(autowrap_modules)
        members = (item for module in self._autowrap_search for item in vars(module).items())
        functions = [value for name, value in members if name[0] != "_" and callable(value)]
        self._autowrap_function_ids = {
            id(function) for function in (*functions, *autowrap_functions) if not isinstance(function, type)
        }
        self.param_shapes_constant = param_shapes_constant
        self.submodule_paths: dict[Module, str] | None = None
        self.tensor_attrs: dict[Tensor, str] = {}
        self.num_calls = collections.Counter[str]()

    def is_leaf_module(self, m: Module, module_qualified_name: str) -> bool:  # noqa: ARG002
        """Whether a call of `m` is one node. So it is for the layers of `nn`."""
        return m.__module__.startswith(("rushlight.nn.", "rushlight.ao.nn.")) and not isinstance(m, Sequential)

    def path_of_module(self, mod: Module) -> str:
        paths = self.submodule_paths or {module: path for path, module in self.root.named_modules()}
        if mod not in paths:
            raise NameError(
                f"module is not installed as a submodule: a {type(mod).__name__} that the root does not hold"
            )
        return paths[mod]

    def call_module(self, m: Module, forward: Callable[..., Any], args: Arguments, kwargs: Keywords) -> Any:
        """Stands in for each call of a module."""
        path, outer = self.path_of_module(m), self.module_stack
        key = f"{path}@{self.num_calls[path]}" if self.num_calls[path] else path
        self.num_calls[path] += 1
        self.module_stack = {**outer, key: (path, type(m))}
        try:
            if self.is_leaf_module(m, path):
                return self.create_proxy("call_module", path, args, kwargs)
            return forward(*args, **kwargs)
        finally:
            self.module_stack = outer

    def getattr(self, attr: str, attr_val: Any, parameter_proxy_cache: dict[str, Proxy]) -> Any:  # noqa: ARG002
        """Stands in for each look-up of a module's member. A parameter becomes a proxy."""
        if isinstance(attr_val, Parameter):
            path = _path_among(attr_val, self.root.named_parameters())
        elif self.proxy_buffer_attributes and isinstance(attr_val, Tensor):
            path = _path_among(attr_val, self.root.named_buffers())
        else:
            path = None
        if path is None:
            return attr_val
        if path not in parameter_proxy_cache:
            proxy = self.create_proxy("get_attr", path, (), {})
            is_shaped = self.param_shapes_constant
            parameter_proxy_cache[path] = ParameterProxy(self, proxy.node, path, attr_val) if is_shaped else proxy
        return parameter_proxy_cache[path]

    def get_fresh_qualname(self, prefix: str) -> str:
        return next(name for number in itertools.count() if not hasattr(self.root, name := f"{prefix}{number}"))

    def create_arg(self, a: Any) -> Argument:
        """A tensor or a module is fetched from the root, which is given those tensors that it lacks."""
        if isinstance(a, Module):
            return self.create_node("get_attr", self.path_of_module(a), (), {})
        if isinstance(a, Tensor):
            return self.create_node("get_attr", self._path_of_tensor(a), (), {})
        if isinstance(a, tuple) and hasattr(a, "_fields"):
            return self.create_node("call_function", type(a), tuple(map(self.create_arg, a)), {})
        return super().create_arg(a)

    def _path_of_tensor(self, tensor: Tensor) -> str:
        is_parameter = isinstance(tensor, Parameter)
        if path := _path_among(tensor, self.root.named_parameters() if is_parameter else self.root.named_buffers()):
            return path
        if is_parameter:
            raise NameError(f"parameter is not a member of this module: one of shape {tuple(tensor.shape)}")
        if tensor not in self.tensor_attrs:
            self.tensor_attrs[tensor] = self.get_fresh_qualname("_tensor_constant")
            setattr(self.root, self.tensor_attrs[tensor], tensor)
        return self.tensor_attrs[tensor]

    def create_args_for_root(
        self, root_fn: Callable[..., Any], is_module: bool, concrete_args: Mapping[str, Any] | None = None
    ) -> tuple[Callable[..., Any], list[Any]]:
        """Make the placeholders. Returns a function to trace, and its arguments."""
        function, parameters = by_position(root_fn)
        owner = [self.root] if is_module else []
        if len(parameters) < len(owner):
            raise RuntimeError(f"{root_fn.__qualname__} must take `self` as its first parameter")
        parameters, fixed = parameters[len(owner) :], concrete_args or {}
        names = [parameter.name for parameter in parameters]
        if unknown := [name for name in fixed if name.lstrip("*") not in names]:
            raise RuntimeError(f"concrete_args names {unknown}, but the parameters are {names}")
        args = [make_input(self, parameter, fixed) for parameter in parameters]
        if all(map(_pytree.tree_is_leaf, args)):
            return function, owner + args

        def flat_function(*args: Any) -> list[Any]:
            results, outputs = _pytree.tree_flatten(function(*args))
            self.graph._structure = Structure(names, inputs, outputs)
            return results

        inputs = _pytree.tree_structure(args)
        return flat_function, owner + args

    def trace(self, root: Module | Callable[..., Any], concrete_args: Mapping[str, Any] | None = None) -> Graph:
        """The graph of a call. `concrete_args` fixes some arguments, so that the code can branch on them."""
        if not callable(root):
            raise TypeError(f"only a module or a function can be traced, but got {root!r}")
        is_module = isinstance(root, Module)
        self.root = root if isinstance(root, Module) else Module()
        original = getattr(type(root), self.traced_func_name) if is_module else root
        self.graph = Graph(tracer_cls=type(self))
        self.submodule_paths = {module: path for path, module in self.root.named_modules()}
        self.tensor_attrs = {
            value: f"{path}.{name}" if path else name
            for module, path in self.submodule_paths.items()
            for name, value in vars(module).items()
            if isinstance(value, Tensor)
        }
        self.num_calls.clear()
        function, args = self.create_args_for_root(original, is_module, concrete_args)
        with _Patcher() as patcher:
            self._patch(patcher, original)
            result = self.create_arg(function(*args))
        returns = getattr(original, "__annotations__", {}).get("return")
        self.create_node("output", "output", (result,), {}, type_expr=returns)
        self.submodule_paths = None
        return self.graph

    def _patch(self, patcher: _Patcher, function: Callable[..., Any]) -> None:
        """Modules have no hook for tracers, which would cost every call something."""
        parameters: dict[str, Proxy] = {}

        def search_globals_of(function: Callable[..., Any]) -> None:
            for each in (function, inspect.unwrap(function)):
                _autowrap_check(patcher, getattr(each, "__globals__", {}), self._autowrap_function_ids)

        def look_up(module: Module, name: str) -> Any:
            return self.getattr(name, _orig_module_getattr(module, name), parameters)

        def call(module: Module, /, *args: Any, **kwargs: Any) -> Any:
            search_globals_of(module.forward)
            return self.call_module(module, functools.partial(_orig_module_call, module), args, kwargs)

        patcher.patch_method(Module, "__getattr__", look_up)
        patcher.patch_method(Module, "__call__", call)
        _patch_wrapped_functions(patcher)
        search_globals_of(function)
        for searched in self._autowrap_search:
            _autowrap_check(patcher, vars(searched), self._autowrap_function_ids)


def symbolic_trace(root: Module | Callable[..., Any], concrete_args: Mapping[str, Any] | None = None) -> GraphModule:
    """A module that does what `root` did when it was called on proxies, and shares its parameters."""
    tracer = Tracer()
    graph = tracer.trace(root, concrete_args)
    return GraphModule(tracer.root, graph, getattr(root, "__name__", type(root).__name__))
