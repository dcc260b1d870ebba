"""The ways in which a right derivative can disagree with a sound measurement of f."""

import math
from enum import StrEnum
from functools import cached_property

import numpy as np

from lrcheck.gradients import directions
from lrcheck.gradients.evidence import Evidence, measure
from lrcheck.gradients.ladder import climb
from lrcheck.gradients.lines import Line
from lrcheck.gradients.noise import hidden_noise, is_stuck, shake, slope_to_origin
from lrcheck.gradients.problem import Problem
from lrcheck.gradients.readings import LONG_STEP
from lrcheck.gradients.vectors import norm

__tracebackhide__ = True

TOLERANCE = 1e-6  # A relative error below this is never held against a derivative.
SMOOTH_SOLVER = 1e-5  # Of the largest entry: how far the slope of a solver's output often strays...
ERRATIC_SOLVER = 6e-5  # ...how far is let through if the error is different elsewhere...
LOOSE_SOLVER = 1e-3  # ...and how far before that is no longer a likely story.
_SLACK_SOLVER = 5e-3  # Of the entry itself: how far scipy's ODE solvers stray by default, smoothly.

_ROUNDINGS = 2  # A derivative may be off by this many roundings of the terms that made it.
_X_ROUNDINGS = 8  # It may also be that of a point this many roundings away, if they are fine.
_PLATEAU_ROUNDINGS = 64  # The same beside a chord across a plateau, which understates the terms.
_SHARP = 1e-3  # The relative error at which a slope has settled, as a singular one never does.
_SLIGHT = 0.01  # A kink this small beside a discrepancy cannot be its cause.
_ALIKE = 0.25  # Relative errors that agree this well in several entries are a factor, not a solver.
_SHAKE_WIDTH = 1e-6  # Wide enough to move float32 that hides inside float64.
_ELSEWHERE = 0.1  # A fraction of x over which a solver's error changes, and a bug's does not.


class Doubt(StrEnum):
    KINK = "f has a kink or an edge here, and the claim is not between its one-sided slopes"
    PLATEAU = "f is so flat here that the derivative may be lost in its own rounding"
    SOLVER = "the claim is slightly off, in no steady way, as a loose solver inside f would cause"


def allowance(evidence: Evidence) -> float:
    """How far a right claim may be from the truth along a line, by its own rounding."""
    line, claim = evidence.line, evidence.line.problem.claim
    eps = float(line.problem.layout.spread(claim.precisions)[line.entries].max())
    curvature = 0.0 if _passes_zero(evidence) else _bend(line, evidence.reading.step)
    if evidence.entry is None:  # The line may be straight while each of its entries bends.
        scrambled = line.direction * line.problem.rng.choice([-1, 1], line.entries.size)
        across = Line(line.problem, line.entries, scrambled, line.eps)
        curvature += _bend(across, LONG_STEP)
    wobble = eps + min(_X_ROUNDINGS * eps, SMOOTH_SOLVER)
    return (
        TOLERANCE * line.effect
        + _ROUNDINGS * eps * _largest(line)
        + wobble * curvature
        + line.slack
    )


def is_kinked(evidence: Evidence) -> bool:
    """Whether f's two sides differ, other than by one of them lying outside its domain."""
    line, reading = evidence
    if reading.side:
        return not math.isnan(line.sample(-reading.side * reading.step).change)
    return abs(reading.gap) > _SLIGHT * abs(reading.slope)


