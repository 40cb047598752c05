"""The datasets that can be downloaded, always from a server on this machine, and `FakeData`."""

import gzip
import hashlib
import io
import math
import os
import pickle
import struct
import tarfile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rushlight as torch
from rushlight.vision import datasets
from rushlight.vision.datasets.mnist import read_image_file

PIXELS = np.random.default_rng(0).integers(0, 256, (3, 4, 5), np.uint8)


def idx(array):
    return struct.pack(f">HBB{array.ndim}I", 0, 8, array.ndim, *array.shape) + array.tobytes()


def md5(data):
    return hashlib.md5(data).hexdigest()


IDX_FILES = {
    "train-images-idx3-ubyte": idx(PIXELS),
    "train-labels-idx1-ubyte": idx(np.uint8([7, 0, 9])),
    "t10k-images-idx3-ubyte": idx(PIXELS[:1]),
    "t10k-labels-idx1-ubyte": idx(np.uint8([4])),
}


@pytest.fixture
def raw(server, tmp_path, monkeypatch):
    """MNIST's empty folder, with its mirrors replaced: the first breaks off, and the second works."""
    server.files |= {f"{name}.gz": gzip.compress(data) for name, data in IDX_FILES.items()}
    monkeypatch.setattr(datasets.MNIST, "mirrors", [server.url + "cut/", server.url])
    monkeypatch.setattr(datasets.MNIST, "resources", [(name, md5(data)) for name, data in server.files.items()])
    (folder := tmp_path / "MNIST" / "raw").mkdir(parents=True)
    return folder


def test_mnist_download(server, tmp_path, raw):
    (raw / "train-images-idx3-ubyte.gz").write_bytes(server.files["train-images-idx3-ubyte.gz"][:30])
    train = datasets.MNIST(tmp_path, download=True)
    assert sorted(os.listdir(raw)) == sorted([*IDX_FILES, *server.files])
    image, label = train[-1]
    assert (image.mode, np.array(image).tolist(), label, type(label)) == ("L", PIXELS[2].tolist(), 9, int)
    assert (train.data.dtype, train.targets.dtype, train.class_to_idx["9 - nine"]) == (torch.uint8, torch.int64, 9)
    server.go_offline()
    test = datasets.MNIST(tmp_path, False, np.shape, str, download=True)
    assert list(test) == [((4, 5), "4")]
    assert repr(train) == f"Dataset MNIST\n    Number of datapoints: 3\n    Root location: {tmp_path}\n    Split: Train"
    with pytest.warns(UserWarning, match="targets"):
        assert test.test_labels is test.targets


@pytest.mark.parametrize("download", [False, True])
def test_mnist_says_which_files_to_put_where(server, tmp_path, raw, download):
    server.go_offline()
    (raw / "train-images-idx3-ubyte").write_bytes(idx(PIXELS))
    with pytest.raises(RuntimeError, match=f"in {raw}: train-labels-idx1-ubyte.gz, t10k-images.*, t10k-labels"):
        datasets.MNIST(tmp_path, download=download)


@pytest.mark.parametrize("pack", [bytes, lambda data: gzip.compress(data, 1)])
@pytest.mark.parametrize("spell", [str, "{}.gz".format, lambda name: name.replace("-idx", ".idx")])
def test_mnist_takes_files_put_there_by_hand(server, tmp_path, raw, pack, spell):
    for name, data in IDX_FILES.items():
        (raw / spell(name)).write_bytes(pack(data))
    assert datasets.MNIST(tmp_path, download=True).data.tolist() == PIXELS.tolist()
    assert not server.requests


def test_mnist_refuses_unequal_counts_and_reads_the_old_layout(tmp_path, raw):
    (raw / "train-images-idx3-ubyte").write_bytes(idx(PIXELS))
    (raw / "train-labels-idx1-ubyte").write_bytes(idx(np.uint8([1])))
    with pytest.raises(RuntimeError, match="has 3 images, but .* has 1 labels"):
        datasets.MNIST(tmp_path)
    (raw.parent / "processed").mkdir()
    torch.save((torch.tensor(PIXELS), torch.tensor([1, 2, 3])), raw.parent / "processed" / "training.pt")
    assert datasets.MNIST(tmp_path)[2][1] == 3


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "is empty"),
        (b"<!DOCTYPE html>", "starts with b'<!DOCTYPE html>'"),
        (idx(np.uint8([1])), "not a 3-dimensional"),
        (idx(PIXELS)[:9], "inside its header"),
        (idx(PIXELS)[:-1], "needs 60 values, but it is truncated after 59"),
        (idx(PIXELS) + b"\0", "holds more"),
        (b"\0\0\x08\x03" + b"\xff" * 12, "truncated after 0"),
        (b"\0\0\x08\x03\0\0\0\0" + b"\xff" * 8, "shape"),
        (gzip.compress(idx(PIXELS), mtime=0)[:-3], "gzip data"),
    ],
    ids=range(9),
)
def test_bad_idx_file(tmp_path, data, message):
    (tmp_path / "images").write_bytes(data)
    with pytest.raises(RuntimeError, match=f"images: .*{message}"):
        read_image_file(tmp_path / "images")


