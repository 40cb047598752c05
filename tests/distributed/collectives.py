"""Checks that every rank of a job runs."""

import os
import time
from datetime import timedelta
from unittest import mock

import pytest

import rushlight as torch
from rushlight import distributed as dist
from rushlight._base import dtypes
from rushlight.distributed import ReduceOp, _transfers
from rushlight.utils.data import DataLoader, DistributedSampler
from tests.distributed.jobs import run_checks

RANK, SIZE = int(os.environ.get("RANK", "0")), int(os.environ.get("WORLD_SIZE", "1"))
LAST = SIZE - 1


def values(rank, dtype=torch.float32):
    return ((torch.arange(6).view(2, 3) + rank) % 4).to(dtype)


def everyones(dtype=torch.float32):
    return torch.stack([values(rank, dtype) for rank in range(SIZE)])


def strided(tensor):
    return torch.zeros(3, 4, dtype=tensor.dtype)[:, ::2].T.copy_(tensor)


def misaligned(tensor):
    memory = torch.frombuffer(bytearray(tensor.nbytes + 1), dtype=tensor.dtype, offset=1)
    return memory.view(tensor.shape).copy_(tensor)


def same(tensor, expected):
    assert tensor.tolist() == expected.tolist()


def check_start():
    assert not dist.is_initialized()
    # Ranks that MPI did not start learn their places here.
    dist.init_process_group("mpi")
    dist.destroy_process_group()
    for error, arguments in [
        (ValueError, {"rank": RANK + 1}),
        (ValueError, {"init_method": f"tcp://127.0.0.1:1?world_size={SIZE + 1}"}),
        (RuntimeError, {"backend": "nccl"}),
        (AssertionError, {"backend": "pigeon"}),
        (TypeError, {"timeout": 3}),
    ]:
        with pytest.raises(error):
            dist.init_process_group(**arguments)
    dist.init_process_group("GLOO", "tcp://127.0.0.1:1", rank=RANK, world_size=SIZE)
    assert (dist.get_rank(), dist.get_world_size(), dist.get_backend()) == (RANK, SIZE, "gloo")


def check_every_type_and_layout():
    for dtype in dtypes.ALL:
        for lay_out in (torch.clone, strided, misaligned):
            dist.all_reduce(total := lay_out(values(RANK, dtype)))
            same(total, (everyones().bool() if dtype is torch.bool else everyones()).sum(0).to(dtype))
            dist.broadcast(copy := lay_out(values(RANK, dtype)), LAST)
            same(copy, values(LAST, dtype))
            dist.all_gather(parts := [lay_out(copy) for _ in range(SIZE)], lay_out(values(RANK, dtype)))
            same(torch.stack(parts), everyones(dtype))
    for shape in ((), (0, 2)):
        dist.all_reduce(total := torch.ones(shape, requires_grad=True), ReduceOp.AVG)
        dist.broadcast(total, 0)
        same(total, torch.ones(shape))


def check_complex_numbers_keep_both_parts():
    for dtype in (torch.complex64, torch.complex128):
        whole = everyones(dtype) * (1 + 2j) + 1j
        for op, expected in [("SUM", whole.sum(0)), ("AVG", whole.mean(0)), ("PRODUCT", whole.prod(0))]:
            dist.all_reduce(total := strided(whole[RANK]), ReduceOp[op])
            torch.testing.assert_close(total, expected)
        dist.all_gather_into_tensor(gathered := torch.zeros_like(whole), whole[RANK])
        same(gathered, whole)
        dist.reduce_scatter_tensor(mine := torch.zeros_like(whole[0]), whole)
        same(mine, SIZE * whole[RANK])
        dist.all_to_all_single(gathered, whole)
        same(gathered, whole[RANK].expand_as(whole))


def check_reductions():
    for op, method in {"AVG": "mean", "PRODUCT": "prod", "MIN": "amin", "MAX": "amax"}.items():
        dist.reduce(result := values(RANK), LAST, ReduceOp[op])
        same(result, getattr(everyones(), method)(0) if RANK == LAST else values(RANK))
    dist.all_reduce(bits := torch.tensor(1 << RANK), ReduceOp.BOR)
    assert bits == 2**SIZE - 1
    dist.reduce_scatter(mine := values(0), list(everyones() * RANK))
    same(mine, values(RANK) * sum(range(SIZE)))
    dist.reduce_scatter_tensor(mine, everyones())
    same(mine, values(RANK) * SIZE)


