"""Ops that users define, with their own derivative."""

from __future__ import annotations

import functools
import inspect
import weakref
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from .._base.interceptors import call_user, calls
from .._core.engine import TangentPass, unexpanded
from .._core.grad_mode import mode, no_grad
from .._core.graph import Edge, Node, edge_of, set_history
from .._core.observers import Observer, notify, observers
from .._core.recording import handles_complex, record_jointly
from .._core.tensor_base import settle, wrap, wrap_shared
from .._core.torch_function import overloaded_arguments
from .._core.views import MADE_BY_FUNCTION, View
from .._core.writes import check_writable, move_history
from .._functions import zeros
from .._kernels import arrays
from .._tensor import Tensor

__all__ = ["Function", "FunctionCtx", "VmapInfo", "once_differentiable"]


def _as_tuple(results: Any) -> tuple[Any, ...]:
    return results if isinstance(results, tuple) else (results,)


def _only_tensors(method: str, values: tuple[Tensor | None, ...]) -> tuple[Tensor | None, ...]:
    for position, value in enumerate(values):
        if not isinstance(value, Tensor | None):
            raise TypeError(f"{method} can only save tensors, but argument {position} is {value!r}")
    return values


class FunctionCtx:
    """Carries what `forward` wants `backward` to know. Set any attribute on it."""

    needs_input_grad: tuple[bool, ...] = ()
    to_save: tuple[Tensor | None, ...] = ()
    saved_for_forward: tuple[Tensor | None, ...] = ()
    dirty_tensors: tuple[Tensor, ...] = ()
    non_differentiable: tuple[Tensor, ...] = ()
    materialize_grads = True
    __node: weakref.ref[_FunctionNode] | None = None

    def save_for_backward(self, *tensors: Tensor | None) -> None:
        """Keep tensors for `saved_tensors`. They are checked for later writes, and freed after use."""
        self.to_save = _only_tensors("save_for_backward", tensors)

    def save_for_forward(self, *tensors: Tensor | None) -> None:
        """Keep tensors for `saved_tensors` in `jvp`."""
        self.saved_for_forward = _only_tensors("save_for_forward", tensors)

    def mark_dirty(self, *args: Tensor) -> None:
        """Declare the inputs that `forward` has written to. It must also return them."""
        self.dirty_tensors = args

    def mark_non_differentiable(self, *args: Tensor) -> None:
        """Declare the outputs that need no gradient."""
        self.non_differentiable = args

    def set_materialize_grads(self, value: bool) -> None:
        """Whether `backward` gets zeros, or None, for an output that nothing depended on."""
        self.materialize_grads = value

    @property
    def saved_tensors(self) -> tuple[Any, ...]:
        node = None if self.__node is None else self.__node()
        return self.to_save if node is None else tuple(node._restore(*node._visible))

    saved_variables = saved_tensors

    def _attach(self, node: _FunctionNode) -> None:
        self.__node, self.to_save, self.dirty_tensors, self.non_differentiable = weakref.ref(node), (), (), ()
        self.saved_for_forward = ()


