"""Tensors from one rank to another."""

from __future__ import annotations

from .._kernels.arrays import empty
from .._tensor import Tensor
from ._buffers import as_bytes, describe, readable, store, writable
from ._groups import Group, get_global_rank, taking_part
from ._process_group import ProcessGroup
from ._work import Work

__all__ = ["irecv", "isend", "recv", "send"]


def isend(
    tensor: Tensor, dst: int | None = None, group: Group = None, tag: int = 0, group_dst: int | None = None
) -> Work | None:
    """Start to send `tensor` to `dst`."""
    if (ranks := taking_part("isend", group)) is None:
        return None
    peer, values = _peer(ranks, "dst", dst, group_dst), readable("send", tensor)
    work = ranks._exchange(f"send of {describe(values)}", [ranks._ranks[peer]], [tensor])
    work._add(ranks._communicator.Isend(as_bytes(values), peer, tag))
    return work


def irecv(
    tensor: Tensor, src: int | None = None, group: Group = None, tag: int = 0, group_src: int | None = None
) -> Work | None:
    """Start to fill `tensor` with the next message that has this `tag`, from `src` or else from any rank."""
    if (ranks := taking_part("irecv", group)) is None:
        return None
    ranks._require_usable()
    job, values = ranks._job, writable("recv", tensor)
    if src is None and group_src is None:
        peer, senders = job.mpi.ANY_SOURCE, [rank for rank in ranks._ranks if rank != job.rank]
    else:
        peer = _peer(ranks, "src", src, group_src)
        senders = [ranks._ranks[peer]]
    work = ranks._exchange(f"recv of {describe(values)}", senders, [tensor])
    status = work._status = job.mpi.Status()
    arrived = empty(values.shape, values.dtype)

    def finish() -> None:
        if status.Get_count() != values.nbytes:
            raise RuntimeError(f"expected {values.nbytes} bytes, but {status.Get_count()} were sent")
        store(tensor, arrived)

    work._add(ranks._communicator.Irecv(as_bytes(arrived), peer, tag), finish)
    return work


def send(
    tensor: Tensor, dst: int | None = None, group: Group = None, tag: int = 0, group_dst: int | None = None
) -> None:
    """`isend`, and wait until `tensor` may be changed again."""
    if work := isend(tensor, dst, group, tag, group_dst):
        work.wait()


def recv(
    tensor: Tensor, src: int | None = None, group: Group = None, tag: int = 0, group_src: int | None = None
) -> int:
    """`irecv`, and wait. Returns the sender's rank in the whole job, or -1 outside the group."""
    work = irecv(tensor, src, group, tag, group_src)
    return get_global_rank(group, work.source_rank()) if work else -1


def _peer(ranks: ProcessGroup, role: str, rank: int | None, group_rank: int | None) -> int:
    ranks._require_usable()
    if (peer := ranks._position(role, rank, group_rank)) == ranks.rank():
        raise ValueError(f"{role} must be another rank, but it is this one, {ranks._job.rank}")
    return peer
