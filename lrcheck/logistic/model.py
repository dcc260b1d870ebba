"""What the model computes at given parameters."""

import math

import numpy as np
from numpy.typing import ArrayLike

from lrcheck.logistic import arguments, formulas
from lrcheck.logistic.blocks import cost_and_gradient
from lrcheck.logistic.formulas import Array, Propagation


@np.errstate(under="ignore")
def sigmoid(z: ArrayLike) -> Array:
    """σ(z) = 1/(1 + e^−z), of a scalar or of each entry of a matrix."""
    z = arguments.numbers("z", z)
    z = arguments.finite("z", arguments.matrix("z", z) if z.ndim == 1 else z)
    return formulas.logistic(z > 0, np.exp(-np.abs(z)))


@np.errstate(under="ignore", over="ignore")
def softmax(z: ArrayLike) -> Array:
    """The softmax of each row of a matrix: the result has z's shape, and its rows sum to 1."""
    z = arguments.finite("z", arguments.matrix("z", z))
    E: Array = np.exp(z - z.max(axis=1, keepdims=True))  # A shift cancels, and stops overflow.
    E /= E.sum(axis=1, keepdims=True)
    return E


@np.errstate(all="ignore")
def propagate(
    w: ArrayLike, b: float, X: ArrayLike, Y: ArrayLike, *, l2: float = 0.0
) -> Propagation:
    """The cost J = −(1/m) Σ [y log a + (1 − y) log(1 − a)] + l2·‖w‖²/(2m), and its gradient.

    The gradient is dw = X(A − Y)ᵀ/m + l2·w/m and db = Σ(A − Y)/m.
    """
    X, Y = arguments.examples(X, Y)
    w = arguments.finite("w", arguments.weights(w, X))
    result = cost_and_gradient(w, arguments.scalar("b", b), X, Y, arguments.penalty(l2))
    if not (math.isfinite(result.cost) and np.isfinite(result.dw).all()):
        arguments.overflow("the cost", w=w, X=X)
    return result


def log_likelihood(w: ArrayLike, b: float, X: ArrayLike, Y: ArrayLike) -> float:
    """log Π a^y (1 − a)^(1 − y), which is −mJ."""
    return -propagate(w, b, X, Y).cost * np.size(Y)


@np.errstate(all="ignore")
def hessian(w: ArrayLike, b: float, X: ArrayLike, *, l2: float = 0.0) -> Array:
    """The second derivatives of the cost, (n + 1, n + 1), with the bias first.

    It is X₁ diag(A(1 − A)) X₁ᵀ/m, where X₁ is X under a row of ones. The labels play no part.
    """
    X = arguments.matrix("X", X)
    n, m = X.shape
    root = formulas.hessian_root(np.vstack([np.ones((1, m)), X]), _logits(w, b, X))
    H: Array = (root @ root.T + formulas.ridge(n, arguments.penalty(l2))) / m
    if not np.isfinite(H).all():
        arguments.overflow("the Hessian", X=X)
    return H


def probabilities(w: ArrayLike, b: float, X: ArrayLike) -> Array:
    """A = σ(wᵀX + b): the probability that each example's label is 1, (1, m)."""
    return sigmoid(_logits(w, b, X))


def predict(w: ArrayLike, b: float, X: ArrayLike) -> Array:
    """The labels, (1, m): 1 where A > ½, which is where the logit is positive, and 0 elsewhere."""
    return (_logits(w, b, X) > 0).astype(np.float64)


@np.errstate(all="ignore")
def _logits(w: ArrayLike, b: float, X: ArrayLike) -> Array:
    X = arguments.finite("X", arguments.matrix("X", X))
    w = arguments.weights(w, X)
    Z = w.T @ X + arguments.scalar("b", b)
    if not np.isfinite(Z).all():
        arguments.overflow("the logit wᵀX + b", w=w, X=X)
    return Z
