"""An exception on its way from a worker to the caller, even if it cannot be pickled."""

from __future__ import annotations

import contextlib
import pickle
import traceback
from typing import Any


class Failure:
    """Holds each part as a pickle of its own, so that one which fails costs only itself."""

    def __init__(self, error: Exception, worker: int) -> None:
        trace = "".join(traceback.format_exception(error)).rstrip()
        self.text = f"{type(error).__name__} in DataLoader worker process {worker}:\n{trace}"
        self.kinds = [_dump(kind) for kind in type(error).__mro__]
        self.whole, self.attributes = _dump(error), _dump(vars(error))

    def exception(self) -> Exception:
        """One of the same class, or else of the nearest base that has a name here, showing the worker's traceback."""
        kind = next(kind for kind in map(_load, self.kinds) if kind is not None and issubclass(kind, Exception))
        attributes = _load(self.attributes) or {}
        with contextlib.suppress(Exception):
            error: Exception = kind(_Verbatim(self.text))
            vars(error).update(attributes)
            if self.text in str(error):
                return error
        # This class words its own message, or needs other arguments.
        error = _load(self.whole)
        if type(error) is kind:
            error.add_note(self.text)
        else:
            error = RuntimeError(self.text)
            with contextlib.suppress(Exception):
                error = kind.__new__(kind, self.text)
            vars(error).update(attributes)
        return error


class _Verbatim(str):
    """A KeyError shows the `repr` of its message, which would put a traceback on one line."""

    def __repr__(self) -> str:
        return str(self)


def _dump(value: object) -> bytes:
    try:
        return pickle.dumps(value)
    except Exception:
        return pickle.dumps(None)


def _load(data: bytes) -> Any:
    try:
        return pickle.loads(data)
    except Exception:
        return None
