"""The functions of the `rushlight` namespace, as public ops. Layers and the like take their ops from here too."""

import typing as _typing

from ._core import dispatch as _dispatch
from ._core import forms as _forms
from ._ops.complex.parts import *
from ._ops.index.gather import *
from ._ops.index.getitem_setitem import *
from ._ops.index.index_select_add import *
from ._ops.index.masking import *
from ._ops.index.scatter import *
from ._ops.linalg.matmul import *
from ._ops.nn.similarity import *
from ._ops.nn.softmax import *
from ._ops.pointwise.activations import *
from ._ops.pointwise.addcmul_lerp import *
from ._ops.pointwise.arithmetic import *
from ._ops.pointwise.comparison import *
from ._ops.pointwise.exponential import *
from ._ops.pointwise.logic import *
from ._ops.pointwise.piecewise_activations import *
from ._ops.pointwise.rounding import *
from ._ops.pointwise.smooth_activations import *
from ._ops.pointwise.trigonometry import *
from ._ops.promotion import *
from ._ops.random.distributions import *
from ._ops.random.rand_randn import *
from ._ops.reduce.cumulative import *
from ._ops.reduce.distances import *
from ._ops.reduce.min_max import *
from ._ops.reduce.norms import *
from ._ops.reduce.searching import *
from ._ops.reduce.sorting import *
from ._ops.reduce.sum_mean import *
from ._ops.reduce.variance import *
from ._ops.shape.cat_split import *
from ._ops.shape.diagonals import *
from ._ops.shape.flip_roll_repeat import *
from ._ops.shape.padding import *
from ._ops.shape.pixel_shuffles import *
from ._ops.shape.views import *
from ._ops.tensor.as_strided_resize import *
from ._ops.tensor.attributes import *
from ._ops.tensor.autograd import *
from ._ops.tensor.conversion import *
from ._ops.tensor.copying import *
from ._ops.tensor.creation import *
from ._ops.tensor.legacy_types import *
from ._ops.tensor.memory_sharing import *
from ._ops.tensor.storages import *

_forms.HOMES.update({"complex": "rushlight._ops.complex.forms", "8-bit float": "rushlight._ops.tensor.any_type"})
_forms.HOMES.update({"sparse": "rushlight._ops.sparse.forms", "wrapper": "rushlight._ops.aten.forms"})
_NOT_OPS = {
    "broadcast_shapes",
    "from_numpy",
    "frombuffer",
    "is_storage",
    "is_tensor",
    "set_default_tensor_type",
    "typename",
}

if not _typing.TYPE_CHECKING:
    __all__ = [name for name in globals() if name.startswith("_softmax_") or name[0] != "_"]
_dispatch.publish(globals(), "", but=_NOT_OPS)
