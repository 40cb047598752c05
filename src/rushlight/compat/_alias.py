"""Makes `import torch`, `import torchvision` and `import safetensors.torch` give rushlight's own modules."""

from __future__ import annotations

import importlib
import importlib.util
import os
import sys
from collections.abc import Iterator, Sequence
from importlib.machinery import FileFinder, ModuleSpec
from types import ModuleType
from typing import TYPE_CHECKING

from ._version import VERSIONS

if TYPE_CHECKING:
    from importlib.metadata import Distribution, DistributionFinder

# The first match counts.
_ALIASES = {
    "torch": "rushlight",
    "torchvision": "rushlight.vision",
    "safetensors.torch": "rushlight.serialization._safetensors_torch",
}
# PyTorch has no modules by these names. Tools such as `inspect` go through all of `sys.modules`, so half of ours
# should not stand there twice.
_INTERNALS = ("rushlight._base.", "rushlight._core.", "rushlight._kernels.", "rushlight._ops.")
_SEARCH_PATH = os.path.join(os.path.dirname(__file__), "_search_path")


class _NameUnderAlias(str):
    """A module's name. Libraries compare it with PyTorch's, and programs that ask what they run on with ours."""

    __slots__ = ()
    __hash__ = str.__hash__

    def __eq__(self, other: object) -> bool:
        return isinstance(other, str) and str(self) in (str(other), real_name(other))

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __reduce__(self) -> tuple[type[str], tuple[str]]:
        return str, (str(self),)


def _is_within(name: str, package: str) -> bool:
    return name == package or name.startswith(f"{package}.")


def real_name(name: str) -> str | None:
    """What rushlight calls a dotted name of PyTorch's; None for any other name."""
    return next((real + name[len(alias) :] for alias, real in _ALIASES.items() if _is_within(name, alias)), None)


class _AliasImporter:
    """The finder and the loader of every module under the alias."""

    def find_spec(self, name: str, _path: Sequence[str] | None, _target: ModuleType | None = None) -> ModuleSpec | None:
        target = real_name(name)
        real = importlib.util.find_spec(target) if target else None
        if real is None:
            return None
        is_package = real.submodule_search_locations is not None
        return ModuleSpec(name, self, origin=real.origin, loader_state=target, is_package=is_package)  # type: ignore[arg-type]

    def create_module(self, _spec: ModuleSpec) -> None:
        return None

    def get_code(self, name: str) -> object:
        """For `python -m`."""
        real = importlib.util.find_spec(real_name(name) or name)
        return real.loader.get_code(real.name)  # type: ignore[union-attr]

    def exec_module(self, placeholder: ModuleType) -> None:
        """The import system takes whatever is in `sys.modules` afterwards, so the placeholder goes."""
        assert placeholder.__spec__ is not None
        name = placeholder.__name__
        target = placeholder.__spec__.loader_state
        module = importlib.import_module(target)
        if name in VERSIONS:
            module.__version__ = VERSIONS[name]  # type: ignore[attr-defined]
        if name == "torch":
            # Libraries that would rather not import PyTorch, such as wandb, know a tensor by the name of its class.
            module.Tensor.__module__ = name
            # PyTorch imports itself, and some libraries have come to write `torch.torch.Tensor`.
            setattr(module, name, module)
            module.__name__ = _NameUnderAlias(target)
            # A mode that skips initialisation knows these ops by their module.
            for op in vars(module.nn.init).values():
                if hasattr(op, "_key"):
                    op.__module__ = _NameUnderAlias(op.__module__)
        # The modules that are loaded below it get their alias now. Importing one later would set it as an
        # attribute of its package, over a function of the same name such as `autograd.gradcheck`.
        for real, loaded in list(sys.modules.items()):
            if real == target or (_is_within(real, target) and not real.startswith(_INTERNALS)):
                sys.modules[name + real.removeprefix(target)] = loaded

    def find_distributions(self, context: DistributionFinder.Context | None = None) -> Iterator[Distribution]:
        if context is not None and (name := (context.name or "").lower()) in VERSIONS:
            from ._metadata import StandIn  # noqa: PLC0415 - importlib.metadata is slow to import

            yield StandIn(name)


def alias_torch() -> None:
    """From now on, `import torch` gives rushlight in this process and in those that `multiprocessing` starts.

    The same goes for `torchvision` and `safetensors.torch`. Call it before any of them is imported.
    """
    # Sorted, so that the error names `torch` and not one of its parts.
    for alias, real in sorted(_ALIASES.items()):
        if (loaded := sys.modules.get(alias)) is not None and loaded is not sys.modules.get(real):
            raise RuntimeError(
                f"{loaded!r} is already imported. Call alias_torch() before that; in a notebook, restart the kernel"
            )
    _turn_on()


def _turn_on() -> None:
    if not any(isinstance(finder, _AliasImporter) for finder in sys.meta_path):
        sys.meta_path.insert(0, _AliasImporter())
    # A spawned child has none of our importers, but is given our `sys.path` before it imports the script.
    if _SEARCH_PATH not in sys.path:
        sys.path.insert(0 if sys.flags.safe_path else 1, _SEARCH_PATH)
    # This process needs nothing from there, and a finder without loaders finds no files.
    sys.path_importer_cache[_SEARCH_PATH] = FileFinder(_SEARCH_PATH)


def import_under_alias(name: str) -> None:
    """For the files in `_search_path` and those of `provide-torch`: turn the alias on, and replace the caller.

    The real `safetensors.torch` may be what is importing `torch`. It then stays, and works on our tensors.
    """
    # Tools that walk the package import those files under their full names.
    if "." not in name:
        del sys.modules[name]
        _turn_on()
        importlib.import_module(name)
