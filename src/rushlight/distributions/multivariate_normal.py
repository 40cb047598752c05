"""The multivariate normal distribution."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from .._functions import broadcast_shapes
from .._tensor import Tensor
from ..linalg import solve_triangular
from . import constraints
from ._covariance import NormalVectors, lower_factor
from ._shared import only_given

__all__ = ["MultivariateNormal"]


class MultivariateNormal(NormalVectors):
    """Normal vectors with mean `loc`. Give their covariance, its inverse, or its lower Cholesky factor."""

    arg_constraints: Mapping[str, constraints.Constraint] = {
        "loc": constraints.real_vector,
        "covariance_matrix": constraints.positive_definite,
        "precision_matrix": constraints.positive_definite,
        "scale_tril": constraints.lower_cholesky,
    }
    _batched = tuple(arg_constraints)

    def __init__(
        self,
        loc: Tensor,
        covariance_matrix: Tensor | None = None,
        precision_matrix: Tensor | None = None,
        scale_tril: Tensor | None = None,
        validate_args: bool | None = None,
    ) -> None:
        name, matrix = only_given(
            covariance_matrix=covariance_matrix, precision_matrix=precision_matrix, scale_tril=scale_tril
        )
        if loc.ndim < 1 or matrix.shape[-2:] != (loc.shape[-1], loc.shape[-1]):
            raise ValueError(
                f"loc needs shape [..., n] and {name} [..., n, n], but got {list(loc.shape)} and {list(matrix.shape)}"
            )
        batch_shape = broadcast_shapes(loc.shape[:-1], matrix.shape[:-2])
        self.loc = loc.expand(*batch_shape, -1)
        # The matrix is checked and factored before it is expanded, so a shared one is handled once.
        vars(self)[name] = matrix
        super().__init__(batch_shape, loc.shape[-1:], validate_args)
        vars(self)[name] = matrix.expand(*batch_shape, -1, -1)
        self._unbroadcasted_scale_tril = lower_factor(name, matrix)

    @property
    def variance(self) -> Tensor:
        return self._unbroadcasted_scale_tril.square().sum(-1).expand(self._extended_shape())

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        noise = self.loc.new_empty(self._extended_shape(sample_shape)).normal_()
        return self.loc + (noise.unsqueeze(-2) @ self._unbroadcasted_scale_tril.mT).squeeze(-2)

    def _squared_distance(self, point: Tensor) -> Tensor:
        factor = self._unbroadcasted_scale_tril
        offset = (point - self.loc).to(factor.dtype)
        if factor.ndim > 2:
            return solve_triangular(factor, offset.unsqueeze(-1), upper=False).square().sum((-2, -1))
        columns = offset.reshape(-1, offset.shape[-1]).t()
        return solve_triangular(factor, columns, upper=False).square().sum(0).reshape(offset.shape[:-1])
