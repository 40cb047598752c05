"""Loading a state dict into a module, so that a load that fails changes nothing.

Usually everything is checked first and only then written. But hooks and overrides expect to run
between the writes, and may write themselves. A model that has any is backed up instead, and put
back if the load fails.
"""

from __future__ import annotations

import contextlib
import copy
import functools
from collections import OrderedDict
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from ..._base.dtypes import FLOATING
from ..._base.warning import warn
from ..._core.grad_mode import no_grad
from ..._core.observers import Observer, notify
from ..._core.sparse_array import is_sparse
from ..._core.tensor_base import settle
from ..._core.writes import check_no_overlap, check_writable
from ..._kernels import arrays
from ..._tensor import Tensor
from ..parameter import Parameter, is_lazy
from ._state import EXTRA_STATE, gives_extra_state, own_tensors, run_in_place, takes_extra_state

if TYPE_CHECKING:
    from .module import Module

# Where `_load_from_state_dict` finds the `assign` argument: in its `local_metadata`.
_ASSIGN = "assign_to_params_buffers"
_Action = Callable[[], object]


class _IncompatibleKeys(NamedTuple):
    missing_keys: list[str]
    unexpected_keys: list[str]

    def __repr__(self) -> str:
        if not any(self):
            return "<All keys matched successfully>"
        return f"_IncompatibleKeys(missing_keys={self.missing_keys}, unexpected_keys={self.unexpected_keys})"


def load_state_dict(
    self: Module, state_dict: Mapping[str, Any], strict: bool = True, assign: bool = False
) -> _IncompatibleKeys:
    """Copy the values in, or with `assign` adopt the tensors. If anything mismatches, nothing changes."""
    if not isinstance(state_dict, Mapping):
        raise TypeError(f"Expected state_dict to be dict-like, got {type(state_dict).__name__}")
    metadata = getattr(state_dict, "_metadata", None) or {}
    keys, errors, writes = _IncompatibleKeys([], []), list[str](), list[_Action]()
    is_customised = any(map(_customises_loading, self.modules()))

    def visit(module: Module, state: dict[str, Any], prefix: str) -> None:
        local_metadata = {**metadata.get(prefix[:-1], {}), **({_ASSIGN: True} if assign else {})}
        if is_customised:
            module._load_from_state_dict(state, prefix, local_metadata, True, *keys, errors)
        else:
            writes.extend(_plan_writes(module, state, prefix, local_metadata, keys, errors))
        by_child = _by_next_name(state, prefix) if module._modules else {}
        for name, child in module._modules.items():
            if child is not None:
                below, near = f"{prefix}{name}.", by_child.get(name.partition(".")[0], ())
                visit(child, {key: value for key, value in near if key.startswith(below)}, below)
        for hook in list(module._load_state_dict_post_hooks.values()):
            run_in_place(hook, module, keys, error=AssertionError)

    with _restored_on_error(self) if is_customised else contextlib.nullcontext():
        # Hooks rename keys, so they get a copy.
        editable = OrderedDict(state_dict)
        vars(editable).update({"_metadata": metadata} if metadata else {})
        visit(self, editable, "")
        wrong_keys = [
            f"{kind} key(s) in state_dict: " + ", ".join(f'"{key}"' for key in names) + "."
            for kind, names in zip(("Missing", "Unexpected"), keys, strict=True)
            if strict and names
        ]
        if problems := wrong_keys + errors:
            raise RuntimeError("\n\t".join([f"Error(s) in loading state_dict for {type(self).__name__}:", *problems]))
    for write in writes:
        write()
    notify(Observer.after_load, self, state_dict, *keys)
    return keys


def _by_next_name(state: dict[str, Any], prefix: str) -> dict[str, list[tuple[str, Any]]]:
    """The entries by the name that follows `prefix`, so that no child has to search them all."""
    groups: dict[str, list[tuple[str, Any]]] = {}
    for key, value in state.items():
        groups.setdefault(key.removeprefix(prefix).partition(".")[0], []).append((key, value))
    return groups


def load_from_state_dict(
    self: Module,
    state_dict: dict[str, Any],
    prefix: str,
    local_metadata: dict[str, Any],
    strict: bool,
    missing_keys: list[str],
    unexpected_keys: list[str],
    error_msgs: list[str],
) -> None:
    """Load this module's own state, and add what is wrong to the three lists. Subclasses may override it."""
    for hook in list(self._load_state_dict_pre_hooks.values()):
        hook(state_dict, prefix, local_metadata, strict, missing_keys, unexpected_keys, error_msgs)
    keys = _IncompatibleKeys(missing_keys, unexpected_keys) if strict else _IncompatibleKeys([], [])
    for write in _plan_writes(self, state_dict, prefix, local_metadata, keys, error_msgs):
        write()


def _customises_loading(module: Module) -> bool:
    overrides = getattr(module._load_from_state_dict, "__func__", None) is not load_from_state_dict
    has_hooks = bool(module._load_state_dict_pre_hooks or module._load_state_dict_post_hooks)
    return overrides or has_hooks or takes_extra_state(module)


