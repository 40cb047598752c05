"""The normalisations against their twins."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from rushlight._kernels import channel_norm, row_norm
from rushlight._kernels.arrays import channels_last
from tests.kernels.compare import assert_matches_twin, random_array

WIDTHS, OFFSETS = st.sampled_from([1, 3, 16, 20, 70, 1030]), st.sampled_from([0, 100])


@settings(max_examples=50)
@given(
    st.sampled_from([8, 33, 700, 5000]),
    WIDTHS,
    OFFSETS,
    st.booleans(),
)
def test_batch_norm(rows, channels, offset, training):
    rows = min(rows, 300_000 // channels)

    def everything(x, grad, weight, bias, mean):
        running = mean.copy(), np.exp(bias)
        out, statistics = channel_norm.normalize(x, running, weight, bias, training, 0.25, 1e-5)
        # Both precisions get the very same mean, whose rounding would otherwise dominate the comparison.
        return out, *running, *channel_norm.gradients(grad, x, weight, statistics._replace(mean=mean[None]), True)

    vectors = random_array(2, channels), random_array(3, channels), random_array(4, channels) + offset
    assert_matches_twin(everything, random_array(0, rows, channels) + offset, random_array(1, rows, channels), *vectors)


def test_variance_survives_a_far_outlier_among_the_sampled_rows():
    x = random_array(0, 200_000, 2)
    x[0] = 3e4
    assert_matches_twin(lambda x: channel_norm.normalize(x, None, None, None, True, 0, 1e-5)[1][1:3], x)


@settings(max_examples=40)
@given(
    st.sampled_from([1, 3, 11]),
    st.sampled_from([1, 2, 7]),
    st.sampled_from([1, 3, 20]),
    st.sampled_from([5, 33, 900, 5003]),
    st.booleans(),
)
def test_group_norm(samples, groups, group_size, pixels, last):
    def everything(x, grad, weight, bias):
        x = channels_last(x) if last else x
        out, statistics = channel_norm.normalize(x, None, weight, bias, True, 0, 1e-5, groups)
        return out, *channel_norm.gradients(grad, x, weight, statistics, True)

    shape = samples, groups * group_size, pixels
    x = random_array(0, *shape) + 3 * random_array(4, *shape[:2], 1)
    assert_matches_twin(everything, x, random_array(1, *shape), random_array(2, shape[1]), random_array(3, shape[1]))


@settings(max_examples=50)
@given(st.sampled_from([1, 7, 300]), st.sampled_from([5, 16, 20, 70, 1030]), OFFSETS, st.booleans(), st.booleans())
def test_row_norm(rows, columns, offset, centres, affine):
    def everything(x, grad, weight, bias, mean):
        weight, bias = (weight, bias) if affine else (None, None)
        out, _, inverse_std = row_norm.normalize(x, weight, bias, 1e-5, centres)
        return out, *row_norm.gradients(grad, x, mean * centres, inverse_std, weight, centres, True, affine)

    x, vectors = random_array(0, rows, columns) + offset, random_array(2, 2, columns)
    assert_matches_twin(everything, x, random_array(1, rows, columns), *vectors, x.mean(1, keepdims=True))
