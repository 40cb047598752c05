"""The loader."""

import subprocess
import sys

import numpy as np
import pytest

import rushlight as torch
from rushlight.utils.data import DataLoader, Subset, TensorDataset


def test_loader_keeps_the_short_last_batch_every_epoch():
    data = torch.utils.data.TensorDataset(torch.arange(5.0), torch.arange(5))
    loader = torch.utils.data.DataLoader(data, batch_size=2)
    for _ in range(2):
        assert [labels.tolist() for _, labels in loader] == [[0, 1], [2, 3], [4]]


def test_an_endless_sampler_costs_nothing_in_advance():
    sampler = torch.utils.data.RandomSampler([7], replacement=True, num_samples=10**18)
    assert next(iter(DataLoader([7], batch_size=40, sampler=sampler))).tolist() == [7] * 40


def test_nested_samples_are_collated():
    samples = [{"image": np.full(2, i, np.float32), "pair": (i, i / 2), "name": str(i)} for i in range(3)]
    (batch,) = torch.utils.data.DataLoader(samples, batch_size=2, drop_last=True)
    assert batch["image"].tolist() == [[0, 0], [1, 1]]
    assert [field.dtype for field in batch["pair"]] == [torch.int64, torch.float64]
    assert batch["name"] == ["0", "1"]


class Doubled(TensorDataset):
    def __getitem__(self, index):
        assert isinstance(index, int)
        return (self.tensors[0][index] * 2,)


@pytest.mark.parametrize(
    ("build", "expected", "lookups"),
    [
        (lambda rows: DataLoader(rows, 4), [0, 1, 2, 3], 1),
        (lambda rows: DataLoader(Subset(Subset(rows, range(1, 4)), [2, -3]), 4), [3, 1], 1),
        (lambda rows: DataLoader(Subset(rows, np.array([3, 0], np.uint8)), 4), [3, 0], 1),
        (lambda rows: DataLoader(Subset(rows, torch.tensor([3, 0])), 4), [3, 0], 1),
        (lambda rows: DataLoader(rows, 4, sampler=torch.tensor([2, 1])), [2, 1], 1),
        (lambda rows: DataLoader(rows, batch_sampler=[np.array([2, 1])]), [2, 1], 1),
        (lambda rows: DataLoader(rows, batch_sampler=[[slice(2), slice(2, 4)]]), [[0, 1], [2, 3]], 2),
        (lambda rows: DataLoader(rows, 2, collate_fn=lambda samples: samples[1]), 1, 2),
        (lambda rows: DataLoader(Subset(Doubled(*rows.tensors), [1, 2]), 2), [2, 4], 0),
    ],
)
def test_tensor_dataset_is_indexed_once_a_batch(monkeypatch, build, expected, lookups):
    calls, original = [], TensorDataset.__getitem__
    monkeypatch.setattr(TensorDataset, "__getitem__", lambda self, key: calls.append(key) or original(self, key))
    rows = torch.arange(4)
    (batch,) = next(iter(build(TensorDataset(rows))))
    rows.add_(10 if batch.ndim else 0)
    assert (batch.tolist(), len(calls)) == (expected, lookups)


def test_getitems_is_asked_for_a_whole_batch():
    class Table:
        def __getitems__(self, indices):
            return [(index, len(indices)) for index in indices]

    (batch,) = DataLoader(Subset(Table(), [7, 5, 9]), 3)
    assert [field.tolist() for field in batch] == [[7, 5, 9], [3, 3, 3]]


def test_negative_split_is_refused():
    with pytest.raises(ValueError, match=r"\[7, -2\]"):
        torch.utils.data.random_split(range(5), [7, -2])


def test_loading_without_workers_does_not_import_multiprocessing():
    code = "import sys, rushlight; list(rushlight.utils.data.DataLoader([1])); print('multiprocessing' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"


def test_the_result_of_an_op_is_a_sample_like_any_tuple():
    samples = [row.max(0) for row in torch.tensor([[1, 5], [7, 2]])]
    assert [field.tolist() for field in next(iter(DataLoader(samples, 2)))] == [[5, 7], [1, 0]]
    assert list(DataLoader(samples, None)) == [[5, 1], [7, 0]]
