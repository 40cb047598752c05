"""`save` and `load`: their arguments, and the choice of a format."""

from __future__ import annotations

import os
import pickle
import pickletools
from collections.abc import Mapping
from typing import IO, Any

import numpy as np

from .._base.devices import device
from .._ops.tensor.storages import UntypedStorage
from .._tensor import Tensor
from ..types import FileLike
from . import _allowed, _legacy, _pickler, _rebuild, _zip
from ._errors import CheckpointError, SaveError, truncated
from ._reading import Options
from ._recognition import HEAD_SIZE, recognise
from ._storage import MapLocation, restore
from ._unpickler import Refusal, modern_name
from ._writing import Sink, write_file

DEFAULT_PROTOCOL = 2


def save(
    obj: object,
    f: FileLike,
    pickle_module: Any = pickle,
    pickle_protocol: int = DEFAULT_PROTOCOL,
    _use_new_zipfile_serialization: bool = True,
    _disable_byteorder_record: bool = False,
) -> None:
    """Write an object in PyTorch's format, or a dict of tensors to a `.safetensors` path in that one.

    A path is replaced atomically: if anything goes wrong, the previous file is still whole.
    """
    if not isinstance(f, str | os.PathLike) and not hasattr(f, "write"):
        raise AttributeError(f"save(obj, f) writes to a path or a file object, but f is a {type(f).__name__}")
    if isinstance(f, str | os.PathLike) and os.fspath(f).endswith(".safetensors"):
        from . import _safetensors  # noqa: PLC0415 - only this format needs the library

        return _safetensors.write(obj, os.fspath(f), {"format": "pt"})  # type: ignore[arg-type]
    if pickle_protocol == 0:
        raise ValueError("pickle_protocol=0 cannot refer to storages; use 1 or later")
    pickled = _pickler.dump(obj, pickle_module, pickle_protocol, is_legacy=not _use_new_zipfile_serialization)

    def write(file: IO[bytes]) -> None:
        sink = Sink(file)
        if _use_new_zipfile_serialization:
            _zip.write(sink, pickled, with_byte_order=not _disable_byteorder_record)
        else:
            _legacy.write(sink, pickled, pickle_protocol)
        sink.flush()

    if not isinstance(f, str | os.PathLike):
        return write(f)
    try:
        return write_file(os.fspath(f), write)
    except OSError as error:
        if not _use_new_zipfile_serialization:
            raise
        reason = "The folder does not exist" if isinstance(error, FileNotFoundError) else error.strerror or str(error)
        raise SaveError(error.errno, reason, os.fspath(f)) from error


def load(
    f: FileLike,
    map_location: MapLocation = None,
    pickle_module: Any = None,
    *,
    weights_only: bool | None = None,
    mmap: bool | None = None,
    **pickle_load_args: Any,
) -> Any:
    """Read a file from `save`, from PyTorch or from safetensors.

    Only tensors, plain data and `safe_globals` are accepted, unless `weights_only=False` lets the file
    run any code. A file from a GPU needs `map_location="cpu"`. With `mmap`, elements are read when used.

    >>> import io, rushlight
    >>> file = io.BytesIO()
    >>> save({"step": 3, "weight": rushlight.ones(2)}, file)
    >>> load(io.BytesIO(file.getvalue()))
    {'step': 3, 'weight': tensor([1., 1.])}
    """
    if not (isinstance(map_location, str | device | Mapping | None) or callable(map_location)):
        raise TypeError(f"map_location must be a device, a string, a dict or a function, but got {map_location!r}")
    options = Options(map_location, _unpickling_module(pickle_module, weights_only), pickle_load_args)
    try:
        if isinstance(f, str | os.PathLike):
            with open(f, "rb") as file:
                return _read(file, os.fspath(f), options, bool(mmap))
        if not hasattr(f, "seek"):
            raise AttributeError(f"load reads a path or a file object with 'seek', but got a {type(f).__name__}")
        if mmap:
            raise ValueError(f"mmap needs a path, but got a {type(f).__name__}")
        return _read(f, None, options, False)
    except (CheckpointError, Refusal) as error:
        name = os.fspath(f) if isinstance(f, str | os.PathLike) else getattr(f, "name", type(f).__name__)
        error.args = (f"cannot load {name}: {error}",)
        raise


def _is_set(variable: str) -> bool:
    return os.environ.get(variable, "").lower() in ("1", "y", "yes", "true")


def _unpickling_module(pickle_module: Any, weights_only: bool | None) -> Any:
    """The module to unpickle with, or None for our restricted unpickler."""
    always, by_default_not = _is_set("TORCH_FORCE_WEIGHTS_ONLY_LOAD"), _is_set("TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD")
    if always and by_default_not:
        raise RuntimeError("TORCH_FORCE_WEIGHTS_ONLY_LOAD and TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD are both set")
    if weights_only is None:
        weights_only = pickle_module is None and not by_default_not
    if not (weights_only or always):
        return pickle_module or pickle
    if pickle_module is not None:
        raise RuntimeError(f"weights_only cannot be enforced with pickle_module={pickle_module!r}")
    return None


def _read(file: IO[bytes], path: str | None, options: Options, mapped: bool) -> Any:
    start, head = file.tell(), file.read(HEAD_SIZE)
    if not isinstance(head, bytes):
        raise TypeError(f"load needs a file opened in binary mode, but reading gave a {type(head).__name__}")
    file.seek(start)
    kind = recognise(head)
    if kind == "zip":
        return _zip.read(file, options, mapped)
    if kind == "safetensors":
        return _read_safetensors(file, path, options.map_location, mapped)
    if mapped:
        raise CheckpointError("it has the legacy format, which mmap cannot use; load it without, and save it again")
    return _legacy.read(file, options)


def _read_safetensors(file: IO[bytes], path: str | None, map_location: MapLocation, mapped: bool) -> dict[str, Tensor]:
    from safetensors import SafetensorError  # noqa: PLC0415 - only this format needs the library

    from . import _safetensors  # noqa: PLC0415

    try:
        tensors = _safetensors.from_bytes(file.read()) if path is None else _safetensors.read(path, mapped)
    except (SafetensorError, ValueError) as error:
        raise truncated(f"safetensors says: {error}") from error
    if map_location is not None:
        for name, tensor in tensors.items():
            storage = restore(UntypedStorage._over(tensor._array.reshape(-1).view(np.uint8)), "cpu", map_location)
            tensors[name] = _rebuild.tensor_v1(storage._typed(tensor.dtype), 0, tensor.shape, tensor.stride())
    return tensors


def get_unsafe_globals_in_checkpoint(f: FileLike) -> list[str]:
    """The globals in a zip checkpoint that `weights_only` would refuse. Nothing in the file is run."""
    if isinstance(f, str | os.PathLike):
        with open(f, "rb") as file:
            return get_unsafe_globals_in_checkpoint(file)
    start, kind = f.tell(), recognise(f.read(HEAD_SIZE))
    if kind != "zip":
        raise ValueError(f"only a checkpoint in the zip format can be inspected, but this has the {kind} format")
    f.seek(start)
    names = set()
    for opcode, argument, _ in pickletools.genops(_zip.Archive(f).read("data.pkl")):
        if opcode.name in ("GLOBAL", "INST"):
            names.add(modern_name(*str(argument).split(" ", 1)))
        elif opcode.name in ("STACK_GLOBAL", "EXT1", "EXT2", "EXT4"):
            raise Refusal(f"the pickle uses {opcode.name}, whose global is known only once it runs")
    return sorted(".".join(name) for name in names if _allowed.find(*name) is None)
