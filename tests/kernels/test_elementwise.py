"""Element-wise functions against their twins and against float64."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rushlight import _kernels
from rushlight._kernels import elementwise, special
from tests.kernels.compare import LAYOUTS, SIZES, assert_matches_twin, random_array
from tests.kernels.test_formulas import FORMULAS

FUNCTIONS = [
    (np.add, 2, ()),
    (np.subtract, 2, ()),
    (np.multiply, 2, ()),
    (np.divide, 2, ()),
    (np.negative, 1, ()),
    (np.absolute, 1, ()),
    (np.sqrt, 1, ()),
    (np.exp, 1, ()),
    (np.log, 1, ()),
    (special.erf, 1, ()),
    (elementwise.inverse_sqrt, 1, ()),
    (elementwise.sign, 1, ()),
    (np.maximum, 2, ()),
    (np.minimum, 2, ()),
    (elementwise.add_scaled, 2, (0.3,)),
    (elementwise.scaled_product, 3, (-2,)),
    (elementwise.select, 3, ()),
    *((elementwise.power, 1, (exponent,)) for exponent in (1.5, 1, 2, 3, -1, -2, 0.5, -0.5)),
    (np.sin, 1, ()),
    (np.cos, 1, ()),
    (elementwise.elu, 1, (1.5, 2.0, 0.5)),
    (elementwise.elu, 1, (1.5, 2.0, -0.5)),
    (elementwise.elu_gradient, 2, (1.5, 2.0, 0.5)),
    (elementwise.gelu, 1, ()),
    (elementwise.gelu_gradient, 2, ()),
    (elementwise.estimated_gelu, 1, (1.6, 0.07)),
    (elementwise.estimated_gelu_gradient, 2, (1.6, 0.07)),
    (elementwise.silu, 1, ()),
    (elementwise.silu_gradient, 2, ()),
    (elementwise.softplus, 1, (-2.0, 1.5)),
    (elementwise.softplus_gradient, 2, (-2.0, 1.5)),
    (np.tanh, 1, ()),
    (elementwise.clamp, 1, (-0.5, 1.0)),
    (elementwise.clamp_gradient, 2, (-0.5, 1.0)),
    (elementwise.leaky_relu, 1, (0.25,)),
    (elementwise.leaky_relu_gradient, 2, (0.25,)),
    (elementwise.sigmoid, 1, ()),
    (elementwise.sigmoid_gradient, 2, ()),
    (elementwise.tanh_gradient, 2, ()),
    (elementwise.squared_error, 2, ()),
    (elementwise.squared_error_gradient, 3, ()),
    (elementwise.log_loss, 2, (-3,)),
    (elementwise.logistic_loss, 2, ()),
    (elementwise.logistic_loss_gradient, 3, ()),
]


def test_every_elementwise_kernel_is_listed():
    assert {entry[0] for entry in (*FUNCTIONS, *FORMULAS)} >= set(elementwise.KERNELS)


@pytest.mark.parametrize(
    ("function", "inputs", "parameters"), FUNCTIONS, ids=[entry[0].__name__ for entry in FUNCTIONS]
)
@settings(max_examples=12)
@given(SIZES, SIZES, LAYOUTS, LAYOUTS, st.sampled_from([np.s_[:], np.s_[:1], np.s_[:, :1]]))
def test_elementwise_with_broadcasting(function, inputs, parameters, rows, columns, lay_first, lay_others, part):
    def apply(first, *others):
        return elementwise.evaluate(function, [lay_first(first), *(lay_others(a)[part] for a in others)], parameters)

    assert_matches_twin(apply, *(random_array(seed, rows, columns) for seed in range(inputs)))


@pytest.mark.parametrize(
    "function", [np.exp, np.log, np.sin, np.cos, np.tanh, special.erf, elementwise.sigmoid, elementwise.logistic_loss]
)
@pytest.mark.parametrize("kernels", _kernels.instruction_sets())
def test_transcendentals_are_accurate_over_the_whole_range(function, kernels):
    sizes = np.concatenate([np.geomspace(1e-44, 1e30, 5000), np.linspace(0, 110, 5000), [np.inf, np.nan]])
    x = np.concatenate([sizes, -sizes]).astype(np.float32)
    rest = [0.0] if function is elementwise.logistic_loss else []
    _kernels.select(kernels)
    with np.errstate(all="ignore"):
        expected = function(x.astype(np.float64), *rest).astype(np.float32)
    np.testing.assert_allclose(elementwise.evaluate(function, [x, *rest]), expected, rtol=6e-7, atol=1e-38)


@pytest.mark.parametrize("power", [1.5, -0.75, 1 / 3, 5.0, -4.0, 0.0, 37.25, 1e10, 2.0**24 + 2, np.inf, np.nan])
@pytest.mark.parametrize("kernels", _kernels.instruction_sets())
def test_powers_are_accurate_over_the_whole_range(power, kernels):
    sizes = np.concatenate([np.geomspace(1e-44, 3e38, 5000), np.linspace(0, 4, 4097), [np.inf, np.nan]])
    x, power = np.concatenate([sizes, -sizes]).astype(np.float32), float(np.float32(power))
    _kernels.select(kernels)
    with np.errstate(all="ignore"):
        expected = (x.astype(np.float64) ** power).astype(np.float32)
    np.testing.assert_allclose(elementwise.evaluate(elementwise.power, [x], [power]), expected, 2.5e-7, 3e-45)


@pytest.mark.parametrize("power", [1.5, -0.75, 1 / 3, 5.0, -4.0, 0.0, 15.9, -16.0, 37.25, 1e10, np.inf, np.nan])
@pytest.mark.parametrize("kernels", _kernels.instruction_sets())
def test_float64_powers_are_within_one_unit_in_the_last_place(power, kernels):
    sizes = np.concatenate([np.geomspace(1e-323, 1e308, 20_000), np.linspace(0, 4, 20_001), [np.inf, np.nan]])
    x = np.concatenate([sizes, -sizes])
    _kernels.select(kernels)
    with np.errstate(all="ignore"):
        expected = (x.astype(np.longdouble) ** power).astype(np.float64)
    np.testing.assert_allclose(elementwise.evaluate(elementwise.power, [x], [power]), expected, 2**-52, 5e-324)


def test_whole_powers_are_exact():
    roots = np.arange(256, dtype=np.float32)
    np.testing.assert_array_equal(elementwise.evaluate(elementwise.power, [roots * roots], [1.5]), roots**3)


@pytest.mark.parametrize("power", range(4, 20))
def test_whole_float64_powers_are_exact(power):
    roots = range(-(most := int(2 ** (53 / power))), most + 1)
    result = elementwise.evaluate(elementwise.power, [np.array(roots, np.float64)], [power])
    assert result.tolist() == [root**power for root in roots]


@pytest.mark.parametrize("label", [0.0, 0.3, 1.0])
def test_log_loss_is_accurate_near_both_ends(label):
    small = np.geomspace(1e-30, 0.5, 3000)
    x = np.concatenate([[0], small, 1 - small]).astype(np.float32)
    with np.errstate(all="ignore"):
        expected = elementwise.log_loss(x.astype(np.float64), label, -100)
    np.testing.assert_allclose(elementwise.evaluate(elementwise.log_loss, [x, label], [-100]), expected, rtol=6e-7)


@pytest.mark.parametrize("kernels", _kernels.instruction_sets())
def test_erfinv_has_the_precision_of_float32_up_to_its_poles(kernels):
    _kernels.select(kernels)
    x = np.r_[np.linspace(-1, 1, 9001), 1 - np.logspace(-7.2, -1, 999), np.logspace(-30, -1, 99), 1.5, np.nan]
    x = x.astype(np.float32)
    with np.errstate(all="ignore"):
        np.testing.assert_allclose(elementwise.evaluate(special.erfinv, (x,)), special.erfinv(x.astype(float)), 5e-7)
