"""Training follows the gradient, and ends at the optimum."""

import numpy as np

from lrcheck import logistic
from lrcheck.implementations.formulas import training_set
from lrcheck.implementations.record import Array
from lrcheck.implementations.training import RATE, STEPS
from lrcheck.properties.logistic.running import holds_for
from lrcheck.properties.logistic.subject import (
    CannotTell,
    Subject,
    Violated,
    at,
    brief,
    feature_sizes,
    require,
    shaped,
)
from lrcheck.strategies import Problem

_LARGE_FEATURE = 300  # after one step the logits are in the thousands
_NEAR, _FAR = 3e-3, 0.1  # above the least cost: SGD gets within the first, and zero weights are 0.25


@holds_for("descend", every=6)
def steps_follow_the_gradient(subject: Subject, problem: Problem) -> None:
    """Each step of descent subtracts the learning rate times the gradient."""
    _check_a_step(subject, problem, 1)


@holds_for("descend", saturated=True, every=20)
def steps_stay_right_at_large_logits(subject: Subject, problem: Problem) -> None:
    """The steps stay finite and right on features that have not been scaled."""
    if problem.w[0, 0] > 0:  # The other half of the fixed problems would repeat these.
        try:
            _check_a_step(subject, problem, _LARGE_FEATURE)
        except CannotTell:  # Stopping early on an overflowed cost spoils no value.
            return


@holds_for("fit", every=1000)
def fit_reaches_the_optimum(subject: Subject, problem: Problem) -> None:
    """Training ends at the least cost."""
    X, Y, _ = training_set(problem.Y.size % 2)
    ended = at(Problem(X[:, :1], 0.0, X, Y), _trained(subject, "fit", X, Y))
    l2 = subject.penalty.decay(Y.size) * Y.size
    least = subject.due("cost", Problem(*logistic.fit(X, Y, l2=l2)[:2], X, Y))[0]
    cost = subject.due("cost", ended)[0] if np.isfinite(ended.w + ended.b).all() else np.nan
    if not cost < least + _FAR:
        raise Violated("fit", "after training, the cost", cost, least, ended)
    if not cost < least + _NEAR:
        raise CannotTell(f"training ended at a cost of {brief(cost)}, and the least is {brief(least)}")


def _check_a_step(subject: Subject, problem: Problem, size: float) -> None:
    X = size * np.round(problem.X / np.maximum(feature_sizes(problem)[1:, None], 1e-300), 1)
    Y = problem.Y
    if Y.min() == Y.max():  # A trainer may rightly refuse a single class.
        X, Y = np.hstack([X, X[:, :1] / 2]), np.append(Y, 1 - Y[0, 0])[None]
    before, after = (
        _trained(subject, "descend", X, Y, learning_rate=RATE, steps=steps)
        for steps in (STEPS, STEPS + 1)
    )
    here = at(problem._replace(X=X, Y=Y), before)
    if not np.isfinite(before).all():
        raise Violated("descend", f"after {STEPS} steps, [b, w]", before, "a finite value", here)
    step = subject.implementation.step_size(RATE, Y.size)
    due = before - step * subject.due("gradient", here)
    if np.array_equal(before, after) and not np.allclose(due, after):
        raise CannotTell(f"training stopped before step {STEPS + 1}")
    allowed = 2 * step * subject.allowed("gradient", here)
    try:
        require("descend", "", after - before, due - before, here, allowed + 1e-12 * abs(before))
    except Violated:
        raise Violated("descend", f"after {STEPS + 1} steps, [b, w]", after, due, here) from None


def _trained(subject: Subject, name: str, X: Array, Y: Array, **settings: float) -> Array:
    w, b, *_ = subject.call(name, X, Y, **settings)
    return np.append(shaped("b", b, (), (1, 1)), shaped("w", w, (len(X), 1)))
