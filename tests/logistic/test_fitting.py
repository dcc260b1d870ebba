import re

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import linprog
from sklearn import datasets
from sklearn.linear_model import LogisticRegression
from statsmodels.api import Logit
from statsmodels.datasets import fair, spector

from lrcheck import logistic
from lrcheck.logistic import Collinear, Separable
from lrcheck.logistic.newton import newton
from lrcheck.logistic.sampled import sampled_fit
from tests.logistic.test_model import data


def table(dataset):
    loaded = dataset.load_pandas()
    return loaded.exog.to_numpy().T, loaded.endog.to_numpy()[None] > 0


def logits(parameters, X):
    return parameters.w.T @ X + parameters.b


def outcome(X, Y):
    try:
        return logits(logistic.fit(X, Y), X)
    except (Separable, Collinear) as error:
        return type(error)


def test_published_fit_of_spector_and_mazzeo():
    w, b = logistic.fit(*table(spector))
    assert_allclose([b, *w.flat], [-13.0213, 2.8261, 0.0952, 2.3787], rtol=0, atol=5e-5)


@pytest.mark.parametrize("dataset", [spector, fair])
def test_agrees_with_statsmodels(dataset):
    X, Y = table(dataset)
    theirs = Logit(Y[0], logistic.with_ones(X).T).fit(disp=False).params
    assert_allclose(logistic.to_theta(*logistic.fit(X, Y))[:, 0], theirs, rtol=1e-9)


@pytest.mark.parametrize(
    ("features", "examples", "l2"), [(10, 569, 0), (30, 569, 1), (30, 569, 1e-3), (30, 25, 1)]
)
@pytest.mark.filterwarnings("ignore:'C' was deprecated")  # from scikit-learn 1.10
def test_agrees_with_scikit_learn_on_raw_features(features, examples, l2):
    X, y = datasets.load_breast_cancer(return_X_y=True)
    X, y = X[:examples, :features], y[:examples]
    model = LogisticRegression(C=1 / l2 if l2 else np.inf, solver="newton-cholesky", tol=1e-13)
    ours = logits(logistic.fit(X.T, y[None], l2=l2), X.T)
    assert_allclose(ours, [model.fit(X, y).decision_function(X)], atol=1e-6)


@pytest.mark.parametrize(
    ("X", "Y"),
    [
        pytest.param([[1, 2, 3, 4]], [[0, 0, 1, 1]], id="complete"),
        pytest.param([[1, 2, 2, 3]], [[0, 0, 1, 1]], id="quasi-complete"),
        pytest.param([[1, 2, 3, 4, 5], [0, 0, 0, 0, 1]], [[0, 1, 0, 1, 1]], id="a rare category"),
        pytest.param([[-2, -1e-9, 1e-9, 2]], [[0, 0, 1, 1]], id="a narrow gap"),
        pytest.param([[1, 2], [3, 4]], [[1, 0]], id="few examples"),
    ],
)
def test_separable_data_is_refused_unless_penalised(X, Y):
    with pytest.raises(Separable, match=r"separable.*l2 > 0"):
        logistic.fit(X, Y)
    _, dw, db = logistic.propagate(*logistic.fit(X, Y, l2=0.1), X, Y, l2=0.1)
    assert_allclose([*dw.flat, db], 0, atol=1e-11)


@pytest.mark.parametrize("l2", [0, 1])
def test_one_class_has_no_fit_even_with_a_penalty(l2):
    with pytest.raises(Separable, match="every label in Y is 1"):
        logistic.fit([[1, 2, 3]], [[1, 1, 1]], l2=l2)


@pytest.mark.parametrize(
    ("extra", "rows"),
    [
        (lambda X: X[0], "[0, 3]"),
        (lambda X: 0.1 * X[0] - 7 * X[2] + 32, "[0, 2, 3]"),
        (lambda X: 0 * X[0], "[3]"),
        (lambda X: (X[0] + 0.3) - X[0], "[3]"),
        (lambda X: X[1] + 1e9, "[1, 3]"),
    ],
)
def test_collinear_rows_are_named(extra, rows):
    *_, X, Y = data(3, 50)
    with pytest.raises(Collinear, match=re.escape(f"collinear: a combination of rows {rows}")):
        logistic.fit(np.vstack([X, extra(X)]), Y)