class Defence:
    """What can be said for a claim that some lines contradict."""

    def __init__(self, confirmed: list[Evidence]) -> None:
        self._problem = problem = confirmed[0].line.problem
        self._eps = max(*problem.claim.precisions, problem.grain)
        shortest = min(evidence.reading.step for evidence in confirmed)
        reach = max(_passes_zero(e) * float(np.abs(e.line.direction).max()) for e in confirmed)
        width = min(max(_SHAKE_WIDTH, 4 * self._eps), shortest / 30)  # Well inside any ripple.
        self._noise = shake(problem, width, reach)
        entries = [e.as_entry() for e in confirmed if e.entry is not None]
        excesses = [entry.measured / entry.claimed - 1 for entry in entries if entry.claimed]
        self._is_one_factor = len(excesses) > 1 and np.ptp(excesses) < _ALIKE * abs(excesses[0])

    def clears(self, evidence: Evidence) -> bool:
        """Whether noise in the derivative, hidden rounding in f or a solver accounts for it."""
        line, reading = evidence
        if reading.excess <= 2 * norm(self._noise[line.entries] * line.direction):
            return True
        if not line.steepest_chord(0, 1) and reading.excess < _SHARP * self._problem.size:
            return True  # f never moved, so nothing shows how coarsely it is rounded.
        noise = max(self._problem.noise, hidden_noise(line))
        if noise and climb(line, noise=noise).excess <= 0:
            self._problem.noise = noise
            return True
        can_move = self._problem.derive and evidence.entry is not None
        is_slight = _is_within(evidence, ERRATIC_SOLVER if can_move else SMOOTH_SOLVER)
        return is_slight and not self._recurs(evidence, _SLIGHT / 5)

    def doubt(self, evidence: Evidence) -> Doubt | None:
        """What about x itself might account for it."""
        excess = evidence.reading.excess / norm(evidence.line.direction)
        jumps = 10 * self._noise.max() > max(excess, np.abs(self._problem.claim.entries).max())
        if jumps or is_kinked(evidence) or not _has_settled(evidence):
            return Doubt.KINK
        if excess < min(_PLATEAU_ROUNDINGS * self._eps, _SLIGHT) * self._slope_to_origin:
            is_lost = evidence.reading.flat or is_stuck(evidence.line)
            if is_lost or not self._recurs(evidence, _SLIGHT / 5):
                return Doubt.PLATEAU
        if not self._problem.derive or evidence.entry is None:
            return None
        is_slight = evidence.reading.excess <= _SLACK_SOLVER * evidence.line.effect
        may_be_solver = is_slight and not self._is_one_factor and self._elsewhere
        if may_be_solver and not self._recurs(evidence, _SLIGHT / 5, sharpness=0):
            return Doubt.SOLVER
        is_loose = _is_within(evidence, LOOSE_SOLVER) and _is_rough(evidence)
        return Doubt.SOLVER if is_loose and not self._recurs(evidence, 5 * _SLIGHT) else None

    @cached_property
    def _slope_to_origin(self) -> float:
        return slope_to_origin(self._problem)

    @cached_property
    def _elsewhere(self) -> Problem | None:
        return self._problem.moved_to(directions.displace(self._problem, _ELSEWHERE)[0])

    def _recurs(self, evidence: Evidence, within: float, sharpness: float = 2) -> bool:
        """Whether elsewhere the error is the same, or the same multiple of the claim or of x.

        The error must exceed the uncertainty `sharpness` times. With 0, this asks if it may recur.
        """
        if (entry := evidence.entry) is None or not (other := self._elsewhere):
            return False
        here, there = evidence.as_entry(), measure(other, entry).as_entry()
        lack = here.measured - here.claimed
        growths = np.array([1, there.claimed, other.x[entry]])
        growths /= [1, here.claimed, self._problem.x[entry]]
        misfits = np.abs((there.measured - there.claimed) / growths - lack)
        allowed = within * abs(lack) + here.error + there.error / np.abs(growths)
        return bool(((misfits <= allowed) & (sharpness * allowed < abs(lack))).any())


def _is_within(evidence: Evidence, limit: float) -> bool:
    """Whether a discrepancy is this small beside the largest entry, and small beside its own."""
    return evidence.reading.excess <= limit * min(
        _largest(evidence.line), 50 * evidence.line.effect
    )


def _bend(line: Line, step: float) -> float:
    """The curvature along a line, by which the last digit of x moves the gradient."""
    bend = abs(line.sample(step).residual + line.sample(-step).residual) / step**2
    return 0.0 if math.isnan(bend) else bend


def _largest(line: Line) -> float:
    """The slope along a line if each of its entries had the largest effect of any."""
    problem = line.problem
    reach = norm(line.direction / problem.wide_scale[line.entries])
    return max(line.effect, float(np.abs(problem.claim.entries * problem.x).max()) * reach)


def _is_rough(evidence: Evidence) -> bool:
    """Whether long steps differ from short by about the discrepancy, and by little else."""
    line, reading = evidence
    drift = abs(reading._replace(step=LONG_STEP / 2, ratio=2.0).repeat(line) - reading.slope)
    return reading.excess / 2 < drift < 100 * LOOSE_SOLVER * line.effect


def _passes_zero(evidence: Evidence) -> bool:
    line, reading = evidence
    return bool((np.abs(line.direction) * reading.step > line.problem.sizes[line.entries]).any())


def _has_settled(evidence: Evidence) -> bool:
    """Steps that reach zero or an edge may hide a singularity, as in x log x at 1e-300."""
    line, reading = evidence
    if reading.flat or not (reading.side or _passes_zero(evidence)):
        return True
    steepest = max(abs(evidence.measured), line.steepest_chord(reading.step, 1))
    return reading.error <= max(_SHARP, _PLATEAU_ROUNDINGS * line.eps) * steepest
