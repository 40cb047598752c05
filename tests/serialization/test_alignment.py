"""Memory that does not lie at a multiple of its elements' size, as in many published safetensors files."""

import json
import struct
import tempfile
from pathlib import Path

import numpy as np
import pytest
from safetensors import safe_open

import rushlight as torch
import rushlight.nn.functional as F
from rushlight import _kernels, nn
from tests.support.helpers import at_odd_address, close, rand
from tests.support.processes import MB, in_own_process, linux_only, peaking_below
from tests.support.programs import output_of


def write_misaligned(path, arrays):
    entries, end = {}, 0
    for name, array in arrays.items():
        entries[name] = {"dtype": "F32", "shape": array.shape, "data_offsets": [end, end := end + array.nbytes]}
    header = json.dumps(entries).encode()
    header += b" " * ((2 - len(header)) % 4)
    with open(path, "wb") as file:
        file.write(struct.pack("<Q", len(header)) + header)
        for array in arrays.values():
            file.write(array.data)
    return path


def bytes_of(path, shared=False):
    storage = torch.UntypedStorage.from_file(path, shared, path.stat().st_size)
    return torch.asarray(storage[8 + int.from_bytes(path.read_bytes()[:8], "little") :], dtype=torch.uint8)


def shifted(values):
    return np.frombuffer(bytearray(b"." + values.tobytes()), np.float32, offset=1).reshape(values.shape)


def field(values):
    records = np.zeros(values.shape, [("flag", "u1"), ("value", "f4")])
    records["value"] = values
    return records["value"]


WAYS = {
    "view": lambda values, _: torch.from_numpy(shifted(values).view(np.uint8)).view(torch.float32),
    "from_numpy": lambda values, _: torch.from_numpy(shifted(values)),
    "tensor": lambda values, _: torch.tensor(shifted(values)),
    "record field": lambda values, _: torch.as_tensor(field(values)),
    "operand": lambda values, _: torch.zeros(values.shape) + shifted(values),
    "big-endian": lambda values, _: torch.asarray(values.astype(">f4")),
    "frombuffer": lambda values, _: torch.frombuffer(b"." + values.tobytes(), dtype=torch.float32, offset=1),
    "from_dlpack": lambda values, _: torch.from_dlpack(shifted(values)),
    "from_file": lambda _, path: bytes_of(path).view(torch.float32),
    "shared file": lambda _, path: bytes_of(path, shared=True).view(torch.float32),
    "load": lambda _, path: torch.load(path)["w"],
    "load, mapped": lambda _, path: torch.load(path, mmap=True)["w"],
}


@pytest.mark.parametrize("size", [4, 128])
@pytest.mark.parametrize("way", WAYS)
def test_kernels_take_a_tensor_however_it_was_made(way, size, tmp_path):
    values = rand(0, size, size)
    weight = WAYS[way](values, write_misaligned(tmp_path / "odd.safetensors", {"w": values})).reshape(size, size)
    close(weight + 1, values + 1)
    close(F.linear(torch.eye(size), weight), values.T)
    close(weight.mul_(2), 2 * values)


@pytest.mark.parametrize("alias", [lambda x: x, lambda x: x.data, lambda x: torch.from_numpy(x.numpy())])
def test_floats_share_their_bytes_and_leave_the_file_alone(alias, tmp_path):
    path = write_misaligned(tmp_path / "odd.safetensors", {"w": np.ones(4, np.float32)})
    raw = bytes_of(path)
    floats = alias(raw.view(torch.float32))
    raw[:4] = 0
    floats[1:2] -= 1
    assert floats.tolist() == [0, 0, 1, 1]
    assert raw[:8].tolist() == [0] * 8
    assert torch.load(path)["w"].tolist() == [1] * 4


