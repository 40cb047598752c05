"""The further element-wise kernels against their twins in float64, over the whole range of each type."""

import math

import numpy as np
import pytest

from rushlight import _kernels
from rushlight._kernels import formulas, special
from rushlight._kernels.elementwise import evaluate

NATIVE = _kernels.instruction_sets()[1:]
both_types = pytest.mark.parametrize("dtype", [np.float32, np.float64])

# These give the bits that their twins give in the same type.
EXACT = [
    *((each, 1, ()) for each in (np.rint, np.floor, np.ceil, np.trunc, formulas.hardsigmoid, formulas.hardswish)),
    *((each, 2, ()) for each in (np.fmod, np.remainder, np.floor_divide, np.copysign, np.nextafter, formulas.step)),
    *((each, 2, ()) for each in (formulas.prelu, formulas.expectation)),
    (formulas.compare, 2, (2.0, 0.0, 3.0)),
    (formulas.nan_to_num, 1, (1.0, 2.0, -3.0)),
    (formulas.logit_gradient, 2, (0.25, 0.0)),
    (formulas.threshold, 1, (0.5, -2.0)),
    (formulas.softshrink, 1, (0.5,)),
    (formulas.shrink_gradient, 2, (0.5,)),
    (formulas.hardsigmoid_gradient, 2, (0.125,)),
    (formulas.hardswish_gradient, 2, ()),
    (formulas.lerp, 3, ()),
    (formulas.addcmul, 3, (0.75,)),
    (formulas.addcdiv, 3, (0.75,)),
    (formulas.huber, 2, (0.5, 3.0)),
    (formulas.huber_gradient, 3, (0.5, 3.0)),
]
# These are within so many units in the last place of the result, or near a zero of the function, of `floor`.
CLOSE = [
    *((each, 1, (), 3, 0) for each in (np.exp2, np.expm1, np.log1p, np.log2, np.log10)),
    *((each, 1, (), 4, 0) for each in (np.tan, np.arcsin, np.arccos, np.arctan, formulas.entropy)),
    *((each, 1, (), 4, 0) for each in (np.sinh, np.cosh, np.arcsinh, np.arccosh, np.arctanh)),
    *((each, 2, (), 4, 0) for each in (np.hypot, np.arctan2, formulas.xlogy, formulas.xlog1py)),
    *((each, 2, (), 4, 1) for each in (np.logaddexp, np.logaddexp2)),
    (formulas.logaddexp_gradient, 3, (1.0,), 64, 1),
    (formulas.logit, 1, (-np.inf,), 3, 1),
    (formulas.logit, 1, (0.125,), 3, 1),
    *((each, 1, (), 8, 0) for each in (special.erfc, special.erfinv, special.ndtri, special.trigamma)),
    # These twins round a square before they take its exponential.
    *((each, 1, (), 2048, 0) for each in (special.erfcx, special.log_ndtr)),
    *((each, 1, (), 16, 4) for each in (special.lgamma, special.digamma)),
    *((special.bessel_i, 1, (order, scaled), 16, 0) for order in (0, 1) for scaled in (False, True)),
]
FORMULAS = EXACT + CLOSE


def operands(count, dtype):
    """Every combination of the special values, and then numbers of all sizes."""
    limits, random = np.finfo(dtype), np.random.default_rng(count)
    edges = np.array([0, 0.25, 0.5, 1, 1.5, 2, 3, limits.tiny, limits.max, np.inf, np.nan])
    sizes = np.exp(np.linspace(np.log(limits.smallest_subnormal), np.log(limits.max) - 1, 700))
    sizes = np.r_[sizes, random.random(700), 30 * random.random(700), 1 - np.geomspace(limits.eps, 0.1, 100)]
    sizes = np.r_[sizes, 2**limits.nmant + np.arange(-4, 4, 0.5)]
    grids = np.meshgrid(*[np.r_[edges, -edges]] * count)
    return [np.r_[grid.ravel(), random.permutation(np.r_[sizes, -sizes])].astype(dtype) for grid in grids]


