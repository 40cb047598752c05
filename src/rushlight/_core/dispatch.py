"""The upper seam: the table of public ops, and the way of a call that is intercepted.

A namespace publishes its functions, which puts a gate (see `_kernels/gate.py`) in front of each. Editors and
mypy go on seeing the functions themselves. Only the outermost call is intercepted, in this order:

    function modes -> `__torch_function__` of the arguments -> interceptors -> the function, or its form in `forms.py`

The interceptors are the default device, autocast, the profiler, the flop counter and the function transforms.
"""

from __future__ import annotations

import functools
import inspect
import sys
from collections.abc import Callable, Collection, Mapping
from types import FunctionType
from typing import Any, TypeVar

from .._base.interceptors import calls, watchers
from .._base.late import Member
from .._kernels.gate import Arguments, FunctionGate, Gate, Keywords, MethodGate
from .argument_errors import explain
from .device_checks import check_devices
from .forms import form_for, kind_among
from .torch_function import ask_overrides, opted_out, overloaded_arguments

_Function = TypeVar("_Function", bound=Callable[..., Any])

# These call public ops or the user's code, and those calls count as outermost.
_COMPOSITES = frozenset({
    "multi_head_attention_forward", "triplet_margin_with_distance_loss", "__deepcopy__", "nn.init.constant_",
    "nn.init.kaiming_uniform_", "nn.init.normal_", "nn.init.uniform_", "pca_lowrank", "svd_lowrank",
})  # fmt: skip
# These read their argument as data, whatever its class.
_CONVERSIONS = frozenset({"as_tensor", "asarray", "tensor"})
# An op of these has other arguments or rules than one of the same name elsewhere.
_QUALIFIED = ("autograd.", "fft.", "linalg.", "nn.init.", "sparse.", "special.")
# PyTorch has these of `nn.functional` in C++, so their arguments reach `__torch_function__` as the caller gave them.
_BUILT_IN = frozenset({
    "adaptive_avg_pool1d", "avg_pool1d", "avg_pool2d", "avg_pool3d", "bilinear", "celu_", "channel_shuffle", "conv1d",
    "conv2d", "conv3d", "conv_tbc", "conv_transpose1d", "conv_transpose2d", "conv_transpose3d", "cosine_similarity",
    "elu_", "gelu", "hardshrink", "hardtanh_", "leaky_relu_", "linear", "logsigmoid", "one_hot", "pairwise_distance",
    "pdist", "pixel_shuffle", "pixel_unshuffle", "prelu", "relu_", "rrelu_", "scaled_dot_product_attention", "selu_",
    "softplus", "softshrink", "threshold_",
})  # fmt: skip
# These are in Python there, and pass on their options as the rest of `nn.functional` does.
_OPTIONS_BY_NAME = frozenset({
    "torch.cdist", "torch.norm", "torch.split", "torch.stft", "torch.tensordot", "torch.unique",
    "torch.Tensor.backward", "torch.Tensor.norm", "torch.Tensor.split", "torch.Tensor.unique",
})  # fmt: skip
_NUMPY_NAMES = {"axis": "dim", "keepdims": "keepdim"}


class Op(Gate):
    """What a published gate carries. `_name` is PyTorch's, such as `torch.Tensor.mm`."""

    # The name in tables of rules, which the function, the method and the form in `nn.functional` share: `mm`.
    _key: str
    # What `__torch_function__` is told was called, if not this op: `add` for `+`, or an attribute's `__get__`.
    _reported: Any
    _is_operator: bool


# By name. The rarer ones join when they load.
OPS: dict[str, Op] = {}
# `call_batched(op, function, args, kwargs)` makes each intercepted call, once `vmap` has run.
call_batched: Callable[[Op, Callable[..., Any], Arguments, Keywords], Any] | None = None


def public_op(function: _Function, namespace: str, name: str, kind: type[Any] = FunctionGate) -> _Function:
    """A gate in front of `function`. `namespace` is below `torch`, and is empty or ends in a dot."""
    shortcut = getattr(function, "shortcut", None)
    op = kind(function, shortcut, intercept, watchers, "__torch_function__", opted_out)
    is_method = namespace == "Tensor."
    op.__dict__ = {
        "__wrapped__": function,
        "__doc__": function.__doc__,
        "__defaults__": getattr(function, "__defaults__", None),
        "__kwdefaults__": getattr(function, "__kwdefaults__", None),
        "__name__": name,
        "__qualname__": namespace + name if is_method else name,
        "__module__": "rushlight" if is_method else sys.intern(f"rushlight.{namespace}"[:-1]),
        "_name": f"torch.{namespace}{name}",
        "_key": namespace + name if namespace in _QUALIFIED else name,
        "_on_error": _explain,
        "_reported": None,
        "_is_operator": shortcut is not None,
    }
    OPS[op._name] = op
    return op  # type: ignore[no-any-return]


def publish(names: dict[str, Any], namespace: str, but: Collection[str] = (), only: Collection[str] = ()) -> None:
    """Replace the functions in a module's `globals()` with public ops."""
    for name in only or names.get("__all__") or [name for name in names if name[0] != "_"]:
        if type(function := names[name]) is FunctionType and function.__module__ != __name__ and name not in but:
            # As in PyTorch, `F.conv2d is torch.conv2d`.
            twin = OPS.get(f"torch.{name}") if namespace == "nn.functional." else None
            names[name] = twin if twin and twin.__wrapped__ is function else public_op(function, namespace, name)


