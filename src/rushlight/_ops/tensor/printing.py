"""A tensor as text, laid out as PyTorch lays it out."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..._base import dtypes
from ..._kernels import quiet
from ..._kernels.along_axis import take
from ..._kernels.arrays import FLOAT32, Array, cast
from ..._kernels.primitives import has_values

if TYPE_CHECKING:
    from ..._tensor import Tensor

__all__ = ["set_printoptions"]


class _Options(NamedTuple):
    precision: int = 4
    threshold: float = 1000
    edgeitems: int = 3
    linewidth: int = 80
    sci_mode: bool | None = None


_PROFILES = {"default": _Options(), "short": _Options(precision=2, edgeitems=2), "full": _Options(threshold=np.inf)}
_options = _Options()


def set_printoptions(
    precision: int | None = None,
    threshold: float | None = None,
    edgeitems: int | None = None,
    linewidth: int | None = None,
    profile: str | None = None,
    sci_mode: bool | None = None,
) -> None:
    """Change how tensors print. `profile` is "default", "short" or "full", and the rest override it."""
    global _options
    if profile is not None and profile not in _PROFILES:
        raise ValueError(f"profile must be one of {list(_PROFILES)}, but got {profile!r}")
    given: dict[str, Any] = {
        "precision": precision,
        "threshold": threshold,
        "edgeitems": edgeitems,
        "linewidth": linewidth,
    }
    changes = {name: value for name, value in given.items() if value is not None}
    _options = (_options if profile is None else _PROFILES[profile])._replace(sci_mode=sci_mode, **changes)


class _NumberFormat:
    """One notation and one width for all the numbers that are shown."""

    def __init__(self, shown: Array) -> None:
        self.spec, self.whole = "", False
        measured = shown.ravel()
        if shown.dtype.kind == "f":
            measured = measured[np.isfinite(measured) & (measured != 0)].astype(np.float64)
            sizes = np.abs(measured) if measured.size else np.ones(1)
            self.whole = bool((measured == np.ceil(measured)).all())
            wide_range = sizes.max() / sizes.min() > 1000 or sizes.max() > 1e8 or sizes.min() < 1e-4
            scientific = wide_range if _options.sci_mode is None else _options.sci_mode
            self.whole = self.whole and not scientific
            self.spec = f".{_options.precision}e" if scientific else ".0f" if self.whole else f".{_options.precision}f"
        self.width = max((len(self._bare(value)) for value in measured.tolist()), default=1)

    def _bare(self, value: Any) -> str:
        return format(value, self.spec) + ("." if self.whole and np.isfinite(value) else "")

    def __call__(self, value: Any) -> str:
        return self._bare(value).rjust(self.width)


class _ComplexFormat:
    """Each part has a notation of its own."""

    def __init__(self, shown: Array) -> None:
        self.real, self.imag = _NumberFormat(shown.real), _NumberFormat(shown.imag)
        self.width = self.real.width + self.imag.width + 1

    def __call__(self, value: complex) -> str:
        imaginary = self.imag(value.imag).lstrip()
        return f"{self.real(value.real)}{'' if imaginary[0] == '-' else '+'}{imaginary}j"


def _edges(array: Array) -> Array:
    """The elements that a summary shows."""
    edge = _options.edgeitems
    for axis, size in enumerate(array.shape):
        if size > 2 * edge:
            array = take(array, np.r_[:edge, size - edge : size], axis)
    return array


def _nested(array: Array, indent: int, summary: bool, number: _NumberFormat | _ComplexFormat) -> str:
    if array.ndim == 0:
        return number(array.item())
    edge = _options.edgeitems
    cut = summary and len(array) > 2 * edge
    parts = [array[:edge], array[len(array) - edge :]] if cut else [array]
    margin = " " * (indent + 1)
    if array.ndim > 1:
        blocks = [_nested(row, indent + 1, summary, number) for part in parts for row in part]
        if cut:
            blocks.insert(edge, "...")
        return "[" + ("," + "\n" * (array.ndim - 1) + margin).join(blocks) + "]"
    cells = [number(value) for part in parts for value in part.tolist()]
    if cut:
        cells.insert(edge, " ..." if edge else "...")
    per_line = max(1, (_options.linewidth - indent) // (number.width + 2))
    lines = [", ".join(cells[start : start + per_line]) for start in range(0, len(cells), per_line)]
    return "[" + (",\n" + margin).join(lines) + "]"


def _notes(tensor: Tensor) -> list[str]:
    array, obvious = tensor._array, [dtypes.get_default_dtype()]
    notes = [f"size={array.shape}"] if array.size == 0 and array.ndim != 1 else []
    if not has_values(array):
        notes = ["device='meta'", f"size={array.shape}"]
    elif array.size:
        obvious += [dtypes.int64, dtypes.bool, obvious[0].to_complex()]
    if tensor.dtype not in obvious:
        notes.append(f"dtype={tensor.dtype}")
    return notes + history_notes(tensor)


def history_notes(tensor: Tensor) -> list[str]:
    try:
        origin = tensor.grad_fn and type(tensor.grad_fn).__name__
    except RuntimeError:
        origin = "Invalid"
    return [f"grad_fn=<{origin}>"] if origin else ["requires_grad=True"] * tensor.requires_grad


def elements_text(tensor: Tensor, indent: int) -> str:
    is_narrow = tensor.is_floating_point() and tensor.itemsize < 4
    array = cast(tensor._array, FLOAT32) if is_narrow else tensor._array
    if not (array.size and has_values(array)):
        return "[]" if has_values(array) else "..."
    summary = array.size > _options.threshold
    notation: Any = _ComplexFormat if array.dtype.kind == "c" else _NumberFormat
    return _nested(array, indent, summary, quiet().run(notation, _edges(array) if summary else array))


def with_notes(text: str, notes: list[str], indent: int, on_new_line: bool = False) -> str:
    # The column at which the next note would start. After the numbers, PyTorch leaves two spare.
    column = _options.linewidth if on_new_line else len(text) - text.rfind("\n") + 1
    for note in notes:
        fits = column + len(note) + 2 <= _options.linewidth
        text += f", {note}" if fits else f",\n{' ' * indent}{note}"
        column = column + len(note) + 2 if fits else indent + len(note)
    return text + ")"


def describe(tensor: Tensor, name: str = "tensor", notes: list[str] | None = None) -> str:
    return with_notes(f"{name}({elements_text(tensor, len(name) + 1)}", notes or _notes(tensor), len(name) + 1)
