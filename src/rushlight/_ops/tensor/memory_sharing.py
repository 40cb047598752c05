"""Sharing memory with other libraries and with other processes."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from ..._base import dtypes, late
from ..._core.storage import Storage
from ..._kernels.arrays import Array, copy_into, inverse_permutation
from ..._kernels.primitives import has_values
from .conversion import from_numpy
from .copying import visible_order

if TYPE_CHECKING:
    from ..._core.shared_memory import Segment
    from ..._tensor import Tensor

__all__ = ["frombuffer"]


def frombuffer(
    buffer: Any, *, dtype: dtypes.dtype, count: int = -1, offset: int = 0, requires_grad: bool = False
) -> Tensor:
    """A vector over the memory of an object with the buffer protocol. A read-only buffer is copied."""
    dtype = dtypes.required("frombuffer", "dtype", dtype)
    available = memoryview(buffer).nbytes - offset
    wanted = available if count < 0 else count * dtype.itemsize
    if offset < 0 or not 0 < wanted <= available or wanted % dtype.itemsize:
        raise ValueError(
            f"a buffer of {available + offset} bytes does not hold count={count} {dtype} values at offset {offset}"
        )
    return from_numpy(np.frombuffer(buffer, np.uint8, wanted, offset).view(dtype._numpy)).requires_grad_(requires_grad)


def segment_of(array: Array) -> Segment | None:
    """The memory, shared between processes, that an array lies in."""
    owner: Any = array
    # A segment is known by its method, since its module is slow to import.
    while owner is not None and not hasattr(owner, "in_transit"):
        owner = owner.obj if isinstance(owner, memoryview) else getattr(owner, "base", None)
    return owner  # type: ignore[no-any-return]


def is_shared(self: Tensor) -> bool:
    """Whether other processes can see this tensor's memory."""
    return segment_of(self._array) is not None


def share_memory_(self: Tensor) -> Tensor:
    """Move the elements to memory that multiprocessing shares instead of copying. Older views keep the old memory."""
    from ..._core import shared_memory  # noqa: PLC0415 - slow to import, and rarely needed

    if not has_values(self._array):
        raise RuntimeError(f"a meta tensor of shape {list(self.shape)} has no memory to share")
    if not is_shared(self):
        order = visible_order(self)
        source = self._array.transpose(order)
        moved = shared_memory.allocate(source.nbytes).view(source.dtype).reshape(source.shape)
        self._array = copy_into(moved, source).transpose(inverse_permutation(order))
        self._private, self._view = False, None
        self._storage = Storage().with_own_version(self._storage.version)
    return self


# Older pickles name them here.
late.load_on_first_use(__name__, names={"dlpack": "dlpack dlpack_device from_dlpack"})
