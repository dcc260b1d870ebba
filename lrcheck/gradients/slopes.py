"""Measuring the residual's slope along one line, with an error that can be trusted.

A glance takes a few steps, and can only agree with the claim: agreement to six digits is no
accident. Failing that, a climb goes up a ladder of steps from the last digit of x to its size.
"""

import math
from typing import NamedTuple

from lrcheck.gradients.lines import BOTH_SIDES, DEPTH, Estimate, Line, rounding
from lrcheck.gradients.trees import DOUBLE_EPS

MARGIN = 2.0  # How many errors away from the measurement a claim must be to contradict it.

_LONGEST_GLANCE = 0.03  # Beyond this fraction of x, three steps rarely cancel the curvature.
_GLANCE_RATIO = 2.1  # Not 2: steps in a power-of-two ratio share their rounding errors.
_GLANCE_ROUNDINGS = 6.0  # Room for the several roundings that a computed f has behind it.
_RUNGS = 27  # From the last digit to the first: a ratio of 3.8 in float64, 1.8 in float32.
_LEAST_RATIO = 1.45  # Steps any closer together amplify noise in the extrapolation.
_BURN_IN = 3  # Rungs whose roughness is seen before any is believed.
_COVERAGE = 2.5  # An error allows for this many times the worst roughness at shorter steps.
_HALVINGS = 24  # Narrow an interval to well below the spacing of the steps of a staircase.
_STALL = 6  # A jump keeps its size over this many halvings; a kink's effect shrinks 64-fold.
_FINE_STAIRS = 1e-5  # Jumps this close together, or this small beside f, are rounding.


class Reading(NamedTuple):
    """The slope of the residual along a line. At a kink, `slope` -/+ `gap` are the two sides'."""

    slope: float = 0.0
    error: float = math.inf
    gap: float = 0.0
    step: float = 0.0  # The shortest of the steps that it rests on.
    side: int = BOTH_SIDES
    at_edge: bool = False  # It is one-sided because f's domain ends on the other side.
    flat: bool = False  # f did not move at all over those steps.
    cramped: bool = False  # Steps longer than the line allows would do better.
    variation: float = 0.0  # The steepest chord of f over that step and longer ones.

    @property
    def excess(self) -> float:
        """By how much the claim lies outside all that the measurement allows."""
        return abs(self.slope) - abs(self.gap) - MARGIN * self.error

    @property
    def bound(self) -> float:
        """The largest error in the claimed slope that is not ruled out."""
        return abs(self.slope) + abs(self.gap) + self.error


def finest_glance(line_eps: float, size: float) -> float:
    """The best agreement that rounding lets a glance show, where f has this size."""
    return _GLANCE_ROUNDINGS * rounding(size, line_eps) / _LONGEST_GLANCE


def glance(line: Line, goal: float) -> Reading | None:
    """Agreement to within `goal` in two to six calls of f, or None."""
    problem = line.problem
    wanted = finest_glance(problem.target.eps, problem.size) / goal * _LONGEST_GLANCE
    shortest = max(line.eps, problem.target.eps) ** (1 / 3)
    h = max(min(wanted, _LONGEST_GLANCE), shortest)
    ahead, behind = line.sample(h).change, line.sample(-h).change
    side = 1 if math.isnan(behind) else -1 if math.isnan(ahead) else BOTH_SIDES
    for depth in range(1, DEPTH + 1):
        found = line.estimate([h * _GLANCE_RATIO**k for k in range(depth)], _GLANCE_RATIO, side)
        if abs(found.slope) + found.gain * found.rounding <= goal:
            variation = max(abs(change) for change in (ahead, behind) if change == change) / h
            cramped = h >= _LONGEST_GLANCE
            return Reading(0.0, goal, 0.0, h, side, bool(side), not variation, cramped, variation)
    return None


