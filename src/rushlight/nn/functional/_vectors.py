"""Making and comparing feature vectors."""

from __future__ import annotations

import math

import numpy as np

from ..._core.observers import announce
from ..._core.recording import require_tensor
from ..._core.shapes import Dims
from ..._core.tensor_base import wrap
from ..._core.writes import into_out
from ..._kernels.arrays import zeros
from ..._kernels.value_checks import extremes
from ..._ops.checks import as_integer, require_same_type
from ..._ops.linalg.matmul import with_shape
from ..._ops.nn.bilinear import bilinear_product
from ..._ops.nn.similarity import cosine_similarity, pairwise_distance
from ..._ops.promotion import widened
from ..._ops.reduce.distances import pdist
from ..._tensor import Tensor

__all__ = ["bilinear", "cosine_similarity", "normalize", "one_hot", "pairwise_distance", "pdist"]


def normalize(input: Tensor, p: float = 2.0, dim: Dims = 1, eps: float = 1e-12, out: Tensor | None = None) -> Tensor:
    """`input`, divided by its `p`-norm along `dim`, or by `eps` if that is larger."""
    require_tensor("normalize", input)
    return into_out(input / input.norm(p, dim, keepdim=True).clamp_min(eps), out)


def one_hot(input: Tensor, num_classes: int = -1) -> Tensor:
    """Class indices as vectors with a single 1, along a new last dimension. By default the largest sets the size."""
    require_tensor("one_hot", input)
    labels, num_classes = input._array, as_integer("one_hot", "num_classes", num_classes)
    if labels.dtype != np.int64:
        raise RuntimeError(f"one_hot needs indices of type torch.int64, but got {input.dtype}")
    if limits := extremes(labels):
        lowest, highest = map(int, limits)
        num_classes = highest + 1 if num_classes == -1 else num_classes
        if not 0 <= lowest <= highest < num_classes:
            raise RuntimeError(
                f"one_hot: class values must be in [0, {num_classes}), but they span {lowest} to {highest}"
            )
    elif num_classes <= 0:
        raise RuntimeError(f"one_hot: a tensor without values needs a positive num_classes, but got {num_classes}")
    vectors = zeros((*labels.shape, num_classes), labels.dtype, labels)
    vectors.reshape(-1)[np.arange(0, vectors.size, num_classes) + labels.ravel()] = 1
    return announce("indices", wrap(vectors), input)


def bilinear(input1: Tensor, input2: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`input1 @ weight[k] @ input2 + bias[k]` for each `k`, with inputs (..., A) and (..., B) and weight (K, A, B)."""
    require_same_type("bilinear", input1=input1, input2=input2, weight=weight, bias=bias)
    batch, features = input1.shape[:-1], input1.shape[-1:] + input2.shape[-1:]
    if weight.ndim != 3 or weight.shape[1:] != features or input2.shape[:-1] != batch:
        raise RuntimeError(
            f"bilinear: Expected inputs (..., A) and (..., B) and weight (K, A, B), but got "
            f"{list(input1.shape)}, {list(input2.shape)} and {list(weight.shape)}"
        )
    if bias is not None and bias.shape != weight.shape[:1]:
        raise RuntimeError(
            f"bilinear: weight {list(weight.shape)} needs a bias [{len(weight)}], not {list(bias.shape)}"
        )
    x, y = (widened(each).reshape(math.prod(batch), each.shape[-1]) for each in (input1, input2))
    result = with_shape(bilinear_product(x, y, widened(weight)), (*batch, len(weight)))
    return (result if bias is None else result + bias).to(weight.dtype)
