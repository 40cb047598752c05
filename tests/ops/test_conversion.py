"""Exchanging data with NumPy and Python."""

import numpy as np
import pytest

import rushlight as torch


def test_numpy_shares_memory_both_ways():
    array = np.zeros((2, 3), np.float32)
    tensor = torch.from_numpy(array[:, 1:])
    tensor += 1
    tensor.numpy()[0, 0] = 5
    assert array.tolist() == [[0, 5, 1], [0, 1, 1]]
    assert np.shares_memory(np.asarray(tensor), array)
    assert not np.shares_memory(torch.tensor(array).numpy(), array)


@pytest.mark.parametrize(
    "array",
    [
        np.arange(4.0)[::-1],
        np.arange(4, dtype=">f4"),
        np.frombuffer(np.arange(4, dtype=np.float32).tobytes(), np.float32),
    ],
    ids=["flipped", "big-endian", "read-only"],
)
def test_awkward_arrays_are_accepted(array):
    expected = (array * 2).tolist()
    assert (torch.tensor(array) * 2).tolist() == expected
    assert torch.from_numpy(array).mul_(2).tolist() == expected


def test_read_only_mapped_file_is_shared_and_refuses_writes(tmp_path):
    np.save(tmp_path / "values.npy", np.ones(3, np.float32))
    mapped = np.load(tmp_path / "values.npy", mmap_mode="r")
    tensor = torch.from_numpy(mapped)
    assert np.shares_memory(tensor.numpy(), mapped)
    with pytest.raises(RuntimeError, match="read-only"):
        tensor.zero_()


def test_tensor_class_takes_requires_grad():
    x = torch.Tensor(np.array([1.0, 2.0]), requires_grad=True)
    (x * x).sum().backward()
    assert (x.dtype, x.grad.tolist()) == (torch.float32, [2, 4])


def test_array_on_either_side_of_an_operator_keeps_the_graph():
    x = torch.ones(2, requires_grad=True)
    (np.array([1, 2], np.float32) * x + x / np.array([1, 2])).sum().backward()
    assert x.grad.tolist() == [2, 2.5]


@pytest.mark.parametrize("make", [torch.tensor, torch.as_tensor, torch.asarray])
def test_a_list_of_meta_tensors_makes_a_meta_tensor(make):
    with torch.device("meta"):
        result = make([[torch.ones((), dtype=torch.float64), 2]])
    assert (result.is_meta, result.shape, result.dtype) == (True, (1, 2), torch.float64)
