"""Testing a claim along a few lines, until each entry is confirmed or one is refuted."""

import math

import numpy as np

from lrcheck.gradients import directions
from lrcheck.gradients.accusation import Charge, accuse
from lrcheck.gradients.defence import TOLERANCE
from lrcheck.gradients.evidence import Evidence
from lrcheck.gradients.ladder import climb
from lrcheck.gradients.lines import Line
from lrcheck.gradients.problem import Problem
from lrcheck.gradients.readings import Reading, finest_goal, glance
from lrcheck.gradients.trees import Indices, Vector, norm, rms

_AGREEMENT = 1e-6  # Of a typical entry's effect. Chance meets this about once in a million.
_COVERED = 1e-3  # Each entry is pursued until an error of this fraction of it would show...
_NEGLIGIBLE = 2e-10  # ...or one of this fraction of the largest entry.
_OVERALL = 1e-5  # An error of this fraction in all entries at once should show, even in float32.
_FLAT = 1e-13  # Beside the slopes nearby, an error this small is rounding.
_SHORT = 1e-3  # A best step under this fraction of x was held back by some entry of the line.
_PROGRESS = 0.75  # A line that leaves more than this share of its entries open has stalled.
_MOST_LINES = 48  # Enough to give each entry of a small problem a line of its own.


