"""The paths under which PyTorch's documentation names these tools."""

from . import collate, worker
