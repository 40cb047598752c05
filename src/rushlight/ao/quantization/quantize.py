"""Swapping a model's layers for their dynamically quantized forms."""

from __future__ import annotations

import copy
from collections.abc import Iterator, Mapping, Set
from typing import Any, TypeAlias, TypeVar

from ... import nn
from ..._base import dtypes
from ..._base.quantization import qint8
from ...nn.modules.linear import NonDynamicallyQuantizableLinear
from ...nn.utils.parametrize import type_before_parametrizations
from ..nn.quantized import dynamic
from .qconfig import QConfig, default_dynamic_qconfig

__all__ = ["get_default_dynamic_quant_module_mappings", "quantize_dynamic"]

_Model = TypeVar("_Model", bound=nn.Module)
_Spec: TypeAlias = Mapping[Any, QConfig | None]
_FORMS = {getattr(nn, name): getattr(dynamic, name) for name in dynamic.__all__}
_HOOK_TABLES = (
    "_forward_pre_hooks", "_forward_pre_hooks_with_kwargs", "_forward_hooks", "_forward_hooks_with_kwargs",
    "_forward_hooks_always_called",
)  # fmt: skip


def get_default_dynamic_quant_module_mappings() -> dict[type[nn.Module], type[nn.Module]]:
    """Each layer's quantized class."""
    return _FORMS | {NonDynamicallyQuantizableLinear: dynamic.Linear}


def quantize_dynamic(
    model: _Model,
    qconfig_spec: Set[Any] | _Spec | None = None,
    dtype: dtypes.dtype = qint8,
    mapping: Mapping[type[nn.Module], Any] | None = None,
    inplace: bool = False,
) -> _Model:
    """The model for inference, with int8 weights in its linear and recurrent layers.

    `qconfig_spec` is a set of classes and names of submodules, or a dict from those to a `QConfig` or None.
    A name outranks a class, and a module passes its choice on to its children.

    >>> quantize_dynamic(nn.Sequential(nn.Linear(8, 2)))[0]
    DynamicQuantizedLinear(in_features=8, out_features=2, dtype=torch.qint8, qscheme=torch.per_tensor_affine)
    """
    if not isinstance(qconfig_spec, Mapping):
        if dtype is not qint8:
            raise NotImplementedError(f"quantize_dynamic supports dtype=torch.qint8, but got {dtype}")
        if not isinstance(qconfig_spec, Set | None):
            raise TypeError(f"qconfig_spec must be a set or a dict, but got {qconfig_spec!r}")
        qconfig_spec = dict.fromkeys(_FORMS if qconfig_spec is None else qconfig_spec, default_dynamic_qconfig)
    forms = get_default_dynamic_quant_module_mappings() if mapping is None else mapping
    model = model if inplace else copy.deepcopy(model)

    # All are made before any is put in, so that a failure changes nothing.
    swaps = []
    for parent, name, layer, qconfig in _chosen(model, "", _choice(model, "", None, qconfig_spec), qconfig_spec):
        if form := forms.get(type_before_parametrizations(layer)):
            swaps.append((parent, name, _converted(layer, form, qconfig)))
        elif mapping is None and type(layer) in (nn.Embedding, nn.EmbeddingBag):
            raise AssertionError(f"embeddings cannot be quantized, so leave {name!r}, {layer}, out of qconfig_spec")
    # As in PyTorch, the new layers keep the mode that they were made in, which changes nothing that they compute.
    model.eval()
    for parent, name, replacement in swaps:
        parent._modules[name] = replacement
    for module in model.modules():
        vars(module).pop("qconfig", None)
    return model


def _choice(module: nn.Module, path: str, inherited: QConfig | None, spec: _Spec) -> QConfig | None:
    return getattr(module, "qconfig", spec.get(path, spec.get(type_before_parametrizations(module), inherited)))


def _chosen(
    parent: nn.Module, prefix: str, inherited: QConfig | None, spec: _Spec
) -> Iterator[tuple[nn.Module, str, nn.Module, QConfig]]:
    """The modules below `parent` that have a `QConfig`, each with its place."""
    for name, child in parent.named_children():
        qconfig = _choice(child, prefix + name, inherited, spec)
        yield from _chosen(child, f"{prefix}{name}.", qconfig, spec)
        if qconfig is not None:
            yield parent, name, child, qconfig


def _converted(layer: nn.Module, form: Any, qconfig: QConfig) -> nn.Module:
    # `from_float` reads the choice from the layer, so a replica that shares its members carries it.
    replica = object.__new__(type(layer))
    vars(replica).update(vars(layer), qconfig=qconfig)
    replacement: nn.Module = form.from_float(replica)
    for table in _HOOK_TABLES:
        getattr(replacement, table).update(getattr(layer, table))
    return replacement
