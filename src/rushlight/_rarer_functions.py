"""The functions of the `rushlight` namespace that many programs never call. They load together, on first use."""

import typing as _typing

from ._core import dispatch as _dispatch
from ._ops.fft.short_time import *
from ._ops.fft.windows import *
from ._ops.index.enumeration import *
from ._ops.index.replacing import *
from ._ops.linalg.addmm import *
from ._ops.linalg.einsum import *
from ._ops.linalg.householder import *
from ._ops.linalg.low_rank import *
from ._ops.linalg.lu import *
from ._ops.linalg.matrix_functions import *
from ._ops.linalg.older_forms import *
from ._ops.linalg.solvers import *
from ._ops.linalg.vector_products import *
from ._ops.pointwise.float_parts import *
from ._ops.pointwise.foreach import *
from ._ops.pointwise.special_functions import *
from ._ops.random.gamma_poisson import *
from ._ops.reduce.diff_trapezoid import *
from ._ops.reduce.quantiles import *
from ._ops.reduce.segments import *
from ._ops.reduce.unique_histogram import *
from ._ops.shape.stacking import *
from ._ops.tensor.asarray import asarray
from ._ops.tensor.dlpack import *
from ._ops.tensor.older_forms import *
from ._ops.tensor.printing import *

if not _typing.TYPE_CHECKING:
    __all__ = [name for name in globals() if name.startswith("_foreach") or name[0] != "_"]
_dispatch.publish(globals(), "", but={"from_dlpack", "set_printoptions", "to_dlpack"})
_segment_reduce = segment_reduce  # noqa: F405
