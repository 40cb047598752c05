"""Automatic differentiation: gradients on request, custom functions, and checks of both."""

from .._core.grad_mode import enable_grad, inference_mode, no_grad, set_grad_enabled
from . import functional
from ._gradients import backward, grad
from .function import Function
from .gradcheck import GradcheckError, gradcheck, gradgradcheck
from .variable import Variable
