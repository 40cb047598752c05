"""What the operator database leaves out of linear algebra: large matrices, singular ones, and hard pivots."""

import numpy as np
import pytest
import torch

import rushlight


def matrices(shape, dtype):
    parts = np.random.default_rng(sum(shape)).normal(size=(2, *shape))
    return (parts[0] + 1j * parts[1] if np.dtype(dtype).kind == "c" else parts[0]).astype(dtype)


def assert_agree(call, *arrays):
    ours, theirs = (call(library, *map(library.tensor, arrays)) for library in (rushlight, torch))
    for got, wanted in zip(ours, theirs, strict=True):
        np.testing.assert_allclose(got.numpy(force=True), wanted.numpy(force=True), 1e-8, 1e-9, strict=True)


@pytest.mark.parametrize("dtype", [np.float64, np.complex128])
@pytest.mark.parametrize("shape", [(9, 9), (2, 70, 70), (45, 20), (20, 45), (3, 1, 30), (2, 100), (30, 1)])
def test_lu_in_blocks_and_its_gradient(shape, dtype):
    def call(library, A):
        LU, pivots = library.linalg.lu_factor(A.requires_grad_())
        return LU, pivots, *library.autograd.grad(LU.abs().square().sum(), A)

    assert_agree(call, matrices(shape, dtype))


@pytest.mark.parametrize(("dtype", "hermitian"), [(np.float64, False), (np.complex128, False), (np.complex128, True)])
@pytest.mark.parametrize("size", [2, 7, 30])
def test_ldl_of_indefinite_matrices(size, dtype, hermitian):
    def call(library, A, B):
        # A small diagonal forces 2x2 blocks.
        A = A.tril(-1) + A.diagonal(0, -2, -1).real.diag_embed() / 10
        LD, pivots = library.linalg.ldl_factor(A, hermitian=hermitian)
        assert (pivots < 0).any()
        return LD, pivots, library.linalg.ldl_solve(LD, pivots, B, hermitian=hermitian)

    assert_agree(call, matrices((4, size, size), dtype), matrices((4, size, 3), dtype))


# Regular, singular at the second pivot, and singular at the first.
MIXED = np.array([[[1.0, 2], [2, 1]], [[1, 2], [2, 4]], [[0, 0], [0, 3]]])


@pytest.mark.parametrize(
    "code",
    [
        "L.lu_factor_ex(A) + L.lu(A) + L.ldl_factor_ex(A)",
        "L.inv_ex(A).info, L.inv_ex(A).inverse[0], L.inv_ex(A).inverse.isfinite().all((1, 2))",
        "L.solve_ex(A, A[:, 0]).info, L.solve_ex(A, A[:, 0]).result[0], L.solve_ex(A, A, left=False).result[0]",
        "L.cond(A, 1), L.cond(A, 'fro')",
    ],
)
def test_singular_matrices_are_reported_and_leave_the_others_alone(code):
    assert_agree(lambda library, A: eval(code, {"L": library.linalg, "A": A}), MIXED)


@pytest.mark.parametrize(
    ("code", "says"),
    [
        ("L.lu_factor(A)", r"pivot 2 is zero in batch element \[1\]"),
        ("L.ldl_factor(A[2])", "pivot 1 is zero"),
        ("L.inv_ex(A, check_errors=True)", "singular"),
        ("L.solve_ex(A, A, check_errors=True)", "singular"),
        ("L.lu(A, pivot=False)", "pivot=False"),
        ("L.lu_solve(A[0], T([1, 3]).int(), A[0])", "one is 3"),
        ("L.lu_solve(A[0], T([1, 2]), A[0])", "int64"),
        ("L.eig(A / 0)", "infinity or NaN"),
        ("L.householder_product(A[0, :1], A[0, 0, :1])", "wide"),
        ("L.tensorinv(A)", r"\[3, 2\] and \[2\]"),
    ],
)
def test_refusals(code, says):
    for library, pattern in (torch, None), (rushlight, says):
        with pytest.raises(RuntimeError, match=pattern):
            eval(code, {"L": library.linalg, "A": library.tensor(MIXED), "T": library.tensor})


