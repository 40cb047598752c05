"""The loss of connectionist temporal classification. `_kernels/ctc.py` walks through the alignments."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ..._core.recording import record
from ..._core.tensor_base import wrap
from ..._kernels import ctc
from ..._kernels.arrays import Array, cast
from ..checks import no_derivative

if TYPE_CHECKING:
    from ..._tensor import Tensor


def alignment_loss(
    log_probs: Tensor, labels: Array, frame_counts: Array, label_counts: Array, blank: int, zero_infinity: bool
) -> Tensor:
    """Minus the log-likelihood of each row of `labels` (N, L), which is padded with blanks.

    As in PyTorch, the gradient is that of the logits behind a `log_softmax`, which passes it on unchanged.
    """
    targets = ctc.Targets.of(labels, frame_counts, label_counts, blank)
    likelihoods, prefixes = ctc.likelihoods(log_probs._array, targets)
    losses = np.where(likelihoods == -np.inf, 0, -likelihoods) if zero_infinity else -likelihoods

    def derivative(grad: Tensor, x: Tensor, prefixes: Array) -> Tensor:
        slopes = wrap(ctc.gradient(x._array, targets, prefixes, likelihoods, zero_infinity))
        return grad.unsqueeze(1) * record("CtcLossBackwardBackward0", slopes, (x, no_derivative("ctc_loss's gradient")))

    result = wrap(cast(losses, log_probs._array.dtype))
    return record("CtcLossBackward0", result, (log_probs, derivative, log_probs, prefixes))
