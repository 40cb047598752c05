"""Tensors, automatic differentiation and neural networks for the CPU, with PyTorch's API."""

import typing as _typing
from math import e, inf, nan, pi

from ._base import late as _late

with _late.young_collections_only():
    from . import autograd, nn, random

from ._base import moved as _moved
from ._base.devices import *
from ._base.dtypes import (
    bfloat16,
    bool,
    can_cast,
    complex32,
    complex64,
    complex128,
    dtype,
    float8_e4m3fn,
    float8_e5m2,
    float16,
    float32,
    float64,
    get_default_dtype,
    int8,
    int16,
    int32,
    int64,
    promote_types,
    set_default_dtype,
    uint8,
    uint16,
    uint32,
    uint64,
)
from ._base.limits import finfo, iinfo
from ._core.generator import *
from ._core.grad_mode import *
from ._core.shapes import Size
from ._functions import *
from ._kernels import get_num_threads, set_num_threads
from ._tensor import Tensor
from ._version import __version__
from .nn.functional import (
    adaptive_avg_pool1d,
    avg_pool1d,
    bilinear,
    conv1d,
    conv2d,
    conv3d,
    conv_transpose1d,
    conv_transpose2d,
    conv_transpose3d,
)

short, int, long = int16, int32, int64
half, float, double = float16, float32, float64
chalf, cfloat, cdouble = complex32, complex64, complex128

newaxis = None
legacy_contiguous_format = contiguous_format  # noqa: F405
Storage = FloatStorage  # noqa: F405

_late.reach_standins(__name__)
_LATE_MODULES = """
    _C __config__ _dynamo _higher_order_ops _inductor _tensor_str _utils accelerator amp ao backends compiler cpu cuda
    debug distributed distributions export fft func functional futures fx hub jit library linalg masked mps
    multiprocessing onnx optim overrides profiler quantization return_types serialization signal sparse special storage
    testing torch_version types utils version vision xpu
""".split()  # noqa: SIM905
_LATE_NAMES = {
    "_assertions": """
        _assert _assert_async _check _check_index _check_is_size _check_not_implemented _check_tensor_all
        _check_tensor_all_with _check_type _check_value _check_with
    """,
    "_ops.sparse.construction": "sparse_compressed_tensor sparse_coo_tensor sparse_csc_tensor sparse_csr_tensor",
    "_ops.sparse.products": "dsmm hspmm smm spmm sspaddmm",
    "_ops.sparse.index_conversion": "_convert_indices_from_coo_to_csr _convert_indices_from_csr_to_coo",
    "_rarer_functions": "_segment_reduce",
    "_streams": "Event Stream",
    "_symbolic": "sym_float sym_int sym_max sym_min sym_not",
    "library._namespaces": "ops",
    "_base.quantization": """
        per_channel_affine per_channel_symmetric per_tensor_affine per_tensor_symmetric qint8 qscheme quint8
    """,
    "_ops.quantized.functions": """
        dequantize int_repr q_per_channel_axis q_per_channel_scales q_per_channel_zero_points q_scale q_zero_point
        quantize_per_channel quantize_per_tensor
    """,
    "_ops.quantized.linear": "ScriptObject",
    "_layer_functions": """
        alpha_dropout batch_norm dropout dropout_ embedding grid_sampler grid_sampler_2d grid_sampler_3d group_norm
        instance_norm layer_norm max_pool1d max_pool2d max_pool3d rms_norm
    """,
    "_settings": """
        are_deterministic_algorithms_enabled get_deterministic_debug_mode get_device_module get_float32_matmul_precision
        get_num_interop_threads is_deterministic_algorithms_warn_only_enabled set_deterministic_debug_mode
        set_float32_matmul_precision set_flush_denormal set_num_interop_threads use_deterministic_algorithms
    """,
    "amp": "GradScaler",
    "amp.autocast_mode": """
        autocast clear_autocast_cache get_autocast_cpu_dtype get_autocast_dtype get_autocast_gpu_dtype
        is_autocast_cache_enabled is_autocast_cpu_enabled is_autocast_enabled set_autocast_cache_enabled
        set_autocast_cpu_dtype set_autocast_cpu_enabled set_autocast_dtype set_autocast_enabled
    """,
    "compat._alias": "alias_torch",
    "compiler": "compile",
    "cuda": "OutOfMemoryError",
    "distributions._draws": "_sample_dirichlet _standard_gamma",
    "func": "vmap",
    "futures": "Future",
    "jit": "ScriptModule",
    "autograd.anomaly_mode": "is_anomaly_check_nan_enabled is_anomaly_enabled set_anomaly_enabled",
    "serialization": "load save",
}
if not _typing.TYPE_CHECKING:
    __all__ = [*_late.gathered(globals()), "linalg", "optim", "special", "testing", "utils"]
_late.load_on_first_use(__name__, _LATE_MODULES, _LATE_NAMES, rest="_rarer_functions")

if _typing.TYPE_CHECKING:
    from . import (
        amp,
        ao,
        debug,
        distributed,
        distributions,
        export,
        fft,
        func,
        functional,
        futures,
        fx,
        hub,
        library,
        linalg,
        masked,
        multiprocessing,
        onnx,
        optim,
        overrides,
        profiler,
        quantization,
        return_types,
        serialization,
        signal,
        sparse,
        special,
        storage,
        testing,
        torch_version,
        types,
        utils,
        vision,
    )
    from ._base.quantization import *
    from ._layer_functions import *
    from ._ops.pointwise.foreach import *
    from ._ops.quantized.functions import *
    from ._ops.quantized.linear import ScriptObject
    from ._ops.sparse.construction import *
    from ._ops.sparse.products import *
    from ._rarer_functions import *
    from .amp import GradScaler
    from .amp.autocast_mode import *
    from .autograd.anomaly_mode import is_anomaly_check_nan_enabled, is_anomaly_enabled, set_anomaly_enabled
    from .compat._alias import alias_torch
    from .compat.standins import accelerator, backends, compiler, cpu, cuda, jit, mps, version, xpu
    from .compat.standins._settings import *
    from .compat.standins._streams import Event, Stream
    from .compat.standins._symbolic import *
    from .compat.standins.compiler import compile
    from .compat.standins.cuda import OutOfMemoryError
    from .func import vmap
    from .library._namespaces import ops
    from .serialization import load, save
