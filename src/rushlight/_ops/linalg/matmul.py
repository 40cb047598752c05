"""Matrix products."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, NamedTuple

from ..._core.grad_mode import mode
from ..._core.graph import packers
from ..._core.observers import observers
from ..._core.recording import identity, needs_grad, record
from ..._core.shapes import broadcast_shapes_of
from ..._core.tensor_base import TensorBase, wrap, wrap_shared
from ..._core.writes import into_out
from ..._kernels import matmul as kernel
from ..._kernels.arrays import Array, Shape, is_half
from ..._kernels.fast_paths import fast_path
from ..checks import require_same_type

if TYPE_CHECKING:
    from ..._tensor import Tensor

__all__ = ["bmm", "matmul", "mm", "mv"]

# So many elements may be copied without a look for a leaner way.
_FEW_ELEMENTS = 2**21


def _product(name: str, a: Tensor, b: Tensor, flip_a: bool = False, flip_b: bool = False) -> Tensor:
    """`a @ b` for matrices or stacks of them, either one transposed first if its flag is set.

    The flags let the derivatives be products of the same tensors, with no views in between.
    """
    result = wrap(kernel.matmul(a._array.mT if flip_a else a._array, b._array.mT if flip_b else b._array))
    if not (needs_grad(a, b) or observers):
        return result
    a_stack, b_stack = a._array.shape[:-2], b._array.shape[:-2]

    def by_a(grad: Tensor, b: Tensor) -> Tensor:
        if flip_a:
            return _summed_product(b, grad, flip_b, True, a_stack)
        return _summed_product(grad, b, False, not flip_b, a_stack)

    def by_b(grad: Tensor, a: Tensor) -> Tensor:
        if flip_b:
            return _summed_product(grad, a, True, flip_a, b_stack)
        return _summed_product(a, grad, not flip_a, False, b_stack)

    return record(name, result, (a, by_a, b), (b, by_b, a))


def _summed_product(a: Tensor, b: Tensor, flip_a: bool, flip_b: bool, stack: Shape) -> Tensor:
    """A product that the caller will sum to `stack`, as the engine does for an operand that was broadcast.

    A sum of products is one deep product, of the operands laid side by side. That form is taken unless
    it would copy more than the separate products take.
    """
    x, y = a._array, b._array
    if x.ndim == 2 or y.ndim == 2 or x.shape[:-2] == stack == y.shape[:-2]:
        return _product("MmBackward0", a, b, flip_a, flip_b)
    if not stack and flip_a and not flip_b:
        # The weight of a linear layer, for which the search below would take as long as the product.
        if x.flags.c_contiguous and y.flags.c_contiguous and x.size and y.size and not (mode.enabled or observers):
            return wrap(kernel.matmul(x.reshape(-1, x.shape[-1]).T, y.reshape(-1, y.shape[-1])))
        if x.size + y.size <= _FEW_ELEMENTS:
            return _product("MmBackward0", a.flatten(0, -2), b.flatten(0, -2), True)

    whole = broadcast_shapes_of((x.shape[:-2], y.shape[:-2]))
    summed = [-2 - back for back in range(len(whole), 0, -1) if back > len(stack) or stack[-back] != whole[-back]]
    folds = _Fold.of(x, summed, -2 if flip_a else -1), _Fold.of(y, summed, -1 if flip_b else -2)
    separate = math.prod(whole) * x.shape[-1 if flip_a else -2] * y.shape[-2 if flip_b else -1]
    # The 16-bit types must be rounded only once.
    if summed and (folds[0].copied + folds[1].copied < separate or is_half(x.dtype)):
        a, b = folds[0].apply(a, len(stack)), folds[1].apply(b, len(stack))
    return _product("MmBackward0", a, b, flip_a, flip_b)


class _Fold(NamedTuple):
    """How some axes of a stack join the depth of its matrices, and how many elements that copies."""

    order: list[int]
    shape: Shape
    copied: int

    @classmethod
    def of(cls, array: Array, summed: list[int], depth: int) -> _Fold:
        """Axes count from the end. A summed one stays, with size 1. An operand may lack it if it has that size."""
        axes = range(-array.ndim, 0)
        deep = [axis for axis in axes if axis in summed or axis == depth]
        order = [axis for axis in axes[:-2] if axis not in deep] + ([*deep, -1] if depth == -2 else [-2, *deep])
        sizes = [1 if axis in deep else array.shape[axis] for axis in axes]
        sizes[depth] = math.prod(array.shape[axis] for axis in deep)
        try:
            array.transpose(order).reshape(sizes, copy=False)
        except ValueError:
            return cls(order, tuple(sizes), array.size)
        return cls(order, tuple(sizes), 0)

    def apply(self, tensor: Tensor, stack_dims: int) -> Tensor:
        return tensor.permute(self.order).reshape(self.shape[-2 - stack_dims :])


def sum_of_products(batch1: Tensor, batch2: Tensor) -> Tensor:
    """`bmm(batch1, batch2).sum(0)`."""
    product = _summed_product(batch1, batch2, False, False, ())
    return product if product._array.ndim == 2 else product.sum(0, dtype=product.dtype)


@fast_path
def _check_operands(name: str, input: Tensor, other: Tensor) -> None:
    if not (
        isinstance(input, TensorBase) and isinstance(other, TensorBase) and input._array.dtype == other._array.dtype
    ):
        require_same_type(name, input=input, other=other)
        raise TypeError(f"{name}() expects two tensors, but got {type(input).__name__} and {type(other).__name__}")
    if input._array.dtype.kind == "b":
        raise NotImplementedError(f"{name} is not implemented for torch.bool")


def matmul(input: Tensor, other: Tensor, *, out: Tensor | None = None) -> Tensor:
    """`input @ other`: a product of vectors, of matrices, or of broadcast stacks of matrices."""
    _check_operands("matmul", input, other)
    left, right = input._array.shape, other._array.shape
    if not left or not right or left[-1] != right[-min(len(right), 2)]:
        raise RuntimeError(f"matmul: shapes {list(left)} and {list(right)} cannot be multiplied")
    if len(left) == 1 or len(right) == 1:
        return into_out(_product_with_vector(input, other), out)
    if len(left) > 2 and len(right) > 2 and left[:-2] != right[:-2]:
        broadcast_shapes_of((left[:-2], right[:-2]))
    return into_out(_product("MmBackward0" if len(left) == len(right) == 2 else "BmmBackward0", input, other), out)


def _product_with_vector(a: Tensor, b: Tensor) -> Tensor:
    """A vector counts as a row on the left and as a column on the right, and the result lacks that dimension."""
    x, y = a._array, b._array
    lacking = (-2,) * (x.ndim == 1) + (-1,) * (y.ndim == 1)
    if not (needs_grad(a, b) or observers):
        return wrap(kernel.matmul(x[None] if x.ndim == 1 else x, y[:, None] if y.ndim == 1 else y).squeeze(lacking))
    product = matmul(a.unsqueeze(0) if x.ndim == 1 else a, b.unsqueeze(1) if y.ndim == 1 else b)
    return with_shape(product, product._array.squeeze(lacking).shape)


def with_shape(product: Tensor, shape: tuple[int, ...]) -> Tensor:
    """Reshape a result that nobody else has seen, without making it a view."""
    old = product._array.shape
    return record("UnsafeViewBackward0", wrap(product._array.reshape(shape)), (product, lambda grad: grad.reshape(old)))


def check_dims(name: str, input: Tensor, other: Tensor, left: int, right: int) -> None:
    _check_operands(name, input, other)
    if (input.ndim, other.ndim) != (left, right) or input.shape[:-2] != other.shape[:-2]:
        raise RuntimeError(
            f"{name} expects tensors of {left} and {right} dimensions with no broadcasting, "
            f"but got shapes {list(input.shape)} and {list(other.shape)}"
        )


def mm(input: Tensor, mat2: Tensor, *, out: Tensor | None = None) -> Tensor:
    """The product of two matrices."""
    check_dims("mm", input, mat2, 2, 2)
    return matmul(input, mat2, out=out)


def bmm(input: Tensor, mat2: Tensor, *, out: Tensor | None = None) -> Tensor:
    """The products of two equally long stacks of matrices."""
    check_dims("bmm", input, mat2, 3, 3)
    return matmul(input, mat2, out=out)


def mv(input: Tensor, vec: Tensor, *, out: Tensor | None = None) -> Tensor:
    """The product of a matrix and a vector."""
    check_dims("mv", input, vec, 2, 1)
    return matmul(input, vec, out=out)


def _times_weight(grad: Tensor, weight: Tensor, used: Array | None) -> Tensor:
    """PyTorch saves the view `weight.T`, which keeps the values that were `used` after `weight.data = other`.

    Making such a view for each call would slow a deep graph of small layers by 5% (ode). Hooks keep their own.
    """
    if used is not None and used is not weight._array:
        moved = weight._storage.moved
        if moved is not None and moved[1]() is used:
            used = moved[2]  # it was settled, and later writes went there
        weight = record("AliasBackward0", wrap_shared(used), (weight, identity))
    return _product("MmBackward0", grad, weight)


def linear(input: Tensor, weight: Tensor, bias: Tensor | None = None, *, out: Tensor | None = None) -> Tensor:
    """`input @ weight.T + bias`, for input (..., in) and weight (out, in)."""
    if out is not None:
        return into_out(linear(input, weight, bias), out)
    _check_operands("linear", input, weight)
    x, w = input._array, weight._array
    if not x.ndim or w.ndim not in (1, 2) or x.shape[-1] != w.shape[-1]:
        raise RuntimeError(
            f"linear: input {list(x.shape)} and weight {list(w.shape)} cannot be multiplied: "
            "their last dimensions, the input features, must match"
        )
    offsets: Array | None = None
    if bias is not None:
        if not isinstance(bias, TensorBase) or bias._array.dtype != x.dtype:
            require_same_type("linear", input=input, bias=bias)
        offsets = bias._array
    if w.ndim == 1 or x.ndim == 1 or (offsets is not None and offsets.shape != w.shape[:1]):
        # Not through `weight.t()`, which would leave the weight's gradient transposed.
        if w.ndim == 1:
            product = matmul(input, weight)
        else:
            product = linear(input, weight) if x.ndim > 1 else with_shape(linear(input[None], weight), w.shape[:1])
        return product if bias is None else product + bias
    result = wrap(kernel.matmul(x, w.T, offsets))
    if not (mode.enabled or observers):
        return result
    return record(
        "MmBackward0" if bias is None else "AddmmBackward0",
        result,
        (bias, identity),
        (input, _times_weight, weight, None if packers else w),
        (weight, lambda grad, input: _summed_product(grad, input, True, False, ()), input),
    )
