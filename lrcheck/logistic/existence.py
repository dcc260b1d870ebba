"""Whether the unpenalised cost has one minimum.

It has unless the data is separable, when there is none, or the features are collinear, when
there are many. Neither depends on the units of a feature or on the length of an example.
"""

import numpy as np

from lrcheck.logistic.formulas import Array

# Features that cancel to this share of their size differ by rounding alone: some hundred ulps.
DEPENDENT = 1e-13
# An example that is within this angle of a plane lies on it...
ON_PLANE = 1e-11
# ...as does one within this many roundings of its own features.
ROUNDING = 16 * float(np.finfo(np.float64).eps)
# A longer list of rows would not be read.
MOST_NAMED = 8
# The active-set method takes one to three steps a dimension in practice.
STEPS_A_DIMENSION = 30


class Separable(ValueError):
    """A plane has no example on its wrong side, so the likelihood has no maximum."""


class Collinear(ValueError):
    """A feature is a combination of the others and the bias, so many weights fit equally well."""


def separable(remark: str = "") -> Separable:
    return Separable(
        "the data is separable: a plane has no example on its wrong side, so the cost keeps "
        f"falling as the weights grow and has no minimum{remark}. Pass l2 > 0"
    )


def require_both_classes(Y: Array) -> None:
    if Y.min() == Y.max():
        raise Separable(
            f"the data is separable: every label in Y is {Y.max():g}, so the cost keeps falling "
            "as the bias grows, whatever the penalty. Give examples of both classes"
        )


def require_minimum(X: Array, Y: Array) -> None:
    """Raise Separable or Collinear, unless exactly one w and b minimise the cost."""
    X1 = _balanced(X)
    U, sizes, _ = np.linalg.svd(X1, full_matrices=False)
    rank = int(np.sum(sizes > DEPENDENT * sizes[0]))
    U, sizes = U[:, :rank], sizes[:rank]
    signed = (U / sizes).T @ X1 * (2 * Y - 1)
    tolerance = ON_PLANE + ROUNDING * sizes[0] / sizes[-1]
    if rank == Y.size or _lie_to_one_side(signed / np.linalg.norm(signed, axis=0), tolerance):
        raise separable(" (the features are collinear too)" if rank < len(X1) else "")
    if rank < len(X1):
        raise _collinear(U, tolerance)


def _collinear(U: Array, tolerance: float) -> Collinear:
    """Name the features in one direction that is orthogonal to the examples' span, U."""
    j = int(np.linalg.norm(U, axis=1).argmin())
    null = np.eye(1, len(U), j)[0] - U @ U[j]
    rows = np.flatnonzero(np.abs(null[1:]) > tolerance)
    named = ", ".join(map(str, rows[:MOST_NAMED])) + ", ..." * (len(rows) > MOST_NAMED)
    return Collinear(
        f"the features are collinear: a combination of rows [{named}] of X is constant, so "
        "many weights fit equally well. Drop one of those rows, or pass l2 > 0"
    )


def _balanced(X: Array) -> Array:
    """X under a row of ones, rescaled so that no unit and no outlier hides the rest."""
    X1: Array = np.vstack([np.ones_like(X[:1]), X])
    typical = [[np.median(row[row > 0]) if row.any() else 1] for row in np.abs(X1)]
    X1 /= np.array(typical)
    X1 /= np.abs(X1).max(axis=0)
    lengths = np.linalg.norm(X1, axis=1, keepdims=True)
    X1 /= np.where(lengths > 0, lengths, 1)
    return X1


def _lie_to_one_side(V: Array, tolerance: float) -> bool:
    """Whether some direction makes no obtuse angle with any of the unit columns of V.

    Take the shortest sum Σλv with every λ ≥ 1 (Lawson and Hanson's active-set method). Either it
    is zero and there is no such direction (Stiemke's lemma), or it is one. As V is whitened, it
    is then at least 1 long.
    """
    total = V.sum(axis=1)
    direction, active, extra = total, np.zeros(0, dtype=int), np.zeros(0)
    for _ in range(STEPS_A_DIMENSION * len(V)):
        if (length := np.linalg.norm(direction)) < 1 / 2:
            return False
        cosines = direction @ V / length
        if cosines.min() >= -tolerance:
            return True
        active, extra = np.append(active, cosines.argmin()), np.append(extra, 0)
        while True:
            Q, R = np.linalg.qr(V[:, active])
            best = np.linalg.solve(R, -Q.T @ total)
            if (best >= 0).all():
                break
            # Go towards the best weights until one reaches zero, and drop its example.
            reach = np.where(best < 0, extra / (extra - best), np.inf)
            extra = np.delete(extra + reach.min() * (best - extra), reach.argmin())
            active = np.delete(active, reach.argmin())
        extra, direction = best, total - Q @ (Q.T @ total)
        direction -= Q @ (Q.T @ direction)  # Once more, to remove the rounding of a long total.
    raise ValueError("cannot tell whether the data is separable: pass l2 > 0")
