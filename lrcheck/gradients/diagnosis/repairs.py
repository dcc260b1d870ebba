"""The common bugs, each as the change to a claimed gradient that would undo it."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from itertools import combinations
from typing import NamedTuple

import numpy as np

from lrcheck.gradients.inputs.trees import Leaf
from lrcheck.gradients.inputs.vectors import Indices, Vector, norm
from lrcheck.gradients.slopes.measurement import Measurement
from lrcheck.gradients.slopes.problem import Problem
from lrcheck.gradients.verdicts.error_sources import SMOOTH_SOLVER, TOLERANCE

_KNOWN_FACTORS = {
    2.0: "a factor of 2 too many, as from a missing 1/2",
    0.5: "a missing factor of 2, as from a square",
    math.log(10): "ln 10, as if f used log10 and the derivative log",
    1 / math.log(10): "1/ln 10, as if f used log and the derivative log10",
    math.log(2): "ln 2, as if f used log2 and the derivative log",
    1 / math.log(2): "1/ln 2, as if f used log and the derivative log2",
    math.pi / 180: "pi/180, a mix of degrees and radians",
    180 / math.pi: "180/pi, a mix of degrees and radians",
}
_MOST_PAIRED = 12  # Leaves among which a swap is looked for.
_MOST_NAMED = 4  # Leaves that a message lists.
_ROUND = 1e-3  # A measured factor this near to a round one is first tried as that.
_RECOGNISABLE = 1e-2  # A constant is recognised only if it was measured at least this well.


class Repair(NamedTuple):
    """A bug, and how to undo it given the claimed gradient and x."""

    cause: str
    undo: Callable[[Vector, Vector], Vector]
    uncertainty: float = 0.0  # Of a fitted repair, as a fraction of the change that it makes.
    needs_second_point: bool = False  # It was fitted to one number, so that it could not fail at x.
    freedom: int = 0  # How much of it was fitted. Of two repairs that pass, the less free is named.


def rearrangements(
    problem: Problem, lines: list[Measurement], wrong: list[Leaf]
) -> Iterator[Repair]:
    """The right numbers in the wrong places."""
    label, size = problem.layout.label, problem.x.size

    def moving(cause: str, places: Indices, sources: Indices) -> Repair:
        def undo(gradient: Vector, _: Vector) -> Vector:
            mended = gradient.copy()
            mended[places] = gradient[sources]
            return mended

        return Repair(cause, undo)

    def swap(a: int | Leaf, b: int | Leaf, here: Indices, there: Indices) -> Repair:
        cause = f"the derivatives by {label(a)} and {label(b)} are swapped"
        return moving(cause, np.append(here, there), np.append(there, here))

    for leaf in wrong[:_MOST_PAIRED]:
        if len(leaf.shape) == 2 and min(leaf.shape) > 1:
            how = "" if leaf.shape[0] == leaf.shape[1] else " and then reshaped"
            for shape in {leaf.shape, leaf.shape[::-1]}:
                transposed = leaf.entries.reshape(*shape, -1).swapaxes(0, 1).ravel()
                cause = f"the derivative by {label(leaf)} is transposed{how}"
                yield moving(cause, leaf.entries, transposed)
    for a, b in combinations(wrong[:_MOST_PAIRED], 2):
        if a.size == b.size:
            yield swap(a, b, a.entries, b.entries)
    for i, j in combinations(sorted({e.entry for e in lines if e.entry is not None}), 2):
        yield swap(i, j, np.array([i]), np.array([j]))._replace(freedom=1)
    if complex_leaves := [leaf for leaf in wrong if leaf.is_complex]:
        signs = np.ones(size)
        signs[np.concatenate([leaf.entries[1::2] for leaf in complex_leaves])] = -1
        cause = "it is conjugated: the convention here is df/dRe + i df/dIm, as in PyTorch"
        yield Repair(cause, lambda gradient, _: signs * gradient)


def fitted(problem: Problem, lines: list[Measurement], wrong: list[Leaf]) -> Iterator[Repair]:
    """A constant factor or a missing multiple of x, on the leaves that are wrong."""
    layout = problem.layout
    mask = np.zeros_like(problem.x)
    for leaf in wrong:
        mask[leaf.span] = 1.0
    subject = "the derivative"
    if not mask.all():
        subject += " by " + " and ".join(map(layout.label, wrong[:_MOST_NAMED]))
        subject += f" and {len(wrong) - _MOST_NAMED} more" * (len(wrong) > _MOST_NAMED)
    yield from _factor(problem, lines, mask, subject)
    yield from _decay(problem, lines, mask, subject, "")
    if len(layout.leaves) == 1 and mask.size > 2:  # An intercept at either end is often spared.
        for end in 0, mask.size - 1:
            spared = mask * (np.arange(mask.size) != end)
            where = f" in all entries but {layout.path_of(end)}"
            yield from _decay(problem, lines, spared, subject, where)


def error_of(one: Measurement) -> float:
    """How closely a repair must account for a line: its error, and the claim's own rounding."""
    line, reading = one
    eps = max(*line.problem.claim.precisions, line.problem.grain)
    return reading.error + abs(reading.gap) + (2 * eps + TOLERANCE / 100) * abs(one.measured)


