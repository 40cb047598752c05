"""Values at given fractions of the way through sorted data."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..._base import dtypes
from ..._core.recording import require_tensor
from ..._core.shapes import axes_of, axis_of
from ..._core.tensor_base import TensorBase
from ..._core.writes import into_row_major_out
from ..._kernels.value_checks import extremes
from ..pointwise.comparison import where
from .sorting import sort
from .sum_mean import check_out_type, kept_shape

if TYPE_CHECKING:
    from ..._tensor import Tensor

__all__ = ["nanquantile", "quantile"]

_INTERPOLATIONS = ("linear", "lower", "higher", "midpoint", "nearest")


def quantile(
    input: Tensor,
    q: float | Tensor,
    dim: int | None = None,
    keepdim: bool = False,
    *,
    interpolation: str = "linear",
    out: Tensor | None = None,
) -> Tensor:
    """The value below which a fraction `q` of the data lies. A vector `q` adds a first dimension."""
    fractions = _read_arguments("quantile", input, q, interpolation, out)
    return into_row_major_out(_quantile(input, fractions, dim, keepdim, interpolation, skip_nan=False), out)


def nanquantile(
    input: Tensor,
    q: float | Tensor,
    dim: int | None = None,
    keepdim: bool = False,
    *,
    interpolation: str = "linear",
    out: Tensor | None = None,
) -> Tensor:
    """The `quantile` of the elements that are not NaN."""
    fractions = _read_arguments("nanquantile", input, q, interpolation, out)
    return into_row_major_out(_quantile(input, fractions, dim, keepdim, interpolation, skip_nan=True), out)


def _read_arguments(name: str, input: Tensor, q: float | Tensor, interpolation: str, out: Tensor | None) -> Tensor:
    """Check them all, and return `q` as a tensor."""
    require_tensor(name, input)
    if input.numel() == 0 or input.dtype not in (dtypes.float32, dtypes.float64):
        raise RuntimeError(
            f"{name}(): expected some float32 or float64 values, but got {input.dtype} {list(input.shape)}"
        )
    if interpolation not in _INTERPOLATIONS:
        raise RuntimeError(f"{name}(): interpolation must be one of {_INTERPOLATIONS}, but got {interpolation!r}")
    check_out_type(name, out, input.dtype)
    if not isinstance(q, TensorBase):
        q = input.new_tensor(float(q))
    if q.ndim > 1 or q.dtype is not input.dtype:
        raise RuntimeError(f"{name}(): q must be a {input.dtype} number or vector, but got {q.dtype} {list(q.shape)}")
    if not all(0 <= extreme <= 1 for extreme in extremes(q._array)):
        raise RuntimeError(f"{name}(): q must be in the range [0, 1], but got {q.tolist()}")
    return q


def _quantile(input: Tensor, q: Tensor, dim: int | None, keepdim: bool, interpolation: str, skip_nan: bool) -> Tensor:
    axes = axes_of(dim if dim is None else axis_of(dim, input.ndim), input.ndim)
    others = [axis for axis in range(input.ndim) if axis not in axes]
    batch = tuple([input.shape[axis] for axis in others])
    ordered = sort(input.permute(others + list(axes)).reshape(*batch, -1))[0]

    last = ordered.shape[-1] - 1
    missing = ordered.isnan().sum(-1, keepdim=True)
    # NaN sorts last, so asking for the last rank propagates it.
    ranks = q * (last - missing).clamp_min(0) if skip_nan else where(missing > 0, last, q * last)

    def at(whole_ranks: Tensor) -> Tensor:
        # In float32, a rank above 2 ** 24 can be rounded past the end.
        return ordered.gather(-1, whole_ranks.long().clamp_max(last))

    if interpolation == "linear":
        values = at(ranks.floor()).lerp(at(ranks.ceil()), ranks - ranks.floor())
    elif interpolation == "midpoint":
        values = at(ranks.floor()).lerp(at(ranks.ceil()), 0.5)
    else:
        values = at({"lower": ranks.floor, "higher": ranks.ceil, "nearest": ranks.round}[interpolation]())
    shape = kept_shape(input.shape, axes) if keepdim else batch
    return values.permute(-1, *range(len(batch))).reshape(q.shape + shape)
