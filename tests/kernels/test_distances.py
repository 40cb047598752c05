"""The distances between all pairs of points, against their twins of ordinary ops."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rushlight as torch
from tests.kernels.compare import assert_matches_twin, random_array

COUNTS = st.sampled_from([1, 3, 8, 37, 150])


def with_gradients(function, *arrays):
    points = [torch.from_numpy(array).requires_grad_() for array in arrays]
    lengths = function(*points)
    weights = torch.from_numpy(random_array(9, *lengths.shape)).to(lengths.dtype)
    return [each.detach().numpy() for each in (lengths, *torch.autograd.grad(lengths, points, weights))]


@settings(max_examples=30)
@given(COUNTS, COUNTS, st.sampled_from([1, 3, 20]), st.sampled_from([(), (1,), (3,)]), st.sampled_from([1, 2]))
def test_distances_and_their_gradients(rows, columns, width, batch, p):
    def distances(x, y):
        return torch.cdist(x, y, p, "donot_use_mm_for_euclid_dist")

    x, y = random_array(0, *batch, rows, width), random_array(1, 2, 1, columns, width)
    x[..., 0, :] = y[0, 0, -1]  # no distance, and so no slope
    assert_matches_twin(lambda *points: with_gradients(distances, *points), x, y, in_float64=True)


@pytest.mark.parametrize("count", [1, 2, 45])
@pytest.mark.parametrize("p", [1, 2])
def test_distances_within_one_set(count, p):
    assert_matches_twin(lambda x: with_gradients(lambda x: torch.pdist(x, p), x), random_array(0, count, 5))


@pytest.mark.parametrize("p", [1, 2])
def test_second_derivatives_and_batched_gradients(p):
    points = [torch.from_numpy(random_array(seed, 3 + seed, 2).astype(np.float64)).requires_grad_() for seed in (0, 1)]
    assert torch.autograd.gradcheck(lambda x, y: torch.cdist(x, y, p), points)
    assert torch.autograd.gradgradcheck(lambda x, y: torch.cdist(x, y, p), points)
    one_by_one, at_once = (
        torch.autograd.functional.jacobian(lambda x: torch.cdist(x, points[1], p), points[0], vectorize=each)
        for each in (False, True)
    )
    torch.testing.assert_close(at_once, one_by_one)
