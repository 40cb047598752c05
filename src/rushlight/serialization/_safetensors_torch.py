"""What `safetensors.torch` offers, for our tensors."""

from __future__ import annotations

import os

from .._core.device import Device, require_cpu
from .._kernels.arrays import address, is_dense
from .._tensor import Tensor
from ..nn import Module
from . import _safetensors

__all__ = ["load", "load_file", "load_model", "save", "save_file", "save_model"]


def save(tensors: dict[str, Tensor], metadata: dict[str, str] | None = None) -> bytes:
    """The contents of a file of these tensors."""
    return _safetensors.to_bytes(tensors, metadata)


def save_file(
    tensors: dict[str, Tensor], filename: str | os.PathLike[str], metadata: dict[str, str] | None = None
) -> None:
    """Write tensors to a file, atomically. Those that share memory are each written in full."""
    _safetensors.write(tensors, os.fspath(filename), metadata)


def load(data: bytes) -> dict[str, Tensor]:
    """The tensors in the contents of a file."""
    return _safetensors.from_bytes(data)


def load_file(filename: str | os.PathLike[str], device: Device = "cpu", *, backend: str = "mmap") -> dict[str, Tensor]:
    """The tensors in a file. With either backend they are read into memory of their own."""
    require_cpu(device)
    if backend not in ("mmap", "pread"):
        raise ValueError(f"backend must be 'mmap' or 'pread', but got {backend!r}")
    return _safetensors.read(os.fspath(filename))


def _ties(state: dict[str, Tensor]) -> list[list[str]]:
    """The names of a state dict, grouped by the memory that they stand for."""
    groups: dict[object, list[str]] = {}
    for name in sorted(state):
        array = state[name]._array if isinstance(state[name], Tensor) else None
        if array is None or not array.size:
            place: object = name
        else:
            place = address(array), array.nbytes, is_dense(array) or (array.shape, array.strides)
        groups.setdefault(place, []).append(name)
    return list(groups.values())


def save_model(
    model: Module,
    filename: str | os.PathLike[str],
    metadata: dict[str, str] | None = None,
    force_contiguous: bool = True,
) -> None:
    """Write a model's state, with tied tensors under the first of their names only."""
    state = model.state_dict()
    dropped = {name: kept for kept, *others in _ties(state) for name in others}
    tensors = {name: tensor for name, tensor in state.items() if name not in dropped}
    if not force_contiguous and (strided := [name for name, tensor in tensors.items() if not tensor.is_contiguous()]):
        raise ValueError(f"{strided} are not contiguous, and force_contiguous is off")
    save_file(tensors, filename, dropped | (metadata or {}) or None)


def load_model(
    model: Module,
    filename: str | os.PathLike[str],
    strict: bool = True,
    device: Device = "cpu",
    *,
    backend: str = "mmap",
) -> tuple[set[str], list[str]]:
    """Load a model's state, where one name serves all that are tied. Returns the missing and unexpected names."""
    loaded, state = load_file(filename, device, backend=backend), model.state_dict()
    for names in _ties(state):
        if any(name in loaded for name in names):
            # These are copied onto themselves, so they end up with what their twin loads.
            loaded |= {name: state[name] for name in names if name not in loaded}
    missing, unexpected = model.load_state_dict(loaded, strict=strict)
    return set(missing), unexpected
