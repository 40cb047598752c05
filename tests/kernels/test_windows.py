"""Convolution and pooling against their twins, over random geometry."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rushlight._kernels import conv, pooling
from rushlight._kernels.arrays import channels_last
from rushlight._kernels.window import Window, long_axes
from tests.kernels.compare import assert_matches_twin, random_array

CHANNELS = st.sampled_from([1, 2, 3, 5, 8, 16, 17, 24, 33, 70])


@st.composite
def windows(draw, pooled=False):
    axes = draw(st.integers(1, 3))
    columns = []
    for _ in range(axes):
        kernel, stride, dilation = (draw(st.integers(1, most)) for most in ((7, 4, 9), (5, 3, 3), (3, 2, 2))[axes - 1])
        padding = draw(st.integers(0, kernel // 2 if pooled else kernel + 1))
        size = max(1, dilation * (kernel - 1) + 1 - 2 * padding) + draw(st.integers(0, (300, 19, 5)[axes - 1]))
        columns.append((size, kernel, stride, dilation, padding))
    return Window.over(*zip(*columns, strict=True), ceil_mode=pooled and draw(st.booleans()))


def check_convolution(window, batch, inputs, outputs, groups=1, last=False, tolerance=1e-5, threads=(2, 3)):
    x = random_array(0, batch, inputs * groups, *window.input_size)
    w = random_array(1, outputs * groups, inputs, *window.kernel)
    y = random_array(2, batch, outputs * groups, *window.output_size)

    def all_three(x, w, y, bias, transposed_bias):
        x, y = (channels_last(x), channels_last(y)) if last else (x, y)
        return (
            conv.output(x, w, bias, window, groups),
            conv.input_gradient(y, w, transposed_bias, window, groups),
            conv.weight_gradient(x, y, window, groups),
        )

    biases = random_array(3, outputs * groups), random_array(4, inputs * groups)
    assert_matches_twin(all_three, x, w, y, *biases, tolerance=tolerance, in_float64=True, threads=threads)


@pytest.mark.parametrize(("batch", "size", "inputs", "outputs"), [(1, 13, 192, 200), (9, 30, 40, 33), (2, 16, 64, 64)])
def test_winograd_cuts_that_follow_the_threads_change_no_bit(batch, size, inputs, outputs):
    window = Window.over((size, size), (3, 3), (1, 1), (1, 1), (1, 1))
    check_convolution(window, batch, inputs, outputs, tolerance=3e-5, threads=(2, 5, 16))


@settings(max_examples=120)
@given(windows(), st.integers(1, 3), CHANNELS, CHANNELS, st.sampled_from([1, 1, 2, 3]), st.booleans())
def test_convolution(window, batch, inputs, outputs, groups, last):
    check_convolution(window, batch, inputs, outputs, groups, last)


@settings(max_examples=80)
@given(windows(), st.integers(1, 3), CHANNELS, st.sampled_from([(1, 1), (1, 1), (1, 2), (4, 4)]), st.booleans())
def test_convolution_with_many_small_groups(window, batch, groups, channels, last):
    check_convolution(window, batch, *channels, groups, last)


@pytest.mark.parametrize(
    ("batch", "size", "kernel", "groups"),
    [(7, (6, 6), (7, 7), 150), (3, (26, 23), (7, 5), 36), (2, (5, 9, 9), (3, 2, 7), 21), (5, (300,), (5,), 70)],
)
def test_depthwise_weight_gradient_in_bands_and_blocks_of_channels(batch, size, kernel, groups):
    ones = (1,) * len(size)
    window = Window.over(size, kernel, ones, ones, tuple(taps // 2 for taps in kernel))
    check_convolution(window, batch, 1, 1, groups, last=True, threads=(2, 5))


@settings(max_examples=60)
@given(windows(), st.integers(1, 3), CHANNELS, st.sampled_from([1, 2]), st.data())
def test_input_gradient_by_adding_windows(window, batch, channels, groups, data):
    axes = tuple(sorted(data.draw(st.sets(st.integers(0, len(window.kernel) - 1), min_size=1))))
    y, w = (
        random_array(0, batch, 3 * groups, *window.output_size),
        random_array(1, 3 * groups, channels, *window.kernel),
    )
    bias = random_array(2, channels * groups)
    expected = conv._input_gradient_twin(y, w, bias, window, groups)
    np.testing.assert_allclose(
        conv._add_windows(y, w, bias, window, groups, axes), expected, 0, 1e-5 * abs(expected).max()
    )


@pytest.mark.parametrize(
    ("size", "kernel", "padding", "adds"),
    [((50, 128), (5, 128), (2, 0), True), ((200, 3), (196, 3), (0, 0), True), ((2, 2), (7, 7), (3, 3), False)],
)
def test_a_kernel_as_long_as_its_input(size, kernel, padding, adds):
    window = Window.over(size, kernel, (1, 1), (1, 1), padding)
    y, w, axes = np.empty((4, 50, *window.output_size)), np.empty((50, 1, *kernel)), long_axes(window)
    assert bool(axes and conv._gathering_is_dearer(y, w, window, 1, axes)) == adds
    check_convolution(window, 4, 1, 50)


@pytest.mark.parametrize("channels", [1, 8])
def test_a_window_in_the_padding_passes_no_gradient_on(channels):
    window = Window.over((2, 2), (2, 2), (1, 1), (3, 3), (1, 1))
    values, indices = pooling.max_pool(np.ones((1, channels, 2, 2), np.float32), window, True)
    assert not pooling.max_pool_gradient(np.ones_like(values), indices, window).any()


@st.composite
def wide_windows(draw):
    columns = []
    for least, most in draw(st.sampled_from([[(64, 150)], [(3, 9), (8, 40)], [(2, 3), (4, 5), (8, 17)]])):
        kernel = draw(st.integers(least, most))
        size, padding = kernel + draw(st.integers(0, 2 * most)), draw(st.integers(0, kernel // 2))
        columns.append((size, kernel, draw(st.integers(1, kernel + 1)), 1, padding))
    return Window.over(*zip(*columns, strict=True), ceil_mode=draw(st.booleans()))


@settings(max_examples=160)
@given(
    windows(pooled=True) | wide_windows(),
    st.integers(1, 5),
    CHANNELS | st.integers(1, 4),
    st.integers(4, 6),
    st.sampled_from([-3, 5]),
)
def test_max_pool_with_ties_and_nans(window, batch, channels, highest, lowest):
    x = np.round(random_array(0, batch, channels, *window.input_size) * 2)
    x[x > highest], x[x < lowest] = np.nan, -np.inf

    def both(x, grad):
        values, indices = pooling.max_pool(x, window, True)
        assert pooling.max_pool(x, window, False)[0].tobytes() == values.tobytes()
        return values, indices, pooling.max_pool_gradient(grad, indices, window)

    assert_matches_twin(both, x, random_array(1, batch, channels, *window.output_size), in_float64=True)


@settings(max_examples=60)
@given(
    st.sampled_from([3, 3, 3, 5]),
    st.lists(st.tuples(st.integers(2, 23), st.integers(0, 3), st.sampled_from([1, 1, 2, 3])), min_size=2, max_size=2),
    st.sampled_from([(), (), ((4, 3, 1, 1, 1),), ((5, 2, 2, 1, 0),)]),
    st.sampled_from([(1, 130, 70), (3, 33, 48), (7, 16, 20), (2, 64, 150), (1, 300, 17)]),
    st.sampled_from([1, 1, 2]),
)
def test_winograd(kernel, plane, depth, counts, groups):
    axes = [*depth, *((size + d * (kernel - 1), kernel, 1, d, padding) for size, padding, d in plane)]
    check_convolution(Window.over(*zip(*axes, strict=True)), *counts, groups, last=True, tolerance=3e-5)


@pytest.mark.parametrize("last", [False, True])
@pytest.mark.parametrize(
    ("axes", "counts"),
    [
        pytest.param([(64, 3, 2, 1, 1)] * 2, (9, 12, 40, 1), id="weights kept over many boxes"),
        pytest.param([(28, 3, 2, 1, 1)] * 2, (8, 16, 16, 9), id="and over many groups"),
        pytest.param([(30, 2, 2, 1, 0)] * 2, (6, 40, 600, 1), id="and over many panels"),
        pytest.param([(21, 4, 2, 1, 3)] * 2, (3, 700, 20, 1), id="depth in several blocks"),
        pytest.param([(40, 17, 3, 1, 8)] * 2, (2, 19, 18, 1), id="more taps than a block of channels"),
        pytest.param([(33, 4, 3, 5, 12)] * 2, (5, 24, 70, 1), id="many edges"),
        pytest.param([(6, 2, 1, 1, 9)] * 2, (4, 20, 70, 1), id="windows wholly in the padding"),
    ],
)
def test_direct_convolution_in_many_tasks(axes, counts, last):
    check_convolution(Window.over(*zip(*axes, strict=True)), *counts, last=last)


@pytest.mark.parametrize("taps", [5, 7])
@pytest.mark.parametrize(("size", "padding"), [(1, 3), (3, 3), (15, 0), (23, 3), (10, 8)])
def test_depthwise_convolution_with_long_rows_of_taps(taps, size, padding):
    window = Window.over((9, size), (taps, taps), (1, 1), (1, 1), (2, padding))
    check_convolution(window, 3, 1, 1, groups=37, last=True)


def test_wide_grouped_layer():
    check_convolution(Window.over((40, 40), (4, 4), (2, 2), (1, 1), (1, 1)), 1, 300, 20, groups=2, last=True)


@settings(max_examples=40)
@given(
    st.lists(st.integers(1, 20), min_size=2, max_size=3), CHANNELS, CHANNELS, st.sampled_from([1, 2, 5]), st.booleans()
)
def test_pointwise_convolution_of_images_and_of_their_crops(size, inputs, outputs, groups, last):
    ones = (1,) * len(size)
    window = Window.over(tuple(size), ones, ones, ones, (0,) * len(size))
    check_convolution(window, 2, inputs, outputs, groups, last)

    def of_a_crop(x, w):
        return conv.output((channels_last(x) if last else x)[..., 1:], w, None, window, groups)

    wider = random_array(0, 2, inputs * groups, *size[:-1], size[-1] + 1)
    assert_matches_twin(of_a_crop, wider, random_array(1, outputs * groups, inputs, *ones))
