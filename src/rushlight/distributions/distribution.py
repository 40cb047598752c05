"""The base class, which handles shapes, validation, `expand` and printing for all distributions."""

# The methods that subclasses fill in do not use their arguments here.
# ruff: noqa: ARG002

from __future__ import annotations

import warnings
from collections.abc import Mapping, Sequence
from typing import ClassVar, NoReturn, Self

from .._base.dtypes import int64
from .._core.grad_mode import no_grad
from .._core.shapes import Size, broadcast_shapes_of
from .._kernels.value_checks import first_outside, has_no_zero
from .._tensor import Tensor
from .constraints import Constraint, independent, integer_interval, is_dependent
from .utils import lazy_property

__all__ = ["Distribution"]


def _holds_throughout(constraint: Constraint, value: Tensor) -> bool:
    """`constraint.check(value).all()`, in fewer ops, since a policy that acts is validated at every step."""
    while type(constraint) is independent and value.ndim >= constraint.event_dim:
        constraint = constraint.base_constraint
    if type(constraint) is integer_interval and value.dtype is int64:
        least, most = constraint.lower_bound, constraint.upper_bound
        if type(least) is int and least == 0 and type(most) is int and most >= 0:
            return first_outside(value._array, 0, most + 1) is None
    return has_no_zero(constraint.check(value)._array)


