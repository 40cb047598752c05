"""Ways to fill a parameter with its first values. None is recorded, and each returns its tensor."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import ParamSpec

from .._base.warning import warn
from .._core.dispatch import publish
from .._core.generator import Generator
from .._core.grad_mode import no_grad
from .._functions import randperm
from .._ops.random.distributions import truncated_normal_
from .._ops.tensor import creation
from .._tensor import Tensor

__all__ = [
    "calculate_gain", "constant", "constant_", "dirac", "dirac_", "eye", "eye_", "kaiming_normal", "kaiming_normal_",
    "kaiming_uniform", "kaiming_uniform_", "normal", "normal_", "ones_", "orthogonal", "orthogonal_", "sparse",
    "sparse_", "trunc_normal_", "uniform", "uniform_", "xavier_normal", "xavier_normal_", "xavier_uniform",
    "xavier_uniform_", "zeros_",
]  # fmt: skip

_Arguments = ParamSpec("_Arguments")
_UNIT_GAIN = ("linear", "sigmoid", *(f"conv{kind}{axes}d" for kind in ("", "_transpose") for axes in (1, 2, 3)))
_GAINS = dict.fromkeys(_UNIT_GAIN, 1.0) | {"tanh": 5 / 3, "relu": math.sqrt(2), "selu": 3 / 4}


def calculate_gain(nonlinearity: str, param: float | None = None) -> float:
    """The factor on a weight's spread that makes up for what the nonlinearity after it takes away."""
    if nonlinearity == "leaky_relu":
        if isinstance(param, bool) or not isinstance(param, int | float | None):
            raise ValueError(f"the negative slope must be a number, but got {param!r}")
        return math.sqrt(2 / (1 + (0.01 if param is None else param) ** 2))
    if nonlinearity not in _GAINS:
        raise ValueError(f"Unsupported nonlinearity {nonlinearity!r}; choose from {[*_GAINS, 'leaky_relu']}")
    return _GAINS[nonlinearity]


def _calculate_fan_in_and_fan_out(tensor: Tensor) -> tuple[int, int]:
    """Private in PyTorch too, but many projects call it by this name."""
    _require_dims("finding fan in and fan out", tensor, 2, math.inf)
    outputs, inputs, *kernel = tensor.shape
    return inputs * math.prod(kernel), outputs * math.prod(kernel)


def _calculate_correct_fan(tensor: Tensor, mode: str) -> int:
    fans = dict(zip(("fan_in", "fan_out"), _calculate_fan_in_and_fan_out(tensor), strict=True))
    if mode.lower() not in fans:
        raise ValueError(f"mode must be 'fan_in' or 'fan_out', but got {mode!r}")
    return fans[mode.lower()]


def _require_dims(name: str, tensor: Tensor, least: int, most: float) -> None:
    if not least <= tensor.ndim <= most:
        expected = least if least == most else f"at least {least}" if most == math.inf else f"{least} to {most}"
        raise ValueError(f"{name} needs {expected} dimensions, but got shape {list(tensor.shape)}")


# Programs skip initialisation by replacing or intercepting `uniform_`, `normal_`, `constant_` and `kaiming_uniform_`.
# So no public function calls those, and the rest go on working.
def _no_grad_uniform_(tensor: Tensor, a: float, b: float, generator: Generator | None = None) -> Tensor:
    with no_grad():
        return tensor.uniform_(a, b, generator=generator)


def _no_grad_normal_(tensor: Tensor, mean: float, std: float, generator: Generator | None = None) -> Tensor:
    with no_grad():
        return tensor.normal_(mean, std, generator=generator)


def _no_grad_fill_(tensor: Tensor, val: float) -> Tensor:
    with no_grad():
        return tensor.fill_(val)


def uniform_(tensor: Tensor, a: float = 0.0, b: float = 1.0, generator: Generator | None = None) -> Tensor:
    """Uniform on [a, b)."""
    return _no_grad_uniform_(tensor, a, b, generator)


def normal_(tensor: Tensor, mean: float = 0.0, std: float = 1.0, generator: Generator | None = None) -> Tensor:
    """Normally distributed."""
    return _no_grad_normal_(tensor, mean, std, generator)


@no_grad()
def trunc_normal_(
    tensor: Tensor,
    mean: float = 0.0,
    std: float = 1.0,
    a: float = -2.0,
    b: float = 2.0,
    generator: Generator | None = None,
) -> Tensor:
    """Normally distributed within [a, b]. The bounds are values, and not multiples of `std`."""
    if not a - 2 * std <= mean <= b + 2 * std:
        warn(f"trunc_normal_: mean={mean} is more than twice std={std} outside [{a}, {b}]")
    return truncated_normal_(tensor, mean, std, a, b, generator)


def constant_(tensor: Tensor, val: float) -> Tensor:
    """One value throughout."""
    return _no_grad_fill_(tensor, val)


def ones_(tensor: Tensor) -> Tensor:
    """Ones."""
    return _no_grad_fill_(tensor, 1)


def zeros_(tensor: Tensor) -> Tensor:
    """Zeros."""
    return _no_grad_fill_(tensor, 0)


@no_grad()
def eye_(tensor: Tensor) -> Tensor:
    """The identity matrix, with which a linear layer passes on as many features as it can."""
    _require_dims("eye_", tensor, 2, 2)
    return tensor.copy_(creation.eye(tensor.shape[0], tensor.shape[1]))


