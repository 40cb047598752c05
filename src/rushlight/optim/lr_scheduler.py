"""Schedules for the learning rate."""

from ._schedules.base import EPOCH_DEPRECATION_WARNING as EPOCH_DEPRECATION_WARNING
from ._schedules.base import LRScheduler
from ._schedules.base import _LRScheduler as _LRScheduler
from ._schedules.combined import ChainedScheduler, SequentialLR
from ._schedules.cosine import CosineAnnealingLR, CosineAnnealingWarmRestarts
from ._schedules.cycles import CyclicLR, OneCycleLR
from ._schedules.factors import ConstantLR, ExponentialLR, LinearLR, MultiStepLR, PolynomialLR, StepLR
from ._schedules.functions import LambdaLR, MultiplicativeLR
from ._schedules.plateau import ReduceLROnPlateau
from .optimizer import Optimizer as Optimizer

__all__ = [
    "ChainedScheduler", "ConstantLR", "CosineAnnealingLR", "CosineAnnealingWarmRestarts", "CyclicLR", "ExponentialLR",
    "LRScheduler", "LambdaLR", "LinearLR", "MultiStepLR", "MultiplicativeLR", "OneCycleLR", "PolynomialLR",
    "ReduceLROnPlateau", "SequentialLR", "StepLR",
]  # fmt: skip
