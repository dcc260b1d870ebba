"""From a problem to its report, which for a mismatch says where the claim is wrong, and why."""

import math
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from dataclasses import replace

import numpy as np

from lrcheck.gradients.diagnosis.causes import find_cause, find_set
from lrcheck.gradients.diagnosis.repairs import Repair
from lrcheck.gradients.inputs.calls import OutOfCalls
from lrcheck.gradients.inputs.trees import Leaf
from lrcheck.gradients.inputs.vectors import Indices
from lrcheck.gradients.report import Entry, Report, Verdict
from lrcheck.gradients.slopes.measurement import Measurement, measure
from lrcheck.gradients.slopes.problem import Problem
from lrcheck.gradients.verdicts.assessment import assess
from lrcheck.gradients.verdicts.confirming import MOST_ENTRIES, confirm
from lrcheck.gradients.verdicts.decision import decide
from lrcheck.gradients.verdicts.entry_coverage import Coverage
from lrcheck.gradients.verdicts.error_sources import LOOSE_SOLVER, SHARP

__tracebackhide__ = True

_MOST_LEAVES = 40  # More than these are checked together, since each would take several calls.
_MOST_SHOWN = 6  # Wrong entries in one message.


def examine(problem: Problem, repairs: Sequence[Repair] = ()) -> tuple[Report, list[Measurement]]:
    """The report on a problem, and its wrong entries. `repairs` are tried as causes too."""
    if not np.isfinite(problem.claim.entries).all():
        return _non_finite(problem), []
    report, coverage = decide(problem)
    if report.verdict != Verdict.MISMATCH or not coverage.discrepancy:
        return replace(report, curve=coverage.measured[0].line.curve), []
    found = coverage.discrepancy
    confirmed, fine, cause, notes = list(found.confirmed), tuple[str, ...](), None, report.notes
    try:
        if not (cause := find_set(coverage.problem, confirmed[0].severity)):
            wrong, fine = _sort_leaves(coverage.problem, confirmed)
            cause = find_cause(coverage, [*confirmed, found.first], wrong, repairs)
    except OutOfCalls:
        notes += ("max_calls ran out before a cause was found.",)
    confirmed = [one for one in confirmed if one.entry is not None] or confirmed
    worst = worst_first([one.as_entry() for one in confirmed])
    if not cause and math.isclose(worst[0].claimed, worst[0].measured, rel_tol=LOOSE_SOLVER):
        notes += ("The error is small. If a solver causes it, tighten that, or pass tolerance=.",)
    curve = confirmed[0].line.curve
    return replace(report, worst=worst, fine=fine, cause=cause, notes=notes, curve=curve), confirmed


def worst_first(entries: list[Entry]) -> tuple[Entry, ...]:
    return tuple(sorted(entries, key=lambda entry: -abs(entry.claimed - entry.measured)))


def _sort_leaves(
    problem: Problem, confirmed: list[Measurement]
) -> tuple[list[Leaf], tuple[str, ...]]:
    """The leaves that may be wrong, and the names of what is fine. `confirmed` may grow."""
    leaves = problem.layout.nonempty
    singles = [one.entry for one in confirmed if one.entry is not None]
    if len(leaves) == 1:
        is_few = 0 < len(singles) < min(MOST_ENTRIES, problem.x.size)
        others = np.delete(leaves[0].entries, singles)
        is_fine = is_few and _is_fine(problem, others, confirmed)
        return leaves, ("all other entries",) if is_fine else ()
    starts = {problem.layout.leaf_of(entry).span.start for entry in singles}
    rest = [leaf for leaf in leaves if leaf.span.start not in starts]
    if len(rest) <= _MOST_LEAVES:
        fine = [leaf.path for leaf in rest if _is_fine(problem, leaf.entries, confirmed)]
        wrong = [leaf for leaf in leaves if leaf.path not in fine]
        return wrong or leaves, tuple(fine) if singles else ()
    is_rest = np.ones(problem.x.size, dtype=bool)
    for entry in singles:
        is_rest[problem.layout.leaf_of(entry).span] = False
    together = Coverage(problem, np.flatnonzero(is_rest), beside=confirmed[0].severity)
    if singles and assess(together).report:
        wrong = [leaf for leaf in leaves if leaf.span.start in starts]
        return wrong, (f"the other {len(rest):,} leaves",)
    return leaves, ()


def _is_fine(problem: Problem, entries: Indices, confirmed: list[Measurement]) -> bool:
    """Whether some entries match. One that is found wrong joins `confirmed`."""
    part = Coverage(problem, entries, beside=confirmed[0].severity)
    if (found := part.discrepancy) and len(confirmed) < _MOST_SHOWN:
        found = found if found.confirmed else confirm(found.first)
        confirmed += found.confirmed[:1] if found and not found.doubt else []
    return bool(assess(part).report)


def _non_finite(problem: Problem) -> Report:
    """NaN is never a slope. Infinity is the right one at some edges, but cannot be checked."""
    claimed = problem.claim.entries
    entries = np.flatnonzero(~np.isfinite(claimed))
    kind, worst = "NaN" if np.isnan(claimed).any() else "infinite", tuple[Entry, ...]()
    with suppress(OutOfCalls) if kind == "NaN" else nullcontext():
        for i in entries[:MOST_ENTRIES]:
            found = measure(problem.blank(), int(i), math.inf if np.isnan(claimed[i]) else 0.0)
            worst += (found.as_entry()._replace(claimed=float(claimed[i])),)
    summary = f"the derivative is {kind} at x, in {entries.size} of {claimed.size} entries"
    if kind == "infinite" and not any(e.error < SHARP * abs(e.measured) for e in worst):
        raise ValueError(f"{summary}, and f may be as steep as that: check it at another point")
    advice = "Look for 0/0, 0 * inf, or an overflow in exp."
    return Report(Verdict.MISMATCH, f"{summary}.", worst=worst, notes=(advice,))
