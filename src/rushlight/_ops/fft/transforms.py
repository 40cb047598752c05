"""The discrete Fourier transforms. They are linear, and the adjoint of each is another of them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, TypeAlias

from ..._base import dtypes
from ..._core.recording import record, require_tensor
from ..._core.shapes import Dims, axis_of, integers
from ..._core.tensor_base import wrap
from ..._core.writes import into_out, into_row_major_out
from ..._kernels import fft as kernel
from ..._kernels.arrays import is_expanded, is_half, memory_order
from ..layout import Order, laid_out, row_major_strides, strides_of, unless_row_major

if TYPE_CHECKING:
    from ..._tensor import Tensor

Sizes: TypeAlias = Sequence[int] | None

# The norm under which a transform in the other direction has the same factor.
_OPPOSITE = {"backward": "forward", "ortho": "ortho", "forward": "backward"}
_ADJOINTS = {"fft": "ifft", "ifft": "fft", "rfft": "irfft", "irfft": "rfft"}
_NODES = {"rfft": "FftR2CBackward0", "irfft": "FftC2RBackward0"}


def _in_steps(input: Tensor, steps: Sequence[kernel.Step], order: Order | None) -> Tensor:
    """`kernel.transform`, of an input that has the right type and is not too long."""
    # A gradient that is laid out as the input is will be cheap to add to the input's other gradients.
    shape, input_order = input.shape, None if is_expanded(input._array) else tuple(memory_order(input._array))

    def adjoint(step: kernel.Step) -> kernel.Step:
        # `irfft` counts a paired frequency twice, and `rfft` gives it once.
        paired = step.paired * {"rfft": 0.5, "irfft": 2}.get(step.name, 1)
        return step._replace(name=_ADJOINTS[step.name], kept=shape[step.axis], paired=paired)

    result = wrap(kernel.transform(input._array, steps, order))
    node = _NODES.get(steps[0].name) or _NODES.get(steps[-1].name, "FftC2CBackward0")
    return record(node, result, (input, lambda grad: _in_steps(grad, list(map(adjoint, steps[::-1])), input_order)))


def _one_size(n: int | None) -> Sizes:
    """Only in a list of sizes does -1 stand for the input's."""
    if n == -1:
        raise RuntimeError(f"Invalid number of data points ({n}) specified")
    return None if n is None else (n,)


def _read_lengths(name: str, input: Tensor, sizes: Sizes, dim: Dims | None) -> dict[int, int]:
    """The length of the signal along each axis that is transformed."""
    given = None if sizes is None else integers(name, (sizes,))
    if dim is None and len(given or ()) > input.ndim:
        raise RuntimeError(f"{name}: got {len(given or ())} sizes for a tensor of shape {list(input.shape)}")
    dims = range(-(input.ndim if given is None else len(given)), 0) if dim is None else integers(name, (dim,))
    if dims and not input.ndim:
        raise IndexError(f"{name}: Dimension specified as {dims[0]} but tensor has no dimensions")
    axes = [axis_of(each, input.ndim) for each in dims]
    if len(set(axes)) != len(axes) or (given is not None and len(given) != len(axes)):
        raise RuntimeError(f"{name}: dim must be unique, and as long as the sizes, but got {dim} and {sizes}")
    lengths = {axis: input.shape[axis] for axis in axes}
    if not axes and name not in ("fft", "ifft"):
        raise RuntimeError(f"{name} must transform at least one dimension, but got {dim} of {list(input.shape)}")
    if name in ("irfft", "hfft"):
        lengths[axes[-1]] = 2 * (lengths[axes[-1]] - 1)
    lengths |= {axis: size for axis, size in zip(axes, given or (), strict=False) if size != -1}
    if min(lengths.values(), default=1) < 1:
        raise RuntimeError(f"{name}: Invalid number of data points ({min(lengths.values())}) specified")
    return lengths


