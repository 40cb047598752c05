"""The kernels of linear algebra against their twins."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rushlight import _kernels
from rushlight._kernels import backend, eigen, elimination, householder, triangular
from rushlight._kernels.matmul import matmul
from tests.kernels.compare import LAYOUTS, assert_matches_twin, random_array

# Around a vector, a panel and the largest triangle that is not halved.
SIZES = st.one_of(st.integers(1, 18), st.sampled_from([32, 33, 47, 65, 129, 150]))
BATCHES = st.sampled_from([(), (1,), (3,), (2, 1)])
TYPES = st.sampled_from([np.float32, np.float64])
TOLERANCES = {np.float32: 2e-5, np.float64: 1e-12}
needs_extension = pytest.mark.skipif(not backend.enabled, reason="needs the extension")


def regular(size, *batch, dtype=np.float32):
    """Its triangles are well conditioned too, with their own diagonal or with ones."""
    return (random_array(size, *batch, size, size) / (2 * size) + 2 * np.eye(size)).astype(dtype)


def shuffled(matrices):
    """With the rows in an order that calls for pivoting, and leaves no doubt about the pivots."""
    return matrices[..., np.random.default_rng(0).permutation(matrices.shape[-2]), :]


@settings(max_examples=40)
@given(SIZES, SIZES, BATCHES, BATCHES, st.booleans(), st.booleans(), LAYOUTS, TYPES)
def test_triangular_systems(size, count, batch, known_batch, upper, unit, layout, dtype):
    triangles = regular(size, *batch, dtype=dtype)
    unread = np.tri(size, k=unit - 1, dtype=bool)
    triangles[..., unread if upper else unread.T] = np.nan
    arrays = layout(layout(triangles)), layout(random_array(1, *known_batch, size, count).astype(dtype))
    assert_matches_twin(
        lambda A, B: triangular.solve(A, B, upper=upper, unit=unit), *arrays, tolerance=TOLERANCES[dtype]
    )


@settings(max_examples=20)
@given(SIZES, SIZES, BATCHES, st.booleans(), st.booleans(), LAYOUTS)
def test_complex_triangular_systems(size, count, batch, upper, unit, layout):
    triangles = regular(size, *batch, dtype=np.complex128) + 1j * regular(size).T
    unread = np.tri(size, k=unit - 1, dtype=bool)
    triangles[..., unread if upper else unread.T] = np.nan
    arrays = triangles, layout(random_array(1, size, count) + 1j * random_array(2, size, count).astype(np.float64))
    assert_matches_twin(lambda A, B: triangular.solve(A, B, upper=upper, unit=unit), *arrays, tolerance=1e-12)


@pytest.mark.parametrize("size", [3, 16])
def test_small_matrices_that_each_need_other_pivots(size):
    def results(A, B):
        packed, pivots, info = elimination.lu(A)
        solutions = [elimination.lu_solve(packed, pivots[..., None], B, transposed=flag) for flag in (False, True)]
        return packed, pivots, info, *solutions

    arrays = random_array(0, 37, size, size), random_array(1, 37, size, 2)
    assert_matches_twin(results, *(each.astype(np.float64) for each in arrays), tolerance=1e-10)


@settings(max_examples=25)
@given(SIZES, BATCHES, LAYOUTS, TYPES)
def test_cholesky_and_its_inverse(size, batch, layout, dtype):
    def results(matrices):
        factors, info = triangular.cholesky(matrices)
        return factors, info, triangular.cholesky_inverse(factors + np.triu(matrices, 1))

    matrices = regular(size, *batch, dtype=dtype)
    matrices[..., ~np.tri(size, dtype=bool)] = np.nan
    assert_matches_twin(results, layout(layout(matrices)), tolerance=TOLERANCES[dtype])


@pytest.mark.parametrize("value", [-1, 0, np.nan, np.inf])
@pytest.mark.parametrize(("size", "place"), [(70, 0), (70, 20), (70, 69), (6, 0), (6, 4)])
def test_cholesky_stops_at_the_first_minor_that_is_not_positive(size, place, value):
    matrices = regular(size, 2)
    matrices[1, place, place] = value
    assert_matches_twin(triangular.cholesky, matrices)
    assert triangular.cholesky(matrices)[1].tolist() == [0, place + 1]


@settings(max_examples=25)
@given(SIZES, SIZES, BATCHES, LAYOUTS)
def test_lu_of_any_shape(rows, columns, batch, layout):
    matrices = random_array(0, *batch, rows, columns).astype(np.float64)
    assert_matches_twin(elimination.lu, layout(matrices), tolerance=1e-11)


@settings(max_examples=25)
@given(SIZES, SIZES, BATCHES, BATCHES, st.booleans(), TYPES)
def test_general_systems_and_determinants(size, count, batch, known_batch, transposed, dtype):
    def results(matrices, known):
        packed, pivots, _ = elimination.lu(matrices)
        unknown = elimination.lu_solve(packed, pivots[..., None], known, transposed=transposed)
        np.testing.assert_allclose((matrices.mT if transposed else matrices) @ unknown - known, 0, atol=1e-4)
        order = elimination.row_order(pivots, size)
        return packed, order, unknown, elimination.det(matrices / 2), *elimination.slogdet(matrices)

    arrays = shuffled(regular(size, *batch, dtype=dtype)), random_array(1, *known_batch, size, count).astype(dtype)
    assert_matches_twin(results, *arrays, tolerance=TOLERANCES[dtype])


@pytest.mark.parametrize(("size", "place"), [(40, 25), (7, 2)])
def test_lu_goes_on_after_a_zero_pivot(size, place):
    matrices = shuffled(regular(size, 2))
    matrices[1, :, place] = 0
    assert_matches_twin(lambda A: (*elimination.lu(A), elimination.det(A / 2), *elimination.slogdet(A)), matrices)
    assert elimination.lu(matrices)[2].tolist() == [0, place + 1]


@pytest.mark.parametrize(("dtype", "large"), [(np.float32, 2.0**100), (np.float64, 2.0**1000)])
def test_a_determinant_does_not_overflow_on_the_way(dtype, large):
    matrix = np.diag([large] * 12 + [1 / large] * 12 + [-3]).astype(dtype)
    assert elimination.det(matrix) == pytest.approx(-3)


@settings(max_examples=30)
@given(SIZES, SIZES, BATCHES, st.booleans(), LAYOUTS)
def test_qr_of_any_shape(rows, columns, batch, complete, layout):
    matrices = layout(random_array(0, *batch, rows, columns).astype(np.float64))
    assert_matches_twin(
        lambda A: (*householder.qr(A, complete=complete), *householder.reflections(A)), matrices, tolerance=1e-11
    )


@pytest.mark.parametrize("scale", [1e-30, 1, 1e30])
def test_qr_of_columns_that_are_zero_or_whose_squares_are_out_of_range(scale):
    matrix = random_array(0, 200, 70) * np.float32(scale)
    matrix[:, 20], matrix[1:, 0] = 0, 0
    assert_matches_twin(lambda A: (householder.qr(A)[0], householder.qr(A)[1] / scale), matrix)


def test_matrices_and_batches_that_are_shared_among_threads():
    def results(A, many):
        factors = triangular.cholesky(A)[0]
        solved = triangular.cholesky_solve(factors, A), triangular.cholesky_solve(factors, A[:, :1])
        small = elimination.lu(many)[0], triangular.cholesky(many)[0], eigen.eigh(many, upper=False, vectors=False)[0]
        return factors, *solved, triangular.cholesky_inverse(factors), elimination.lu(A)[0], *householder.qr(A), *small

    assert_matches_twin(results, regular(400), regular(5, 400))


@pytest.mark.parametrize("shape", [(2, 120, 20), (20, 120), (500, 6, 3)])
@pytest.mark.parametrize("full", [False, True])
def test_svd_of_long_matrices_and_long_batches(shape, full):
    def results(A):
        U, S, Vh = eigen.svd(A, full=full, vectors=True)
        rank = S.shape[-1]
        np.testing.assert_allclose((U[..., :rank] * S[..., None, :]) @ Vh[..., :rank, :], A, atol=1e-12)
        return abs(U), S, abs(Vh), *eigen.svd(A, full=False, vectors=False)

    assert_matches_twin(results, random_array(0, *shape).astype(np.float64), tolerance=1e-11)


@settings(max_examples=30)
@given(st.sampled_from([16, 37, 3000]), *[st.integers(1, 9)] * 3, LAYOUTS, LAYOUTS, TYPES)
def test_products_of_many_small_matrices(batch, rows, depth, columns, left_layout, right_layout, dtype):
    left, right = random_array(0, batch, rows, depth).astype(dtype), random_array(1, batch, depth, columns)
    assert_matches_twin(matmul, left_layout(left), right_layout(right.astype(dtype)), tolerance=TOLERANCES[dtype])


@settings(max_examples=30)
@given(SIZES, SIZES, SIZES, BATCHES, BATCHES, LAYOUTS, st.sampled_from([np.complex64, np.complex128]))
def test_complex_products(rows, depth, columns, batch, right_batch, layout, dtype):
    shapes = (*batch, rows, depth), (*right_batch, depth, columns)
    arrays = (layout((random_array(0, *shape) + 1j * random_array(1, *shape)).astype(dtype)) for shape in shapes)
    assert_matches_twin(matmul, *arrays)


@pytest.mark.parametrize("layout", [np.ascontiguousarray, np.asfortranarray])
def test_a_large_complex_matrix_times_a_vector_on_either_side(layout):
    matrix = layout(random_array(0, 50, 60) + 1j * random_array(1, 50, 60))
    assert_matches_twin(lambda A: (matmul(A[:2], A.T), matmul(A[:, :1].T, A), matmul(A, A[:1].T)), matrix)


@needs_extension
@pytest.mark.parametrize(
    "code",
    [
        "lu_solve(A, ints(1, 4, 3), False, A, A.copy())",
        "lu_solve(A, ints(0, 2, 3), False, A, A.copy())",
        "lu_solve(A, ints(1, 2), False, A, A.copy())",
        "row_order(ints(1, 4)[None], np.empty((1, 3), np.int64))",
        "solve_triangular(A, True, False, A[:2], A[:2].copy())",
        "solve_triangular(A, True, False, A, A[:2].copy())",
        "solve_complex_triangular(np.dstack([A, A]), True, False, np.dstack([A, A])[:2], np.dstack([A, A])[:2])",
        "distances(A[None], A[None, :2], True, A[None].copy())",
        "weighted_gaps(A[None], A[None], True, A[None, :2], A[None].copy())",
        "cholesky(A[:2], A[:2].copy(), ints(0))",
        "lu(A, A.copy(), ints(0, 0), ints(0))",
        "multiply_reflections(A, A[0], 2, A[:2].copy())",
    ],
)
def test_arrays_that_do_not_fit_are_refused(code):
    names = vars(_kernels.backend.native) | {"A": regular(3), "np": np, "ints": lambda *each: np.array(each, np.int32)}
    with pytest.raises(ValueError, match=r"fit|range|square"):
        eval(code, names)
