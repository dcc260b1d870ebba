"""From surveys, at x and where need be beside it, to a report."""

import math
from dataclasses import replace

import numpy as np

from lrcheck.gradients import directions
from lrcheck.gradients.defence import SMOOTH_SOLVER, Doubt, shake, slope_to_origin
from lrcheck.gradients.problem import Problem
from lrcheck.gradients.report import Report, Verdict
from lrcheck.gradients.survey import Survey
from lrcheck.gradients.trees import norm

_COARSEST = 0.01  # A match must rule out an error of this fraction of the gradient's norm...
_COARSEST_ROUNDINGS = 200  # ...or, in half precision, of this many roundings, up to a half.
_STATIONARY = 0.01  # A gradient this small beside the slopes around it counts as zero.
_CONSTANT_ROUNDINGS = 1e4  # An f that changes by fewer roundings than this counts as constant.
_NEARBY = 0.1  # Far enough, as a fraction of x, for a forgotten term to show.
_UNSATURATED = 1 / 32  # Brings the logits at which float64 saturates back to about 1.


def decide(problem: Problem) -> tuple[Report, Survey]:
    """The verdict, and the survey that it rests on. A mismatch is not yet explained."""
    __tracebackhide__ = True
    survey = Survey(problem)
    report, blind_spot = assess(survey)
    if report.verdict == Verdict.MISMATCH:
        return report, survey
    reason = blind_spot or _uniform_leaf(problem)
    if not reason:
        return report, survey
    other = nearby(survey, _UNSATURATED if reason == Doubt.PLATEAU else 1.0)
    if other is None:
        why = "no nearby point would serve" if problem.derive else "only a function can be"
        return _noting(report, f"{_sentence(reason)}, but {why} checked elsewhere."), survey
    second = Survey(other)
    there = assess(second)[0]
    if there.verdict == Verdict.MISMATCH:
        return _noting(there, f"{_sentence(reason)}, so this was found at a nearby point."), second
    excused = (reason == Doubt.PLATEAU and _is_stuck(survey)) or (
        survey.kinks and not _is_doubted(survey)
    )
    if report.verdict != Verdict.MATCH and there.verdict == Verdict.MATCH and excused:
        report = there
    note = f"{_sentence(reason)}, so a nearby point was checked too: {there.verdict}."
    if report.summary.startswith(reason):
        note = f"At a nearby point the verdict is: {there.verdict}."
    return _noting(report, note), survey


def assess(survey: Survey) -> tuple[Report, str | None]:
    """The verdict at the survey's own point, and why that point may be a poor witness."""
    if survey.charge and not survey.charge.doubt:
        return Report(Verdict.MISMATCH, "the derivative is wrong."), None
    if _is_doubted(survey):
        doubt = survey.charge.doubt if survey.charge else Doubt.KINK
        advice = "Try a generic point, with no zeros, ties or extreme values."
        return Report(Verdict.INCONCLUSIVE, f"{doubt}.", notes=(advice,)), doubt
    problem, entries = survey.problem, survey.entries
    gradient, bound = survey.gradient[entries], survey.bound[entries]
    size, worst = norm(gradient), float(bound.max())
    eps = max(problem.layout.eps, problem.target.eps)
    coarsest = min(max(_COARSEST, _COARSEST_ROUNDINGS * eps), 0.5)
    if any(reading.excess > 0 for _, reading in survey.evidence):
        coarsest = max(
            coarsest / 10, _COARSEST_ROUNDINGS / 10 * eps
        )  # Something had to be excused.
    kink = (
        "f has a kink at x, where any slope between the two sides' is right"
        if survey.kinks
        else None
    )
    if size and worst <= coarsest * size * (10 if survey.overall <= coarsest / 2 else 1):
        typical = np.maximum(np.abs(gradient), size / math.sqrt(gradient.size))
        report = _match(float((bound / typical).max()))
        if report.resolution > 1 / 2 and survey.overall < 1:
            summary = (
                f"a common error above {2 * survey.overall:.0e} is ruled out, but at this "
                f"precision one entry could be off by {2 * worst / size:.0e} of the gradient's norm."
            )
            report = replace(report, summary=summary)
        return report, kink
    if math.isfinite(worst):
        variation = max(survey.variation, slope_to_origin(problem))
        if variation and max(worst / coarsest, size) <= _STATIONARY * variation:
            return _match(
                worst / variation, "the slopes nearby"
            ), kink or "the gradient is zero at x"
        if _is_constant(survey, worst):
            summary = f"f is flat here: it has no slope above {worst:.0e}, and none is claimed."
            return Report(Verdict.MATCH, summary, _COARSEST_ROUNDINGS * eps), None
    return _too_coarse(
        survey, worst / size if size else math.inf
    ), kink or "little can be measured at x"


