"""What the findings at one point amount to: a match and its resolution, a mismatch, or a doubt."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from lrcheck.gradients.inputs.vectors import norm
from lrcheck.gradients.report import Report, Verdict
from lrcheck.gradients.verdicts.error_sources import ERRATIC_SOLVER, SMOOTH_SOLVER, TOLERANCE, Doubt
from lrcheck.gradients.verdicts.findings import Findings
from lrcheck.gradients.verdicts.noise import claim_noise, slope_to_origin

__tracebackhide__ = True

_COARSEST = 0.01  # A match must rule out an error of this fraction of the gradient's norm...
_COARSEST_ROUNDINGS = 200  # ...or, in half precision, of this many roundings, up to a half.
_STATIONARY = 0.01  # A gradient this small beside the slopes around it counts as zero.
_CONSTANT_ROUNDINGS = 1e4  # An f that changes by fewer roundings than this counts as constant.
NEGLIGIBLE = 0.01  # A slope that is ruled out to this, beside 1 and the gradient, counts as none.
_ADVICE = {
    Doubt.SOLVER: "Tighten any solver inside f. If it has none, look for a small missing term.",
    Doubt.ARRAY: "Pass the derivative as a function, which tells the two apart, or a tolerance.",
}
_ZERO = "the gradient is zero"
_GENERIC = "Try a generic point, with no zeros, ties or extreme values."


class Assessment(NamedTuple):
    """The verdict at one point, and why that point may hide a bug."""

    report: Report
    blind_spot: str | None = None


def assess(findings: Findings) -> Assessment:
    """The verdict, from the worst error that is not ruled out and the size of the claim."""
    if findings.is_refuted:
        return Assessment(Report(Verdict.MISMATCH, "the derivative is wrong."))
    if doubt := _doubt(findings):
        advice = _ADVICE.get(doubt, _GENERIC)
        return Assessment(Report(Verdict.INCONCLUSIVE, f"{doubt}.", notes=(advice,)), doubt)
    kink = "f has a kink, where any slope between its sides' is right" if findings.kinks else None
    problem, these = findings.problem, findings.problem.select(findings.entries)
    worst, size = float(findings.unaccepted[these].max()), norm(findings.gradient[these])
    coarsest = min(max(_COARSEST, _COARSEST_ROUNDINGS * problem.eps), 1 / 2)
    if findings.has_explained_error:
        coarsest /= 10  # A disagreement that had to be explained must also be slight.
    leeway = 10 if findings.overall <= coarsest / 2 else 1  # Many entries, each near the rounding.
    if size and worst <= leeway * coarsest * size:
        return Assessment(_resolved(findings, worst, size), kink)
    variation = max(findings.variation, slope_to_origin(problem, findings.entries))
    if variation and max(worst / coarsest, size) <= _STATIONARY * variation:
        return Assessment(_match(worst / variation, "the slopes nearby"), kink or _ZERO)
    if report := _constant(findings, worst, size):
        return Assessment(report, _ZERO if findings.variation else None)
    return Assessment(_too_coarse(findings, worst, size), kink or "little can be measured")


def _doubt(findings: Findings) -> Doubt | None:
    if findings.discrepancy:
        return findings.discrepancy.doubt
    return Doubt.KINK if findings.is_outside_kink else None


def _resolved(findings: Findings, worst: float, size: float) -> Report:
    these = findings.problem.select(findings.entries)
    typical = np.maximum(np.abs(findings.gradient[these]), size / math.sqrt(findings.entries.size))
    # A discrepancy that was put down to a solver may be a fault that the solver's error offsets.
    explained = ERRATIC_SOLVER * findings.has_explained_error + findings.problem.tolerance
    report = _match(float((findings.bound[these] / typical).max()) + explained, "an entry")
    if report.resolution < 1 / 2 or findings.overall > 1 / 2:
        return report
    summary = (
        f"a common error above {2 * findings.overall:.0e} is ruled out, but at this precision "
        f"one entry could be off by {2 * worst / size:.0e} of the gradient's norm."
    )
    return replace(report, summary=summary)


def _constant(findings: Findings, worst: float, size: float) -> Report | None:
    """f has no slope that rounding would not hide, and the claim is zero but for rounding."""
    problem, length = findings.problem, float(findings.scale[findings.entries].max())
    if not worst <= (NEGLIGIBLE if size else findings.level):
        return None  # The rounding of f could hide a slope that matters.
    if not worst * length <= min(_CONSTANT_ROUNDINGS * problem.eps, 1) * max(problem.size, length):
        return None
    if size > 10 * norm(claim_noise(problem, problem.eps**0.5)[findings.entries]):
        return None
    slope = f"no slope above {worst:.0e}" if worst else "no slope"
    summary = f"f is level here: it has {slope}, and none is claimed."
    return Report(Verdict.MATCH, summary, 2 * SMOOTH_SOLVER + _COARSEST_ROUNDINGS * problem.eps)


def _match(bound: float, measure: str) -> Report:
    resolution = 2 * max(bound, TOLERANCE)  # Twice the bound would surely have been noticed.
    summary = f"errors above {resolution:.0e} of {measure} are ruled out."
    return Report(Verdict.MATCH, summary, resolution)


def _too_coarse(findings: Findings, worst: float, size: float) -> Report:
    problem = findings.problem
    entry = int(findings.entries[findings.bound[findings.entries].argmax()])
    label = problem.layout.label(entry)
    if math.isinf(worst):
        summary = f"{label} could not be moved: beside x, {problem.obstacle}."
        advice = "Try a point inside f's domain, or state the domain with bounds= or project=."
    else:
        summary = (
            f"f is too noisy or too rough beside its slope. The derivative by {label} is claimed "
            f"to be {findings.gradient[entry]:.3g}, and an error of {worst:.0e} could hide."
        )
        advice = (
            "Try float64, dropping any large constant from f, tighter tolerances in its solvers, "
            "or a point where f is steeper."
        )
    resolution = worst / size if size else math.inf
    return Report(Verdict.INCONCLUSIVE, summary, resolution, notes=(advice,))
