"""Ops on cases whose answers can be worked out by hand."""

import numpy as np
import pytest

import rushlight as torch
import rushlight.nn.functional as F
from tests.support.helpers import close, leaf, positive_leaf, rand


@pytest.mark.parametrize(
    ("function", "shapes"),
    [
        (lambda a, b: (a - b) / (a * b + b), [(2, 1, 3), (4, 1)]),
        (lambda a, b: a**b + a.sqrt().log().exp(), [(2, 3), (3,)]),
        (lambda a, b: (a.T @ b)[1:, ::2].reshape(-1, 2).sum(axis=1, keepdims=True), [(3, 3), (3, 4)]),
        (lambda x, w, b: F.conv1d(x, w, b, stride=3), [(2, 2, 12), (3, 2, 5), (3,)]),
        (lambda x, w, b: F.conv2d(x, w, b, (2, 1), (1, 2), (1, 2), 2), [(1, 4, 6, 5), (2, 2, 3, 2), (2,)]),
        (lambda x, w, b: F.conv_transpose2d(x, w, b, 3, 1, 2), [(1, 2, 2, 3), (2, 2, 3, 3), (2,)]),
        (lambda x: F.max_pool2d(x, 3, 2, 1) * F.avg_pool2d(x, 3, 2, 1), [(1, 2, 5, 6)]),
        (lambda x, w, b: F.batch_norm(x, None, None, w, b, True), [(3, 2, 2, 2), (2,), (2,)]),
        (lambda x: F.log_softmax(x, dim=1) * F.relu(x - 1), [(2, 3, 2)]),
        (lambda x: F.cross_entropy(x, torch.tensor([[0, 2], [1, 1]])), [(2, 3, 2)]),
        (F.mse_loss, [(2, 3), (2, 3)]),
        (lambda x, y: F.binary_cross_entropy_with_logits(x, y / 2), [(2, 3), (2, 3)]),
    ],
)
def test_first_and_second_derivatives_match_finite_differences(function, shapes):
    inputs = [positive_leaf(seed, *shape) for seed, shape in enumerate(shapes)]
    assert torch.autograd.gradcheck(function, inputs)
    assert torch.autograd.gradgradcheck(function, inputs)


def test_matmul_gradients_for_vector_and_broadcast_batch():
    """Matmul gradients take each operand's own shape, for a 1-D operand and for broadcast batch axes."""
    m, v = leaf([[1.0, 2.0], [3.0, 5.0]]), leaf([7.0, -1.0])
    (m @ v).backward(torch.tensor([1.0, 10.0]))
    assert m.grad.tolist() == [[7.0, -1.0], [70.0, -10.0]]
    assert v.grad.tolist() == [31.0, 52.0]

    an, bn, g = rand(1, 2, 1, 3, 4), rand(2, 3, 4, 2), rand(3, 2, 3, 3, 2)
    a, b = leaf(an), leaf(bn)
    (a @ b).backward(torch.tensor(g))
    close(a.grad, np.einsum("pqij,qkj->pik", g, bn)[:, None])
    close(b.grad, np.einsum("pqij,pik->qkj", g, an[:, 0]))


def test_repeated_indices_accumulate_gradient():
    """An element picked several times receives the sum of its gradients, also through a negative index."""
    g = torch.tensor([1.0, 10.0, 100.0, 1000.0])
    x = leaf([5.0, 6.0, 7.0])
    x[torch.tensor([2, 0, -1, 2])].backward(g)
    assert x.grad.tolist() == [10.0, 0.0, 1101.0]
    y = leaf([5.0, 6.0, 7.0])
    y.gather(0, torch.tensor([1, 1, 0, 1])).backward(g)
    assert y.grad.tolist() == [100.0, 1011.0, 0.0]


def test_scalars_do_not_widen_float32():
    """A double-precision scalar on either side leaves a float32 tensor float32 and in the graph."""
    x = leaf([1.0, 3.0])
    results = [np.float64(2) * x, x / np.sqrt(4.0), x * torch.tensor(4.0, dtype=torch.float64), x.sum() / 8 + 1]
    assert [r.dtype for r in results] == [torch.float32] * 4
    sum(r.sum() for r in results).backward()
    assert x.grad.dtype == torch.float32
    assert x.grad.tolist() == [6.625, 6.625]


def test_mean_over_long_leading_axis_stays_accurate():
    """A float32 mean down half a million rows is as accurate as one along a contiguous row."""
    row = np.array([0.1, 0.7, 1.3], dtype=np.float32)
    x = torch.from_numpy(np.tile(row, (500_000, 1)))
    close(x.mean(dim=0), row, atol=0, rtol=2e-5)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.int64, torch.complex64])
@pytest.mark.parametrize("place", [0, 1, -1])
def test_equal_sees_one_difference_in_large_tensors(dtype, place):
    zeros = torch.zeros(20_000, dtype=dtype)
    other = -zeros
    assert torch.equal(zeros, other)
    other[place] = 1
    assert not torch.equal(zeros, other)
