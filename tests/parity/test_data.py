"""Datasets, samplers, collation and the loader's random numbers, compared with PyTorch."""

import collections
import inspect
import itertools
import random
import types

import numpy as np
import pytest
import torch

import rushlight

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

NAMES = """Dataset IterableDataset TensorDataset StackDataset ConcatDataset ChainDataset Subset random_split DataLoader
default_collate default_convert get_worker_info Sampler SequentialSampler RandomSampler SubsetRandomSampler
WeightedRandomSampler BatchSampler DistributedSampler"""

Pair = collections.namedtuple("Pair", "left right")
Frozen = types.MappingProxyType


def draws(lib):
    return lib.rand(1).item(), random.random(), np.random.rand()


def names_in(lib):
    data = lib.utils.data

    class Noisy(data.Dataset):
        def __len__(self):
            return 11

        def __getitem__(self, index):
            info = data.get_worker_info()
            return index, *draws(lib), *((info.id, info.num_workers, info.seed, lib.initial_seed()) if info else ())

    class Stream(data.IterableDataset):
        """Its own iterator, with another length in each worker."""

        def __init__(self, lengths=(9, 15, 8)):
            self.lengths = lengths

        def __iter__(self):
            info = data.get_worker_info()
            self.left = self.lengths[info.id if info else 0]
            return self

        def __next__(self):
            if not self.left:
                raise StopIteration
            self.left -= 1
            return self.left, *draws(lib)

        def __len__(self):
            return 11

    class Eager(data.Sampler):
        def __iter__(self):
            return iter(lib.randperm(11).tolist())

    def lazy_batches():
        while True:
            yield lib.randint(11, (2,)).tolist()

    own = {"Noisy": Noisy, "Stream": Stream, "Eager": Eager, "lazy_batches": lazy_batches}
    return globals() | vars(data) | own | {"lib": lib, "five": range(5), "seeded": lib.Generator().manual_seed(3)}


def plain(value):
    if hasattr(value, "requires_grad"):
        return str(value.dtype), value.shape[:], value.stride(), value.tolist()
    if isinstance(value, collections.abc.Mapping):
        return type(value), {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | collections.deque):
        return type(value), [plain(item) for item in value]
    return repr(value)


def outcome(lib, code, use=lambda value, _: value):
    lib.manual_seed(1), random.seed(1), np.random.seed(1)
    names = names_in(lib)
    return plain(use(eval(code, names), lib)), draws(lib), lib.rand(1, generator=names["seeded"]).item()


@pytest.mark.parametrize("name", NAMES.split())
def test_signatures(name):
    def parameters(lib):
        found = inspect.signature(getattr(lib.utils.data, name)).parameters.values()
        return [(each.name, each.kind, repr(each.default).partition(" object")[0][-9:]) for each in found]

    assert parameters(rushlight) == parameters(torch)


@pytest.mark.parametrize("workers", ["", "num_workers=2", "num_workers=3, persistent_workers=True, prefetch_factor=1"])
@pytest.mark.parametrize(
    "arguments",
    [
        "Noisy(), 2, shuffle=True",
        "Noisy(), 3, shuffle=True, generator=seeded, drop_last=True, worker_init_fn=np.random.seed",
        "Noisy(), None, sampler=Eager()",
        "Noisy(), 2, sampler=WeightedRandomSampler(range(11), 9)",
        "Noisy(), batch_sampler=lazy_batches()",
        "random_split(TensorDataset(lib.rand(3, 20).t(), lib.arange(20)), [0.7, 0.3])[0], 4, shuffle=True",
        "Stream(), 2",
        "Stream(), 2, drop_last=True",
        "Stream() + Stream(), None",
    ],
)
def test_epochs_and_their_random_numbers(arguments, workers):
    def epochs(loader, lib):
        return [[(batch, lib.rand(1)) for batch in itertools.islice(loader, most)] for most in (30, 2, 30)]

    code = f"DataLoader({arguments}, {workers})"
    assert outcome(rushlight, code, epochs) == outcome(torch, code, epochs)