def test_bytes_from_the_middle_of_an_array_can_be_read_as_floats():
    raw = np.frombuffer(bytearray(b"..." + np.float32(2).tobytes()), np.uint8)
    assert torch.from_numpy(raw[3:]).view(torch.float32).tolist() == [2]


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.bfloat16, torch.float16])
@pytest.mark.parametrize("optimizer", [torch.optim.SGD, torch.optim.AdamW, torch.optim.RMSprop])
def test_training_gives_the_same_bits(optimizer, dtype):
    def trained(place):
        torch.manual_seed(0)
        layers = nn.Embedding(50, 40), nn.Conv1d(9, 24, 3), nn.BatchNorm1d(24), nn.Linear(38, 70), nn.LayerNorm(70)
        model = nn.Sequential(*layers, nn.LSTM(70, 33)).to(dtype)
        model.load_state_dict({name: place(each) for name, each in model.state_dict().items()}, assign=True)
        steps = optimizer(model.parameters(), 0.01, **{} if optimizer is torch.optim.SGD else {"eps": 1e-3})
        for _ in range(2):
            steps.zero_grad()
            model(torch.randint(50, (5, 9)))[0].square().mean().backward()
            steps.step()
        return model.state_dict()

    def misaligned(tensor):
        raw = at_odd_address(tensor.reshape(-1).view(torch.uint8).numpy())
        return torch.from_numpy(raw).view(tensor.dtype).view(tensor.shape)

    moved = trained(misaligned)
    assert all(each.data_ptr() % 2 for each in moved.values())
    torch.testing.assert_close(moved, trained(torch.clone), rtol=0, atol=0)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.int64])
@pytest.mark.parametrize(
    "draw", [lambda x: x.random_(9), lambda x: x.bernoulli_(0.5), lambda x: torch.randperm(len(x), out=x)]
)
def test_draws_reach_a_misaligned_tensor(draw, dtype):
    array, expected = at_odd_address(torch.zeros(100, dtype=dtype).numpy()), torch.zeros(100, dtype=dtype)
    for target in (torch.from_numpy(array), expected):
        torch.manual_seed(0)
        draw(target)
    assert array.tolist() == expected.tolist()


def test_safe_open_under_the_alias(tmp_path):
    write_misaligned(tmp_path / "odd.safetensors", {"w": np.arange(4, dtype=np.float32)})
    script = """
import torch
from safetensors import safe_open
file = safe_open("odd.safetensors", "pt")
print((file.get_tensor("w") + 1).tolist(), (file.get_slice("w")[1:3] * 2).tolist())
"""
    assert output_of(script, tmp_path) == ["[1.0, 2.0, 3.0, 4.0] [2.0, 4.0]"]


@pytest.mark.parametrize(
    ("left", "right"), [((3, 300), (300, 1001)), ((2, 1, 5, 200), (3, 200, 700)), ((1, 300_000), (300_000, 1))]
)
@pytest.mark.parametrize("transposed", [False, True])
def test_numpy_multiplies_by_a_large_misaligned_matrix(left, right, transposed):
    _kernels.select("numpy")
    x, weight = (np.random.default_rng(0).integers(-3, 4, shape).astype(np.float32) for shape in (left, right))
    moved = at_odd_address(weight.mT.copy().mT if transposed else weight)
    product = torch.from_numpy(x) @ torch.from_numpy(moved)
    assert product.is_contiguous()
    assert product.tolist() == (x @ weight).tolist()


@linux_only
@pytest.mark.parametrize("kernels", sorted({"numpy", _kernels.instruction_set()}))
@in_own_process
def test_a_misaligned_table_is_not_copied_for_a_lookup_or_a_product(kernels):
    _kernels.select(kernels)
    table = torch.frombuffer(bytearray(128 * MB + 1), dtype=torch.float32, offset=1).view(-1, 256).fill_(1)
    few = torch.tensor([1, 5])
    with peaking_below(30):
        assert F.embedding(few, table).sum() == F.embedding_bag(few[None], table, mode="sum").sum() == 512
        assert F.linear(table[few], table).max() == 256
        assert "1., 1." in repr(table)


@linux_only
@pytest.mark.parametrize("reader", ["safe_open", "load"])
@in_own_process
def test_misaligned_file_is_in_memory_only_once(reader):
    torch.alias_torch()
    with tempfile.TemporaryDirectory() as folder:
        path = write_misaligned(Path(folder, "odd.safetensors"), dict.fromkeys("abcdefghij", np.ones(4 * MB, "f4")))
        with peaking_below(200):
            if reader == "load":
                tensors = list(torch.load(path, mmap=True).values())
            else:
                file = safe_open(path, "pt")
                tensors = [file.get_tensor(name) for name in "abcdefghij"]
            assert sum(tensor.sum().item() for tensor in tensors) == 40 * MB
