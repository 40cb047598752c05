"""Comparing a kernel with its twin."""

import numpy as np
from hypothesis import strategies as st

from rushlight import _kernels
from tests.support.helpers import at_odd_address

SIZES = st.one_of(st.integers(1, 20), st.sampled_from([32, 47, 64, 65, 129, 200, 600]))
SHAPES = st.lists(st.sampled_from([1, 2, 3, 7, 16, 21, 70]), min_size=1, max_size=3)
LAYOUTS = st.sampled_from(
    [lambda a: a, lambda a: a.mT.copy().mT, lambda a: np.repeat(a, 2, -1)[..., ::2], lambda a: a[..., ::-1, :]]
)


def random_array(seed, *shape):
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def assert_matches_twin(function, *arrays, tolerance=1e-5, in_float64=False, threads=(2, 3)):
    """On every instruction set: close to the float64 twin, also if misaligned, and the same bits on any `threads`.

    With `in_float64`, the kernels of that type must be closer by the ratio of the two precisions.
    """

    def results(inputs):
        result = function(*inputs)
        return [each for each in (result if isinstance(result, tuple | list) else [result]) if each is not None]

    _kernels.select("numpy")
    doubles = [array.astype(np.float64) if array.dtype == np.float32 else array for array in arrays]
    expected = results(doubles)

    def check(name, inputs, tolerance, thread_counts):
        _kernels.set_num_threads(1)
        actual = results(inputs)
        for got, wanted in zip(actual, expected, strict=True):
            assert got.shape == wanted.shape
            largest = np.abs(wanted[np.isfinite(wanted)]).max(initial=1)
            np.testing.assert_allclose(got, wanted, rtol=0, atol=tolerance * largest, err_msg=name)
        for count in thread_counts:
            _kernels.set_num_threads(count)
            for got, first in zip(results(inputs), actual, strict=True):
                np.testing.assert_array_equal(got, first, err_msg=f"{name} on {count} threads")

    for name in _kernels.instruction_sets():
        _kernels.select(name)
        check(name, arrays, tolerance, threads if name != "numpy" else ())
        if name != "numpy":
            check(f"{name}, misaligned", [at_odd_address(each) for each in arrays], tolerance, ())
        if in_float64 and name != "numpy":
            # The twin has an error of its own, which doubles the distance.
            check(
                f"{name} in float64",
                doubles,
                2 * tolerance * 2**-29,
                (3,) if name == _kernels.instruction_sets()[-1] else (),
            )
