"""The ways in which a right derivative can disagree with a sound measurement of f."""

import math
from enum import StrEnum
from functools import cached_property

import numpy as np

from lrcheck.gradients import directions
from lrcheck.gradients.evidence import Evidence, measure
from lrcheck.gradients.ladder import climb
from lrcheck.gradients.lines import Line
from lrcheck.gradients.problem import Problem
from lrcheck.gradients.vectors import Vector, norm

__tracebackhide__ = True

TOLERANCE = 1e-6  # A relative error below this is never held against a derivative.
SMOOTH_SOLVER = 1e-5  # Of the largest entry: how far the slope of a solver's output may stray...
_ROUGH_SOLVER = 1e-4  # ...how far when the solver gives itself away by roughness...
LOOSE_SOLVER = 1e-3  # ...and how far before that is no longer a likely story.

_ROUNDINGS = 4  # A derivative may be off by this many roundings of the terms that made it.
_PLATEAU_ROUNDINGS = 64  # The same beside a chord across a plateau, which understates the terms.
_SHARP = 1e-3  # The relative error at which a slope has settled, as a singular one never does.
_SLIGHT = 0.01  # A kink this small beside a discrepancy cannot be its cause.
_SHAKES = 3  # Pairs of points beside x at which the derivative's own noise is sampled.
_SHAKES_AT_TIES = 12  # Enough to break a tie in more than one way.
_SHAKE_WIDTH = 1e-6  # Wide enough to move float32 that hides inside float64.
_NOISE_POINTS = 10  # Six more than the cubic that is fitted to them needs.
_LARGEST_TERM = 1e4  # Roughness beyond the rounding of such a term is a feature of f, not noise.
_ELSEWHERE = 0.1  # A fraction of x over which a solver's error changes, and a bug's does not.


class Doubt(StrEnum):
    KINK = "f has a kink or an edge here, and the claim is not between its one-sided slopes"
    PLATEAU = "f is so flat here that the derivative may be lost in its own rounding"
    SOLVER = "f is rough, and the claim is off by no more than a loose solver inside f would cause"


def allowance(evidence: Evidence) -> float:
    """How far a right claim may be from the truth along a line, by its own rounding."""
    line, claim = evidence.line, evidence.line.problem.claim
    eps = float(line.problem.layout.spread(claim.precisions)[line.entries].max())
    size, largest = _sizes(evidence)
    step = evidence.reading.step
    bend = abs(line.sample(step).residual + line.sample(-step).residual) / step**2
    curvature = 0.0 if _passes_zero(evidence) or not bend > 0 else bend  # Acts on x's last digit.
    return TOLERANCE * size + _ROUNDINGS * eps * (largest + curvature) + line.slack


def is_kinked(evidence: Evidence) -> bool:
    """Whether f's two sides differ, other than by one of them lying outside its domain."""
    line, reading = evidence
    if reading.side:
        return not math.isnan(line.sample(-reading.side * reading.step).change)
    return abs(reading.gap) > _SLIGHT * abs(reading.slope)


def is_stuck(evidence: Evidence) -> bool:
    """Whether the claim ignores a small move of x, as a number that was rounded away does."""
    problem, these = evidence.line.problem, evidence.line.where
    claim = problem.claim_at(directions.displace(problem, problem.eps**0.5 / 10)[0])
    return bool(claim and (claim.entries == problem.claim.entries)[these].all())


def slope_to_origin(problem: Problem) -> float:
    """The chord of f from x to 0. Far out on a plateau, it shows the size of f's terms."""
    distance = float(np.abs(problem.x).max())
    change = problem.probe(np.zeros_like(problem.x))[0] if distance else 0.0
    return abs(change) / distance if abs(change) > 0 else 0.0


def shake(problem: Problem, width: float, least: float = 0.0) -> Vector:
    """For each entry, how much the claimed gradient jumps about within `width` of x.

    The width is a fraction of each entry's size, or of `least` if that is larger.
    """
    scale = np.maximum(problem.own_scale, least)
    means = []
    has_ties = (np.diff(np.sort(problem.x)) <= width * scale.min()).any()
    for _ in range(_SHAKES_AT_TIES if has_ties else _SHAKES):
        ahead, behind = map(problem.claim_at, directions.displace(problem, width, scale))
        if ahead and behind:  # Their mean is free of the gradient's smooth change.
            means.append((ahead.entries + behind.entries) / 2)
    return np.ptp(means, axis=0) if means else np.zeros_like(problem.x)


