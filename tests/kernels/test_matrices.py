"""Products, sums, element-wise functions and optimizer steps against their twins."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rushlight import _kernels
from rushlight._kernels import arrays, elementwise, optimizers, reduce, softmax, special, twister
from rushlight._kernels.matmul import matmul
from tests.kernels.compare import assert_matches_twin, random_array

SIZES = st.one_of(st.integers(1, 20), st.sampled_from([32, 47, 64, 65, 129, 200, 600]))
SHAPES = st.lists(st.sampled_from([1, 2, 3, 7, 16, 21, 70]), min_size=1, max_size=3)
LAYOUTS = st.sampled_from(
    [lambda a: a, lambda a: a.mT.copy().mT, lambda a: np.repeat(a, 2, -1)[..., ::2], lambda a: a[..., ::-1, :]]
)


@settings(max_examples=100)
@given(SIZES, SIZES, SIZES, st.sampled_from([((), ()), ((2,), ()), ((), (2,)), ((2, 1), (1, 2))]), LAYOUTS, LAYOUTS)
def test_matmul(rows, depth, columns, batches, lay_left, lay_right):
    left, right = random_array(0, *batches[0], rows, depth), random_array(1, *batches[1], depth, columns)
    assert_matches_twin(
        lambda a, b, bias: matmul(lay_left(a), lay_right(b), bias), left, right, random_array(2, columns)
    )


@pytest.mark.parametrize(("rows", "columns"), [(1, 1), (1, 7), (3, 130), (13, 4)])
def test_matmul_of_few_long_vectors(rows, columns):
    arrays = random_array(0, 2, rows, 20_001), random_array(1, 2, columns, 20_001), random_array(2, columns)
    assert_matches_twin(lambda a, b, bias: (matmul(a, b.mT, bias), matmul(a[0].T, b[0, :1, :rows].T)), *arrays)


def test_matmul_that_splits_its_depth():
    assert_matches_twin(
        lambda a, b, bias: matmul(a.T, b, bias),
        random_array(0, 9001, 13),
        random_array(1, 9001, 20),
        random_array(2, 20),
    )


@settings(max_examples=100)
@given(SHAPES, st.sampled_from([1, 5, 1100]), st.data())
def test_sum_and_copy_in_any_memory_order(shape, length, data):
    shape = [length, *shape][: 3 if length > 5 else 4]
    order = data.draw(st.permutations(range(len(shape))))
    axes = tuple(data.draw(st.sets(st.sampled_from(order))))
    array = random_array(0, *shape)
    assert_matches_twin(lambda a: (reduce.sum(a.transpose(order), axes), arrays.contiguous(a.transpose(order))), array)
    assert_matches_twin(lambda a: reduce.sum(a.transpose(order), axes, squares=True), array)


@given(SHAPES, st.integers(0, 2), st.booleans())
def test_softmax(shape, axis, logarithm):
    def both(logits, grad):
        result = softmax.softmax(logits, axis % len(shape), logarithm)
        return result, softmax.gradient(grad, result, axis % len(shape), logarithm)

    assert_matches_twin(both, random_array(0, *shape) * 40, random_array(1, *shape))


@given(st.sampled_from([1, 7, 3000]), SIZES, SIZES)
@settings(max_examples=25)
def test_add_rows(count, table_rows, columns):
    def add(table, rows):
        reduce.add_rows(table := table.copy(), np.random.default_rng(0).integers(table_rows, size=count), rows)
        return table

    assert_matches_twin(add, random_array(0, table_rows, columns), random_array(1, count, columns))


@pytest.mark.parametrize("kernels", _kernels.instruction_sets())
def test_twister_gives_the_words_of_numpys_generator(kernels):
    _kernels.select(kernels)
    state, reference = twister.seeded(5489), np.random.RandomState(5489)
    for count in (1, 623, 0, 624, 2001):
        np.testing.assert_array_equal(twister.words(state, count), reference.randint(0, 2**32, count, np.uint32))
        uniform = reference.randint(0, 2**64, count, np.uint64) & (2**53 - 1)
        for threshold in (0, 2**53, *map(int, uniform[:1]), *(int(u) + 1 for u in uniform[:1])):
            np.testing.assert_array_equal(
                twister.mask(state.copy(), count, threshold, 2.5), 2.5 * (uniform < threshold)
            )
        np.testing.assert_array_equal(twister.double_words(state, count) & (2**53 - 1), uniform)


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
    (elementwise.raised, 1, (1.5,)),
    (np.sin, 1, ()),
    (np.cos, 1, ()),
    (elementwise.elu, 1, (1.5, 2.0, 0.5)),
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
    assert {entry[0] for entry in FUNCTIONS} >= set(elementwise.KERNELS)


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
    np.testing.assert_allclose(elementwise.evaluate(elementwise.raised, [x], [power]), expected, 2.5e-7, 3e-45)


def test_whole_powers_are_exact():
    roots = np.arange(256, dtype=np.float32)
    np.testing.assert_array_equal(elementwise.evaluate(elementwise.raised, [roots * roots], [1.5]), roots**3)


@pytest.mark.parametrize("label", [0.0, 0.3, 1.0])
def test_log_loss_is_accurate_near_both_ends(label):
    small = np.geomspace(1e-30, 0.5, 3000)
    x = np.concatenate([[0], small, 1 - small]).astype(np.float32)
    with np.errstate(all="ignore"):
        expected = elementwise.log_loss(x.astype(np.float64), label, -100)
    np.testing.assert_allclose(elementwise.evaluate(elementwise.log_loss, [x, label], [-100]), expected, rtol=6e-7)


@given(st.sampled_from([1, 15, 17, 40_001]), st.booleans(), st.booleans(), st.sampled_from([0, 0.1]))
@settings(max_examples=25)
def test_optimizer_steps(size, variant, maximize, decay):
    def step(*start):
        p, q, grad, velocity, mean, square = (array.copy() for array in start)
        shared = {"lr": 0.1, "weight_decay": decay, "maximize": maximize}
        optimizers.sgd(p, grad, velocity, momentum=0.9, dampening=0.1, nesterov=variant, **shared)
        optimizers.adam(q, grad, mean, square, None, step=3, betas=(0.8, 0.9), eps=1e-8, decoupled=variant, **shared)
        return p, q, velocity, mean, square

    assert_matches_twin(step, *(random_array(seed, size) for seed in range(5)), random_array(5, size) ** 2)
