"""The values are those of the mathematics."""

import numpy as np

from lrcheck import logistic
from lrcheck.gradients import Inconclusive, Mismatch, check_gradient, numerical_gradient
from lrcheck.properties.logistic.running import holds_for
from lrcheck.properties.logistic.subject import (
    TOLERANCE,
    CannotTell,
    Subject,
    at,
    feature_sizes,
    logits,
    parameters,
    require,
    shaped,
)
from lrcheck.strategies import Problem
from lrcheck.symbolic import oracle

_NEAR_ZERO = 1e-4  # a logit this small must still fall on its own side of ½


@holds_for("cost")
def cost_matches_oracle(subject: Subject, problem: Problem) -> None:
    """The cost is the mean of log(1 + e^z) − y·z, plus any penalty."""
    got, due = subject.value("cost", problem), subject.due("cost", problem)
    subject.expect("cost", "the cost", got, due, problem)


@holds_for("gradient")
def gradient_matches_oracle(subject: Subject, problem: Problem) -> None:
    """The gradient is the mean of (σ(z) − y)·x, plus that of any penalty."""
    got, due = subject.value("gradient", problem), subject.due("gradient", problem)
    subject.expect("gradient", "[db, dw]", got, due, problem)


@holds_for("hessian")
def hessian_matches_oracle(subject: Subject, problem: Problem) -> None:
    """The Hessian is the mean of σ(z)(1 − σ(z))·x·xᵀ, plus that of any penalty."""
    n, m = problem.X.shape
    penalty = np.append(subject.penalty.bias, np.ones(n)) * subject.penalty.decay(m)
    due = oracle.hessian(*problem) + np.diag(penalty)
    got = shaped("the Hessian", subject.call("hessian", *problem), due.shape)
    sizes = feature_sizes(problem)
    require("hessian", "the Hessian", got, due, problem, TOLERANCE * np.outer(sizes, sizes))


@holds_for("cost+gradient", every=8)
def gradient_matches_own_cost(subject: Subject, problem: Problem) -> None:
    """The gradient is the slope of the code's own cost, as finite differences measure it."""

    def cost(theta: np.ndarray) -> float:
        return float(subject.evaluate("cost", at(problem, theta))[0])

    theta, claimed = parameters(problem), subject.value("gradient", problem)
    try:
        check_gradient(cost, claimed, theta)
    except Inconclusive as error:
        raise CannotTell(str(error)) from None
    except ValueError as error:  # The checker refuses what is not finite, or is random.
        if error is subject.last_error:
            raise
        raise CannotTell(str(error)) from None
    except Mismatch:  # It may be no more than the ε of a fragile cost.
        slope = numerical_gradient(cost, theta).value
        subject.expect("gradient", "[db, dw], beside the cost's slope,", claimed, slope, problem)


@holds_for("sigmoid")
def sigmoid_matches_oracle(subject: Subject, problem: Problem) -> None:
    """The sigmoid is 1/(1 + e^−z), entry by entry."""
    z = np.vstack([logits(problem), -logits(problem) / 2])
    got = shaped("the sigmoid", subject.call("sigmoid", z), z.shape)
    require("sigmoid", "the sigmoid", got, oracle.sigmoid(z), problem, TOLERANCE)


@holds_for("softmax")
def softmax_normalises_rows(subject: Subject, problem: Problem) -> None:
    """Each row of the softmax is e^z over its sum."""
    z = logits(problem).T * [1, 0, -1 / 2]
    got = shaped("the softmax", subject.call("softmax", z), z.shape)
    require("softmax", "the softmax", got, logistic.softmax(z), problem, TOLERANCE)


@holds_for("probabilities")
def probabilities_match_oracle(subject: Subject, problem: Problem) -> None:
    """The probabilities are σ(wᵀX + b)."""
    got = shaped("the probabilities", subject.call("probabilities", *problem[:3]), problem.Y.shape)
    due = oracle.sigmoid(logits(problem))
    require("probabilities", "the probability", got, due, problem, TOLERANCE)


@holds_for("predict")
def predict_thresholds_at_half(subject: Subject, problem: Problem) -> None:
    """The label is 1 where σ(z) > ½ and 0 where σ(z) < ½; a tie may go either way."""
    on_the_edge = problem.b - logits(problem)[0, 0]
    for b in (problem.b, on_the_edge + _NEAR_ZERO, on_the_edge - _NEAR_ZERO):
        moved = problem._replace(b=round(float(b), 8))
        z = logits(moved)
        got = shaped("the prediction", subject.call("predict", *moved[:3]), z.shape)
        due = np.where(abs(z) < _NEAR_ZERO / 2, got, z > 0)
        require("predict", "the prediction", got, due, moved, 0)


_BY_PART = {
    "cost": cost_matches_oracle,
    "gradient": gradient_matches_oracle,
    "hessian": hessian_matches_oracle,
    "sigmoid": sigmoid_matches_oracle,
    "softmax": softmax_normalises_rows,
    "probabilities": probabilities_match_oracle,
    "predict": predict_thresholds_at_half,
}


@holds_for(*_BY_PART, saturated=True)
def large_logits_stay_right(subject: Subject, problem: Problem) -> None:
    """Values stay finite and right where σ(z) rounds to 0 or 1, and where e^z overflows."""
    for name, fact in _BY_PART.items():
        if name in subject.parts:
            fact.check(subject, problem)
