"""Every write to a tensor: refuse what cannot be differentiated, count the write, move the history."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec

import numpy as np

from .._base.dtypes import FROM_NUMPY, can_cast
from .._kernels import quiet
from .._kernels.arrays import (
    Array,
    address,
    copy,
    copy_into,
    empty,
    inverse_permutation,
    is_dense,
    is_expanded,
    memory_order,
)
from .._kernels.fast_paths import fast_path
from .grad_mode import mode
from .graph import Edge, Node, SavedOutput, edge_of, set_history
from .observers import Observer, notify, observers
from .recording import Rule, identity, needs_grad, operands, record, require_tensor, rule_node
from .storage import Storage
from .tensor_base import TensorBase, is_strided, wrap, wrap_shared, writable_array
from .views import rebase_root

if TYPE_CHECKING:
    from .._tensor import Tensor

_Arguments = ParamSpec("_Arguments")


@fast_path
def check_writable(name: str, target: Tensor, recorded: bool, allow_expanded: bool = False) -> None:
    array = target._array
    if not allow_expanded and 0 in array.strides and is_expanded(array):
        raise RuntimeError(
            f"{name}: more than one element of the written-to tensor refers to a single memory location "
            f"(shape {list(array.shape)}, strides {list(target.stride())}); clone() it first"
        )
    if not array.flags.writeable:
        raise RuntimeError(f"{name}: this tensor of shape {list(array.shape)} is in read-only memory; clone() it first")
    if not recorded:
        return
    view = target._view
    if view is not None and view.restriction is not None:
        raise RuntimeError(
            f"{name}: a view of shape {list(array.shape)} {view.restriction} and is being modified inplace with "
            "grad mode enabled, which its gradient could not follow; clone() it first"
        )
    if view is not None:
        view.require_same_memory(target)
        if not allow_expanded:  # which includes ops such as `squeeze_`, that write no element
            view.require_inside_root(name, target)
    for tensor in (target,) if view is None else (view.root, target):
        if tensor._requires_grad and tensor._edge is None:
            subject = "a leaf Variable" if tensor is target else "a view of a leaf Variable"
            raise RuntimeError(
                f"{subject} that requires grad is being used in an in-place operation ({name} on shape "
                f"{list(array.shape)}); write under torch.no_grad(), or to a clone()"
            )


@fast_path
def check_no_overlap(name: str, target: Tensor, sources: Sequence[object], allow_same: bool = True) -> None:
    """Refuse a source that the write would change while it is being read."""
    for source in sources:
        if not isinstance(source, TensorBase) or source._storage is not target._storage:
            continue
        written, read = target._array, source._array
        if written.size and is_dense(written) and is_dense(read) and np.may_share_memory(written, read):
            same = address(written) == address(read) and written.size == read.size
            if not (allow_same and same and (written.shape != read.shape or _steps(written) == _steps(read))):
                raise RuntimeError(
                    f"{name}: unsupported operation: some elements of the input (shape {list(read.shape)}) and of the "
                    f"written-to tensor (shape {list(written.shape)}) refer to a single memory location; clone() one"
                )


def _steps(array: Array) -> list[int]:
    return [step for step, size in zip(array.strides, array.shape, strict=True) if size > 1]


@fast_path
def commit(target: Tensor, history: Edge | None) -> Tensor:
    """Count a write that has been made. `history` is where the gradient of the new values goes."""
    target._storage.count_write()
    if history is not None:
        move_history(target, history)
    return target


def move_history(target: Tensor, history: Edge) -> None:
    if target._view is None:
        set_history(target, history)
    else:
        value = wrap_shared(target._array)
        set_history(value, history)
        rebase_root(target, target._view.root, value)


@fast_path
def write(
    name: str, target: Tensor, change: Callable[[Array], object], *rules: Rule, allow_expanded: bool = False
) -> Tensor:
    """Run `change` on the target's array. The rules give the derivative of what it then holds."""
    array = writable_array(target)
    recorded = mode.enabled and array.dtype.kind not in "biu" and needs_grad(target, *[rule[0] for rule in rules])
    check_writable(name, target, recorded, allow_expanded)
    if recorded and allow_expanded and target._view is not None:
        target._view.require_inside_root(name, target)
    node = rule_node(name, rules, None) if recorded else None
    quiet().run(change, array)
    if recorded and node is None and target._view is not None:
        # The new values are constants, so the root's gradient stops at this region.
        commit(target, None)
        rebase_root(target, target._view.root, None)
    else:
        commit(target, None if node is None else (node, 0, array.shape, array.dtype))
    if observers:
        notify(Observer.after_write, name, target, operands(rules, None))
    return target


def zero_gradient(grad: Tensor) -> Tensor:
    """The derivative with respect to values that were overwritten, or that only decide a step."""
    return grad.new_zeros(grad._array.shape)


