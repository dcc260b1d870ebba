"""The formulas, each written once. Arguments arrive here already checked."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

# Examples are taken in blocks that stay in the processor's cache between the forward product
# and the backward one, so that X is read from memory once.
BLOCK_BYTES = 4 * 2**20
# A row of Z's size then fits in the innermost caches too.
MOST_IN_BLOCK = 2**13
# Shorter pieces of X's rows would be fetched slowly.
FEWEST_IN_BLOCK = 2**9


class Parameters(NamedTuple):
    """The weights w, (n, 1), and the bias b."""

    w: Array
    b: float


class Propagation(NamedTuple):
    """The cost J, with dw = ∂J/∂w, (n, 1), and db = ∂J/∂b."""

    cost: float
    dw: Array
    db: float


def cross_entropy(w: Array, b: float, X: Array, Y: Array, m: int) -> Propagation:
    """What these examples add to the cost and the gradient of a set of m.

    With S = 1 − 2Y, the loss log(1 + e^z) − yz equals log(1 + e^sz), and a − y equals s·σ(sz).
    Written with e^−|z|, neither can overflow, and neither subtracts nearly equal numbers.
    """
    Z = w.T @ X + b
    S = 1 - 2 * Y
    SZ = S * Z  # Positive where the prediction is wrong.
    E = np.exp(-np.abs(Z))
    cost = ((np.maximum(SZ, 0) + np.log1p(E)) / m).sum()
    dZ = S * logistic(SZ, E) / m  # (A − Y)/m
    return Propagation(float(cost), dw=X @ dZ.T, db=float(dZ.sum()))


def logistic(Z: Array, E: Array) -> Array:
    """σ(Z), given E = e^−|Z|: it is 1/(1 + E) for positive Z, and E/(1 + E) otherwise."""
    A: Array = np.maximum(E, Z > 0) / (1 + E)
    return A


def curvature(Z: Array) -> Array:
    """σ′(Z) = A(1 − A), in a form that stays accurate where A rounds to 1."""
    E: Array = np.exp(-np.abs(Z))
    return E / (1 + E) ** 2


def cost_and_gradient(w: Array, b: float, X: Array, Y: Array, l2: float) -> Propagation:
    """The mean cross-entropy plus the penalty l2·‖w‖²/(2m), and its gradient."""
    n, m = X.shape
    size = max(FEWEST_IN_BLOCK, min(BLOCK_BYTES // (n * X.itemsize), MOST_IN_BLOCK))
    cost, dw, db = cross_entropy(w, b, X[:, :size], Y[:, :size], m)
    for i in range(size, m, size):
        block = cross_entropy(w, b, X[:, i : i + size], Y[:, i : i + size], m)
        cost, dw, db = cost + block.cost, dw + block.dw, db + block.db
    if l2:
        decay = l2 / m * w
        cost, dw = cost + float(np.vdot(decay, w)) / 2, dw + decay
    return Propagation(cost, dw, db)
