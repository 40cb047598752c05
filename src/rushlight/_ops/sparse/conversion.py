"""From one layout, type or order of entries to another, and the parts of a sparse tensor."""

# `non_blocking` and `pin_memory` are hints with no meaning on a CPU.
# ruff: noqa: ARG001

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ..._base import devices, dtypes
from ..._base.devices import Device, layout, sparse_coo, strided
from ..._core.recording import identity, record, require_tensor
from ..._core.shapes import Dims, new_shape
from ..._core.sparse_array import is_sparse
from ..._core.tensor_base import wrap, wrap_shared
from ..._kernels import sparse as kernel
from ..._kernels.along_axis import pick
from ..._kernels.arrays import cast, contiguous, copy, zeros
from ..._kernels.index_keys import coordinates_of_nonzero
from ..._kernels.primitives import has_values
from ..._kernels.sparse_pattern import INT64, Order, Pattern
from ..tensor import copying
from .entries import arranged, assemble, entries, index_tensors, passing_on, sparse_tensor, stored, values_at
from .indices import INDEX_NAMES, entries_in_each

if TYPE_CHECKING:
    from ..._base.dtypes import dtype as DType
    from ..._tensor import Tensor


def require_layout(name: str, tensor: Tensor, *layouts: layout) -> None:
    require_tensor(name, tensor)
    if tensor.layout not in layouts:
        raise RuntimeError(
            f"{name} expected a tensor of layout {' or '.join(map(str, layouts))}, but got {tensor.layout}"
        )


def require_supported(layout: layout, device: Device = None) -> None:
    if layout not in INDEX_NAMES:
        raise NotImplementedError(f"the sparse layouts are {list(INDEX_NAMES)}, but got {layout!r}")
    if device is not None and devices.usable_device(device) is not devices.CPU:
        raise NotImplementedError(f"a sparse tensor must be on the CPU, but got device {device!r}")


def densify(self: Tensor, rule: Callable[[Tensor], Tensor] = identity) -> Tensor:
    """A dense tensor, which by default hands its gradient on whole."""
    array = stored(self)
    dense = kernel.summed(array.values, array.pattern.keys(), math.prod(array.pattern.shape))
    return record("ToDenseBackward0", wrap(dense.reshape(array.shape)), (self, rule))


def to_dense(self: Tensor, dtype: DType | None = None, *, masked_grad: bool | None = None) -> Tensor:
    array = stored(self)
    layout, pattern, dense_dims = array.layout, array.pattern, array.values.ndim - 1

    def derivative(grad: Tensor) -> Tensor:
        if masked_grad is False:
            return convert(grad, layout, dense_dim=dense_dims)
        distinct = pattern.merged.pattern if pattern.order is Order.UNKNOWN else pattern
        return assemble("SparseMaskBackward0", layout, distinct, values_at(grad, distinct))

    return densify(self, derivative).to(dtype=dtype)


def convert(self: Tensor, layout: layout, sparse_dim: int | None = None, dense_dim: int | None = None) -> Tensor:
    """A tensor of any layout in a sparse one."""
    require_supported(layout)
    if dense_dim is not None:
        sparse_dim = self.ndim - dense_dim
    if not is_sparse(self):
        return _from_dense(self, layout, self.ndim if sparse_dim is None else sparse_dim)
    array = stored(self)
    old, pattern = array.layout, array.pattern
    if sparse_dim not in (None, len(pattern.shape)):
        raise RuntimeError(
            f"to_sparse: cannot change the number of sparse dimensions from {len(pattern.shape)} to {sparse_dim}"
        )
    if layout is old:
        return self
    if layout is sparse_coo and pattern.index_type != INT64:
        pattern = Pattern(pattern.coordinates, pattern.shape, pattern.order)
    result = arranged(layout, pattern, copy(array.values))
    return passing_on("ToSparseBackward1", result, (self, lambda grad: convert(grad, old) if is_sparse(grad) else grad))


