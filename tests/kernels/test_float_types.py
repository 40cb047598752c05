"""The kernels that serve every floating-point type, in the types other than float32.

A 16-bit result must be the float32 kernel's, rounded once. A float64 result must be close to its twin's.
"""

import itertools
import math
import tracemalloc

import numpy as np
import pytest
from ml_dtypes import bfloat16

import rushlight as torch
import rushlight.nn.functional as F
from rushlight import _kernels
from rushlight._kernels import (
    arrays,
    channel_norm,
    class_loss,
    elementwise,
    optimizers,
    reduce,
    row_norm,
    softmax,
    special,
)
from tests.kernels.compare import random_array
from tests.kernels.test_elementwise import FUNCTIONS

NATIVE = _kernels.instruction_sets()[1:]
NARROW = [np.dtype(bfloat16), np.dtype(np.float16)]
every_type = pytest.mark.parametrize("dtype", [*NARROW, np.dtype(np.float64)], ids=str)
narrow_types = pytest.mark.parametrize("dtype", NARROW, ids=str)
native_kernels = pytest.mark.parametrize("kernels", NATIVE)
pytestmark = pytest.mark.filterwarnings("ignore:(overflow|invalid value) encountered in cast")


def assert_identical(got, wanted, message=""):
    """Zeros must have the same sign. Any NaN equals any other."""
    assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape), message
    got, wanted = got.astype(np.float64), wanted.astype(np.float64)
    np.testing.assert_array_equal(got, wanted, message)
    np.testing.assert_array_equal(np.signbit(got) & (got == 0), np.signbit(wanted) & (wanted == 0), message)


def check(function, dtype, *inputs, twin=True):
    """`function` gives a list of arrays. Those that are float32 for 16-bit inputs must not have been rounded."""
    inputs = [each.astype(dtype) for each in inputs]
    _kernels.select("numpy")
    expected = function(*inputs) if twin else None
    for name in _kernels.instruction_sets() if twin else NATIVE:
        _kernels.select(name)
        _kernels.set_num_threads(1)
        actual = function(*inputs)
        assert actual[0].dtype == dtype
        if dtype in NARROW:
            for got, wide in zip(actual, function(*(each.astype(np.float32) for each in inputs)), strict=True):
                assert_identical(got, wide.astype(got.dtype), name)
        elif twin:
            for got, wanted in zip(actual, expected, strict=True):
                largest = np.abs(wanted[np.isfinite(wanted)]).max(initial=1)
                np.testing.assert_allclose(got, wanted, rtol=0, atol=1e-13 * largest, err_msg=name)
        _kernels.set_num_threads(3)
        for got, first in zip(function(*inputs), actual, strict=True):
            assert got.tobytes() == first.tobytes(), f"{name} on 3 threads"


def every_value(dtype):
    return np.arange(2**16, dtype=np.uint16).view(dtype)


@narrow_types
def test_conversions_are_exact_and_the_same_on_every_instruction_set(dtype):
    # Every tie of both types, and the numbers on either side of each.
    patterns = (np.arange(2**20, dtype=np.uint32)[:, None] << 12) + np.array([0, 1, 0xFFF], np.uint32)
    wide, narrow, seen = patterns.view(np.float32).ravel()[:-5], every_value(dtype), set()
    expected = wide.astype(dtype)
    is_number = ~np.isnan(wide)
    for name in NATIVE:
        _kernels.select(name)
        rounded, widened = arrays.cast(wide, dtype), arrays.widen(narrow)
        assert np.array_equal(rounded.view(np.uint16)[is_number], expected.view(np.uint16)[is_number])
        assert np.isnan(rounded[~is_number].astype(np.float32)).all()
        assert_identical(widened, narrow.astype(np.float32))
        seen.add((rounded.tobytes(), widened.tobytes()))
    assert len(seen) == bool(NATIVE)


LAYOUTS = [
    lambda a: a, lambda a: a.T.copy().T, lambda a: np.repeat(a, 2, -1)[:, ::2], lambda a: a[::-1, ::-1],
    lambda a: np.tile(a, 2)[:, : a.shape[1]],
]  # fmt: skip


@narrow_types
@native_kernels
def test_a_copy_keeps_every_bit_in_any_layout(dtype, kernels):
    _kernels.select(kernels)
    values = every_value(dtype)[: 250 * 262].reshape(250, 262)
    for lay_source, lay_target in itertools.product(LAYOUTS, LAYOUTS):
        source, target = lay_source(values), lay_target(np.zeros_like(values))
        assert arrays.copy_into(target, source).tobytes() == source.tobytes()


