"""Collectives that move tensors. With `async_op`, each returns a `Work` at once.

`src` and `dst` are ranks in the whole job, and `group_src` and `group_dst` are ranks in the group.
"""

from __future__ import annotations

from collections.abc import Sequence
from datetime import timedelta

from .._core.argument_errors import explain_errors
from .._core.writes import check_writable
from .._tensor import Tensor
from . import _transfers
from ._buffers import describe, readable, require_multiple, rows_for, stacked, store, store_rows, writable
from ._groups import Group, taking_part
from ._work import Work

__all__ = [
    "all_gather", "all_gather_into_tensor", "all_gather_single", "barrier", "broadcast", "gather", "monitored_barrier",
    "scatter",
]  # fmt: skip


def barrier(
    group: Group = None,
    async_op: bool = False,
    device_ids: Sequence[int] | None = None,  # noqa: ARG001 - only NCCL needs a device to wait on
    timeout: timedelta | None = None,
) -> Work | None:
    """Wait until every rank has come here."""
    if (ranks := taking_part("barrier", group)) is None:
        return None
    return ranks._collective("barrier", async_op=async_op, timeout=timeout)


def monitored_barrier(
    group: Group = None,
    timeout: timedelta | None = None,
    wait_all_ranks: bool = False,  # noqa: ARG001 - it only words PyTorch's error
) -> None:
    """`barrier`, with a time limit of its own."""
    barrier(group, timeout=timeout)


def broadcast(
    tensor: Tensor, src: int | None = None, group: Group = None, async_op: bool = False, group_src: int | None = None
) -> Work | None:
    """Give every rank's `tensor` the values that it has on `src`."""
    if (ranks := taking_part("broadcast", group)) is None:
        return None
    root = ranks._position("src", src, group_src)
    is_root = ranks.rank() == root
    values = (readable if is_root else writable)("broadcast", tensor)
    return ranks._collective(
        f"broadcast of {describe(values)} from rank {ranks._ranks[root]}",
        lambda communicator: _transfers.broadcast(communicator, values, root),
        None if is_root else lambda: store(tensor, values),
        [tensor],
        async_op,
    )


def all_gather(tensor_list: list[Tensor], tensor: Tensor, group: Group = None, async_op: bool = False) -> Work | None:
    """Fill `tensor_list` with each rank's `tensor`."""
    if (ranks := taking_part("all_gather", group)) is None:
        return None
    mine = readable("all_gather", tensor)
    rows, outputs = rows_for("all_gather", tensor_list, ranks.size(), mine), _outputs("all_gather", tensor_list)
    return ranks._collective(
        f"all_gather of {describe(mine)}",
        lambda communicator: _transfers.all_gather(communicator, mine, rows),
        lambda: store_rows(outputs, rows),
        outputs,
        async_op,
    )


def all_gather_single(
    output_tensor: Tensor, input_tensor: Tensor, group: Group = None, async_op: bool = False
) -> Work | None:
    """Fill `output_tensor` with each rank's `input_tensor`, one after another."""
    if (ranks := taking_part("all_gather_single", group)) is None:
        return None
    # A copy, since the input may be a slice of the output.
    mine, whole = readable("all_gather_single", input_tensor).copy(), writable("all_gather_single", output_tensor)
    require_multiple("all_gather_single", whole, ranks.size(), mine)
    return ranks._collective(
        f"all_gather of {describe(mine)}",
        lambda communicator: _transfers.all_gather(communicator, mine, whole),
        lambda: store(output_tensor, whole),
        [output_tensor],
        async_op,
    )


all_gather_into_tensor = all_gather_single


def gather(
    tensor: Tensor,
    gather_list: list[Tensor] | None = None,
    dst: int | None = None,
    group: Group = None,
    async_op: bool = False,
    group_dst: int | None = None,
) -> Work | None:
    """On `dst`, which is rank 0 by default, fill `gather_list` with each rank's `tensor`."""
    if (ranks := taking_part("gather", group)) is None:
        return None
    root, mine = ranks._position("dst", dst, group_dst, default=0), readable("gather", tensor)
    is_root = ranks.rank() == root
    if gather_list and not is_root:
        raise ValueError(f"only the destination takes a gather_list, but rank {ranks._job.rank} was given one")
    rows = rows_for("gather", gather_list if is_root else [], ranks.size() * is_root, mine)
    outputs = _outputs("gather", gather_list or [])
    return ranks._collective(
        f"gather of {describe(mine)} to rank {ranks._ranks[root]}",
        lambda communicator: _transfers.gather(communicator, mine, rows, root),
        lambda: store_rows(outputs, rows),
        outputs,
        async_op,
    )


def scatter(
    tensor: Tensor,
    scatter_list: list[Tensor] | None = None,
    src: int | None = None,
    group: Group = None,
    async_op: bool = False,
    group_src: int | None = None,
) -> Work | None:
    """Fill each rank's `tensor` with its entry in the `scatter_list` of `src`, which is rank 0 by default."""
    if (ranks := taking_part("scatter", group)) is None:
        return None
    root, mine = ranks._position("src", src, group_src, default=0), writable("scatter", tensor)
    is_root = ranks.rank() == root
    if scatter_list and not is_root:
        raise ValueError(f"only the source takes a scatter_list, but rank {ranks._job.rank} was given one")
    rows = stacked("scatter", scatter_list if is_root else [], ranks.size() * is_root, mine)
    return ranks._collective(
        f"scatter of {describe(mine)} from rank {ranks._ranks[root]}",
        lambda communicator: _transfers.scatter(communicator, rows, mine, root),
        lambda: store(tensor, mine),
        [tensor],
        async_op,
    )


def _outputs(name: str, tensors: Sequence[Tensor]) -> list[Tensor]:
    for tensor in tensors:
        check_writable(name, tensor, recorded=False)
    return list(tensors)


explain_errors(globals(), "distributed.")