class Ladder:
    """Steps along a line that grow geometrically from the last digit of x."""

    def __init__(self, line: Line) -> None:
        self.line = line
        eps = max(line.eps, line.problem.target.eps)
        self.ratio = max(eps ** (-1 / _RUNGS), _LEAST_RATIO)
        self.steps = [self.ratio**-k for k in range(int(-math.log(eps, self.ratio)), -1, -1)]

    def estimate(self, line: Line, step: float, side: int) -> Estimate:
        """The extrapolation that starts at one of the steps, on this line or a part of it."""
        rung = self.steps.index(step)
        return line.estimate(self.steps[rung : rung + DEPTH], self.ratio, side)

    def climb(self, goal: float = 0.0) -> Reading:
        """The best reading that the line gives, or the first that agrees to within `goal`."""
        best = self._read(BOTH_SIDES, goal)
        if not (best.bound <= goal or best.gap or best.excess > 0):
            sides = [self._read(side, goal) for side in (1, -1)]
            better = min(sides, key=lambda reading: reading.bound)
            agrees = abs(better.slope - best.slope) <= MARGIN * (better.error + best.error)
            if agrees and 4 * better.error < best.error:
                blocked = math.isnan(self.line.sample(-better.side * better.step).change)
                best = better._replace(at_edge=blocked)
        chords = [
            abs(sample.change / t)
            for t, sample in self.line.samples.items()
            if abs(t) >= best.step and sample.change == sample.change
        ]
        return best._replace(variation=max(chords, default=0.0))

    def _read(self, side: int, goal: float) -> Reading:
        """Walk up the ladder. If f turns out to move in jumps, walk again with that as noise."""
        near, far = self._walk(side, goal, 0.0)
        if far is None and not near.flat:
            return near
        jump = self._jump(near, far)
        if not jump:
            return near
        coarse = self._walk(side, goal, jump)[0]
        spacing = jump / max(abs(coarse.slope - near.slope), math.ulp(0.0))
        is_noise = min(spacing, jump / max(self.line.problem.size, jump)) <= _FINE_STAIRS
        explains = near.excess > 0 and (near.flat or coarse.excess <= 0 < far_off(near, coarse))
        return coarse if is_noise or explains else near

    def _walk(self, side: int, goal: float, noise: float) -> tuple[Reading, Reading | None]:
        """The most precise rung below the first that contradicts it (Lepski's rule), and that one.

        Short steps thus veto long ones that crossed a kink or a ripple. The noise at a rung is
        the worst roughness, the disagreement of neighbouring rungs, at or below it.
        """
        best, last = Reading(), None
        for rung, step in enumerate(self.steps[: 1 - DEPTH]):
            found = self.line.estimate(self.steps[rung : rung + DEPTH], self.ratio, side)
            if not math.isfinite(found.slope + found.gap):
                return best, None
            last, found_before = found, last or found
            drift, gap_drift = found.slope - found_before.slope, found.gap - found_before.gap
            noise = max(
                noise,
                found.rounding,
                abs(drift) / math.hypot(found.gain, found_before.gain),
                abs(gap_drift) / math.hypot(found.gap_gain, found_before.gap_gain),
            )
            if rung < _BURN_IN:
                continue
            error = _COVERAGE * noise * found.gain + abs(drift)
            gap_error = _COVERAGE * noise * found.gap_gain + abs(gap_drift)
            kinked = abs(found.gap) > MARGIN * gap_error
            error, gap = (
                (max(error, gap_error), found.gap) if kinked else (error + abs(found.gap), 0)
            )
            flat = not (
                self.line.sample(step * (side or 1)).change
                or self.line.sample(step * (side or -1)).change
            )
            reading = Reading(found.slope, error, gap, step, side, flat=flat)
            apart = abs(reading.slope - best.slope) + abs(reading.gap - best.gap)
            if apart > MARGIN * (reading.error + best.error) + (0 if best.gap else gap_error):
                return best, reading
            if reading.error <= best.error:
                best = reading
                if not flat and (best.bound <= goal or _settles_kink(best, goal)):
                    return best, None
        return best._replace(cramped=best.step >= self.steps[-DEPTH - 1]), None

    def _jump(self, near: Reading, far: Reading | None) -> float:
        """The size of a discontinuity that explains why long steps disagree with short, or 0."""
        sample = self.line.sample
        if near.flat:
            sides = (near.side,) if near.side else (1, -1)
            steps = (side * step for step in self.steps if step > near.step for side in sides)
            end = next((t for t in steps if abs(sample(t).change) > 0), 0.0)
            sign = sample(end).change if end else 0.0
        elif far:
            end = far.step * (near.side or 1)
            sign = (far.slope - near.slope) * end
        if not sign:
            return 0.0
        field = "change" if near.flat else "residual"
        start, low, high, bends = 0.0, 0.0, getattr(sample(end), field), []
        for _ in range(_HALVINGS):
            middle = (start + end) / 2
            value = getattr(sample(middle), field)
            bend = (value - low) - (high - value)
            bends.append(abs(bend))
            if bend * math.copysign(1, sign) > 0:
                end, high = middle, value
            else:
                start, low = middle, value
        return bends[-1] if bends[-1] > bends[-1 - _STALL] / 4 else 0.0


def far_off(near: Reading, coarse: Reading) -> float:
    return abs(near.slope) - 10 * coarse.error


def _settles_kink(reading: Reading, goal: float) -> bool:
    return goal > 0 and abs(reading.slope) + reading.error <= 1.0001 * abs(reading.gap) + goal
