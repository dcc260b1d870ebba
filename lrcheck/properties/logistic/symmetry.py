"""The loss is a mean over examples, and treats features and labels alike.

These compare the code with itself, so they hold whatever the loss is, and fail where arrays are
broadcast or reduced along the wrong axis.
"""

import numpy as np

from lrcheck.properties.logistic.running import holds_for
from lrcheck.properties.logistic.subject import Subject, Values
from lrcheck.strategies import Problem


@holds_for("cost", "gradient", every=4)
def batch_is_mean_of_examples(subject: Subject, problem: Problem) -> None:
    """The loss of a batch, and its gradient, are the means of those of its single examples."""
    singles = [subject.losses(_examples(problem, [i])) for i in range(problem.Y.size)]
    means = {name: np.mean([single[name] for single in singles], axis=0) for name in singles[0]}
    _expect(subject, problem, "for the batch", means)


@holds_for("cost", "gradient", every=2)
def example_order_is_irrelevant(subject: Subject, problem: Problem) -> None:
    """Permuting the examples changes nothing."""
    order = np.roll(np.arange(problem.Y.size), 1).tolist()
    _expect(subject, _examples(problem, order), "with examples rotated", subject.losses(problem))


@holds_for("cost", "gradient", every=2)
def duplicating_examples_changes_nothing(subject: Subject, problem: Problem) -> None:
    """Taking every example twice leaves the mean loss and its gradient as they were."""
    twice = _examples(problem, 2 * list(range(problem.Y.size)))
    _expect(subject, twice, "with every example twice", subject.losses(problem))


@holds_for("cost", "gradient", every=2)
def permuting_features_permutes_dw(subject: Subject, problem: Problem) -> None:
    """Permuting the features and their weights permutes dw, and changes nothing else."""
    w, b, X, Y = problem
    due = subject.losses(problem)
    if "gradient" in due:
        due["gradient"] = np.append(due["gradient"][0], np.roll(due["gradient"][1:], 1))
    rotated = Problem(np.roll(w, 1, axis=0), b, np.roll(X, 1, axis=0), Y)
    _expect(subject, rotated, "with features rotated", due)


@holds_for("cost", "gradient", every=2)
def flipping_labels_mirrors_parameters(subject: Subject, problem: Problem) -> None:
    """J(−w, −b) on the labels 1 − Y is J(w, b) on Y, so the gradient changes sign."""
    w, b, X, Y = problem
    due = {n: -value if n == "gradient" else value for n, value in subject.losses(problem).items()}
    _expect(subject, Problem(-w, -b, X, 1 - Y), "with labels and parameters flipped", due)


def _examples(problem: Problem, indices: list[int]) -> Problem:
    return problem._replace(X=problem.X[:, indices], Y=problem.Y[:, indices])


def _expect(subject: Subject, problem: Problem, how: str, due: Values) -> None:
    for name, got in subject.losses(problem).items():
        subject.expect(name, f"{how}, the {name}", got, due[name], problem)
