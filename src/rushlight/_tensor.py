"""The Tensor class: a table of the ops in `_ops`."""

from __future__ import annotations

import builtins
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar, Self

from ._base import devices, dtypes, late, not_yet
from ._core import dispatch, graph
from ._core.native_classes import bind_native_classes
from ._core.recording import require_tensor
from ._core.shapes import Size
from ._core.tensor_base import TensorBase, bind_result_class, stored_array
from ._core.torch_dispatch import require_no_dispatch
from ._core.torch_function import keep_subclass, opted_out
from ._kernels.fast_paths import fast_path
from ._kernels.primitives import has_values
from ._ops.complex import parts
from ._ops.index import gather as gathering
from ._ops.index import getitem_setitem, index_select_add, masking
from ._ops.index import scatter as scattering
from ._ops.linalg import matmul as products
from ._ops.nn import softmax as softmaxes
from ._ops.pointwise import (
    activations,
    addcmul_lerp,
    arithmetic,
    comparison,
    exponential,
    logic,
    piecewise_activations,
    rounding,
    trigonometry,
)
from ._ops.random import distributions, rand_randn
from ._ops.reduce import cumulative, min_max, norms, searching, sorting, sum_mean, variance
from ._ops.shape import cat_split, diagonals, flip_roll_repeat, views
from ._ops.tensor import (
    as_strided_resize,
    attributes,
    autograd,
    conversion,
    copying,
    creation,
    legacy_types,
    memory_sharing,
    operators,
    pickled_state,
    protocols,
    storages,
    wrappers,
)

# The methods from these modules load on first use.
if TYPE_CHECKING:
    from ._ops.fft import short_time
    from ._ops.index import enumeration, replacing
    from ._ops.linalg import addmm as added_products
    from ._ops.linalg import householder, matrix_functions, older_forms, solvers, vector_products
    from ._ops.pointwise import float_parts, special_functions
    from ._ops.reduce import diff_trapezoid, quantiles, segments, unique_histogram
    from ._ops.shape import stacking
    from ._ops.sparse import methods as sparse
    from ._ops.tensor import dlpack
    from ._ops.tensor import older_forms as older_methods
else:
    short_time = late.Members("rushlight._ops.fft.short_time")
    enumeration = late.Members("rushlight._ops.index.enumeration")
    replacing = late.Members("rushlight._ops.index.replacing")
    added_products = late.Members("rushlight._ops.linalg.addmm")
    householder = late.Members("rushlight._ops.linalg.householder")
    matrix_functions = late.Members("rushlight._ops.linalg.matrix_functions")
    older_forms = late.Members("rushlight._ops.linalg.older_forms")
    solvers = late.Members("rushlight._ops.linalg.solvers")
    vector_products = late.Members("rushlight._ops.linalg.vector_products")
    float_parts = late.Members("rushlight._ops.pointwise.float_parts")
    special_functions = late.Members("rushlight._ops.pointwise.special_functions")
    diff_trapezoid = late.Members("rushlight._ops.reduce.diff_trapezoid")
    quantiles = late.Members("rushlight._ops.reduce.quantiles")
    segments = late.Members("rushlight._ops.reduce.segments")
    unique_histogram = late.Members("rushlight._ops.reduce.unique_histogram")
    stacking = late.Members("rushlight._ops.shape.stacking")
    sparse = late.Members("rushlight._ops.sparse.methods")
    dlpack = late.Members("rushlight._ops.tensor.dlpack")
    older_methods = late.Members("rushlight._ops.tensor.older_forms")


