"""The functions that many programs never call. They load together, on first use."""

import typing as _typing

from ..._base import late as _late
from ..._core import dispatch as _dispatch
from ..._ops.nn.fold_unfold import fold, unfold
from ._ctc import *
from ._embedding_bag import *
from ._fractional_pooling import *
from ._grids import *
from ._grouped import *
from ._margins import *
from ._multi_head import *
from ._pooling_indices import *
from ._unpooling import *

_dispatch.publish(globals(), "nn.functional.")

if not _typing.TYPE_CHECKING:
    __all__ = _late.gathered(globals())