@pytest.mark.parametrize(
    "code",
    [
        "[len(DataLoader(data, 2, drop_last=drop)) for data in (five, Stream()) for drop in (False, True)]",
        "len(DataLoader(Stream(), None)), len(iter(DataLoader(five))), DataLoader(five, num_workers=1).prefetch_factor",
        "list(map(list, [DataLoader(Stream([3, 0, 8]), 2, num_workers=3, persistent_workers=True)] * 2))",
        "[part.indices for cut in ([2, 3], [0.3, 0.3, 0.4], [0.5, 0.5, 0], [1]) for part in random_split(five, cut)]",
        "[part.indices for part in random_split(five, np.array([1, 4]), seeded)]",
        "Subset(TensorDataset(lib.arange(5)), [3, 1])[[1, 0]], Subset(five, [3, 1])[-1]",
        "[ConcatDataset([five, [], 'ab'])[index] for index in range(-7, 7)], (Noisy() + five).cumulative_sizes",
        "list(DataLoader(StackDataset(five, 'abcde'), 3)), StackDataset(a=five, b='abcde')[1]",
        "list(SubsetRandomSampler(lib.arange(3, 9))), list(SubsetRandomSampler(five, seeded))",
        "list(WeightedRandomSampler(lib.rand(9), 5, False)), list(WeightedRandomSampler([1, 3], 40, True, seeded))",
        "list(RandomSampler(five, num_samples=12)), list(BatchSampler(five, 2, True))",
        "[list(DistributedSampler(five, n, n - 1, seed=n, drop_last=cut)) for n in (1, 2, 12) for cut in (0, 1)]",
        "(sampler := DistributedSampler(range(9), 2, 0)).set_epoch(3), list(sampler), len(sampler)",
        "default_collate([Pair(True, {'a': (1.5, 'x', b'y', np.float32(1), np.uint8(2), range(2))})] * 2)",
        "default_collate([np.ones((2, 3), 'f').T, np.ones((3, 2))])",
        "default_collate([collections.deque([Frozen({1: 2}), collections.OrderedDict(a=1)])] * 2)",
        "default_convert(Pair((1, np.ones(2)), {'a': [np.int32(1), np.array(['a']), 'text', None, range(2)]}))",
        "_utils.collate.collate([{'a': None}] * 2, collate_fn_map={type(None): lambda batch, **_: len(batch)})",
    ],
)
def test_values(code):
    assert outcome(rushlight, code) == outcome(torch, code)


@pytest.mark.parametrize(
    "code",
    [
        *(
            f"iter(DataLoader(five, {options}))"
            for options in (
                "num_workers=-1",
                "timeout=-1",
                "timeout=1",
                "prefetch_factor=2",
                "persistent_workers=True",
                "multiprocessing_context='spawn'",
                "num_workers=1, multiprocessing_context='thread'",
                "num_workers=1, multiprocessing_context=3",
                "shuffle=True, sampler=five",
                "None, batch_sampler=[five]",
                "None, drop_last=True",
            )
        ),
        "DataLoader(Stream(), shuffle=True)",
        "DataLoader(Stream(), sampler=five)",
        "setattr(DataLoader(five), 'batch_size', 2)",
        "list(DataLoader(TensorDataset(lib.ones(2)), sampler=[2]))",
        "TensorDataset(lib.ones(2), lib.ones(3))",
        "TensorDataset(lib.tensor(1))",
        "ConcatDataset([])",
        "ConcatDataset([Stream()])",
        "ConcatDataset([five])[5]",
        "ConcatDataset([five])[-6]",
        "list(ChainDataset([five]))",
        "StackDataset(five, a=five)",
        "StackDataset(five, [1])",
        "type('Own', (Subset,), {'__getitem__': print})(five, [1])",
        "random_split(five, [2, 2])",
        "random_split(five, [1.5, -0.5])",
        "WeightedRandomSampler([[1]], 1)",
        "DistributedSampler(five)",
        "DistributedSampler(five, 2, 2)",
        "default_collate([None])",
        "default_collate([np.array('a')])",
        "default_collate([[1], [1, 2]])",
    ],
)
def test_errors(code):
    with pytest.raises(Exception) as theirs:
        outcome(torch, code)
    assert theirs.type not in (NameError, SyntaxError)
    with pytest.raises(theirs.type):
        outcome(rushlight, code)
