"""Tries the readings of a step, the plainest first, and says what they show together."""

import re
import time
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

from lrcheck.symbolic.latex.errors import Misfit, Unreadable
from lrcheck.symbolic.latex.judging import evidence
from lrcheck.symbolic.latex.judging.trials import Trial, Trials
from lrcheck.symbolic.latex.lowering import definitions
from lrcheck.symbolic.latex.lowering.reading import Reading
from lrcheck.symbolic.latex.lowering.steps import lower
from lrcheck.symbolic.latex.roles.carrying import carried
from lrcheck.symbolic.latex.roles.context import Context
from lrcheck.symbolic.latex.roles.statements import Link

SECONDS = 6.0  # of processor time, for the readings of a step
BRIEF_SECONDS = 1.0  # for those that depart in two places, or for all but an equation's first
MAX_READINGS = 200
SHAPES = (
    "matrix ",
    "layout of ",
    "axis of ",
    "bold ",
    definitions.WITHOUT,
)  # only a fit settles them
MAX_DEPARTURES = 2  # A reading that takes more second choices than this is not plausible.


class Finding(NamedTuple):
    """It "fails" if every reading has a counterexample. That is not yet a refutation.

    It is "doubtful" if that holds, but a part of it, or one of its readings, could not be read.
    """

    result: Literal["holds", "fails", "doubtful", "misfits", "unknown", "unread"]
    trial: Trial | None = None  # the one to show
    reason: str = ""
    others: Sequence[Trial] = ()  # the next plainest readings, if it fails
    is_misfit: bool = False  # whether its parts fit together in no plain reading
    carried: "Finding | None" = None  # with the results before it put in, if that fails too


def search(context: Context, premise: Link | None = None, *, brief: bool = False) -> Finding:
    """By the definitions, and failing that by the results before it."""
    found = _search(context, premise, brief=brief)
    if found.result == "holds" or not (step := carried(context, premise)):
        return found
    is_clear = found.result == "fails" and found.trial and not evidence.doubt(found.trial)
    unproved = [result for result in step[0].carried if not result.is_proved]
    if not unproved and found.result in ("fails", "misfits"):
        return found
    again = _search(*step, brief=True)
    if again.result != "holds":
        return found if is_clear else found._replace(carried=again)
    if slips := [result.line for result in unproved if result.refuted]:
        return Finding("unknown", again.trial, f"it follows from line {slips[0]}, which fails")
    if is_clear or found.result == "misfits":
        return Finding("unknown", again.trial, f"it follows from line {unproved[0].line}")
    return again


def _search(context: Context, premise: Link | None, *, brief: bool) -> Finding:
    trials = Trials(SECONDS)
    found: list[Trial | Unreadable] = []
    for reading in readings():
        is_remote = len(reading.picks) > 1  # Those come last.
        if (brief or is_remote) and any(isinstance(each, Trial) for each in found):
            trials.end = min(trials.end, time.thread_time() + BRIEF_SECONDS)
        if len(found) >= MAX_READINGS or trials.seconds_left() < 0:
            return _concluded(found, complete=is_remote)
        try:
            found.append(trial := trials.settle(lower(context, reading, premise)))
        except Unreadable as error:
            found.append(error)
            continue
        if trial.holds and not reservation(trial):
            return Finding("holds", trial)
        if found[1:] and trials.seconds_left() < 0 and not trial.holds:  # It was cut short.
            return _concluded(found[:-1], complete=is_remote)
    return _concluded(found, complete=True)


def readings() -> Iterator[Reading]:
    """Breadth first. Each is lowered before the next is asked for, which shows its doubts."""
    pending, seen = deque[Mapping[str, int]]([{}]), set[frozenset[tuple[str, int]]]()
    while pending:
        yield (reading := Reading(picks := pending.popleft()))
        redefined = any(doubt.startswith(definitions.DOUBT) for doubt in picks)
        for doubt, count in reading.doubts.items() if len(picks) < MAX_DEPARTURES else ():
            if doubt not in picks and not (redefined and doubt.startswith(definitions.DOUBT)):
                others = [{**picks, doubt: option} for option in range(1, count)]
                pending += (other for other in others if frozenset(other.items()) not in seen)
                seen.update(frozenset(other.items()) for other in others)


def reservation(trial: Trial) -> str:
    """Why this proof does not settle the step, or ""."""
    state = trial.lowered.state
    far_fetched = state.reading.far_fetched
    return (
        state.reading.unprovable
        or state.reading.slip
        or (far_fetched and f"it holds if {far_fetched}")
    )


def _concluded(found: list[Trial | Unreadable], *, complete: bool) -> Finding:
    trials = [each for each in found if isinstance(each, Trial)]
    if isinstance(found[0], Trial):
        trials = [trial for trial in trials if not trial.lowered.state.reading.last_resort]
    reshaped = (
        t for t in trials if all(d.startswith(SHAPES) for d in t.lowered.state.reading.picks)
    )
    first = next(reshaped, found[0]) if isinstance(found[0], Misfit) else found[0]
    holding = [trial for trial in trials if trial.holds]
    likely = [trial for trial in holding if not trial.lowered.state.reading.far_fetched]
    if likely and (slip := likely[0].lowered.state.reading.slip):
        return Finding("misfits" if complete else "unknown", likely[0], slip)
    if likely and likely[0].lowered.state.reading.unprovable:
        holding = likely
    if holding:
        return _with_reservations(first, holding)
    if isinstance(first, Unreadable):
        is_misfit = isinstance(first, Misfit) and complete
        is_misfit &= all(trial.outcome.verdict == "refuted" for trial in trials)
        fitting = _fitting(trials) if is_misfit else None
        return Finding("doubtful" if fitting else "unread", fitting, str(first), (), is_misfit)
    if undecided := [trial for trial in trials if trial.outcome.verdict != "refuted"]:
        reason = undecided[0].outcome.explanation.removesuffix(undecided[0].outcome.assumed).strip()
        reason = re.sub(r"in [\d.]+ seconds", "in time", reason)  # It had what time was left.
        return Finding("unknown", undecided[0], reason[:1].lower() + reason[1:].rstrip("."))
    unread = (
        str(each) for each in found if isinstance(each, Unreadable) and not isinstance(each, Misfit)
    )
    if reason := first.lowered.state.reading.irrefutable or next(unread, ""):
        is_strained = first.lowered.state.reading.is_strained
        return Finding("doubtful", (is_strained and _fitting(trials)) or first, reason)
    if not complete:
        first.lowered.state.reading.rival = "not all of its readings were tried"
    return Finding(
        "fails",
        first,
        others=[
            each
            for each in trials
            if each is not first and not each.lowered.state.reading.far_fetched
            if "derivative" not in each.lowered.state.reading.picks  # Its reach changes a factor.
        ][:2],
    )


def _fitting(trials: list[Trial]) -> Trial | None:
    """The plainest reading that raises no doubt of its own."""
    for trial in trials:
        reading = trial.lowered.state.reading
        if not (reading.irrefutable or reading.far_fetched or reading.last_resort):
            return trial
    return None


def _with_reservations(first: Trial | Unreadable, holding: list[Trial]) -> Finding:
    opposed = (
        isinstance(first, Trial)
        and first.outcome.verdict == "refuted"
        and not evidence.doubt(first)
    )
    for trial in holding:
        state = trial.lowered.state
        if not (opposed or state.reading.unprovable or state.reading.slip):
            return Finding("holds", trial)
    return Finding("unknown", holding[0], reservation(holding[0]))
