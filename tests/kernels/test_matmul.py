"""Matrix products against their twins."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rushlight._kernels.matmul import matmul
from tests.kernels.compare import LAYOUTS, SIZES, assert_matches_twin, random_array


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


@pytest.mark.parametrize(("rows", "depth", "columns"), [(151, 263, 67), (37, 2300, 131), (301, 59, 530)])
def test_matmul_that_turns_its_left_operand_round(rows, depth, columns):
    arrays = random_array(0, depth, rows), random_array(1, depth, columns), random_array(2, columns)
    assert_matches_twin(lambda a, b, bias: matmul(a.T, b, bias), *arrays)
