"""Storages and `set_`, as in PyTorch."""

import copy
import io
import pickle

import pytest
import torch

import rushlight

pytestmark = pytest.mark.filterwarnings("ignore:TypedStorage is deprecated")


def reloaded(library, value, reader=None):
    library.save(value, file := io.BytesIO())
    return (reader or library).load(io.BytesIO(file.getvalue()))


@pytest.mark.parametrize(
    "code",
    [
        "s.nbytes(), s.size(), len(s), s.element_size(), s.device.type, s.tolist(), s[7], s[4:8].tolist()",
        "x[1:].t().untyped_storage().data_ptr() == s.data_ptr() == x.data_ptr(), x[1].untyped_storage().nbytes()",
        "x.clone().untyped_storage().data_ptr() == s.data_ptr(), lib.empty(0).untyped_storage().data_ptr()",
        "x.to('meta').untyped_storage().data_ptr(), x.to('meta')[1].untyped_storage().nbytes()",
        "x.to('meta').untyped_storage(), x[:1, :1].clone().untyped_storage(), x.storage()",
        "x.storage().dtype, x.storage().type(), x.storage().size(), x.storage()[2], x.storage_type().__name__",
        "isinstance(x.storage(), lib.FloatStorage), isinstance(x.storage(), lib.LongStorage), lib.is_storage(s)",
        "lib.empty(0).set_(s), lib.empty(0).set_(s, 1, (2, 2), (1, 2)), lib.empty(0).set_(x.storage(), 2, (2, 2))",
        "lib.empty(0).set_(x.t()).stride(), x.clone().set_(), lib.empty(0, dtype=lib.int32).set_(s)",
        "lib.empty(0).set_(s).zero_(), x",
        "s.fill_(0).nbytes(), x",
        "s.copy_((x + 1).untyped_storage()).nbytes(), x, s.clone().data_ptr() == s.data_ptr()",
        "x.storage().__setitem__(1, 9), x",
        "lib.FloatTensor(lib.FloatStorage([1, 2])), x.new(x.storage()), lib.LongStorage(3).nbytes()",
        "lib.UntypedStorage([1, 2]).tolist(), lib.UntypedStorage(3).size()",
        "lib.UntypedStorage(3, device='meta').device",
        "lib.ShortStorage.from_buffer(b'\\0\\1', 'big').tolist(), lib.ByteStorage.from_buffer(b'ab').tolist()",
        "lib.TypedStorage(wrap_storage=s, dtype=lib.float32).tolist(), x.storage().untyped().nbytes()",
        "x.new(x.storage()._new_shared(4)).is_shared(), x.storage().is_shared()",
        "reloaded(lib, x.storage()), copy.deepcopy(x.storage()), pickle.loads(pickle.dumps(x.storage()))",
        "x[1].untyped_storage() is s, x.storage().untyped() is s, x.clone().untyped_storage() is s",
        "len({each.untyped_storage() for each in (x, x.t(), x.data, lib.nn.Parameter(x), lib.empty(0), lib.empty(0))})",
        "lib.empty(0).set_(made := lib.UntypedStorage(8)).untyped_storage() is made",
        "x.is_set_to(x.view(2, 3)), x.is_set_to(x.t()), x.is_set_to(x.clone()), lib.empty(0).set_(x).is_set_to(x)",
        "x[1].resize_(0).resize_(2), lib.empty(0).set_(s, 2, (0,), (1,)).storage_offset()",
        "s[::2]",
        "lib.empty(0).set_(x.long())",
        "lib.empty(0).set_(x.to('meta'))",
        "x.requires_grad_().set_(lib.ones(2))",
        "s.copy_(lib.UntypedStorage(3))",
    ],
)
def test_as_in_pytorch(code):
    def outcome(library):
        x = library.arange(6.0).view(2, 3)
        names = {"lib": library, "x": x, "s": x.untyped_storage(), "reloaded": reloaded, "copy": copy, "pickle": pickle}
        try:
            return repr(eval(code, names))
        except RuntimeError:
            return RuntimeError

    assert outcome(rushlight) == outcome(torch)


@pytest.mark.parametrize(("writer", "reader"), [(torch, rushlight), (rushlight, torch)])
def test_storages_and_meta_tensors_travel_both_ways(writer, reader):
    storage, meta = reloaded(writer, [writer.ShortStorage([1, 2]), writer.empty(2, 3, device="meta").t()], reader)
    assert (storage.tolist(), storage.dtype, meta.is_meta, meta.stride()) == ([1, 2], reader.int16, True, (1, 3))


def test_a_write_through_a_storage_is_noticed_by_backward():
    x = rushlight.ones(2, requires_grad=True)
    y = x.exp()
    y.untyped_storage().fill_(0)
    with pytest.raises(RuntimeError, match="inplace"):
        y.sum().backward()


def test_only_a_shared_file_is_created_and_lengthened(tmp_path):
    path = tmp_path / "block"
    rushlight.UntypedStorage.from_file(str(path), True, 2).fill_(1)
    rushlight.UntypedStorage.from_file(str(path), True, 3)[2] = 7
    with pytest.raises(RuntimeError):
        rushlight.UntypedStorage.from_file(str(path), False, 4)
    assert path.read_bytes() == bytes([1, 1, 7])


@pytest.mark.parametrize("library", [torch, rushlight])
def test_an_offset_needs_a_size(library):
    with pytest.raises(TypeError):
        library.empty(0).set_(library.ones(4).untyped_storage(), 2)
