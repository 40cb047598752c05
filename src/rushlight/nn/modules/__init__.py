"""The layers, in the files that PyTorch keeps them in. `nn` offers the same names."""

import typing as _typing

from ..._base import late as _late
from .activation import *
from .batchnorm import *
from .container import *
from .conv import *
from .distance import *
from .dropout import *
from .flatten import *
from .linear import *
from .linear_cross_entropy_options import *
from .loss import *
from .module import *
from .normalization import *
from .pooling import *
from .sparse import *

_RARER = (
    "adaptive",
    "channelshuffle",
    "fold",
    "instancenorm",
    "padding",
    "pixelshuffle",
    "rnn",
    "transformer",
    "upsampling",
)
if _typing.TYPE_CHECKING:
    from ._rarer import *
else:
    __all__ = [*_late.gathered(globals()), *_RARER]
_late.load_on_first_use(__name__, _RARER, rest="_rarer")
