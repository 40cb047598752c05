"""Products of vectors, and their relatives: the Kronecker product and the trace."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..._core.recording import record, require_tensor
from ..._core.shapes import axis_of, broadcast_shapes_of
from ..._core.tensor_base import wrap
from ..._core.writes import into_out, into_row_major_out
from ..._kernels import matmul as kernel
from ..checks import require_floating, require_same_type, require_tensors
from ..pointwise.arithmetic import mul
from ..promotion import widened
from ..shape.cat_split import stack
from .einsum import tensordot
from .matmul import check_dims

if TYPE_CHECKING:
    from ..._tensor import Tensor

__all__ = ["cross", "dot", "ger", "inner", "kron", "outer", "trace", "vdot"]


def dot(input: Tensor, tensor: Tensor, *, out: Tensor | None = None) -> Tensor:
    """The sum of the products of the elements of two vectors."""
    check_dims("dot", input, tensor, 1, 1)
    x, y = input._array, tensor._array
    if len(x) != len(y):
        raise RuntimeError(f"dot: shapes {list(x.shape)} and {list(y.shape)} cannot be multiplied")
    result = wrap(kernel.matmul(x[None], y[:, None]).reshape(()))
    return into_out(record("DotBackward0", result, (input, mul, tensor), (tensor, mul, input)), out)


def vdot(input: Tensor, other: Tensor, *, out: Tensor | None = None) -> Tensor:
    """`dot` with the conjugate of `input`."""
    require_tensor("vdot", input)
    return dot(input.conj(), other, out=out)


def vecdot(x: Tensor, y: Tensor, *, dim: int = -1, out: Tensor | None = None) -> Tensor:
    """The dot products of two broadcast batches of vectors that lie along `dim`."""
    require_same_type("linalg.vecdot", x=x, y=y)
    require_floating("linalg.vecdot", x)
    return into_out((widened(x).conj() * widened(y)).sum(dim).to(x.dtype), out)


def inner(input: Tensor, other: Tensor, *, out: Tensor | None = None) -> Tensor:
    """The dot product of each vector along the last dimension of `input` with each of `other`."""
    require_tensors("inner", input=input, other=other)
    if not input.ndim or not other.ndim:
        return into_out(input * other, out)
    if input.shape[-1] != other.shape[-1]:
        raise RuntimeError(f"inner: the last dimensions of {list(input.shape)} and {list(other.shape)} must match")
    return tensordot(input, other, ([-1], [-1]), out)


def outer(input: Tensor, vec2: Tensor, *, out: Tensor | None = None) -> Tensor:
    """The matrix of `input[i] * vec2[j]`."""
    require_tensors("outer", input=input, vec2=vec2)
    if input.ndim != 1 or vec2.ndim != 1:
        raise RuntimeError(f"outer expects two vectors, but got shapes {list(input.shape)} and {list(vec2.shape)}")
    return into_out(input.unsqueeze(1) * vec2, out)


ger = outer


def linalg_cross(input: Tensor, other: Tensor, *, dim: int = -1, out: Tensor | None = None) -> Tensor:
    """The cross products of the vectors of size 3 that lie along `dim`."""
    require_same_type("cross", input=input, other=other)
    axis = axis_of(dim, input.ndim)
    if input.ndim != other.ndim or not input.ndim or input.shape[axis] != 3 or other.shape[axis] != 3:
        raise RuntimeError(
            f"cross: shapes {list(input.shape)} and {list(other.shape)} must have the same number of dimensions, "
            f"and length 3 in dimension {dim}"
        )
    if input._array.dtype.kind == "b":
        raise NotImplementedError("cross is not implemented for torch.bool")
    broadcast_shapes_of((input.shape, other.shape))
    (ax, ay, az), (bx, by, bz) = widened(input).unbind(axis), widened(other).unbind(axis)
    return into_out(stack([ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx], axis).to(input.dtype), out)


def cross(input: Tensor, other: Tensor, dim: int | None = None, *, out: Tensor | None = None) -> Tensor:
    """`linalg.cross`, but by default along the first dimension of size 3."""
    require_tensor("cross", input)
    if dim is None:
        if 3 not in input.shape:
            raise RuntimeError(f"cross: no dimension of size 3 in shape {list(input.shape)}")
        dim = input.shape.index(3)
    return linalg_cross(input, other, dim=dim, out=out)


def kron(input: Tensor, other: Tensor, *, out: Tensor | None = None) -> Tensor:
    """The Kronecker product: each element of `input` becomes a block, itself times `other`."""
    require_tensors("kron", input=input, other=other)
    count = max(input.ndim, other.ndim)
    grid, block = ((1,) * (count - each.ndim) + each.shape for each in (input, other))
    spread = input.reshape([size for blocks in grid for size in (blocks, 1)])
    product = spread * other.reshape([size for elements in block for size in (1, elements)])
    return into_row_major_out(
        product.reshape([blocks * elements for blocks, elements in zip(grid, block, strict=True)]), out
    )


def trace(input: Tensor) -> Tensor:
    """The sum of the diagonal of a matrix."""
    require_tensor("trace", input)
    if input.ndim != 2:
        raise RuntimeError(f"trace expects a matrix, but got shape {list(input.shape)}")
    if input._array.dtype.kind == "b":
        raise NotImplementedError("trace is not implemented for torch.bool")
    return input.diagonal().sum()
