"""Random programs of views and writes, run on both libraries side by side."""

import contextlib

import numpy as np
import torch
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule

import rushlight

LIBRARIES = (rushlight, torch)
MAKERS = [
    "a[0]", "a[1:]", "a[..., ::2]", "a[None]", "a.transpose(0, -1)", "a.view(-1)", "a.reshape(-1)", "a.unsqueeze(-1)",
    "a.expand(2, *a.shape)", "a.detach()", "a.data", "a.contiguous()", "a.unbind()[0]", "a[[0, 0]]",
    "a.clone()", "a * 2", "a.tanh()", "a * b", "a + b", "a.sum(0)",
]  # fmt: skip
WRITES = [
    "a.mul_(2)", "a.add_(b)", "a.mul_(b)", "a.copy_(b)", "a.zero_()", "a.relu_()", "a.tanh_()", "a[0] = b.sum()",
    "a[..., 1:] *= 3", "a[a > 0.5] = 0.25", "a[[0]] = b.mean()", "with lib.no_grad(): a.sub_(0.125)",
]  # fmt: skip
picks = st.integers(0, 100)


class ViewsAndWrites(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        start = np.random.default_rng(0).uniform(-1, 1, (3, 3, 3))
        self.tensors = {}
        for lib in LIBRARIES:
            x, y = (lib.tensor(values, requires_grad=True) for values in start[:2])
            self.tensors[lib] = [x, y, x * 1, y + x, lib.tensor(start[2])]

    def on_both(self, action):
        """Each library's result; or None, having checked that both refuse."""
        outcomes = []
        for lib in LIBRARIES:
            try:
                outcomes.append((None, action(lib, self.tensors[lib])))
            except (RuntimeError, IndexError) as error:
                outcomes.append(("refused", repr(error)))
        assert outcomes[0][0] == outcomes[1][0], outcomes
        return None if outcomes[0][0] else [result for _, result in outcomes]

    @staticmethod
    def names(lib, tensors, first, second):
        return {"lib": lib, "a": tensors[-1 - first % len(tensors)], "b": tensors[second % len(tensors)]}

    @rule(code=st.sampled_from(MAKERS), first=picks, second=picks)
    def make(self, code, first, second):
        results = self.on_both(lambda lib, tensors: eval(code, self.names(lib, tensors, first, second)))
        for lib, result in zip(LIBRARIES, results or (), strict=False):
            self.tensors[lib].append(result)

    @rule(code=st.sampled_from(WRITES), first=picks, second=picks)
    def write(self, code, first, second):
        names = self.names(rushlight, self.tensors[rushlight], first, second)
        target, source = names["a"], names["b"]
        # PyTorch leaves two kinds of write undefined: from overlapping memory, and into repeated elements.
        overlaps = "(b)" in code and np.may_share_memory(target._array, source._array)
        if not overlaps and 0 not in target.stride():
            self.on_both(lambda lib, tensors: exec(code, self.names(lib, tensors, first, second)))

    @rule(first=picks)
    def differentiate(self, first):
        def gradients(lib, tensors):
            result = tensors[-1 - first % len(tensors)]
            weights = lib.arange(1.0, result.numel() + 1, dtype=result.dtype).reshape(result.shape)
            return lib.autograd.grad(result, tensors[:2], weights, retain_graph=True, materialize_grads=True)

        for ours, theirs in zip(*self.on_both(gradients) or (), strict=True):
            np.testing.assert_allclose(ours.numpy(), theirs.numpy(), rtol=1e-9, atol=1e-12)

    @invariant()
    def tensors_agree(self):
        # PyTorch mistakes a view for a leaf until it is asked for the view's history. Ours are left stale.
        for tensor in self.tensors[torch]:
            with contextlib.suppress(RuntimeError):
                _ = tensor.grad_fn
        for ours, theirs in zip(*self.tensors.values(), strict=True):
            assert (ours.shape, ours.requires_grad) == (theirs.shape, theirs.requires_grad)
            np.testing.assert_allclose(ours.tolist(), theirs.tolist(), rtol=1e-9, atol=1e-12)


TestViewsAndWrites = ViewsAndWrites.TestCase
TestViewsAndWrites.settings = settings(max_examples=400, stateful_step_count=25)