def in_place(
    op: Callable[Concatenate[Tensor, _Arguments], Tensor], reuse: bool = False, needs_input: bool = True
) -> Callable[Concatenate[Tensor, _Arguments], Tensor]:
    """The form of `op` that writes its result over its first argument.

    With `reuse`, `op` is one element-wise step that may compute straight into that memory.
    Without `needs_input`, its derivative does not read the old values, so they are not copied, unless an option
    that may scale them, such as `beta`, needs a gradient.
    """
    name = op.__name__.rstrip("_") + "_"

    @functools.wraps(op, assigned=("__module__",))
    def op_(input: Tensor, /, *args: _Arguments.args, **kwargs: _Arguments.kwargs) -> Tensor:
        require_tensor(name, input)
        others = (*args, *kwargs.values()) if kwargs else args
        if kwargs and kwargs.get("out") is not None:
            raise TypeError(f"{name}() writes to its own tensor, and takes no out= argument")
        recorded = needs_grad(input, *others)
        check_writable(name, input, recorded)
        if others:
            check_no_overlap(name, input, others)
        # A private tensor can leave its memory to the derivative, and take the result's instead.
        keeps_old = recorded and (needs_input or (bool(kwargs) and needs_grad(*kwargs.values())))
        array, private = input._array, input._private
        before = wrap(copy(array) if keeps_old and not private else array)
        before._private = private
        if recorded and (edge := edge_of(input)):
            set_history(before, edge)
        if observers:
            # Nothing is donated, since they may want to see the old values.
            before._note = input._note
            result = op(before, *args, **kwargs)
            notify(Observer.after_write, name, _overwrite(name, input, result, before if recorded else None), (result,))
            return input
        if reuse and not keeps_old:
            before._storage.is_donated = True
        return _overwrite(name, input, op(before, *args, **kwargs), before if recorded else None)

    op_.__name__ = op_.__qualname__ = name
    op_.__doc__ = f"`{op.__name__}`, in place."
    return op_


def _overwrite(name: str, target: Tensor, result: Tensor, before: Tensor | None) -> Tensor:
    array, values = target._array, result._array
    if values is not array:
        if values.shape != array.shape:
            raise RuntimeError(
                f"{name}: output with shape {list(array.shape)} doesn't match the broadcast shape {list(values.shape)}"
            )
        _check_cast(name, values, array)
        if target._private and not (result._private and values.dtype == array.dtype):
            values = copy(values, array.dtype)
    # Counted first, so that a thread which is settling the old values starts again. See Note [Atomic steps].
    target._storage.count_write()
    if target._private:
        target._array = values
    elif target._array is not values:
        if before is not None and before._private and before._array is target._array:
            before._array = copy(before._array)  # another thread has aliased what the derivative was to keep
        copy_into(target._array, values)
    if before is None or array.dtype.kind in "biu":
        return target

    history = result._edge
    if history is None or result._array.dtype != array.dtype:
        rule: Rule = (before, zero_gradient) if history is None else (result, identity)
        history = record("ToCopyBackward0", wrap_shared(target._array), rule)._edge
        assert history is not None
    elif isinstance(history[0], Node):
        _watch_target(history[0], result, target)
    move_history(target, history)
    return target


def _watch_target(node: Node, result: Tensor, target: Tensor) -> None:
    """A derivative that saved the result must now watch the target for later writes."""
    for slot, value in enumerate(node._saved):
        if type(value) is SavedOutput and value._storage is result._storage:
            value._array, value._private, value._storage = target._array, target._private, target._storage
            node._versions = (*node._versions[:slot], target._storage.version, *node._versions[slot + 1 :])


def _check_cast(name: str, values: Array, target: Array) -> None:
    if values.dtype != target.dtype and not can_cast(FROM_NUMPY[values.dtype], FROM_NUMPY[target.dtype]):
        raise RuntimeError(
            f"{name}: result type {FROM_NUMPY[values.dtype]} can't be cast to the desired output type "
            f"{FROM_NUMPY[target.dtype]}"
        )


@fast_path
def into_out(result: Tensor, out: Tensor | None) -> Tensor:
    """Return `result`, or put it in an `out=` argument, which if it has another shape takes its layout too."""
    if out is None:
        return result
    require_tensor("op", out, "out")
    if mode.enabled and (result._requires_grad or edge_of(out)):
        raise RuntimeError("functions with out= arguments don't support autograd, but an argument requires grad")
    values: Any = result._array
    _check_cast("out=", values, out._array)
    check_writable("out=", out, recorded=False)
    if out._array.shape != values.shape:
        _resize_like(out, result)
    copy_into(writable_array(out), values)
    commit(out, None)
    if observers:
        notify(Observer.after_write, "out=", out, (result,))
    return out


def into_row_major_out(result: Tensor, out: Tensor | None) -> Tensor:
    """`into_out`, for the few ops that make a resized `out` contiguous however their result lies."""
    if out is None:
        return result
    return into_out(result.contiguous(), out)


def _resize_like(out: Tensor, result: Tensor) -> None:
    values = result._array
    order = memory_order(values) if is_strided(result) and is_dense(values) else range(values.ndim)
    shape = [values.shape[axis] for axis in order]
    if out._array.size >= values.size and out._array.flags.c_contiguous:
        memory = out._array.reshape(-1)[: values.size].reshape(shape)
    else:
        memory, out._view = empty(shape, out._array.dtype, out._array), None
        out._storage = Storage().with_own_version(out._storage.version)
    out._array = memory.transpose(inverse_permutation(order))
    out._private = out._private and out._array.flags.c_contiguous
