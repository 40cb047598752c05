"""The kernels for any type and strides against NumPy, bit for bit, at sizes that are shared out among threads."""

import itertools

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rushlight import _kernels
from rushlight._kernels import (
    along_axis,
    arrays,
    backend,
    elementwise,
    integers,
    matmul,
    reduce,
    scatter,
    sorting,
    ufuncs,
)
from rushlight._kernels.index_keys import coordinates_of_nonzero, repeated_positions
from rushlight._kernels.value_checks import extremes, first_outside

pytestmark = pytest.mark.skipif(bool(backend.missing_reason), reason="there are no kernels to compare")

INTEGERS = ["u1", "i1", "i2", "i4", "i8"]
NUMBERS = ["?", *INTEGERS, "f4", "f8"]
TYPES = st.sampled_from([*NUMBERS, "f2", ml_dtypes.bfloat16, "c8", "c16"])
SHAPES = st.sampled_from(
    [(1, 1, 1), (2, 5, 3), (1, 1100, 64), (3, 700, 33), (40, 900, 2), (1, 70_001, 1), (70, 9, 130)]
)
LARGE_SHAPES = st.sampled_from([(1, 1, 140_003), (3, 700, 67), (90, 800, 2), (2, 3, 24_001), (70, 17, 130)])
LAYOUTS = st.sampled_from(
    [
        lambda a: a.copy(),
        lambda a: a.copy(),
        lambda a: a.T.copy().T,
        lambda a: a.mT.copy().mT,
        lambda a: np.repeat(a, 2, -1)[..., ::2],
        lambda a: a[..., ::-1, ::-1].copy()[..., ::-1, ::-1],
    ]
)
AXES = st.sets(st.integers(0, 2)).map(sorted).map(tuple)


def draw(shape, dtype, seed=0):
    """Integers over their whole range, and floats whose sums depend on their order."""
    random, dtype = np.random.default_rng(seed), np.dtype(dtype)
    if dtype.kind in "iu":
        return random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)
    return random.random(shape) < 0.5 if dtype.kind == "b" else (0.5 + random.random(shape)).astype(dtype)


def expanded(array, axes):
    return np.broadcast_to(array[tuple(slice(1 if axis in axes else None) for axis in range(array.ndim))], array.shape)


def assert_gives(expected, function):
    for kernels, threads in (("numpy", 1), *[(_kernels.instruction_sets()[-1], count) for count in (1, 3)]):
        _kernels.select(kernels)
        _kernels.set_num_threads(threads)
        got = function()
        assert (got.shape, got.dtype) == (expected.shape, expected.dtype)
        assert got.tobytes() == expected.tobytes(), f"{kernels} on {threads} threads"