def _transform(name: str, input: Tensor, sizes: Sizes, dim: Dims | None, norm: str | None) -> Tensor:
    require_tensor(name, input)
    if (norm := norm or "backward") not in _OPPOSITE:
        raise RuntimeError(f"{name}: Invalid normalization mode {norm!r}; expected one of {list(_OPPOSITE)}")
    if is_half(input._array.dtype):
        raise RuntimeError(f"{name}: Unsupported dtype {input.dtype}")
    input = input.to(dtypes.get_default_dtype()) if input.dtype._kind < dtypes.FLOATING else input
    lengths = _read_lengths(name, input, sizes, dim)
    if not lengths:
        return input.to(input.dtype.to_complex(), copy=True)
    order = _memory_order(name, input, lengths)
    # A Hermitian signal is a half spectrum, seen in a mirror.
    if name == "hfft":
        result = _over_axes("irfft", input.conj(), lengths, _OPPOSITE[norm], order)
    elif name == "ihfft":
        result = _over_axes("rfft", input, lengths, _OPPOSITE[norm], order).conj()
    else:
        result = _over_axes(name, input, lengths, norm, order)
    return laid_out(result, unless_row_major(result._array.shape, order))


def _memory_order(name: str, input: Tensor, lengths: dict[int, int]) -> Order:
    """PyTorch transforms in one pass or two. Each moves its own axes innermost, and otherwise keeps their order."""
    *others, last = lengths
    needed = lengths | ({last: lengths[last] // 2 + 1} if name in ("irfft", "hfft") else {})
    is_padded = any(length > input.shape[axis] for axis, length in needed.items())
    strides = row_major_strides(input.shape) if is_padded else strides_of(input)
    order = sorted(range(input.ndim), key=lambda axis: -strides[axis])
    passes = {"fft": [list(lengths)], "ifft": [list(lengths)], "ihfft": [[last], others]}.get(name, [others, [last]])
    for axes in passes:
        order.sort(key=axes.__contains__)
    return tuple(order)


def _over_axes(name: str, input: Tensor, lengths: dict[int, int], norm: str, order: Order) -> Tensor:
    *others, last = lengths
    kinds = [*(("ifft" if name[0] == "i" else "fft", axis) for axis in others), (name, last)]
    input, steps = input if name == "rfft" else input.to(input.dtype.to_complex()), []
    for kind, axis in kinds if name == "irfft" else reversed(kinds):
        length, half = lengths[axis], lengths[axis] // 2 + 1
        if input.shape[axis] > (read := half if kind == "irfft" else length):
            input = input.narrow(axis, 0, read)
        scale = length**-0.5 if norm == "ortho" else 1 / length if (norm == "backward") == (kind[0] == "i") else 1
        steps.append(kernel.Step(kind, length, axis, half if kind == "rfft" else length, scale))
    return _in_steps(input, steps, order)


def fft(
    input: Tensor, n: int | None = None, dim: int = -1, norm: str | None = None, *, out: Tensor | None = None
) -> Tensor:
    """The spectrum along `dim`, of the signal cut or padded to `n`."""
    return into_row_major_out(_transform("fft", input, _one_size(n), (dim,), norm), out)


def fft2(
    input: Tensor, s: Sizes = None, dim: Dims | None = (-2, -1), norm: str | None = None, *, out: Tensor | None = None
) -> Tensor:
    """`fftn`, by default over the last two dimensions."""
    return into_row_major_out(_transform("fft", input, s, dim, norm), out)


def fftn(
    input: Tensor, s: Sizes = None, dim: Dims | None = None, norm: str | None = None, *, out: Tensor | None = None
) -> Tensor:
    """`fft` over several dimensions, by default all."""
    return into_row_major_out(_transform("fft", input, s, dim, norm), out)


def ifft(
    input: Tensor, n: int | None = None, dim: int = -1, norm: str | None = None, *, out: Tensor | None = None
) -> Tensor:
    """The inverse of `fft`."""
    return into_out(_transform("ifft", input, _one_size(n), (dim,), norm), out)


def ifft2(
    input: Tensor, s: Sizes = None, dim: Dims | None = (-2, -1), norm: str | None = None, *, out: Tensor | None = None
) -> Tensor:
    """`ifftn`, by default over the last two dimensions."""
    return into_row_major_out(_transform("ifft", input, s, dim, norm), out)


def ifftn(
    input: Tensor, s: Sizes = None, dim: Dims | None = None, norm: str | None = None, *, out: Tensor | None = None
) -> Tensor:
    """`ifft` over several dimensions, by default all."""
    return into_row_major_out(_transform("ifft", input, s, dim, norm), out)


def rfft(
    input: Tensor, n: int | None = None, dim: int = -1, norm: str | None = None, *, out: Tensor | None = None
) -> Tensor:
    """The half of a real signal's spectrum that has no negative frequencies."""
    return into_row_major_out(_transform("rfft", input, _one_size(n), (dim,), norm), out)


def rfft2(
    input: Tensor, s: Sizes = None, dim: Dims | None = (-2, -1), norm: str | None = None, *, out: Tensor | None = None
) -> Tensor:
    """`rfftn`, by default over the last two dimensions."""
    return into_row_major_out(_transform("rfft", input, s, dim, norm), out)


def rfftn(
    input: Tensor, s: Sizes = None, dim: Dims | None = None, norm: str | None = None, *, out: Tensor | None = None
) -> Tensor:
    """`rfft` over several dimensions, by default all. Only the last has half a spectrum."""
    return into_row_major_out(_transform("rfft", input, s, dim, norm), out)


def irfft(
    input: Tensor, n: int | None = None, dim: int = -1, norm: str | None = None, *, out: Tensor | None = None
) -> Tensor:
    """The inverse of `rfft`. An odd length must be given as `n`."""
    return into_row_major_out(_transform("irfft", input, _one_size(n), (dim,), norm), out)


def irfft2(
    input: Tensor, s: Sizes = None, dim: Dims | None = (-2, -1), norm: str | None = None, *, out: Tensor | None = None
) -> Tensor:
    """`irfftn`, by default over the last two dimensions."""
    return into_row_major_out(_transform("irfft", input, s, dim, norm), out)


def irfftn(
    input: Tensor, s: Sizes = None, dim: Dims | None = None, norm: str | None = None, *, out: Tensor | None = None
) -> Tensor:
    """`irfft` over several dimensions, by default all. Only the last has half a spectrum."""
    return into_row_major_out(_transform("irfft", input, s, dim, norm), out)


def hfft(
    input: Tensor, n: int | None = None, dim: int = -1, norm: str | None = None, *, out: Tensor | None = None
) -> Tensor:
    """The real spectrum of a Hermitian signal, from half of that signal."""
    return into_row_major_out(_transform("hfft", input, _one_size(n), (dim,), norm), out)


def hfft2(
    input: Tensor, s: Sizes = None, dim: Dims | None = (-2, -1), norm: str | None = None, *, out: Tensor | None = None
) -> Tensor:
    """`hfftn`, by default over the last two dimensions."""
    return into_row_major_out(_transform("hfft", input, s, dim, norm), out)


def hfftn(
    input: Tensor, s: Sizes = None, dim: Dims | None = None, norm: str | None = None, *, out: Tensor | None = None
) -> Tensor:
    """`hfft` over several dimensions, by default all. Only the last has half a spectrum."""
    return into_row_major_out(_transform("hfft", input, s, dim, norm), out)


def ihfft(
    input: Tensor, n: int | None = None, dim: int = -1, norm: str | None = None, *, out: Tensor | None = None
) -> Tensor:
    """The inverse of `hfft`."""
    return into_out(_transform("ihfft", input, _one_size(n), (dim,), norm), out)


def ihfft2(
    input: Tensor, s: Sizes = None, dim: Dims | None = (-2, -1), norm: str | None = None, *, out: Tensor | None = None
) -> Tensor:
    """`ihfftn`, by default over the last two dimensions."""
    return into_row_major_out(_transform("ihfft", input, s, dim, norm), out)


def ihfftn(
    input: Tensor, s: Sizes = None, dim: Dims | None = None, norm: str | None = None, *, out: Tensor | None = None
) -> Tensor:
    """`ihfft` over several dimensions, by default all. Only the last has half a spectrum."""
    return into_row_major_out(_transform("ihfft", input, s, dim, norm), out)
