"""The Kullback-Leibler divergence, for the pairs of distributions that have a formula."""

from __future__ import annotations

import functools
import math
import warnings
from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar

from .._functions import where
from .._tensor import Tensor
from ..linalg import solve_triangular
from ..nn.functional import logsigmoid
from .bernoulli import Bernoulli
from .beta import Beta
from .binomial import Binomial
from .categorical import Categorical
from .cauchy import Cauchy
from .continuous_bernoulli import ContinuousBernoulli
from .dirichlet import Dirichlet
from .distribution import Distribution
from .exp_family import ExponentialFamily
from .exponential import Exponential
from .gamma import Gamma
from .geometric import Geometric
from .gumbel import Gumbel
from .independent import Independent
from .laplace import Laplace
from .lowrank_multivariate_normal import LowRankMultivariateNormal
from .multivariate_normal import MultivariateNormal
from .normal import Normal
from .one_hot_categorical import OneHotCategorical
from .poisson import Poisson
from .transformed_distribution import TransformedDistribution
from .uniform import Uniform
from .utils import _sum_rightmost

__all__ = ["kl_divergence", "register_kl"]

_Formula: TypeAlias = Callable[[Any, Any], Tensor]
_SomeFormula = TypeVar("_SomeFormula", bound=_Formula)

_KL_REGISTRY: dict[tuple[type, type], _Formula] = {}


def register_kl(type_p: type, type_q: type) -> Callable[[_SomeFormula], _SomeFormula]:
    """A decorator that makes a function the formula for these two classes and their subclasses."""
    if not (isinstance(type_p, type) and isinstance(type_q, type)):
        raise TypeError(f"register_kl takes two classes, but got {type_p!r} and {type_q!r}")

    def register(formula: _SomeFormula) -> _SomeFormula:
        _KL_REGISTRY[type_p, type_q] = formula
        _formula_for.cache_clear()
        return formula

    return register


def kl_divergence(p: Distribution, q: Distribution) -> Tensor:
    """The mean of `log p(x) - log q(x)` over draws from `p`, for each member of the broadcast batch."""
    classes: tuple[type, type] = type(p), type(q)
    return _formula_for(*classes)(p, q)


@functools.lru_cache(maxsize=256)  # of three references each
def _formula_for(p: type, q: type) -> _Formula:
    """The formula for the nearest ancestors. If those of `p` and of `q` disagree, `p` decides."""
    p_first = [(a, b) for a in p.__mro__ for b in q.__mro__ if (a, b) in _KL_REGISTRY]
    if not p_first:
        raise NotImplementedError(f"no KL divergence of {p.__name__} from {q.__name__} is known; see register_kl")
    best, rival = p_first[0], min(p_first, key=lambda pair: q.__mro__.index(pair[1]))
    if _KL_REGISTRY[best] is not _KL_REGISTRY[rival]:
        advice = f"register one for ({best[0].__name__}, {rival[1].__name__})"
        warnings.warn(f"two KL formulas fit ({p.__name__}, {q.__name__}); {advice}", RuntimeWarning, stacklevel=3)
    return _KL_REGISTRY[best]


def _scale_term(ratio: Tensor) -> Tensor:
    return ratio - 1 - ratio.log()


def _outcome_term(p: Tensor, q: Tensor, log_ratio: Tensor) -> Tensor:
    """One outcome's part of the sum: zero if `p` rules it out, and infinite if only `q` does."""
    return where(p == 0, 0, where(q == 0, math.inf, p * where((p == 0) | (q == 0), 0, log_ratio)))


def _trial(p: Bernoulli | Binomial | Geometric, q: Bernoulli | Binomial | Geometric) -> tuple[Tensor, Tensor]:
    """The logarithms of how much likelier a success and a failure are under `p`."""
    return logsigmoid(p.logits) - logsigmoid(q.logits), logsigmoid(-p.logits) - logsigmoid(-q.logits)


def _rules_out(p: Binomial | Geometric, q: Binomial | Geometric) -> Tensor:
    """Where `q` was given a probability of 0 or 1 that `p` does not share. Its logits are clamped, and hide that."""
    return ((q.probs == 0) | (q.probs == 1)) & (p.probs != q.probs) & (not q._is_logits)


@register_kl(Normal, Normal)
def _normal(p: Normal, q: Normal) -> Tensor:
    return (_scale_term((p.scale / q.scale).square()) + ((p.loc - q.loc) / q.scale).square()) / 2


def _require_same_events(p: Distribution, q: Distribution) -> None:
    if p.event_shape != q.event_shape:
        raise ValueError(f"the event shapes differ: {list(p.event_shape)} and {list(q.event_shape)}")


@register_kl(MultivariateNormal, MultivariateNormal)
@register_kl(LowRankMultivariateNormal, MultivariateNormal)
def _multivariate_normal(p: MultivariateNormal | LowRankMultivariateNormal, q: MultivariateNormal) -> Tensor:
    _require_same_events(p, q)
    ratio = solve_triangular(q._unbroadcasted_scale_tril, p._unbroadcasted_scale_tril, upper=False)
    spread = ratio.square().sum((-2, -1)) - p.event_shape[0]
    return (spread + q._squared_distance(p.loc)) / 2 + q._log_volume() - p._log_volume()


@register_kl(MultivariateNormal, LowRankMultivariateNormal)
@register_kl(LowRankMultivariateNormal, LowRankMultivariateNormal)
def _low_rank(p: MultivariateNormal | LowRankMultivariateNormal, q: LowRankMultivariateNormal) -> Tensor:
    _require_same_events(p, q)
    if isinstance(p, MultivariateNormal):
        spread = q._squared_lengths(p._unbroadcasted_scale_tril)
    else:
        precisions = 1 / q._unbroadcasted_cov_diag - q._correction().square().sum(-2)
        spread = q._squared_lengths(p._unbroadcasted_cov_factor) + (precisions * p._unbroadcasted_cov_diag).sum(-1)
    return (spread - p.event_shape[0] + q._squared_distance(p.loc)) / 2 + q._log_volume() - p._log_volume()