@pytest.mark.parametrize("dtype", [np.float64, np.complex128])
def test_eig_and_reflections_of_larger_matrices(dtype):
    def call(library, A):
        values, vectors = library.linalg.eig(A.requires_grad_())
        loss = values.abs().pow(3).sum() + vectors.abs().pow(4).sum()
        reflections = library.geqrf(A.detach())
        Q = library.linalg.householder_product(*reflections)
        return loss, *library.autograd.grad(loss, A), Q, library.ormqr(*reflections, A.detach(), transpose=True)

    assert_agree(call, matrices((2, 40, 40), dtype))


def test_every_named_tuple_is_one_of_pytorchs():
    for name in rushlight.return_types.__all__:
        assert getattr(rushlight.return_types, name)._fields == getattr(torch.return_types, name).__match_args__


@pytest.mark.parametrize("dtype", [np.float64, np.complex128])
@pytest.mark.parametrize(
    "code",
    [
        "L.solve(A, B), L.solve(A, B.mT, left=False), L.solve(A[0], B), L.inv(A)",
        "L.slogdet(A).logabsdet, L.det(A / 8)",
        "L.solve_triangular(C, B, upper=False), L.solve_triangular(C.mT, B.mT, upper=True, left=False)",
        "B.cholesky_solve(C), A.cholesky_solve(C.mH, upper=True), C.cholesky_inverse()",
        "(*L.qr(A[..., :50]), L.svdvals(A[..., :30]))",
        "L.lstsq(A[..., :40], B).solution, L.lstsq(A[:, :40], B[:, :40]).solution",
    ],
)
def test_blocked_solvers_to_second_order(code, dtype):
    def call(library, A, B):
        A.requires_grad_(), B.requires_grad_()
        C = library.linalg.cholesky(A @ A.mH / 70 + library.eye(70))
        results = eval(code, {"L": library.linalg, "A": A, "B": B, "C": C})
        loss = sum(each.abs().square().mean() for each in results) + B.abs().square().mean()
        grads = library.autograd.grad(loss, (A, B), create_graph=True)
        return *results, *grads, *library.autograd.grad(sum(each.abs().square().sum() for each in grads), (A, B))

    assert_agree(call, matrices((2, 70, 70), dtype) + 9 * np.eye(70), matrices((2, 70, 3), dtype))


@pytest.mark.parametrize("driver", ["gelsy", "gelsd"])
@pytest.mark.parametrize("dependence", [0, 1e-9, 1])
def test_least_squares_finds_the_rank_that_qr_alone_would_miss(dependence, driver):
    A = matrices((60, 20), np.float64)
    A[:, -1] = A[:, 0] + dependence * A[:, -1]

    def solve(library, A, B):
        # On such a matrix PyTorch's gelsy gives another rank from one call to the next, so gelsd is the oracle of both.
        found = library.linalg.lstsq(A, B, 1e-6, driver=driver if library is rushlight else "gelsd")
        return found if driver == "gelsd" else (found.solution, found.rank)

    assert_agree(solve, A, matrices((60, 2), np.float64))


@pytest.mark.parametrize(("size", "hop", "length"), [(64, 16, 500), (50, 17, 333), (16, 40, 130), (32, 1, 70)])
def test_gradients_through_frames_that_overlap_or_leave_gaps(size, hop, length):
    def call(library, signals):
        window = library.hamming_window(size, dtype=signals.dtype)
        spectra = library.stft(signals.requires_grad_(), size, hop, window=window, return_complex=True)
        back = library.istft(spectra * spectra.abs(), size, min(hop, size), window=window)
        return spectra, back, *library.autograd.grad(back.square().sum(), signals)

    assert_agree(call, matrices((2, length), np.float64))
