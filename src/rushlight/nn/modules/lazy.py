"""Layers that take the size of their input from the first call, and then become their ordinary kind."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ..._core.device import Device
from ..._core.shapes import Dims
from ..._dtypes import dtype as DType
from ..._tensor import Tensor
from ..parameter import Parameter, UninitializedBuffer, UninitializedParameter, UninitializedTensorMixin, is_lazy
from .batchnorm import BatchNorm1d, BatchNorm2d, BatchNorm3d, _BatchNorm, _NormBase
from .conv import (
    Conv1d,
    Conv2d,
    Conv3d,
    ConvTranspose1d,
    ConvTranspose2d,
    ConvTranspose3d,
    _ConvNd,
    _PlainConvNd,
    _PlainConvTransposeNd,
)
from .instancenorm import InstanceNorm1d, InstanceNorm2d, InstanceNorm3d, _InstanceNorm
from .linear import Linear
from .module import Module

__all__ = [
    "LazyBatchNorm1d", "LazyBatchNorm2d", "LazyBatchNorm3d", "LazyConv1d", "LazyConv2d", "LazyConv3d",
    "LazyConvTranspose1d", "LazyConvTranspose2d", "LazyConvTranspose3d", "LazyInstanceNorm1d", "LazyInstanceNorm2d",
    "LazyInstanceNorm3d", "LazyLinear",
]  # fmt: skip

# The mixin is always used with a Module, but users may list it on either side of one.
if TYPE_CHECKING:
    _Base = Module
else:
    _Base = object


class LazyModuleMixin(_Base):
    """Calls `initialize_parameters` with the first inputs, and then turns into `cls_to_become` if there is one."""

    cls_to_become: type[Module] | None = None

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._load_hook = self.register_load_state_dict_pre_hook(_take_shapes_from_state)
        self._initialize_hook = self.register_forward_pre_hook(_take_shapes_from_inputs, with_kwargs=True)

    def initialize_parameters(self, *args: Any, **kwargs: Any) -> None:
        """Define this to `materialize` each uninitialized tensor, given the arguments of `forward`."""
        raise NotImplementedError(f"{type(self).__name__} must define initialize_parameters")

    def has_uninitialized_params(self) -> bool:
        """Whether a parameter or buffer still lacks its shape."""
        return bool(_uninitialized(self))


def _uninitialized(module: Module) -> dict[str, UninitializedTensorMixin]:
    tensors = module._parameters | module._buffers
    return {name: tensor for name, tensor in tensors.items() if isinstance(tensor, UninitializedTensorMixin)}


def _take_shapes_from_state(module: Module, state: dict[str, Any], prefix: str, *_rest: object) -> None:
    for name, tensor in _uninitialized(module).items():
        if isinstance(saved := state.get(prefix + name), Tensor) and not is_lazy(saved):
            tensor.materialize(saved.shape)


def _take_shapes_from_inputs(module: LazyModuleMixin, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
    module.initialize_parameters(*args, **kwargs)
    if module.has_uninitialized_params():
        raise RuntimeError(f"{type(module).__name__}.initialize_parameters left out {list(_uninitialized(module))}")
    for name in ("_load_hook", "_initialize_hook"):
        vars(module).pop(name).remove()
    if module.cls_to_become is not None:
        module.__class__ = module.cls_to_become  # type: ignore[assignment]


class _LazyLayer(LazyModuleMixin):
    """Builds the ordinary layer for an input of size zero, and then swaps its tensors for uninitialized ones."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(0, *args, **kwargs)
        for name, tensor in (self._parameters | self._buffers).items():
            if tensor is not None and tensor.ndim:
                kind = UninitializedParameter if isinstance(tensor, Parameter) else UninitializedBuffer
                setattr(self, name, kind(dtype=tensor.dtype))

    def reset_parameters(self) -> None:
        # Until the mixin has added its hooks the tensors are stand-ins, for which nothing may be drawn.
        if "_initialize_hook" in vars(self) and not self.has_uninitialized_params():
            super().reset_parameters()  # type: ignore[misc]

    def _materialize(self, weight_shape: tuple[int, ...], channels: int) -> None:
        """Each tensor but the weight has one entry for each channel. Those that were loaded already are kept."""
        waiting = _uninitialized(self)
        for name, tensor in waiting.items():
            tensor.materialize(weight_shape if name == "weight" else (channels,))
        if waiting:
            self.reset_parameters()


class LazyLinear(_LazyLayer, Linear):
    """A `Linear` that finds `in_features` itself."""

    cls_to_become = Linear

    def __init__(self, out_features: int, bias: bool = True, device: Device = None, dtype: DType | None = None) -> None:
        super().__init__(out_features, bias, device, dtype)

    def initialize_parameters(self, input: Tensor) -> None:
        self._materialize((self.out_features, input.shape[-1]), self.out_features)
        self.in_features = self.weight.shape[1]


