"""`torch.storage` under the alias: what `pickle.load` asks for in a storage that PyTorch pickled."""

from __future__ import annotations

import io

from .._ops.tensor.storages import StorageBase
from ._errors import brief, corrupt
from ._files import load


def _load_from_bytes(b: bytes) -> StorageBase:
    """Each storage travels as a small checkpoint of its own."""
    storage = load(io.BytesIO(b), weights_only=True)
    if not isinstance(storage, StorageBase):
        raise corrupt(f"a tensor has {brief(storage)} for its storage")
    return storage
