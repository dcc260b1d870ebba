"""The verdict: leaf by leaf where need be, and at a nearby point if x may hide a bug."""

from dataclasses import replace

import numpy as np

from lrcheck.gradients.inputs.trees import Leaf
from lrcheck.gradients.inputs.vectors import norm
from lrcheck.gradients.report import Report, Verdict
from lrcheck.gradients.slopes import directions
from lrcheck.gradients.slopes.lines import Line
from lrcheck.gradients.slopes.measurement import Measurement
from lrcheck.gradients.slopes.problem import Problem
from lrcheck.gradients.slopes.quick_slope import agrees_alike
from lrcheck.gradients.verdicts.assessment import NEGLIGIBLE, assess
from lrcheck.gradients.verdicts.entry_coverage import Coverage
from lrcheck.gradients.verdicts.error_sources import SMOOTH_SOLVER, Doubt
from lrcheck.gradients.verdicts.noise import is_stuck

__tracebackhide__ = True

_NEARBY = 0.1  # Far enough, as a fraction of x, for a forgotten term to show.
_BESIDE = 1e-3  # Far enough for a small term that was cached to show in float64.
_UNSATURATED = 1 / 32  # Brings the logits at which float64 saturates back to about 1.
_LEAF_ERROR = 0.1  # A leaf is resolved once an error of this fraction of its norm is ruled out.
_MOST_LEAVES = 4  # Where no match is possible, this many are still tried alone for a mismatch.


def decide(problem: Problem) -> tuple[Report, Coverage]:
    """The verdict, and the coverage that it rests on. A mismatch is not yet explained."""
    coverage = cover(problem)
    report, reason = assess(coverage)
    if report.verdict == Verdict.MISMATCH:
        return report, coverage
    if not (reason := reason or _uniform_leaf(problem)):
        return _unless_stale(report, coverage)
    if reason in (Doubt.SOLVER, Doubt.ARRAY):
        return report, coverage  # The points around x have been tried already, or cannot be.
    other = nearby(coverage, _UNSATURATED if reason == Doubt.PLATEAU else 1.0)
    if other is None:
        why = "no nearby point would serve" if problem.derive else "an array is given for x alone"
        return _noting(report, f"Note: {reason}, and {why}."), coverage
    second = cover(other)
    there = assess(second).report
    if there.verdict == Verdict.MISMATCH:
        return _noting(there, f"Found at a nearby point, since at x itself {reason}."), second
    if there and not report and _may_stand_in(coverage):
        report = there
    since = "" if report.summary.startswith(reason) else f", since at x {reason}"
    return _noting(report, f"A nearby point was checked too{since}: {there.verdict}."), coverage


def _unless_stale(report: Report, coverage: Coverage) -> tuple[Report, Coverage]:
    """A derivative that reuses any result of its first call is right at x, and only there."""
    if not coverage.problem.derive or all(_holds_beside(coverage, s) for s in coverage.sweeps):
        return report, coverage
    coverage.sweep_again()
    if coverage.discrepancy:
        return assess(coverage).report, coverage
    second = cover(other) if (other := nearby(coverage)) else coverage
    found = second.discrepancy
    if not found or found.doubt or max(one.severity for one in found.confirmed) < SMOOTH_SOLVER:
        return report, coverage
    note = "Found at a nearby point. It may keep a cached result from x, or x may hide the error."
    return _noting(assess(second).report, note), second


def _holds_beside(coverage: Coverage, sweep: Measurement) -> bool:
    """Try a fresh line as far from x as f was seen to be smooth, or further for a fixed claim."""
    line, reading = sweep
    if not reading.step:
        return False
    least = _BESIDE * (reading.step**3 >= line.eps)  # A shorter step has met a kink or an edge.
    t = min(max(reading.step * reading.ratio**2, least), _NEARBY) * (reading.side or 1)
    claim = line.problem.claim
    is_product = claim.along and not line.problem.project  # Its entries at x are guide enough.
    other = line.problem.moved_to(line.point(t), claim if is_product else None)
    if other and _is_fixed(line, other):
        other = nearby(coverage)
    if not other:
        return False
    return agrees_alike(directions.line(other, line.entries, np.abs(line.direction)), reading)


