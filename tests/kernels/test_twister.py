"""The generator's words against NumPy's."""

import numpy as np
import pytest

from rushlight import _kernels
from rushlight._kernels import twister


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