def publish_methods(cls: type, but: Collection[str], reported_as: Mapping[str, str]) -> None:
    """Likewise for the methods and attributes of `Tensor`."""
    for name, member in list(vars(cls).items()):
        if type(member) is FunctionType and name not in but:
            setattr(cls, name, public_op(member, "Tensor.", name, MethodGate))
        elif type(member) is Member:
            setattr(cls, name, _LateMethod(cls, name, member))
        elif type(member) is property:
            parts = {"__get__": member.fget, "__set__": member.fset, "__delete__": member.fdel}
            ops: Any = [part and public_op(part, "Tensor.", f"{name}.{access}") for access, part in parts.items()]
            setattr(cls, name, attribute := property(*ops))
            for op, access in zip(ops, parts, strict=True):
                if op is not None:
                    op._reported = getattr(attribute, access)
    for operator, method in reported_as.items():
        getattr(cls, operator)._reported, getattr(cls, operator)._key = getattr(cls, method), method


class _LateMethod:
    """Loads its function on first use, and leaves the public op in its own place."""

    def __init__(self, cls: type, name: str, function: Member) -> None:
        self._cls, self._name, self._function = cls, name, function

    def __get__(self, tensor: object, owner: type | None = None) -> Any:
        function = self._function.load()
        op = OPS.get(f"torch.Tensor.{self._name}") or public_op(function, "Tensor.", self._name, MethodGate)
        if vars(self._cls).get(self._name) is self:  # or else a program has put its own there, which may call this
            setattr(self._cls, self._name, op)
        return op.__get__(tensor, owner)


def intercept(op: Op, args: Arguments, kwargs: Keywords) -> Any:
    if calls.running is not None:
        return _call(op, args, _renamed(op, kwargs) if kwargs else kwargs)
    asked = (kwargs.get("dtype"), kwargs.get("device")) if op._key in _CONVERSIONS else (*args, *kwargs.values())
    overloaded = overloaded_arguments(asked)
    if not (overloaded or (calls.modes and calls.asks_modes)):
        return _run(op, len(calls.interceptors), args, _renamed(op, kwargs) if kwargs else kwargs)
    if op._name in _OPTIONS_BY_NAME or (op._name.startswith("torch.nn.") and op._key not in _BUILT_IN):
        args, kwargs = _with_options_by_name(op, args, kwargs)
    try:
        return ask_overrides(op._reported or op, overloaded, args, kwargs)
    except TypeError:
        if op._is_operator:
            return NotImplemented  # the other operand gets its turn
        raise


def _run(op: Op, remaining: int, args: Arguments, kwargs: Keywords) -> Any:
    """Run the op under the first `remaining` interceptors."""
    if op._key in _COMPOSITES:
        return op.__wrapped__(*args, **kwargs)
    outer, calls.running = calls.running, op
    try:
        if remaining:
            return calls.interceptors[remaining - 1](op, functools.partial(_run, op, remaining - 1), args, kwargs)
        check_devices(op._key, args, kwargs)
        return _call(op, args, kwargs)
    finally:
        calls.running = outer


def _call(op: Op, args: Arguments, kwargs: Keywords) -> Any:
    kind = kind_among(args, kwargs)
    function = op.__wrapped__ if kind is None else form_for(kind, op._key, op.__wrapped__)
    try:
        return function(*args, **kwargs) if call_batched is None else call_batched(op, function, args, kwargs)
    except Exception as error:
        _explain(op, args, kwargs, error)
        raise


def _explain(op: Op, args: Arguments, kwargs: Keywords, error: BaseException) -> None:
    explain(error, op._key, op.__wrapped__, args, kwargs)


def _renamed(op: Op, kwargs: Keywords) -> Keywords:
    """An op that takes `dim` or `keepdim` also takes NumPy's name for it."""
    for alias, name in _NUMPY_NAMES.items():
        if alias in kwargs and name in _defaults(op):
            if name in kwargs:
                raise TypeError(f"{op.__name__}() got both {name}={kwargs[name]} and {alias}={kwargs[alias]}")
            kwargs = {name if key == alias else key: value for key, value in kwargs.items()}
    return kwargs


def _with_options_by_name(op: Op, args: Arguments, kwargs: Keywords) -> tuple[Arguments, Keywords]:
    """Overrides rely on this form: required arguments by position, except in `nn.init`, and every option by name."""
    # `Signature.bind` would double the time of a small op on a subclass.
    defaults, (positional, required) = _defaults(op), _positional_and_required(op)
    given = dict(zip(positional, args, strict=False), **kwargs)
    named = defaults | given
    if len(given) != len(args) + len(kwargs) or len(named) != len(defaults) or any(n not in given for n in required):
        return args, kwargs  # NumPy's names, or a mistake for the op to report
    return () if op._key.startswith("nn.init.") else tuple(map(named.pop, required)), named


@functools.cache  # one for each op
def _defaults(op: Op) -> dict[str, Any]:
    return {name: each.default for name, each in inspect.signature(op.__wrapped__).parameters.items()}


@functools.cache  # likewise
def _positional_and_required(op: Op) -> tuple[list[str], list[str]]:
    parameters = inspect.signature(op.__wrapped__).parameters.values()
    positional = [each.name for each in parameters if each.kind is not each.KEYWORD_ONLY]
    return positional, [each.name for each in parameters if each.default is each.empty]
