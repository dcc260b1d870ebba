"""The fit of many examples: curvature from a sample, and the gradient from all of them.

If a sample has exactly one minimum then so has the whole, because a plane that separated the
whole would separate the sample too.
"""

import numpy as np

from lrcheck.logistic.blocks import cost_and_gradient
from lrcheck.logistic.formulas import Array, Parameters
from lrcheck.logistic.newton import Centred, newton

# Examples for each parameter in the sample that gives the start...
START_EXAMPLES = 40
# ...and the fewest that are worth the trouble.
FEWEST_EXAMPLES = 2048
# The start need be no nearer to the sample's minimum than that is to the true one.
ROUGH = 1e-3
# The Hessian comes from one example in this many, which costs about as much as one gradient.
THINNING = 16
# With fewer, Newton's method on all the examples is as quick.
LEAST_THINNING = 4
# Samples are taken in runs of this many examples, which are quick to fetch.
RUN = 32
# The share of the cost that a last step would gain. It leaves the logits within about 1e-8.
CONVERGED = 1e-15
# If the sample is like the whole, each step gains about a digit.
MOST_STEPS = 25
# The rounding of a cost, which near the minimum is more than a step can gain.
SLACK = 1e-12


def sampled_fit(X: Array, Y: Array, l2: float) -> Parameters | None:
    """The minimum; or None if the examples are few, or a sample is too unlike the whole."""
    thinning = Y.size // max(START_EXAMPLES * (len(X) + 1), FEWEST_EXAMPLES)
    if thinning < LEAST_THINNING:
        return None
    try:
        start = newton(*_sample(X, Y, l2, thinning), tolerance=ROUGH)
    except ValueError:
        return None
    return _quasi_newton(X, Y, l2, Centred(*_sample(X, Y, l2, min(thinning, THINNING))), start)


def _sample(X: Array, Y: Array, l2: float, thinning: int) -> tuple[Array, Array, float]:
    """One run of examples in every `thinning`, with its share of the penalty."""
    end = Y.size - Y.size % (RUN * thinning)

    def runs(array: Array) -> Array:
        grouped = array[:, :end].reshape(len(array), -1, RUN * thinning)
        return grouped[:, :, :RUN].reshape(len(array), -1)

    return runs(X), runs(Y), l2 / thinning


def _quasi_newton(
    X: Array, Y: Array, l2: float, sample: Centred, start: Parameters
) -> Parameters | None:
    theta, last_cost = sample.theta(*start), np.inf
    if (inverse := sample.inverse_hessian(theta.T @ sample.X1)) is None:
        return None
    step = last_gradient = np.zeros_like(theta)
    for count in range(MOST_STEPS):
        cost, dw, db = cost_and_gradient(*sample.parameters(theta), X, Y, l2)
        gradient = np.vstack([[[db]], dw - sample.centre * db])
        if not cost <= last_cost * (1 + SLACK):
            return None
        if count:
            inverse = _bfgs(inverse, step, last_gradient - gradient)
        step, last_cost, last_gradient = inverse @ gradient, cost, gradient
        theta = theta - step
        if 0 <= np.vdot(step, gradient) < CONVERGED * cost:
            return sample.parameters(theta)
    return None


def _bfgs(inverse: Array, step: Array, change: Array) -> Array:
    """The nearest inverse Hessian that maps this change of the gradient to this step."""
    scaled, image = step / np.vdot(step, change), inverse @ change
    middle = np.vdot(change, image) + np.vdot(step, change)
    update: Array = (middle * scaled - image) @ scaled.T - scaled @ image.T
    return inverse + update
