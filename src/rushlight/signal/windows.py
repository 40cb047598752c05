"""Windows of `M` points, in SciPy's terms: symmetric by default."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from .._base import dtypes
from .._base.devices import Device, get_default_device, layout, strided
from .._base.dtypes import dtype as DType
from .._core.argument_errors import explain_errors
from .._ops.fft.windows import Curve, bessel, cosines, sampled, triangle
from .._tensor import Tensor

__all__ = [
    "bartlett", "blackman", "cosine", "exponential", "gaussian", "general_cosine", "general_hamming", "hamming", "hann",
    "kaiser", "nuttall",
]  # fmt: skip


def _window(
    curve: Curve, M: int, sym: bool, dtype: DType | None, layout: layout, device: Device, requires_grad: bool
) -> Tensor:
    _require(M >= 0, f"a window requires a non-negative length, but got {M=}")
    _require(layout is strided, f"a window must be strided, but got {layout}")
    _require(dtype in (None, dtypes.float32, dtypes.float64), f"a window must be float32 or float64, but got {dtype}")
    device = get_default_device() if device is None else device
    return sampled(curve, M, not sym, dtype, layout, device, requires_grad)


def _require(holds: bool, message: str) -> None:
    if not holds:
        raise ValueError(message)


def _half_width(M: int, sym: bool) -> float:
    """In samples."""
    return (M - sym) / 2


def bartlett(
    M: int,
    *,
    sym: bool = True,
    dtype: DType | None = None,
    layout: layout = strided,
    device: Device = None,
    requires_grad: bool = False,
) -> Tensor:
    """A triangle."""
    return _window(triangle, M, sym, dtype, layout, device, requires_grad)


def blackman(
    M: int,
    *,
    sym: bool = True,
    dtype: DType | None = None,
    layout: layout = strided,
    device: Device = None,
    requires_grad: bool = False,
) -> Tensor:
    """A sum of three cosines."""
    return _window(cosines((0.42, 0.5, 0.08)), M, sym, dtype, layout, device, requires_grad)


def hann(
    M: int,
    *,
    sym: bool = True,
    dtype: DType | None = None,
    layout: layout = strided,
    device: Device = None,
    requires_grad: bool = False,
) -> Tensor:
    """A raised cosine."""
    return _window(cosines((0.5, 0.5)), M, sym, dtype, layout, device, requires_grad)


def hamming(
    M: int,
    *,
    sym: bool = True,
    dtype: DType | None = None,
    layout: layout = strided,
    device: Device = None,
    requires_grad: bool = False,
) -> Tensor:
    """A cosine that does not reach zero."""
    return _window(cosines((0.54, 0.46)), M, sym, dtype, layout, device, requires_grad)


def general_hamming(
    M: int,
    *,
    alpha: float = 0.54,
    sym: bool = True,
    dtype: DType | None = None,
    layout: layout = strided,
    device: Device = None,
    requires_grad: bool = False,
) -> Tensor:
    """A cosine around `alpha` that peaks at 1."""
    return _window(cosines((alpha, 1 - alpha)), M, sym, dtype, layout, device, requires_grad)


def nuttall(
    M: int,
    *,
    sym: bool = True,
    dtype: DType | None = None,
    layout: layout = strided,
    device: Device = None,
    requires_grad: bool = False,
) -> Tensor:
    """A sum of four cosines."""
    return _window(cosines((0.3635819, 0.4891775, 0.1365995, 0.0106411)), M, sym, dtype, layout, device, requires_grad)


def general_cosine(
    M: int,
    *,
    a: Sequence[float],
    sym: bool = True,
    dtype: DType | None = None,
    layout: layout = strided,
    device: Device = None,
    requires_grad: bool = False,
) -> Tensor:
    """A sum of cosines with the weights `a`."""
    _require(len(a) > 0, f"the weights cannot be empty, but got {a=}")
    return _window(cosines(a), M, sym, dtype, layout, device, requires_grad)


def kaiser(
    M: int,
    *,
    beta: float = 12.0,
    sym: bool = True,
    dtype: DType | None = None,
    layout: layout = strided,
    device: Device = None,
    requires_grad: bool = False,
) -> Tensor:
    """A Bessel function, which is narrower for a larger `beta`."""
    _require(beta >= 0, f"beta must be non-negative, but got {beta}")
    return _window(bessel(beta), M, sym, dtype, layout, device, requires_grad)


def cosine(
    M: int,
    *,
    sym: bool = True,
    dtype: DType | None = None,
    layout: layout = strided,
    device: Device = None,
    requires_grad: bool = False,
) -> Tensor:
    """Half a period of a cosine."""
    half = _half_width(M, sym)
    return _window(lambda x: np.cos(np.pi * x * half / (2 * half + 1)), M, sym, dtype, layout, device, requires_grad)


def gaussian(
    M: int,
    *,
    std: float = 1.0,
    sym: bool = True,
    dtype: DType | None = None,
    layout: layout = strided,
    device: Device = None,
    requires_grad: bool = False,
) -> Tensor:
    """A bell, whose `std` counts samples."""
    _require(std > 0, f"std must be positive, but got {std}")
    return _window(
        lambda x: np.exp(-0.5 * (x * _half_width(M, sym) / std) ** 2), M, sym, dtype, layout, device, requires_grad
    )


def exponential(
    M: int,
    *,
    center: float | None = None,
    tau: float = 1.0,
    sym: bool = True,
    dtype: DType | None = None,
    layout: layout = strided,
    device: Device = None,
    requires_grad: bool = False,
) -> Tensor:
    """A decay by `e` every `tau` samples from `center`."""
    _require(tau > 0, f"tau must be positive, but got {tau}")
    _require(center is None or not sym, f"a symmetric window takes no center, but got {center}")
    half = _half_width(M, sym)
    peak = half if center is None else center
    return _window(lambda x: np.exp(-np.abs((x + 1) * half - peak) / tau), M, sym, dtype, layout, device, requires_grad)


explain_errors(globals(), "signal.windows.")
