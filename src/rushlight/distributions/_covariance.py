"""The bases of distributions that are given a covariance matrix, in one of its three forms."""

from __future__ import annotations

from .._functions import eye
from .._tensor import Tensor
from ..linalg import cholesky, solve_triangular
from . import constraints
from ._shared import LOG_ROOT_2_PI, alias
from .distribution import Distribution
from .utils import lazy_property


def lower_factor(name: str, matrix: Tensor) -> Tensor:
    """The `scale_tril` for a matrix in the form that `name` says."""
    if name == "precision_matrix":
        # Reversing rows and columns turns precision = inv(L).T @ inv(L) into a Cholesky factorization.
        return _inverse(cholesky(matrix.flip(-2, -1)).flip(-2, -1).mT)
    return cholesky(matrix) if name == "covariance_matrix" else matrix


def _inverse(lower: Tensor) -> Tensor:
    return solve_triangular(lower, eye(lower.shape[-1], dtype=lower.dtype, device=lower.device), upper=False)


class FromCovariance(Distribution):
    """Computes the forms that were not given from the Cholesky factor, on first use."""

    _unbroadcasted_scale_tril: Tensor

    def _for_batch(self, matrix: Tensor) -> Tensor:
        return matrix.expand(*self.batch_shape, -1, -1)

    @lazy_property
    def scale_tril(self) -> Tensor:
        """The lower triangular L for which `L @ L.T` is the covariance."""
        return self._for_batch(self._unbroadcasted_scale_tril)

    @lazy_property
    def covariance_matrix(self) -> Tensor:
        """The covariance of each pair of elements."""
        factor = self._unbroadcasted_scale_tril
        return self._for_batch(factor @ factor.mT)

    @lazy_property
    def precision_matrix(self) -> Tensor:
        """The inverse of the covariance."""
        whitening = _inverse(self._unbroadcasted_scale_tril)
        return self._for_batch(whitening.mT @ whitening)

    def _log_volume(self) -> Tensor:
        """The logarithm of the determinant of `scale_tril`."""
        return self._unbroadcasted_scale_tril.diagonal(0, -2, -1).log().sum(-1)


class NormalVectors(FromCovariance):
    """A multivariate normal distribution. A subclass keeps the covariance in a form of its own."""

    support = constraints.real_vector
    has_rsample = True

    mean = mode = alias("loc")

    def _squared_distance(self, point: Tensor) -> Tensor:
        """The squared Mahalanobis distance of `point` from the mean."""
        raise NotImplementedError

    def log_prob(self, value: Tensor) -> Tensor:
        distance = self._squared_distance(self._checked(value))
        return distance * -0.5 - self._log_volume() - self.event_shape[0] * LOG_ROOT_2_PI

    def entropy(self) -> Tensor:
        return (self._log_volume() + self.event_shape[0] * (LOG_ROOT_2_PI + 0.5)).expand(self.batch_shape)
