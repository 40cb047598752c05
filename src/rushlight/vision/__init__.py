"""Datasets, transforms and models for images. Under the alias, this is `torchvision`."""

import importlib as _importlib
import typing as _typing

# Each part loads on first use, so a script pays only for those that it needs.
_PARTS = ("datasets", "io", "models", "transforms", "utils")

if _typing.TYPE_CHECKING:
    from . import datasets as datasets
    from . import io as io
    from . import models as models
    from . import transforms as transforms
    from . import utils as utils
else:

    def __getattr__(name: str) -> object:
        if name not in _PARTS:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}; its parts are {', '.join(_PARTS)}")
        return _importlib.import_module(f"{__name__}.{name}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *_PARTS})
