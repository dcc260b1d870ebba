"""Cases from statsmodels: each model's score against its likelihood, and its Hessian."""

import numpy as np
import statsmodels.api as sm
from statsmodels.discrete import conditional_models, count_model, discrete_model, truncated_model
from statsmodels.othermod.betareg import BetaModel

import lrcheck
from tests.benchmarks.operators_scoring import OFF, Case

EXAMPLES = 120
CHECKERS = {"lrcheck": lambda check, f, derivative, x: check(f, derivative, x)}


def models(rng):
    """Each model on generated data, by name, with its number of parameters."""
    X = sm.add_constant(rng.normal(size=(EXAMPLES, 2)))
    binary = rng.integers(0, 2, EXAMPLES)
    counts = rng.negative_binomial(3, 0.6, EXAMPLES)
    positive = rng.gamma(3, 1, EXAMPLES)
    groups = np.arange(EXAMPLES) // 4
    families, links = sm.families, sm.families.links

    yield "OLS", sm.OLS(positive, X), 3
    yield "Logit", sm.Logit(binary, X), 3
    yield "Probit", sm.Probit(binary, X), 3
    yield "MNLogit", sm.MNLogit(rng.integers(0, 3, EXAMPLES), X), 6
    yield "Poisson", sm.Poisson(counts, X, exposure=positive), 3
    for method, size in [("nb1", 4), ("nb2", 4), ("geometric", 3)]:
        yield f"NegativeBinomial {method}", sm.NegativeBinomial(counts, X, method), size
    for p in (1, 2):
        yield f"NegativeBinomialP {p}", discrete_model.NegativeBinomialP(counts, X, p=p), 4
        yield f"GeneralizedPoisson {p}", discrete_model.GeneralizedPoisson(counts, X, p=p), 4
    for name, size in [("Poisson", 5), ("GeneralizedPoisson", 6), ("NegativeBinomialP", 6)]:
        for inflation in ("logit", "probit"):
            model = getattr(count_model, f"ZeroInflated{name}")
            yield (
                f"{model.__name__} {inflation}",
                model(counts, X, X[:, :2], inflation=inflation),
                size,
            )
    for name, size in [("TruncatedLFPoisson", 3), ("TruncatedLFNegativeBinomialP", 4)]:
        yield name, getattr(truncated_model, name)(counts + 1, X), size
    for name, y in [("ConditionalLogit", binary), ("ConditionalPoisson", counts)]:
        yield name, getattr(conditional_models, name)(y, X[:, 1:], groups=groups), 2
    yield "BetaModel", BetaModel(rng.beta(2, 3, EXAMPLES), X, exog_precision=X[:, :2]), 5
    for ties in ("breslow", "efron"):
        yield f"PHReg {ties}", sm.PHReg(counts + 1, X[:, 1:], status=binary, ties=ties), 2
    for link in (links.Logit, links.Probit, links.CLogLog, links.LogLog, links.Cauchy):
        yield f"GLM Binomial {link.__name__}", sm.GLM(binary, X, families.Binomial(link())), 3
    for family in (families.Poisson(), families.NegativeBinomial(alpha=1.0)):
        yield f"GLM {type(family).__name__}", sm.GLM(counts, X, family), 3
    for family in (families.Gaussian, families.Gamma, families.InverseGaussian):
        yield f"GLM {family.__name__}", _AtScale(sm.GLM(positive, X, family(links.Log()))), 3


class _AtScale:
    """A GLM with its scale held fixed: left free, each method estimates it afresh."""

    def __init__(self, model):
        self.loglike = lambda x: model.loglike(x, scale=0.7)
        self.score = lambda x: model.score(x, scale=0.7)
        self.hessian = lambda x: model.hessian(x, scale=0.7)


def cases(dtype, samples):
    """`samples` data sets and points for each model; statsmodels works in float64 only."""
    for seed in range(samples):
        rng = np.random.default_rng(seed)
        for name, model, size in models(rng):
            x = rng.uniform(0.05, 0.4, size).astype(dtype)
            yield _case(
                f"{name} score[{seed}]", lrcheck.check_gradient, model.loglike, model.score, x
            )
            yield _case(
                f"{name} Hessian[{seed}]", lrcheck.check_hessian, model.score, model.hessian, x
            )


def _case(name, check, f, derivative, x):
    return Case(name, (check, f, derivative, x), (check, f, lambda x: OFF * derivative(x), x))