class Survey:
    """The evidence on some entries of a claim, all of them by default.

    Attributes:
        bound: For each entry, the largest error that is not ruled out.
        overall: The largest relative error, common to all entries, that is not ruled out.
        evidence: Every line that was read.
        charge: The case against the claim, if there is one. The survey stops there.
        kinks: The signs of the kinks met: True for convex.
        variation: The steepest chord of f that was seen, per unit of x.
    """

    def __init__(self, problem: Problem, chosen: Indices | None = None) -> None:
        __tracebackhide__ = True
        self.problem, self.gradient = problem, problem.claim.entries
        self.entries = np.arange(problem.x.size) if chosen is None else chosen
        self.bound = np.full(problem.x.size, math.inf)
        self.scale = problem.wide_scale.copy()
        self.charge: Charge | None = None
        self.kinks: set[bool] = set()
        self.variation = 0.0
        self.evidence: list[Evidence] = []
        self.overall = math.inf
        self.outside_kink = False
        self._sizes = np.abs(self.gradient)
        self._wanted = np.maximum(_COVERED * self._sizes, _NEGLIGIBLE * self._sizes.max())
        self._cramped = np.zeros(problem.x.size, dtype=bool)
        self._repeatable = False
        for self._eps, entries in self._by_precision():
            if not self.charge:
                self._run(entries)

    @property
    def _floor(self) -> float:
        return finest_goal(self.problem)

    def _by_precision(self) -> list[tuple[float, Indices]]:
        layout = self.problem.layout
        kinds = {leaf.eps for leaf in layout.leaves}
        if len(kinds) == 1:
            return [(layout.eps, self.entries)]
        eps = layout.spread([leaf.eps for leaf in layout.leaves])[self.entries]
        return [(kind, self.entries[eps == kind]) for kind in sorted(kinds) if kind in eps]

    def _run(self, entries: Indices) -> None:
        __tracebackhide__ = True
        own = directions.own_scale(self.problem, self.scale)[entries]
        self._sweep(entries, own)
        typical = rms(self.gradient)
        if not self.charge:
            is_coarse = self.bound[entries] > np.minimum(self._wanted[entries], _OVERALL * typical)
            self._sweep(entries, np.where(is_coarse, self.scale[entries], own))
        self._cover(entries)
        if self.charge or (not self.kinks and self.bound[entries].max() <= _OVERALL * typical):
            return
        tiny = self._cramped[entries] & (self.scale[entries] < 0.25)
        self.scale[entries[tiny]] = 1.0  # The size of x was no guide to the distances that matter.
        self._cover(entries[tiny])
        if not self.charge:
            self._align(entries)

    def _sweep(self, entries: Indices, scale: Vector) -> None:
        """All entries at once, with random signs."""
        __tracebackhide__ = True
        scale, typical = directions.damp(scale, self.gradient[entries], self._floor / _AGREEMENT)
        self._examine(entries, scale, None, max(_AGREEMENT * typical, self._floor))

    def _align(self, entries: Indices) -> None:
        """All entries uphill at once, where a factor common to them adds up instead of cancelling."""
        __tracebackhide__ = True
        scale = self.scale[entries]
        total = float(self._sizes[entries].dot(scale))
        if total > self._floor or self.kinks:
            goal = max(_OVERALL * total / 2, math.ulp(0.0))
            reading = self._examine(entries, scale, self.gradient[entries], goal)
            self.overall = reading.bound / (self.evidence[-1].line.effect or math.ulp(0.0))

    def _cover(self, entries: Indices) -> None:
        """Probe again, without the others, the entries that were too small or awkward to see."""
        __tracebackhide__ = True
        pending = [entries]
        while pending and not self.charge and len(self.evidence) < _MOST_LINES:
            group = pending.pop()
            group = group[self._is_open(group)]
            if not group.size:
                continue
            least = self._floor / _OVERALL
            scale, typical = directions.damp(self.scale[group], self.gradient[group], least)
            goal = _OVERALL * typical or float((self._wanted[group] * scale).min()) / 4
            signs = directions.inward(self.problem.x[group])
            self._examine(group, scale, signs, max(goal, self._floor))
            left = group[self._is_open(group)]
            if left.size <= _PROGRESS * group.size:
                pending.append(left)
            elif left.size > 1 and self._is_worth_halving(left):
                pending += directions.halve(self.problem, left)

    def _is_worth_halving(self, entries: Indices) -> bool:
        """Whether the last line was spoilt by some of its entries, and badly enough to matter."""
        line, reading = self.evidence[-1]
        is_spoilt = reading.gap or reading.step < _SHORT or 10 * reading.bound > line.effect
        return bool(
            is_spoilt and self.bound[entries].max() > 10 * self._eps**0.5 * norm(self.gradient)
        )

    def _is_open(self, entries: Indices) -> np.typing.NDArray[np.bool_]:
        reachable = 4 * self._floor / self.scale[entries] + _FLAT * self.variation
        return ~(self.bound[entries] <= np.maximum(self._wanted[entries], reachable))

    def _examine(
        self, entries: Indices, scale: Vector, signs: Vector | None, goal: float
    ) -> Reading:
        """Read one line, and either record what it rules out or bring a charge."""
        __tracebackhide__ = True
        problem = self.problem
        line = Line(problem, entries, directions.draw(problem, entries, scale, signs), self._eps)
        goal += line.slack
        reading = glance(line, goal)
        if reading is None:
            if not self._repeatable:
                problem.require_repeatable(line.point(next(iter(line.samples))), 1)
                self._repeatable = True
            reading = climb(line, goal)
            if reading.gap:
                self.kinks.add(reading.gap > 0)
            if reading.excess > goal:
                self.charge = accuse(Evidence(line, reading))
                self.outside_kink |= reading.excess > TOLERANCE * abs(reading.gap) > 0
        self.evidence.append(Evidence(line, reading))
        self._record(line, reading)
        return reading

    def _record(self, line: Line, reading: Reading) -> None:
        entries, bound = line.entries, reading.bound
        if entries.size == 1 and reading.gap:  # Any slope between the two sides' is right.
            bound = reading.error + max(0.0, reading.excess)
        moved = np.abs(line.step(reading.step * (reading.side or 1)))
        self.bound[entries] = np.fmin(self.bound[entries], bound * reading.step / moved)
        self._cramped[entries] = (
            reading.cramped or reading.flat or reading.excess > 0 or not moved.all()
        )
        self.variation = max(self.variation, reading.variation / (norm(line.direction) or math.inf))
