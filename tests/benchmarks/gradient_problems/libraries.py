"""Problems built on scipy, scikit-learn and statsmodels."""

import numpy as np
import statsmodels.api as sm
from scipy import integrate, interpolate, linalg, optimize, special, stats
from sklearn import datasets
from sklearn._loss import loss
from sklearn.gaussian_process import GaussianProcessRegressor, kernels
from sklearn.linear_model._linear_loss import LinearModelLoss
from sklearn.manifold._t_sne import _kl_divergence


def _summed(function, derivative, x):
    return lambda u: function(u).sum(), derivative, x


def _linear_model(base, X, y, x):
    model = LinearModelLoss(base, fit_intercept=True)
    return (
        lambda w: model.loss(w, X, y, l2_reg_strength=0.01),
        lambda w: model.gradient(w, X, y, l2_reg_strength=0.01),
        x,
    )


def _design(rng, m=60):
    return sm.add_constant(rng.normal(size=(m, 4)))


def _decay_ode(rng, **options):
    """The squared misfit of y' = -a y + b, by a solver, with the exact solution's gradient."""

    def f(p):
        solution = integrate.solve_ivp(lambda _, y: p[1] - p[0] * y, (0, 2), p[2:], **options)
        return (solution.y[0, -1] + 1) ** 2

    def grad(p):
        a, b, start = p
        e = np.exp(-2 * a)
        by_a = -b / a**2 * (1 - e) - 2 * (start - b / a) * e
        return 2 * (b / a + (start - b / a) * e + 1) * np.array([by_a, (1 - e) / a, e])

    return f, grad, rng.uniform(0.5, 1.5, 3)


def _kepler(rng, solve):
    def anomaly(p):
        return solve(lambda E: E - p[0] * np.sin(E) - p[1])

    def grad(p):
        E = anomaly(p)
        return np.array([np.sin(E), 1]) / (1 - p[0] * np.cos(E))

    return anomaly, grad, np.array([rng.uniform(0.2, 0.8), rng.uniform(0.5, 2)])


def rosenbrock(rng):
    return optimize.rosen, optimize.rosen_der, rng.normal(size=10)


def rosenbrock_wide(rng):
    return optimize.rosen, optimize.rosen_der, rng.normal(size=2000)


def rosenbrock_near_optimum(rng):
    return optimize.rosen, optimize.rosen_der, 1 + 1e-6 * rng.normal(size=6)


def rosenbrock_at_optimum(rng):
    return optimize.rosen, optimize.rosen_der, np.ones(6)


def rosenbrock_float32(rng):
    return optimize.rosen, optimize.rosen_der, rng.normal(size=10).astype(np.float32)


def logsumexp_sharp(rng):
    return special.logsumexp, special.softmax, 8 * rng.normal(size=12)


def gammaln_mixed(rng):
    return _summed(special.gammaln, special.digamma, 10.0 ** rng.uniform(-6, 6, 8))


def bessel_far_out(rng):
    return _summed(special.j0, lambda x: -special.j1(x), 1e6 + 100 * rng.normal(size=5))


def normal_tail(rng):
    return _summed(special.ndtr, stats.norm.pdf, rng.uniform(-9, -8, 5))


def erfinv_edge(rng):
    x = np.r_[1 - 1e-7, rng.uniform(-0.9, 0.9, 4)]
    return _summed(special.erfinv, lambda u: np.sqrt(np.pi) / 2 * np.exp(special.erfinv(u) ** 2), x)


def huber_near_knee(rng):
    x = np.r_[1 + 1e-6, -1 + 1e-7, 2 * rng.normal(size=5)]
    return _summed(lambda r: special.huber(1.0, r), lambda r: np.clip(r, -1, 1), x)


def beta_density_edge(rng):
    x = np.r_[1e-8, 1 - 1e-5, rng.uniform(0.1, 0.9, 3)]
    return _summed(lambda u: stats.beta.logpdf(u, 2.5, 4), lambda u: 1.5 / u - 3 / (1 - u), x)


def cholesky_near_singular(rng):
    basis = linalg.qr(rng.normal(size=(4, 4)))[0]
    x = rng.uniform(0.1, 0.2, 4)
    rest = basis @ np.diag([1e-5, 1, 2, 3]) @ basis.T - np.diag(x)
    return (
        lambda d: 2 * np.log(np.diag(linalg.cholesky(rest + np.diag(d)))).sum(),
        lambda d: np.diag(linalg.inv(rest + np.diag(d))).copy(),
        x,
    )


def matrix_exponential(rng):
    return (
        lambda a: np.trace(linalg.expm(a.reshape(3, 3))),
        lambda a: linalg.expm(a.reshape(3, 3)).T.ravel(),
        rng.normal(size=9),
    )