def _is_fixed(line: Line, other: Problem) -> bool:
    """Whether the claim at another point is the same as on a line, or cannot be had there."""
    if other.claim is not line.problem.claim:
        return np.array_equal(other.claim.entries, line.problem.claim.entries)
    return other.guarded(lambda _: line.through(other).claimed, other.x) in (None, line.claimed)


def cover(problem: Problem) -> Coverage:
    """The coverage of all entries, or of one leaf if that alone is refuted or unsettled."""
    coverage = Coverage(problem)
    if coverage.is_refuted or len(problem.layout.leaves) == 1:
        return coverage
    leaves = _unresolved_leaves(coverage)
    unsettled = coverage if leaves and not assess(coverage).report else None
    for count, leaf in enumerate(leaves):
        if unsettled and count >= _MOST_LEAVES:
            break
        if not unsettled and coverage.rules_out_factor(leaf.entries, _LEAF_ERROR):
            continue
        if coverage.is_refuted:
            break
        found = assess(alone := Coverage(problem, leaf.entries)).report
        if found.verdict == Verdict.MISMATCH:
            return alone
        if not (found or unsettled):
            np.fmin(coverage.unaccepted, alone.unaccepted, out=coverage.unaccepted)
            unsettled = alone if alone.discrepancy or leaf in _unresolved_leaves(coverage) else None
    return coverage if coverage.discrepancy else unsettled or coverage


def _unresolved_leaves(coverage: Coverage) -> list[Leaf]:
    """Those in which an error that matters could hide, the smallest claim first."""
    leaves = coverage.problem.layout.nonempty
    starts, whole = [leaf.span.start for leaf in leaves], norm(coverage.gradient)
    bound = coverage.unaccepted
    worst = np.maximum.reduceat(bound, starts)
    sizes = np.hypot.reduceat(np.abs(coverage.gradient), starts)
    effects = np.maximum.reduceat(bound * np.maximum(coverage.scale, 1), starts)
    is_slight = (worst <= NEGLIGIBLE * max(whole, coverage.variation)) & (effects <= coverage.level)
    is_open = ~((worst <= _LEAF_ERROR * sizes) | is_slight)
    return [leaves[i] for i in np.argsort(sizes, kind="stable") if is_open[i]]


def nearby(coverage: Coverage, shrink: float = 1.0) -> Problem | None:
    """The problem at a generic point near `shrink` times x, if the derivative is a function."""
    problem = coverage.problem
    if problem.derive is None:
        return None
    wide, own, inward = coverage.scale, problem.scales.own, directions.inward(problem.x)
    outward = np.where(wide > own, problem.x, problem.rng.normal(size=own.size))  # Keeps each sign.
    for scale, signs in (wide, outward), (wide, inward), (own, None), (own / 1e3, inward):
        point = directions.displace(problem, _NEARBY, scale, signs)
        if other := problem.moved_to(problem.layout.round(shrink * point)):
            return other
    return None


def _may_stand_in(coverage: Coverage) -> bool:
    """Whether a match nearby settles x too: on valid kinks, or where the claim is rounded away."""
    if found := coverage.discrepancy:
        return found.doubt == Doubt.PLATEAU and is_stuck(found.confirmed[0].line)
    return bool(coverage.kinks) and not coverage.is_outside_kink


def _uniform_leaf(problem: Problem) -> str | None:
    """Equal entries, such as zero-initialised weights, hide a forgotten penalty or wrong index."""
    for leaf in problem.layout.nonempty:
        values = problem.x[leaf.span]
        is_uniform = values[0] == values[-1] and (values == values[0]).all()
        if is_uniform and (values.size > 1 or not values[0]):
            return f"every entry of {problem.layout.label(leaf)} is {values[0]:g}, which hides bugs"
    return None


def _noting(report: Report, note: str) -> Report:
    return replace(report, notes=(note, *report.notes))
