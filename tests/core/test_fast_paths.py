"""The fast paths in C++ leave behind what their Python functions would."""

import gc
import itertools
import sys

import numpy as np
import pytest

import rushlight as torch
from rushlight._core import engine
from rushlight._core.graph import Node, SavedOutput
from rushlight._core.tensor_base import TensorBase
from rushlight._kernels import backend
from rushlight._kernels.gate import native
from tests.support.samples import SAMPLES

pytestmark = pytest.mark.skipif(not backend.enabled, reason="the fast paths need the kernels")
WITH_INPUTS = [sample for sample in SAMPLES if sample.shapes]


def describe(value, seen):
    """Everything in a tensor or a node, with a number for each object, so that what is shared shows."""
    if isinstance(value, tuple | list):
        return [describe(each, seen) for each in value]
    if isinstance(value, np.ndarray):
        return value.dtype, value.shape, value.strides, value.tobytes()
    if callable(value):
        return getattr(value, "__qualname__", type(value))
    slots = [name for cls in type(value).__mro__ for name in getattr(cls, "__slots__", ()) if name[:2] != "__"]
    if not type(value).__module__.startswith("rushlight") or not slots:
        return value if isinstance(value, int | str | np.dtype | None) else type(value)
    if id(value) in seen:
        return seen[id(value)][0]
    seen[id(value)] = len(seen), value
    return {name: describe(getattr(value, name, "unset"), seen) for name in slots if name != "_sequence"}


def both_ways(program):
    described = []
    for is_fast in (False, True):
        native.use_fast_paths(is_fast)
        described.append([describe(state, {}) for state in program()])
    return described


@pytest.mark.parametrize("part", range(8))
def test_every_sample_gives_the_same_graph_and_gradients(part):
    for sample in WITH_INPUTS[part::8]:

        def program(sample=sample):
            inputs = [torch.tensor(array, requires_grad=sample.order > 0) for array in sample.arrays(np.float32)]
            results = sample.run(torch, *inputs)
            yield results
            if recorded := [result for result in results if result.requires_grad]:
                seeds = [torch.ones_like(result) for result in recorded]
                yield torch.autograd.grad(
                    recorded, inputs, seeds, create_graph=sample.order > 1, retain_graph=True, allow_unused=True
                )
                torch.autograd.backward(recorded, seeds)
                yield inputs, results

        slow, fast = both_ways(program)
        assert fast == slow, str(sample)


def test_the_description_tells_graphs_apart():
    x = torch.ones(2, requires_grad=True)
    assert describe(x * x, {}) == describe(x * x, {}) != describe(x * x.detach().requires_grad_(), {})


@pytest.mark.parametrize("size", [3, 2000, 20_000])
def test_gradients_that_meet_are_summed_alike(size):
    def program():
        x = torch.linspace(-1, 1, 2 * size).view(2, size).requires_grad_()
        y = x.relu() * 1
        view = y[0]
        with torch.no_grad():
            unrecorded = y[1:][:, :2]
        y[1] *= 2
        loss = (view * x).sum() + (x + x).tanh().sum() + (x.double() * x[:1]).mean()
        yield loss, view, unrecorded
        loss.backward(retain_graph=True)
        loss.backward()
        yield x, loss

    slow, fast = both_ways(program)
    assert fast == slow


@pytest.mark.parametrize("dtype", [torch.bool, torch.uint8, torch.int32, torch.int64, torch.float64])
def test_other_types_and_numbers_are_promoted_alike(dtype):
    def program():
        x = torch.tensor([[0, 1, 2], [3, 4, 5]]).to(dtype)
        others = [x.flip(0), x[0], x[0, 1], x.t().contiguous().t(), x.long(), x.float(), True, 2, 300, 2**63, 0.5]
        for op, other in itertools.product(
            ["add", "mul", "truediv", "floordiv", "mod", "pow", "and", "lshift", "eq", "lt"], others
        ):
            try:
                yield getattr(x, f"__{op}__")(other)
            except (RuntimeError, OverflowError) as error:
                yield str(error)

    slow, fast = both_ways(program)
    assert fast == slow


