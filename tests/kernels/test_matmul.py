"""Matrix products against their twins."""

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rushlight as torch
from rushlight import _kernels
from rushlight._kernels.matmul import matmul
from tests.kernels.compare import LAYOUTS, SIZES, assert_matches_twin, random_array
from tests.support.processes import in_own_process, linux_only, peaking_below

both_types = pytest.mark.parametrize("dtype", [np.float32, np.float64])


def check(dtype, function, *arrays):
    # A third fills the bits that float64 has beyond float32.
    arrays = [array.astype(dtype) / 3 for array in arrays]
    assert_matches_twin(function, *arrays, tolerance=1e-5 if dtype is np.float32 else 2e-14)


@both_types
@settings(max_examples=100)
@given(SIZES, SIZES, SIZES, st.sampled_from([((), ()), ((2,), ()), ((), (2,)), ((2, 1), (1, 2))]), LAYOUTS, LAYOUTS)
def test_matmul(dtype, rows, depth, columns, batches, lay_left, lay_right):
    left, right = random_array(0, *batches[0], rows, depth), random_array(1, *batches[1], depth, columns)
    check(dtype, lambda a, b, bias: matmul(lay_left(a), lay_right(b), bias), left, right, random_array(2, columns))


@pytest.mark.parametrize(("rows", "columns"), [(1, 1), (1, 7), (3, 130), (13, 4)])
@both_types
def test_matmul_of_few_long_vectors(dtype, rows, columns):
    arrays = random_array(0, 2, rows, 20_001), random_array(1, 2, columns, 20_001), random_array(2, columns)
    check(dtype, lambda a, b, bias: (matmul(a, b.mT, bias), matmul(a[0].T, b[0, :1, :rows].T)), *arrays)


@pytest.mark.parametrize(("rows", "depth", "columns"), [(1, 576, 1537), (2, 64, 263), (4, 100, 91), (7, 1400, 13)])
@both_types
def test_few_rows_against_several_bands_of_lines(dtype, rows, depth, columns):
    arrays = random_array(0, rows, depth), random_array(1, columns, depth + 3)
    check(dtype, lambda a, b: (matmul(a, b[:, :depth].T), matmul(a, b[:, :depth].copy().T)), *arrays)


@both_types
def test_matmul_that_splits_its_depth(dtype):
    check(
        dtype,
        lambda a, b, bias: matmul(a.T, b, bias),
        random_array(0, 9001, 13),
        random_array(1, 9001, 20),
        random_array(2, 20),
    )


@pytest.mark.parametrize(("rows", "depth", "columns"), [(151, 263, 67), (37, 2300, 131), (301, 59, 530)])
@both_types
def test_matmul_that_turns_its_left_operand_round(dtype, rows, depth, columns):
    arrays = random_array(0, depth, rows), random_array(1, depth, columns), random_array(2, columns)
    check(dtype, lambda a, b, bias: matmul(a.T, b, bias), *arrays)


@linux_only
@in_own_process
def test_float64_stacks_that_broadcast_are_not_copied_for_each_pair():
    left, right = np.ones((32, 1, 256, 256)), np.ones((1, 32, 256, 2))
    with peaking_below(100):
        assert np.array_equal(matmul(left, right), np.full((32, 32, 256, 2), 256))


# Rows, depth and columns that reach each driver with ragged edges: dot products both ways and in parts, sums of rows,
# tiles with the weight in place and copied, several groups of tiles, and the blocked product with its depth cut.
DRIVERS = [
    (1, 576, 195), (3, 70, 1030), (12, 384, 77), (31, 700, 130), (203, 333, 2), (2, 9000, 37), (1, 300, 1111),
    (7, 515, 600), (40, 96, 200), (200, 64, 330), (333, 100, 41), (230, 2100, 260), (13, 9001, 20), (5, 7, 9),
]  # fmt: skip


def both_layouts(array):
    return array, array.mT.copy().mT


@pytest.mark.parametrize(("rows", "depth", "columns"), DRIVERS)
@both_types
def test_each_driver(dtype, rows, depth, columns):
    def products(a, b, bias):
        return [matmul(x, y, offsets) for x, offsets in zip(both_layouts(a), (bias, None)) for y in both_layouts(b)]  # noqa: B905

    check(dtype, products, random_array(0, rows, depth), random_array(1, depth, columns), random_array(2, columns))


