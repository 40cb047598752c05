"""Devices, layouts and memory formats. Every tensor is on the CPU or on the meta device."""

from __future__ import annotations

import os
import threading
from typing import TypeAlias

from .factories import Placing
from .interceptors import add_interceptor, calls, remove_interceptor

__all__ = [
    "channels_last", "channels_last_3d", "contiguous_format", "device", "get_default_device", "layout", "memory_format",
    "preserve_format", "set_default_device", "sparse_bsc", "sparse_bsr", "sparse_coo", "sparse_csc", "sparse_csr",
    "strided",
]  # fmt: skip

_TYPES = ("cpu", "cuda", "mps", "xpu", "xla", "hip", "hpu", "mtia", "meta")
# `rushlight run --cuda-as-cpu` sets this to 1. It is in the environment so that child processes inherit it.
CUDA_AS_CPU = "RUSHLIGHT_CUDA_AS_CPU"


def cuda_is_cpu() -> bool:
    """Whether the CPU stands in for every CUDA device."""
    return os.environ.get(CUDA_AS_CPU) == "1"


def require_cuda(what: str, error: type[Exception] = AssertionError) -> None:
    """Unless the CPU stands in for CUDA, raise the type of error that a CPU build of PyTorch has for `what`."""
    if not cuda_is_cpu():
        raise error(
            f"Torch not compiled with CUDA enabled: rushlight runs on the CPU, but got {what}. "
            "To run a script that hard-codes CUDA, use `rushlight run --cuda-as-cpu SCRIPT`"
        )


class device:
    """Names where a tensor lives. Any device can be named, but only the CPU and "meta" can be used.

    In a `with` block, it is where new tensors go.
    """

    __module__ = "rushlight"

    def __init__(self, type: str | int | device, index: int | None = None) -> None:
        if not isinstance(type, str | int | device):
            raise TypeError(f"a device is a string, an index or a torch.device, but got {type!r}")
        if isinstance(type, int):
            require_cuda(f"the accelerator index {type}", RuntimeError)
        name = f"cuda:{type}" if isinstance(type, int) else str(type)
        if index is not None:
            name = f"{name}:{index}"
        kind, colon, number = name.partition(":")
        if kind not in _TYPES or (colon and not number.isdecimal()):
            raise RuntimeError(f"Invalid device {name!r}: expected one of {', '.join(_TYPES)}, with an optional index")
        self.type: str = kind
        self.index: int | None = int(number) if colon else None

    def __str__(self) -> str:
        return self.type if self.index is None else f"{self.type}:{self.index}"

    def __repr__(self) -> str:
        return f"device(type={self.type!r}" + (")" if self.index is None else f", index={self.index})")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, device) and self.type == other.type and self.index == other.index

    def __hash__(self) -> int:
        return hash(str(self))

    def __enter__(self) -> device:
        add_interceptor(Placing(usable_device(self)))
        return self

    def __exit__(self, *exception: object) -> None:
        remove_interceptor(next(each for each in reversed(calls.interceptors) if _is_block(each)))


Device: TypeAlias = device | str | int | None
CPU, META = device("cpu"), device("meta")


class _Constant:
    def __init__(self, name: str) -> None:
        self._name = name

    def __repr__(self) -> str:
        return f"torch.{self._name}"

    def __reduce__(self) -> str:
        return self._name


class layout(_Constant):
    """How a tensor's elements are stored."""

    __module__ = "rushlight"


class memory_format(_Constant):
    """The order in memory of a tensor's dimensions."""

    __module__ = "rushlight"


strided = layout("strided")
sparse_coo, sparse_csr, sparse_csc = layout("sparse_coo"), layout("sparse_csr"), layout("sparse_csc")
# No tensor has these two. They are here for the programs that compare a layout with them.
sparse_bsr, sparse_bsc = layout("sparse_bsr"), layout("sparse_bsc")
contiguous_format = memory_format("contiguous_format")
preserve_format = memory_format("preserve_format")
channels_last = memory_format("channels_last")
channels_last_3d = memory_format("channels_last_3d")


def require_cpu(where: Device, how: layout | None = None, error: type[Exception] = AssertionError) -> None:
    if how is not None and how is not strided:
        raise NotImplementedError(f"this makes only strided tensors, but got {how!r}; call to_sparse() on one")
    # -1 is what `get_device()` gives, which scripts for CUDA pass on to `cuda()` and `to()`.
    if where is None or where is CPU or (where == -1 and cuda_is_cpu()):
        return
    kind = device(where).type
    if kind == "cuda":
        require_cuda(f"device {where!r}", error)
    elif kind != "cpu":
        raise (error if kind == "xpu" else RuntimeError)(f"rushlight runs on the CPU, but got device {where!r}")


def usable_device(where: Device, how: layout | None = None) -> device:
    """`CPU` or `META` itself. Any other device raises."""
    kind = where.type if type(where) is device else where
    if how is None and (kind is None or kind == "cpu"):
        return CPU
    if where is not None and where != -1 and device(where).type == "meta":
        require_cpu(None, how)
        return META
    require_cpu(where, how)
    return CPU


class _Default(threading.local):
    placing: Placing | None = None


_default = _Default()


def _is_block(interceptor: object) -> bool:
    return isinstance(interceptor, Placing) and interceptor is not _default.placing


def set_default_device(device: Device) -> None:
    """Choose where this thread's new tensors go, outside any `with device` block. None is the CPU."""
    chosen = usable_device(device)
    if _default.placing is not None:
        remove_interceptor(_default.placing)
    _default.placing = None if chosen is CPU else Placing(chosen)
    if _default.placing is not None:
        add_interceptor(_default.placing, underneath=True)


def get_default_device() -> device:
    """Where a factory that is given no device puts its tensor."""
    return next((each.device for each in reversed(calls.interceptors) if isinstance(each, Placing)), CPU)
