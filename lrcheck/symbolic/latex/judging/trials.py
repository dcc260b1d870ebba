"""Hands one reading of a step to the checker, under the hypotheses that it may need."""

import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial
from pathlib import Path

from lrcheck.symbolic import Verdict, derivations
from lrcheck.symbolic.deadlines import within, work_clock
from lrcheck.symbolic.derivations.reader import read_steps
from lrcheck.symbolic.derivations.records import Mistake
from lrcheck.symbolic.latex.errors import Misfit
from lrcheck.symbolic.latex.judging import hypotheses
from lrcheck.symbolic.latex.lowering.steps import Hypothesis, Lowered
from lrcheck.symbolic.prover.screening import fails_at_once

SECONDS_A_TRIAL = 5.0  # Most proofs take 0.3 s and some 1.5 s, which a busy machine doubles.
SECONDS_A_MEND = 2.0


@dataclass(frozen=True)
class Trial:
    lowered: Lowered
    text: str  # the derivation block
    outcome: derivations.Outcome
    hypotheses: Sequence[Hypothesis]

    @property
    def holds(self) -> bool:
        """Also where the proof needs a logarithm's argument to be positive, as any author does."""
        return bool(self.outcome.proof)

    @cached_property
    def explained(self) -> derivations.Outcome:
        """A failure with its counterexample in words."""
        known = self.outcome
        return known if known.explanation else derivations.check(known.step, diagnose=False)

    @cached_property
    def slip(self) -> derivations.Slip | None:
        """The edit or the hypothesis that mends a failure."""
        return derivations.diagnose(self.outcome.step, seconds=SECONDS_A_MEND)


class Trials:
    """The trials of one search. Readings that come to the same block are checked once."""

    def __init__(self, seconds: float) -> None:
        self.end = time.thread_time() + seconds
        self.outcomes: dict[str, derivations.Outcome] = {}

    def seconds_left(self) -> float:
        return self.end - time.thread_time()

    def settle(self, lowered: Lowered) -> Trial:
        """The trial to go by. That 0 = 0 proves nothing, if a derivative is 0 for want of a tie."""
        trial, state = self._best(lowered), lowered.state
        if (
            trial.holds
            and state.vanished
            and self._run(replace(lowered, right="0"), trial.hypotheses).holds
        ):
            state.reading.unprovable = state.vanished
            if state.reading.picks:
                raise Misfit(state.vanished)
        return trial

    def _best(self, lowered: Lowered) -> Trial:
        """A proof under the fewest hypotheses, or else the trial under all that are near."""
        stated = hypotheses.of_cases(lowered, lowered.state.context.cases.near)
        if not self.outcomes and (plain := self._run(lowered, stated)).outcome.verdict == "proved":
            return plain
        standing = hypotheses.standing(lowered, _step(lowered.text(stated)))
        if (full := self._run(lowered, [*standing, *stated])).holds:
            return self._fewest(full, keep=stated)
        if full.outcome.verdict != "refuted":
            return plain if (plain := self._run(lowered, stated)).holds else full
        for case, reservation in hypotheses.other_cases(lowered, stated):
            if (trial := self._run(lowered, [*standing, case])).holds:
                lowered.state.reading.unprovable = reservation or lowered.state.reading.unprovable
                return self._fewest(trial, keep=[case])
            if trial.outcome.verdict != "refuted" and case.kinds:
                return trial
            if not reservation and not case.kinds and trial.outcome.verdict == "refuted":
                full = trial  # That is the case in which a slip is to be found.
        return full

    def _fewest(self, trial: Trial, keep: Sequence[Hypothesis]) -> Trial:
        for hypothesis in [each for each in trial.hypotheses if each not in keep]:
            without = self._run(trial.lowered, [h for h in trial.hypotheses if h is not hypothesis])
            if without.holds and (
                without.outcome.verdict == "proved" or trial.outcome.verdict != "proved"
            ):
                trial = without
        return trial

    def _run(self, lowered: Lowered, given: Sequence[Hypothesis]) -> Trial:
        text = lowered.text(given)
        if text not in self.outcomes:
            step, seconds = _step(text), max(min(SECONDS_A_TRIAL, self.seconds_left()), 0.05)
            if self.outcomes and _fails_at_once(step, seconds):  # The first trial usually holds.
                self.outcomes[text] = derivations.Outcome(step, Verdict.REFUTED)
            else:
                self.outcomes[text] = derivations.check(step, seconds=seconds, diagnose=False)
        return Trial(lowered, text, self.outcomes[text], given)


def _fails_at_once(step: derivations.Step, seconds: float) -> bool:
    with suppress(
        ArithmeticError, NotImplementedError, RecursionError, TimeoutError, TypeError, ValueError
    ):
        test = partial(fails_at_once, step.lhs, step.rhs, step.relation, step.given)
        return within(seconds, test, work_clock())
    return False


@lru_cache(maxsize=256)
def _step(text: str) -> derivations.Step:
    try:
        return read_steps(text, Path())[-1]
    except Mistake as mistake:
        raise Misfit(str(mistake)) from None
