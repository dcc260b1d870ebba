"""Sampling f along a line through x, and extrapolating the samples to a slope at x.

Everything here concerns the residual r(t) = f(x + t d) - f(x) - g . s, where s is the step that
is really taken once x + t d is rounded. The claim g is right along d when r has slope 0.
"""

import math
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from lrcheck.gradients.inputs.vectors import HALF_EPS, Indices, Vector, norm
from lrcheck.gradients.slopes.problem import Problem

__tracebackhide__ = True

DEPTH = 3  # Steps in one extrapolation. More would reach too far for what they gain.
BOTH_SIDES = 0
_BENT = 0.05  # A smooth set turns a line by far less than this over a short step.
_CURVE_POINTS = 40  # Enough for a smooth plot.

_ODD, _EVEN, _ALL = (1, 3, 5), (1, 2, 4), (1, 2, 3)  # A kink adds |t| to the even powers of t.


class Sample(NamedTuple):
    residual: float
    change: float
    rounding: float


class Estimate(NamedTuple):
    """The residual's slope from a few steps. Its one-sided slopes are `slope` -/+ `gap`."""

    slope: float
    gap: float
    gain: float  # The error in `slope` that a unit of noise in f causes.
    gap_gain: float
    rounding: float
    flat: bool


class Line:
    """The points x + t d, where d is `direction` on `entries` and zero elsewhere.

    Attributes:
        eps: The precision of the entries, which they all share.
        where: An index for the entries.
        moved: An index for those that change, which under a projection may be any.
    """

    def __init__(self, problem: Problem, entries: Indices, direction: Vector) -> None:
        self.problem, self.entries, self.direction = problem, entries, direction
        self.eps = problem.layout.leaf_of(entries[0]).eps
        self.where = problem.select(entries)
        self.moved = slice(None) if problem.project else self.where
        self._origin = problem.x[self.where]
        self._gradient = problem.claim.entries[self.moved]
        self.samples: dict[float, Sample] = {}

    @cached_property
    def tangent(self) -> Vector:
        """How fast the moved entries change with t."""
        if not self.problem.project:
            return self.direction
        h = self.eps ** (1 / 3)
        ahead, behind = (self._open_side or 1) * h, -h * (not self._open_side)
        return np.asarray(np.nan_to_num(self.step(ahead) - self.step(behind)) / (ahead - behind))

    @cached_property
    def _open_side(self) -> int:
        """Where a projection bends the line at x, as at a face of a simplex, the freer side."""
        if not self.problem.project:
            return BOTH_SIDES
        ahead, behind = (self.step(side * self.eps ** (1 / 3)) for side in (1, -1))
        is_bent = norm(ahead + behind) > _BENT * norm(ahead - behind) and self.eps < HALF_EPS
        return (1 if norm(ahead) > norm(behind) else -1) if is_bent else BOTH_SIDES

    def dot(self, gradient: Vector) -> float:
        """The slope that a gradient gives along the line."""
        return float(gradient[self.moved].dot(self.tangent))

    @property
    def slack(self) -> float:
        """How far the claimed slope may be moved, when the claim is a fitted repair."""
        slack = self.problem.claim.slack
        return 0.0 if slack is None else abs(self.dot(slack))

    @property
    def accepted(self) -> float:
        """How far it may be off, with each entry at the limit of the user's tolerance."""
        if not self.problem.tolerance:
            return 0.0
        accepted = float(self.problem.accepted[self.moved].dot(np.abs(self.tangent)))
        return max(accepted, self.problem.tolerance * abs(self.claimed))

    def part(self, chosen: slice) -> "Line":
        return Line(self.problem, self.entries[chosen], self.direction[chosen])

    def through(self, other: Problem) -> "Line":
        """The same entries and direction, at another point or for another function."""
        return Line(other, self.entries, self.direction)

    def point(self, t: float) -> Vector:
        point = self._origin + t * self.direction
        if point.size < self.problem.x.size:
            point, moved = self.problem.x.copy(), point
            point[self.where] = moved
        return self.problem.layout.round(point)

    def step(self, t: float) -> Vector:
        """The step really taken, on the moved entries."""
        return self._step_to(self.point(t))

    def _step_to(self, point: Vector) -> Vector:
        return self.problem.placed(point)[self.moved] - self.problem.x[self.moved]

    @cached_property
    def claimed(self) -> float:
        """The claimed slope of f along the line."""
        if self.problem.claim.along is None:
            return float(self._gradient.dot(self.tangent))
        whole = np.zeros_like(self.problem.x)
        whole[self.moved] = self.tangent
        return self.problem.claim.along(self.problem.x, whole)

    @cached_property
    def effect(self) -> float:
        """The size of the claimed slope, whether or not its terms happen to cancel."""
        if self.problem.claim.along and self.entries.size == 1:
            return abs(self.claimed)
        return max(abs(self.claimed), norm(self._gradient * self.tangent))

    def sample(self, t: float) -> Sample:
        if t not in self.samples:
            point = self.point(t)
            is_open = t * self._open_side >= 0
            change, size = self.problem.probe(point) if is_open else (math.nan, math.nan)
            step = self._step_to(point)
            if self.problem.claim.along is None:
                residual = change - float(self._gradient.dot(step))
            else:
                residual = change - t * self.claimed - self._gradient.dot(step - t * self.tangent)
            noise = self.problem.rounding(size) + self.eps / 8 * abs(residual / t)  # And of x.
            self.samples[t] = Sample(residual, change, noise)
        return self.samples[t]

    def estimate(self, h: float, ratio: float, depth: int, side: int) -> Estimate:
        """Extrapolate to step 0 from steps that grow from h by `ratio`. NaN outside f's domain."""
        return self.extrapolate([h * ratio**k for k in range(depth)], ratio, side)

    def extrapolate(self, steps: list[float], ratio: float, side: int) -> Estimate:
        h, depth = steps[0], len(steps)
        ahead = [self.sample(step * (side or 1)) for step in steps]
        if side:
            weights, gain = _stencil(ratio, _ALL[:depth], 1)
            slope = side * sum(w * a.residual for w, a in zip(weights, ahead, strict=True))
            flat = not ahead[0].change
            return Estimate(slope / h, 0.0, gain / h, gain / h, ahead[0].rounding, flat)
        behind = [self.sample(-step) for step in steps]
        odd, gain = _stencil(ratio, _ODD[:depth], 2)
        even, gap_gain = _stencil(ratio, _EVEN[:depth], 2)
        slope = gap = 0.0
        for w, v, a, b in zip(odd, even, ahead, behind, strict=True):
            slope += w * (a.residual - b.residual)
            gap += v * (a.residual + b.residual)
        noise = max(ahead[0].rounding, behind[0].rounding)
        flat = not (ahead[0].change or behind[0].change)
        return Estimate(slope / h, gap / h, gain / h, gap_gain / h, noise, flat)

    def steepest_chord(self, shortest: float, longest: float) -> float:
        """The largest |change of f / t| among the samples so far, over a range of |t|."""
        samples = ((abs(t), abs(sample.change)) for t, sample in self.samples.items())
        return max(
            (change / t for t, change in samples if shortest <= t <= longest and change > 0),
            default=0.0,
        )

    def level_span(self) -> float:
        """The range of t around 0 in which no sample so far has moved f at all."""
        moved = [t for t, sample in self.samples.items() if sample.change]
        level = [t for t in self.samples if not any(0 < end / t <= 1 for end in moved)]
        return float(np.ptp([0.0, *level]))

    def curve(self) -> tuple[list[float], list[float]]:
        """Steps from the last digit of x to its size, and the residual's central differences."""
        steps = np.geomspace(self.eps, 1, _CURVE_POINTS).tolist()
        with np.errstate(all="ignore"):
            slopes = [abs(self.estimate(h, 2, 1, BOTH_SIDES).slope) for h in steps]
        self.problem.value_at(self.problem.x)  # In case f keeps state.
        return steps, slopes


@cache
def _stencil(ratio: float, powers: tuple[int, ...], sides: int) -> tuple[list[float], float]:
    """Weights that keep the first power of t and cancel the rest, and how they amplify noise."""
    nodes = ratio ** np.arange(len(powers))
    weights = np.linalg.inv(nodes[:, None] ** np.array(powers))[0] / sides
    at_x = 0.0 if powers == _ODD[: len(powers)] and sides == 2 else sides * weights.sum()
    return weights.tolist(), math.hypot(at_x, math.sqrt(sides) * math.hypot(*weights))
