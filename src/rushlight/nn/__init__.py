"""Neural networks: layers, losses, and the same as plain functions."""

from . import functional, init
from .modules.activation import *
from .modules.batchnorm import *
from .modules.container import *
from .modules.conv import *
from .modules.dropout import *
from .modules.flatten import *
from .modules.fold import *
from .modules.linear import *
from .modules.loss import *
from .modules.module import *
from .modules.pooling import *
from .parameter import Parameter
