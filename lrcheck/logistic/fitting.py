"""The maximum-likelihood fit."""

import numpy as np
from numpy.typing import ArrayLike

from lrcheck.logistic import arguments, existence
from lrcheck.logistic.formulas import Parameters
from lrcheck.logistic.newton import newton


@np.errstate(all="ignore")
def fit(X: ArrayLike, Y: ArrayLike, *, l2: float = 0.0) -> Parameters:
    """The w and b at which the cost is least. The features need no scaling.

    Raises `Separable` if there is no such point, and `Collinear` if there are many.
    With l2 > 0 and both classes present, there is always exactly one.
    """
    X, Y = arguments.examples(X, Y)
    X, l2 = arguments.finite("X", X), arguments.penalty(l2)
    existence.require_both_classes(Y)
    if len(X) >= Y.size and not l2:
        existence.require_minimum(X, Y)
    return newton(X, Y, l2)
