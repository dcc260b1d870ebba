"""Each misstatement that docs/arrays.md lists is false, and its correction is true."""

import sys

import numpy as np
import pytest

from lrcheck import logistic

X = np.array([[1.0, 2.0, -1.0], [3.0, 4.0, -3.2]])
Y = np.array([[1.0, 0.0, 1.0]])
w, b = np.array([[0.1], [0.2]]), 0.5


def test_the_log_likelihood_is_minus_m_times_the_cost():
    A = logistic.probabilities(w, b, X)
    log_likelihood = np.log(np.prod(A**Y * (1 - A) ** (1 - Y)))
    cost = logistic.propagate(w, b, X, Y).cost
    assert log_likelihood == pytest.approx(-3 * cost)
    assert log_likelihood != pytest.approx(-cost)


def test_the_gradient_needs_a_matrix_product():
    dZ = logistic.probabilities(w, b, X) - Y
    assert pytest.approx(logistic.propagate(w, b, X, Y).dw) == X @ dZ.T / 3
    with pytest.raises(ValueError, match="broadcast"):
        X * dZ.T
    assert (X[:, :2] * dZ[:, :2].T).shape == (2, 2)


def test_two_columns_need_a_transpose():
    assert (w.T @ X[:, :1]).item() == pytest.approx(0.7)
    with pytest.raises(ValueError, match="not aligned"):
        np.dot(w, X[:, :1])


def test_softmax_and_percentages_keep_the_shape():
    table = np.arange(1.0, 13.0).reshape(3, 4)
    assert logistic.softmax(table).shape == (3, 4)
    assert (table / table.sum(axis=0, keepdims=True)).shape == (3, 4)


def test_the_logit_is_z():
    A = logistic.probabilities(w, b, X)
    assert np.log(A / (1 - A)) == pytest.approx(w.T @ X + b)
    assert np.log(A / (1 - A)) != pytest.approx(A)


def test_descent_needs_a_minimiser_and_a_small_rate():
    def weight(X, Y, rate, steps):
        return logistic.descend(X, Y, learning_rate=rate, steps=steps).w.item()

    separable, mixed = ([[-1, 1]], [[0, 1]]), ([[1, 1, 1]], [[1, 1, 0]])  # For the second, L = ½.
    assert weight(*separable, 1, 1000) > weight(*separable, 1, 100) + 2
    assert weight(*mixed, 3.9, 200) == pytest.approx(np.log(2) / 2)
    assert abs(weight(*mixed, 20, 200) - weight(*mixed, 20, 201)) > 1


def test_the_sigmoid_reaches_1_in_float64():
    assert logistic.sigmoid(36.73) < 1
    assert logistic.sigmoid(36.74) == 1


def test_what_vectorising_saves_depends_on_the_size():
    """Counted in interpreted lines, which unlike seconds are the same on every machine."""

    def lines_run(function, n):
        events, u, previous = [], np.ones(n), sys.gettrace()

        def trace(frame, event, argument):
            events.append(event)
            return trace

        sys.settrace(trace)
        try:
            function(u)
        finally:
            sys.settrace(previous)
        return events.count("line")

    def loop(u):
        total = 0.0
        for entry in u:
            total += entry * entry
        return total

    small, large = (lines_run(loop, n) / lines_run(lambda u: u @ u, n) for n in (10, 10_000))
    assert small < 300 < large
