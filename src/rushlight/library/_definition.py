"""A user's op: its kernels, its derivative, and the way of a call."""

from __future__ import annotations

import functools
import inspect
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from .._base.interceptors import calls
from .._core.grad_mode import mode, no_grad
from .._core.torch_function import ask_overrides, overloaded_arguments
from .._tensor import Tensor
from ..autograd import Function
from ..utils._pytree import TreeSpec, tree_flatten, tree_leaves

Devices = str | Sequence[str] | None
_Function = Callable[..., Any]
# PyTorch's words for a kernel that serves every device. Autograd looks inside only the last.
_ANY_DEVICE = ("default", "compositeexplicitautograd")
_TRANSPARENT = "compositeimplicitautograd"

# By "namespace::name".
registered: dict[str, CustomOpDef] = {}


def look_up(op: str | CustomOpDef) -> CustomOpDef:
    if not isinstance(op, str):
        return op
    if op not in registered:
        raise RuntimeError(f"the op {op} does not exist; define it with library.custom_op first")
    return registered[op]


class CustomOpDef:
    """What `custom_op` returns. Call it like the function."""

    def __init__(self, name: str, function: _Function | None, mutates_args: str | Iterable[str]) -> None:
        if not re.fullmatch(r"\w+::\w+", name):
            raise ValueError(f"an op's name looks like 'namespace::name', but got {name!r}")
        self._qualname, self._signature = name, None if function is None else inspect.signature(function)
        self._mutates = [] if mutates_args == "unknown" else list(mutates_args)
        if unknown := set(self._mutates) - set(self._signature.parameters if self._signature else ()):
            raise ValueError(f"mutates_args names {sorted(unknown)}, but {name} has no such argument")
        self._kernels: dict[str, _Function] = {}
        self._backward: _Function | None = None
        self._setup_context: _Function | None = None
        self.__name__ = name.partition("::")[2]
        if function is not None:
            functools.update_wrapper(self, function, updated=())

    def __repr__(self) -> str:
        return f"<CustomOpDef({self._qualname})>"

    def __reduce__(self) -> tuple[Any, ...]:
        return look_up, (self._qualname,)

    @property
    def default(self) -> CustomOpDef:
        """The op itself, which has one overload."""
        return self

    def register_kernel(self, device_types: Devices, fn: _Function | None = None, /) -> Any:
        """Say what computes the op on some types of device, or with None on all."""
        if fn is None:
            return functools.partial(self.register_kernel, device_types)
        for device in [device_types] if isinstance(device_types, str) else device_types or ["default"]:
            if device.lower().startswith(("autograd", "autocast")):
                raise NotImplementedError(f"the dispatch key {device} is not supported; use register_autograd")
            self._kernels["default" if device.lower() in _ANY_DEVICE else device.lower()] = fn
        return fn

    def register_fake(self, fn: _Function, /) -> _Function:
        """Say what gives the results' shapes and dtypes, which is all that the meta device needs."""
        self._kernels["meta"] = fn
        return fn

    def register_autograd(self, backward: _Function, /, *, setup_context: _Function | None = None) -> None:
        """Give the op a derivative, in the form that `autograd.Function` has it. Lists of tensors stay lists."""
        if self._mutates:
            raise RuntimeError(f"{self._qualname} mutates {self._mutates}, so it cannot have an autograd formula")
        self._backward, self._setup_context = backward, setup_context

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        overloaded = overloaded_arguments((*args, *kwargs.values()))
        if calls.running is None and (overloaded or (calls.modes and calls.asks_modes)):
            return ask_overrides(self, overloaded, args, kwargs)
        if self._signature is not None:
            bound = self._signature.bind(*args, **kwargs)
            bound.apply_defaults()
            args, kwargs = bound.args, bound.kwargs
        leaves, spec = tree_flatten(args)
        tensors = [leaf for leaf in (*leaves, *tree_leaves(kwargs)) if isinstance(leaf, Tensor)]
        device = "meta" if any(tensor.is_meta for tensor in tensors) else "cpu"
        # A general kernel might read values, so the meta device needs one of its own.
        kernel = self._kernels.get(device) or (self._kernels.get("default") if device == "cpu" else None)
        if kernel is None:
            if _TRANSPARENT not in self._kernels:
                raise NotImplementedError(
                    f"{self._qualname} has no kernel for {device}, only for {list(self._kernels)}"
                )
            return self._kernels[_TRANSPARENT](*args, **kwargs)
        if not (mode.enabled and any(tensor.requires_grad for tensor in tensors)):
            with no_grad():
                return kernel(*args, **kwargs)
        return _recorded(self, kernel, spec, leaves, kwargs)


def _recorded(op: CustomOpDef, kernel: _Function, inputs: TreeSpec, leaves: list[Any], keywords: dict[str, Any]) -> Any:
    """Run the op as a `Function`, which knows only flat lists of arguments and results."""
    if any(isinstance(leaf, Tensor) for leaf in tree_leaves(keywords)):
        raise NotImplementedError(f"{op._qualname} takes a tensor by keyword only, among {list(keywords)}")
    outputs: list[TreeSpec] = []

    def forward(ctx: Any, *leaves: Any) -> tuple[Any, ...]:
        args = inputs.unflatten(leaves)
        output = kernel(*args, **keywords)
        ctx.needs_input_grad = inputs.unflatten(ctx.needs_input_grad)
        if op._setup_context is not None:
            extra = {"keyword_only_inputs": keywords} if keywords else {}
            op._setup_context(ctx=ctx, inputs=args, output=output, **extra)
        results, spec = tree_flatten(output)
        outputs.append(spec)
        return tuple(results)

    def backward(ctx: Any, *grads: Any) -> tuple[Any, ...]:
        if op._backward is None:
            raise RuntimeError(f"{op._qualname} has no autograd formula; give it one with register_autograd")
        nested = outputs[0].unflatten(grads)
        found = op._backward(ctx, *nested) if outputs[0].type is tuple else op._backward(ctx, nested)
        found = found if isinstance(found, tuple) else (found,)
        # Arguments that the caller left at their defaults may go without a gradient.
        found += (None,) * (inputs.num_children - len(found))
        if len(found) != inputs.num_children:
            raise RuntimeError(f"{op._qualname} has {inputs.num_children} inputs, but got {len(found)} gradients")
        pairs = zip(inputs.children(), found, strict=True)
        return tuple(
            leaf
            for spec, grad in pairs
            for leaf in ([None] * spec.num_leaves if grad is None else spec.flatten_up_to(grad))
        )

    members = {"forward": staticmethod(forward), "backward": staticmethod(backward)}
    function: Any = type(op._qualname.replace("::", "_"), (Function,), members)
    results = function.apply(*leaves)
    return outputs[0].unflatten(results)
