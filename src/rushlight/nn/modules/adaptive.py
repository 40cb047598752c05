"""The adaptive softmax (Grave et al., 2017), for very many classes of very unequal frequency."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from ..._base.devices import Device
from ..._base.dtypes import dtype as DType
from ..._functions import cat
from ..._tensor import Tensor
from .container import ModuleList, Sequential
from .linear import Linear
from .module import Module

__all__ = ["AdaptiveLogSoftmaxWithLoss"]


class _ASMoutput(NamedTuple):
    output: Tensor
    loss: Tensor


class AdaptiveLogSoftmaxWithLoss(Module):
    """A softmax over classes that are numbered from the most frequent, and cut into clusters at `cutoffs`.

    The head scores the first classes and each later cluster as a whole. A cluster is scored within only for its own
    targets, through a projection that is `div_value` times narrower than the one before.
    """

    def __init__(
        self,
        in_features: int,
        n_classes: int,
        cutoffs: Sequence[int],
        div_value: float = 4.0,
        head_bias: bool = False,
        device: Device = None,
        dtype: DType | None = None,
    ) -> None:
        super().__init__()
        edges = [0, *cutoffs, n_classes]
        if len(edges) < 3 or any(low >= high or int(low) != low for low, high in pairwise(edges)):
            raise ValueError(f"cutoffs must be rising integers from 1 to {n_classes - 1}, but got {list(cutoffs)}")
        self.in_features, self.n_classes, self.cutoffs = in_features, n_classes, edges[1:]
        self.div_value, self.head_bias = div_value, head_bias
        self.shortlist_size, self.n_clusters = edges[1], len(edges) - 2
        self.head_size = self.shortlist_size + self.n_clusters
        self.head = Linear(in_features, self.head_size, head_bias, device, dtype)
        self.tail = ModuleList()
        for depth, (low, high) in enumerate(pairwise(self.cutoffs), 1):
            width = int(in_features // div_value**depth)
            projection = Linear(in_features, width, False, device, dtype)
            self.tail.append(Sequential(projection, Linear(width, high - low, False, device, dtype)))

    def reset_parameters(self) -> None:
        for layer in self.modules():
            if isinstance(layer, Linear):
                layer.reset_parameters()

    def forward(self, input_: Tensor, target_: Tensor) -> _ASMoutput:
        """The log-probability of each target, and the mean of their negatives."""
        if target_.ndim > 1 or input_.ndim != target_.ndim + 1 or input_.shape[:-1] != target_.shape:
            raise RuntimeError(
                f"expected an input ([N,] in_features) and a target ([N]), "
                f"but got {list(input_.shape)} and {list(target_.shape)}"
            )
        input, target = input_.reshape(-1, input_.shape[-1]), target_.reshape(-1)
        if ((target < 0) | (target >= self.n_classes)).any():
            raise RuntimeError(
                f"Target values should be in [0, {self.n_classes - 1}], "
                f"but they span {target.min().item()} to {target.max().item()}"
            )
        in_head, within = target.clone(), input.new_zeros(len(target))
        for cluster, (low, high) in enumerate(pairwise(self.cutoffs)):
            rows = ((target >= low) & (target < high)).nonzero()[:, 0]
            if len(rows):
                in_head[rows] = self.shortlist_size + cluster
                within[rows] = _log_prob_of(self.tail[cluster](input[rows]), target[rows] - low).to(within.dtype)
        output = within + _log_prob_of(self.head(input), in_head)
        return _ASMoutput(output.reshape(target_.shape), -output.mean())

    def log_prob(self, input: Tensor) -> Tensor:
        """The log-probabilities (N, n_classes) of all classes."""
        first, clusters = self.head(input).log_softmax(1).split([self.shortlist_size, self.n_clusters], 1)
        rest = [layers(input).log_softmax(1) + clusters[:, index, None] for index, layers in enumerate(self.tail)]
        return cat([first, *rest], 1).to(input.dtype)  # autocast narrows the layers' results

    def predict(self, input: Tensor) -> Tensor:
        """`log_prob(input).argmax(1)`, which looks into the clusters only where one of them wins in the head."""
        best: Tensor = self.head(input).argmax(1)
        if (undecided := best >= self.shortlist_size).any():
            best[undecided] = self.log_prob(input[undecided]).argmax(1)
        return best


def _log_prob_of(logits: Tensor, classes: Tensor) -> Tensor:
    return logits.log_softmax(1).gather(1, classes[:, None])[:, 0]
