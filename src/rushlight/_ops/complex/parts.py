"""Making complex numbers and taking them apart. See Note [Complex gradients] in `_core/recording.py`."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ..._base import dtypes
from ..._core.recording import record, require_tensor
from ..._core.shapes import broadcast_shapes_of
from ..._core.tensor_base import settle, wrap
from ..._core.views import record_view
from ..._core.writes import in_place, into_out, zero_gradient
from ..._kernels.arrays import as_pairs, copy_into, empty, from_pairs
from ..._kernels.elementwise import evaluate
from ..._kernels.primitives import first_stand_in
from ..checks import require_tensors
from ..layout import like_operands
from ..promotion import COMMON, FLOATING, compute
from ..shape.views import transpose_matrices

if TYPE_CHECKING:
    from ..._tensor import Tensor

__all__ = [
    "adjoint", "angle", "complex", "conj", "conj_physical", "conj_physical_", "imag", "polar", "real", "resolve_conj",
    "resolve_neg", "view_as_complex", "view_as_real",
]  # fmt: skip


def _is_complex(name: str, input: Tensor) -> bool:
    require_tensor(name, input)
    return input._array.dtype.kind == "c"


def view_as_real(input: Tensor) -> Tensor:
    """The same memory, with a last dimension for the real and the imaginary part."""
    if not _is_complex("view_as_real", input):
        raise RuntimeError(f"view_as_real is only supported for complex tensors, but got {input.dtype}")
    rule = input, lambda grad: view_as_complex(grad if _holds_pairs(grad) else grad.clone().contiguous())
    return record_view("ViewAsRealBackward0", as_pairs(settle(input)), rule)


def _holds_pairs(input: Tensor) -> bool:
    *outer, last = input.stride()
    return last == 1 and not any(step % 2 for step, size in zip(outer, input.shape, strict=False) if size > 1)


def view_as_complex(input: Tensor) -> Tensor:
    """The inverse of `view_as_real`."""
    require_tensor("view_as_complex", input)
    if input.dtype not in (dtypes.float32, dtypes.float64):
        raise RuntimeError(f"view_as_complex is only supported for float32 and float64, but got {input.dtype}")
    if input.shape[-1:] != (2,) or not _holds_pairs(input):
        raise RuntimeError(
            "view_as_complex needs a last dimension of size 2 and stride 1, and other strides divisible by 2, "
            f"but got shape {list(input.shape)} and stride {list(input.stride())}"
        )
    return record_view("ViewAsComplexBackward0", from_pairs(settle(input)), (input, view_as_real))


def real(input: Tensor) -> Tensor:
    """A view of the real parts. A real tensor is its own."""
    return view_as_real(input)[..., 0] if _is_complex("real", input) else input


def imag(input: Tensor) -> Tensor:
    """A view of the imaginary parts."""
    if not _is_complex("imag", input):
        raise RuntimeError(f"imag is not implemented for tensors with non-complex dtypes, such as {input.dtype}")
    return view_as_real(input)[..., 1]


def set_real(self: Tensor, values: Tensor) -> None:
    real(self)[...] = values


def set_imag(self: Tensor, values: Tensor) -> None:
    imag(self)[...] = values


def _check_parts(name: str, first: Tensor, second: Tensor, out: Tensor | None) -> None:
    require_tensors(name, first=first, second=second)
    if first.dtype not in (dtypes.float32, dtypes.float64) or second.dtype is not first.dtype:
        raise RuntimeError(
            f"{name}: expected two float32 or two float64 tensors, but got {first.dtype} and {second.dtype}"
        )
    if out is not None and out.dtype is not first.dtype.to_complex():
        raise RuntimeError(f"{name}: expected out to be {first.dtype.to_complex()}, but it is {out.dtype}")


def complex(real: Tensor, imag: Tensor, *, out: Tensor | None = None) -> Tensor:
    """`real + imag * 1j`."""
    _check_parts("complex", real, imag, out)
    parts = real._array, imag._array
    values = empty(
        broadcast_shapes_of(each.shape for each in parts), real.dtype.to_complex()._numpy, first_stand_in(parts)
    )
    for position, part in enumerate(parts):
        copy_into(as_pairs(values)[..., position], part)
    rules = (real, lambda grad: grad.real), (imag, lambda grad: grad.imag)
    return into_out(record("ComplexBackward0", like_operands(wrap(values), real, imag), *rules), out)


def polar(abs: Tensor, angle: Tensor, *, out: Tensor | None = None) -> Tensor:
    """`abs * exp(angle * 1j)`."""
    _check_parts("polar", abs, angle, out)
    return complex(abs * angle.cos(), abs * angle.sin(), out=out)


def conj(input: Tensor) -> Tensor:
    """The conjugates, as a copy. A real tensor is its own."""
    if not _is_complex("conj", input):
        return input
    return record("ConjBackward0", compute(np.conjugate, COMMON, input), (input, conj))


def conj_physical(input: Tensor, *, out: Tensor | None = None) -> Tensor:
    """`conj`."""
    return into_out(conj(input), out)


conj_physical_ = in_place(conj_physical, needs_input=False)


def resolve_conj(input: Tensor) -> Tensor:
    """The tensor itself, whose memory always holds its values."""
    require_tensor("resolve_conj", input)
    return input


resolve_neg = resolve_conj


def adjoint(input: Tensor) -> Tensor:
    """The conjugate transpose of each matrix."""
    return conj(transpose_matrices(input))


def matrix_adjoint(input: Tensor) -> Tensor:
    if input.ndim not in (0, 2):
        raise RuntimeError(f"tensor.H is only supported on matrices, but got shape {list(input.shape)}; use mH")
    return adjoint(input)


def angle(input: Tensor, *, out: Tensor | None = None) -> Tensor:
    """The argument, from -pi to pi."""
    if not _is_complex("angle", input):
        # That of the point (input, 0), where -0.0 counts as 0.
        result = compute(np.arctan2, FLOATING, 0, compute(np.add, FLOATING, input, 0))
        return into_out(record("AngleBackward0", result, (input, zero_gradient)), out)

    def derivative(grad: Tensor, z: Tensor) -> Tensor:
        return grad * 1j * z / z.abs().square().masked_fill(z == 0, 1)

    result = wrap(evaluate(np.arctan2, (input._array.imag, input._array.real)))
    return into_out(record("AngleBackward0", result, (input, derivative, input)), out)
