"""Special functions, under the names that SciPy gives them."""

from __future__ import annotations

from ._ops.activations import sigmoid as expit
from ._ops.exponential import exp2, expm1, log1p, logit, xlog1py, xlogy
from ._ops.rounding import round
from ._ops.softmax import log_softmax, logsumexp, softmax
from ._ops.special_functions import (
    digamma,
    entr,
    erf,
    erfc,
    erfcx,
    erfinv,
    i0,
    i0e,
    i1,
    i1e,
    igamma,
    igammac,
    lgamma,
    log_ndtr,
    mvlgamma,
    ndtr,
    ndtri,
    polygamma,
    zeta,
)
from ._ops.trigonometry import sinc

__all__ = [
    "digamma", "entr", "erf", "erfc", "erfcx", "erfinv", "exp2", "expit", "expm1", "gammainc", "gammaincc", "gammaln",
    "i0", "i0e", "i1", "i1e", "log1p", "log_ndtr", "log_softmax", "logit", "logsumexp", "multigammaln", "ndtr",
    "ndtri", "polygamma", "psi", "round", "sinc", "softmax", "xlog1py", "xlogy", "zeta",
]  # fmt: skip

gammainc, gammaincc = igamma, igammac
gammaln, multigammaln = lgamma, mvlgamma
psi = digamma