def spline_near_knots(rng):
    spline = interpolate.make_interp_spline(np.arange(9.0), rng.normal(size=9), k=1)
    x = np.arange(1.0, 7) + 1e-5 * rng.normal(size=6)
    return _summed(spline, spline.derivative(), x)


def ode_tight(rng):
    return _decay_ode(rng, rtol=1e-9, atol=1e-11, method="DOP853")


def ode_loose(rng):
    return _decay_ode(rng, rtol=1e-6, atol=1e-8)


def ode_lsoda(rng):
    return _decay_ode(rng, rtol=1e-8, atol=1e-8, method="LSODA")


def quadrature(rng):
    def f(p):
        return integrate.quad(lambda t: np.exp(-p[0] * t) * np.cos(p[1] * t), 0, np.inf)[0]

    def grad(p):
        return np.array([p[1] ** 2 - p[0] ** 2, -2 * p[0] * p[1]]) / (p @ p) ** 2

    return f, grad, rng.uniform(0.5, 2, 2)


def quadrature_over_a_kink(rng):
    def f(p):
        return integrate.quad(lambda t: p[1] * abs(t - p[0]) ** 1.5, 0, 1, epsabs=1e-7)[0]

    def grad(p):
        c, height = p
        return np.array([height * (c**1.5 - (1 - c) ** 1.5), (c**2.5 + (1 - c) ** 2.5) / 2.5])

    return f, grad, rng.uniform(0.1, 0.4, 2)


def root_brent(rng):
    return _kepler(rng, lambda equation: optimize.brentq(equation, -9, 9, xtol=1e-6))


def root_bisect(rng):
    return _kepler(rng, lambda equation: optimize.bisect(equation, -9, 9, xtol=1e-8))


def sklearn_raw_features(rng):
    X, y = datasets.load_breast_cancer(return_X_y=True)
    return _linear_model(loss.HalfBinomialLoss(), X, y.astype(float), 1e-3 * rng.normal(size=31))


def sklearn_float32(rng):
    X, y = rng.normal(size=(80, 6)).astype(np.float32), rng.integers(2, size=80).astype(np.float32)
    return _linear_model(loss.HalfBinomialLoss(), X, y, rng.normal(size=7).astype(np.float32))


def sklearn_multinomial(rng):
    X, y = rng.normal(size=(30, 499)), np.arange(30.0) % 4
    return _linear_model(loss.HalfMultinomialLoss(n_classes=4), X, y, rng.normal(size=2000) / 20)


def sklearn_pinball(rng):
    X, y = rng.normal(size=(2000, 4)), rng.normal(size=2000)
    return _linear_model(loss.PinballLoss(quantile=0.3), X, y, rng.normal(size=5))


def sklearn_gaussian_process(rng):
    X = rng.uniform(0, 5, (15, 2))
    kernel = kernels.ConstantKernel() * kernels.RBF([1.0, 1.0]) + kernels.WhiteKernel()
    model = GaussianProcessRegressor(kernel, optimizer=None).fit(X, np.sin(X).sum(axis=1))
    return (
        model.log_marginal_likelihood,
        lambda theta: model.log_marginal_likelihood(theta, eval_gradient=True)[1],
        rng.normal(size=4) + np.array([0, 1, 1, -12]),
    )


def sklearn_tsne(rng):
    P = rng.random(45)
    P /= 2 * P.sum()
    return (
        lambda u: _kl_divergence(u, P, 1, 10, 2)[0],
        lambda u: _kl_divergence(u, P, 1, 10, 2)[1],
        1e-4 * rng.normal(size=20),
    )


def statsmodels_logit_at_fit(rng):
    model = sm.Logit(rng.integers(2, size=60), _design(rng))
    return model.loglike, model.score, model.fit(disp=False).params


def statsmodels_probit(rng):
    model = sm.Probit(rng.integers(2, size=60), _design(rng))
    return model.loglike, model.score, rng.normal(size=5) / 3


def statsmodels_poisson_large_counts(rng):
    model = sm.Poisson(rng.poisson(1e5, size=60), _design(rng))
    return model.loglike, model.score, np.r_[11.5, 0.01 * rng.normal(size=4)]


def statsmodels_negative_binomial(rng):
    model = sm.NegativeBinomialP(rng.poisson(3, size=60), _design(rng))
    return model.loglike, model.score, np.r_[rng.normal(size=5) / 3, 1e-3]


def statsmodels_cox(rng):
    model = sm.PHReg(rng.exponential(size=20), rng.normal(size=(20, 3)) * [1e-4, 1, 1e4])
    return model.loglike, model.score, rng.normal(size=3) / [1e-4, 1, 1e4]
