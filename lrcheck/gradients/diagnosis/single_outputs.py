"""From a weighted sum of many outputs, to the one entry of the Jacobian that is wrong."""

from dataclasses import replace
from functools import partial

import numpy as np

from lrcheck.gradients.inputs.vectors import DOUBLE_EPS, Indices, Vector
from lrcheck.gradients.slopes import directions
from lrcheck.gradients.slopes.claims import Pull, Weighted
from lrcheck.gradients.slopes.measurement import Measurement, measure
from lrcheck.gradients.slopes.problem import Problem
from lrcheck.gradients.slopes.quick_slope import finest_goal, quick_slope
from lrcheck.gradients.slopes.step_search import search_steps
from lrcheck.gradients.verdicts.confirming import bisect_entries, confirm

__tracebackhide__ = True

_ROOM = 100  # Agreement this near to rounding needs only two or three steps.
_TRACE = 1e-8  # An ε in a denominator leaves slopes this small where zero is rightly claimed.
_DIGITS = 100  # An entry is measured to this fraction of its discrepancy.


def wrong_output(
    found: Measurement, target: Weighted, pull: Pull
) -> tuple[int, Measurement] | None:
    """The output with the largest share of one input's discrepancy, and its own slope."""
    (line, reading), weights = found, target.weights
    rows, share = np.flatnonzero(weights), reading.slope
    if found.entry is None or not rows.size:
        return None

    def restricted(chosen: Indices, values: Vector | float) -> Problem:
        kept = np.zeros_like(weights)
        kept[chosen] = values
        derive = partial(pull, kept)
        return replace(
            line.problem,
            target=target.reweighted(kept),
            claim=derive(line.problem.x),
            derive=line.problem.derive and derive,
        )

    while rows.size > 1:
        first, second = np.array_split(rows, 2)
        part = reading.repeat(line.through(restricted(first, weights[first]))).slope
        rows, share = (first, part) if abs(part) >= abs(share - part) else (second, share - part)
    error = abs(share / line.direction[0] / weights[rows[0]])
    single = measure(restricted(rows, 1.0), found.entry, error / _DIGITS)
    return (int(rows[0]), single) if single.reading.excess > 0 else None


def faint_error(problem: Problem, target: Weighted, pull: Pull) -> tuple[int, Measurement] | None:
    """A wrong entry that is too small beside its row and its column to count in their sums.

    It still shows on a line that is measured almost to the rounding of f.
    """
    if problem.grain > DOUBLE_EPS or problem.eps > DOUBLE_EPS or problem.has_solver:
        return None
    line = directions.line(problem, np.arange(problem.x.size), problem.scales.own)
    goal = _ROOM * finest_goal(problem) + line.accepted
    attempt = quick_slope(line, goal)
    reading = attempt.reading or (search_steps(line) if attempt.slope else None)
    if not reading or reading.excess <= line.accepted:
        return None
    for entry, error in bisect_entries(Measurement(line, reading)).items():
        column = measure(problem, entry, abs(error) / _DIGITS)
        if column.reading.excess > 0 and (pinned := wrong_output(column, target, pull)):
            found = None if _is_trace(pinned[1]) else confirm(pinned[1])
            if found and not found.doubt:
                return pinned[0], found.confirmed[0]
    return None


def _is_trace(single: Measurement) -> bool:
    """Whether zero is claimed, and the entry is next to nothing beside the largest in its row."""
    row = single.line.problem
    largest = float(np.abs(row.claim.entries * row.scales.own).max())
    return not single.claimed and single.reading.excess < _TRACE * largest