def random_view(random, shape, dtype):
    """A tensor that broadcasts to `shape`: perhaps a slice, transposed or expanded."""
    shape = shape[random.integers(len(shape)) if random.random() < 0.2 else 0 :]
    own = [1 if random.random() < 0.15 else size for size in shape]
    order = random.permutation(len(own)) if random.random() < 0.3 else np.arange(len(own))
    stored = [2 * own[axis] for axis in order]
    whole = torch.arange(np.prod(stored)).to(dtype).view(stored).permute(np.argsort(order).tolist())
    view = whole[tuple(slice(size) if random.random() < 0.7 else slice(0, None, 2) for size in own)]
    view = view.contiguous() if random.random() < 0.2 else view
    return view.expand(shape) if random.random() < 0.3 else view


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.int64])
def test_results_of_views_lie_alike(dtype):
    def program():
        random = np.random.default_rng(0)
        for _ in range(1500):
            shape = random.choice(4, random.integers(2, 6), p=[0.01, 0.3, 0.39, 0.3]).tolist()
            x, y = random_view(random, shape, dtype), random_view(random, shape, dtype)
            results = x * y, x > y, x == 2, torch.where(y > 1, x, y), x.neg() + y
            yield [(str(result.stride()), result.contiguous().numpy().tobytes().hex()) for result in results]
            yield x.unbind(-1), y.chunk(2)[0][..., :1].unbind()

    slow, fast = both_ways(program)
    assert fast == slow


CALLS = """
x[1, ...]; x[..., 1]; x[0, ..., None, 1]; x[:, ::2]; x[::0]; x[::-1]; x[..., 0, ...]; x[0, 0, 0, 0]; x[2]
x[...]
x.fill_(3); x.fill_(2.5); x.fill_(2**60 + 1); x.fill_(1e39); x.fill_(-1e999); x.fill_(2**64); x[1].zero_()
x.copy_(x[0].clone()); x.copy_(x[0]); x[1].copy_(x[0]); x.copy_(x[:, :2]); x.data.zero_()
x[:1].expand(2, 3, 4).copy_(x)
x.__setitem__(k, 1); x.__setitem__(k + 1, 1); x.__setitem__(m, 1); x.__setitem__(m[0], 1)
x.__setitem__((k, k), 1)
x.sum(); x.sum((1, 2)); x.sum((2, 1)); x.sum((0, 2)); x.sum((1, -2)); x.sum(3); x.sum(()); x.amax(1); x.prod(0)
torch.cat([x, x], -1); torch.cat([x, x[0]]); torch.cat([x, m]); torch.cat([x], 3); torch.stack([x, x], 1)
torch.cat([])
x * m; m * x; x * k[:, None, None]; (k[0] + 300) * x; x[0, 0, 1] * k; x.mul_(m); m.mul_(x); x.mT + m.mT
x.lerp(x, m)
torch.where(m, x, 0); torch.where(m[:, :2], x, x); x @ x.mT; x @ x[0, 0]; x[0, 0] @ x.mT; x.new_ones(2, -1)
x.shape[1:]
"""


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.bfloat16, torch.int64, torch.uint8, torch.bool])
def test_writes_keys_and_mixed_types_are_alike_with_their_errors(dtype):
    for call in CALLS.strip().replace("\n", "; ").split("; "):

        def program(call=call):
            numbers = torch.arange(24).view(2, 3, 4)
            tensors = {"x": numbers.to(dtype), "m": numbers % 3 == 0, "k": torch.tensor([1, 0])}
            try:
                yield eval(call, {"torch": torch, **tensors})
            except (RuntimeError, IndexError, TypeError, ValueError, OverflowError) as error:
                yield repr(error)
            yield list(tensors.values())

        slow, fast = both_ways(program)
        assert fast == slow, call


def step(weight, x):
    (torch.nn.functional.linear(x, weight).tanh()[:, 1:].reshape(-1) * 2).exp().sum().backward()


def test_a_plain_step_runs_none_of_the_bookkeeping_in_python(monkeypatch):
    # As in a process that has never run `vmap`.
    monkeypatch.setattr(engine, "batching", None)
    entered = set()
    sys.setprofile(lambda frame, event, _: event == "call" and entered.add(frame.f_code.co_name))
    try:
        step(torch.ones(3, 2, requires_grad=True), torch.ones(4, 2))
    finally:
        sys.setprofile(None)
    assert "tanh" in entered
    assert not entered & {"record", "rule_node", "compute", "view_of", "_search", "_visit", "_restore", "matmul"}


def test_no_reference_is_lost_or_kept():
    weight, x = torch.ones(3, 2, requires_grad=True), torch.ones(4, 2)
    watched = weight, x, x._array, x._storage, x._array.dtype

    def counts():
        gc.collect()
        alive = sum(isinstance(each, TensorBase | Node | SavedOutput) for each in gc.get_objects())
        return alive, [sys.getrefcount(each) for each in watched]

    step(weight, x)
    before, blocks = counts(), sys.getallocatedblocks()
    for _ in range(1000):
        step(weight, x)
        with pytest.raises(RuntimeError):
            x + weight
    assert counts() == before
    assert sys.getallocatedblocks() - blocks < 500