def assert_rounded_once(left, right, bias):
    """Within half a unit in the last place of the exact result, but for float32's own error, and on any threads."""
    exact = left.astype(np.float64) @ right.astype(np.float64) + (0 if bias is None else bias.astype(np.float64))
    allowed = np.abs(exact) * float(ml_dtypes.finfo(left.dtype).eps) / 2 + 1e-5 * np.abs(exact).max()
    for name in _kernels.instruction_sets():
        _kernels.select(name)
        _kernels.set_num_threads(1)
        result = matmul(left, right, bias)
        assert result.dtype == left.dtype
        assert (np.abs(result.astype(np.float64) - exact) <= allowed).all(), name
        for threads in (2, 3, 16):
            _kernels.set_num_threads(threads)
            assert matmul(left, right, bias).tobytes() == result.tobytes(), f"{name} on {threads} threads"


half_types = pytest.mark.parametrize("dtype", [ml_dtypes.bfloat16, np.float16])


@pytest.mark.parametrize(("rows", "depth", "columns"), DRIVERS)
@half_types
def test_each_driver_rounds_16_bit_types_once(dtype, rows, depth, columns):
    left, right, bias = (
        random_array(seed, *size).astype(dtype)
        for seed, size in enumerate([(rows, depth), (depth, columns), (columns,)])
    )
    for x, offsets in zip(both_layouts(left), (bias, None), strict=True):
        for y in both_layouts(right):
            assert_rounded_once(x, y, offsets)


@half_types
@settings(max_examples=40)
@given(SIZES, SIZES, SIZES, st.sampled_from([((2,), ()), ((), (2,)), ((3,), (3,))]), LAYOUTS, LAYOUTS)
def test_16_bit_stacks_in_any_layout(dtype, rows, depth, columns, batches, lay_left, lay_right):
    left, right = random_array(0, *batches[0], rows, depth), random_array(1, *batches[1], depth, columns)
    assert_rounded_once(
        lay_left(left.astype(dtype)), lay_right(right.astype(dtype)), random_array(2, columns).astype(dtype)
    )


@linux_only
@in_own_process
def test_a_16_bit_weight_is_never_widened_whole():
    weight = np.ones((8192, 2048), ml_dtypes.bfloat16)
    for name in _kernels.instruction_sets()[1:]:
        _kernels.select(name)
        with peaking_below(25):
            for rows in (1, 20, 64):
                assert (matmul(weight[:rows], weight.T) == 2048).all()


@pytest.mark.parametrize("kernels", _kernels.instruction_sets())
@pytest.mark.parametrize(("rows", "columns"), [(40, 70), (70, 40)])
def test_only_bfloat16_hardware_takes_subnormals_for_zero(kernels, rows, columns):
    left, right = (
        np.full((rows, 64), 2.0**-130, ml_dtypes.bfloat16),
        np.full((64, columns), 2.0**100, ml_dtypes.bfloat16),
    )
    _kernels.select(kernels)
    assert (matmul(left, right) == (0 if kernels in ("avx512bf16", "amx") else 2.0**-24)).all()


# The 16-lane test build has a model of the tiles in place of the hardware.
TILES = [name for name in _kernels.instruction_sets() if name in ("amx", "lanes16")]


@pytest.fixture(params=TILES)
def tiles(request):
    _kernels.select(request.param)
    yield
    torch.set_float32_matmul_precision("highest")


@pytest.mark.usefixtures("tiles")
@pytest.mark.parametrize(("rows", "columns"), [(40, 70), (70, 40)])
def test_tiles_give_the_bits_of_their_model(rows, columns):
    left, right = (
        random_array(seed, *size).astype(ml_dtypes.bfloat16).astype(np.float32)
        for seed, size in enumerate([(rows, 96), (96, columns)])
    )
    modelled = np.zeros((rows, columns), np.float32)
    for first in range(0, 96, 32):
        even, odd = (sum(left[:, k, None] * right[k] for k in range(first + half, first + 32, 2)) for half in (0, 1))
        modelled += even + odd
    torch.set_float32_matmul_precision("medium")
    np.testing.assert_array_equal(matmul(left, right), modelled)


@pytest.mark.usefixtures("tiles")
@pytest.mark.parametrize(
    ("precision", "least", "most"), [("highest", 0, 1e-6), ("high", 1e-6, 2e-5), ("medium", 1e-4, 6e-3)]
)
def test_a_lower_precision_is_used_and_keeps_its_bound(precision, least, most):
    left, right = random_array(0, 150, 200), random_array(1, 200, 170)
    exact = left.astype(np.float64) @ right
    torch.set_float32_matmul_precision(precision)
    for x in both_layouts(left):
        for y in both_layouts(right):
            assert least <= np.abs(matmul(x, y) - exact).max() / np.abs(exact).max() < most


@pytest.mark.usefixtures("tiles")
def test_an_infinity_survives_two_pieces():
    left, right = np.ones((2, 130, 130), np.float32)
    left[3, 5] = np.inf
    torch.set_float32_matmul_precision("high")
    np.testing.assert_array_equal(matmul(left, right), left.sum(1, keepdims=True) * right)
