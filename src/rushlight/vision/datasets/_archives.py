"""Unpacks archives, which are not trusted: nothing lands outside the folder, nor at all if the archive is bad."""

from __future__ import annotations

import bz2
import gzip
import lzma
import os
import shutil
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any

_DECOMPRESSORS: dict[str, Callable[[Path], Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_TAR_ENDINGS = (".tar", ".tgz", ".tbz", ".tbz2", *(f".tar{suffix}" for suffix in _DECOMPRESSORS))
_DAMAGE = (EOFError, zlib.error, lzma.LZMAError, OSError, tarfile.TarError, zipfile.BadZipFile)

# Each member's name, and its contents or None for a folder.
Members = Iterator[tuple[str, IO[bytes] | None]]


def _tar_members(path: Path) -> Members:
    with tarfile.open(path) as archive:
        for member in archive:
            if not (member.isfile() or member.isdir()):
                raise RuntimeError(f"{path} was not unpacked, since {member.name!r} in it is a link or a device")
            yield member.name, archive.extractfile(member)


def _zip_members(path: Path) -> Members:
    with zipfile.ZipFile(path) as archive:
        for member in archive.infolist():
            yield member.filename, None if member.is_dir() else archive.open(member)


def _is_lone_file(path: Path) -> bool:
    return path.suffix.lower() in _DECOMPRESSORS and not path.name.lower().endswith(_TAR_ENDINGS)


def _members(path: Path) -> Members:
    if _is_lone_file(path):
        yield path.stem, _DECOMPRESSORS[path.suffix.lower()](path)
    elif path.name.lower().endswith(_TAR_ENDINGS):
        yield from _tar_members(path)
    elif path.suffix.lower() == ".zip":
        yield from _zip_members(path)
    else:
        raise RuntimeError(f"{path} does not end in one of {', '.join(('.zip', *_TAR_ENDINGS, *_DECOMPRESSORS))}")


def _write_members(archive: Path, folder: Path) -> None:
    for name, contents in _members(archive):
        target = Path(os.path.normpath(folder / name))
        if not target.is_relative_to(folder):
            raise RuntimeError(f"{archive} was not unpacked, since {name!r} in it points outside the folder")
        (target if contents is None else target.parent).mkdir(parents=True, exist_ok=True)
        if contents is not None:
            with contents, target.open("wb") as file:
                shutil.copyfileobj(contents, file)


def unpack(archive: Path, folder: Path) -> Path:
    """Unpacks a zip or tar file and gives `folder`, or one compressed file and gives its new path."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".unpacking-", dir=folder) as scratch:
        staging = Path(scratch).resolve()
        try:
            _write_members(archive, staging)
        except _DAMAGE as error:
            # gzip and bz2 report damage as an OSError without a number. One with a number is about the disk.
            if getattr(error, "errno", None):
                raise
            raise RuntimeError(f"{archive} is damaged, or is not the archive that its name says: {error}") from error
        moves = {source: folder / source.relative_to(staging) for source in sorted(staging.rglob("*"))}
        for source, target in moves.items():
            if os.path.lexists(target) and source.is_dir() != target.is_dir():
                kind = "folder" if source.is_dir() else "file"
                raise FileExistsError(f"{archive} was not unpacked, since it has a {kind} where {target} is not one")
        for source, target in moves.items():
            if source.is_dir():
                target.mkdir(exist_ok=True)
            else:
                source.replace(target)
    return folder / archive.stem if _is_lone_file(archive) else folder
