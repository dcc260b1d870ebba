"""The θ form, in which the bias is the weight θ₀ of a feature x₀ = 1, and h(x) = σ(θ·x)."""

import numpy as np
from numpy.typing import ArrayLike

from lrcheck.logistic import arguments
from lrcheck.logistic.formulas import Array, Parameters
from lrcheck.logistic.model import propagate


def with_ones(X: ArrayLike) -> Array:
    """X under a row of ones, (n + 1, m)."""
    X = arguments.finite("X", arguments.matrix("X", X))
    return np.vstack([np.ones_like(X[:1]), X])


def to_theta(w: ArrayLike, b: float) -> Array:
    """The column θ, (n + 1, 1): b above w."""
    w = arguments.finite("w", arguments.column("w", w))
    return np.vstack([[[arguments.scalar("b", b)]], w])


def from_theta(theta: ArrayLike) -> Parameters:
    """The w and b that θ holds."""
    theta = arguments.finite("theta", arguments.column("theta", theta))
    if len(theta) < 2:
        raise ValueError("theta must be (n + 1, 1), but it is (1, 1): add a weight below the bias")
    return Parameters(theta[1:].copy(), float(theta[0, 0]))


def propagate_theta(
    theta: ArrayLike, X: ArrayLike, Y: ArrayLike, *, l2: float = 0.0
) -> tuple[float, Array]:
    """The cost and ∂J/∂θ, (n + 1, 1), for an X whose first row is ones. θ₀ is not penalised."""
    X, Y = arguments.examples(X, Y)
    if not (X[:1] == 1).all():
        raise ValueError("X must start with a row of ones, but it does not: pass with_ones(X)")
    w, b = from_theta(arguments.weights(theta, X, "theta"))
    cost, dw, db = propagate(w, b, X[1:], Y, l2=l2)
    return cost, to_theta(dw, db)
