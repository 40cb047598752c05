"""What `save` and `load` keep, in each format and for each kind of file."""

import gzip
import io
import pickle
import subprocess
import sys
import tracemalloc
import zipfile

import numpy as np
import pytest

import rushlight as torch
from rushlight import nn
from rushlight.serialization import _safetensors_torch as safetensors_torch
from tests.serialization.contents import (
    FIXTURES,
    check_everything,
    described,
    everything,
    flat,
    from_gpu,
    repacked,
    saved,
)
from tests.support.helpers import close, rand

LEGACY = {"_use_new_zipfile_serialization": False}


def loaded(data, *arguments, **options):
    return torch.load(io.BytesIO(data), *arguments, **options)


@pytest.mark.parametrize("writer", ["torch", "rushlight"])
@pytest.mark.parametrize("weights_only", [True, False])
def test_old_files_keep_opening(writer, weights_only):
    for mmap in (True, False):
        check_everything(torch.load(FIXTURES / f"{writer}.pt", weights_only=weights_only, mmap=mmap), torch)
        assert described(torch.load(FIXTURES / f"{writer}.safetensors", mmap=mmap)) == described(flat(torch))
    check_everything(torch.load(FIXTURES / f"{writer}-legacy.pt", weights_only=weights_only), torch, legacy=True)
    assert described(loaded((FIXTURES / f"{writer}.safetensors").read_bytes())) == described(flat(torch))


@pytest.mark.parametrize("protocol", [1, 2, 3, 4, 5])
@pytest.mark.parametrize("options", [{}, LEGACY, {"_disable_byteorder_record": True}])
def test_round_trip(protocol, options):
    data = saved(torch, everything(torch), pickle_protocol=protocol, **options)
    check_everything(loaded(data), torch)
    check_everything(loaded(data, pickle_module=pickle, fix_imports=True), torch)


def test_file_objects(tmp_path):
    with gzip.open(tmp_path / "a.gz", "wb") as file:
        torch.save(everything(torch), file)
    with gzip.open(tmp_path / "a.gz") as file:
        check_everything(torch.load(file), torch)
    stream = io.BytesIO()
    for number, options in enumerate([LEGACY, LEGACY, {}]):
        torch.save(torch.tensor(number), stream, **options)
    stream.seek(0)
    assert [torch.load(stream).item() for _ in range(3)] == [0, 1, 2]


def test_compressed_zip64_and_big_endian_archives(tmp_path, monkeypatch):
    check_everything(loaded(repacked(saved(torch, everything(torch)), method=zipfile.ZIP_DEFLATED)), torch)
    swapped = {"byteorder": b"big", "data/0": np.arange(3, dtype=">f4").tobytes()}
    assert loaded(repacked(saved(torch, torch.zeros(3)), swapped.get)).tolist() == [0, 1, 2]
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 10)
    torch.save(everything(torch), tmp_path / "a.pt")
    result = torch.load(tmp_path / "a.pt", mmap=True)
    assert all(tensor.data_ptr() % 64 == 0 for tensor in result["types"].values())
    check_everything(result, torch)


@pytest.mark.parametrize("name", ["a.pt", "a.safetensors"])
def test_a_mapped_file_outlives_writes_and_its_replacement(tmp_path, name):
    torch.save({"x": torch.ones(5000)}, path := tmp_path / name)
    mapped = torch.load(path, mmap=True)
    mapped["x"][0] = 5
    assert torch.load(path)["x"][0] == 1
    torch.save(mapped, path)
    assert mapped["x"].sum() == torch.load(path)["x"].sum() == 5004


