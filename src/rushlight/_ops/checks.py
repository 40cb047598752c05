"""What ops demand of their arguments, with the errors that PyTorch raises."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from .._core.recording import needs_grad, require_tensor
from .._core.tensor_base import TensorBase
from .._kernels.fast_paths import fast_path
from .promotion import Operand, common_type

if TYPE_CHECKING:
    from .._tensor import Tensor


def no_derivative(name: str) -> Callable[[Tensor], Tensor]:
    """The rule for an input that PyTorch does not differentiate: the op is recorded, and `backward` raises."""

    def refuse(grad: Tensor) -> Tensor:
        raise NotImplementedError(f"the derivative for {name} (of shape {list(grad.shape)}) is not implemented")

    return refuse


@fast_path
def require_tensors(name: str, **values: object) -> None:
    for label, value in values.items():
        require_tensor(name, value, label)


def as_integer(name: str, argument: str, value: Any) -> int:
    """Read an argument such as `groups`, which is one integer."""
    try:
        number = int(operator.index(value))
    except TypeError:
        raise TypeError(f"{name}(): argument '{argument}' must be an integer, but got {value!r}") from None
    if not -(2**63) <= number < 2**63:
        raise ValueError(f"{name}(): argument '{argument}' must fit in 64 bits, but got {number}")
    return number


def require_constant(name: str, argument: str, value: object) -> None:
    """For an argument such as `eps`, which has no derivative. Reading a tensor as a number would drop its graph.

    Of a list of numbers PyTorch checks only the first, so programs pass `range=(0, x.max())`.
    """
    if isinstance(value, tuple | list) and value:
        value = value[0]
    if isinstance(value, TensorBase) and needs_grad(value):
        raise TypeError(
            f"{name}(): argument '{argument}' must be a number, but got a tensor of shape {list(value._array.shape)} "
            "that requires grad"
        )


def as_constant(name: str, argument: str, value: Any) -> float:
    """Read such an argument as a float."""
    if type(value) is float:
        return value
    require_constant(name, argument, value)
    return float(value)


def require_some_tensor(name: str, first: object, second: object) -> None:
    if not (isinstance(first, TensorBase) or isinstance(second, TensorBase)):
        raise TypeError(f"{name}() needs at least one Tensor, but got {first!r} and {second!r}")


def require_dimensions(name: str, input: Tensor, least: int) -> None:
    require_tensor(name, input)
    if input._array.ndim < least:
        raise RuntimeError(
            f"{name}: the input must have at least {least} dimensions, but its shape is {list(input.shape)}"
        )


def require_integers(name: str, input: Operand, other: Operand) -> None:
    if (common := common_type(input, other))._numpy.kind not in "iu":
        raise NotImplementedError(f"{name} is not implemented for {common}; it needs integers")


def require_floating(name: str, tensor: Tensor) -> None:
    if not isinstance(tensor, TensorBase):
        raise TypeError(f"{name}() expects a Tensor, but got {type(tensor).__name__}")
    if tensor._array.dtype.kind in "biu":
        raise NotImplementedError(f"{name} is not implemented for {tensor.dtype}; it needs a floating-point tensor")


@fast_path
def require_same_type(name: str, **tensors: Tensor | None) -> None:
    given = {label: tensor for label, tensor in tensors.items() if tensor is not None}
    require_tensors(name, **given)
    if len({tensor._array.dtype for tensor in given.values()}) > 1:
        types = ", ".join(f"{label} is {tensor.dtype}" for label, tensor in given.items())
        raise RuntimeError(f"{name}: expected the same dtype throughout, but {types}")
