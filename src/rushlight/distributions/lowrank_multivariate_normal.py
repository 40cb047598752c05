"""The multivariate normal distribution whose covariance is a diagonal plus a matrix of low rank."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from .._functions import broadcast_shapes, eye
from .._tensor import Tensor
from ..linalg import cholesky, solve_triangular
from . import constraints
from ._covariance import NormalVectors
from .utils import lazy_property

__all__ = ["LowRankMultivariateNormal"]


class LowRankMultivariateNormal(NormalVectors):
    """Normal vectors with covariance `cov_factor @ cov_factor.T + diag(cov_diag)`.

    Draws and densities never build that matrix. By Woodbury's identity they need only the small capacitance matrix,
    `I + cov_factor.T @ inv(diag(cov_diag)) @ cov_factor`.
    """

    arg_constraints: Mapping[str, constraints.Constraint] = {
        "loc": constraints.real_vector,
        "cov_factor": constraints.independent(constraints.real, 2),
        "cov_diag": constraints.independent(constraints.positive, 1),
    }
    _batched = tuple(arg_constraints)

    def __init__(self, loc: Tensor, cov_factor: Tensor, cov_diag: Tensor, validate_args: bool | None = None) -> None:
        misfit = ValueError(
            "expected loc [..., n], cov_factor [..., n, rank] and cov_diag [..., n] with batches that broadcast, "
            f"but got {list(loc.shape)}, {list(cov_factor.shape)} and {list(cov_diag.shape)}"
        )
        if loc.ndim < 1 or not loc.shape[-1:] == cov_factor.shape[-2:-1] == cov_diag.shape[-1:]:
            raise misfit
        try:
            shape = broadcast_shapes(loc.shape, cov_factor.shape[:-1], cov_diag.shape)
        except RuntimeError:
            raise misfit from None
        self.loc, self.cov_diag = loc.expand(shape), cov_diag.expand(shape)
        self.cov_factor = cov_factor.expand(*shape, -1)
        super().__init__(shape[:-1], shape[-1:], validate_args)
        self._unbroadcasted_cov_factor, self._unbroadcasted_cov_diag = cov_factor, cov_diag
        self._capacitance_tril = cholesky(_plus_identity(cov_factor.mT / cov_diag[..., None, :] @ cov_factor))

    @property
    def variance(self) -> Tensor:
        variance = self._unbroadcasted_cov_factor.square().sum(-1) + self._unbroadcasted_cov_diag
        return variance.expand(self._extended_shape())

    @lazy_property
    def _unbroadcasted_scale_tril(self) -> Tensor:
        # Scaled so, no eigenvalue is below 1, and the factorization cannot fail.
        deviations = self._unbroadcasted_cov_diag.sqrt()[..., None]
        factor = self._unbroadcasted_cov_factor / deviations
        return deviations * cholesky(_plus_identity(factor @ factor.mT))

    def _correction(self) -> Tensor:
        """The C, (rank, n), for which the precision is `inv(diag(cov_diag)) - C.T @ C`."""
        scaled = self._unbroadcasted_cov_factor.mT / self._unbroadcasted_cov_diag[..., None, :]
        return solve_triangular(self._capacitance_tril, scaled, upper=False)

    def _log_volume(self) -> Tensor:
        return self._capacitance_tril.diagonal(0, -2, -1).log().sum(-1) + self._unbroadcasted_cov_diag.log().sum(-1) / 2

    def _squared_lengths(self, columns: Tensor) -> Tensor:
        """The sum of the squared Mahalanobis lengths of some columns."""
        plain = (columns.square() / self._unbroadcasted_cov_diag[..., None]).sum((-2, -1))
        return plain - (self._correction() @ columns).square().sum((-2, -1))

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        shape, factor = self._extended_shape(sample_shape), self._unbroadcasted_cov_factor
        shared = self.loc.new_empty(*shape[:-1], 1, factor.shape[-1]).normal_()
        own = self.loc.new_empty(shape).normal_()
        return self.loc + (shared @ factor.mT).squeeze(-2) + self._unbroadcasted_cov_diag.sqrt() * own

    def _squared_distance(self, point: Tensor) -> Tensor:
        return self._squared_lengths((point - self.loc)[..., None])


def _plus_identity(matrix: Tensor) -> Tensor:
    return matrix + eye(matrix.shape[-1], dtype=matrix.dtype, device=matrix.device)