def names(table):
    return [entry[0].__name__ for entry in table]


@both_types
@pytest.mark.parametrize(("function", "count", "parameters"), EXACT, ids=names(EXACT))
def test_exact_formulas(function, count, parameters, dtype):
    given = operands(count, dtype)
    with np.errstate(all="ignore"):
        expected = function(*given, *parameters)
    for name in NATIVE:
        _kernels.select(name)
        actual, zeros = evaluate(function, given, parameters), expected == 0
        np.testing.assert_array_equal(actual, expected, name, strict=True)
        np.testing.assert_array_equal(np.signbit(actual[zeros]), np.signbit(expected[zeros]), name)


@both_types
@pytest.mark.parametrize(("function", "count", "parameters", "units", "floor"), CLOSE, ids=names(CLOSE))
def test_close_formulas(function, count, parameters, units, floor, dtype):
    given, limits = operands(count, dtype), np.finfo(dtype)
    if function is special.bessel_i:  # as in PyTorch, these overflow where the exponential does
        given = [given[0][~((np.abs(given[0]) > 88) & (np.abs(given[0]) < 93))]]
    if function is formulas.logaddexp_gradient:  # beyond this, the rounding of the difference decides
        given = [each.clip(-30, 30) for each in given]
    with np.errstate(all="ignore"):
        expected = function(*(each.astype(np.float64) for each in given), *parameters).astype(dtype)
    tolerance = (min(units, 64) if dtype is np.float32 else units) * limits.eps
    for name in NATIVE:
        _kernels.select(name)
        actual = evaluate(function, given, parameters)
        np.testing.assert_allclose(actual, expected, tolerance, max(floor * tolerance, 4 * limits.tiny), err_msg=name)


@both_types
@pytest.mark.parametrize("kernels", NATIVE)
def test_round_numbers_stay_round(kernels, dtype):
    _kernels.select(kernels)
    limits, angles = np.finfo(dtype), np.array([0, np.pi / 2, np.pi], dtype)
    twos, tens = np.arange(limits.minexp - limits.nmant, limits.maxexp), np.arange(11 if dtype is np.float32 else 23)
    for function, x, expected in [
        (np.exp2, twos, np.ldexp(1.0, twos)),
        (np.log2, np.ldexp(1.0, twos), twos),
        (np.log10, [float(10 ** int(each)) for each in tens], tens),
        (np.arccos, [1, 0, -1], angles),
        (np.arctan, [0, 1, np.inf], angles / [1, 2, 2]),
        (np.cosh, [0], [1]),
        (np.arccosh, [1], [0]),
        (special.lgamma, [1, 2], [0, 0]),
        (special.erfc, [0, -np.inf, np.inf], [1, 2, 0]),
        (special.ndtri, [0.5], [0]),
    ]:
        np.testing.assert_array_equal(evaluate(function, [np.array(x, dtype)]), expected, function.__name__)


@pytest.mark.parametrize("kernels", NATIVE)
def test_lgamma_keeps_its_digits_at_its_zeros(kernels):
    _kernels.select(kernels)
    x = (np.c_[[1, 2]] + np.r_[-np.geomspace(1e-7, 0.4, 99), np.geomspace(1e-7, 0.4, 99)]).astype(np.float32)
    np.testing.assert_allclose(evaluate(special.lgamma, [x]), np.vectorize(math.lgamma)(x.astype(float)), 1e-6)


@both_types
@pytest.mark.parametrize("function", [np.sinh, np.cosh])
@pytest.mark.parametrize("kernels", NATIVE)
def test_hyperbolic_functions_overflow_later_than_the_exponential(kernels, function, dtype):
    _kernels.select(kernels)
    x = (np.log(np.finfo(dtype).max) + np.array([0.1, 0.6, -0.1], dtype)) * np.array([1, -1, 1], dtype)
    np.testing.assert_allclose(evaluate(function, [x]), function(x.astype(np.float64)), 4 * np.finfo(dtype).eps)