@register_kl(Categorical, Categorical)
@register_kl(OneHotCategorical, OneHotCategorical)
def _categorical(p: Categorical | OneHotCategorical, q: Categorical | OneHotCategorical) -> Tensor:
    return _outcome_term(p.probs, q.probs, p.logits - q.logits).sum(-1)


@register_kl(Bernoulli, Bernoulli)
def _bernoulli(p: Bernoulli, q: Bernoulli) -> Tensor:
    success, failure = _trial(p, q)
    return _outcome_term(p.probs, q.probs, success) + _outcome_term(1 - p.probs, 1 - q.probs, failure)


@register_kl(Binomial, Binomial)
def _binomial(p: Binomial, q: Binomial) -> Tensor:
    if (p.total_count < q.total_count).any():
        raise NotImplementedError(f"no formula is known if q has more trials: {p.total_count} and {q.total_count}")
    success, failure = _trial(p, q)
    is_infinite = (p.total_count > q.total_count) | (_rules_out(p, q) & (p.total_count > 0))
    return where(is_infinite, math.inf, p.total_count * (p.probs * success + (1 - p.probs) * failure))


@register_kl(Geometric, Geometric)
def _geometric(p: Geometric, q: Geometric) -> Tensor:
    success, failure = _trial(p, q)
    return where(_rules_out(p, q), math.inf, success + p.mean * failure)


@register_kl(Poisson, Poisson)
def _poisson(p: Poisson, q: Poisson) -> Tensor:
    return p.rate.xlogy(p.rate / q.rate) + q.rate - p.rate


@register_kl(Dirichlet, Dirichlet)
def _dirichlet(p: Dirichlet, q: Dirichlet) -> Tensor:
    a, b = p.concentration, q.concentration
    return ((a - b) * p._mean_log()).sum(-1) + q._log_normalizer(b) - p._log_normalizer(a)


@register_kl(Beta, Beta)
def _beta(p: Beta, q: Beta) -> Tensor:
    return _dirichlet(p._dirichlet, q._dirichlet)


@register_kl(Exponential, Exponential)
def _exponential(p: Exponential, q: Exponential) -> Tensor:
    return _scale_term(q.rate / p.rate)


@register_kl(Gamma, Gamma)
@register_kl(Gamma, Exponential)
@register_kl(Exponential, Gamma)
def _gamma(p: Gamma | Exponential, q: Gamma | Exponential) -> Tensor:
    a, b = (each.concentration if isinstance(each, Gamma) else each.rate.new_ones(()) for each in (p, q))
    ratio = q.rate / p.rate
    return (a - b) * a.digamma() + b.lgamma() - a.lgamma() + a * (ratio - 1) - b * ratio.log()


@register_kl(Laplace, Laplace)
def _laplace(p: Laplace, q: Laplace) -> Tensor:
    distance, ratio = (p.loc - q.loc).abs(), p.scale / q.scale
    return distance / q.scale + ratio * (-distance / p.scale).exp() - ratio.log() - 1


@register_kl(Cauchy, Cauchy)
def _cauchy(p: Cauchy, q: Cauchy) -> Tensor:
    return (((p.scale - q.scale).square() + (p.loc - q.loc).square()) / (4 * p.scale * q.scale)).log1p()


@register_kl(Gumbel, Gumbel)
def _gumbel(p: Gumbel, q: Gumbel) -> Tensor:
    tail = ((q.loc - p.loc) / q.scale + (p.scale / q.scale + 1).lgamma()).exp()
    return (p.mean - q.loc) / q.scale + tail + q.scale.log() - p.entropy()


@register_kl(Uniform, Uniform)
def _uniform(p: Uniform, q: Uniform) -> Tensor:
    return where((p.low < q.low) | (p.high > q.high), math.inf, (q._width / p._width).log())


@register_kl(ContinuousBernoulli, ContinuousBernoulli)
def _continuous_bernoulli(p: ContinuousBernoulli, q: ContinuousBernoulli) -> Tensor:
    return p.mean * (p.logits - q.logits) + q._log_normalizer(q.logits) - p._log_normalizer(p.logits)


@register_kl(ExponentialFamily, ExponentialFamily)
def _exponential_family(p: ExponentialFamily, q: ExponentialFamily) -> Tensor:
    """How far the log normalizer at `q` lies above its tangent at `p`."""
    if type(p) is not type(q):
        raise NotImplementedError(f"no KL divergence of {type(p).__name__} from {type(q).__name__} is known")
    return q._log_normalizer(*q._natural_params) - p._tangent_at(q._natural_params)


@register_kl(Independent, Independent)
def _independent(p: Independent, q: Independent) -> Tensor:
    if p.reinterpreted_batch_ndims != q.reinterpreted_batch_ndims:
        raise NotImplementedError(f"the two must reinterpret as many dimensions, but got {p} and {q}")
    return _sum_rightmost(kl_divergence(p.base_dist, q.base_dist), p.reinterpreted_batch_ndims)


@register_kl(TransformedDistribution, TransformedDistribution)
def _transformed(p: TransformedDistribution, q: TransformedDistribution) -> Tensor:
    if (p.transforms, p.event_shape) != (q.transforms, q.event_shape):
        raise NotImplementedError(
            f"the two must have equal transforms and event shapes, but got {p.transforms} with "
            f"{list(p.event_shape)} and {q.transforms} with {list(q.event_shape)}"
        )
    return kl_divergence(p.base_dist, q.base_dist)
