"""Products, sums, norms, element-wise functions and optimizer steps against their twins."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rushlight import _kernels
from rushlight._kernels import arrays, batch_norm, elementwise, optimizers, reduce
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


@given(SHAPES, st.integers(0, 2), st.booleans())
def test_softmax(shape, axis, logarithm):
    assert_matches_twin(lambda a: reduce.softmax(a, axis % len(shape), logarithm), random_array(0, *shape) * 40)


@settings(max_examples=50)
@given(
    st.sampled_from([8, 33, 700, 5000]),
    st.sampled_from([1, 3, 16, 20, 70, 1030]),
    st.sampled_from([0, 100]),
    st.booleans(),
)
def test_batch_norm(rows, channels, offset, training):
    rows = min(rows, 300_000 // channels)

    def everything(x, grad, weight, bias, mean):
        running = mean.copy(), np.exp(bias)
        out, statistics = batch_norm.normalize(x, running, weight, bias, training, 0.25, 1e-5)
        # Both precisions get the very same mean, whose rounding would otherwise dominate the comparison.
        return out, *running, *batch_norm.gradients(grad, x, weight, statistics._replace(mean=mean), True)

    vectors = random_array(2, channels), random_array(3, channels), random_array(4, channels) + offset
    assert_matches_twin(everything, random_array(0, rows, channels) + offset, random_array(1, rows, channels), *vectors)


def test_variance_survives_a_far_outlier_among_the_sampled_rows():
    x = random_array(0, 200_000, 2)
    x[0] = 3e4
    assert_matches_twin(lambda x: batch_norm.normalize(x, None, None, None, True, 0, 1e-5)[1][:2], x)


FUNCTIONS = [
    (np.add, 2, ()),
    (np.subtract, 2, ()),
    (np.multiply, 2, ()),
    (np.divide, 2, ()),
    (np.exp, 1, ()),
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
    (elementwise.logistic_loss, 2, ()),
    (elementwise.logistic_loss_gradient, 3, ()),
]


@pytest.mark.parametrize(
    ("function", "inputs", "parameters"), FUNCTIONS, ids=[entry[0].__name__ for entry in FUNCTIONS]
)
@settings(max_examples=12)
@given(SIZES, SIZES, LAYOUTS, LAYOUTS, st.sampled_from([np.s_[:], np.s_[:1], np.s_[:, :1]]))
def test_elementwise_with_broadcasting(function, inputs, parameters, rows, columns, lay_first, lay_others, part):
    def apply(first, *others):
        return elementwise.evaluate(function, [lay_first(first), *(lay_others(a)[part] for a in others)], parameters)

    assert_matches_twin(apply, *(random_array(seed, rows, columns) for seed in range(inputs)))


@pytest.mark.parametrize("function", [np.exp, np.tanh, elementwise.sigmoid, elementwise.logistic_loss])
@pytest.mark.parametrize("kernels", _kernels.instruction_sets())
def test_transcendentals_are_accurate_over_the_whole_range(function, kernels):
    sizes = np.concatenate([np.geomspace(1e-30, 1e30, 5000), np.linspace(0, 110, 5000), [np.inf, np.nan]])
    x = np.concatenate([sizes, -sizes]).astype(np.float32)
    rest = [0.0] if function is elementwise.logistic_loss else []
    _kernels.select(kernels)
    with np.errstate(all="ignore"):
        expected = function(x.astype(np.float64), *rest).astype(np.float32)
    np.testing.assert_allclose(elementwise.evaluate(function, [x, *rest]), expected, rtol=6e-7, atol=1e-38)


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
