"""Maps from free matrices onto those with orthonormal columns. A wide matrix is handled as its transpose."""

from __future__ import annotations

import numpy as np

from ..._functions import cat, eye, tensor
from ..._kernels import blas
from ..._ops.linalg.solvers import solve
from ..._rarer_functions import matrix_exp
from ..._tensor import Tensor
from ..functional import pad
from ..init import _orthonormal
from ..modules.module import Module


def _identity(matrix: Tensor, columns: int) -> Tensor:
    return eye(matrix.shape[-2], columns, dtype=matrix.dtype, device=matrix.device)


def _skew(free: Tensor) -> Tensor:
    lower = pad(free.tril(), (0, free.shape[-2] - free.shape[-1]))
    return lower - lower.mH


def _exponential(free: Tensor) -> Tensor:
    return matrix_exp(_skew(free))[..., : free.shape[-1]]


def _cayley(free: Tensor) -> Tensor:
    half, identity = _skew(free) / 2, _identity(free, free.shape[-2])
    return solve(identity - half, identity + half)[..., : free.shape[-1]]


def _householder(free: Tensor) -> Tensor:
    """A product of reflections. The part below the diagonal gives their normals, and the diagonal gives signs."""
    result = _identity(free, free.shape[-1])
    for normal in reversed((free.tril(-1) + result).split(1, -1)):
        result = result - 2 * normal / (normal.mT @ normal) * (normal.mT @ result)
    return result * free.diagonal(0, -2, -1).int().unsqueeze(-2)


def _reflections_of(matrix: Tensor) -> Tensor:
    """The inverse of `_householder`."""
    packed, scales = blas.call(np.linalg.qr, matrix.numpy(force=True), mode="raw")
    free = tensor(packed.swapaxes(-2, -1).copy(), dtype=matrix.dtype)
    # LAPACK skips a reflection that has nothing to clear. `_householder` makes it, which flips that column.
    free.diagonal(0, -2, -1).sign_().mul_(tensor(np.where(scales == 0, -1, 1)))
    return free


MAPS = {"matrix_exp": _exponential, "cayley": _cayley, "householder": _householder}


class _Orthogonal(Module):
    """With a `base`, the map gives a rotation of that, so training starts where the map is best behaved."""

    base: Tensor | None

    def __init__(self, weight: Tensor, orthogonal_map: str, *, use_trivialization: bool = True) -> None:
        super().__init__()
        if orthogonal_map == "householder" and weight.is_complex():
            raise ValueError(f"the householder map takes only real matrices, but got {weight.dtype}")
        self.shape, self.orthogonal_map = weight.shape, orthogonal_map
        if use_trivialization:
            self.register_buffer("base", None)

    def _tall(self, matrix: Tensor) -> Tensor:
        return matrix.mT if self.shape[-2] < self.shape[-1] else matrix

    def forward(self, free: Tensor) -> Tensor:
        result = MAPS[self.orthogonal_map](self._tall(free))
        base = self._buffers.get("base")
        return self._tall(result if base is None else base @ result)

    def right_inverse(self, weight: Tensor) -> Tensor:
        if weight.shape != self.shape:
            raise ValueError(f"expected a tensor of shape {list(self.shape)}, but got {list(weight.shape)}")
        tall = self._tall(weight.detach())
        if "base" not in self._buffers:
            if self.orthogonal_map != "householder":
                raise NotImplementedError(f"the {self.orthogonal_map} map has an inverse only with use_trivialization")
            return self._tall(_reflections_of(tall))
        *batch, rows, columns = tall.shape
        self.base = _orthonormal(cat([tall, tall.new_empty(*batch, rows, rows - columns).normal_()], -1))
        free = weight.new_zeros(weight.shape)
        free.diagonal(0, -2, -1).fill_(-1)
        return free
