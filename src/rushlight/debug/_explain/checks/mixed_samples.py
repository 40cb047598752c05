"""Samples of a batch that influence each other, because a layer takes the batch for another axis."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np

from .... import nn
from ...._core.grad_mode import mode
from ...._kernels.arrays import Shape
from ...._tensor import Tensor
from ....autograd._source_lines import Line, user_line
from ....nn import Module
from ....utils.data import RandomSampler
from ..backward import Pass
from ..findings import Finding, counted, others
from ..flow import node_of
from ..parameters import Leaf
from ..run import Run
from ..sites import Call
from ..values import values_of
from ..verdicts import BRIEFLY
from .base import Check, Op

_ENOUGH = 2


@dataclass
class _Mixer:
    """A line that runs along an axis of `length`, and keeps the `others` apart."""

    length: int
    others: Shape
    finding: Finding
    # The parameters before it and in it.
    leaves: frozenset[Leaf]
    # For a normalization, the shape of its result.
    shape: Shape | None = None


class MixedSamples(Check):
    """The batch is the axis that the loss has a row for, or that a loader or a random index has stacked."""

    ops = ("SoftmaxBackward0", "LogSoftmaxBackward0", "DivBackward0", "IndexBackward0")

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self._mixers: dict[Line, _Mixer] = {}
        # For each line, in how many passes it has run along the batch, and in how many along something else.
        self._votes: defaultdict[Line, Counter[bool]] = defaultdict(Counter)
        self._guilty: dict[Line, Finding] = {}
        # The size of the batches that are being drawn, and whether they are in a random order.
        self._batch: int | None = None
        self._is_shuffled = False

    def on_epoch(self, loader: Any) -> None:
        self._batch, self._is_shuffled = loader.batch_size, isinstance(loader.sampler, RandomSampler)

    def _is_open(self, line: Line) -> bool:
        return mode.enabled and self._votes[line].total() < BRIEFLY

    def on_layer(self, call: Call, module: Module, args: tuple[Any, ...]) -> None:
        if not isinstance(module, nn.RNNBase | nn.MultiheadAttention) or not args or not isinstance(args[0], Tensor):
            return
        if len(shape := args[0]._array.shape) not in (2, 3) or not self._is_open(line := user_line()):
            return
        length, width = (shape[0], 1) if len(shape) == 2 else shape[1::-1] if module.batch_first else shape[:2]
        # Groups of samples may have been folded into its batch.
        is_folded = width > length and width % length == 0 and width not in getattr(call.input, "shape", (width,))
        leaves = [self.run.leaves[each] for each in module.parameters()]
        if length == 1 or length == width or is_folded:
            self._votes[line][False] += 1
            return
        name, flag = type(module).__name__, module.batch_first
        reading = f"{name} reads {list(shape)} as {counted(width, 'sequence')} of {length} steps"
        detail = f"With `batch_first={flag}`, {reading}, but {length} is the size of the batch."
        made = next((leaf.made_at for leaf in leaves if leaf.made), None)
        fix = f"Make the layer with `batch_first={not flag}`, or transpose its input."
        if len(shape) == 2:
            detail = f"With no axis for the batch, {reading}, but {length} is the size of the batch."
            fix = "Give it (batch, steps, features), as with `x.unsqueeze(-1)`, and make it with `batch_first=True`."
        finding = _finding(line, detail, fix, made)
        self._mixers[line] = _Mixer(length, (width,), finding, frozenset(leaves))
        if length == self._batch and (width > 1 or self._is_shuffled):
            self._guilty[line] = finding

    def on_op(self, op: Op) -> None:
        if op.name == "IndexBackward0":
            if not op.flow.live and self.run.thread.call is None and self.run.passes < BRIEFLY:
                self._note_index(op)
        elif op.name != "DivBackward0" or op.called == "normalize":
            self._note_normalization(op)

    def _note_normalization(self, op: Op) -> None:
        shape, source = op.result._array.shape, op.inputs[0]
        if not isinstance(source, Tensor) or node_of(source) is None or not self._is_open(op.line):
            return
        # All pairs are normalized either way, and a single column is a choice among the rows.
        is_plain = math.prod(shape[1:]) > 1 and shape[0] >= 3 and shape[0] not in shape[1:]
        if is_plain and (values := values_of(op.result)) is not None:
            shares = {"SoftmaxBackward0": np.abs, "LogSoftmaxBackward0": np.exp, "DivBackward0": np.square}[op.name]
            if np.allclose(shares(values).sum(0), 1, atol=1e-3):
                detail = f"This normalizes {list(shape)} over its first dimension, which is the batch."
                finding = _finding(op.line, detail, "Give the `dim` of the classes or features, such as `dim=1`.")
                self._mixers[op.line] = _Mixer(shape[0], shape[1:2], finding, op.flow.live, shape)
                return
        self._votes[op.line][False] += op.line not in self._mixers

    def _note_index(self, op: Op) -> None:
        index = values_of(op.inputs[-1])
        if index is None or index.dtype.kind != "i" or op.result._array.ndim < 2:
            return
        # A window in time has its indices in order, and a sentence repeats its words.
        is_draw = index.shape == op.result._array.shape[:1] and len(index) > 3 and (np.diff(index) < 0).any()
        if is_draw and len(np.unique(index)) > 0.7 * len(index):
            self._batch, self._is_shuffled = len(index), False

    def on_loss(self, name: str, input: Tensor, target: Tensor | None, reduction: str) -> None:
        if self._mixers and name != "ctc_loss":
            self._note_rows(input, has_classes=name in ("cross_entropy", "nll_loss"))

    def after_call(self, call: Call, outputs: list[Tensor]) -> None:
        if not self._mixers or len(outputs) != 1 or call.input is None:
            return
        if call.input._array.shape[:1] == outputs[0]._array.shape[:1]:
            self._note_rows(outputs[0], has_classes=False, is_loss=False)

    def _note_rows(self, predictions: Tensor, has_classes: bool, is_loss: bool = True) -> None:
        shape, live = predictions._array.shape, self.run.flow(predictions).live
        axes = shape[2:] if has_classes else shape[1:]
        for line, mixer in self._mixers.items():
            # One long sequence has a row for each step, and so has a batch of them that keeps both its axes.
            is_one_sequence = mixer.others == (1,) and mixer.shape is None
            is_kept = any(size in axes for size in mixer.others) and not (shape == mixer.shape and len(shape) == 2)
            is_final = is_loss or (len(shape) <= 2 and (mixer.shape is None or len(mixer.shape) > 2))
            if shape[:1] == (mixer.length,) and mixer.leaves & live and is_final and not (is_one_sequence or is_kept):
                self._guilty[line] = mixer.finding

    def on_pass(self, done: Pass) -> None:
        for line, mixer in self._mixers.items():
            if mixer.leaves & done.reached:
                votes = self._votes[line]
                votes[line in self._guilty] += 1
                if votes[True] >= _ENOUGH and votes[True] > 2 * votes[False]:
                    self.run.report_if_trained(self._guilty.get(line, mixer.finding))
        self._mixers.clear()
        self._guilty.clear()


def _finding(line: Line, detail: str, fix: str, made: Line | None = None) -> Finding:
    title, related = "the samples of a batch influence each other", others(line, (made, "The layer was made here."))
    return Finding("mixed-samples", title, line, detail, related, (), fix)