def nearby(survey: Survey, shrink: float = 1.0) -> Problem | None:
    """The problem at a generic point near `shrink` times x, if the derivative is a function."""
    problem = survey.problem
    if problem.derive is None:
        return None
    own = directions.own_scale(problem, survey.scale)
    inward = directions.inward(problem.x)
    for scale, signs in (
        (survey.scale, None),
        (survey.scale, inward),
        (own, None),
        (own / 1e3, inward),
    ):
        point = directions.displace(problem, _NEARBY, scale, signs)[0]
        if other := problem.moved_to(problem.layout.round(shrink * point)):
            return other
    return None


def _is_doubted(survey: Survey) -> bool:
    """Where all kinks bend one way, a valid claim lies between the slopes along every line."""
    return bool(survey.charge) or (survey.outside_kink and len(survey.kinks) == 1)


def _is_stuck(survey: Survey) -> bool:
    """Whether the accused entries ignore a small move of x, as numbers that were rounded away do."""
    problem = survey.problem
    accused = survey.charge.confirmed[0].line.entries if survey.charge else survey.entries
    claim = problem.claim_at(directions.displace(problem, problem.layout.eps**0.5)[0])
    return bool(claim and (claim.entries == survey.gradient)[accused].all())


def _is_constant(survey: Survey, worst: float) -> bool:
    """Whether f moves by no more than rounding, and the claim is zero but for rounding."""
    problem = survey.problem
    eps = max(problem.layout.eps, problem.target.eps)
    length = float(survey.scale.max())
    if not worst * length <= min(_CONSTANT_ROUNDINGS * eps, 1) * max(problem.size, length):
        return False
    size = norm(survey.gradient[survey.entries])
    return not size or size <= 10 * norm(shake(problem, eps ** (1 / 2))[survey.entries])


def _match(resolution: float, measure: str = "an entry") -> Report:
    resolution = 2 * max(resolution, SMOOTH_SOLVER)
    summary = f"errors above {resolution:.0e} of {measure} are ruled out."
    return Report(Verdict.MATCH, summary, resolution)


def _too_coarse(survey: Survey, resolution: float) -> Report:
    problem = survey.problem
    entry = int(survey.entries[survey.bound[survey.entries].argmax()])
    if math.isinf(survey.bound[entry]):
        summary = f"{problem.layout.label(entry)} could not be moved: beside x, {problem.obstacle}."
        advice = "Try a point inside f's domain, or state the domain with bounds=."
    else:
        summary = (
            "f is too noisy or too rough beside its slope: an error of "
            f"{survey.bound[entry]:.0e} in the derivative by {problem.layout.label(entry)} "
            f"could hide, and the claim is {survey.gradient[entry]:.3g}."
        )
        advice = (
            "Try float64, dropping any large constant from f, tighter tolerances in its solvers, "
            "or a point where f is steeper."
        )
    return Report(Verdict.INCONCLUSIVE, summary, resolution, notes=(advice,))


def _uniform_leaf(problem: Problem) -> str | None:
    """Equal entries, such as zero-initialised weights, hide a forgotten penalty or a mixed-up index."""
    for leaf in problem.layout.leaves:
        values = problem.x[leaf.span]
        if values.size and values[0] == values[-1] and (values == values[0]).all():
            if values.size > 1 or not values[0]:
                return f"every entry of {problem.layout.label(leaf)} is {values[0]:g}, which can hide bugs"
    return None


def _noting(report: Report, note: str) -> Report:
    return replace(report, notes=(note, *report.notes))


def _sentence(reason: str) -> str:
    return reason if reason[1] == " " else reason[0].upper() + reason[1:]
