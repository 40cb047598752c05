"""The versions that rushlight reports under the alias."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable
from typing import Any

_VERSION = re.compile(r"v?(\d+(?:\.\d+)*)[.\-_]?((?:a|b|rc|dev|post)[^+]*)?(?:\+(.+))?")


def _sort_key(version: object) -> tuple[list[int], int, str] | None:
    """The release's numbers, whether it comes before or after that release, and the local label."""
    text = ".".join(map(str, version)) if isinstance(version, tuple | list) else str(version)
    if not (match := _VERSION.fullmatch(text.strip().lower())):
        return None
    release, stage, label = match.groups("")
    numbers = [int(part) for part in release.split(".")]
    while numbers and not numbers[-1]:
        numbers.pop()
    return numbers, 1 if stage.startswith("post") else -1 if stage else 0, label


def _comparison(compare: Callable[[Any, Any], bool]) -> Callable[[ComparableVersion, object], bool]:
    def method(self: ComparableVersion, other: object) -> bool:
        theirs = _sort_key(other)
        return compare(str(self), other) if theirs is None else compare(_sort_key(self), theirs)

    return method


class ComparableVersion(str):
    """A string that compares as a version with strings, tuples and version objects, so that 2.13 follows 2.9."""

    __eq__, __ne__ = _comparison(operator.eq), _comparison(operator.ne)
    __lt__, __le__ = _comparison(operator.lt), _comparison(operator.le)
    __gt__, __ge__ = _comparison(operator.gt), _comparison(operator.ge)
    __hash__ = str.__hash__

    def __reduce__(self) -> tuple[type[str], tuple[str]]:
        """A checkpoint that records the version must load where rushlight is not installed."""
        return str, (str(self),)


# The label has no dots, because scripts unpack `split(".")` into three names.
VERSIONS = {"torch": ComparableVersion("2.13.0+rushlight"), "torchvision": ComparableVersion("0.28.0+rushlight")}
