"""Quantized tensors, which carry weights to and from quantized layers, and do no arithmetic."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Collection
from typing import Any, NamedTuple, NoReturn

import numpy as np

from ..._base import dtypes, quantization
from ..._base.devices import Device
from ..._base.quantization import BY_INTEGERS, QuantizedType, per_channel_affine, per_tensor_affine
from ..._core.recording import require_tensor
from ..._core.tensor_base import _Mark, stored_array, wrap, wrap_shared
from ..._kernels import int8
from ..._kernels.arrays import Array, copy
from ..._kernels.gate import Arguments, Keywords
from ..._kernels.primitives import has_values
from ..._tensor import Tensor
from ..tensor.printing import describe


class Scaling(NamedTuple):
    """An integer `q` stands for `(q - zero_point) * scale`. Without an `axis`, the arrays have no dimensions."""

    scales: Array
    zero_points: Array
    axis: int | None = None

    def broadcast(self, dims: int) -> tuple[Array, Array]:
        shape = [-1 if axis == self.axis else 1 for axis in range(dims)]
        return self.scales.reshape(shape), self.zero_points.reshape(shape)


UNSCALED = Scaling(np.array(1.0), np.array(0))
# These read nothing but the shape and the place, so the integers can answer for the tensor.
_DESCRIBING = frozenset("""
    __len__ data_ptr device dim element_size get_device grad grad_fn is_complex is_contiguous is_cpu is_cuda
    is_floating_point is_leaf is_meta is_mps is_nested is_sparse is_xpu itemsize layout nbytes ndim ndimension nelement
    numel requires_grad shape size storage_offset stride
""".split())  # fmt: skip  # noqa: SIM905


class QuantizedTensor(Tensor):
    """It never changes. Its `_array` raises, so that no op can take its integers for its values."""

    __slots__ = ()
    _scaling = _Mark(UNSCALED)
    is_quantized = True

    @property
    def _array(self) -> NoReturn:  # type: ignore[override]
        raise NotImplementedError("this is not implemented for quantized tensors; dequantize() first")

    @classmethod
    def __torch_function__(
        cls, func: Callable[..., Any], _types: Collection[type], args: Arguments = (), kwargs: Keywords | None = None
    ) -> Any:
        getter = func.__self__.fget if func.__name__ == "__get__" else func  # type: ignore[attr-defined]
        name = getter.__name__.removesuffix(".__get__")
        if name in _DESCRIBING and args and isinstance(args[0], cls):
            return func(wrap_shared(stored_array(args[0])), *args[1:], **(kwargs or {}))
        # The functions that it has methods for.
        if (
            (name in ("clone", "dequantize", "detach", "equal", "int_repr") or name.startswith("q_"))
            and args
            and isinstance(args[0], cls)
        ):
            return getattr(cls, name)(*args, **(kwargs or {}))
        raise NotImplementedError(f"{name} is not implemented for quantized tensors; dequantize() first")

    @property
    def dtype(self) -> QuantizedType:
        return BY_INTEGERS[stored_array(self).dtype]

    def int_repr(self) -> Tensor:
        """A copy of the integers."""
        return wrap(copy(stored_array(self)))

    def dequantize(self) -> Tensor:
        """The values, in float32."""
        integers = stored_array(self)
        return wrap(int8.dequantize(integers, *self._scaling.broadcast(integers.ndim)))

    def qscheme(self) -> quantization.qscheme:
        """`per_tensor_affine` or `per_channel_affine`."""
        return per_tensor_affine if self._scaling.axis is None else per_channel_affine

    def _scaling_of(self, scheme: quantization.qscheme) -> Scaling:
        if self.qscheme() is not scheme:
            raise RuntimeError(f"expected a tensor quantized as {scheme}, but this one is {self.qscheme()}")
        return self._scaling

    def q_scale(self) -> float:
        """The one scale."""
        return float(self._scaling_of(per_tensor_affine).scales)

    def q_zero_point(self) -> int:
        """The one integer that stands for zero."""
        return int(self._scaling_of(per_tensor_affine).zero_points)

    def q_per_channel_scales(self) -> Tensor:
        """Each channel's scale, in float64."""
        return wrap(self._scaling_of(per_channel_affine).scales.copy())

    def q_per_channel_zero_points(self) -> Tensor:
        """Each channel's integer that stands for zero."""
        return wrap(self._scaling_of(per_channel_affine).zero_points.copy())

    def q_per_channel_axis(self) -> int:
        """The dimension of the channels."""
        return self._scaling_of(per_channel_affine).axis or 0

    def equal(self, other: Tensor) -> bool:
        """Whether both have the same type, integers and scaling."""
        if not isinstance(other, QuantizedTensor) or other.dtype is not self.dtype:
            return False
        own, others = ((stored_array(each), *each._scaling[:2]) for each in (self, other))
        return self._scaling.axis == other._scaling.axis and all(map(np.array_equal, own, others))

    def clone(self) -> QuantizedTensor:  # type: ignore[override]
        """Another tensor of the same integers."""
        return quantized(stored_array(self), self._scaling)

    detach = __copy__ = clone

    def to(  # type: ignore[override]
        self, device: Device = None, dtype: dtypes.dtype | None = None, non_blocking: bool = False
    ) -> QuantizedTensor:
        """This tensor, which can only be on the CPU and of its own type."""
        converts = isinstance(device, dtypes.dtype | Tensor) or dtype not in (None, self.dtype)
        if converts or not wrap_shared(stored_array(self)).to(device, non_blocking=non_blocking).is_cpu:
            raise NotImplementedError(f"to({dtype or device}) is not implemented for quantized tensors")
        return self

    cpu = contiguous = to  # type: ignore[assignment]

    def __deepcopy__(self, memo: dict[Any, Any]) -> QuantizedTensor:
        return self.clone()

    def __reduce__(self) -> tuple[Any, ...]:
        return quantized, (stored_array(self), self._scaling)

    def __repr__(self) -> str:
        notes = [f"size={tuple(self.shape)}", f"dtype={self.dtype}", f"quantization_scheme={self.qscheme()}"]
        if self._scaling.axis is None:
            notes += f"scale={self.q_scale()}", f"zero_point={self.q_zero_point()}"
        else:
            notes += f"scale={self.q_per_channel_scales()}", f"zero_point={self.q_per_channel_zero_points()}"
            notes.append(f"axis={self._scaling.axis}")
        return describe(self.dequantize(), notes=notes)

    def __format__(self, spec: str) -> str:
        return object.__format__(self, spec)