def _from_dense(self: Tensor, layout: layout, sparse_dim: int) -> Tensor:
    array = self._array
    if not has_values(array):
        raise NotImplementedError("to_sparse: a tensor on the meta device has no values, which decide what is stored")
    if not min(array.ndim, 1) <= sparse_dim <= array.ndim:
        raise RuntimeError(
            f"to_sparse: a tensor of shape {list(array.shape)} cannot have {sparse_dim} sparse dimensions"
        )
    is_stored = cast(array, np.dtype(bool))
    if sparse_dim < array.ndim:
        is_stored = np.asarray(is_stored.any(tuple(range(sparse_dim, array.ndim))))
    coordinates = coordinates_of_nonzero(is_stored) if sparse_dim else np.argwhere(is_stored).T
    pattern = Pattern(coordinates, array.shape[:sparse_dim], Order.BY_ROWS)
    values = contiguous(pick(array, (is_stored,)) if sparse_dim else array[is_stored])
    return passing_on("ToSparseBackward1", arranged(layout, pattern, values), (self, lambda grad: grad.to_dense()))


def coalesce(self: Tensor) -> Tensor:
    if is_coalesced(self):
        return self
    array = stored(self)
    result = sparse_tensor(sparse_coo, *kernel.coalesced(array.pattern, array.values))
    return passing_on("CoalesceBackward0", result, (self, identity))


def is_coalesced(self: Tensor) -> bool:
    require_layout("coalesce", self, sparse_coo)
    return stored(self).pattern.order is Order.BY_ROWS


def set_coalesced(self: Tensor, coalesced: bool) -> Tensor:
    """Ops rely on the mark, so entries that do not deserve it are coalesced now."""
    require_layout("_coalesced_", self, sparse_coo)
    array = stored(self)
    if not coalesced or array.pattern.is_sorted():
        array.pattern = Pattern(
            array.pattern.coordinates, array.pattern.shape, Order.BY_ROWS if coalesced else Order.UNKNOWN
        )
    else:
        (array.pattern, array.values), array.lent = kernel.coalesced(array.pattern, array.values), None
    return self


def _require_coalesced(name: str, self: Tensor) -> None:
    if self.layout is sparse_coo and not is_coalesced(self):
        raise RuntimeError(f"Cannot get {name} on an uncoalesced tensor, please call .coalesce() first")


def values(self: Tensor) -> Tensor:
    _require_coalesced("values", self)
    pattern, flat = entries(self)
    if self.layout is sparse_coo or len(pattern.shape) == 2:
        return flat
    return flat.unflatten(0, (*pattern.shape[:-2], entries_in_each(pattern)))


def raw_values(self: Tensor) -> Tensor:
    require_layout("_values", self, sparse_coo)
    return wrap_shared(stored(self).values, self._storage)


def index_tensor(layout: layout, position: int) -> Callable[[Tensor], Tensor]:
    def method(self: Tensor) -> Tensor:
        require_layout(INDEX_NAMES[layout][position], self, layout)
        return index_tensors(self)[position]

    return method


def indices(self: Tensor) -> Tensor:
    _require_coalesced("indices", self)
    return index_tensor(sparse_coo, 0)(self)


def nnz(self: Tensor) -> int:
    pattern = stored(self).pattern
    return pattern.count if self.layout is sparse_coo else entries_in_each(pattern)


def sparse_mask(self: Tensor, mask: Tensor) -> Tensor:
    require_layout("sparse_mask", mask, *INDEX_NAMES)
    if self.shape != mask.shape:
        raise RuntimeError(f"sparse_mask: the tensor has size {list(self.shape)}, but the mask {list(mask.shape)}")
    pattern = stored(mask).pattern
    return assemble("SparseMaskBackward0", mask.layout, pattern, values_at(self, pattern))


def _require_no_format(memory_format: devices.memory_format | None) -> None:
    if memory_format not in (None, devices.preserve_format):
        raise RuntimeError(f"a sparse tensor has no memory format, but got {memory_format}")


