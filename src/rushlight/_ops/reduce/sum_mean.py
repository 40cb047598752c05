"""Sums, means and tests over dimensions."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from ..._base import dtypes
from ..._core.grad_mode import mode
from ..._core.recording import identity, record, require_tensor
from ..._core.shapes import Dims, axes_of, check_broadcasts_to, new_shape
from ..._core.tensor_base import wrap, wrap_shared
from ..._core.writes import into_out
from ..._kernels import formulas, quiet, reduce
from ..._kernels.arrays import Array, Shape, as_array, broadcast, cast
from ..pointwise.comparison import where
from ..promotion import COMMON, compute, widened

if TYPE_CHECKING:
    from ..._base.dtypes import dtype as DType
    from ..._tensor import Tensor

__all__ = ["all", "any", "count_nonzero", "hash_tensor", "mean", "nanmean", "nansum", "sum"]


def finish(kept: Array, axes: Shape, keepdim: bool) -> Tensor:
    """The result of a reduction, from an array in which the reduced axes have size 1."""
    return wrap(kept if keepdim else as_array(kept).squeeze(axes))


def kept_shape(shape: Shape, axes: Shape) -> Shape:
    return tuple([1 if axis in axes else size for axis, size in enumerate(shape)])


def spread_over(grad: Tensor, shape: Shape, axes: Shape) -> Tensor:
    """Repeat a reduced tensor along the reduced axes, without copying. The adjoint of `sum`."""
    if mode.enabled:
        return grad.reshape(kept_shape(shape, axes)).expand(shape)
    # The same view, but one that leaves a channels-last gradient as it lies.
    return wrap_shared(broadcast(grad._array.reshape(kept_shape(shape, axes)), shape), grad._storage)


def require_floats(name: str, input: Tensor) -> None:
    """For the ops that refuse integers with a plain `RuntimeError`."""
    require_tensor(name, input)
    if input._array.dtype.kind in "biu":
        raise RuntimeError(f"{name}(): the input must be floating-point, but is {input.dtype}")


def check_out_type(name: str, out: Tensor | None, dtype: DType) -> None:
    """For the ops that do not cast their result to the type of `out`."""
    if out is not None and out.dtype is not dtype:
        raise RuntimeError(f"{name}(): expected out to be {dtype}, but it is {out.dtype}")


def accumulating(name: str, input: Tensor, dtype: DType | None, out: Tensor | None = None) -> Tensor:
    """The input in the type of its sum: `dtype` if given, and int64 for integers and bools."""
    require_tensor(name, input)
    if dtype is not None or out is not None:
        if out is not None and dtypes.resolve(dtype, out.dtype) is not out.dtype:
            raise RuntimeError(f"{name}: dtype is {dtype}, but out is {out.dtype}")
        return input.to(out.dtype if out is not None else dtypes.resolve(dtype, input.dtype))
    return input.to(dtypes.int64) if input._array.dtype.kind in "biu" else input


def sum(
    input: Tensor,
    dim: Dims | None = None,
    keepdim: bool = False,
    *,
    dtype: DType | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """The sum over `dim`, or over everything."""
    if dim is None and dtype is None and not keepdim and out is None and getattr(input, "dtype", 0) is dtypes.bool:
        # Counting takes a tenth of the time of widening and adding.
        return record("SumBackward0", wrap(np.count_nonzero(input._array)), (input, identity))
    require_tensor("sum", input)
    is_count = input._array.dtype.kind in "biu" and out is None and dtype in (None, dtypes.int64)
    if not (is_count or (dtype is None and out is None)):
        input = accumulating("sum", input, dtype, out)
    shape = input._array.shape
    axes = axes_of(dim, len(shape))
    result = finish((reduce.integer_sum if is_count else reduce.sum)(input._array, axes), axes, keepdim)
    name = "SumBackward0" if dim is None else "SumBackward1"
    return into_out(record(name, result, (input, lambda grad: spread_over(grad, shape, axes))), out)


def mean(
    input: Tensor,
    dim: Dims | None = None,
    keepdim: bool = False,
    *,
    dtype: DType | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """The mean over `dim`, or over everything."""
    require_tensor("mean", input)
    if dtype is not None and dtype in (dtypes.float16, dtypes.bfloat16) and input.dtype is not dtype:
        check_out_type("mean", out, dtype)
        # Only the result is rounded, so an element may lie beyond the type's range.
        return into_out(mean(input, dim, keepdim, dtype=dtypes.float32).to(dtype), out)
    input = input if dtype is None else accumulating("mean", input, dtype, out)
    array = input._array
    if array.dtype.kind in "biu":
        raise RuntimeError(
            f"mean(): could not infer output dtype: the input must be floating-point, but is {input.dtype}"
        )
    shape = array.shape
    axes = axes_of(dim, len(shape))
    count = math.prod([shape[axis] for axis in axes])
    means = as_array(quiet().run(np.divide, reduce.sum(array, axes, wide=True), count))
    result = finish(cast(means, array.dtype), axes, keepdim)
    name = "MeanBackward0" if dim is None else "MeanBackward1"
    return into_out(record(name, result, (input, lambda grad: spread_over(grad / count, shape, axes))), out)


def nansum(
    input: Tensor,
    dim: Dims | None = None,
    keepdim: bool = False,
    *,
    dtype: DType | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """`sum`, with NaN counted as zero."""
    require_tensor("nansum", input)
    if input.is_floating_point():
        numbers = compute(formulas.nan_to_num, COMMON, input, parameters=(0, math.inf, -math.inf))
        input = record("NanToNumBackward0", numbers, (input, lambda grad, x: where(x.isnan(), 0, grad), input))
    elif input.is_complex():
        input = where(input.isnan(), 0, input)
    return sum(input, dim, keepdim, dtype=dtype, out=out)


def nanmean(
    input: Tensor,
    dim: Dims | None = None,
    keepdim: bool = False,
    *,
    dtype: DType | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """The mean of the elements that are not NaN."""
    require_floats("nanmean", input)
    input = accumulating("nanmean", input, dtype, out)
    require_floats("nanmean", input)
    means = nansum(widened(input), dim, keepdim) / sum(~input.isnan(), dim, keepdim)
    return into_out(means.to(input.dtype), out)


def count_nonzero(input: Tensor, dim: Dims | None = None) -> Tensor:
    """How many elements are not zero."""
    require_tensor("count_nonzero", input)
    return sum(input != 0, dim)


def any(input: Tensor, dim: Dims | None = None, keepdim: bool = False, *, out: Tensor | None = None) -> Tensor:
    """Whether some element is not zero."""
    return into_out(_test(np.logical_or, input, dim, keepdim), out)


def all(input: Tensor, dim: Dims | None = None, keepdim: bool = False, *, out: Tensor | None = None) -> Tensor:
    """Whether no element is zero."""
    return into_out(_test(np.logical_and, input, dim, keepdim), out)


def _test(join: np.ufunc, input: Tensor, dim: Dims | None, keepdim: bool) -> Tensor:
    require_tensor(join.__name__, input)
    axes = () if isinstance(dim, tuple | list) and not dim else axes_of(dim, input.ndim)
    result = finish(reduce.test(join, cast(input._array, np.dtype(bool)), axes), axes, keepdim)
    return result.to(input.dtype) if input.dtype is dtypes.uint8 else result


def hash_tensor(
    input: Tensor, dim: Dims | None = None, *, keepdim: bool = False, mode: int = 0, out: Tensor | None = None
) -> Tensor:
    """The exclusive or of the elements' bits, as uint64, after each is widened to float64 or int64."""
    require_tensor("hash_tensor", input)
    axes = axes_of(dim, input.ndim)
    if mode != 0 or 0 in [input.shape[axis] for axis in axes]:
        error = RuntimeError if mode or dim is None else IndexError
        raise error(f"hash_tensor: expected mode=0 and elements along {axes}, but got {mode=} and {list(input.shape)}")
    bits = cast(input._array, np.dtype(np.float64 if input.is_floating_point() else np.int64)).view(np.uint64)
    return into_out(finish(as_array(np.bitwise_xor.reduce(bits, axes, keepdims=True)), axes, keepdim), out)


def sum_to_size(self: Tensor, *sizes: Dims, size: Sequence[int] | None = None) -> Tensor:
    """The reverse of `expand`: sum over the dimensions along which that size would be broadcast."""
    shape, own = new_shape("sum_to_size", sizes, size), self._array.shape
    check_broadcasts_to("sum_to_size", shape, own)
    if not shape:
        return sum(self)
    padded = (None,) * (len(own) - len(shape)) + shape
    axes = [axis for axis, length in enumerate(padded) if length != own[axis]]
    return sum(self, axes, keepdim=True).view(shape) if axes else self
