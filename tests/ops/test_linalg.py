"""What the sample table cannot show: bad input, singular matrices, and results that are not unique."""

import pickle

import pytest

import rushlight as torch
from rushlight import linalg
from rushlight.testing import assert_close


@pytest.mark.parametrize("shape", [(2, 3, 6), (6, 3), (0, 3)])
def test_full_svd_completes_both_bases(shape):
    A = torch.randn(shape, dtype=torch.float64)
    U, S, Vh = linalg.svd(A)
    count = S.shape[-1]
    assert_close((U[..., :count] * S.unsqueeze(-2)) @ Vh[..., :count, :], A)
    for basis, size in ((U, shape[-2]), (Vh, shape[-1])):
        assert_close(basis @ basis.mT, torch.eye(size, dtype=A.dtype).expand(*shape[:-2], size, size))


@pytest.mark.parametrize(
    ("op", "value"),
    [(linalg.inv, 0), (linalg.cholesky, -1), (linalg.cholesky, torch.nan), (linalg.svdvals, torch.nan)],
)
def test_a_numerical_failure_raises_linalg_error(op, value):
    with pytest.raises(linalg.LinAlgError, match=op.__name__):
        op(torch.stack([torch.eye(2), torch.eye(2) * value]))


def test_an_infinity_spoils_only_its_own_singular_values():
    values = linalg.svdvals(torch.stack([torch.eye(3), torch.full((3, 3), torch.inf)]))
    assert values[0].tolist() == [1, 1, 1]
    assert values[1].isnan().all()


def test_determinants_of_a_batch_with_a_singular_matrix_have_cofactors_as_gradient():
    A = torch.tensor([[[1.0, 2], [2, 4]], [[1, 2], [3, 4]]], requires_grad=True)
    A.det().sum().backward()
    assert_close(A.grad, torch.tensor([[[4.0, -2], [-2, 1]], [[4, -3], [-2, 1]]]))


def test_a_zero_beta_hides_nan():
    assert torch.addmm(torch.full((2,), torch.nan), torch.eye(2), torch.eye(2), beta=0).equal(torch.eye(2))


@pytest.mark.parametrize(
    "op",
    [torch.matmul, torch.mm, torch.inner, torch.tensordot, linalg.solve, lambda a, b: torch.addmm(b, a, a)],
)
def test_matrix_products_do_not_promote(op):
    with pytest.raises(RuntimeError, match="same dtype"):
        op(torch.eye(2), torch.eye(2).double())


def test_named_results_can_be_pickled():
    for result in (torch.svd(torch.eye(2)), linalg.eigh(torch.eye(2))):
        copy = pickle.loads(pickle.dumps(result))
        assert type(copy) is type(result)
        assert_close(copy, result)
