"""From surveys, at x and where need be beside it, to a verdict."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from lrcheck.gradients import directions
from lrcheck.gradients.defence import ERRATIC_SOLVER, SMOOTH_SOLVER, Doubt
from lrcheck.gradients.noise import is_stuck, shake, slope_to_origin
from lrcheck.gradients.problem import Problem
from lrcheck.gradients.report import Report, Verdict
from lrcheck.gradients.survey import Survey
from lrcheck.gradients.vectors import norm

__tracebackhide__ = True

_COARSEST = 0.01  # A match must rule out an error of this fraction of the gradient's norm...
_COARSEST_ROUNDINGS = 200  # ...or, in half precision, of this many roundings, up to a half.
_STATIONARY = 0.01  # A gradient this small beside the slopes around it counts as zero.
_CONSTANT_ROUNDINGS = 1e4  # An f that changes by fewer roundings than this counts as constant.
_NEARBY = 0.1  # Far enough, as a fraction of x, for a forgotten term to show.
_UNSATURATED = 1 / 32  # Brings the logits at which float64 saturates back to about 1.
_TIGHTEN = "Tighten any solver inside f. If it has none, look for a small missing term."
_GENERIC = "Try a generic point, with no zeros, ties or extreme values."


class Assessment(NamedTuple):
    """The verdict at one point, and why that point may be a poor witness."""

    report: Report
    blind_spot: str | None = None


def decide(problem: Problem) -> tuple[Report, Survey]:
    """The verdict, and the survey that it rests on. A mismatch is not yet explained."""
    survey = Survey(problem)
    report, reason = assess(survey)
    if report.verdict == Verdict.MISMATCH or not (reason := reason or _uniform_leaf(problem)):
        return report, survey
    if reason == Doubt.SOLVER:
        return report, survey  # The points around x have been toured already.
    other = nearby(survey, _UNSATURATED if reason == Doubt.PLATEAU else 1.0)
    if other is None:
        why = "no nearby point would serve" if problem.derive else "an array is given for x alone"
        return _noting(report, f"Note: {reason}, and {why}."), survey
    second = Survey(other)
    there = assess(second).report
    if there.verdict == Verdict.MISMATCH:
        return _noting(there, f"Found at a nearby point, since at x itself {reason}."), second
    if there and not report and _may_stand_in(survey):
        report = there
    since = "" if report.summary.startswith(reason) else f", since at x {reason}"
    return _noting(report, f"A nearby point was checked too{since}: {there.verdict}."), survey


def assess(survey: Survey) -> Assessment:
    """What one survey shows."""
    if survey.charge and not survey.charge.doubt:
        return Assessment(Report(Verdict.MISMATCH, "the derivative is wrong."))
    if doubt := _doubt(survey):
        advice = _TIGHTEN if doubt == Doubt.SOLVER else _GENERIC
        return Assessment(Report(Verdict.INCONCLUSIVE, f"{doubt}.", notes=(advice,)), doubt)
    kink = "f has a kink, where any slope between its sides' is right" if survey.kinks else None
    if report := _resolved(survey):
        return Assessment(report, kink)
    if report := _stationary(survey):
        return Assessment(report, kink or "the gradient is zero")
    if report := _constant(survey):
        return Assessment(report, "the gradient is zero" if survey.variation else None)
    return Assessment(_too_coarse(survey), kink or "little can be measured")


def nearby(survey: Survey, shrink: float = 1.0) -> Problem | None:
    """The problem at a generic point near `shrink` times x, if the derivative is a function."""
    problem = survey.problem
    if problem.derive is None:
        return None
    wide, own, inward = survey.scale, problem.own_scale, directions.inward(problem.x)
    for scale, signs in (wide, None), (wide, inward), (own, None), (own / 1e3, inward):
        point = directions.displace(problem, _NEARBY, scale, signs)[0]
        if other := problem.moved_to(problem.layout.round(shrink * point)):
            return other
    return None


def _doubt(survey: Survey) -> Doubt | None:
    return survey.charge.doubt if survey.charge else Doubt.KINK if survey.is_outside_kink else None


def _may_stand_in(survey: Survey) -> bool:
    """Whether a match nearby settles x too: on valid kinks, or where the claim is rounded away."""
    if survey.charge:
        return survey.charge.doubt == Doubt.PLATEAU and is_stuck(survey.charge.confirmed[0].line)
    return bool(survey.kinks) and not survey.is_outside_kink


def _measures(survey: Survey) -> tuple[float, float, float]:
    """The largest error not ruled out, the claim's norm, and the ratio that a match may have."""
    problem, these = survey.problem, survey.problem.select(survey.entries)
    coarsest = min(max(_COARSEST, _COARSEST_ROUNDINGS * problem.eps), 1 / 2)
    if survey.was_excused:
        coarsest /= 10  # A disagreement that had to be excused must also be slight.
    return float(survey.bound[these].max()), norm(survey.gradient[these]), coarsest


