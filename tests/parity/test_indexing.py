"""Random keys read, write and fail as they do in PyTorch."""

import numpy as np
import pytest
import torch

import rushlight

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
KEYS_PER_SEED = 250


def random_item(random, sizes):
    """One item of a key for the dimensions that remain, and how many of them it uses."""
    size = sizes[0] if sizes else 1
    kind = random.choice(["int", "slice", "all", "none", "bool", "array", "list", "mask"])
    # Now and then an index lies outside.
    reach = max(size + (random.random() < 0.03), 1)
    if kind == "int":
        index = random.integers(-reach, reach)
        return [int(index), index, np.array(index)][random.integers(3)], 1
    if kind == "slice":
        start, stop = (None if random.random() < 0.4 else int(random.integers(-6, 6)) for _ in range(2))
        return slice(start, stop, int(random.integers(1, 4))), 1
    if kind in ("array", "list"):
        shape = [(2,), (2,), (1,), (3, 1), (3, 2), (0,)][random.integers(6)]
        indices = random.integers(-reach, reach, shape).astype(random.choice(["int64", "int32"]))
        return indices.tolist() if kind == "list" else indices, 1
    if kind == "mask":
        covered = sizes[: random.integers(1, 3)]
        return np.asarray(random.random(covered) < 0.6), len(covered)
    return {"all": (slice(None), 1), "none": (None, 0), "bool": (bool(random.random() < 0.8), 0)}[kind]


def random_key(random, shape):
    items, used = [], 0
    while (used < len(shape) and random.random() < 0.85) or random.random() < 0.05:
        if random.random() < 0.15 and not any(item is ... for item in items):
            item, count = ..., random.integers(max(len(shape) - used, 0) + 1)
        else:
            item, count = random_item(random, shape[used:])
        items.append(item)
        used += count
    return tuple(items)


def cases(seed):
    random = np.random.default_rng(seed)
    for _ in range(KEYS_PER_SEED):
        shape = tuple(map(int, random.choice(5, random.integers(5), p=[0.03, 0.17, 0.3, 0.3, 0.2])))
        yield random, np.asarray(random.normal(size=shape)), random_key(random, shape)


def key_for(library, key):
    return tuple(library.tensor(item) if isinstance(item, np.ndarray) else item for item in key)


def with_derivatives(library, result, inputs):
    """The result, and the first and second derivatives of a weighted sum of its squares."""
    weights = library.arange(1, result.numel() + 1).reshape(result.shape)
    firsts = library.autograd.grad((result * result * weights).sum(), inputs, create_graph=True)
    seconds = library.autograd.grad(sum((each * each).sum() for each in (*firsts, *inputs)), inputs)
    return [each.detach().numpy() for each in (result, *firsts, *seconds)]


def agree(action, array, key, *more):
    """Whether the action succeeded, having checked that it went the same way in both libraries."""
    outcomes = []
    for library in (rushlight, torch):
        try:
            outcomes.append(action(library, library.tensor(array, requires_grad=True), key_for(library, key), *more))
        except (IndexError, RuntimeError) as error:
            outcomes.append(error)
    ours, theirs = outcomes
    place = f"shape {array.shape}, key {key}, {[np.shape(each) for each in more]}"
    if isinstance(ours, IndexError) and not isinstance(theirs, Exception):
        # PyTorch does not look at the indices when nothing is selected. We check them always.
        assert "out of bounds" in str(ours), place
        assert torch.tensor(array)[key_for(torch, key)].numel() == 0, place
        return False
    kinds = [repr(each) if isinstance(each, Exception) else "no error" for each in outcomes]
    assert type(ours) is type(theirs), f"{place}: {kinds[0]}, not {kinds[1]}"
    if isinstance(theirs, Exception):
        return False
    for got, wanted in zip(ours, theirs, strict=True):
        np.testing.assert_allclose(got, wanted, rtol=1e-10, atol=1e-10, strict=True, err_msg=place)
    return True


def read(library, tensor, key):
    result = tensor[key]
    values = [each.copy() for each in with_derivatives(library, result, [tensor])]
    # This reaches the tensor only if the result is a view.
    result.detach().zero_()
    return [*values, tensor.detach().numpy()]


def write(library, tensor, key, value):
    inputs, target = [tensor], tensor.clone()
    if isinstance(value, np.ndarray):
        inputs.append(value := library.tensor(value, requires_grad=True))
    target[key] = value
    return with_derivatives(library, target, inputs)


@pytest.mark.parametrize("seed", range(4))
def test_reading(seed):
    assert sum(agree(read, array, key) for _, array, key in cases(seed)) > KEYS_PER_SEED / 2


@pytest.mark.parametrize("seed", range(4))
def test_writing(seed):
    written = 0
    for random, array, key in cases(seed):
        written += agree(write, array, key, 7)
        try:
            shape = torch.tensor(array)[key_for(torch, key)].shape
        except IndexError:
            continue
        # Values that broadcast: leading dimensions are dropped or added, and others shrink to 1.
        shape = (1, *shape)[random.integers(len(shape) + 2) :]
        values = random.normal(size=[1 if random.random() < 0.2 else size for size in shape])
        written += agree(write, array, key, np.asarray(values))
    assert written > KEYS_PER_SEED
