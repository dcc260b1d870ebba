"""Call each convention by hand and compare it with the mathematics, without lrcheck.

A probe takes a submission and a problem, and yields pairs of what came and what was due.
"""

from functools import cache

import mpmath
import numpy as np

RATE, STEPS, PENALTY = 0.3, 3, 0.7


class Problem:
    """Examples in rows. `theta` and `y` come in the given shapes, such as (-1, 1)."""

    def __init__(self, m, n, scale, theta_shape, y_shape):
        rng = np.random.default_rng(m)
        self.m, self.X = m, rng.normal(size=(m, n)) * scale
        self.X1 = np.column_stack([np.ones(m), self.X])
        self.theta = rng.normal(size=n + 1).reshape(theta_shape)
        self.b, self.w = self.theta.flat[0], self.theta.ravel()[1:].reshape(theta_shape).copy()
        self.y = rng.integers(2, size=m).astype(float).reshape(y_shape)
        self.start = tuple(self.theta.flat)
        self.rows = tuple(zip(map(tuple, self.X1), self.y.flat, strict=True))

    def cost(self, penalty=0.0, first=1):
        squares = sum(entry**2 for entry in self.start[first:])
        return _exact(self.rows, self.start)[0] + penalty * squares / (2 * self.m)

    def gradient(self, penalty=0.0, first=1, at=None):
        theta = np.array(self.start if at is None else at)
        shrink = np.where(np.arange(len(theta)) >= first, theta, 0)
        return _exact(self.rows, tuple(theta))[1] + penalty / self.m * shrink

    def descent(self, rate=RATE, penalty=0.0):
        theta = np.zeros(len(self.start))
        for _ in range(STEPS):
            theta = theta - rate * self.gradient(penalty, at=theta)
        return theta

    def labels(self, theta=None):
        return self.X1 @ (self.start if theta is None else theta) >= 0


@cache
def _exact(rows, theta):
    """The mean loss and its gradient, in 60 digits."""
    with mpmath.workdps(60):
        logits = [(x, y, mpmath.fdot(x, theta)) for x, y in rows]
        losses = [float(mpmath.log(1 + mpmath.exp(z)) - y * z) for _, y, z in logits]
        slopes = [float(1 / (1 + mpmath.exp(-z)) - y) * np.array(x) for x, y, z in logits]
    return np.mean(losses), np.mean(slopes, axis=0)


def _like(gradient, parameter):
    """The gradient as a vector, provided that it has its parameter's shape."""
    if np.shape(gradient) != parameter.shape:
        raise ValueError(f"shape {np.shape(gradient)}, not {parameter.shape}")
    return gradient.ravel()


def course(s, p):
    grads, cost = s("propagate")(p.w, p.b, p.X.T, p.y)
    dw, db = grads.values()
    yield cost, p.cost()
    yield np.r_[db, _like(dw, p.w)], p.gradient()
    w, b = s("optimize")(0 * p.w, 0.0, p.X.T, p.y, STEPS, RATE)[0].values()
    yield np.r_[b, w.ravel()], p.descent()
    yield s("predict")(p.w, p.b, p.X.T), p.labels()


def theta(s, p):
    yield s("cost_function")(p.theta, p.X1, p.y, PENALTY), p.cost(PENALTY)
    yield _like(s("gradient")(p.theta, p.X1, p.y, PENALTY), p.theta), p.gradient(PENALTY)
    yield p.theta, p.start
    yield s("predict")(p.theta, p.X1), p.labels()


def loops(s, p):
    yield s("compute_cost")(p.X, p.y, p.w, p.b), p.cost(1)
    db, dw = s("compute_gradient")(p.X, p.y, p.w, p.b, PENALTY)
    yield np.r_[db, _like(dw, p.w)], p.gradient(PENALTY)


def column(s, p):
    cost, grad = s("cost_and_gradient")(p.X1, p.y, p.theta)
    yield cost, p.cost(s("LAMBDA"), first=0)
    yield _like(grad, p.theta), p.gradient(s("LAMBDA"), first=0)


def cost_alone(s, p):
    yield s("compute_loss")(p.X, p.y, p.w, p.b), p.cost()


def row(s, p):
    yield s("total_cost")(p.X1, p.y, p.theta), p.m * p.cost()
    yield _like(s("gradient")(p.X1, p.y, p.theta), p.theta), p.m * p.gradient()


def likelihood(s, p):
    yield s("log_likelihood")(p.X1, p.y, p.theta), -p.m * p.cost()
    yield _like(s("gradient")(p.X1, p.y, p.theta), p.theta), -p.m * p.gradient()
    yield s("gradient_ascent")(p.X1, p.y, RATE / p.m, STEPS), p.descent()


def signed(s, p):
    yield s("logistic_loss")(p.theta, p.X1, 2 * p.y - 1), p.cost()
    yield _like(s("logistic_gradient")(p.theta, p.X1, 2 * p.y - 1), p.theta), p.gradient()
    yield s("predict")(p.theta, p.X1), 2 * p.labels() - 1


def probabilities(s, p):
    a = s("sigmoid")(p.X1 @ p.theta)
    yield s("log_loss")(p.y, a), p.cost()
    dw, db = s("gradients")(p.X, p.y, a)
    yield np.r_[db, _like(dw, p.w)], p.gradient()


def estimator(s, p):
    model = s("LogisticRegression")(RATE, STEPS, PENALTY).fit(p.X, p.y)
    *_, w, b = vars(model).values()
    due = p.descent(penalty=PENALTY)
    yield np.r_[b, w], due
    yield model.predict(p.X), p.labels(due)


def trainer(s, p):
    yield s("train")(p.X, p.y, RATE / p.m, STEPS), p.descent()


def methods(s, p):
    model = s("Classifier")(PENALTY)
    yield s("cost", model)(p.theta, p.X1, p.y), p.cost(PENALTY)
    yield _like(s("gradient", model)(p.theta, p.X1, p.y), p.theta), p.gradient(PENALTY)
    due = p.descent(penalty=PENALTY)
    yield s("theta", model.fit(p.X, p.y, RATE, STEPS)), due
    yield model.predict(p.X), p.labels(due)
