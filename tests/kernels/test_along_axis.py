"""Kernels along one axis, conversions and the loss of class indices against their twins, at sizes that reach them."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rushlight as torch
from rushlight import _kernels
from rushlight._kernels import along_axis, arrays, resampling, scatter
from rushlight.nn import functional as F
from tests.kernels.compare import assert_matches_twin, random_array

SHAPES = st.tuples(st.sampled_from([1, 3, 40]), st.sampled_from([1, 5, 70]), st.sampled_from([1, 2, 7, 300]))


@settings(max_examples=30)
@given(SHAPES, st.integers(0, 2), st.booleans())
def test_scans_gathers_and_resampling(shape, axis, flag):
    index = np.random.default_rng(0).integers(shape[axis], size=(*shape[:axis], 9, *shape[axis + 1 :]))
    plan = resampling.Resampling("cubic" if flag else "nearest", shape[axis], 11, None, False, False, arrays.FLOAT32)

    def everything(x):
        picked, resized = along_axis.gather(x, index, axis), resampling.resample(x, axis, plan)
        scans = along_axis.accumulate(np.add, x, axis, flag), along_axis.accumulate(np.multiply, 1 + x / 64, axis, flag)
        return (
            *scans,
            along_axis.accumulate(np.logaddexp, 9 * x, axis, flag),
            picked,
            scatter.add_back(picked, index, axis, shape),
            resized,
            resampling.resample(resized, axis, plan.adjoint),
        )

    assert_matches_twin(everything, random_array(0, *shape))


@settings(max_examples=15)
@given(SHAPES, st.integers(0, 2), st.booleans(), st.sampled_from([np.add, np.multiply, np.logaddexp]))
def test_scans_in_float64(shape, axis, from_end, join):
    x = 1 + random_array(0, *shape) / 64
    assert_matches_twin(lambda x: along_axis.accumulate(join, x, axis, from_end), x, in_float64=True)


def test_running_sums_of_exponentials_keep_their_infinities():
    x = np.array(list(itertools.product([-np.inf, 1, np.inf, np.nan], repeat=3)), np.float32)
    assert_matches_twin(lambda x: along_axis.accumulate(np.logaddexp, x, 1, False), x)


@pytest.mark.parametrize("kernels", _kernels.instruction_sets())
def test_conversions_ramps_and_shuffles_are_exact(kernels):
    def results():
        values, types = 100 * np.abs(random_array(0, 3, 9001)).round(1).clip(0, 2.5), [bool, "u1", "i8", "f4", "f8"]
        converted = [arrays.copy(values.astype(a).T, np.dtype(b)) for a, b in itertools.product(types, types)]
        shuffled = torch.randperm(5000, generator=torch.Generator().manual_seed(1))
        ramps = [
            ramp.numpy()
            for dtype in (torch.float32, torch.float64)
            for first in (-1, 1e-20, 0.3)
            for ramp in (torch.linspace(first, 3, 40_001, dtype=dtype), torch.arange(first, 9, 3e-4, dtype=dtype))
        ]
        return *converted, *ramps, shuffled.numpy()

    _kernels.select("numpy")
    expected = results()
    _kernels.select(kernels)
    for got, wanted in zip(results(), expected, strict=True):
        np.testing.assert_array_equal(got, wanted, strict=True)


@settings(max_examples=30)
@given(
    st.sampled_from([1, 9, 700]), st.sampled_from([2, 10, 67]), st.sampled_from(["mean", "sum", "none"]), st.booleans()
)
def test_class_losses(rows, classes, reduction, weighted):
    labels = torch.from_numpy(np.random.default_rng(0).integers(classes, size=2 * rows)[::2])

    def everything(scores, weights):
        x, weight = torch.from_numpy(scores).requires_grad_(), torch.from_numpy(weights) if weighted else None
        losses = [f(x, labels, weight, ignore_index=1, reduction=reduction) for f in (F.nll_loss, F.cross_entropy)]
        return [each.detach().numpy() for loss in losses for each in (loss, *torch.autograd.grad(loss.sum(), x))]

    assert_matches_twin(everything, random_array(0, rows, classes), np.exp(random_array(1, classes)))


@pytest.mark.parametrize("kernels", _kernels.instruction_sets())
@pytest.mark.parametrize("columns", [1, 2, 5])
def test_a_scan_starts_from_its_identity(kernels, columns):
    _kernels.select(kernels)
    x = torch.tensor([[-0.0], [-np.inf], [np.nan]]).repeat(1, columns)
    for scan, sign in (torch.cumsum, False), (torch.logcumsumexp, False), (torch.cumprod, True):
        assert scan(x, 0)[0].signbit().tolist() == [sign] * columns
        for first in x[1:2], -x[1:2], x[2:]:
            torch.testing.assert_close(scan(first, 0), first, equal_nan=True)
