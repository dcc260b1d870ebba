import numpy as np
import pytest
from numpy.testing import assert_allclose

from lrcheck import logistic

X, Y = np.array([[1, 2, -1], [3, 4, -3.2]]), np.array([[1, 0, 1]])


def test_published_steps():
    w, b, costs = logistic.descend(X, Y, learning_rate=0.009, steps=100, start=([[1], [2]], 2))
    assert_allclose([*w.flat, b], [0.19033591, 0.12259159, 1.92535983], rtol=0, atol=5e-9)
    assert len(costs) == 100
    assert_allclose(costs[0], 5.80154532)


def test_no_steps_give_a_copy_of_the_start():
    start = np.ones((2, 1))
    w, b, costs = logistic.descend(X, Y, learning_rate=1, steps=0, start=(start, 2))
    assert (w.tolist(), b, costs) == ([[1], [1]], 2, ())
    assert w is not start


def test_divergence_is_an_error():
    with pytest.raises(ValueError, match="lower the rate"):
        logistic.descend(X, Y, learning_rate=100, steps=500, l2=10)


@pytest.mark.parametrize("l2", [0, 2])
@pytest.mark.parametrize("spread", [0, 0.1])
@pytest.mark.parametrize("kind", ["plain", "duplicates", "zeros", "uneven", "tiny", "huge"])
def test_descent_in_the_span_has_the_iterates_of_the_plain_loop(kind, spread, l2):
    rng = np.random.default_rng(0)
    X, Y = rng.random((60, 8)), np.array([[0, 1] * 4])
    X = {
        "plain": X,
        "duplicates": X[:, [0, 0, 1, 1, 1, 2, 3, 3]],
        "zeros": X * [0, 1, 1, 0, 1, 1, 1, 1],
        "uneven": X * np.logspace(-9, 0, 8),
        "tiny": X * 1e-170,
        "huge": X * np.where(np.arange(8) == 1, 1e152, 1),
    }[kind]
    w, b, costs = spread * rng.random((60, 1)), 0.5, []
    result = logistic.descend(X, Y, learning_rate=0.05, steps=40, l2=l2, start=(w, b))
    for _ in range(40):
        cost, dw, db = logistic.propagate(w, b, X, Y, l2=l2)
        w, b, costs = w - 0.05 * dw, b - 0.05 * db, [*costs, cost]
    assert_allclose(result.w, w, rtol=0, atol=1e-12 * np.abs(w).max())
    assert_allclose([result.b, *result.costs], [b, *costs], rtol=1e-12)
