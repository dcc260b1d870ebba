"""Minimising the cost maximises the likelihood."""

import numpy as np

from lrcheck import logistic
from lrcheck.properties.logistic.running import holds_for
from lrcheck.properties.logistic.subject import (
    Subject,
    Violated,
    at,
    brief,
    feature_sizes,
    logits,
    parameters,
    require,
)
from lrcheck.strategies import Problem
from lrcheck.symbolic import oracle


@holds_for("cost", every=2)
def cost_is_negative_log_likelihood(subject: Subject, problem: Problem) -> None:
    """exp(−mJ) is the product of the Bernoulli probabilities of the labels."""
    m = problem.Y.size
    likelihood = oracle.sigmoid((2 * problem.Y - 1) * logits(problem)).prod()
    got = np.exp(-m * subject.losses(problem)["cost"][0])
    allowed = likelihood * np.expm1(2 * m * subject.allowed("cost", problem)[0])
    require("cost", "exp(−mJ)", got, likelihood, problem, allowed)


@holds_for("gradient", every=12)
def gradient_vanishes_at_the_fit(subject: Subject, problem: Problem) -> None:
    """The gradient of the loss is zero at the maximum-likelihood fit."""
    # With both labels at the origin and along each axis, the fit exists and is unique.
    sizes = feature_sizes(problem)
    anchors = np.diag(np.where(sizes, sizes, 1))[1:]
    X = np.hstack([problem.X, anchors, anchors])
    Y = np.append(problem.Y, np.repeat([0, 1], len(sizes)))[None]
    fitted = Problem(*logistic.fit(X, Y)[:2], X, Y)
    got = subject.value("gradient", fitted) - subject.penalties(fitted)["gradient"]
    subject.expect("gradient", "at the fit, [db, dw]", got, np.zeros_like(got), fitted)


@holds_for("cost+gradient", every=2)
def small_step_lowers_the_cost(subject: Subject, problem: Problem) -> None:
    """A step of 1/L against the gradient lowers J by at least ‖∇J‖²/(2L)."""
    m = problem.Y.size
    curvature = (m + np.sum(problem.X**2)) / (4 * m) + subject.penalty.decay(m)  # L, at most
    gradient = subject.value("gradient", problem)
    stepped = at(problem, parameters(problem) - gradient / curvature)
    bound = subject.value("cost", problem)[0] - gradient @ gradient / (2 * curvature)
    slack = subject.allowed("cost", problem)[0] + subject.allowed("cost", stepped)[0]
    slack += subject.allowed("gradient", problem) @ abs(gradient) / curvature
    if not (cost := subject.value("cost", stepped)[0]) <= bound + 2 * slack:
        raise Violated("cost", "after a step, the cost", cost, f"at most {brief(bound)}", problem)