def with_values(
    name: str, self: Tensor, change: Callable[[Tensor], Tensor], rule: Callable[[Tensor], Tensor]
) -> Tensor:
    """A linear op that makes new values for the same entries."""
    array = stored(self)
    changed = change(wrap_shared(array.values))._array
    return passing_on(name, sparse_tensor(array.layout, array.pattern, changed), (self, rule))


def clone(input: Tensor, *, memory_format: devices.memory_format | None = None) -> Tensor:
    _require_no_format(memory_format)
    return with_values("CloneBackward0", input, copying.clone, identity)


def to(input: Tensor, *targets: Any, memory_format: devices.memory_format | None = None, **options: Any) -> Tensor:
    # Of a tensor among the targets, only the type and the device count.
    targets = tuple(wrap_shared(stored(each).values) if is_sparse(each) else each for each in targets)
    if not is_sparse(input):
        return copying.to(input, *targets, memory_format=memory_format, **options)
    _require_no_format(memory_format)
    old = wrap_shared(stored(input).values)
    new = copying.to(old, *targets, **options)
    require_supported(input.layout, new.device)
    return input if new is old else with_values("ToCopyBackward0", input, lambda _: new, identity)


def through_values(method: str) -> Callable[..., Tensor]:
    """The form of a method such as `double`, which says what its `to` is by what it does to the values."""

    def form(self: Tensor, *args: Any, **options: Any) -> Tensor:
        return to(self, getattr(wrap_shared(stored(self).values[:0]), method)(*args, **options))

    return form


def type_(self: Tensor, dtype: Any = None, non_blocking: bool = False) -> Tensor | str:
    if dtype is None and self.layout is sparse_coo:
        return f"torch.sparse.{self.dtype._legacy_name}Tensor"
    if dtype is None:
        raise RuntimeError(f"a tensor of layout {self.layout} has no legacy type")
    wanted = dtype.replace(".sparse.", ".") if isinstance(dtype, str) else getattr(dtype, "dtype", dtype)
    return through_values("type")(self, wanted)


def without_entries(
    shape: Sequence[int], dtype: DType, layout: layout, device: Device = None, dense_dim: int = 0
) -> Tensor:
    """A sparse tensor of zeros."""
    require_supported(layout, device)
    split = len(shape) - dense_dim
    pattern = Pattern(np.empty((split, 0), INT64), tuple(shape[:split]))
    return arranged(layout, pattern, zeros((0, *shape[split:]), dtype._numpy))


def zeros_like(
    input: Tensor,
    *,
    dtype: DType | None = None,
    layout: layout | None = None,
    device: Device = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
    memory_format: devices.memory_format | None = None,
) -> Tensor:
    _require_no_format(memory_format)
    dtype, dense_dim = dtypes.resolve(dtype, input.dtype), input.dense_dim()
    if layout is strided:
        return wrap(stored(input).values).new_zeros(
            input.shape, dtype=dtype, device=device, requires_grad=requires_grad
        )
    return without_entries(input.shape, dtype, layout or input.layout, device, dense_dim).requires_grad_(requires_grad)


def new_zeros(
    self: Tensor,
    *sizes: Dims,
    size: Sequence[int] | None = None,
    dtype: DType | None = None,
    layout: layout | None = None,
    device: Device = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    like = without_entries(new_shape("new_zeros", sizes, size), self.dtype, sparse_coo)
    return zeros_like(like, dtype=dtype, layout=layout or self.layout, device=device, requires_grad=requires_grad)


def parts(self: Tensor) -> tuple[Any, ...]:
    """The arguments of the layout's constructor, as files hold them."""
    plain = self.detach()
    if self.layout is sparse_coo:
        return *index_tensors(plain), raw_values(plain), self.shape, is_coalesced(plain)
    return *index_tensors(plain), values(plain), self.shape