class _FunctionNode(Node):
    __slots__ = ("_context", "_function", "_input_types", "_is_tensor", "_output_types", "_visible")

    # A user's `backward` may return a tensor that it also keeps.
    _returns_fresh_gradients = False
    _always_runs = True

    def __init__(
        self,
        function: type[Function],
        context: FunctionCtx,
        args: Sequence[Any],
        edges: Sequence[Edge | None],
        outputs: Sequence[Any],
    ) -> None:
        self._is_tensor = [isinstance(arg, Tensor) for arg in args]
        tensor_edges = [edge for edge, is_tensor in zip(edges, self._is_tensor, strict=True) if is_tensor]
        super().__init__(f"{function.__name__}Backward", tensor_edges, len(outputs))
        self._function, self._context = function, context
        self._output_types = [
            (out.shape, out.dtype, out.device) if isinstance(out, Tensor) else None for out in outputs
        ]
        self._input_types = [(arg._array.shape, arg._array.dtype) for arg in args if isinstance(arg, Tensor)]
        # Which of the saved values are `saved_tensors`. Those for `jvp` come after those for `backward`.
        self._visible = 0, len(context.to_save)

    def __getattr__(self, name: str) -> Any:
        """In PyTorch, `grad_fn` is the context, so its attributes are found here too."""
        return getattr(object.__getattribute__(self, "_context"), name)

    def _backward(self, grads: list[Any], needed: Sequence[object]) -> Sequence[Tensor | None]:
        if isinstance(calls.running, TangentPass):
            return self._transposed_jvp(grads, needed)
        if self._context.materialize_grads:
            grads = [
                zeros(kind[0], dtype=kind[1], device=kind[2]) if grad is None and kind else grad
                for grad, kind in zip(grads, self._output_types, strict=True)
            ]
        results = _as_tuple(call_user(self._function.backward, self._context, *map(unexpanded, grads)))
        count = len(self._is_tensor)
        if len(results) < count or any(surplus is not None for surplus in results[count:]):
            raise RuntimeError(
                f"function {self._name} returned an incorrect number of gradients: {len(results)}, not {count}"
            )
        for position, (result, is_tensor) in enumerate(zip(results, self._is_tensor, strict=False)):
            if result is not None and not is_tensor:
                raise RuntimeError(
                    f"function {self._name} returned a gradient at position {position}, whose input was no tensor"
                )
            if not isinstance(result, Tensor | None):
                raise TypeError(f"function {self._name} must return tensors or None, but item {position} is {result!r}")
        return [result for result, is_tensor in zip(results, self._is_tensor, strict=False) if is_tensor]

    def _transposed_jvp(self, grads: list[Any], needed: Sequence[object]) -> Sequence[Tensor | None]:
        """Blank gradients whose derivative by `grads` is the function's `jvp`. See Note [Forward mode]."""
        pairs = zip(self._input_types, needed, strict=True)
        blanks = [wrap(arrays.zeros(*kind)) if is_needed else None for kind, is_needed in pairs]

        @handles_complex
        def derivative(found: Any, _needed: object) -> Sequence[Tensor | None]:
            tangents = iter(found if isinstance(found, list) else [found])
            return self._jvp([None if blank is None else next(tangents) for blank in blanks])

        record_jointly(self._name, [blank for blank in blanks if blank is not None], grads, derivative)
        return blanks

    def _jvp(self, tangents: list[Tensor | None]) -> Sequence[Tensor | None]:
        if self._context.materialize_grads:
            pairs = zip(tangents, self._input_types, strict=True)
            tangents = [wrap(arrays.zeros(*kind)) if each is None else each for each, kind in pairs]
        # It may write to the tangents, as `forward` may to the inputs.
        given = iter(None if each is None else each.clone() for each in tangents)
        args = [next(given) if is_tensor else None for is_tensor in self._is_tensor]
        for_backward, self._visible = self._visible, (self._visible[1], len(self._versions))
        try:
            results = _as_tuple(call_user(self._function.jvp, self._context, *args))
        finally:
            self._visible = for_backward
        if len(results) != self._outputs:
            raise RuntimeError(f"{self._function.__name__}.jvp returned {len(results)} tangents, not {self._outputs}")
        return results


class VmapInfo(NamedTuple):
    """What a function's own `vmap` rule is told."""

    batch_size: int
    randomness: str


class Function:
    """Subclass this with static `forward(ctx, ...)` and `backward(ctx, *grads)`, then call `apply(...)`.

    `backward` returns one gradient, or None, for each argument of `forward`.

    >>> class Cube(Function):
    ...     @staticmethod
    ...     def forward(ctx, x):
    ...         ctx.save_for_backward(x)
    ...         return x**3
    ...
    ...     @staticmethod
    ...     def backward(ctx, grad):
    ...         (x,) = ctx.saved_tensors
    ...         return grad * 3 * x**2
    >>> Cube.apply(Tensor([2], requires_grad=True))
    tensor([8.], grad_fn=<CubeBackward>)
    """

    # `vmap` runs `forward` and `backward` on batched tensors whatever this says, unless the class has its own `vmap`.
    generate_vmap_rule = False

    @staticmethod
    def forward(*args: Any, **kwargs: Any) -> Any:
        raise NotImplementedError("a custom autograd.Function must implement forward")

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> Any:
        """Define this to fill the context apart from `forward`, which then takes no `ctx`."""
        raise NotImplementedError

    @staticmethod
    def backward(ctx: Any, *grad_outputs: Any) -> Any:
        raise NotImplementedError("a custom autograd.Function must implement backward in order to be differentiated")

    @staticmethod
    def jvp(ctx: Any, *grad_inputs: Any) -> Any:
        """Define this for forward mode: a tangent for each output, from one for each argument."""
        raise NotImplementedError("a custom autograd.Function must implement jvp in order to be used in forward mode")

    @staticmethod
    def vmap(info: VmapInfo, in_dims: tuple[Any, ...], *args: Any) -> Any:
        """Define this if `forward` cannot take batched tensors. It returns the output for a batch, and its out_dims."""
        raise NotImplementedError

    def __call__(self, *_args: Any) -> None:
        name = type(self).__name__
        raise RuntimeError(f"autograd functions are not called as instances: use {name}.apply(...) with static methods")

    @classmethod
    def apply(cls, *args: Any, **kwargs: Any) -> Any:
        """Run `forward`, and record it."""
        has_setup = cls.setup_context is not Function.setup_context
        if has_setup or kwargs:
            args, kwargs = _by_position(cls, has_setup, args, kwargs)
        if cls.vmap is not Function.vmap or mode.forward_scopes:
            from ._transformed_function import apply  # noqa: PLC0415 - most programs never need it

            return apply(cls, args, functools.partial(_apply, cls, has_setup, args, kwargs))
        return _apply(cls, has_setup, args, kwargs)


