"""Arguments at the edge of what an op accepts give PyTorch's result, or PyTorch's type of error."""

import pytest
import torch

import rushlight
from tests.parity.test_modules import assert_same, run

NUMBERS_THAT_DO_NOT_FIT = """
! lib.arange(3).byte().clamp(0, 256)
! lib.arange(3).char().clamp(max=200)
! lib.arange(3).int().clamp_(-2**40, 2**40)
! lib.arange(3).byte().clamp_min(np.int64(256))
lib.arange(3).byte().clamp(1, 255), lib.arange(3).char().clamp(0.5, 300), lib.arange(3).bool().clamp(max=300)
! nn.functional.hardtanh(lib.arange(3).char(), -200, 200)
! nn.functional.threshold(lib.arange(3).char(), 200, 0)
! lib.arange(3).byte() ** 256
! lib.arange(3).byte() // 256
! lib.arange(3).byte() % lib.tensor(256)
lib.arange(3).byte() // 257, 7 // lib.arange(1, 3), lib.arange(3) % lib.tensor([True])
! lib.zeros(3).half().uniform_(0, 1e5)
! lib.zeros(3).uniform_(-3e38, 3e38)
! lib.zeros(3).uniform_(0, np.nan)
! lib.randperm(257, dtype=lib.uint8)
! lib.randperm(2050, dtype=lib.half)
lib.randperm(256, dtype=lib.uint8), lib.randperm(2049, dtype=lib.half)
lib.tensor([2**64 - 1, 2**63 + 1, 1], dtype=lib.uint64).tolist()
lib.tensor([[2**53 + 1], [-1.5]], dtype=lib.int64).tolist()
! lib.tensor([2**53, 1.0], dtype=lib.int32)
! lib.tensor([np.inf, 1], dtype=lib.int64)
! lib.ones(1).bool().scatter_reduce(0, lib.tensor([0]), lib.ones(1).bool(), "mean")
"""
FRACTIONS_FOR_INTEGERS = """
! X().split([1.5, 2.5])
! X().rot90(1.5)
! X().mvlgamma(2.5)
! nn.functional.avg_pool2d(X(1, 4, 4), 2, divisor_override=2.5)
X().split([np.int64(1), lib.tensor(3)]), nn.functional.avg_pool2d(X(1, 4, 4), 2, divisor_override=np.int64(3))
"""
CONTRADICTIONS = """
! X().max(keepdim=True)
! lib.ones(2).add_(1, out=lib.ones(2))
! X().min(X(), True)
! lib.max(X(), 0, other=X())
! X().var(True, False)
! lib.randint(1, 5, (3,), low=2)
! X().hsplit(np.int64(2))
! X().vsplit(lib.tensor(3))
! lib.positive(3)
"""
OTHER_SPELLINGS = """
X().max(lib.tensor(1), True), X().min(other=X())
nn.functional.pad(X(), (1, 1), value=lib.tensor(2.0))
X().index_add(0, lib.tensor([1]), X(1, 3), alpha=lib.tensor(2.0))
lib.linalg.vector_norm(X(), dtype=float), lib.linalg.matrix_norm(X(), 1, dtype=float)
lib.ones(2, dtype=float, out=lib.zeros(2).double()), lib.sum(lib.ones(2), 0, dtype=int, out=lib.tensor(0))
lib.tensor([np.nan]).nan_to_num(-0.0).signbit()
"""
CASES = NUMBERS_THAT_DO_NOT_FIT + FRACTIONS_FOR_INTEGERS + CONTRADICTIONS + OTHER_SPELLINGS


@pytest.mark.parametrize("code", [line for line in CASES.splitlines() if line])
def test_same_as_pytorch(code):
    assert_same(run(rushlight, code), run(torch, code))


@pytest.mark.parametrize("dtype", [rushlight.uint8, rushlight.int8])
def test_average_of_small_integers_does_not_wrap_around(dtype):
    """PyTorch pools only int64, so that is the reference."""
    pixels = [[[100, 120], [127, 110]]]
    ours = rushlight.nn.functional.avg_pool2d(rushlight.tensor(pixels, dtype=dtype), 2)
    assert ours.dtype is dtype
    assert ours.tolist() == torch.nn.functional.avg_pool2d(torch.tensor(pixels), 2).tolist()


def test_permutation_that_bfloat16_would_round_is_refused():
    with pytest.raises(RuntimeError, match="cannot hold every integer below 300"):
        rushlight.randperm(300, dtype=rushlight.bfloat16)
