"""How alike paired vectors are."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..._core.recording import identity, record
from ..._core.shapes import broadcast_shapes_of
from ..._core.tensor_base import peek
from ..checks import as_constant, require_tensors
from ..promotion import common_type

if TYPE_CHECKING:
    from ..._tensor import Tensor

__all__ = ["cosine_similarity", "pairwise_distance"]


def at_least(divisor: Tensor, least: float) -> Tensor:
    """`clamp_min`, except that the gradient also reaches the elements that were raised."""
    return record("CloneBackward0", peek(divisor).clamp_min(least), (divisor, identity))


def cosine_similarity(x1: Tensor, x2: Tensor, dim: int = 1, eps: float = 1e-8) -> Tensor:
    """The cosine of the angle between vectors along `dim`. A length counts as at least `eps`."""
    require_tensors("cosine_similarity", x1=x1, x2=x2)
    common = common_type(x1, x2)
    if not common.is_floating_point:
        raise RuntimeError(f"cosine_similarity needs a floating-point tensor, but got {x1.dtype} and {x2.dtype}")
    if eps < 0:
        raise RuntimeError(f"cosine_similarity: eps must not be negative, but got {eps}")
    shape = broadcast_shapes_of((x1.shape, x2.shape))

    def direction(x: Tensor) -> Tensor:
        x = x.to(common).expand(shape)
        return x / at_least(x.norm(2, dim, keepdim=True), eps)

    return (direction(x1) * direction(x2)).sum(dim)


def pairwise_distance(x1: Tensor, x2: Tensor, p: float = 2.0, eps: float = 1e-6, keepdim: bool = False) -> Tensor:
    """The `p`-norm of `x1 - x2 + eps` along the last dimension."""
    require_tensors("pairwise_distance", x1=x1, x2=x2)
    return (x1 - x2 + as_constant("pairwise_distance", "eps", eps)).norm(p, -1, keepdim)