def test_map_location(monkeypatch):
    data, seen = from_gpu(saved(torch, [torch.ones(2)])), []

    def keep(storage, location):
        seen.append((storage.nbytes(), location))
        return storage

    for place in ("cpu", torch.device("cpu"), {"cuda:0": "cpu"}, keep, lambda storage, _: storage.cpu()):
        assert loaded(data, place)[0].tolist() == [1, 1]
    assert seen == [(8, "cuda:0")]
    on_cuda = (None, "cuda", {"cuda:1": "cpu"}, lambda *_: None)
    for place in on_cuda:
        with pytest.raises(RuntimeError, match="map_location='cpu'"):
            loaded(data, place)
    monkeypatch.setenv("RUSHLIGHT_CUDA_AS_CPU", "1")
    for place in (*on_cuda, lambda storage, _: storage.cuda(0)):
        assert loaded(data, place)[0].tolist() == [1, 1]


def test_views_of_numpy_arrays_and_private_layouts():
    array = np.arange(1_000_000.0).reshape(1000, 1000)
    field = np.ones(3, [("a", "f4"), ("b", "i2")])["a"]
    for view in (array[500], array[3, ::-1], field, np.broadcast_to(array[0, :2], (4, 2))):
        data = saved(torch, torch.from_numpy(view))
        assert loaded(data).tolist() == view.tolist()
        assert len(data) < 10_000
    first, second = loaded(saved(torch, [torch.from_numpy(array[5:7]), torch.from_numpy(array[6])]))
    second.zero_()
    assert first.sum(1).tolist() == [array[5].sum(), 0]
    image = nn.Conv2d(8, 8, 3)(torch.randn(1, 8, 5, 5))
    result = loaded(saved(torch, image))
    assert result.is_contiguous()
    assert result.equal(image)


def test_loaded_views_share_their_count_of_writes():
    base = torch.ones(2)
    first, second = loaded(saved(torch, [base, base[:]]))
    product = (torch.ones(2, requires_grad=True) * first).sum()
    second.zero_()
    with pytest.raises(RuntimeError, match="modified"):
        product.backward()


@pytest.mark.parametrize(("name", "options"), [("a.pt", {}), ("a.pt", LEGACY), ("a.safetensors", {})])
def test_no_second_copy_is_held(tmp_path, name, options):
    state = {"a": torch.ones(4_000_000)}
    torch.save({}, tmp_path / name)
    tracemalloc.start()
    try:
        torch.save(state, tmp_path / name, **options)
        assert tracemalloc.get_traced_memory()[1] < 2e6
        torch.load(tmp_path / name)
        assert 16e6 < tracemalloc.get_traced_memory()[1] < 19e6
    finally:
        tracemalloc.stop()


def test_safetensors_with_tied_and_strided_tensors(tmp_path):
    def model():
        layers = nn.Sequential(nn.Linear(2, 2), nn.Linear(2, 2))
        layers[1].weight = layers[0].weight
        return layers

    source, target, path = model(), model(), tmp_path / "a.safetensors"
    state = source.state_dict() | {"turned": source[0].weight.T, "none": torch.ones(0, 2), "one": torch.tensor(3)}
    torch.save(state, path)
    for result in (torch.load(path, "cpu"), safetensors_torch.load(safetensors_torch.save(state))):
        assert result.keys() == state.keys()
        assert all(result[name].equal(state[name]) for name in state)
    safetensors_torch.save_model(source, path)
    assert list(safetensors_torch.load_file(path)) == ["0.bias", "0.weight", "1.bias"]
    assert safetensors_torch.load_model(target, path) == (set(), [])
    assert described(target.state_dict()) == described(source.state_dict())
    with pytest.raises(ValueError, match="'epoch' is a int"):
        torch.save({"epoch": 1}, path)