class Distribution:
    """A batch of probability distributions. A sample has shape `sample_shape + batch_shape + event_shape`."""

    has_rsample = False
    has_enumerate_support = False
    _validate_args = __debug__
    # The tensors and inner distributions whose shape starts with the batch shape, for `expand`.
    _batched: ClassVar[tuple[str, ...]] = ()

    def __init__(
        self, batch_shape: Sequence[int] = (), event_shape: Sequence[int] = (), validate_args: bool | None = None
    ) -> None:
        self._batch_shape, self._event_shape = Size(batch_shape), Size(event_shape)
        if validate_args is not None:
            self._validate_args = validate_args
        if self._validate_args:
            self._validate_parameters()

    @staticmethod
    def set_default_validate_args(value: bool) -> None:
        """Choose whether distributions check parameters and samples, unless `validate_args` says otherwise."""
        if value not in (True, False):
            raise ValueError(f"expected True or False, but got {value!r}")
        Distribution._validate_args = value

    @property
    def batch_shape(self) -> Size:
        """The shape over which the parameters vary."""
        return self._batch_shape

    @property
    def event_shape(self) -> Size:
        """The shape of one draw from one distribution."""
        return self._event_shape

    @property
    def arg_constraints(self) -> Mapping[str, Constraint]:
        """The set in which each parameter must lie, by name."""
        self._lacks("arg_constraints")

    @property
    def support(self) -> Constraint:
        """The set in which samples lie."""
        self._lacks("support")

    @property
    def mean(self) -> Tensor:
        """The expected value."""
        self._lacks("mean")

    @property
    def mode(self) -> Tensor:
        """The most likely value."""
        self._lacks("mode")

    @property
    def variance(self) -> Tensor:
        """The variance of each element of an event."""
        self._lacks("variance")

    @property
    def stddev(self) -> Tensor:
        """The square root of the variance."""
        return self.variance.sqrt()

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        """Draws that carry no gradient."""
        with no_grad():
            return self.rsample(sample_shape)

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        """Draws through which gradients reach the parameters."""
        self._lacks("rsample")

    def sample_n(self, n: int) -> Tensor:
        """An old spelling of `sample((n,))`."""
        warnings.warn("sample_n(n) is deprecated; write sample((n,))", FutureWarning, stacklevel=2)
        return self.sample((n,))

    def log_prob(self, value: Tensor) -> Tensor:
        """The logarithm of the density or mass of each event in `value`."""
        self._lacks("log_prob")

    def cdf(self, value: Tensor) -> Tensor:
        """The probability of a draw up to `value`."""
        self._lacks("cdf")

    def icdf(self, value: Tensor) -> Tensor:
        """The inverse of `cdf`."""
        self._lacks("icdf")

    def entropy(self) -> Tensor:
        """The entropy of each distribution, in nats."""
        self._lacks("entropy")

    def perplexity(self) -> Tensor:
        """`exp(entropy)`."""
        return self.entropy().exp()

    def enumerate_support(self, expand: bool = True) -> Tensor:
        """Every possible event, along a new first dimension. Without `expand`, the batch dimensions have size 1."""
        events = self._events()
        column = events.reshape(len(events), *[1] * len(self._batch_shape), *self._event_shape)
        return column.expand(self._extended_shape([len(events)])) if expand else column

    def expand(self, batch_shape: Sequence[int], _instance: Self | None = None) -> Self:
        """The same distributions over a larger batch, sharing the parameters' memory."""
        if not self._batched:
            self._lacks("expand")
        built_in = next(cls for cls in type(self).__mro__ if cls.__module__.startswith(f"{__package__}."))
        new = self._get_checked_instance(built_in, _instance)
        kept = len(self._batch_shape)
        for name, part in vars(self).items():
            if name in self._batched:
                shape = part.shape if isinstance(part, Tensor) else part.batch_shape
                vars(new)[name] = part.expand((*batch_shape, *shape[kept:]))
            elif not self._is_lazy(name):
                vars(new).setdefault(name, part)
        new._batch_shape = Size(batch_shape)
        return new

    def __repr__(self) -> str:
        given = {name: vars(self)[name] for name in self.arg_constraints if name in vars(self)}
        shown = (f"{name}: {value if value.numel() == 1 else value.shape}" for name, value in given.items())
        return f"{type(self).__name__}({', '.join(shown)})"

    # Users' subclasses call the next three by PyTorch's names.

    def _extended_shape(self, sample_shape: Sequence[int] = ()) -> Size:
        return Size((*sample_shape, *self._batch_shape, *self._event_shape))

    def _get_checked_instance(self, cls: type[Distribution], _instance: Self | None = None) -> Self:
        if _instance is None and type(self).__init__ is not cls.__init__:
            self._lacks("expand, which a subclass with its own __init__ needs")
        return object.__new__(type(self)) if _instance is None else _instance

    def _validate_sample(self, value: Tensor) -> None:
        if not isinstance(value, Tensor):
            raise ValueError(f"the value must be a Tensor, but got {type(value).__name__}: {value!r}")
        shape, expected = value._array.shape, (*self._batch_shape, *self._event_shape)
        if shape != expected and not self._fits(shape):
            raise ValueError(
                f"a value of shape {list(shape)} does not fit batch shape {list(self._batch_shape)} "
                f"and event shape {list(self._event_shape)}"
            )
        try:
            support = self.support
        except NotImplementedError:
            self._warn_unchecked("support")
        else:
            self._require("value", value, support)

    def _checked(self, value: Tensor) -> Tensor:
        """`value`, validated as a sample unless validation is off."""
        if self._validate_args:
            self._validate_sample(value)
        return value

    def _fits(self, shape: tuple[int, ...]) -> bool:
        cut = len(shape) - len(self._event_shape)
        try:
            broadcast_shapes_of((shape[:cut], self._batch_shape))
        except RuntimeError:
            return False
        return shape[cut:] == self._event_shape

    def _validate_parameters(self) -> None:
        try:
            constraints = self.arg_constraints
        except NotImplementedError:
            self._warn_unchecked("arg_constraints")
            return
        for name, constraint in constraints.items():
            if not is_dependent(constraint) and (name in vars(self) or not self._is_lazy(name)):
                self._require(f"parameter {name}", getattr(self, name), constraint)

    def _require(self, label: str, value: Tensor, constraint: Constraint) -> None:
        if value.is_cpu and not _holds_throughout(constraint, value):
            raise ValueError(
                f"{type(self).__name__} expects its {label}, of shape {list(value.shape)}, to satisfy the constraint "
                f"{constraint}, but found invalid values in\n{value}"
            )

    def _warn_unchecked(self, missing: str) -> None:
        advice = "define it, or pass validate_args=False"
        warnings.warn(f"{type(self).__name__} cannot be validated without `{missing}`; {advice}", stacklevel=3)

    def _is_lazy(self, name: str) -> bool:
        return isinstance(getattr(type(self), name, None), lazy_property)

    def _events(self) -> Tensor:
        """Every possible event of one distribution, stacked."""
        self._lacks("enumerate_support")

    def _lacks(self, name: str) -> NoReturn:
        raise NotImplementedError(f"{type(self).__name__} does not define {name}")