def _apply(cls: type[Function], has_setup: bool, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    context = FunctionCtx()
    context.needs_input_grad = tuple(isinstance(arg, Tensor) and arg.requires_grad for arg in args)
    edges = [edge_of(arg) for arg in args] if mode.enabled else []
    with no_grad():
        output = cls.forward(*args, **kwargs) if has_setup else cls.forward(context, *args, **kwargs)
        if has_setup:
            cls.setup_context(context, args, output)

    outputs = _as_tuple(output)
    for dirty in context.dirty_tensors:
        if all(dirty is not each for each in outputs):
            raise RuntimeError(f"{cls.__name__} marked a tensor as dirty, but did not return it")
    node = _FunctionNode(cls, context, args, edges, outputs) if any(edges) else None
    results = [_adopt(each, position, node, context, args) for position, each in enumerate(outputs)]
    if node is not None:
        # An output is saved as such only if it took the node as its history.
        own = [
            each
            if _is_differentiable(each, context) and (each is result or all(each is not arg for arg in args))
            else _NOTHING
            for each, result in zip(outputs, results, strict=True)
        ]
        node._save([*context.to_save, *context.saved_for_forward], own)
        context._attach(node)
    if observers:
        made = [each for each in results if isinstance(each, Tensor)]
        notify(Observer.after_op, f"{cls.__name__}Backward", made, (*args, *outputs))
    return tuple(results) if isinstance(output, tuple) else results[0]


_NOTHING = object()


def _by_position(
    function: type[Function], has_setup: bool, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """The arguments in the order of `backward`'s gradients, and the keywords that have no place in it."""
    context = () if has_setup else (None,)
    bound = inspect.signature(function.forward).bind(*context, *args, **kwargs)
    # `setup_context` is told of every default. Otherwise they are only needed to fill a gap before a keyword.
    if has_setup or bound.kwargs:
        bound.apply_defaults()
    for name, value in bound.kwargs.items():
        if mode.enabled and isinstance(value, Tensor) and value.requires_grad:
            raise TypeError(f"{function.__name__}.forward takes {name!r} by keyword only, so it cannot get a gradient")
    return bound.args[len(context) :], bound.kwargs


def _is_differentiable(output: Any, context: FunctionCtx) -> bool:
    return (
        isinstance(output, Tensor)
        and output._array.dtype.kind not in "biu"
        and all(output is not t for t in context.non_differentiable)
    )


def _adopt(output: Any, position: int, node: Node | None, context: FunctionCtx, args: Sequence[Any]) -> Any:
    """What the caller gets for one of `forward`'s results: the same memory, with `node` as its history."""
    if not isinstance(output, Tensor):
        return output
    edge = (
        (node, position, output._array.shape, output._array.dtype)
        if node and _is_differentiable(output, context)
        else None
    )
    if any(output is dirty for dirty in context.dirty_tensors):
        output._storage.count_write()
        if edge is not None:
            check_writable("mark_dirty", output, recorded=True)
            move_history(output, edge)
        elif node is not None and output.requires_grad:
            # It is marked non-differentiable, and its old history is that of other values.
            return output.detach_() if output._view is None else output.detach()
        return output

    source = next((arg for arg in args if isinstance(arg, Tensor) and arg._storage is output._storage), None)
    # A new tensor takes the history itself, as in PyTorch, and keeps its private layout.
    is_new = source is None and output._private and not output._requires_grad
    result = output if is_new else wrap_shared(settle(output), output._storage)
    if result is not output and overloaded_arguments((output,)):
        result.__class__, result.__dict__ = type(output), dict(vars(output))
    if source is not None and node is not None:
        result._view = View(source if source._view is None else source._view.root, MADE_BY_FUNCTION)
    if edge is not None:
        set_history(result, edge)
    return result


def once_differentiable(fn: Callable[..., Any]) -> Callable[..., Any]:
    """Mark a `backward` that cannot itself be differentiated, so that trying raises instead of misleading."""

    def refuse(*_args: Any) -> Sequence[None]:
        raise RuntimeError(f"trying to differentiate twice {fn.__qualname__}, which is marked @once_differentiable")

    @functools.wraps(fn)
    def backward(ctx: Any, *grads: Any) -> Any:
        with no_grad():
            output = fn(ctx, *grads)
        if not mode.enabled:
            return output
        results = [each.detach() if isinstance(each, Tensor) else each for each in _as_tuple(output)]
        tensors = [each for each in results if isinstance(each, Tensor)]
        record_jointly("Error", tensors, (*grads, *ctx.saved_tensors), refuse)
        return tuple(results)

    return backward
