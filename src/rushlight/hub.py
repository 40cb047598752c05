"""Published weights and models, in the cache that PyTorch uses."""

from __future__ import annotations

import builtins
import contextlib
import importlib.util
import os
import re
import shutil
import sys
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path
from types import ModuleType
from typing import IO, Any
from urllib.parse import urlparse  # noqa: F401 - libraries import it from here

from . import serialization
from ._core.argument_errors import explain_errors
from ._network import github as _github
from ._network.download import Checksum, FilePath, download, name_in
from .serialization._zip import MAGIC

__all__ = ["download_url_to_file", "get_dir", "help", "list", "load", "load_state_dict_from_url", "set_dir"]

HASH_REGEX = re.compile(r"-([0-9a-f]+)\.")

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
        digits = HASH_REGEX.search(name) if check_hash else None
        download_url_to_file(url, path, digits[1] if digits else None, progress)
    try:
        with _unzipped(path) as checkpoint:
            return serialization.load(checkpoint, map_location=map_location, weights_only=weights_only)
    except Exception as error:
        error.add_note(f"{path} is the cached copy of {url}. Delete it to download it again.")
        raise


@contextlib.contextmanager
def _unzipped(path: str) -> Iterator[str | IO[bytes]]:
    """The checkpoint at `path`, or the one file in it if it was zipped for publishing. A zip checkpoint has several."""
    with open(path, "rb") as file:
        if file.read(len(MAGIC)) == MAGIC and zipfile.is_zipfile(file):
            archive = zipfile.ZipFile(file)
            names = [name for name in archive.namelist() if not (name.endswith("/") or name.startswith("__MACOSX/"))]
            if len(names) == 1:
                # Loading seeks, which in a compressed member means starting again.
                with archive.open(names[0]) as member, tempfile.TemporaryFile() as copy:
                    shutil.copyfileobj(member, copy)
                    copy.seek(0)
                    yield copy
                return
    yield path


def load(
    repo_or_dir: FilePath,
    model: str,
    *args: Any,
    source: str = "github",
    trust_repo: bool | str | None = "check",
    force_reload: bool = False,
    verbose: bool = True,
    skip_validation: bool = False,
    **kwargs: Any,
) -> Any:
    """Calls `model(*args, **kwargs)` from the `hubconf.py` of `"owner/name[:ref]"` on GitHub, or of a local folder.

    That runs the repository's code, so the first use asks for consent, unless `trust_repo` is True.
    """
    if source.lower() not in ("github", "local"):
        raise ValueError(f"source must be 'github' or 'local', but got {source!r}")
    if source.lower() == "github":
        repo_or_dir = _fetched(os.fspath(repo_or_dir), force_reload, skip_validation, trust_repo, verbose)
    with _hubconf(repo_or_dir) as hubconf:
        return _entry_point(hubconf, model)(*args, **kwargs)


def list(
    github: str,
    force_reload: bool = False,
    skip_validation: bool = False,
    trust_repo: bool | str | None = "check",
    verbose: bool = True,
) -> builtins.list[str]:
    """The names that `load` can call in a repository on GitHub."""
    with _hubconf(_fetched(github, force_reload, skip_validation, trust_repo, verbose)) as hubconf:
        return _entry_points(hubconf)


def help(
    github: str,
    model: str,
    force_reload: bool = False,
    skip_validation: bool = False,
    trust_repo: bool | str | None = "check",
) -> str | None:
    """The docstring of one of the names that `list` gives."""
    with _hubconf(_fetched(github, force_reload, skip_validation, trust_repo, verbose=True)) as hubconf:
        return _entry_point(hubconf, model).__doc__


def _fetched(github: str, force_reload: bool, skip_validation: bool, trust: bool | str | None, verbose: bool) -> Path:
    return _github.fetch(
        github,
        Path(get_dir()),
        force_reload=force_reload,
        trust_repo=trust,
        skip_validation=skip_validation,
        verbose=verbose,
    )


@contextlib.contextmanager
def _hubconf(folder: FilePath) -> Iterator[ModuleType]:
    """Runs a folder's `hubconf.py`. For the length of the block, it can import the modules beside it."""
    home = os.path.abspath(folder)
    spec: Any = importlib.util.spec_from_file_location("hubconf", os.path.join(home, "hubconf.py"))
    module = importlib.util.module_from_spec(spec)
    sys.path.insert(0, home)
    try:
        spec.loader.exec_module(module)
        yield module
    finally:
        with contextlib.suppress(ValueError):
            sys.path.remove(home)


def _entry_points(hubconf: ModuleType) -> builtins.list[str]:
    return [name for name in dir(hubconf) if callable(getattr(hubconf, name)) and not name.startswith("_")]


def _entry_point(hubconf: ModuleType, name: str) -> Callable[..., Any]:
    if not isinstance(name, str):
        raise ValueError(f"model must be the name of a function, but got {name!r}")
    needed = getattr(hubconf, "dependencies", None) or ()
    if missing := [package for package in needed if importlib.util.find_spec(package) is None]:
        raise RuntimeError(f"Missing dependencies: {', '.join(missing)}, which {hubconf.__file__} lists")
    function: Callable[..., Any] | None = getattr(hubconf, name, None)
    if not callable(function):
        raise RuntimeError(f"Cannot find callable {name} in {hubconf.__file__}, which has {_entry_points(hubconf)}")
    return function


explain_errors(globals(), "hub.")
