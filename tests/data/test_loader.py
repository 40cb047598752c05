"""The loader."""

import numpy as np

import rushlight as torch


def test_loader_keeps_the_short_last_batch_every_epoch():
    data = torch.utils.data.TensorDataset(torch.arange(5.0), torch.arange(5))
    loader = torch.utils.data.DataLoader(data, batch_size=2)
    for _ in range(2):
        assert [labels.tolist() for _, labels in loader] == [[0, 1], [2, 3], [4]]


def test_nested_samples_are_collated():
    samples = [{"image": np.full(2, i, np.float32), "pair": (i, i / 2), "name": str(i)} for i in range(3)]
    (batch,) = torch.utils.data.DataLoader(samples, batch_size=2, drop_last=True)
    assert batch["image"].tolist() == [[0, 0], [1, 1]]
    assert [field.dtype for field in batch["pair"]] == [torch.int64, torch.float64]
    assert batch["name"] == ["0", "1"]
