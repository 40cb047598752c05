"""Image classifiers with torchvision's layer names, so that its checkpoints fit them."""

from . import mobilenetv2, resnet, vgg
from ._registry import get_model, get_model_builder, get_model_weights, get_weight, list_models
from ._weights import Weights, WeightsEnum
from .mobilenetv2 import *
from .resnet import *
from .vgg import *
