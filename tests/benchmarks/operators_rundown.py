"""The statsmodels Hessians that lrcheck rejects, beside their values by mpmath at 50 digits."""

import warnings

import mpmath as mp
import numpy as np

import lrcheck
from tests.benchmarks.operators_statsmodels import cases


def ols(rows, p):
    squares = mp.fsum((y - mp.fdot(x, p)) ** 2 for x, y in rows)
    return -len(rows) * (mp.log(2 * mp.pi * squares / len(rows)) + 1) / 2


def negative_binomial(power):
    """As a model that has not been fitted reads its parameters: the last one is log(alpha)."""

    def term(x, y, p):
        mean, alpha = mp.exp(mp.fdot(x, p[:-1])), mp.exp(p[-1])
        size = mean**power / alpha
        ways = mp.loggamma(size + y) - mp.loggamma(size) - mp.loggamma(y + 1)
        return ways + size * mp.log(size / (size + mean)) + y * mp.log(mean / (size + mean))

    return lambda rows, p: mp.fsum(term(x, y, p) for x, y in rows)


def zero_inflated_poisson(rows, p):
    def term(x, y):
        extra, mean = mp.sigmoid(mp.fdot(x[:2], p[:2])), mp.exp(mp.fdot(x, p[2:]))
        return mp.log(extra * (y == 0) + (1 - extra) * mean**y * mp.exp(-mean) / mp.factorial(y))

    return mp.fsum(term(x, y) for x, y in rows)


LIKELIHOODS = {
    "OLS Hessian[0]": ols,
    "NegativeBinomial nb1 Hessian[0]": negative_binomial(1),
    "NegativeBinomial nb2 Hessian[0]": negative_binomial(0),
    "ZeroInflatedPoisson logit Hessian[0]": zero_inflated_poisson,
}


def run_down(case):
    check, score, hessian, x = case.right
    model, likelihood = score.__self__, LIKELIHOODS[case.name]
    rows = list(zip(model.exog.tolist(), model.endog.tolist(), strict=True))
    np.testing.assert_allclose(float(likelihood(rows, x.tolist())), model.loglike(x), rtol=1e-12)
    try:
        check(score, hessian, x)
    except lrcheck.Mismatch as mismatch:
        entry = mismatch.report.worst[0]
        orders = np.bincount([int(i) for i in entry.path.strip("[]").split(",")], minlength=x.size)
        true = mp.diff(lambda *p: likelihood(rows, p), x.tolist(), orders.tolist())
        numbers = " | ".join(f"{float(n):.9g}" for n in (entry.claimed, entry.measured, true))
        print(f"| {case.name} | {entry.path} | {numbers} |")


def main():
    print("| case | entry | statsmodels | lrcheck | mpmath |\n|---|---|--:|--:|--:|")
    with mp.workdps(50), warnings.catch_warnings(record=True):
        for case in cases("float64", 1):
            if case.name in LIKELIHOODS:
                run_down(case)


if __name__ == "__main__":
    main()
