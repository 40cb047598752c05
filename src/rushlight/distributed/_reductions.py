"""Collectives that combine the ranks' tensors, element by element."""

from __future__ import annotations

import enum
from collections.abc import Callable, Sequence
from typing import ClassVar

from .._core.argument_errors import explain_errors
from .._kernels.arrays import FLOAT32, Array, cast, copy, widen
from .._tensor import Tensor
from . import _transfers
from ._buffers import describe, readable, require_multiple, stacked, store, writable
from ._groups import Group, taking_part
from ._process_group import ProcessGroup
from ._work import Work

__all__ = ["ReduceOp", "all_reduce", "reduce", "reduce_scatter", "reduce_scatter_single", "reduce_scatter_tensor"]


class ReduceOp(enum.Enum):
    """How values are combined. `AVG` needs floating-point numbers, and the last three work on bits."""

    SUM, AVG, PRODUCT, MIN, MAX, BAND, BOR, BXOR = range(8)

    # PyTorch has a class for the operations and another for their kinds, and libraries test for either.
    RedOpType: ClassVar[type[ReduceOp]]


ReduceOp.RedOpType = ReduceOp

_MPI_NAMES = {"AVG": "SUM", "PRODUCT": "PROD"}
_FOR_BOOLEANS = {
    "SUM": "LOR", "MAX": "LOR", "BOR": "LOR", "PRODUCT": "LAND", "MIN": "LAND", "BAND": "LAND", "BXOR": "LXOR",
}  # fmt: skip


def all_reduce(tensor: Tensor, op: ReduceOp = ReduceOp.SUM, group: Group = None, async_op: bool = False) -> Work | None:
    """Give every rank's `tensor` the combination of all."""
    if (ranks := taking_part("all_reduce", group)) is None:
        return None
    return _combine("all_reduce", ranks, writable("all_reduce", tensor), op, tensor, lambda whole: whole, async_op)


def reduce(
    tensor: Tensor,
    dst: int | None = None,
    op: ReduceOp = ReduceOp.SUM,
    group: Group = None,
    async_op: bool = False,
    group_dst: int | None = None,
) -> Work | None:
    """Give `tensor` on `dst` the combination of all. On other ranks it stays as it is."""
    if (ranks := taking_part("reduce", group)) is None:
        return None
    root = ranks._position("dst", dst, group_dst)
    name, is_root = f"reduce to rank {ranks._ranks[root]}", ranks.rank() == root
    values = writable("reduce", tensor) if is_root else readable("reduce", tensor).copy()
    return _combine(name, ranks, values, op, tensor, lambda whole: whole if is_root else tensor._array, async_op)


def reduce_scatter(
    output: Tensor,
    input_list: Sequence[Tensor],
    op: ReduceOp = ReduceOp.SUM,
    group: Group = None,
    async_op: bool = False,
) -> Work | None:
    """Give `output` on rank `i` the combination of every rank's `input_list[i]`."""
    if (ranks := taking_part("reduce_scatter", group)) is None:
        return None
    rows = stacked("reduce_scatter", input_list, ranks.size(), writable("reduce_scatter", output))
    return _combine("reduce_scatter", ranks, rows, op, output, lambda whole: whole[ranks.rank()], async_op)


def reduce_scatter_single(
    output: Tensor, input: Tensor, op: ReduceOp = ReduceOp.SUM, group: Group = None, async_op: bool = False
) -> Work | None:
    """`reduce_scatter` of the equal parts of one tensor."""
    if (ranks := taking_part("reduce_scatter_single", group)) is None:
        return None
    values, mine = readable("reduce_scatter_single", input), writable("reduce_scatter_single", output)
    require_multiple("reduce_scatter_single", values, ranks.size(), mine)
    rows = values.reshape(ranks.size(), mine.size).copy()
    return _combine("reduce_scatter", ranks, rows, op, output, lambda whole: whole[ranks.rank()], async_op)


reduce_scatter_tensor = reduce_scatter_single


def _combine(
    name: str,
    ranks: ProcessGroup,
    values: Array,
    op: ReduceOp,
    output: Tensor,
    select: Callable[[Array], Array],
    async_op: bool,
) -> Work | None:
    """Combine `values` on every rank, overwriting them, and store what `select` takes of them in `output`."""
    is_8_bit_float = values.itemsize == 1 and values.dtype.kind in "fV"
    wide, operation = cast(values, FLOAT32) if is_8_bit_float else widen(values), _operation(op, values)
    if not wide.flags.aligned:
        wide = copy(wide)  # MPI computes on typed memory

    def finish() -> None:
        if op is ReduceOp.AVG:
            wide[...] /= ranks.size()
        store(output, select(wide))

    return ranks._collective(
        f"{name} ({op.name}) of {describe(values)}",
        lambda communicator: _transfers.all_reduce(communicator, wide, operation),
        finish,
        [output],
        async_op,
    )


def _operation(op: ReduceOp, values: Array) -> str:
    """MPI's name for it."""
    if not isinstance(op, ReduceOp):
        raise TypeError(f"op must be a ReduceOp, but got {op!r}")
    is_whole = values.dtype.kind in "biu"
    if op in ((ReduceOp.AVG,) if is_whole else (ReduceOp.BAND, ReduceOp.BOR, ReduceOp.BXOR)):
        raise RuntimeError(f"{op} cannot combine {values.dtype} tensors")
    if values.dtype.kind == "c" and op in (ReduceOp.MAX, ReduceOp.MIN):
        raise RuntimeError(f"{op} cannot combine {values.dtype} tensors, which have no order")
    if values.dtype.kind == "b":
        return _FOR_BOOLEANS[op.name]
    return _MPI_NAMES.get(op.name, op.name)


explain_errors(globals(), "distributed.")
