"""Some ops under a second path that PyTorch gives them."""

from ._functions import broadcast_shapes, broadcast_tensors, cdist, norm, split
from ._rarer_functions import (
    atleast_1d,
    atleast_2d,
    atleast_3d,
    block_diag,
    cartesian_prod,
    einsum,
    meshgrid,
    tensordot,
    unique,
    unique_consecutive,
)
from ._tensor import Tensor
from .nn import functional as F

__all__ = [
    "F", "Tensor", "atleast_1d", "atleast_2d", "atleast_3d", "block_diag", "broadcast_shapes", "broadcast_tensors",
    "cartesian_prod", "cdist", "einsum", "meshgrid", "norm", "split", "tensordot", "unique", "unique_consecutive",
]  # fmt: skip
