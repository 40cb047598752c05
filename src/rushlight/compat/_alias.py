"""Makes `import torch`, and `import torch.<anything>`, give rushlight's own modules."""

from __future__ import annotations

import importlib
import importlib.util
import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType

_ALIAS, _REAL = "torch", "rushlight"
_SEARCH_PATH = os.path.join(os.path.dirname(__file__), "_search_path")


class _AliasImporter:
    """The finder and the loader of every module under the alias."""

    def find_spec(self, name: str, _path: Sequence[str] | None, _target: ModuleType | None = None) -> ModuleSpec | None:
        if name.partition(".")[0] != _ALIAS:
            return None
        real = importlib.util.find_spec(_REAL + name.removeprefix(_ALIAS))
        if real is None:
            return None
        is_package = real.submodule_search_locations is not None
        return ModuleSpec(name, self, origin=real.origin, is_package=is_package)  # type: ignore[arg-type]

    def create_module(self, _spec: ModuleSpec) -> None:
        return None

    def exec_module(self, placeholder: ModuleType) -> None:
        """The import system takes whatever is in `sys.modules` afterwards, so the placeholder goes."""
        importlib.import_module(_REAL + placeholder.__name__.removeprefix(_ALIAS))
        # All loaded modules get their alias now. Importing one later would set it as an attribute
        # of its package, over a function of the same name such as `autograd.gradcheck`.
        for name, module in list(sys.modules.items()):
            if name.partition(".")[0] == _REAL:
                sys.modules[_ALIAS + name.removeprefix(_REAL)] = module


def alias_torch() -> None:
    """From now on, `import torch` gives rushlight in this process and in those that `multiprocessing` starts."""
    loaded = sys.modules.get(_ALIAS)
    if loaded is not None and loaded is not sys.modules[_REAL]:
        raise RuntimeError(f"PyTorch is already imported, from {loaded.__file__}; set the alias before importing it")
    if not any(isinstance(finder, _AliasImporter) for finder in sys.meta_path):
        sys.meta_path.insert(0, _AliasImporter())
    # A spawned child has none of our importers, but is given our `sys.path` before it imports the script.
    if _SEARCH_PATH not in sys.path:
        sys.path.insert(0 if sys.flags.safe_path else 1, _SEARCH_PATH)
