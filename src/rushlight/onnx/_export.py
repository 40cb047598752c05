"""`export` and its options. Libraries import this only to ask `is_in_onnx_export`, so the tracer loads later."""

from __future__ import annotations

import contextlib
import enum
import os
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import IO, Any

from .._base.interceptors import calls
from .._core.argument_errors import explain_errors
from ..nn import Module
from ._program import ONNXProgram

__all__ = ["export", "is_in_onnx_export"]

_DEFAULT_OPSET = 20


class TrainingMode(enum.Enum):
    """The mode in which the model is traced."""

    EVAL = 0
    PRESERVE = 1
    TRAINING = 2


class OperatorExportTypes(enum.Enum):
    """Only `ONNX` is supported: the others put PyTorch's own ops into the file."""

    ONNX = 0
    ONNX_ATEN = 1
    ONNX_ATEN_FALLBACK = 2
    ONNX_FALLTHROUGH = 3


def is_in_onnx_export() -> bool:
    """Whether this thread is tracing a model for `export`."""
    return calls.exporter is not None


def export(
    model: Callable[..., Any],
    args: Any = (),
    f: str | os.PathLike[str] | IO[bytes] | None = None,
    *,
    kwargs: Mapping[str, Any] | None = None,
    verbose: bool | None = None,
    input_names: Sequence[str] | None = None,
    output_names: Sequence[str] | None = None,
    opset_version: int | None = None,
    dynamo: bool = True,
    external_data: bool = True,
    dynamic_shapes: Mapping[str, Any] | Sequence[Any] | None = None,
    custom_translation_table: Mapping[Any, Any] | None = None,
    report: bool = False,
    optimize: bool = True,  # noqa: ARG001 - constants are folded as the model runs
    verify: bool = False,
    profile: bool = False,
    dump_exported_program: bool = False,
    artifacts_dir: str | os.PathLike[str] = ".",  # noqa: ARG001 - only for options that raise
    export_params: bool = True,
    keep_initializers_as_inputs: bool | None = False,
    dynamic_axes: Mapping[str, Mapping[int, str] | Sequence[int]] | None = None,
    training: TrainingMode = TrainingMode.EVAL,
    operator_export_type: OperatorExportTypes = OperatorExportTypes.ONNX,
    do_constant_folding: bool = True,  # noqa: ARG001 - as `optimize`
    custom_opsets: Mapping[str, int] | None = None,
    export_modules_as_functions: bool | Collection[type[Module]] = False,
    autograd_inlining: bool = True,
) -> ONNXProgram | None:
    """Run `model(*args, **kwargs)` once, and write what it did to `f` as an ONNX graph.

    Sizes are fixed, except for those in `dynamic_axes` or `dynamic_shapes`. There is one exporter: `dynamo=False`
    only selects the older conventions, which `docs/onnx.md` lists, and returns None instead of the program.
    """
    from ..testing import assert_close  # noqa: PLC0415 - slow to load
    from . import _inputs, _model  # noqa: PLC0415 - they need the extra

    unsupported = {
        "custom_translation_table": custom_translation_table,
        "report": report,
        "profile": profile,
        "dump_exported_program": dump_exported_program,
        "operator_export_type": operator_export_type is not OperatorExportTypes.ONNX and operator_export_type,
        "custom_opsets": custom_opsets,
        "export_modules_as_functions": export_modules_as_functions,
        "autograd_inlining": not autograd_inlining and "False",
    }
    if given := [f"{name}={value}" for name, value in unsupported.items() if value]:
        raise NotImplementedError(f"onnx.export does not support {', '.join(given)}")
    if not callable(model):
        raise TypeError(f"onnx.export needs a module or a function, but got {type(model).__name__}")
    if not isinstance(training, TrainingMode):
        raise TypeError(f"training must be an onnx.TrainingMode, but got {training!r}")
    if is_in_onnx_export():
        raise RuntimeError("onnx.export was called by a model that is being exported")

    example = _inputs.Example(model, args, kwargs or {}, is_legacy=not dynamo)
    ports = _inputs.Ports(example, input_names or (), output_names or (), dynamic_axes or {}, dynamic_shapes)
    with _in_mode(model, training):
        proto, results = _model.trace(
            model,
            example,
            ports,
            _DEFAULT_OPSET if opset_version is None else opset_version,
            weights_are_inputs=bool(keep_initializers_as_inputs) or not export_params,
        )
    program = ONNXProgram(proto, lambda args, kwargs: ports.feed(_inputs.Example(model, args, kwargs, not dynamo)))
    if verify:
        found = program(*example.args, **example.kwargs)
        assert_close(found, [each.detach() for each in results], rtol=1e-3, atol=1e-4, equal_nan=True)
    if verbose:
        print(program)
    if f is not None:
        program.save(f, include_initializers=export_params, external_data=None if external_data else False)
    return program if dynamo else None


@contextlib.contextmanager
def _in_mode(model: Callable[..., Any], mode: TrainingMode) -> Iterator[None]:
    before = {module: module.training for module in model.modules()} if isinstance(model, Module) else {}
    try:
        if isinstance(model, Module) and mode is not TrainingMode.PRESERVE:
            model.train(mode is TrainingMode.TRAINING)
        yield
    finally:
        if isinstance(model, Module) and model.training != before[model]:
            model.train(before[model])
        for module, was_training in before.items():
            module.training = was_training


explain_errors(globals(), "onnx.")
