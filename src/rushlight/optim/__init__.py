"""Optimizers, and schedules for their learning rates."""

import sys as _sys
import typing as _typing

from .._base import late
from .adam import Adam
from .adamw import AdamW
from .optimizer import Optimizer
from .sgd import SGD

__all__ = [
    "ASGD", "LBFGS", "SGD", "Adadelta", "Adafactor", "Adagrad", "Adam", "AdamW", "Adamax", "Muon", "NAdam", "Optimizer",
    "RAdam", "RMSprop", "Rprop", "SparseAdam", "lr_scheduler", "swa_utils",
]  # fmt: skip

_RARER = {name.lower(): name for name in __all__ if name[0].isupper() and name not in globals()}
# PyTorch keeps these two in private modules.
_RARER["sparse_adam"] = _RARER.pop("sparseadam")
_RARER.update(_adafactor=_RARER.pop("adafactor"), _muon=_RARER.pop("muon"))
late.load_on_first_use(__name__, {"lr_scheduler", "swa_utils", *_RARER}, _RARER)
if _typing.TYPE_CHECKING:
    from . import lr_scheduler, swa_utils
    from ._adafactor import Adafactor
    from ._muon import Muon
    from .adadelta import Adadelta
    from .adagrad import Adagrad
    from .adamax import Adamax
    from .asgd import ASGD
    from .lbfgs import LBFGS
    from .nadam import NAdam
    from .radam import RAdam
    from .rmsprop import RMSprop
    from .rprop import Rprop
    from .sparse_adam import SparseAdam

_sys.modules[__name__].__class__ = late.WithWholeDict