@pytest.mark.parametrize("zipped", [False, True])
@settings(max_examples=300)
@given(data=st.data())
def test_damaged_idx_file_loads_validly_or_is_named(tmp_path, zipped, data):
    whole = gzip.compress(idx(PIXELS), mtime=0) if zipped else idx(PIXELS)
    damaged, places = bytearray(whole), st.integers(0, len(whole) - 1)
    for place, byte in data.draw(st.dictionaries(places, st.integers(0, 255), max_size=3)).items():
        damaged[place] = byte
    (path := tmp_path / "images").write_bytes(damaged := damaged[: data.draw(st.none() | places)])
    try:
        outcome = read_image_file(path).numpy()
    except RuntimeError as error:
        outcome = str(error)
    if isinstance(outcome, str):
        assert damaged != whole
        assert outcome.startswith(f"cannot read {path}: ")
    else:
        # Only gzip has a checksum. A plain file must give just what it now says.
        assert idx(outcome) == (idx(PIXELS) if zipped else damaged)


def python2_batch(pixels, key, labels):
    """A batch as CIFAR's authors pickled it, with byte strings and NumPy's old module path."""

    def text(data):
        return b"T" + struct.pack("<I", len(data)) + data

    dtype = b"cnumpy\ndtype\n%bK\0K\1\x87R(K\3%bNNNJ\xff\xff\xff\xffJ\xff\xff\xff\xffK\0tb" % (text(b"u1"), text(b"|"))
    empty = b"cnumpy.core.multiarray\n_reconstruct\ncnumpy\nndarray\nK\0\x85%b\x87R" % text(b"b")
    array = b"%b(K\1K%cM\0\x0c\x86%b\x89%btb" % (empty, len(pixels), dtype, text(pixels.tobytes()))
    return b"\x80\2}(%b%b%b](%beu." % (text(b"data"), array, text(key), b"".join(b"K%c" % each for each in labels))


def publish(server, monkeypatch, kind, batch):
    """Serves an archive in which each batch is `batch`, and points the class at it."""
    names = pickle.dumps({kind.meta["key"]: ["cat", "dog"]})
    files = {name: batch for name, _ in kind.train_list + kind.test_list} | {kind.meta["filename"]: names}
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w:gz") as archive:
        for name, data in files.items():
            entry = tarfile.TarInfo(f"{kind.base_folder}/{name}")
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))
    server.files[kind.filename] = buffer.getvalue()
    monkeypatch.setattr(kind, "url", server.url + kind.filename)
    monkeypatch.setattr(kind, "tgz_md5", md5(buffer.getvalue()))
    monkeypatch.setitem(kind.meta, "md5", md5(names))
    for split in ("train_list", "test_list"):
        monkeypatch.setattr(kind, split, [[name, md5(batch)] for name, _ in getattr(kind, split)])


@pytest.mark.parametrize(("kind", "key"), [(datasets.CIFAR10, b"labels"), (datasets.CIFAR100, b"fine_labels")])
def test_cifar(server, monkeypatch, tmp_path, kind, key):
    shape = (2, 3, 32, 32)
    planes = (np.arange(math.prod(shape)) % 251).astype(np.uint8).reshape(shape)
    publish(server, monkeypatch, kind, python2_batch(planes, key, [1, 0]))
    train = kind(tmp_path, download=True)
    assert (train.targets, train.class_to_idx) == ([1, 0] * len(kind.train_list), {"cat": 0, "dog": 1})
    assert np.array_equal(train[1][0], planes[1].transpose(1, 2, 0))

    server.go_offline()
    name = kind.test_list[0][0]
    (tmp_path / kind.base_folder / name).write_bytes(b"damaged")
    with pytest.raises(RuntimeError, match=f"lacks a good copy of {name}. .* in {tmp_path}"):
        kind(tmp_path)
    assert kind(tmp_path, train=False, download=True).data.shape == (2, 32, 32, 3)
    with pytest.raises(RuntimeError, match=f"save it as {tmp_path / 'new' / kind.filename}"):
        kind(tmp_path / "new", download=True)


def test_cifar_runs_no_code(server, monkeypatch, tmp_path):
    publish(server, monkeypatch, datasets.CIFAR10, b"cos\nmkdir\n(V%b\ntR." % bytes(tmp_path / "made"))
    with pytest.raises(pickle.UnpicklingError, match="mkdir"):
        datasets.CIFAR10(tmp_path, download=True)
    assert not (tmp_path / "made").exists()


def test_fake_data_is_torchvisions_and_leaves_the_seed_alone():
    state = torch.get_rng_state()
    samples = [(np.array(image).tolist(), label) for image, label in datasets.FakeData(2, (1, 1, 3), random_offset=5)]
    assert samples == [([[132, 103, 114]], 8), ([[35, 3, 183]], 4)]
    assert torch.equal(state, torch.get_rng_state())
