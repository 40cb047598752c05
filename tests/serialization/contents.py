"""A checkpoint with one of everything, for either library, and what must survive a trip through a file.

`python -m tests.serialization.contents LIBRARY` writes that library's fixtures. Rewrite them only to add a format.
"""

import importlib
import io
import sys
import zipfile
from collections import Counter
from pathlib import Path

FIXTURES = Path(__file__).with_name("fixtures")
DTYPES = ("bool", "uint8", "int8", "int16", "int32", "int64", "float16", "bfloat16", "float32", "float64")
WIDE_UNSIGNED = ("uint16", "uint32", "uint64")


def flat(lib, names=DTYPES + WIDE_UNSIGNED):
    return {name: lib.arange(3).to(getattr(lib, name)) for name in names}


def everything(lib, legacy=False):
    base = lib.arange(24.0).reshape(2, 3, 4).clone()
    noted, tagged = lib.ones(2), lib.nn.Parameter(lib.ones(1), requires_grad=False)
    noted.note, tagged.tag = {"unit": "m"}, 7
    return {
        # PyTorch cannot read the wide unsigned types back from its legacy format.
        "types": flat(lib, DTYPES if legacy else DTYPES + WIDE_UNSIGNED),
        "views": [base, base[1], base.permute(2, 0, 1), base[:, 1:, ::2], base[0, 0, 1].expand(2, 3), base[1, 2, 3]],
        "channels last": lib.arange(8.0).reshape(1, 2, 2, 2).contiguous(memory_format=lib.channels_last),
        "empty": lib.ones(0, 3),
        "gradients": [lib.ones(2, requires_grad=True), lib.nn.Parameter(lib.ones(2)), tagged, noted],
        "state": lib.nn.BatchNorm1d(2).state_dict(),
        "values": [lib.Size([2, 3]), lib.float16, lib.device("cuda:1"), lib.device("cpu"), lib.strided],
        "plain": [None, True, -(2**70), 0.5, 1j, "é", b"\xff", bytearray(b"a"), {1, (2, 3)}, Counter("aab"), {(1,): 2}],
    }


def described(value):
    if hasattr(value, "stride"):
        geometry = tuple(value.shape), value.stride(), value.storage_offset()
        extras = getattr(value, "note", None), getattr(value, "tag", None)
        return type(value).__name__, str(value.dtype), geometry, value.requires_grad, value.tolist(), extras
    if isinstance(value, dict):
        items = {key: described(item) for key, item in value.items()}
        return type(value).__name__, items, getattr(value, "_metadata", None)
    if type(value) in (list, tuple):
        return [described(item) for item in value]
    return value if isinstance(value, set) else repr(value)


def check_everything(loaded, lib, legacy=False):
    assert described(loaded) == described(everything(lib, legacy))
    views = loaded["views"]
    views[0].fill_(-1)
    assert all((view == -1).all() for view in views)


def saved(lib, value, **options):
    file = io.BytesIO()
    lib.save(value, file, **options)
    return file.getvalue()


def repacked(data, edit=lambda _name, contents: contents, method=zipfile.ZIP_STORED):
    """A zip checkpoint with each record passed through `edit`, which may also give None to drop it."""
    file = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as source, zipfile.ZipFile(file, "w", method) as target:
        for name in source.namelist():
            if (contents := edit(name.partition("/")[2], source.read(name))) is not None:
                target.writestr(name, contents)
    return file.getvalue()


def from_gpu(data):
    """The checkpoint as a GPU would have written it."""
    return repacked(data, lambda _name, contents: contents.replace(b"\x03\0\0\0cpu", b"\x06\0\0\0cuda:0"))


if __name__ == "__main__":
    library = importlib.import_module(name := sys.argv[1])
    (FIXTURES / f"{name}.pt").write_bytes(saved(library, everything(library)))
    old = saved(library, everything(library, legacy=True), _use_new_zipfile_serialization=False)
    (FIXTURES / f"{name}-legacy.pt").write_bytes(old)
    write = importlib.import_module("safetensors.torch").save_file if name == "torch" else library.save
    write(flat(library), FIXTURES / f"{name}.safetensors")
