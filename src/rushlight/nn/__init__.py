"""Neural networks: layers, losses, and the same as plain functions."""

import typing as _typing

from .._base import late
from . import functional, init
from .modules.activation import *
from .modules.batchnorm import *
from .modules.container import *
from .modules.conv import *
from .modules.distance import *
from .modules.dropout import *
from .modules.flatten import *
from .modules.linear import *
from .modules.linear_cross_entropy_options import *
from .modules.loss import *
from .modules.module import *
from .modules.normalization import *
from .modules.pooling import *
from .modules.sparse import *
from .parameter import Buffer, Parameter, UninitializedBuffer, UninitializedParameter

if _typing.TYPE_CHECKING:
    from . import attention, common_types, grad, parallel, quantized, utils
    from .modules._rarer import *
    from .parallel import DataParallel
else:
    __all__ = [*late.gathered(globals()), "utils"]
late.load_on_first_use(
    __name__,
    {"attention", "common_types", "grad", "parallel", "quantized", "utils"},
    {"parallel": "DataParallel"},
    rest="modules._rarer",
)
