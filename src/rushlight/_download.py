"""Downloads that show progress, are checked, and appear whole or not at all."""

from __future__ import annotations

import contextlib
import hashlib
import os
import sys
import urllib.request
from collections.abc import Callable, Iterator
from http.client import HTTPException
from typing import Any, NamedTuple
from urllib.error import HTTPError, URLError
from urllib.parse import urlparse

from ._version import __version__
from .serialization._writing import writing

FilePath = str | os.PathLike[str]

# A server that says nothing for this many seconds counts as gone.
_PATIENCE = 60
_CHUNK = 1 << 16


class Checksum(NamedTuple):
    """The name of a hash function, and how the file's digest must begin."""

    algorithm: str
    prefix: str


class DownloadError(URLError, RuntimeError):
    """A download that failed. Callers of PyTorch catch one base or the other, depending on what they fetch."""

    def __str__(self) -> str:
        return str(self.reason)


def name_in(url: str) -> str:
    """The name of the file that `url` points to."""
    name = os.path.basename(urlparse(url).path)
    if name in ("", ".", ".."):
        raise ValueError(f"{url} does not end in a file name, so one must be given")
    return name


@contextlib.contextmanager
def _progress(total: int | None, shown: bool) -> Iterator[Callable[[int], object]]:
    """Gives a function to call with the size of each chunk. Without tqdm, the display is a plain count."""
    try:
        from tqdm import tqdm  # type: ignore[import-untyped]  # noqa: PLC0415
    except ImportError:
        pass
    else:
        with tqdm(total=total, unit="B", unit_scale=True, disable=not shown) as bar:
            yield bar.update
        return

    done = 0

    def advance(size: int, end: str = "\r") -> None:
        nonlocal done
        done += size
        # A terminal has its line redrawn, and a log gets only the last one.
        if shown and (end == "\n" or sys.stderr.isatty()):
            print(f"{done / 1e6:.1f}" + (f" of {total / 1e6:.1f} MB" if total else " MB"), end=end, file=sys.stderr)

    yield advance
    advance(0, "\n")


def _chunks(url: str, destination: str, progress: bool) -> Iterator[bytes]:
    """The body at `url`. If it does not all arrive, the error says how to do without the network."""
    advice = f"Fetch {url} some other way and save it as {os.path.abspath(destination)}"
    request = urllib.request.Request(url, headers={"User-Agent": f"rushlight/{__version__}"})
    try:
        with urllib.request.urlopen(request, timeout=_PATIENCE) as response:
            declared = response.headers.get("Content-Length", "")
            total, received = int(declared) if declared.isdecimal() else None, 0
            with _progress(total, progress) as advance:
                while chunk := response.read(_CHUNK):
                    received += len(chunk)
                    advance(len(chunk))
                    yield chunk
    except HTTPError as error:
        refusal: Any = error
        refusal.msg = f"{error.reason}. {advice}"
        raise
    except (OSError, HTTPException) as error:
        raise DownloadError(f"the download failed: {getattr(error, 'reason', error)}. {advice}") from error
    if total is not None and received < total:
        raise DownloadError(f"the download stopped after {received} of {total} bytes. {advice}")


def download(url: str, destination: FilePath, checksum: Checksum | None = None, progress: bool = True) -> None:
    """Saves `url` as `destination`, which is untouched unless all of the file arrives and matches `checksum`."""
    destination = os.path.expanduser(destination)
    hasher = hashlib.new(checksum.algorithm if checksum else "sha256", usedforsecurity=False)
    with writing(destination) as file:
        for chunk in _chunks(url, destination, progress):
            hasher.update(chunk)
            file.write(chunk)
        if checksum and not hasher.hexdigest().startswith(checksum.prefix.lower()):
            raise RuntimeError(
                f"{url} gave a corrupted or different file, which was not kept: "
                f"its {checksum.algorithm} hash is {hasher.hexdigest()}, but the checksum is {checksum.prefix}"
            )