def _conversion(target: dtypes.dtype) -> Callable[[Tensor], Tensor]:
    def convert(self: Tensor, *, memory_format: devices.memory_format | None = None) -> Tensor:
        if memory_format is None and self._array.dtype is target._numpy:
            return self
        return copying.to(self, target, memory_format=memory_format)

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
        dtype = data[0].dtype if data and isinstance(data[0], Tensor) else dtypes.get_default_dtype()
        devices.require_cpu(device)
        require_no_dispatch(cls)
        result: Any = legacy_types.with_class(legacy_types.construct(data, dtype, device), cls)
        return result.requires_grad_() if requires_grad else result  # type: ignore[no-any-return]

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "__torch_dispatch__" in vars(cls) and "__torch_function__" not in vars(cls):
            cls.__torch_function__ = opted_out

    __torch_function__: ClassVar[Any] = classmethod(keep_subclass)

    # Shape, type and memory

    @property
    @fast_path
    def shape(self) -> Size:
        return Size(self._array.shape)

    @property
    @fast_path
    def ndim(self) -> builtins.int:
        return self._array.ndim

    @property
    def dtype(self) -> dtypes.dtype:
        return dtypes.FROM_NUMPY[self._array.dtype]

    @property
    def T(self) -> Tensor:
        return views.reverse_dims(self)

    @property
    def mT(self) -> Tensor:
        return views.transpose_matrices(self)

    @property
    def itemsize(self) -> builtins.int:
        return self._array.itemsize

    @property
    def nbytes(self) -> builtins.int:
        return self._array.nbytes

    @property
    def _version(self) -> builtins.int:
        return self._storage.version

    @property
    def _cdata(self) -> builtins.int:
        return id(self)

    @property
    def _base(self) -> Tensor | None:
        return None if self._view is None else self._view.root

    @property
    def device(self) -> devices.device:
        return devices.CPU if has_values(stored_array(self)) else devices.META

    @property
    def layout(self) -> devices.layout:
        return devices.strided

    @property
    def is_cpu(self) -> builtins.bool:
        return has_values(stored_array(self))

    @property
    def is_meta(self) -> builtins.bool:
        return not has_values(stored_array(self))

    @property
    def is_cuda(self) -> builtins.bool:
        return False

    is_xpu = is_mps = is_sparse = is_sparse_csr = is_quantized = is_nested = is_cuda
    data_ptr = attributes.data_ptr
    dim = ndimension = attributes.dim
    element_size = attributes.element_size
    get_device = attributes.get_device
    is_complex = attributes.is_complex
    is_conj = is_neg = is_inference = is_distributed = attributes.is_conj
    is_nonzero = attributes.is_nonzero
    is_same_size = attributes.is_same_size
    is_signed = attributes.is_signed
    is_contiguous = copying.is_contiguous
    is_floating_point = attributes.is_floating_point
    numel = nelement = attributes.numel
    size = attributes.size
    stride = attributes.stride
    untyped_storage = storages.untyped_storage
    storage = _typed_storage = storages.typed_storage
    storage_type = storages.storage_type
    set_ = storages.set_
    is_set_to = storages.is_set_to

    # History

    @property
    def requires_grad(self) -> builtins.bool:
        return autograd.requires_grad(self)

    @requires_grad.setter
    def requires_grad(self, value: builtins.bool) -> None:
        autograd.set_requires_grad(self, value)

    if TYPE_CHECKING:
        grad: Tensor | None
    else:
        grad = property(autograd.grad, autograd.set_grad, autograd.set_grad)

    @property
    def data(self) -> Tensor:
        return autograd.data(self)

    @data.setter
    def data(self, value: Tensor) -> None:
        autograd.set_data(self, value)

    @property
    def retains_grad(self) -> builtins.bool:
        return graph.retains_grad(self)

    grad_fn = property(autograd.grad_fn)
    is_leaf = property(autograd.is_leaf)
    backward = autograd.backward
    detach, detach_ = copying.detach, autograd.detach_
    register_hook = autograd.register_hook
    register_post_accumulate_grad_hook = autograd.register_post_accumulate_grad_hook
    requires_grad_ = autograd.requires_grad_
    retain_grad = autograd.retain_grad

    # Conversions and copies

    def cpu(self, memory_format: devices.memory_format | None = None) -> Tensor:
        """`to("cpu")`."""
        return copying.to(self, devices.CPU, memory_format=memory_format)

    def cuda(
        self,
        device: devices.Device = None,
        non_blocking: builtins.bool = False,
        memory_format: devices.memory_format | None = None,
    ) -> Tensor:
        """Raises, as it does in a CPU build of PyTorch. Under `rushlight run --cuda-as-cpu` it is `cpu()`."""
        return copying.to(self, "cuda" if device is None else device, "cuda", non_blocking, memory_format=memory_format)

    def record_stream(self, stream: object) -> None:
        """Raises, unless the CPU stands in for CUDA. Then there is nothing to wait for."""
        devices.require_cuda(f"the stream {stream!r}", NotImplementedError)

    def is_pinned(self) -> builtins.bool:
        """False: pinning has no meaning on a CPU."""
        return False

    def pin_memory(self) -> Tensor:
        """The tensor itself: pinning has no meaning on a CPU."""
        return self

    def type_as(self, other: Tensor) -> Tensor:
        """`to(other)`."""
        require_tensor("type_as", other, "other")
        return copying.to(self, other)

    bfloat16 = _conversion(dtypes.bfloat16)
    bool = _conversion(dtypes.bool)
    byte = _conversion(dtypes.uint8)
    cdouble = _conversion(dtypes.complex128)
    cfloat = _conversion(dtypes.complex64)
    char = _conversion(dtypes.int8)
    double = _conversion(dtypes.float64)
    float = _conversion(dtypes.float32)
    half = _conversion(dtypes.float16)
    int = _conversion(dtypes.int32)
    long = _conversion(dtypes.int64)
    short = _conversion(dtypes.int16)
    clone = copying.clone
    contiguous = copying.contiguous
    item = conversion.item
    numpy = conversion.numpy
    to = copying.to
    tolist = conversion.tolist
    type = legacy_types.type_

    # New tensors, and filling

    as_subclass = legacy_types.as_subclass
    _make_subclass = staticmethod(legacy_types.make_subclass)
    _make_wrapper_subclass = staticmethod(wrappers.make_wrapper_subclass)
    bernoulli = distributions.bernoulli
    bernoulli_ = rand_randn.bernoulli_
    cauchy_ = distributions.cauchy_
    copy_ = copying.copy_
    exponential_ = distributions.exponential_
    fill_ = copying.fill_
    geometric_ = distributions.geometric_
    is_shared = memory_sharing.is_shared
    log_normal_ = distributions.log_normal_
    multinomial = distributions.multinomial
    new = legacy_types.new
    new_empty = creation.new_empty
    new_empty_strided = creation.new_empty_strided
    new_full = creation.new_full
    new_ones = creation.new_ones
    new_tensor = creation.new_tensor
    new_zeros = creation.new_zeros
    normal_ = rand_randn.normal_
    random_ = rand_randn.random_
    share_memory_ = memory_sharing.share_memory_
    uniform_ = rand_randn.uniform_
    zero_ = copying.zero_

    # Pointwise

    abs, abs_ = arithmetic.abs, arithmetic.abs_
    absolute = arithmetic.absolute
    absolute_ = arithmetic.absolute_
    acos = trigonometry.acos
    acos_ = trigonometry.acos_
    acosh = trigonometry.acosh
    acosh_ = trigonometry.acosh_
    add, add_ = arithmetic.add, arithmetic.add_
    addcdiv = addcmul_lerp.addcdiv
    addcdiv_ = addcmul_lerp.addcdiv_
    addcmul = addcmul_lerp.addcmul
    addcmul_ = addcmul_lerp.addcmul_
    arccos = trigonometry.arccos
    arccos_ = trigonometry.arccos_
    arccosh = trigonometry.arccosh
    arccosh_ = trigonometry.arccosh_
    arcsin = trigonometry.arcsin
    arcsin_ = trigonometry.arcsin_
    arcsinh = trigonometry.arcsinh
    arcsinh_ = trigonometry.arcsinh_
    arctan = trigonometry.arctan
    arctan2 = trigonometry.arctan2
    arctan2_ = trigonometry.arctan2_
    arctan_ = trigonometry.arctan_
    arctanh = trigonometry.arctanh
    arctanh_ = trigonometry.arctanh_
    asin = trigonometry.asin
    asin_ = trigonometry.asin_
    asinh = trigonometry.asinh
    asinh_ = trigonometry.asinh_
    atan = trigonometry.atan
    atan2 = trigonometry.atan2
    atan2_ = trigonometry.atan2_
    atan_ = trigonometry.atan_
    atanh = trigonometry.atanh
    atanh_ = trigonometry.atanh_
    bitwise_and, bitwise_and_ = logic.bitwise_and, logic.bitwise_and_
    bitwise_left_shift = logic.bitwise_left_shift
    bitwise_left_shift_ = logic.bitwise_left_shift_
    bitwise_not, bitwise_not_ = logic.bitwise_not, logic.bitwise_not_
    bitwise_or, bitwise_or_ = logic.bitwise_or, logic.bitwise_or_
    bitwise_right_shift = logic.bitwise_right_shift
    bitwise_right_shift_ = logic.bitwise_right_shift_
    bitwise_xor, bitwise_xor_ = logic.bitwise_xor, logic.bitwise_xor_
    ceil = rounding.ceil
    ceil_ = rounding.ceil_
    clamp, clamp_ = comparison.clamp, comparison.clamp_
    clamp_max, clamp_max_ = comparison.clamp_max, comparison.clamp_max_
    clamp_min, clamp_min_ = comparison.clamp_min, comparison.clamp_min_
    clip = comparison.clip
    clip_ = comparison.clip_
    copysign = float_parts.copysign
    copysign_ = float_parts.copysign_
    cos = trigonometry.cos
    cos_ = trigonometry.cos_
    cosh = trigonometry.cosh
    cosh_ = trigonometry.cosh_
    deg2rad = trigonometry.deg2rad
    deg2rad_ = trigonometry.deg2rad_
    digamma = special_functions.digamma
    digamma_ = special_functions.digamma_
    div, div_ = arithmetic.div, arithmetic.div_
    divide = arithmetic.divide
    divide_ = arithmetic.divide_
    eq, eq_ = comparison.eq, comparison.eq_
    erf = special_functions.erf
    erf_ = special_functions.erf_
    erfc = special_functions.erfc
    erfc_ = special_functions.erfc_
    erfinv = special_functions.erfinv
    erfinv_ = special_functions.erfinv_
    exp, exp_ = exponential.exp, exponential.exp_
    exp2 = exponential.exp2
    exp2_ = exponential.exp2_
    expm1 = exponential.expm1
    expm1_ = exponential.expm1_
    fix = rounding.fix
    fix_ = rounding.fix_
    float_power = arithmetic.float_power
    float_power_ = arithmetic.float_power_
    floor = rounding.floor
    floor_ = rounding.floor_
    floor_divide = rounding.floor_divide
    floor_divide_ = rounding.floor_divide_
    fmax = comparison.fmax
    fmin = comparison.fmin
    fmod = rounding.fmod
    fmod_ = rounding.fmod_
    frac = rounding.frac
    frac_ = rounding.frac_
    frexp = float_parts.frexp
    gcd = rounding.gcd
    gcd_ = rounding.gcd_
    ge, ge_ = comparison.ge, comparison.ge_
    greater = comparison.greater
    greater_ = comparison.greater_
    greater_equal = comparison.greater_equal
    greater_equal_ = comparison.greater_equal_
    gt, gt_ = comparison.gt, comparison.gt_
    hardshrink = piecewise_activations.hardshrink
    heaviside = float_parts.heaviside
    heaviside_ = float_parts.heaviside_
    hypot = trigonometry.hypot
    hypot_ = trigonometry.hypot_
    i0, i0_ = special_functions.i0, special_functions.i0_
    igamma = special_functions.igamma
    igamma_ = special_functions.igamma_
    igammac = special_functions.igammac
    igammac_ = special_functions.igammac_
    isclose = comparison.isclose
    isfinite = comparison.isfinite
    isinf = comparison.isinf
    isnan = comparison.isnan
    isneginf = comparison.isneginf
    isposinf = comparison.isposinf
    isreal = comparison.isreal
    lcm = rounding.lcm
    lcm_ = rounding.lcm_
    ldexp = float_parts.ldexp
    ldexp_ = float_parts.ldexp_
    le, le_ = comparison.le, comparison.le_
    lerp = addcmul_lerp.lerp
    lerp_ = addcmul_lerp.lerp_
    less = comparison.less
    less_ = comparison.less_
    less_equal = comparison.less_equal
    less_equal_ = comparison.less_equal_
    lgamma = special_functions.lgamma
    lgamma_ = special_functions.lgamma_
    log, log_ = exponential.log, exponential.log_
    log10 = exponential.log10
    log10_ = exponential.log10_
    log1p, log1p_ = exponential.log1p, exponential.log1p_
    log2 = exponential.log2
    log2_ = exponential.log2_
    logaddexp = exponential.logaddexp
    logaddexp2 = exponential.logaddexp2
    logical_and = logic.logical_and
    logical_and_ = logic.logical_and_
    logical_not = logic.logical_not
    logical_not_ = logic.logical_not_
    logical_or = logic.logical_or
    logical_or_ = logic.logical_or_
    logical_xor = logic.logical_xor
    logical_xor_ = logic.logical_xor_
    logit = exponential.logit
    logit_ = exponential.logit_
    lt, lt_ = comparison.lt, comparison.lt_
    maximum = comparison.maximum
    minimum = comparison.minimum
    mul, mul_ = arithmetic.mul, arithmetic.mul_
    multiply = arithmetic.multiply
    multiply_ = arithmetic.multiply_
    mvlgamma = special_functions.mvlgamma
    mvlgamma_ = special_functions.mvlgamma_
    nan_to_num = float_parts.nan_to_num
    nan_to_num_ = float_parts.nan_to_num_
    ne, ne_ = comparison.ne, comparison.ne_
    neg, neg_ = arithmetic.neg, arithmetic.neg_
    negative = arithmetic.negative
    negative_ = arithmetic.negative_
    nextafter = float_parts.nextafter
    nextafter_ = float_parts.nextafter_
    not_equal = comparison.not_equal
    not_equal_ = comparison.not_equal_
    polygamma, polygamma_ = special_functions.polygamma_self, special_functions.polygamma_
    positive = arithmetic.positive
    pow, pow_ = arithmetic.pow, arithmetic.pow_
    prelu = piecewise_activations.prelu
    rad2deg = trigonometry.rad2deg
    rad2deg_ = trigonometry.rad2deg_
    reciprocal, reciprocal_ = arithmetic.reciprocal, arithmetic.reciprocal_
    relu, relu_ = activations.relu, activations.relu_
    remainder = rounding.remainder
    remainder_ = rounding.remainder_
    round = rounding.round
    round_ = rounding.round_
    rsqrt, rsqrt_ = arithmetic.rsqrt, arithmetic.rsqrt_
    sgn = arithmetic.sgn
    sgn_ = arithmetic.sgn_
    sigmoid, sigmoid_ = activations.sigmoid, activations.sigmoid_
    sign, sign_ = arithmetic.sign, arithmetic.sign_
    signbit = float_parts.signbit
    sin = trigonometry.sin
    sin_ = trigonometry.sin_
    sinc = trigonometry.sinc
    sinc_ = trigonometry.sinc_
    sinh = trigonometry.sinh
    sinh_ = trigonometry.sinh_
    sqrt, sqrt_ = arithmetic.sqrt, arithmetic.sqrt_
    square, square_ = arithmetic.square, arithmetic.square_
    sub, sub_ = arithmetic.sub, arithmetic.sub_
    subtract = arithmetic.subtract
    subtract_ = arithmetic.subtract_
    tan = trigonometry.tan
    tan_ = trigonometry.tan_
    tanh, tanh_ = activations.tanh, activations.tanh_
    true_divide = arithmetic.true_divide
    true_divide_ = arithmetic.true_divide_
    trunc = rounding.trunc
    trunc_ = rounding.trunc_
    where = comparison.where_self
    xlogy = exponential.xlogy
    xlogy_ = exponential.xlogy_

    # Complex numbers and transforms

    if TYPE_CHECKING:
        real: Tensor
        imag: Tensor
        H: Tensor
        mH: Tensor
    else:
        real, imag = property(parts.real, parts.set_real), property(parts.imag, parts.set_imag)
        H, mH = property(parts.matrix_adjoint), property(parts.adjoint)
    adjoint = parts.adjoint
    angle = parts.angle
    conj = parts.conj
    conj_physical, conj_physical_ = parts.conj_physical, parts.conj_physical_
    istft = short_time.istft
    resolve_conj = resolve_neg = parts.resolve_conj
    stft = short_time.stft

    # Reductions, sorting and searching

    all = sum_mean.all
    allclose = comparison.allclose
    amax = min_max.amax
    amin = min_max.amin
    aminmax = min_max.aminmax
    any = sum_mean.any
    argmax = min_max.argmax
    argmin = min_max.argmin
    argsort = sorting.argsort
    argwhere = searching.argwhere
    bincount = unique_histogram.bincount
    corrcoef = variance.corrcoef
    count_nonzero = sum_mean.count_nonzero
    cov = variance.cov
    cummax = cumulative.cummax
    cummin = cumulative.cummin
    cumprod, cumprod_ = cumulative.cumprod, cumulative.cumprod_
    cumsum, cumsum_ = cumulative.cumsum, cumulative.cumsum_
    diff = diff_trapezoid.diff
    dist = norms.dist
    equal = comparison.equal
    histc = unique_histogram.histc
    histogram = unique_histogram.histogram
    kthvalue = sorting.kthvalue
    log_softmax = softmaxes.log_softmax
    logcumsumexp = cumulative.logcumsumexp
    logsumexp = softmaxes.logsumexp
    max = min_max.max
    mean = sum_mean.mean
    median = sorting.median
    min = min_max.min
    mode = sorting.mode
    msort = sorting.msort
    nanmean = sum_mean.nanmean
    nanmedian = sorting.nanmedian
    nanquantile = quantiles.nanquantile
    nansum = sum_mean.nansum
    hash_tensor = sum_mean.hash_tensor
    index_reduce, index_reduce_ = segments.index_reduce, segments.index_reduce_
    nonzero = searching.nonzero
    nonzero_static = enumeration.nonzero_static
    norm = norms.norm_method
    prod = cumulative.prod
    quantile = quantiles.quantile
    renorm, renorm_ = norms.renorm, norms.renorm_
    softmax = softmaxes.softmax
    sort = sorting.sort
    std = variance.std
    sum = sum_mean.sum
    sum_to_size = sum_mean.sum_to_size
    topk = sorting.topk
    unique = unique_histogram.unique
    unique_consecutive = unique_histogram.unique_consecutive
    var = variance.var

    # Shapes and indexing

    apply_, map_ = older_methods.apply_, older_methods.map_
    resize, resize_as = older_methods.resize, older_methods.resize_as
    as_strided = as_strided_resize.as_strided
    as_strided_ = views.as_strided_
    broadcast_to = views.broadcast_to
    chunk = cat_split.chunk
    diag = diagonals.diag
    diag_embed = diagonals.diag_embed
    diagflat = diagonals.diagflat
    diagonal = diagonals.diagonal
    dsplit = stacking.dsplit
    expand = views.expand
    expand_as = views.expand_as
    fill_diagonal_ = diagonals.fill_diagonal_
    flatten = views.flatten
    flip = flip_roll_repeat.flip
    fliplr = flip_roll_repeat.fliplr
    flipud = flip_roll_repeat.flipud
    gather = gathering.gather
    hsplit = stacking.hsplit
    index_add, index_add_ = index_select_add.index_add, index_select_add.index_add_
    index_copy, index_copy_ = index_select_add.index_copy, index_select_add.index_copy_
    index_fill, index_fill_ = index_select_add.index_fill, index_select_add.index_fill_
    index_put, index_put_ = getitem_setitem.index_put, getitem_setitem.index_put_
    index_select = index_select_add.index_select
    masked_fill, masked_fill_ = masking.masked_fill, masking.masked_fill_
    masked_scatter, masked_scatter_ = masking.masked_scatter, masking.masked_scatter_
    masked_select = masking.masked_select
    moveaxis = views.moveaxis
    movedim = views.movedim
    narrow = getitem_setitem.narrow
    permute = views.permute
    ravel = views.ravel
    repeat = flip_roll_repeat.repeat
    repeat_interleave = flip_roll_repeat.repeat_interleave
    reshape = views.reshape
    reshape_as = views.reshape_as
    resize_ = as_strided_resize.resize_
    resize_as_ = as_strided_resize.resize_as_
    roll = flip_roll_repeat.roll
    rot90 = flip_roll_repeat.rot90
    scatter, scatter_ = scattering.scatter, scattering.scatter_
    scatter_add, scatter_add_ = scattering.scatter_add, scattering.scatter_add_
    scatter_reduce, scatter_reduce_ = scattering.scatter_reduce, scattering.scatter_reduce_
    select = getitem_setitem.select
    split = cat_split.split_method
    split_with_sizes = cat_split.split_with_sizes
    squeeze = views.squeeze
    squeeze_ = views.squeeze_
    storage_offset = as_strided_resize.storage_offset
    swapaxes, swapaxes_ = views.swapaxes, views.swapaxes_
    swapdims, swapdims_ = views.swapdims, views.swapdims_
    t = views.t
    t_ = views.t_
    as_strided_scatter, diagonal_scatter = replacing.as_strided_scatter, replacing.diagonal_scatter
    put, put_ = replacing.put, replacing.put_
    select_scatter, slice_scatter = replacing.select_scatter, replacing.slice_scatter
    take = gathering.take
    take_along_dim = gathering.take_along_dim
    tensor_split = stacking.tensor_split
    tile = flip_roll_repeat.tile
    transpose = views.transpose
    transpose_ = views.transpose_
    tril, tril_ = diagonals.tril, diagonals.tril_
    triu, triu_ = diagonals.triu, diagonals.triu_
    unbind = cat_split.unbind
    unflatten = views.unflatten
    unfold = flip_roll_repeat.unfold
    unsqueeze = views.unsqueeze
    unsqueeze_ = views.unsqueeze_
    view = views.view
    view_as = views.view_as
    vsplit = stacking.vsplit

    # Products and linear algebra

    addbmm, addbmm_ = added_products.addbmm, added_products.addbmm_
    addmm, addmm_ = added_products.addmm, added_products.addmm_
    addmv, addmv_ = added_products.addmv, added_products.addmv_
    addr, addr_ = added_products.addr, added_products.addr_
    baddbmm, baddbmm_ = added_products.baddbmm, added_products.baddbmm_
    bmm = products.bmm
    cholesky = older_forms.cholesky
    cholesky_inverse = solvers.cholesky_inverse
    cholesky_solve = solvers.cholesky_solve
    cross = vector_products.cross
    det = older_forms.det
    dot = vector_products.dot
    ger = vector_products.ger
    inner = vector_products.inner
    geqrf, orgqr, ormqr = householder.geqrf, householder.orgqr, householder.ormqr
    inverse = older_forms.inverse
    lu, lu_solve = older_forms.lu, older_forms.lu_solve
    kron = vector_products.kron
    logdet = older_forms.logdet
    matmul = products.matmul
    matrix_exp = matrix_functions.matrix_exp
    matrix_power = matrix_functions.matrix_power
    mm = products.mm
    mv = products.mv
    outer = vector_products.outer
    pinverse = older_forms.pinverse
    qr = older_forms.qr
    slogdet = older_forms.slogdet
    svd = older_forms.svd
    triangular_solve = older_forms.triangular_solve
    trace = vector_products.trace
    vdot = vector_products.vdot

    # Sparse tensors

    _coalesced_ = sparse.set_coalesced
    _nnz = sparse.nnz
    ccol_indices, row_indices = sparse.ccol_indices, sparse.row_indices
    coalesce, is_coalesced = sparse.coalesce, sparse.is_coalesced
    crow_indices, col_indices = sparse.crow_indices, sparse.col_indices
    dense_dim, sparse_dim = sparse.dense_dim, sparse.sparse_dim
    indices = _indices = sparse.indices
    smm, sspaddmm = sparse.smm, sparse.sspaddmm
    sparse_mask = sparse.sparse_mask
    to_dense = sparse.to_dense
    to_sparse, to_sparse_coo = sparse.to_sparse, sparse.to_sparse_coo
    to_sparse_csc, to_sparse_csr = sparse.to_sparse_csc, sparse.to_sparse_csr
    values = _values = sparse.values

    # Operators

    __add__, __radd__, __iadd__ = operators.forward(add), operators.forward(add), operators.forward(add_)
    __sub__, __rsub__, __isub__ = operators.forward(sub), operators.reflected(sub), operators.forward(sub_)
    __mul__, __rmul__, __imul__ = operators.forward(mul), operators.forward(mul), operators.forward(mul_)
    __truediv__, __rtruediv__, __itruediv__ = operators.forward(div), operators.reflected(div), operators.forward(div_)
    __pow__, __rpow__, __ipow__ = operators.forward(pow), operators.reflected(pow), operators.forward(pow_)
    __rdiv__ = __rtruediv__
    __floordiv__, __rfloordiv__ = operators.forward(floor_divide), operators.reflected(floor_divide)
    __mod__, __rmod__ = operators.forward(remainder), operators.reflected(remainder)
    __lshift__, __rlshift__ = operators.forward(bitwise_left_shift), operators.reflected(bitwise_left_shift)
    __rshift__, __rrshift__ = operators.forward(bitwise_right_shift), operators.reflected(bitwise_right_shift)
    __ifloordiv__, __imod__ = operators.forward(floor_divide_), operators.forward(remainder_)
    __ilshift__, __irshift__ = operators.forward(bitwise_left_shift_), operators.forward(bitwise_right_shift_)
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
    __getitem__, __setitem__ = getitem_setitem.getitem, getitem_setitem.setitem

    # Python and NumPy

    __hash__ = object.__hash__
    __len__ = protocols.length
    __iter__ = protocols.iterate
    __contains__ = protocols.contains
    __bool__ = protocols.as_bool
    __int__ = protocols.as_int
    __float__ = protocols.as_float
    __complex__ = protocols.as_complex
    __index__ = protocols.as_index
    __repr__ = protocols.as_text
    __format__ = protocols.formatted
    __copy__ = protocols.shallow_copy
    __deepcopy__ = protocols.deep_copy
    __reduce__ = protocols.pickled
    __getstate__ = pickled_state.get_state
    __setstate__ = pickled_state.set_state
    __reversed__ = protocols.reverse
    __dlpack__, __dlpack_device__ = dlpack.dlpack, dlpack.dlpack_device
    __array__ = protocols.as_array
    __array_wrap__ = protocols.from_ufunc
    # Above NumPy's own, so that `array * tensor` comes to `__rmul__`.
    __array_priority__ = 1000


bind_result_class(Tensor)
bind_native_classes(Tensor)
dispatch.publish_methods(
    Tensor, {"__copy__", "__getstate__", "__iter__", "__reduce__", "as_subclass"}, operators.REPORTED_AS
)
not_yet.refuse_methods(Tensor)
