"""The Tensor class: a table of the ops in `_ops`."""

from __future__ import annotations

import builtins
from collections.abc import Callable
from typing import Any, Self

from . import _dtypes
from ._core import device as devices
from ._core.shapes import Size
from ._core.tensor_base import TensorBase, bind_result_class
from ._ops import (
    activations,
    arithmetic,
    attributes,
    comparison,
    conversion,
    copying,
    creation,
    exponential,
    extremes,
    history,
    indexing,
    joining,
    legacy_types,
    logic,
    operators,
    products,
    protocols,
    reductions,
    sampling,
    shapes,
    storage,
)
from ._ops import gather as gathering
from ._ops import softmax as softmaxes


def _conversion(target: _dtypes.dtype) -> Callable[[Tensor], Tensor]:
    def convert(self: Tensor, *, memory_format: devices.memory_format | None = None) -> Tensor:
        return copying.to(self, dtype=target, memory_format=memory_format)

    convert.__doc__ = f"`to({target})`."
    return convert


class Tensor(TensorBase):
    """An array that can record what is done to it, and differentiate that.

    `Tensor(data)` converts to the default floating-point type, and `Tensor(2, 3)` takes a shape.
    `rushlight.tensor` keeps the type of its data.

    >>> x = Tensor([1, 2], requires_grad=True)
    >>> (x * x).sum().backward()
    >>> x.grad
    tensor([2., 4.])
    """

    __module__ = "rushlight"
    __slots__ = ()

    def __new__(cls, *data: Any, device: devices.Device = None, requires_grad: builtins.bool = False) -> Self:
        dtype = data[0].dtype if data and isinstance(data[0], Tensor) else _dtypes.get_default_dtype()
        result: Any = legacy_types.construct(data, dtype, device)
        result.__class__ = cls
        return result.requires_grad_() if requires_grad else result  # type: ignore[no-any-return]

    # Shape, type and memory

    @property
    def shape(self) -> Size:
        return Size(self._array.shape)

    @property
    def ndim(self) -> builtins.int:
        return self._array.ndim

    @property
    def dtype(self) -> _dtypes.dtype:
        return _dtypes.FROM_NUMPY[self._array.dtype]

    @property
    def _version(self) -> builtins.int:
        return self._writes[0]

    @property
    def _base(self) -> Tensor | None:
        return None if self._view is None else self._view.root

    device = devices.CPU
    layout = devices.strided
    is_cpu = True
    is_cuda = is_xpu = is_mps = is_meta = is_sparse = is_quantized = is_nested = False
    data_ptr = attributes.data_ptr
    dim = ndimension = attributes.dim
    element_size = attributes.element_size
    is_contiguous = copying.is_contiguous
    is_floating_point = attributes.is_floating_point
    numel = nelement = attributes.numel
    size = attributes.size
    stride = attributes.stride

    # History

    @property
    def requires_grad(self) -> builtins.bool:
        return history.requires_grad(self)

    @requires_grad.setter
    def requires_grad(self, value: builtins.bool) -> None:
        history.set_requires_grad(self, value)

    @property
    def grad(self) -> Tensor | None:
        return self._grad

    @grad.setter
    def grad(self, value: Tensor | None) -> None:
        history.set_grad(self, value)

    @grad.deleter
    def grad(self) -> None:
        self._grad = None

    @property
    def data(self) -> Tensor:
        return history.data(self)

    @data.setter
    def data(self, value: Tensor) -> None:
        history.set_data(self, value)

    @property
    def retains_grad(self) -> builtins.bool:
        return self._retains_grad

    grad_fn = property(history.grad_fn)
    is_leaf = property(history.is_leaf)
    backward = history.backward
    detach, detach_ = copying.detach, history.detach_
    register_hook = history.register_hook
    register_post_accumulate_grad_hook = history.register_post_accumulate_grad_hook
    requires_grad_ = history.requires_grad_
    retain_grad = history.retain_grad

    # Conversions and copies

    def cpu(self, memory_format: devices.memory_format | None = None) -> Tensor:
        """The tensor itself, which is always on the CPU."""
        return copying.to(self, memory_format=memory_format)

    def cuda(self, device: devices.Device = None, non_blocking: builtins.bool = False) -> Tensor:
        """Raises, as it does in a CPU build of PyTorch."""
        return copying.to(self, device or "cuda", non_blocking)

    def type_as(self, other: Tensor) -> Tensor:
        """`to(other.dtype)`."""
        return copying.to(self, dtype=other.dtype)

    bfloat16 = _conversion(_dtypes.bfloat16)
    bool = _conversion(_dtypes.bool)
    byte = _conversion(_dtypes.uint8)
    char = _conversion(_dtypes.int8)
    double = _conversion(_dtypes.float64)
    float = _conversion(_dtypes.float32)
    half = _conversion(_dtypes.float16)
    int = _conversion(_dtypes.int32)
    long = _conversion(_dtypes.int64)
    short = _conversion(_dtypes.int16)
    clone = copying.clone
    contiguous = copying.contiguous
    item = conversion.item
    numpy = conversion.numpy
    to = copying.to
    tolist = conversion.tolist
    type = legacy_types.type_

    # New tensors, and filling

    bernoulli_ = sampling.bernoulli_
    copy_ = copying.copy_
    fill_ = copying.fill_
    new = legacy_types.new
    new_empty = creation.new_empty
    new_full = creation.new_full
    new_ones = creation.new_ones
    new_tensor = creation.new_tensor
    new_zeros = creation.new_zeros
    normal_ = sampling.normal_
    random_ = sampling.random_
    uniform_ = sampling.uniform_
    zero_ = copying.zero_

    # Pointwise

    abs, abs_ = arithmetic.abs, arithmetic.abs_
    add, add_ = arithmetic.add, arithmetic.add_
    bitwise_and, bitwise_and_ = logic.bitwise_and, logic.bitwise_and_
    bitwise_not, bitwise_not_ = logic.bitwise_not, logic.bitwise_not_
    bitwise_or, bitwise_or_ = logic.bitwise_or, logic.bitwise_or_
    bitwise_xor, bitwise_xor_ = logic.bitwise_xor, logic.bitwise_xor_
    clamp, clamp_ = comparison.clamp, comparison.clamp_
    clamp_max, clamp_max_ = comparison.clamp_max, comparison.clamp_max_
    clamp_min, clamp_min_ = comparison.clamp_min, comparison.clamp_min_
    div, div_ = arithmetic.div, arithmetic.div_
    eq, eq_ = comparison.eq, comparison.eq_
    exp, exp_ = exponential.exp, exponential.exp_
    ge, ge_ = comparison.ge, comparison.ge_
    gt, gt_ = comparison.gt, comparison.gt_
    isclose = comparison.isclose
    isfinite = comparison.isfinite
    isinf = comparison.isinf
    isnan = comparison.isnan
    le, le_ = comparison.le, comparison.le_
    log, log_ = exponential.log, exponential.log_
    log1p, log1p_ = exponential.log1p, exponential.log1p_
    lt, lt_ = comparison.lt, comparison.lt_
    maximum = comparison.maximum
    minimum = comparison.minimum
    mul, mul_ = arithmetic.mul, arithmetic.mul_
    ne, ne_ = comparison.ne, comparison.ne_
    neg, neg_ = arithmetic.neg, arithmetic.neg_
    positive = arithmetic.positive
    pow, pow_ = arithmetic.pow, arithmetic.pow_
    reciprocal, reciprocal_ = arithmetic.reciprocal, arithmetic.reciprocal_
    relu, relu_ = activations.relu, activations.relu_
    rsqrt, rsqrt_ = arithmetic.rsqrt, arithmetic.rsqrt_
    sigmoid, sigmoid_ = activations.sigmoid, activations.sigmoid_
    sign, sign_ = arithmetic.sign, arithmetic.sign_
    sqrt, sqrt_ = arithmetic.sqrt, arithmetic.sqrt_
    square, square_ = arithmetic.square, arithmetic.square_
    sub, sub_ = arithmetic.sub, arithmetic.sub_
    tanh, tanh_ = activations.tanh, activations.tanh_
    where = comparison.where_self

    # Reductions, sorting and searching

    all = reductions.all
    allclose = comparison.allclose
    any = reductions.any
    argmax = extremes.argmax
    argmin = extremes.argmin
    equal = comparison.equal
    log_softmax = softmaxes.log_softmax
    max = extremes.max
    mean = reductions.mean
    min = extremes.min
    softmax = softmaxes.softmax
    sum = reductions.sum

    # Shapes and indexing

    T = property(shapes.reverse_dims)
    as_strided = storage.as_strided
    expand = shapes.expand
    expand_as = shapes.expand_as
    flatten = shapes.flatten
    gather = gathering.gather
    mT = property(shapes.transpose_matrices)
    permute = shapes.permute
    reshape = shapes.reshape
    reshape_as = shapes.reshape_as
    split = joining.split
    squeeze = shapes.squeeze
    storage_offset = storage.storage_offset
    t = shapes.t
    transpose = shapes.transpose
    unbind = joining.unbind
    unsqueeze = shapes.unsqueeze
    view = shapes.view
    view_as = shapes.view_as

    # Products and linear algebra

    matmul = products.matmul
    mm = products.mm

    # Operators

    __add__, __radd__, __iadd__ = operators.forward(add), operators.forward(add), operators.forward(add_)
    __sub__, __rsub__, __isub__ = operators.forward(sub), operators.reflected(sub), operators.forward(sub_)
    __mul__, __rmul__, __imul__ = operators.forward(mul), operators.forward(mul), operators.forward(mul_)
    __truediv__, __rtruediv__, __itruediv__ = operators.forward(div), operators.reflected(div), operators.forward(div_)
    __pow__, __rpow__, __ipow__ = operators.forward(pow), operators.reflected(pow), operators.forward(pow_)
    __matmul__, __rmatmul__ = operators.forward(matmul), operators.reflected(matmul)
    __and__ = __rand__ = operators.forward(bitwise_and)
    __or__ = __ror__ = operators.forward(bitwise_or)
    __xor__ = __rxor__ = operators.forward(bitwise_xor)
    __iand__ = operators.forward(bitwise_and_)
    __ior__ = operators.forward(bitwise_or_)
    __ixor__ = operators.forward(bitwise_xor_)
    __eq__, __ne__ = operators.forward(eq), operators.forward(ne)  # type: ignore[assignment]
    __lt__, __le__ = operators.forward(lt), operators.forward(le)
    __gt__, __ge__ = operators.forward(gt), operators.forward(ge)
    __abs__, __neg__, __pos__, __invert__ = abs, neg, positive, bitwise_not
    __getitem__, __setitem__ = indexing.getitem, indexing.setitem

    # Python and NumPy

    __hash__ = object.__hash__
    __len__ = protocols.length
    __iter__ = protocols.iterate
    __contains__ = protocols.contains
    __bool__ = protocols.as_bool
    __int__ = protocols.as_int
    __float__ = protocols.as_float
    __index__ = protocols.as_index
    __repr__ = protocols.as_text
    __format__ = protocols.formatted
    __copy__ = protocols.shallow_copy
    __deepcopy__ = protocols.deep_copy
    __reduce__ = protocols.pickled
    __array__ = protocols.as_array
    __array_wrap__ = protocols.from_ufunc
    # Above NumPy's own, so that `array * tensor` comes to `__rmul__`.
    __array_priority__ = 1000


bind_result_class(Tensor)
