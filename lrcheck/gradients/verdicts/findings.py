"""What the lines that were measured so far rule out, entry by entry."""

import math

import numpy as np
from numpy.typing import NDArray

from lrcheck.gradients.inputs.vectors import DOUBLE_EPS, Indices, Vector, norm, rms
from lrcheck.gradients.slopes.measurement import Measurement
from lrcheck.gradients.slopes.problem import Problem
from lrcheck.gradients.verdicts.confirming import Discrepancy
from lrcheck.gradients.verdicts.error_sources import TOLERANCE

_FLAT = 1e-13  # Beside the slopes nearby, an error this small is rounding.
_STATIONARY = 1e-9  # So is this, where the gradient is no larger than a hundred times as much.
_LEVEL = 3e-5  # The least slope that float32 can rule out in an f of a few tens.
_ROOM = 4  # A line that agrees to the user's tolerance bounds an entry to this many times that.


class Findings:
    """What is known of some entries of a claim.

    Attributes:
        measured: Every line that was read.
        discrepancy: The lines that contradict the claim, if any do.
        bound: For each entry, the largest error that is not ruled out.
        unaccepted: The same, less what the user's tolerance accepts.
        overall: The largest relative error, common to all entries, that is not ruled out.
        scale: For each entry, the longest step that was thought safe.
        typical: The root mean square of the claim.
        variation: The steepest chord of f that was seen, per unit of x.
    """

    def __init__(self, problem: Problem, entries: Indices) -> None:
        self.problem, self.gradient, self.entries = problem, problem.claim.entries, entries
        self.measured: list[Measurement] = []
        self.discrepancy: Discrepancy | None = None
        self.bound, self.overall = np.full(problem.x.size, math.inf), math.inf
        self.unaccepted = self.bound.copy() if problem.tolerance else self.bound
        self.scale = problem.scales.own.copy()
        self.typical, self.variation = rms(self.gradient[problem.select(entries)]), 0.0

    @property
    def is_refuted(self) -> bool:
        return bool(self.discrepancy and not self.discrepancy.doubt)

    @property
    def kinks(self) -> set[bool]:
        """The ways in which the kinks that were met bend: True for upwards."""
        return {reading.gap > 0 for _, reading in self.measured if reading.gap}

    @property
    def has_explained_error(self) -> bool:
        """Whether some line disagreed, and was put down to noise or a solver."""
        return any(reading.excess > line.accepted for line, reading in self.measured)

    @property
    def is_outside_kink(self) -> bool:
        """Where all kinks bend one way, a valid claim is between the slopes along every line."""
        is_outside = (r.excess > TOLERANCE * abs(r.gap) > 0 for _, r in self.measured)
        return any(is_outside) and len(self.kinks) == 1

    @property
    def negligible(self) -> float:
        """An error that is not worth looking for, beside the slopes nearby."""
        least = _STATIONARY * self.variation
        return least if self.typical < 100 * least else _FLAT * self.variation

    @property
    def level(self) -> float:
        """The slope that must be ruled out in a leaf whose claim is too small to confirm."""
        return TOLERANCE if max(self.problem.eps, self.problem.grain) <= DOUBLE_EPS else _LEVEL

    def is_within(self, entries: Indices, wanted: Vector | float) -> NDArray[np.bool_]:
        """Which entries are known that well, or as well as is useful."""
        return self.unaccepted[self.problem.select(entries)] <= np.maximum(wanted, self.negligible)

    def record(self, measurement: Measurement) -> None:
        """An entry is tested by the step that it really took, which rounding may have made 0."""
        (line, reading), problem = measurement, self.problem
        self.measured.append(measurement)
        self.variation = max(self.variation, reading.variation / (norm(line.direction) or math.inf))
        bound, where = reading.bound, line.where
        if line.entries.size == 1 and reading.gap:  # Any slope between the two sides' is right.
            bound = max(0.0, bound - 2 * abs(reading.gap))
        if reading.flat and not line.effect and (span := line.level_span()):
            bound = min(bound, 2 * problem.rounding() / span)  # One at each end.
        point = line.point(reading.signed_step)
        reach = np.abs(point[where] - problem.x[where]) / reading.step
        self.bound[where] = np.fmin(self.bound[where], bound / reach)
        if problem.tolerance:
            left = (bound - min(abs(reading.slope), line.accepted)) / reach
            left = np.maximum(left - _ROOM * problem.accepted[where], 0)
            self.unaccepted[where] = np.fmin(self.unaccepted[where], left)
