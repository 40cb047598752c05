"""Loading a state dict into a module: check everything first, and only then write."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from ..._core.grad_mode import no_grad
from ..._tensor import Tensor
from ..parameter import Parameter

if TYPE_CHECKING:
    from .module import Module


class IncompatibleKeys(NamedTuple):
    missing_keys: list[str]
    unexpected_keys: list[str]

    def __repr__(self) -> str:
        if not any(self):
            return "<All keys matched successfully>"
        return f"_IncompatibleKeys(missing_keys={self.missing_keys}, unexpected_keys={self.unexpected_keys})"


def own_tensors(module: Module) -> Iterator[tuple[str, Tensor]]:
    """The state of one module, without that of its children."""
    for name, tensor in (*module._parameters.items(), *module._buffers.items()):
        if tensor is not None and name not in module._non_persistent_buffers_set:
            yield name, tensor


def load(root: Module, state: Mapping[str, Any], strict: bool, assign: bool) -> IncompatibleKeys:
    if not isinstance(state, Mapping):
        raise TypeError(f"Expected state_dict to be dict-like, got {type(state).__name__}")
    slots = {
        f"{path}.{name}" if path else name: (module, name, tensor)
        for path, module in root.named_modules(remove_duplicate=False)
        for name, tensor in own_tensors(module)
    }
    # Checkpoints from before batch norm counted its batches lack that key, and still load.
    missing = [key for key in slots if key not in state and not key.endswith("num_batches_tracked")]
    unexpected = [key for key in state if key not in slots]
    problems = [
        f"{kind} key(s) in state_dict: {', '.join(f'{chr(34)}{key}{chr(34)}' for key in keys)}."
        for kind, keys in (("Missing", missing), ("Unexpected", unexpected))
        if strict and keys
    ]
    found = [(key, state[key], *slot) for key, slot in slots.items() if key in state]
    for key, value, _, _, tensor in found:
        if not isinstance(value, Tensor):
            problems.append(f'expected a tensor for "{key}", but got {type(value).__name__}.')
        elif value.shape != tensor.shape and not (tensor.ndim == 0 and value.shape == (1,)):
            problems.append(
                f"size mismatch for {key}: the checkpoint has {value.shape}, but the model has {tensor.shape}."
            )
        elif assign and tensor.requires_grad and not value.is_floating_point():
            problems.append(f'"{key}" requires grad, so it cannot be assigned a {value.dtype} tensor.')
    if problems:
        raise RuntimeError("\n\t".join([f"Error(s) in loading state_dict for {type(root).__name__}:", *problems]))

    with no_grad():
        for _, value, module, name, tensor in found:
            fitted = value if value.shape == tensor.shape else value[0]
            if not assign:
                tensor.copy_(fitted)
            elif isinstance(tensor, Parameter):
                adopted = fitted if isinstance(fitted, Parameter) else Parameter(fitted, requires_grad=False)
                setattr(module, name, adopted.requires_grad_(tensor.requires_grad))
            else:
                setattr(module, name, fitted)
    return IncompatibleKeys(missing, unexpected)
