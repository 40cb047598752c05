"""Telling what a file is from its first bytes, whatever it is called."""

from __future__ import annotations

import re
from typing import Literal

from . import _legacy, _zip
from ._errors import CheckpointError, TruncatedError, truncated

HEAD_SIZE = 512
_SHORTEST_MAGIC = 15

_IMPOSTORS = {
    rb"version https://(git-lfs|hawser)": "a Git LFS pointer to the real file; fetch that with `git lfs pull`",
    rb"(?i)(\xef\xbb\xbf)?\s*<(!doctype|html|head|body|meta|script|title|!--|\?xml)": (
        "an HTML or XML page, probably an error or login page that was downloaded in place of the file"
    ),
    rb"\x1f\x8b|BZh|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!": "a compressed file; unpack it first",
    rb"(?s).{257}ustar": "a tar archive; unpack it first. PyTorch's own tar format of 2016 is not supported",
    rb"\x93NUMPY": "a NumPy array; read it with numpy.load",
    rb"\x89HDF": "an HDF5 file",
    rb"GGUF": "a GGUF file",
    rb"\x80[\x02-\x05](?!\x8a)": "a plain pickle, or else corrupt: it lacks the magic number that `save` writes",
}


def recognise(head: bytes) -> Literal["zip", "legacy", "safetensors"]:
    """The format of a checkpoint. For any other file, raises an error that says what it is."""
    if not head:
        raise TruncatedError("the file is empty, or has been read to its end")
    # The length of a JSON header, which is under 4 GB, and then the header.
    if head[4:9] == b"\0\0\0\0{":
        return "safetensors"
    if head.startswith(_zip.MAGIC):
        return "zip"
    if _legacy.has_magic(head):
        return "legacy"
    for pattern, kind in _IMPOSTORS.items():
        if re.match(pattern, head):
            raise CheckpointError(f"it is not a checkpoint but {kind}")
    if len(head) < _SHORTEST_MAGIC:
        raise truncated(f"all that it holds is {head!r}")
    raise CheckpointError(f"it is corrupt, or not a checkpoint: it starts with {head[:60]!r}")
