"""The special functions are accurate to their last digits, over their whole range."""

import math

import numpy as np
import pytest

import rushlight as torch

TINY = np.logspace(-30, 0, 200, endpoint=False)


def evaluate(function, x):
    return function(torch.tensor(x)).numpy()


@pytest.mark.parametrize(("dtype", "tolerance", "largest"), [(np.float32, 3e-7, 9), (np.float64, 1e-15, 26)])
@pytest.mark.parametrize("name", ["erf", "erfc"])
def test_error_function_matches_the_standard_library(name, dtype, tolerance, largest):
    x = np.concatenate([TINY, -TINY, np.linspace(-7, largest, 40_001)]).astype(dtype)
    expected = [getattr(math, name)(value) for value in x.tolist()]
    np.testing.assert_allclose(evaluate(getattr(torch, name), x), expected, rtol=tolerance)


def test_erfinv_undoes_erf_near_zero_and_erfc_near_one():
    np.testing.assert_allclose([math.erf(x) for x in evaluate(torch.erfinv, TINY)], TINY, rtol=1e-15)
    tails = 2.0 ** -np.arange(1, 54)
    np.testing.assert_allclose([math.erfc(x) for x in evaluate(torch.erfinv, 1 - tails)], tails, rtol=2e-14)


def test_ndtri_undoes_log_ndtr_far_into_the_tail():
    p = np.logspace(-300, -0.01, 300)
    np.testing.assert_allclose(torch.special.log_ndtr(torch.special.ndtri(torch.tensor(p))), np.log(p), rtol=1e-14)


def test_lgamma_matches_the_standard_library():
    x = np.concatenate([TINY, -TINY, 1 / TINY, np.arange(-30.013, 30, 0.05)])
    np.testing.assert_allclose(evaluate(torch.lgamma, x), [math.lgamma(value) for value in x], rtol=1e-14, atol=1e-14)
    assert torch.tensor([1.0, 2.0]).double().lgamma().tolist() == [0, 0]


@pytest.mark.parametrize(
    ("n", "at_one"), [(0, -np.euler_gamma), (1, math.pi**2 / 6), (3, math.pi**4 / 15), (5, 8 * math.pi**6 / 63)]
)
def test_polygamma_has_its_value_at_one_and_its_recurrence(n, at_one):
    assert torch.ones((), dtype=torch.float64).polygamma(n).item() == pytest.approx(at_one, rel=2e-15)
    x = torch.arange(-12.25, 30, 0.5, dtype=torch.float64)
    step = (-1) ** n * math.factorial(n) / x ** (n + 1)
    here, following = x.polygamma(n), (x + 1).polygamma(n)
    # The two terms may nearly cancel, so the error is measured against their size.
    assert ((here + step - following).abs() / (here.abs() + step.abs())).max() < 1e-14


@pytest.mark.parametrize("count", [1, 4, 30])
def test_igammac_is_the_poisson_distribution_function(count):
    rate = np.linspace(0.1, 80, 200)
    expected = sum(np.exp(-rate) * rate**k / float(math.factorial(k)) for k in range(count))
    actual = torch.igammac(torch.tensor(float(count)), torch.tensor(rate))
    np.testing.assert_allclose(actual, expected, rtol=1e-13)


@pytest.mark.parametrize("op", [torch.floor_divide, torch.heaviside, torch.igamma, torch.special.zeta])
def test_an_op_without_a_derivative_refuses_backward(op):
    result = op(torch.tensor(2.0, requires_grad=True), torch.tensor(3.0))
    with pytest.raises(RuntimeError, match="not implemented"):
        result.backward()


def test_ldexp_has_a_gradient_for_negative_integer_exponents():
    """PyTorch rounds these powers of two to zero, though only in the gradient."""
    x = torch.ones(2, requires_grad=True)
    x.ldexp(torch.tensor([-2, 3])).sum().backward()
    assert x.grad.tolist() == [0.25, 8]
