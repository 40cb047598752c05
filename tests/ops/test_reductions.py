"""Reductions, sorting and searching at the points that random samples miss: ties, zeros and NaN."""

import math
import pickle

import numpy as np
import pytest

import rushlight as torch
from rushlight._ops.reduce import distances
from tests.support.helpers import INF, close, leaf, rand

NAN = float("nan")


def gradient(function, values):
    x = leaf(values)
    function(x).sum().backward()
    return x.grad


def test_pow_and_norm_gradients_at_zero_are_finite():
    """Whole powers at a zero or negative base, and the norm of a zero row, have finite gradients."""
    x = leaf([0.0, -3.0])
    (x**0 + x**1 + x**2).sum().backward()
    assert x.grad.tolist() == [1.0, -5.0]
    exponent = leaf([3.0, 2.0])
    (torch.tensor([0.0, 3.0]) ** exponent).sum().backward()
    close(exponent.grad, [0, 9 * math.log(3)])
    rows = leaf([[0.0, 0.0], [6.0, -8.0]])
    rows.norm(dim=1).sum().backward()
    close(rows.grad, [[0, 0], [0.6, -0.8]])


@pytest.mark.parametrize("p", [-1, 0.5, 1, 1.5, 2, 3, INF])
def test_every_norm_of_a_zero_vector_has_a_zero_gradient(p):
    close(gradient(lambda x: x.norm(p), [0, 0]), [0, 0])


@pytest.mark.parametrize("mode", ["use_mm_for_euclid_dist", "donot_use_mm_for_euclid_dist"])
def test_a_point_is_not_pulled_by_its_distance_to_itself(mode):
    close(gradient(lambda x: torch.cdist(x, x, compute_mode=mode), [[0, 0], [3, 4]]), [[-1.2, -1.6], [1.2, 1.6]])


def test_cdist_joins_its_blocks_of_rows(monkeypatch):
    monkeypatch.setattr(distances, "_DIFFERENCES_AT_ONCE", 24)
    a, b = rand(0, 5, 3), rand(1, 4, 3)
    close(torch.cdist(torch.tensor(a), torch.tensor(b), np.inf), np.abs(a[:, None] - b).max(-1))


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_equal_values_have_no_spread_and_no_gradient(dtype):
    x = torch.full((7,), 0.1, dtype=dtype, requires_grad=True)
    deviation = x.std()
    deviation.backward()
    assert deviation.item() == 0
    assert x.grad.tolist() == [0] * 7


def test_the_variance_of_one_value_warns_and_is_nan():
    with pytest.warns(UserWarning, match="degrees of freedom"):
        assert torch.ones(1).var().isnan()


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (lambda x: x.max(), [0.5, 0, 0.5, 0, 0]),
        (lambda x: x.amax(0), [0.5, 0, 0.5, 0, 0]),
        (lambda x: x.aminmax().max, [0.5, 0, 0.5, 0, 0]),
        (lambda x: x.median(), [0, 0.5, 0, 0.5, 0]),
        (lambda x: x.norm(INF), [1 / 3, 0, 1 / 3, 0, -1 / 3]),
        (lambda x: x.max(0).values, [1, 0, 0, 0, 0]),
        (lambda x: x.cummax(0).values, [2, 0, 3, 0, 0]),
        (lambda x: x.mode().values, [0, 0, 0, 1, 0]),
    ],
)
def test_ties_share_the_gradient_unless_an_index_names_the_winner(function, expected):
    close(gradient(function, [3, 1, 3, 1, -3]), expected)


@pytest.mark.parametrize(
    ("values", "of_prod", "of_cumprod"),
    [([2, 0, 3, 4], [0, 24, 0, 0], [1, 32, 0, 0]), ([2, 0, 3, 0], [0, 0, 0, 0], [1, 8, 0, 0])],
)
def test_products_have_gradients_at_zeros(values, of_prod, of_cumprod):
    close(gradient(torch.prod, values), of_prod)
    close(gradient(lambda x: x.cumprod(0), values), of_cumprod)


