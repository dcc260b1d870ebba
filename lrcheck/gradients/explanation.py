"""Turning a confirmed charge into a report that says where the claim is wrong, and why."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from lrcheck.gradients.accusation import MOST_ENTRIES, Evidence, measure
from lrcheck.gradients.causes import Repair, find_cause
from lrcheck.gradients.problem import Problem
from lrcheck.gradients.report import Entry, Report, Verdict
from lrcheck.gradients.survey import Survey
from lrcheck.gradients.trees import Indices
from lrcheck.gradients.verdict import assess, decide

_SOLVER_ERROR = 1e-3  # A discrepancy below this fraction could be the doing of a loose solver.


def examine(problem: Problem, repairs: Sequence[Repair] = ()) -> tuple[Report, list[Evidence]]:
    """The report on a problem, and the evidence behind its worst entries."""
    __tracebackhide__ = True
    if not np.isfinite(problem.claim.entries).all():
        return _explain_non_finite(problem), []
    report, survey = decide(problem)
    if report.verdict == Verdict.MISMATCH and survey.charge:
        return _explain(report, survey, survey.charge.evidence, repairs)
    return replace(report, curve=survey.lines[0].curve()), []


def _explain(
    report: Report, survey: Survey, evidence: list[Evidence], repairs: Sequence[Repair]
) -> tuple[Report, list[Evidence]]:
    """Add the worst entries, the leaves that are fine and the likely cause."""
    problem, layout = survey.problem, survey.problem.layout
    *confirmed, first = evidence
    leaves = [leaf for leaf in layout.leaves if leaf.span.stop > leaf.span.start]
    singles = [int(e.line.entries[0]) for e in confirmed if e.line.entries.size == 1]
    wrong = [leaf for leaf in leaves if len(leaves) == 1 or leaf in map(layout.leaf_of, singles)]
    fine = []
    for leaf in leaves:
        if leaf not in wrong:
            part = Survey(problem, np.arange(leaf.span.start, leaf.span.stop))
            if assess(part)[0].verdict == Verdict.MATCH:
                fine.append(leaf)
            elif part.charge and not part.charge.doubt:
                confirmed += part.charge.evidence[:1]
    wrong = [leaf for leaf in leaves if leaf not in fine] or leaves
    names = tuple(leaf.path for leaf in fine if leaf not in wrong)
    if len(leaves) == 1 and 0 < len(singles) < min(MOST_ENTRIES, problem.x.size):
        names = ("all other entries",) * _match(problem, np.delete(survey.entries, singles))
    worst = sorted(map(as_entry, confirmed), key=lambda entry: -abs(entry.claimed - entry.measured))
    cause = find_cause(survey, [*confirmed, first], wrong, repairs)
    notes = report.notes
    if not cause and abs(worst[0].claimed - worst[0].measured) < _SOLVER_ERROR * abs(
        worst[0].claimed
    ):
        notes += (
            "The error is small: if f or its derivative runs a solver, tighten its tolerance.",
        )
    curve = confirmed[0].line.curve()
    return replace(
        report, worst=tuple(worst), fine=names, cause=cause, notes=notes, curve=curve
    ), confirmed


def as_entry(evidence: Evidence) -> Entry:
    """One entry's slopes, or those along a line through many where no single one shows the error."""
    line, reading = evidence
    path, length = "along a direction", 1.0
    if line.entries.size == 1:
        path, length = line.problem.layout.path_of(int(line.entries[0])), float(line.direction[0])
    error = (reading.error + abs(reading.gap)) / abs(length)
    return Entry(path, evidence.claimed / length + 0.0, evidence.measured / length + 0.0, error)


def _explain_non_finite(problem: Problem) -> Report:
    """NaN is never a slope. Infinity is the right one at some edges, but cannot be checked."""
    __tracebackhide__ = True
    claimed = problem.claim.entries
    entries = np.flatnonzero(~np.isfinite(claimed))
    blank = replace(
        problem, claim=problem.claim._replace(entries=np.zeros_like(claimed), along=None)
    )
    worst = tuple(
        as_entry(measure(blank, int(i)))._replace(claimed=float(claimed[i]))
        for i in entries[:MOST_ENTRIES]
    )
    summary = f"the derivative is NaN or infinite at x, in {entries.size} of {claimed.size} entries"
    if not np.isnan(claimed).any() and not any(e.error < 1e-3 * abs(e.measured) for e in worst):
        raise ValueError(f"{summary}, and f may be as steep as that. Check it at another point.")
    advice = "Look for 0/0, 0 * inf, or an overflow in exp."
    return Report(Verdict.MISMATCH, f"{summary}.", worst=worst, notes=(advice,))


def _match(problem: Problem, entries: Indices) -> bool:
    return assess(Survey(problem, entries))[0].verdict == Verdict.MATCH