def by_linear_programming(X, Y):
    signed = (logistic.with_ones(X) * (2 * Y - 1)).T
    best = linprog(-signed.sum(axis=0), A_ub=-signed, b_ub=np.zeros(Y.size), bounds=(-1, 1))
    if -best.fun > 1e-6:
        return Separable
    return Collinear if np.linalg.matrix_rank(signed) <= len(X) else None


def test_the_verdict_is_that_of_linear_programming_in_any_units():
    seen = set()
    for seed in range(120):
        rng = np.random.default_rng(seed)
        n, m = rng.integers(1, 6), rng.choice([6, 20, 60])
        X = rng.integers(-3, 4, (n, m)) * (rng.random((n, m)) < rng.choice([0.2, 1]))
        X[0] = X[1:].sum(axis=0) if seed % 7 == 0 else X[0]
        Z = rng.integers(-2, 3, (1, n)) @ X
        Y = Z * rng.choice([0, 1, 100]) > rng.logistic(size=(1, m))
        seen.add(refusal := by_linear_programming(X, Y))
        plain, power = outcome(X, Y), 10 ** rng.uniform(-1, 1, (n, 1))
        mixing = np.linalg.qr(rng.normal(size=(n, n))).Q * np.logspace(-4, 0, n)
        for same in (X, X * power**12, X * power**200, (X + power**7) * power, mixing @ X):
            if refusal:
                assert outcome(same, Y) is refusal, seed
            else:
                assert_allclose(outcome(same, Y), plain, atol=1e-6, err_msg=str(seed))
    assert seen == {Separable, Collinear, None}


@pytest.mark.parametrize("overlap", [1e-3, 1e-9])
def test_a_slight_overlap_has_a_fit(overlap):
    w, _ = logistic.fit([[-1, overlap, -overlap, 1]], [[0, 0, 1, 1]])
    assert_allclose(logistic.sigmoid(-w), overlap * logistic.sigmoid(overlap * w), rtol=1e-5)


def test_raw_powers_of_a_year_fit_as_centred_ones_do():
    rng = np.random.default_rng(0)
    t = rng.integers(-15, 16, (1, 300)).astype(float)
    Y, powers = rng.logistic(size=t.shape) < t / 10, np.arange(1, 5)[:, None]
    assert_allclose(outcome((t + 2005) ** powers, Y), outcome(t**powers, Y), atol=1e-3)


@pytest.mark.parametrize("size", [1e4, 1e8, 1e12])
def test_an_outlier_on_its_right_side_changes_nothing(size):
    *_, X, Y = data(3, 100)
    usual = logistic.fit(X, Y)
    both = logistic.fit(np.hstack([X, size * usual.w]), np.hstack([Y, [[1]]]))
    assert_allclose(both.w, usual.w, rtol=1e-8)


@pytest.mark.parametrize("l2", [0, 300])
@pytest.mark.parametrize("order", "CF")
def test_the_sampled_fit_reaches_newtons_minimum(order, l2):
    *_, X, Y = data(4, 40_001)
    X = np.asarray(np.cumsum(X, axis=0) * np.logspace(-3, 3, 4)[:, None] + 50, order=order)
    assert_allclose(logits(sampled_fit(X, Y, l2), X), logits(newton(X, Y, l2), X), atol=1e-7)


def test_a_sample_decides_nothing_about_examples_that_it_missed():
    *_, X, Y = data(3, 20_000)
    X[0], X[0, -2:], Y[0, -2:] = 0, 1, [0, 1]
    assert_allclose(logistic.propagate(*logistic.fit(X, Y), X, Y).dw, 0, atol=1e-12)
    Y[0, -2:] = 1
    assert outcome(X, Y) is Separable
    X[0], X[1, -1] = X[2] ** 2, np.nan
    with pytest.raises(ValueError, match="X must be finite"):
        logistic.fit(X, Y)
