"""Tensors from one rank to another."""

from __future__ import annotations

import operator

from .._core.argument_errors import explain_errors
from .._kernels.arrays import Array
from .._tensor import Tensor
from ._buffers import as_bytes, describe, readable, store, writable
from ._groups import Group, get_global_rank, taking_part
from ._process_group import ProcessGroup
from ._work import Work, lock

__all__ = ["irecv", "isend", "recv", "send"]


def isend(
    tensor: Tensor, dst: int | None = None, group: Group = None, tag: int = 0, group_dst: int | None = None
) -> Work | None:
    """Start to send `tensor` to `dst`."""
    if (ranks := taking_part("isend", group)) is None:
        return None
    peer, values = _peer(ranks, "dst", dst, group_dst), readable("send", tensor)
    work = ranks._exchange(f"send of {describe(values)}", [ranks._ranks[peer]], [tensor])
    with lock:
        work._add_all(ranks._mailbox.send(as_bytes(values), peer, _checked(tag)))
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
        peer, senders = None, [rank for rank in ranks._ranks if rank != job.rank]
    else:
        peer = _peer(ranks, "src", src, group_src)
        senders = [ranks._ranks[peer]]
    work = ranks._exchange(f"recv of {describe(values)}", senders, [tensor])
    work._status = job.mpi.Status()

    def take_contents() -> None:
        # A message of the wrong size is taken too, or its sender would wait for ever.
        arrived, requests = ranks._mailbox.take(receive)
        work._add_all(requests, lambda: finish(arrived))

    def finish(arrived: Array) -> None:
        if arrived.size != values.nbytes:
            raise RuntimeError(f"expected {values.nbytes} bytes, but {arrived.size} were sent")
        store(tensor, arrived.view(values.dtype))

    with lock:
        receive = ranks._mailbox.expect(peer, _checked(tag))
        work._add(receive, take_contents)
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


def _checked(tag: int) -> int:
    if operator.index(tag) < 0:
        raise RuntimeError(f"a tag must not be negative, but got {tag}")
    return operator.index(tag)


def _peer(ranks: ProcessGroup, role: str, rank: int | None, group_rank: int | None) -> int:
    ranks._require_usable()
    if (peer := ranks._position(role, rank, group_rank)) == ranks.rank():
        raise ValueError(f"{role} must be another rank, but it is this one, {ranks._job.rank}")
    return peer


explain_errors(globals(), "distributed.")
