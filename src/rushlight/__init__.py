"""Tensors, automatic differentiation and neural networks for the CPU, with PyTorch's API."""

from math import e, inf, nan, pi

from . import autograd, backends, nn, optim, testing, utils
from ._core.device import *
from ._core.generator import *
from ._core.grad_mode import *
from ._core.shapes import Size
from ._dtypes import (
    bfloat16,
    bool,
    can_cast,
    dtype,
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
from ._kernels import get_num_threads, set_num_threads
from ._ops.activations import *
from ._ops.arithmetic import *
from ._ops.attributes import *
from ._ops.comparison import *
from ._ops.conversion import *
from ._ops.copying import *
from ._ops.creation import *
from ._ops.exponential import *
from ._ops.extremes import *
from ._ops.gather import *
from ._ops.joining import *
from ._ops.legacy_types import *
from ._ops.logic import *
from ._ops.printing import *
from ._ops.products import *
from ._ops.promotion import *
from ._ops.reductions import *
from ._ops.sampling import *
from ._ops.shapes import *
from ._ops.softmax import *
from ._ops.storage import *
from ._tensor import Tensor
from ._version import __version__
from .nn.functional import conv1d, conv2d, conv3d, conv_transpose1d, conv_transpose2d, conv_transpose3d

short, int, long = int16, int32, int64
half, float, double = float16, float32, float64
