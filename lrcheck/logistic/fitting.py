"""The maximum-likelihood fit."""

import numpy as np
from numpy.typing import ArrayLike

from lrcheck.logistic import arguments, existence
from lrcheck.logistic.formulas import Array, Parameters
from lrcheck.logistic.newton import newton
from lrcheck.logistic.sampled import sampled_fit


@np.errstate(all="ignore")
def fit(X: ArrayLike, Y: ArrayLike, *, l2: float = 0.0) -> Parameters:
    """The w and b at which the cost is least. The features need no scaling.

    Raises `Separable` if there is no such point, and `Collinear` if there are many.
    With l2 > 0 and both classes present, there is always exactly one.
    """
    X, Y = arguments.examples(X, Y)
    l2 = arguments.penalty(l2)
    if quick := sampled_fit(X, Y, l2):  # It succeeds only if X is finite.
        return quick
    X = arguments.finite("X", X)
    return newton(X, Y, l2) if len(X) < Y.size else _wide_fit(X, Y, l2)


def _wide_fit(X: Array, Y: Array, l2: float) -> Parameters:
    """With no more examples than features, w lies in the span of the examples' differences."""
    existence.require_both_classes(Y)
    if not l2:
        existence.require_minimum(X, Y)
    Q, R = np.linalg.qr(X[:, 1:] - X[:, :1])
    coordinates, b = newton(np.hstack([np.zeros((len(R), 1)), R]), Y, l2)
    w = Q @ coordinates
    return Parameters(w, b - float(np.vdot(w, X[:, :1])))
