"""The layers that many programs never use. They load together, on first use."""

import typing as _typing

from ..._base import late as _late
from .adaptive import *
from .channelshuffle import *
from .fold import *
from .instancenorm import *
from .padding import *
from .pixelshuffle import *
from .rnn import *
from .transformer import *
from .upsampling import *

if not _typing.TYPE_CHECKING:
    __all__ = _late.gathered(globals())