class _LazyConvNd(_LazyLayer, _ConvNd):
    def initialize_parameters(self, input: Tensor, *_args: Any, **_kwargs: Any) -> None:
        axes = len(self.kernel_size)
        if input.ndim not in (axes + 1, axes + 2):
            raise RuntimeError(f"{self._get_name()} needs {axes + 1} or {axes + 2} dimensions, not {list(input.shape)}")
        channels = input.shape[-axes - 1]
        if channels % self.groups:
            raise ValueError(f"groups={self.groups} must divide the {channels} channels of input {list(input.shape)}")
        first, second = (channels, self.out_channels) if self.transposed else (self.out_channels, channels)
        self._materialize((first, second // self.groups, *self.kernel_size), self.out_channels)
        self.in_channels = self.weight.shape[0] if self.transposed else self.weight.shape[1] * self.groups


class _LazyConv(_LazyConvNd, _PlainConvNd):
    def __init__(
        self,
        out_channels: int,
        kernel_size: Dims,
        stride: Dims = 1,
        padding: Dims | str = 0,
        dilation: Dims = 1,
        groups: int = 1,
        bias: bool = True,
        padding_mode: str = "zeros",
        device: Device = None,
        dtype: DType | None = None,
    ) -> None:
        window = kernel_size, stride, padding, dilation
        super().__init__(out_channels, *window, groups, bias, padding_mode, device, dtype)


class _LazyConvTranspose(_LazyConvNd, _PlainConvTransposeNd):
    def __init__(
        self,
        out_channels: int,
        kernel_size: Dims,
        stride: Dims = 1,
        padding: Dims = 0,
        output_padding: Dims = 0,
        groups: int = 1,
        bias: bool = True,
        dilation: Dims = 1,
        padding_mode: str = "zeros",
        device: Device = None,
        dtype: DType | None = None,
    ) -> None:
        window = kernel_size, stride, padding, output_padding
        super().__init__(out_channels, *window, groups, bias, dilation, padding_mode, device, dtype)


class _LazyNormBase(_LazyLayer, _NormBase):
    def __init__(
        self,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = True,
        track_running_stats: bool = True,
        device: Device = None,
        dtype: DType | None = None,
        *,
        bias: bool = True,
    ) -> None:
        super().__init__(eps, momentum, affine, track_running_stats, device, dtype, bias=bias)

    def initialize_parameters(self, input: Tensor) -> None:
        self._check_input_dim(input)
        is_single = isinstance(self, _InstanceNorm) and input.ndim == self._get_no_batch_dim()
        self.num_features = input.shape[0 if is_single else 1]
        self._materialize((self.num_features,), self.num_features)


class LazyConv1d(_LazyConv, Conv1d):
    """A `Conv1d` that finds `in_channels` itself."""

    cls_to_become = Conv1d


class LazyConv2d(_LazyConv, Conv2d):
    """A `Conv2d` that finds `in_channels` itself."""

    cls_to_become = Conv2d


class LazyConv3d(_LazyConv, Conv3d):
    """A `Conv3d` that finds `in_channels` itself."""

    cls_to_become = Conv3d


class LazyConvTranspose1d(_LazyConvTranspose, ConvTranspose1d):
    """A `ConvTranspose1d` that finds `in_channels` itself."""

    cls_to_become = ConvTranspose1d


class LazyConvTranspose2d(_LazyConvTranspose, ConvTranspose2d):
    """A `ConvTranspose2d` that finds `in_channels` itself."""

    cls_to_become = ConvTranspose2d


class LazyConvTranspose3d(_LazyConvTranspose, ConvTranspose3d):
    """A `ConvTranspose3d` that finds `in_channels` itself."""

    cls_to_become = ConvTranspose3d


class LazyBatchNorm1d(_LazyNormBase, _BatchNorm):
    """A `BatchNorm1d` that finds `num_features` itself."""

    cls_to_become, _input_dims = BatchNorm1d, BatchNorm1d._input_dims


class LazyBatchNorm2d(_LazyNormBase, _BatchNorm):
    """A `BatchNorm2d` that finds `num_features` itself."""

    cls_to_become, _input_dims = BatchNorm2d, BatchNorm2d._input_dims


class LazyBatchNorm3d(_LazyNormBase, _BatchNorm):
    """A `BatchNorm3d` that finds `num_features` itself."""

    cls_to_become, _input_dims = BatchNorm3d, BatchNorm3d._input_dims


class LazyInstanceNorm1d(_LazyNormBase, _InstanceNorm):
    """An `InstanceNorm1d` that finds `num_features` itself."""

    cls_to_become, _input_dims = InstanceNorm1d, InstanceNorm1d._input_dims


class LazyInstanceNorm2d(_LazyNormBase, _InstanceNorm):
    """An `InstanceNorm2d` that finds `num_features` itself."""

    cls_to_become, _input_dims = InstanceNorm2d, InstanceNorm2d._input_dims


class LazyInstanceNorm3d(_LazyNormBase, _InstanceNorm):
    """An `InstanceNorm3d` that finds `num_features` itself."""

    cls_to_become, _input_dims = InstanceNorm3d, InstanceNorm3d._input_dims
