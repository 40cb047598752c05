"""What `importlib.metadata` says about the packages that rushlight stands in for."""

from __future__ import annotations

import importlib.metadata
import os
from pathlib import Path

from ._version import VERSIONS


class StandIn(importlib.metadata.Distribution):
    """A distribution with a name and a version, and no files."""

    def __init__(self, name: str) -> None:
        self._metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {VERSIONS[name]}\n"

    def read_text(self, filename: str) -> str | None:
        return self._metadata if filename == "METADATA" else None

    def locate_file(self, path: str | os.PathLike[str]) -> Path:
        return Path(__file__).parents[2] / path
