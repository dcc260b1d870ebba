"""Naming the bug, by trying the repairs for common ones. A cause is named only if its repair passes."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

import numpy as np

from lrcheck.gradients.accusation import TOLERANCE, Evidence
from lrcheck.gradients.problem import Claim, Problem
from lrcheck.gradients.report import Verdict
from lrcheck.gradients.slopes import MARGIN
from lrcheck.gradients.survey import Survey
from lrcheck.gradients.trees import Leaf, Vector
from lrcheck.gradients.verdict import assess, nearby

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
_RECOGNISABLE = 1e-2  # A constant is recognised only if it was measured at least this well.


class Repair(NamedTuple):
    """A bug, and how to undo it given the claimed gradient and x."""

    cause: str
    undo: Callable[[Vector, Vector], Vector]
    uncertainty: float = 0.0  # Of a fitted repair, as a fraction of the change that it makes.
    needs_witness: bool = False  # It was fitted to one number, so that it could not fail at x.


def find_cause(
    survey: Survey, evidence: list[Evidence], wrong: list[Leaf], others: Sequence[Repair]
) -> str | None:
    """The bugs whose repair passes at x and, if the derivative is a function, at another point."""
    problem = survey.problem
    repairs = [
        *others,
        *_rearrangements(problem, evidence, wrong),
        *_fitted(problem, evidence, wrong),
    ]
    plausible = [repair for repair in repairs if all(_explains(repair, e) for e in evidence)]
    witness = nearby(survey) if plausible else None
    causes = [
        repair.cause
        for repair in plausible
        if (witness or not repair.needs_witness)
        and _verdict(repair, problem) == Verdict.MATCH
        and (witness is None or _verdict(repair, witness) != Verdict.MISMATCH)
    ]
    return "; or ".join(dict.fromkeys(causes)) or None


def _explains(repair: Repair, evidence: Evidence) -> bool:
    """Whether a repair accounts for a line already measured, which costs no call of f."""
    line, reading = evidence
    gradient = line.problem.claim.entries
    shift = (repair.undo(gradient, line.problem.x) - gradient)[line.entries].dot(line.direction)
    slack = repair.uncertainty * abs(shift) + 10 * TOLERANCE * abs(evidence.measured)
    slack += 8 * max(line.problem.claim.precisions) * abs(evidence.measured)
    return bool(abs(shift - reading.slope) <= MARGIN * reading.error + abs(reading.gap) + slack)


def _verdict(repair: Repair, problem: Problem) -> Verdict:
    def mend(claim: Claim, x: Vector) -> Claim:
        mended = repair.undo(claim.entries, x)
        return Claim(mended, claim.precisions, slack=repair.uncertainty * (mended - claim.entries))

    derive = problem.derive
    mended = replace(
        problem,
        claim=mend(problem.claim, problem.x),
        derive=derive and (lambda x: mend(derive(x), x)),
    )
    return assess(Survey(mended))[0].verdict


def _rearrangements(
    problem: Problem, evidence: list[Evidence], wrong: list[Leaf]
) -> Iterator[Repair]:
    """The right numbers in the wrong places."""
    layout, size = problem.layout, problem.x.size

    def moving(cause: str, *moves: tuple[slice | int, object]) -> Repair:
        order = np.arange(size)
        for where, source in moves:
            order[where] = source
        return Repair(cause, lambda gradient, _: gradient[order])

    places = [(leaf, np.arange(size)[leaf.span]) for leaf in wrong]
    for leaf, place in places:
        name = f"the derivative by {layout.label(leaf)}"
        if len(leaf.shape) == 2 and min(leaf.shape) > 1:
            rows, columns = leaf.shape
            for shape in dict.fromkeys([(rows, columns, -1), (columns, rows, -1)]):
                transposed = place.reshape(shape).swapaxes(0, 1).ravel()
                how = "" if rows == columns else " and then reshaped"
                yield moving(f"{name} is transposed{how}", (leaf.span, transposed))
    for (a, here), (b, there) in combinations(places, 2):
        if here.size == there.size:
            cause = f"the derivatives by {layout.label(a)} and {layout.label(b)} are swapped"
            yield moving(cause, (a.span, there), (b.span, here))
    singles = sorted({int(e.line.entries[0]) for e in evidence if e.line.entries.size == 1})
    if len(singles) == 2:
        i, j = singles
        cause = f"the derivatives by {layout.label(i)} and {layout.label(j)} are swapped"
        yield moving(cause, (i, j), (j, i))
    signs = np.ones(size)
    for leaf in wrong:
        signs[leaf.span][1::2] = -1 if leaf.dtype.kind == "c" else 1
    if (signs < 0).any():
        cause = "it is conjugated: the convention here is df/dRe + i df/dIm, as in PyTorch"
        yield Repair(cause, lambda gradient, _: signs * gradient)


def _fitted(problem: Problem, evidence: list[Evidence], wrong: list[Leaf]) -> Iterator[Repair]:
    """A constant factor or a missing multiple of x, on the leaves that are wrong."""
    mask = problem.layout.spread([float(leaf in wrong) for leaf in problem.layout.leaves])
    subject = "the derivative"
    if not mask.all():
        subject += " by " + " and ".join(map(problem.layout.label, wrong))
    if fit := _fit(evidence, mask * problem.claim.entries):
        yield from _factor(problem, subject, mask, *fit)
    spared = [("", mask)]
    if len(problem.layout.leaves) == 1 and mask.size > 2:  # An intercept is rarely penalised.
        ends = 0, mask.size - 1
        spared += [
            (f" in all entries but {problem.layout.path_of(i)}", mask * (np.arange(mask.size) != i))
            for i in ends
            if problem.x[i]
        ]
    for where, penalised in spared:
        if fit := _fit(evidence, penalised * problem.target.penalty(problem.x)[0]):
            yield _decay(problem, subject, where, penalised, *fit)


def _fit(evidence: list[Evidence], basis: Vector) -> tuple[float, float] | None:
    """The multiple of a vector that the claim lacks, and its relative error, by the best line."""
    fits = []
    for line, reading in evidence:
        effect = float(basis[line.entries].dot(line.direction))
        rounded = 4 * max(line.problem.claim.precisions) * abs(line.claimed(line.direction))
        error = MARGIN * reading.error + abs(reading.gap) + rounded
        if effect and reading.slope:
            fits.append((error / abs(reading.slope), reading.slope / effect))
    return min(fits)[::-1] if fits else None


def _factor(
    problem: Problem, subject: str, mask: Vector, lack: float, error: float
) -> Iterator[Repair]:
    if not abs(1 + lack) > abs(lack) * error:
        return  # The true slope may be zero, which no factor gives.
    factor = 1 / (1 + lack)
    precision = abs(lack * error * factor) + TOLERANCE
    known = _recognise(abs(factor), precision, problem) if precision < _RECOGNISABLE else None
    if factor < 0 and abs(factor + 1) <= precision < 10 * _RECOGNISABLE:
        cause, known = f"{subject} has the wrong sign", "sign"
    else:
        digits = min(max(round(-math.log10(precision)), 2), 6)
        cause = f"{subject} is {factor:.{digits}g} times the true one"
        cause += f": {known}" if known else ""
        cause += ", and the sign is wrong" if factor < 0 else ""
    alone = np.count_nonzero(mask * problem.claim.entries) < 2
    yield Repair(
        cause, lambda gradient, _: gradient * (1 + lack * mask), error, alone and not known
    )


def _recognise(factor: float, precision: float, problem: Problem) -> str | None:
    known = dict(_KNOWN_FACTORS)
    shapes = [leaf.shape for leaf in problem.layout.leaves]
    for n in {n for shape in shapes for n in (*shape, math.prod(shape)) if n > 2}:
        known[n / (n - 1)] = f"n/(n-1) for n = {n}, as from a variance's ddof"
        known[(n - 1) / n] = f"(n-1)/n for n = {n}, as from a variance's ddof"
    n = round(max(factor, 1 / factor))
    if n > 2 and n * precision < 0.1:
        known[n] = f"a sum over {n} items where f takes their mean"
        known[1 / n] = f"1/{n}, a mean over {n} items where f takes their sum"
    return next(
        (
            text
            for value, text in known.items()
            if abs(factor / value - 1) <= precision < abs(value - 1) / 10
        ),
        None,
    )


def _decay(
    problem: Problem, subject: str, where: str, mask: Vector, rate: float, error: float
) -> Repair:
    verb = "is missing a term" if rate > 0 else "has an extra term"
    penalty = problem.target.penalty
    basis, name = penalty(problem.x)
    cause = (
        f"{subject} {verb} {abs(rate):.4g} * {name}{where}, as from an L2 penalty (weight decay)"
    )
    alone = np.count_nonzero(mask * basis) < 2
    return Repair(cause, lambda gradient, x: gradient + rate * mask * penalty(x)[0], error, alone)