@pytest.mark.parametrize("aliased", [False, True])
def test_whole_models_need_no_pytorch(tmp_path, aliased):
    script = f"""
import sys, rushlight
if {aliased}: rushlight.alias_torch()
class Net(rushlight.nn.LSTM): pass
net, x = Net(2, 2), rushlight.ones(1, 2)
rushlight.save(net, "a.pt")
assert rushlight.load("a.pt", weights_only=False)(x)[0].equal(net(x)[0])
assert sys.modules.get("torch", rushlight) is rushlight
if {aliased}:
    from safetensors import safe_open
    from safetensors.torch import save_file
    save_file({{"x": x.bfloat16(), "none": x[:0]}}, "a.safetensors", {{"a": "b"}})
    with safe_open("a.safetensors", framework="pt") as file:
        assert file.get_tensor("x").dtype is rushlight.bfloat16 and file.get_tensor("none").shape == (0, 2)
        assert file.get_slice("x")[:, 1:].tolist() == [[1]] and file.metadata() == {{"a": "b"}}
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)


@pytest.mark.parametrize(
    ("call", "error"),
    [
        (lambda: torch.save("a.pt", torch.ones(1)), AttributeError),
        (lambda: saved(torch, [x := torch.ones(1), x.view(torch.int32)]), RuntimeError),
        (lambda: saved(torch, 1, pickle_protocol=0), ValueError),
        (lambda: torch.load(None), AttributeError),
        (lambda: torch.load(FIXTURES / "absent.pt"), FileNotFoundError),
        (lambda: torch.load(FIXTURES / "torch.pt", 0), TypeError),
        (lambda: torch.load(FIXTURES / "torch.pt", unknown=1), TypeError),
        (lambda: torch.load(FIXTURES / "torch.pt", pickle_module=pickle, weights_only=True), RuntimeError),
        (lambda: torch.load(FIXTURES / "torch-legacy.pt", mmap=True), RuntimeError),
        (lambda: loaded(saved(torch, 1), mmap=True), ValueError),
    ],
)
def test_bad_arguments(call, error):
    with pytest.raises(error):
        call()


def test_adam_resumed_from_checkpoint_continues_the_same_path():
    """Loading restores moments, step count and hyperparameters, so a resumed run matches an unbroken one."""
    grads = rand(15, 6, 3)
    expected, m, v = np.ones(3), 0.0, 0.0
    for t, g in enumerate(grads.astype(np.float64), start=1):
        m, v = 0.8 * m + 0.2 * g, 0.9 * v + 0.1 * g * g
        expected -= 0.05 * (m / (1 - 0.8**t)) / (np.sqrt(v / (1 - 0.9**t)) + 1e-8)

    def train(param, opt, batch):
        for g in batch:
            opt.zero_grad()
            (param * torch.tensor(g)).sum().backward()
            opt.step()

    first = nn.Parameter(torch.ones(3))
    opt = torch.optim.Adam([first], lr=0.05, betas=(0.8, 0.9))
    train(first, opt, grads[:3])
    file = io.BytesIO()
    torch.save({"param": first.detach(), "opt": opt.state_dict()}, file)
    file.seek(0)
    saved = torch.load(file)
    second = nn.Parameter(saved["param"])
    opt = torch.optim.Adam([second])
    opt.load_state_dict(saved["opt"])
    train(second, opt, grads[3:])
    close(second, expected)


def test_editing_a_mapped_checkpoint_leaves_the_file_alone(tmp_path):
    path = tmp_path / "weights.pt"
    torch.save({"weight": torch.arange(3.0)}, path)
    assert torch.load(path, mmap=True)["weight"].mul_(-1).tolist() == [0, -1, -2]
    assert torch.load(path)["weight"].tolist() == [0, 1, 2]


@pytest.mark.parametrize("options", [{}, LEGACY])
@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize("size", [4, 1 << 19])
def test_a_storage_stays_the_memory_of_its_tensor(size, step, options):
    x = torch.zeros(size)[1:3]
    x, storage = loaded(saved(torch, [x, x.storage()][::step], **options))[::step]
    x.fill_(7)
    assert (len(storage), storage[:4].tolist()) == (size, [0, 7, 7, 0])


def test_bytes_saved_beside_their_tensor_are_a_copy():
    x = torch.ones(1, dtype=torch.int16)
    x, storage = loaded(saved(torch, [x, x.untyped_storage()]))
    x.zero_()
    assert sum(storage) == 1
