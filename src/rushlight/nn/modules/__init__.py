"""The layers, in the files that PyTorch keeps them in. `nn` offers the same names."""

from .activation import *
from .batchnorm import *
from .container import *
from .conv import *
from .dropout import *
from .flatten import *
from .fold import *
from .linear import *
from .loss import *
from .module import *
from .pooling import *
