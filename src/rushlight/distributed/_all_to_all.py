"""Collectives in which each rank has something different for every other.

Only two ranks know the size of what passes between them. So the parts travel as messages, which announce their sizes.
"""

from __future__ import annotations

import functools
import itertools
import operator
from collections.abc import Callable, Sequence

from .._core.argument_errors import explain_errors
from .._kernels.arrays import Array, copy_into
from .._tensor import Tensor
from ._buffers import as_bytes, readable, store, writable
from ._groups import Group, taking_part
from ._mailbox import Receive
from ._process_group import ProcessGroup
from ._work import Work, lock

__all__ = ["all_to_all", "all_to_all_single"]

# The tags of users' messages are not negative.
_TAG = -1


def all_to_all(
    output_tensor_list: Sequence[Tensor],
    input_tensor_list: Sequence[Tensor],
    group: Group = None,
    async_op: bool = False,
) -> Work | None:
    """Fill `output_tensor_list[j]` on rank `i` with `input_tensor_list[i]` of rank `j`. Sizes may differ."""
    if (ranks := taking_part("all_to_all", group)) is None:
        return None
    for tensors in (output_tensor_list, input_tensor_list):
        if not isinstance(tensors, list | tuple):
            raise TypeError(f"all_to_all needs lists with a tensor for each rank, but got {type(tensors).__name__}")
        if len(tensors) != ranks.size():
            raise RuntimeError(f"all_to_all needs a tensor for each of {ranks.size()} ranks, but got {len(tensors)}")
    sent = [readable("all_to_all", tensor) for tensor in input_tensor_list]
    outputs = list(output_tensor_list)
    received = [writable("all_to_all", tensor) for tensor in outputs]

    def finish() -> None:
        for tensor, values in zip(outputs, received, strict=True):
            store(tensor, values)

    return _exchange(ranks, sent, received, finish, outputs, async_op)


def all_to_all_single(
    output: Tensor,
    input: Tensor,
    output_split_sizes: Sequence[int] | None = None,
    input_split_sizes: Sequence[int] | None = None,
    group: Group = None,
    async_op: bool = False,
) -> Work | None:
    """`all_to_all` of the parts of two tensors along their first dimension, which by default are equal."""
    if (ranks := taking_part("all_to_all_single", group)) is None:
        return None
    sent = _split("input", readable("all_to_all_single", input), input_split_sizes, ranks.size())
    whole = writable("all_to_all_single", output)
    received = _split("output", whole, output_split_sizes, ranks.size())
    return _exchange(ranks, sent, received, lambda: store(output, whole), [output], async_op)


def _split(role: str, whole: Array, given: Sequence[int] | None, count: int) -> list[Array]:
    rows = len(whole) if whole.ndim else 0
    sizes = [operator.index(size) for size in (() if given is None else given)]
    wanted = f"parts of sizes {sizes}, one for each of {count} ranks" if sizes else f"{count} equal parts"
    sizes = sizes or [rows // count] * count
    if not whole.ndim or len(sizes) != count or min(sizes) < 0 or sum(sizes) != rows:
        raise RuntimeError(f"all_to_all_single cannot split the {role} of shape {list(whole.shape)} into {wanted}")
    return [whole[start:end] for start, end in itertools.pairwise([0, *itertools.accumulate(sizes)])]


def _exchange(
    ranks: ProcessGroup,
    sent: list[Array],
    received: list[Array],
    then: Callable[[], None],
    results: Sequence[Tensor],
    async_op: bool,
) -> Work | None:
    if len(dtypes := {str(part.dtype) for part in (*sent, *received)}) > 1:
        raise ValueError(f"all_to_all needs tensors of one dtype, but got {sorted(dtypes)}")
    work = ranks._collective(f"all_to_all of {sent[0].dtype} values", results=results, async_op=True)
    assert work is not None
    arrived: list[Array] = []

    def take_contents(receive: Receive) -> None:
        contents, requests = ranks._mailbox.take(receive)
        arrived.append(contents)
        is_last = len(arrived) == len(received)
        work._add_all(requests, finish if is_last else None)

    def finish() -> None:
        """It comes after the sends, so an output may share memory with an input."""
        for rank, part, contents in zip(ranks._ranks, received, arrived, strict=True):
            if contents.size != part.nbytes:
                raise RuntimeError(
                    f"expected {part.size} from rank {rank}, which sent {contents.size // part.itemsize}"
                )
        for part, contents in zip(received, arrived, strict=True):
            copy_into(part, contents.view(part.dtype).reshape(part.shape))
        then()

    with lock:
        for peer in range(ranks.size()):
            receive = ranks._mailbox.expect(peer, _TAG)
            work._add(receive, functools.partial(take_contents, receive))
        for peer, part in enumerate(sent):
            work._add_all(ranks._mailbox.send(as_bytes(part), peer, _TAG))
    if async_op:
        return work
    work.wait()
    return None


explain_errors(globals(), "distributed.")
