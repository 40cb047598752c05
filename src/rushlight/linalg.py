"""Linear algebra on matrices, and on batches of them in the last two dimensions."""

from . import _late
from ._ops.decompositions import cholesky, cholesky_ex, eigh, eigvalsh, qr, svd, svdvals
from ._ops.determinants import det, slogdet
from ._ops.least_squares import lstsq, matrix_rank, pinv
from ._ops.matrices import LinAlgError
from ._ops.matrix_functions import matrix_exp, matrix_power, multi_dot
from ._ops.matrix_norms import matrix_norm, norm
from ._ops.norms import vector_norm
from ._ops.products import matmul
from ._ops.solvers import inv, solve, solve_triangular
from ._ops.vector_products import linalg_cross as cross
from ._ops.vector_products import vecdot

__all__ = [
    "LinAlgError",
    "cholesky",
    "cholesky_ex",
    "cross",
    "det",
    "eigh",
    "eigvalsh",
    "inv",
    "lstsq",
    "matmul",
    "matrix_exp",
    "matrix_norm",
    "matrix_power",
    "matrix_rank",
    "multi_dot",
    "norm",
    "pinv",
    "qr",
    "slogdet",
    "solve",
    "solve_triangular",
    "svd",
    "svdvals",
    "vecdot",
    "vector_norm",
]

_late.explain_missing_names(__name__)
