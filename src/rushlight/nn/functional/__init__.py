"""The layers as plain functions."""

import typing as _typing

from ..._base import late as _late
from ..._core import dispatch as _dispatch
from ..._ops.linalg.matmul import linear
from ..._ops.nn.normalization import batch_norm
from ..._ops.pointwise.activations import hardtanh_, leaky_relu_, relu_, sigmoid, tanh
from ..._ops.shape.padding import pad
from ._activations import *
from ._attention import *
from ._classification import *
from ._convolution import *
from ._dropout import *
from ._embedding import *
from ._linear_cross_entropy import *
from ._normalization import *
from ._pooling import *
from ._regression import *
from ._resampling import *
from ._vectors import *

_dispatch.publish(globals(), "nn.functional.")

if _typing.TYPE_CHECKING:
    from ._rarer import *
else:
    __all__ = _late.gathered(globals())
_late.load_on_first_use(__name__, rest="_rarer")
