"""Choosing directions along which every entry of the gradient can be seen."""

import numpy as np

from lrcheck.gradients.inputs.vectors import Indices, Vector, median
from lrcheck.gradients.slopes.lines import Line
from lrcheck.gradients.slopes.problem import Problem

_CLEARANCE = 0.1  # Nearer to a bound than this fraction of its scale, an entry moves inward.


def scatter(rng: np.random.Generator, scale: Vector, signs: Vector | None = None) -> Vector:
    """Random sizes from half of `scale` to all of it, with random signs unless they are given."""
    scattered = rng.random(scale.size)
    scattered -= 1 / 2
    scattered += np.copysign(1 / 2, scattered)
    scattered *= scale
    return scattered if signs is None else np.copysign(scattered, signs, out=scattered)


def line(problem: Problem, entries: Indices, scale: Vector, signs: Vector | None = None) -> Line:
    """A line through some entries, in a direction that is drawn at random."""
    return Line(problem, entries, draw(problem, entries, scale, signs))


def displace(
    problem: Problem, t: float, scale: Vector | None = None, signs: Vector | None = None
) -> Vector:
    """A point about `t` times the scale (by default its own) from x in each entry."""
    scale = problem.scales.own if scale is None else scale
    return problem.shifted(t * draw(problem, slice(None), scale, signs))


def draw(problem: Problem, entries: Indices | slice, scale: Vector, signs: Vector | None) -> Vector:
    """A scattered direction on some entries, which leads away from any bound that is near."""
    direction = scatter(problem.rng, scale, signs)
    if problem.bounds is None:
        return direction
    above = (problem.bounds.upper - problem.x)[entries]
    below = (problem.x - problem.bounds.lower)[entries]
    room = np.maximum(above, below)
    size = np.abs(direction) * np.where(room > 0, np.minimum(1, room / scale), 1)
    is_near = np.minimum(above, below) < _CLEARANCE * size
    return np.asarray(np.copysign(size, np.where(is_near, above - below, direction)))


def inward(x: Vector) -> Vector:
    """The signs most likely to stay in a domain of unknown extent: up from 0, else towards 0."""
    return np.where(x > 0, -1.0, 1.0)


def damp(scale: Vector, gradient: Vector, least: float) -> tuple[Vector, float]:
    """Shorten a scale so that large entries do not hide small ones. Also the typical effect.

    No entry may then change f by more than the median entry does, or than `least`.
    """
    effects = np.abs(gradient * scale)
    typical = median(effects)
    ceiling = max(typical, least)
    return scale * (ceiling / np.maximum(effects, ceiling)), typical


def halve(problem: Problem, entries: Indices) -> list[Indices]:
    """Two groups of entries. Kinks, jumps and edges gather at zeros, zero claims and ties."""
    sizes = problem.scales.sizes[entries]
    for special in sizes == 0, problem.claim.entries[entries] == 0:
        if special.any() and not special.all():
            return [entries[special], entries[~special]]
    return [np.sort(half) for half in np.array_split(entries[np.argsort(sizes, kind="stable")], 2)]