@native_kernels
@pytest.mark.parametrize("shape", [(1, 1), (700, 3), (37, 45), (2, 2100)])
def test_copies_between_all_types_and_layouts(kernels, shape):
    _kernels.select(kernels)
    values = np.abs(random_array(0, *shape) * 40).round(1) * (random_array(1, *shape) > -1)
    types = [*NARROW, *map(np.dtype, ("bool", "uint8", "int64", "float32", "float64"))]
    layouts = [*itertools.product(LAYOUTS, LAYOUTS[:1]), (LAYOUTS[0], LAYOUTS[2]), (lambda a: a[:, :1], LAYOUTS[0])]
    for (given, wanted), (lay_source, lay_target) in itertools.product(itertools.product(types, types), layouts):
        source = lay_source(values.astype(given))
        target = arrays.copy_into(lay_target(np.zeros(shape, wanted)), source)
        expected = np.broadcast_to(source.astype(np.float64).astype(wanted), shape)
        assert target.tobytes() == expected.tobytes(), (given, wanted)


def test_a_conversion_onto_its_own_memory_reads_the_old_values():
    memory = np.arange(20_000, dtype=np.float32) % 256
    expected = memory.astype(np.float16)
    assert_identical(arrays.copy_into(memory.view(np.float16)[20_000:], memory), expected)


@every_type
@pytest.mark.parametrize(("function", "count", "parameters"), FUNCTIONS, ids=[entry[0].__name__ for entry in FUNCTIONS])
def test_elementwise(function, count, parameters, dtype):
    def apply(*inputs):
        return [elementwise.evaluate(function, inputs, parameters)]

    inputs = [random_array(seed, 1100) * 3 for seed in range(count)]
    inputs[-1][:6] = 0, -0.0, np.inf, -np.inf, np.nan, 1e-7
    check(apply, dtype, *inputs)


@every_type
@pytest.mark.parametrize("shape", [(1, 5), (700, 3), (70, 300), (9, 2100)])
def test_elementwise_with_broadcasting(dtype, shape):
    def apply(x, y):
        seconds = [*(lay(y) for lay in LAYOUTS), y[:1], y[:, :1], y[0, 0, ...], 0.1]
        return [elementwise.evaluate(np.subtract, (lay(x), second)) for lay in LAYOUTS[::2] for second in seconds]

    check(apply, dtype, random_array(0, *shape), random_array(1, *shape))


@narrow_types
def test_functions_without_a_kernel_work_in_pieces(dtype):
    def apply(x, y):
        pairs = (x, y), (x.T, y.T), (x[:, :1], y[:1]), (x[:, ::-1], 0.5)
        return [elementwise.evaluate(function, pair) for function in (np.fmod, np.less) for pair in pairs]

    check(apply, dtype, random_array(0, 401, 500), random_array(1, 401, 500))


@narrow_types
@native_kernels
def test_signs_and_comparisons_of_every_value(dtype, kernels):
    x, y = np.tile(every_value(dtype), 2), np.r_[every_value(dtype), every_value(dtype)[::-1]]
    _kernels.select(kernels)
    for function in (np.negative, np.absolute):
        assert_identical(elementwise.evaluate(function, [x[1:]]), function(x[1:].astype(np.float32)).astype(dtype))
    for function in (np.less, np.less_equal, np.equal, np.not_equal, np.greater_equal, np.greater):
        for pair in (
            (x, y),
            (x.reshape(-1, 64), y[16_000:16_064]),
            (x, np.array(0.5, np.float32)),
            (x, y.astype(np.float32)),
        ):
            expected = function(*(each.astype(np.float32) for each in pair))
            np.testing.assert_array_equal(elementwise.evaluate(function, pair), expected, strict=True)


@pytest.mark.parametrize("function", [np.add, np.subtract, np.multiply, np.divide])
@narrow_types
def test_arithmetic_on_every_value(function, dtype):
    def apply(x, y):
        rows = x.reshape(-1, 128)[:, :77]
        pairs = (x[1:], y[:-1]), (x, 1.7), (0.3, x), (rows, y[16_000:16_077]), (rows, rows[:, 5:6])
        in_place = elementwise.evaluate(function, (target := x.copy(), y), (), target)
        return [in_place, *(elementwise.evaluate(function, each) for each in pairs)]

    values = every_value(dtype)
    check(apply, dtype, values, np.random.default_rng(0).permutation(values), twin=False)


