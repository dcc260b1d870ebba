import tracemalloc

import mpmath
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special
from sklearn.metrics import log_loss
from statsmodels.api import Logit

from lrcheck import logistic

W = np.array([[1.0], [2.0]])
LOGITS = [0, 5e-324, 1e-20, 0.5, 19, 36.74, 40, 700, 800, 1e10, 1.7e308]


def data(n, m, seed=0):
    rng = np.random.default_rng(seed)
    w, X = rng.normal(size=(n, 1)) / np.sqrt(n), rng.normal(size=(n, m))
    return w, 0.3, X, (rng.logistic(size=(1, m)) < w.T @ X + 0.3).astype(float)


@pytest.mark.parametrize(
    ("b", "X", "Y", "published"),
    [
        (2, [[1, 2], [3, 4]], [[1, 0]], [6.00006477, 0.99993216, 1.99980262, 0.49993523]),
        (
            2,
            [[1, 2, -1], [3, 4, -3.2]],
            [[1, 0, 1]],
            [5.80154532, 0.99845601, 2.39507239, 0.00145558],
        ),
        (
            1.5,
            [[1, -2, -1], [3, 0.5, -3.2]],
            [[1, 1, 0]],
            [0.15900538, 0.25071532, -0.06604096, -0.12500405],
        ),
    ],
)
def test_published_costs_and_gradients(b, X, Y, published):
    cost, dw, db = logistic.propagate(W, b, X, Y)
    assert (type(cost), dw.shape, type(db)) == (float, (2, 1), float)
    assert_allclose([cost, *dw.flat, db], published, rtol=0, atol=5e-9)


def test_published_sigmoid_and_saturated_costs():
    assert_allclose(logistic.sigmoid([[0, 2]]), [[0.5, 0.88079708]], atol=5e-9)
    assert_allclose(logistic.propagate([[1]], 0, [[40]], [[1]]).cost, 4.248354e-18, rtol=1e-7)
    assert logistic.propagate([[1]], 0, [[40]], [[0]]).cost == 40


@pytest.mark.parametrize("m", [1, 3, 4096])
@pytest.mark.parametrize("y", [0, 1])
def test_relative_accuracy_at_every_logit(y, m):
    for z in [*LOGITS, *np.negative(LOGITS)]:
        with mpmath.workdps(40):
            sz = mpmath.mpf(z) * (1 - 2 * y)
            cost, dz = (
                float(mpmath.log1p(mpmath.exp(sz))),
                float((1 - 2 * y) / (1 + mpmath.exp(-sz))),
            )
        with np.errstate(all="raise"):
            result = logistic.propagate([[z]], 0, np.ones((1, m)), np.full((1, m), y))
        assert_allclose([result.cost, result.dw.item(), result.db], [cost, dz, dz], rtol=1e-13)


def test_sigmoid_and_softmax_agree_with_scipy_at_any_size():
    z = np.array([LOGITS, np.negative(LOGITS)])
    with np.errstate(all="raise"):
        sigmoid, softmax = logistic.sigmoid(z), logistic.softmax(z.T)
    with np.errstate(all="ignore"):
        assert_allclose(sigmoid, special.expit(z), rtol=1e-15)
        assert_allclose(softmax, special.softmax(z.T, axis=1), rtol=1e-15)
    assert logistic.sigmoid(0) == 0.5


def test_agrees_with_statsmodels_and_scikit_learn():
    w, b, X, Y = data(3, 20)
    theta, X1 = logistic.to_theta(w, b), logistic.with_ones(X)
    model, params = Logit(Y[0], X1.T), theta[:, 0]
    cost, gradient = logistic.propagate_theta(theta, X1, Y)
    assert_allclose(logistic.log_likelihood(w, b, X, Y), model.loglike(params), rtol=1e-13)
    assert_allclose(gradient, -model.score(params)[:, None] / 20, rtol=1e-12)
    assert_allclose(logistic.hessian(w, b, X), -model.hessian(params) / 20, rtol=1e-12)
    assert_allclose(logistic.probabilities(w, b, X), [model.predict(params)], rtol=1e-13)
    assert_allclose(cost, log_loss(Y[0], model.predict(params)), rtol=1e-13)


def test_the_penalty_leaves_the_bias_free():
    X, Y = [[1, -1]], [[1, 0]]
    cost, dw, db = logistic.propagate([[2]], 1, X, Y, l2=1)
    assert_allclose([cost, dw.item(), db], [1.180925, 0.841816, 0.110758], atol=5e-7)
    extra = logistic.hessian([[2]], 1, X, l2=1) - logistic.hessian([[2]], 1, X)
    assert_allclose(extra, [[0, 0], [0, 0.5]])
    in_theta = logistic.propagate_theta([[1], [2]], logistic.with_ones(X), Y, l2=1)
    assert (in_theta[0], in_theta[1].tolist()) == (cost, [[db], [dw.item()]])


def test_the_hessian_is_accurate_where_the_probability_rounds_to_one():
    assert_allclose(logistic.hessian([[1]], 0, [[50]])[0, 0], np.exp(-50), rtol=1e-14)


def test_labels_follow_the_sign_of_the_logit():
    assert_array_equal(logistic.predict([[1]], 0, [[-3, -1e-20, 0, 1e-20, 3]]), [[0, 0, 0, 1, 1]])


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize(("n", "m"), [(3, 70_001), (200, 12_000), (1100, 1100)])
def test_blocks_add_up_to_the_textbook_formulas(n, m, order):
    w, b, X, Y = data(n, m)
    A = special.expit(w.T @ X + b)
    cost, dw, db = logistic.propagate(w, b, np.asarray(X, order=order), Y)
    assert_allclose(cost, -np.mean(Y * np.log(A) + (1 - Y) * np.log(1 - A)), rtol=1e-13)
    assert_allclose(dw, X @ (A - Y).T / m, rtol=0, atol=1e-14)
    assert_allclose(db, np.mean(A - Y), rtol=0, atol=1e-14)


@pytest.mark.parametrize("order", "CF")
def test_no_copy_of_x_is_made(order):
    w, b, X, Y = data(100, 30_000)
    X = np.asarray(X, order=order)
    tracemalloc.start()
    logistic.propagate(w, b, X, Y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 10
