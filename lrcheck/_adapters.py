"""What the PyTorch and JAX adapters share: one report from the checks of several modes."""

import warnings
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from lrcheck.gradients import Inconclusive, Mismatch, Report, Verdict
from lrcheck.gradients.products import reverse
from lrcheck.gradients.question import Question

__tracebackhide__ = True

_ROUNDINGS = 256  # A few in each term, on inputs of about 100 that are just saturated.


def examine(
    mode: Callable[[Question, Any], Report], f: Callable[[Any], Any], product: Any, x: Any
) -> Report:
    """The report on a product with f's Jacobian, whatever its verdict.

    Networks mask with infinities and NaN, so such entries of x and of f(x) are left out.
    """
    if all(isinstance(array, np.ndarray) and not array.size for array in x.values()):
        y = f(x)  # Test suites try empty shapes, to see that the code runs.
        product(x, y if mode is reverse else x)
        return Report(Verdict.MATCH, "the variables are empty, and the code runs.", resolution=0.0)
    try:
        return mode(Question(f, "f", x, seed=0, bounds=None, masked=True), product)
    except (Mismatch, Inconclusive) as failure:
        return failure.report


def unless_saturated(report: Report, eps: float) -> Report:
    """For a higher order, where f is itself a derivative, with rounding that cannot be measured.

    At a saturated σ or softmax, f is a difference of terms near 1 that has lost every digit.
    """
    slips = [abs(entry.claimed - entry.measured) for entry in report.worst]
    if report.verdict != Verdict.MISMATCH or not slips or not max(slips) < _ROUNDINGS * eps:
        return report
    summary = "the derivative is off by no more than rounding in the one below it could cause."
    advice = "Try float64, smaller inputs if they saturate f, or scaling f up to about 1."
    return replace(
        report, verdict=Verdict.INCONCLUSIVE, summary=summary, cause=None, notes=(advice,)
    )


def combine(titled: Iterable[tuple[str, Report]], notes: Iterable[str] = ()) -> Report:
    """The first mismatch, at once; or else the first doubt; or else the coarsest match."""
    matches, doubts = {}, []
    for title, report in titled:
        if report.verdict == Verdict.MATCH:
            matches[title] = report
            continue
        doubts.append(replace(report, summary=f"in {title}, {report.summary}"))
        if report.verdict == Verdict.MISMATCH:
            return doubts[-1]
    if doubts:
        return doubts[0]
    remarks = dict.fromkeys(note for report in matches.values() for note in report.notes)
    return replace(
        max(matches.values(), key=lambda report: report.resolution),
        notes=(f"Checked: {'; '.join(matches)}.", *notes, *remarks),
        calls=sum(report.calls for report in matches.values()),
    )


def require_match(report: Report) -> Report:
    if report.verdict == Verdict.MATCH:
        return report
    raise Mismatch(report) if report.verdict == Verdict.MISMATCH else Inconclusive(report)


def warn_of_tuning(**options: object) -> None:
    """Tell the caller of an adapter that a step or tolerance of theirs is not used."""
    if given := [name for name, value in options.items() if value is not None]:
        warnings.warn(
            f"lrcheck chooses its own steps and measures its own tolerances, so it does not use "
            f"{', '.join(given)}: leave {'them' if given[1:] else 'it'} out",
            stacklevel=3,
        )