def _resolved(survey: Survey) -> Report | None:
    worst, size, coarsest = _measures(survey)
    leeway = 10 if survey.overall <= coarsest / 2 else 1  # Many entries, each near the rounding.
    if not (size and worst <= leeway * coarsest * size):
        return None
    these = survey.problem.select(survey.entries)
    typical = np.maximum(np.abs(survey.gradient[these]), size / math.sqrt(survey.entries.size))
    # A discrepancy that was put down to a solver may be a fault that the solver's error offsets.
    excused = ERRATIC_SOLVER * survey.was_excused
    report = _match(float((survey.bound[these] / typical).max()) + excused, "an entry")
    if report.resolution < 1 / 2 or survey.overall > 1 / 2:
        return report
    summary = (
        f"a common error above {2 * survey.overall:.0e} is ruled out, but at this precision "
        f"one entry could be off by {2 * worst / size:.0e} of the gradient's norm."
    )
    return replace(report, summary=summary)


def _stationary(survey: Survey) -> Report | None:
    worst, size, coarsest = _measures(survey)
    variation = max(survey.variation, slope_to_origin(survey.problem))
    if variation and max(worst / coarsest, size) <= _STATIONARY * variation:
        return _match(worst / variation, "the slopes nearby")
    return None


def _constant(survey: Survey) -> Report | None:
    """f has no slope that rounding would not hide, and the claim is zero but for rounding."""
    problem, (worst, size, _) = survey.problem, _measures(survey)
    length = float(survey.scale.max())
    if not worst * length <= min(_CONSTANT_ROUNDINGS * problem.eps, 1) * max(problem.size, length):
        return None
    is_lost = size * length <= _CONSTANT_ROUNDINGS**0.5 * problem.noise
    if not is_lost and size > 10 * norm(shake(problem, problem.eps**0.5)[survey.entries]):
        return None
    summary = f"f is level here: it has no slope above {worst:.0e}, and none is claimed."
    return Report(Verdict.MATCH, summary, 2 * SMOOTH_SOLVER + _COARSEST_ROUNDINGS * problem.eps)


def _match(bound: float, measure: str) -> Report:
    resolution = 2 * max(bound, SMOOTH_SOLVER)  # Twice the bound would surely have been noticed.
    return Report(
        Verdict.MATCH, f"errors above {resolution:.0e} of {measure} are ruled out.", resolution
    )


def _too_coarse(survey: Survey) -> Report:
    problem, (worst, size, _) = survey.problem, _measures(survey)
    entry = int(survey.entries[survey.bound[survey.entries].argmax()])
    label = problem.layout.label(entry)
    if math.isinf(worst):
        summary = f"{label} could not be moved: beside x, {problem.obstacle}."
        advice = "Try a point inside f's domain, or state the domain with bounds=."
    else:
        summary = (
            f"f is too noisy or too rough beside its slope. The derivative by {label} is claimed "
            f"to be {survey.gradient[entry]:.3g}, and an error of {worst:.0e} could hide."
        )
        advice = (
            "Try float64, dropping any large constant from f, tighter tolerances in its solvers, "
            "or a point where f is steeper."
        )
    return Report(
        Verdict.INCONCLUSIVE, summary, worst / size if size else math.inf, notes=(advice,)
    )


def _uniform_leaf(problem: Problem) -> str | None:
    """Equal entries, such as zero-initialised weights, hide a forgotten penalty or wrong index."""
    for leaf in problem.layout.leaves:
        values = problem.x[leaf.span]
        is_uniform = values.size and values[0] == values[-1] and (values == values[0]).all()
        if is_uniform and (values.size > 1 or not values[0]):
            return f"every entry of {problem.layout.label(leaf)} is {values[0]:g}, which hides bugs"
    return None


def _noting(report: Report, note: str) -> Report:
    return replace(report, notes=(note, *report.notes))
