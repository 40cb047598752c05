"""Tools that work on modules, their gradients and their inputs."""

from . import parametrizations, parametrize, rnn
from .clip_grad import *
from .convert_parameters import *
from .init import *
from .spectral_norm import *
from .weight_norm import *
