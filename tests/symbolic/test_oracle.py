import subprocess
import sys

import mpmath
import numpy as np
import pytest

from lrcheck.symbolic import oracle

ULP = np.finfo(float).eps


def test_it_gives_the_published_values():
    cost, dw, db = oracle.evaluate([[1], [2]], 2, [[1, 2, -1], [3, 4, -3.2]], [[1, 0, 1]])
    assert dw.shape == (2, 1)
    expected = [5.80154532, 0.99845601, 2.39507239, 0.00145558]
    np.testing.assert_allclose([cost, *dw.flat, db], expected, atol=1e-8)


@pytest.mark.parametrize("scale", [0, 1e-9, 1, 20, 200])
@pytest.mark.parametrize("l2", [0, 0.7])
def test_it_equals_the_textbook_formulas_in_a_thousand_digits(scale, l2):
    rng = np.random.default_rng(0)
    w, b, X = scale * rng.normal(size=(2, 1)), scale / 3, rng.normal(size=(2, 4))
    Y = (w.T @ X + b > 0) if scale > 1 else np.array([[1, 0, 0, 1]])  # Saturated: a tiny cost.
    with mpmath.workdps(1000):
        exact = np.frompyfunc(mpmath.mpf, 1, 1)
        theta, x, y = exact(np.append(b, w)), exact(np.vstack([np.ones(4), X])), Y[0].astype(int)
        a = np.array([1 / (1 + mpmath.exp(-z)) for z in theta @ x])
        free = exact(np.array([0, l2, l2]))
        cost = -mpmath.log(np.where(y, a, 1 - a).prod()) / 4 + free @ theta**2 / 8
        gradient = (x @ (a - y) + free * theta) / 4
        hessian = (x * a * (1 - a) @ x.T + np.diag(free)) / 4
    found = oracle.evaluate(w, b, X, Y, l2=l2)
    expected = np.array([cost, *gradient], dtype=float)
    np.testing.assert_allclose([found.cost, found.db, *found.dw.flat], expected, rtol=2 * ULP)
    np.testing.assert_allclose(oracle.hessian(w, b, X, Y, l2=l2), hessian.astype(float), rtol=ULP)


def test_logits_are_exact_however_their_terms_cancel():
    cost, _, db = oracle.evaluate([[1e300], [-1e300]], 40, [[1], [1]], [[1]])
    assert (cost, db) == pytest.approx((4.248354e-18, -4.248354e-18), rel=1e-6, abs=0)
    assert oracle.evaluate([[1e300]], 0, [[1]], [[0]]).cost == 1e300


def test_the_sigmoid_keeps_its_shape_and_its_tails():
    found = oracle.sigmoid([[0, 2], [-700, 1e300]])
    np.testing.assert_allclose(found, [[0.5, 0.88079708], [np.exp(-700), 1]], rtol=1e-8)


@pytest.mark.parametrize(
    ("w", "X", "Y"),
    [([1], [[1]], [[1]]), ([[1]], [[1, 2]], [[1]]), ([[1]], [[]], [[]]), ([[1]], [[1]], [[-1]])],
)
def test_wrong_shapes_and_labels_are_refused(w, X, Y):
    with pytest.raises(ValueError, match="must"):
        oracle.evaluate(w, 0, X, Y)


def test_importing_it_leaves_the_prover_and_the_pages_unloaded():
    code = "import sys, lrcheck.symbolic.oracle; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert "lrcheck.symbolic.model" in loaded
    heavy = {"lrcheck.symbolic.normal", "lrcheck.symbolic.derivations", "markdown_it", "matplotlib"}
    assert heavy.isdisjoint(loaded.split())
