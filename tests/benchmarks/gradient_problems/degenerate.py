"""Right gradients of functions that are defined everywhere, and awkward points to try them at.

At a kink each gradient makes the choice that people and autodiff libraries usually make.
"""

import numpy as np
from scipy import optimize, special

_MATRIX = np.random.default_rng(0).normal(size=(8, 8)).round(1)
_LABELS = np.array([1, 0, 0, 1, 1, 1, 0, 1])
_AWKWARD = [0, 0, 0, 1, 1, 0.5, 2, 3, 1 / 3, 10, 1e-5, 6.103515625e-05, 2**-23, 2**-52]
_AWKWARD += [1e-12, 1e-20, 1.401298464324817e-45, 1e-160, 1e-300, 2.2250738585072014e-308, 5e-324]


def awkward_point(rng, dtype):
    """Zeros, ties, ones and tiny values, of the kinds that Hypothesis favours."""
    size = rng.integers(1, 9)
    pool = [rng.choice(_AWKWARD) if rng.random() < 0.8 else rng.normal() for _ in range(size)]
    signs = rng.choice([-1, 1], size) if rng.random() < 0.6 else 1
    return (rng.choice(pool[: rng.integers(1, size + 1)], size) * signs).astype(dtype)


def ordinary_point(rng, dtype):
    return (rng.normal(size=rng.integers(1, 9)) * rng.choice([0.1, 1, 3])).astype(dtype)


def _A(x):
    return _MATRIX[:, : x.size].astype(x.dtype)


def _y(x):
    return _LABELS.astype(x.dtype)


def _summed(function, derivative):
    return lambda x: function(x).sum(), lambda x: derivative(x).astype(x.dtype)


def _one_hot(x, index):
    return np.eye(x.size, dtype=x.dtype)[index]


def _unit(x):
    largest = np.abs(x).max()
    return x / largest / np.linalg.norm(x / largest) if largest else x


def _naive_cost(x):
    a = 1 / (1 + np.exp(-_A(x) @ np.tanh(x)))
    return -np.mean(_y(x) * np.log(a) + (1 - _y(x)) * np.log(1 - a))


def _relu_network(x):
    return _A(x)[:, 0] @ np.maximum(_A(x) @ x, 0)


FUNCTIONS = {
    "squares": _summed(np.square, lambda x: 2 * x),
    "cubes": _summed(lambda x: x**3, lambda x: 3 * x**2),
    "exp": _summed(np.exp, np.exp),
    "tanh": _summed(np.tanh, lambda x: 1 - np.tanh(x) ** 2),
    "one minus cos": _summed(lambda x: 1 - np.cos(x), np.sin),
    "naive softplus": _summed(
        lambda x: np.log(1 + np.exp(5 * x)), lambda x: 5 * special.expit(5 * x)
    ),
    "log sigmoid": _summed(
        lambda x: special.log_expit(5 * x), lambda x: 5 - 5 * special.expit(5 * x)
    ),
    "log cosh": _summed(lambda x: np.log(np.cosh(x)), np.tanh),
    "exp remainder": _summed(lambda x: np.exp(x) - 1 - x, np.expm1),
    "pseudo-huber and ridge": _summed(
        lambda x: np.sqrt(1 + x**2) - 1 + x**2, lambda x: x / np.sqrt(1 + x**2) + 2 * x
    ),
    "abs": _summed(np.abs, np.sign),
    "relu": _summed(lambda x: np.maximum(x, 0), lambda x: x > 0),
    "relu squared": _summed(lambda x: np.maximum(x, 0) ** 2, lambda x: 2 * np.maximum(x, 0)),
    "clip": _summed(lambda x: np.clip(x, -1, 1), lambda x: np.abs(x) <= 1),
    "huber": _summed(lambda x: special.huber(1, x), lambda x: np.clip(x, -1, 1)),
    "floor": _summed(np.floor, np.zeros_like),
    "power 1.5": _summed(lambda x: np.abs(x) ** 1.5, lambda x: 1.5 * np.sign(x) * np.abs(x) ** 0.5),
    "product": (np.prod, lambda x: np.array([np.delete(x, i).prod() for i in range(x.size)])),
    "max": (np.max, lambda x: _one_hot(x, x.argmax())),
    "norm": (np.linalg.norm, _unit),
    "variance": (np.var, lambda x: 2 * (x - x.mean()) / x.size),
    "logsumexp": (np.logaddexp.reduce, special.softmax),
    "cross-entropy": (
        lambda x: np.log(np.exp(x).sum()) - x[0],
        lambda x: special.softmax(x) - _one_hot(x, 0),
    ),
    "rosenbrock": (
        lambda x: optimize.rosen(np.append(x, x[:1])),
        lambda x: (d := optimize.rosen_der(np.append(x, x[:1])))[:-1] + d[-1] * _one_hot(x, 0),
    ),
    "least squares": (
        lambda x: np.sum((_A(x) @ x - _y(x)) ** 2),
        lambda x: 2 * _A(x).T @ (_A(x) @ x - _y(x)),
    ),
    "lasso": (
        lambda x: np.sum((_A(x) @ x - _y(x)) ** 2) + np.abs(x).sum(),
        lambda x: 2 * _A(x).T @ (_A(x) @ x - _y(x)) + np.sign(x),
    ),
    "logistic": (
        lambda x: np.mean(np.logaddexp(0, _A(x) @ x) - _y(x) * (_A(x) @ x)),
        lambda x: _A(x).T @ (special.expit(_A(x) @ x) - _y(x)) / 8,
    ),
    "naive logistic": (
        _naive_cost,
        lambda x: _A(x).T @ (special.expit(_A(x) @ np.tanh(x)) - _y(x)) / 8 / np.cosh(x) ** 2,
    ),
    "hinge": (
        lambda x: np.maximum(0, 1 - _A(x) @ x).sum(),
        lambda x: -_A(x).T @ (_A(x) @ x < 1),
    ),
    "relu network": (_relu_network, lambda x: _A(x).T @ (_A(x)[:, 0] * (_A(x) @ x > 0))),
    "total variation": (
        lambda x: np.abs(np.diff(x)).sum(),
        lambda x: -np.diff(np.sign(np.diff(x)), prepend=0, append=0).astype(x.dtype),
    ),
    "middle value": (
        lambda x: np.sort(x)[x.size // 2],
        lambda x: _one_hot(x, np.argsort(x)[x.size // 2]),
    ),
}