def check_gather_and_scatter():
    dist.gather(values(RANK), parts := [torch.empty(2, 3) for _ in range(SIZE * (RANK == 0))])
    dist.scatter(mine := torch.empty(2, 3), [part + 1 for part in parts])
    same(mine, values(RANK) + 1)
    dist.all_gather_into_tensor(whole := torch.empty(2 * SIZE, 3), strided(values(RANK)))
    same(whole, everyones().flatten(0, 1))


def check_collectives_with_gradients():
    x = torch.full((2,), dist.get_rank() + 1.0, requires_grad=True)
    parts, size = dist.nn.all_gather(x), dist.get_world_size()
    assert [part[0].item() for part in parts] == list(range(1, size + 1))
    ((dist.get_rank() + 1) * torch.cat(parts).square().sum() + dist.nn.all_reduce(x).sum()).backward()
    assert x.grad.tolist() == [size * (size + 1) * (dist.get_rank() + 1) + size] * 2


def check_objects():
    dist.all_gather_object(objects := [None] * SIZE, {"text": "x" * RANK, "tensor": values(RANK)})
    assert [len(each["text"]) for each in objects] == list(range(SIZE))
    same(objects[LAST]["tensor"], values(LAST))
    dist.broadcast_object_list(objects := [RANK, None], LAST)
    assert objects == [LAST, None]
    dist.gather_object(RANK, objects := [None] * SIZE * (RANK == 0))
    dist.scatter_object_list(mine := [None], [-each for each in objects])
    assert mine == [-RANK]


def check_work_handles():
    tensors = [strided(values(RANK)), torch.full((300_000,), 1.0)]
    works = [dist.all_reduce(tensor, async_op=True) for tensor in tensors]
    assert all(work.wait() and work.is_completed() for work in reversed(works))
    same(works[0].result()[0], everyones().sum(0))
    assert (tensors[1] == SIZE).all()


def check_messages():
    sent = dist.isend(strided(values(RANK)), (RANK + 1) % SIZE, tag=7)
    received = strided(values(0))
    assert dist.recv(received, tag=7) == (RANK - 1) % SIZE
    sent.wait()
    same(received, values((RANK - 1) % SIZE))
    for count in (1, 3):
        if RANK == 0:
            dist.send(torch.ones(count), 1)
        elif RANK == 1:
            with pytest.raises(RuntimeError, match="recv of 2 float32"):
                dist.recv(torch.ones(2), 0)


def check_all_to_all():
    def part(sender, receiver):
        return torch.full((sender * (receiver + 1) * 20_000, 2), 10 * sender + receiver)

    sent, expected = [part(RANK, rank) for rank in range(SIZE)], [part(rank, RANK) for rank in range(SIZE)]
    with mock.patch.object(_transfers, "PIECE_BYTES", 100_000):
        received = [torch.zeros(2, len(each), dtype=torch.int64).T for each in expected]
        first = dist.all_to_all(received, sent, async_op=True)
        whole = torch.zeros_like(torch.cat(expected))
        dist.all_to_all_single(whole, torch.cat(sent), list(map(len, expected)), list(map(len, sent)))
        first.wait()
    assert torch.equal(whole, torch.cat(expected))
    assert torch.equal(whole, torch.cat(received))
    dist.all_to_all_single(x := (torch.arange(SIZE) + 10 * RANK).bfloat16(), x)
    same(x, torch.arange(SIZE) * 10 + RANK)
    for error, words, call in [
        (RuntimeError, f"into {SIZE} equal parts", lambda: dist.all_to_all_single(x, torch.ones(SIZE + 1))),
        (RuntimeError, r"output.*sizes \[9\]", lambda: dist.all_to_all_single(x, x, [9])),
        (ValueError, "bfloat16.*float32", lambda: dist.all_to_all_single(x, x.float())),
        (RuntimeError, "got 1", lambda: dist.all_to_all([x], [x])),
        (RuntimeError, "expected 1 from rank 0, which sent 2", lambda: dist.all_to_all_single(x, x.repeat(2))),
    ]:
        with pytest.raises(error, match=words):
            call()
    same(x, torch.arange(SIZE) * 10 + RANK)