@every_type
def test_choose(dtype):
    mask = random_array(2, 40, 1100) > 0
    check(
        lambda x, y: [elementwise.choose(m, x, y) for m in (mask, mask[:1], mask[:, :1])],
        dtype,
        *random_array(0, 2, 40, 1100),
    )


@every_type
@pytest.mark.parametrize("shape", [(3, 5, 2), (2, 9, 4300), (1100, 2, 21), (2, 4301, 2)])
def test_sums(dtype, shape):
    def apply(x):
        choices = itertools.product([x, x.transpose(2, 0, 1)], [(), (0,), (2,), (0, 2), (0, 1, 2)], [False, True])
        return [reduce.sum(*choice, wide=wide) for choice in choices for wide in (False, True)]

    check(apply, dtype, random_array(0, *shape))


@pytest.mark.parametrize("dtype", [*NARROW, np.dtype(np.float32), np.dtype(np.float64)], ids=str)
@pytest.mark.parametrize("shape", [(2, 3, 17_001), (2100, 2, 21), (70, 1100, 1), (9, 2100, 3)])
def test_extremes(dtype, shape):
    x = (random_array(0, *shape) - 9).astype(dtype)
    x[0, 1, -1], x[1, 0, 0], x[-1, -1, -1] = np.nan, np.inf, -np.inf
    choices = itertools.product([x, x.transpose(2, 0, 1)], [(0,), (1,), (2,), (0, 2), (0, 1, 2)], [False, True])
    for array, axes, largest in choices:
        expected = (np.max if largest else np.min)(array.astype(np.float64), axes, keepdims=True).astype(dtype)
        for name in NATIVE:
            _kernels.select(name)
            assert_identical(reduce.extreme(array, axes, largest), expected, name)


@every_type
@pytest.mark.parametrize("shape", [(2, 3, 17_001), (2100, 2, 21), (9, 1100, 3)])
def test_products(dtype, shape):
    def apply(x):
        choices = itertools.product([x, x.transpose(2, 0, 1)], [(0,), (1,), (2,), (0, 1, 2)])
        return [reduce.product(*choice) for choice in choices]

    # Powers of two, so that the order does not matter.
    factors = np.where(random_array(0, *shape) > 0, 1, -1)
    factors[0, 1, -1], factors[1, 0, 0], factors[-1, -1, -1] = 4, 2, -8
    check(apply, dtype, factors)


@pytest.mark.parametrize("dtype", [*NARROW, np.dtype(np.float32), np.dtype(np.float64)], ids=str)
@pytest.mark.parametrize("axes", [(0,), (1,), (2,), (0, 2), (0, 1, 2)], ids=str)
@native_kernels
def test_variances_about_far_and_unequal_means(dtype, axes, kernels):
    _kernels.select(kernels)
    x = (random_array(0, 21, 37, 70) + 30 + random_array(1, 37, 1) * 9).astype(dtype)
    for array in (x, x.transpose(2, 0, 1)):
        count = math.prod(array.shape[axis] for axis in axes)
        expected = array.astype(np.float64).var(axes, ddof=1, keepdims=True)
        tolerance = 1e-13 if dtype == np.float64 else 2e-6
        np.testing.assert_allclose(reduce.variances(array, axes, count, count - 1), expected, tolerance)


@every_type
@pytest.mark.parametrize("logarithm", [False, True])
@pytest.mark.parametrize("shape", [(3, 1), (70, 21), (9, 1030), (2, 70_001)])
def test_softmax(dtype, logarithm, shape):
    def apply(x, grad, y):
        return [softmax.softmax(x, 1, logarithm), softmax.gradient(grad, y, 1, logarithm)]

    x = random_array(0, *shape) * 4
    x[0, 1:3] = -np.inf
    check(apply, dtype, x, random_array(1, *shape), softmax.softmax(random_array(2, *shape), 1, logarithm))


@every_type
@pytest.mark.parametrize("centres", [False, True])
@pytest.mark.parametrize("shape", [(1, 5), (300, 70), (20, 1030)])
def test_row_norm(dtype, centres, shape):
    def apply(x, grad, weight, bias):
        out, *statistics = row_norm.normalize(x, weight, bias, 1e-5, centres)
        return [out, *statistics, *row_norm.gradients(grad, x, *statistics, weight, centres, True, True)]

    check(apply, dtype, *(random_array(0, 2, *shape) + 2), *random_array(1, 2, shape[1]))


