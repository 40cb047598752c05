"""Comparing a kernel with its twin."""

import numpy as np

from rushlight import _kernels


def random_array(seed, *shape):
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def assert_matches_twin(function, *arrays, tolerance=1e-5):
    """On every instruction set: close to the float64 twin, and the same bits on 1, 2 and 3 threads."""

    def results(inputs):
        result = function(*inputs)
        return [each for each in (result if isinstance(result, tuple | list) else [result]) if each is not None]

    expected = results([array.astype(np.float64) if array.dtype == np.float32 else array for array in arrays])
    for name in _kernels.instruction_sets():
        _kernels.select(name)
        _kernels.set_num_threads(1)
        actual = results(arrays)
        for got, wanted in zip(actual, expected, strict=True):
            assert got.shape == wanted.shape
            largest = np.abs(wanted[np.isfinite(wanted)]).max(initial=1)
            np.testing.assert_allclose(got, wanted, rtol=0, atol=tolerance * largest, err_msg=name)
        for threads in (2, 3) if name != "numpy" else ():
            _kernels.set_num_threads(threads)
            for got, first in zip(results(arrays), actual, strict=True):
                np.testing.assert_array_equal(got, first, err_msg=f"{name} on {threads} threads")