def _fit(lines: list[Measurement], basis: Vector) -> tuple[float, float]:
    """The multiple of a vector that the claim lacks, and its relative error, by least squares."""
    errors = np.array([error_of(e) for e in lines])
    effects = np.array([line.dot(basis) for line, _ in lines]) / errors
    slopes = np.array([reading.slope for _, reading in lines]) / errors
    length = norm(effects)
    overlap = slopes.dot(effects / length)
    return float(overlap / length), float(1 / abs(overlap))


def _factor(
    problem: Problem, lines: list[Measurement], mask: Vector, subject: str
) -> Iterator[Repair]:
    """The roundest factor nearby, and in case that fails, the one that was measured."""
    lack, error = _fit(lines, mask * problem.claim.entries)
    if not abs(1 + lack) > 2 * abs(lack) * error:
        return  # The true slope may be zero, which no factor gives.
    factor = 1 / (1 + lack)
    precision = abs(lack * error * factor) + TOLERANCE / 10
    alone = int(np.count_nonzero(mask * problem.claim.entries)) < 2
    for within in precision + min(_ROUND, abs(lack) / 4), precision:
        size, story = _recognise(abs(factor), within, problem)
        rounded = -1.0 if abs(factor + 1) <= within else math.copysign(size, factor)
        cause = f"{subject} is {rounded:.7g} times the true one{story and ': '}{story}"
        cause += ", and the sign is wrong" if factor < 0 else ""
        cause = f"{subject} has the wrong sign" if rounded == -1 else cause
        undo = partial(_divide, np.where(mask, rounded, 1))
        is_familiar = bool(story) or rounded == -1
        freedom = 3 if within == precision else 0 if is_familiar else 2
        yield Repair(cause, undo, error, alone and not is_familiar, freedom)


def _divide(factors: Vector, gradient: Vector, _: Vector) -> Vector:
    return gradient / factors


def _recognise(factor: float, precision: float, problem: Problem) -> tuple[float, str]:
    """A familiar constant and its story, or else a round number, within a relative precision."""
    known = dict(_KNOWN_FACTORS)
    shapes = {leaf.shape for leaf in problem.layout.leaves}
    for n in {n for shape in shapes for n in (*shape, math.prod(shape)) if n > 2}:
        known[n / (n - 1)] = f"n/(n-1) for n = {n}, as from a variance's ddof"
        known[(n - 1) / n] = f"(n-1)/n for n = {n}, as from a variance's ddof"
    n = round(min(max(factor, 1 / factor), 1 / precision))
    if n > 2 and n * precision < 1 / 4:
        known[n] = f"a sum over {n} items where f takes their mean"
        known[1 / n] = f"1/{n}, a mean over {n} items where f takes their sum"
    for value, story in known.items():
        if abs(factor / value - 1) <= precision < min(abs(value - 1) / 10, _RECOGNISABLE):
            return value, story
    return _shortest(factor, precision), ""


def _decay(
    problem: Problem, lines: list[Measurement], mask: Vector, subject: str, where: str
) -> Iterator[Repair]:
    penalty = problem.target.penalty
    basis, name = penalty(problem.x)
    rate, error = _fit(lines, mask * basis)
    alone = len({e.entry for e in lines} - {None}) == 1 or np.count_nonzero(mask * basis) < 2

    def undo(gradient: Vector, x: Vector) -> Vector:
        return gradient + rate * mask * penalty(x)[0]

    if error < 1:
        verb = "is missing a term" if rate > 0 else "has an extra term"
        term = f"{_shortest(abs(rate), max(error, SMOOTH_SOLVER)):.7g} * {name}{where}"
        cause = f"{subject} {verb} {term}, as from an L2 penalty (weight decay)"
        yield Repair(cause, undo, error, bool(alone), 2 + bool(where))


def _shortest(value: float, precision: float) -> float:
    """The fewest digits, up to seven, that give a number to within a relative precision."""
    rounded = (float(f"{value:.{digits}g}") for digits in range(1, 8))
    close = (near for near in rounded if abs(near / value - 1) <= precision)
    return next(close, value)