@every_type
@pytest.mark.parametrize(("groups", "training"), [(0, False), (0, True), (3, True)])
@pytest.mark.parametrize("shape", [(9, 21, 7), (3, 6, 2500)])
def test_channel_norm(dtype, groups, training, shape):
    def apply(x, grad, weight, bias):
        running = () if groups else (bias.copy(), np.abs(weight))
        out, statistics = channel_norm.normalize(x, running or None, weight, bias, training, 0.25, 1e-5, groups)
        return [out, *running, *channel_norm.gradients(grad, x, weight, statistics, True)]

    check(apply, dtype, *(random_array(0, 2, *shape) + 2), *random_array(1, 2, shape[1]))


@every_type
@pytest.mark.parametrize("reduction", ["mean", "none"])
def test_class_loss(dtype, reduction):
    labels = np.arange(600) % 37

    def apply(scores, weights, grad):
        loss, terms = class_loss.loss(scores, labels, weights, 5, reduction)
        grad = grad if reduction == "none" else grad[0, ...]
        return [loss, *(class_loss.gradient(grad, scores, labels, 5, terms, through) for through in (False, True))]

    check(apply, dtype, random_array(0, 600, 37) - 3, np.abs(random_array(1, 37)), random_array(2, 600), twin=False)


@every_type
@pytest.mark.parametrize("size", [17, 20_001])
def test_optimizer_steps(dtype, size):
    def step(*start):
        p, q, grad, velocity, mean, square = (array.copy() for array in start)
        shared = {"lr": 0.1, "weight_decay": 0.1, "maximize": False}
        optimizers.sgd(p, grad, velocity, momentum=0.9, dampening=0.1, nesterov=True, **shared)
        optimizers.adam(q, grad, mean, square, None, step=3, betas=(0.9, 0.999), eps=1e-8, decoupled=True, **shared)
        return [p, q, velocity, mean, square]

    check(step, dtype, *random_array(0, 5, size), random_array(1, size) ** 2)


@native_kernels
@pytest.mark.parametrize(
    ("function", "exact"),
    [(np.exp, np.exp), (np.log, np.log), (np.sin, np.sin), (np.cos, np.cos), (np.tanh, np.tanh),
     (special.erf, np.vectorize(math.erf)), (elementwise.sigmoid, elementwise.sigmoid)],
)  # fmt: skip
def test_float64_transcendentals_are_accurate_over_the_whole_range(function, exact, kernels):
    sizes = [np.geomspace(5e-324, 1e308, 5000), np.linspace(0, 760, 5000), np.linspace(0, 7, 5000), [np.inf, np.nan]]
    sizes = np.concatenate([*sizes, np.arange(1, 600_000, 97) * (np.pi / 2), 1 + np.geomspace(1e-16, 1, 100)])
    x = np.concatenate([sizes, -sizes])
    _kernels.select(kernels)
    with np.errstate(all="ignore"):
        expected = exact(x)
    np.testing.assert_allclose(elementwise.evaluate(function, [x]), expected, rtol=8e-16, atol=1e-323)


@native_kernels
def test_float64_gelu_keeps_its_digits_in_the_tail(kernels):
    _kernels.select(kernels)
    x = np.linspace(-37, 9, 4601)
    expected = x * np.vectorize(math.erfc)(-x * math.sqrt(0.5)) / 2
    # Rounding the argument alone moves the result by about x * x units in the last place.
    assert (np.abs(elementwise.evaluate(elementwise.gelu, [x]) - expected) <= 4e-16 * (3 + x * x) * abs(expected)).all()


@pytest.mark.skipif(not NATIVE, reason="the twins widen")
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
@pytest.mark.parametrize(
    "op",
    [lambda x: x * x[0], lambda x: x.T + 1, F.silu, torch.cosh, lambda x: x > x[0], lambda x: x.mean(1),
     lambda x: x.var(0), lambda x: x.amax(1),     lambda x: x.norm(dim=0), lambda x: x.softmax(1),
     lambda x: F.layer_norm(x, x[0].shape, x[0], x[1]),
     lambda x: F.rms_norm(x, x[0].shape, x[0]), lambda x: F.batch_norm(x, None, None, x[0], x[1], True),
     lambda x: F.group_norm(x.view(2, 4, -1), 2), lambda x: F.cross_entropy(x, torch.arange(len(x)))],
)  # fmt: skip
def test_no_float32_copy_of_a_16_bit_operand_is_made(op, dtype):
    _kernels.select(NATIVE[-1])
    x = torch.rand(1000, 2000).to(dtype)
    tracemalloc.start()
    try:
        op(x)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert 0 < peak < 4 * x.numel()
