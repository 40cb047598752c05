"""The layers as plain functions."""

from ..._ops.activations import hardtanh_, leaky_relu_, relu_, sigmoid, tanh
from ..._ops.normalization import batch_norm
from ..._ops.padding import pad
from ..._ops.patches import fold, unfold
from ..._ops.products import linear
from ._activations import *
from ._classification import *
from ._convolution import *
from ._dropout import *
from ._pooling import *
from ._regression import *
