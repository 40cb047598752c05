"""Downloads published weights, into the cache that PyTorch uses."""

from __future__ import annotations

import os
import re
import sys
from typing import Any

from . import serialization
from ._download import Checksum, FilePath, download, name_in

__all__ = ["download_url_to_file", "get_dir", "load_state_dict_from_url", "set_dir"]

_chosen_dir: str | None = None


def _get_torch_home() -> str:
    caches = os.environ.get("XDG_CACHE_HOME") or os.path.join("~", ".cache")
    return os.path.expanduser(os.environ.get("TORCH_HOME") or os.path.join(caches, "torch"))


def get_dir() -> str:
    """The cache folder: the one given to `set_dir`, or else `hub` in `$TORCH_HOME`, by default `~/.cache/torch`."""
    return os.path.join(_get_torch_home(), "hub") if _chosen_dir is None else _chosen_dir


def set_dir(d: FilePath) -> None:
    """Chooses the cache folder for this process."""
    global _chosen_dir
    _chosen_dir = os.path.expanduser(d)


def download_url_to_file(url: str, dst: FilePath, hash_prefix: str | None = None, progress: bool = True) -> None:
    """Saves `url` as `dst`, whole or not at all. Its SHA-256 must begin with `hash_prefix`, if that is given."""
    download(url, dst, Checksum("sha256", hash_prefix) if hash_prefix else None, progress)


def load_state_dict_from_url(
    url: str,
    model_dir: FilePath | None = None,
    map_location: Any = None,
    progress: bool = True,
    check_hash: bool = False,
    file_name: str | None = None,
    weights_only: bool = True,
) -> Any:
    """Loads the checkpoint at `url`, which is downloaded once into `model_dir`, by default the cache's `checkpoints`.

    With `check_hash`, a file named like `model-5c106cde.pth` must have a SHA-256 that begins with those digits.
    """
    folder = os.path.join(get_dir(), "checkpoints") if model_dir is None else os.path.expanduser(model_dir)
    name = file_name or name_in(url)
    path = os.path.join(folder, name)
    if not os.path.exists(path):
        os.makedirs(folder, exist_ok=True)
        print(f"Downloading {url} to {path}", file=sys.stderr)
        digits = re.search(r"-([0-9a-f]+)\.", name) if check_hash else None
        download_url_to_file(url, path, digits[1] if digits else None, progress)
    try:
        return serialization.load(path, map_location=map_location, weights_only=weights_only)
    except Exception as error:
        error.add_note(f"{path} is the cached copy of {url}. Delete it to download it again.")
        raise