@no_grad()
def dirac_(tensor: Tensor, groups: int = 1) -> Tensor:
    """A 1 at the kernel's centre, with which each group of a convolution passes on as many channels as it can."""
    _require_dims("dirac_", tensor, 3, 5)
    outputs, inputs, *kernel = tensor.shape
    if outputs % groups:
        raise ValueError(f"groups={groups} must divide the first dimension of shape {list(tensor.shape)}")
    centres = tensor.zero_()[:, :, *(size // 2 for size in kernel)]
    centres.copy_(creation.eye(outputs // groups, inputs).repeat(groups, 1))
    return tensor


def _xavier_std(tensor: Tensor, gain: float) -> float:
    return gain * math.sqrt(2 / max(sum(_calculate_fan_in_and_fan_out(tensor)), 1))


def xavier_uniform_(tensor: Tensor, gain: float = 1.0, generator: Generator | None = None) -> Tensor:
    """Uniform, with a variance of `2 * gain**2 / (fan_in + fan_out)`."""
    limit = math.sqrt(3) * _xavier_std(tensor, gain)
    return _no_grad_uniform_(tensor, -limit, limit, generator)


def xavier_normal_(tensor: Tensor, gain: float = 1.0, generator: Generator | None = None) -> Tensor:
    """Normal, with a variance of `2 * gain**2 / (fan_in + fan_out)`."""
    return _no_grad_normal_(tensor, 0, _xavier_std(tensor, gain), generator)


def _kaiming_std(tensor: Tensor, slope: float, mode: str, nonlinearity: str) -> float:
    if tensor.numel() == 0:
        return 1.0
    return calculate_gain(nonlinearity, slope) / math.sqrt(_calculate_correct_fan(tensor, mode))


def kaiming_uniform_(
    tensor: Tensor,
    a: float = 0,
    mode: str = "fan_in",
    nonlinearity: str = "leaky_relu",
    generator: Generator | None = None,
) -> Tensor:
    """Uniform, with a variance of `gain**2 / fan`. `a` is a leaky ReLU's negative slope."""
    limit = math.sqrt(3) * _kaiming_std(tensor, a, mode, nonlinearity)
    return _no_grad_uniform_(tensor, -limit, limit, generator)


def kaiming_normal_(
    tensor: Tensor,
    a: float = 0,
    mode: str = "fan_in",
    nonlinearity: str = "leaky_relu",
    generator: Generator | None = None,
) -> Tensor:
    """Normal, with a variance of `gain**2 / fan`. `a` is a leaky ReLU's negative slope."""
    return _no_grad_normal_(tensor, 0, _kaiming_std(tensor, a, mode, nonlinearity), generator)


publish(globals(), "nn.init.", only=("constant_", "kaiming_uniform_", "normal_", "uniform_"))


def _orthonormal(matrix: Tensor) -> Tensor:
    """The one Q of a tall matrix whose R has a positive diagonal."""
    from .._ops.linalg.decompositions import qr  # noqa: PLC0415 - most programs never need it

    Q, R = qr(matrix)
    return Q * R.diagonal(0, -2, -1).sgn().unsqueeze(-2)


@no_grad()
def orthogonal_(tensor: Tensor, gain: float = 1, generator: Generator | None = None) -> Tensor:
    """Random orthonormal rows, or columns if there are fewer, times `gain`. Later dimensions count as columns."""
    _require_dims("orthogonal_", tensor, 2, math.inf)
    if tensor.numel() == 0:
        return tensor
    draws = tensor.new_empty(tensor.shape).flatten(1).normal_(generator=generator)
    matrix = _orthonormal(draws.T).T if draws.shape[0] < draws.shape[1] else _orthonormal(draws)
    return tensor.copy_(matrix.reshape(tensor.shape)).mul_(gain)


@no_grad()
def sparse_(tensor: Tensor, sparsity: float, std: float = 0.01, generator: Generator | None = None) -> Tensor:
    """Normal, but a random share `sparsity` of each column is zero."""
    _require_dims("sparse_", tensor, 2, 2)
    rows, columns = tensor.shape
    tensor.normal_(0, std, generator=generator)
    for column in range(columns):
        tensor[randperm(rows)[: math.ceil(sparsity * rows)], column] = 0
    return tensor


def _reset_affine(weight: Tensor, bias: Tensor | None) -> None:
    kaiming_uniform_(weight, a=math.sqrt(5))  # that slope gives the same limit as the bias has
    _uniform_for_fan(_calculate_fan_in_and_fan_out(weight)[0], bias)


def _uniform_for_fan(fan: int, *parameters: Tensor | None) -> None:
    """How linear, convolutional and recurrent layers start: uniform within `1 / sqrt(fan)`."""
    limit = 1 / math.sqrt(fan) if fan else 0.0
    for parameter in parameters:
        if parameter is not None:
            uniform_(parameter, -limit, limit)


def _old_name(function: Callable[_Arguments, Tensor]) -> Callable[_Arguments, Tensor]:
    @functools.wraps(function)
    def alias(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> Tensor:
        warn(f"nn.init.{alias.__name__} is the old name of {function.__name__}", FutureWarning)
        return function(*args, **kwargs)

    alias.__name__ = alias.__qualname__ = function.__name__.removesuffix("_")
    return alias


constant, eye, dirac = _old_name(constant_), _old_name(eye_), _old_name(dirac_)
uniform, normal = _old_name(uniform_), _old_name(normal_)
xavier_uniform, xavier_normal = _old_name(xavier_uniform_), _old_name(xavier_normal_)
kaiming_uniform, kaiming_normal = _old_name(kaiming_uniform_), _old_name(kaiming_normal_)
orthogonal, sparse = _old_name(orthogonal_), _old_name(sparse_)
# Private in PyTorch too, but some projects call it.
_no_grad_trunc_normal_ = trunc_normal_