def check_groups():
    group, total = dist.new_group(range(1, SIZE)), torch.tensor(RANK)
    if RANK == 0:
        assert (group, dist.get_rank(group)) == (dist.GroupMember.NON_GROUP_MEMBER, -1)
        with pytest.warns(UserWarning, match="not in the given group"):
            dist.all_reduce(total, group=group)
        return
    assert (dist.get_rank(group), dist.get_global_rank(group, 0)) == (RANK - 1, 1)
    dist.broadcast(total, LAST, group)
    assert total == LAST
    dist.destroy_process_group(group)
    with pytest.raises(ValueError, match="destroyed"):
        dist.barrier(group)


def check_bad_input():
    x = torch.ones(3)
    for error, words, call in [
        (RuntimeError, "out of step.* float32", lambda: dist.all_reduce(torch.ones(RANK + 1))),
        (RuntimeError, "out of step", lambda: dist.broadcast(x, RANK)),
        (RuntimeError, "out of step", lambda: dist.barrier() if RANK else dist.all_reduce(x)),
        (RuntimeError, "AVG", lambda: dist.all_reduce(x.long(), ReduceOp.AVG)),
        (RuntimeError, "single memory location", lambda: dist.all_reduce(x.expand(2, 3))),
        (RuntimeError, "src is 9", lambda: dist.broadcast(x, 9)),
        (RuntimeError, "got 1", lambda: dist.all_gather([x], x)),
        (ValueError, "float64", lambda: dist.all_gather([x.double()] * SIZE, x)),
        (ValueError, "another rank", lambda: dist.send(x, RANK)),
        (ValueError, r"\[0, 0\]", lambda: dist.new_group([0, 0])),
        (TypeError, "list", lambda: dist.all_reduce([x])),
    ]:
        with pytest.raises(error, match=words):
            call()
    same(x, torch.ones(3))


def check_any_tag_in_any_order():
    tags = [2**31 - 1, 2**31 - 1 - 2**15, 0, 0]
    if RANK == 0:
        for work in [dist.isend(torch.full((50_000,), index), LAST, tag=tag) for index, tag in enumerate(tags)]:
            work.wait()
    elif RANK == LAST:
        for index in (2, 1, 3, 0):
            assert dist.recv(received := torch.zeros(50_000, dtype=torch.int64), tag=tags[index]) == 0
            assert received.unique().tolist() == [index]
    with pytest.raises(RuntimeError, match="negative"):
        dist.send(torch.ones(1), (RANK + 1) % SIZE, tag=-1)


def check_large_tensors_travel_in_pieces():
    def filled(call):
        call(tensors := [values(-1) for _ in range(SIZE)])
        return torch.stack(tensors)

    with mock.patch.object(_transfers, "PIECE_BYTES", 20):
        dist.broadcast(x := values(RANK), LAST)
        same(x, values(LAST))
        dist.all_reduce(x := values(RANK))
        same(x, everyones().sum(0))
        same(filled(lambda tensors: dist.all_gather(tensors, values(RANK))), everyones())
        gathered = filled(lambda tensors: dist.gather(values(RANK), tensors if RANK == LAST else None, LAST))
        assert torch.equal(gathered, everyones()) == (RANK == LAST)
        dist.scatter(x, list(everyones()) if RANK == 0 else None)
        same(x, values(RANK))
        dist.all_gather_object(objects := [None] * SIZE, "word" * RANK)
        assert objects == ["word" * rank for rank in range(SIZE)]
        sending = dist.isend(values(RANK), (RANK + 1) % SIZE)
        dist.recv(x, (RANK - 1) % SIZE)
        sending.wait()
        same(x, values((RANK - 1) % SIZE))


def check_loader_workers():
    loader = DataLoader(range(12), 2, sampler=DistributedSampler(range(12)), num_workers=2)
    seen = torch.zeros(12)
    for batch in loader:
        seen[batch] += 1
        dist.barrier()
    dist.all_reduce(seen)
    same(seen, torch.ones(12))


def check_timeout_and_idle_waiting():
    group = dist.new_group()
    if RANK == 0:
        before = time.process_time()
        with pytest.raises(dist.DistBackendError, match="timed out after 1 s"):
            dist.barrier(group, timeout=timedelta(seconds=1))
        assert time.process_time() - before < 0.3
    dist.barrier()


if __name__ == "__main__":
    run_checks(globals())
