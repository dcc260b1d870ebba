"""Newton's method on the cost, which also shows whether there is a minimum to find.

On separable data a Newton step always moves some logit by 1 or more. So a short step, solved
from a well-conditioned Hessian, proves that the minimum exists. Only when none comes is the
question put to the slower test in `existence.py`.
"""

import numpy as np

from lrcheck.logistic import existence
from lrcheck.logistic.formulas import Array, Parameters, cost_and_gradient, curvature

# Convergence is quadratic, so after a step that moves the logits this little they are exact.
CONVERGED = 1e-7
# A step this short that is no shorter than the last one is rounding.
STALLED = 1e-3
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


def newton(X: Array, Y: Array, l2: float) -> Parameters:
    """The minimum of the cost. Both classes must be present."""
    centre = np.partition(X, Y.size // 2, axis=1)[:, [Y.size // 2]]  # No outlier moves a median.
    X1 = np.vstack([np.ones_like(Y), X - centre])
    exists = l2 > 0
    doubt = bool(np.any(np.abs(centre) >= FAR_OFFSET * np.abs(X1[1:]).max(axis=1, keepdims=True)))
    theta, last = np.zeros((len(X1), 1)), np.inf
    cost, gradient = _evaluate(theta, X1, Y, l2)
    for count in range(MOST_STEPS):
        Z = theta.T @ X1
        if not exists and np.min((2 * Y - 1) * Z) > CLEAR_MARGIN:
            raise existence.separable()
        root = X1 * np.sqrt(curvature(Z))
        step = _by_hessian(root, gradient * Y.size, l2)
        if not exists and (doubt or step is None or count == PATIENCE):
            existence.require_minimum(X, Y)
            exists = True
        if step is None:
            step = _by_qr(root, gradient * Y.size, l2)
        move = np.max(np.abs(step.T @ X1) / np.maximum(np.abs(Z), 1))
        if move < CONVERGED or last <= move < STALLED:
            w = (theta - step)[1:]
            return Parameters(w, float((theta - step)[0, 0] - np.vdot(w, centre)))
        last = move
        while True:
            trial = _evaluate(theta - step, X1, Y, l2)
            if trial[0] <= cost or not np.abs(step.T @ X1).max() > 1:
                break
            step = step / 2
        theta, (cost, gradient) = theta - step, trial
    raise ValueError("fit did not converge: standardise X, or raise l2")


def _evaluate(theta: Array, X1: Array, Y: Array, l2: float) -> tuple[float, Array]:
    cost, dw, db = cost_and_gradient(theta[1:], theta[0, 0], X1[1:], Y, l2)
    return cost, np.vstack([[[db]], dw])


def _by_hessian(root: Array, gradient: Array, l2: float) -> Array | None:
    H = root @ root.T + np.diag([0] + [l2] * (len(root) - 1))
    scale = np.sqrt(np.diag(H))[:, None]
    try:
        inverse = np.linalg.inv(H / scale / scale.T)
    except np.linalg.LinAlgError:
        return None
    if not np.abs(inverse).max() < ILL_CONDITIONED:
        return None
    return inverse @ (gradient / scale) / scale


def _by_qr(root: Array, gradient: Array, l2: float) -> Array:
    R = np.linalg.qr(np.vstack([root.T, np.sqrt(l2) * np.eye(len(root))[1:]]), mode="r")
    return np.linalg.solve(R, np.linalg.solve(R.T, gradient))