def _plan_writes(
    module: Module,
    state: dict[str, Any],
    prefix: str,
    metadata: dict[str, Any],
    keys: _IncompatibleKeys,
    errors: list[str],
) -> list[_Action]:
    """The writes that would load one module without its children. Adds what is wrong to `keys` and `errors`."""
    tensors, assign, version = dict(own_tensors(module)), metadata.get(_ASSIGN, False), metadata.get("version") or 1
    writes: list[_Action] = []
    for name, tensor in tensors.items():
        key = prefix + name
        if key not in state:
            if name not in module._added_in_version or module._added_in_version[name] <= version:
                keys.missing_keys.append(key)
            elif assign and tensor.is_meta:
                # The checkpoint is older than this counter, which nothing else would take off the meta device.
                writes.append(functools.partial(setattr, module, name, tensor.new_zeros(tensor.shape, device="cpu")))
        elif problem := _mismatch(key, tensor, state[key], assign):
            errors.append(problem)
        elif not is_lazy(tensor):
            writes.append(functools.partial(_write, module, name, tensor, state[key], assign))

    own_names = set(tensors)
    if takes_extra_state(module):
        own_names.add(EXTRA_STATE)
        if prefix + EXTRA_STATE in state:
            writes.append(functools.partial(module.set_extra_state, state[prefix + EXTRA_STATE]))
        else:
            keys.missing_keys.append(prefix + EXTRA_STATE)
    for key in state:
        name, dot, _ = key.removeprefix(prefix).partition(".")
        if key.startswith(prefix) and name not in (module._modules if dot else own_names):
            keys.unexpected_keys.append(key)
    return writes


def _mismatch(key: str, tensor: Tensor, value: object, assign: bool) -> str | None:
    if not isinstance(value, Tensor):
        return f'expected a tensor for "{key}", but got {type(value).__name__}.'
    if is_lazy(tensor) or is_lazy(value):
        return None if is_lazy(tensor) and is_lazy(value) else f'"{key}" is uninitialized on one side only.'
    if value.shape != tensor.shape and not (tensor.ndim == 0 and value.shape == (1,)):
        return f"size mismatch for {key}: the checkpoint has {value.shape}, but the model has {tensor.shape}."
    if assign:
        unfit = isinstance(tensor, Parameter) and tensor.requires_grad and value.dtype._kind < FLOATING
        return f'"{key}" requires grad, so it cannot be assigned a {value.dtype} tensor.' if unfit else None
    if value.is_meta and not tensor.is_meta:
        return f'"{key}" is on the meta device in the checkpoint, so it has no values to copy.'
    try:
        check_writable(key, tensor, recorded=False)
        check_no_overlap(key, tensor, (value,))
    except RuntimeError as error:
        return str(error)
    return None


@no_grad()
def _write(module: Module, name: str, tensor: Tensor, value: Tensor, assign: bool) -> None:
    fitted = value if value.ndim == tensor.ndim else value[0]
    if not assign:
        if tensor.is_meta and not value.is_meta:
            warn(f"for {name}: copying into a meta parameter is a no-op. Did you mean to pass assign=True?")
        tensor.copy_(fitted)._is_loaded = True
    elif isinstance(tensor, Parameter):
        adopted = fitted if isinstance(fitted, Parameter) else Parameter(fitted, requires_grad=False)
        adopted._is_loaded = True
        setattr(module, name, adopted.requires_grad_(tensor.requires_grad))
    else:
        setattr(module, name, fitted)


@contextlib.contextmanager
def _restored_on_error(root: Module) -> Iterator[None]:
    backups = [*map(_back_up_module, root.modules()), *map(_back_up_tensor, (*root.parameters(), *root.buffers()))]
    try:
        yield
    except BaseException:
        for restore in backups:
            restore()
        raise


def _back_up_module(module: Module) -> _Action:
    tables: list[Any] = [
        vars(module), module._parameters, module._buffers, module._modules, module._non_persistent_buffers_set,
    ]  # fmt: skip
    contents = [table.copy() for table in tables]
    has_extra = gives_extra_state(module) and takes_extra_state(module)
    extra = copy.deepcopy(module.get_extra_state()) if has_extra else None

    def restore() -> None:
        # First, for what `set_extra_state` changes in place. The attributes that it assigns are put back below.
        if has_extra:
            module.set_extra_state(extra)
        for table, content in zip(tables, contents, strict=True):
            table.clear()
            table.update(content)

    return restore


def _back_up_tensor(tensor: Tensor) -> _Action:
    if is_sparse(tensor):
        data, old = tensor.data, tensor.data.clone()
        return lambda: data.copy_(old)
    array = settle(tensor.data)
    cls, values, version, requires_grad = type(tensor), arrays.copy(array), tensor._version, tensor._requires_grad

    def restore() -> None:
        tensor.__class__ = cls
        tensor._array, tensor._private, tensor._requires_grad = array, False, requires_grad
        if array.flags.writeable:
            arrays.copy_into(array, values)
        # The values are those that a pending backward pass saved, so it may still use them.
        tensor._storage.version = version

    return restore
