"""Transforms of PIL images and of tensors of shape (..., C, H, W). From a seed, they draw what torchvision's draw."""

from . import functional as functional
from . import transforms as transforms
from . import v2 as v2
from .transforms import *
