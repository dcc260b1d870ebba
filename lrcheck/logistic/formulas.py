"""The formulas, each written once. Arguments arrive here already checked."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

# Below this many terms, pairing them costs more than the logarithms that it saves.
FEW_TERMS = 2**10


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

    With the sign s = 1 − 2y, the two formulas of the derivation become

        log(1 + e^z) − yz  =  max(sz, 0) + log(1 + e^−|z|)
        a − y              =  s·σ(sz)

    which cannot overflow, and never subtract nearly equal numbers.
    """
    Z = w.T @ X + b
    S = (0.5 - Y) * (2 / m)  # s/m
    SZ = S * Z  # Positive where the prediction is wrong.
    E = np.exp(-np.abs(Z))
    cost = np.maximum(SZ, 0).sum() + sum_log1p(E) / m
    dZ = S * logistic(SZ > 0, E)  # (A − Y)/m
    return Propagation(float(cost), dw=X @ dZ.T, db=float(dZ.sum()))


def penalised(plain: Propagation, w: Array, l2: float, m: int) -> Propagation:
    """Add the penalty l2·‖w‖²/(2m), whose gradient is l2·w/m. The bias is left free."""
    decay = l2 / m * w
    return Propagation(plain.cost + float(np.vdot(decay, w)) / 2, plain.dw + decay, plain.db)


def logistic(positive: NDArray[np.bool_], E: Array) -> Array:
    """σ(z), given E = e^−|z|: it is 1/(1 + E) where z is positive, and E/(1 + E) elsewhere."""
    A: Array = np.maximum(E, positive) / (1 + E)
    return A


def hessian_root(X1: Array, Z: Array) -> Array:
    """R = X₁·√(A(1 − A)), so that R Rᵀ/m is the Hessian. X₁ is X under a row of ones."""
    E = np.exp(-np.abs(Z))
    R: Array = X1 * (np.sqrt(E) / (1 + E))  # Accurate even where A rounds to 1.
    return R


def ridge(n: int, l2: float) -> Array:
    """m times the Hessian of the penalty."""
    return np.diag([0.0] + [l2] * n)


def sum_log1p(E: Array) -> float:
    """Σ log(1 + E), with fewer logarithms: log(1 + p) + log(1 + q) = log(1 + (p + q + pq))."""
    for _ in range(4):  # A sixteenth of them are then left, and the products are still small.
        if E.size <= FEW_TERMS or E.size % 2:
            break
        p, q = E.reshape(2, -1)
        E = p + q + p * q
    return float(np.log1p(E).sum())
