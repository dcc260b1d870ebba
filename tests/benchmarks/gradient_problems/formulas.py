"""Problems written out in numpy: each family of difficulty, on a few plain functions."""

import numpy as np
from scipy import special


def _logistic(rng, n=10, m=50, dtype=np.float64):
    X = (rng.normal(size=(m, n)) / np.sqrt(n)).astype(dtype)
    y = rng.integers(2, size=m).astype(dtype)

    def f(w):
        z = X @ w
        return np.mean(np.logaddexp(0, z) - y * z)

    return f, lambda w: X.T @ (special.expit(X @ w) - y) / m, rng.normal(size=n).astype(dtype)


def _network(rng, activation, slope, dtype=np.float64, inputs=4, hidden=6, m=20):
    X, y = rng.normal(size=(m, inputs)).astype(dtype), rng.normal(size=m).astype(dtype)

    def forward(p):
        z = X @ p[hidden:].reshape(inputs, hidden)
        return z, activation(z) @ p[:hidden] - y

    def grad(p):
        z, r = forward(p)
        inner = X.T @ (np.outer(r, p[:hidden]) * slope(z))
        return np.concatenate([activation(z).T @ r, inner.ravel()]) / m

    x = rng.normal(size=hidden * (inputs + 1)).astype(dtype)
    return lambda p: np.mean(forward(p)[1] ** 2) / 2, grad, x


def _tanh_network(rng, **options):
    return _network(rng, np.tanh, lambda z: 1 - np.tanh(z) ** 2, **options)


def _rescaled(problem, value=1.0, offset=0.0, unit=1.0):
    f, grad, x = problem
    return lambda u: value * f(u / unit) + offset, lambda u: value * grad(u / unit) / unit, x * unit


def _hidden_float32(problem):
    f, grad, x = problem
    return (
        lambda u: float(f(u.astype(np.float32))),
        lambda u: grad(u.astype(np.float32)).astype(float),
        x.astype(float),
    )


def _near_kink(rng, distance):
    x = rng.normal(size=8)
    centres = x + np.r_[distance * rng.choice([-1, 1], 3), rng.normal(size=5)]
    return (
        lambda u: np.abs(u - centres).sum() + np.sin(u).sum() / 2,
        lambda u: np.sign(u - centres) + np.cos(u) / 2,
        x,
    )


def _ripple(rng, frequency, height):
    return (
        lambda x: np.sum(height * np.sin(frequency * x) + x**2),
        lambda x: height * frequency * np.cos(frequency * x) + 2 * x,
        rng.normal(size=6),
    )


def _least_squares(rng, distance, residual):
    A, best = rng.normal(size=(20, 6)), rng.normal(size=6)
    b = A @ best + residual * rng.normal(size=20)
    x = np.linalg.lstsq(A, b)[0] + distance * rng.normal(size=6)
    return lambda u: np.sum((A @ u - b) ** 2) / 2, lambda u: A.T @ (A @ u - b), x


def logistic(rng):
    return _logistic(rng)


def tanh_network(rng):
    return _tanh_network(rng)


def relu_network(rng):
    return _network(rng, lambda z: np.maximum(z, 0), lambda z: z > 0, hidden=20, m=100)


def f_tiny(rng):
    return _rescaled(_logistic(rng), value=1e-9)


def f_huge(rng):
    return _rescaled(_tanh_network(rng), value=1e9)


def f_offset(rng):
    return _rescaled(_logistic(rng), offset=1e6)


def x_tiny(rng):
    return _rescaled(_tanh_network(rng), unit=1e-6)


def x_huge(rng):
    return _rescaled(_logistic(rng), unit=1e6)


def x_mixed(rng):
    return _rescaled(_logistic(rng), unit=10.0 ** rng.uniform(-6, 6, 10))


def x_shifted(rng):
    f, grad, x = _logistic(rng)
    return lambda u: f(u - 1e6), lambda u: grad(u - 1e6), x + 1e6


def x_small_beside_its_scale(rng):
    f, grad, x = _logistic(rng)
    return f, grad, x * 1e-6


def float32_logistic(rng):
    return _logistic(rng, dtype=np.float32)


def float32_network(rng):
    return _tanh_network(rng, dtype=np.float32)


def hidden_float32_logistic(rng):
    return _hidden_float32(_logistic(rng, dtype=np.float32))


def hidden_float32_with_float64_penalty(rng):
    f, grad, x = _hidden_float32(_tanh_network(rng, dtype=np.float32))
    return lambda u: f(u) + u @ u / 20, lambda u: grad(u) + u / 10, x


def kink_1e_7(rng):
    return _near_kink(rng, 1e-7)


def kink_1e_4(rng):
    return _near_kink(rng, 1e-4)


def near_tie(rng):
    x = rng.normal(size=6)
    x[:2] = x.max() + 1, x.max() + 1 + 1e-6
    return lambda u: u.max() + u @ u / 2, lambda u: (u == u.max()) + u, x


def log_edge(rng):
    x = np.r_[1e-8, rng.uniform(0.1, 2, 5)]
    return lambda u: np.sum(u * np.log(u)), lambda u: np.log(u) + 1, x


def sqrt_edge(rng):
    x = np.r_[1 - 1e-8, -1 + 1e-5, rng.uniform(-0.9, 0.9, 4)]
    return lambda u: np.sqrt(1 - u**2).sum(), lambda u: -u / np.sqrt(1 - u**2), x


def near_optimum(rng):
    return _least_squares(rng, 1e-6, 1.0)


def near_exact_fit(rng):
    return _least_squares(rng, 1e-7, 0.0)


def at_optimum(rng):
    return _least_squares(rng, 0.0, 1.0)


def oscillation(rng):
    return _ripple(rng, 1e4, 1.0)


def fine_ripple(rng):
    return _ripple(rng, 1e6, 1e-6)


def bisection(rng):
    def root(a):
        low, high = np.zeros_like(a), np.full_like(a, 4.0)
        for _ in range(30):
            middle = (low + high) / 2
            below = middle**3 + middle < a
            low, high = np.where(below, middle, low), np.where(below, high, middle)
        return low

    return lambda a: root(a).sum(), lambda a: 1 / (3 * root(a) ** 2 + 1), rng.uniform(1, 9, 4)


def wide_logistic(rng):
    return _logistic(rng, n=12288, m=20)


def wide_network(rng):
    return _tanh_network(rng, inputs=49, hidden=40)
