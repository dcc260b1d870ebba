"""Fresh samples of the rounding in f and in its derivative, which a mismatch must exceed."""

import numpy as np

from lrcheck.gradients.inputs.vectors import Indices, Vector, norm
from lrcheck.gradients.slopes import directions
from lrcheck.gradients.slopes.lines import Line
from lrcheck.gradients.slopes.problem import Problem
from lrcheck.gradients.slopes.readings import Reading

__tracebackhide__ = True

_PAIRS = 3  # Pairs of points beside x at which the derivative is sampled...
_PAIRS_AT_TIES = 12  # ...and enough of them to break a tie in more than one way.
_NOISE_POINTS = 12  # Six more than the quintic that is fitted to them needs.
_LARGEST_TERM = 1e4  # Roughness beyond the rounding of such a term is a feature of f, not noise.
_MARGIN = 10  # Noise moves a slope by less than this many times itself over the step.
_SHORT = 0.01  # A fraction of x that lies within one stair, yet shows the curvature of f...
_STRAIGHT = 1e-4  # ...so that a line that bends less than this over it has none.


def claim_noise(
    problem: Problem, width: float, least: float = 0.0, *, is_dear: bool = False
) -> Vector:
    """For each entry, how much the claimed gradient jumps about within `width` of x.

    The width is a fraction of each entry's size, or of `least` if that is larger. If calls
    of the derivative are dear, x itself stands in for most of the samples.
    """
    scale = np.maximum(problem.scales.own, least)
    means = [problem.claim.entries] if is_dear else []
    has_ties = (np.diff(np.sort(problem.x)) <= width * scale.min()).any()
    for _ in range(_PAIRS_AT_TIES if has_ties else 1 if is_dear else _PAIRS):
        step = width * directions.draw(problem, slice(None), scale, None)
        ahead, behind = (problem.claim_at(problem.shifted(s)) for s in (step, -step))
        if ahead and behind:  # Their mean is free of the gradient's smooth change.
            means.append((ahead.entries + behind.entries) / 2)
    return np.ptp(means, axis=0) if means else np.zeros_like(problem.x)


def is_stuck(line: Line) -> bool:
    """Whether the claim ignores a small move of x, as a number that was rounded away does."""
    problem = line.problem
    claim = problem.claim_at(directions.displace(problem, problem.eps**0.5 / 10))
    return bool(claim and (claim.entries == problem.claim.entries)[line.where].all())


def slope_to_origin(problem: Problem, entries: Indices | slice = slice(None)) -> float:
    """The chord of f as entries go from x to 0. On a plateau, it shows the size of f's terms."""
    origin = problem.x.copy()
    origin[entries] = 0.0
    distance = norm(problem.x - origin)
    change = problem.probe(origin)[0] if distance else 0.0
    return abs(change) / distance if abs(change) > 0 else 0.0


def hidden_noise(line: Line, reading: Reading) -> float:
    """The rounding of terms that cancel in f, from a sample far enough out to move them.

    At a tiny x, a term such as 1 - cos(x) has yet to take its first stair.
    """
    problem = line.problem
    if reading.excess * _SHORT > _MARGIN * _LARGEST_TERM * problem.grain:
        return 0.0  # No such rounding could explain the reading.
    scale = np.maximum(problem.scales.sizes[line.entries], 1.0)
    far = directions.line(problem, line.entries, scale, problem.x[line.entries])
    nodes = problem.rng.random(_NOISE_POINTS)
    residuals, _, roundings = np.array([far.sample(line.eps ** (1 / 3) * (1 + t)) for t in nodes]).T
    if not np.isfinite(residuals).all():
        return 0.0
    noise, finer = (_scatter(nodes, residuals, degree) for degree in (3, 5))
    if not 4 * roundings.max() < noise < min(_LARGEST_TERM * problem.grain, _MARGIN * finer):
        return 0.0
    step = min(reading.step * reading.ratio, _SHORT)  # One that lies within a stair.
    ahead, behind = line.sample(step).change / step, line.sample(-step).change / step
    is_straight = abs(ahead + behind) <= _STRAIGHT * abs(ahead)
    slope = is_straight * abs(ahead) / np.abs(line.direction).max()
    terms = max(slope, abs(far.sample(0.5).change))
    return 0.0 if noise > _LARGEST_TERM * problem.grain * terms > 0 else noise


def _scatter(nodes: Vector, values: Vector, degree: int) -> float:
    """How far values lie from a polynomial. A higher degree removes curvature, and not noise."""
    return float(np.abs(np.polyval(np.polyfit(nodes, values, degree), nodes) - values).max())
