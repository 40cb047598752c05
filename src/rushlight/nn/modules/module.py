"""The base class of all layers and models."""

from __future__ import annotations

import itertools
import textwrap
from collections import OrderedDict
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Self

from ... import _dtypes
from ..._core.device import Device, channels_last, channels_last_3d, memory_format, require_cpu
from ..._core.grad_mode import no_grad
from ..._core.hooks import RemovableHandle, add_hook
from ..._tensor import Tensor
from ..parameter import Parameter
from . import _state

__all__ = ["Module"]

_TABLES = ("_parameters", "_buffers", "_modules")


class Module:
    """Assign parameters and other modules as attributes in `__init__`, and define `forward`."""

    training: bool
    # Many projects read these four, so they have PyTorch's names and contents.
    _parameters: dict[str, Parameter | None]
    _buffers: dict[str, Tensor | None]
    _modules: dict[str, Module | None]
    _non_persistent_buffers_set: set[str]
    _forward_pre_hooks: dict[int, Callable[..., Any]]
    _forward_hooks: dict[int, Callable[..., Any]]
    # The ids of the hooks that take keyword arguments, and of those that run even after an exception.
    _hooks_with_kwargs: set[int]
    _hooks_always_called: set[int]
    # What `repr` shows between the brackets: attributes by position, and then by name.
    _shown: tuple[str, ...] = ()
    _shown_by_name: tuple[str, ...] = ()

    def __init__(self) -> None:
        self.__dict__.update(
            training=True,
            _parameters={},
            _buffers={},
            _modules={},
            _non_persistent_buffers_set=set(),
            _forward_pre_hooks=OrderedDict(),
            _forward_hooks=OrderedDict(),
            _hooks_with_kwargs=set(),
            _hooks_always_called=set(),
        )

    # Calling

    def _missing_forward(self, *_inputs: Any, **_named: Any) -> Any:
        raise NotImplementedError(f'Module [{type(self).__name__}] is missing the required "forward" function')

    # Declared as an attribute, so that a subclass may give it any signature.
    forward: Callable[..., Any] = _missing_forward

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if self._forward_pre_hooks or self._forward_hooks:
            return self._call_with_hooks(args, kwargs)
        return self.forward(*args, **kwargs)

    def _call_with_hooks(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        output, waiting = None, dict(self._forward_hooks)

        def run_forward_hook(key: int) -> Any:
            return waiting.pop(key)(self, args, *([kwargs] if key in self._hooks_with_kwargs else []), output)

        try:
            for key, hook in list(self._forward_pre_hooks.items()):
                if key in self._hooks_with_kwargs:
                    args, kwargs = hook(self, args, kwargs) or (args, kwargs)
                elif (changed := hook(self, args)) is not None:
                    args = changed if isinstance(changed, tuple) else (changed,)
            output = self.forward(*args, **kwargs)
            for key in list(waiting):
                if (changed := run_forward_hook(key)) is not None:
                    output = changed
        finally:
            for key in [key for key in waiting if key in self._hooks_always_called]:
                run_forward_hook(key)
        return output

    def register_forward_pre_hook(
        self, hook: Callable[..., Any], *, prepend: bool = False, with_kwargs: bool = False
    ) -> RemovableHandle:
        """Call `hook(module, args[, kwargs])` before each `forward`. It may return new arguments."""
        handle = add_hook(self._forward_pre_hooks, hook, prepend)
        if with_kwargs:
            self._hooks_with_kwargs.add(handle.id)
        return handle

    def register_forward_hook(
        self, hook: Callable[..., Any], *, prepend: bool = False, with_kwargs: bool = False, always_call: bool = False
    ) -> RemovableHandle:
        """Call `hook(module, args[, kwargs], output)` after each `forward`. It may return a new output."""
        handle = add_hook(self._forward_hooks, hook, prepend)
        if with_kwargs:
            self._hooks_with_kwargs.add(handle.id)
        if always_call:
            self._hooks_always_called.add(handle.id)
        return handle

    # Members

    def __getattr__(self, name: str) -> Any:
        own = self.__dict__
        if "_parameters" in own:
            for table in _TABLES:
                if name in own[table]:
                    return own[table][name]
        elif name == "_forward_pre_hooks":
            raise AttributeError(f"{type(self).__name__} is not set up: call super().__init__() in its __init__")
        raise AttributeError(f"'{type(self).__name__}' object has no attribute '{name}'", name=name, obj=self)

    def __setattr__(self, name: str, value: Any) -> None:
        own = self.__dict__
        if isinstance(value, Parameter) or name in own.get("_parameters", ()):
            self._register("_parameters", name, value, Parameter, replace=True)
        elif isinstance(value, Module) or name in own.get("_modules", ()):
            self._register("_modules", name, value, Module, replace=True)
        elif name in own.get("_buffers", ()):
            self._register("_buffers", name, value, Tensor, replace=True)
        else:
            object.__setattr__(self, name, value)

    def __delattr__(self, name: str) -> None:
        for table in _TABLES:
            if name in self.__dict__.get(table, ()):
                del self.__dict__[table][name]
                return self._non_persistent_buffers_set.discard(name)
        return object.__delattr__(self, name)

    def _register(self, table: str, name: str, value: Any, kind: type, replace: bool = False) -> None:
        own = self.__dict__
        if table not in own:
            raise AttributeError(f"cannot assign {name!r} before Module.__init__() is called")
        if not isinstance(name, str):
            raise TypeError(f"a member's name must be a string, but got {name!r}")
        if not name or "." in name:
            raise KeyError(f"a member's name can't be empty or contain '.', but got {name!r}")
        if value is not None and not isinstance(value, kind):
            raise TypeError(f"cannot assign a {type(value).__name__} as {name!r}: {kind.__name__} or None expected")
        if name not in own[table] and hasattr(self, name):
            if not replace or (kind is Parameter and hasattr(type(self), name)):
                raise KeyError(f"attribute {name!r} already exists")
            for holder in (own, *(own[other] for other in _TABLES)):
                holder.pop(name, None)
            self._non_persistent_buffers_set.discard(name)
        own[table][name] = value

    def register_parameter(self, name: str, param: Parameter | None) -> None:
        """Add a parameter, or reserve its name with None."""
        self._register("_parameters", name, param, Parameter)

    def register_buffer(self, name: str, tensor: Tensor | None, persistent: bool = True) -> None:
        """Add state that is not trained. Only a persistent buffer is part of the state dict."""
        self._register("_buffers", name, tensor, Tensor)
        (self._non_persistent_buffers_set.discard if persistent else self._non_persistent_buffers_set.add)(name)

    def add_module(self, name: str, module: Module | None) -> None:
        """Add a child."""
        self._register("_modules", name, module, Module)

    register_module = add_module

    def __dir__(self) -> list[str]:
        members = (name for table in _TABLES for name in self.__dict__[table] if not name[0].isdigit())
        return sorted({*object.__dir__(self), *members})

    # Walking the tree

    def named_children(self) -> Iterator[tuple[str, Module]]:
        """Each direct child once, with its name."""
        return _unique((name, child) for name, child in self._modules.items() if child is not None)

    def children(self) -> Iterator[Module]:
        """Each direct child once."""
        return (child for _, child in self.named_children())

    def named_modules(
        self, memo: set[Module] | None = None, prefix: str = "", remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Module]]:
        """This module and all below it, parents first, with their dotted names."""
        memo = set() if memo is None else memo
        if self in memo:
            return
        if remove_duplicate:
            memo.add(self)
        yield prefix, self
        for name, child in self._modules.items():
            if child is not None:
                yield from child.named_modules(memo, _dotted(prefix, name), remove_duplicate)

    def modules(self) -> Iterator[Module]:
        """This module and all below it, parents first."""
        return (module for _, module in self.named_modules())

    def _named_tensors(
        self, table: str, prefix: str, recurse: bool, remove_duplicate: bool
    ) -> Iterator[tuple[str, Any]]:
        owners = self.named_modules(None, prefix, remove_duplicate) if recurse else [(prefix, self)]
        tensors = (
            (_dotted(path, name), tensor)
            for path, owner in owners
            for name, tensor in owner.__dict__[table].items()
            if tensor is not None
        )
        return _unique(tensors) if remove_duplicate else tensors

    def named_parameters(
        self, prefix: str = "", recurse: bool = True, remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Parameter]]:
        """The parameters with their dotted names. A tied one comes once."""
        return self._named_tensors("_parameters", prefix, recurse, remove_duplicate)

    def parameters(self, recurse: bool = True) -> Iterator[Parameter]:
        """The parameters. A tied one comes once."""
        return (parameter for _, parameter in self.named_parameters(recurse=recurse))

    def named_buffers(
        self, prefix: str = "", recurse: bool = True, remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Tensor]]:
        """The buffers with their dotted names."""
        return self._named_tensors("_buffers", prefix, recurse, remove_duplicate)

    def buffers(self, recurse: bool = True) -> Iterator[Tensor]:
        """The buffers."""
        return (buffer for _, buffer in self.named_buffers(recurse=recurse))

    def apply(self, fn: Callable[[Module], object]) -> Self:
        """Call `fn` on every module, children first."""
        for child in self.children():
            child.apply(fn)
        fn(self)
        return self

    # Modes and gradients

    def train(self, mode: bool = True) -> Self:
        """Put this module and all below it in training mode, or with False in evaluation mode."""
        if not isinstance(mode, bool):
            raise ValueError(f"training mode is expected to be boolean, but got {mode!r}")
        self.training = mode
        for child in self.children():
            child.train(mode)
        return self

    def eval(self) -> Self:
        """`train(False)`."""
        return self.train(False)

    def requires_grad_(self, requires_grad: bool = True) -> Self:
        """Unfreeze, or freeze, every parameter."""
        for parameter in self.parameters():
            parameter.requires_grad_(requires_grad)
        return self

    def zero_grad(self, set_to_none: bool = True) -> None:
        """Clear the gradient of every parameter."""
        for parameter in self.parameters():
            clear_grad(parameter, set_to_none)

    # Conversions

    def _apply(self, fn: Callable[[Tensor], Tensor], recurse: bool = True) -> Self:
        """Convert every tensor. A parameter stays the same object, so optimizers keep hold of it."""
        for child in self.children() if recurse else ():
            child._apply(fn)
        with no_grad():
            for parameter in self.parameters(recurse=False):
                for tensor in (parameter, parameter.grad):
                    if tensor is not None and (converted := fn(tensor)) is not tensor:
                        tensor.data = converted
        self._buffers.update({name: fn(buffer) for name, buffer in self._buffers.items() if buffer is not None})
        return self

    def to(
        self,
        *targets: Device | _dtypes.dtype | Tensor | bool,
        device: Device = None,
        dtype: _dtypes.dtype | None = None,
        non_blocking: bool = False,
        memory_format: memory_format | None = None,
    ) -> Self:
        """Convert the floating-point tensors to a dtype, and the images among all to a memory format."""
        # Tensor.to reads the arguments. A bool tensor shows whether any of them names a type.
        chosen = Tensor().bool().to(*targets, device=device, dtype=dtype, non_blocking=non_blocking).dtype
        if not chosen.is_floating_point and (chosen is not _dtypes.bool or any(t is chosen for t in (dtype, *targets))):
            raise TypeError(f"Module.to only accepts floating point dtypes, but got {chosen}")
        image_dims = {channels_last: (4,), channels_last_3d: (5,)}.get(memory_format, (4, 5))  # type: ignore[arg-type]
        return self._apply(
            lambda tensor: tensor.to(
                dtype=chosen if chosen.is_floating_point and tensor.is_floating_point() else None,
                memory_format=memory_format if tensor.ndim in image_dims else None,
            )
        )

    def cpu(self) -> Self:
        """The module itself, which is always on the CPU."""
        return self

    def cuda(self, device: Device = None) -> Self:
        """Raises, as it does in a CPU build of PyTorch."""
        require_cpu(device or "cuda")
        return self

    def type(self, dst_type: _dtypes.dtype | str) -> Self:
        """Convert every tensor, integers too."""
        return self._apply(lambda tensor: tensor.type(dst_type))

    def float(self) -> Self:
        """`to(float32)`."""
        return self.to(_dtypes.float32)

    def double(self) -> Self:
        """`to(float64)`."""
        return self.to(_dtypes.float64)

    def half(self) -> Self:
        """`to(float16)`."""
        return self.to(_dtypes.float16)

    def bfloat16(self) -> Self:
        """`to(bfloat16)`."""
        return self.to(_dtypes.bfloat16)

    # State

    def state_dict(
        self, *, destination: dict[str, Any] | None = None, prefix: str = "", keep_vars: bool = False
    ) -> dict[str, Any]:
        """The parameters and persistent buffers by dotted name. They share the module's memory."""
        state = OrderedDict() if destination is None else destination
        for name, tensor in _state.own_tensors(self):
            state[prefix + name] = tensor if keep_vars else tensor.detach()
        for name, child in self._modules.items():
            if child is not None:
                child.state_dict(destination=state, prefix=f"{prefix}{name}.", keep_vars=keep_vars)
        return state

    def load_state_dict(
        self, state_dict: Mapping[str, Any], strict: bool = True, assign: bool = False
    ) -> _state.IncompatibleKeys:
        """Copy the values in, or with `assign` adopt the tensors. If anything mismatches, nothing changes."""
        return _state.load(self, state_dict, strict, assign)

    # Printing

    def _get_name(self) -> str:
        return type(self).__name__

    def extra_repr(self) -> str:
        """The settings that `repr` shows."""
        named = (f"{name}={getattr(self, name)}" for name in self._shown_by_name)
        return ", ".join(itertools.chain((str(getattr(self, name)) for name in self._shown), named))

    def _child_lines(self) -> list[str]:
        return [f"({name}): {child!r}" for name, child in self._modules.items()]

    def __repr__(self) -> str:
        settings, children = self.extra_repr(), self._child_lines()
        if not children and "\n" not in settings:
            return f"{self._get_name()}({settings})"
        body = "\n".join([settings, *children] if settings else children)
        return f"{self._get_name()}(\n{textwrap.indent(body, '  ', lambda _: True)}\n)"


def clear_grad(parameter: Tensor, set_to_none: bool) -> None:
    grad = parameter._grad
    if set_to_none or grad is None:
        parameter._grad = None
    else:
        parameter._grad = (grad.detach() if grad.requires_grad else grad).zero_()


def _dotted(prefix: str, name: str) -> str:
    return f"{prefix}.{name}" if prefix else name


def _unique(pairs: Iterator[tuple[str, Any]]) -> Iterator[tuple[str, Any]]:
    seen = set()
    for name, member in pairs:
        if id(member) not in seen:
            seen.add(id(member))
            yield name, member