@settings(max_examples=80)
@given(
    SHAPES,
    st.integers(0, 2),
    TYPES,
    LAYOUTS,
    LAYOUTS,
    AXES,
    st.sampled_from([None, np.add, np.multiply, np.maximum, np.minimum]),
    st.data(),
)
def test_gather_and_scatter(shape, axis, dtype, table_layout, layout, repeated, join, data):
    spare, length = data.draw(st.integers(0, 1)), data.draw(st.sampled_from([1, 7, max(shape[axis] // 3, 2)]))
    table = draw([length if each == axis else size + spare for each, size in enumerate(shape)], dtype)
    index = np.random.default_rng(1).integers(length, size=shape, dtype=data.draw(st.sampled_from(["i4", "i8"])))
    index, values = expanded(layout(index), repeated), expanded(layout(draw(shape, dtype, 2)), data.draw(AXES))
    key = along_axis.key_along(index, axis)
    assert_gives(table[key], lambda: along_axis.gather(table_layout(table), index, axis))

    expected = arrays.widen(table).copy()
    with np.errstate(all="ignore"):
        if join is None:
            expected[tuple(np.broadcast_to(each, shape).ravel() for each in key)] = arrays.widen(values).ravel()
        else:
            join.at(expected, key, arrays.widen(values))
        expected = expected.astype(dtype)

    def scattered():
        scatter.scatter_along(result := table_layout(table), axis, index, values, join)
        return result

    assert_gives(expected, scattered)


@pytest.mark.parametrize("join", [np.maximum, np.minimum])
@pytest.mark.parametrize("repeated", [(), (1,)])
def test_a_nan_wins_a_scattered_extreme(join, repeated):
    table, values = np.ones((3, 20), "f4"), np.ones((4, 20), "f4")
    table[0] = values[1] = np.nan
    index = expanded(np.repeat([[0], [1], [1], [2]], 20, 1), repeated)
    scatter.scatter_along(table, 0, index, values, join)
    assert np.isnan(table[:2]).all()
    assert (table[2] == 1).all()


def keys_of(shape):
    random, everything = np.random.default_rng(0), slice(None)

    def index(axis, *size):
        return random.integers(-shape[axis], shape[axis], size)

    def mask(*axes):
        return random.random([shape[axis] for axis in axes]) < 0.6

    return [
        (index(0, 90),),
        (everything, index(1, 8, 9).astype("i4")),
        (everything, everything, index(2, 50)),
        (index(0, 600), index(1, 600)),
        (index(0, 30, 1), everything, index(2, 20)),
        (everything, index(1, 400), abs(index(2, 1)) // 2),
        (index(0, 9000), index(1, 9000), index(2, 9000)),
        (mask(0),),
        (mask(0, 1),),
        (mask(0, 1, 2),),
        (everything, mask(1, 2)),
        (everything, everything, mask(2)),
        (mask(0, 1), index(2, 1)),
        (np.zeros(shape[0], bool),),
        (index(0, 0), index(1, 0)),
    ]


@settings(max_examples=100)
@given(
    st.sampled_from(keys_of((30, 41, 36))), st.sampled_from(["?", "i2", "i8", "f4", "c8"]), LAYOUTS, st.integers(0, 3)
)
def test_keys_of_masks_and_indices(key, dtype, layout, broadcast_axes):
    table = draw((30, 41, 36), dtype)
    assert_gives(picked := table[key], lambda: along_axis.pick(layout(table), key))
    values = draw(picked.shape[broadcast_axes:], dtype, 1) if picked.ndim > broadcast_axes else draw((1,), dtype, 1)
    written, summed = table.copy(), table.copy()
    written[key] = values
    np.add.at(summed, key, np.broadcast_to(values, picked.shape))
    for expected, change in ((written, scatter.write_picked), (summed, scatter.add_picked)):
        assert_gives(expected, lambda change=change: (change(result := layout(table), key, values), result)[1])


@pytest.mark.parametrize("wrong", [10, -11, 2**62, -(2**63)])
def test_kernels_check_their_indices(wrong):
    table, index, values = np.zeros((10, 16), "f4"), np.zeros((50_000, 1), "i8"), np.zeros((50_000, 16), "f4")
    index[-7] = wrong
    _kernels.select(_kernels.instruction_sets()[-1])
    _kernels.set_num_threads(3)
    assert first_outside(index, -10, 10) == wrong
    for each in (index, np.repeat(index, 16, 1)):
        with pytest.raises(IndexError, match=str(wrong)):
            backend.native.strided_gather(table, each, 0, values)
        with pytest.raises(IndexError, match=str(wrong)):
            backend.native.strided_scatter(table, each, 0, values, 1, 3)
    with pytest.raises(ValueError, match="too small"):
        backend.native.strided_gather(table[:, :5], index, 0, values)
    with pytest.raises(ValueError, match="out of range"):
        backend.native.largest_in_bags(
            table, index[:, 0], np.array([0, len(index)]), None, False, np.empty((1, 16), "i8")
        )


def test_kernels_leave_overlapping_arrays_to_numpy():
    memory = np.arange(200_001)
    assert not backend.native.strided_copy(memory[1:], memory[:-1])
    assert not backend.native.apply_ufunc(np.add, (memory[:-1], memory[:-1]), memory[1:])
    assert not backend.native.strided_scatter(memory[:9], np.zeros(9, "i8"), 0, memory[5:14], 0, 1)
    assert (memory == np.arange(200_001)).all()


@pytest.mark.parametrize(("source", "target"), [*itertools.product(NUMBERS, NUMBERS), ("c16", "c16")])
def test_copies_and_conversions(source, target):
    values = draw((3, 130, 101), source)
    values = values * 80 if values.dtype.kind == "f" else values
    for view in (
        values,
        values.transpose(2, 0, 1),
        values.transpose(1, 2, 0),
        values[..., ::-1],
        expanded(values, (2,)),
    ):
        out = np.empty(view.shape, target)
        assert backend.native.strided_copy(out, view)
        np.testing.assert_array_equal(out, view.astype(target))


@settings(max_examples=60)
@given(
    st.sampled_from(sorted(ufuncs._OF_INTEGERS, key=lambda function: function.__name__)),
    LARGE_SHAPES,
    st.sampled_from(INTEGERS),
    LAYOUTS,
    LAYOUTS,
    AXES,
)
def test_element_wise_functions(function, shape, dtype, first_layout, layout, repeated):
    operands = [first_layout(draw(shape, dtype)), expanded(layout(draw(shape, dtype, 1) % 7 + 1), repeated)][
        : function.nin
    ]
    with np.errstate(all="ignore"):
        expected = function(*operands)
    assert_gives(expected, lambda: elementwise.evaluate(function, operands))
    assert ufuncs.apply(function, operands) is not None
    if expected.dtype == operands[0].dtype:
        assert_gives(expected, lambda: elementwise.evaluate(function, [x := operands[0].copy(), *operands[1:]], (), x))


@settings(max_examples=40)
@given(LARGE_SHAPES, st.sampled_from(["?", *INTEGERS]), LAYOUTS, AXES, AXES)
def test_choices_and_clamps(shape, dtype, layout, first_repeated, repeated):
    mask, x, y = (
        draw(shape, "?", 3),
        expanded(layout(draw(shape, dtype)), first_repeated),
        expanded(draw(shape, dtype, 1), repeated),
    )
    assert_gives(np.where(mask, x, y), lambda: elementwise.choose(mask, x, y))
    assert_gives(np.where(mask, x, y), lambda: elementwise.choose(mask, x, target := y.copy(), target))
    high = np.array(100, dtype)
    for function in (np.maximum, np.minimum):
        assert_gives(function(x, high), lambda function=function: elementwise.evaluate(function, (x, high)))
    assert_gives(np.minimum(np.maximum(x, y), high), lambda: elementwise.evaluate(ufuncs.clamp, (x, y, high)))


@pytest.mark.parametrize("dtype", INTEGERS)
@pytest.mark.parametrize("kernels", _kernels.instruction_sets())
def test_clamp_between_numbers(kernels, dtype):
    x, span = draw((140_003,), dtype), np.iinfo(dtype)
    low, high = np.array(span.min // 2 + 3, dtype), np.array(span.max // 2, dtype)
    _kernels.select(kernels)
    np.testing.assert_array_equal(elementwise.evaluate(ufuncs.clamp, (x, low, high)), np.clip(x, low, high))


@settings(max_examples=30)
@given(LARGE_SHAPES, st.sampled_from(["?", *INTEGERS]), LAYOUTS, AXES.filter(len))
def test_reductions(shape, dtype, layout, axes):
    array = layout(draw(shape, dtype))
    assert_gives(array.sum(axes, np.int64, keepdims=True), lambda: reduce.integer_sum(array, axes))
    assert_gives(array.max(axes, keepdims=True), lambda: reduce.extreme(array, axes, True))
    assert_gives(array.min(axes, keepdims=True), lambda: reduce.extreme(array, axes, False))
    assert extremes(array) == (array.min(), array.max())
    rare = layout(draw(shape, "i2") > 32_700)
    assert_gives(rare.any(axes, keepdims=True), lambda: reduce.test(np.logical_or, rare, axes))
    assert_gives((~rare).all(axes, keepdims=True), lambda: reduce.test(np.logical_and, ~rare, axes))


@pytest.mark.parametrize("dtype", INTEGERS)
@pytest.mark.parametrize("bits", [1, 9, 10, 23, 24, 40, 64])
def test_products_are_exact_and_wrap_around(dtype, bits):
    left, right = (draw(shape, "i8", seed) >> 64 - bits for seed, shape in enumerate([(2, 20, 64), (64, 30)]))
    left[0, 0], right[:, 0], right[0, 0] = left.min(), right.min(), right.min() + 1
    left, right = left.astype(dtype), right.astype(dtype)
    assert_gives(left @ right, lambda: matmul.matmul(left, right))


@pytest.mark.parametrize("dtype", NUMBERS)
@pytest.mark.parametrize("shape", [(70, 1), (5000, 1), (33, 90), (1, 200)])
def test_sorting_is_stable_and_searching_agrees(dtype, shape):
    array = draw(shape, dtype)
    # Ties, and keys that differ only in the last bits while others span the whole range.
    array.flat[::3] = array.flat[0]
    if dtype in ("f4", "f8"):
        array.flat[1::7] = 1 + np.finfo(dtype).eps * (np.arange(len(array.flat[1::7]))[::-1] % 5)
        array.flat[2:60:6] = [0.0, -0.0, np.nan, np.inf, -np.inf, -np.nan, 0.0, -1e30, -1e-40, np.nan]
    elif dtype == "i8":
        array.flat[1::7] = np.arange(len(array.flat[1::7]))[::-1] % 5
    ascending = array.argsort(0, kind="stable")
    assert_gives(ascending, lambda: sorting.argsort(array, 0))
    assert_gives(len(array) - 1 - array[::-1].argsort(0, kind="stable")[::-1], lambda: sorting.argsort(array, 0, True))
    for sequences, right in itertools.product((np.sort(array, 0).T, array.T), (False, True)):
        _kernels.select("numpy")
        assert_gives(
            sorting.bisect(sequences, array.T, right), lambda s=sequences, r=right: sorting.bisect(s, array.T, r)
        )


@pytest.mark.parametrize("rows", [1, 3, 500, 30_000])
@pytest.mark.parametrize("dtype", ["u1", "f4"])
def test_concatenation(rows, dtype):
    pieces = [draw((rows, max(1, width // rows)), dtype, width) for width in (1, 170_000, 2 * rows, 9001)]
    expected = np.concatenate(pieces, 1)
    _kernels.select(_kernels.instruction_sets()[-1])
    _kernels.set_num_threads(3)
    whole = np.zeros_like(expected)
    assert along_axis.concatenate_into(whole, pieces, 1)
    np.testing.assert_array_equal(whole, expected)


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
@pytest.mark.parametrize("nan_wins", [False, True])
def test_the_first_largest_of_each_bag(dtype, nan_wins):
    table, rows = draw((300, 37), dtype).round(1), np.random.default_rng(0).integers(300, size=2000)
    table[::11, ::2] = np.nan
    weights = np.resize(np.array([1, -1, 2], dtype), 2000) if nan_wins else None
    entries = table[rows] * (weights[:, None] if nan_wins else 1)
    starts = np.array([0, 0, *range(3, 2000, 9), 2000, 2000])
    expected = np.zeros((len(starts) - 1, 37), np.int64)
    for best, (start, end) in zip(expected, itertools.pairwise(starts), strict=True):
        for k in range(start, end):
            old = entries[best, np.arange(37)]
            best[(entries[k] > old) | (k == start) | (nan_wins & np.isnan(entries[k]) & ~np.isnan(old))] = k
    assert_gives(expected, lambda: sorting.largest_in_bags(table, rows, starts, weights, nan_wins))


@settings(max_examples=40)
@given(SHAPES, st.integers(0, 2), st.sampled_from(NUMBERS), LAYOUTS, st.booleans())
def test_scans_and_coordinates(shape, axis, dtype, layout, largest):
    array = layout(draw(shape, dtype))
    if array.dtype.kind == "f":
        array = array.round(1)
        array.flat[5::301] = np.nan
    else:
        wide = array.astype("i8")
        assert_gives(wide.cumsum(axis), lambda: along_axis.accumulate(np.add, layout(wide), axis, False))
    _kernels.select("numpy")
    assert_gives(sorting.running_extremes(array, axis, largest), lambda: sorting.running_extremes(array, axis, largest))
    assert_gives(np.array((array > 0.9).nonzero()), lambda: coordinates_of_nonzero(array > 0.9))


@pytest.mark.parametrize("dtype", ["i4", "i8"])
@pytest.mark.parametrize(("length", "most"), [(5, 3), (1, 90_000), (3, 70_000), (2000, 200), (100_000, 2)])
def test_repeated_positions(length, most, dtype):
    counts = np.random.default_rng(0).integers(most, size=length, dtype=dtype)
    assert_gives(np.arange(length, dtype=dtype).repeat(counts), lambda: repeated_positions(counts, length))


@pytest.mark.parametrize("function", [np.add, np.multiply, np.divide])
def test_complex_arithmetic_has_the_same_bits_on_any_thread_count(function):
    x, y = (draw(shape, "f4").view("c8") for shape in [(301, 402), (402,)])
    results = []
    for threads in (1, 2, 3):
        _kernels.set_num_threads(threads)
        results.append(ufuncs.apply(function, (x, y)))
    np.testing.assert_allclose(results[0], function(x, y), rtol=1e-6)
    assert len({each.tobytes() for each in results}) == 1


@pytest.mark.parametrize("bits", [1, 11, 12, 23, 34, 44, 45, 62])
@pytest.mark.parametrize("count", [2047, 2048, 70_001])
def test_long_rows_sort_stably_whatever_the_width_of_their_keys(bits, count):
    keys = np.random.default_rng(bits).integers(0, 2**bits, count) - 5
    keys[:2] = -5, 2**bits - 6
    keys[count // 2 :: 3] = keys[7]
    assert_gives(keys.argsort(kind="stable"), lambda: sorting.argsort(keys, 0))
    assert_gives((-keys).argsort(kind="stable"), lambda: sorting.argsort(keys, 0, True))


@settings(max_examples=60)
@given(LARGE_SHAPES, st.sampled_from(NUMBERS), LAYOUTS, st.integers(0, 2), st.booleans())
def test_positions_of_extremes(shape, dtype, layout, axis, largest):
    array = draw(shape, dtype)
    array[draw(shape, "?", 1)] = array.flat[0]  # ties
    if array.dtype.kind == "f":
        rare = draw(shape, "i1", 2)
        array[rare > 120], array[rare < -120], array[rare == 0] = np.nan, -np.inf, np.inf
    expected = (np.argmax if largest else np.argmin)(array, axis, keepdims=True)
    assert_gives(expected, lambda: reduce.extreme_position(layout(array), axis, largest))


@settings(max_examples=20)
@given(LARGE_SHAPES, st.sampled_from(INTEGERS), LAYOUTS, AXES.filter(len))
def test_products_along_axes_wrap_around(shape, dtype, layout, axes):
    array = layout(draw(shape, dtype) | 1)
    assert_gives(array.prod(axes, dtype, keepdims=True), lambda: reduce.product(array, axes))


@pytest.mark.parametrize("dtype", INTEGERS)
@pytest.mark.parametrize("kernels", _kernels.instruction_sets())
@pytest.mark.parametrize("place", [0, 70_000, -1])
def test_limits_are_found_anywhere(place, kernels, dtype):
    array, span = draw((140_003,), dtype) % 9 + 3, np.iinfo(dtype)
    array[place], array[place - 1] = span.min, span.max
    _kernels.select(kernels)
    assert extremes(array) == (span.min, span.max)


@pytest.mark.parametrize("dtype", [*INTEGERS, "u2"])
@pytest.mark.parametrize(("first", "step"), [(0, 1), (7, -3), (2**62, -(2**40) - 1)])
def test_counting_wraps_around(first, step, dtype):
    expected = (first + step * np.arange(140_003)).astype(dtype)
    assert_gives(expected, lambda: integers.count_up(first, step, 140_003, np.dtype(dtype)))


@pytest.mark.parametrize(
    ("function", "dtype"),
    [
        (function, dtype)
        for functions, dtypes in ((ufuncs._OF_FLOATS, ["f4", "f8"]), (ufuncs._OF_COMPLEX, ["c8", "c16"]))
        for function in sorted(functions, key=lambda function: function.__name__)
        for dtype in dtypes
    ],
)
def test_shared_functions_of_floats_and_complex_numbers(function, dtype):
    x, y = (draw((40_004,), "f8", seed).astype(dtype) - 1 for seed in range(2))
    x[::4] *= 1j if x.dtype.kind == "c" else 1
    x[:5], y[3:8] = (np.nan, np.inf, -np.inf, 0, -0.0), 0
    for operands in [(x, y), (2, x), (x, 0.25)] if function.nin == 2 else [(x,)]:
        with np.errstate(all="ignore"):
            expected = function(*operands)
        np.testing.assert_array_equal(ufuncs.apply(function, operands), expected, strict=True)
