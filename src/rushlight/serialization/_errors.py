"""What goes wrong with files. Each error has all the types that PyTorch raises for its case."""

from __future__ import annotations

from pickle import UnpicklingError


class CheckpointError(RuntimeError, UnpicklingError):
    """A file that cannot be read as a checkpoint."""


class TruncatedError(CheckpointError, EOFError):
    """A file that ends too soon."""


class SaveError(OSError, RuntimeError):
    """A path that cannot be written."""


def corrupt(evidence: str) -> CheckpointError:
    return CheckpointError(f"the file is corrupt: {evidence}")


def truncated(evidence: str) -> TruncatedError:
    return TruncatedError(f"the file is truncated or corrupt: {evidence}")


def brief(value: object, depth: int = 2) -> str:
    """A short `repr` of something from a file, whose full one could be endless."""
    if isinstance(value, tuple) and depth:
        return f"({', '.join(brief(item, depth - 1) for item in value[:8])}{', ...' * (len(value) > 8)})"
    if isinstance(value, str | bytes):
        return repr(value[:80])
    is_short = isinstance(value, float | type | None) or (isinstance(value, int) and value.bit_length() < 128)
    return repr(value) if is_short else f"<{type(value).__name__}>"
