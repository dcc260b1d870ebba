"""What a change of the data must leave as it was."""

import numpy as np

from lrcheck.checks.examples import TINY, adapted
from lrcheck.checks.running import Subject, holds_for
from lrcheck.families import LOGISTIC, Array, Problem
from lrcheck.recognition.quantities import needs_every_class, require
from lrcheck.recognition.readings import Part


def takes_batches(subject: Subject, part: Part) -> bool:
    """Whether it takes several examples a call, and weighs them alike."""
    return not part.weights and part.pose(adapted(TINY, part.family, part.classes)).m > 1


def _same(subject: Subject, part: Part, problem: Problem, other: Array, what: str) -> None:
    require(part, other, subject.loss(part, problem), problem, f"{what}, the {part.kind}", slack=2)


def _takes_any_batch(subject: Subject, part: Part) -> bool:
    return takes_batches(subject, part) and not needs_every_class(part)


@holds_for("cost", "gradient", applies=_takes_any_batch, every=8)
def batch_is_mean_of_examples(subject: Subject, part: Part, problem: Problem) -> None:
    """The loss of a batch, and its gradient, are the means of those of its single examples."""
    singles = [subject.loss(part, problem.rows([i])) for i in range(problem.m)]
    _same(subject, part, problem, np.mean(singles, axis=0), "over single examples")


@holds_for("cost", "gradient", applies=takes_batches, every=8)
def example_order_is_irrelevant(subject: Subject, part: Part, problem: Problem) -> None:
    """Permuting the examples changes nothing."""
    permuted = problem.rows(np.roll(np.arange(problem.m), 1))
    _same(subject, part, problem, subject.loss(part, permuted), "in another order")


@holds_for("cost", "gradient", applies=takes_batches, every=8)
def duplicating_examples_changes_nothing(subject: Subject, part: Part, problem: Problem) -> None:
    """Taking every example twice leaves the mean loss and its gradient as they were."""
    doubled = problem.rows(np.arange(2 * problem.m) % problem.m)
    _same(subject, part, problem, subject.loss(part, doubled), "with every example twice")


@holds_for("cost", "gradient", every=8)
def permuting_features_permutes_dw(subject: Subject, part: Part, problem: Problem) -> None:
    """Permuting the features and their weights permutes dw, and changes nothing else."""
    rows = [0, *range(problem.n, 0, -1)]
    got = subject.loss(part, Problem(problem.theta[rows], problem.X[:, ::-1], problem.Y))
    _same(subject, part, problem, got[rows] if got.ndim else got, "with the features reversed")


@holds_for(
    "cost",
    "gradient",
    applies=lambda subject, part: part.family is LOGISTIC and part.classes == 1,
    every=8,
)
def flipping_labels_mirrors_parameters(subject: Subject, part: Part, problem: Problem) -> None:
    """J(−w, −b) on the labels 1 − Y is J(w, b) on Y, so the gradient changes sign."""
    got = subject.loss(part, Problem(-problem.theta, problem.X, 1 - problem.Y))
    _same(subject, part, problem, -got if got.ndim else got, "with the labels flipped")
