"""Softmax and its gradient against their twins."""

from hypothesis import given
from hypothesis import strategies as st

from rushlight._kernels import softmax
from tests.kernels.compare import SHAPES, assert_matches_twin, random_array


@given(SHAPES, st.integers(0, 2), st.booleans())
def test_softmax(shape, axis, logarithm):
    def both(logits, grad):
        result = softmax.softmax(logits, axis % len(shape), logarithm)
        return result, softmax.gradient(grad, result, axis % len(shape), logarithm)

    assert_matches_twin(both, random_array(0, *shape) * 40, random_array(1, *shape))