def test_log_sums_survive_huge_and_infinite_terms():
    close(torch.tensor([[1000, 1000], [-INF, -INF], [INF, 0]]).logsumexp(1), [1000 + math.log(2), -INF, INF])
    close(gradient(lambda x: x.logsumexp(0), [-INF, 5]), [0, 1])
    close(gradient(lambda x: x.logcumsumexp(0), [-1000, 1000, -INF, 0]), [1, 3, 0, 0])


def test_a_long_running_sum_does_not_drift():
    close(torch.full((1 << 20,), 0.1).cumsum(0)[-1], 0.1 * (1 << 20), rtol=1e-6)


def test_sorting_is_stable_and_ranks_nan_highest():
    x = torch.tensor([1, NAN, 0, 1, NAN])
    assert x.argsort().tolist() == [2, 0, 3, 1, 4]
    assert x.argsort(descending=True).tolist() == [1, 4, 0, 3, 2]
    assert x.topk(2).indices.tolist() == [1, 4]
    assert x.median(0).indices.item() == 1
    assert x.median().isnan()
    assert x.nanmedian().item() == 1


def test_differentiating_through_unique_raises():
    with pytest.raises(NotImplementedError, match="unique"):
        gradient(torch.unique, [1, 1, 2])


def test_named_results_keep_their_fields_through_pickle():
    restored = pickle.loads(pickle.dumps(torch.tensor([2, 5, 1]).aminmax()))
    assert (restored.min.item(), restored.max.item()) == (1, 5)


def test_long_bfloat16_reductions_do_not_stall_at_256():
    ones = torch.ones(2048, 3, dtype=torch.bfloat16)
    assert ones.sum(0).tolist() == ones.cumsum(0)[-1].tolist() == [2048] * 3
    assert ones.mean(0).tolist() == [1] * 3
    assert ones.softmax(0)[0].tolist() == [1 / 2048] * 3
    assert (ones.T @ ones).tolist() == [[2048] * 3] * 3


@pytest.mark.parametrize("order", [2, 3, -2])
def test_the_norm_of_one_element_is_its_size(order):
    x = torch.tensor([[-1e30], [1e-30]])
    assert torch.linalg.vector_norm(x, order, 1).tolist() == x.abs().flatten().tolist()


@pytest.mark.parametrize("both", [torch.var_mean, torch.std_mean])
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float32, torch.float64, torch.complex64])
def test_the_mean_beside_a_variance_does_not_overflow(both, dtype):
    least = torch.finfo(dtype).min
    x = torch.tensor([[least, least, 0, 0], [1, 2, 3, 6]], dtype=dtype)
    assert both(x, 1)[1].tolist() == [least / 2, 3]


def test_a_mean_in_16_bits_rounds_only_its_result():
    assert torch.tensor([7e4, 1]).mean(dtype=torch.float16).item() == 35008


def test_a_16_bit_running_product_stays_outside_the_range_of_float32():
    x = torch.tensor([[2.0**100, 2.0**100, 2.0**-100], [2.0**-100, 2.0**-100, 2.0**100], [2, 3, 4]]).bfloat16()
    assert x.cumprod(1).tolist() == [[2.0**100, INF, INF], [2.0**-100, 0, 0], [2, 6, 24]]


def test_an_infinity_leaves_the_gradient_of_logcumsumexp_before_it():
    close(gradient(lambda x: x.logcumsumexp(0), [0.0, 0.0, INF, 0.0])[:2], [1.5, 0.5])


def test_nansum_leaves_out_a_complex_nan():
    assert torch.tensor([1, complex(0, NAN), 2j]).nansum().item() == 1 + 2j


def test_the_order_of_a_distance_may_be_a_tensor():
    points = torch.tensor([[0.0, 0.0], [3.0, 4.0]])
    assert torch.cdist(points, points, torch.tensor(2.0)).tolist() == [[0, 5], [5, 0]]
    assert torch.pdist(points, torch.tensor(1.0)).tolist() == [7]
