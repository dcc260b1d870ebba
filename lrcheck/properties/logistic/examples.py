"""The problems that the properties are tried on, and how a failing one is made small."""

from collections.abc import Callable, Iterator
from functools import lru_cache

import numpy as np

from lrcheck.properties.logistic.subject import logits, one_example
from lrcheck.properties.search import sample
from lrcheck.strategies import KINDS, Problem, problems


def _problem(w: list[float], b: float, X: list[list[float]], Y: list[int]) -> Problem:
    return Problem(np.array([w], dtype=float).T, b, np.array(X, dtype=float), np.array([Y], float))


# These come before the generated ones, so that no seed can miss the sizes at which faults hide.
TINY = _problem([2], 1.0, [[1, -1]], [1, 0])
OBLONG = _problem([1, -2], 0.5, [[1, -1, 2, 0], [0, 1, 1, -1]], [1, 0, 0, 1])
SQUARE = _problem([1, -2], 0.5, [[1, -1], [2, 1]], [0, 1])
ORDINARY = (TINY, OBLONG, SQUARE, _problem([1, -2], 0.5, [[1], [2]], [1]))
# More examples than a batch or a chunk usually holds
LONG = _problem([1], 0.5, [[i % 7 - 3 for i in range(130)]], [i % 3 % 2 for i in range(130)])
SATURATED = tuple(
    one_example(z, label=label) for z in (40, -40, 800, -800) for label in (True, False)
)


@lru_cache(maxsize=8)
def generated(*, saturated: bool, seed: int, examples: int) -> tuple[Problem, ...]:
    """One list serves every property and every file, since generating takes most of the time."""
    kinds = [kind for kind in KINDS if (kind == "saturated") == saturated]
    count = max(1, examples // 2) if saturated else examples
    return tuple(sample(problems(kinds=kinds), seed=seed, examples=count))


def shrunk(problem: Problem, fails: Callable[[Problem], bool]) -> Problem:
    """Drop examples and features, and round numbers, for as long as the failure stays.

    Hypothesis's own shrinking would add a tenth of a second for each failing property.
    """
    if any(problem is fixed for fixed in (*ORDINARY, *SATURATED, LONG)):
        return problem
    limit = abs(logits(problem)).max()
    while smaller := next(
        (p for p in _simpler(problem) if abs(logits(p)).max() <= max(limit, 4) and fails(p)), None
    ):
        problem = smaller
    return problem


def _simpler(problem: Problem) -> Iterator[Problem]:
    w, b, X, Y = problem
    n, m = X.shape
    for i in range(m if m > 1 else 0):
        yield Problem(w, b, np.delete(X, i, axis=1), np.delete(Y, i, axis=1))
    for j in range(n if n > 1 else 0):
        yield Problem(np.delete(w, j, axis=0), b, np.delete(X, j, axis=0), Y)
    for simplify in (np.sign, np.trunc):
        if simplify(b) != b:
            yield problem._replace(b=float(simplify(b)) + 0.0)  # Adding 0 mends -0.
        if (simplify(w) != w).any():
            yield problem._replace(w=simplify(w) + 0.0)
        if (simplify(X) != X).any():
            yield problem._replace(X=simplify(X) + 0.0)
