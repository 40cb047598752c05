"""The ops of the form `beta * input + alpha * product`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..._base.dtypes import promote_types
from ..._core.observers import observers
from ..._core.recording import needs_grad, record, require_tensor
from ..._core.shapes import check_broadcasts_to
from ..._core.tensor_base import TensorBase, wrap
from ..._core.writes import in_place, into_out, zero_gradient
from ..._kernels.arrays import zeros
from ..checks import require_same_type, require_tensors
from ..layout import like_operands
from ..promotion import is_boolean, widened
from .matmul import check_dims, matmul, sum_of_products
from .vector_products import outer

if TYPE_CHECKING:
    from ..._tensor import Tensor

__all__ = ["addbmm", "addmm", "addmv", "addmv_", "addr", "baddbmm"]


def _scaled(tensor: Tensor, factor: float) -> Tensor:
    if tensor._array.dtype.kind in "iu":
        factor = int(factor)
    if factor == 1 and not needs_grad(factor):
        return tensor
    return tensor * (bool(factor) if is_boolean(tensor) else factor)


def _add(name: str, input: Tensor, product: Tensor, beta: float, alpha: float) -> Tensor:
    check_broadcasts_to(name, input._array.shape, product._array.shape)
    if beta == 0 and not needs_grad(beta):
        # The input is not read, so that a NaN in it does not spread.
        offset = record(
            "MulBackward1", wrap(zeros(input.shape, product._array.dtype, input._array)), (input, zero_gradient)
        )
    else:
        offset = _scaled(widened(input), beta)
    # Nothing else holds the product, so both steps may write over it, unless they save it or are being watched.
    product._storage.is_donated = is_spare = not (observers or isinstance(alpha, TensorBase))
    product = _scaled(product, alpha)
    product._storage.is_donated = is_spare
    return (product + offset).to(input.dtype)


def _add_product(name: str, input: Tensor, left: Tensor, right: Tensor, beta: float, alpha: float) -> Tensor:
    require_tensor(name, input)
    require_same_type(name, input=input, product=left)
    return _add(name, input, matmul(widened(left), widened(right)), beta, alpha)


def addmm(
    input: Tensor, mat1: Tensor, mat2: Tensor, *, beta: float = 1, alpha: float = 1, out: Tensor | None = None
) -> Tensor:
    """`beta * input + alpha * mm(mat1, mat2)`."""
    check_dims("addmm", mat1, mat2, 2, 2)
    return into_out(_add_product("addmm", input, mat1, mat2, beta, alpha), out)


def addmv(
    input: Tensor, mat: Tensor, vec: Tensor, *, beta: float = 1, alpha: float = 1, out: Tensor | None = None
) -> Tensor:
    """`beta * input + alpha * mv(mat, vec)`."""
    check_dims("addmv", mat, vec, 2, 1)
    return into_out(_add_product("addmv", input, mat, vec, beta, alpha), out)


def baddbmm(
    input: Tensor, batch1: Tensor, batch2: Tensor, *, beta: float = 1, alpha: float = 1, out: Tensor | None = None
) -> Tensor:
    """`beta * input + alpha * bmm(batch1, batch2)`."""
    check_dims("baddbmm", batch1, batch2, 3, 3)
    return into_out(_add_product("baddbmm", input, batch1, batch2, beta, alpha), out)


def addbmm(
    input: Tensor, batch1: Tensor, batch2: Tensor, *, beta: float = 1, alpha: float = 1, out: Tensor | None = None
) -> Tensor:
    """`beta * input + alpha * bmm(batch1, batch2).sum(0)`."""
    check_dims("addbmm", batch1, batch2, 3, 3)
    if batch1.shape[2] != batch2.shape[1]:
        raise RuntimeError(f"addbmm: shapes {list(batch1.shape)} and {list(batch2.shape)} cannot be multiplied")
    require_tensor("addbmm", input)
    require_same_type("addbmm", input=input, product=batch1)
    return into_out(_add("addbmm", input, sum_of_products(widened(batch1), widened(batch2)), beta, alpha), out)


def addr(
    input: Tensor, vec1: Tensor, vec2: Tensor, *, beta: float = 1, alpha: float = 1, out: Tensor | None = None
) -> Tensor:
    """`beta * input + alpha * outer(vec1, vec2)`."""
    require_tensors("addr", input=input, vec1=vec1, vec2=vec2)
    common = promote_types(input.dtype, promote_types(vec1.dtype, vec2.dtype))
    input = input.to(common)
    for factor in (beta, alpha):
        is_stray_bool = is_boolean(factor) and not is_boolean(input)
        if is_stray_bool or (isinstance(factor, float) and not common.is_floating_point):
            raise RuntimeError(f"addr: the factor {factor!r} does not suit a result of type {common}")
    result = _add("addr", input, outer(widened(vec1.to(common)), widened(vec2.to(common))), beta, alpha)
    return into_out(like_operands(result, input), out)


addbmm_ = in_place(addbmm, needs_input=False)
addmm_ = in_place(addmm, needs_input=False)
addmv_ = in_place(addmv, needs_input=False)
addr_ = in_place(addr, needs_input=False)
baddbmm_ = in_place(baddbmm, needs_input=False)
