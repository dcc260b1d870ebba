"""Newton's method on the cost, which also shows whether there is a minimum to find.

On separable data a Newton step always moves some logit by 1 or more. So a short step, solved
from a well-conditioned Hessian, proves that the minimum exists. Only when none comes is the
question put to the slower test in `existence.py`.
"""

from typing import NamedTuple

import numpy as np

from lrcheck.logistic import existence
from lrcheck.logistic.blocks import cost_and_gradient
from lrcheck.logistic.formulas import Array, Parameters, hessian_root, ridge

# Convergence is quadratic, so after a step that moves the logits this little they are exact.
CONVERGED = 1e-7
# A step this short leaves the Hessian as it was; and if the next is no shorter, that is rounding.
SHORT = 1e-3
# A step that ends on this share of its first slope is worth doubling.
STEEP = 0.2
# Forming the Hessian squares the condition number; past this, too few digits are left.
ILL_CONDITIONED = 1e11
# Centring a feature whose offset is this many spreads magnifies its rounding.
FAR_OFFSET = 1e7
# Data with a minimum seldom takes more steps than this.
PATIENCE = 16
# At worst a step adds 1 to a logit, and e^−z is zero from z = 746.
MOST_STEPS = 1000
# Logits that are all this far to the right side are not there by rounding.
CLEAR_MARGIN = 1e-2
# The median of about this many examples is central enough.
CENTRAL = 32


class Point(NamedTuple):
    theta: Array
    cost: float
    gradient: Array


class Centred:
    """A problem in the θ form, with each feature measured from a typical value of its own.

    That changes only the bias, and keeps the digits of features such as years and timestamps.
    """

    def __init__(self, X: Array, Y: Array, l2: float) -> None:
        few = np.sort(X[:, :: max(1, Y.size // CENTRAL)])
        self.centre = few[:, [few.shape[1] // 2]]  # Unlike a mean, no outlier moves it.
        self.X1, self.Y, self.l2 = np.ones((len(X) + 1, Y.size)), Y, l2
        np.subtract(X, self.centre, out=self.X1[1:])
        self.ridge = ridge(len(X), l2)

    def theta(self, w: Array, b: float) -> Array:
        return np.vstack([b + w.T @ self.centre, w])

    def parameters(self, theta: Array) -> Parameters:
        return Parameters(theta[1:], float(theta[0, 0] - np.vdot(theta[1:], self.centre)))

    def evaluate(self, theta: Array) -> Point:
        cost, dw, db = cost_and_gradient(theta[1:], theta[0, 0], self.X1[1:], self.Y, self.l2)
        return Point(theta, cost, np.concatenate([[[db]], dw]))

    def inverse_hessian(self, Z: Array) -> Array | None:
        """At the logits Z, or None if it is ill-conditioned in any units."""
        root = hessian_root(self.X1, Z)
        H = root @ root.T + self.ridge
        lengths = np.sqrt(H.diagonal())
        units = np.outer(lengths, lengths)
        try:
            inverse: Array = np.linalg.inv(H / units)
        except np.linalg.LinAlgError:
            return None
        if not np.abs(inverse).max() < ILL_CONDITIONED:
            return None
        inverse *= Z.size / units
        return inverse if np.isfinite(inverse).all() else None

    def careful_step(self, Z: Array, gradient: Array) -> Array:
        """H⁻¹·gradient, from a triangular root of H: slower, with twice the digits."""
        stacked = np.vstack([hessian_root(self.X1, Z).T, np.sqrt(self.ridge)])
        R = np.asarray(np.linalg.qr(stacked, mode="r"))
        units = np.abs(R).max(axis=0, keepdims=True)
        inverse = np.linalg.inv(R / units)
        step: Array = inverse @ (inverse.T @ (gradient / units.T)) / units.T * Z.size
        return step

    def is_far_offset(self) -> bool:
        spread = np.abs(self.X1[1:]).max(axis=1, keepdims=True)
        return bool(np.any(np.abs(self.centre) >= FAR_OFFSET * spread))


def newton(X: Array, Y: Array, l2: float, *, tolerance: float = CONVERGED) -> Parameters:
    """The minimum of the cost, by steps until the logits move by less than `tolerance`."""
    existence.require_both_classes(Y)
    problem = Centred(X, Y, l2)
    exists, doubt = l2 > 0, not l2 and problem.is_far_offset()
    at, inverse, last = problem.evaluate(np.zeros((len(X) + 1, 1))), None, np.inf
    for count in range(MOST_STEPS):
        Z = at.theta.T @ problem.X1
        if not exists and np.min((2 * Y - 1) * Z) > CLEAR_MARGIN:
            raise existence.separable()
        if last >= SHORT:
            inverse = problem.inverse_hessian(Z)
        if not exists and (doubt or inverse is None or count == PATIENCE):
            existence.require_minimum(X, Y)
            exists = True
        step = problem.careful_step(Z, at.gradient) if inverse is None else inverse @ at.gradient
        moves = np.abs(step.T @ problem.X1)
        move = np.max(moves / np.maximum(np.abs(Z), 1))
        if move < tolerance or last <= move < SHORT:
            return problem.parameters(at.theta - step)
        at, last = _line_search(problem, at, step, moves.max()), move
    raise ValueError("rounding hides the minimum: drop extreme outliers from X, or raise l2")


def _line_search(problem: Centred, at: Point, step: Array, move: float) -> Point:
    """Halve the step until the cost falls, as it must once no logit moves by more than 1."""
    while (trial := problem.evaluate(at.theta - step)).cost > at.cost and 1 < move < np.inf:
        step, move = step / 2, move / 2
    if move > 1 and np.vdot(step, trial.gradient) > STEEP * np.vdot(step, at.gradient):
        return min(trial, problem.evaluate(at.theta - 2 * step), key=lambda point: point.cost)
    return trial
