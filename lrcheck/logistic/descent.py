"""Gradient descent."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from lrcheck.logistic import arguments
from lrcheck.logistic.blocks import cost_and_gradient
from lrcheck.logistic.formulas import Array
from lrcheck.logistic.preprocessing import initialise

# Working in the span of the examples pays from this many features an example, and as few steps.
WIDE = 4
# The squares of lengths beyond 10^±150 leave float64's range.
EXTREME = 1e150


class Descent(NamedTuple):
    """The parameters after the last step, and in `costs[k]` the cost before step k."""

    w: Array
    b: float
    costs: tuple[float, ...]


@np.errstate(all="ignore")
def descend(
    X: ArrayLike,
    Y: ArrayLike,
    *,
    learning_rate: float,
    steps: int,
    l2: float = 0.0,
    start: tuple[ArrayLike, float] | None = None,
) -> Descent:
    """Repeat w ← w − α dw and b ← b − α db, from `start = (w, b)` or from zero.

    The cost falls at every step if α < 2/L, where L = ‖[X; 1]‖₂²/(4m) + l2/m.
    """
    X, Y = arguments.examples(X, Y)
    X, l2 = arguments.finite("X", X), arguments.penalty(l2)
    steps = arguments.count("steps", steps, least=0)
    if (rate := arguments.scalar("learning_rate", learning_rate)) <= 0:
        raise ValueError(f"learning_rate must be positive, but it is {rate}: try 0.01")
    if start is None:
        start = initialise(len(X))
    if not isinstance(start, tuple | list) or len(start) != 2:
        raise TypeError(f"start must be a pair (w, b), but it is {start!r}")
    w, b = arguments.finite("w", arguments.weights(start[0], X)), arguments.scalar("b", start[1])
    if len(X) < WIDE * Y.size or WIDE * steps < Y.size or _largest(X, w) > EXTREME:
        return _loop(w.copy(), b, X, Y, rate, steps, l2)
    # A step adds examples to w, so the same loop can run on m + 1 coordinates in place of n.
    vectors = np.hstack([w, X])
    coordinates, back = _span(vectors)
    end = _loop(coordinates[:, :1], b, coordinates[:, 1:].copy(), Y, rate, steps, l2)
    return end._replace(w=vectors @ (back @ end.w))


def _loop(w: Array, b: float, X: Array, Y: Array, rate: float, steps: int, l2: float) -> Descent:
    costs = []
    for _ in range(steps):
        cost, dw, db = cost_and_gradient(w, b, X, Y, l2)
        w, b = w - rate * dw, b - rate * db
        costs.append(cost)
    if not (all(map(math.isfinite, [*costs, b])) and np.isfinite(w).all()):
        raise ValueError(f"descent overflows float64 at learning_rate={rate}: lower the rate")
    return Descent(w, b, tuple(costs))


def _span(vectors: Array) -> tuple[Array, Array]:
    """The columns' coordinates in an orthonormal basis of their span, and the inverse matrix.

    It comes from their inner products, which is several times faster than a QR factorisation.
    """
    products = vectors.T @ vectors
    lengths = np.maximum(np.sqrt(products.diagonal()), 1 / EXTREME)[:, None]
    values, V = np.linalg.eigh(products / lengths / lengths.T)
    sizes = np.sqrt(np.maximum(values, np.finfo(np.float64).eps))  # Smaller ones are rounding.
    return (lengths * V * sizes).T, V / sizes / lengths


def _largest(*arrays: Array) -> float:
    return float(max(max(array.max(), -array.min()) for array in arrays))