class Defence:
    """What can be said for a claim that some lines contradict."""

    def __init__(self, confirmed: list[Evidence]) -> None:
        self._problem = problem = confirmed[0].line.problem
        self._eps = max(*problem.claim.precisions, problem.grain)
        shortest = min(evidence.reading.step for evidence in confirmed)
        reach = max(
            (np.abs(e.line.direction).max() for e in confirmed if _passes_zero(e)), default=0.0
        )
        self._noise = shake(problem, min(max(_SHAKE_WIDTH, 4 * self._eps), shortest / 30), reach)
        self._systematic: dict[int, bool] = {}

    def clears(self, evidence: Evidence) -> bool:
        """Whether noise in the derivative, hidden rounding in f or a solver accounts for it."""
        line, reading = evidence
        if reading.excess <= 2 * norm(self._noise[line.entries] * line.direction):
            return True
        if not line.steepest_chord(0, 1) and reading.excess < _SHARP * self._problem.size:
            return True  # f never moved, so nothing shows how coarsely it is rounded.
        if (noise := self._problem.noise or _hidden_noise(evidence)) and climb(
            line, noise=noise
        ).excess <= 0:
            self._problem.noise = noise
            return True
        return self._could_be_solver(
            evidence, _ROUGH_SOLVER if _is_rough(evidence) else SMOOTH_SOLVER
        )

    def doubt(self, evidence: Evidence) -> Doubt | None:
        excess = evidence.reading.excess / norm(evidence.line.direction)
        jumps = 10 * self._noise.max() > max(excess, np.abs(self._problem.claim.entries).max())
        if jumps or is_kinked(evidence) or not _has_settled(evidence):
            return Doubt.KINK
        is_lost = excess < _PLATEAU_ROUNDINGS * self._eps * self._slope_to_origin
        if is_lost and (
            evidence.reading.flat or is_stuck(evidence) or not self._is_systematic(evidence)
        ):
            return Doubt.PLATEAU
        if (
            self._problem.derive
            and _is_rough(evidence)
            and self._could_be_solver(evidence, LOOSE_SOLVER)
        ):
            return Doubt.SOLVER
        return None

    @cached_property
    def _slope_to_origin(self) -> float:
        return slope_to_origin(self._problem)

    @cached_property
    def _elsewhere(self) -> Problem | None:
        return self._problem.moved_to(directions.displace(self._problem, _ELSEWHERE)[0])

    def _could_be_solver(self, evidence: Evidence, limit: float) -> bool:
        size, largest = _sizes(evidence)
        if not self._problem.derive or evidence.entry is None:
            limit = min(limit, 3 * SMOOTH_SOLVER)  # No second point will speak for the accuser.
        if evidence.reading.excess > min(limit * largest, 50 * limit * size):
            return False
        return not self._is_systematic(evidence)

    def _is_systematic(self, evidence: Evidence) -> bool:
        """Whether elsewhere the error is the same, or the same multiple of the claim or of x."""
        if (entry := evidence.entry) is None:
            return False
        if entry not in self._systematic and (other := self._elsewhere):
            here, there = evidence.as_entry(), measure(other, entry).as_entry()
            lack = here.measured - here.claimed
            growths = np.array([1, there.claimed, other.x[entry]])
            growths /= [1, here.claimed, self._problem.x[entry]]
            misfits = np.abs((there.measured - there.claimed) / growths - lack)
            allowed = _SLIGHT * abs(lack) + here.error + there.error / np.abs(growths)
            self._systematic[entry] = bool(((misfits <= allowed) & (allowed < abs(lack) / 2)).any())
        return self._systematic.get(entry, False)


def _sizes(evidence: Evidence) -> tuple[float, float]:
    """The claimed slope along a line, and what it would be if all entries were the largest."""
    line, problem = evidence.line, evidence.line.problem
    size = line.effect
    reach = norm(line.direction / problem.wide_scale[line.entries])
    return size, max(size, float(np.abs(problem.claim.entries * problem.x).max()) * reach)


def _is_rough(evidence: Evidence) -> bool:
    """Whether long steps differ from short by about the discrepancy, and by little else."""
    line, reading = evidence
    return reading.excess / 2 < reading.drift < 100 * LOOSE_SOLVER * line.effect


def _passes_zero(evidence: Evidence) -> bool:
    line, reading = evidence
    return bool((np.abs(line.direction) * reading.step > line.problem.sizes[line.entries]).any())


def _hidden_noise(evidence: Evidence) -> float:
    """The rounding of terms that cancel in f, from a fresh sample far enough out to move them.

    At a tiny x, a term such as 1 - cos(x) has yet to take its first stair.
    """
    line, problem = evidence.line, evidence.line.problem
    scale = np.maximum(problem.sizes[line.entries], 1.0)
    far = Line(problem, line.entries, np.copysign(scale, line.direction), line.eps)
    nodes = problem.rng.random(_NOISE_POINTS)
    samples = np.array([far.sample(line.eps ** (1 / 3) * (1 + node)) for node in nodes])
    if not np.isfinite(samples).all():
        return 0.0
    fit = np.polynomial.Polynomial.fit(nodes, samples[:, 0], 3)
    noise = float(np.abs(fit(nodes) - samples[:, 0]).max())
    return (
        noise if _ROUNDINGS * samples[:, 2].max() < noise < _LARGEST_TERM * problem.grain else 0.0
    )


def _has_settled(evidence: Evidence) -> bool:
    """Steps that reach zero or an edge may hide a singularity, as in x log x at 1e-300."""
    line, reading = evidence
    if reading.flat or not (reading.side or _passes_zero(evidence)):
        return True
    return reading.error <= _SHARP * max(
        abs(evidence.measured), line.steepest_chord(reading.step, 1)
    )