def quantized(integers: Array, scaling: Scaling) -> QuantizedTensor:
    """Pickles name this function, so it keeps its name and arguments."""
    result: Any = wrap_shared(integers)
    result.__class__ = QuantizedTensor
    result._scaling = scaling
    return result  # type: ignore[no-any-return]


def checked_scaling(scales: Any, zero_points: Any, axis: int | None, shape: tuple[int, ...], dtype: object) -> Scaling:
    """From numbers or tensors, for a quantized tensor of that shape and type."""
    if not isinstance(dtype, QuantizedType):
        raise RuntimeError(f"the dtype of a quantized tensor must be torch.qint8 or torch.quint8, but got {dtype}")
    if axis is None:
        scaling = Scaling(np.array(float(scales)), np.array(operator.index(zero_points), np.int64))
    else:
        if not 0 <= operator.index(axis) < len(shape):
            raise RuntimeError(f"axis {axis} is out of range for shape {list(shape)}")
        for each in (scales, zero_points):
            if not isinstance(each, Tensor) or each.shape != (shape[axis],):
                got = list(each.shape) if isinstance(each, Tensor) else type(each).__name__
                raise RuntimeError(f"scales and zero_points must be tensors of [{shape[axis]}], but one is {got}")
        if zero_points.is_floating_point():
            raise NotImplementedError(f"zero_points must be integers, but are {zero_points.dtype}")
        scaling = Scaling(scales._array.astype(np.float64), zero_points._array.astype(np.int64), int(axis))
    if (wrong := scaling.scales[~((scaling.scales > 0) & (scaling.scales < math.inf))]).size:
        raise RuntimeError(f"a scale must be positive and finite, but got {wrong[0]}")
    points = scaling.zero_points
    if (wrong := points[(points < dtype._lowest) | (points > dtype._highest)]).size:
        raise RuntimeError(
            f"zero_point {wrong[0]} is outside {dtype._lowest} to {dtype._highest}, the range of {dtype}"
        )
    return scaling


def _quantize(name: str, input: Tensor, scales: Any, zero_points: Any, axis: int | None, dtype: Any) -> QuantizedTensor:
    require_tensor(name, input)
    if input.dtype is not dtypes.float32 or not has_values(input._array):
        raise RuntimeError(f"{name} takes float32 on the CPU, but got {input.dtype} on {input.device}")
    scaling = checked_scaling(scales, zero_points, axis, input.shape, dtype)
    return quantized(int8.quantize(input._array, *scaling.broadcast(input.ndim), dtype._integers._numpy), scaling)


def quantize_per_tensor(
    input: Tensor, scale: float | Tensor, zero_point: int | Tensor, dtype: dtypes.dtype
) -> QuantizedTensor:
    """`round(input / scale + zero_point)`, clamped to `qint8` or `quint8`.

    >>> import rushlight
    >>> rushlight.quantize_per_tensor(rushlight.tensor([-1.0, 0.3, 99.0]), 0.25, 0, rushlight.qint8).dequantize()
    tensor([-1.0000,  0.2500, 31.7500])
    """
    return _quantize("quantize_per_tensor", input, scale, zero_point, None, dtype)


def quantize_per_channel(
    input: Tensor, scales: Tensor, zero_points: Tensor, axis: int, dtype: dtypes.dtype
) -> QuantizedTensor:
    """Likewise, with a scale and a zero point for each index along `axis`."""
    return _quantize("quantize_per_channel", input, scales, zero_points, axis, dtype)


def require_quantized(tensor: object) -> QuantizedTensor:
    if not isinstance(tensor, QuantizedTensor):
        got = f"one of {tensor.dtype}" if isinstance(tensor, Tensor) else type(tensor).__name__
        raise NotImplementedError(f"expected a quantized tensor, but got {got}")
    return tensor
