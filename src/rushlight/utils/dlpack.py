"""Exchanging tensors with other libraries through DLPack."""

from .._ops.tensor.dlpack import DLDeviceType
from .._rarer_functions import from_dlpack, to_dlpack

__all__ = ["DLDeviceType", "from_dlpack", "to_dlpack"]
